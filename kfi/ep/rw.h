/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef _KFI_EP_RW_H
#define _KFI_EP_RW_H

#include <kfi_chain.h>
#include "ep/endpoint.h"

int kfi_rw_post_parts(struct kfi_ep_priv *ep, struct kfi_rw *rw);
void kfi_rw_end_posting(struct kfi_ep_priv *ep, struct kfi_rw *rw, int err);
void kfi_rw_part_completed(struct kfi_ep_priv *ep, struct kfi_rw *rw,
			   const struct kfi_result *result);

#endif /* _KFI_EP_RW_H */
