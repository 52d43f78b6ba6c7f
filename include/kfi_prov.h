/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The provider API, for GPL modules. Consumers never include this.
 *
 * One contract serves connections and datagrams alike. The core checks the
 * consumer's arguments, keeps each object's state and owns the completion and
 * event queues. A provider describes its devices, moves the data and reports back.
 *
 * The core allocates domains, endpoints, listeners and address vectors. Each is
 * zeroed, has the size given in its table of operations, and begins with the
 * structure that these headers declare.
 */
#ifndef _KFI_PROV_H
#define _KFI_PROV_H

#include <linux/module.h>
#include <kfi_prov_av.h>
#include <kfi_prov_cm.h>
#include <kfi_prov_mr.h>

/* Lets kfi_getinfo() load the module that holds provider @name. */
#define MODULE_ALIAS_KFI_PROVIDER(name) MODULE_ALIAS("kfi-provider-" name)

/**
 * struct kfi_provider_ops - a provider's operations
 * @device_of: Required. Return the device that serves a local address, with a
 *	reference from kfi_device_get(), or NULL. May sleep.
 * @link_up: Return whether a port of the device is active; without this, one
 *	always is. May sleep, and may come after the device has gone.
 * @hw_counters: Call @emit with each of the driver's own counters, and return
 *	its first error. On the same terms as @link_up.
 * @strerror: Return the text for a prov_errno of a failed operation, or with
 *	@event of an error event; without this, it is an errno. Any context.
 * @domain: Required. Operations of domains.
 * @ep: Required. Operations of endpoints and their contexts.
 * @srx: Operations of shared receive contexts.
 * @pep: Operations of listeners. Required for %KFI_EP_MSG devices.
 * @av: Operations of address vectors. Required for %KFI_EP_RDM devices.
 * @mr: Operations of memory regions. Required for devices with %KFI_RMA.
 *
 * Opening an object whose table is NULL gives -KFI_ENOSYS.
 */
struct kfi_provider_ops {
	struct kfi_device *(*device_of)(struct kfi_provider *provider, struct net *net,
					const struct sockaddr_storage *addr);
	bool (*link_up)(struct kfi_device *device);
	int (*hw_counters)(struct kfi_device *device, kfi_counter_fn emit, void *arg);
	const char *(*strerror)(int prov_errno, bool event);
	const struct kfi_domain_ops *domain;
	const struct kfi_ep_ops *ep;
	const struct kfi_ep_ops *srx;
	const struct kfi_pep_ops *pep;
	const struct kfi_av_ops *av;
	const struct kfi_mr_ops *mr;
};

/**
 * struct kfi_provider - a provider
 * @name: its prov_name. That of a layered provider is ``LOWER;LAYER``, and it also
 *	answers to ``LAYER``.
 * @fabric_name: the name of its one fabric, which spans all its devices
 * @version: its prov_version
 * @rank: kfi_getinfo() lists providers of a lower rank first
 * @mr_mode: the ``KFI_MR_`` bits that its regions need
 * @owner: its module, pinned while a fabric is open
 * @ops: its operations
 * @addr_format: NULL, or a format that it takes beside socket addresses
 * @counter_names: NULL, or the names of &kfi_device.counters, ending with NULL
 * @no_device_remedy: NULL, or what ``kfi info`` advises if it has no device
 * @tls: it honours &kfi_ep.psk
 */
struct kfi_provider {
	const char *name;
	const char *fabric_name;
	u32 version;
	int rank;
	int mr_mode;
	struct module *owner;
	const struct kfi_provider_ops *ops;
	const struct kfi_addr_format *addr_format;
	const char *const *counter_names;
	const char *no_device_remedy;
	bool tls;

	/* private: */
	struct list_head link;
};

/**
 * kfi_provider_register() - offer a provider to consumers
 * @provider: the provider. Register the devices that it has already first, so that
 *	whoever finds it finds them too.
 *
 * Context: Process context. May sleep.
 * Return: 0, -EEXIST if the name is taken, or -EINVAL after logging which
 * required operation is missing.
 */
int kfi_provider_register(struct kfi_provider *provider);

/**
 * kfi_provider_unregister() - withdraw a provider whose devices are gone
 * @provider: a registered provider
 *
 * Context: Process context. May sleep.
 */
void kfi_provider_unregister(struct kfi_provider *provider);

#endif /* _KFI_PROV_H */
