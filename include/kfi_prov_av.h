/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Address vectors and formats, for KFI_EP_RDM devices. Part of the provider API. */
#ifndef _KFI_PROV_AV_H
#define _KFI_PROV_AV_H

#include <kfi_prov_addr.h>
#include <kfi_prov_device.h>

/**
 * struct kfi_av - an address vector; read-only for the provider
 * @domain: its domain
 * @rx_ctx_bits: the top bits of a peer's handle that name a receive context
 */
struct kfi_av {
	struct kfi_domain *domain;
	u32 rx_ctx_bits;
};

/**
 * struct kfi_av_ops - operations of an address vector
 * @size: Required. The size of the provider's structure.
 * @init: Set it up. May sleep.
 * @insert: Required. Give an address a new @handle of at most 31 bits, and return 0
 *	or an errno. Several handles may have one address. May sleep, but must not
 *	start I/O.
 * @remove: Required. Undo @insert, and return 0 or -EINVAL. May sleep.
 * @lookup: Required. Copy a handle's address, and return 0 or -EINVAL. Any context.
 * @parse_node: Read the node of kfi_av_insertsvc(), and return 0 or -EINVAL; without
 *	this, kfi_parse_addr() does. May sleep.
 * @release: Undo @init and every @insert. No endpoint is bound any more. May sleep.
 */
struct kfi_av_ops {
	size_t size;
	void (*init)(struct kfi_av *av);
	int (*insert)(struct kfi_av *av, const struct sockaddr_storage *addr, u32 *handle);
	int (*remove)(struct kfi_av *av, u32 handle);
	int (*lookup)(struct kfi_av *av, u32 handle, struct sockaddr_storage *addr);
	int (*parse_node)(const char *node, struct sockaddr_storage *addr);
	void (*release)(struct kfi_av *av);
};

/**
 * struct kfi_addr_format - a provider's own form of socket addresses
 * @format: its value in &kfi_info.addr_format
 * @family: the family that it can express
 * @size: its size, at most that of a socket address of @family
 * @decode: Make a socket address of it, and return 0 or -EINVAL.
 * @encode: The reverse. Return false for an address that has no such form.
 * @port_of: Return the port that a service number stands for, or -EINVAL.
 *
 * Consumers get it by asking for @format, or by naming no format and an interface as
 * their source. The core converts, so the provider sees socket addresses alone. All
 * three operations are required, and run in any context.
 */
struct kfi_addr_format {
	u32 format;
	sa_family_t family;
	size_t size;
	int (*decode)(struct sockaddr_storage *addr, const void *from);
	bool (*encode)(const struct sockaddr_storage *addr, void *to);
	int (*port_of)(u32 service);
};

#endif /* _KFI_PROV_AV_H */
