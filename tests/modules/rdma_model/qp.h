/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Queue pairs, and their states. */
#ifndef _MODEL_QP_H
#define _MODEL_QP_H

#include "rq.h"
#include "sq.h"

#define MODEL_GSI_QPN 1

struct model_qp {
	struct ib_qp ib;
	struct model_dev *dev;
	/* iw_cm's, and one until it is destroyed. */
	refcount_t holds;
	struct completion released;
	struct model_cause event_interrupt;
	/* Ends a pause of the requester. */
	struct timer_list timer;

	/* The device's lock guards the rest. */
	struct list_head ready_link;
	enum ib_qp_state state;
	bool destroyed;
	/* A bit for each enum ib_event_type that is to be reported. */
	unsigned long events;
	bool reported_established;
	bool reported_last_wqe;
	u32 peer_qpn;

	/* The requester. */
	struct model_sq sq;
	u8 read_depth_out;
	u8 ack_timeout;
	u8 retry_limit;
	u8 rnr_retry_limit;
	u8 retries;
	u8 rnr_retries;
	bool paused;

	/* The responder. */
	struct model_rq *rq;
	struct model_rq own_rq;
	int access;
	u8 read_depth_in;
	u8 rnr_timer;
	/* The receive that a message has taken, while @filling. */
	struct model_rqe *rqe;
	bool filling;

	/* iWARP: NULL unless it is connected. */
	struct iw_cm_id *cm_id;
	bool awaits_first_message;
};

extern const struct ib_device_ops model_qp_ops;

static inline struct model_qp *to_model_qp(struct ib_qp *qp)
{
	return container_of(qp, struct model_qp, ib);
}

static inline bool model_qp_is_iwarp(const struct model_qp *qp)
{
	return qp->dev->profile->habits & MODEL_IWARP;
}

/* Not QP 1, which is ib_mad's to get right. */
static inline bool model_qp_leaves_completions(const struct model_qp *qp)
{
	return (qp->dev->profile->habits & MODEL_STALE_COMPLETIONS) &&
	       qp->ib.qp_type == IB_QPT_RC;
}

void model_qp_put(struct model_qp *qp);

/* These need the device's lock. */
struct model_qp *model_qp_peer(struct model_qp *qp);
void model_qp_report(struct model_qp *qp, enum ib_event_type event);
void model_qp_fail(struct model_qp *qp);

#endif /* _MODEL_QP_H */
