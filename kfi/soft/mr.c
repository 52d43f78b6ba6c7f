// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Memory regions whose keys the CPU checks.
 *
 * A connection refs a region for one copy, and looks the key up again for the next.
 * Invalidating a key thus waits for a copy at most, and never for a peer.
 *
 * A fast-registration MR is valid for the connection that registered it, and for no other.
 * A long-lived region is valid for its whole domain, as the API promises.
 */
#include <linux/rwsem.h>
#include <linux/slab.h>
#include <kfi_prov_soft.h>
#include "ep/endpoint.h"
#include "soft/keys.h"

struct soft_domain {
	struct kfi_domain base;
	struct kfi_keys keys;
};

struct extent_table {
	struct bio_vec *bvecs;
	/* Where each of them ends in the region. */
	u32 *ends;
	u32 count;
};

struct soft_mr {
	struct kfi_mr base;
	/* It has remote access, and so a reservation among the keys. */
	bool keyed;
	/* NULL unless it is mapped. */
	struct kfi_key_slot *slot;
	struct kfi_fast_mr_attr shape;
	/* Like the key and the rights, it changes only while not @valid. */
	struct extent_table table;
	/* Guards @valid and @ep_serial. Held for reading during a copy. */
	struct rw_semaphore rwsem;
	bool valid;
	/* The serial number of the endpoint that registered it. */
	u64 ep_serial;
	/* The consumer's, and one for each connection that has looked it up. */
	refcount_t refs;
	struct rcu_head rcu;
};

static struct soft_domain *to_domain(struct kfi_domain *domain)
{
	return container_of(domain, struct soft_domain, base);
}

static struct soft_mr *to_mr(struct kfi_mr *mr)
{
	return container_of(mr, struct soft_mr, base);
}

static int soft_domain_init(struct kfi_domain *domain, const struct kfi_info *info)
{
	kfi_keys_init(&to_domain(domain)->keys);
	return 0;
}

static void soft_domain_release(struct kfi_domain *domain)
{
	kfi_keys_destroy(&to_domain(domain)->keys);
}

const struct kfi_domain_ops kfi_soft_domain_ops = {
	.size = sizeof(struct soft_domain),
	.init = soft_domain_init,
	.release = soft_domain_release,
};
EXPORT_SYMBOL_GPL(kfi_soft_domain_ops);

static struct soft_mr *get_mr(const struct kfi_ep *ep, u64 key)
{
	struct soft_mr *mr = NULL;
	struct kfi_mr *found;

	rcu_read_lock();
	found = kfi_key_lookup(&to_domain(ep->domain)->keys, key);
	if (found && refcount_inc_not_zero(&to_mr(found)->refs))
		mr = to_mr(found);
	rcu_read_unlock();
	return mr;
}

static void put_mr(struct soft_mr *mr)
{
	if (refcount_dec_and_test(&mr->refs))
		kfree_rcu(mr, rcu);
}

/* Makes @mr valid for @ep, or with NULL invalid. */
static void set_valid(struct soft_mr *mr, struct kfi_ep *ep)
{
	down_write(&mr->rwsem);
	mr->valid = ep;
	mr->ep_serial = ep ? kfi_ep_priv(ep)->serial : 0;
	up_write(&mr->rwsem);
}

void kfi_soft_mr_execute(struct kfi_ep *ep, const struct kfi_pending *op)
{
	set_valid(to_mr(op->mr), op->flags & KFI_REGISTER ? ep : NULL);
}
EXPORT_SYMBOL_GPL(kfi_soft_mr_execute);

static bool is_valid_for(const struct soft_mr *mr, struct kfi_ep *ep, u64 key)
{
	lockdep_assert_held(&mr->rwsem);
	return mr->valid && mr->base.pub.key == key &&
	       (!mr->base.fast_reg || mr->ep_serial == kfi_ep_priv(ep)->serial);
}

bool kfi_soft_mr_invalidate_key(struct kfi_ep *ep, u64 key)
{
	struct soft_mr *mr = get_mr(ep, key);
	bool allowed;

	if (!mr)
		return false;
	down_write(&mr->rwsem);
	allowed = is_valid_for(mr, ep, key) && mr->base.fast_reg;
	if (allowed)
		mr->valid = false;
	up_write(&mr->rwsem);
	put_mr(mr);
	return allowed;
}
EXPORT_SYMBOL_GPL(kfi_soft_mr_invalidate_key);

static bool soft_mr_permits(const struct soft_mr *mr, const struct kfi_soft_access *access,
			    u64 right)
{
	u64 offset = access->addr - mr->base.pub.iova;

	return (mr->base.access & right) && offset < mr->base.len &&
	       access->len <= mr->base.len - offset;
}

static void seek_extents(const struct extent_table *table, u32 offset, u32 len,
			 unsigned int direction, struct iov_iter *iter)
{
	u32 low = 0, high = table->count - 1;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (table->ends[middle] > offset)
			high = middle;
		else
			low = middle + 1;
	}
	offset -= table->ends[low] - table->bvecs[low].bv_len;
	iov_iter_bvec(iter, direction, table->bvecs + low, table->count - low,
		      offset + len);
	iov_iter_advance(iter, offset);
}

struct kfi_mr *kfi_soft_mr_begin(struct kfi_ep *ep, const struct kfi_soft_access *access,
				 u64 right, struct iov_iter *iter)
{
	struct soft_mr *mr = get_mr(ep, access->key);

	if (!mr)
		return NULL;
	down_read(&mr->rwsem);
	if (!is_valid_for(mr, ep, access->key) || !soft_mr_permits(mr, access, right)) {
		up_read(&mr->rwsem);
		put_mr(mr);
		return NULL;
	}
	if (iter)
		seek_extents(&mr->table, access->addr - mr->base.pub.iova, access->len,
			     right == KFI_REMOTE_READ ? ITER_SOURCE : ITER_DEST, iter);
	return &mr->base;
}
EXPORT_SYMBOL_GPL(kfi_soft_mr_begin);

void kfi_soft_mr_end(struct kfi_mr *mr, struct kfi_soft_access *access, u32 done)
{
	up_read(&to_mr(mr)->rwsem);
	put_mr(to_mr(mr));
	access->addr += done;
	access->len -= done;
}
EXPORT_SYMBOL_GPL(kfi_soft_mr_end);

bool kfi_soft_mr_allows(struct kfi_ep *ep, const struct kfi_soft_access *access, u64 right)
{
	struct kfi_mr *mr;

	if (!access->len)
		return true;
	mr = kfi_soft_mr_begin(ep, access, right, NULL);
	if (mr)
		kfi_soft_mr_end(mr, &(struct kfi_soft_access){}, 0);
	return mr;
}
EXPORT_SYMBOL_GPL(kfi_soft_mr_allows);

static void put_extent(void *arg, u32 index, const struct kfi_piece *entry)
{
	struct extent_table *table = arg;

	table->bvecs[index] = (struct bio_vec){ entry->page, entry->len, entry->offset };
	table->ends[index] = (index ? table->ends[index - 1] : 0) + entry->len;
}

static ssize_t map_from(struct kfi_domain *domain, struct soft_mr *mr,
			const struct kfi_buf *buf, size_t offset)
{
	struct kfi_run run = {
		mr->shape.max_pages, put_extent, &mr->table, mr->shape.page_size, mr->shape.gaps
	};
	struct kfi_buf_iter iter = kfi_buf_start(buf, offset);
	int ret = kfi_buf_take_run(&iter, &run);

	if (ret < 0)
		return ret;
	mr->table.count = run.entries;
	mr->base.len = run.len;
	mr->base.pub.iova = KFI_IOVA_BASE | mr->table.bvecs->bv_offset;
	mr->slot = kfi_key_assign(&to_domain(domain)->keys, &mr->base);
	return iter.segment;
}

static ssize_t soft_mr_map(struct kfi_mr *mr, const struct kfi_buf *buf)
{
	if (READ_ONCE(mr->domain->device->gone))
		return -ENODEV;
	return map_from(mr->domain, to_mr(mr), buf, 0);
}

static void soft_mr_unmap(struct kfi_mr *base)
{
	struct soft_mr *mr = to_mr(base);

	if (mr->slot)
		kfi_key_release(mr->slot);
	mr->slot = NULL;
}

static int soft_mr_reset(struct kfi_mr *mr)
{
	set_valid(to_mr(mr), NULL);
	soft_mr_unmap(mr);
	return READ_ONCE(mr->domain->device->gone) ? -ENODEV : 0;
}

static void soft_mr_destroy(struct kfi_domain *domain, struct soft_mr *mr)
{
	set_valid(mr, NULL);
	soft_mr_unmap(&mr->base);
	if (mr->keyed)
		kfi_keys_unreserve(&to_domain(domain)->keys);
	kvfree(mr->table.bvecs);
	put_mr(mr);
}

static void soft_mr_free(struct kfi_mr *mr)
{
	soft_mr_destroy(mr->domain, to_mr(mr));
}

static int prepare_remote_access(struct soft_domain *domain, struct soft_mr *mr, u32 extents)
{
	struct extent_table *table = &mr->table;
	int ret;

	table->bvecs = kvmalloc_array(extents,
				      sizeof(*table->bvecs) + sizeof(*table->ends),
				      GFP_KERNEL | __GFP_NOWARN);
	if (!table->bvecs)
		return -ENOMEM;
	table->ends = (u32 *)(table->bvecs + extents);
	ret = kfi_keys_reserve(&domain->keys, domain->base.device->limits.mr_count);
	mr->keyed = !ret;
	return ret;
}

static struct kfi_mr *new_mr(struct kfi_domain *domain, u32 extents,
			     const struct kfi_fast_mr_attr *shape)
{
	struct soft_mr *mr;

	if (READ_ONCE(domain->device->gone))
		return ERR_PTR(-ENODEV);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->base.pub.key = KFI_KEY_NOTAVAIL;
	mr->shape = *shape;
	init_rwsem(&mr->rwsem);
	refcount_set(&mr->refs, 1);
	if (!extents || !prepare_remote_access(to_domain(domain), mr, extents))
		return &mr->base;
	soft_mr_destroy(domain, mr);
	return ERR_PTR(-ENOMEM);
}

static struct kfi_mr *soft_mr_alloc(struct kfi_domain *domain, const struct kfi_fast_mr_attr *attr)
{
	return new_mr(domain, attr->max_pages, attr);
}

/* The CPU needs nothing prepared for local access. */
static struct kfi_mr *soft_mr_reg(struct kfi_domain *domain, const struct kfi_mr_plan *plan)
{
	bool remote = plan->access & KFI_REMOTE_ACCESS;
	struct kfi_mr *mr = new_mr(domain, remote ? plan->entries : 0,
				   &(struct kfi_fast_mr_attr){ plan->pages });
	ssize_t ret;

	if (IS_ERR(mr) || !remote)
		return mr;
	ret = map_from(domain, to_mr(mr), plan->buf, plan->offset);
	if (ret >= 0)
		return mr;
	soft_mr_destroy(domain, to_mr(mr));
	return ERR_PTR(ret);
}

const struct kfi_mr_ops kfi_soft_mr_ops = {
	.reg = soft_mr_reg,
	.alloc = soft_mr_alloc,
	.map = soft_mr_map,
	.unmap = soft_mr_unmap,
	.reset = soft_mr_reset,
	.free = soft_mr_free,
};
EXPORT_SYMBOL_GPL(kfi_soft_mr_ops);
