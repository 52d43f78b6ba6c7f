// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Atomics: one 64-bit fetch-and-add, compare-and-swap or write. */
#include "ep/post.h"

/* The operations that each of the three calls can do. */
#define PLAIN_OPS	(BIT(KFI_SUM) | BIT(KFI_ATOMIC_WRITE))
#define FETCH_OPS	(BIT(KFI_SUM) | BIT(KFI_ATOMIC_READ))
#define COMPARE_OPS	BIT(KFI_CSWAP)

static int check_op(struct kfid_ep *ep, enum kfi_datatype datatype,
		    enum kfi_op op, unsigned long ops, size_t *count)
{
	if (!(to_kfi_ep(ep)->base.caps & KFI_ATOMIC) ||
	    (datatype != KFI_INT64 && datatype != KFI_UINT64) ||
	    op > KFI_MSWAP || !(ops & BIT(op)) ||
	    (op == KFI_ATOMIC_WRITE && to_kfi_ep(ep)->base.inject_size < sizeof(u64)))
		return -EOPNOTSUPP;
	if (count)
		*count = 1;
	return 0;
}

int kfi_atomicvalid(struct kfid_ep *ep, enum kfi_datatype datatype,
		    enum kfi_op op, size_t *count)
{
	return check_op(ep, datatype, op, PLAIN_OPS, count);
}
EXPORT_SYMBOL(kfi_atomicvalid);

int kfi_fetch_atomicvalid(struct kfid_ep *ep, enum kfi_datatype datatype,
			  enum kfi_op op, size_t *count)
{
	return check_op(ep, datatype, op, FETCH_OPS, count);
}
EXPORT_SYMBOL(kfi_fetch_atomicvalid);

int kfi_compare_atomicvalid(struct kfid_ep *ep, enum kfi_datatype datatype,
			    enum kfi_op op, size_t *count)
{
	return check_op(ep, datatype, op, COMPARE_OPS, count);
}
EXPORT_SYMBOL(kfi_compare_atomicvalid);

struct operands {
	const void *value;
	const void *compare;
	size_t count;
	enum kfi_datatype datatype;
	enum kfi_op op;
	unsigned long ops;
};

static ssize_t post_atomic(struct kfid_ep *ep, const struct operands *in,
			   struct kfi_buf result, u64 addr, u64 key,
			   void *context)
{
	struct kfi_xfer xfer = {
		.op.context = context,
		.op.flags = KFI_ATOMIC | (result.count ? KFI_READ : KFI_WRITE),
		.buf = result,
		.addr = addr,
		.key = key,
		/* A read is the addition of nothing. */
		.atomic_op = in->op == KFI_ATOMIC_READ ? KFI_SUM : in->op,
	};
	u64 flags = kfi_tx_defaults(ep) & ~(KFI_INJECT | KFI_REMOTE_CQ_DATA);
	const struct kvec operand = { &xfer.data, sizeof(xfer.data) };
	int ret = check_op(ep, in->datatype, in->op, in->ops, NULL);

	if (ret)
		return kfi_refuse(ep, ret);
	if (in->count > 1)
		return kfi_refuse(ep, -EMSGSIZE);
	if (!in->count || !IS_ALIGNED(addr, sizeof(u64)) ||
	    (!in->value && in->op != KFI_ATOMIC_READ) ||
	    (!in->compare && in->op == KFI_CSWAP))
		return kfi_refuse(ep, -EINVAL);

	if (in->op != KFI_ATOMIC_READ)
		memcpy(&xfer.data, in->value, sizeof(xfer.data));
	if (in->op == KFI_CSWAP)
		memcpy(&xfer.compare, in->compare, sizeof(xfer.compare));
	if (in->op == KFI_ATOMIC_WRITE) {
		xfer.buf = kfi_vector(KFI_KVEC, &operand, NULL, 1);
		flags |= KFI_INJECT;
	}
	return kfi_transmit(ep, &xfer, flags);
}

ssize_t kfi_atomic(struct kfid_ep *ep, const void *buf, size_t count,
		   void *desc, kfi_addr_t peer, u64 addr, u64 key,
		   enum kfi_datatype datatype, enum kfi_op op, void *context)
{
	const struct operands in = { buf, NULL, count, datatype, op, PLAIN_OPS };

	return post_atomic(ep, &in, (struct kfi_buf){}, addr, key, context);
}
EXPORT_SYMBOL(kfi_atomic);

ssize_t kfi_fetch_atomic(struct kfid_ep *ep, const void *buf, size_t count,
			 void *desc, void *result, void *result_desc,
			 kfi_addr_t peer, u64 addr, u64 key,
			 enum kfi_datatype datatype, enum kfi_op op,
			 void *context)
{
	const struct operands in = { buf, NULL, count, datatype, op, FETCH_OPS };

	return post_atomic(ep, &in, kfi_flat(result, sizeof(u64), result_desc),
			   addr, key, context);
}
EXPORT_SYMBOL(kfi_fetch_atomic);

ssize_t kfi_compare_atomic(struct kfid_ep *ep, const void *buf, size_t count,
			   void *desc, const void *compare, void *compare_desc,
			   void *result, void *result_desc, kfi_addr_t peer,
			   u64 addr, u64 key, enum kfi_datatype datatype,
			   enum kfi_op op, void *context)
{
	const struct operands in = {
		buf, compare, count, datatype, op, COMPARE_OPS,
	};

	return post_atomic(ep, &in, kfi_flat(result, sizeof(u64), result_desc),
			   addr, key, context);
}
EXPORT_SYMBOL(kfi_compare_atomic);
