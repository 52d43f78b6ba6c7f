// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An endpoint's worker, setup and teardown.
 *
 * Posts and socket events kick one work item, which does the socket I/O and reports the
 * completions. A consumer that may sleep sends for itself. Every error is fatal. The core then
 * calls ktcp_ep_stop(), which takes over, closes the socket and flushes both queues.
 */
#include <linux/sched/mm.h>
#include "endpoint.h"

void ktcp_ep_fail(struct ktcp_ep *ep, int err, enum ktcp_reason reason)
{
	kfi_ep_fail(&ep->base, &(struct kfi_failure){ err, reason });
}

/* Fails the connection over the peer's request @seq. ktcp_ep_stop() sends the KTCP_REFUSE. */
void ktcp_ep_refuse(struct ktcp_ep *ep, u32 seq, enum ktcp_reason reason)
{
	struct kfi_device *device = ep->base.domain->device;
	struct kfi_failure failure = { .prov_errno = reason };

	if (ep->refusal)
		return;
	ep->refusal = reason;
	ep->refused_seq = seq;

	switch (reason) {
	case KTCP_NO_RECEIVE:
		failure.err = ENOBUFS;
		break;
	case KTCP_TOO_LONG:
		failure.err = EMSGSIZE;
		break;
	case KTCP_NO_ACCESS:
		ktcp_count(device, KTCP_REFUSED_ACCESSES);
		failure.err = EACCES;
		failure.error_event = true;
		break;
	default:
		ktcp_count(device, KTCP_BAD_FRAMES);
		kfi_ep_count_protocol_error(&ep->base);
		failure.err = EPROTO;
		failure.error_event = true;
		break;
	}
	kfi_ep_fail(&ep->base, &failure);
}

static void ktcp_ep_notify(struct ktcp_ep *ep)
{
	if (!ep->completed)
		return;
	ep->completed = false;
	local_bh_disable();
	kfi_ep_notify(&ep->base);
	local_bh_enable();
}

/* Sends all that is posted. Whatever is posted later needs another kick. */
static void ktcp_ep_send(struct ktcp_ep *ep)
{
	lockdep_assert_held(&ep->mutex);
	spin_lock_irq(&ep->sq.lock);
	ep->sq.awake = false;
	ep->sq.deferred = false;
	spin_unlock_irq(&ep->sq.lock);
	if (!kfi_ep_is_stopping(&ep->base))
		ktcp_tx_push(ep);
}

/* Handlers run in between, so that their replies carry the acknowledgment. */
static void ktcp_ep_progress(struct ktcp_ep *ep)
{
	WRITE_ONCE(ep->sq.awake, true);
	ktcp_rx_poll(ep);
	/* The stack may have released zero-copy pages of acknowledged operations. */
	ktcp_sq_retire(ep);
	ktcp_ep_notify(ep);

	ktcp_ep_send(ep);
	ktcp_ep_notify(ep);
}

static void ktcp_ep_work(struct work_struct *work)
{
	struct ktcp_ep *ep = container_of(work, struct ktcp_ep, worker.work);
	unsigned int noio;

	if (kfi_ep_is_stopping(&ep->base))
		return;
	noio = memalloc_noio_save();
	if (unlikely(!ep->established))
		ktcp_handshake(ep);
	if (likely(ep->established)) {
		mutex_lock(&ep->mutex);
		ktcp_worker_count_run(&ep->worker);
		ktcp_ep_progress(ep);
		mutex_unlock(&ep->mutex);
	}
	memalloc_noio_restore(noio);
}

static void ktcp_push(struct kfi_ep *base)
{
	struct ktcp_ep *ep = to_ktcp_ep(base);
	unsigned int noio;

	if (!mutex_trylock(&ep->mutex)) {
		ktcp_submit(base);
		return;
	}
	if (likely(ep->established && !kfi_ep_is_stopping(base))) {
		/* TCP charges a socket's cgroup with GFP_KERNEL, whatever the socket asks for. */
		noio = memalloc_noio_save();
		ktcp_ep_send(ep);
		memalloc_noio_restore(noio);
		/* The caller may hold what a handler takes. */
		if (unlikely(ep->completed))
			ktcp_worker_kick(&ep->worker);
	}
	mutex_unlock(&ep->mutex);
}

static int ktcp_ep_enable(struct kfi_ep *base)
{
	struct ktcp_ep *ep = to_ktcp_ep(base);
	int ret = ktcp_sq_enable(ep);

	if (ret)
		return ret;
	ep->worker.cpu = kfi_ep_cpu(base);
	return kfi_soft_rx_enable(&ep->rq);
}

static int ktcp_receive(struct kfi_ep *base, const struct kfi_xfer *xfer)
{
	return kfi_soft_rx_receive(&to_ktcp_ep(base)->rq, xfer);
}

static void ktcp_ep_close_socket(struct ktcp_ep *ep)
{
	bool reset;

	ktcp_unwatch(&ep->watch, ep->sock);
	/* Send the last acknowledgment or the refusal, if the socket takes it now. */
	ep->rx.ack_due = true;
	if (ep->established)
		ktcp_tx_push(ep);
	/*
	 * After a graceful close TCP goes on sending what it holds. Reset instead if that
	 * is a hello, a request that is about to be flushed, or zero-copy pages, whose
	 * release must not depend on the peer.
	 */
	reset = !ep->established || ktcp_tx_holds_requests(ep) || ktcp_sq_has_busy_ubufs(&ep->sq);
	if (ktcp_uses_tls(ep)) {
		ktcp_tls_close(ep, reset);
		return;
	}
	if (ep->established)
		ktcp_socket_unprepare(ep->sock);
	if (reset)
		ktcp_socket_reset(ep->sock);
	else
		sock_release(ep->sock);
}

static void ktcp_ep_stop(struct kfi_ep *base)
{
	struct ktcp_ep *ep = to_ktcp_ep(base);

	spin_lock_irq(&ep->sq.lock);
	ep->sq.closed = true;
	spin_unlock_irq(&ep->sq.lock);
	/* From now on the worker and kfi_push() return at once. Wait for those under way. */
	cancel_work_sync(&ep->worker.work);
	cancel_work_sync(&ep->worker.busy_work);
	mutex_lock(&ep->mutex);
	mutex_unlock(&ep->mutex);

	kfi_soft_rx_leave(&ep->rq, ep->rx.receive);
	if (ep->sock)
		ktcp_ep_close_socket(ep);
	ktcp_sq_flush(ep);
	ktcp_zc_destroy(&ep->tx.zc);
	cancel_delayed_work_sync(&ep->sq.lazy_timer);
	ktcp_worker_cancel(&ep->worker);
	kfi_soft_rx_flush(&ep->rq);
}

static void ktcp_ep_status(struct kfi_ep *base, struct kfi_ep_status *status)
{
	status->tx_used = kfi_ring_used(&to_ktcp_ep(base)->sq.ring);
	kfi_soft_rx_status(&to_ktcp_ep(base)->rq, status);
}

static void ktcp_ep_release(struct kfi_ep *base)
{
	struct ktcp_ep *ep = to_ktcp_ep(base);

	kfi_soft_rx_release(&ep->rq);
	kvfree(ep->sq.ring.slots);
}

static void ktcp_receive_granted(struct kfi_soft_rx *rq)
{
	ktcp_worker_kick(&container_of(rq, struct ktcp_ep, rq)->worker);
}

static void ktcp_ep_init(struct kfi_ep *base, const struct kfi_info *info)
{
	struct ktcp_ep *ep = to_ktcp_ep(base);

	ktcp_worker_init(&ep->worker, ktcp_ep_work);
	mutex_init(&ep->mutex);
	ktcp_zc_init(&ep->tx.zc, &ep->worker);
	ktcp_sq_init(&ep->sq);
	kfi_soft_rx_init(&ep->rq, base, ktcp_receive_granted);
	INIT_KFIFO(ep->rx.responses);
}

const struct kfi_ep_ops ktcp_ep_ops = {
	.size = sizeof(struct ktcp_ep),
	.init = ktcp_ep_init,
	.enable = ktcp_ep_enable,
	.connect = ktcp_connect,
	.accept = ktcp_accept,
	.transmit = ktcp_transmit,
	.receive = ktcp_receive,
	.submit = ktcp_submit,
	.push = ktcp_push,
	.stop = ktcp_ep_stop,
	.release = ktcp_ep_release,
	.status = ktcp_ep_status,
};
