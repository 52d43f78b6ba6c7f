/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Devices and domains. Part of the provider API. */
#ifndef _KFI_PROV_DEVICE_H
#define _KFI_PROV_DEVICE_H

#include <linux/atomic.h>
#include <linux/module.h>
#include <kfi_storage.h>

struct kfi_provider;
struct net;

/**
 * enum kfi_device_flags - how a device behaves
 * @KFI_DEVICE_ERRORS_ARE_FATAL: A failed operation always stops its endpoint, as on
 *	a queue pair. That bounds the error entries, so the core need not count
 *	operations that ask for no completion.
 * @KFI_DEVICE_RX_CQ_DATA: A write with remote CQ data uses up a receive.
 * @KFI_DEVICE_UNSURE_REMOTE_INV: A key that the peer has invalidated may yet become
 *	valid, so only a local invalidation counts.
 * @KFI_DEVICE_MR_GAPS: A long-lived region may have gaps, and any number of pages.
 * @KFI_DEVICE_MAPS_PAGES: The provider takes a scatterlist by its pages even though
 *	it has a dma_device, so consumers get a dummy DMA device to map for.
 * @KFI_DEVICE_RETRANSMITS: It heeds %KFI_OPT_RETRY_COUNT and %KFI_OPT_ACK_TIMEOUT.
 */
enum kfi_device_flags {
	KFI_DEVICE_ERRORS_ARE_FATAL = BIT(0),
	KFI_DEVICE_RX_CQ_DATA = BIT(1),
	KFI_DEVICE_UNSURE_REMOTE_INV = BIT(2),
	KFI_DEVICE_MR_GAPS = BIT(3),
	KFI_DEVICE_MAPS_PAGES = BIT(4),
	KFI_DEVICE_RETRANSMITS = BIT(5),
};

/**
 * struct kfi_device_attr - limits that consumers learn only from an info
 * @contexts: transmit or receive contexts of a scalable endpoint; 0 if it has none
 * @rma_iov_limit: remote ranges of one read or write; 0 means 1
 * @default_iov_limit: segments of an operation if the hints are silent; 0 means 8
 * @buffered_recv: the most bytes that an endpoint keeps of unexpected messages
 * @unsolicited_entries: see kfi_ep_reserve_entry()
 * @mr_key_size: the bytes of a key; 0 means 4
 * @auth_key_size: the longest auth_key
 * @max_order_raw_size: the longest read that cannot pass an earlier write
 * @max_order_waw_size: the longest write that cannot
 * @internal_mrs: the default of %KFI_OPT_LOCAL_REGIONS
 */
struct kfi_device_attr {
	size_t contexts;
	size_t rma_iov_limit;
	size_t default_iov_limit;
	size_t buffered_recv;
	size_t unsolicited_entries;
	size_t mr_key_size;
	size_t auth_key_size;
	size_t max_order_raw_size;
	size_t max_order_waw_size;
	size_t internal_mrs;
};

/**
 * struct kfi_device - a NIC, as one provider offers it
 * @provider: that provider
 * @name: the name of its domains
 * @net: the one network namespace that has it, only compared; NULL for all
 * @ep_type: %KFI_EP_MSG or %KFI_EP_RDM
 * @protocol: a ``KFI_PROTO_`` value
 * @protocol_name: what ``kfi info`` calls that
 * @flags: any of &enum kfi_device_flags
 * @caps: the capabilities of its endpoints
 * @tx_flags: the operation flags that its transmits honour
 * @msg_order: the orders in which its operations take effect
 * @comp_order: the order in which they complete
 * @limits: what kfi_domain_limits() gives
 * @attr: its other limits
 * @dma_device: the device that does its DMA; NULL for a software device
 * @unsupported: NULL, or why it cannot be used. Such a device is only reported, and
 *	the device_of operation must not return it.
 * @counters: one for each of the provider's counter_names; set by the core
 * @gone: set by kfi_device_unregister()
 *
 * The core answers hints and checks operations from this alone.
 */
struct kfi_device {
	struct kfi_provider *provider;
	char name[KFI_NAME_MAX];
	const struct net *net;
	enum kfi_ep_type ep_type;
	u32 protocol;
	char protocol_name[16];
	u32 flags;
	u64 caps;
	u64 tx_flags;
	u64 msg_order;
	u64 comp_order;
	struct kfi_limits limits;
	struct kfi_device_attr attr;
	struct device *dma_device;
	const char *unsupported;
	atomic64_t *counters;
	bool gone;
};

/**
 * kfi_device_alloc() - allocate a device, with one reference
 * @template: its first value, with at least the provider set
 * @size: that of the provider's structure, which begins with the device
 *
 * Context: Process context. May sleep.
 * Return: the device, or NULL.
 */
struct kfi_device *kfi_device_alloc(const struct kfi_device *template, size_t size);

/**
 * kfi_device_get() - keep a device's structure from being freed
 * @device: a device
 *
 * Context: Any context.
 * Return: @device.
 */
struct kfi_device *kfi_device_get(struct kfi_device *device);

/**
 * kfi_device_put() - drop a reference to a device
 * @device: a device, or NULL
 *
 * Context: Process context. May sleep.
 */
void kfi_device_put(struct kfi_device *device);

/**
 * kfi_device_register() - offer a NIC to consumers
 * @device: a device that is filled in
 *
 * Context: Process context. May sleep.
 * Return: 0, or -EINVAL after logging what it promises and its provider lacks.
 */
int kfi_device_register(struct kfi_device *device);

/**
 * kfi_device_unregister() - take a NIC away from its consumers
 * @device: a registered device
 *
 * Refuses its connection requests, ends its listeners, and waits until its endpoints
 * have stopped. It gives consumers some time to undo their own DMA mappings. The
 * provider then releases what its domains and regions hold of the hardware, and
 * calls kfi_device_put().
 *
 * Context: Process context. May sleep.
 */
void kfi_device_unregister(struct kfi_device *device);

/**
 * kfi_device_rename() - give a NIC another name, and leave its consumers be
 * @device: a registered device
 * @name: the new name
 *
 * Context: Process context. May sleep.
 */
void kfi_device_rename(struct kfi_device *device, const char *name);

/**
 * kfi_device_notify() - send every connection on a NIC an error event that is not fatal
 * @device: a registered device
 * @err: a positive errno
 * @prov_errno: the provider's own code
 *
 * Context: Process context. May sleep.
 */
void kfi_device_notify(struct kfi_device *device, int err, int prov_errno);

/**
 * kfi_device_count() - add to one of the provider's own counters
 * @device: a device
 * @counter: an index of &kfi_provider.counter_names
 * @amount: what to add
 *
 * Context: Any context.
 */
static inline void kfi_device_count(struct kfi_device *device, unsigned int counter, u64 amount)
{
	atomic64_add(amount, &device->counters[counter]);
}

/* Takes one counter of a device's port. An error ends the walk. */
typedef int (*kfi_counter_fn)(void *arg, u32 port, const char *name, u64 value);

/**
 * struct kfi_domain - an open domain; read-only for the provider
 * @pub: what the consumer sees
 * @device: its NIC
 * @net: its network namespace, held until the consumer closes the domain
 * @owner: the name of the module that opened it
 */
struct kfi_domain {
	struct kfid_domain pub;
	struct kfi_device *device;
	struct net *net;
	char owner[MODULE_NAME_LEN];
};

/**
 * struct kfi_domain_ops - operations of a domain; all may sleep
 * @size: Required. The size of the provider's structure.
 * @init: Set it up for the consumer's @info, and return 0 or an errno.
 * @release: Undo a successful @init, once the domain is closed and its endpoints
 *	are released.
 * @open_ops: Return the operations that kfi_open_ops() gives for @name, or NULL.
 */
struct kfi_domain_ops {
	size_t size;
	int (*init)(struct kfi_domain *domain, const struct kfi_info *info);
	void (*release)(struct kfi_domain *domain);
	const void *(*open_ops)(struct kfi_domain *domain, const char *name);
};

#endif /* _KFI_PROV_DEVICE_H */
