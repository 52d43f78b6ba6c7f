// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/dma-map-ops.h>
#include <linux/iommu.h>
#include "hw.h"
#include "region.h"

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
	struct ib_mr *mr;

	mr = kverbs_try_ptr(ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, region->max_pages *
					kverbs_mr_pages_per_page(pd->device)));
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

/* An entry of pages gets its DMA address when it is mapped. */
static void put_entry(void *table, u32 index, const struct kfi_piece *entry)
{
	struct scatterlist *sg = (struct scatterlist *)table + index;

	sg_assign_page(sg, entry->page);
	sg->offset = entry->offset;
	sg_dma_address(sg) = entry->page ? 0 : entry->dma;
	sg_dma_len(sg) = entry->len;
}

void kverbs_region_unmap(struct kverbs_region *region, struct ib_pd *pd)
{
	unsigned long attrs = region->long_lived ? DMA_ATTR_SKIP_CPU_SYNC : 0;
	struct scatterlist *sg = region->sgl;

	for (; !region->borrowed && sg < region->sgl + region->nents; sg++)
		kverbs_unmap_page(pd, sg_dma_address(sg), sg_dma_len(sg),
				  region->dir, attrs);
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
		if (kverbs_try(kverbs_map_page(pd, sg_page(sg), sg->offset, sg_dma_len(sg),
					       region->dir, &addr)))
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
	mr->iova = KFI_IOVA_BASE | offset_in_page(mr->iova);
	ib_update_fast_reg_key(mr, ++region->key_byte);
	return 0;
}

/*
 * Maps as much of a buffer as one region can express, and gives it a new key.
 * Returns an enum kfi_run_end, or an errno with the region left empty.
 */
int kverbs_region_map(struct kverbs_region *region, struct ib_pd *pd,
		      struct kfi_buf_iter *iter, enum dma_data_direction dir)
{
	struct kfi_run run = { region->max_pages, put_entry, region->sgl };
	int stop = kfi_buf_take_run(iter, &run);
	int ret;

	if (stop < 0)
		return stop;
	region->dir = dir;
	region->len = run.len;
	region->borrowed = iter->buf->dma_mapped;

	ret = map_entries(region, pd, run.entries);
	if (!ret && region->mr)
		ret = assign_key(region);
	if (ret)
		kverbs_region_unmap(region, pd);
	return ret ?: stop;
}

static bool entry_is_coherent(struct device *dev, struct scatterlist *sg)
{
	struct iommu_domain *domain;

	if (!dma_need_sync(dev, sg_dma_address(sg)))
		return true;
	/* Behind an IOMMU dma_need_sync() errs towards true, so ask where the address leads. */
	domain = iommu_get_domain_for_dev(dev);
	return dev_is_dma_coherent(dev) && domain && iommu_is_dma_domain(domain) &&
	       iommu_iova_to_phys(domain, sg_dma_address(sg)) == sg_phys(sg);
}

/*
 * Whether the CPU and the device see each other's writes without a sync. A consumer
 * that made the mapping also syncs it, as the DMA API demands.
 */
bool kverbs_region_is_coherent(const struct kverbs_region *region, struct ib_pd *pd)
{
	u32 i;

	if (region->borrowed || ib_uses_virt_dma(pd->device))
		return true;
	for (i = 0; i < region->nents; i++)
		if (!entry_is_coherent(pd->device->dma_device, &region->sgl[i]))
			return false;
	return true;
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
