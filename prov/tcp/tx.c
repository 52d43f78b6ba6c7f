// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Choosing the next frame, and writing it to the socket. A write never blocks: a frame
 * that does not fit is continued when the socket wakes the worker. A socket error is only
 * recorded here, and rx.c fails the connection after reading what has arrived.
 */
#include "endpoint.h"

/* Whether TCP may yet send, or send again, any byte of a request. */
bool ktcp_tx_holds_requests(const struct ktcp_ep *ep)
{
	const struct tcp_sock *tp = tcp_sk(ep->sock->sk);
	u32 held = READ_ONCE(tp->write_seq) - READ_ONCE(tp->snd_una);

	/* TCP's numbers count records there, and kTLS holds bytes of its own. */
	if (ktcp_uses_tls(ep))
		return ep->sq.started != ep->sq.acked;
	return ep->tx.requests_end && ep->tx.written - ep->tx.requests_end < held;
}

static struct ktcp_frame *ktcp_tx_begin_frame(struct ktcp_ep *ep,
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

static enum ktcp_frame_type ktcp_request_type(u64 flags)
{
	if (flags & KFI_MSG)
		return KTCP_SEND;
	return flags & KFI_READ ? KTCP_READ : KTCP_WRITE;
}

static void ktcp_tx_begin_request(struct ktcp_ep *ep, struct ktcp_op *op)
{
	u64 flags = op->op.flags;
	struct ktcp_frame *frame = ktcp_tx_begin_frame(ep, ktcp_request_type(flags), op->seq);
	struct ktcp_tx *tx = &ep->tx;

	frame->len = cpu_to_le32(op->buf.len);
	frame->key = cpu_to_le64(op->key);
	frame->addr = cpu_to_le64(op->addr);
	frame->data = cpu_to_le64(op->data);
	if (flags & KFI_REMOTE_CQ_DATA)
		frame->flags |= KTCP_F_CQ_DATA;
	if (flags & KFI_OP_SEND_WITH_INV)
		frame->flags |= KTCP_F_INVALIDATE;
	if (ktcp_sq_asks_for_ack(&ep->sq))
		frame->flags |= KTCP_F_ACK_NOW;

	tx->op = op;
	if (frame->type == KTCP_READ)
		return;
	tx->payload_left = op->buf.len;
	tx->zerocopy = !ktcp_uses_tls(ep) && ktcp_zc_allowed(&tx->zc, ep->sock->sk, &op->buf);
	if (!tx->zerocopy)
		kfi_buf_to_iov_iter(&op->buf, ITER_SOURCE, &tx->payload);
}

/* The key may have been invalidated since the read arrived. */
static bool ktcp_tx_begin_response(struct ktcp_ep *ep)
{
	struct ktcp_read_response response;

	if (!kfifo_get(&ep->rx.responses, &response))
		return false;
	if (!kfi_soft_mr_allows(&ep->base, &response.source, KFI_REMOTE_READ)) {
		kfifo_reset(&ep->rx.responses);
		ktcp_ep_refuse(ep, response.seq, KTCP_NO_ACCESS);
		return false;
	}
	ktcp_tx_begin_frame(ep, KTCP_DATA, response.seq)->len = cpu_to_le32(response.source.len);
	ep->tx.source = response.source;
	ep->tx.payload_left = response.source.len;
	return true;
}

static bool ktcp_tx_begin_resume(struct ktcp_ep *ep)
{
	if (ep->rx.state != KTCP_RX_RNR || !READ_ONCE(ep->rq.granted))
		return false;
	ep->rx.state = KTCP_RX_RESUMING;
	ktcp_tx_begin_frame(ep, KTCP_RESUME, 0);
	return true;
}

/* kTLS keeps a record open until a write comes without MSG_MORE. */
static bool ktcp_tx_has_open_record(const struct ktcp_ep *ep)
{
	return ktcp_uses_tls(ep) && ep->tx.corked;
}

static bool ktcp_tx_begin_ack(struct ktcp_ep *ep)
{
	bool asks = ktcp_sq_asks_for_ack(&ep->sq);

	if (!asks && !ktcp_tx_has_open_record(ep) &&
	    !(ep->rx.ack_due && ep->tx.ack != ep->rx.expected))
		return false;
	ktcp_tx_begin_frame(ep, KTCP_ACK, 0)->flags = asks ? KTCP_F_ACK_NOW : 0;
	return true;
}

static bool ktcp_tx_begin_next(struct ktcp_ep *ep)
{
	struct ktcp_op *op = ktcp_sq_start_next(ep);

	if (op)
		ktcp_tx_begin_request(ep, op);
	return op;
}

/* A stopping endpoint sends only its read responses, and a last ACK or REFUSE. */
static bool ktcp_tx_begin_final(struct ktcp_ep *ep)
{
	if (ep->tx.frame.type == KTCP_REFUSE)
		return false;
	if (ktcp_tx_begin_response(ep))
		return true;
	if (!ep->refusal)
		return ktcp_tx_begin_ack(ep);
	ktcp_tx_begin_frame(ep, KTCP_REFUSE, ep->refused_seq)->reason = cpu_to_le16(ep->refusal);
	return true;
}

/* Returns whether a frame is under way now. Requests and responses take turns. */
static bool ktcp_tx_choose_frame(struct ktcp_ep *ep)
{
	if (ep->tx.header_left || ep->tx.payload_left)
		return true;
	if (unlikely(kfi_ep_is_stopping(&ep->base)))
		return ktcp_tx_begin_final(ep);
	if (ktcp_tx_begin_resume(ep))
		return true;
	if (ep->tx.frame.type != KTCP_DATA && ktcp_tx_begin_response(ep))
		return true;
	return ktcp_tx_begin_next(ep) || ktcp_tx_begin_response(ep) || ktcp_tx_begin_ack(ep);
}

/* Whether another frame is likely to follow this one at once. */
static bool ktcp_tx_has_more(const struct ktcp_ep *ep)
{
	u8 type = ep->tx.frame.type;

	/* These are chosen only when nothing else can be sent, so they must close the record. */
	if (ktcp_uses_tls(ep) && (type == KTCP_ACK || type == KTCP_REFUSE))
		return false;
	return ep->sq.cursor != kfi_ring_head(&ep->sq.ring) || !kfifo_is_empty(&ep->rx.responses);
}

/* Frames that follow each other share packets. @last says that @msg ends its frame. */
static int ktcp_tx_copy(struct ktcp_ep *ep, struct msghdr *msg, bool last)
{
	ep->tx.corked = !last || ktcp_tx_has_more(ep);
	msg->msg_flags = KTCP_SEND_FLAGS | (ep->tx.corked ? MSG_MORE : 0);
	if (ktcp_uses_tls(ep))
		return ktcp_tls_send(ep, msg);
	return tcp_sendmsg_locked(ep->sock->sk, msg, msg_data_left(msg));
}

static void ktcp_tx_advance_payload(struct ktcp_tx *tx, u32 sent)
{
	tx->payload_left -= sent;
	if (tx->payload_left && !tx->zerocopy)
		iov_iter_advance(&tx->payload, sent);
}

/* A flat payload goes in the same write as its header. */
static int ktcp_tx_header(struct ktcp_ep *ep)
{
	struct ktcp_tx *tx = &ep->tx;
	const struct ktcp_op *op = tx->op;
	bool flat = op && tx->payload_left && !tx->zerocopy && op->buf.type == KFI_KVEC &&
		    op->buf.count == 1;
	struct kvec parts[2] = { { (void *)(&tx->frame + 1) - tx->header_left, tx->header_left } };
	struct msghdr msg = {};
	int ret;

	if (flat)
		parts[1] = *op->buf.kvec;
	iov_iter_kvec(&msg.msg_iter, ITER_SOURCE, parts, 1 + flat,
		      parts[0].iov_len + parts[1].iov_len);
	ret = ktcp_tx_copy(ep, &msg, flat || !tx->payload_left);
	if (ret > (int)tx->header_left)
		ktcp_tx_advance_payload(tx, ret - tx->header_left);
	if (ret > 0)
		tx->header_left -= min_t(u32, ret, tx->header_left);
	return ret;
}

static noinline int ktcp_tx_request_payload(struct ktcp_ep *ep)
{
	struct ktcp_tx *tx = &ep->tx;
	struct ktcp_op *op = tx->op;
	int ret;

	if (tx->zerocopy) {
		tx->corked = true;
		ret = ktcp_zc_send(&tx->zc, &op->ubuf, ep->sock->sk, &op->buf,
				   op->buf.len - tx->payload_left);
	} else {
		ret = ktcp_tx_copy(ep, &(struct msghdr){ .msg_iter = tx->payload }, true);
	}
	if (ret > 0)
		ktcp_tx_advance_payload(tx, ret);
	return ret;
}

/* Always copied: zero-copy pages would stay within the peer's reach after invalidation. */
static noinline int ktcp_tx_response_payload(struct ktcp_ep *ep)
{
	struct ktcp_tx *tx = &ep->tx;
	struct msghdr msg = {};
	struct kfi_mr *mr;
	int ret;

	mr = kfi_soft_mr_begin(&ep->base, &tx->source, KFI_REMOTE_READ, &msg.msg_iter);
	if (unlikely(!mr)) {
		ktcp_ep_refuse(ep, le32_to_cpu(tx->frame.seq), KTCP_NO_ACCESS);
		return -EACCES;
	}
	ret = ktcp_tx_copy(ep, &msg, true);
	kfi_soft_mr_end(mr, &tx->source, max(ret, 0));
	tx->payload_left = tx->source.len;
	return ret;
}

static int ktcp_tx_part(struct ktcp_ep *ep)
{
	struct ktcp_tx *tx = &ep->tx;
	int ret;

	if (tx->header_left)
		ret = ktcp_tx_header(ep);
	else if (tx->op)
		ret = ktcp_tx_request_payload(ep);
	else
		ret = ktcp_tx_response_payload(ep);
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

void ktcp_tx_push(struct ktcp_ep *ep)
{
	u64 limit = ep->tx.written + KTCP_BUDGET;
	/* kTLS locks the socket for each write. */
	bool lock = !ktcp_uses_tls(ep);
	struct sock *sk = ep->sock->sk;
	int ret;

	if (ep->tx.err || !ktcp_tx_choose_frame(ep))
		return;
	if (lock)
		lock_sock(sk);
	do {
		ret = ktcp_tx_part(ep);
	} while (ret > 0 && ep->tx.written < limit && ktcp_tx_choose_frame(ep));
	ktcp_zc_close_batch(&ep->tx.zc);
	if (lock)
		release_sock(sk);
	/* Setting the option again sends what MSG_MORE held back. */
	if (ep->tx.corked || ret <= 0)
		tcp_sock_set_nodelay(sk);

	if (ret < 0 && ret != -EAGAIN)
		ep->tx.err = ret;
	if (ep->tx.err || ep->tx.written >= limit)
		ktcp_worker_kick(&ep->worker);
}
