/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The provider's parameters, devices, domains and regions. */
#ifndef _RDM_PROVIDER_H
#define _RDM_PROVIDER_H

#include <linux/rhashtable-types.h>
#include <kfi_prov_rdm.h>

/* Runs each port's work, which closes channels and so waits for the core's. */
extern struct workqueue_struct *rdm_wq;
extern unsigned int rdm_timeout_ms;
extern unsigned int rdm_max_peers;
extern unsigned int rdm_eager_limit;
extern bool rdm_allow_unprivileged_ports;

enum rdm_counter {
	RDM_CONNECTS,
	RDM_CONNECT_FAILURES,
	RDM_CROSSED_CONNECTS,
	RDM_LOST_CONNECTIONS,
	RDM_REFUSED_PEERS,
	RDM_REFUSED_REQUESTS,
	RDM_BUFFERED_MESSAGES,
	RDM_HELD_MESSAGES,
	RDM_COPIES,
	RDM_COPIED_BYTES,
	RDM_DEADLINES,
	RDM_UNPRIVILEGED_PEERS,
	RDM_DROPPED_MESSAGES,
	RDM_COUNTERS
};

struct rdm_domain {
	struct kfi_domain base;
	struct rhashtable regions;
	struct mutex mutex;		/* guards ports */
	struct list_head ports;
};

/* No device knows of it: the owner's end does the RDMA, after its checks. */
struct rdm_region {
	struct kfi_mr base;
	struct rhash_head node;
	bool listed;
	/* 1, and one for each access in progress. */
	refcount_t users;
	struct kfi_buf buf;
	/* Where in @buf the region begins. */
	size_t offset;
	struct rcu_head rcu;
};

static inline struct rdm_domain *to_rdm_domain(struct kfi_domain *domain)
{
	return container_of(domain, struct rdm_domain, base);
}

/* device.c */
struct kfi_device *rdm_twin_alloc(struct kfi_provider *provider,
				  const struct kfi_device *base);
bool rdm_link_up(struct kfi_device *device);
void rdm_device_count(struct kfi_device *device, enum rdm_counter counter,
		      u64 amount);
int rdm_hw_counters(struct kfi_device *device,
		    int (*emit)(void *arg, u32 port, const char *name, u64 value),
		    void *arg);

/* region.c */
extern const struct kfi_mr_ops rdm_mr_ops;
struct kfi_domain *rdm_domain_alloc(struct kfi_device *device);
void rdm_domain_free(struct kfi_domain *domain);
int rdm_region_enable(struct kfi_mr *mr);
struct rdm_region *rdm_region_get(struct kfi_domain *domain, u64 key, u64 right,
				  u64 addr, u32 len);

static inline void rdm_region_put(struct rdm_region *region)
{
	refcount_dec(&region->users);
}

#endif /* _RDM_PROVIDER_H */
