// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "hw.h"
#include "region.h"

/* Remote addresses start here, and so tell the peer nothing of our memory. */
#define IOVA_BASE BIT_ULL(32)

int kverbs_region_init(struct kverbs_region *region, u32 entries, u32 max_pages)
{
	region->sgl = kvmalloc_array(entries, sizeof(*region->sgl),
				     GFP_KERNEL | __GFP_NOWARN);
	if (!region->sgl)
		return -ENOMEM;
	sg_init_table(region->sgl, entries);
	region->max_pages = max_pages;
	region->key_byte = get_random_u8();
	return 0;
}

int kverbs_region_alloc_key(struct kverbs_region *region, struct ib_pd *pd)
{
	struct ib_mr *mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, region->max_pages);

	if (IS_ERR(mr))
		return PTR_ERR(mr);
	region->mr = mr;
	return 0;
}

/* Revokes the key, whatever state the device has it in. */
void kverbs_region_free_key(struct kverbs_region *region)
{
	if (region->mr)
		ib_dereg_mr(region->mr);
	region->mr = NULL;
}

void kverbs_region_destroy(struct kverbs_region *region)
{
	kvfree(region->sgl);
}

/* How much of a buffer is in the region's entries so far. */
struct run {
	u32 nents;
	u32 pages;
	u32 last_len;
	size_t len;
	/* The address after its last byte. */
	u64 end;
};

/* Returns 0, or the reason why @piece must go in another region. */
static int append_piece(struct kverbs_region *region, struct run *run,
			const struct kfi_piece *piece)
{
	u64 start = piece->page ? page_to_phys(piece->page) + piece->offset :
				  piece->dma;
	bool joins = run->nents && piece->offset && start == run->end;
	u32 pages = DIV_ROUND_UP(piece->offset + piece->len, PAGE_SIZE) - joins;
	struct scatterlist *sg = &region->sgl[run->nents - joins];

	if (run->nents && !joins && (piece->offset || !PAGE_ALIGNED(run->end)))
		return KVERBS_MAPPED_TO_GAP;
	if (pages > region->max_pages - run->pages)
		return KVERBS_MAPPED_TO_LIMIT;

	if (joins) {
		run->last_len += piece->len;
	} else {
		sg_assign_page(sg, piece->page);
		sg->offset = piece->offset;
		sg_dma_address(sg) = start;
		run->last_len = piece->len;
		run->nents++;
	}
	sg_dma_len(sg) = run->last_len;
	run->pages += pages;
	run->len += piece->len;
	run->end = start + piece->len;
	return 0;
}

/* Takes whole segments, and leaves @iter at the first that it did not take. */
static int collect(struct kverbs_region *region, struct kfi_buf_iter *iter,
		   struct run *whole)
{
	struct kfi_buf_iter ahead = *iter, before = *iter;
	size_t segment = SIZE_MAX;
	struct kfi_piece piece;
	struct run run = {};
	int ret;

	while ((ret = kfi_buf_next(&ahead, &piece)) > 0) {
		if (piece.segment != segment) {
			segment = piece.segment;
			*whole = run;
			before = ahead;
			before.done -= piece.len;
		}
		ret = append_piece(region, &run, &piece);
		if (ret)
			break;
	}
	if (!ret) {
		*whole = run;
		before = ahead;
	}
	*iter = before;
	if (whole->nents)
		sg_dma_len(&region->sgl[whole->nents - 1]) = whole->last_len;
	return ret;
}

void kverbs_region_unmap(struct kverbs_region *region, struct ib_pd *pd)
{
	struct scatterlist *sg = region->sgl;

	for (; !region->borrowed && sg < region->sgl + region->nents; sg++)
		kverbs_unmap_page(pd, sg_dma_address(sg), sg_dma_len(sg),
				  region->dir);
	region->nents = 0;
}

static int map_entries(struct kverbs_region *region, struct ib_pd *pd, u32 nents)
{
	struct scatterlist *sg;
	u64 addr;

	for (; region->nents < nents; region->nents++) {
		sg = &region->sgl[region->nents];
		if (region->borrowed)
			continue;
		if (kverbs_map_page(pd, sg_page(sg), sg->offset, sg_dma_len(sg),
				    region->dir, &addr))
			return -ENOMEM;
		sg_dma_address(sg) = addr;
	}
	return 0;
}

static int assign_key(struct kverbs_region *region)
{
	struct ib_mr *mr = region->mr;
	int ret = kverbs_map_mr_sg(mr, region->sgl, region->nents, region->dir);

	/* Bounce buffers can make gaps where the pages had none. */
	if (ret != region->nents)
		return ret < 0 ? ret : -EINVAL;
	mr->iova = IOVA_BASE | offset_in_page(mr->iova);
	ib_update_fast_reg_key(mr, ++region->key_byte);
	return 0;
}

/*
 * Maps as much of a buffer as one region can express, and gives it a new key.
 * Returns a KVERBS_MAPPED_ value, or an errno with the region left empty.
 */
int kverbs_region_map(struct kverbs_region *region, struct ib_pd *pd,
		      struct kfi_buf_iter *iter, enum dma_data_direction dir)
{
	struct run run = {};
	int stop = collect(region, iter, &run);
	int ret;

	if (stop < 0)
		return stop;
	if (!run.nents)
		return -EMSGSIZE;
	region->dir = dir;
	region->len = run.len;
	region->borrowed = iter->buf->dma_mapped;

	ret = map_entries(region, pd, run.nents);
	if (!ret && region->mr)
		ret = assign_key(region);
	if (ret)
		kverbs_region_unmap(region, pd);
	return ret ?: stop;
}

void kverbs_region_reg_wr(const struct kverbs_region *region, int access,
			  struct ib_reg_wr *wr)
{
	*wr = (struct ib_reg_wr){
		.wr.opcode = IB_WR_REG_MR,
		.mr = region->mr,
		.key = region->mr->rkey,
		.access = access,
	};
}
