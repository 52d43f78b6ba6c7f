/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Socket addresses, as consumers hand them over and as people type them. */
#ifndef _KFI_LIB_ADDRESS_H
#define _KFI_LIB_ADDRESS_H

#include <kfi_prov_addr.h>

size_t kfi_addr_size(const struct sockaddr_storage *addr);
int kfi_addr_import(struct sockaddr_storage *addr, const void *from, size_t len);
int kfi_addr_export(const struct sockaddr_storage *addr, void *to, size_t *len);
int kfi_copy_out(void *to, size_t *len, const void *from, size_t size);
bool kfi_addr_has_reserved_port(const struct sockaddr_storage *addr);
bool kfi_addr_is_link_local(const struct sockaddr_storage *addr);
bool kfi_addr_same_net(const struct sockaddr_storage *a, const struct sockaddr_storage *b,
		       u8 prefix_len);
char *kfi_trimmed(const char *text, char *buf, size_t size);
int kfi_parse_addr_net(struct net *net, const char *text, u16 default_port,
		       struct sockaddr_storage *addr);
int kfi_parse_port(const char *text, u16 *port);

#endif /* _KFI_LIB_ADDRESS_H */
