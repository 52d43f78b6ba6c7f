/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* IPv4 and IPv6 socket addresses, treated alike. Part of the provider API. */
#ifndef _KFI_PROV_ADDR_H
#define _KFI_PROV_ADDR_H

#include <linux/in.h>
#include <linux/socket.h>

/**
 * kfi_addr_port() - read the port, which both families keep at the same offset
 * @addr: an address
 *
 * Context: Any context.
 * Return: the port, in host order.
 */
static inline u16 kfi_addr_port(const struct sockaddr_storage *addr)
{
	return ntohs(((const struct sockaddr_in *)addr)->sin_port);
}

/**
 * kfi_addr_set_port() - set the port
 * @addr: an address
 * @port: the port, in host order
 *
 * Context: Any context.
 */
static inline void kfi_addr_set_port(struct sockaddr_storage *addr, u16 port)
{
	((struct sockaddr_in *)addr)->sin_port = htons(port);
}

/**
 * kfi_addr_is_any() - test for the wildcard address
 * @addr: an address
 *
 * Context: Any context.
 * Return: true also for an address that is not set.
 */
bool kfi_addr_is_any(const struct sockaddr_storage *addr);

/**
 * kfi_addr_same_host() - compare two addresses, but not their ports
 * @a: an address
 * @b: another
 *
 * Context: Any context.
 * Return: whether they are equal, with the scope of link-local ones.
 */
bool kfi_addr_same_host(const struct sockaddr_storage *a, const struct sockaddr_storage *b);

#endif /* _KFI_PROV_ADDR_H */
