/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the calls that post operations share. */
#ifndef _KFI_POST_H
#define _KFI_POST_H

#include "endpoint.h"

/* An operation whose success is never reported. Providers may ignore it. */
#define KFI_OP_QUIET BIT_ULL(59)

#define KFI_TX_FLAGS (KFI_REMOTE_CQ_DATA | KFI_MORE | KFI_FENCE | \
		      KFI_COMPLETION | KFI_INJECT | KFI_INJECT_COMPLETE | \
		      KFI_TRANSMIT_COMPLETE | KFI_DELIVERY_COMPLETE)

int __kfi_buf_measure(struct kfi_buf *buf, const struct kfi_domain *domain);

/* Checks a buffer as a consumer gave it, and fills in the rest. */
static inline int kfi_buf_measure(struct kfi_buf *buf,
				  const struct kfi_domain *domain)
{
	if (buf->type != KFI_KVEC || buf->count != 1 || unlikely(!buf->kvec))
		return __kfi_buf_measure(buf, domain);
	buf->len = buf->kvec->iov_len;
	return 0;
}

/*
 * @xfer->op.flags holds the kind of operation and any KFI_OP_ bits; @flags are
 * the consumer's.
 */
ssize_t kfi_transmit(struct kfid_ep *ep, struct kfi_xfer *xfer, u64 flags);
ssize_t kfi_receive(struct kfid_ep *ep, struct kfi_xfer *xfer, u64 flags);
ssize_t kfi_refuse(struct kfid_ep *ep, int err);

static inline u64 kfi_tx_defaults(struct kfid_ep *ep)
{
	return READ_ONCE(to_kfi_ep(ep)->tx.op_flags);
}

static inline u64 kfi_rx_defaults(struct kfid_ep *ep)
{
	return READ_ONCE(to_kfi_ep(ep)->rx.op_flags);
}

static inline struct kfi_buf kfi_vector(enum kfi_iov_type type,
					const void *vector, void **desc,
					size_t count)
{
	return (struct kfi_buf){
		.type = type,
		.vector = vector,
		.desc = desc,
		.count = count,
	};
}

/* For a kfi_msg or kfi_msg_rma. */
#define kfi_msg_buf(msg) ({						\
	typeof(msg) __m = (msg);					\
									\
	kfi_vector(__m->type, __m->msg_iov, __m->desc, __m->iov_count);	\
})

/* The result points into the caller's block. */
#define kfi_flat(buf, len, desc) \
	kfi_vector(KFI_KVEC, &(struct kvec){ (void *)(buf), len }, \
		   &(void *){ desc }, 1)

#endif /* _KFI_POST_H */
