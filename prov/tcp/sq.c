// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The send queue. Posts add to its head, and the worker or kfi_push() does the rest.
 *
 * A request stays here until the peer has acknowledged it: until then it may have to be
 * retransmitted (go-back-N), or be refused. A zero-copy one also stays until the network
 * stack has released its pages. Operations complete in order.
 *
 * Every frame carries an acknowledgment. The peer sends a frame just for that only when
 * asked, which is after a signalled operation or when the queue fills up. For a lazy one
 * it is asked only if no frame of its own has brought the acknowledgment in time.
 */
#include "endpoint.h"

#define LAZY_ACK_MS 40

static void ktcp_lazy_timer_work(struct work_struct *work)
{
	struct ktcp_ep *ep = container_of(work, struct ktcp_ep, sq.lazy_timer.work);

	WRITE_ONCE(ep->sq.lazy_due, true);
	ktcp_worker_kick(&ep->worker);
}

void ktcp_sq_init(struct ktcp_sq *sq)
{
	spin_lock_init(&sq->lock);
	INIT_DELAYED_WORK(&sq->lazy_timer, ktcp_lazy_timer_work);
}

int ktcp_sq_enable(struct ktcp_ep *ep)
{
	const struct kfi_ep *base = &ep->base;
	size_t vector_size = max(base->tx.iov_limit * KFI_SEGMENT_SIZE,
				 sizeof(struct kvec) + base->inject_size);

	ep->sq.window = base->tx.size;
	return kfi_ring_init(&ep->sq.ring, base->tx.size, sizeof(struct ktcp_op) + vector_size);
}

static void ktcp_sq_kick(struct ktcp_ep *ep)
{
	lockdep_assert_held(&ep->sq.lock);
	ep->sq.deferred = false;
	if (!READ_ONCE(ep->sq.awake))
		ktcp_worker_kick(&ep->worker);
}

void ktcp_submit(struct kfi_ep *base)
{
	struct ktcp_ep *ep = to_ktcp_ep(base);
	unsigned long irq_flags;

	spin_lock_irqsave(&ep->sq.lock, irq_flags);
	if (ep->sq.deferred && !ep->sq.closed)
		ktcp_sq_kick(ep);
	spin_unlock_irqrestore(&ep->sq.lock, irq_flags);
}

static int ktcp_sq_add(struct ktcp_ep *ep, const struct kfi_xfer *xfer)
{
	struct ktcp_sq *sq = &ep->sq;
	struct ktcp_op *op = kfi_ring_next(&sq->ring);
	u64 flags = xfer->op.flags;

	if (unlikely(sq->closed || !op))
		return sq->closed ? -ENOTCONN : -EAGAIN;
	if (!(flags & KFI_INJECT))
		kfi_buf_keep(&op->buf, op->vector, &xfer->buf);
	else if (kfi_buf_keep_bytes(&op->buf, op->vector, &xfer->buf))
		return -EFAULT;
	op->op = xfer->op;
	op->key = xfer->key;
	op->addr = xfer->addr;
	op->data = flags & KFI_REMOTE_CQ_DATA ? xfer->data : 0;
	ktcp_ubuf_init(&op->ubuf);
	op->done = false;
	op->seq = sq->next_seq;
	sq->next_seq += !xfer->op.mr;
	kfi_ring_push(&sq->ring, &ep->base.tx);

	if (kfi_ring_may_defer(&sq->ring, flags))
		sq->deferred = true;
	else
		ktcp_sq_kick(ep);
	return 0;
}

/* The send's buffer was inspected, so nothing fails once there is room. */
static noinline int ktcp_sq_add_registrations(struct ktcp_ep *ep, const struct kfi_xfer *xfer)
{
	int ret = 0;

	if (!ep->sq.closed && !kfi_ring_has_room(&ep->sq.ring, xfer->mr_count + 1))
		return -EAGAIN;
	for (u32 i = 0; i < xfer->mr_count && !ret; i++) {
		const struct kfi_xfer registration = kfi_xfer_registration(xfer, i);

		ret = ktcp_sq_add(ep, &registration);
	}
	return ret;
}

int ktcp_transmit(struct kfi_ep *base, const struct kfi_xfer *xfer)
{
	struct ktcp_ep *ep = to_ktcp_ep(base);
	unsigned long irq_flags;
	int ret;

	ret = kfi_ep_check_remote(base, xfer);
	if (likely(!ret))
		ret = kfi_buf_inspect(&xfer->buf, 0, NULL);
	if (unlikely(ret))
		return ret;

	spin_lock_irqsave(&ep->sq.lock, irq_flags);
	if (xfer->mr_count)
		ret = ktcp_sq_add_registrations(ep, xfer);
	if (likely(!ret))
		ret = ktcp_sq_add(ep, xfer);
	spin_unlock_irqrestore(&ep->sq.lock, irq_flags);
	return ret;
}

static struct ktcp_op *ktcp_sq_oldest(const struct ktcp_sq *sq)
{
	return kfi_ring_slot(&sq->ring, sq->ring.tail);
}

static struct ktcp_op *ktcp_sq_unfinished(const struct ktcp_sq *sq)
{
	return kfi_ring_slot(&sq->ring, sq->unfinished);
}

static bool ktcp_is_read(const struct ktcp_op *op)
{
	return op->op.flags & KFI_READ;
}

/* Whether there is nothing to send for @op, now or later. */
static bool ktcp_is_delivered(const struct ktcp_sq *sq, const struct ktcp_op *op)
{
	return op->op.mr ? op->done : before(op->seq, sq->acked);
}

static void ktcp_sq_complete_oldest(struct ktcp_ep *ep, const struct kfi_result *result)
{
	struct ktcp_op *op = ktcp_sq_oldest(&ep->sq);
	bool completed = op->done && (op->op.flags & KFI_REGISTER);
	struct kfi_pending pending = op->op;

	kfi_ring_pop(&ep->sq.ring);
	if (!completed)
		kfi_ep_complete(&ep->base, &pending, result);
	ep->completed = true;
}

/* Completes, in order, what both the peer and the network stack are done with. */
void ktcp_sq_retire(struct ktcp_ep *ep)
{
	struct ktcp_sq *sq = &ep->sq;

	for (; sq->unfinished != sq->cursor; sq->unfinished++) {
		struct ktcp_op *op = ktcp_sq_unfinished(sq);

		if (!ktcp_is_delivered(sq, op) || (ktcp_is_read(op) && !op->done))
			break;
	}
	while (sq->ring.tail != sq->unfinished) {
		if (!ktcp_ubuf_poll(&ktcp_sq_oldest(sq)->ubuf)) {
			/* Later requests may be in its batch: avoid a delayed TCP ACK. */
			sq->wants_ack = true;
			break;
		}
		ktcp_sq_complete_oldest(ep, &(struct kfi_result){});
	}
}

/* Returns false for an acknowledgment that goes back, or beyond what was sent. */
bool ktcp_sq_acknowledge(struct ktcp_ep *ep, u32 ack)
{
	struct ktcp_sq *sq = &ep->sq;
	u32 newly_acked = ack - sq->acked;

	if (!newly_acked)
		return true;
	if (newly_acked > sq->sent - sq->acked)
		return false;
	sq->acked = ack;
	sq->window = min(sq->window + newly_acked, sq->ring.size);
	ktcp_sq_retire(ep);
	return true;
}

/* Responses come in order and acknowledge their read, so all before it are finished. */
struct ktcp_op *ktcp_sq_find_read(struct ktcp_sq *sq, u32 seq)
{
	struct ktcp_op *op = ktcp_sq_unfinished(sq);

	if (sq->unfinished == sq->cursor || !ktcp_is_read(op) || op->seq != seq ||
	    !ktcp_is_delivered(sq, op))
		return NULL;
	return op;
}

void ktcp_sq_finish_read(struct ktcp_ep *ep)
{
	ktcp_sq_unfinished(&ep->sq)->done = true;
	ep->sq.reads--;
	ktcp_sq_retire(ep);
}

/*
 * The window starts small and grows with each acknowledgment, or else a peer
 * that posts one receive at a time would be sent the whole queue for each.
 */
static void ktcp_sq_rewind(struct ktcp_sq *sq)
{
	u32 end = sq->cursor;

	sq->reads = 0;
	for (sq->cursor = sq->unfinished; sq->cursor != end; sq->cursor++) {
		struct ktcp_op *op = kfi_ring_slot(&sq->ring, sq->cursor);

		if (!ktcp_is_delivered(sq, op))
			break;
		sq->reads += ktcp_is_read(op);
	}
	sq->started = sq->acked;
	sq->sent = sq->acked;
	sq->asked = sq->acked;
	sq->window = 1;
	sq->rewind = false;
}

static bool ktcp_sq_must_wait(const struct ktcp_ep *ep, const struct ktcp_op *op)
{
	const struct ktcp_sq *sq = &ep->sq;

	if ((op->op.flags & KFI_FENCE) && sq->ring.tail != sq->cursor)
		return true;
	if (op->op.mr)
		return false;
	return sq->started - sq->acked >= sq->window ||
	       (ktcp_is_read(op) && sq->reads >= ep->base.options.read_depth_out);
}

static void ktcp_sq_execute_mr(struct ktcp_ep *ep, struct ktcp_op *op)
{
	bool registering = op->op.flags & KFI_REGISTER;

	kfi_soft_mr_execute(&ep->base, &op->op);
	op->done = true;
	/* A registration gives no CQ entry, so it can complete out of order. */
	if (registering)
		kfi_ep_complete(&ep->base, &op->op, &(struct kfi_result){});
}

static void ktcp_sq_advance(struct ktcp_sq *sq, const struct ktcp_op *op)
{
	u64 flags = op->op.flags;

	sq->cursor++;
	sq->unsignaled = min(sq->unsignaled + 1, sq->cursor - sq->unfinished);
	if (sq->unsignaled >= kfi_ring_max_unsignaled(&sq->ring))
		sq->wants_ack = true;
	if (!(flags & KFI_OP_SIGNALED) || (flags & (KFI_REGISTER | KFI_READ)))
		return;
	if (flags & KFI_OP_LAZY) {
		sq->lazy = op->seq + 1;
		queue_delayed_work(ktcp_wq, &sq->lazy_timer, msecs_to_jiffies(LAZY_ACK_MS));
	} else {
		sq->wants_ack = true;
	}
}

/* Between frames: returns the next request to send, or NULL if none may go. */
struct ktcp_op *ktcp_sq_start_next(struct ktcp_ep *ep)
{
	struct ktcp_sq *sq = &ep->sq;

	if (unlikely(sq->rewind)) {
		/* An operation must not join the zero-copy batch of a later one. */
		ktcp_zc_close_batch(&ep->tx.zc);
		ktcp_sq_rewind(sq);
	}
	while (sq->cursor != kfi_ring_head(&sq->ring)) {
		struct ktcp_op *op = kfi_ring_slot(&sq->ring, sq->cursor);

		if (ktcp_sq_must_wait(ep, op)) {
			sq->wants_ack = true;
			break;
		}
		ktcp_sq_advance(sq, op);
		if (!op->op.mr) {
			sq->started++;
			sq->reads += ktcp_is_read(op);
			return op;
		}
		if (!op->done)
			ktcp_sq_execute_mr(ep, op);
		ktcp_sq_retire(ep);
	}
	return NULL;
}

/* If this returns true, the next frame must have KTCP_F_ACK_NOW. */
bool ktcp_sq_asks_for_ack(struct ktcp_sq *sq)
{
	bool needed = sq->started != sq->asked && sq->started != sq->acked;

	if (unlikely(READ_ONCE(sq->lazy_due))) {
		WRITE_ONCE(sq->lazy_due, false);
		sq->wants_ack |= before(sq->acked, sq->lazy);
	}
	if (!sq->wants_ack)
		return false;
	sq->wants_ack = false;
	sq->unsignaled = 0;
	sq->asked = sq->started;
	return needed;
}

/* The number of the oldest request that is not finished, or else of the next. */
u32 ktcp_sq_oldest_seq(const struct ktcp_sq *sq)
{
	return sq->unfinished != sq->cursor ? ktcp_sq_unfinished(sq)->seq : sq->acked;
}

/* Fails the connection. Request @seq completes with the same error. */
void ktcp_sq_fail(struct ktcp_ep *ep, u32 seq, int err, enum ktcp_reason reason)
{
	ep->sq.failure = (struct kfi_result){ .err = err, .prov_errno = reason };
	ep->sq.failed_seq = seq;
	ktcp_ep_fail(ep, err, reason);
}

/* Whether the stack holds zero-copy pages. The queue must be closed. */
bool ktcp_sq_has_busy_ubufs(const struct ktcp_sq *sq)
{
	u32 position;

	for (position = sq->ring.tail; position != sq->ring.head; position++) {
		const struct ktcp_op *op = kfi_ring_slot(&sq->ring, position);

		if (ktcp_ubuf_busy(&op->ubuf))
			return true;
	}
	return false;
}

/* Completes what is left, once the queue is closed and the socket released. */
void ktcp_sq_flush(struct ktcp_ep *ep)
{
	static const struct kfi_result flushed = { .err = ECANCELED };
	struct ktcp_sq *sq = &ep->sq;

	while (sq->ring.tail != sq->unfinished) {
		ktcp_ubuf_wait(&ktcp_sq_oldest(sq)->ubuf);
		ktcp_sq_complete_oldest(ep, &(struct kfi_result){});
	}
	while (sq->ring.tail != sq->ring.head) {
		struct ktcp_op *op = ktcp_sq_oldest(sq);
		bool failed = sq->failure.err && !op->op.mr &&
			      op->seq == sq->failed_seq;

		ktcp_ubuf_wait(&op->ubuf);
		ktcp_sq_complete_oldest(ep, failed ? &sq->failure : &flushed);
	}
}
