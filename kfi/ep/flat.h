/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The short path of posts, for one flat buffer that has a descriptor. It refuses nothing:
 * whatever it does not take goes the general way, in post.c, which knows the errors.
 */
#ifndef _KFI_EP_FLAT_H
#define _KFI_EP_FLAT_H

#include "ep/post.h"
#include "ep/trace.h"

#define KFI_FLAT_FLAGS	(KFI_MORE | KFI_COMPLETION | KFI_INJECT_COMPLETE | KFI_TRANSMIT_COMPLETE | \
			 KFI_DELIVERY_COMPLETE)

static inline u64 kfi_flat_tx_flags(const struct kfi_ep_priv *ep)
{
	if (!ep->ops->transmit_flat || ep->counted || ep->tx.errors)
		return 0;
	return (ep->base.caps & (KFI_MSG | KFI_RMA | KFI_SEND | KFI_WRITE)) |
	       (ep->tx_flags & KFI_FLAT_FLAGS);
}

/* For an endpoint that is being enabled. */
static inline void kfi_flat_enable(struct kfi_ep_priv *ep)
{
	ep->tx.flat_flags = kfi_flat_tx_flags(ep);
	if (ep->ops->receive_flat && !ep->rx.selective && !ep->base.srx)
		ep->rx.flat_flags = (ep->base.caps & KFI_RECV) | KFI_MORE | KFI_COMPLETION;
}

/* For a kfi_msg or kfi_msg_rma. */
#define kfi_msg_is_flat(msg) ({								\
	typeof(msg) __m = (msg);							\
											\
	__m->type == KFI_KVEC && __m->iov_count == 1 && __m->msg_iov && __m->desc;	\
})

static __always_inline bool kfi_flat_suits(const struct kfi_ep_priv *ep,
					   const struct kfi_queue_priv *queue, u64 kind, u64 flags,
					   size_t len, const void *desc)
{
	return !(flags & ~KFI_FLAT_FLAGS) && !((kind | flags) & ~READ_ONCE(queue->flat_flags)) &&
	       desc && len - 1 < ep->max_msg_size && !trace_kfi_post_enabled() &&
	       !trace_kfi_complete_enabled();
}

/* @kind is the operation's, with any KFI_OP_ bits; @flags are the consumer's. */
static __always_inline bool __kfi_transmit_flat(struct kfid_ep *ep_fid, u64 kind, u64 flags,
						const void *buf, size_t len, void *desc, u64 addr,
						u64 key, void *context, struct kfi_mr *reg,
						const struct bio_vec *payload)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	struct kfi_cq_reservation *reservation = NULL;

	/* Pairs with set_state(). */
	if (smp_load_acquire(&ep->base.state) != KFI_EP_CONNECTED || key > U32_MAX ||
	    !kfi_flat_suits(ep, &ep->tx, kind & ~(KFI_OP_LAZY | KFI_OP_SEND_WITH_INV), flags, len,
			    desc))
		return false;
	if ((flags & KFI_COMPLETION) || !ep->tx.selective) {
		flags |= KFI_OP_COMPLETION | KFI_OP_SIGNALED;
		reservation = ep->tx.completions;
		if (unlikely(!kfi_reservation_take(reservation)))
			return false;
	}
	if (unlikely(!ep->ops->transmit_flat(&ep->base, &(struct kfi_flat_xfer){
			context, kind | flags, buf, desc, addr, key, len, reg, payload }))) {
		kfi_reservation_return(reservation);
		return false;
	}
	kfi_stall_end(&ep->tx.stall);
	kfi_count_traffic(ep, kind & KFI_MSG ? KFI_TRAFFIC_SEND : KFI_TRAFFIC_WRITE,
			  payload ? len + payload->bv_len : len);
	return true;
}

static __always_inline bool kfi_transmit_flat(struct kfid_ep *ep, u64 kind, u64 flags,
					      const void *buf, size_t len, void *desc, u64 addr,
					      u64 key, void *context)
{
	return __kfi_transmit_flat(ep, kind, flags, buf, len, desc, addr, key, context, NULL,
				   NULL);
}

static __always_inline bool kfi_receive_flat(struct kfid_ep *ep_fid, u64 flags, void *buf,
					     size_t len, void *desc, void *context)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	/* Pairs with set_state(). */
	enum kfi_ep_state state = smp_load_acquire(&ep->base.state);
	const struct kfi_flat_xfer xfer = {
		context, KFI_MSG | KFI_RECV | KFI_OP_COMPLETION | flags, buf, desc, 0, 0, len
	};

	if (state == KFI_EP_NEW || state >= KFI_EP_STOPPING ||
	    !kfi_flat_suits(ep, &ep->rx, KFI_RECV, flags, len, desc) ||
	    unlikely(!kfi_reservation_take(ep->rx.completions)))
		return false;
	if (unlikely(!ep->ops->receive_flat(&ep->base, &xfer))) {
		kfi_reservation_return(ep->rx.completions);
		return false;
	}
	kfi_stall_end(&ep->rx.stall);
	return true;
}

#endif /* _KFI_EP_FLAT_H */
