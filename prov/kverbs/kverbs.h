/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The kverbs provider: devices and domains.
 *
 * Lock order, inside the core's (Documentation/architecture.rst):
 *
 *   kverbs_device.lock
 *     kverbs_domain.lock
 *       kverbs_poller.lock
 *         kverbs_rq.lock, kverbs_srq.lock
 *           kverbs_sq.lock
 *             kverbs_mr_pool.lock, kverbs_mr.lock, kverbs_ep.cm_lock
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
#include "quirks/quirks.h"

/* A payload keeps one bit for each of its SGEs. */
#define KVERBS_MAX_SGE 32

struct kverbs_device {
	struct kfi_device base;
	/* Dangling once base.gone is set and the domains have been released. */
	struct ib_device *ib;
	struct list_head link;
	struct ib_event_handler events;
	bool iwarp;
	/* It has too little inline data, so injects go through buffers of the provider's. */
	bool buffers_injects;
	/* Where DMA bounces, how many pages all fast-registration MRs together may map. */
	unsigned long bounce_budget;
	atomic_t next_vector;
	/* Guards domains. While it is held and base.gone is not set, ib stays. */
	struct mutex lock;
	struct list_head domains;
	/* The CPU that each completion vector last interrupted, or -1. */
	int vector_cpu[];
};

struct kverbs_domain {
	struct kfi_domain base;
	struct kverbs_device *device;
	struct list_head link;
	struct mutex lock;		/* guards pd, mrs and the QPs of SRQs */
	/* NULL once the device has gone. */
	struct ib_pd *pd;
	struct list_head mrs;
};

extern struct kfi_provider kverbs_provider;
extern const struct kfi_domain_ops kverbs_domain_ops;
extern const struct kfi_ep_ops kverbs_ep_ops;
extern const struct kfi_ep_ops kverbs_srq_ops;
extern const struct kfi_mr_ops kverbs_mr_ops;
extern const struct kfi_pep_ops kverbs_pep_ops;

/* Connects, and other work that writeback may wait for. */
extern struct workqueue_struct *kverbs_wq;
/* Tears down connections for which iw_cm still waits for the peer. */
extern struct workqueue_struct *kverbs_teardown_wq;

static inline struct kverbs_device *to_kverbs_device(struct kfi_device *device)
{
	return container_of(device, struct kverbs_device, base);
}

static inline struct kverbs_domain *to_kverbs_domain(struct kfi_domain *domain)
{
	return container_of(domain, struct kverbs_domain, base);
}

static inline u32 kverbs_vectors(const struct ib_device *ib)
{
	return max(ib->num_comp_vectors, 1);
}

/* device.c */
int kverbs_devices_init(void);
void kverbs_devices_exit(void);
struct kverbs_device *kverbs_get_device(const struct ib_device *ib);
struct kfi_device *kverbs_device_of(struct kfi_provider *provider, struct net *net,
				    const struct sockaddr_storage *addr);
bool kverbs_link_up(struct kfi_device *device);
int kverbs_hw_counters(struct kfi_device *device, kfi_counter_fn emit, void *arg);

/* limits.c */
const char *kverbs_describe(struct kverbs_device *device);

/* domain.c */
unsigned int kverbs_domain_lock(struct kverbs_domain *domain);
void kverbs_domain_unlock(struct kverbs_domain *domain, unsigned int noio);
void kverbs_release_domains(struct kverbs_device *device);

/* errors.c */
int kverbs_wc_errno(enum ib_wc_status status, bool receive);
int kverbs_cm_prov_errno(const struct rdma_cm_event *event);
int kverbs_async_prov_errno(enum ib_event_type event);
const char *kverbs_strerror(int prov_errno, bool event);

#endif /* _KVERBS_H */
