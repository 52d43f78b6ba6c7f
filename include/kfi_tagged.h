/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tagged messages, which are matched with receives by tag. */
#ifndef _KFI_TAGGED_H
#define _KFI_TAGGED_H

#include <kfi_endpoint.h>

/**
 * struct kfi_msg_tagged - the arguments of a tagged send or receive
 * @type: which of the three vectors is given
 * @msg_iov: kernel addresses
 * @msg_biov: pages
 * @msg_sgl: a list mapped for kfi_domain_dma_device()
 * @desc: a descriptor for each segment, or NULL
 * @iov_count: its segments
 * @addr: the peer
 * @tag: the message's tag
 * @ignore: bits of the tag that take no part in matching
 * @context: for the completion
 * @data: for the peer's completion, with %KFI_REMOTE_CQ_DATA
 */
struct kfi_msg_tagged {
	enum kfi_iov_type type;
	union {
		const struct kvec *msg_iov;
		const struct bio_vec *msg_biov;
		const struct scatterlist *msg_sgl;
	};
	void **desc;
	size_t iov_count;
	kfi_addr_t addr;
	u64 tag;
	u64 ignore;
	void *context;
	u64 data;
};

/**
 * kfi_tsend() - send a tagged message
 * @ep: a reliable datagram endpoint
 * @buf: the data
 * @len: its length
 * @desc: from kfi_mr_desc(), or NULL
 * @dest_addr: the peer
 * @tag: the message's tag
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send(), or -ENOSYS on a connection.
 */
ssize_t kfi_tsend(struct kfid_ep *ep, const void *buf, size_t len, void *desc,
		  kfi_addr_t dest_addr, u64 tag, void *context);

/**
 * kfi_tsendv() - send a tagged message gathered from kernel addresses
 * @ep: a reliable datagram endpoint
 * @iov: the segments
 * @desc: a descriptor for each, or NULL
 * @count: their number
 * @dest_addr: the peer
 * @tag: the message's tag
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_tsend().
 */
ssize_t kfi_tsendv(struct kfid_ep *ep, const struct kvec *iov, void **desc,
		   size_t count, kfi_addr_t dest_addr, u64 tag, void *context);

/**
 * kfi_tsendbv() - send a tagged message gathered from pages
 * @ep: a reliable datagram endpoint
 * @biov: the segments
 * @desc: a descriptor for each, or NULL
 * @count: their number
 * @dest_addr: the peer
 * @tag: the message's tag
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_tsend().
 */
ssize_t kfi_tsendbv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc,
		    size_t count, kfi_addr_t dest_addr, u64 tag, void *context);

/**
 * kfi_tsendsgl() - send a tagged message gathered from a scatterlist
 * @ep: a reliable datagram endpoint
 * @sgl: a list mapped for kfi_domain_dma_device()
 * @desc: ignored
 * @count: its mapped entries
 * @dest_addr: the peer
 * @tag: the message's tag
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_tsend().
 */
ssize_t kfi_tsendsgl(struct kfid_ep *ep, const struct scatterlist *sgl,
		     void **desc, size_t count, kfi_addr_t dest_addr, u64 tag,
		     void *context);

/**
 * kfi_tsendmsg() - send a tagged message, with flags
 * @ep: a reliable datagram endpoint
 * @msg: the message
 * @flags: as for kfi_sendmsg()
 *
 * Context: Any context.
 * Return: as kfi_tsend().
 */
ssize_t kfi_tsendmsg(struct kfid_ep *ep, const struct kfi_msg_tagged *msg,
		     u64 flags);

/**
 * kfi_tsenddata() - send a tagged message with remote CQ data
 * @ep: a reliable datagram endpoint
 * @buf: the data
 * @len: its length
 * @desc: from kfi_mr_desc(), or NULL
 * @data: for the peer's completion; bytes beyond cq_data_size are dropped
 * @dest_addr: the peer
 * @tag: the message's tag
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_tsend().
 */
ssize_t kfi_tsenddata(struct kfid_ep *ep, const void *buf, size_t len,
		      void *desc, u64 data, kfi_addr_t dest_addr, u64 tag,
		      void *context);

/**
 * kfi_tinject() - send a short tagged message, with no completion on success
 * @ep: a reliable datagram endpoint
 * @buf: the data, which is copied
 * @len: at most inject_size
 * @dest_addr: the peer
 * @tag: the message's tag
 *
 * Context: Any context.
 * Return: as kfi_tsend().
 */
ssize_t kfi_tinject(struct kfid_ep *ep, const void *buf, size_t len,
		    kfi_addr_t dest_addr, u64 tag);

/**
 * kfi_tinjectdata() - inject a tagged message with remote CQ data
 * @ep: a reliable datagram endpoint
 * @buf: the data, which is copied
 * @len: at most inject_size
 * @data: for the peer's completion; bytes beyond cq_data_size are dropped
 * @dest_addr: the peer
 * @tag: the message's tag
 *
 * Context: Any context.
 * Return: as kfi_tsend().
 */
ssize_t kfi_tinjectdata(struct kfid_ep *ep, const void *buf, size_t len,
			u64 data, kfi_addr_t dest_addr, u64 tag);

/**
 * kfi_trecv() - post a buffer for the next message with a matching tag
 * @ep: a reliable datagram endpoint
 * @buf: takes the data
 * @len: its length
 * @desc: from kfi_mr_desc(), or NULL
 * @src_addr: the peer, or %KFI_ADDR_UNSPEC for any
 * @tag: the message's tag
 * @ignore: bits of the tag that take no part in matching
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_tsend().
 */
ssize_t kfi_trecv(struct kfid_ep *ep, void *buf, size_t len, void *desc,
		  kfi_addr_t src_addr, u64 tag, u64 ignore, void *context);

/**
 * kfi_trecvv() - post a tagged receive that scatters to kernel addresses
 * @ep: a reliable datagram endpoint
 * @iov: the segments
 * @desc: a descriptor for each, or NULL
 * @count: their number
 * @src_addr: the peer, or %KFI_ADDR_UNSPEC for any
 * @tag: the message's tag
 * @ignore: bits of the tag that take no part in matching
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_tsend().
 */
ssize_t kfi_trecvv(struct kfid_ep *ep, const struct kvec *iov, void **desc,
		   size_t count, kfi_addr_t src_addr, u64 tag, u64 ignore,
		   void *context);

/**
 * kfi_trecvbv() - post a tagged receive that scatters to pages
 * @ep: a reliable datagram endpoint
 * @biov: the segments
 * @desc: a descriptor for each, or NULL
 * @count: their number
 * @src_addr: the peer, or %KFI_ADDR_UNSPEC for any
 * @tag: the message's tag
 * @ignore: bits of the tag that take no part in matching
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_tsend().
 */
ssize_t kfi_trecvbv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc,
		    size_t count, kfi_addr_t src_addr, u64 tag, u64 ignore,
		    void *context);

/**
 * kfi_trecvsgl() - post a tagged receive that scatters to a scatterlist
 * @ep: a reliable datagram endpoint
 * @sgl: a list mapped for kfi_domain_dma_device()
 * @desc: ignored
 * @count: its mapped entries
 * @src_addr: the peer, or %KFI_ADDR_UNSPEC for any
 * @tag: the message's tag
 * @ignore: bits of the tag that take no part in matching
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_tsend().
 */
ssize_t kfi_trecvsgl(struct kfid_ep *ep, const struct scatterlist *sgl,
		     void **desc, size_t count, kfi_addr_t src_addr, u64 tag,
		     u64 ignore, void *context);

/**
 * kfi_trecvmsg() - post a tagged receive, with flags
 * @ep: a reliable datagram endpoint
 * @msg: the buffer and the tag
 * @flags: any of %KFI_COMPLETION and %KFI_MORE
 *
 * Context: Any context.
 * Return: as kfi_tsend().
 */
ssize_t kfi_trecvmsg(struct kfid_ep *ep, const struct kfi_msg_tagged *msg,
		     u64 flags);

#endif /* _KFI_TAGGED_H */
