/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A connected endpoint: one rdma_cm id, one QP, one CQ, and two rings. */
#ifndef _KVERBS_ENDPOINT_H
#define _KVERBS_ENDPOINT_H

#include <kfi_prov_ring.h>
#include "inject.h"
#include "internal_mr.h"
#include "poller.h"
#include "quirks/rxe_proof.h"

struct kverbs_srq;

/* A wr_id holds a ring position, with one of these in its low bits. */
enum {
	KVERBS_WR_LAST,		/* the last WR of an operation */
	KVERBS_WR_PART,		/* an earlier one */
	KVERBS_WR_RECEIVE,
	KVERBS_WR_KIND_BITS = 2,
};

static inline u64 kverbs_wr_id(u32 position, u32 kind)
{
	return (u64)position << KVERBS_WR_KIND_BITS | kind;
}

static inline u32 kverbs_wr_position(u64 wr_id)
{
	return wr_id >> KVERBS_WR_KIND_BITS;
}

struct kverbs_sq {
	spinlock_t lock;		/* guards all that posts touch */
	bool closed;
	struct kfi_ring ring;
	u32 max_sge;
	/* The chain of WRs for the next ib_post_send(). */
	struct ib_send_wr *first;
	struct ib_send_wr *last;
	/* One of them needs its completion soon, so the last must be signalled. */
	bool must_signal;
	/* Operations since the last signalled one. */
	u32 unsignalled;
	/* Every operation from this position to the head is quiet; see sq.c. */
	u32 quiet_from;
	/* The longest send or write that the short path takes. */
	u32 max_flat_len;
	/* Under the poller's lock: the device has processed every position before this. */
	u32 reached;
	bool has_failed;
	/* Where DMA bounces: the newest read, and the newest with a fence behind it. */
	bool bounces;
	u32 last_read;
	u32 fenced_read;
	bool has_read;
	bool has_fenced_read;
	/* Result buffer for atomics that do not fetch. */
	u64 *scratch;
	/* NULL unless the endpoint reads on rxe; see rxe_proof.c. */
	struct kverbs_proof *proof;
	struct kverbs_injects injects;
};

struct kverbs_rq {
	spinlock_t lock;		/* guards all that posts touch */
	bool closed;
	/* The QP exists. Until then receives wait in the ring. */
	bool started;
	struct kfi_ring ring;
	u32 max_sge;
	/* Every position before this has been posted to the QP. */
	u32 posted;
};

/* An endpoint's state in an SRQ, under the lock of the SRQ's poller. */
struct kverbs_srq_member {
	struct hlist_node node;
	/* Only compared: it may have been destroyed. */
	const struct ib_qp *qp;
	/* Receives whose completions must wait for the connect event. */
	struct list_head deferred;
	bool established;
	/* The QP cannot be filling any receive up to this sequence number. */
	u64 last_seq;
	/* In kverbs_srq.batch while it has completions in the current batch. */
	struct list_head batch_link;
};

struct kverbs_ep {
	struct kfi_ep base;
	struct kverbs_domain *domain;
	/* Valid until the endpoint has stopped. */
	struct ib_pd *pd;
	struct rdma_cm_id *id;
	struct ib_qp *qp;
	/* For statistics, which may be read while the QP is destroyed. */
	u32 qp_num;
	struct kverbs_sq sq;
	struct kverbs_rq rq;
	struct kverbs_mr_pool mr_pool;
	struct kverbs_poller poller;
	struct kverbs_srq *srq;
	struct kverbs_srq_member member;
	struct completion last_wqe;

	spinlock_t cm_lock;		/* guards the next three */
	bool stopping;
	/* The worker that is inside rdma_connect(). */
	struct task_struct *connector;
	unsigned long connector_since;
	/* iw_cm is waiting for the peer, and would block a disconnect. */
	bool iw_cm_pending;
	bool established;
	void *connect_data;
	size_t connect_data_len;
	struct work_struct connect_work;
	struct work_struct teardown_work;
};

static inline struct kverbs_ep *to_kverbs_ep(struct kfi_ep *ep)
{
	return container_of(ep, struct kverbs_ep, base);
}

/* A connection request that the consumer has yet to accept or reject. */
struct kverbs_request {
	struct rdma_cm_id *id;
	u8 read_depth_out;
	u8 read_depth_in;
};

/* endpoint.c */
int kverbs_ep_create_qp(struct kverbs_ep *ep);
void kverbs_ep_established(struct kverbs_ep *ep, const void *data, size_t len);
void kverbs_ep_fail(struct kverbs_ep *ep, int err, int prov_errno);
void kverbs_ep_fail_wc(struct kverbs_ep *ep, enum ib_wc_status status,
		       bool receive);

/* cm.c */
int kverbs_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event);
void kverbs_qp_event(struct ib_event *event, void *context);
void kverbs_cm_init(struct kverbs_ep *ep);
int kverbs_connect(struct kfi_ep *ep, const void *data, size_t len);
int kverbs_accept(struct kfi_ep *ep, void *request, const void *data,
		  size_t len);
void kverbs_reject(void *request, const void *data, size_t len);
void kverbs_cm_cancel(struct kverbs_ep *ep);

/* sq.c */
int kverbs_sq_init(struct kverbs_ep *ep);
int kverbs_transmit(struct kfi_ep *ep, const struct kfi_xfer *xfer);
bool kverbs_transmit_flat(struct kfi_ep *ep, const struct kfi_flat_xfer *xfer);
int kverbs_sq_register_receive(struct kverbs_ep *ep,
			       const struct kverbs_payload *payload,
			       u32 position);
void kverbs_sq_submit(struct kverbs_ep *ep);
void kverbs_sq_handle_wc(struct kverbs_ep *ep, const struct ib_wc *wc);
void kverbs_sq_flush(struct kverbs_ep *ep);

/* rq.c */
int kverbs_rq_init(struct kverbs_ep *ep);
void kverbs_rq_start(struct kverbs_ep *ep);
int kverbs_receive(struct kfi_ep *ep, const struct kfi_xfer *xfer);
bool kverbs_receive_flat(struct kfi_ep *ep, const struct kfi_flat_xfer *xfer);
void kverbs_rq_registered(struct kverbs_ep *ep, u32 position);
void kverbs_rq_submit(struct kverbs_ep *ep);
void kverbs_rq_handle_wc(struct kverbs_ep *ep, const struct ib_wc *wc);
void kverbs_rq_flush(struct kverbs_ep *ep);
struct kfi_result kverbs_receive_result(const struct ib_wc *wc);

/* srq.c */
struct kverbs_srq *to_kverbs_srq(struct kfi_ep *srx);
int kverbs_srq_set_qp_attr(struct kverbs_srq *srq, struct ib_qp_init_attr *attr, int cpu);
void kverbs_srq_join(struct kverbs_ep *ep);
void kverbs_srq_established(struct kverbs_ep *ep);
void kverbs_srq_poll(struct kverbs_srq *srq);
void kverbs_srq_drain(struct kverbs_srq *srq);
void kverbs_srq_leave(struct kverbs_ep *ep);
void kverbs_srq_qp_destroyed(struct kverbs_ep *ep);

#endif /* _KVERBS_ENDPOINT_H */
