// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Endpoints and contexts, as the core opens, enables and closes them. */
#include <linux/slab.h>
#include "port.h"

#define DEFAULT_MIN_MULTI_RECV 64

static bool is_class(const struct rdm_ep *ep, size_t fclass)
{
	return ep->base.pub.fid.fclass == fclass;
}

static bool transmits(const struct rdm_ep *ep)
{
	return is_class(ep, KFI_CLASS_EP) || is_class(ep, KFI_CLASS_TX_CTX);
}

static bool receives(const struct rdm_ep *ep)
{
	return is_class(ep, KFI_CLASS_EP) || is_class(ep, KFI_CLASS_RX_CTX);
}

static void queue_notify(struct rdm_ep *ep)
{
	lockdep_assert_held(&ep->port->lock);
	if (list_empty(&ep->notify_link))
		list_add_tail(&ep->notify_link, &ep->port->to_notify);
}

void rdm_complete(struct rdm_ep *ep, const struct kfi_pending *op, const struct kfi_result *result)
{
	kfi_ep_complete(&ep->base, op, result);
	queue_notify(ep);
}

void rdm_complete_release(struct rdm_ep *ep, const struct kfi_pending *op)
{
	kfi_ep_release_buffer(&ep->base, op);
	queue_notify(ep);
}

/* After a failure the queues stay allocated, for a retry or the release. */
static int rdm_ep_enable(struct kfi_ep *base)
{
	struct rdm_ep *ep = rdm_ep_of(base);
	int ret = 0;

	if (transmits(ep))
		ret = rdm_tx_init(ep);
	if (!ret && receives(ep))
		ret = rdm_rx_init(ep);
	if (!ret && base->parent)
		ep->port = rdm_ep_of(base->parent)->port;
	else if (!ret)
		ret = rdm_port_open(ep);
	if (ret)
		return ret;

	spin_lock_irq(&ep->port->lock);
	ep->live = true;
	if (transmits(ep))
		list_add_tail(&ep->tx.port_link, &ep->port->transmitters);
	if (receives(ep))
		ep->port->receivers[ep->base.index] = ep;
	if (!base->parent)
		rdm_port_start(ep->port);
	spin_unlock_irq(&ep->port->lock);
	return 0;
}

static void rdm_submit(struct kfi_ep *base)
{
	struct rdm_port *port = rdm_ep_of(base)->port;
	unsigned long irq_flags;

	if (!port)
		return;
	spin_lock_irqsave(&port->lock, irq_flags);
	rdm_port_flush(port);
	spin_unlock_irqrestore(&port->lock, irq_flags);
}

static bool ep_is_busy(struct rdm_ep *ep, bool flush_queued)
{
	bool busy;

	spin_lock_irq(&ep->port->lock);
	if (flush_queued)
		rdm_tx_flush_queued(ep, ECONNABORTED);
	rdm_port_flush(ep->port);
	busy = rdm_tx_active(&ep->tx) || ep->rx.serving;
	spin_unlock_irq(&ep->port->lock);
	return busy;
}

static void rdm_ep_stop(struct kfi_ep *base)
{
	struct rdm_ep *ep = rdm_ep_of(base);
	unsigned long deadline = rdm_grace_deadline();
	struct rdm_port *port = ep->port;
	bool late = false;

	if (!port)
		return;
	spin_lock_irq(&port->lock);
	ep->live = false;
	if (receives(ep)) {
		port->receivers[ep->base.index] = NULL;
		rdm_rx_empty(ep);
	}
	spin_unlock_irq(&port->lock);
	if (receives(ep))
		cancel_delayed_work_sync(&ep->rx.retry);

	while (ep_is_busy(ep, late)) {
		if (late)
			rdm_port_abort_users(port, ep);
		late = !rdm_grace_step(deadline);
	}

	spin_lock_bh(&port->notify_lock);
	spin_lock_irq(&port->lock);
	rdm_failures_release_all(ep);
	list_del_init(&ep->tx.port_link);
	list_del_init(&ep->notify_link);
	spin_unlock_irq(&port->lock);
	spin_unlock_bh(&port->notify_lock);
	if (!base->parent)
		rdm_port_stop(port);
}

static void rdm_ep_status(struct kfi_ep *base, struct kfi_ep_status *status)
{
	/* Without the lock, the two counts that it is made of may be out of step. */
	status->tx_used = max_t(s32, rdm_tx_active(&rdm_ep_of(base)->tx), 0);
	status->rx_used = READ_ONCE(rdm_ep_of(base)->rx.slots.used);
}

static void rdm_ep_release(struct kfi_ep *base)
{
	struct rdm_ep *ep = rdm_ep_of(base);

	if (ep->port && !base->parent)
		rdm_port_free(ep->port);
	kvfree(ep->tx.slots.memory);
	kvfree(ep->rx.slots.memory);
	kvfree(ep->rx.buckets);
	rdm_access_free(ep->access);
}

static void rdm_ep_init(struct kfi_ep *base, const struct kfi_info *info)
{
	const struct kfi_domain_attr *domain_attr = info->domain_attr;
	const struct kfi_ep_attr *attr = info->ep_attr;
	struct rdm_ep *ep = rdm_ep_of(base);

	ep->rx_contexts = is_class(ep, KFI_CLASS_SEP) ? attr->rx_ctx_cnt : 1;
	ep->auth = rdm_auth_digest(attr->auth_key, attr->auth_key_size) ?:
		   rdm_auth_digest(domain_attr->auth_key, domain_attr->auth_key_size) ?:
		   to_rdm_domain(base->domain)->auth;
	ep->buffered_recv = info->rx_attr->total_buffered_recv;
	ep->min_multi_recv = base->parent ? READ_ONCE(rdm_ep_of(base->parent)->min_multi_recv) :
					    DEFAULT_MIN_MULTI_RECV;
	ep->timeout_ms = READ_ONCE(rdm_timeout_ms);
	ep->max_peers = READ_ONCE(rdm_max_peers);
	INIT_LIST_HEAD(&ep->notify_link);
	INIT_LIST_HEAD(&ep->tx.port_link);
	INIT_LIST_HEAD(&ep->tx.failed);
}

static void rdm_query(struct kfi_ep *ep, struct kfi_rdm_status *status)
{
	struct rdm_port *port = rdm_ep_of(ep)->port;
	unsigned long irq_flags;

	spin_lock_irqsave(&port->lock, irq_flags);
	*status = port->status;
	spin_unlock_irqrestore(&port->lock, irq_flags);
}

static struct kfi_option rdm_find_option(struct kfi_ep *base, int name)
{
	struct rdm_ep *ep = rdm_ep_of(base);

	if (name == KFI_OPT_MIN_MULTI_RECV)
		return (struct kfi_option){ &ep->min_multi_recv, 0, SIZE_MAX, KFI_EP_ENABLED };
	if (name == KFI_OPT_RDM_TIMEOUT && !base->parent)
		return (struct kfi_option){ &ep->timeout_ms, RDM_MIN_TIMEOUT_MS, INT_MAX,
					    KFI_EP_NEW };
	if (name == KFI_OPT_RDM_MAX_PEERS && !base->parent)
		return (struct kfi_option){ &ep->max_peers, 1, RDM_MAX_PEERS, KFI_EP_NEW };
	return (struct kfi_option){};
}

static int rdm_set_option(struct kfi_ep *base, int name, const void *value, size_t len)
{
	if (name != KFI_OPT_RDM_ACCESS || base->parent)
		return -ENOPROTOOPT;
	if (len < sizeof(struct kfi_rdm_access))
		return -KFI_ETOOSMALL;
	if (READ_ONCE(base->state) != KFI_EP_NEW)
		return -KFI_EOPBADSTATE;
	return rdm_access_set(rdm_ep_of(base), value);
}

const struct kfi_ep_ops rdm_ep_ops = {
	.size = sizeof(struct rdm_ep),
	.init = rdm_ep_init,
	.enable = rdm_ep_enable,
	.transmit = rdm_transmit,
	.receive = rdm_receive,
	.submit = rdm_submit,
	.cancel = rdm_cancel,
	.stop = rdm_ep_stop,
	.release = rdm_ep_release,
	.status = rdm_ep_status,
	.rdm_query = rdm_query,
	.find_option = rdm_find_option,
	.set_option = rdm_set_option,
};
