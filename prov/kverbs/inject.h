/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Injects on a device without inline data: a mapped buffer for each slot of a send queue. */
#ifndef _KVERBS_INJECT_H
#define _KVERBS_INJECT_H

#include "payload.h"

/* Every device offers this much. A channel's own messages count on it. */
#define KVERBS_MIN_INJECT 64
/* So that the buffers are one modest allocation, and one mapping. */
#define KVERBS_MAX_BUFFERED_INJECTS 2048

struct kverbs_injects {
	/* NULL if the device takes inline data. */
	void *memory;
	u64 addr;
	u32 slots;
};

/* @slots is a power of two. */
int kverbs_injects_init(struct kverbs_injects *injects, struct ib_pd *pd, u32 slots);
void kverbs_injects_destroy(struct kverbs_injects *injects, struct ib_pd *pd);
void kverbs_injects_copy(struct kverbs_injects *injects, struct ib_pd *pd, u32 position,
			 struct kverbs_payload *payload, struct ib_sge *sge);

#endif /* _KVERBS_INJECT_H */
