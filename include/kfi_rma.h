/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading and writing a peer's memory regions. */
#ifndef _KFI_RMA_H
#define _KFI_RMA_H

#include <kfi_endpoint.h>

/**
 * DOC: Remote memory access
 *
 * The rules for transfers in kfi_endpoint.h hold here too. The target sees no
 * completion, unless a write carries remote CQ data.
 *
 * An access with a wrong key, out of bounds or without permission fails the
 * connection, and completes with %EREMOTEIO if the transport tells why. On iWARP a
 * write completes once it is sent, so only the disconnect shows its failure.
 */

/**
 * struct kfi_rma_iov - a range of a peer's region
 * @addr: the remote address, counted from the region's iova
 * @len: its length
 * @key: the region's key
 */
struct kfi_rma_iov {
	u64 addr;
	size_t len;
	u64 key;
};

/**
 * struct kfi_msg_rma - the arguments of a read or write
 * @type: which of the three vectors is given
 * @msg_iov: kernel addresses
 * @msg_biov: pages
 * @msg_sgl: a list mapped for kfi_domain_dma_device()
 * @desc: a descriptor for each segment, or NULL
 * @iov_count: its segments
 * @addr: the peer; ignored on a connection
 * @rma_iov: the remote ranges
 * @rma_iov_count: their number, at most rma_iov_limit
 * @context: for the completion
 * @data: for the peer's completion, with %KFI_REMOTE_CQ_DATA
 */
struct kfi_msg_rma {
	enum kfi_iov_type type;
	union {
		const struct kvec *msg_iov;
		const struct bio_vec *msg_biov;
		const struct scatterlist *msg_sgl;
	};
	void **desc;
	size_t iov_count;
	kfi_addr_t addr;
	const struct kfi_rma_iov *rma_iov;
	size_t rma_iov_count;
	void *context;
	u64 data;
};

/**
 * kfi_read() - read from a peer's region
 * @ep: a connected endpoint
 * @buf: takes the data
 * @len: its length
 * @desc: from kfi_mr_desc(), or NULL
 * @src_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 * @context: for the completion
 *
 * The local buffer needs no region, and the peer keeps no access to it.
 *
 * Context: Any context.
 * Return: as kfi_send().
 */
ssize_t kfi_read(struct kfid_ep *ep, void *buf, size_t len, void *desc,
		 kfi_addr_t src_addr, u64 addr, u64 key, void *context);

/**
 * kfi_readv() - read from a peer's region into kernel addresses
 * @ep: a connected endpoint
 * @iov: the segments
 * @desc: a descriptor for each, or NULL
 * @count: their number
 * @src_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send().
 */
ssize_t kfi_readv(struct kfid_ep *ep, const struct kvec *iov, void **desc,
		  size_t count, kfi_addr_t src_addr, u64 addr, u64 key,
		  void *context);

/**
 * kfi_readbv() - read from a peer's region into pages
 * @ep: a connected endpoint
 * @biov: the segments
 * @desc: a descriptor for each, or NULL
 * @count: their number
 * @src_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send().
 */
ssize_t kfi_readbv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc,
		   size_t count, kfi_addr_t src_addr, u64 addr, u64 key,
		   void *context);

/**
 * kfi_readsgl() - read from a peer's region into a scatterlist
 * @ep: a connected endpoint
 * @sgl: a list mapped for kfi_domain_dma_device()
 * @desc: ignored
 * @count: its mapped entries
 * @src_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send().
 */
ssize_t kfi_readsgl(struct kfid_ep *ep, const struct scatterlist *sgl,
		    void **desc, size_t count, kfi_addr_t src_addr, u64 addr,
		    u64 key, void *context);

/**
 * kfi_readmsg() - read from a peer's region, with flags
 * @ep: a connected endpoint
 * @msg: the two buffers
 * @flags: any of %KFI_COMPLETION, %KFI_MORE and %KFI_FENCE. With the capability
 *	%KFI_TAGGED_RMA, %KFI_TAGGED makes the key of the one range a tag, which
 *	names a receive of the peer.
 *
 * Context: Any context.
 * Return: as kfi_sendmsg().
 */
ssize_t kfi_readmsg(struct kfid_ep *ep, const struct kfi_msg_rma *msg,
		    u64 flags);

/**
 * kfi_write() - write to a peer's region
 * @ep: a connected endpoint
 * @buf: the data
 * @len: its length
 * @desc: from kfi_mr_desc(), or NULL
 * @dest_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 * @context: for the completion
 *
 * The data is placed before a later send on @ep is received.
 *
 * Context: Any context.
 * Return: as kfi_send().
 */
ssize_t kfi_write(struct kfid_ep *ep, const void *buf, size_t len, void *desc,
		  kfi_addr_t dest_addr, u64 addr, u64 key, void *context);

/**
 * kfi_writev() - write to a peer's region from kernel addresses
 * @ep: a connected endpoint
 * @iov: the segments
 * @desc: a descriptor for each, or NULL
 * @count: their number
 * @dest_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send().
 */
ssize_t kfi_writev(struct kfid_ep *ep, const struct kvec *iov, void **desc,
		   size_t count, kfi_addr_t dest_addr, u64 addr, u64 key,
		   void *context);

/**
 * kfi_writebv() - write to a peer's region from pages
 * @ep: a connected endpoint
 * @biov: the segments
 * @desc: a descriptor for each, or NULL
 * @count: their number
 * @dest_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send().
 */
ssize_t kfi_writebv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc,
		    size_t count, kfi_addr_t dest_addr, u64 addr, u64 key,
		    void *context);

/**
 * kfi_writesgl() - write to a peer's region from a scatterlist
 * @ep: a connected endpoint
 * @sgl: a list mapped for kfi_domain_dma_device()
 * @desc: ignored
 * @count: its mapped entries
 * @dest_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send().
 */
ssize_t kfi_writesgl(struct kfid_ep *ep, const struct scatterlist *sgl,
		     void **desc, size_t count, kfi_addr_t dest_addr, u64 addr,
		     u64 key, void *context);

/**
 * kfi_writemsg() - write to a peer's region, with flags
 * @ep: a connected endpoint
 * @msg: the two buffers
 * @flags: as for kfi_sendmsg(), and %KFI_TAGGED as for kfi_readmsg()
 *
 * Context: Any context.
 * Return: as kfi_sendmsg().
 */
ssize_t kfi_writemsg(struct kfid_ep *ep, const struct kfi_msg_rma *msg,
		     u64 flags);

/**
 * kfi_writedata() - write to a peer's region, with remote CQ (immediate) data
 * @ep: a connected endpoint
 * @buf: the data
 * @len: its length
 * @desc: from kfi_mr_desc(), or NULL
 * @data: for the peer's completion; bytes beyond cq_data_size are dropped
 * @dest_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 * @context: for the completion
 *
 * Under %KFI_RX_CQ_DATA this consumes one of the peer's receives, whose context
 * the entry carries.
 *
 * Context: Any context.
 * Return: as kfi_senddata().
 */
ssize_t kfi_writedata(struct kfid_ep *ep, const void *buf, size_t len,
		      void *desc, u64 data, kfi_addr_t dest_addr, u64 addr,
		      u64 key, void *context);

/**
 * kfi_inject_write() - write a few bytes, with no completion on success
 * @ep: a connected endpoint
 * @buf: the data, which is copied
 * @len: at most inject_size
 * @dest_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 *
 * Context: Any context.
 * Return: as kfi_send().
 */
ssize_t kfi_inject_write(struct kfid_ep *ep, const void *buf, size_t len,
			 kfi_addr_t dest_addr, u64 addr, u64 key);

/**
 * kfi_inject_writedata() - inject a write with remote CQ data
 * @ep: a connected endpoint
 * @buf: the data, which is copied
 * @len: at most inject_size
 * @data: for the peer's completion; bytes beyond cq_data_size are dropped
 * @dest_addr: the peer; ignored on a connection
 * @addr: the remote address, counted from the region's iova
 * @key: the region's key
 *
 * Context: Any context.
 * Return: as kfi_senddata().
 */
ssize_t kfi_inject_writedata(struct kfid_ep *ep, const void *buf, size_t len,
			     u64 data, kfi_addr_t dest_addr, u64 addr, u64 key);

#endif /* _KFI_RMA_H */
