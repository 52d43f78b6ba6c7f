// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opening an endpoint, binding objects to it, enabling it, and closing it. */
#define pr_fmt(fmt) "kfi: " fmt

#include "address.h"
#include "datagram.h"
#include "listener.h"

/* Closing an endpoint that was never listed erases id 0. */
#define LISTED_IDS XA_LIMIT(1, INT_MAX)

static const u64 cntr_flags[KFI_EP_CNTRS] = {
	[KFI_CNTR_SEND] = KFI_SEND,
	[KFI_CNTR_RECV] = KFI_RECV,
	[KFI_CNTR_READ] = KFI_READ,
	[KFI_CNTR_WRITE] = KFI_WRITE,
};

/* From here on, kfi_ep_close() undoes whatever was done. */
void kfi_ep_init(struct kfi_ep *ep, struct kfi_domain *domain,
		 const struct kfi_attrs *attrs, size_t fclass, void *context)
{
	kfi_fid_init(&ep->pub.fid, fclass, context);
	ep->domain = domain;
	ep->counters = domain->counters;
	ep->caps = attrs->caps;
	ep->tx_flags = domain->device->tx_flags;
	if (!attrs->domain.cq_data_size)
		ep->tx_flags &= ~KFI_REMOTE_CQ_DATA;
	ep->tx.op_flags = attrs->tx.op_flags;
	ep->tx.size = attrs->tx.size;
	ep->tx.iov_limit = attrs->tx.iov_limit;
	ep->rx.op_flags = attrs->rx.op_flags;
	ep->rx.size = attrs->rx.size;
	ep->rx.iov_limit = attrs->rx.iov_limit;
	ep->inject_size = attrs->tx.inject_size;
	ep->max_msg_size = attrs->ep.max_msg_size;
	ep->tos = kfi_tclass_tos(attrs->tx.tclass ?: domain->tclass);

	INIT_LIST_HEAD(&ep->shares);
	mutex_init(&ep->mutex);
	refcount_set(&ep->users, 1);
	refcount_inc(&domain->users);
	kfi_ep_default_options(ep);
	kfi_ep_init_connection(ep);
}

/* Once listed, @ep is stopped when its device goes. Closes it on failure. */
int kfi_ep_publish(struct kfi_ep *ep, struct kfid_ep **epp)
{
	static u32 next_id;
	unsigned int noio;
	int ret = -ENODEV;

	noio = memalloc_noio_save();
	mutex_lock(&kfi_registry_lock);
	if (!ep->domain->device->gone)
		ret = xa_alloc_cyclic(&kfi_endpoints, &ep->id, ep, LISTED_IDS,
				      &next_id, GFP_KERNEL);
	mutex_unlock(&kfi_registry_lock);
	memalloc_noio_restore(noio);
	if (ret < 0) {
		ep->id = 0;
		kfi_ep_close(ep);
		return ret;
	}
	*epp = &ep->pub;
	return 0;
}

static int take_addresses(struct kfi_ep *ep, const struct kfi_info *info)
{
	int ret = 0;

	if (info->handle)
		return kfi_request_claim(ep, info->handle);
	if (info->src_addr)
		ret = kfi_addr_import(&ep->local, info->src_addr,
				      info->src_addrlen);
	if (!ret && info->dest_addr)
		ret = kfi_addr_import(&ep->peer, info->dest_addr,
				      info->dest_addrlen);
	return ret;
}

int kfi_endpoint(struct kfid_domain *domain_fid, const struct kfi_info *info,
		 struct kfid_ep **epp, void *context)
{
	struct kfi_domain *domain = to_kfi_domain(domain_fid);
	struct kfi_attrs attrs;
	struct kfi_ep *ep;
	const char *unmet;
	int ret;

	if (!domain_fid || !info || !epp)
		return -EINVAL;
	if (kfi_domain_rdm(domain))
		return kfi_rdm_endpoint(domain, info, KFI_CLASS_EP, epp, context);
	if (READ_ONCE(domain->device->gone))
		return -ENODEV;
	if (!kfi_info_suits(info, domain))
		return -KFI_EDOMAIN;
	unmet = kfi_fit(domain->device, info, &attrs);
	if (unmet) {
		pr_debug("endpoint: %s cannot meet %s\n", domain->device->name,
			 unmet);
		return -EINVAL;
	}
	ep = kfi_domain_ops(domain)->ep_alloc(domain);
	if (!ep)
		return -ENOMEM;

	kfi_ep_init(ep, domain, &attrs, KFI_CLASS_EP, context);
	ret = take_addresses(ep, info);
	if (ret) {
		kfi_ep_close(ep);
		return ret;
	}
	return kfi_ep_publish(ep, epp);
}
EXPORT_SYMBOL(kfi_endpoint);

static void bind_queue(struct kfi_ep_queue *queue, struct kfi_cq *cq, u64 flags)
{
	kfi_wakeup_get(&cq->wakeup);
	queue->cq = cq;
	queue->selective = flags & KFI_SELECTIVE_COMPLETION;
}

/* A context has one direction, which need not be said. */
static u64 implied_direction(const struct kfi_ep *ep)
{
	if (ep->pub.fid.fclass == KFI_CLASS_TX_CTX)
		return KFI_TRANSMIT;
	return ep->pub.fid.fclass == KFI_CLASS_RX_CTX ? KFI_RECV : 0;
}

static int bind_cq(struct kfi_ep *ep, struct kfi_cq *cq, u64 flags)
{
	if (ep->pub.fid.fclass == KFI_CLASS_SEP)
		return -EINVAL;
	if (!(flags & (KFI_TRANSMIT | KFI_RECV)))
		flags |= implied_direction(ep);
	if ((flags & ~(KFI_TRANSMIT | KFI_RECV | KFI_SELECTIVE_COMPLETION)) ||
	    !(flags & (KFI_TRANSMIT | KFI_RECV)))
		return -KFI_EBADFLAGS;
	if (cq->domain != ep->domain)
		return -KFI_EDOMAIN;
	if (((flags & KFI_TRANSMIT) && ep->tx.cq) ||
	    ((flags & KFI_RECV) && ep->rx.cq))
		return -EINVAL;
	if (flags & KFI_TRANSMIT)
		bind_queue(&ep->tx, cq, flags);
	if (flags & KFI_RECV)
		bind_queue(&ep->rx, cq, flags);
	return 0;
}

static int bind_cntr(struct kfi_ep *ep, struct kfi_cntr *cntr, u64 flags)
{
	int i;

	if (!flags || (flags & ~(KFI_SEND | KFI_RECV | KFI_READ | KFI_WRITE)))
		return -KFI_EBADFLAGS;
	if (cntr->domain != ep->domain)
		return -KFI_EDOMAIN;
	for (i = 0; i < KFI_EP_CNTRS; i++)
		if ((flags & cntr_flags[i]) && ep->cntrs[i])
			return -EINVAL;
	for (i = 0; i < KFI_EP_CNTRS; i++)
		if (flags & cntr_flags[i]) {
			kfi_wakeup_get(&cntr->wakeup);
			ep->cntrs[i] = cntr;
		}
	ep->counted = true;
	return 0;
}

static int bind_eq(struct kfi_ep *ep, struct kfi_eq *eq, u64 flags)
{
	if (flags)
		return -KFI_EBADFLAGS;
	if (ep->eq)
		return -EINVAL;
	kfi_wakeup_get(&eq->wakeup);
	ep->eq = eq;
	return 0;
}

static int bind_srx(struct kfi_ep *ep, struct kfi_ep *srx, u64 flags)
{
	if (flags & ~KFI_RECV)
		return -KFI_EBADFLAGS;
	if (srx->domain != ep->domain)
		return -KFI_EDOMAIN;
	if (ep->srx)
		return -EINVAL;
	refcount_inc(&srx->users);
	ep->srx = srx;
	return 0;
}

static int bind_to_ep(struct kfi_ep *ep, struct kfid *fid, u64 flags)
{
	if (READ_ONCE(ep->state) != KFI_EP_NEW)
		return kfi_ep_wrong_state(ep);
	switch (fid->fclass) {
	case KFI_CLASS_CQ:
		return bind_cq(ep, container_of(fid, struct kfi_cq, pub.fid),
			       flags);
	case KFI_CLASS_CNTR:
		return bind_cntr(ep, container_of(fid, struct kfi_cntr, pub.fid),
				 flags);
	case KFI_CLASS_EQ:
		return bind_eq(ep, container_of(fid, struct kfi_eq, pub.fid),
			       flags);
	case KFI_CLASS_SRX_CTX:
		return bind_srx(ep, fid_to_ep(fid), flags);
	case KFI_CLASS_AV:
		return kfi_rdm_bind_av(ep, fid, flags);
	default:
		return -EINVAL;
	}
}

/* Its own queue takes the receives that end when no endpoint is there. */
static int bind_to_srx(struct kfi_ep *srx, struct kfid *fid, u64 flags)
{
	int ret;

	if (READ_ONCE(srx->state) != KFI_EP_ENABLED)
		return kfi_ep_wrong_state(srx);
	if (fid->fclass != KFI_CLASS_CQ)
		return -EINVAL;
	if (flags & ~KFI_RECV)
		return -KFI_EBADFLAGS;
	ret = bind_cq(srx, container_of(fid, struct kfi_cq, pub.fid), KFI_RECV);
	if (ret)
		return ret;
	ret = kfi_share_get(srx, srx);
	if (ret) {
		kfi_wakeup_put(&srx->rx.cq->wakeup);
		srx->rx.cq = NULL;
	}
	return ret;
}

int kfi_ep_bind(struct kfid_ep *ep_fid, struct kfid *fid, u64 flags)
{
	struct kfi_ep *ep = to_kfi_ep(ep_fid);
	unsigned int noio;
	int ret;

	if (!ep_fid || !fid)
		return -EINVAL;
	noio = kfi_ep_lock(ep);
	ret = kfi_is_srx(ep) ? bind_to_srx(ep, fid, flags) :
			       bind_to_ep(ep, fid, flags);
	kfi_ep_unlock(ep, noio);
	return ret;
}
EXPORT_SYMBOL(kfi_ep_bind);

/* Operations that report only failure reserve nothing, so the queue grows. */
static int cover_failures(struct kfi_ep_queue *queue)
{
	int ret = 0;

	if (queue->cq && !queue->covered) {
		ret = kfi_cq_grow(queue->cq, queue->size);
		queue->covered = !ret;
	}
	return ret;
}

static int prepare_receives(struct kfi_ep *ep)
{
	struct kfi_ep *srx = ep->srx;
	unsigned int noio;
	int ret;

	if (!srx)
		return ep->rx.selective ? cover_failures(&ep->rx) : 0;
	if (ep->share)
		return 0;
	noio = kfi_ep_lock(srx);
	if (!ep->rx.cq && srx->rx.cq)
		bind_queue(&ep->rx, srx->rx.cq, 0);
	ret = ep->rx.cq ? kfi_share_get(ep, srx) : -KFI_ENOCQ;
	kfi_ep_unlock(srx, noio);
	return ret;
}

/* Keeps what it has prepared if it fails, for the next try or the close. */
int kfi_ep_enable(struct kfi_ep *ep)
{
	struct kfi_eq *domain_eq = READ_ONCE(ep->domain->eq);
	int ret;

	lockdep_assert_held(&ep->mutex);
	if (READ_ONCE(ep->state) >= KFI_EP_STOPPING)
		return kfi_ep_wrong_state(ep);
	if (READ_ONCE(ep->state) != KFI_EP_NEW)
		return 0;

	if (!ep->eq && !domain_eq)
		return -KFI_ENOEQ;
	if ((!ep->tx.cq && (ep->caps & (KFI_SEND | KFI_READ | KFI_WRITE))) ||
	    (!ep->rx.cq && !ep->srx && (ep->caps & KFI_RECV)))
		return -KFI_ENOCQ;
	if (!ep->eq)
		bind_eq(ep, domain_eq, 0);

	ret = kfi_ep_alloc_events(ep) ?: cover_failures(&ep->tx) ?:
	      prepare_receives(ep) ?: ep->ops->enable(ep);
	if (ret)
		return ret;
	return kfi_ep_advance(ep, KFI_EP_ENABLED) ? 0 : kfi_ep_wrong_state(ep);
}

int kfi_enable(struct kfid_ep *ep_fid)
{
	struct kfi_ep *ep = to_kfi_ep(ep_fid);
	unsigned int noio;
	int ret;

	if (ep->datagram)
		return kfi_rdm_enable(ep);
	noio = kfi_ep_lock(ep);
	ret = kfi_ep_enable(ep);
	kfi_ep_unlock(ep, noio);
	return ret;
}
EXPORT_SYMBOL(kfi_enable);

void kfi_ep_status(struct kfi_ep *ep, struct kfi_ep_status *status)
{
	unsigned int noio = kfi_ep_lock(ep);

	*status = (struct kfi_ep_status){};
	if (ep->ops->status)
		ep->ops->status(ep, status);
	kfi_ep_unlock(ep, noio);
}

static void forget_completions(struct kfi_ep *ep)
{
	if (ep->tx.cq)
		kfi_cq_forget(ep->tx.cq, ep, NULL);
	if (ep->rx.cq && ep->rx.cq != ep->tx.cq)
		kfi_cq_forget(ep->rx.cq, ep, NULL);
}

static void unbind_queue(struct kfi_ep_queue *queue)
{
	if (queue->covered)
		kfi_cq_shrink(queue->cq, queue->size);
	if (queue->cq)
		kfi_wakeup_put(&queue->cq->wakeup);
}

static void unbind_all(struct kfi_ep *ep)
{
	int i;

	if (ep->share)
		kfi_share_put(ep);
	if (ep->srx)
		refcount_dec(&ep->srx->users);
	unbind_queue(&ep->tx);
	unbind_queue(&ep->rx);
	for (i = 0; i < KFI_EP_CNTRS; i++)
		if (ep->cntrs[i])
			kfi_wakeup_put(&ep->cntrs[i]->wakeup);
	if (ep->eq)
		kfi_wakeup_put(&ep->eq->wakeup);
}

int kfi_ep_close(struct kfi_ep *ep)
{
	struct kfi_domain *domain = ep->domain;
	struct kfi_ep *parent = ep->parent;

	if (!refcount_dec_if_one(&ep->users))
		return -EBUSY;
	if (ep->datagram) {
		kfi_rdm_stop(ep);
	} else {
		kfi_request_abandon(ep);
		kfi_ep_end_silently(ep);
	}

	mutex_lock(&kfi_registry_lock);
	xa_erase(&kfi_endpoints, ep->id);
	mutex_unlock(&kfi_registry_lock);

	/* Handlers may post to @ep, and be refused, until these return. */
	forget_completions(ep);
	if (ep->eq)
		kfi_eq_forget(ep->eq, &ep->pub.fid);

	unbind_all(ep);
	ep->ops->free(ep);
	if (parent)
		refcount_dec(&parent->users);
	refcount_dec(&domain->users);
	return 0;
}
