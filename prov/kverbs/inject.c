// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "inject.h"

int kverbs_injects_init(struct kverbs_injects *injects, struct ib_pd *pd, u32 slots)
{
	void *memory = kcalloc(slots, KVERBS_MIN_INJECT, GFP_KERNEL | __GFP_NOWARN);

	if (!memory)
		return -ENOMEM;
	injects->addr = ib_dma_map_single(pd->device, memory, slots * KVERBS_MIN_INJECT,
					  DMA_TO_DEVICE);
	if (ib_dma_mapping_error(pd->device, injects->addr)) {
		kfree(memory);
		return -ENOMEM;
	}
	injects->memory = memory;
	injects->slots = slots;
	return 0;
}

/* Call after the QP is destroyed. */
void kverbs_injects_destroy(struct kverbs_injects *injects, struct ib_pd *pd)
{
	if (!injects->memory)
		return;
	ib_dma_unmap_single(pd->device, injects->addr, injects->slots * KVERBS_MIN_INJECT,
			    DMA_TO_DEVICE);
	kfree(injects->memory);
	injects->memory = NULL;
}

/* Turns what kverbs_payload_inline() made into one SGE, in the buffer of @position's slot. */
void kverbs_injects_copy(struct kverbs_injects *injects, struct ib_pd *pd, u32 position,
			 struct kverbs_payload *payload, struct ib_sge *sge)
{
	size_t start = (position & (injects->slots - 1)) * KVERBS_MIN_INJECT;
	u32 len = 0;

	for (int i = 0; i < payload->count; len += sge[i++].length)
		memcpy(injects->memory + start + len, (void *)(uintptr_t)sge[i].addr,
		       sge[i].length);
	*sge = (struct ib_sge){ injects->addr + start, len, pd->local_dma_lkey };
	payload->count = 1;
	ib_dma_sync_single_for_device(pd->device, sge->addr, len, DMA_TO_DEVICE);
}
