/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An endpoint's state, and the events that follow from it. */
#ifndef _KFI_EP_CONNECTION_H
#define _KFI_EP_CONNECTION_H

#include "ep/endpoint.h"

extern const struct kfi_failure kfi_device_removed;

void kfi_ep_init_connection(struct kfi_ep_priv *ep);
int kfi_ep_alloc_events(struct kfi_ep_priv *ep);
bool kfi_ep_advance(struct kfi_ep_priv *ep, enum kfi_ep_state to);
void kfi_ep_warn(struct kfi_ep_priv *ep, int err, int prov_errno);
int kfi_ep_wait_ready(struct kfi_ep_priv *ep);
int kfi_ep_begin_connect(struct kfi_ep_priv *ep);
int kfi_ep_finish_connect(struct kfi_ep_priv *ep, const void *data, size_t len);
void kfi_ep_abort_connect(struct kfi_ep_priv *ep, int err);
void kfi_ep_wait_stopped(struct kfi_ep_priv *ep);
void kfi_ep_stop_for_close(struct kfi_ep_priv *ep);

#endif /* _KFI_EP_CONNECTION_H */
