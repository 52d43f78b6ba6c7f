// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Shared receive contexts.
 *
 * A shared receive completes on the queue of whichever endpoint its message came to. So the
 * context has one reservation of its size, which is added to each of those queues. The
 * receives belong to the context, and stay posted when an endpoint stops.
 */
#include <linux/slab.h>
#include "ep/bind.h"
#include "ep/connection.h"
#include "ep/srx.h"

/* Like any other receive attribute but the size, which has its own limit. */
static int fit_srx(const struct kfi_device *device,
		   const struct kfi_rx_attr *attr, struct kfi_attrs *attrs)
{
	struct kfi_rx_attr rx = attr ? *attr : (struct kfi_rx_attr){};
	const struct kfi_info hints = { .rx_attr = &rx };
	size_t size = rx.size;

	if (!device->limits.srx_size)
		return -EOPNOTSUPP;
	rx.size = 0;
	if (kfi_match_hints(device, &hints, attrs) || size > device->limits.srx_size)
		return -EINVAL;
	attrs->rx.size = size ?: min(attrs->rx.size, device->limits.srx_size);
	attrs->caps = KFI_MSG | KFI_RECV;
	attrs->tx = (struct kfi_tx_attr){};
	return 0;
}

int kfi_srx_context(struct kfid_domain *domain_fid, const struct kfi_rx_attr *attr,
		    struct kfid_ep **srxp, void *context)
{
	struct kfi_domain *domain = to_kfi_domain(domain_fid);
	struct kfi_ep_priv *srx;
	struct kfi_attrs attrs;
	struct kfid_ep *listed;
	unsigned int noio;
	int ret;

	if (!domain_fid || !srxp)
		return -EINVAL;
	if (!kfi_domain_ops(domain)->srx)
		return -KFI_ENOSYS;
	ret = fit_srx(domain->device, attr, &attrs);
	if (ret)
		return ret;
	srx = kfi_ep_alloc(domain, &attrs, KFI_CLASS_SRX_CTX, NULL, context);
	if (!srx)
		return -ENOMEM;
	/* A state that it never reaches, as it has no transmit operation. */
	srx->tx_state = KFI_EP_CONNECTED;
	kfi_reservation_init(&srx->rx.reservation, srx->base.rx.size);
	srx->rx.completions = &srx->rx.reservation;
	/* Listed first, so that it holds nothing that a removal would miss. */
	ret = kfi_ep_publish(srx, &listed);
	if (ret)
		return ret;

	noio = kfi_ep_lock(srx);
	ret = kfi_ep_device_gone(srx) ? -ENODEV : srx->ops->enable(&srx->base);
	if (!ret && !kfi_ep_advance(srx, KFI_EP_ENABLED))
		ret = -ENODEV;
	kfi_ep_unlock(srx, noio);
	if (ret)
		kfi_ep_close(srx);
	else
		*srxp = listed;
	return ret;
}
EXPORT_SYMBOL(kfi_srx_context);

/* Prepares the receive CQ of @ep, which may be @srx itself, to take every receive of @srx. */
int kfi_srx_bind(struct kfi_ep_priv *ep, struct kfi_ep_priv *srx)
{
	struct kfi_srx_binding *binding;

	lockdep_assert_held(&srx->mutex);
	list_for_each_entry(binding, &srx->srx_bindings, link)
		if (binding->cq == ep->rx.cq)
			goto found;

	binding = kzalloc(sizeof(*binding), GFP_KERNEL);
	if (!binding || kfi_cq_add_reservation(ep->rx.cq, &srx->rx.reservation)) {
		kfree(binding);
		return -ENOMEM;
	}
	binding->srx = srx;
	binding->cq = ep->rx.cq;
	list_add_tail(&binding->link, &srx->srx_bindings);
found:
	binding->users++;
	WRITE_ONCE(ep->srx_binding, binding);
	return 0;
}

/* For an endpoint that is being enabled. With no receive CQ, it takes the context's. */
int kfi_srx_join(struct kfi_ep_priv *ep)
{
	struct kfi_ep_priv *srx = kfi_ep_priv(ep->base.srx);
	unsigned int noio;
	int ret;

	if (ep->srx_binding)
		return 0;
	noio = kfi_ep_lock(srx);
	if (!ep->rx.cq && srx->rx.cq)
		kfi_ep_bind_rx_cq(ep, srx->rx.cq);
	ret = ep->rx.cq ? kfi_srx_bind(ep, srx) : -KFI_ENOCQ;
	kfi_ep_unlock(srx, noio);
	return ret;
}

void kfi_srx_unbind(struct kfi_ep_priv *ep)
{
	struct kfi_srx_binding *binding = ep->srx_binding;
	struct kfi_ep_priv *srx = binding->srx;
	unsigned int noio = kfi_ep_lock(srx);

	if (!--binding->users) {
		list_del(&binding->link);
		kfi_cq_forget(binding->cq, &srx->base);
		kfi_cq_remove_reservation(binding->cq, &srx->rx.reservation);
		kfree(binding);
	}
	kfi_ep_unlock(srx, noio);
}

/* With no queue of its own, the context flushes its receives to an endpoint's. */
void kfi_srx_stop(struct kfi_ep_priv *srx)
{
	struct kfi_srx_binding *own = srx->srx_binding, *used;

	lockdep_assert_held(&srx->mutex);
	used = own ?: list_first_entry_or_null(&srx->srx_bindings, struct kfi_srx_binding, link);
	WRITE_ONCE(srx->srx_binding, READ_ONCE(srx->base.closing) ? NULL : used);
	srx->ops->stop(&srx->base);
	WRITE_ONCE(srx->srx_binding, own);
	if (used && !READ_ONCE(srx->base.closing))
		kfi_wakeup_later(&used->cq->wakeup);
}
