/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A connected endpoint: one rdma_cm id, one QP, one CQ, and two rings. */
#ifndef _KVERBS_ENDPOINT_H
#define _KVERBS_ENDPOINT_H

#include <kfi_prov_ring.h>
#include "inject.h"
#include "local.h"
#include "poller.h"
#include "quirks/rxe_proof.h"

struct kverbs_srq;

/* A wr_id is a position in a ring, above one of these. */
enum {
	KVERBS_WR_LAST,		/* the last request of a transmit */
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
	/* Requests that await the doorbell. */
	struct ib_send_wr *first;
	struct ib_send_wr *last;
	/* Somebody awaits the end of one of them. */
	bool prompt;
	/* Operations since the last signalled one. */
	u32 unsignalled;
	/* The poller's: the device has worked past every position before this. */
	u32 reached;
	/* Where DMA bounces: the newest read, and the newest with a fence behind it. */
	bool bounces;
	u32 last_read;
	u32 fenced_read;
	bool has_read;
	bool has_fenced_read;
	/* Takes the old value of an atomic that does not fetch. */
	u64 *scratch;
	/* NULL unless the endpoint can read, and its device's word is not enough. */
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
	/* The device has every position before this. */
	u32 posted;
};

/* An endpoint's place at a shared receive queue, under its poller's lock. */
struct kverbs_srq_member {
	struct hlist_node node;
	/* Only compared: it may have been destroyed. */
	const struct ib_qp *qp;
	/* Receives that completed before the consumer was told of the peer. */
	struct list_head early;
	bool established;
	/* The QP can be filling no receive that was posted up to this one. */
	u64 last_seq;
	/* In the list of endpoints that the present batch was for. */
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
	struct kverbs_locals locals;
	struct kverbs_poller poller;
	struct kverbs_srq *srq;
	struct kverbs_srq_member member;
	struct completion last_wqe;

	spinlock_t cm_lock;		/* guards the next three */
	bool stopping;
	/* The worker that is inside rdma_connect(). */
	struct task_struct *connector;
	unsigned long connector_since;
	/* iw_cm awaits the peer, and would make a disconnect wait too. */
	bool awaits_peer;
	bool established;
	void *connect_data;
	size_t connect_data_len;
	struct work_struct connect_work;
	struct work_struct reap_work;
};

static inline struct kverbs_ep *to_kverbs_ep(struct kfi_ep *ep)
{
	return container_of(ep, struct kverbs_ep, base);
}

/* A connection request that awaits the consumer's answer. */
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
int kverbs_sq_register_receive(struct kverbs_ep *ep,
			       const struct kverbs_payload *payload,
			       u32 position);
void kverbs_sq_submit(struct kverbs_ep *ep);
void kverbs_sq_reap(struct kverbs_ep *ep, const struct ib_wc *wc);
void kverbs_sq_flush(struct kverbs_ep *ep);

/* rq.c */
int kverbs_rq_init(struct kverbs_ep *ep);
void kverbs_rq_start(struct kverbs_ep *ep);
int kverbs_receive(struct kfi_ep *ep, const struct kfi_xfer *xfer);
void kverbs_rq_registered(struct kverbs_ep *ep, u32 position);
void kverbs_rq_submit(struct kverbs_ep *ep);
void kverbs_rq_reap(struct kverbs_ep *ep, const struct ib_wc *wc);
void kverbs_rq_flush(struct kverbs_ep *ep);
struct kfi_result kverbs_receive_result(const struct ib_wc *wc);

/* srq.c */
struct kverbs_srq *to_kverbs_srq(struct kfi_ep *srx);
int kverbs_srq_describe(struct kverbs_srq *srq, struct ib_qp_init_attr *attr, int cpu);
void kverbs_srq_join(struct kverbs_ep *ep);
void kverbs_srq_established(struct kverbs_ep *ep);
void kverbs_srq_drain(struct kverbs_srq *srq);
void kverbs_srq_leave(struct kverbs_ep *ep);
void kverbs_srq_qp_destroyed(struct kverbs_ep *ep);

#endif /* _KVERBS_ENDPOINT_H */
