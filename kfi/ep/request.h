/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Connection requests that await their answer. */
#ifndef _KFI_EP_REQUEST_H
#define _KFI_EP_REQUEST_H

#include "ep/endpoint.h"
#include "ep/listener.h"

int kfi_request_claim(struct kfi_ep_priv *ep, struct kfid *handle);
void *kfi_request_take(struct kfi_ep_priv *ep);
void kfi_request_abandon(struct kfi_ep_priv *ep);
void kfi_refuse_requests(struct kfi_pep_priv *pep, struct kfi_device *device);
void kfi_forget_requests(struct kfi_pep_priv *pep);

#endif /* _KFI_EP_REQUEST_H */
