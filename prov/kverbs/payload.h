/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An operation's buffer as SGEs, and what must be undone when it completes. */
#ifndef _KVERBS_PAYLOAD_H
#define _KVERBS_PAYLOAD_H

#include "kverbs.h"

struct kverbs_internal_mr;

struct kverbs_payload {
	/* The internal MRs that hold it, if SGEs alone could not. */
	struct kverbs_internal_mr *internal_mrs;
	/* A bit for each SGE that this operation mapped, or only synced. */
	u32 mapped;
	u32 synced;
	u8 count;
	u8 dir;
};

int kverbs_payload_map(struct kverbs_payload *payload, struct ib_pd *pd,
		       struct ib_sge *sge, u32 max_sge,
		       const struct kfi_buf *buf, enum dma_data_direction dir);
bool kverbs_payload_keyed_sink(struct kverbs_payload *payload, struct ib_pd *pd,
			       struct ib_sge *sge, const struct kfi_buf *buf);
int kverbs_payload_inline(struct kverbs_payload *payload, struct ib_sge *sge, u32 max_sge,
			  const struct kfi_buf *buf);
void __kverbs_payload_unmap(struct kverbs_payload *payload, struct ib_pd *pd,
			    const struct ib_sge *sge, size_t written);

/* @written bounds what the device wrote, from the start; SIZE_MAX for the whole buffer. */
static inline void kverbs_payload_unmap(struct kverbs_payload *payload,
					struct ib_pd *pd,
					const struct ib_sge *sge, size_t written)
{
	if (payload->mapped | payload->synced)
		__kverbs_payload_unmap(payload, pd, sge, written);
}

/* The payload of an operation on the short path: one SGE, and nothing to undo. */
#define KVERBS_FLAT_PAYLOAD ((struct kverbs_payload){ .count = 1 })
/* The same, and a second SGE that was mapped for this send. */
#define KVERBS_FLAT_AND_MAPPED_PAYLOAD \
	((struct kverbs_payload){ .mapped = BIT(1), .count = 2, .dir = DMA_TO_DEVICE })

/* A write with remote CQ data takes a receive, and leaves its buffer alone. */
static inline size_t kverbs_bytes_received(const struct kfi_result *result)
{
	return result->flags & KFI_REMOTE_WRITE ? 0 : result->len;
}

/* Extra SGEs let a vmalloc segment cross a page without being registered. */
static inline u32 kverbs_max_sge(u32 iov_limit, size_t device_limit)
{
	return min_t(size_t, 2 * iov_limit, device_limit);
}

#endif /* _KVERBS_PAYLOAD_H */
