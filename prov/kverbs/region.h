/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A gap-free run of DMA-mapped memory, and its ib_mr. Consumers' and internal MRs embed one. */
#ifndef _KVERBS_REGION_H
#define _KVERBS_REGION_H

#include "bounce.h"

struct kverbs_region {
	/* NULL for a region that needs no key. */
	struct ib_mr *mr;
	struct scatterlist *sgl;
	u32 max_pages;
	/* As in struct kfi_run. */
	u32 page_size;
	bool gaps;
	/* Entries that are mapped, and what an IOMMU made of them; 0 if the region is empty. */
	u32 nents;
	u32 mapped;
	size_t len;
	/* Its start address in an SGE that has its lkey. */
	u64 local_iova;
	/* NULL unless it is for fast registration on a device whose DMA bounces. */
	struct kverbs_bounce *bounce;
	enum dma_data_direction dir;
	/* The consumer made the mapping, and will undo it. */
	bool premapped;
	/*
	 * The CPU uses the memory while it is mapped, and each operation syncs its own
	 * bytes. So a bounce buffer is stale by the time it is unmapped.
	 */
	bool long_lived;
	/* Outlives @mr, so that a replacement repeats no recent key. */
	u8 key_byte;
};

int kverbs_region_init(struct kverbs_region *region, u32 entries, u32 max_pages);
int kverbs_region_allow_bouncing(struct kverbs_region *region, unsigned long budget);
int kverbs_region_alloc_mr(struct kverbs_region *region, struct ib_pd *pd);
void kverbs_region_dereg_mr(struct kverbs_region *region);
void kverbs_region_destroy(struct kverbs_region *region);

int kverbs_region_map(struct kverbs_region *region, struct ib_pd *pd,
		      struct kfi_buf_iter *iter, enum dma_data_direction dir);
void kverbs_region_unmap(struct kverbs_region *region, struct ib_pd *pd, bool discard);
bool kverbs_region_is_coherent(const struct kverbs_region *region, struct ib_pd *pd);
void kverbs_region_reg_wr(const struct kverbs_region *region, int access,
			  struct ib_reg_wr *wr);

#endif /* _KVERBS_REGION_H */
