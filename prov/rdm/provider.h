/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The provider's parameters, devices, domains and regions. */
#ifndef _RDM_PROVIDER_H
#define _RDM_PROVIDER_H

#include <linux/rhashtable-types.h>
#include <kfi_prov_layer.h>

/* The bounds of the options. */
#define RDM_MIN_TIMEOUT_MS	100
#define RDM_MAX_PEERS		65536
#define RDM_AUTH_KEY_MAX	64

/* Not the core's workqueue: a port's work closes channels, which waits for that one. */
extern struct workqueue_struct *rdm_wq;
extern unsigned int rdm_timeout_ms;
extern unsigned int rdm_idle_timeout_ms;
extern unsigned int rdm_max_peers;
extern unsigned int rdm_eager_limit;
extern unsigned int rdm_base_port;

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
	RDM_IDLE_CLOSES,
};

struct rdm_domain {
	struct kfi_domain base;
	/* Of the lower provider. Each port opens a domain on it, and again after a loss. */
	struct kfid_fabric *lower_fabric;
	struct kfi_affinity affinity;
	/* It was opened with KFI_RM_DISABLED. */
	bool unmanaged;
	/* A digest of its endpoints' default auth_key, or 0. */
	u64 auth;
	struct rhashtable regions;
	struct mutex mutex;		/* guards ports */
	struct list_head ports;
};

/* A consumer's MR. No device knows of it: the target checks each access and does the RDMA. */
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

extern const struct kfi_domain_ops rdm_domain_ops;
extern const struct kfi_ep_ops rdm_ep_ops;
extern const struct kfi_av_ops rdm_av_ops;
extern const struct kfi_mr_ops rdm_mr_ops;

/* device.c */
void rdm_devices_init(const char *only_provider);
void rdm_devices_exit(void);
const char *rdm_lower_name(const struct kfi_provider *provider);
void rdm_device_use(struct kfi_device *device);
void rdm_device_unuse(struct kfi_device *device);

/* domain.c */
u64 rdm_auth_digest(const u8 *key, size_t len);

/* compact.c */
extern const struct kfi_addr_format rdm_compact_format;
int rdm_parse_node(const char *node, struct sockaddr_storage *addr);
const void *rdm_open_ops(struct kfi_domain *domain, const char *name);

/* region.c */
int rdm_regions_init(struct rdm_domain *domain);
struct rdm_region *rdm_region_get(struct kfi_domain *domain, u64 key, u64 access,
				  u64 addr, u32 len);

static inline void rdm_region_put(struct rdm_region *region)
{
	refcount_dec(&region->users);
}

#endif /* _RDM_PROVIDER_H */
