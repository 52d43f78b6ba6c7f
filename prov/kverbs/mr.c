// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Consumers' MRs. One for local access is only a DMA mapping, used with the PD's
 * local_dma_lkey. One for remote access also has an ib_mr, which the send queue registers and
 * invalidates (FRWR).
 *
 * The domain lists its MRs, so that device removal can deregister and unmap them while the
 * consumer still holds the handles. A reset replaces an ib_mr whose key may still be valid.
 */
#include "hw.h"
#include "mr.h"

#define DEVICE_WRITES	(KFI_RECV | KFI_READ | KFI_REMOTE_WRITE)

int kverbs_mr_access(const struct kverbs_mr *mr)
{
	u64 access = mr->base.access;
	int flags = 0;

	if (access & DEVICE_WRITES)
		flags |= IB_ACCESS_LOCAL_WRITE;
	if (access & KFI_REMOTE_READ)
		flags |= IB_ACCESS_REMOTE_READ;
	if (access & KFI_REMOTE_WRITE)
		flags |= IB_ACCESS_REMOTE_WRITE;
	if ((access & KFI_REMOTE_ACCESS) == KFI_REMOTE_ACCESS &&
	    (mr->domain->device->base.caps & KFI_ATOMIC))
		flags |= IB_ACCESS_REMOTE_ATOMIC;
	return flags;
}

/* Never DMA_FROM_DEVICE: the device may write only a part of the buffer. */
static enum dma_data_direction access_direction(u64 access)
{
	return access & DEVICE_WRITES ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
}

static void kverbs_mr_unmap(struct kfi_mr *base)
{
	struct kverbs_mr *mr = to_kverbs_mr(base);
	unsigned long irq_flags;

	spin_lock_irqsave(&mr->lock, irq_flags);
	kverbs_region_unmap(&mr->region, mr->pd, READ_ONCE(base->state) == KFI_MR_ABANDONED);
	spin_unlock_irqrestore(&mr->lock, irq_flags);
}

/* Deregisters and unmaps @mr, for good. */
void kverbs_mr_release(struct kverbs_mr *mr)
{
	lockdep_assert_held(&mr->domain->lock);
	spin_lock_irq(&mr->lock);
	mr->dying = true;
	spin_unlock_irq(&mr->lock);
	kverbs_region_dereg_mr(&mr->region);
	kverbs_mr_unmap(&mr->base);
}

static void kverbs_mr_free(struct kfi_mr *base)
{
	struct kverbs_mr *mr = to_kverbs_mr(base);
	unsigned int noio = kverbs_domain_lock(mr->domain);

	kverbs_mr_release(mr);
	list_del(&mr->link);
	kverbs_domain_unlock(mr->domain, noio);
	kverbs_region_destroy(&mr->region);
	kfree(mr);
}

static struct kverbs_mr *kverbs_mr_create(struct kfi_domain *base, u32 entries,
					  const struct kfi_fast_mr_attr *shape, bool keyed)
{
	struct kverbs_domain *domain = to_kverbs_domain(base);
	struct kverbs_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	unsigned int noio;
	int ret;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->domain = domain;
	mr->base.pub.key = KFI_KEY_NOTAVAIL;
	spin_lock_init(&mr->lock);
	ret = entries ? kverbs_region_init(&mr->region, entries, shape->max_pages) : 0;
	mr->region.page_size = shape->page_size;
	mr->region.gaps = shape->gaps;

	noio = kverbs_domain_lock(domain);
	list_add_tail(&mr->link, &domain->mrs);
	mr->pd = domain->pd;
	if (!mr->pd)
		ret = -ENODEV;
	if (!ret && keyed)
		ret = kverbs_region_alloc_mr(&mr->region, mr->pd);
	kverbs_domain_unlock(domain, noio);
	if (!ret)
		return mr;
	kverbs_mr_free(&mr->base);
	return ERR_PTR(ret);
}

/* Returns as kverbs_region_map(). */
static int map_buffer(struct kverbs_mr *mr, struct kfi_buf_iter *iter,
		      u64 access)
{
	struct kverbs_region *region = &mr->region;
	int ret;

	ret = kverbs_region_map(region, mr->pd, iter, access_direction(access));
	if (ret < 0)
		return ret;
	mr->base.len = region->len;
	if (region->mr) {
		mr->base.pub.key = region->mr->rkey;
		mr->base.pub.iova = region->mr->iova;
	}
	return ret;
}

/* Nothing tells when a peer reads or writes, so nothing could sync for it. */
static int check_remote_access(struct kverbs_mr *mr, int map_result)
{
	/* Bounce buffers may also have been too small, or have made gaps. */
	bool bounced = mr->domain->device->base.limits.bounces && !mr->region.premapped;

	if (map_result ? !bounced : kverbs_region_is_coherent(&mr->region, mr->pd))
		return map_result;
	pr_warn_ratelimited("kfi_kverbs: %s: DMA bounces or is not coherent, so peers can be given only per-I/O regions\n",
			    dev_name(&mr->pd->device->dev));
	return -EOPNOTSUPP;
}

static int map_long_lived(struct kverbs_mr *mr, const struct kfi_buf *buf,
			  size_t offset, u64 access)
{
	struct kfi_buf_iter iter = kfi_buf_start(buf, offset);
	unsigned int noio = kverbs_domain_lock(mr->domain);
	int ret = -ENODEV;
	u32 i;

	mr->region.long_lived = true;
	if (!mr->dying) {
		ret = map_buffer(mr, &iter, access);
		if (access & KFI_REMOTE_ACCESS)
			ret = check_remote_access(mr, ret);
	}
	for (i = 0; i < mr->region.mapped; i++)
		mr->needs_sync |= kverbs_needs_sync(mr->pd,
						    mr->region.sgl[i].dma_address);
	kverbs_domain_unlock(mr->domain, noio);
	return ret;
}

/* Whether operations can use a long-lived mapping of the buffer instead of their own. */
static bool suits_descriptor(struct kfi_domain *domain, const struct kfi_buf *buf)
{
	return buf->type == KFI_KVEC && buf->count == 1 &&
	       !(domain->device->limits.bounces && buf->len > KFI_MAX_LASTING_BOUNCE);
}

static struct kfi_mr *kverbs_mr_reg(struct kfi_domain *domain, const struct kfi_mr_plan *plan)
{
	const struct kfi_buf *buf = plan->buf;
	bool flat = suits_descriptor(domain, buf);
	bool keyed = plan->access & KFI_REMOTE_ACCESS;
	struct kverbs_mr *mr;
	int ret = 0;

	/* Without remote access only a flat buffer is mapped: operations can look up no other. */
	mr = kverbs_mr_create(domain, keyed || flat ? plan->entries : 0,
			      &(struct kfi_fast_mr_attr){ plan->pages }, keyed);
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	if (keyed || flat)
		ret = map_long_lived(mr, buf, plan->offset, plan->access);
	if (ret) {
		kverbs_mr_free(&mr->base);
		return ERR_PTR(ret < 0 ? ret : -EINVAL);
	}
	/* A sync takes its range for contiguous memory, which merged entries are not. */
	if (flat && !(mr->needs_sync && mr->region.mapped != mr->region.nents))
		mr->virt = buf->kvec->iov_base + plan->offset;
	if (mr->virt && !mr->needs_sync && mr->region.mapped == 1)
		mr->flat_len = mr->region.len;
	return &mr->base;
}

static struct kfi_mr *kverbs_mr_alloc(struct kfi_domain *domain,
				      const struct kfi_fast_mr_attr *attr)
{
	struct kverbs_mr *mr = kverbs_mr_create(domain, attr->max_pages, attr, true);

	if (IS_ERR(mr))
		return ERR_CAST(mr);
	if (domain->device->limits.bounces &&
	    kverbs_region_allow_bouncing(&mr->region, mr->domain->device->bounce_budget)) {
		kverbs_mr_free(&mr->base);
		return ERR_PTR(-ENOMEM);
	}
	return &mr->base;
}

static ssize_t kverbs_mr_map(struct kfi_mr *base, const struct kfi_buf *buf)
{
	struct kfi_buf_iter iter = kfi_buf_start(buf, 0);
	struct kverbs_mr *mr = to_kverbs_mr(base);
	unsigned long irq_flags;
	int ret;

	spin_lock_irqsave(&mr->lock, irq_flags);
	if (mr->dying)
		ret = -ENODEV;
	else if (!mr->region.mr)
		ret = -ENOMEM;
	else
		ret = map_buffer(mr, &iter, base->access);
	spin_unlock_irqrestore(&mr->lock, irq_flags);
	return ret < 0 ? ret : (ssize_t)iter.segment;
}

static int kverbs_mr_reset(struct kfi_mr *base)
{
	struct kverbs_mr *mr = to_kverbs_mr(base);
	unsigned int noio = kverbs_domain_lock(mr->domain);
	int ret = mr->dying ? -ENODEV : 0;

	if (base->state == KFI_MR_VALID || base->state == KFI_MR_INVALIDATING ||
	    base->state == KFI_MR_ABANDONED)
		kverbs_region_dereg_mr(&mr->region);
	kverbs_mr_unmap(base);
	if (!ret && !mr->region.mr)
		ret = kverbs_region_alloc_mr(&mr->region, mr->pd);
	kverbs_domain_unlock(mr->domain, noio);
	return ret;
}

const struct kfi_mr_ops kverbs_mr_ops = {
	.reg = kverbs_mr_reg,
	.alloc = kverbs_mr_alloc,
	.map = kverbs_mr_map,
	.unmap = kverbs_mr_unmap,
	.reset = kverbs_mr_reset,
	.free = kverbs_mr_free,
};
