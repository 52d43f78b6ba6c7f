/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The operator's list of local addresses. */
#ifndef _KFI_DEVICE_ALLOWED_H
#define _KFI_DEVICE_ALLOWED_H

#include <kfi_cm_ext.h>
#include <uapi/kfi_netlink.h>

struct kfi_allowed_list {
	unsigned int count;
	struct kfi_prefix entries[KFI_NL_ALLOWED_MAX];
};

/* Whether the list admits a local address. May sleep. */
bool kfi_address_allowed(const struct sockaddr_storage *local);

/* Adds @len bytes of @text unless the list has them. Returns 0, -EINVAL or -E2BIG. */
int kfi_allowed_add(struct kfi_allowed_list *list, const char *text, size_t len);
void kfi_allowed_install(const struct kfi_allowed_list *list);
void kfi_allowed_copy(struct kfi_allowed_list *list);

#endif /* _KFI_DEVICE_ALLOWED_H */
