// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Strict mode's record of DMA mappings. */

#include <linux/interval_tree_generic.h>
#include <linux/slab.h>
#include "strict_dma.h"

static const char *direction_name(enum dma_data_direction dir)
{
	switch (dir) {
	case DMA_TO_DEVICE:
		return "to the device";
	case DMA_FROM_DEVICE:
		return "from the device";
	case DMA_BIDIRECTIONAL:
		return "both ways";
	default:
		return "in no direction";
	}
}

struct mapping {
	struct rb_node node;
	u64 first, last, subtree_last;
	struct ib_pd *pd;
	enum dma_data_direction dir;
};

#define mapping_first(mapping) ((mapping)->first)
#define mapping_last(mapping) ((mapping)->last)

INTERVAL_TREE_DEFINE(struct mapping, node, u64, subtree_last, mapping_first,
		     mapping_last, static, mappings)

/* Guards live_mappings. */
static DEFINE_SPINLOCK(mappings_lock);
static struct rb_root_cached live_mappings = RB_ROOT_CACHED;

/* The first mapping of @pd that holds @addr, after @prev if that is given. */
static struct mapping *mapping_at(struct ib_pd *pd, u64 addr, struct mapping *prev)
{
	lockdep_assert_held(&mappings_lock);

	do {
		prev = prev ? mappings_iter_next(prev, addr, addr) :
			      mappings_iter_first(&live_mappings, addr, addr);
	} while (prev && prev->pd != pd);
	return prev;
}

/* A range may run through several mappings whose DMA addresses adjoin. */
static bool is_mapped(struct ib_pd *pd, u64 addr, u32 len, enum dma_data_direction dir)
{
	struct mapping *mapping;
	unsigned long flags;
	u64 left = len;

	spin_lock_irqsave(&mappings_lock, flags);
	while (left) {
		u64 covered;

		mapping = NULL;
		while ((mapping = mapping_at(pd, addr, mapping)))
			if (mapping->dir == dir || mapping->dir == DMA_BIDIRECTIONAL)
				break;
		if (!mapping)
			break;
		covered = min(left, mapping->last - addr + 1);
		addr += covered;
		left -= covered;
	}
	spin_unlock_irqrestore(&mappings_lock, flags);
	return !left;
}

int kverbs_check_mapped(struct ib_pd *pd, const char *what, u64 addr, u32 len,
			enum dma_data_direction dir)
{
	if (is_mapped(pd, addr, len, dir))
		return 0;
	return refuse("%s of %u bytes at %#llx is not mapped %s", what, len, addr,
		      direction_name(dir));
}

int kverbs_strict_map(struct ib_pd *pd, struct page *page, u32 offset, u32 len,
		      enum dma_data_direction dir, u64 *addr)
{
	struct mapping *mapping;
	unsigned long flags;

	if (!len || !valid_dma_direction(dir))
		return refuse("mapping of %u bytes %s", len, direction_name(dir));

	/* An adapter's mapping can fail too, so callers are ready for it. */
	mapping = kmalloc(sizeof(*mapping), GFP_ATOMIC | __GFP_NOWARN);
	if (!mapping)
		return -ENOMEM;

	*addr = flip(ib_dma_map_page(pd->device, page, offset, len, dir));
	mapping->first = *addr;
	mapping->last = *addr + len - 1;
	mapping->pd = pd;
	mapping->dir = dir;

	spin_lock_irqsave(&mappings_lock, flags);
	mappings_insert(mapping, &live_mappings);
	spin_unlock_irqrestore(&mappings_lock, flags);
	return 0;
}

void kverbs_strict_unmap(struct ib_pd *pd, u64 addr, u32 len,
			 enum dma_data_direction dir)
{
	struct mapping *mapping = NULL;
	unsigned long flags;

	spin_lock_irqsave(&mappings_lock, flags);
	while ((mapping = mapping_at(pd, addr, mapping))) {
		if (mapping->first == addr && mapping->last == addr + len - 1 &&
		    mapping->dir == dir) {
			mappings_remove(mapping, &live_mappings);
			break;
		}
	}
	spin_unlock_irqrestore(&mappings_lock, flags);

	if (!mapping)
		complain("unmap of %u bytes at %#llx %s matches no mapping", len, addr,
			 direction_name(dir));
	kfree(mapping);
}

void kverbs_strict_sync(struct ib_pd *pd, u64 addr, u32 len,
			enum dma_data_direction dir)
{
	kverbs_check_mapped(pd, "sync", addr, len, dir);
}

void kverbs_strict_pd_done(struct ib_pd *pd)
{
	struct mapping *mapping, *next;
	unsigned int count = 0;
	unsigned long flags;
	u64 bytes = 0;

	if (!kverbs_is_strict(pd->device))
		return;

	spin_lock_irqsave(&mappings_lock, flags);
	for (mapping = mappings_iter_first(&live_mappings, 0, U64_MAX); mapping; mapping = next) {
		next = mappings_iter_next(mapping, 0, U64_MAX);
		if (mapping->pd != pd)
			continue;
		count++;
		bytes += mapping->last - mapping->first + 1;
		mappings_remove(mapping, &live_mappings);
		kfree(mapping);
	}
	spin_unlock_irqrestore(&mappings_lock, flags);

	if (count)
		complain("%u mappings of %llu bytes outlive their protection domain", count, bytes);
}

static void flip_entries(struct scatterlist *sgl, int nents)
{
	while (nents--)
		sg_dma_address(&sgl[nents]) = flip(sg_dma_address(&sgl[nents]));
}

int kverbs_strict_map_mr_sg(struct ib_mr *mr, struct scatterlist *sgl,
			    int nents, enum dma_data_direction dir)
{
	int i, ret;

	for (i = 0; i < nents; i++) {
		ret = kverbs_check_mapped(mr->pd, "region entry", sg_dma_address(&sgl[i]),
					  sg_dma_len(&sgl[i]), dir);
		if (ret)
			return ret;
	}

	flip_entries(sgl, nents);
	ret = ib_map_mr_sg(mr, sgl, nents, NULL, PAGE_SIZE);
	flip_entries(sgl, nents);
	if (ret >= 0)
		mr->iova = flip(mr->iova);
	return ret;
}
