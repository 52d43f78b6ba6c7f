// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The path of every operation: checked, given a CQ entry, posted, and ended. */
#include "datagram.h"
#include "mr.h"
#include "post.h"
#include "trace.h"

/* The flags that a completion shows, and that need a capability. */
#define KIND_CAPS	(KFI_MSG | KFI_RMA | KFI_ATOMIC | KFI_SEND | KFI_RECV | \
			 KFI_READ | KFI_WRITE | KFI_TAGGED)
#define KIND_FLAGS	(KIND_CAPS | KFI_REGISTER | KFI_INVALIDATE)

void kfi_submit(struct kfid_ep *ep_fid)
{
	struct kfi_ep *ep = to_kfi_ep(ep_fid);

	/* Pairs with set_state(). */
	if (smp_load_acquire(&ep->state) != KFI_EP_NEW && ep->ops->submit)
		ep->ops->submit(ep);
}
EXPORT_SYMBOL(kfi_submit);

/* The caller may never make the post that was to end its list. */
ssize_t kfi_refuse(struct kfid_ep *ep_fid, int err)
{
	struct kfi_ep *ep = to_kfi_ep(ep_fid);

	kfi_submit(ep_fid);
	if ((err == -ENOTCONN || err == -KFI_EOPBADSTATE) &&
	    kfi_ep_device_gone(ep))
		return -ENODEV;
	return err;
}

static __always_inline int check_buffer(struct kfi_ep *ep,
					const struct kfi_ep_queue *queue,
					struct kfi_buf *buf, size_t max_len)
{
	int ret;

	if (unlikely(buf->count > queue->iov_limit))
		return -EINVAL;
	ret = kfi_buf_measure(buf, ep->domain);
	if (unlikely(ret))
		return ret;
	return unlikely(buf->len > max_len) ? -EMSGSIZE : 0;
}

static int check_transmit(struct kfi_ep *ep, struct kfi_xfer *xfer, u64 flags)
{
	/* Pairs with set_state(). */
	enum kfi_ep_state state = smp_load_acquire(&ep->state);

	if (unlikely(state == KFI_EP_NEW))
		return -KFI_EOPBADSTATE;
	if (unlikely(flags & ~ep->tx_flags))
		return flags & ~KFI_TX_FLAGS ? -KFI_EBADFLAGS : -EOPNOTSUPP;
	if (unlikely(xfer->op.flags & KIND_CAPS & ~ep->caps))
		return -EOPNOTSUPP;
	if (unlikely(state != KFI_EP_CONNECTED) &&
	    !(ep->datagram && state == KFI_EP_ENABLED))
		return -ENOTCONN;
	return check_buffer(ep, &ep->tx, &xfer->buf,
			    flags & KFI_INJECT ? ep->inject_size :
						 ep->max_msg_size);
}

static int check_receive(struct kfi_ep *ep, struct kfi_xfer *xfer, u64 flags)
{
	/* Pairs with set_state(). */
	enum kfi_ep_state state = smp_load_acquire(&ep->state);

	if (unlikely(state == KFI_EP_NEW))
		return -KFI_EOPBADSTATE;
	if (unlikely(flags & ~(KFI_MORE | KFI_COMPLETION)) &&
	    (flags & ~(KFI_MORE | KFI_COMPLETION)) != (ep->caps & KFI_MULTI_RECV))
		return -KFI_EBADFLAGS;
	if (unlikely(!(ep->caps & KFI_RECV) || ep->srx))
		return -EOPNOTSUPP;
	if (unlikely(state >= KFI_EP_STOPPING))
		return -ENOTCONN;
	return check_buffer(ep, &ep->rx, &xfer->buf, ep->max_msg_size);
}

static __always_inline int post(struct kfi_ep *ep, struct kfi_ep_queue *queue,
				int (*op)(struct kfi_ep *ep,
					  const struct kfi_xfer *xfer),
				struct kfi_xfer *xfer, atomic_t *room)
{
	int ret = -EAGAIN;

	if (likely(!room || atomic_dec_if_positive(room) >= 0)) {
		if (trace_kfi_post_enabled()) {
			xfer->op.trace_id = kfi_next_trace_id();
			trace_kfi_post(ep, xfer);
		}
		ret = kfi_call(op, ep, xfer);
		if (likely(!ret)) {
			kfi_stall_end(&queue->stall);
			return 0;
		}
		trace_kfi_refuse(ep, xfer, ret);
		if (room)
			atomic_inc(room);
	}
	if (ret == -EAGAIN)
		kfi_stall_begin(&queue->stall);
	return ret;
}

static void count_traffic(struct kfi_ep *ep, enum kfi_traffic kind, size_t len)
{
	this_cpu_inc(ep->counters->ops[kind]);
	this_cpu_add(ep->counters->bytes[kind], len);
}

static void count_transmit(struct kfi_ep *ep, const struct kfi_xfer *xfer)
{
	u64 flags = xfer->op.flags;

	if (flags & KFI_MSG)
		count_traffic(ep, KFI_TRAFFIC_SEND, xfer->buf.len);
	else if (flags & KFI_RMA)
		count_traffic(ep, flags & KFI_READ ? KFI_TRAFFIC_READ :
						     KFI_TRAFFIC_WRITE,
			      xfer->buf.len);
	else if (flags & KFI_TAGGED)
		count_traffic(ep, KFI_TRAFFIC_SEND, xfer->buf.len);
	else if (flags & KFI_ATOMIC)
		count_traffic(ep, KFI_TRAFFIC_ATOMIC, sizeof(u64));
}

static struct kfi_cntr *cntr_for(const struct kfi_ep *ep, u64 flags)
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
	struct kfi_ep *ep = to_kfi_ep(ep_fid);
	int ret = check_transmit(ep, xfer, flags);
	atomic_t *room = ep->tx.spare;

	if (unlikely(ret))
		return kfi_refuse(ep_fid, ret);

	flags |= xfer->op.flags;
	if (!(flags & KFI_OP_QUIET) &&
	    (!ep->tx.selective || (flags & KFI_COMPLETION))) {
		flags |= KFI_OP_REPORT | KFI_OP_PROMPT;
		room = &ep->tx.cq->room;
	} else if (ep->counted && cntr_for(ep, flags)) {
		flags |= KFI_OP_PROMPT;
	}
	xfer->op.flags = flags;

	ret = post(ep, &ep->tx, ep->ops->transmit, xfer, room);
	if (unlikely(ret))
		return kfi_refuse(ep_fid, ret);
	count_transmit(ep, xfer);
	return 0;
}

ssize_t kfi_receive(struct kfid_ep *ep_fid, struct kfi_xfer *xfer, u64 flags)
{
	struct kfi_ep *ep = to_kfi_ep(ep_fid);
	int ret = check_receive(ep, xfer, flags);
	atomic_t *room = NULL;

	if (unlikely(ret))
		return kfi_refuse(ep_fid, ret);

	if (kfi_is_srx(ep))
		room = &ep->unread_room;
	else if (!ep->rx.selective || (flags & (KFI_COMPLETION | KFI_MULTI_RECV)))
		room = &ep->rx.cq->room;
	xfer->op.flags |= KFI_RECV | flags | (room ? KFI_OP_REPORT : 0);

	ret = post(ep, &ep->rx, ep->ops->receive, xfer, room ?: ep->rx.spare);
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

static void queue_entry(struct kfi_ep *ep, u64 op_flags,
			struct kfi_completion *entry)
{
	struct kfi_ep_queue *queue = op_flags & KFI_RECV ? &ep->rx : &ep->tx;
	bool reserved = op_flags & KFI_OP_REPORT;
	struct kfi_cq *cq = queue->cq;

	if ((op_flags & KFI_RECV) && ep->share) {
		/* Even if @ep is closing: the buffer belongs to the context. */
		entry->room = &ep->share->srx->unread_room;
		kfi_cq_push(ep->share->cq, entry);
	} else if (unlikely(!cq || kfi_is_srx(ep))) {
		return;
	} else if (unlikely(READ_ONCE(ep->closing))) {
		if (reserved)
			atomic_inc(&cq->room);
	} else if (reserved || entry->err || (op_flags & KFI_OP_EXTRA)) {
		entry->room = reserved ? &cq->room : queue->spare;
		kfi_cq_push(cq, entry);
	} else if (queue->spare) {
		atomic_inc(queue->spare);
	}
}

/* A peer's write with CQ data has used up a receive. */
static void show_remote_write(struct kfi_ep *ep, struct kfi_completion *entry,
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
	kfi_ep_fail(ep, &(struct kfi_failure){ .err = EPROTO });
}

static noinline void record_end(struct kfi_ep *ep, const struct kfi_pending *op,
				const struct kfi_result *result)
{
	struct kfi_completion entry = {
		.context = op->context,
		.flags = (op->flags & KIND_FLAGS) | result->flags,
		.data = result->data,
		.ep = ep,
		.len = result->len,
		.err = result->err,
		.prov_errno = result->prov_errno,
		.arrival = result->arrival,
	};
	struct kfi_cntr *cntr;

	if (unlikely(result->flags & KFI_REMOTE_WRITE))
		show_remote_write(ep, &entry, result);
	if (unlikely(entry.err))
		this_cpu_inc(ep->counters->faults[fault_of(entry.err)]);
	else if (op->flags & KFI_RECV)
		count_traffic(ep, KFI_TRAFFIC_RECV, result->len);
	if (op->mr && !kfi_mr_op_ended(op, result->err))
		return;

	/* Counted first: whoever sees the entry finds it counted. */
	cntr = unlikely(ep->counted) ? cntr_for(ep, op->flags) : NULL;
	if (cntr && !READ_ONCE(ep->closing))
		(entry.err ? kfi_cntr_adderr : kfi_cntr_add)(&cntr->pub, 1);
	queue_entry(ep, op->flags, &entry);
}

void kfi_ep_complete(struct kfi_ep *ep, const struct kfi_pending *op,
		     const struct kfi_result *result)
{
	trace_kfi_complete(ep, op, result);
	/* A transmit that nobody awaits leaves nothing to record if it succeeds. */
	if ((op->flags & (KFI_OP_PROMPT | KFI_OP_REPORT | KFI_RECV)) ||
	    result->err || op->mr || ep->datagram)
		record_end(ep, op, result);
}
EXPORT_SYMBOL(kfi_ep_complete);

void kfi_rdm_release_buffer(struct kfi_rdm_ep *ep, const struct kfi_pending *op)
{
	const struct kfi_result result = { .flags = KFI_MULTI_RECV };
	struct kfi_completion entry = {
		.context = op->context,
		.flags = result.flags,
		.ep = &ep->base,
	};

	trace_kfi_complete(&ep->base, op, &result);
	queue_entry(&ep->base, op->flags, &entry);
}
EXPORT_SYMBOL(kfi_rdm_release_buffer);

void kfi_ep_notify(struct kfi_ep *ep)
{
	if (ep->tx.cq)
		kfi_wakeup_now(&ep->tx.cq->wakeup);
	if (ep->rx.cq && ep->rx.cq != ep->tx.cq)
		kfi_wakeup_now(&ep->rx.cq->wakeup);
}
EXPORT_SYMBOL(kfi_ep_notify);

int kfi_ep_cpu(struct kfi_ep *ep)
{
	if (ep->rx.cq && ep->rx.cq->wakeup.cpu >= 0)
		return ep->rx.cq->wakeup.cpu;
	return ep->tx.cq ? ep->tx.cq->wakeup.cpu : -1;
}
EXPORT_SYMBOL(kfi_ep_cpu);
