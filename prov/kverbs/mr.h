/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Consumers' MRs. */
#ifndef _KVERBS_MR_H
#define _KVERBS_MR_H

#include "region.h"

struct kverbs_mr {
	struct kfi_mr base;
	struct kverbs_domain *domain;
	struct list_head link;
	struct ib_pd *pd;
	spinlock_t lock;		/* serialises mapping against @dying */
	/* The device is going: nothing more is mapped, and @pd is stale. */
	bool dying;
	struct kverbs_region region;
	/* The CPU address of an MR that is one flat buffer; otherwise NULL. */
	void *virt;
	bool needs_sync;
	/* If it also has one DMA address and needs no sync, its length; otherwise 0. */
	size_t flat_len;
};

static inline struct kverbs_mr *to_kverbs_mr(struct kfi_mr *mr)
{
	return container_of(mr, struct kverbs_mr, base);
}

/* Fills in the SGE of an operation on the short path, unless it takes more than that. */
static __always_inline bool kverbs_flat_sge(struct ib_sge *sge, struct ib_pd *pd,
					    const struct kfi_flat_xfer *xfer, bool device_writes)
{
	const struct kverbs_mr *mr = to_kverbs_mr(xfer->mr);
	size_t offset = xfer->buf - mr->virt;

	if (unlikely(mr->pd != pd || offset >= mr->flat_len || xfer->len > mr->flat_len - offset ||
		     (device_writes && mr->region.dir == DMA_TO_DEVICE)))
		return false;
	sge->addr = sg_dma_address(mr->region.sgl) + offset;
	sge->length = xfer->len;
	sge->lkey = pd->local_dma_lkey;
	return true;
}

int kverbs_mr_access(const struct kverbs_mr *mr);
void kverbs_mr_release(struct kverbs_mr *mr);

#endif /* _KVERBS_MR_H */
