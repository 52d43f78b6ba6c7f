// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Endpoints and contexts, as the core opens, enables and closes them. */
#include <linux/slab.h>
#include "port.h"

static bool is_class(const struct rdm_ep *ep, size_t fclass)
{
	return ep->core.base.pub.fid.fclass == fclass;
}

static bool transmits(const struct rdm_ep *ep)
{
	return is_class(ep, KFI_CLASS_EP) || is_class(ep, KFI_CLASS_TX_CTX);
}

static bool receives(const struct rdm_ep *ep)
{
	return is_class(ep, KFI_CLASS_EP) || is_class(ep, KFI_CLASS_RX_CTX);
}

static void note_new_entry(struct rdm_ep *ep)
{
	lockdep_assert_held(&ep->port->lock);
	if (list_empty(&ep->news_link))
		list_add_tail(&ep->news_link, &ep->port->news);
}

void rdm_complete(struct rdm_ep *ep, const struct kfi_pending *op,
		  const struct kfi_result *result)
{
	kfi_ep_complete(&ep->core.base, op, result);
	note_new_entry(ep);
}

void rdm_complete_release(struct rdm_ep *ep, const struct kfi_pending *op)
{
	kfi_rdm_release_buffer(&ep->core, op);
	note_new_entry(ep);
}

/* Keeps its queues if it fails, for the next try or the close. */
static int enable(struct kfi_ep *base)
{
	struct rdm_ep *ep = rdm_ep_of(base);
	int ret = 0;

	if (transmits(ep) && !ep->tx.all)
		ret = rdm_tx_init(ep);
	if (!ret && receives(ep) && !ep->rx.all)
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
		ep->port->receivers[ep->core.index] = ep;
	if (!base->parent)
		rdm_port_start(ep->port);
	spin_unlock_irq(&ep->port->lock);
	return 0;
}

static void submit(struct kfi_ep *base)
{
	struct rdm_port *port = rdm_ep_of(base)->port;
	unsigned long irq_flags;

	if (!port)
		return;
	spin_lock_irqsave(&port->lock, irq_flags);
	rdm_port_flush(port);
	spin_unlock_irqrestore(&port->lock, irq_flags);
}

static bool is_busy(struct rdm_ep *ep, bool drop_queued)
{
	bool busy;

	spin_lock_irq(&ep->port->lock);
	if (drop_queued)
		rdm_tx_drop_queued(ep, ECONNABORTED);
	rdm_port_flush(ep->port);
	busy = ep->tx.used || ep->rx.serving;
	spin_unlock_irq(&ep->port->lock);
	return busy;
}

static void stop(struct kfi_ep *base)
{
	struct rdm_ep *ep = rdm_ep_of(base);
	unsigned long grace_end = rdm_grace_end();
	struct rdm_port *port = ep->port;
	bool late = false;

	spin_lock_irq(&port->lock);
	ep->live = false;
	if (receives(ep)) {
		port->receivers[ep->core.index] = NULL;
		rdm_rx_empty(ep);
	}
	spin_unlock_irq(&port->lock);
	if (receives(ep))
		cancel_delayed_work_sync(&ep->rx.retry);

	while (is_busy(ep, late)) {
		if (late)
			rdm_port_cut(port, ep);
		late = !rdm_grace_step(grace_end);
	}

	spin_lock_bh(&port->notifying);
	spin_lock_irq(&port->lock);
	rdm_failures_release_all(ep);
	list_del_init(&ep->tx.port_link);
	list_del_init(&ep->news_link);
	spin_unlock_irq(&port->lock);
	spin_unlock_bh(&port->notifying);
	if (!base->parent)
		rdm_port_stop(port);
}

static void status(struct kfi_ep *base, struct kfi_ep_status *status)
{
	status->tx_used = READ_ONCE(rdm_ep_of(base)->tx.used);
	status->rx_used = READ_ONCE(rdm_ep_of(base)->rx.used);
}

static void free_ep(struct kfi_ep *base)
{
	struct rdm_ep *ep = rdm_ep_of(base);

	if (ep->port && !base->parent)
		rdm_port_free(ep->port);
	kvfree(ep->tx.all);
	kvfree(ep->rx.all);
	kvfree(ep->rx.buckets);
	kfree(ep);
}

static const struct kfi_ep_ops ep_ops = {
	.transmit = rdm_transmit,
	.receive = rdm_receive,
	.submit = submit,
	.enable = enable,
	.stop = stop,
	.status = status,
	.free = free_ep,
};

struct kfi_rdm_ep *rdm_ep_alloc(void)
{
	struct rdm_ep *ep = kzalloc(sizeof(*ep), GFP_KERNEL);

	if (!ep)
		return NULL;
	ep->core.base.ops = &ep_ops;
	ep->core.timeout_ms = READ_ONCE(rdm_timeout_ms);
	ep->core.max_peers = READ_ONCE(rdm_max_peers);
	INIT_LIST_HEAD(&ep->news_link);
	INIT_LIST_HEAD(&ep->tx.port_link);
	INIT_LIST_HEAD(&ep->tx.failed);
	return &ep->core;
}

void rdm_query(struct kfi_rdm_ep *ep, struct kfi_rdm_status *status)
{
	struct rdm_port *port = rdm_ep_of(&ep->base)->port;
	unsigned long irq_flags;

	spin_lock_irqsave(&port->lock, irq_flags);
	*status = port->status;
	spin_unlock_irqrestore(&port->lock, irq_flags);
}
