// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Consumers' MRs, hashed by the keys that they choose. */
#include <linux/rhashtable.h>
#include <linux/slab.h>
#include "port.h"

static const struct rhashtable_params by_key = {
	.head_offset = offsetof(struct rdm_region, node),
	.key_offset = offsetof(struct rdm_region, base.pub.key),
	.key_len = sizeof(u64),
	.automatic_shrinking = true,
};

static struct rdm_region *to_region(struct kfi_mr *mr)
{
	return container_of(mr, struct rdm_region, base);
}

int rdm_regions_init(struct rdm_domain *domain)
{
	return rhashtable_init(&domain->regions, &by_key);
}

static int save_buffer(struct rdm_region *region, const struct kfi_mr_plan *plan)
{
	ssize_t count = rdm_buf_segments(plan->buf);
	void *storage;

	if (count < 0)
		return count;
	storage = kvmalloc_array(count, KFI_SEGMENT_SIZE, GFP_KERNEL | __GFP_NOWARN);
	if (!storage)
		return -ENOMEM;
	kfi_buf_keep(&region->buf, storage, plan->buf);
	region->offset = plan->offset;
	return 0;
}

static struct kfi_mr *rdm_region_reg(struct kfi_domain *domain, const struct kfi_mr_plan *plan)
{
	bool remote = plan->access & KFI_REMOTE_ACCESS;
	struct rdm_region *region;
	int ret;

	if (remote && plan->key == KFI_KEY_NOTAVAIL)
		return ERR_PTR(-EKEYREJECTED);
	region = kzalloc(sizeof(*region), GFP_KERNEL);
	if (!region)
		return ERR_PTR(-ENOMEM);
	ret = remote ? save_buffer(region, plan) : 0;
	if (ret) {
		kfree(region);
		return ERR_PTR(ret);
	}
	region->base.pub.key = plan->key;
	refcount_set(&region->users, 1);
	return &region->base;
}

static int rdm_region_enable(struct kfi_mr *mr)
{
	struct rdm_region *region = to_region(mr);
	int ret;

	ret = rhashtable_lookup_insert_fast(&to_rdm_domain(mr->domain)->regions,
					    &region->node, by_key);
	region->listed = !ret;
	if (ret)
		return ret == -EEXIST ? -KFI_ENOKEY : -ENOMEM;
	return 0;
}

/* Returns NULL unless the MR allows @access to the whole range. */
struct rdm_region *rdm_region_get(struct kfi_domain *domain, u64 key, u64 access, u64 addr, u32 len)
{
	struct rdm_region *region;

	rcu_read_lock();
	region = rhashtable_lookup(&to_rdm_domain(domain)->regions, &key, by_key);
	if (region && (!(region->base.access & access) || addr > region->base.len ||
		       len > region->base.len - addr ||
		       !refcount_inc_not_zero(&region->users)))
		region = NULL;
	rcu_read_unlock();
	return region;
}

static void abort_accesses(struct rdm_domain *domain, struct rdm_region *region)
{
	struct rdm_port *port;

	mutex_lock(&domain->mutex);
	list_for_each_entry(port, &domain->ports, domain_link)
		rdm_port_abort_users(port, region);
	mutex_unlock(&domain->mutex);
}

static void rdm_region_free(struct kfi_mr *mr)
{
	struct rdm_domain *domain = to_rdm_domain(mr->domain);
	struct rdm_region *region = to_region(mr);
	unsigned long deadline = rdm_grace_deadline();

	if (region->listed)
		rhashtable_remove_fast(&domain->regions, &region->node, by_key);
	while (!refcount_dec_if_one(&region->users))
		if (!rdm_grace_step(deadline))
			abort_accesses(domain, region);
	kvfree(region->buf.vector);
	kfree_rcu(region, rcu);
}

const struct kfi_mr_ops rdm_mr_ops = {
	.reg = rdm_region_reg,
	.enable = rdm_region_enable,
	.free = rdm_region_free,
};
