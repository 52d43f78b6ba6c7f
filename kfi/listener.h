/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Listeners, and the connection requests that await their answer. */
#ifndef _KFI_LISTENER_H
#define _KFI_LISTENER_H

#include "core.h"

static inline struct kfi_pep *fid_to_pep(struct kfid *fid)
{
	return container_of(fid, struct kfi_pep, pub.fid);
}

/* listener.c */
int kfi_pep_set_backlog(struct kfi_pep *pep, int backlog);
int kfi_pep_close(struct kfi_pep *pep);

/* request.c */
int kfi_request_claim(struct kfi_ep *ep, struct kfid *handle);
void *kfi_request_take(struct kfi_ep *ep);
void kfi_request_abandon(struct kfi_ep *ep);
void kfi_refuse_requests(struct kfi_pep *pep, struct kfi_device *device);
void kfi_forget_requests(struct kfi_pep *pep);

#endif /* _KFI_LISTENER_H */
