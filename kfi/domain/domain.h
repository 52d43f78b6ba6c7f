/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An open domain: one NIC, for one consumer. */
#ifndef _KFI_DOMAIN_DOMAIN_H
#define _KFI_DOMAIN_DOMAIN_H

#include <linux/kref.h>
#include "device/counters.h"
#include "domain/fabric.h"

struct kfi_eq;

struct kfi_domain_priv {
	struct kfi_fabric *fabric;
	/* The device's name when the domain was opened. */
	char name[KFI_NAME_MAX];
	struct kfi_counters __percpu *counters;
	/* The peer device that its data is for. */
	struct kfi_affinity affinity;
	/* The default traffic class of its endpoints. */
	u32 tclass;
	/* The format in which its consumer gives addresses. */
	u32 addr_format;
	/* For endpoints that have no event queue, and with @mr_events for regions. */
	struct kfi_eq *eq;
	bool mr_events;
	/* 1 once its consumer has asked for the device's dma_device. */
	int maps;
	/* Its regions that hold memory now, and their size. */
	long __percpu *mr_count;
	long __percpu *mr_bytes;
	/* Keeps it open: 1, and one for each object that depends on it. */
	refcount_t users;
	/* Keeps its memory: the consumer's, and one for each endpoint until that is released. */
	struct kref ref;
	struct list_head link;
	/* Last: the provider's structure continues from here. */
	struct kfi_domain base;
};

/* Under kfi_open_lock. */
extern struct list_head kfi_domains;

static inline struct kfi_domain *to_kfi_domain(struct kfid_domain *domain)
{
	return container_of(domain, struct kfi_domain, pub);
}

static inline struct kfi_domain_priv *kfi_domain_priv(const struct kfi_domain *domain)
{
	return container_of((struct kfi_domain *)domain, struct kfi_domain_priv, base);
}

static inline const struct kfi_provider_ops *kfi_domain_ops(const struct kfi_domain *domain)
{
	return domain->device->provider->ops;
}

/* An object that depends on @domain keeps kfi_close() from closing it. */
static inline void kfi_domain_use(struct kfi_domain *domain)
{
	refcount_inc(&kfi_domain_priv(domain)->users);
}

static inline void kfi_domain_unuse(struct kfi_domain *domain)
{
	refcount_dec(&kfi_domain_priv(domain)->users);
}

void kfi_domain_put(struct kfi_domain *domain);
struct kfi_domain *kfi_find_domain(const struct kfi_device *device, const struct net *net,
				   const struct kfid_fabric *fabric,
				   const struct kfid_domain *wanted);
bool kfi_info_suits(const struct kfi_info *info, const struct kfi_domain *domain);
int kfi_domain_close(struct kfi_domain *domain);

#endif /* _KFI_DOMAIN_DOMAIN_H */
