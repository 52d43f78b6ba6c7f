/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the calls that post operations share. */
#ifndef _KFI_EP_POST_H
#define _KFI_EP_POST_H

#include "ep/endpoint.h"
#include "lib/buf.h"

/* An operation whose success never gives an entry, such as an inject. Providers ignore it. */
#define KFI_OP_NO_COMPLETION BIT_ULL(59)

/*
 * @xfer->op.flags holds the kind of operation and any KFI_OP_ bits; @flags are
 * the consumer's.
 */
ssize_t kfi_transmit(struct kfid_ep *ep, struct kfi_xfer *xfer, u64 flags);
ssize_t kfi_receive(struct kfid_ep *ep, struct kfi_xfer *xfer, u64 flags);
ssize_t kfi_refuse(struct kfid_ep *ep, int err);
ssize_t kfi_refuse_for_now(struct kfi_ep_priv *ep, u32 batches);
int kfi_transmit_internal(struct kfi_ep_priv *ep, struct kfi_xfer *xfer, u64 flags);
void kfi_record_completion(struct kfi_ep_priv *ep, const struct kfi_pending *op,
			   const struct kfi_result *result);

static inline void kfi_count_traffic(struct kfi_ep_priv *ep, enum kfi_traffic kind, size_t len)
{
	this_cpu_inc(ep->counters->ops[kind]);
	this_cpu_add(ep->counters->bytes[kind], len);
}

static inline u64 kfi_tx_defaults(struct kfid_ep *ep)
{
	return READ_ONCE(to_kfi_ep(ep)->tx.op_flags);
}

static inline u64 kfi_rx_defaults(struct kfid_ep *ep)
{
	return READ_ONCE(to_kfi_ep(ep)->rx.op_flags);
}

#endif /* _KFI_EP_POST_H */
