// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An endpoint's state, and the events that follow from it.
 *
 * Every end, whether by failure, shutdown, deadline, device removal or close,
 * goes through kfi_ep_fail(). The first cause wins and queues the stop work,
 * which has the provider end every operation, and only then tells the consumer.
 */
#include <linux/wait_bit.h>
#include "address.h"
#include "endpoint.h"
#include "listener.h"
#include "trace.h"

static void set_state(struct kfi_ep *ep, enum kfi_ep_state state)
{
	lockdep_assert_held(&ep->lock);
	trace_kfi_state(ep, state);
	/* Posts look at the state without the lock, and then at the queues. */
	smp_store_release(&ep->state, state);
	/* wake_up_var() needs the store to be visible first. */
	smp_mb();
	wake_up_var(&ep->state);
}

/* Takes the one step to @to. Fails if the endpoint has ended meanwhile. */
bool kfi_ep_advance(struct kfi_ep *ep, enum kfi_ep_state to)
{
	bool possible;

	spin_lock_irq(&ep->lock);
	possible = ep->state == to - 1;
	if (possible)
		set_state(ep, to);
	spin_unlock_irq(&ep->lock);
	return possible;
}

/* Allocated now, so that no shortage of memory can lose them later. */
int kfi_ep_alloc_events(struct kfi_ep *ep)
{
	struct kfid *fid = &ep->pub.fid;

	if (!ep->outcome)
		ep->outcome = kfi_event_alloc(fid, KFI_CM_DATA_MAX, GFP_KERNEL);
	if (!ep->notice)
		ep->notice = kfi_event_alloc(fid, 0, GFP_KERNEL);
	if (!ep->farewell)
		ep->farewell = kfi_event_alloc(fid, 0, GFP_KERNEL);
	return ep->outcome && ep->notice && ep->farewell ? 0 : -ENOMEM;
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
static void deliver(struct kfi_ep *ep, struct kfi_event **event)
{
	lockdep_assert_held(&ep->lock);
	if (*event && (*event)->form != KFI_EVENT_UNUSED && !ep->closing)
		kfi_eq_push(ep->eq, *event);
	else
		kfi_event_free(*event);
	*event = NULL;
}

void kfi_ep_connected(struct kfi_ep *ep, const void *data, size_t len)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&ep->lock, irq_flags);
	if (ep->state == KFI_EP_CONNECTING) {
		cancel_delayed_work(&ep->deadline);
		atomic_inc(&ep->domain->device->connections);
		set_state(ep, KFI_EP_CONNECTED);
		make_event(ep->outcome, KFI_CONNECTED);
		kfi_event_set_data(ep->outcome, data, len);
		deliver(ep, &ep->outcome);
	}
	spin_unlock_irqrestore(&ep->lock, irq_flags);
}
EXPORT_SYMBOL(kfi_ep_connected);

static void fail_locked(struct kfi_ep *ep, const struct kfi_failure *failure)
{
	switch (ep->state) {
	case KFI_EP_STOPPING:
	case KFI_EP_STOPPED:
		return;
	case KFI_EP_CONNECTING:
		make_error(ep->outcome, failure);
		kfi_event_set_data(ep->outcome, failure->data, failure->len);
		if (failure->err == ESHUTDOWN)
			ep->outcome->err = ECONNABORTED;
		else
			this_cpu_inc(ep->counters->faults[KFI_FAULT_CONNECT]);
		break;
	case KFI_EP_CONNECTED:
		atomic_dec(&ep->domain->device->connections);
		make_event(ep->farewell, KFI_SHUTDOWN);
		fallthrough;
	case KFI_EP_ENABLED:
		if (failure->announce && ep->notice)
			make_error(ep->notice, failure);
		break;
	case KFI_EP_NEW:
		break;
	}
	WRITE_ONCE(ep->cause, -failure->err);
	set_state(ep, KFI_EP_STOPPING);
	queue_work(kfi_wq, &ep->stop_work);
}

const struct kfi_failure kfi_device_removed = { .err = ENODEV, .announce = true };

void kfi_ep_fail(struct kfi_ep *ep, const struct kfi_failure *failure)
{
	unsigned long irq_flags;

	/* A peer on the same device may be stopped first, and seem to be the cause. */
	if (kfi_ep_device_gone(ep))
		failure = &kfi_device_removed;
	spin_lock_irqsave(&ep->lock, irq_flags);
	fail_locked(ep, failure);
	spin_unlock_irqrestore(&ep->lock, irq_flags);
}
EXPORT_SYMBOL(kfi_ep_fail);

static void stop_work(struct work_struct *work)
{
	struct kfi_ep *ep = container_of(work, struct kfi_ep, stop_work);
	unsigned int noio = kfi_ep_lock(ep);

	cancel_delayed_work(&ep->deadline);
	if (kfi_is_srx(ep))
		kfi_srx_stop(ep);
	else
		ep->ops->stop(ep);
	kfi_stall_end(&ep->tx.stall);
	kfi_stall_end(&ep->rx.stall);

	local_bh_disable();
	kfi_ep_notify(ep);
	local_bh_enable();

	spin_lock_irq(&ep->lock);
	set_state(ep, KFI_EP_STOPPED);
	deliver(ep, &ep->outcome);
	deliver(ep, &ep->notice);
	deliver(ep, &ep->farewell);
	spin_unlock_irq(&ep->lock);
	kfi_ep_unlock(ep, noio);
}

static void deadline_work(struct work_struct *work)
{
	struct kfi_ep *ep = container_of(work, struct kfi_ep, deadline.work);

	spin_lock_irq(&ep->lock);
	if (ep->state == KFI_EP_CONNECTING)
		fail_locked(ep, &(struct kfi_failure){ .err = ETIMEDOUT });
	spin_unlock_irq(&ep->lock);
}

void kfi_ep_init_connection(struct kfi_ep *ep)
{
	spin_lock_init(&ep->lock);
	INIT_WORK(&ep->stop_work, stop_work);
	INIT_DELAYED_WORK(&ep->deadline, deadline_work);
}

/* Stops @ep, with no more events or completions, and waits for that. */
void kfi_ep_end_silently(struct kfi_ep *ep)
{
	spin_lock_irq(&ep->lock);
	WRITE_ONCE(ep->closing, true);
	fail_locked(ep, &(struct kfi_failure){ .err = ESHUTDOWN });
	spin_unlock_irq(&ep->lock);
	flush_work(&ep->stop_work);
	cancel_delayed_work_sync(&ep->deadline);
}

void kfi_ep_progress(struct kfi_ep *ep, u32 type)
{
	struct kfi_event *event = NULL;
	unsigned long irq_flags;

	spin_lock_irqsave(&ep->lock, irq_flags);
	if (ep->state == KFI_EP_CONNECTING && ep->options.resolve_events)
		event = kfi_event_alloc(&ep->pub.fid, 0, GFP_ATOMIC);
	if (event) {
		make_event(event, type);
		deliver(ep, &event);
	}
	spin_unlock_irqrestore(&ep->lock, irq_flags);
}
EXPORT_SYMBOL(kfi_ep_progress);

void kfi_ep_warn(struct kfi_ep *ep, int err, int prov_errno)
{
	spin_lock_irq(&ep->lock);
	if (ep->state == KFI_EP_CONNECTED)
		kfi_eq_offer_error(ep->eq, &ep->pub.fid, err, prov_errno);
	spin_unlock_irq(&ep->lock);
}

/* The connect deadline bounds the wait. */
int kfi_ep_wait_connected(struct kfi_ep *ep)
{
	wait_var_event(&ep->state, READ_ONCE(ep->state) != KFI_EP_CONNECTING);
	if (READ_ONCE(ep->state) == KFI_EP_CONNECTED)
		return 0;
	return kfi_ep_device_gone(ep) ? -ENODEV : -ENOTCONN;
}

static int check_can_connect(struct kfi_ep *ep, const void *data, size_t len,
			     size_t limit)
{
	if (ep->datagram)
		return -KFI_ENOSYS;
	if (kfi_is_srx(ep) || (len && !data))
		return -EINVAL;
	if (len > limit)
		return -EMSGSIZE;
	switch (READ_ONCE(ep->state)) {
	case KFI_EP_CONNECTING:
		return -EALREADY;
	case KFI_EP_CONNECTED:
		return -EISCONN;
	default:
		return kfi_ep_enable(ep);
	}
}

static int begin_connecting(struct kfi_ep *ep)
{
	if (!kfi_ep_advance(ep, KFI_EP_CONNECTING))
		return kfi_ep_wrong_state(ep);
	queue_delayed_work(kfi_wq, &ep->deadline,
			   kfi_timeout_jiffies(ep->options.connect_timeout));
	return 0;
}

/* An attempt that fails in the call has the call's result as its outcome. */
static int end_attempt(struct kfi_ep *ep, int err)
{
	if (!err)
		return 0;
	spin_lock_irq(&ep->lock);
	fail_locked(ep, &(struct kfi_failure){ .err = -err });
	if (ep->outcome)
		ep->outcome->form = KFI_EVENT_UNUSED;
	spin_unlock_irq(&ep->lock);
	return err;
}

static int choose_peer(struct kfi_ep *ep, const void *addr)
{
	int ret = addr ? kfi_addr_import(&ep->peer, addr, SIZE_MAX) : 0;

	if (ret)
		return ret;
	if (!ep->peer.ss_family)
		return -EDESTADDRREQ;
	if (kfi_addr_is_any(&ep->peer) || !kfi_addr_port(&ep->peer))
		return -EINVAL;
	return kfi_choose_source(ep->domain, &ep->peer, &ep->local);
}

int kfi_connect(struct kfid_ep *ep_fid, const void *addr, const void *data,
		size_t len)
{
	struct kfi_ep *ep = to_kfi_ep(ep_fid);
	size_t limit = ep->domain->device->limits.connect_data_size;
	unsigned int noio = kfi_ep_lock(ep);
	int ret;

	ret = check_can_connect(ep, data, len, limit);
	if (!ret && ep->passive)
		ret = -KFI_EOPBADSTATE;
	ret = ret ?: choose_peer(ep, addr) ?: begin_connecting(ep) ?:
	      end_attempt(ep, kfi_call(ep->ops->connect, ep, data, len));
	kfi_ep_unlock(ep, noio);
	return ret;
}
EXPORT_SYMBOL(kfi_connect);

int kfi_accept(struct kfid_ep *ep_fid, const void *data, size_t len)
{
	struct kfi_ep *ep = to_kfi_ep(ep_fid);
	size_t limit = ep->domain->device->limits.accept_data_size;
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
		kfi_domain_ops(ep->domain)->pep->reject(request, NULL, 0);
	else
		ret = end_attempt(ep, ep->ops->accept(ep, request, data, len));
unlock:
	kfi_ep_unlock(ep, noio);
	return ret;
}
EXPORT_SYMBOL(kfi_accept);

int kfi_shutdown(struct kfid_ep *ep_fid, u64 flags)
{
	struct kfi_ep *ep = to_kfi_ep(ep_fid);

	if (flags)
		return -KFI_EBADFLAGS;
	if (kfi_is_srx(ep) || READ_ONCE(ep->state) < KFI_EP_CONNECTING)
		return -ENOTCONN;
	kfi_ep_fail(ep, &(struct kfi_failure){ .err = ESHUTDOWN });
	return 0;
}
EXPORT_SYMBOL(kfi_shutdown);

int kfi_shutdown_cause(struct kfid_ep *ep)
{
	return READ_ONCE(to_kfi_ep(ep)->cause);
}
EXPORT_SYMBOL(kfi_shutdown_cause);
