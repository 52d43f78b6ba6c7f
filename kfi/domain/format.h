/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Addresses in the format that a domain's consumer uses. */
#ifndef _KFI_DOMAIN_FORMAT_H
#define _KFI_DOMAIN_FORMAT_H

#include "domain/domain.h"

size_t kfi_domain_addr_size(const struct kfi_domain *domain, const void *addr);
int kfi_domain_addr_import(const struct kfi_domain *domain, struct sockaddr_storage *addr,
			   const void *from, size_t len);
int kfi_domain_addr_export(const struct kfi_domain *domain, const struct sockaddr_storage *addr,
			   void *to, size_t *len);
int kfi_domain_port_of(const struct kfi_domain *domain, u16 service);

#endif /* _KFI_DOMAIN_FORMAT_H */
