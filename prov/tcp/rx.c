// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reading frames from the socket, and carrying them out.
 *
 * Nothing here trusts the peer or allocates. A payload goes straight to a posted
 * receive, to a region, to the buffer of a read, or nowhere. The socket is
 * always drained, so a message without a receive holds up only the requests
 * behind it: those are dropped, and the peer repeats them when told to resume.
 */
#include "endpoint.h"

/* What one repeat stands for where KFI_OPT_RNR_RETRY limits them. */
#define RNR_INTERVAL_MS	10

static bool is_request(const struct ktcp_frame *frame)
{
	return frame->type <= KTCP_READ;
}

static bool is_well_formed(const struct ktcp_frame *frame)
{
	u32 len = le32_to_cpu(frame->len);
	u8 flags = frame->flags & ~KTCP_F_ACK_NOW;

	if (len > KTCP_MAX_LEN || (frame->reason && frame->type != KTCP_REFUSE))
		return false;
	switch (frame->type) {
	case KTCP_SEND:
		return !flags || flags == KTCP_F_CQ_DATA || flags == KTCP_F_REVOKE;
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

static struct kfi_soft_access access_of(const struct ktcp_frame *frame)
{
	return (struct kfi_soft_access){
		.key = le64_to_cpu(frame->key),
		.addr = le64_to_cpu(frame->addr),
		.len = le32_to_cpu(frame->len),
	};
}

static void end_receive(struct ktcp_ep *ep, const struct kfi_result *result)
{
	kfi_soft_rx_complete(&ep->rq, ep->rx.receive, result);
	ep->rx.receive = NULL;
	ep->completed = true;
}

/* These return why the frame is refused, or KTCP_NO_REASON. */
static enum ktcp_reason take_receive(struct ktcp_ep *ep)
{
	size_t retries = ep->base.options.rnr_retry;
	struct ktcp_rx *rx = &ep->rx;

	rx->receive = kfi_soft_rx_take(&ep->rq);
	if (likely(rx->receive))
		return KTCP_NO_REASON;
	ktcp_count(ep->base.domain->device, KTCP_RECEIVE_WAITS);
	if (!retries)
		return KTCP_NO_RECEIVE;
	rx->state = KTCP_RX_STARVED;
	rx->dropped = true;
	if (retries != KFI_RNR_RETRY_FOR_EVER) {
		rx->patience = jiffies + msecs_to_jiffies(retries * RNR_INTERVAL_MS);
		ktcp_worker_kick_at(&ep->worker, rx->patience);
	}
	return KTCP_NO_REASON;
}

static enum ktcp_reason begin_send(struct ktcp_ep *ep)
{
	enum ktcp_reason reason = take_receive(ep);
	struct ktcp_rx *rx = &ep->rx;

	if (unlikely(!rx->receive))
		return reason;
	if (unlikely(rx->payload_left > rx->receive->buf.len)) {
		/* First, so that whoever sees the entry finds the connection over. */
		ktcp_ep_refuse(ep, rx->expected, KTCP_TOO_LONG);
		end_receive(ep, &(struct kfi_result){ EMSGSIZE, KTCP_TOO_LONG });
		return KTCP_TOO_LONG;
	}
	kfi_buf_to_iov_iter(&rx->receive->buf, ITER_DEST, &rx->payload);
	return KTCP_NO_REASON;
}

/* Each copy checks its access, so this need only keep a receive from waste. */
static enum ktcp_reason begin_write(struct ktcp_ep *ep)
{
	struct ktcp_rx *rx = &ep->rx;

	rx->sink = access_of(&rx->frame);
	if (!(rx->frame.flags & KTCP_F_CQ_DATA))
		return KTCP_NO_REASON;
	if (!kfi_soft_mr_allows(&ep->base, &rx->sink, KFI_REMOTE_WRITE))
		return KTCP_NO_ACCESS;
	return take_receive(ep);
}

static enum ktcp_reason begin_read(struct ktcp_ep *ep)
{
	struct ktcp_rx *rx = &ep->rx;
	struct ktcp_answer answer = { access_of(&rx->frame), rx->expected };

	if (kfifo_len(&rx->answers) >= ep->base.options.read_depth_in)
		return KTCP_MALFORMED;
	if (!kfi_soft_mr_allows(&ep->base, &answer.source, KFI_REMOTE_READ))
		return KTCP_NO_ACCESS;
	kfifo_put(&rx->answers, answer);
	return KTCP_NO_REASON;
}

static enum ktcp_reason begin_request(struct ktcp_ep *ep)
{
	struct ktcp_rx *rx = &ep->rx;
	u32 seq = le32_to_cpu(rx->frame.seq);

	if (unlikely(seq != rx->expected)) {
		rx->dropped = rx->state != KTCP_RX_FLOWING &&
			      after(seq, rx->expected);
		return rx->dropped ? KTCP_NO_REASON : KTCP_MALFORMED;
	}
	if (unlikely(rx->state == KTCP_RX_STARVED))
		return KTCP_MALFORMED;
	rx->state = KTCP_RX_FLOWING;
	if (rx->frame.type == KTCP_SEND)
		return begin_send(ep);
	return rx->frame.type == KTCP_WRITE ? begin_write(ep) : begin_read(ep);
}

static enum ktcp_reason begin_data(struct ktcp_ep *ep)
{
	struct ktcp_rx *rx = &ep->rx;
	struct ktcp_op *read;

	read = ktcp_sq_answered_read(&ep->sq, le32_to_cpu(rx->frame.seq));
	if (!read || read->buf.len != rx->payload_left)
		return KTCP_MALFORMED;
	kfi_buf_to_iov_iter(&read->buf, ITER_DEST, &rx->payload);
	return KTCP_NO_REASON;
}

static enum ktcp_reason begin_frame(struct ktcp_ep *ep)
{
	const struct ktcp_frame *frame = &ep->rx.frame;
	u16 reason = le16_to_cpu(frame->reason);

	if (unlikely(!is_well_formed(frame) ||
		     !ktcp_sq_acknowledge(ep, le32_to_cpu(frame->ack))))
		return KTCP_MALFORMED;
	ep->rx.dropped = false;
	ep->rx.payload_left = frame->type == KTCP_READ ? 0 :
							 le32_to_cpu(frame->len);
	if (is_request(frame))
		return begin_request(ep);

	switch (frame->type) {
	case KTCP_DATA:
		return begin_data(ep);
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

static enum ktcp_reason end_request(struct ktcp_ep *ep)
{
	const struct ktcp_frame *frame = &ep->rx.frame;
	struct kfi_result result = { .len = le32_to_cpu(frame->len) };

	if (frame->flags & KTCP_F_REVOKE) {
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
		end_receive(ep, &result);
	return KTCP_NO_REASON;
}

static enum ktcp_reason end_frame(struct ktcp_ep *ep)
{
	struct ktcp_rx *rx = &ep->rx;

	rx->header_received = 0;
	if (rx->frame.flags & KTCP_F_ACK_NOW)
		rx->ack_due = true;
	if (rx->frame.type == KTCP_DATA)
		ktcp_sq_end_read(ep);
	else if (is_request(&rx->frame) && !rx->dropped)
		return end_request(ep);
	return KTCP_NO_REASON;
}

static enum ktcp_reason take_header(struct ktcp_ep *ep, struct sk_buff *skb,
				    u32 offset, u32 len)
{
	struct ktcp_rx *rx = &ep->rx;

	if (skb_copy_bits(skb, offset, (void *)&rx->frame + rx->header_received,
			  len))
		return KTCP_MALFORMED;
	rx->header_received += len;
	return rx->header_received == sizeof(rx->frame) ? begin_frame(ep) :
							  KTCP_NO_REASON;
}

static enum ktcp_reason take_payload(struct ktcp_ep *ep, struct sk_buff *skb,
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
static u32 take_part(struct ktcp_ep *ep, struct sk_buff *skb, u32 offset, u32 len)
{
	struct ktcp_rx *rx = &ep->rx;
	u32 header_left = sizeof(rx->frame) - rx->header_received;
	enum ktcp_reason reason;

	len = min(len, header_left ?: rx->payload_left);
	reason = header_left ? take_header(ep, skb, offset, len) :
			       take_payload(ep, skb, offset, len);
	if (!reason && len >= header_left && !rx->payload_left)
		reason = end_frame(ep);
	if (unlikely(reason))
		ktcp_ep_refuse(ep, rx->expected, reason);
	return len;
}

static int take_skb(read_descriptor_t *desc, struct sk_buff *skb,
		    unsigned int offset, size_t len)
{
	struct ktcp_ep *ep = desc->arg.data;
	size_t done = 0;

	while (done < len && !kfi_ep_is_stopping(&ep->base))
		done += take_part(ep, skb, offset + done, len - done);
	desc->count -= min(desc->count, done);
	return done;
}

/* For a socket that has been read to its present end. */
static void check_socket(struct ktcp_ep *ep, struct sock *sk)
{
	int err = READ_ONCE(sk->sk_err) ?: -ep->tx.err;

	/* tcp_read_sock() would never get past urgent data. */
	if (tcp_sk(sk)->urg_data)
		ktcp_ep_refuse(ep, ep->rx.expected, KTCP_MALFORMED);
	/* TCP gives the latest ICMP error, if any, for a peer that fell silent. */
	else if (err == ETIMEDOUT || err == EHOSTUNREACH || err == ENETUNREACH)
		ktcp_sq_fail(ep, ktcp_sq_oldest_seq(&ep->sq), ETIMEDOUT,
			     KTCP_NO_REASON);
	else if (err || sk->sk_state != TCP_ESTABLISHED)
		ktcp_ep_fail(ep, ECONNRESET, KTCP_NO_REASON);
}

static bool has_starved(const struct ktcp_ep *ep)
{
	return ep->rx.state == KTCP_RX_STARVED &&
	       ep->base.options.rnr_retry != KFI_RNR_RETRY_FOR_EVER &&
	       !READ_ONCE(ep->rq.granted) &&
	       time_after_eq(jiffies, ep->rx.patience);
}

void ktcp_rx_turn(struct ktcp_ep *ep)
{
	read_descriptor_t desc = { .arg.data = ep, .count = KTCP_TURN };
	struct sock *sk = ep->sock->sk;

	if (ktcp_socket_has_news(ep->sock) || ep->tx.err) {
		lock_sock(sk);
		tcp_read_sock(sk, &desc, take_skb);
		if (!desc.count)
			ktcp_worker_kick(&ep->worker);
		else if (!kfi_ep_is_stopping(&ep->base))
			check_socket(ep, sk);
		release_sock(sk);
	}
	if (unlikely(has_starved(ep)))
		ktcp_ep_refuse(ep, ep->rx.expected, KTCP_NO_RECEIVE);
}
