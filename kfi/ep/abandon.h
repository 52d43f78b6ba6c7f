/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef _KFI_EP_ABANDON_H
#define _KFI_EP_ABANDON_H

#include "ep/endpoint.h"

void kfi_abandoned_invalidate(struct kfi_ep_priv *ep);
void kfi_abandoned_completed(struct kfi_ep_priv *ep, struct kfi_mr *mr, int err);
void kfi_abandoned_reset(struct kfi_ep_priv *ep);

#endif /* _KFI_EP_ABANDON_H */
