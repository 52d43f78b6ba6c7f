// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A scalable endpoint has an address and an address vector, and no queues. Each of its
 * contexts is an endpoint of one direction, with the scalable one as its parent.
 */
#include <linux/idr.h>
#include <linux/slab.h>
#include "ep/bind.h"
#include "ep/scalable.h"

#define TX_ONLY_CAPS	(KFI_SEND | KFI_READ | KFI_WRITE)
#define RX_ONLY_CAPS	(KFI_RECV | KFI_REMOTE_ACCESS | KFI_RMA_EVENT)

struct context_set {
	u32 count;
	struct ida open;
};

struct kfi_contexts {
	/* What the contexts may have; the scalable endpoint itself takes no posts. */
	u64 caps;
	size_t buffered_recv;
	struct context_set tx;
	struct context_set rx;
};

int kfi_scalable_ep(struct kfid_domain *domain, const struct kfi_info *info, struct kfid_ep **sepp,
		    void *context)
{
	struct kfi_contexts *contexts;
	struct kfi_ep_priv *sep;
	struct kfi_attrs attrs;
	int ret;

	if (domain && !to_kfi_domain(domain)->device->attr.contexts)
		return -KFI_ENOSYS;
	if (!domain || !info || !sepp)
		return -EINVAL;
	ret = kfi_ep_create(to_kfi_domain(domain), info, KFI_CLASS_SEP, &attrs, &sep, context);
	if (ret)
		return ret;
	contexts = kmalloc(sizeof(*contexts), GFP_KERNEL);
	if (!contexts) {
		kfi_ep_close(sep);
		return -ENOMEM;
	}
	contexts->caps = attrs.caps;
	contexts->buffered_recv = attrs.rx.total_buffered_recv;
	contexts->tx.count = attrs.ep.tx_ctx_cnt;
	contexts->rx.count = attrs.ep.rx_ctx_cnt;
	ida_init(&contexts->tx.open);
	ida_init(&contexts->rx.open);
	sep->contexts = contexts;
	sep->base.caps = 0;
	return kfi_ep_publish(sep, sepp);
}
EXPORT_SYMBOL(kfi_scalable_ep);

static int check_scalable(struct kfid_ep *sep)
{
	if (sep && !kfi_ep_device(to_kfi_ep(sep))->attr.contexts)
		return -KFI_ENOSYS;
	return sep && sep->fid.fclass == KFI_CLASS_SEP ? 0 : -EINVAL;
}

int kfi_scalable_ep_bind(struct kfid_ep *sep, struct kfid *fid, u64 flags)
{
	int ret = check_scalable(sep);

	if (ret)
		return ret;
	return kfi_ep_bind(sep, fid, flags);
}
EXPORT_SYMBOL(kfi_scalable_ep_bind);

static struct context_set *set_of(struct kfi_ep_priv *sep, size_t fclass)
{
	return fclass == KFI_CLASS_TX_CTX ? &sep->contexts->tx : &sep->contexts->rx;
}

static int open_context(struct kfi_ep_priv *sep, size_t fclass, u32 index, u64 caps,
			struct kfi_info *hints, struct kfid_ep **epp, void *context)
{
	struct context_set *set = set_of(sep, fclass);
	u64 allowed = sep->contexts->caps;
	struct kfi_attrs attrs;
	struct kfi_ep_priv *ep;
	int ret;

	if (READ_ONCE(sep->base.state) != KFI_EP_ENABLED)
		return -KFI_EOPBADSTATE;
	hints->caps = caps ?: allowed;
	if (!epp || index >= set->count || (caps & ~allowed) ||
	    kfi_match_hints(kfi_ep_device(sep), hints, &attrs))
		return -EINVAL;
	attrs.caps &= allowed & ~(fclass == KFI_CLASS_TX_CTX ? RX_ONLY_CAPS : TX_ONLY_CAPS);

	ret = ida_alloc_range(&set->open, index, index, GFP_KERNEL);
	if (ret < 0)
		return ret == -ENOSPC ? -EADDRINUSE : ret;
	ep = kfi_ep_alloc(sep->base.domain, &attrs, fclass, sep, context);
	if (!ep) {
		ida_free(&set->open, index);
		return -ENOMEM;
	}
	ep->base.index = index;
	ep->base.local = sep->base.local;
	if (sep->base.av)
		kfi_ep_bind_av(ep, sep->base.av, 0);
	return kfi_ep_publish(ep, epp);
}

int kfi_tx_context(struct kfid_ep *sep_fid, int index, const struct kfi_tx_attr *attr,
		   struct kfid_ep **ep, void *context)
{
	struct kfi_ep_priv *sep = to_kfi_ep(sep_fid);
	int ret = check_scalable(sep_fid);
	struct kfi_tx_attr tx;

	if (ret)
		return ret;
	tx = attr ? *attr : (struct kfi_tx_attr){ .op_flags = sep->tx.given_op_flags };
	tx.size = tx.size ?: sep->base.tx.size;
	tx.iov_limit = tx.iov_limit ?: sep->base.tx.iov_limit;
	tx.inject_size = tx.inject_size ?: sep->base.inject_size;
	return open_context(sep, KFI_CLASS_TX_CTX, index, tx.caps,
			    &(struct kfi_info){ .tx_attr = &tx }, ep, context);
}
EXPORT_SYMBOL(kfi_tx_context);

int kfi_rx_context(struct kfid_ep *sep_fid, int index, const struct kfi_rx_attr *attr,
		   struct kfid_ep **ep, void *context)
{
	struct kfi_ep_priv *sep = to_kfi_ep(sep_fid);
	int ret = check_scalable(sep_fid);
	struct kfi_rx_attr rx;

	if (ret)
		return ret;
	rx = attr ? *attr : (struct kfi_rx_attr){ .op_flags = sep->rx.given_op_flags };
	rx.size = rx.size ?: sep->base.rx.size;
	rx.iov_limit = rx.iov_limit ?: sep->base.rx.iov_limit;
	rx.total_buffered_recv = rx.total_buffered_recv ?: sep->contexts->buffered_recv;
	return open_context(sep, KFI_CLASS_RX_CTX, index, rx.caps,
			    &(struct kfi_info){ .rx_attr = &rx }, ep, context);
}
EXPORT_SYMBOL(kfi_rx_context);

/* For any endpoint that closes. A scalable one has no context left, so its sets are empty. */
void kfi_contexts_close(struct kfi_ep_priv *ep)
{
	struct kfi_ep *base = &ep->base;

	if (base->parent)
		ida_free(&set_of(kfi_ep_priv(base->parent), base->pub.fid.fclass)->open,
			 base->index);
	kfree(ep->contexts);
}
