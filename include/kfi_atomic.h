/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Atomic operations on a peer's memory regions. */
#ifndef _KFI_ATOMIC_H
#define _KFI_ATOMIC_H

#include <kfi_endpoint.h>

/**
 * DOC: Atomic operations
 *
 * An endpoint has %KFI_ATOMIC only where its device really does them for kernel
 * callers. RDMA devices offer %KFI_SUM, %KFI_ATOMIC_READ and %KFI_CSWAP, on one
 * aligned 64-bit value. The region needs both %KFI_REMOTE_READ and
 * %KFI_REMOTE_WRITE.
 *
 * kfi_atomic() also takes %KFI_ATOMIC_WRITE, if the endpoint can inject 8 bytes. That is one
 * aligned RDMA write: it needs only %KFI_REMOTE_WRITE, may pass an earlier read or atomic
 * unless it is fenced, and is as indivisible as the target's device makes such a write.
 *
 * A completion has %KFI_ATOMIC with %KFI_READ if the call fetches the old
 * value, and with %KFI_WRITE if not.
 */

/**
 * kfi_atomic() - change values in a peer's region
 * @ep: a connected endpoint
 * @buf: the operands, which are copied
 * @count: their number
 * @desc: ignored
 * @dest_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 * @datatype: the type of the values
 * @op: the operation
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send(); -EOPNOTSUPP for what kfi_atomicvalid() denies;
 * -EMSGSIZE for a count above 1; -EINVAL for one of 0 or a misaligned address.
 */
ssize_t kfi_atomic(struct kfid_ep *ep, const void *buf, size_t count,
		   void *desc, kfi_addr_t dest_addr, u64 addr, u64 key,
		   enum kfi_datatype datatype, enum kfi_op op, void *context);

/**
 * kfi_fetch_atomic() - change values in a peer's region, and get the old ones
 * @ep: a connected endpoint
 * @buf: the operands, which are copied
 * @count: their number
 * @desc: ignored
 * @result: takes the old values
 * @result_desc: from kfi_mr_desc(), or NULL
 * @dest_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 * @datatype: the type of the values
 * @op: the operation
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send(); -EOPNOTSUPP for what kfi_fetch_atomicvalid() denies;
 * -EMSGSIZE for a count above 1; -EINVAL for one of 0 or a misaligned address.
 */
ssize_t kfi_fetch_atomic(struct kfid_ep *ep, const void *buf, size_t count,
			 void *desc, void *result, void *result_desc,
			 kfi_addr_t dest_addr, u64 addr, u64 key,
			 enum kfi_datatype datatype, enum kfi_op op,
			 void *context);

/**
 * kfi_compare_atomic() - replace values that are as expected, and get the old
 *	ones
 * @ep: a connected endpoint
 * @buf: the operands, which are copied
 * @count: their number
 * @desc: ignored
 * @compare: the expected values, which are copied
 * @compare_desc: ignored
 * @result: takes the old values
 * @result_desc: from kfi_mr_desc(), or NULL
 * @dest_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 * @datatype: the type of the values
 * @op: the operation
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send(); -EOPNOTSUPP for what kfi_compare_atomicvalid() denies;
 * -EMSGSIZE for a count above 1; -EINVAL for one of 0 or a misaligned address.
 */
ssize_t kfi_compare_atomic(struct kfid_ep *ep, const void *buf, size_t count,
			   void *desc, const void *compare, void *compare_desc,
			   void *result, void *result_desc,
			   kfi_addr_t dest_addr, u64 addr, u64 key,
			   enum kfi_datatype datatype, enum kfi_op op,
			   void *context);

/**
 * kfi_atomicvalid() - ask whether kfi_atomic() can do an operation
 * @ep: an endpoint
 * @datatype: the type of the values
 * @op: the operation
 * @count: set to the most values of one call
 *
 * Context: Any context.
 * Return: 0 or -EOPNOTSUPP.
 */
int kfi_atomicvalid(struct kfid_ep *ep, enum kfi_datatype datatype,
		    enum kfi_op op, size_t *count);

/**
 * kfi_fetch_atomicvalid() - ask whether kfi_fetch_atomic() can do an operation
 * @ep: an endpoint
 * @datatype: the type of the values
 * @op: the operation
 * @count: set to the most values of one call
 *
 * Context: Any context.
 * Return: 0 or -EOPNOTSUPP.
 */
int kfi_fetch_atomicvalid(struct kfid_ep *ep, enum kfi_datatype datatype,
			  enum kfi_op op, size_t *count);

/**
 * kfi_compare_atomicvalid() - ask whether kfi_compare_atomic() can do an
 *	operation
 * @ep: an endpoint
 * @datatype: the type of the values
 * @op: the operation
 * @count: set to the most values of one call
 *
 * Context: Any context.
 * Return: 0 or -EOPNOTSUPP.
 */
int kfi_compare_atomicvalid(struct kfid_ep *ep, enum kfi_datatype datatype,
			    enum kfi_op op, size_t *count);

#endif /* _KFI_ATOMIC_H */
