// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Domains.
 *
 * A domain closes only when no object depends on it. Its memory, and the provider's part
 * of it, may last longer: a provider can hold an endpoint past its close, while the
 * transport lets go of it.
 */
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <net/net_namespace.h>
#include "device/account.h"
#include "device/device.h"
#include "device/dummy_dma.h"
#include "device/location.h"
#include "device/source.h"
#include "domain/domain.h"
#include "domain/match.h"

LIST_HEAD(kfi_domains);

static void free_domain(struct kfi_domain_priv *priv)
{
	free_percpu(priv->mr_count);
	free_percpu(priv->mr_bytes);
	kfi_device_put(priv->base.device);
	kfree(priv);
}

static void release_domain(struct kref *ref)
{
	struct kfi_domain_priv *priv = container_of(ref, struct kfi_domain_priv, ref);
	const struct kfi_domain_ops *ops = kfi_domain_ops(&priv->base)->domain;

	if (ops->release)
		ops->release(&priv->base);
	free_domain(priv);
}

void kfi_domain_put(struct kfi_domain *domain)
{
	kref_put(&kfi_domain_priv(domain)->ref, release_domain);
}

static int set_up_domain(struct kfi_domain_priv *priv, const struct kfi_info *info)
{
	const struct kfi_domain_attr *attr = info->domain_attr;
	struct kfi_domain *domain = &priv->base;
	const struct kfi_domain_ops *ops;

	domain->device = kfi_device_named(priv->fabric->provider, domain->net, attr->name);
	if (!domain->device)
		return -ENODEV;
	strscpy(priv->name, attr->name, sizeof(priv->name));
	priv->affinity = attr->affinity;
	priv->tclass = attr->tclass;
	priv->addr_format = info->addr_format;
	priv->mr_count = alloc_percpu(long);
	priv->mr_bytes = alloc_percpu(long);
	if (!priv->mr_count || !priv->mr_bytes)
		return -ENOMEM;
	priv->counters = kfi_account_open(domain->device, domain->net, &priv->affinity);
	if (!priv->counters)
		return -ENOMEM;
	ops = kfi_domain_ops(domain)->domain;
	return ops->init ? ops->init(domain, info) : 0;
}

int __kfi_domain(struct kfid_fabric *fabric_fid, const struct kfi_info *info,
		 struct kfid_domain **domainp, void *context, const char *owner)
{
	struct kfi_fabric *fabric = to_kfi_fabric(fabric_fid);
	struct kfi_domain_priv *priv;
	int ret;

	if (!fabric_fid || !domainp || !info || !info->domain_attr || !info->domain_attr->name ||
	    kfi_tclass_tos(info->domain_attr->tclass) == -EINVAL)
		return -EINVAL;
	priv = kzalloc(offsetof(struct kfi_domain_priv, base) + fabric->provider->ops->domain->size,
		       GFP_KERNEL);
	if (!priv)
		return -ENOMEM;
	kfi_fid_init(&priv->base.pub.fid, KFI_CLASS_DOMAIN, context);
	priv->fabric = fabric;
	priv->base.net = fabric->net;
	strscpy(priv->base.owner, owner, sizeof(priv->base.owner));
	refcount_set(&priv->users, 1);
	kref_init(&priv->ref);
	ret = set_up_domain(priv, info);
	if (ret) {
		free_domain(priv);
		return ret;
	}

	refcount_inc(&fabric->users);
	atomic_inc(&kfi_device_priv(priv->base.device)->domains);
	spin_lock(&kfi_open_lock);
	list_add_tail(&priv->link, &kfi_domains);
	spin_unlock(&kfi_open_lock);
	*domainp = &priv->base.pub;
	return 0;
}
EXPORT_SYMBOL(__kfi_domain);

int kfi_domain_close(struct kfi_domain *domain)
{
	struct kfi_device_priv *device = kfi_device_priv(domain->device);
	struct kfi_domain_priv *priv = kfi_domain_priv(domain);
	struct kfi_fabric *fabric = priv->fabric;

	if (!refcount_dec_if_one(&priv->users))
		return -EBUSY;
	spin_lock(&kfi_open_lock);
	list_del(&priv->link);
	spin_unlock(&kfi_open_lock);
	atomic_dec(&device->domains);
	if (priv->maps && atomic_dec_and_test(&device->mapping_domains))
		wake_up_var(&device->mapping_domains);
	kfi_domain_put(domain);
	refcount_dec(&fabric->users);
	return 0;
}

/* @fabric and @wanted are NULL for any, and are only compared. */
struct kfi_domain *kfi_find_domain(const struct kfi_device *device, const struct net *net,
				   const struct kfid_fabric *fabric,
				   const struct kfid_domain *wanted)
{
	struct kfi_domain_priv *priv;

	lockdep_assert_held(&kfi_open_lock);
	list_for_each_entry(priv, &kfi_domains, link)
		if (priv->base.device == device && !priv->fabric->hidden &&
		    net_eq(priv->base.net, net) && (!fabric || fabric == &priv->fabric->pub) &&
		    (!wanted || wanted == &priv->base.pub))
			return &priv->base;
	return NULL;
}

/* The NIC may have been renamed, and @info be from before that or after. */
bool kfi_info_suits(const struct kfi_info *info, const struct kfi_domain *domain)
{
	const char *name = info->domain_attr ? info->domain_attr->name : NULL;

	return !name || !strcmp(name, kfi_domain_priv(domain)->name) ||
	       !strcmp(name, domain->device->name);
}

const struct kfi_limits *kfi_domain_limits(struct kfid_domain *domain)
{
	return &to_kfi_domain(domain)->device->limits;
}
EXPORT_SYMBOL(kfi_domain_limits);

struct device *kfi_domain_dma_device(struct kfid_domain *domain)
{
	struct kfi_domain_priv *priv = kfi_domain_priv(to_kfi_domain(domain));
	struct kfi_device *device = priv->base.device;

	if (!device->dma_device)
		return kfi_dummy_dma_device(NUMA_NO_NODE);
	/* A consumer may choose among its NICs by this device's node. */
	if (device->flags & KFI_DEVICE_MAPS_PAGES)
		return kfi_dummy_dma_device(dev_to_node(device->dma_device));
	if (!READ_ONCE(priv->maps) && !xchg(&priv->maps, 1))
		atomic_inc(&kfi_device_priv(device)->mapping_domains);
	return device->dma_device;
}
EXPORT_SYMBOL(kfi_domain_dma_device);

/* A software device is wherever the interface of its first address is. */
static int node_of_nic(struct kfi_domain *domain)
{
	struct kfi_location location = { .node = NUMA_NO_NODE };
	struct kfi_source *source;
	LIST_HEAD(sources);

	if (domain->device->dma_device)
		return dev_to_node(domain->device->dma_device);
	kfi_local_sources(domain->net, domain->device->provider, &sources);
	list_for_each_entry(source, &sources, link) {
		if (source->device == domain->device) {
			kfi_locate_nic(&location, source->device, source->netdev);
			break;
		}
	}
	kfi_free_sources(&sources);
	return location.node;
}

unsigned int kfi_domain_cpu(struct kfid_domain *pub, unsigned int n)
{
	struct kfi_domain *domain = to_kfi_domain(pub);
	const struct kfi_affinity *peer = &kfi_domain_priv(domain)->affinity;
	const struct cpumask *near = cpu_online_mask;
	int node = NUMA_NO_NODE;

	if (peer->flags & KFI_NEAR_NODE)
		node = peer->numa_node;
	else if (num_online_nodes() > 1)
		node = node_of_nic(domain);
	if (kfi_is_online_node(node))
		near = cpumask_of_node(node);
	return kfi_nth_cpu(cpumask_bits(cpu_online_mask), cpumask_bits(near), nr_cpu_ids, n);
}
EXPORT_SYMBOL(kfi_domain_cpu);
