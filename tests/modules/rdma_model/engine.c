// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine.h"
#include "requester.h"
#include "responder.h"

void model_schedule(struct model_qp *qp)
{
	lockdep_assert_held(&qp->dev->lock);
	if (qp->destroyed || !list_empty(&qp->ready_link))
		return;
	list_add_tail(&qp->ready_link, &qp->dev->ready);
	queue_work(model_wq, &qp->dev->engine);
}

void model_pause(struct model_qp *qp, u64 microseconds)
{
	qp->paused = true;
	mod_timer(&qp->timer, jiffies + nsecs_to_jiffies(microseconds * NSEC_PER_USEC) + 1);
}

void model_resume(struct timer_list *timer)
{
	struct model_qp *qp = container_of(timer, struct model_qp, timer);

	guard(spinlock_irqsave)(&qp->dev->lock);
	qp->paused = false;
	model_schedule(qp);
}

/* Of a shared queue, only the receive that the QP had taken is flushed. */
void model_flush(struct model_qp *qp)
{
	model_flush_requests(qp);
	while (qp->ib.srq ? qp->filling : model_take_receive(qp))
		model_complete_receive(qp, &(struct ib_wc){ .status = IB_WC_WR_FLUSH_ERR });

	if (!qp->ib.srq || qp->reported_last_wqe || (qp->dev->profile->habits & MODEL_NO_LAST_WQE))
		return;
	qp->reported_last_wqe = true;
	model_qp_report(qp, IB_EVENT_QP_LAST_WQE_REACHED);
}

static bool request_unless_stalled(struct model_qp *qp)
{
	u32 *stall = &qp->dev->stall;

	if (*stall == 1 || !model_request(qp))
		return false;
	if (*stall)
		--*stall;
	return true;
}

static void take_turn(struct model_qp *qp)
{
	if (qp->paused)
		return;
	if (qp->state == IB_QPS_ERR)
		model_flush(qp);
	else if (qp->state == IB_QPS_SQD)
		model_qp_fail(qp);
	else if (qp->state == IB_QPS_RTS && request_unless_stalled(qp))
		model_schedule(qp);
}

static bool run_next_qp(struct model_dev *dev)
{
	struct model_qp *qp;
	u64 start;

	guard(spinlock_irq)(&dev->lock);
	start = ktime_get_ns();
	qp = list_first_entry_or_null(&dev->ready, struct model_qp, ready_link);
	if (!qp)
		return false;
	list_del_init(&qp->ready_link);
	take_turn(qp);
	dev->engine_ns += ktime_get_ns() - start;
	return true;
}

void model_engine(struct work_struct *work)
{
	while (run_next_qp(container_of(work, struct model_dev, engine)))
		cond_resched();
}
