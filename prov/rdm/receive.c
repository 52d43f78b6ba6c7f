// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Receives: posting them, giving them to requests, and their completions. */
#define pr_fmt(fmt) "kfi_rdm: " fmt

#include <linux/slab.h>
#include "port.h"

static bool is_multi(const struct rdm_recv *recv)
{
	return recv->op.flags & KFI_MULTI_RECV;
}

/* Its last entry gives the buffer back, so that comes after all others. */
static void settle(struct rdm_ep *ep, struct rdm_recv *recv)
{
	if (!recv->closed || recv->users)
		return;
	if (is_multi(recv))
		recv->last.flags |= KFI_MULTI_RECV;
	if (recv->from)
		rdm_peer_put(ep->port, recv->from);
	rdm_vector_drop(&recv->local, &ep->port->vector_pool);
	kfi_slots_put(&ep->rx.slots, &recv->link);
	if (unlikely(recv->bare_release))
		rdm_complete_release(ep, &recv->op);
	else
		rdm_complete(ep, &recv->op, &recv->last);
}

static void cancel(struct rdm_ep *ep, struct rdm_recv *recv)
{
	rdm_posted_remove(recv);
	recv->last = (struct kfi_result){ .err = ECANCELED };
	recv->last.datagram.tag = recv->tag;
	recv->closed = true;
	settle(ep, recv);
}

/*
 * Returns the receive for @in, or NULL. A partly filled multi-receive buffer that
 * is too short for it goes back, since its consumer may post no other until then.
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
		cancel(ep, recv);
	}
	return recv;
}

/* Returns -EAGAIN if the completion queue has no room for one more entry. */
static int claim_recv(struct rdm_in *in, struct rdm_recv *recv)
{
	const struct kfi_buf *buf = &recv->local.buf;
	struct rdm_ep *ep = in->ep;
	size_t left;

	in->base = in->type == RDM_SEND ? recv->filled :
					  min_t(u64, in->addr, buf->len);
	in->want = min_t(size_t, in->len, buf->len - in->base);
	left = buf->len - in->base - in->want;
	in->closes_recv = !is_multi(recv) || !left ||
			  left < READ_ONCE(ep->min_multi_recv);
	if (in->closes_recv)
		rdm_posted_remove(recv);
	else if (!kfi_ep_reserve_entry(&ep->base))
		return -EAGAIN;
	in->recv = recv;
	in->buf = buf;
	recv->filled += in->want;
	recv->users++;
	return 0;
}

static u64 right_for(const struct rdm_in *in)
{
	return in->type == RDM_READ ? KFI_REMOTE_READ : KFI_REMOTE_WRITE;
}

static int claim_region(struct rdm_in *in)
{
	struct rdm_ep *ep = in->ep;
	struct rdm_region *region;

	region = rdm_region_get(ep->base.domain, in->key, right_for(in), in->addr,
				in->len);
	if (!region)
		return -EACCES;
	if ((in->flags & RDM_DATA) && !kfi_ep_reserve_entry(&ep->base)) {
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
		needed = right_for(in) | (rdm_in_tagged(in) ? KFI_TAGGED_RMA : KFI_RMA);
	return !(needed & ~ep->caps) && (ep->rx.has_cq || !(in->flags & RDM_DATA));
}

/*
 * kfilnd's tags name buffers, and come round again. A message that waited would
 * take the place of a later transfer.
 */
static bool may_wait(const struct rdm_in *in)
{
	return in->type == RDM_SEND && !(rdm_in_tagged(in) && rdm_is_unmanaged(in->ep));
}

/* Returns 0 if @in has started or ended; -ENOMSG or -EAGAIN if it must wait. */
static int try_match(struct rdm_in *in)
{
	struct rdm_recv *recv;
	int ret;

	if (in->type != RDM_SEND && !rdm_in_tagged(in)) {
		ret = claim_region(in);
	} else {
		recv = find_recv(in);
		ret = recv ? claim_recv(in, recv) : may_wait(in) ? -ENOMSG : -EACCES;
	}
	if (!ret)
		rdm_in_start(in);
	else if (ret == -EACCES)
		rdm_in_refuse(in, RDM_REFUSED);
	return ret == -EACCES ? 0 : ret;
}

/* Nothing tells when the consumer reads its queue, so this looks again soon. */
static void starve(struct rdm_rx *rx)
{
	rx->starved = true;
	queue_delayed_work(rdm_wq, &rx->retry, 1);
}

/*
 * Offers the untagged early requests to the posted receives, oldest first. With
 * @only_for, no other receive can have become a match.
 */
static void rematch(struct rdm_rx *rx, const struct rdm_recv *only_for)
{
	struct rdm_in *in, *next;

	rx->starved = false;
	list_for_each_entry_safe(in, next, &rx->early[false], link) {
		if (try_match(in) == -EAGAIN) {
			starve(rx);
			break;
		}
		if (only_for && list_empty(&only_for->match_link))
			break;
	}
}

static void retry_work(struct work_struct *work)
{
	struct rdm_ep *ep = container_of(work, struct rdm_ep, rx.retry.work);

	spin_lock_irq(&ep->port->lock);
	rematch(&ep->rx, NULL);
	rdm_port_flush(ep->port);
	spin_unlock_irq(&ep->port->lock);
}

/* Finds a new request its receive or region, or has it wait, or refuses it. */
void rdm_arrive(struct rdm_in *in)
{
	bool in_line = !rdm_in_tagged(in) &&
		       (in->type == RDM_SEND || (in->flags & RDM_DATA));
	struct rdm_rx *rx = &in->ep->rx;
	int ret;

	if (unlikely(!is_allowed(in))) {
		rdm_in_refuse(in, RDM_REFUSED);
		return;
	}
	if (unlikely(rx->starved) && in_line)
		rematch(rx, NULL);
	ret = unlikely(rx->starved) && in_line ? -EAGAIN : try_match(in);
	if (ret)
		rdm_in_keep(in);
	if (ret == -EAGAIN)
		starve(rx);
}

static void *address_in(const struct kfi_buf *buf, size_t offset)
{
	struct kfi_buf_iter iter = kfi_buf_start(buf, 0);
	struct kfi_piece piece;

	if (buf->type == KFI_KVEC)
		return buf->kvec->iov_base + offset;
	return kfi_buf_next(&iter, &piece) > 0 && piece.virt ? piece.virt + offset :
							       NULL;
}

static void describe(const struct rdm_in *in, struct kfi_result *result)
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
	if (!(in->flags & RDM_DATA))
		return;
	if (in->err) {
		kfi_ep_unreserve_entry(&in->ep->base);
		return;
	}
	describe(in, &result);
	result.flags |= KFI_REMOTE_WRITE;
	rdm_complete(in->ep, &op, &result);
}

/* Reports a request that had matched, and lets go of what it matched. */
void rdm_deliver(struct rdm_in *in)
{
	struct rdm_recv *recv = in->recv;
	struct kfi_result earlier, *result;
	struct kfi_pending op;

	if (!recv) {
		deliver_access(in);
		return;
	}
	result = in->closes_recv ? &recv->last : &earlier;
	describe(in, result);
	result->datagram.tag = in->key;
	if (in->type != RDM_SEND)
		result->flags |= KFI_RMA | (in->type == RDM_READ ? KFI_READ : KFI_WRITE);
	if (is_multi(recv))
		result->datagram.buf = address_in(in->buf, in->base);

	if (in->closes_recv) {
		recv->closed = true;
	} else {
		op = recv->op;
		op.flags = (op.flags & ~KFI_OP_COMPLETION) | KFI_OP_UNSOLICITED;
		rdm_complete(in->ep, &op, result);
	}
	recv->users--;
	settle(in->ep, recv);
}

static void offer(struct rdm_rx *rx, struct rdm_recv *recv)
{
	bool starved = rx->starved && !(recv->op.flags & KFI_TAGGED);
	struct rdm_in *in;

	if (is_multi(recv) || starved) {
		rdm_posted_add(rx, recv);
		rematch(rx, starved ? NULL : recv);
		return;
	}
	in = rdm_early_find(rx, recv);
	if (!in)
		rdm_posted_add(rx, recv);
	else if (!claim_recv(in, recv))
		rdm_in_start(in);
}

static int post(struct rdm_ep *ep, const struct kfi_xfer *xfer)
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
	ret = rdm_vector_keep(&recv->local, &ep->port->vector_pool, xfer);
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
	if (!(recv->op.flags & KFI_TAGGED))
		rx->draining = false;
	offer(rx, recv);
	return 0;
}

/* Packing messages end to end needs a buffer that has one address. */
static int check_receive(const struct kfi_ep *ep, const struct kfi_xfer *xfer)
{
	if (xfer->op.flags & KFI_MSG & ~ep->caps)
		return -EOPNOTSUPP;
	if ((xfer->op.flags & KFI_MULTI_RECV) &&
	    rdm_buf_segments(&xfer->buf) > 1)
		return -EINVAL;
	return 0;
}

int rdm_receive(struct kfi_ep *base, const struct kfi_xfer *xfer)
{
	struct rdm_ep *ep = rdm_ep_of(base);
	int ret = check_receive(base, xfer);
	unsigned long irq_flags;
	u32 early;

	if (unlikely(ret))
		return ret;
	spin_lock_irqsave(&ep->port->lock, irq_flags);
	early = ep->port->status.early_messages;
	ret = post(ep, xfer);
	/* Otherwise a handler's receive would send the answers ahead of its reply. */
	if (ep->port->status.early_messages != early)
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
			ep->rx.draining |= is_multi(recv);
			cancel(ep, recv);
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
	INIT_DELAYED_WORK(&rx->retry, retry_work);
	return kfi_slots_init(&rx->slots, &ep->base.rx, sizeof(struct rdm_recv));
}

/* Ends all that has not matched, for an endpoint that closes. */
void rdm_rx_empty(struct rdm_ep *ep)
{
	struct rdm_rx *rx = &ep->rx;
	struct rdm_in *in, *next;
	u32 dropped = 0;
	int tagged;

	for (tagged = 0; tagged < ARRAY_SIZE(rx->early); tagged++)
		list_for_each_entry_safe(in, next, &rx->early[tagged], link) {
			dropped += in->buffered;
			rdm_in_refuse(in, RDM_CLOSING);
		}
	if (dropped) {
		kfi_device_count(ep->base.domain->device, RDM_DROPPED_MESSAGES,
				 dropped);
		pr_warn_ratelimited("%pISpc closes with %u unreceived messages whose sends succeeded\n",
				    &ep->port->addr, dropped);
	}
	while (!list_empty(&rx->posted))
		cancel(ep, list_first_entry(&rx->posted, struct rdm_recv, link));
}
