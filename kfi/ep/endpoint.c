// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Opening an endpoint, enabling it, and closing it.
 *
 * The core allocates the endpoint together with the provider's part. The consumer binds
 * queues to it (bind.c) and enables it, which reserves completion queue entries and has the
 * provider allocate all that posts will need. connection.c takes the state on from there.
 *
 * Closing stops the endpoint first, so that no DMA touches the consumer's memory, and then
 * waits for handlers that may have seen it. The memory goes with the last kfi_ep_put().
 */
#define pr_fmt(fmt) "kfi: " fmt

#include <linux/slab.h>
#include "device/allowed.h"
#include "domain/format.h"
#include "ep/backlog.h"
#include "ep/bind.h"
#include "ep/connection.h"
#include "ep/flat.h"
#include "ep/request.h"
#include "ep/scalable.h"
#include "ep/srx.h"
#include "lib/address.h"
#include "queue/eq.h"

#define DEFAULT_CONNECT_TIMEOUT_MS	8000
#define DEFAULT_READ_DEPTH		16
/* To rxe, 7 means for ever. */
#define DEFAULT_RETRY_COUNT		6

/* Closing an endpoint that was never listed erases id 0. */
#define LISTED_IDS XA_LIMIT(1, INT_MAX)

DEFINE_XARRAY_ALLOC1(kfi_endpoints);

/* Lockdep's subclasses of the mutex. A layered one is outermost, and an srx's innermost. */
enum { LOCK_ENDPOINT, LOCK_SRX, LOCK_LAYERED };

/* Writeback may be waiting for an endpoint to stop or connect, so this also forbids I/O. */
unsigned int kfi_ep_lock(struct kfi_ep_priv *ep)
{
	mutex_lock_nested(&ep->mutex,
			  kfi_provider_is_layered(kfi_ep_device(ep)->provider) ? LOCK_LAYERED :
			  kfi_is_srx(ep) ? LOCK_SRX : LOCK_ENDPOINT);
	return memalloc_noio_save();
}

static void take_attrs(struct kfi_ep_priv *ep, const struct kfi_attrs *attrs)
{
	const struct kfi_device *device = kfi_ep_device(ep);
	struct kfi_ep *base = &ep->base;

	ep->tx_state = kfi_ep_connects(ep) ? KFI_EP_CONNECTED : KFI_EP_ENABLED;
	ep->tx_flags = device->tx_flags;
	if (!attrs->domain.cq_data_size)
		ep->tx_flags &= ~KFI_REMOTE_CQ_DATA;
	kfi_set_op_flags(&ep->tx, attrs->tx.op_flags);
	kfi_set_op_flags(&ep->rx, attrs->rx.op_flags);
	ep->max_msg_size = attrs->ep.max_msg_size;
	base->caps = attrs->caps;
	base->tx = (struct kfi_ep_queue){ attrs->tx.size, attrs->tx.iov_limit };
	base->rx = (struct kfi_ep_queue){ attrs->rx.size, attrs->rx.iov_limit };
	base->inject_size = attrs->tx.inject_size;
	base->tos = kfi_tclass_tos(attrs->tx.tclass ?: kfi_domain_priv(base->domain)->tclass);
	base->options = (struct kfi_ep_options){
		.connect_timeout = DEFAULT_CONNECT_TIMEOUT_MS,
		.read_depth_out = min_t(size_t, DEFAULT_READ_DEPTH, device->limits.read_depth_out),
		.read_depth_in = min_t(size_t, DEFAULT_READ_DEPTH, device->limits.read_depth_in),
		.rnr_retry = KFI_RNR_RETRY_FOR_EVER,
		.retry_count = DEFAULT_RETRY_COUNT,
		.internal_mrs = device->attr.internal_mrs,
		.internal_mr_pages = device->limits.mr_pages,
	};
}

/* Returns NULL if memory is short. From here on, kfi_ep_close() undoes whatever was done. */
struct kfi_ep_priv *kfi_ep_alloc(struct kfi_domain *domain, struct kfi_attrs *attrs, size_t fclass,
				 struct kfi_ep_priv *parent, void *context)
{
	const struct kfi_provider_ops *provider = kfi_domain_ops(domain);
	const struct kfi_ep_ops *ops = fclass == KFI_CLASS_SRX_CTX ? provider->srx : provider->ep;
	const struct kfi_info info = kfi_attrs_info(attrs);
	static atomic64_t last_serial;
	struct kfi_ep_priv *ep;

	ep = kzalloc(offsetof(struct kfi_ep_priv, base) + ops->size, GFP_KERNEL);
	if (!ep)
		return NULL;
	kfi_fid_init(&ep->base.pub.fid, fclass, context);
	ep->ops = ops;
	ep->base.domain = domain;
	ep->counters = kfi_domain_priv(domain)->counters;
	ep->serial = atomic64_inc_return(&last_serial);
	take_attrs(ep, attrs);
	INIT_LIST_HEAD(&ep->srx_bindings);
	mutex_init(&ep->mutex);
	refcount_set(&ep->users, 1);
	kref_init(&ep->ref);
	kfi_ep_init_connection(ep);
	kfi_backlog_init(ep);

	kfi_domain_use(domain);
	kref_get(&kfi_domain_priv(domain)->ref);
	if (parent) {
		refcount_inc(&parent->users);
		ep->base.parent = &parent->base;
	}
	if (ops->init)
		ops->init(&ep->base, &info);
	return ep;
}

static void release_ep(struct kref *ref)
{
	struct kfi_ep_priv *ep = container_of(ref, struct kfi_ep_priv, ref);

	if (ep->ops->release)
		ep->ops->release(&ep->base);
	if (ep->base.srx)
		kfi_ep_put(ep->base.srx);
	kfi_domain_put(ep->base.domain);
	kfree(ep);
}

void kfi_ep_get(struct kfi_ep *ep)
{
	kref_get(&kfi_ep_priv(ep)->ref);
}
EXPORT_SYMBOL_GPL(kfi_ep_get);

void kfi_ep_put(struct kfi_ep *ep)
{
	kref_put(&kfi_ep_priv(ep)->ref, release_ep);
}
EXPORT_SYMBOL_GPL(kfi_ep_put);

/* Once listed, @ep is stopped when its device goes. Closes it on failure. */
int kfi_ep_publish(struct kfi_ep_priv *ep, struct kfid_ep **epp)
{
	unsigned int noio = kfi_lock_noio(&kfi_registry_lock);
	static u32 next_id;
	int ret = -ENODEV;

	if (!kfi_ep_device_gone(ep))
		ret = xa_alloc_cyclic(&kfi_endpoints, &ep->id, ep, LISTED_IDS, &next_id,
				      GFP_KERNEL);
	kfi_unlock_noio(&kfi_registry_lock, noio);
	if (ret < 0) {
		ep->id = 0;
		kfi_ep_close(ep);
		return ret;
	}
	*epp = &ep->base.pub;
	return 0;
}

static int take_addresses(struct kfi_ep_priv *ep, const struct kfi_info *info)
{
	struct kfi_ep *base = &ep->base;
	int ret = 0;

	if (info->handle)
		return kfi_ep_connects(ep) ? kfi_request_claim(ep, info->handle) : -EINVAL;
	if (info->src_addr)
		ret = kfi_domain_addr_import(base->domain, &base->local, info->src_addr,
					     info->src_addrlen);
	if (!ret && info->dest_addr && kfi_ep_connects(ep))
		ret = kfi_domain_addr_import(base->domain, &base->peer, info->dest_addr,
					     info->dest_addrlen);
	return ret;
}

/* Makes an endpoint, scalable or not, that is not yet published. Also gives its @attrs. */
int kfi_ep_create(struct kfi_domain *domain, const struct kfi_info *info, size_t fclass,
		  struct kfi_attrs *attrs, struct kfi_ep_priv **ep, void *context)
{
	const char *unmet;
	int ret;

	if (READ_ONCE(domain->device->gone))
		return -ENODEV;
	if (!kfi_info_suits(info, domain))
		return -KFI_EDOMAIN;
	unmet = kfi_match_hints(domain->device, info, attrs);
	if (unmet) {
		pr_debug("endpoint: %s cannot meet %s\n", domain->device->name, unmet);
		return -EINVAL;
	}
	*ep = kfi_ep_alloc(domain, attrs, fclass, NULL, context);
	if (!*ep)
		return -ENOMEM;
	ret = take_addresses(*ep, info);
	if (ret)
		kfi_ep_close(*ep);
	return ret;
}

int kfi_endpoint(struct kfid_domain *domain, const struct kfi_info *info, struct kfid_ep **epp,
		 void *context)
{
	struct kfi_attrs attrs;
	struct kfi_ep_priv *ep;
	int ret;

	if (!domain || !info || !epp)
		return -EINVAL;
	ret = kfi_ep_create(to_kfi_domain(domain), info, KFI_CLASS_EP, &attrs, &ep, context);
	if (ret)
		return ret;
	return kfi_ep_publish(ep, epp);
}
EXPORT_SYMBOL(kfi_endpoint);

/* Gives @queue @size entries of its own, for operations that want no completion. */
static int reserve_entries(struct kfi_queue_priv *queue, u32 size, bool device_bounds_errors)
{
	int ret;

	if (!queue->cq || !size || queue->reservation.size)
		return 0;
	kfi_reservation_init(&queue->reservation, size);
	ret = kfi_cq_add_reservation(queue->cq, &queue->reservation);
	if (ret)
		queue->reservation.size = 0;
	else if (!device_bounds_errors)
		queue->errors = &queue->reservation;
	return ret;
}

static int prepare_queues(struct kfi_ep_priv *ep)
{
	u32 unsolicited = kfi_ep_device(ep)->attr.unsolicited_entries;
	bool fatal = kfi_ep_device(ep)->flags & KFI_DEVICE_ERRORS_ARE_FATAL;
	int ret;

	/* Whatever the binding, an inject wants no completion. */
	ret = reserve_entries(&ep->tx, ep->base.tx.size, fatal);
	if (ret)
		return ret;
	if (ep->base.srx)
		return kfi_srx_join(ep);
	if (!ep->rx.selective && !unsolicited)
		return 0;
	return reserve_entries(&ep->rx, ep->base.rx.size + unsolicited, fatal && !unsolicited);
}

static int check_bindings(struct kfi_ep_priv *ep, struct kfi_eq *domain_eq)
{
	const struct kfi_ep *base = &ep->base;

	if (kfi_ep_connects(ep) && !ep->eq && !domain_eq)
		return -KFI_ENOEQ;
	if (!kfi_ep_connects(ep) && !base->av)
		return -KFI_ENOAV;
	if ((!ep->tx.cq && (base->caps & (KFI_SEND | KFI_READ | KFI_WRITE))) ||
	    (!ep->rx.cq && !base->srx && (base->caps & (KFI_RECV | KFI_RMA_EVENT))))
		return -KFI_ENOCQ;
	/* Peers know a datagram endpoint by its one address. */
	if (!kfi_ep_connects(ep) &&
	    (kfi_addr_is_any(&base->local) || !kfi_address_allowed(&base->local)))
		return -EADDRNOTAVAIL;
	return 0;
}

/* Keeps what it has prepared if it fails, for the next try or the close. */
int kfi_ep_enable(struct kfi_ep_priv *ep)
{
	struct kfi_eq *domain_eq = READ_ONCE(kfi_domain_priv(ep->base.domain)->eq);
	int ret;

	lockdep_assert_held(&ep->mutex);
	if (kfi_ep_is_stopping(&ep->base))
		return kfi_ep_wrong_state(ep);
	if (READ_ONCE(ep->base.state) != KFI_EP_NEW)
		return 0;
	ret = check_bindings(ep, domain_eq);
	if (ret)
		return ret;
	if (!ep->eq && domain_eq)
		kfi_ep_bind_eq(ep, domain_eq, 0);

	ret = kfi_ep_alloc_events(ep);
	if (ret)
		return ret;
	ret = prepare_queues(ep);
	if (ret)
		return ret;
	ret = ep->ops->enable(&ep->base);
	if (ret)
		return ret;
	kfi_flat_enable(ep);
	return kfi_ep_advance(ep, KFI_EP_ENABLED) ? 0 : kfi_ep_wrong_state(ep);
}

int kfi_enable(struct kfid_ep *ep_fid)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	unsigned int noio = kfi_ep_lock(ep);
	int ret = kfi_ep_enable(ep);

	kfi_ep_unlock(ep, noio);
	return ret;
}
EXPORT_SYMBOL(kfi_enable);

/* Whether the endpoint that had this id and serial number may still carry out an operation. */
bool kfi_ep_is_live(u32 id, u64 serial)
{
	struct kfi_ep_priv *ep;
	bool live;

	xa_lock(&kfi_endpoints);
	ep = xa_load(&kfi_endpoints, id);
	live = ep && ep->serial == serial && READ_ONCE(ep->base.state) != KFI_EP_STOPPED;
	xa_unlock(&kfi_endpoints);
	return live;
}

int kfi_ep_close(struct kfi_ep_priv *ep)
{
	struct kfi_domain *domain = ep->base.domain;
	struct kfi_ep *parent = ep->base.parent;

	if (!refcount_dec_if_one(&ep->users))
		return -EBUSY;
	kfi_request_abandon(ep);
	kfi_ep_stop_for_close(ep);

	mutex_lock(&kfi_registry_lock);
	xa_erase(&kfi_endpoints, ep->id);
	mutex_unlock(&kfi_registry_lock);

	kfi_backlog_finish(ep);
	/* Handlers may post to @ep, and be refused, until these return. */
	if (ep->tx.cq)
		kfi_cq_forget(ep->tx.cq, &ep->base);
	if (ep->rx.cq && ep->rx.cq != ep->tx.cq)
		kfi_cq_forget(ep->rx.cq, &ep->base);
	if (ep->eq)
		kfi_eq_forget(ep->eq, &ep->base.pub.fid);
	/* For the regions that they have abandoned. */
	kfi_backlog_finish(ep);

	kfi_ep_unbind_all(ep);
	kfi_contexts_close(ep);
	kfi_ep_put(&ep->base);
	if (parent)
		refcount_dec(&kfi_ep_priv(parent)->users);
	kfi_domain_unuse(domain);
	return 0;
}
