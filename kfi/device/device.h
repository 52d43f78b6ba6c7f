/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The registry of devices. */
#ifndef _KFI_DEVICE_DEVICE_H
#define _KFI_DEVICE_DEVICE_H

#include <linux/kref.h>
#include "device/provider.h"

struct kfi_device_priv {
	/* Held by the provider, by domains and by connection requests. */
	struct kref ref;
	/* In kfi_devices while it is attached. */
	struct list_head link;
	/* Of one that offers connections: in the list that notifiers hear of. */
	struct list_head notifier_link;
	/* Its counters, a set for each namespace and peer device. */
	struct list_head accounts;
	/* The reference to its dma_device, once it is registered. */
	struct device *dma_ref;
	/* Open domains, and those of them that gave a consumer the dma_device. */
	atomic_t domains;
	atomic_t mapping_domains;
	atomic_t connections;
	/* Last: the provider's structure continues from here. */
	struct kfi_device base;
};

/* Under kfi_registry_lock. */
extern struct list_head kfi_devices;

static inline struct kfi_device_priv *kfi_device_priv(const struct kfi_device *device)
{
	return container_of((struct kfi_device *)device, struct kfi_device_priv, base);
}

static inline bool kfi_device_in(const struct kfi_device *device, const struct net *net)
{
	return !device->net || device->net == net;
}

void kfi_replay_devices(struct notifier_block *block, enum kfi_notifier_event event);
void kfi_device_copy_name(const struct kfi_device *device, char *name);
struct kfi_device *kfi_provider_device_of(struct kfi_provider *provider, struct net *net,
					  const struct sockaddr_storage *addr);
struct kfi_device *kfi_device_named(const struct kfi_provider *provider, const struct net *net,
				    const char *name);

#endif /* _KFI_DEVICE_DEVICE_H */
