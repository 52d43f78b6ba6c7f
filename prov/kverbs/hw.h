/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The verbs that touch memory, each with its twin for strict mode. */
#ifndef _KVERBS_HW_H
#define _KVERBS_HW_H

#include <linux/sizes.h>
#include <rdma/ib_verbs.h>
#include "strict.h"

/* Returns the DMA address in @addr, or -ENOMEM. */
static inline int kverbs_map_page(struct ib_pd *pd, struct page *page,
				  u32 offset, u32 len,
				  enum dma_data_direction dir, u64 *addr)
{
	if (kverbs_is_strict(pd->device))
		return kverbs_strict_map(pd, page, offset, len, dir, addr);
	*addr = ib_dma_map_page(pd->device, page, offset, len, dir);
	return ib_dma_mapping_error(pd->device, *addr) ? -ENOMEM : 0;
}

static inline void kverbs_unmap_page(struct ib_pd *pd, u64 addr, u32 len,
				     enum dma_data_direction dir,
				     unsigned long attrs)
{
	if (kverbs_is_strict(pd->device))
		kverbs_strict_unmap(pd, addr, len, dir);
	else if (!ib_uses_virt_dma(pd->device))
		dma_unmap_page_attrs(pd->device->dma_device, addr, len, dir, attrs);
}

/* Whether the CPU and the device must hand a lasting mapping to each other. */
static inline bool kverbs_needs_sync(struct ib_pd *pd, u64 addr)
{
	if (ib_uses_virt_dma(pd->device))
		return kverbs_is_strict(pd->device);
	return dma_need_sync(pd->device->dma_device, addr);
}

static inline void kverbs_sync_for_device(struct ib_pd *pd, u64 addr, u32 len,
					  enum dma_data_direction dir)
{
	if (kverbs_is_strict(pd->device))
		kverbs_strict_sync(pd, addr, len, dir);
	else
		ib_dma_sync_single_for_device(pd->device, addr, len, dir);
}

static inline void kverbs_sync_for_cpu(struct ib_pd *pd, u64 addr, u32 len,
				       enum dma_data_direction dir)
{
	if (kverbs_is_strict(pd->device))
		kverbs_strict_sync(pd, addr, len, dir);
	else
		ib_dma_sync_single_for_cpu(pd->device, addr, len, dir);
}

/*
 * The page size of the device's regions. irdma, for one, takes a size that it
 * lacks for 4 KiB without a word. Every driver has 4 KiB, which nvme-rdma uses.
 */
static inline u32 kverbs_mr_page_size(const struct ib_device *ib)
{
	return ib->attrs.page_size_cap & PAGE_SIZE ? PAGE_SIZE : SZ_4K;
}

/* How many of those make one of the kernel's pages, which kfi's limits count. */
static inline u32 kverbs_mr_pages_per_page(const struct ib_device *ib)
{
	return PAGE_SIZE / kverbs_mr_page_size(ib);
}

/* @sgl is a plain array, mapped for @dir. Returns as ib_map_mr_sg(). */
static inline int kverbs_map_mr_sg(struct ib_mr *mr, struct scatterlist *sgl,
				   int nents, enum dma_data_direction dir)
{
	if (kverbs_is_strict(mr->device))
		return kverbs_strict_map_mr_sg(mr, sgl, nents, dir);
	return ib_map_mr_sg(mr, sgl, nents, NULL, kverbs_mr_page_size(mr->device));
}

static inline int kverbs_post_send(struct ib_qp *qp,
				   struct kverbs_ledger *ledger,
				   struct ib_send_wr *wr)
{
	if (kverbs_is_strict(qp->device))
		return kverbs_strict_post_send(qp, ledger, wr);
	return ib_post_send(qp, wr, NULL);
}

/* To be called for each completion of the send queue. */
static inline void kverbs_send_reaped(struct kverbs_ledger *ledger,
				      const struct ib_wc *wc)
{
	if (static_branch_unlikely(&kverbs_strict) && ledger)
		kverbs_strict_reaped(ledger, wc);
}

static inline int kverbs_post_recv(struct ib_qp *qp, struct ib_recv_wr *wr,
				   const struct ib_recv_wr **bad_wr)
{
	if (kverbs_is_strict(qp->device))
		return kverbs_strict_post_recv(qp, wr, bad_wr);
	return ib_post_recv(qp, wr, bad_wr);
}

static inline int kverbs_post_srq_recv(struct ib_srq *srq, struct ib_recv_wr *wr,
				       const struct ib_recv_wr **bad_wr)
{
	if (kverbs_is_strict(srq->device))
		return kverbs_strict_post_srq_recv(srq, wr, bad_wr);
	return ib_post_srq_recv(srq, wr, bad_wr);
}

#endif /* _KVERBS_HW_H */
