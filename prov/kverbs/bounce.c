// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/highmem.h>
#include <linux/swiotlb.h>
#include "bounce.h"
#include "hw.h"

/*
 * A fast-registration MR stays mapped until the peer has acted. If such MRs could fill the
 * swiotlb pool, two nodes might each wait for the other to map a buffer.
 */
#define POOL_RATIO 4

/* Of all devices, since they share one pool. */
static atomic_long_t budgeted_pages;

void kverbs_bounce_describe(struct kverbs_device *device)
{
#ifdef CONFIG_SWIOTLB
	struct device *dev = device->base.dma_device;

	if (kverbs_max_mapping(device->ib) == SIZE_MAX || !dev->dma_io_tlb_mem)
		return;
	device->base.limits.bounces = true;
	device->bounce_budget = PFN_UP((dev->dma_io_tlb_mem->nslabs << IO_TLB_SHIFT) / POOL_RATIO);
	/* An MR that could never be mapped would be retried for ever. */
	device->base.limits.mr_pages = min_not_zero(device->base.limits.mr_pages,
						    (size_t)device->bounce_budget);
#endif
}

struct kverbs_bounce *kverbs_bounce_alloc(unsigned long budget)
{
	struct kverbs_bounce *bounce = kzalloc(sizeof(*bounce), GFP_KERNEL);

	if (!bounce)
		return NULL;
	bounce->budget = budget;
	for (int i = 0; i < ARRAY_SIZE(bounce->edges); i++) {
		bounce->edges[i].copy = alloc_page(GFP_KERNEL | __GFP_ZERO);
		if (!bounce->edges[i].copy) {
			kverbs_bounce_free(bounce);
			return NULL;
		}
	}
	return bounce;
}

void kverbs_bounce_free(struct kverbs_bounce *bounce)
{
	for (int i = 0; bounce && i < ARRAY_SIZE(bounce->edges); i++)
		if (bounce->edges[i].copy)
			__free_page(bounce->edges[i].copy);
	kfree(bounce);
}

static u32 pages_of(const struct scatterlist *sg)
{
	return PFN_UP(sg->offset + sg->length);
}

/* From the end, so that no entry is overwritten before it has been read. */
static void split_into_pages(struct scatterlist *sgl, u32 nents, u32 pages)
{
	while (nents--) {
		struct scatterlist whole = sgl[nents];
		unsigned long pfn = page_to_pfn(sg_page(&whole));
		u32 end = whole.offset + whole.length;

		for (u32 page = pages_of(&whole); page--; end = page * PAGE_SIZE) {
			u32 start = page ? page * PAGE_SIZE : whole.offset;

			/* It may have the end mark of an earlier list. */
			sg_unmark_end(&sgl[--pages]);
			sg_set_page(&sgl[pages], pfn_to_page(pfn + page), end - start,
				    offset_in_page(start));
		}
	}
}

static void replace_partial_page(struct kverbs_edge *edge, struct scatterlist *sg)
{
	if (sg->length == PAGE_SIZE)
		return;
	edge->original = (struct bio_vec){ sg_page(sg), sg->length, sg->offset };
	memcpy_from_bvec(page_address(edge->copy) + sg->offset, &edge->original);
	sg_set_page(sg, edge->copy, PAGE_SIZE, 0);
}

/* The last MR may exceed the budget, so that one of any size can be mapped. */
static bool take_from_budget(struct kverbs_bounce *bounce, u32 pages)
{
	if (!bounce->budget)
		return true;
	if (atomic_long_read(&budgeted_pages) >= bounce->budget)
		return false;
	atomic_long_add(pages, &budgeted_pages);
	bounce->pages = pages;
	return true;
}

int kverbs_bounce_begin(struct kverbs_bounce *bounce, struct scatterlist *sgl, u32 nents)
{
	u32 pages = 0;

	for (u32 i = 0; i < nents; i++)
		pages += pages_of(&sgl[i]);
	if (!take_from_budget(bounce, pages))
		return -ENOMEM;
	split_into_pages(sgl, nents, pages);
	replace_partial_page(&bounce->edges[0], &sgl[0]);
	replace_partial_page(&bounce->edges[1], &sgl[pages - 1]);
	return pages;
}

void kverbs_bounce_trim(const struct kverbs_bounce *bounce, struct scatterlist *sgl, u32 mapped,
			int sign)
{
	for (int i = 0; i < ARRAY_SIZE(bounce->edges); i++) {
		const struct bio_vec *original = &bounce->edges[i].original;
		struct scatterlist *sg = i ? &sgl[mapped - 1] : sgl;

		if (!original->bv_len)
			continue;
		sg_dma_address(sg) += sign * (long)original->bv_offset;
		sg_dma_len(sg) -= sign * (PAGE_SIZE - original->bv_len);
	}
}

void kverbs_bounce_end(struct kverbs_bounce *bounce, bool written)
{
	for (int i = 0; i < ARRAY_SIZE(bounce->edges); i++) {
		struct kverbs_edge *edge = &bounce->edges[i];

		if (written && edge->original.bv_len)
			memcpy_to_bvec(&edge->original,
				       page_address(edge->copy) + edge->original.bv_offset);
		edge->original.bv_len = 0;
	}
	if (bounce->pages)
		atomic_long_sub(bounce->pages, &budgeted_pages);
	bounce->pages = 0;
}
