/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What long-lived regions and fast-registration MRs share. */
#ifndef _KFI_EP_MR_H
#define _KFI_EP_MR_H

#include "domain/domain.h"
#include "ep/trace.h"

#define KFI_LOCAL_ACCESS	(KFI_SEND | KFI_RECV | KFI_READ | KFI_WRITE)

static inline struct kfi_mr *to_kfi_mr(struct kfid_mr *mr)
{
	return container_of(mr, struct kfi_mr, pub);
}

static inline const struct kfi_mr_ops *kfi_mr_ops(const struct kfi_mr *mr)
{
	return kfi_domain_ops(mr->domain)->mr;
}

/* Between states that have a buffer. */
static inline void kfi_mr_step(struct kfi_mr *mr, enum kfi_mr_state state)
{
	trace_kfi_region(mr, state);
	WRITE_ONCE(mr->state, state);
}

void kfi_mr_init(struct kfi_mr *mr, struct kfi_domain *domain, void *context);
void kfi_mr_set_state(struct kfi_mr *mr, enum kfi_mr_state state);
ssize_t kfi_mr_post(struct kfid_ep *ep, struct kfi_mr *mr, u64 kind, u64 flags,
		    void *context);
bool kfi_mr_op_completed(const struct kfi_pending *op, int err);
int kfi_mr_wait_idle(struct kfi_mr *mr);
void kfi_mr_free(struct kfi_mr *mr);
int kfi_mr_close(struct kfi_mr *mr);

#endif /* _KFI_EP_MR_H */
