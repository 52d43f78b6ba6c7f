// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Connection management, and the state of every kind of endpoint.
 *
 * The state only goes forward, under the endpoint's lock. A failure, a shutdown, the connect
 * timeout, the device's removal and a close all lead to KFI_EP_STOPPING, and the first cause
 * wins. The provider's stop operation then flushes every operation, and only after the
 * handlers have seen those does the consumer get its events. It runs on a worker, or in the
 * drain or close if that came first.
 *
 * Nothing here reconnects: a stopped endpoint can only be closed.
 */
#include <linux/wait_bit.h>
#include "device/device.h"
#include "device/source.h"
#include "ep/backlog.h"
#include "ep/connection.h"
#include "ep/request.h"
#include "ep/srx.h"
#include "ep/trace.h"
#include "lib/address.h"
#include "lib/workqueue.h"
#include "queue/eq.h"

static void set_state(struct kfi_ep_priv *ep, enum kfi_ep_state state)
{
	lockdep_assert_held(&ep->lock);
	trace_kfi_state(ep, state);
	/* Posts look at the state without the lock, and then at the queues. */
	smp_store_release(&ep->base.state, state);
	/* wake_up_var() needs the store to be visible first. */
	smp_mb();
	wake_up_var(&ep->base.state);
}

/* Takes the one step to @to. Fails if the endpoint has failed meanwhile. */
bool kfi_ep_advance(struct kfi_ep_priv *ep, enum kfi_ep_state to)
{
	bool possible;

	spin_lock_irq(&ep->lock);
	possible = ep->base.state == to - 1;
	if (possible)
		set_state(ep, to);
	spin_unlock_irq(&ep->lock);
	return possible;
}

/* Allocated now, so that no shortage of memory can lose them later. */
int kfi_ep_alloc_events(struct kfi_ep_priv *ep)
{
	struct kfid *fid = &ep->base.pub.fid;

	if (!ep->eq)
		return 0;
	if (!ep->connect_event)
		ep->connect_event = kfi_event_alloc(fid, KFI_CM_DATA_MAX, GFP_KERNEL);
	if (!ep->error_event)
		ep->error_event = kfi_event_alloc(fid, 0, GFP_KERNEL);
	if (!ep->shutdown_event)
		ep->shutdown_event = kfi_event_alloc(fid, 0, GFP_KERNEL);
	return ep->connect_event && ep->error_event && ep->shutdown_event ? 0 : -ENOMEM;
}

static void make_event(struct kfi_event *event, u32 type)
{
	event->form = KFI_EVENT_CM;
	event->type = type;
}

static void make_error(struct kfi_event *event,
		       const struct kfi_failure *failure)
{
	event->form = KFI_EVENT_ERROR;
	event->err = failure->err;
	event->prov_errno = failure->prov_errno;
}

/* Hands an event to the consumer if it was made, and otherwise frees it. */
static void deliver_event(struct kfi_ep_priv *ep, struct kfi_event **event)
{
	lockdep_assert_held(&ep->lock);
	if (*event && (*event)->form != KFI_EVENT_UNUSED && !ep->base.closing)
		kfi_eq_push(ep->eq, *event);
	else
		kfi_event_free(*event);
	*event = NULL;
}

void kfi_ep_connected(struct kfi_ep *base, const void *data, size_t len)
{
	struct kfi_ep_priv *ep = kfi_ep_priv(base);
	unsigned long irq_flags;

	spin_lock_irqsave(&ep->lock, irq_flags);
	if (ep->base.state == KFI_EP_CONNECTING) {
		cancel_delayed_work(&ep->connect_timeout);
		atomic_inc(&kfi_device_priv(kfi_ep_device(ep))->connections);
		set_state(ep, KFI_EP_CONNECTED);
		make_event(ep->connect_event, KFI_CONNECTED);
		kfi_event_set_data(ep->connect_event, data, len);
		deliver_event(ep, &ep->connect_event);
	}
	spin_unlock_irqrestore(&ep->lock, irq_flags);
}
EXPORT_SYMBOL_GPL(kfi_ep_connected);

/* Returns true for the first cause, whose caller must see to stop_endpoint(). */
static bool begin_stopping(struct kfi_ep_priv *ep, const struct kfi_failure *failure)
{
	switch (ep->base.state) {
	case KFI_EP_STOPPING:
	case KFI_EP_STOPPED:
		return false;
	case KFI_EP_CONNECTING:
		make_error(ep->connect_event, failure);
		kfi_event_set_data(ep->connect_event, failure->data, failure->len);
		if (failure->err == ESHUTDOWN)
			ep->connect_event->err = ECONNABORTED;
		else if (!ep->expects_rejection)
			this_cpu_inc(ep->counters->faults[KFI_FAULT_CONNECT]);
		break;
	case KFI_EP_CONNECTED:
		atomic_dec(&kfi_device_priv(kfi_ep_device(ep))->connections);
		make_event(ep->shutdown_event, KFI_SHUTDOWN);
		fallthrough;
	case KFI_EP_ENABLED:
		if (failure->error_event && ep->error_event)
			make_error(ep->error_event, failure);
		break;
	case KFI_EP_NEW:
		break;
	}
	WRITE_ONCE(ep->cause, -failure->err);
	set_state(ep, KFI_EP_STOPPING);
	return true;
}

static void fail_locked(struct kfi_ep_priv *ep, const struct kfi_failure *failure)
{
	if (begin_stopping(ep, failure))
		queue_work(kfi_wq, &ep->stop_work);
}

const struct kfi_failure kfi_device_removed = { .err = ENODEV, .error_event = true };

void kfi_ep_fail(struct kfi_ep *base, const struct kfi_failure *failure)
{
	struct kfi_ep_priv *ep = kfi_ep_priv(base);
	unsigned long irq_flags;

	/* A peer on the same device may be stopped first, and seem to be the cause. */
	if (kfi_ep_device_gone(ep))
		failure = &kfi_device_removed;
	spin_lock_irqsave(&ep->lock, irq_flags);
	fail_locked(ep, failure);
	spin_unlock_irqrestore(&ep->lock, irq_flags);
}
EXPORT_SYMBOL_GPL(kfi_ep_fail);

static void flush_handlers(struct kfi_ep_priv *ep)
{
	if (ep->tx.cq)
		kfi_wakeup_flush(&ep->tx.cq->wakeup);
	if (ep->rx.cq && ep->rx.cq != ep->tx.cq)
		kfi_wakeup_flush(&ep->rx.cq->wakeup);
}

static void stop_endpoint(struct kfi_ep_priv *ep)
{
	unsigned int noio = kfi_ep_lock(ep);

	cancel_delayed_work(&ep->connect_timeout);
	if (kfi_is_srx(ep))
		kfi_srx_stop(ep);
	else
		ep->ops->stop(&ep->base);
	kfi_backlog_flush(ep);
	kfi_stall_end(&ep->tx.stall);
	kfi_stall_end(&ep->rx.stall);

	local_bh_disable();
	kfi_ep_notify(&ep->base);
	local_bh_enable();
	flush_handlers(ep);

	spin_lock_irq(&ep->lock);
	set_state(ep, KFI_EP_STOPPED);
	deliver_event(ep, &ep->connect_event);
	deliver_event(ep, &ep->error_event);
	deliver_event(ep, &ep->shutdown_event);
	spin_unlock_irq(&ep->lock);
	kfi_ep_unlock(ep, noio);
}

static void ep_stop_work(struct work_struct *work)
{
	stop_endpoint(container_of(work, struct kfi_ep_priv, stop_work));
}

static void connect_timeout_work(struct work_struct *work)
{
	struct kfi_ep_priv *ep = container_of(work, struct kfi_ep_priv, connect_timeout.work);

	spin_lock_irq(&ep->lock);
	if (ep->base.state == KFI_EP_CONNECTING)
		fail_locked(ep, &(struct kfi_failure){ .err = ETIMEDOUT });
	spin_unlock_irq(&ep->lock);
}

void kfi_ep_init_connection(struct kfi_ep_priv *ep)
{
	spin_lock_init(&ep->lock);
	INIT_WORK(&ep->stop_work, ep_stop_work);
	INIT_DELAYED_WORK(&ep->connect_timeout, connect_timeout_work);
}

/* Stops @ep, with no more events or completions, and waits for that. */
void kfi_ep_stop_for_close(struct kfi_ep_priv *ep)
{
	bool first;

	spin_lock_irq(&ep->lock);
	WRITE_ONCE(ep->base.closing, true);
	first = begin_stopping(ep, &(struct kfi_failure){ .err = ESHUTDOWN });
	spin_unlock_irq(&ep->lock);
	if (first)
		stop_endpoint(ep);
	else
		flush_work(&ep->stop_work);
	cancel_delayed_work_sync(&ep->connect_timeout);
}

void kfi_ep_progress(struct kfi_ep *base, u32 type)
{
	struct kfi_ep_priv *ep = kfi_ep_priv(base);
	struct kfi_event *event = NULL;
	unsigned long irq_flags;

	spin_lock_irqsave(&ep->lock, irq_flags);
	if (ep->base.state == KFI_EP_CONNECTING && ep->base.options.resolve_events)
		event = kfi_event_alloc(&ep->base.pub.fid, 0, GFP_ATOMIC);
	if (event) {
		make_event(event, type);
		deliver_event(ep, &event);
	}
	spin_unlock_irqrestore(&ep->lock, irq_flags);
}
EXPORT_SYMBOL_GPL(kfi_ep_progress);

void kfi_ep_warn(struct kfi_ep_priv *ep, int err, int prov_errno)
{
	spin_lock_irq(&ep->lock);
	if (ep->base.state == KFI_EP_CONNECTED)
		kfi_eq_offer_error(ep->eq, &ep->base.pub.fid, err, prov_errno);
	spin_unlock_irq(&ep->lock);
}

void kfi_ep_wait_stopped(struct kfi_ep_priv *ep)
{
	/* Pairs with set_state(). */
	wait_var_event(&ep->base.state, smp_load_acquire(&ep->base.state) == KFI_EP_STOPPED);
}

/* Returns 0 if @ep takes transmits, once it is no longer connecting. */
int kfi_ep_wait_ready(struct kfi_ep_priv *ep)
{
	wait_var_event(&ep->base.state, READ_ONCE(ep->base.state) != KFI_EP_CONNECTING);
	if (READ_ONCE(ep->base.state) == ep->tx_state)
		return 0;
	return kfi_ep_device_gone(ep) ? -ENODEV : -ENOTCONN;
}

static int check_can_connect(struct kfi_ep_priv *ep, const void *data, size_t len,
			     size_t limit)
{
	if (!kfi_ep_connects(ep))
		return -KFI_ENOSYS;
	if (kfi_is_srx(ep) || (len && !data))
		return -EINVAL;
	if (len > limit)
		return -EMSGSIZE;
	switch (READ_ONCE(ep->base.state)) {
	case KFI_EP_CONNECTING:
		return -EALREADY;
	case KFI_EP_CONNECTED:
		return -EISCONN;
	default:
		return kfi_ep_enable(ep);
	}
}

static int begin_connecting(struct kfi_ep_priv *ep)
{
	if (!kfi_ep_advance(ep, KFI_EP_CONNECTING))
		return kfi_ep_wrong_state(ep);
	queue_delayed_work(kfi_wq, &ep->connect_timeout,
			   kfi_timeout_jiffies(ep->base.options.connect_timeout));
	return 0;
}

/* An attempt that fails in the call is reported by the call's result, and by no event. */
void kfi_ep_abort_connect(struct kfi_ep_priv *ep, int err)
{
	spin_lock_irq(&ep->lock);
	fail_locked(ep, &(struct kfi_failure){ .err = -err });
	if (ep->connect_event)
		ep->connect_event->form = KFI_EVENT_UNUSED;
	spin_unlock_irq(&ep->lock);
}

static int check_attempt(struct kfi_ep_priv *ep, int err)
{
	if (err)
		kfi_ep_abort_connect(ep, err);
	return err;
}

static int choose_peer(struct kfi_ep_priv *ep, const void *addr)
{
	int ret = addr ? kfi_addr_import(&ep->base.peer, addr, SIZE_MAX) : 0;

	if (ret)
		return ret;
	if (!ep->base.peer.ss_family)
		return -EDESTADDRREQ;
	if (kfi_addr_is_any(&ep->base.peer) || !kfi_addr_port(&ep->base.peer))
		return -EINVAL;
	return kfi_choose_source(ep->base.domain, &ep->base.peer, &ep->base.local);
}

int kfi_ep_check_source(struct kfi_ep *ep)
{
	struct kfi_device *device, *own = ep->domain->device;

	device = kfi_provider_device_of(own->provider, ep->domain->net, &ep->local);
	kfi_device_put(device);
	if (!device)
		return -EADDRNOTAVAIL;
	return device == own ? 0 : -ENETUNREACH;
}
EXPORT_SYMBOL_GPL(kfi_ep_check_source);

static int prepare_connect(struct kfi_ep_priv *ep, const void *addr, const void *data, size_t len)
{
	int ret = check_can_connect(ep, data, len, kfi_ep_device(ep)->limits.connect_data_size);

	if (!ret && ep->base.passive)
		ret = -KFI_EOPBADSTATE;
	if (!ret)
		ret = choose_peer(ep, addr);
	if (!ret)
		ret = begin_connecting(ep);
	return ret;
}

/* The first half of kfi_connect(), for a caller that has yet to learn what to send. */
int kfi_ep_begin_connect(struct kfi_ep_priv *ep)
{
	unsigned int noio = kfi_ep_lock(ep);
	int ret = prepare_connect(ep, NULL, NULL, 0);

	kfi_ep_unlock(ep, noio);
	return ret;
}

/* The second half. After an error the caller must fail @ep, which may have stopped already. */
int kfi_ep_finish_connect(struct kfi_ep_priv *ep, const void *data, size_t len)
{
	unsigned int noio = kfi_ep_lock(ep);
	int ret;

	if (READ_ONCE(ep->base.state) != KFI_EP_CONNECTING)
		ret = kfi_ep_wrong_state(ep);
	else if (len > kfi_ep_device(ep)->limits.connect_data_size)
		ret = -EMSGSIZE;
	else
		ret = ep->ops->connect(&ep->base, data, len);
	kfi_ep_unlock(ep, noio);
	return ret;
}

int kfi_connect(struct kfid_ep *ep_fid, const void *addr, const void *data,
		size_t len)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	unsigned int noio = kfi_ep_lock(ep);
	int ret = prepare_connect(ep, addr, data, len);

	if (!ret)
		ret = check_attempt(ep, ep->ops->connect(&ep->base, data, len));
	kfi_ep_unlock(ep, noio);
	return ret;
}
EXPORT_SYMBOL(kfi_connect);

int kfi_accept(struct kfid_ep *ep_fid, const void *data, size_t len)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	size_t limit = kfi_ep_device(ep)->limits.accept_data_size;
	unsigned int noio = kfi_ep_lock(ep);
	void *request;
	int ret;

	ret = check_can_connect(ep, data, len, limit);
	if (ret)
		goto unlock;
	request = kfi_request_take(ep);
	if (!request) {
		ret = kfi_ep_wrong_state(ep);
		goto unlock;
	}
	ret = begin_connecting(ep);
	if (ret)
		kfi_domain_ops(ep->base.domain)->pep->reject(request, NULL, 0);
	else
		ret = check_attempt(ep, ep->ops->accept(&ep->base, request, data, len));
unlock:
	kfi_ep_unlock(ep, noio);
	return ret;
}
EXPORT_SYMBOL(kfi_accept);

int kfi_shutdown(struct kfid_ep *ep_fid, u64 flags)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);

	if (flags)
		return -KFI_EBADFLAGS;
	if (kfi_is_srx(ep) || !kfi_ep_connects(ep) || READ_ONCE(ep->base.state) < KFI_EP_CONNECTING)
		return -ENOTCONN;
	kfi_ep_fail(&ep->base, &(struct kfi_failure){ .err = ESHUTDOWN });
	return 0;
}
EXPORT_SYMBOL(kfi_shutdown);

int kfi_drain(struct kfid_ep *ep_fid)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	bool first;

	/* Their endpoints or contexts would go on using what is flushed. */
	if (kfi_is_srx(ep) || ep_fid->fid.fclass == KFI_CLASS_SEP)
		return -EINVAL;
	spin_lock_irq(&ep->lock);
	first = begin_stopping(ep, &(struct kfi_failure){ .err = ESHUTDOWN });
	spin_unlock_irq(&ep->lock);
	/* Not on the worker: a layered provider's stop waits for others that need it. */
	if (first)
		stop_endpoint(ep);
	kfi_ep_wait_stopped(ep);
	kfi_backlog_finish(ep);
	flush_handlers(ep);
	kfi_mr_wait_abandoned(ep_fid, -1);
	return 0;
}
EXPORT_SYMBOL(kfi_drain);

int kfi_shutdown_cause(struct kfid_ep *ep)
{
	return READ_ONCE(to_kfi_ep(ep)->cause);
}
EXPORT_SYMBOL(kfi_shutdown_cause);
