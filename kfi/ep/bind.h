/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Binding queues, counters, address vectors and shared receives to an endpoint. */
#ifndef _KFI_EP_BIND_H
#define _KFI_EP_BIND_H

#include "ep/endpoint.h"

void kfi_ep_bind_rx_cq(struct kfi_ep_priv *ep, struct kfi_cq *cq);
int kfi_ep_bind_eq(struct kfi_ep_priv *ep, struct kfi_eq *eq, u64 flags);
int kfi_ep_bind_av(struct kfi_ep_priv *ep, struct kfi_av *av, u64 flags);
void kfi_ep_unbind_all(struct kfi_ep_priv *ep);

#endif /* _KFI_EP_BIND_H */
