/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * For a provider that runs on the connections of other providers. Part of the
 * provider API.
 */
#ifndef _KFI_PROV_LAYER_H
#define _KFI_PROV_LAYER_H

#include <linux/notifier.h>
#include <kfi_prov.h>

/**
 * enum kfi_notifier_event - what a notifier hears of providers that offer connections
 * @KFI_PROVIDER_ADDED: the data is a &struct kfi_provider
 * @KFI_DEVICE_ADDED: the data is a &struct kfi_device, perhaps of a provider that is
 *	yet to be added. It and its provider last until %KFI_DEVICE_REMOVED.
 * @KFI_DEVICE_RENAMED: the data is the device
 * @KFI_DEVICE_REMOVED: the data is the device
 */
enum kfi_notifier_event {
	KFI_PROVIDER_ADDED,
	KFI_DEVICE_ADDED,
	KFI_DEVICE_RENAMED,
	KFI_DEVICE_REMOVED,
};

/**
 * kfi_notifier_register() - hear of providers and devices, those that exist first
 * @block: Its calls never overlap, and may sleep. They may register providers and
 *	devices, but only for datagrams.
 *
 * Context: Process context. May sleep.
 */
void kfi_notifier_register(struct notifier_block *block);

/**
 * kfi_notifier_unregister() - hear of the removal of every device, and then no more
 * @block: a registered notifier
 *
 * Context: Process context. May sleep.
 */
void kfi_notifier_unregister(struct notifier_block *block);

/**
 * kfi_device_detach() - hide a device from new consumers, and leave its open domains be
 * @device: a registered device, which needs no kfi_device_unregister() after this
 *
 * Context: Process context. May sleep.
 */
void kfi_device_detach(struct kfi_device *device);

/**
 * kfi_device_attach() - undo kfi_device_detach()
 * @device: a detached device
 *
 * Context: Process context. May sleep.
 */
void kfi_device_attach(struct kfi_device *device);

/**
 * kfi_device_of() - find the device that serves a local address
 * @prov_name: the name of its provider, which is not loaded for this
 * @net: the address's network namespace
 * @addr: the address; its port is ignored
 *
 * Context: Process context. May sleep.
 * Return: the device with a reference, or NULL.
 */
struct kfi_device *kfi_device_of(const char *prov_name, struct net *net,
				 const struct sockaddr_storage *addr);

/**
 * kfi_device_link_up() - ask whether a port of a device is active
 * @device: a device whose provider stays loaded
 *
 * Context: Process context. May sleep.
 * Return: false also if it has gone.
 */
bool kfi_device_link_up(struct kfi_device *device);

/**
 * kfi_fabric_open_lower() - open a fabric that kfi_getinfo() shows to nobody
 * @prov_name: the name of its provider, which is not loaded for this
 * @net: its network namespace
 * @fabric: the result, for kfi_close()
 *
 * Context: Process context. May sleep.
 * Return: 0, -ENODATA or -ENOMEM.
 */
int kfi_fabric_open_lower(const char *prov_name, struct net *net, struct kfid_fabric **fabric);

#endif /* _KFI_PROV_LAYER_H */
