// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Receive queues that the CPU takes from, of one endpoint or shared.
 *
 * A connection that finds no receive becomes a waiter, and the next one posted is set aside
 * for the first waiter. A repeated message therefore never misses twice, and a busy peer
 * cannot starve another.
 */
#include <kfi_prov_soft.h>

struct soft_srx {
	struct kfi_ep base;
	struct kfi_soft_rq rq;
};

static struct kfi_soft_rq *rq_of(struct kfi_ep *srx)
{
	return &container_of(srx, struct soft_srx, base)->rq;
}

static void rq_init(struct kfi_soft_rq *rq)
{
	spin_lock_init(&rq->lock);
	INIT_LIST_HEAD(&rq->posted);
	INIT_LIST_HEAD(&rq->waiters);
}

static int rq_enable(struct kfi_soft_rq *rq, const struct kfi_ep_queue *queue)
{
	return kfi_slots_init(&rq->slots, queue,
			      sizeof(struct kfi_soft_recv) + queue->iov_limit * KFI_SEGMENT_SIZE);
}

static struct kfi_soft_recv *take_posted(struct kfi_soft_rq *rq)
{
	struct kfi_soft_recv *recv;

	recv = list_first_entry_or_null(&rq->posted, struct kfi_soft_recv, link);
	if (recv)
		list_del(&recv->link);
	return recv;
}

/* Gives @recv to the first waiter, or else lists it after @position. */
static void rq_offer(struct kfi_soft_rq *rq, struct kfi_soft_recv *recv, struct list_head *position)
{
	struct kfi_soft_rx *waiter;

	lockdep_assert_held(&rq->lock);
	waiter = list_first_entry_or_null(&rq->waiters, struct kfi_soft_rx, waiter_link);
	if (likely(!waiter)) {
		list_add(&recv->link, position);
		return;
	}
	list_del_init(&waiter->waiter_link);
	WRITE_ONCE(waiter->granted, recv);
	waiter->wake(waiter);
}

static int rq_post(struct kfi_soft_rq *rq, struct kfi_ep_queue *queue, const struct kfi_xfer *xfer)
{
	/* Now, rather than in the middle of a message. */
	int ret = kfi_buf_inspect(&xfer->buf, 0, NULL);
	struct kfi_soft_recv *recv;
	unsigned long irq_flags;

	if (unlikely(ret))
		return ret;
	spin_lock_irqsave(&rq->lock, irq_flags);
	recv = rq->closed ? NULL : kfi_slots_next(&rq->slots);
	if (likely(recv)) {
		kfi_slots_take(&rq->slots, queue);
		recv->op = xfer->op;
		kfi_buf_keep(&recv->buf, recv->vector, &xfer->buf);
		rq_offer(rq, recv, rq->posted.prev);
	} else {
		ret = rq->closed ? -ENOTCONN : -EAGAIN;
	}
	spin_unlock_irqrestore(&rq->lock, irq_flags);
	return ret;
}

static void rq_complete(struct kfi_soft_rq *rq, struct kfi_soft_recv *recv, struct kfi_ep *ep,
			const struct kfi_result *result)
{
	struct kfi_pending op = recv->op;

	spin_lock_irq(&rq->lock);
	kfi_slots_put(&rq->slots, &recv->link);
	spin_unlock_irq(&rq->lock);
	kfi_ep_complete(ep, &op, result);
}

/* For a queue that every connection has left. */
static void rq_flush(struct kfi_soft_rq *rq, struct kfi_ep *ep, int err)
{
	struct kfi_soft_recv *recv;

	spin_lock_irq(&rq->lock);
	rq->closed = true;
	spin_unlock_irq(&rq->lock);
	while ((recv = take_posted(rq)))
		rq_complete(rq, recv, ep, &(struct kfi_result){ .err = err });
}

void kfi_soft_rx_init(struct kfi_soft_rx *rx, struct kfi_ep *ep,
		      void (*wake)(struct kfi_soft_rx *rx))
{
	rx->ep = ep;
	rx->wake = wake;
	INIT_LIST_HEAD(&rx->waiter_link);
	rq_init(&rx->own);
	rx->rq = &rx->own;
}
EXPORT_SYMBOL_GPL(kfi_soft_rx_init);

int kfi_soft_rx_enable(struct kfi_soft_rx *rx)
{
	if (rx->ep->srx)
		rx->rq = rq_of(rx->ep->srx);
	else if (rx->ep->caps & KFI_RECV)
		return rq_enable(&rx->own, &rx->ep->rx);
	return 0;
}
EXPORT_SYMBOL_GPL(kfi_soft_rx_enable);

int kfi_soft_rx_receive(struct kfi_soft_rx *rx, const struct kfi_xfer *xfer)
{
	return rq_post(&rx->own, &rx->ep->rx, xfer);
}
EXPORT_SYMBOL_GPL(kfi_soft_rx_receive);

struct kfi_soft_recv *kfi_soft_rx_take(struct kfi_soft_rx *rx)
{
	struct kfi_soft_rq *rq = rx->rq;
	struct kfi_soft_recv *recv;

	spin_lock_irq(&rq->lock);
	recv = rx->granted ?: take_posted(rq);
	rx->granted = NULL;
	if (unlikely(!recv))
		list_move_tail(&rx->waiter_link, &rq->waiters);
	spin_unlock_irq(&rq->lock);
	return recv;
}
EXPORT_SYMBOL_GPL(kfi_soft_rx_take);

void kfi_soft_rx_complete(struct kfi_soft_rx *rx, struct kfi_soft_recv *recv,
			  const struct kfi_result *result)
{
	rq_complete(rx->rq, recv, rx->ep, result);
}
EXPORT_SYMBOL_GPL(kfi_soft_rx_complete);

void kfi_soft_rx_leave(struct kfi_soft_rx *rx, struct kfi_soft_recv *unfilled)
{
	struct kfi_soft_rq *rq = rx->rq;

	spin_lock_irq(&rq->lock);
	list_del_init(&rx->waiter_link);
	if (rx->granted)
		rq_offer(rq, rx->granted, &rq->posted);
	rx->granted = NULL;
	if (unfilled)
		rq_offer(rq, unfilled, &rq->posted);
	spin_unlock_irq(&rq->lock);
}
EXPORT_SYMBOL_GPL(kfi_soft_rx_leave);

void kfi_soft_rx_flush(struct kfi_soft_rx *rx)
{
	rq_flush(&rx->own, rx->ep, ECANCELED);
}
EXPORT_SYMBOL_GPL(kfi_soft_rx_flush);

void kfi_soft_rx_status(struct kfi_soft_rx *rx, struct kfi_ep_status *status)
{
	status->rx_used = READ_ONCE(rx->own.slots.used);
}
EXPORT_SYMBOL_GPL(kfi_soft_rx_status);

void kfi_soft_rx_release(struct kfi_soft_rx *rx)
{
	kvfree(rx->own.slots.memory);
}
EXPORT_SYMBOL_GPL(kfi_soft_rx_release);

static void soft_srx_init(struct kfi_ep *srx, const struct kfi_info *info)
{
	rq_init(rq_of(srx));
}

static int soft_srx_enable(struct kfi_ep *srx)
{
	return rq_enable(rq_of(srx), &srx->rx);
}

static int soft_srx_receive(struct kfi_ep *srx, const struct kfi_xfer *xfer)
{
	return rq_post(rq_of(srx), &srx->rx, xfer);
}

static void soft_srx_stop(struct kfi_ep *srx)
{
	rq_flush(rq_of(srx), srx, kfi_srx_flush_error(srx));
}

static void soft_srx_status(struct kfi_ep *srx, struct kfi_ep_status *status)
{
	status->rx_used = READ_ONCE(rq_of(srx)->slots.used);
}

static void soft_srx_release(struct kfi_ep *srx)
{
	kvfree(rq_of(srx)->slots.memory);
}

const struct kfi_ep_ops kfi_soft_srx_ops = {
	.size = sizeof(struct soft_srx),
	.init = soft_srx_init,
	.enable = soft_srx_enable,
	.receive = soft_srx_receive,
	.stop = soft_srx_stop,
	.release = soft_srx_release,
	.status = soft_srx_status,
};
EXPORT_SYMBOL_GPL(kfi_soft_srx_ops);
