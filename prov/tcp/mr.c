// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A connection enters a region for one copy to or from its socket, and looks
 * the key up again for the next. Revoking a key thus waits for a copy at most,
 * and never for a peer.
 *
 * A per-I/O region is open to the connection that registered it, and to no other.
 * A long-lived one is open to its whole domain, as the API promises.
 */
#include <linux/rwsem.h>
#include <linux/slab.h>
#include "buf.h"
#include "endpoint.h"
#include "keys.h"

struct ktcp_domain {
	struct kfi_domain base;
	struct ktcp_keys keys;
};

struct extent_table {
	struct bio_vec *bvecs;
	/* Where each of them ends in the region. */
	u32 *ends;
	u32 count;
};

struct ktcp_mr {
	struct kfi_mr base;
	/* It has remote access, and so a reservation among the keys. */
	bool keyed;
	/* NULL unless it is mapped. */
	struct ktcp_key_slot *slot;
	u32 max_pages;
	/* Like the key and the rights, it changes only while not @open. */
	struct extent_table table;
	/* Guards @open and @opener. Held for reading during a copy. */
	struct rw_semaphore gate;
	bool open;
	/* The serial number of the endpoint that registered it. */
	u64 opener;
	/* The consumer's, and one for each connection that has looked it up. */
	refcount_t holds;
	struct rcu_head rcu;
};

static struct ktcp_domain *to_domain(struct kfi_domain *domain)
{
	return container_of(domain, struct ktcp_domain, base);
}

static struct ktcp_mr *to_mr(struct kfi_mr *mr)
{
	return container_of(mr, struct ktcp_mr, base);
}

struct kfi_domain *ktcp_domain_alloc(struct kfi_device *device)
{
	struct ktcp_domain *domain = kzalloc(sizeof(*domain), GFP_KERNEL);

	if (!domain)
		return ERR_PTR(-ENOMEM);
	ktcp_keys_init(&domain->keys);
	return &domain->base;
}

void ktcp_domain_free(struct kfi_domain *domain)
{
	ktcp_keys_destroy(&to_domain(domain)->keys);
	kfree(to_domain(domain));
}

static struct ktcp_mr *get_mr(const struct ktcp_ep *ep, u64 key)
{
	struct ktcp_mr *mr = NULL;
	struct kfi_mr *found;

	rcu_read_lock();
	found = ktcp_key_lookup(&to_domain(ep->base.domain)->keys, key);
	if (found && refcount_inc_not_zero(&to_mr(found)->holds))
		mr = to_mr(found);
	rcu_read_unlock();
	return mr;
}

static void put_mr(struct ktcp_mr *mr)
{
	if (refcount_dec_and_test(&mr->holds))
		kfree_rcu(mr, rcu);
}

void ktcp_mr_open(struct kfi_mr *base, const struct ktcp_ep *ep)
{
	struct ktcp_mr *mr = to_mr(base);

	down_write(&mr->gate);
	mr->open = true;
	mr->opener = ep->serial;
	up_write(&mr->gate);
}

void ktcp_mr_revoke(struct kfi_mr *base)
{
	struct ktcp_mr *mr = to_mr(base);

	down_write(&mr->gate);
	mr->open = false;
	up_write(&mr->gate);
}

static bool is_open_to(const struct ktcp_mr *mr, const struct ktcp_ep *ep, u64 key)
{
	lockdep_assert_held(&mr->gate);
	return mr->open && mr->base.pub.key == key &&
	       (!mr->base.per_io || mr->opener == ep->serial);
}

/* For a peer, which may revoke only a per-I/O region that is open to it. */
bool ktcp_mr_revoke_key(const struct ktcp_ep *ep, u64 key)
{
	struct ktcp_mr *mr = get_mr(ep, key);
	bool revoked;

	if (!mr)
		return false;
	down_write(&mr->gate);
	revoked = is_open_to(mr, ep, key) && mr->base.per_io;
	if (revoked)
		mr->open = false;
	up_write(&mr->gate);
	put_mr(mr);
	return revoked;
}

static bool permits(const struct ktcp_mr *mr, const struct ktcp_access *access,
		    u64 right)
{
	u64 offset = access->addr - mr->base.pub.iova;

	return (mr->base.access & right) && offset < mr->base.len &&
	       access->len <= mr->base.len - offset;
}

static void seek(const struct extent_table *table, u32 offset, u32 len,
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

/*
 * Sets @iter, if given, to the bytes of @access. They stay valid until
 * ktcp_mr_leave(). Returns NULL if the peer has no such @right to all of them.
 */
struct kfi_mr *ktcp_mr_enter(const struct ktcp_ep *ep,
			     const struct ktcp_access *access, u64 right,
			     struct iov_iter *iter)
{
	struct ktcp_mr *mr = get_mr(ep, access->key);

	if (!mr)
		return NULL;
	down_read(&mr->gate);
	if (!is_open_to(mr, ep, access->key) || !permits(mr, access, right)) {
		up_read(&mr->gate);
		put_mr(mr);
		return NULL;
	}
	if (iter)
		seek(&mr->table, access->addr - mr->base.pub.iova, access->len,
		     right == KFI_REMOTE_READ ? ITER_SOURCE : ITER_DEST, iter);
	return &mr->base;
}

void ktcp_mr_leave(struct kfi_mr *mr, struct ktcp_access *access, u32 done)
{
	up_read(&to_mr(mr)->gate);
	put_mr(to_mr(mr));
	access->addr += done;
	access->len -= done;
}

/* As on an adapter, an access to no bytes needs no key. */
bool ktcp_mr_allows(const struct ktcp_ep *ep, const struct ktcp_access *access,
		    u64 right)
{
	struct kfi_mr *mr;

	if (!access->len)
		return true;
	mr = ktcp_mr_enter(ep, access, right, NULL);
	if (mr)
		ktcp_mr_leave(mr, &(struct ktcp_access){}, 0);
	return mr;
}

static void put_extent(void *arg, u32 index, const struct kfi_piece *entry)
{
	struct extent_table *table = arg;

	table->bvecs[index] = ktcp_piece_bvec(entry);
	table->ends[index] = (index ? table->ends[index - 1] : 0) + entry->len;
}

static ssize_t map_from(struct kfi_domain *domain, struct ktcp_mr *mr,
			const struct kfi_buf *buf, size_t offset)
{
	struct kfi_run run = { mr->max_pages, put_extent, &mr->table };
	struct kfi_buf_iter iter = kfi_buf_start(buf, offset);
	int ret = kfi_buf_take_run(&iter, &run);

	if (ret < 0)
		return ret;
	mr->table.count = run.entries;
	mr->base.len = run.len;
	mr->base.pub.iova = KFI_IOVA_BASE | mr->table.bvecs->bv_offset;
	mr->slot = ktcp_key_assign(&to_domain(domain)->keys, &mr->base);
	return iter.segment;
}

static ssize_t map(struct kfi_mr *mr, const struct kfi_buf *buf)
{
	if (READ_ONCE(mr->domain->device->gone))
		return -ENODEV;
	return map_from(mr->domain, to_mr(mr), buf, 0);
}

static void unmap(struct kfi_mr *base)
{
	struct ktcp_mr *mr = to_mr(base);

	if (mr->slot)
		ktcp_key_release(mr->slot);
	mr->slot = NULL;
}

static int reset(struct kfi_mr *mr)
{
	ktcp_mr_revoke(mr);
	unmap(mr);
	return READ_ONCE(mr->domain->device->gone) ? -ENODEV : 0;
}

static void destroy(struct kfi_domain *domain, struct ktcp_mr *mr)
{
	ktcp_mr_revoke(&mr->base);
	unmap(&mr->base);
	if (mr->keyed)
		ktcp_keys_unreserve(&to_domain(domain)->keys);
	kvfree(mr->table.bvecs);
	put_mr(mr);
}

static void free_mr(struct kfi_mr *mr)
{
	destroy(mr->domain, to_mr(mr));
}

static int make_reachable(struct ktcp_domain *domain, struct ktcp_mr *mr,
			  u32 extents)
{
	struct extent_table *table = &mr->table;
	int ret;

	table->bvecs = kvmalloc_array(extents,
				      sizeof(*table->bvecs) + sizeof(*table->ends),
				      GFP_KERNEL | __GFP_NOWARN);
	if (!table->bvecs)
		return -ENOMEM;
	table->ends = (u32 *)(table->bvecs + extents);
	ret = ktcp_keys_reserve(&domain->keys, domain->base.device->limits.mr_count);
	mr->keyed = !ret;
	return ret;
}

static struct kfi_mr *new_mr(struct kfi_domain *domain, u32 extents,
			     u32 max_pages)
{
	struct ktcp_mr *mr;

	if (READ_ONCE(domain->device->gone))
		return ERR_PTR(-ENODEV);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->base.pub.key = KFI_KEY_NOTAVAIL;
	mr->max_pages = max_pages;
	init_rwsem(&mr->gate);
	refcount_set(&mr->holds, 1);
	if (!extents || !make_reachable(to_domain(domain), mr, extents))
		return &mr->base;
	destroy(domain, mr);
	return ERR_PTR(-ENOMEM);
}

static struct kfi_mr *alloc_mr(struct kfi_domain *domain, size_t max_pages)
{
	return new_mr(domain, max_pages, max_pages);
}

/* The CPU needs nothing prepared for local access. */
static struct kfi_mr *reg_mr(struct kfi_domain *domain,
			     const struct kfi_mr_plan *plan)
{
	bool remote = plan->access & KFI_REMOTE_ACCESS;
	struct kfi_mr *mr = new_mr(domain, remote ? plan->entries : 0, plan->pages);
	ssize_t ret;

	if (IS_ERR(mr) || !remote)
		return mr;
	ret = map_from(domain, to_mr(mr), plan->buf, plan->offset);
	if (ret >= 0)
		return mr;
	destroy(domain, to_mr(mr));
	return ERR_PTR(ret);
}

const struct kfi_mr_ops ktcp_mr_ops = {
	.reg = reg_mr,
	.alloc = alloc_mr,
	.map = map,
	.unmap = unmap,
	.reset = reset,
	.free = free_mr,
};
