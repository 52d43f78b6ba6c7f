// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reading frames from the socket, and executing them.
 *
 * Nothing here trusts the peer or allocates. A payload goes straight to a posted receive,
 * an MR or the buffer of a read. The socket is always drained. As with an RNR NAK, a
 * message that finds no receive is dropped with the requests behind it, and the peer
 * retransmits them after KTCP_RESUME. Any other fault fails the connection.
 */
#include "endpoint.h"

/* The wait that each retry of KFI_OPT_RNR_RETRY stands for. */
#define RNR_INTERVAL_MS	10

static bool ktcp_is_request(const struct ktcp_frame *frame)
{
	return frame->type <= KTCP_READ;
}

static bool ktcp_frame_valid(const struct ktcp_frame *frame)
{
	u32 len = le32_to_cpu(frame->len);
	u8 flags = frame->flags & ~KTCP_F_ACK_NOW;

	if (len > KTCP_MAX_LEN || (frame->reason && frame->type != KTCP_REFUSE))
		return false;
	switch (frame->type) {
	case KTCP_SEND:
		return !flags || flags == KTCP_F_CQ_DATA || flags == KTCP_F_INVALIDATE;
	case KTCP_WRITE:
		return !flags || flags == KTCP_F_CQ_DATA;
	case KTCP_READ:
	case KTCP_DATA:
		return !flags;
	case KTCP_ACK:
	case KTCP_RESUME:
	case KTCP_REFUSE:
		return !flags && !len;
	default:
		return false;
	}
}

static struct kfi_soft_access ktcp_frame_access(const struct ktcp_frame *frame)
{
	return (struct kfi_soft_access){
		.key = le64_to_cpu(frame->key),
		.addr = le64_to_cpu(frame->addr),
		.len = le32_to_cpu(frame->len),
	};
}

static void ktcp_rx_complete(struct ktcp_ep *ep, const struct kfi_result *result)
{
	kfi_soft_rx_complete(&ep->rq, ep->rx.receive, result);
	ep->rx.receive = NULL;
	ep->completed = true;
}

/* These return why the frame is refused, or KTCP_NO_REASON. */
static enum ktcp_reason ktcp_rx_take_receive(struct ktcp_ep *ep)
{
	size_t retries = ep->base.options.rnr_retry;
	struct ktcp_rx *rx = &ep->rx;

	rx->receive = kfi_soft_rx_take(&ep->rq);
	if (likely(rx->receive))
		return KTCP_NO_REASON;
	ktcp_count(ep->base.domain->device, KTCP_RECEIVE_WAITS);
	if (!retries)
		return KTCP_NO_RECEIVE;
	rx->state = KTCP_RX_RNR;
	rx->dropped = true;
	if (retries != KFI_RNR_RETRY_FOR_EVER) {
		rx->rnr_deadline = jiffies + msecs_to_jiffies(retries * RNR_INTERVAL_MS);
		ktcp_worker_kick_at(&ep->worker, rx->rnr_deadline);
	}
	return KTCP_NO_REASON;
}

static enum ktcp_reason ktcp_rx_begin_send(struct ktcp_ep *ep)
{
	enum ktcp_reason reason = ktcp_rx_take_receive(ep);
	struct ktcp_rx *rx = &ep->rx;

	if (unlikely(!rx->receive))
		return reason;
	if (unlikely(rx->payload_left > rx->receive->buf.len)) {
		/* Fail first, so that whoever reads the entry finds the endpoint stopping. */
		ktcp_ep_refuse(ep, rx->expected, KTCP_TOO_LONG);
		ktcp_rx_complete(ep, &(struct kfi_result){ EMSGSIZE, KTCP_TOO_LONG });
		return KTCP_TOO_LONG;
	}
	kfi_buf_to_iov_iter(&rx->receive->buf, ITER_DEST, &rx->payload);
	return KTCP_NO_REASON;
}

/* Each copy checks its access. The check here only avoids using up a receive in vain. */
static enum ktcp_reason ktcp_rx_begin_write(struct ktcp_ep *ep)
{
	struct ktcp_rx *rx = &ep->rx;

	rx->sink = ktcp_frame_access(&rx->frame);
	if (!(rx->frame.flags & KTCP_F_CQ_DATA))
		return KTCP_NO_REASON;
	if (!kfi_soft_mr_allows(&ep->base, &rx->sink, KFI_REMOTE_WRITE))
		return KTCP_NO_ACCESS;
	return ktcp_rx_take_receive(ep);
}

static enum ktcp_reason ktcp_rx_begin_read(struct ktcp_ep *ep)
{
	struct ktcp_rx *rx = &ep->rx;
	struct ktcp_read_response response = { ktcp_frame_access(&rx->frame), rx->expected };

	if (kfifo_len(&rx->responses) >= ep->base.options.read_depth_in)
		return KTCP_MALFORMED;
	if (!kfi_soft_mr_allows(&ep->base, &response.source, KFI_REMOTE_READ))
		return KTCP_NO_ACCESS;
	kfifo_put(&rx->responses, response);
	return KTCP_NO_REASON;
}

static enum ktcp_reason ktcp_rx_begin_request(struct ktcp_ep *ep)
{
	struct ktcp_rx *rx = &ep->rx;
	u32 seq = le32_to_cpu(rx->frame.seq);

	if (unlikely(seq != rx->expected)) {
		rx->dropped = rx->state != KTCP_RX_READY && after(seq, rx->expected);
		return rx->dropped ? KTCP_NO_REASON : KTCP_MALFORMED;
	}
	if (unlikely(rx->state == KTCP_RX_RNR))
		return KTCP_MALFORMED;
	rx->state = KTCP_RX_READY;
	if (rx->frame.type == KTCP_SEND)
		return ktcp_rx_begin_send(ep);
	return rx->frame.type == KTCP_WRITE ? ktcp_rx_begin_write(ep) : ktcp_rx_begin_read(ep);
}

static enum ktcp_reason ktcp_rx_begin_response(struct ktcp_ep *ep)
{
	struct ktcp_rx *rx = &ep->rx;
	struct ktcp_op *read;

	read = ktcp_sq_find_read(&ep->sq, le32_to_cpu(rx->frame.seq));
	if (!read || read->buf.len != rx->payload_left)
		return KTCP_MALFORMED;
	kfi_buf_to_iov_iter(&read->buf, ITER_DEST, &rx->payload);
	return KTCP_NO_REASON;
}

static enum ktcp_reason ktcp_rx_begin_frame(struct ktcp_ep *ep)
{
	const struct ktcp_frame *frame = &ep->rx.frame;
	u16 reason = le16_to_cpu(frame->reason);

	if (unlikely(!ktcp_frame_valid(frame) || !ktcp_sq_acknowledge(ep, le32_to_cpu(frame->ack))))
		return KTCP_MALFORMED;
	ep->rx.dropped = false;
	ep->rx.payload_left = frame->type == KTCP_READ ? 0 :
							 le32_to_cpu(frame->len);
	if (ktcp_is_request(frame))
		return ktcp_rx_begin_request(ep);

	switch (frame->type) {
	case KTCP_DATA:
		return ktcp_rx_begin_response(ep);
	case KTCP_RESUME:
		if (ep->sq.started == ep->sq.acked)
			return KTCP_MALFORMED;
		ep->sq.rewind = true;
		break;
	case KTCP_REFUSE:
		ktcp_sq_fail(ep, le32_to_cpu(frame->seq),
			     reason == KTCP_NO_RECEIVE ? ENOBUFS : EREMOTEIO,
			     reason);
		break;
	}
	return KTCP_NO_REASON;
}

static enum ktcp_reason ktcp_rx_finish_request(struct ktcp_ep *ep)
{
	const struct ktcp_frame *frame = &ep->rx.frame;
	struct kfi_result result = { .len = le32_to_cpu(frame->len) };

	if (frame->flags & KTCP_F_INVALIDATE) {
		result.flags = KFI_REMOTE_INVALIDATE;
		result.data = le64_to_cpu(frame->key);
		if (!kfi_soft_mr_invalidate_key(&ep->base, result.data))
			return KTCP_NO_ACCESS;
	} else if (frame->flags & KTCP_F_CQ_DATA) {
		result.flags = KFI_REMOTE_CQ_DATA;
		result.data = le64_to_cpu(frame->data);
		if (frame->type == KTCP_WRITE)
			result.flags |= KFI_REMOTE_WRITE;
	}
	ep->rx.expected++;
	if (ep->rx.receive)
		ktcp_rx_complete(ep, &result);
	return KTCP_NO_REASON;
}

static enum ktcp_reason ktcp_rx_finish_frame(struct ktcp_ep *ep)
{
	struct ktcp_rx *rx = &ep->rx;

	rx->header_received = 0;
	if (rx->frame.flags & KTCP_F_ACK_NOW)
		rx->ack_due = true;
	if (rx->frame.type == KTCP_DATA)
		ktcp_sq_finish_read(ep);
	else if (ktcp_is_request(&rx->frame) && !rx->dropped)
		return ktcp_rx_finish_request(ep);
	return KTCP_NO_REASON;
}

static enum ktcp_reason ktcp_rx_header(struct ktcp_ep *ep, struct sk_buff *skb, u32 offset, u32 len)
{
	struct ktcp_rx *rx = &ep->rx;

	if (skb_copy_bits(skb, offset, (void *)&rx->frame + rx->header_received,
			  len))
		return KTCP_MALFORMED;
	rx->header_received += len;
	return rx->header_received == sizeof(rx->frame) ? ktcp_rx_begin_frame(ep) : KTCP_NO_REASON;
}

static enum ktcp_reason ktcp_rx_payload(struct ktcp_ep *ep, struct sk_buff *skb,
					u32 offset, u32 len)
{
	struct ktcp_rx *rx = &ep->rx;
	struct iov_iter iter;
	struct kfi_mr *mr;
	int ret;

	rx->payload_left -= len;
	if (unlikely(rx->dropped))
		return KTCP_NO_REASON;
	if (rx->frame.type == KTCP_WRITE) {
		mr = kfi_soft_mr_begin(&ep->base, &rx->sink, KFI_REMOTE_WRITE, &iter);
		if (unlikely(!mr))
			return KTCP_NO_ACCESS;
		ret = skb_copy_datagram_iter(skb, offset, &iter, len);
		kfi_soft_mr_end(mr, &rx->sink, len);
	} else {
		ret = skb_copy_datagram_iter(skb, offset, &rx->payload, len);
	}
	return ret ? KTCP_MALFORMED : KTCP_NO_REASON;
}

/* Takes the next part of a header or of a payload, and returns its length. */
static u32 ktcp_rx_part(struct ktcp_ep *ep, struct sk_buff *skb, u32 offset, u32 len)
{
	struct ktcp_rx *rx = &ep->rx;
	u32 header_left = sizeof(rx->frame) - rx->header_received;
	enum ktcp_reason reason;

	len = min(len, header_left ?: rx->payload_left);
	if (header_left)
		reason = ktcp_rx_header(ep, skb, offset, len);
	else
		reason = ktcp_rx_payload(ep, skb, offset, len);
	if (!reason && len >= header_left && !rx->payload_left)
		reason = ktcp_rx_finish_frame(ep);
	if (unlikely(reason))
		ktcp_ep_refuse(ep, rx->expected, reason);
	return len;
}

static int ktcp_rx_skb(read_descriptor_t *desc, struct sk_buff *skb,
		       unsigned int offset, size_t len)
{
	struct ktcp_ep *ep = desc->arg.data;
	size_t done = 0;

	while (done < len && !kfi_ep_is_stopping(&ep->base))
		done += ktcp_rx_part(ep, skb, offset + done, len - done);
	desc->count -= min(desc->count, done);
	return done;
}

/* A positive errno, or 0. With TLS, the read or the write that came first has taken it. */
static int ktcp_rx_socket_error(const struct ktcp_ep *ep, int tls_err)
{
	const struct sock *sk = ep->sock->sk;

	if (ktcp_uses_tls(ep))
		return tls_err && tls_err != -ECONNRESET ? -tls_err : -(ep->tx.err ?: tls_err);
	if (READ_ONCE(sk->sk_err) || ep->tx.err)
		return READ_ONCE(sk->sk_err) ?: -ep->tx.err;
	return sk->sk_state == TCP_ESTABLISHED ? 0 : ECONNRESET;
}

/* Goes on later if the budget is spent. Otherwise looks for an error or a disconnect. */
static void ktcp_rx_finish_poll(struct ktcp_ep *ep, const read_descriptor_t *desc, int tls_err)
{
	struct sock *sk = ep->sock->sk;
	int err = ktcp_rx_socket_error(ep, tls_err);

	if (!desc->count) {
		ktcp_worker_kick(&ep->worker);
		return;
	}
	if (kfi_ep_is_stopping(&ep->base))
		return;
	/* tcp_read_sock() would never get past urgent data. EBADMSG is a forged TLS record. */
	if (READ_ONCE(tcp_sk(sk)->urg_data) || err == EBADMSG)
		ktcp_ep_refuse(ep, ep->rx.expected, KTCP_MALFORMED);
	/* TCP gives the latest ICMP error, if any, for a peer that fell silent. */
	else if (err == ETIMEDOUT || err == EHOSTUNREACH || err == ENETUNREACH)
		ktcp_sq_fail(ep, ktcp_sq_oldest_seq(&ep->sq), ETIMEDOUT,
			     KTCP_NO_REASON);
	else if (err)
		ktcp_ep_fail(ep, ECONNRESET, KTCP_NO_REASON);
}

static bool ktcp_rnr_expired(const struct ktcp_ep *ep)
{
	return ep->rx.state == KTCP_RX_RNR &&
	       ep->base.options.rnr_retry != KFI_RNR_RETRY_FOR_EVER &&
	       !READ_ONCE(ep->rq.granted) &&
	       time_after_eq(jiffies, ep->rx.rnr_deadline);
}

void ktcp_rx_poll(struct ktcp_ep *ep)
{
	read_descriptor_t desc = { .arg.data = ep, .count = KTCP_BUDGET };
	struct sock *sk = ep->sock->sk;
	int err;

	if (ktcp_uses_tls(ep)) {
		err = ktcp_tls_read(ep->sock, &desc, ktcp_rx_skb);
		ktcp_rx_finish_poll(ep, &desc, err);
	} else if (ktcp_socket_readable(ep->sock) || ep->tx.err) {
		lock_sock(sk);
		tcp_read_sock(sk, &desc, ktcp_rx_skb);
		ktcp_rx_finish_poll(ep, &desc, 0);
		release_sock(sk);
	}
	if (unlikely(ktcp_rnr_expired(ep)))
		ktcp_ep_refuse(ep, ep->rx.expected, KTCP_NO_RECEIVE);
}
