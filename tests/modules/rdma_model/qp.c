// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/moduleparam.h>
#include "cq.h"
#include "engine.h"
#include "iwarp.h"

#define MAX_QPN 0xffffff
/* A graceful close of an iWARP connection waits for the peer's FIN. */
#define CLOSE_TIME_US 20000
/* irdma flushes this late, or in the worst case just as the QP is destroyed. */
#define LATE_FLUSH_US 20000

/* A parameter, since consumers create QPs as soon as a device appears. */
static unsigned int fail_create_qp;
module_param(fail_create_qp, uint, 0644);
MODULE_PARM_DESC(fail_create_qp, "Counts RC QPs down; the one that takes it to 0 gets -ENOMEM");

static void report_events(struct model_cause *cause)
{
	struct model_qp *qp = container_of(cause, struct model_qp, event_interrupt);
	struct ib_event event = { .device = qp->ib.device, .element.qp = &qp->ib };
	unsigned long events;
	int type;

	scoped_guard(spinlock, &qp->dev->lock) {
		events = qp->events;
		qp->events = 0;
	}
	/* An error has a lower number than the LAST_WQE_REACHED that follows from it. */
	for_each_set_bit(type, &events, BITS_PER_LONG) {
		event.event = type;
		qp->ib.event_handler(&event, qp->ib.qp_context);
	}
}

void model_qp_report(struct model_qp *qp, enum ib_event_type event)
{
	if (qp->destroyed)
		return;
	qp->events |= BIT(event);
	model_raise(&qp->event_interrupt);
}

/* Returns the QP at the other end, if that takes this one's packets. */
struct model_qp *model_qp_peer(struct model_qp *qp)
{
	struct model_qp *peer = xa_load(&qp->dev->qps, qp->peer_qpn);

	lockdep_assert_held(&qp->dev->lock);
	if (!peer || peer->peer_qpn != qp->ib.qp_num || peer->state < IB_QPS_RTR ||
	    peer->state == IB_QPS_ERR)
		return NULL;
	return peer;
}

/* DMA stops at once. The flush is the engine's, and so comes later. */
void model_qp_fail(struct model_qp *qp)
{
	lockdep_assert_held(&qp->dev->lock);
	if (qp->state == IB_QPS_ERR)
		return;
	qp->state = IB_QPS_ERR;
	qp->paused = false;
	if (model_qp_leaves_completions(qp))
		model_pause(qp, LATE_FLUSH_US);
	model_schedule(qp);
	if (qp->cm_id)
		model_iwarp_close(qp);
}

static void free_queues(struct model_qp *qp)
{
	kvfree(qp->sq.ring);
	kvfree(qp->own_rq.ring);
	kfree(qp->rqe);
}

static int init_queues(struct model_qp *qp, struct ib_qp_init_attr *attr)
{
	const struct model_profile *profile = qp->dev->profile;
	int ret = model_sq_init(&qp->sq, profile, attr);

	if (ret)
		return ret;
	if (attr->srq) {
		qp->rq = model_shared_rq(attr->srq);
	} else {
		if (attr->cap.max_recv_wr > profile->max_qp_wr ||
		    attr->cap.max_recv_sge > profile->max_recv_sge)
			return -EINVAL;
		qp->rq = &qp->own_rq;
		ret = model_rq_init(qp->rq, qp->ib.pd, attr->cap.max_recv_wr,
				    attr->cap.max_recv_sge);
		if (ret)
			return ret;
	}
	qp->rqe = kmalloc(model_rqe_size(qp->rq), GFP_KERNEL);
	return qp->rqe ? 0 : -ENOMEM;
}

static int assign_number(struct model_qp *qp)
{
	struct model_dev *dev = qp->dev;
	int ret;

	if (qp->ib.qp_type == IB_QPT_GSI) {
		qp->ib.qp_num = MODEL_GSI_QPN;
		return xa_insert_irq(&dev->qps, MODEL_GSI_QPN, qp, GFP_KERNEL);
	}
	ret = xa_alloc_cyclic_irq(&dev->qps, &qp->ib.qp_num, qp,
				  XA_LIMIT(MODEL_GSI_QPN + 1, MAX_QPN), &dev->next_qp, GFP_KERNEL);
	return min(ret, 0);
}

static int model_create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct model_qp *qp = to_model_qp(ib);
	int ret;

	if ((attr->qp_type != IB_QPT_RC && attr->qp_type != IB_QPT_GSI) || attr->create_flags)
		return -EOPNOTSUPP;
	if (attr->qp_type == IB_QPT_RC && fail_create_qp && !--fail_create_qp)
		return -ENOMEM;
	qp->dev = to_model(ib->device);
	refcount_set(&qp->holds, 1);
	init_completion(&qp->released);
	INIT_LIST_HEAD(&qp->ready_link);
	timer_setup(&qp->timer, model_resume, 0);
	model_cause_init(&qp->event_interrupt, &qp->dev->event_vector, report_events);

	ret = init_queues(qp, attr);
	if (!ret)
		ret = assign_number(qp);
	if (ret)
		free_queues(qp);
	return ret;
}

static bool may_modify(struct model_qp *qp, const struct ib_qp_attr *attr, int mask,
		       enum ib_qp_state next)
{
	u32 max_depth = qp->dev->profile->max_read_depth;

	if (next == IB_QPS_RESET)
		return false;
	/* There only the connection manager takes a QP to RTS. */
	if (model_qp_is_iwarp(qp))
		return next >= IB_QPS_SQD || (next < IB_QPS_RTS && qp->state < IB_QPS_RTS);
	return next != IB_QPS_SQD && ib_modify_qp_is_ok(qp->state, next, qp->ib.qp_type, mask) &&
	       (!(mask & IB_QP_MAX_QP_RD_ATOMIC) || attr->max_rd_atomic <= max_depth) &&
	       (!(mask & IB_QP_MAX_DEST_RD_ATOMIC) || attr->max_dest_rd_atomic <= max_depth);
}

static void set_attributes(struct model_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	if (mask & IB_QP_ACCESS_FLAGS)
		qp->access = attr->qp_access_flags;
	if (mask & IB_QP_DEST_QPN)
		qp->peer_qpn = attr->dest_qp_num;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		qp->read_depth_out = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		qp->read_depth_in = attr->max_dest_rd_atomic;
	if (mask & IB_QP_TIMEOUT)
		qp->ack_timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		qp->retry_limit = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		qp->rnr_retry_limit = attr->rnr_retry;
	if (mask & IB_QP_MIN_RNR_TIMER)
		qp->rnr_timer = attr->min_rnr_timer;
}

static int model_modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			   struct ib_udata *udata)
{
	struct model_qp *qp = to_model_qp(ib);
	enum ib_qp_state next;

	might_sleep();
	guard(spinlock_irq)(&qp->dev->lock);
	next = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	if (!may_modify(qp, attr, mask, next))
		return -EINVAL;
	set_attributes(qp, attr, mask);
	if (next == IB_QPS_ERR) {
		model_qp_fail(qp);
	} else if (next != IB_QPS_SQD) {
		qp->state = next;
	} else if (qp->state == IB_QPS_RTS) {
		/* Until the close is done, the peer's packets still land. */
		qp->state = IB_QPS_SQD;
		model_pause(qp, CLOSE_TIME_US);
	}
	return 0;
}

static int model_query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			  struct ib_qp_init_attr *init)
{
	struct model_qp *qp = to_model_qp(ib);

	guard(spinlock_irq)(&qp->dev->lock);
	*attr = (struct ib_qp_attr){
		.qp_state = qp->state,
		.dest_qp_num = qp->peer_qpn,
		.port_num = MODEL_PORT,
	};
	*init = (struct ib_qp_init_attr){ .qp_type = ib->qp_type };
	return 0;
}

void model_qp_put(struct model_qp *qp)
{
	if (refcount_dec_and_test(&qp->holds))
		complete(&qp->released);
}

/* What the QP still holds is lost. */
static int model_destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct model_qp *qp = to_model_qp(ib);

	xa_erase_irq(&qp->dev->qps, ib->qp_num);
	scoped_guard(spinlock_irq, &qp->dev->lock) {
		qp->destroyed = true;
		model_qp_fail(qp);
		list_del_init(&qp->ready_link);
		if (model_qp_leaves_completions(qp))
			model_flush(qp);
		if (qp->filling)
			qp->rq->unpolled--;
		model_cq_forget(ib->send_cq, qp);
		model_cq_forget(ib->recv_cq, qp);
	}
	timer_delete_sync(&qp->timer);
	model_cause_cancel(&qp->event_interrupt);
	model_qp_put(qp);
	wait_for_completion(&qp->released);
	free_queues(qp);
	return 0;
}

static int model_post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr,
			   const struct ib_recv_wr **bad_wr)
{
	struct model_qp *qp = to_model_qp(ib);

	guard(spinlock_irqsave)(&qp->dev->lock);
	if (qp->state == IB_QPS_RESET || ib->srq) {
		model_violation("qp-state", "a receive %s", ib->srq ? "beside an SRQ" : "in RESET");
		*bad_wr = wr;
		return -EINVAL;
	}
	if (qp->state == IB_QPS_ERR)
		model_schedule(qp);
	return model_rq_post(qp->rq, wr, bad_wr);
}

const struct ib_device_ops model_qp_ops = {
	.create_qp = model_create_qp,
	.modify_qp = model_modify_qp,
	.query_qp = model_query_qp,
	.destroy_qp = model_destroy_qp,
	.post_send = model_post_send,
	.post_recv = model_post_recv,
	INIT_RDMA_OBJ_SIZE(ib_qp, model_qp, ib),
};
