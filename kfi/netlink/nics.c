// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/netdevice.h>
#include <linux/slab.h>
#include <kfi_affinity.h>

#include "device/allowed.h"
#include "device/device.h"
#include "device/location.h"
#include "device/provider.h"
#include "device/source.h"
#include "netlink/nics.h"
#include "netlink/record.h"

static const char *const usability_names[] = {
	[KFI_UNSUPPORTED] = "unsupported",
	[KFI_NO_ADDRESS] = "no address",
	[KFI_LINK_DOWN] = "link down",
	[KFI_NOT_IN_LIST] = "not in the list",
	[KFI_USABLE] = "usable",
};

static int hold_devices(struct net *net, struct list_head *nics)
{
	struct kfi_device_priv *priv;
	unsigned int position = 0;
	struct kfi_nic *nic;
	int err = 0;

	mutex_lock(&kfi_registry_lock);
	list_for_each_entry(priv, &kfi_devices, link) {
		struct kfi_device *device = &priv->base;

		if (!kfi_device_in(device, net) || !try_module_get(device->provider->owner))
			continue;
		nic = kzalloc(sizeof(*nic), GFP_KERNEL);
		if (!nic) {
			module_put(device->provider->owner);
			err = -ENOMEM;
			break;
		}
		nic->device = kfi_device_get(device);
		nic->position = position++;
		INIT_LIST_HEAD(&nic->sources);
		list_add_tail(&nic->link, nics);
	}
	mutex_unlock(&kfi_registry_lock);
	return err;
}

static void free_nic(struct kfi_nic *nic)
{
	struct module *owner = nic->device->provider->owner;

	list_del(&nic->link);
	kfi_free_sources(&nic->sources);
	kfi_device_put(nic->device);
	module_put(owner);
	kfree(nic);
}

void kfi_nics_free(struct list_head *nics)
{
	struct kfi_nic *nic, *next;

	list_for_each_entry_safe(nic, next, nics, link)
		free_nic(nic);
}

static bool is_first_of_provider(struct list_head *nics, const struct kfi_nic *nic)
{
	struct kfi_nic *other;

	list_for_each_entry(other, nics, link)
		if (other->device->provider == nic->device->provider)
			return other == nic;
	return false;
}

static int hand_out_sources(struct net *net, struct kfi_provider *provider, struct list_head *nics)
{
	struct kfi_source *source, *next;
	struct kfi_nic *nic;
	LIST_HEAD(sources);
	int err;

	err = kfi_local_sources(net, provider, &sources);
	list_for_each_entry(nic, nics, link)
		list_for_each_entry_safe(source, next, &sources, link)
			if (source->device == nic->device)
				list_move_tail(&source->link, &nic->sources);
	kfi_free_sources(&sources);
	return err;
}

static enum kfi_usability usability_of(const struct kfi_nic *nic, const struct kfi_source *source)
{
	if (!nic->link_up || !netif_running(source->netdev) || !netif_carrier_ok(source->netdev))
		return KFI_LINK_DOWN;
	return kfi_address_allowed(&source->addr) ? KFI_USABLE : KFI_NOT_IN_LIST;
}

static void examine_nic(struct kfi_nic *nic)
{
	struct kfi_source *source;

	nic->link_up = kfi_device_link_up(nic->device);
	/* An interface loses its IPv6 addresses when it goes down, so name the cause. */
	nic->usability = nic->link_up ? KFI_NO_ADDRESS : KFI_LINK_DOWN;
	if (nic->device->unsupported)
		nic->usability = KFI_UNSUPPORTED;
	list_for_each_entry(source, &nic->sources, link) {
		nic->netdev = nic->netdev ?: source->netdev;
		nic->usability = max(nic->usability, usability_of(nic, source));
	}
	kfi_locate_nic(&nic->location, nic->device, nic->netdev);
}

int kfi_nics_collect(struct net *net, struct list_head *nics)
{
	struct kfi_nic *nic, *next;
	int err;

	err = hold_devices(net, nics);
	list_for_each_entry(nic, nics, link)
		if (!err && is_first_of_provider(nics, nic))
			err = hand_out_sources(net, nic->device->provider, nics);
	if (err)
		return err;

	/* Only the initial namespace sees a shared device on which it has no address. */
	list_for_each_entry_safe(nic, next, nics, link) {
		if (list_empty(&nic->sources) && !nic->device->net && !net_eq(net, &init_net))
			free_nic(nic);
		else
			examine_nic(nic);
	}
	return 0;
}

void kfi_record_device(struct kfi_record *record, const struct kfi_device *device)
{
	kfi_record_text(record, KFI_A_PROVIDER, device->provider->name);
	kfi_record_text(record, KFI_A_DEVICE, device->name);
}

static void record_interface(struct kfi_record *record, const struct net_device *netdev)
{
	char name[IFNAMSIZ];

	if (!netdev)
		return;
	/* It may be renamed meanwhile. */
	strscpy(name, netdev->name, sizeof(name));
	kfi_record_text(record, KFI_A_INTERFACE, name);
}

void kfi_record_nic(struct kfi_record *record, const struct kfi_nic *nic)
{
	const struct kfi_location *location = &nic->location;
	char text[KFI_AFFINITY_TEXT_MAX];

	kfi_record_device(record, nic->device);
	kfi_record_text(record, KFI_A_STATE, usability_names[nic->usability]);
	kfi_record_bool(record, KFI_A_LAYERED, kfi_provider_is_layered(nic->device->provider));
	if (nic->device->unsupported)
		kfi_record_text(record, KFI_A_REASON, nic->device->unsupported);
	record_interface(record, nic->netdev);
	if (location->depth) {
		struct kfi_affinity address = {
			.flags = KFI_NEAR_PCI,
			.pci_domain = location->pci_domain,
			.pci_devid = location->path[location->depth - 1],
		};

		kfi_record_text(record, KFI_A_PCI, kfi_affinity_format(&address, text));
	}
	if (location->node != NUMA_NO_NODE)
		kfi_record_u32(record, KFI_A_NODE, location->node);
}

void kfi_record_source(struct kfi_record *record, const struct kfi_nic *nic,
		       const struct kfi_source *source)
{
	kfi_record_device(record, nic->device);
	kfi_record_text(record, KFI_A_STATE, usability_names[usability_of(nic, source)]);
	record_interface(record, source->netdev);
	kfi_record_address(record, KFI_A_LOCAL, &source->addr, false);
}
