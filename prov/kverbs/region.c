// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/dma-map-ops.h>
#include <linux/iommu.h>
#include "hw.h"
#include "region.h"

int kverbs_region_init(struct kverbs_region *region, u32 entries, u32 max_pages)
{
	region->sgl = kvmalloc_array(entries, sizeof(*region->sgl), GFP_KERNEL | __GFP_NOWARN);
	if (!region->sgl)
		return -ENOMEM;
	sg_init_table(region->sgl, entries);
	region->max_pages = max_pages;
	region->key_byte = get_random_u8();
	return 0;
}

/* The region must have an ib_mr, and a scatterlist entry for each page. */
int kverbs_region_allow_bouncing(struct kverbs_region *region, unsigned long budget)
{
	region->bounce = kverbs_bounce_alloc(budget);
	return region->bounce ? 0 : -ENOMEM;
}

static u32 device_page_size(const struct kverbs_region *region, const struct ib_device *ib)
{
	return region->page_size ? SZ_4K : kverbs_mr_page_size(ib);
}

int kverbs_region_alloc_mr(struct kverbs_region *region, struct ib_pd *pd)
{
	u32 device_pages = (region->page_size ?: PAGE_SIZE) / device_page_size(region, pd->device);
	struct ib_mr *mr;

	mr = kverbs_try_ptr(ib_alloc_mr(pd, region->gaps ? IB_MR_TYPE_SG_GAPS : IB_MR_TYPE_MEM_REG,
					region->max_pages * device_pages));
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	region->mr = mr;
	return 0;
}

/* Deregistering invalidates the key, whatever state the device has it in. */
void kverbs_region_dereg_mr(struct kverbs_region *region)
{
	if (region->mr)
		ib_dereg_mr(region->mr);
	region->mr = NULL;
}

void kverbs_region_destroy(struct kverbs_region *region)
{
	kverbs_bounce_free(region->bounce);
	kvfree(region->sgl);
}

/* An entry of pages gets its DMA address when it is mapped. */
static void put_entry(void *table, u32 index, const struct kfi_piece *entry)
{
	struct scatterlist *sg = (struct scatterlist *)table + index;

	/* An IOMMU leaves flags behind, which would make it unmap the next list wrongly. */
	*sg = (struct scatterlist){ .offset = entry->offset, .length = entry->len };
	sg_assign_page(sg, entry->page);
	if (!entry->page) {
		sg_dma_address(sg) = entry->dma;
		sg_dma_len(sg) = entry->len;
	}
}

static bool uses_bounce(const struct kverbs_region *region)
{
	return unlikely(region->bounce) && !region->premapped;
}

/* With @discard, nothing is copied back from a bounce buffer. */
void kverbs_region_unmap(struct kverbs_region *region, struct ib_pd *pd, bool discard)
{
	if (region->nents && !region->premapped)
		ib_dma_unmap_sg_attrs(pd->device, region->sgl, region->nents, region->dir,
				      region->long_lived || discard ? DMA_ATTR_SKIP_CPU_SYNC : 0);
	if (uses_bounce(region))
		kverbs_bounce_end(region->bounce,
				  region->nents && region->dir != DMA_TO_DEVICE && !discard);
	region->nents = 0;
	region->mapped = 0;
}

static int map_entries(struct kverbs_region *region, struct ib_pd *pd, int nents)
{
	struct sg_table table;
	int ret = 0;

	if (uses_bounce(region))
		nents = kverbs_bounce_begin(region->bounce, region->sgl, nents);
	if (nents < 0)
		return nents;
	sg_mark_end(&region->sgl[nents - 1]);
	table = (struct sg_table){ .sgl = region->sgl, .nents = nents, .orig_nents = nents };
	if (!region->premapped)
		ret = kverbs_try(ib_dma_map_sgtable_attrs(pd->device, &table, region->dir, 0));
	/* Callers try again after -ENOMEM. A lack of bounce buffers gives -EIO. */
	if (ret)
		return ret == -ENOMEM || ret == -EIO ? -ENOMEM : -EINVAL;
	region->nents = nents;
	region->mapped = table.nents;
	return 0;
}

static int assign_key(struct kverbs_region *region)
{
	struct ib_mr *mr = region->mr;
	int ret;

	if (uses_bounce(region))
		kverbs_bounce_trim(region->bounce, region->sgl, region->mapped, 1);
	ret = ib_map_mr_sg(mr, region->sgl, region->mapped, NULL,
			   device_page_size(region, mr->device));
	if (uses_bounce(region))
		kverbs_bounce_trim(region->bounce, region->sgl, region->mapped, -1);
	if (ret != region->mapped)
		return ret < 0 ? ret : -EINVAL;

	region->local_iova = mr->iova;
	mr->iova = KFI_IOVA_BASE | offset_in_page(mr->iova);
	if (!kverbs_lkey_ignores_new_iova(mr->device))
		region->local_iova = mr->iova;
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
	struct kfi_run run = {
		region->max_pages, put_entry, region->sgl, region->page_size, region->gaps
	};
	int stop = kfi_buf_take_run(iter, &run);
	int ret;

	if (stop < 0)
		return stop;
	region->dir = dir;
	region->len = run.len;
	region->premapped = iter->buf->dma_mapped;

	ret = map_entries(region, pd, run.entries);
	if (!ret && region->mr)
		ret = assign_key(region);
	if (ret)
		kverbs_region_unmap(region, pd, false);
	return ret ?: stop;
}

/* Behind an IOMMU dma_need_sync() errs towards true, so this asks where the address leads. */
static bool iommu_maps_without_bounce(struct device *dev, dma_addr_t addr, phys_addr_t phys)
{
	struct iommu_domain *domain = iommu_get_domain_for_dev(dev);

	return dev_is_dma_coherent(dev) && domain && iommu_is_dma_domain(domain) &&
	       iommu_iova_to_phys(domain, addr) == phys;
}

/*
 * Whether the CPU and the device see each other's writes without a sync. A consumer
 * that made the mapping also syncs it, as the DMA API demands.
 */
bool kverbs_region_is_coherent(const struct kverbs_region *region, struct ib_pd *pd)
{
	struct device *dev = pd->device->dma_device;
	struct scatterlist *sg;

	if (region->premapped || ib_uses_virt_dma(pd->device))
		return true;
	/* Entries that bounce are never merged, so the first of a merged list speaks for all. */
	for (sg = region->sgl; sg < region->sgl + region->mapped; sg++) {
		if (dma_need_sync(dev, sg_dma_address(sg)) &&
		    !iommu_maps_without_bounce(dev, sg_dma_address(sg), sg_phys(sg)))
			return false;
		if (region->mapped != region->nents)
			break;
	}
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
