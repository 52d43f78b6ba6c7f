/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The registry of providers. */
#ifndef _KFI_DEVICE_PROVIDER_H
#define _KFI_DEVICE_PROVIDER_H

#include <linux/sched/mm.h>
#include <kfi_prov_layer.h>

/*
 * Guards the lists of providers, devices and endpoints, and each device's accounts.
 * Writeback may wait for a reconnect that needs it, so nothing allocated under it may
 * start I/O. Its holders wait for no endpoint.
 */
extern struct mutex kfi_registry_lock;
extern struct list_head kfi_providers;

/* Keeps notifiers' calls apart, and in step with what they tell of. */
extern struct mutex kfi_notifier_lock;

void kfi_call_notifiers(enum kfi_notifier_event event, void *data);
void kfi_load_providers(const char *name, enum kfi_ep_type type);
struct kfi_provider *kfi_next_provider(struct kfi_provider *prev, const char *name);
const char *kfi_provider_strerror(const struct kfi_provider *provider, int prov_errno, bool event,
				  char *buf, size_t len);

static inline bool kfi_provider_offers(const struct kfi_provider *provider, enum kfi_ep_type type)
{
	return type == KFI_EP_MSG ? !!provider->ops->pep : type == KFI_EP_RDM && provider->ops->av;
}

static inline bool kfi_provider_is_layered(const struct kfi_provider *provider)
{
	return strchr(provider->name, ';');
}

/* For a mutex that writeback may need, so that nothing allocated under it starts I/O. */
static inline unsigned int kfi_lock_noio(struct mutex *mutex)
{
	mutex_lock(mutex);
	return memalloc_noio_save();
}

static inline void kfi_unlock_noio(struct mutex *mutex, unsigned int noio)
{
	memalloc_noio_restore(noio);
	mutex_unlock(mutex);
}

#endif /* _KFI_DEVICE_PROVIDER_H */
