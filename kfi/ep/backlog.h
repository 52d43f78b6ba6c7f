/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Transmits that wait for the send queue: the consumer's that were refused, and the core's own. */
#ifndef _KFI_EP_BACKLOG_H
#define _KFI_EP_BACKLOG_H

#include <kfi_chain.h>
#include "ep/endpoint.h"

void kfi_backlog_init(struct kfi_ep_priv *ep);
void kfi_backlog_refused(struct kfi_ep_priv *ep, u32 batches);
void __kfi_backlog_resume(struct kfi_ep_priv *ep);
void kfi_backlog_add_rw(struct kfi_ep_priv *ep, struct kfi_rw *rw);
void kfi_backlog_kick(struct kfi_ep_priv *ep);
void kfi_backlog_flush(struct kfi_ep_priv *ep);
void kfi_backlog_finish(struct kfi_ep_priv *ep);

/* To be read before a post, for kfi_backlog_refused(). */
static inline u32 kfi_backlog_batches(struct kfi_ep_priv *ep)
{
	return atomic_read_acquire(&ep->backlog.batches);
}

/* After a batch of completions, and before the transmit queue's wake-up. */
static inline void kfi_backlog_resume(struct kfi_ep_priv *ep)
{
	/* Its barrier, behind the freeing of the slots, pairs with kfi_backlog_refused(). */
	atomic_inc_return(&ep->backlog.batches);
	if (unlikely(READ_ONCE(ep->backlog.refused)))
		__kfi_backlog_resume(ep);
}

#endif /* _KFI_EP_BACKLOG_H */
