/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The kverbs provider: devices and domains.
 *
 * Lock order, inside the core's (kfi/core.h):
 *
 *   kverbs_device.lock
 *     kverbs_domain.lock
 *       kverbs_poller.lock
 *         kverbs_rq.lock, kverbs_srq.lock
 *           kverbs_sq.lock
 *             kverbs_locals.lock, kverbs_mr.lock, kverbs_ep.cm_lock
 *
 * rdma_cm calls its handlers under a mutex of its own, and they take only the
 * spinlocks.
 */
#ifndef _KVERBS_H
#define _KVERBS_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>
#include <kfi_prov.h>
#include "fault.h"

/* A payload keeps one bit for each of its SGEs. */
#define KVERBS_MAX_SGE 32

struct kverbs_device {
	struct kfi_device base;
	/* Not to be followed once base.gone is set and the domains are empty. */
	struct ib_device *ib;
	struct list_head link;
	struct ib_event_handler events;
	bool iwarp;
	atomic_t next_vector;
	/* Guards domains. While it is held and base.gone is not set, ib stays. */
	struct mutex lock;
	struct list_head domains;
};

struct kverbs_domain {
	struct kfi_domain base;
	struct kverbs_device *device;
	struct list_head link;
	/* The consumer's, and one for each endpoint, which may outlast it. */
	refcount_t holds;
	struct mutex lock;		/* guards pd, mrs and the QPs of SRQs */
	/* NULL once the device has gone. */
	struct ib_pd *pd;
	struct list_head mrs;
};

extern struct kfi_provider kverbs_provider;
extern const struct kfi_mr_ops kverbs_mr_ops;
extern const struct kfi_pep_ops kverbs_pep_ops;

/* Connects, and other work that writeback may wait for. */
extern struct workqueue_struct *kverbs_wq;
/* Releases connections whose connection manager still waits for the peer. */
extern struct workqueue_struct *kverbs_reap_wq;

static inline struct kverbs_device *to_kverbs_device(struct kfi_device *device)
{
	return container_of(device, struct kverbs_device, base);
}

static inline struct kverbs_domain *to_kverbs_domain(struct kfi_domain *domain)
{
	return container_of(domain, struct kverbs_domain, base);
}

static inline bool kverbs_driver_is(const struct ib_device *ib,
				    enum rdma_driver_id driver)
{
	return ib->ops.driver_id == driver;
}

/* mlx5, for one, advertises atomics and refuses them to kernel callers. */
static inline bool kverbs_atomics_work(const struct ib_device *ib)
{
	return ib->attrs.atomic_cap != IB_ATOMIC_NONE &&
	       kverbs_driver_is(ib, RDMA_DRIVER_RXE);
}

/*
 * siw hands the pages of a long unsignalled request to TCP without a copy, and
 * no later completion tells when TCP is done with them.
 */
static inline bool kverbs_keeps_unsignalled_pages(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

/* siw copies a message to the address in the SGE, which may be vmalloc's. */
static inline bool kverbs_receives_by_cpu_address(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

/* rxe never completes the shared receive that a dying QP was filling. */
static inline bool kverbs_loses_shared_receives(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_RXE);
}

/*
 * siw lets a peer revoke a key whose registration is still queued, and then
 * carries the registration out.
 */
static inline bool kverbs_revokes_unregistered_keys(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

/* siw ends the connection if a send that revokes a key has inline data. */
static inline bool kverbs_cannot_inline_revoke(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

/* siw ends the connection if a read is fenced. */
static inline bool kverbs_cannot_fence_reads(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

/*
 * An iWARP adapter reports a source port that is already connected to the peer too
 * late to try another, or not at all. siw asks TCP, and RoCE connections need no port.
 */
static inline bool kverbs_can_share_ports(const struct kverbs_device *device)
{
	return !device->iwarp || kverbs_driver_is(device->ib, RDMA_DRIVER_SIW);
}

/* rxe's acknowledgements wait for a CPU. */
static inline bool kverbs_acknowledges_in_software(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_RXE);
}

/*
 * rxe reports some reads and atomics as successes without their data; see proof.c.
 * This can go when its completer gives every failure a status, and no longer takes
 * a plain acknowledgment for an atomic's response.
 */
static inline bool kverbs_reports_false_successes(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_RXE);
}

/* device.c */
int kverbs_devices_init(void);
void kverbs_devices_exit(void);
struct kverbs_device *kverbs_get_device(const struct ib_device *ib);
struct kfi_device *kverbs_device_of(struct net *net,
				    const struct sockaddr_storage *addr);
bool kverbs_link_up(struct kfi_device *device);
int kverbs_hw_counters(struct kfi_device *device,
		       int (*emit)(void *arg, u32 port, const char *name,
				   u64 value),
		       void *arg);

/* limits.c */
int kverbs_describe(struct kverbs_device *device);

/* domain.c */
struct kfi_domain *kverbs_domain_alloc(struct kfi_device *device);
void kverbs_domain_free(struct kfi_domain *domain);
struct kverbs_domain *kverbs_domain_hold(struct kfi_domain *domain);
void kverbs_domain_put(struct kverbs_domain *domain);
unsigned int kverbs_domain_lock(struct kverbs_domain *domain);
void kverbs_domain_unlock(struct kverbs_domain *domain, unsigned int noio);
void kverbs_release_domains(struct kverbs_device *device);

/* errors.c */
int kverbs_wc_errno(enum ib_wc_status status, bool receive);
int kverbs_cm_prov_errno(const struct rdma_cm_event *event);
int kverbs_async_prov_errno(enum ib_event_type event);
const char *kverbs_strerror(int prov_errno, bool event);

struct kfi_ep *kverbs_ep_alloc(struct kfi_domain *domain);
struct kfi_ep *kverbs_srq_alloc(struct kfi_domain *domain);

#endif /* _KVERBS_H */
