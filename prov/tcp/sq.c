// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The transmit queue.
 *
 * A request stays here until the peer has acknowledged it: until then it may
 * have to be sent again, and it may be refused. If it lent its pages, it also
 * stays until the network stack has returned them.
 *
 * Every frame carries an acknowledgment. The peer sends a frame just for that
 * only when asked, which is when somebody is waiting or the queue fills up.
 */
#include "endpoint.h"

int ktcp_sq_enable(struct ktcp_ep *ep)
{
	const struct kfi_ep *base = &ep->base;
	size_t room = max(base->tx.iov_limit * KFI_SEGMENT_SIZE,
			  sizeof(struct kvec) + base->inject_size);

	ep->sq.window = base->tx.size;
	return kfi_ring_init(&ep->sq.ring, base->tx.size,
			     sizeof(struct ktcp_op) + room);
}

static void kick(struct ktcp_ep *ep)
{
	lockdep_assert_held(&ep->sq.lock);
	ep->sq.held = false;
	if (!READ_ONCE(ep->sq.awake))
		ktcp_worker_kick(&ep->worker);
}

void ktcp_submit(struct kfi_ep *base)
{
	struct ktcp_ep *ep = to_ktcp_ep(base);
	unsigned long irq_flags;

	spin_lock_irqsave(&ep->sq.lock, irq_flags);
	if (ep->sq.held && !ep->sq.closed)
		kick(ep);
	spin_unlock_irqrestore(&ep->sq.lock, irq_flags);
}

static int add_op(struct ktcp_ep *ep, const struct kfi_xfer *xfer)
{
	struct ktcp_sq *sq = &ep->sq;
	struct ktcp_op *op = kfi_ring_next(&sq->ring);
	u64 flags = xfer->op.flags;

	if (unlikely(sq->closed || !op))
		return sq->closed ? -ENOTCONN : -EAGAIN;
	if (!(flags & KFI_INJECT))
		kfi_buf_keep(&op->buf, op->room, &xfer->buf);
	else if (kfi_buf_keep_bytes(&op->buf, op->room, &xfer->buf))
		return -EFAULT;
	op->op = xfer->op;
	op->key = xfer->key;
	op->addr = xfer->addr;
	op->data = flags & KFI_REMOTE_CQ_DATA ? xfer->data : 0;
	ktcp_loan_init(&op->loan);
	op->done = false;
	op->seq = sq->next_seq;
	sq->next_seq += !xfer->op.mr;
	kfi_ring_push(&sq->ring, &ep->base.tx);

	if (kfi_ring_may_defer(&sq->ring, flags))
		sq->held = true;
	else
		kick(ep);
	return 0;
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
	ret = add_op(ep, xfer);
	spin_unlock_irqrestore(&ep->sq.lock, irq_flags);
	return ret;
}

static struct ktcp_op *oldest(const struct ktcp_sq *sq)
{
	return kfi_ring_slot(&sq->ring, sq->ring.tail);
}

static struct ktcp_op *first_unfinished(const struct ktcp_sq *sq)
{
	return kfi_ring_slot(&sq->ring, sq->unfinished);
}

static bool is_read(const struct ktcp_op *op)
{
	return op->op.flags & KFI_READ;
}

/* Whether there is nothing to send for @op, now or later. */
static bool is_delivered(const struct ktcp_sq *sq, const struct ktcp_op *op)
{
	return op->op.mr ? op->done : before(op->seq, sq->acked);
}

static void end_oldest(struct ktcp_ep *ep, const struct kfi_result *result)
{
	struct ktcp_op *op = oldest(&ep->sq);
	bool ended = op->done && (op->op.flags & KFI_REGISTER);
	struct kfi_pending pending = op->op;

	kfi_ring_pop(&ep->sq.ring);
	if (ended)
		return;
	kfi_ep_complete(&ep->base, &pending, result);
	ep->completed = true;
}

/* Completes, in order, what both the peer and the network stack are done with. */
void ktcp_sq_retire(struct ktcp_ep *ep)
{
	struct ktcp_sq *sq = &ep->sq;

	for (; sq->unfinished != sq->cursor; sq->unfinished++) {
		struct ktcp_op *op = first_unfinished(sq);

		if (!is_delivered(sq, op) || (is_read(op) && !op->done))
			break;
	}
	while (sq->ring.tail != sq->unfinished) {
		if (!ktcp_loan_poll(&oldest(sq)->loan)) {
			/* Later requests may share the loan: avoid a delayed TCP ACK. */
			sq->wants_ack = true;
			break;
		}
		end_oldest(ep, &(struct kfi_result){});
	}
}

/* Returns false for an acknowledgment that goes back, or beyond what was sent. */
bool ktcp_sq_acknowledge(struct ktcp_ep *ep, u32 ack)
{
	struct ktcp_sq *sq = &ep->sq;
	u32 news = ack - sq->acked;

	if (!news)
		return true;
	if (news > sq->sent - sq->acked)
		return false;
	sq->acked = ack;
	sq->window = min(sq->window + news, sq->ring.size);
	ktcp_sq_retire(ep);
	return true;
}

/* Answers come in order and acknowledge their read, so all before it is finished. */
struct ktcp_op *ktcp_sq_answered_read(struct ktcp_sq *sq, u32 seq)
{
	struct ktcp_op *op = first_unfinished(sq);

	if (sq->unfinished == sq->cursor || !is_read(op) || op->seq != seq ||
	    !is_delivered(sq, op))
		return NULL;
	return op;
}

void ktcp_sq_end_read(struct ktcp_ep *ep)
{
	first_unfinished(&ep->sq)->done = true;
	ep->sq.reads--;
	ktcp_sq_retire(ep);
}

/*
 * The window starts small and grows with each acknowledgment, or else a peer
 * that posts one receive at a time would be sent the whole queue for each.
 */
static void go_back(struct ktcp_sq *sq)
{
	u32 end = sq->cursor;

	sq->reads = 0;
	for (sq->cursor = sq->unfinished; sq->cursor != end; sq->cursor++) {
		struct ktcp_op *op = kfi_ring_slot(&sq->ring, sq->cursor);

		if (!is_delivered(sq, op))
			break;
		sq->reads += is_read(op);
	}
	sq->started = sq->acked;
	sq->sent = sq->acked;
	sq->asked = sq->acked;
	sq->window = 1;
	sq->rewind = false;
}

static bool must_wait(const struct ktcp_ep *ep, const struct ktcp_op *op)
{
	const struct ktcp_sq *sq = &ep->sq;

	if ((op->op.flags & KFI_FENCE) && sq->ring.tail != sq->cursor)
		return true;
	if (op->op.mr)
		return false;
	return sq->started - sq->acked >= sq->window ||
	       (is_read(op) && sq->reads >= ep->base.options.read_depth_out);
}

static void change_region(struct ktcp_ep *ep, struct ktcp_op *op)
{
	bool opening = op->op.flags & KFI_REGISTER;

	kfi_soft_mr_execute(&ep->base, &op->op);
	op->done = true;
	/* This gives no entry, and so need not wait for its turn to end. */
	if (opening)
		kfi_ep_complete(&ep->base, &op->op, &(struct kfi_result){});
}

static void pass(struct ktcp_sq *sq, const struct ktcp_op *op)
{
	u64 flags = op->op.flags;

	sq->cursor++;
	if (++sq->unasked >= kfi_ring_max_unsignaled(&sq->ring) ||
	    ((flags & KFI_OP_SIGNALED) && !(flags & (KFI_REGISTER | KFI_READ))))
		sq->wants_ack = true;
}

/* Between frames: returns the next request to send, or NULL if none may go. */
struct ktcp_op *ktcp_sq_start_next(struct ktcp_ep *ep)
{
	struct ktcp_sq *sq = &ep->sq;

	if (unlikely(sq->rewind)) {
		/* An operation must not join the loan of a later one. */
		ktcp_lender_close_loan(&ep->tx.lender);
		go_back(sq);
	}
	while (sq->cursor != kfi_ring_head(&sq->ring)) {
		struct ktcp_op *op = kfi_ring_slot(&sq->ring, sq->cursor);

		if (must_wait(ep, op)) {
			sq->wants_ack = true;
			break;
		}
		pass(sq, op);
		if (!op->op.mr) {
			sq->started++;
			sq->reads += is_read(op);
			return op;
		}
		if (!op->done)
			change_region(ep, op);
		ktcp_sq_retire(ep);
	}
	return NULL;
}

/* Whether the next frame is to ask for an acknowledgment, which it then must. */
bool ktcp_sq_asks_for_ack(struct ktcp_sq *sq)
{
	bool needed = sq->started != sq->asked && sq->started != sq->acked;

	if (!sq->wants_ack)
		return false;
	sq->wants_ack = false;
	sq->unasked = 0;
	sq->asked = sq->started;
	return needed;
}

/* The number of the oldest request that is not finished, or else of the next. */
u32 ktcp_sq_oldest_seq(const struct ktcp_sq *sq)
{
	return sq->unfinished != sq->cursor ? first_unfinished(sq)->seq : sq->acked;
}

/* Ends the connection, and the request @seq with the same error. */
void ktcp_sq_fail(struct ktcp_ep *ep, u32 seq, int err, enum ktcp_reason reason)
{
	ep->sq.failure = (struct kfi_result){ .err = err, .prov_errno = reason };
	ep->sq.failed_seq = seq;
	ktcp_ep_fail(ep, err, reason);
}

/* For a closed queue. */
bool ktcp_sq_has_loans(const struct ktcp_sq *sq)
{
	u32 position;

	for (position = sq->ring.tail; position != sq->ring.head; position++) {
		const struct ktcp_op *op = kfi_ring_slot(&sq->ring, position);

		if (ktcp_loan_is_out(&op->loan))
			return true;
	}
	return false;
}

/* Ends what is left, once the queue is closed and the socket has gone. */
void ktcp_sq_flush(struct ktcp_ep *ep)
{
	static const struct kfi_result flushed = { .err = ECANCELED };
	struct ktcp_sq *sq = &ep->sq;

	while (sq->ring.tail != sq->unfinished) {
		ktcp_loan_wait(&oldest(sq)->loan);
		end_oldest(ep, &(struct kfi_result){});
	}
	while (sq->ring.tail != sq->ring.head) {
		struct ktcp_op *op = oldest(sq);
		bool failed = sq->failure.err && !op->op.mr &&
			      op->seq == sq->failed_seq;

		ktcp_loan_wait(&op->loan);
		end_oldest(ep, failed ? &sq->failure : &flushed);
	}
}
