// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Receives: posting, matching and completion.
 *
 * A request claims its bytes of a receive or MR when it matches. A receive completes only
 * after every request that claimed it. Each further entry, of a multi-receive buffer or an
 * access of a region, needs a CQ reservation; without one the request waits as unexpected.
 */
#define pr_fmt(fmt) "kfi_rdm: " fmt

#include <linux/slab.h>
#include "port.h"

/* With selective completion, a multi-receive buffer may report only its release. */
static bool reports_messages(const struct rdm_recv *recv)
{
	return !rdm_recv_is_multi(recv) || (recv->op.flags & KFI_COMPLETION);
}

/* Whether a request's result is its receive's last completion, and so needs no reservation. */
static bool shares_last_entry(const struct rdm_in *in, const struct rdm_recv *recv)
{
	return in->closes_recv && reports_messages(recv);
}

/* Whether an access of a region gives an entry. */
static bool has_event(const struct rdm_in *in)
{
	return (in->flags & RDM_DATA) || (in->ep->base.caps & KFI_RMA_EVENT);
}

/* The last completion releases the buffer, so it must follow all others. */
static void recv_try_complete(struct rdm_ep *ep, struct rdm_recv *recv)
{
	if (!recv->closed || recv->users)
		return;
	if (rdm_recv_is_multi(recv))
		recv->last.flags |= KFI_MULTI_RECV;
	if (recv->from)
		rdm_peer_put(ep->port, recv->from);
	rdm_vector_free(&recv->local, &ep->port->vector_pool);
	kfi_slots_put(&ep->rx.slots, &recv->link);
	if (unlikely(recv->bare_release))
		rdm_complete_release(ep, &recv->op);
	else
		rdm_complete(ep, &recv->op, &recv->last);
}

static void recv_cancel(struct rdm_ep *ep, struct rdm_recv *recv)
{
	rdm_posted_remove(recv);
	recv->last = (struct kfi_result){ .err = ECANCELED };
	recv->last.datagram.tag = recv->tag;
	recv->closed = true;
	recv_try_complete(ep, recv);
}

/*
 * Returns the receive for @in, or NULL. A partly filled multi-receive buffer that is too short
 * for it is released, since its consumer may post no other until then.
 */
static struct rdm_recv *find_recv(struct rdm_in *in)
{
	struct rdm_ep *ep = in->ep;
	struct rdm_recv *recv;

	while ((recv = rdm_posted_find(&ep->rx, in))) {
		if (!recv->filled || in->len <= recv->local.buf.len - recv->filled)
			break;
		/* kfilnd stops the machine on a successful entry without a message. */
		recv->bare_release = !rdm_is_unmanaged(ep);
		recv_cancel(ep, recv);
	}
	return recv;
}

/* Returns -EAGAIN if it needs a CQ reservation and gets none. */
static int claim_recv(struct rdm_in *in, struct rdm_recv *recv)
{
	const struct kfi_buf *buf = &recv->local.buf;
	struct rdm_ep *ep = in->ep;
	size_t left;

	in->base = in->type == RDM_SEND ? recv->filled : min_t(u64, in->addr, buf->len);
	in->want = min_t(size_t, in->len, buf->len - in->base);
	left = buf->len - in->base - in->want;
	in->closes_recv = !rdm_recv_is_multi(recv) || !left || left < READ_ONCE(ep->min_multi_recv);
	if (!shares_last_entry(in, recv) && !kfi_ep_reserve_entry(&ep->base))
		return -EAGAIN;
	if (in->closes_recv)
		rdm_posted_remove(recv);
	in->recv = recv;
	in->buf = buf;
	recv->filled += in->want;
	recv->users++;
	return 0;
}

static u64 access_for(const struct rdm_in *in)
{
	return in->type == RDM_READ ? KFI_REMOTE_READ : KFI_REMOTE_WRITE;
}

static int claim_region(struct rdm_in *in)
{
	struct rdm_ep *ep = in->ep;
	struct rdm_region *region;

	region = rdm_region_get(ep->base.domain, in->key, access_for(in), in->addr, in->len);
	if (!region)
		return -EACCES;
	if (has_event(in) && !kfi_ep_reserve_entry(&ep->base)) {
		rdm_region_put(region);
		return -EAGAIN;
	}
	in->region = region;
	in->buf = &region->buf;
	in->base = region->offset + in->addr;
	in->want = in->len;
	return 0;
}

static bool is_allowed(const struct rdm_in *in)
{
	const struct kfi_ep *ep = &in->ep->base;
	u64 needed;

	if (in->type == RDM_SEND)
		needed = KFI_RECV | (rdm_in_tagged(in) ? KFI_TAGGED : KFI_MSG);
	else
		needed = access_for(in) | (rdm_in_tagged(in) ? KFI_TAGGED_RMA : KFI_RMA);
	return !(needed & ~ep->caps) && (ep->rx.has_cq || !(in->flags & RDM_DATA));
}

/*
 * kfilnd's tags name buffers, and are reused. An unexpected message would match the receive of
 * a later transfer.
 */
static bool may_wait(const struct rdm_in *in)
{
	return in->type == RDM_SEND && !(rdm_in_tagged(in) && rdm_is_unmanaged(in->ep));
}

/* Returns 0 if @in has started or was refused; -ENOMSG or -EAGAIN if it must wait. */
static int try_match(struct rdm_in *in)
{
	struct rdm_recv *recv;
	int ret;

	if (in->type != RDM_SEND && !rdm_in_tagged(in)) {
		ret = claim_region(in);
	} else {
		recv = find_recv(in);
		if (recv)
			ret = claim_recv(in, recv);
		else
			ret = may_wait(in) ? -ENOMSG : -EACCES;
	}
	if (!ret)
		rdm_in_start(in);
	else if (ret == -EACCES)
		rdm_in_refuse(in, RDM_REFUSED);
	return ret == -EACCES ? 0 : ret;
}

/* The core does not tell when the consumer reads its CQ, so poll. */
static void retry_when_cq_full(struct rdm_rx *rx, struct rdm_unexpected *unexpected)
{
	unexpected->cq_full = true;
	queue_delayed_work(rdm_wq, &rx->retry, 1);
}

/*
 * Matches unexpected requests with the posted receives, oldest first. With @only_for, no
 * other receive can have become a match.
 */
static void rematch(struct rdm_rx *rx, struct rdm_unexpected *unexpected,
		    const struct rdm_recv *only_for)
{
	struct rdm_in *in, *next;

	unexpected->cq_full = false;
	list_for_each_entry_safe(in, next, &unexpected->list, link) {
		if (try_match(in) == -EAGAIN) {
			retry_when_cq_full(rx, unexpected);
			break;
		}
		if (only_for && list_empty(&only_for->match_link))
			break;
	}
}

static void rdm_rx_retry_work(struct work_struct *work)
{
	struct rdm_ep *ep = container_of(work, struct rdm_ep, rx.retry.work);
	struct rdm_rx *rx = &ep->rx;

	spin_lock_irq(&ep->port->lock);
	for (int tagged = 0; tagged < ARRAY_SIZE(rx->unexpected); tagged++)
		if (rx->unexpected[tagged].cq_full)
			rematch(rx, &rx->unexpected[tagged], NULL);
	rdm_port_flush(ep->port);
	spin_unlock_irq(&ep->port->lock);
}

/* Whether @in must not pass earlier requests that still wait for a CQ reservation. */
static bool must_wait_in_line(struct rdm_in *in, struct rdm_unexpected *unexpected)
{
	if (likely(!unexpected->cq_full) ||
	    (in->type != RDM_SEND && (rdm_in_tagged(in) || !has_event(in))))
		return false;
	rematch(&in->ep->rx, unexpected, NULL);
	return unexpected->cq_full;
}

/* Matches a new request with a receive or MR, queues it as unexpected, or refuses it. */
void rdm_arrive(struct rdm_in *in)
{
	struct rdm_rx *rx = &in->ep->rx;
	struct rdm_unexpected *unexpected = &rx->unexpected[rdm_in_tagged(in)];
	int ret;

	if (unlikely(!is_allowed(in))) {
		rdm_in_refuse(in, RDM_REFUSED);
		return;
	}
	ret = must_wait_in_line(in, unexpected) ? -EAGAIN : try_match(in);
	if (ret)
		rdm_in_defer(in);
	if (ret == -EAGAIN)
		retry_when_cq_full(rx, unexpected);
}

static void *address_in(const struct kfi_buf *buf, size_t offset)
{
	struct kfi_buf_iter iter = kfi_buf_start(buf, 0);
	struct kfi_piece piece;

	if (buf->type == KFI_KVEC)
		return buf->kvec->iov_base + offset;
	return kfi_buf_next(&iter, &piece) > 0 && piece.virt ? piece.virt + offset : NULL;
}

static void fill_result(const struct rdm_in *in, struct kfi_result *result)
{
	*result = (struct kfi_result){
		.err = in->err,
		.prov_errno = in->prov_errno,
		.datagram.source = rdm_peer_source(in->peer),
	};
	if (in->flags & RDM_DATA) {
		result->flags = KFI_REMOTE_CQ_DATA;
		result->data = in->data;
	}
	if (in->err)
		return;
	result->len = in->want;
	result->datagram.olen = in->len - in->want;
	if (result->datagram.olen)
		result->err = EMSGSIZE;
}

static void deliver_access(struct rdm_in *in)
{
	const struct kfi_pending op = { .flags = KFI_RECV | KFI_OP_UNSOLICITED };
	struct kfi_result result;

	rdm_region_put(in->region);
	if (!has_event(in))
		return;
	if (in->err) {
		kfi_ep_unreserve_entry(&in->ep->base);
		return;
	}
	fill_result(in, &result);
	result.flags |= KFI_RMA | access_for(in);
	if (!(in->flags & RDM_DATA))
		result.len = 0;
	rdm_complete(in->ep, &op, &result);
}

/* Writes the completion of a matched request, and releases its receive or MR. */
void rdm_deliver(struct rdm_in *in)
{
	struct rdm_recv *recv = in->recv;
	struct kfi_result earlier, *result;
	struct kfi_pending op;

	if (in->type != RDM_SEND && !in->err)
		kfi_ep_count_access(&in->ep->base, access_for(in), in->want);
	if (!recv) {
		deliver_access(in);
		return;
	}
	result = shares_last_entry(in, recv) ? &recv->last : &earlier;
	fill_result(in, result);
	result->datagram.tag = in->key;
	if (in->type != RDM_SEND)
		result->flags |= KFI_RMA | (in->type == RDM_READ ? KFI_READ : KFI_WRITE);
	if (rdm_recv_is_multi(recv))
		result->datagram.buf = address_in(in->buf, in->base);

	if (result == &earlier) {
		op = recv->op;
		op.flags &= ~KFI_OP_COMPLETION;
		op.flags |= reports_messages(recv) ? KFI_OP_UNSOLICITED : 0;
		rdm_complete(in->ep, &op, result);
	}
	if (in->closes_recv) {
		recv->closed = true;
		recv->bare_release = result == &earlier;
	}
	recv->users--;
	recv_try_complete(in->ep, recv);
}

static void match_or_queue_recv(struct rdm_rx *rx, struct rdm_recv *recv)
{
	struct rdm_unexpected *unexpected = &rx->unexpected[rdm_recv_tagged(recv)];
	struct rdm_in *in;

	unexpected->draining = false;
	if (rdm_recv_is_multi(recv) || unexpected->cq_full) {
		rdm_posted_add(rx, recv);
		rematch(rx, unexpected, unexpected->cq_full ? NULL : recv);
		return;
	}
	in = rdm_unexpected_find(rx, recv);
	if (!in)
		rdm_posted_add(rx, recv);
	else if (!claim_recv(in, recv))
		rdm_in_start(in);
}

static int post_recv(struct rdm_ep *ep, const struct kfi_xfer *xfer)
{
	struct kfi_ep *base = &ep->base;
	struct rdm_peer *from = NULL;
	struct rdm_rx *rx = &ep->rx;
	struct rdm_recv *recv;
	int ret;

	if (unlikely(!ep->live))
		return -ENOTCONN;
	if ((base->caps & KFI_DIRECTED_RECV) && xfer->peer != KFI_ADDR_UNSPEC) {
		from = rdm_peer_of(ep->port, xfer->peer);
		if (!from)
			return -EINVAL;
	}
	recv = kfi_slots_next(&rx->slots);
	if (!recv)
		return -EAGAIN;
	ret = rdm_vector_save(&recv->local, &ep->port->vector_pool, xfer);
	if (ret < 0)
		return ret;

	kfi_slots_take(&rx->slots, &base->rx);
	INIT_LIST_HEAD(&recv->link);
	INIT_LIST_HEAD(&recv->match_link);
	recv->op = xfer->op;
	recv->tag = xfer->tag;
	recv->ignore = xfer->ignore;
	recv->from = from;
	if (from)
		from->refs++;
	recv->filled = 0;
	recv->closed = false;
	recv->bare_release = false;
	match_or_queue_recv(rx, recv);
	return 0;
}

/* Packing messages end to end needs a buffer that has one address. */
static int check_receive(const struct kfi_ep *ep, const struct kfi_xfer *xfer)
{
	if (xfer->op.flags & KFI_MSG & ~ep->caps)
		return -EOPNOTSUPP;
	if ((xfer->op.flags & KFI_MULTI_RECV) && rdm_buf_segments(&xfer->buf) > 1)
		return -EINVAL;
	return 0;
}

int rdm_receive(struct kfi_ep *base, const struct kfi_xfer *xfer)
{
	struct rdm_ep *ep = rdm_ep_of(base);
	int ret = check_receive(base, xfer);
	unsigned long irq_flags;
	u32 unexpected;

	if (unlikely(ret))
		return ret;
	spin_lock_irqsave(&ep->port->lock, irq_flags);
	unexpected = ep->port->status.early_messages;
	ret = post_recv(ep, xfer);
	/* Otherwise a handler's receive would send the answers ahead of its reply. */
	if (ep->port->status.early_messages != unexpected)
		rdm_port_flush(ep->port);
	spin_unlock_irqrestore(&ep->port->lock, irq_flags);
	return ret;
}

int rdm_cancel(struct kfi_ep *base, void *context)
{
	struct rdm_ep *ep = rdm_ep_of(base);
	unsigned long irq_flags;
	struct rdm_recv *recv;
	int ret = -ENOENT;

	if (!ep->rx.slots.memory)
		return ret;
	spin_lock_irqsave(&ep->port->lock, irq_flags);
	list_for_each_entry(recv, &ep->rx.posted, link)
		if (recv->op.context == context) {
			if (rdm_recv_is_multi(recv))
				ep->rx.unexpected[rdm_recv_tagged(recv)].draining = true;
			recv_cancel(ep, recv);
			ret = 0;
			break;
		}
	rdm_port_flush(ep->port);
	spin_unlock_irqrestore(&ep->port->lock, irq_flags);
	return ret;
}

int rdm_rx_init(struct rdm_ep *ep)
{
	struct rdm_rx *rx = &ep->rx;

	if (!rx->buckets && rdm_match_init(rx, ep->base.rx.size))
		return -ENOMEM;
	INIT_DELAYED_WORK(&rx->retry, rdm_rx_retry_work);
	return kfi_slots_init(&rx->slots, &ep->base.rx, sizeof(struct rdm_recv));
}

/* Flushes posted receives and unexpected messages, for an endpoint that closes. */
void rdm_rx_empty(struct rdm_ep *ep)
{
	struct rdm_rx *rx = &ep->rx;
	struct rdm_in *in, *next;
	u32 dropped = 0;
	int tagged;

	for (tagged = 0; tagged < ARRAY_SIZE(rx->unexpected); tagged++)
		list_for_each_entry_safe(in, next, &rx->unexpected[tagged].list, link) {
			dropped += in->buffered;
			rdm_in_refuse(in, RDM_CLOSING);
		}
	if (dropped) {
		kfi_device_count(ep->base.domain->device, RDM_DROPPED_MESSAGES, dropped);
		pr_warn_ratelimited("%pISpc closes with %u unreceived messages whose sends succeeded\n",
				    &ep->port->addr, dropped);
	}
	while (!list_empty(&rx->posted))
		recv_cancel(ep, list_first_entry(&rx->posted, struct rdm_recv, link));
}
