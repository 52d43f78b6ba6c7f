/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Subnets; kfi_cm_ext.h has the rest. */
#ifndef _KFI_LIB_PREFIX_H
#define _KFI_LIB_PREFIX_H

#include <kfi_cm_ext.h>

/* @text has KFI_PREFIX_TEXT_MAX bytes, and is returned. */
char *kfi_prefix_format(const struct kfi_prefix *prefix, char *text);

#endif /* _KFI_LIB_PREFIX_H */
