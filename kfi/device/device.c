// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Devices, as they come and are renamed; ep/removal.c has their going.
 *
 * A reference keeps only the structure. The hardware behind it may go at any time, which
 * sets its gone flag, and handles that consumers still have then give -ENODEV.
 */
#define pr_fmt(fmt) "kfi: " fmt

#include <linux/device.h>
#include <linux/slab.h>
#include "device/account.h"
#include "device/device.h"

LIST_HEAD(kfi_devices);
/* Those that offer connections, under kfi_notifier_lock. */
static LIST_HEAD(announced_devices);
/* Guards names, which a connection manager's handler reads. */
static DEFINE_SPINLOCK(name_lock);

struct kfi_device *kfi_device_alloc(const struct kfi_device *template, size_t size)
{
	const char *const *names = template->provider->counter_names;
	struct kfi_device_priv *priv;
	size_t counters = 0;

	while (names && names[counters])
		counters++;
	size = ALIGN(offsetof(struct kfi_device_priv, base) + size, sizeof(atomic64_t));
	priv = kzalloc(size + counters * sizeof(atomic64_t), GFP_KERNEL);
	if (!priv)
		return NULL;
	kref_init(&priv->ref);
	INIT_LIST_HEAD(&priv->accounts);
	priv->base = *template;
	priv->base.counters = (void *)priv + size;
	return &priv->base;
}
EXPORT_SYMBOL_GPL(kfi_device_alloc);

struct kfi_device *kfi_device_get(struct kfi_device *device)
{
	kref_get(&kfi_device_priv(device)->ref);
	return device;
}
EXPORT_SYMBOL_GPL(kfi_device_get);

static void release_device(struct kref *ref)
{
	struct kfi_device_priv *priv = container_of(ref, struct kfi_device_priv, ref);

	kfi_accounts_free(&priv->base, NULL);
	put_device(priv->dma_ref);
	kfree(priv);
}

void kfi_device_put(struct kfi_device *device)
{
	if (device)
		kref_put(&kfi_device_priv(device)->ref, release_device);
}
EXPORT_SYMBOL_GPL(kfi_device_put);

/* Only these are announced, so that a notifier can register its own without recursion. */
static bool is_announced(const struct kfi_device *device)
{
	return device->ep_type == KFI_EP_MSG;
}

static void set_listed(struct kfi_device *device, bool listed)
{
	struct kfi_device_priv *priv = kfi_device_priv(device);

	if (is_announced(device))
		mutex_lock(&kfi_notifier_lock);
	mutex_lock(&kfi_registry_lock);
	if (listed)
		list_add_tail(&priv->link, &kfi_devices);
	else
		list_del(&priv->link);
	mutex_unlock(&kfi_registry_lock);
	if (!is_announced(device))
		return;

	if (listed)
		list_add_tail(&priv->notifier_link, &announced_devices);
	else
		list_del(&priv->notifier_link);
	kfi_call_notifiers(listed ? KFI_DEVICE_ADDED : KFI_DEVICE_REMOVED, device);
	mutex_unlock(&kfi_notifier_lock);
}

void kfi_device_attach(struct kfi_device *device)
{
	set_listed(device, true);
}
EXPORT_SYMBOL_GPL(kfi_device_attach);

void kfi_device_detach(struct kfi_device *device)
{
	set_listed(device, false);
}
EXPORT_SYMBOL_GPL(kfi_device_detach);

void kfi_replay_devices(struct notifier_block *block, enum kfi_notifier_event event)
{
	struct kfi_device_priv *priv;

	lockdep_assert_held(&kfi_notifier_lock);
	list_for_each_entry(priv, &announced_devices, notifier_link)
		block->notifier_call(block, event, &priv->base);
}

/* Returns what the device promises and its provider has no operations for, or NULL. */
static const char *empty_promise(const struct kfi_device *device)
{
	const struct kfi_provider_ops *ops = device->provider->ops;

	if (!kfi_provider_offers(device->provider, device->ep_type))
		return "its endpoint type";
	if ((device->caps & (KFI_RMA | KFI_ATOMIC)) && !ops->mr)
		return "memory regions";
	if (device->limits.srx_size && !ops->srx)
		return "shared receive contexts";
	return NULL;
}

int kfi_device_register(struct kfi_device *device)
{
	const char *missing = empty_promise(device);

	if (missing) {
		pr_err("provider %s has no operations for %s, which a device needs\n",
		       device->provider->name, missing);
		return -EINVAL;
	}
	kfi_device_priv(device)->dma_ref = get_device(device->dma_device);
	kfi_device_attach(device);
	return 0;
}
EXPORT_SYMBOL_GPL(kfi_device_register);

/* Without the lock a reader may see a mix of two names, but always a terminator. */
void kfi_device_rename(struct kfi_device *device, const char *name)
{
	char padded[KFI_NAME_MAX];

	strscpy_pad(padded, name, sizeof(padded));
	mutex_lock(&kfi_registry_lock);
	spin_lock(&name_lock);
	memcpy(device->name, padded, sizeof(padded));
	spin_unlock(&name_lock);
	mutex_unlock(&kfi_registry_lock);
	if (!is_announced(device))
		return;
	mutex_lock(&kfi_notifier_lock);
	kfi_call_notifiers(KFI_DEVICE_RENAMED, device);
	mutex_unlock(&kfi_notifier_lock);
}
EXPORT_SYMBOL_GPL(kfi_device_rename);

/* @name has KFI_NAME_MAX bytes. */
void kfi_device_copy_name(const struct kfi_device *device, char *name)
{
	spin_lock(&name_lock);
	memcpy(name, device->name, KFI_NAME_MAX);
	spin_unlock(&name_lock);
}

/* Returns a reference, or NULL. */
struct kfi_device *kfi_device_named(const struct kfi_provider *provider, const struct net *net,
				    const char *name)
{
	struct kfi_device *found = NULL;
	struct kfi_device_priv *priv;

	mutex_lock(&kfi_registry_lock);
	list_for_each_entry(priv, &kfi_devices, link)
		if (priv->base.provider == provider && !priv->base.unsupported &&
		    kfi_device_in(&priv->base, net) && !strcmp(priv->base.name, name)) {
			found = kfi_device_get(&priv->base);
			break;
		}
	mutex_unlock(&kfi_registry_lock);
	return found;
}

/* For a provider that is pinned. The port of @addr is ignored. */
struct kfi_device *kfi_provider_device_of(struct kfi_provider *provider, struct net *net,
					  const struct sockaddr_storage *addr)
{
	struct sockaddr_storage host = *addr;

	kfi_addr_set_port(&host, 0);
	return provider->ops->device_of(provider, net, &host);
}

struct kfi_device *kfi_device_of(const char *prov_name, struct net *net,
				 const struct sockaddr_storage *addr)
{
	struct kfi_provider *provider = kfi_next_provider(NULL, prov_name);
	struct kfi_device *device;

	if (!provider)
		return NULL;
	device = kfi_provider_device_of(provider, net, addr);
	module_put(provider->owner);
	return device;
}
EXPORT_SYMBOL_GPL(kfi_device_of);

bool kfi_device_link_up(struct kfi_device *device)
{
	const struct kfi_provider_ops *ops = device->provider->ops;

	return !READ_ONCE(device->gone) && (!ops->link_up || ops->link_up(device));
}
EXPORT_SYMBOL_GPL(kfi_device_link_up);
