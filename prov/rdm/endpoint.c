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

static void set_live(struct rdm_ep *ep, bool live)
{
	lockdep_assert_held(&ep->port->lock);
	spin_lock(&ep->rx.lock);
	ep->live = live;
	spin_unlock(&ep->rx.lock);
	if (receives(ep))
		ep->port->receivers[ep->base.index] = live ? ep : NULL;
}

/* After a failure the queues stay allocated, for a retry or the release. */
static int rdm_ep_enable(struct kfi_ep *base)
{
	struct rdm_ep *ep = rdm_ep_of(base);
	unsigned long irq_flags;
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

	if (!is_class(ep, KFI_CLASS_SEP))
		rdm_lane_add_context(ep);
	rdm_port_lock(ep->port, &irq_flags);
	set_live(ep, true);
	if (transmits(ep))
		list_add_tail(&ep->tx.port_link, &ep->port->transmitters);
	if (!base->parent)
		rdm_port_start(ep->port);
	rdm_port_unlock(ep->port, irq_flags);
	return 0;
}

static bool ep_is_busy(struct rdm_ep *ep, bool flush_queued)
{
	unsigned long irq_flags;
	bool busy;

	rdm_port_lock(ep->port, &irq_flags);
	if (flush_queued)
		rdm_tx_flush_queued(ep, ECONNABORTED);
	busy = rdm_tx_active(&ep->tx) || ep->rx.serving;
	rdm_port_unlock(ep->port, irq_flags);
	return busy;
}

static void rdm_ep_stop(struct kfi_ep *base)
{
	struct rdm_ep *ep = rdm_ep_of(base);
	unsigned long deadline = rdm_grace_deadline(), irq_flags;
	struct rdm_port *port = ep->port;
	bool late = false;

	if (!port)
		return;
	rdm_port_lock(port, &irq_flags);
	set_live(ep, false);
	if (receives(ep))
		rdm_rx_empty(ep);
	rdm_port_unlock(port, irq_flags);
	if (receives(ep))
		cancel_delayed_work_sync(&ep->rx.retry);

	while (ep_is_busy(ep, late)) {
		if (late)
			rdm_port_abort_users(port, ep);
		late = !rdm_grace_step(deadline);
	}

	rdm_port_lock(port, &irq_flags);
	rdm_failures_release_all(ep);
	list_del_init(&ep->tx.port_link);
	rdm_port_unlock(port, irq_flags);
	rdm_lanes_forget(ep);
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

	ep->tx_contexts = is_class(ep, KFI_CLASS_SEP) ? attr->tx_ctx_cnt : 1;
	ep->rx_contexts = is_class(ep, KFI_CLASS_SEP) ? attr->rx_ctx_cnt : 1;
	ep->auth = rdm_auth_digest(attr->auth_key, attr->auth_key_size) ?:
		   rdm_auth_digest(domain_attr->auth_key, domain_attr->auth_key_size) ?:
		   to_rdm_domain(base->domain)->auth;
	ep->buffered_recv = info->rx_attr->total_buffered_recv;
	ep->min_multi_recv = base->parent ? READ_ONCE(rdm_ep_of(base->parent)->min_multi_recv) :
					    DEFAULT_MIN_MULTI_RECV;
	ep->timeout_ms = READ_ONCE(rdm_timeout_ms);
	ep->idle_timeout_ms = READ_ONCE(rdm_idle_timeout_ms);
	ep->max_peers = READ_ONCE(rdm_max_peers);
	for (u32 i = 0; i < RDM_MAX_LANES; i++) {
		INIT_LIST_HEAD(&ep->notices[i].link);
		ep->notices[i].ep = ep;
	}
	spin_lock_init(&ep->tx.lock);
	spin_lock_init(&ep->rx.lock);
	INIT_LIST_HEAD(&ep->tx.port_link);
	INIT_LIST_HEAD(&ep->tx.failed);
}

static void rdm_query(struct kfi_ep *ep, struct kfi_rdm_status *status)
{
	struct rdm_port *port = rdm_ep_of(ep)->port;
	unsigned long irq_flags;
	struct rdm_lane *lane;

	*status = (struct kfi_rdm_status){};
	for (lane = port->lanes; lane < port->lanes_end; lane++) {
		spin_lock_irqsave(&lane->lock, irq_flags);
		status->connections += lane->status.connections;
		status->connects += lane->status.connects;
		status->early_messages += lane->status.early_messages;
		status->early_bytes += lane->status.early_bytes;
		status->copies += lane->status.copies;
		status->copied_bytes += lane->status.copied_bytes;
		spin_unlock_irqrestore(&lane->lock, irq_flags);
	}
}

static struct kfi_option rdm_find_option(struct kfi_ep *base, int name)
{
	struct rdm_ep *ep = rdm_ep_of(base);

	if (name == KFI_OPT_MIN_MULTI_RECV)
		return (struct kfi_option){ &ep->min_multi_recv, 0, SIZE_MAX, KFI_EP_ENABLED };
	if (name == KFI_OPT_RDM_TIMEOUT && !base->parent)
		return (struct kfi_option){ &ep->timeout_ms, RDM_MIN_TIMEOUT_MS, INT_MAX,
					    KFI_EP_NEW };
	if (name == KFI_OPT_RDM_IDLE_TIMEOUT && !base->parent)
		return (struct kfi_option){ &ep->idle_timeout_ms, 0, INT_MAX, KFI_EP_NEW };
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
