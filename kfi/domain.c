// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/wait_bit.h>
#include <net/net_namespace.h>
#include "datagram.h"
#include "observe/observe.h"
#include "stand_in.h"

static struct kfi_device *get_device_named(const struct kfi_fabric *fabric,
					   const char *name)
{
	struct kfi_device *device, *found = NULL;

	mutex_lock(&kfi_registry_lock);
	list_for_each_entry(device, &kfi_devices, link)
		if (device->provider == fabric->provider && !device->unsupported &&
		    kfi_device_in(device, fabric->net) &&
		    !strcmp(device->name, name)) {
			found = kfi_device_get(device);
			break;
		}
	mutex_unlock(&kfi_registry_lock);
	return found;
}

static int publish_domain(struct kfi_domain *domain)
{
	int ret;

	domain->mr_count = alloc_percpu(long);
	domain->mr_bytes = alloc_percpu(long);
	if (!domain->mr_count || !domain->mr_bytes)
		return -ENOMEM;
	ret = kfi_account_attach(domain);
	if (ret)
		return ret;

	mutex_lock(&kfi_registry_lock);
	ret = domain->device->gone ? -ENODEV : 0;
	if (!ret) {
		spin_lock(&kfi_open_lock);
		list_add_tail(&domain->link, &kfi_domains);
		spin_unlock(&kfi_open_lock);
		atomic_inc(&domain->device->domains);
	}
	mutex_unlock(&kfi_registry_lock);
	return ret;
}

static void free_domain(struct kfi_domain *domain)
{
	struct kfi_device *device = domain->device;
	struct kfi_fabric *fabric = domain->fabric;

	if (domain->maps && atomic_dec_and_test(&device->mapping_domains))
		wake_up_var(&device->mapping_domains);
	free_percpu(domain->mr_count);
	free_percpu(domain->mr_bytes);
	kfi_domain_ops(domain)->domain_free(domain);
	kfi_device_put(device);
	refcount_dec(&fabric->users);
}

int __kfi_domain(struct kfid_fabric *fabric_fid, const struct kfi_info *info,
		 struct kfid_domain **domainp, void *context, const char *owner)
{
	struct kfi_fabric *fabric = to_kfi_fabric(fabric_fid);
	struct kfi_device *device;
	struct kfi_domain *domain;
	int ret;

	if (!fabric_fid || !domainp || !info || !info->domain_attr ||
	    !info->domain_attr->name ||
	    kfi_tclass_tos(info->domain_attr->tclass) == -EINVAL)
		return -EINVAL;
	device = get_device_named(fabric, info->domain_attr->name);
	if (!device)
		return -ENODEV;
	domain = fabric->provider->ops->domain_alloc(device);
	if (IS_ERR(domain)) {
		kfi_device_put(device);
		return PTR_ERR(domain);
	}

	kfi_fid_init(&domain->pub.fid, KFI_CLASS_DOMAIN, context);
	domain->fabric = fabric;
	domain->device = device;
	strscpy(domain->name, info->domain_attr->name, sizeof(domain->name));
	domain->affinity = info->domain_attr->affinity;
	domain->tclass = info->domain_attr->tclass;
	domain->addr_format = info->addr_format;
	domain->unmanaged = info->domain_attr->resource_mgmt == KFI_RM_DISABLED;
	domain->auth = kfi_auth_digest(info->domain_attr->auth_key,
				       info->domain_attr->auth_key_size);
	strscpy(domain->owner, owner, sizeof(domain->owner));
	refcount_set(&domain->users, 1);
	refcount_inc(&fabric->users);

	ret = publish_domain(domain);
	if (ret)
		free_domain(domain);
	else
		*domainp = &domain->pub;
	return ret;
}
EXPORT_SYMBOL(__kfi_domain);

int kfi_domain_close(struct kfi_domain *domain)
{
	if (!refcount_dec_if_one(&domain->users))
		return -EBUSY;
	mutex_lock(&kfi_registry_lock);
	spin_lock(&kfi_open_lock);
	list_del(&domain->link);
	spin_unlock(&kfi_open_lock);
	atomic_dec(&domain->device->domains);
	mutex_unlock(&kfi_registry_lock);

	if (domain->eq)
		kfi_wakeup_put(&domain->eq->wakeup);
	free_domain(domain);
	return 0;
}

/* @fabric and @wanted are NULL for any, and are only compared. */
struct kfi_domain *kfi_find_domain(const struct kfi_device *device,
				   const struct net *net,
				   const struct kfid_fabric *fabric,
				   const struct kfid_domain *wanted)
{
	struct kfi_domain *domain;

	lockdep_assert_held(&kfi_open_lock);
	list_for_each_entry(domain, &kfi_domains, link)
		if (domain->device == device && !domain->fabric->internal &&
		    net_eq(domain->fabric->net, net) &&
		    (!fabric || fabric == &domain->fabric->pub) &&
		    (!wanted || wanted == &domain->pub))
			return domain;
	return NULL;
}

/* The NIC may have been renamed, and @info be from before that or after. */
bool kfi_info_suits(const struct kfi_info *info, const struct kfi_domain *domain)
{
	const char *name = info->domain_attr ? info->domain_attr->name : NULL;

	return !name || !strcmp(name, domain->name) ||
	       !strcmp(name, domain->device->name);
}

int kfi_domain_bind(struct kfid_domain *domain_fid, struct kfid *fid, u64 flags)
{
	struct kfi_domain *domain = to_kfi_domain(domain_fid);
	struct kfi_eq *eq;

	if (!fid || fid->fclass != KFI_CLASS_EQ)
		return -EINVAL;
	if (flags & ~KFI_REG_MR)
		return -KFI_EBADFLAGS;
	eq = container_of(fid, struct kfi_eq, pub.fid);
	if (cmpxchg(&domain->eq, NULL, eq))
		return -EINVAL;
	kfi_wakeup_get(&eq->wakeup);
	WRITE_ONCE(domain->mr_events, !!flags);
	return 0;
}
EXPORT_SYMBOL(kfi_domain_bind);

const struct kfi_limits *kfi_domain_limits(struct kfid_domain *domain)
{
	return &to_kfi_domain(domain)->device->limits;
}
EXPORT_SYMBOL(kfi_domain_limits);

struct device *kfi_domain_dma_device(struct kfid_domain *domain_fid)
{
	struct kfi_domain *domain = to_kfi_domain(domain_fid);
	struct kfi_device *device = domain->device;

	if (!device->dma_device)
		return kfi_stand_in(NUMA_NO_NODE);
	/* Lustre chooses among its interfaces by the device's node. */
	if (kfi_domain_rdm(domain))
		return kfi_stand_in(dev_to_node(device->dma_device));
	if (!READ_ONCE(domain->maps) && !xchg(&domain->maps, 1))
		atomic_inc(&device->mapping_domains);
	return device->dma_device;
}
EXPORT_SYMBOL(kfi_domain_dma_device);
