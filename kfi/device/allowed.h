/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The operator's list of local addresses. */
#ifndef _KFI_DEVICE_ALLOWED_H
#define _KFI_DEVICE_ALLOWED_H

#include <kfi_prov_param.h>

/* Whether the list admits a local address. May sleep. */
bool kfi_address_allowed(const struct sockaddr_storage *local);

void kfi_allowed_install(const struct kfi_prefix_list *list);
void kfi_allowed_copy(struct kfi_prefix_list *list);

#endif /* _KFI_DEVICE_ALLOWED_H */
