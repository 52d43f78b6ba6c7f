/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Subnets; kfi_cm_ext.h and kfi_prov_param.h have the rest. */
#ifndef _KFI_LIB_PREFIX_H
#define _KFI_LIB_PREFIX_H

#include <kfi_prov_param.h>

/* @text has KFI_PREFIX_TEXT_MAX bytes, and is returned. */
char *kfi_prefix_format(const struct kfi_prefix *prefix, char *text);

/* Adds @len bytes of @text unless the list has them. Returns 0, -EINVAL or -E2BIG. */
int kfi_prefix_list_add(struct kfi_prefix_list *list, const char *text, size_t len);

#endif /* _KFI_LIB_PREFIX_H */
