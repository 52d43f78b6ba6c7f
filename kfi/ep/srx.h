/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Shared receive contexts. */
#ifndef _KFI_EP_SRX_H
#define _KFI_EP_SRX_H

#include "ep/endpoint.h"

/* A completion queue that has the context's reservation, for the endpoints that use it. */
struct kfi_srx_binding {
	struct list_head link;
	struct kfi_ep_priv *srx;
	struct kfi_cq *cq;
	unsigned int users;
};

int kfi_srx_bind(struct kfi_ep_priv *ep, struct kfi_ep_priv *srx);
int kfi_srx_join(struct kfi_ep_priv *ep);
void kfi_srx_unbind(struct kfi_ep_priv *ep);
void kfi_srx_stop(struct kfi_ep_priv *srx);

#endif /* _KFI_EP_SRX_H */
