/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Extension: fast registration (FRWR), device limits, and CQ entries that name their endpoint. */
#ifndef _KFI_STORAGE_H
#define _KFI_STORAGE_H

#include <kfi_endpoint.h>
#include <kfi_slice.h>

struct device;

/**
 * DOC: Fast-registration MRs
 *
 * A storage protocol registers a request's pages for its peer for the length of
 * that request. The region for this is allocated beforehand and goes round
 * this cycle, no step of which sleeps::
 *
 *   free --kfi_mr_map()--> mapped --kfi_mr_post_reg()--> registered
 *    ^                      |  ^                               |
 *    +----kfi_mr_unmap()----+  +--kfi_mr_post_inv() completes--+
 *                              +--kfi_mr_invalidated()---------+
 *
 * When a connection fails nobody knows whether its regions are still registered.
 * kfi_mr_reset() takes a region from any state back to free, and kfi_mr_abandon()
 * has that done without waiting for it.
 */

/* A receive also invalidated the key in &kfi_cq_ep_entry.key. */
#define KFI_REMOTE_INVALIDATE	BIT_ULL(60)
/* The operation was a kfi_mr_post_reg(); only its failure gives an entry. */
#define KFI_REGISTER		BIT_ULL(61)
/* The operation was a kfi_mr_post_inv(). */
#define KFI_INVALIDATE		BIT_ULL(62)

/* A flag of &struct kfi_cq_attr: reading the empty queue polls the device; see kfi_cq_read(). */
#define KFI_POLLED		BIT_ULL(54)

/**
 * struct kfi_cq_ep_entry - an entry of a %KFI_CQ_FORMAT_EP queue
 * @op_context: the context given with the operation
 * @flags: what kind of operation completed. %KFI_REMOTE_INVALIDATE appears in
 *	this format only.
 * @len: bytes received
 * @buf: as in &struct kfi_cq_data_entry
 * @data: remote CQ data, with %KFI_REMOTE_CQ_DATA
 * @tag: as in &struct kfi_cq_tagged_entry
 * @ep: the connection, also for a receive posted to a shared context; NULL if
 *	it was closed before the entry was read. Closing an endpoint waits for
 *	a running handler, so a handler may use what it reads here.
 * @key: the key that the peer invalidated, with %KFI_REMOTE_INVALIDATE
 */
struct kfi_cq_ep_entry {
	void *op_context;
	u64 flags;
	size_t len;
	void *buf;
	u64 data;
	u64 tag;
	struct kfid_ep *ep;
	u64 key;
};

/**
 * kfi_cq_readerr_ep() - take an error entry and learn its connection
 * @cq: a queue of any format
 * @entry: filled in as by kfi_cq_readerr()
 * @ep: set as &kfi_cq_ep_entry.ep is
 * @flags: 0
 *
 * Context: Any context.
 * Return: 1, or -EAGAIN if the next entry is not an error.
 */
ssize_t kfi_cq_readerr_ep(struct kfid_cq *cq, struct kfi_cq_err_entry *entry,
			  struct kfid_ep **ep, u64 flags);

/**
 * struct kfi_limits - the most that a domain's device can do
 * @endpoints: connected endpoints at one time
 * @tx_size: operations in one send queue
 * @rx_size: operations in one receive queue
 * @srx_size: receives in one shared context; 0 if the device has none
 * @tx_iov_limit: segments of a send, read or write
 * @rx_iov_limit: segments of a receive
 * @inject_size: bytes of an inject
 * @max_msg_size: bytes of one operation
 * @mr_pages: pages that a region with remote access may touch
 * @mr_count: such regions at one time
 * @mr_page_size: the smallest page size of a fast-registration MR
 * @read_depth_out: RDMA reads that one endpoint may have on the wire
 * @read_depth_in: RDMA reads that one endpoint may serve at once
 * @cq_data_size: bytes of remote CQ data; 0 if there is none
 * @connect_data_size: bytes of connection data in kfi_connect()
 * @accept_data_size: the same in kfi_accept()
 * @reject_data_size: the same in kfi_reject()
 * @software: the CPU moves the data, so a copy costs little beside a transfer
 * @bounces: its DMA may go through bounce buffers, which a long-lived mapping keeps from
 *	every other device; so give only small pools a descriptor
 * @mr_gaps: a fast-registration MR may have gaps
 *
 * kfi_getinfo() returns moderate sizes unless the hints ask for more. These
 * are the sizes up to which they may ask.
 */
struct kfi_limits {
	size_t endpoints;
	size_t tx_size;
	size_t rx_size;
	size_t srx_size;
	size_t tx_iov_limit;
	size_t rx_iov_limit;
	size_t inject_size;
	size_t max_msg_size;
	size_t mr_pages;
	size_t mr_count;
	size_t mr_page_size;
	size_t read_depth_out;
	size_t read_depth_in;
	size_t cq_data_size;
	size_t connect_data_size;
	size_t accept_data_size;
	size_t reject_data_size;
	bool software;
	bool bounces;
	bool mr_gaps;
};

/**
 * kfi_domain_limits() - ask what a domain's device can do
 * @domain: an open domain
 *
 * Context: Any context.
 * Return: the limits, valid until @domain is closed.
 */
const struct kfi_limits *kfi_domain_limits(struct kfid_domain *domain);

/**
 * kfi_domain_dma_device() - the device to map scatterlists for
 * @domain: an open domain
 *
 * A software device has no DMA engine, and datagrams are moved by their pages, so
 * both get a dummy DMA device that maps directly. A mapping for an adapter must be undone
 * before the adapter goes, so its removal waits up to 10 s for @domain to be closed.
 *
 * Context: Any context.
 * Return: a device, never NULL, valid until @domain is closed.
 */
struct device *kfi_domain_dma_device(struct kfid_domain *domain);

/**
 * kfi_submit() - start the operations that %KFI_MORE deferred
 * @ep: an endpoint or shared receive context
 *
 * For a caller that learns only afterwards that nothing more will come. A
 * refused operation has the same effect.
 *
 * Context: Any context.
 */
void kfi_submit(struct kfid_ep *ep);

/**
 * kfi_push() - as kfi_submit(), for a caller that may sleep
 * @ep: an endpoint
 *
 * A provider that sends with the CPU, as tcp does, then does so before it returns,
 * and wakes no worker for it. The caller may be in the midst of reclaim or writeback.
 *
 * Context: Process context. May sleep, but not for the peer.
 */
void kfi_push(struct kfid_ep *ep);

/**
 * kfi_ep_poll() - reap what the device has finished for an endpoint, without sleeping
 * @ep: an endpoint
 *
 * What reading a %KFI_POLLED queue does first, for a caller under RCU or a spinlock, as
 * blk-mq's polling is. The caller then reads the queues, and must reschedule now and then.
 *
 * Context: Process context, with interrupts enabled. Does not sleep. Handlers may run.
 */
void kfi_ep_poll(struct kfid_ep *ep);

/**
 * kfi_mr_alloc() - allocate a fast-registration MR
 * @domain: the domain whose endpoints will register it
 * @max_pages: the most pages that one mapping will touch
 * @mr: set to the region, which kfi_close() releases
 * @context: stored in the region's fid
 *
 * Context: Process context. May sleep.
 * Return: 0, -E2BIG above &kfi_limits.mr_pages, -ENOSYS on a reliable datagram
 * domain, -EINVAL, -ENODEV or -ENOMEM.
 */
int kfi_mr_alloc(struct kfid_domain *domain, size_t max_pages,
		 struct kfid_mr **mr, void *context);

/**
 * struct kfi_fast_mr_attr - the shape of a fast-registration MR
 * @max_pages: the most pages, of @page_size, that one mapping will touch
 * @page_size: segments that are not contiguous meet on multiples of this. A power of two
 *	from &kfi_limits.mr_page_size to %PAGE_SIZE; 0 means the latter.
 * @gaps: they may meet anywhere instead, and a page counts once for each segment in
 *	it. Needs &kfi_limits.mr_gaps; an adapter may be slower with such a region.
 */
struct kfi_fast_mr_attr {
	size_t max_pages;
	size_t page_size;
	bool gaps;
};

/**
 * kfi_mr_alloc_attr() - allocate a fast-registration MR of a chosen shape
 * @domain: the domain whose endpoints will register it
 * @attr: the shape
 * @mr: set to the region, which kfi_close() releases
 * @context: stored in the region's fid
 *
 * Context: Process context. May sleep.
 * Return: as kfi_mr_alloc(), or -EOPNOTSUPP for a shape that the device lacks.
 */
int kfi_mr_alloc_attr(struct kfid_domain *domain, const struct kfi_fast_mr_attr *attr,
		      struct kfid_mr **mr, void *context);

/**
 * kfi_mr_map() - point a free fast-registration MR at a buffer
 * @mr: from kfi_mr_alloc()
 * @attr: the buffer, and in @attr->access %KFI_REMOTE_READ, %KFI_REMOTE_WRITE
 *	or both. The offset must be 0. A scatterlist must stay mapped, and
 *	other vectors may be freed at once.
 *
 * Takes as many whole segments as the region can express: it stops at a gap (a
 * boundary that is neither contiguous nor page-aligned) and when the region
 * is full. The caller puts the rest in another region. @mr->key and @mr->iova
 * are new, and valid on return.
 *
 * Context: Any context. Calls on one region must not overlap.
 * Return: the number of segments taken; -EMSGSIZE if the first does not fit,
 * -KFI_EOPBADSTATE unless the region is free, -EINVAL, -ENOMEM or -ENODEV.
 */
ssize_t kfi_mr_map(struct kfid_mr *mr, const struct kfi_mr_attr *attr);

/**
 * kfi_mr_map_slice() - point a free fast-registration MR at a range of bytes
 * @mr: a fast-registration MR
 * @slice: the bytes; its vector may be freed at once
 * @access: %KFI_REMOTE_READ, %KFI_REMOTE_WRITE or both
 *
 * As kfi_mr_map(), but a region that is full ends inside a segment.
 *
 * Context: Any context. Calls on one region must not overlap.
 * Return: the number of bytes taken; -KFI_EOPBADSTATE unless the region is free,
 * -EINVAL, -EFAULT, -ENOMEM or -ENODEV.
 */
ssize_t kfi_mr_map_slice(struct kfid_mr *mr, const struct kfi_slice *slice, u64 access);

/**
 * kfi_mr_post_reg() - register a mapped region for the peer
 * @ep: a connected endpoint
 * @mr: a mapped region of the same domain
 * @flags: %KFI_MORE or 0
 * @context: for the error entry
 *
 * Takes a send queue slot, and takes effect before any later
 * operation on @ep, so the send that carries the key can follow at once.
 * Success gives no completion. Failure gives an error entry with
 * %KFI_REGISTER. That send may still be refused; kfi_send_chain() posts both or neither.
 *
 * Context: Any context.
 * Return: 0, -KFI_EOPBADSTATE unless the region is mapped and was not registered
 * since, or an error as from kfi_sendmsg().
 */
ssize_t kfi_mr_post_reg(struct kfid_ep *ep, struct kfid_mr *mr, u64 flags,
			void *context);

/**
 * kfi_mr_post_inv() - invalidate a registered region's key
 * @ep: a connected endpoint
 * @mr: a registered region of the same domain
 * @flags: any of %KFI_MORE and %KFI_FENCE
 * @context: for the completion
 *
 * Always completes with an entry whose flags are %KFI_INVALIDATE. The peer can reach
 * the memory until that entry shows success.
 *
 * Context: Any context.
 * Return: 0, -KFI_EOPBADSTATE unless the region is registered, or an error as from
 * kfi_sendmsg().
 */
ssize_t kfi_mr_post_inv(struct kfid_ep *ep, struct kfid_mr *mr, u64 flags,
			void *context);

/**
 * kfi_sendmsg_inv() - send a message that invalidates one of the receiver's keys
 * @ep: a connected endpoint
 * @msg: as for kfi_sendmsg()
 * @key: the key of a registered fast-registration MR of the peer
 * @flags: as for kfi_sendmsg(), but for %KFI_REMOTE_CQ_DATA
 *
 * Context: Any context.
 * Return: as kfi_sendmsg(). On siw, %KFI_INJECT gives -EOPNOTSUPP.
 */
ssize_t kfi_sendmsg_inv(struct kfid_ep *ep, const struct kfi_msg *msg, u64 key,
			u64 flags);

/**
 * kfi_mr_invalidated() - check a key that the peer invalidated against a region
 * @mr: the region that the peer should have invalidated
 * @key: from an entry with %KFI_REMOTE_INVALIDATE
 *
 * The peer chooses the key, so it may be the wrong one. On siw even the right
 * one proves nothing, as the registration may have run after it. Whenever this
 * gives false, invalidate the key with kfi_mr_post_inv().
 *
 * Context: Any context.
 * Return: true if the peer can no longer reach @mr; it can then be unmapped.
 */
bool kfi_mr_invalidated(struct kfid_mr *mr, u64 key);

/**
 * kfi_mr_unmap() - give a fast-registration MR's buffer back to the CPU
 * @mr: a mapped region
 *
 * Context: Any context.
 * Return: 0, -EBUSY while the peer may still reach the buffer, or
 * -KFI_EOPBADSTATE if the region is free.
 */
int kfi_mr_unmap(struct kfid_mr *mr);

/**
 * kfi_mr_abandon() - give up a fast-registration MR and its buffer, without sleeping
 * @ep: the endpoint that registered it, in any state
 * @mr: a region that is mapped or registered
 *
 * For a request that was aborted. kfi invalidates and unmaps the region, which is then
 * free, and back in its pool if it has one. No entry tells of that. What the peer wrote
 * may be lost, and nothing is copied to the buffer from now on. But a peer that still
 * uses the key reaches the buffer until kfi_mr_wait_abandoned() has returned.
 *
 * Context: Any context.
 * Return: 0, -EINVAL, -KFI_EDOMAIN, or -KFI_EOPBADSTATE if it is free or being invalidated.
 */
int kfi_mr_abandon(struct kfid_ep *ep, struct kfid_mr *mr);

/**
 * kfi_mr_wait_abandoned() - wait until the peer can reach no abandoned region
 * @ep: the endpoint given to kfi_mr_abandon()
 * @timeout: in milliseconds, after which the connection is failed instead
 *
 * kfi_drain() and closing the endpoint have the same effect.
 *
 * Context: Process context. May sleep.
 */
void kfi_mr_wait_abandoned(struct kfid_ep *ep, int timeout);

/**
 * kfi_mr_reset() - invalidate and unmap a fast-registration MR without a connection
 * @mr: a fast-registration MR in any state
 *
 * Unless this gives -EBUSY, the peer can no longer reach the buffer. It starts
 * no I/O to get memory.
 *
 * Context: Process context. May sleep.
 * Return: 0; -EBUSY if an operation on @mr stays queued for five seconds, if it is
 * abandoned, or while kfi_send_chain() has it registered on a live connection;
 * -ENODEV or -ENOMEM if the region is invalidated but not ready for use again.
 */
int kfi_mr_reset(struct kfid_mr *mr);

#endif /* _KFI_STORAGE_H */
