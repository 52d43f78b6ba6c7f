// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Receives: posting, matching and completion.
 *
 * A request claims its bytes of a receive or MR when it matches. A receive completes only
 * after every request that claimed it. Each further entry, of a multi-receive buffer or an
 * access of a region, needs a CQ reservation; without one the request waits as unexpected.
 *
 * Matching and completing are under the queue's lock, and a rendezvous between them is not.
 * A post needs only that lock, unless it meets an unexpected request, whose lane may be any.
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
static void recv_try_complete(struct rdm_lane *lane, struct rdm_ep *ep, struct rdm_recv *recv)
{
	lockdep_assert_held(&ep->rx.lock);
	if (!recv->closed || recv->users)
		return;
	if (rdm_recv_is_multi(recv))
		recv->last.flags |= KFI_MULTI_RECV;
	if (recv->from)
		rdm_peer_put(ep->port, recv->from);
	rdm_vector_free(&recv->local, &ep->port->vector_pool);
	kfi_slots_put(&ep->rx.slots, &recv->link);
	if (unlikely(recv->bare_release))
		rdm_complete_release(lane, ep, &recv->op);
	else
		rdm_complete(lane, ep, &recv->op, &recv->last);
}

static void recv_cancel(struct rdm_lane *lane, struct rdm_ep *ep, struct rdm_recv *recv)
{
	rdm_posted_remove(recv);
	recv->last = (struct kfi_result){ .err = ECANCELED };
	recv->last.datagram.tag = recv->tag;
	recv->closed = true;
	recv_try_complete(lane, ep, recv);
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
		recv_cancel(in->peer->lane, ep, recv);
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

/* Returns 0; -EACCES to refuse @in; or -ENOMSG or -EAGAIN if it must wait. */
static int claim(struct rdm_in *in)
{
	struct rdm_recv *recv;

	if (in->type != RDM_SEND && !rdm_in_tagged(in))
		return claim_region(in);
	recv = find_recv(in);
	if (recv)
		return claim_recv(in, recv);
	return may_wait(in) ? -ENOMSG : -EACCES;
}

/* Whether a new request must not pass earlier ones that wait for a CQ reservation. */
static bool must_wait_in_line(const struct rdm_in *in, const struct rdm_unexpected *unexpected)
{
	return unlikely(unexpected->cq_full) &&
	       (in->type == RDM_SEND || (!rdm_in_tagged(in) && has_event(in)));
}

/* Returns true if @in has yet to be started. Otherwise it is complete, and freed. */
static bool take_match(struct rdm_in *in)
{
	rdm_unexpected_remove(in);
	if (rdm_in_try_finish(in))
		return false;
	in->ep->rx.serving++;
	return true;
}

/* Starts @in, refuses it, or leaves it unexpected. Returns as claim(). */
static int try_match(struct rdm_in *in)
{
	struct rdm_rx *rx = &in->ep->rx;
	struct rdm_unexpected *unexpected = &rx->unexpected[rdm_in_tagged(in)];
	bool is_new = in->state == RDM_IN_NEW, start = false;
	int ret;

	spin_lock(&rx->lock);
	ret = is_new && must_wait_in_line(in, unexpected) ? -EAGAIN : claim(in);
	if (!ret)
		start = take_match(in);
	else if (is_new && ret != -EACCES)
		rdm_in_defer(in);
	if (ret == -EAGAIN) {
		/* The core does not tell when the consumer reads its CQ, so poll. */
		unexpected->cq_full = true;
		queue_delayed_work(rdm_wq, &rx->retry, 1);
	}
	spin_unlock(&rx->lock);

	if (start)
		rdm_in_start(in);
	else if (ret == -EACCES)
		rdm_in_refuse(in, RDM_REFUSED);
	return ret;
}

/*
 * Matches unexpected requests with the posted receives, oldest first. With @only_for, no
 * other receive can have become a match.
 */
static void rematch(struct rdm_ep *ep, struct rdm_unexpected *unexpected,
		    const struct rdm_recv *only_for)
{
	struct rdm_in *in, *next;

	lockdep_assert_held(&ep->port->lock);
	list_for_each_entry_safe(in, next, &unexpected->list, link) {
		if (try_match(in) == -EAGAIN)
			return;
		if (only_for && list_empty(&only_for->match_link))
			break;
	}
	spin_lock(&ep->rx.lock);
	unexpected->cq_full = false;
	spin_unlock(&ep->rx.lock);
}

static void rdm_rx_retry_work(struct work_struct *work)
{
	struct rdm_ep *ep = container_of(work, struct rdm_ep, rx.retry.work);
	struct rdm_rx *rx = &ep->rx;
	unsigned long irq_flags;

	rdm_port_lock(ep->port, &irq_flags);
	for (int tagged = 0; tagged < ARRAY_SIZE(rx->unexpected); tagged++)
		if (rx->unexpected[tagged].cq_full)
			rematch(ep, &rx->unexpected[tagged], NULL);
	rdm_port_unlock(ep->port, irq_flags);
}

/* Matches a new request with a receive or MR, queues it as unexpected, or refuses it. */
void rdm_arrive(struct rdm_in *in)
{
	if (likely(is_allowed(in)))
		try_match(in);
	else
		rdm_in_refuse(in, RDM_REFUSED);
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
		.datagram.source = READ_ONCE(in->peer->source),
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
	rdm_complete(in->peer->lane, in->ep, &op, &result);
}

static void deliver_to_recv(struct rdm_in *in)
{
	struct rdm_recv *recv = in->recv;
	struct kfi_result earlier, *result;
	struct kfi_pending op;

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
		rdm_complete(in->peer->lane, in->ep, &op, result);
	}
	if (in->closes_recv) {
		recv->closed = true;
		recv->bare_release = result == &earlier;
	}
	recv->users--;
	recv_try_complete(in->peer->lane, in->ep, recv);
}

/* Writes the completion of a matched request, and releases its receive or MR. */
void rdm_deliver(struct rdm_in *in)
{
	lockdep_assert_held(&in->ep->rx.lock);
	if (in->type != RDM_SEND && !in->err)
		kfi_ep_count_access(&in->ep->base, access_for(in), in->want);
	if (in->recv)
		deliver_to_recv(in);
	else
		deliver_access(in);
}

/* Fills in what matching needs of the next free slot, and returns that or an ERR_PTR(). */
static struct rdm_recv *describe_recv(struct rdm_ep *ep, const struct kfi_xfer *xfer,
				      struct rdm_peer *from)
{
	struct rdm_recv *recv = kfi_slots_next(&ep->rx.slots);

	lockdep_assert_held(&ep->rx.lock);
	if (unlikely(!ep->live))
		return ERR_PTR(-ENOTCONN);
	if (!recv)
		return ERR_PTR(-EAGAIN);
	recv->op = xfer->op;
	recv->tag = xfer->tag;
	recv->ignore = xfer->ignore;
	recv->from = from;
	return recv;
}

/* Takes the slot that describe_recv() gave, and posts it. */
static int post_recv(struct rdm_ep *ep, struct rdm_recv *recv, const struct kfi_xfer *xfer)
{
	int ret = rdm_vector_save(&recv->local, &ep->port->vector_pool, xfer);
	struct rdm_rx *rx = &ep->rx;

	if (ret < 0)
		return ret;
	kfi_slots_take(&rx->slots, &ep->base.rx);
	recv->filled = 0;
	recv->closed = false;
	recv->bare_release = false;
	rx->unexpected[rdm_recv_tagged(recv)].draining = false;
	rdm_posted_add(rx, recv);
	return 0;
}

/* Gives -EEXIST, with nothing done, if an unexpected request may be waiting for it. */
static int post_unless_awaited(struct rdm_ep *ep, const struct kfi_xfer *xfer,
			       struct rdm_peer *from)
{
	struct rdm_unexpected *unexpected = &ep->rx.unexpected[!!(xfer->op.flags & KFI_TAGGED)];
	unsigned long irq_flags;
	struct rdm_recv *recv;
	int ret;

	spin_lock_irqsave(&ep->rx.lock, irq_flags);
	recv = describe_recv(ep, xfer, from);
	if (IS_ERR(recv))
		ret = PTR_ERR(recv);
	else if (!list_empty(&unexpected->list) &&
		 (unexpected->cq_full || rdm_unexpected_find(&ep->rx, recv)))
		ret = -EEXIST;
	else
		ret = post_recv(ep, recv, xfer);
	spin_unlock_irqrestore(&ep->rx.lock, irq_flags);
	return ret;
}

static int post_and_match(struct rdm_ep *ep, const struct kfi_xfer *xfer, struct rdm_peer *from)
{
	struct rdm_unexpected *unexpected = &ep->rx.unexpected[!!(xfer->op.flags & KFI_TAGGED)];
	bool takes_one = !(xfer->op.flags & KFI_MULTI_RECV) && !unexpected->cq_full;
	struct rdm_in *in = NULL;
	struct rdm_recv *recv;
	bool start;
	int ret;

	lockdep_assert_held(&ep->port->lock);
	spin_lock(&ep->rx.lock);
	recv = describe_recv(ep, xfer, from);
	ret = IS_ERR(recv) ? PTR_ERR(recv) : post_recv(ep, recv, xfer);
	if (!ret && takes_one)
		in = rdm_unexpected_find(&ep->rx, recv);
	/* A plain receive needs no CQ reservation, so the claim succeeds. */
	start = in && !claim_recv(in, recv) && take_match(in);
	spin_unlock(&ep->rx.lock);

	if (start)
		rdm_in_start(in);
	else if (!ret && !takes_one)
		rematch(ep, unexpected, unexpected->cq_full ? NULL : recv);
	return ret;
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
	struct rdm_peer *from = NULL;
	unsigned long irq_flags;

	if (unlikely(ret))
		return ret;
	if ((base->caps & KFI_DIRECTED_RECV) && xfer->peer != KFI_ADDR_UNSPEC) {
		from = rdm_peer_of(ep->port, xfer->peer);
		if (!from)
			return kfi_ep_is_stopping(base) ? -ENOTCONN : -EINVAL;
	}
	ret = post_unless_awaited(ep, xfer, from);
	if (ret == -EEXIST) {
		rdm_port_lock(ep->port, &irq_flags);
		ret = post_and_match(ep, xfer, from);
		rdm_port_unlock(ep->port, irq_flags);
	}
	if (ret && from)
		rdm_peer_put(ep->port, from);
	return ret;
}

int rdm_cancel(struct kfi_ep *base, void *context)
{
	struct rdm_ep *ep = rdm_ep_of(base);
	unsigned long irq_flags;
	struct rdm_lane *lane;
	struct rdm_recv *recv;
	int ret = -ENOENT;

	if (!ep->rx.slots.memory)
		return ret;
	lane = rdm_lane_of_context(ep->port, base->index);
	spin_lock_irqsave(&lane->lock, irq_flags);
	spin_lock(&ep->rx.lock);
	list_for_each_entry(recv, &ep->rx.posted, link)
		if (recv->op.context == context) {
			if (rdm_recv_is_multi(recv))
				ep->rx.unexpected[rdm_recv_tagged(recv)].draining = true;
			recv_cancel(lane, ep, recv);
			ret = 0;
			break;
		}
	spin_unlock(&ep->rx.lock);
	rdm_lane_flush(lane);
	spin_unlock_irqrestore(&lane->lock, irq_flags);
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

	lockdep_assert_held(&ep->port->lock);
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
	spin_lock(&rx->lock);
	while (!list_empty(&rx->posted))
		recv_cancel(ep->port->lanes, ep,
			    list_first_entry(&rx->posted, struct rdm_recv, link));
	spin_unlock(&rx->lock);
}
