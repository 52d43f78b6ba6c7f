/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Extension: operations of several work requests, which are taken whole or not at all. */
#ifndef _KFI_CHAIN_H
#define _KFI_CHAIN_H

#include <linux/atomic.h>
#include <linux/list.h>
#include <kfi_storage.h>

/* The most segments of a chain's message, whatever the endpoint's iov_limit. */
#define KFI_CHAIN_SEGMENTS 16

/**
 * struct kfi_chain - a message, and the registrations of the keys that it carries
 * @header: the start of the message, in one buffer
 * @header_len: its length
 * @desc: its descriptor, or NULL
 * @payload: the rest of the message, or NULL. With the header it may have up to
 *	iov_limit segments, and vmalloc memory counts one for each page.
 * @mrs: mapped fast-registration MRs of the endpoint's domain
 * @mr_count: how many; at most half the size of the send queue
 * @addr: the peer, on a datagram endpoint
 * @context: for the completion
 */
struct kfi_chain {
	const void *header;
	size_t header_len;
	void *desc;
	const struct kfi_slice *payload;
	struct kfid_mr *const *mrs;
	size_t mr_count;
	kfi_addr_t addr;
	void *context;
};

/**
 * kfi_send_chain() - register regions and send a message, as one operation
 * @ep: an endpoint
 * @chain: the operation; this and the payload's vector may be freed on return
 * @flags: as for kfi_sendmsg(), but for %KFI_REMOTE_CQ_DATA
 *
 * It takes a send queue slot for each region and one for the message, and completes
 * as a send does. If it is refused, nothing was posted and the regions are still mapped.
 * Once it is taken, they can be reset or closed only after they are invalidated or
 * the endpoint has stopped.
 *
 * Context: Any context.
 * Return: 0; -E2BIG for too many regions, -KFI_EOPBADSTATE unless each is mapped and
 * was not registered since, -EINVAL for too many segments, or an error as from
 * kfi_sendmsg().
 */
ssize_t kfi_send_chain(struct kfid_ep *ep, const struct kfi_chain *chain, u64 flags);

/**
 * struct kfi_rw - an RDMA read or write of any number of segments
 * @local: the local memory
 * @addr: the remote address
 * @key: the remote key
 * @context: for the completion
 *
 * This and the vector of @local belong to kfi until the completion.
 */
struct kfi_rw {
	struct kfi_slice local;
	u64 addr;
	u64 key;
	void *context;

	/* private: */
	struct kfi_slice_iter unposted;
	struct list_head link;
	u64 flags;
	u32 part_pages;
	atomic_t pending;
	int err;
	int prov_errno;
};

/**
 * kfi_rw_read() - read into memory of any shape, as rdma_rw does
 * @ep: a connected endpoint. One for datagrams takes 256 segments in kfi_readmsg().
 * @rw: the operation
 * @flags: any of %KFI_MORE and %KFI_FENCE
 *
 * kfi cuts it into as many reads as the device needs, and gives one entry for them
 * all. They need not fit in the send queue together. Until the last is posted, other
 * transmits give -EAGAIN, so none overtakes it. A failure halfway fails the connection.
 *
 * Context: Any context.
 * Return: 0, -KFI_ENOSYS for datagrams, -KFI_ENOCQ, or an error as from kfi_readmsg().
 */
ssize_t kfi_rw_read(struct kfid_ep *ep, struct kfi_rw *rw, u64 flags);

/**
 * kfi_rw_write() - write from memory of any shape
 * @ep: a connected endpoint
 * @rw: the operation
 * @flags: any of %KFI_MORE, %KFI_FENCE, %KFI_TRANSMIT_COMPLETE and
 *	%KFI_DELIVERY_COMPLETE
 *
 * Context: Any context.
 * Return: as kfi_rw_read().
 */
ssize_t kfi_rw_write(struct kfid_ep *ep, struct kfi_rw *rw, u64 flags);

/**
 * kfi_wait_transmit() - sleep until a transmit that gave -EAGAIN is worth trying again
 * @ep: its endpoint
 * @timeout: in milliseconds; negative for none
 *
 * At the same moment the handler of @ep's transmit queue runs, also if the queue is
 * empty. Where it was a full completion queue that refused, read that instead.
 *
 * Context: Process context. May sleep.
 * Return: 0, also if @ep has stopped, or -ETIMEDOUT.
 */
int kfi_wait_transmit(struct kfid_ep *ep, int timeout);

#endif /* _KFI_CHAIN_H */
