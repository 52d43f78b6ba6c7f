// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Choosing the next frame, and writing frames to the socket. */
#include "endpoint.h"

/* Whether TCP may yet send, or send again, any byte of a request. */
bool ktcp_tx_holds_requests(const struct ktcp_ep *ep)
{
	const struct tcp_sock *tp = tcp_sk(ep->sock->sk);
	u32 held = READ_ONCE(tp->write_seq) - READ_ONCE(tp->snd_una);

	return ep->tx.requests_end && ep->tx.written - ep->tx.requests_end < held;
}

static struct ktcp_frame *begin_frame(struct ktcp_ep *ep,
				      enum ktcp_frame_type type, u32 seq)
{
	struct ktcp_tx *tx = &ep->tx;

	tx->ack = ep->rx.expected;
	ep->rx.ack_due = false;
	tx->frame = (struct ktcp_frame){
		.type = type,
		.seq = cpu_to_le32(seq),
		.ack = cpu_to_le32(tx->ack),
	};
	tx->header_left = sizeof(tx->frame);
	tx->op = NULL;
	return &tx->frame;
}

static enum ktcp_frame_type request_type(u64 flags)
{
	if (flags & KFI_MSG)
		return KTCP_SEND;
	return flags & KFI_READ ? KTCP_READ : KTCP_WRITE;
}

static void begin_request(struct ktcp_ep *ep, struct ktcp_op *op)
{
	u64 flags = op->op.flags;
	struct ktcp_frame *frame = begin_frame(ep, request_type(flags), op->seq);
	struct ktcp_tx *tx = &ep->tx;

	frame->len = cpu_to_le32(op->buf.len);
	frame->key = cpu_to_le64(op->key);
	frame->addr = cpu_to_le64(op->addr);
	frame->data = cpu_to_le64(op->data);
	if (flags & KFI_REMOTE_CQ_DATA)
		frame->flags |= KTCP_F_CQ_DATA;
	if (flags & KFI_OP_SEND_WITH_INV)
		frame->flags |= KTCP_F_REVOKE;
	if (ktcp_sq_asks_for_ack(&ep->sq))
		frame->flags |= KTCP_F_ACK_NOW;

	tx->op = op;
	if (frame->type == KTCP_READ)
		return;
	tx->payload_left = op->buf.len;
	tx->lend = ktcp_may_lend(&tx->lender, ep->sock->sk, &op->buf);
	if (!tx->lend)
		kfi_buf_to_iov_iter(&op->buf, ITER_SOURCE, &tx->payload);
}

/* The key may have been revoked since the read arrived. */
static bool begin_answer(struct ktcp_ep *ep)
{
	struct ktcp_answer answer;

	if (!kfifo_get(&ep->rx.answers, &answer))
		return false;
	if (!kfi_soft_mr_allows(&ep->base, &answer.source, KFI_REMOTE_READ)) {
		kfifo_reset(&ep->rx.answers);
		ktcp_ep_refuse(ep, answer.seq, KTCP_NO_ACCESS);
		return false;
	}
	begin_frame(ep, KTCP_DATA, answer.seq)->len =
		cpu_to_le32(answer.source.len);
	ep->tx.source = answer.source;
	ep->tx.payload_left = answer.source.len;
	return true;
}

static bool begin_resume(struct ktcp_ep *ep)
{
	if (ep->rx.state != KTCP_RX_STARVED || !READ_ONCE(ep->rq.granted))
		return false;
	ep->rx.state = KTCP_RX_RESUMING;
	begin_frame(ep, KTCP_RESUME, 0);
	return true;
}

static bool begin_ack(struct ktcp_ep *ep)
{
	bool asks = ktcp_sq_asks_for_ack(&ep->sq);

	if (!asks && !(ep->rx.ack_due && ep->tx.ack != ep->rx.expected))
		return false;
	begin_frame(ep, KTCP_ACK, 0)->flags = asks ? KTCP_F_ACK_NOW : 0;
	return true;
}

static bool begin_next_request(struct ktcp_ep *ep)
{
	struct ktcp_op *op = ktcp_sq_start_next(ep);

	if (op)
		begin_request(ep, op);
	return op;
}

/* A connection that ends starts no more requests. */
static bool begin_last_words(struct ktcp_ep *ep)
{
	if (ep->tx.frame.type == KTCP_REFUSE)
		return false;
	if (begin_answer(ep))
		return true;
	if (!ep->refusal)
		return begin_ack(ep);
	begin_frame(ep, KTCP_REFUSE, ep->refused_seq)->reason =
		cpu_to_le16(ep->refusal);
	return true;
}

/* Returns whether a frame is under way now. Requests and answers take turns. */
static bool choose_frame(struct ktcp_ep *ep)
{
	if (ep->tx.header_left || ep->tx.payload_left)
		return true;
	if (unlikely(kfi_ep_is_stopping(&ep->base)))
		return begin_last_words(ep);
	if (begin_resume(ep))
		return true;
	if (ep->tx.frame.type != KTCP_DATA && begin_answer(ep))
		return true;
	return begin_next_request(ep) || begin_answer(ep) || begin_ack(ep);
}

static int copy_bytes(struct ktcp_ep *ep, const struct iov_iter *iter)
{
	struct msghdr msg = { .msg_iter = *iter, .msg_flags = KTCP_SEND_FLAGS };

	return tcp_sendmsg_locked(ep->sock->sk, &msg, iov_iter_count(iter));
}

static int write_header(struct ktcp_ep *ep)
{
	struct ktcp_tx *tx = &ep->tx;
	struct kvec rest = {
		.iov_base = (void *)(&tx->frame + 1) - tx->header_left,
		.iov_len = tx->header_left,
	};
	struct iov_iter iter;
	int ret;

	iov_iter_kvec(&iter, ITER_SOURCE, &rest, 1, rest.iov_len);
	ret = copy_bytes(ep, &iter);
	if (ret > 0)
		tx->header_left -= ret;
	return ret;
}

static int write_request_payload(struct ktcp_ep *ep)
{
	struct ktcp_tx *tx = &ep->tx;
	struct ktcp_op *op = tx->op;
	int ret;

	if (tx->lend)
		ret = ktcp_lend(&tx->lender, &op->loan, ep->sock->sk, &op->buf,
				op->buf.len - tx->payload_left);
	else
		ret = copy_bytes(ep, &tx->payload);
	if (ret <= 0)
		return ret;
	tx->payload_left -= ret;
	if (tx->payload_left && !tx->lend)
		iov_iter_advance(&tx->payload, ret);
	return ret;
}

/* Copied: borrowed pages would stay within the peer's reach once revoked. */
static int write_answer_payload(struct ktcp_ep *ep)
{
	struct ktcp_tx *tx = &ep->tx;
	struct iov_iter iter;
	struct kfi_mr *mr;
	int ret;

	mr = kfi_soft_mr_begin(&ep->base, &tx->source, KFI_REMOTE_READ, &iter);
	if (unlikely(!mr)) {
		ktcp_ep_refuse(ep, le32_to_cpu(tx->frame.seq), KTCP_NO_ACCESS);
		return -EACCES;
	}
	ret = copy_bytes(ep, &iter);
	kfi_soft_mr_end(mr, &tx->source, max(ret, 0));
	tx->payload_left = tx->source.len;
	return ret;
}

static int write_some(struct ktcp_ep *ep)
{
	struct ktcp_tx *tx = &ep->tx;
	int ret;

	if (tx->header_left)
		ret = write_header(ep);
	else if (tx->op)
		ret = write_request_payload(ep);
	else
		ret = write_answer_payload(ep);
	if (ret <= 0)
		return ret;
	tx->written += ret;
	if (tx->op) {
		tx->requests_end = tx->written;
		if (!tx->header_left && !tx->payload_left)
			ep->sq.sent++;
	}
	return ret;
}

void ktcp_tx_turn(struct ktcp_ep *ep)
{
	u64 limit = ep->tx.written + KTCP_TURN;
	struct sock *sk = ep->sock->sk;
	int ret;

	if (ep->tx.err || !choose_frame(ep))
		return;
	lock_sock(sk);
	do {
		ret = write_some(ep);
	} while (ret > 0 && ep->tx.written < limit && choose_frame(ep));
	ktcp_lender_close_loan(&ep->tx.lender);
	release_sock(sk);
	/* Setting the option again sends what MSG_MORE held back. */
	tcp_sock_set_nodelay(sk);

	if (ret < 0 && ret != -EAGAIN)
		ep->tx.err = ret;
	if (ep->tx.err || ep->tx.written >= limit)
		ktcp_worker_kick(&ep->worker);
}
