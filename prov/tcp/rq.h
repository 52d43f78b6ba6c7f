/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Posted receives, of one endpoint or of a shared context. */
#ifndef _KTCP_RQ_H
#define _KTCP_RQ_H

#include <kfi_prov_ring.h>
#include "socket.h"

struct ktcp_receive {
	struct list_head link;
	struct kfi_pending op;
	struct kfi_buf buf;
	u64 room[];
};

/* A connection's place in the line for a receive. The queue's lock guards it. */
struct ktcp_claim {
	struct list_head link;
	struct ktcp_receive *granted;
	struct ktcp_worker *worker;
};

struct ktcp_rq {
	/* Only its slots are used; shared ones end in any order. */
	struct kfi_ring ring;
	spinlock_t lock;		/* guards what follows */
	bool closed;
	u32 used;
	struct list_head free;
	/* One of these two is always empty. */
	struct list_head posted;
	struct list_head claims;
};

void ktcp_rq_init(struct ktcp_rq *rq);
int ktcp_rq_enable(struct ktcp_rq *rq, const struct kfi_ep_queue *queue);
int ktcp_rq_post(struct ktcp_rq *rq, struct kfi_ep_queue *queue,
		 const struct kfi_xfer *xfer);
struct ktcp_receive *ktcp_rq_take(struct ktcp_rq *rq, struct ktcp_claim *claim);
void ktcp_rq_end(struct ktcp_rq *rq, struct ktcp_receive *receive,
		 struct kfi_ep *ep, const struct kfi_result *result);
void ktcp_rq_leave(struct ktcp_rq *rq, struct ktcp_claim *claim,
		   struct ktcp_receive *unfilled);
void ktcp_rq_flush(struct ktcp_rq *rq, struct kfi_ep *ep, int err);

struct kfi_ep *ktcp_srx_alloc(struct kfi_domain *domain);
struct ktcp_rq *ktcp_srx_queue(struct kfi_ep *srx);

#endif /* _KTCP_RQ_H */
