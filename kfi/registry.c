// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Providers and their devices, as they come and go. */
#include <linux/device.h>
#include <linux/kmod.h>
#include <linux/string_helpers.h>
#include <linux/wait_bit.h>
#include "datagram.h"
#include "listener.h"
#include "observe/observe.h"

#define UNMAP_TIMEOUT (10 * HZ)

DEFINE_MUTEX(kfi_registry_lock);	/* see core.h */
LIST_HEAD(kfi_providers);
LIST_HEAD(kfi_devices);
DEFINE_XARRAY_ALLOC1(kfi_endpoints);

DEFINE_SPINLOCK(kfi_open_lock);
LIST_HEAD(kfi_fabrics);
LIST_HEAD(kfi_domains);

/* What is loaded for a consumer that names no provider. */
static const char *const default_providers[] = { "kverbs", "tcp" };

/* Whether @name is "rdm", or has that after a semicolon. */
bool kfi_is_layered(const char *name)
{
	const char *semicolon = name ? strchr(name, ';') : NULL;

	return name && !strcasecmp(semicolon ? semicolon + 1 : name, KFI_RDM_LAYER);
}

/* A layered provider answers only when it, or its layer, is named. */
static bool answers_to(const struct kfi_provider *provider, const char *name)
{
	if (!name)
		return !provider->base;
	return !strcasecmp(provider->name, name) ||
	       (provider->base && !strcasecmp(name, KFI_RDM_LAYER));
}

static struct kfi_provider *find_provider(const char *name)
{
	struct kfi_provider *provider;

	lockdep_assert_held(&kfi_registry_lock);
	list_for_each_entry(provider, &kfi_providers, link)
		if (answers_to(provider, name))
			return provider;
	return NULL;
}

static void load_provider(const char *name)
{
	char alias[KFI_NAME_MAX];
	bool present;

	mutex_lock(&kfi_registry_lock);
	present = find_provider(name);
	mutex_unlock(&kfi_registry_lock);
	if (present || strlen(name) >= sizeof(alias))
		return;
	string_lower(alias, name);
	request_module("kfi-provider-%s", alias);
}

void kfi_load_providers(const char *name)
{
	size_t i;

	if (name && !kfi_is_layered(name)) {
		load_provider(name);
		return;
	}
	for (i = 0; i < ARRAY_SIZE(default_providers); i++)
		if (!name || !strchr(name, ';') ||
		    !strncasecmp(name, default_providers[i], strcspn(name, ";")))
			load_provider(default_providers[i]);
	if (name)
		load_provider(KFI_RDM_LAYER);
}

/*
 * Steps through the providers, or to the one called @name, from a @prev of
 * NULL. The result's module is pinned until the next step.
 */
struct kfi_provider *kfi_next_provider(struct kfi_provider *prev,
				       const char *name)
{
	struct kfi_provider *provider, *found = NULL;

	mutex_lock(&kfi_registry_lock);
	provider = list_prepare_entry(prev, &kfi_providers, link);
	list_for_each_entry_continue(provider, &kfi_providers, link) {
		if (!answers_to(provider, name))
			continue;
		if (try_module_get(provider->owner)) {
			found = provider;
			break;
		}
	}
	mutex_unlock(&kfi_registry_lock);
	if (prev)
		module_put(prev->owner);
	return found;
}

int kfi_provider_register(struct kfi_provider *provider)
{
	struct kfi_provider *later;
	struct kfi_device *device;
	int ret = 0;

	mutex_lock(&kfi_registry_lock);
	list_for_each_entry(later, &kfi_providers, link)
		if (later->rank > provider->rank)
			break;
	if (find_provider(provider->name))
		ret = -EEXIST;
	else
		list_add_tail(&provider->link, &later->link);
	list_for_each_entry(device, &kfi_devices, link)
		kfi_twin_add(device);
	mutex_unlock(&kfi_registry_lock);
	return ret;
}
EXPORT_SYMBOL(kfi_provider_register);

void kfi_provider_unregister(struct kfi_provider *provider)
{
	struct kfi_device *device;

	mutex_lock(&kfi_registry_lock);
	list_for_each_entry(device, &kfi_devices, link)
		if (device->twin && device->twin->provider == provider)
			kfi_twin_remove(device);
	list_del(&provider->link);
	mutex_unlock(&kfi_registry_lock);
}
EXPORT_SYMBOL(kfi_provider_unregister);

void kfi_device_init(struct kfi_device *device)
{
	kref_init(&device->ref);
	INIT_LIST_HEAD(&device->accounts);
	get_device(device->dma_device);
}

void kfi_device_register(struct kfi_device *device)
{
	kfi_device_init(device);
	mutex_lock(&kfi_registry_lock);
	list_add_tail(&device->link, &kfi_devices);
	kfi_twin_add(device);
	mutex_unlock(&kfi_registry_lock);
}
EXPORT_SYMBOL(kfi_device_register);

/* Without one of the locks a reader may see a mix, but always a terminator. */
void kfi_device_rename(struct kfi_device *device, const char *name)
{
	char padded[KFI_NAME_MAX];

	strscpy_pad(padded, name, sizeof(padded));
	mutex_lock(&kfi_registry_lock);
	spin_lock(&kfi_open_lock);
	memcpy(device->name, padded, sizeof(padded));
	if (device->twin)
		memcpy(device->twin->name, padded, sizeof(padded));
	spin_unlock(&kfi_open_lock);
	mutex_unlock(&kfi_registry_lock);
}
EXPORT_SYMBOL(kfi_device_rename);

static void stop_endpoints(struct kfi_device *device, size_t fclass)
{
	struct kfi_ep *ep;
	unsigned long id;

	lockdep_assert_held(&kfi_registry_lock);
	/* Two passes, so that they stop side by side. */
	xa_for_each(&kfi_endpoints, id, ep)
		if (ep->domain->device == device &&
		    ep->pub.fid.fclass == fclass)
			kfi_ep_fail(ep, &kfi_device_removed);
	xa_for_each(&kfi_endpoints, id, ep)
		if (ep->domain->device == device)
			flush_work(&ep->stop_work);
}

void kfi_device_unregister(struct kfi_device *device)
{
	mutex_lock(&kfi_registry_lock);
	WRITE_ONCE(device->gone, true);
	list_del(&device->link);
	kfi_twin_remove(device);
	stop_endpoints(device, KFI_CLASS_EP);
	/* Only now can nothing arrive in a shared receive any more. */
	stop_endpoints(device, KFI_CLASS_SRX_CTX);
	mutex_unlock(&kfi_registry_lock);

	kfi_refuse_requests(NULL, device);
	/* An unmap after the adapter has been unplugged would find no IOMMU domain. */
	if (!wait_var_event_timeout(&device->mapping_domains,
				    !atomic_read(&device->mapping_domains), UNMAP_TIMEOUT))
		pr_warn("kfi: %s goes while a consumer may still have memory mapped for it\n",
			device->name);
}
EXPORT_SYMBOL(kfi_device_unregister);

void kfi_device_notify(struct kfi_device *device, int err, int prov_errno)
{
	struct kfi_ep *ep;
	unsigned long id;

	mutex_lock(&kfi_registry_lock);
	xa_for_each(&kfi_endpoints, id, ep)
		if (ep->domain->device == device)
			kfi_ep_warn(ep, err, prov_errno);
	mutex_unlock(&kfi_registry_lock);
}
EXPORT_SYMBOL(kfi_device_notify);

static void release_device(struct kref *ref)
{
	struct kfi_device *device = container_of(ref, struct kfi_device, ref);

	kfi_accounts_free(device);
	put_device(device->dma_device);
	device->release(device);
}

void kfi_device_put(struct kfi_device *device)
{
	kref_put(&device->ref, release_device);
}
EXPORT_SYMBOL(kfi_device_put);
