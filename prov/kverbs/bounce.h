/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * MRs on a device whose DMA goes through bounce buffers, as in a confidential guest.
 *
 * swiotlb maps at most 256 KiB at once, and preserves the offset in a page only for whole
 * pages. An MR must have no gaps, so it is mapped a page at a time, and a partial first or
 * last page is copied to a private one. Mapping the consumer's whole page would show its other
 * bytes to the host.
 */
#ifndef _KVERBS_BOUNCE_H
#define _KVERBS_BOUNCE_H

#include <linux/bvec.h>
#include "kverbs.h"

struct kverbs_edge {
	struct page *copy;
	/* The consumer's part of a page; its length is 0 while @copy is not in use. */
	struct bio_vec original;
};

struct kverbs_bounce {
	struct kverbs_edge edges[2];
	/* The device's bounce_budget, or 0 for none, and how many pages count against it. */
	unsigned long budget;
	u32 pages;
};

void kverbs_bounce_describe(struct kverbs_device *device);
struct kverbs_bounce *kverbs_bounce_alloc(unsigned long budget);
void kverbs_bounce_free(struct kverbs_bounce *bounce);

/* Returns the new number of entries, or -ENOMEM. @sgl must have an entry for each page. */
int kverbs_bounce_begin(struct kverbs_bounce *bounce, struct scatterlist *sgl, u32 nents);
/* Trims the edge pages' unused bytes off the mapped entries; @sign -1 restores them. */
void kverbs_bounce_trim(const struct kverbs_bounce *bounce, struct scatterlist *sgl, u32 mapped,
			int sign);
/* After the unmap. @written is whether the device may have changed the bytes. */
void kverbs_bounce_end(struct kverbs_bounce *bounce, bool written);

#endif /* _KVERBS_BOUNCE_H */
