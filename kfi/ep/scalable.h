/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Scalable endpoints and their contexts. */
#ifndef _KFI_EP_SCALABLE_H
#define _KFI_EP_SCALABLE_H

#include "ep/endpoint.h"

void kfi_contexts_close(struct kfi_ep_priv *ep);

#endif /* _KFI_EP_SCALABLE_H */
