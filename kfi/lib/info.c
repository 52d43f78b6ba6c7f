// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making, copying and freeing infos. */
#include <linux/export.h>
#include <linux/slab.h>
#include <kfabric.h>

u32 kfi_version(void)
{
	return KFI_VERSION(KFI_MAJOR_VERSION, KFI_MINOR_VERSION);
}
EXPORT_SYMBOL(kfi_version);

struct kfi_info *kfi_allocinfo(void)
{
	struct kfi_info *info = kzalloc(sizeof(*info), GFP_KERNEL);

	if (!info)
		return NULL;
	info->tx_attr = kzalloc(sizeof(*info->tx_attr), GFP_KERNEL);
	info->rx_attr = kzalloc(sizeof(*info->rx_attr), GFP_KERNEL);
	info->ep_attr = kzalloc(sizeof(*info->ep_attr), GFP_KERNEL);
	info->domain_attr = kzalloc(sizeof(*info->domain_attr), GFP_KERNEL);
	info->fabric_attr = kzalloc(sizeof(*info->fabric_attr), GFP_KERNEL);
	if (info->tx_attr && info->rx_attr && info->ep_attr &&
	    info->domain_attr && info->fabric_attr)
		return info;
	kfi_freeinfo(info);
	return NULL;
}
EXPORT_SYMBOL(kfi_allocinfo);

void kfi_freeinfo(struct kfi_info *info)
{
	struct kfi_info *next;

	for (; info; info = next) {
		next = info->next;
		if (info->ep_attr)
			kfree(info->ep_attr->auth_key);
		if (info->domain_attr) {
			kfree(info->domain_attr->name);
			kfree(info->domain_attr->auth_key);
		}
		if (info->fabric_attr) {
			kfree(info->fabric_attr->name);
			kfree(info->fabric_attr->prov_name);
		}
		kfree(info->src_addr);
		kfree(info->dest_addr);
		kfree(info->tx_attr);
		kfree(info->rx_attr);
		kfree(info->ep_attr);
		kfree(info->domain_attr);
		kfree(info->fabric_attr);
		kfree(info);
	}
}
EXPORT_SYMBOL(kfi_freeinfo);

/*
 * A copy goes on after a failed allocation, so that no pointer of the original
 * is left in it when it is freed.
 */
static void *copy_bytes(const void *from, size_t len, bool *failed)
{
	void *copy;

	if (!from || !len)
		return NULL;
	copy = kmemdup(from, len, GFP_KERNEL);
	*failed |= !copy;
	return copy;
}

static char *copy_name(const char *name, bool *failed)
{
	return name ? copy_bytes(name, strlen(name) + 1, failed) : NULL;
}

static struct kfi_info *deep_copy(const struct kfi_info *from)
{
	struct kfi_domain_attr *domain;
	struct kfi_fabric_attr *fabric;
	struct kfi_ep_attr *ep;
	struct kfi_info *info;
	bool failed = false;

	info = kmemdup(from, sizeof(*from), GFP_KERNEL);
	if (!info)
		return NULL;
	ep = copy_bytes(from->ep_attr, sizeof(*ep), &failed);
	if (ep)
		ep->auth_key = copy_bytes(ep->auth_key, ep->auth_key_size,
					  &failed);
	domain = copy_bytes(from->domain_attr, sizeof(*domain), &failed);
	if (domain) {
		domain->name = copy_name(domain->name, &failed);
		domain->auth_key = copy_bytes(domain->auth_key,
					      domain->auth_key_size, &failed);
	}
	fabric = copy_bytes(from->fabric_attr, sizeof(*fabric), &failed);
	if (fabric) {
		fabric->name = copy_name(fabric->name, &failed);
		fabric->prov_name = copy_name(fabric->prov_name, &failed);
	}

	info->next = NULL;
	info->src_addr = copy_bytes(from->src_addr, from->src_addrlen, &failed);
	info->dest_addr = copy_bytes(from->dest_addr, from->dest_addrlen,
				     &failed);
	info->tx_attr = copy_bytes(from->tx_attr, sizeof(*from->tx_attr),
				   &failed);
	info->rx_attr = copy_bytes(from->rx_attr, sizeof(*from->rx_attr),
				   &failed);
	info->ep_attr = ep;
	info->domain_attr = domain;
	info->fabric_attr = fabric;
	if (!failed)
		return info;
	kfi_freeinfo(info);
	return NULL;
}

struct kfi_info *kfi_dupinfo(const struct kfi_info *info)
{
	return info ? deep_copy(info) : kfi_allocinfo();
}
EXPORT_SYMBOL(kfi_dupinfo);
