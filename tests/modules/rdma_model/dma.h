/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The model's only way to memory. */
#ifndef _MODEL_DMA_H
#define _MODEL_DMA_H

#include <linux/dma-direction.h>
#include <linux/mempool.h>
#include <linux/rbtree_types.h>
#include <linux/spinlock.h>

struct model_dma {
	/* NULL if addresses are pointers. */
	struct device *device;
	/* NULL unless an IOMMU translates for the device. */
	struct iommu_domain *domain;
	mempool_t records;
	spinlock_t lock;		/* guards what follows */
	struct rb_root_cached mappings;
	/* Calls of dma_map_page() and dma_map_sg() so far. */
	u64 map_calls;
	/* Time spent on keeping @mappings, which no real driver does. */
	u64 check_ns;
	/* A mapping could not be recorded, so a missing record proves nothing. */
	bool incomplete;
};

int model_dma_init(struct model_dma *dma, struct device *device);
void model_dma_destroy(struct model_dma *dma);
/* @dir is DMA_TO_DEVICE to fill @buf from memory. Returns false after a violation. */
bool model_dma_copy(struct model_dma *dma, u64 addr, void *buf, u32 len,
		    enum dma_data_direction dir);

#endif /* _MODEL_DMA_H */
