/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The registry, and what the parts of the core share about discovery.
 *
 * Lock order:
 *
 *   kfi_registry_lock
 *     kfi_ep.mutex, kfi_pep.mutex
 *       kfi_ep.mutex of a shared receive context
 *         a provider's mutexes
 *           a provider's polling lock
 *             kfi_wakeup.running, and so the locks of consumers' handlers
 *               a provider's posting locks
 *                 kfi_ep.lock, the lock of connection requests
 *                   kfi_wait.lock, kfi_poll.lock
 *                     kfi_eq.lock, kfi_cq.lock
 *
 * kfi_av.mutex comes before all of these. kfi_cq.resize_lock is taken under an
 * endpoint's mutex or kfi_av.mutex, and only kfi_cq.lock under it. No lock is
 * taken under kfi_open_lock. flow/pool.h places the locks of channels.
 */
#ifndef _KFI_CORE_H
#define _KFI_CORE_H

#include <linux/xarray.h>
#include <kfi_prov.h>

struct net_device;

/*
 * Guards the lists and the array below, and a kfi_device's gone, twin, base and
 * accounts. Writeback may wait for a reconnect that needs it, so nothing
 * allocated under it may start I/O.
 */
extern struct mutex kfi_registry_lock;
extern struct list_head kfi_providers;
extern struct list_head kfi_devices;
extern struct xarray kfi_endpoints;

/*
 * Guards the two lists below. A connection manager's handler reads them, and
 * cannot take kfi_registry_lock, whose holder may be waiting for that handler.
 * kfi_domains and kfi_device.name change under both, so either will do to read.
 */
extern spinlock_t kfi_open_lock;
extern struct list_head kfi_fabrics;
extern struct list_head kfi_domains;

/* Runs under memory reclaim. Its work never waits for other work on it. */
extern struct workqueue_struct *kfi_wq;
/* Runs handlers that cannot run where their entry arrives. */
extern struct workqueue_struct *kfi_handler_wq;

bool kfi_is_layered(const char *name);
void kfi_device_init(struct kfi_device *device);
void kfi_load_providers(const char *name);
struct kfi_provider *kfi_next_provider(struct kfi_provider *prev,
				       const char *name);

/* A local address, and the NIC that serves it. */
struct kfi_source {
	struct list_head link;
	struct kfi_device *device;
	struct net_device *netdev;
	struct sockaddr_storage addr;
	u8 prefix_len;
};

int kfi_list_addresses(struct net *net, struct list_head *sources);
void kfi_find_devices(struct net *net, struct kfi_provider *provider,
		      struct list_head *sources);
int kfi_local_sources(struct net *net, struct kfi_provider *provider,
		      struct list_head *sources);
void kfi_drop_source(struct kfi_source *source);
void kfi_free_sources(struct list_head *sources);
int kfi_keep_reaching(struct net *net, const struct sockaddr_storage *dest,
		      struct list_head *sources);
void kfi_keep_usable(struct list_head *sources);
int kfi_choose_source(struct kfi_domain *domain,
		      const struct sockaddr_storage *dest,
		      struct sockaddr_storage *local);

/* The attributes of an info, without its names and addresses. */
struct kfi_attrs {
	u64 caps;
	u64 mode;
	struct kfi_tx_attr tx;
	struct kfi_rx_attr rx;
	struct kfi_ep_attr ep;
	struct kfi_domain_attr domain;
};

const char *kfi_fit(const struct kfi_device *device,
		    const struct kfi_info *hints, struct kfi_attrs *attrs);
int kfi_tclass_tos(u32 tclass);
struct kfi_info *kfi_make_info(struct kfi_device *device,
			       const struct kfi_attrs *attrs,
			       const struct sockaddr_storage *src,
			       const struct sockaddr_storage *dest);

static inline bool kfi_device_in(const struct kfi_device *device,
				 const struct net *net)
{
	return !device->net || device->net == net;
}

static inline struct kfi_fabric *to_kfi_fabric(struct kfid_fabric *fabric)
{
	return container_of(fabric, struct kfi_fabric, pub);
}

static inline struct kfi_domain *to_kfi_domain(struct kfid_domain *domain)
{
	return container_of(domain, struct kfi_domain, pub);
}

static inline const struct kfi_provider_ops *
kfi_domain_ops(const struct kfi_domain *domain)
{
	return domain->fabric->provider->ops;
}

static inline void kfi_fid_init(struct kfid *fid, size_t fclass, void *context)
{
	fid->fclass = fclass;
	fid->context = context;
}

/* The one place where an operation that a provider lacks is answered. */
#define kfi_missing(op) ((op) ? 0 : -KFI_ENOSYS)
#define kfi_call(op, ...) ({			\
	typeof(op) __op = (op);			\
						\
	kfi_missing(__op) ?: __op(__VA_ARGS__);	\
})

struct kfid_fabric *kfi_find_fabric(const struct kfi_provider *provider,
				    const struct net *net,
				    const struct kfid_fabric *wanted);
struct kfi_domain *kfi_find_domain(const struct kfi_device *device,
				   const struct net *net,
				   const struct kfid_fabric *fabric,
				   const struct kfid_domain *wanted);
bool kfi_info_suits(const struct kfi_info *info, const struct kfi_domain *domain);
int kfi_fabric_close(struct kfi_fabric *fabric);
int kfi_domain_close(struct kfi_domain *domain);
void kfi_ep_status(struct kfi_ep *ep, struct kfi_ep_status *status);

#endif /* _KFI_CORE_H */
