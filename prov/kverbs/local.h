/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * An endpoint's own regions, for buffers that SGEs alone cannot describe: the
 * sink of an iWARP read, and vmalloc memory of many pages.
 */
#ifndef _KVERBS_LOCAL_H
#define _KVERBS_LOCAL_H

#include "payload.h"
#include "region.h"

/* Each may add an invalidation, a registration and a read to the send queue. */
#define KVERBS_WRS_PER_LOCAL 3

struct kverbs_local {
	struct kverbs_local *next;
	struct kverbs_region region;
	/*
	 * The device has it registered, under @live_key. A region with no
	 * remote access is left so until its next use.
	 */
	bool live;
	u32 live_key;
	struct ib_send_wr inv_wr;
	struct ib_reg_wr reg_wr;
	struct ib_rdma_wr read_wr;
};

struct kverbs_locals {
	struct kverbs_local *all;
	u32 count;
	spinlock_t lock;		/* guards free */
	struct kverbs_local *free;
};

int kverbs_locals_init(struct kverbs_locals *locals, struct ib_pd *pd,
		       u32 count, u32 max_pages, bool bounces);
void kverbs_locals_revoke(struct kverbs_locals *locals);
void kverbs_locals_destroy(struct kverbs_locals *locals);
int kverbs_locals_map(struct kverbs_locals *locals,
		      struct kverbs_payload *payload, struct ib_pd *pd,
		      struct ib_sge *sge, const struct kfi_buf *buf);
void kverbs_locals_unmap(struct kverbs_locals *locals,
			 struct kverbs_payload *payload, struct ib_pd *pd);

#endif /* _KVERBS_LOCAL_H */
