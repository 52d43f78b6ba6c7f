/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* IPv4 and IPv6 socket addresses, treated alike. */
#ifndef _KFI_ADDRESS_H
#define _KFI_ADDRESS_H

#include <linux/socket.h>
#include <linux/types.h>

size_t kfi_addr_size(const struct sockaddr_storage *addr);
int kfi_addr_import(struct sockaddr_storage *addr, const void *from,
		    size_t len);
int kfi_addr_export(const struct sockaddr_storage *addr, void *to, size_t *len);
u16 kfi_addr_port(const struct sockaddr_storage *addr);
void kfi_addr_set_port(struct sockaddr_storage *addr, u16 port);
bool kfi_addr_has_reserved_port(const struct sockaddr_storage *addr);
bool kfi_addr_is_any(const struct sockaddr_storage *addr);
bool kfi_addr_is_link_local(const struct sockaddr_storage *addr);
bool kfi_addr_same_net(const struct sockaddr_storage *a,
		       const struct sockaddr_storage *b, u8 prefix_len);
bool kfi_addr_same_host(const struct sockaddr_storage *a,
			const struct sockaddr_storage *b);
char *kfi_trimmed(const char *text, char *buf, size_t size);
int kfi_parse_port(const char *text, u16 *port);

#endif /* _KFI_ADDRESS_H */
