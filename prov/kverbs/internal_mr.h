/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Internal MRs: an endpoint's pool of fast-registration MRs, for buffers that SGEs alone
 * cannot describe. Those are the sink of an iWARP read, and vmalloc memory of many pages.
 *
 * An operation takes MRs when it is posted, registers them through the send queue, and returns
 * them when it completes. Stopping the endpoint deregisters them all.
 */
#ifndef _KVERBS_INTERNAL_MR_H
#define _KVERBS_INTERNAL_MR_H

#include "payload.h"
#include "region.h"

/* Each MR may add an invalidation, a registration and a read to the send queue. */
#define KVERBS_WRS_PER_INTERNAL_MR 3

struct kverbs_internal_mr {
	struct kverbs_internal_mr *next;
	struct kverbs_region region;
	/* Registered under @valid_key. Without remote access, invalidation waits for its reuse. */
	bool valid;
	u32 valid_key;
	struct ib_send_wr inv_wr;
	struct ib_reg_wr reg_wr;
	struct ib_rdma_wr read_wr;
};

struct kverbs_mr_pool {
	struct kverbs_internal_mr *all;
	u32 count;
	spinlock_t lock;		/* guards free */
	struct kverbs_internal_mr *free;
};

int kverbs_mr_pool_init(struct kverbs_mr_pool *pool, struct ib_pd *pd, u32 count, u32 max_pages,
			bool bounces);
void kverbs_mr_pool_dereg(struct kverbs_mr_pool *pool);
void kverbs_mr_pool_destroy(struct kverbs_mr_pool *pool);
int kverbs_mr_pool_map(struct kverbs_mr_pool *pool, struct kverbs_payload *payload,
		       struct ib_pd *pd, struct ib_sge *sge, const struct kfi_buf *buf);
void kverbs_mr_pool_unmap(struct kverbs_mr_pool *pool, struct kverbs_payload *payload,
			  struct ib_pd *pd);

#endif /* _KVERBS_INTERNAL_MR_H */
