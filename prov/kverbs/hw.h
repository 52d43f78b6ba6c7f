/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* DMA mapping and MR page sizes. */
#ifndef _KVERBS_HW_H
#define _KVERBS_HW_H

#include <linux/sizes.h>
#include <rdma/ib_verbs.h>

/* Returns the DMA address in @addr, or -ENOMEM. */
static inline int kverbs_map_page(struct ib_pd *pd, struct page *page,
				  u32 offset, u32 len,
				  enum dma_data_direction dir, u64 *addr)
{
	*addr = ib_dma_map_page(pd->device, page, offset, len, dir);
	return ib_dma_mapping_error(pd->device, *addr) ? -ENOMEM : 0;
}

static inline size_t kverbs_max_mapping(struct ib_device *ib)
{
	return ib_uses_virt_dma(ib) ? SIZE_MAX : dma_max_mapping_size(ib->dma_device);
}

/* Whether a long-lived mapping needs dma_sync_*() around each use. */
static inline bool kverbs_needs_sync(struct ib_pd *pd, u64 addr)
{
	return !ib_uses_virt_dma(pd->device) && dma_need_sync(pd->device->dma_device, addr);
}

/*
 * The page size of the device's MRs. irdma, for one, silently takes an unsupported size for 4
 * KiB. Every driver supports 4 KiB, which nvme-rdma uses.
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

#endif /* _KVERBS_HW_H */
