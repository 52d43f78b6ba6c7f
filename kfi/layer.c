// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The twins through which a layered provider offers the devices of its base. */
#include "datagram.h"

static struct kfi_provider *layer_over(const struct kfi_provider *base)
{
	struct kfi_provider *provider;

	list_for_each_entry(provider, &kfi_providers, link)
		if (provider->base && !strcmp(provider->base, base->name))
			return provider;
	return NULL;
}

/* Domains have kept the twin of a device that left, and @base is its like. */
static struct kfi_device *orphan_for(const struct kfi_provider *provider,
				     const struct kfi_device *base)
{
	struct kfi_domain *domain;
	struct kfi_device *twin;

	list_for_each_entry(domain, &kfi_domains, link) {
		twin = domain->device;
		if (twin->provider == provider && !twin->base &&
		    twin->net == base->net && !strcmp(twin->name, base->name) &&
		    twin->dma_device == base->dma_device)
			return kfi_device_get(twin);
	}
	return NULL;
}

static struct kfi_device *new_twin(struct kfi_provider *provider,
				   const struct kfi_device *base)
{
	unsigned int noio = memalloc_noio_save();
	struct kfi_device *twin = provider->rdm->twin_alloc(provider, base);

	memalloc_noio_restore(noio);
	if (twin)
		kfi_device_init(twin);
	return twin;
}

/* Without memory for a twin, @base still serves connected endpoints. */
void kfi_twin_add(struct kfi_device *base)
{
	struct kfi_provider *provider = layer_over(base->provider);

	lockdep_assert_held(&kfi_registry_lock);
	if (!provider || base->twin || base->unsupported)
		return;
	base->twin = orphan_for(provider, base) ?: new_twin(provider, base);
	if (!base->twin)
		return;
	base->twin->base = base;
	list_add_tail(&base->twin->link, &kfi_devices);
}

void kfi_twin_remove(struct kfi_device *base)
{
	struct kfi_device *twin = base->twin;

	lockdep_assert_held(&kfi_registry_lock);
	if (!twin)
		return;
	base->twin = NULL;
	twin->base = NULL;
	list_del(&twin->link);
	kfi_device_put(twin);
}

/* As &kfi_provider_ops.device_of, for a layered provider. */
struct kfi_device *kfi_twin_of(struct kfi_provider *provider, struct net *net,
			       const struct sockaddr_storage *addr)
{
	struct kfi_provider *below = kfi_next_provider(NULL, provider->base);
	struct kfi_device *base, *twin = NULL;

	if (!below)
		return NULL;
	base = below->ops->device_of(net, addr);
	if (base) {
		mutex_lock(&kfi_registry_lock);
		if (base->twin)
			twin = kfi_device_get(base->twin);
		mutex_unlock(&kfi_registry_lock);
		kfi_device_put(base);
	}
	module_put(below->owner);
	return twin;
}
