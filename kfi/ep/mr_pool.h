/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef _KFI_EP_MR_POOL_H
#define _KFI_EP_MR_POOL_H

#include <kfi_mr_pool.h>

struct kfi_mr;

void kfi_mr_pool_discard(struct kfi_mr *mr);

#endif /* _KFI_EP_MR_POOL_H */
