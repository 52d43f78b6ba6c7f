// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared receive contexts, and the completion queues that serve them. */
#include <linux/slab.h>
#include "endpoint.h"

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
	if (kfi_fit(device, &hints, attrs) || size > device->limits.srx_size)
		return -EINVAL;
	attrs->rx.size = size ?: min(attrs->rx.size, device->limits.srx_size);
	attrs->caps = KFI_MSG | KFI_RECV;
	attrs->tx = (struct kfi_tx_attr){};
	return 0;
}

int kfi_srx_context(struct kfid_domain *domain_fid,
		    const struct kfi_rx_attr *attr, struct kfid_ep **srxp,
		    void *context)
{
	struct kfi_domain *domain = to_kfi_domain(domain_fid);
	struct kfi_attrs attrs;
	struct kfid_ep *listed;
	struct kfi_ep *srx;
	unsigned int noio;
	int ret;

	if (!domain_fid || !srxp)
		return -EINVAL;
	ret = kfi_missing(kfi_domain_ops(domain)->srx_alloc) ?:
	      fit_srx(domain->device, attr, &attrs);
	if (ret)
		return ret;
	srx = kfi_domain_ops(domain)->srx_alloc(domain);
	if (!srx)
		return -ENOMEM;
	kfi_ep_init(srx, domain, &attrs, KFI_CLASS_SRX_CTX, context);
	atomic_set(&srx->unread_room, srx->rx.size);
	/* Listed first, so that it holds nothing that a removal would miss. */
	ret = kfi_ep_publish(srx, &listed);
	if (ret)
		return ret;

	noio = kfi_ep_lock(srx);
	ret = kfi_ep_device_gone(srx) ? -ENODEV : srx->ops->enable(srx);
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

/* Prepares @ep's receive CQ to take every receive of @srx. */
int kfi_share_get(struct kfi_ep *ep, struct kfi_ep *srx)
{
	struct kfi_share *share;

	lockdep_assert_held(&srx->mutex);
	list_for_each_entry(share, &srx->shares, link)
		if (share->cq == ep->rx.cq)
			goto found;

	share = kzalloc(sizeof(*share), GFP_KERNEL);
	if (!share || kfi_cq_grow(ep->rx.cq, srx->rx.size)) {
		kfree(share);
		return -ENOMEM;
	}
	share->srx = srx;
	share->cq = ep->rx.cq;
	list_add_tail(&share->link, &srx->shares);
found:
	share->users++;
	WRITE_ONCE(ep->share, share);
	return 0;
}

void kfi_share_put(struct kfi_ep *ep)
{
	struct kfi_share *share = ep->share;
	struct kfi_ep *srx = share->srx;
	unsigned int noio = kfi_ep_lock(srx);

	if (!--share->users) {
		list_del(&share->link);
		kfi_cq_forget(share->cq, srx, &srx->unread_room);
		kfi_cq_shrink(share->cq, srx->rx.size);
		kfree(share);
	}
	kfi_ep_unlock(srx, noio);
}

/* With no queue of its own, the context ends its receives on an endpoint's. */
void kfi_srx_stop(struct kfi_ep *srx)
{
	struct kfi_share *own = srx->share, *used;

	lockdep_assert_held(&srx->mutex);
	used = own ?: list_first_entry_or_null(&srx->shares, struct kfi_share,
					       link);
	WRITE_ONCE(srx->share, READ_ONCE(srx->closing) ? NULL : used);
	srx->ops->stop(srx);
	WRITE_ONCE(srx->share, own);
	if (used)
		kfi_wakeup_later(&used->cq->wakeup);
}
