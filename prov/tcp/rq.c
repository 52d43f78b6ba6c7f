// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A connection that finds no receive joins a line, and the next one posted is
 * set aside for the first in it. A repeated message therefore never misses
 * twice, and a busy peer cannot starve another.
 */
#include "buf.h"
#include "rq.h"

struct ktcp_srx {
	struct kfi_ep base;
	struct ktcp_rq rq;
};

void ktcp_rq_init(struct ktcp_rq *rq)
{
	spin_lock_init(&rq->lock);
	INIT_LIST_HEAD(&rq->free);
	INIT_LIST_HEAD(&rq->posted);
	INIT_LIST_HEAD(&rq->claims);
}

int ktcp_rq_enable(struct ktcp_rq *rq, const struct kfi_ep_queue *queue)
{
	struct ktcp_receive *receive;
	u32 i;

	if (kfi_ring_init(&rq->ring, queue->size,
			  sizeof(*receive) + queue->iov_limit * KFI_SEGMENT_SIZE))
		return -ENOMEM;
	for (i = 0; i < queue->size; i++) {
		receive = kfi_ring_slot(&rq->ring, i);
		list_add_tail(&receive->link, &rq->free);
	}
	return 0;
}

static struct ktcp_receive *pop(struct list_head *list)
{
	struct ktcp_receive *receive;

	receive = list_first_entry_or_null(list, struct ktcp_receive, link);
	if (receive)
		list_del(&receive->link);
	return receive;
}

/* Gives @receive to the first in line, or else lists it after @position. */
static void offer(struct ktcp_rq *rq, struct ktcp_receive *receive,
		  struct list_head *position)
{
	struct ktcp_claim *claim;

	lockdep_assert_held(&rq->lock);
	claim = list_first_entry_or_null(&rq->claims, struct ktcp_claim, link);
	if (likely(!claim)) {
		list_add(&receive->link, position);
		return;
	}
	list_del_init(&claim->link);
	WRITE_ONCE(claim->granted, receive);
	ktcp_worker_kick(claim->worker);
}

int ktcp_rq_post(struct ktcp_rq *rq, struct kfi_ep_queue *queue,
		 const struct kfi_xfer *xfer)
{
	int ret = ktcp_buf_check(&xfer->buf);
	struct ktcp_receive *receive;
	unsigned long irq_flags;

	if (unlikely(ret))
		return ret;
	spin_lock_irqsave(&rq->lock, irq_flags);
	receive = rq->closed ? NULL : pop(&rq->free);
	if (likely(receive)) {
		receive->op = xfer->op;
		kfi_buf_keep(&receive->buf, receive->room, &xfer->buf);
		WRITE_ONCE(rq->used, rq->used + 1);
		WRITE_ONCE(queue->high_water, max(queue->high_water, rq->used));
		offer(rq, receive, rq->posted.prev);
	} else {
		ret = rq->closed ? -ENOTCONN : -EAGAIN;
	}
	spin_unlock_irqrestore(&rq->lock, irq_flags);
	return ret;
}

/* Returns NULL with @claim in line. Its worker is kicked once it is granted. */
struct ktcp_receive *ktcp_rq_take(struct ktcp_rq *rq, struct ktcp_claim *claim)
{
	struct ktcp_receive *receive;

	spin_lock_irq(&rq->lock);
	receive = claim->granted ?: pop(&rq->posted);
	claim->granted = NULL;
	if (unlikely(!receive))
		list_move_tail(&claim->link, &rq->claims);
	spin_unlock_irq(&rq->lock);
	return receive;
}

void ktcp_rq_end(struct ktcp_rq *rq, struct ktcp_receive *receive,
		 struct kfi_ep *ep, const struct kfi_result *result)
{
	struct kfi_pending op = receive->op;

	spin_lock_irq(&rq->lock);
	list_add(&receive->link, &rq->free);
	WRITE_ONCE(rq->used, rq->used - 1);
	spin_unlock_irq(&rq->lock);
	kfi_ep_complete(ep, &op, result);
}

/* Takes back what a connection that ends has not used. */
void ktcp_rq_leave(struct ktcp_rq *rq, struct ktcp_claim *claim,
		   struct ktcp_receive *unfilled)
{
	spin_lock_irq(&rq->lock);
	list_del_init(&claim->link);
	if (claim->granted)
		offer(rq, claim->granted, &rq->posted);
	claim->granted = NULL;
	if (unfilled)
		offer(rq, unfilled, &rq->posted);
	spin_unlock_irq(&rq->lock);
}

/* For a queue that every connection has left. */
void ktcp_rq_flush(struct ktcp_rq *rq, struct kfi_ep *ep, int err)
{
	struct ktcp_receive *receive;

	spin_lock_irq(&rq->lock);
	rq->closed = true;
	spin_unlock_irq(&rq->lock);
	while ((receive = pop(&rq->posted)))
		ktcp_rq_end(rq, receive, ep, &(struct kfi_result){ .err = err });
}

struct ktcp_rq *ktcp_srx_queue(struct kfi_ep *srx)
{
	return &container_of(srx, struct ktcp_srx, base)->rq;
}

static int srx_receive(struct kfi_ep *srx, const struct kfi_xfer *xfer)
{
	return ktcp_rq_post(ktcp_srx_queue(srx), &srx->rx, xfer);
}

static int srx_enable(struct kfi_ep *srx)
{
	return ktcp_rq_enable(ktcp_srx_queue(srx), &srx->rx);
}

static void srx_stop(struct kfi_ep *srx)
{
	ktcp_rq_flush(ktcp_srx_queue(srx), srx, kfi_srx_flush_error(srx));
}

static void srx_status(struct kfi_ep *srx, struct kfi_ep_status *status)
{
	status->rx_used = READ_ONCE(ktcp_srx_queue(srx)->used);
}

static void srx_free(struct kfi_ep *srx)
{
	kvfree(ktcp_srx_queue(srx)->ring.slots);
	kfree(container_of(srx, struct ktcp_srx, base));
}

static const struct kfi_ep_ops srx_ops = {
	.receive = srx_receive,
	.enable = srx_enable,
	.stop = srx_stop,
	.status = srx_status,
	.free = srx_free,
};

struct kfi_ep *ktcp_srx_alloc(struct kfi_domain *domain)
{
	struct ktcp_srx *srx = kzalloc(sizeof(*srx), GFP_KERNEL);

	if (!srx)
		return NULL;
	srx->base.ops = &srx_ops;
	ktcp_rq_init(&srx->rq);
	return &srx->base;
}
