// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/in6.h>
#include "domain/format.h"
#include "lib/address.h"

/* Returns NULL if the consumer uses socket addresses. */
static const struct kfi_addr_format *own_format(const struct kfi_domain *domain)
{
	const struct kfi_addr_format *format = domain->device->provider->addr_format;

	return format && format->format == kfi_domain_priv(domain)->addr_format ? format : NULL;
}

/* The bytes that an address takes in a consumer's array; 0 if nothing tells. */
size_t kfi_domain_addr_size(const struct kfi_domain *domain, const void *addr)
{
	const struct kfi_addr_format *format = own_format(domain);

	if (format)
		return format->size;
	switch (kfi_domain_priv(domain)->addr_format) {
	case KFI_SOCKADDR_IN:
		return sizeof(struct sockaddr_in);
	case KFI_SOCKADDR_IN6:
		return sizeof(struct sockaddr_in6);
	default:
		return kfi_addr_size(addr);
	}
}

int kfi_domain_addr_import(const struct kfi_domain *domain, struct sockaddr_storage *addr,
			   const void *from, size_t len)
{
	const struct kfi_addr_format *format = own_format(domain);

	if (!format)
		return kfi_addr_import(addr, from, len);
	return from && len == format->size ? format->decode(addr, from) : -EINVAL;
}

int kfi_domain_addr_export(const struct kfi_domain *domain, const struct sockaddr_storage *addr,
			   void *to, size_t *len)
{
	const struct kfi_addr_format *format = own_format(domain);
	struct sockaddr_in6 encoded;

	if (!format || !format->encode(addr, &encoded))
		return kfi_addr_export(addr, to, len);
	return kfi_copy_out(to, len, &encoded, format->size);
}

/* Returns the port that a service number stands for, or -EINVAL. */
int kfi_domain_port_of(const struct kfi_domain *domain, u16 service)
{
	const struct kfi_addr_format *format = own_format(domain);

	return format ? format->port_of(service) : service;
}
