// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "ep/av.h"
#include "ep/bind.h"
#include "ep/srx.h"
#include "queue/cntr.h"
#include "queue/eq.h"

static const u64 cntr_flags[KFI_EP_CNTRS] = {
	[KFI_CNTR_SEND] = KFI_SEND,
	[KFI_CNTR_RECV] = KFI_RECV,
	[KFI_CNTR_READ] = KFI_READ,
	[KFI_CNTR_WRITE] = KFI_WRITE,
};

static void bind_queue(struct kfi_ep_priv *ep, struct kfi_queue_priv *queue, struct kfi_cq *cq,
		       u64 flags)
{
	struct kfi_ep_queue *base = queue == &ep->tx ? &ep->base.tx : &ep->base.rx;

	/* One poll serves both directions, and a shared receive context too. */
	if (cq != ep->tx.cq && cq != ep->rx.cq && !kfi_is_srx(ep))
		kfi_cq_add_source(cq, &queue->source, &ep->base);
	kfi_wakeup_get(&cq->wakeup);
	queue->cq = cq;
	queue->selective = flags & KFI_SELECTIVE_COMPLETION;
	/* A shared receive context has a reservation of its own. */
	queue->completions = queue->completions ?: &cq->own;
	base->has_cq = true;
}

void kfi_ep_bind_rx_cq(struct kfi_ep_priv *ep, struct kfi_cq *cq)
{
	bind_queue(ep, &ep->rx, cq, 0);
}

/* A context has one direction, which need not be said. */
static u64 implied_direction(size_t fclass)
{
	if (fclass == KFI_CLASS_TX_CTX)
		return KFI_TRANSMIT;
	return fclass == KFI_CLASS_RX_CTX ? KFI_RECV : 0;
}

static int bind_cq(struct kfi_ep_priv *ep, struct kfi_cq *cq, u64 flags)
{
	if (ep->base.pub.fid.fclass == KFI_CLASS_SEP)
		return -EINVAL;
	if (!(flags & (KFI_TRANSMIT | KFI_RECV)))
		flags |= implied_direction(ep->base.pub.fid.fclass);
	if ((flags & ~(KFI_TRANSMIT | KFI_RECV | KFI_SELECTIVE_COMPLETION)) ||
	    !(flags & (KFI_TRANSMIT | KFI_RECV)))
		return -KFI_EBADFLAGS;
	if (cq->domain != ep->base.domain)
		return -KFI_EDOMAIN;
	if (((flags & KFI_TRANSMIT) && ep->tx.cq) || ((flags & KFI_RECV) && ep->rx.cq))
		return -EINVAL;
	if (flags & KFI_TRANSMIT)
		bind_queue(ep, &ep->tx, cq, flags);
	if (flags & KFI_RECV)
		bind_queue(ep, &ep->rx, cq, flags);
	return 0;
}

static int bind_cntr(struct kfi_ep_priv *ep, struct kfi_cntr *cntr, u64 flags)
{
	int i;

	if (!flags || (flags & ~(KFI_SEND | KFI_RECV | KFI_READ | KFI_WRITE)))
		return -KFI_EBADFLAGS;
	if (cntr->domain != ep->base.domain)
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

int kfi_ep_bind_eq(struct kfi_ep_priv *ep, struct kfi_eq *eq, u64 flags)
{
	if (flags)
		return -KFI_EBADFLAGS;
	if (ep->eq)
		return -EINVAL;
	kfi_wakeup_get(&eq->wakeup);
	ep->eq = eq;
	return 0;
}

static int bind_srx(struct kfi_ep_priv *ep, struct kfi_ep_priv *srx, u64 flags)
{
	if (flags & ~KFI_RECV)
		return -KFI_EBADFLAGS;
	if (srx->base.domain != ep->base.domain)
		return -KFI_EDOMAIN;
	if (ep->base.srx)
		return -EINVAL;
	refcount_inc(&srx->users);
	/* Until @ep is released, as its provider may need the context for that long. */
	kfi_ep_get(&srx->base);
	WRITE_ONCE(ep->base.srx, &srx->base);
	return 0;
}

int kfi_ep_bind_av(struct kfi_ep_priv *ep, struct kfi_av *av, u64 flags)
{
	if (kfi_ep_connects(ep) || ep->base.av)
		return -EINVAL;
	if (flags)
		return -KFI_EBADFLAGS;
	if (av->domain != ep->base.domain)
		return -KFI_EDOMAIN;
	refcount_inc(&kfi_av_priv(av)->users);
	ep->base.av = av;
	return 0;
}

static int bind_to_ep(struct kfi_ep_priv *ep, struct kfid *fid, u64 flags)
{
	if (READ_ONCE(ep->base.state) != KFI_EP_NEW)
		return kfi_ep_wrong_state(ep);
	switch (fid->fclass) {
	case KFI_CLASS_CQ:
		return bind_cq(ep, container_of(fid, struct kfi_cq, pub.fid), flags);
	case KFI_CLASS_CNTR:
		return bind_cntr(ep, container_of(fid, struct kfi_cntr, pub.fid), flags);
	case KFI_CLASS_EQ:
		return kfi_ep_bind_eq(ep, container_of(fid, struct kfi_eq, pub.fid), flags);
	case KFI_CLASS_SRX_CTX:
		return bind_srx(ep, fid_to_ep(fid), flags);
	case KFI_CLASS_AV:
		return kfi_ep_bind_av(ep, &container_of(fid, struct kfi_av_priv, pub.fid)->base,
				      flags);
	default:
		return -EINVAL;
	}
}

/* Its own queue takes the receives that are flushed when no endpoint is there. */
static int bind_to_srx(struct kfi_ep_priv *srx, struct kfid *fid, u64 flags)
{
	int ret;

	if (READ_ONCE(srx->base.state) != KFI_EP_ENABLED)
		return kfi_ep_wrong_state(srx);
	if (fid->fclass != KFI_CLASS_CQ)
		return -EINVAL;
	if (flags & ~KFI_RECV)
		return -KFI_EBADFLAGS;
	ret = bind_cq(srx, container_of(fid, struct kfi_cq, pub.fid), KFI_RECV);
	if (ret)
		return ret;
	ret = kfi_srx_bind(srx, srx);
	if (ret) {
		kfi_wakeup_put(&srx->rx.cq->wakeup);
		srx->rx.cq = NULL;
		srx->base.rx.has_cq = false;
	}
	return ret;
}

int kfi_ep_bind(struct kfid_ep *ep_fid, struct kfid *fid, u64 flags)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	unsigned int noio;
	int ret;

	if (!ep_fid || !fid)
		return -EINVAL;
	noio = kfi_ep_lock(ep);
	ret = kfi_is_srx(ep) ? bind_to_srx(ep, fid, flags) : bind_to_ep(ep, fid, flags);
	kfi_ep_unlock(ep, noio);
	return ret;
}
EXPORT_SYMBOL(kfi_ep_bind);

static void unbind_queue(struct kfi_ep_priv *ep, struct kfi_queue_priv *queue)
{
	if (!queue->cq)
		return;
	kfi_cq_remove_source(queue->cq, &queue->source);
	if (queue->reservation.size && !kfi_is_srx(ep))
		kfi_cq_remove_reservation(queue->cq, &queue->reservation);
	kfi_wakeup_put(&queue->cq->wakeup);
}

/* For an endpoint that closes, and has stopped. */
void kfi_ep_unbind_all(struct kfi_ep_priv *ep)
{
	if (ep->srx_binding)
		kfi_srx_unbind(ep);
	if (ep->base.srx)
		refcount_dec(&kfi_ep_priv(ep->base.srx)->users);
	if (ep->base.av)
		refcount_dec(&kfi_av_priv(ep->base.av)->users);
	unbind_queue(ep, &ep->tx);
	unbind_queue(ep, &ep->rx);
	for (int i = 0; i < KFI_EP_CNTRS; i++)
		if (ep->cntrs[i])
			kfi_wakeup_put(&ep->cntrs[i]->wakeup);
	if (ep->eq)
		kfi_wakeup_put(&ep->eq->wakeup);
}
