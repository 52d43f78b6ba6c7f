// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reliable datagram endpoints and their contexts, from opening to closing. */
#define pr_fmt(fmt) "kfi: " fmt

#include <linux/siphash.h>
#include "address.h"
#include "datagram.h"
#include "observe/observe.h"

/* Unread entries of multi-receive buffers, and of peers' writes with CQ data. */
#define EXTRA_ENTRIES		1024
#define DEFAULT_MIN_MULTI_RECV	64

#define TX_ONLY_CAPS	(KFI_SEND | KFI_READ | KFI_WRITE)
#define RX_ONLY_CAPS	(KFI_RECV | KFI_REMOTE_ACCESS)

/* Keys only tell networks apart, so the hash needs no secret. */
u64 kfi_auth_digest(const u8 *key, size_t len)
{
	u8 aligned[KFI_AUTH_KEY_MAX] __aligned(SIPHASH_ALIGNMENT);
	static const siphash_key_t zero;

	if (!key || !len)
		return 0;
	len = min(len, sizeof(aligned));
	memcpy(aligned, key, len);
	return siphash(aligned, len, &zero);
}

static struct kfi_rdm_ep *new_ep(struct kfi_domain *domain,
				 const struct kfi_info *info,
				 struct kfi_attrs *attrs, size_t fclass,
				 void *context)
{
	const char *unmet = kfi_fit(domain->device, info, attrs);
	struct kfi_rdm_ep *ep;

	if (unmet) {
		pr_debug("endpoint: %s cannot meet %s\n", domain->device->name,
			 unmet);
		return ERR_PTR(-EINVAL);
	}
	ep = kfi_domain_rdm(domain)->ep_alloc();
	if (!ep)
		return ERR_PTR(-ENOMEM);
	kfi_ep_init(&ep->base, domain, attrs, fclass, context);
	ep->base.datagram = true;
	ep->base.tx.spare = &ep->tx_spare.room;
	ep->base.rx.spare = &ep->rx_spare.room;
	ep->caps = attrs->caps;
	ep->buffered_recv = attrs->rx.total_buffered_recv;
	ep->min_multi_recv = DEFAULT_MIN_MULTI_RECV;
	INIT_LIST_HEAD(&ep->av_link);
	return ep;
}

int kfi_rdm_endpoint(struct kfi_domain *domain, const struct kfi_info *info,
		     size_t fclass, struct kfid_ep **epp, void *context)
{
	bool scalable = fclass == KFI_CLASS_SEP;
	struct sockaddr_storage local = {};
	struct kfi_attrs attrs;
	struct kfi_rdm_ep *ep;

	if (!kfi_info_suits(info, domain))
		return -KFI_EDOMAIN;
	if (info->handle ||
	    (info->src_addr && kfi_domain_addr_import(domain, &local, info->src_addr,
						      info->src_addrlen)))
		return -EINVAL;
	ep = new_ep(domain, info, &attrs, fclass, context);
	if (IS_ERR(ep))
		return PTR_ERR(ep);

	ep->base.local = local;
	ep->tx_contexts = scalable ? attrs.ep.tx_ctx_cnt : 1;
	ep->rx_contexts = scalable ? attrs.ep.rx_ctx_cnt : 1;
	ep->auth = kfi_auth_digest(attrs.ep.auth_key, attrs.ep.auth_key_size) ?:
		   kfi_auth_digest(attrs.domain.auth_key,
				   attrs.domain.auth_key_size) ?: domain->auth;
	if (scalable)
		ep->base.caps = 0;
	return kfi_ep_publish(&ep->base, epp);
}

int kfi_scalable_ep(struct kfid_domain *domain, const struct kfi_info *info,
		    struct kfid_ep **sep, void *context)
{
	if (domain && !kfi_domain_rdm(to_kfi_domain(domain)))
		return -KFI_ENOSYS;
	if (!domain || !info || !sep)
		return -EINVAL;
	return kfi_rdm_endpoint(to_kfi_domain(domain), info, KFI_CLASS_SEP, sep,
				context);
}
EXPORT_SYMBOL(kfi_scalable_ep);

static int check_scalable(struct kfid_ep *sep)
{
	if (sep && !to_kfi_ep(sep)->datagram)
		return -KFI_ENOSYS;
	return sep && sep->fid.fclass == KFI_CLASS_SEP ? 0 : -EINVAL;
}

int kfi_scalable_ep_bind(struct kfid_ep *sep, struct kfid *fid, u64 flags)
{
	return check_scalable(sep) ?: kfi_ep_bind(sep, fid, flags);
}
EXPORT_SYMBOL(kfi_scalable_ep_bind);

int kfi_rdm_bind_av(struct kfi_ep *base, struct kfid *fid, u64 flags)
{
	struct kfi_av *av = container_of(fid, struct kfi_av, pub.fid);
	struct kfi_rdm_ep *ep = to_rdm_ep(base);

	if (!base->datagram || ep->av)
		return -EINVAL;
	if (flags)
		return -KFI_EBADFLAGS;
	if (av->domain != base->domain)
		return -KFI_EDOMAIN;
	refcount_inc(&av->users);
	ep->av = av;
	ep->rx_ctx_bits = av->rx_ctx_bits;
	return 0;
}

static unsigned long *open_contexts(struct kfi_rdm_ep *sep, size_t fclass)
{
	return fclass == KFI_CLASS_TX_CTX ? sep->tx_open : sep->rx_open;
}

static int open_context(struct kfi_rdm_ep *sep, size_t fclass, u32 index,
			u64 caps, struct kfi_info *info, struct kfid_ep **epp,
			void *context)
{
	bool transmits = fclass == KFI_CLASS_TX_CTX;
	struct kfi_attrs attrs;
	struct kfi_rdm_ep *ep;

	if (READ_ONCE(sep->base.state) != KFI_EP_ENABLED)
		return -KFI_EOPBADSTATE;
	if (!epp || index >= (transmits ? sep->tx_contexts : sep->rx_contexts) ||
	    (caps & ~sep->caps))
		return -EINVAL;
	if (test_and_set_bit(index, open_contexts(sep, fclass)))
		return -EADDRINUSE;
	info->caps = caps ?: sep->caps;
	ep = new_ep(sep->base.domain, info, &attrs, fclass, context);
	if (IS_ERR(ep)) {
		clear_bit(index, open_contexts(sep, fclass));
		return PTR_ERR(ep);
	}

	refcount_inc(&sep->base.users);
	ep->base.parent = &sep->base;
	ep->base.caps &= sep->caps & ~(transmits ? RX_ONLY_CAPS : TX_ONLY_CAPS);
	ep->base.local = sep->base.local;
	ep->index = index;
	ep->min_multi_recv = READ_ONCE(sep->min_multi_recv);
	kfi_rdm_bind_av(&ep->base, &sep->av->pub.fid, 0);
	return kfi_ep_publish(&ep->base, epp);
}

int kfi_tx_context(struct kfid_ep *sep_fid, int index,
		   const struct kfi_tx_attr *attr, struct kfid_ep **ep,
		   void *context)
{
	struct kfi_ep *sep = to_kfi_ep(sep_fid);
	int ret = check_scalable(sep_fid);
	struct kfi_tx_attr tx;

	if (ret)
		return ret;
	tx = attr ? *attr : (struct kfi_tx_attr){ .op_flags = sep->tx.op_flags };
	tx.size = tx.size ?: sep->tx.size;
	tx.iov_limit = tx.iov_limit ?: sep->tx.iov_limit;
	tx.inject_size = tx.inject_size ?: sep->inject_size;
	return open_context(to_rdm_ep(sep), KFI_CLASS_TX_CTX, index, tx.caps,
			    &(struct kfi_info){ .tx_attr = &tx }, ep, context);
}
EXPORT_SYMBOL(kfi_tx_context);

int kfi_rx_context(struct kfid_ep *sep_fid, int index,
		   const struct kfi_rx_attr *attr, struct kfid_ep **ep,
		   void *context)
{
	struct kfi_ep *sep = to_kfi_ep(sep_fid);
	int ret = check_scalable(sep_fid);
	struct kfi_rx_attr rx;

	if (ret)
		return ret;
	rx = attr ? *attr : (struct kfi_rx_attr){ .op_flags = sep->rx.op_flags };
	rx.size = rx.size ?: sep->rx.size;
	rx.iov_limit = rx.iov_limit ?: sep->rx.iov_limit;
	rx.total_buffered_recv = rx.total_buffered_recv ?:
				 to_rdm_ep(sep)->buffered_recv;
	return open_context(to_rdm_ep(sep), KFI_CLASS_RX_CTX, index, rx.caps,
			    &(struct kfi_info){ .rx_attr = &rx }, ep, context);
}
EXPORT_SYMBOL(kfi_rx_context);

static int add_spare(struct kfi_ep_queue *queue, struct kfi_rdm_spare *spare,
		     u32 size)
{
	int ret;

	if (!queue->cq || spare->size)
		return 0;
	ret = kfi_cq_grow(queue->cq, size);
	if (!ret) {
		spare->size = size;
		atomic_set(&spare->room, size);
	}
	return ret;
}

static void remove_spare(struct kfi_ep *ep, struct kfi_ep_queue *queue,
			 struct kfi_rdm_spare *spare)
{
	if (!spare->size)
		return;
	kfi_cq_forget(queue->cq, ep, &spare->room);
	kfi_cq_shrink(queue->cq, spare->size);
	/* kfilnd counts on no handler being due for a context that has closed. */
	flush_work(&queue->cq->wakeup.work);
}

static void stop(struct kfi_ep *ep, bool enabled)
{
	WRITE_ONCE(ep->closing, true);
	WRITE_ONCE(ep->state, KFI_EP_STOPPED);
	if (enabled)
		ep->ops->stop(ep);
}

static int enable(struct kfi_rdm_ep *ep)
{
	struct kfi_ep *base = &ep->base;
	int ret;

	if (base->state != KFI_EP_NEW)
		return base->state == KFI_EP_ENABLED ? 0 : -KFI_EOPBADSTATE;
	if ((!base->tx.cq && (base->caps & TX_ONLY_CAPS)) ||
	    (!base->rx.cq && (base->caps & KFI_RECV)))
		return -KFI_ENOCQ;
	if (kfi_addr_is_any(&base->local) || !kfi_address_allowed(&base->local))
		return -EADDRNOTAVAIL;
	ret = add_spare(&base->tx, &ep->tx_spare, base->tx.size) ?:
	      add_spare(&base->rx, &ep->rx_spare, base->rx.size + EXTRA_ENTRIES) ?:
	      base->ops->enable(base);
	if (ret)
		return ret;

	ret = base->parent ? 0 : kfi_av_join(ep->av, ep);
	if (ret)
		stop(base, true);
	else
		kfi_ep_advance(base, KFI_EP_ENABLED);
	return ret;
}

int kfi_rdm_enable(struct kfi_ep *ep)
{
	struct kfi_av *av = READ_ONCE(to_rdm_ep(ep)->av);
	unsigned int noio;
	int ret;

	if (!av)
		return -KFI_ENOAV;
	noio = kfi_av_lock(av);
	ret = enable(to_rdm_ep(ep));
	kfi_av_unlock(av, noio);
	return ret;
}

/* The first half of closing: afterwards no operation and no peer is left. */
void kfi_rdm_stop(struct kfi_ep *base)
{
	struct kfi_rdm_ep *ep = to_rdm_ep(base);

	if (ep->av) {
		mutex_lock(&ep->av->mutex);
		list_del(&ep->av_link);
		mutex_unlock(&ep->av->mutex);
		refcount_dec(&ep->av->users);
	}
	stop(base, base->state == KFI_EP_ENABLED);
	remove_spare(base, &base->tx, &ep->tx_spare);
	remove_spare(base, &base->rx, &ep->rx_spare);
	if (base->parent)
		clear_bit(ep->index, open_contexts(to_rdm_ep(base->parent),
						   base->pub.fid.fclass));
}

void kfi_rdm_notify_later(struct kfi_rdm_ep *ep)
{
	if (ep->base.tx.cq)
		kfi_wakeup_later(&ep->base.tx.cq->wakeup);
	if (ep->base.rx.cq && ep->base.rx.cq != ep->base.tx.cq)
		kfi_wakeup_later(&ep->base.rx.cq->wakeup);
}
EXPORT_SYMBOL(kfi_rdm_notify_later);

static int check_enabled(struct kfid *fid)
{
	if (!fid)
		return -EINVAL;
	if (!kfi_is_endpoint(fid) || !fid_to_ep(fid)->datagram)
		return -KFI_ENOSYS;
	/* Pairs with set_state(). */
	if (smp_load_acquire(&fid_to_ep(fid)->state) != KFI_EP_ENABLED)
		return -KFI_EOPBADSTATE;
	return 0;
}

ssize_t kfi_cancel(kfid_t fid, void *context)
{
	struct kfi_ep *ep = fid_to_ep(fid);

	return check_enabled(fid) ?:
	       kfi_domain_rdm(ep->domain)->cancel(to_rdm_ep(ep), context);
}
EXPORT_SYMBOL(kfi_cancel);

int kfi_rdm_query(struct kfid_ep *ep_fid, struct kfi_rdm_status *status)
{
	struct kfi_ep *ep = to_kfi_ep(ep_fid);
	int ret = check_enabled(&ep_fid->fid);

	if (!ret)
		kfi_domain_rdm(ep->domain)->query(to_rdm_ep(ep), status);
	return ret;
}
EXPORT_SYMBOL(kfi_rdm_query);
