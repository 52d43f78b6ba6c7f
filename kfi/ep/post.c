// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The path of every operation, from its post to its completion queue entry.
 *
 * A post checks the arguments, reserves the entry that the operation may need, and calls
 * the provider. It takes no lock of the core's. From then on the provider owns the
 * operation and its buffer, until it calls kfi_ep_complete(), exactly once. That counts
 * the operation and queues its entry, or gives the reservation back if none is wanted.
 * Handlers run only when the provider says that its batch is over. flat.h has a short path.
 */
#include "ep/abandon.h"
#include "ep/backlog.h"
#include "ep/mr.h"
#include "ep/post.h"
#include "ep/rw.h"
#include "ep/srx.h"
#include "ep/trace.h"
#include "queue/cntr.h"

#define KFI_TX_FLAGS	(KFI_REMOTE_CQ_DATA | KFI_MORE | KFI_FENCE | KFI_COMPLETION | KFI_INJECT | \
			 KFI_INJECT_COMPLETE | KFI_TRANSMIT_COMPLETE | KFI_DELIVERY_COMPLETE)

/* The flags that a completion shows, and that need a capability. */
#define KIND_CAPS	(KFI_MSG | KFI_RMA | KFI_ATOMIC | KFI_SEND | KFI_RECV | \
			 KFI_READ | KFI_WRITE | KFI_TAGGED)
#define KIND_FLAGS	(KIND_CAPS | KFI_REGISTER | KFI_INVALIDATE)

void kfi_submit(struct kfid_ep *ep_fid)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);

	/* Pairs with set_state(). */
	if (smp_load_acquire(&ep->base.state) != KFI_EP_NEW && ep->ops->submit)
		ep->ops->submit(&ep->base);
}
EXPORT_SYMBOL(kfi_submit);

void kfi_push(struct kfid_ep *ep_fid)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);

	might_sleep();
	/* Pairs with set_state(). */
	if (ep->ops->push && smp_load_acquire(&ep->base.state) != KFI_EP_NEW)
		ep->ops->push(&ep->base);
	else
		kfi_submit(ep_fid);
}
EXPORT_SYMBOL(kfi_push);

void kfi_ep_poll(struct kfid_ep *ep_fid)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);

	/* Pairs with set_state(). */
	if (ep->ops->poll && smp_load_acquire(&ep->base.state) != KFI_EP_NEW)
		ep->ops->poll(&ep->base);
}
EXPORT_SYMBOL(kfi_ep_poll);

/* The caller may never make the post that was to ring the doorbell. */
ssize_t kfi_refuse(struct kfid_ep *ep_fid, int err)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);

	kfi_submit(ep_fid);
	if ((err == -ENOTCONN || err == -KFI_EOPBADSTATE) &&
	    kfi_ep_device_gone(ep))
		return -ENODEV;
	return err;
}

/* @batches is from kfi_backlog_batches(), before the transmit was tried. */
ssize_t kfi_refuse_for_now(struct kfi_ep_priv *ep, u32 batches)
{
	if (kfi_ep_is_stopping(&ep->base))
		return kfi_refuse(&ep->base.pub, -ENOTCONN);
	kfi_stall_begin(&ep->tx.stall);
	kfi_backlog_refused(ep, batches);
	return kfi_refuse(&ep->base.pub, -EAGAIN);
}

static __always_inline int check_buffer(struct kfi_ep_priv *ep,
					const struct kfi_ep_queue *queue,
					struct kfi_buf *buf, size_t max_len)
{
	int ret;

	if (unlikely(buf->count > queue->iov_limit))
		return -EINVAL;
	ret = kfi_buf_measure(buf, ep->base.domain);
	if (unlikely(ret))
		return ret;
	return unlikely(buf->len > max_len) ? -EMSGSIZE : 0;
}

static __always_inline int check_transmit(struct kfi_ep_priv *ep, struct kfi_xfer *xfer, u64 flags)
{
	/* Pairs with set_state(). */
	enum kfi_ep_state state = smp_load_acquire(&ep->base.state);

	if (unlikely(state == KFI_EP_NEW))
		return -KFI_EOPBADSTATE;
	if (unlikely(flags & ~ep->tx_flags))
		return flags & ~KFI_TX_FLAGS ? -KFI_EBADFLAGS : -EOPNOTSUPP;
	if (unlikely(xfer->op.flags & KIND_CAPS & ~ep->base.caps))
		return -EOPNOTSUPP;
	if (unlikely(state != ep->tx_state))
		return -ENOTCONN;
	return check_buffer(ep, &ep->base.tx, &xfer->buf,
			    flags & KFI_INJECT ? ep->base.inject_size : ep->max_msg_size);
}

static int check_receive(struct kfi_ep_priv *ep, struct kfi_xfer *xfer, u64 flags)
{
	/* Pairs with set_state(). */
	enum kfi_ep_state state = smp_load_acquire(&ep->base.state);

	if (unlikely(state == KFI_EP_NEW))
		return -KFI_EOPBADSTATE;
	if (unlikely(flags & ~kfi_rx_flags(ep->base.caps)))
		return -KFI_EBADFLAGS;
	if (unlikely(!(ep->base.caps & KFI_RECV) || ep->base.srx))
		return -EOPNOTSUPP;
	if (unlikely(state >= KFI_EP_STOPPING))
		return -ENOTCONN;
	return check_buffer(ep, &ep->base.rx, &xfer->buf, ep->max_msg_size);
}

static __always_inline int post_to_provider(struct kfi_ep_priv *ep, struct kfi_queue_priv *queue,
					    int (*op)(struct kfi_ep *, const struct kfi_xfer *),
					    struct kfi_xfer *xfer,
					    struct kfi_cq_reservation *reservation)
{
	int ret = -EAGAIN;

	if (likely(!reservation || kfi_reservation_take(reservation))) {
		if (trace_kfi_post_enabled()) {
			xfer->op.trace_id = kfi_next_trace_id();
			trace_kfi_post(ep, xfer);
		}
		ret = op(&ep->base, xfer);
		if (likely(!ret)) {
			kfi_stall_end(&queue->stall);
			return 0;
		}
		trace_kfi_refuse(ep, xfer, ret);
		kfi_reservation_return(reservation);
	}
	if (ret == -EAGAIN)
		kfi_stall_begin(&queue->stall);
	return ret;
}

static __always_inline void count_transmit(struct kfi_ep_priv *ep, const struct kfi_xfer *xfer)
{
	u64 flags = xfer->op.flags;

	if (flags & KFI_MSG)
		kfi_count_traffic(ep, KFI_TRAFFIC_SEND, xfer->buf.len);
	else if (flags & KFI_RMA)
		kfi_count_traffic(ep, flags & KFI_READ ? KFI_TRAFFIC_READ : KFI_TRAFFIC_WRITE,
				  xfer->buf.len);
	else if (flags & KFI_TAGGED)
		kfi_count_traffic(ep, KFI_TRAFFIC_SEND, xfer->buf.len);
	else if (flags & KFI_ATOMIC)
		kfi_count_traffic(ep, KFI_TRAFFIC_ATOMIC, sizeof(u64));
}

static struct kfi_cntr *cntr_for(const struct kfi_ep_priv *ep, u64 flags)
{
	if (flags & KFI_SEND)
		return ep->cntrs[KFI_CNTR_SEND];
	if (flags & KFI_RECV)
		return ep->cntrs[KFI_CNTR_RECV];
	if (flags & KFI_READ)
		return ep->cntrs[KFI_CNTR_READ];
	return flags & KFI_WRITE ? ep->cntrs[KFI_CNTR_WRITE] : NULL;
}

ssize_t kfi_transmit(struct kfid_ep *ep_fid, struct kfi_xfer *xfer, u64 flags)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	int ret = check_transmit(ep, xfer, flags);
	struct kfi_cq_reservation *reservation = ep->tx.errors;
	u32 batches = kfi_backlog_batches(ep);

	if (unlikely(ret))
		return kfi_refuse(ep_fid, ret);
	if (unlikely(READ_ONCE(ep->backlog.blocks)))
		return kfi_refuse_for_now(ep, batches);

	flags |= xfer->op.flags;
	if (!(flags & KFI_OP_NO_COMPLETION) && (!ep->tx.selective || (flags & KFI_COMPLETION))) {
		flags |= KFI_OP_COMPLETION | KFI_OP_SIGNALED;
		reservation = ep->tx.completions;
	} else if (ep->counted && cntr_for(ep, flags)) {
		flags |= KFI_OP_SIGNALED;
	}
	xfer->op.flags = flags;

	ret = post_to_provider(ep, &ep->tx, ep->ops->transmit, xfer, reservation);
	if (unlikely(ret))
		return ret == -EAGAIN ? kfi_refuse_for_now(ep, batches) : kfi_refuse(ep_fid, ret);
	count_transmit(ep, xfer);
	return 0;
}

/* Posts an operation of the core's own, which passes the backlog and gives no entry. */
int kfi_transmit_internal(struct kfi_ep_priv *ep, struct kfi_xfer *xfer, u64 flags)
{
	u32 batches = kfi_backlog_batches(ep);
	int ret = check_transmit(ep, xfer, flags);

	xfer->op.flags |= flags | KFI_OP_INTERNAL | KFI_OP_SIGNALED;
	if (!ret)
		ret = post_to_provider(ep, &ep->tx, ep->ops->transmit, xfer, NULL);
	if (ret == -EAGAIN)
		return kfi_refuse_for_now(ep, batches);
	if (ret)
		return kfi_refuse(&ep->base.pub, ret);
	count_transmit(ep, xfer);
	return 0;
}

ssize_t kfi_receive(struct kfid_ep *ep_fid, struct kfi_xfer *xfer, u64 flags)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	int ret = check_receive(ep, xfer, flags);
	struct kfi_cq_reservation *reservation = ep->rx.errors;

	if (unlikely(ret))
		return kfi_refuse(ep_fid, ret);

	if (!ep->rx.selective)
		flags |= KFI_COMPLETION;
	/* The release of a multi-receive buffer gives an entry even if its messages do not. */
	if (flags & (KFI_COMPLETION | KFI_MULTI_RECV)) {
		flags |= KFI_OP_COMPLETION;
		reservation = ep->rx.completions;
	}
	xfer->op.flags |= KFI_RECV | flags;

	ret = post_to_provider(ep, &ep->rx, ep->ops->receive, xfer, reservation);
	return unlikely(ret) ? kfi_refuse(ep_fid, ret) : 0;
}

static enum kfi_fault fault_of(int err)
{
	switch (err) {
	case ECANCELED:
	case ENODEV:
		return KFI_FAULT_FLUSHED;
	case ETIMEDOUT:
		return KFI_FAULT_TIMEOUT;
	case ENOBUFS:
		return KFI_FAULT_NO_RECEIVE;
	case EMSGSIZE:
		return KFI_FAULT_LENGTH;
	case EREMOTEIO:
		return KFI_FAULT_REMOTE;
	default:
		return KFI_FAULT_LOCAL;
	}
}

static void queue_entry(struct kfi_ep_priv *ep, u64 op_flags, struct kfi_completion *entry)
{
	struct kfi_queue_priv *queue = op_flags & KFI_RECV ? &ep->rx : &ep->tx;

	if ((op_flags & KFI_RECV) && ep->srx_binding) {
		/* Even if @ep is closing: the buffer belongs to the context. */
		entry->reservation = &ep->srx_binding->srx->rx.reservation;
		kfi_cq_push(ep->srx_binding->cq, entry);
		return;
	}
	if (unlikely(!queue->cq || kfi_is_srx(ep)))
		return;
	entry->reservation = op_flags & KFI_OP_COMPLETION ? queue->completions : queue->errors;
	if (((op_flags & (KFI_OP_COMPLETION | KFI_OP_UNSOLICITED)) || entry->err) &&
	    likely(!READ_ONCE(ep->base.closing)))
		kfi_cq_push(queue->cq, entry);
	else
		kfi_reservation_return(entry->reservation);
}

/* A peer's access of a region: a write with CQ data, or any with KFI_RMA_EVENT. */
static void show_remote_access(struct kfi_ep_priv *ep, struct kfi_completion *entry,
			       const struct kfi_result *result)
{
	if (ep->tx_flags & KFI_REMOTE_CQ_DATA) {
		entry->flags = KFI_RMA | result->flags;
		return;
	}
	/* The consumer expects no such entry, and its length is the peer's. */
	entry->flags &= ~result->flags;
	entry->len = 0;
	entry->err = EPROTO;
	kfi_ep_fail(&ep->base, &(struct kfi_failure){ .err = EPROTO });
}

static bool is_rma_event(const struct kfi_result *result)
{
	return (result->flags & KFI_REMOTE_ACCESS) && !(result->flags & KFI_REMOTE_CQ_DATA);
}

noinline void kfi_record_completion(struct kfi_ep_priv *ep, const struct kfi_pending *op,
				    const struct kfi_result *result)
{
	struct kfi_completion entry = {
		.context = op->context,
		.flags = (op->flags & KIND_FLAGS) | result->flags,
		.data = result->data,
		.ep = &ep->base,
		.len = result->len,
		.err = result->err,
		.prov_errno = result->prov_errno,
		.datagram = result->datagram,
	};
	struct kfi_cntr *cntr;

	if (unlikely(result->flags & KFI_REMOTE_ACCESS))
		show_remote_access(ep, &entry, result);
	if (unlikely(entry.err))
		this_cpu_inc(ep->counters->faults[fault_of(entry.err)]);
	else if ((op->flags & KFI_RECV) && !(result->flags & KFI_RMA))
		kfi_count_traffic(ep, KFI_TRAFFIC_RECV, result->len);
	if (op->mr && !kfi_mr_op_completed(op, result->err))
		return;

	/* Counted first: whoever sees the entry finds it counted. */
	cntr = unlikely(ep->counted) && !is_rma_event(result) ? cntr_for(ep, op->flags) : NULL;
	if (cntr && !READ_ONCE(ep->base.closing))
		(entry.err ? kfi_cntr_adderr : kfi_cntr_add)(&cntr->pub, 1);
	queue_entry(ep, op->flags, &entry);
}

/* The registration of a chain needs nothing, and its region may be gone. */
static noinline void complete_internal(struct kfi_ep_priv *ep, const struct kfi_pending *op,
				       const struct kfi_result *result)
{
	if (op->flags & KFI_REGISTER)
		return;
	trace_kfi_complete(ep, op, result);
	if (op->flags & KFI_INVALIDATE)
		kfi_abandoned_completed(ep, op->mr, result->err);
	else
		kfi_rw_part_completed(ep, op->context, result);
}

void kfi_ep_complete(struct kfi_ep *base, const struct kfi_pending *op,
		     const struct kfi_result *result)
{
	struct kfi_ep_priv *ep = kfi_ep_priv(base);

	if (unlikely(op->flags & KFI_OP_INTERNAL)) {
		complete_internal(ep, op, result);
		return;
	}
	trace_kfi_complete(ep, op, result);
	/* An unsignalled transmit that reserved nothing leaves no trace if it succeeds. */
	if ((op->flags & (KFI_OP_SIGNALED | KFI_OP_COMPLETION | KFI_RECV)) || result->err ||
	    op->mr || ep->tx.errors)
		kfi_record_completion(ep, op, result);
}
EXPORT_SYMBOL_GPL(kfi_ep_complete);

bool kfi_ep_reserve_entry(struct kfi_ep *ep)
{
	return kfi_reservation_take(&kfi_ep_priv(ep)->rx.reservation);
}
EXPORT_SYMBOL_GPL(kfi_ep_reserve_entry);

void kfi_ep_unreserve_entry(struct kfi_ep *ep)
{
	kfi_reservation_return(&kfi_ep_priv(ep)->rx.reservation);
}
EXPORT_SYMBOL_GPL(kfi_ep_unreserve_entry);

void kfi_ep_release_buffer(struct kfi_ep *ep, const struct kfi_pending *op)
{
	const struct kfi_result result = { .flags = KFI_MULTI_RECV };
	struct kfi_completion entry = { .context = op->context, .flags = result.flags, .ep = ep };

	trace_kfi_complete(kfi_ep_priv(ep), op, &result);
	queue_entry(kfi_ep_priv(ep), op->flags, &entry);
}
EXPORT_SYMBOL_GPL(kfi_ep_release_buffer);

static __always_inline void wake_queues(struct kfi_ep_priv *ep, void (*wake)(struct kfi_wakeup *))
{
	kfi_backlog_resume(ep);
	if (ep->tx.cq)
		wake(&ep->tx.cq->wakeup);
	if (ep->rx.cq && ep->rx.cq != ep->tx.cq)
		wake(&ep->rx.cq->wakeup);
}

void kfi_ep_notify(struct kfi_ep *ep)
{
	wake_queues(kfi_ep_priv(ep), kfi_wakeup_now);
}
EXPORT_SYMBOL_GPL(kfi_ep_notify);

void kfi_ep_notify_later(struct kfi_ep *ep)
{
	wake_queues(kfi_ep_priv(ep), kfi_wakeup_later);
}
EXPORT_SYMBOL_GPL(kfi_ep_notify_later);

int kfi_ep_cpu(struct kfi_ep *base)
{
	struct kfi_ep_priv *ep = kfi_ep_priv(base);

	if (ep->rx.cq && ep->rx.cq->wakeup.cpu >= 0)
		return ep->rx.cq->wakeup.cpu;
	return ep->tx.cq ? ep->tx.cq->wakeup.cpu : -1;
}
EXPORT_SYMBOL_GPL(kfi_ep_cpu);

void kfi_ep_count_access(struct kfi_ep *ep, u64 access, size_t len)
{
	kfi_count_traffic(kfi_ep_priv(ep), access == KFI_REMOTE_READ ? KFI_TRAFFIC_REMOTE_READ :
			  KFI_TRAFFIC_REMOTE_WRITE, len);
}
EXPORT_SYMBOL_GPL(kfi_ep_count_access);

void kfi_ep_count_protocol_error(struct kfi_ep *ep)
{
	this_cpu_inc(kfi_ep_priv(ep)->counters->faults[KFI_FAULT_PROTOCOL]);
}
EXPORT_SYMBOL_GPL(kfi_ep_count_protocol_error);
