/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Endpoints, and the messages that they send and receive. */
#ifndef _KFI_ENDPOINT_H
#define _KFI_ENDPOINT_H

#include <kfabric.h>
#include <kfi_domain.h>
#include <kfi_eq.h>

/**
 * DOC: Transfers
 *
 * No transfer call sleeps, and each may be made from softirq, from a handler,
 * or with locks held. An operation that is accepted completes exactly once, unless
 * its endpoint is closed first. Transmits complete in the order in which they were
 * posted.
 *
 * Buffers are kmalloc, vmalloc or page memory, and may be empty. A flat buffer
 * is one segment however many pages it spans. Vectors and message structures
 * may be on the stack, and may be freed once the call returns.
 *
 * A receive into vmalloc memory of more pages than the queue has segments is
 * registered through the send queue. Post it before any send that the peer
 * takes only after its own has been received.
 *
 * An operation that wants a completion reserves an entry of its completion queue
 * until that is read. An unsignalled one (an inject, or one without %KFI_COMPLETION
 * under %KFI_SELECTIVE_COMPLETION) gives an entry only if it fails. It may keep its
 * send queue slot, and its buffer, until a later signalled one completes.
 *
 * %KFI_MORE may defer the doorbell until a post comes without it, or a post is
 * refused. An inject is never deferred.
 *
 * A reliable datagram endpoint needs no connection, completes transmits as their peers
 * answer, and outlives their failures.
 */

/**
 * struct kfid_ep - an endpoint, or a transmit or receive context
 * @fid: the object
 */
struct kfid_ep {
	struct kfid fid;
};

/**
 * struct kfid_pep - a listener
 * @fid: the object
 */
struct kfid_pep {
	struct kfid fid;
};

/**
 * struct kfid_stx - a shared transmit context
 * @fid: the object
 */
struct kfid_stx {
	struct kfid fid;
};

/* The level of kfi_setopt() and kfi_getopt(). */
enum {
	KFI_OPT_ENDPOINT,
};

/* Options, each a size_t. Extensions start at 0x100. */
enum {
	KFI_OPT_MIN_MULTI_RECV,	/* a multi-receive buffer with less left is released */
	KFI_OPT_CM_DATA_SIZE,	/* the most connection data; read only */
};

/**
 * struct kfi_msg - the arguments of a send or receive
 * @type: which of the three vectors is given
 * @msg_iov: kernel addresses
 * @msg_biov: pages
 * @msg_sgl: a list mapped for kfi_domain_dma_device()
 * @desc: a descriptor for each segment, or NULL
 * @iov_count: its segments
 * @addr: the peer; ignored on a connection
 * @context: for the completion
 * @data: for the peer's completion, with %KFI_REMOTE_CQ_DATA
 */
struct kfi_msg {
	enum kfi_iov_type type;
	union {
		const struct kvec *msg_iov;
		const struct bio_vec *msg_biov;
		const struct scatterlist *msg_sgl;
	};
	void **desc;
	size_t iov_count;
	kfi_addr_t addr;
	void *context;
	u64 data;
};

/**
 * kfi_endpoint() - open an endpoint
 * @domain: an open domain
 * @info: a result of kfi_getinfo(), or the info of the request to accept
 * @ep: set to the endpoint
 * @context: stored in its fid
 *
 * Context: Process context. May sleep.
 * Return: 0; -EINVAL if @info asks for more than the device has, or its request
 * has been answered; -KFI_EDOMAIN if it is of another NIC; -ENODEV or -ENOMEM.
 */
int kfi_endpoint(struct kfid_domain *domain, const struct kfi_info *info,
		 struct kfid_ep **ep, void *context);

/**
 * kfi_scalable_ep() - open an endpoint with many contexts
 * @domain: an open domain
 * @info: a result of kfi_getinfo()
 * @sep: set to the endpoint
 * @context: stored in its fid
 *
 * It is bound to its address vector and enabled before its contexts are opened.
 *
 * Context: Process context. May sleep.
 * Return: as kfi_endpoint(), or -ENOSYS from a provider without reliable
 * datagram endpoints.
 */
int kfi_scalable_ep(struct kfid_domain *domain, const struct kfi_info *info,
		    struct kfid_ep **sep, void *context);

/**
 * kfi_passive_ep() - open a listener
 * @fabric: an open fabric
 * @info: holds the address to listen on, and the attributes for its requests
 * @pep: set to the listener
 * @context: stored in its fid
 *
 * Context: Process context. May sleep.
 * Return: 0, -ENOSYS from a provider without connections, -EAFNOSUPPORT, -EINVAL
 * or -ENOMEM.
 */
int kfi_passive_ep(struct kfid_fabric *fabric, const struct kfi_info *info,
		   struct kfid_pep **pep, void *context);

/**
 * kfi_ep_bind() - attach an object to an endpoint that is not yet enabled
 * @ep: an endpoint
 * @fid: an event queue, completion queue, counter, shared receive context or
 *	address vector
 * @flags: for a completion queue %KFI_TRANSMIT, %KFI_RECV or both, perhaps with
 *	%KFI_SELECTIVE_COMPLETION; for a counter any of %KFI_SEND, %KFI_RECV,
 *	%KFI_READ and %KFI_WRITE; otherwise 0
 *
 * Context: Process context. May sleep.
 * Return: 0; -EINVAL if the role is taken or the object has none; -KFI_EDOMAIN,
 * -KFI_EBADFLAGS or -KFI_EOPBADSTATE.
 */
int kfi_ep_bind(struct kfid_ep *ep, struct kfid *fid, u64 flags);

/**
 * kfi_pep_bind() - give a listener its event queue
 * @pep: a listener
 * @fid: the queue
 * @flags: 0
 *
 * Context: Process context. May sleep.
 * Return: 0, -KFI_EBADFLAGS or -EINVAL.
 */
int kfi_pep_bind(struct kfid_pep *pep, struct kfid *fid, u64 flags);

/**
 * kfi_scalable_ep_bind() - attach an object to a scalable endpoint
 * @sep: a scalable endpoint
 * @fid: an address vector or event queue
 * @flags: 0
 *
 * Context: Process context. May sleep.
 * Return: as kfi_ep_bind(), or -ENOSYS on a connection.
 */
int kfi_scalable_ep_bind(struct kfid_ep *sep, struct kfid *fid, u64 flags);

/**
 * kfi_enable() - allocate an endpoint's queues, so that it takes receives
 * @ep: an endpoint
 *
 * Context: Process context. May sleep.
 * Return: 0; -KFI_ENOEQ, -KFI_ENOCQ or -KFI_ENOAV if it lacks that object;
 * -ENODEV or -ENOMEM.
 */
int kfi_enable(struct kfid_ep *ep);

/**
 * kfi_tx_context() - open a transmit context of a scalable endpoint
 * @sep: an enabled scalable endpoint
 * @index: which context
 * @attr: its attributes, or NULL for the endpoint's
 * @ep: set to the context
 * @context: stored in its fid
 *
 * Context: Process context. May sleep.
 * Return: 0; -EADDRINUSE if that context is open; -EINVAL if there is no such
 * index, or @attr asks for too much; -KFI_EOPBADSTATE before @sep is enabled;
 * -ENOSYS on a connection; or -ENOMEM.
 */
int kfi_tx_context(struct kfid_ep *sep, int index,
		   const struct kfi_tx_attr *attr, struct kfid_ep **ep,
		   void *context);

/**
 * kfi_rx_context() - open a receive context of a scalable endpoint
 * @sep: an enabled scalable endpoint
 * @index: which context
 * @attr: its attributes, or NULL for the endpoint's
 * @ep: set to the context
 * @context: stored in its fid
 *
 * Context: Process context. May sleep.
 * Return: as kfi_tx_context().
 */
int kfi_rx_context(struct kfid_ep *sep, int index,
		   const struct kfi_rx_attr *attr, struct kfid_ep **ep,
		   void *context);

/**
 * kfi_srx_context() - open a shared receive queue (SRQ)
 * @domain: an open domain
 * @attr: its size and segment limit
 * @ep: set to the context
 * @context: stored in its fid
 *
 * A receive completes on the completion queue of the endpoint that its message came
 * to; that queue grows to hold the entries. It counts against the context's size until
 * its entry is read. Receives stay posted when a connection stops.
 *
 * Context: Process context. May sleep.
 * Return: 0; -EOPNOTSUPP if the device has none, or -ENOSYS if the provider has
 * none; -EINVAL, -ENODEV or -ENOMEM.
 */
int kfi_srx_context(struct kfid_domain *domain, const struct kfi_rx_attr *attr,
		    struct kfid_ep **ep, void *context);

/**
 * kfi_cancel() - cancel a receive, which then completes with %ECANCELED
 * @fid: a reliable datagram endpoint or receive context
 * @context: the receive's context
 *
 * Context: Any context.
 * Return: 0, -ENOENT if no such receive is posted, -KFI_EOPBADSTATE before @fid
 * is enabled, or -ENOSYS on a connection.
 */
ssize_t kfi_cancel(kfid_t fid, void *context);

/**
 * kfi_setopt() - set an option
 * @fid: an endpoint
 * @level: %KFI_OPT_ENDPOINT
 * @name: a ``KFI_OPT_`` value
 * @value: points to a ``size_t``
 * @len: the size of that
 *
 * Context: Process context. May sleep.
 * Return: 0, -ENOPROTOOPT, -KFI_ETOOSMALL, -KFI_EOPBADSTATE or -EINVAL.
 */
int kfi_setopt(kfid_t fid, int level, int name, const void *value, size_t len);

/**
 * kfi_getopt() - read an option
 * @fid: an endpoint or listener
 * @level: %KFI_OPT_ENDPOINT
 * @name: a ``KFI_OPT_`` value
 * @value: takes a ``size_t``
 * @len: the size of @value; set to the option's size
 *
 * Context: Process context. May sleep.
 * Return: 0, -ENOPROTOOPT or -KFI_ETOOSMALL.
 */
int kfi_getopt(kfid_t fid, int level, int name, void *value, size_t *len);

/**
 * kfi_send() - send a message
 * @ep: a connected endpoint
 * @buf: the data
 * @len: its length
 * @desc: from kfi_mr_desc(), or NULL
 * @dest_addr: the peer; ignored on a connection
 * @context: for the completion
 *
 * Context: Any context.
 * Return: 0; -EAGAIN while a queue is full; -KFI_EOPBADSTATE before the
 * endpoint is enabled; -ENOTCONN while it is not connected, or -ENODEV once its
 * device is gone; -EINVAL for too many segments; -EMSGSIZE for more than it can
 * carry; -EFAULT for a bad address; -EOPNOTSUPP if it lacks the capability.
 */
ssize_t kfi_send(struct kfid_ep *ep, const void *buf, size_t len, void *desc,
		 kfi_addr_t dest_addr, void *context);

/**
 * kfi_sendv() - send a message gathered from kernel addresses
 * @ep: a connected endpoint
 * @iov: the segments
 * @desc: a descriptor for each, or NULL
 * @count: their number
 * @dest_addr: the peer; ignored on a connection
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send().
 */
ssize_t kfi_sendv(struct kfid_ep *ep, const struct kvec *iov, void **desc,
		  size_t count, kfi_addr_t dest_addr, void *context);

/**
 * kfi_sendbv() - send a message gathered from pages
 * @ep: a connected endpoint
 * @biov: the segments
 * @desc: a descriptor for each, or NULL
 * @count: their number
 * @dest_addr: the peer; ignored on a connection
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send().
 */
ssize_t kfi_sendbv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc,
		   size_t count, kfi_addr_t dest_addr, void *context);

/**
 * kfi_sendsgl() - send a message gathered from a scatterlist
 * @ep: a connected endpoint
 * @sgl: a list mapped for kfi_domain_dma_device()
 * @desc: ignored
 * @count: its mapped entries
 * @dest_addr: the peer; ignored on a connection
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send().
 */
ssize_t kfi_sendsgl(struct kfid_ep *ep, const struct scatterlist *sgl,
		    void **desc, size_t count, kfi_addr_t dest_addr,
		    void *context);

/**
 * kfi_sendmsg() - send a message, with flags
 * @ep: a connected endpoint
 * @msg: the message
 * @flags: any of %KFI_COMPLETION, %KFI_MORE, %KFI_FENCE, %KFI_INJECT and
 *	%KFI_REMOTE_CQ_DATA, and a completion level
 *
 * Context: Any context.
 * Return: as kfi_send(), or -KFI_EBADFLAGS.
 */
ssize_t kfi_sendmsg(struct kfid_ep *ep, const struct kfi_msg *msg, u64 flags);

/**
 * kfi_senddata() - send a message with remote CQ data
 * @ep: a connected endpoint
 * @buf: the data
 * @len: its length
 * @desc: from kfi_mr_desc(), or NULL
 * @data: for the peer's completion; bytes beyond cq_data_size are dropped
 * @dest_addr: the peer; ignored on a connection
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_send(); -EOPNOTSUPP where cq_data_size is 0.
 */
ssize_t kfi_senddata(struct kfid_ep *ep, const void *buf, size_t len,
		     void *desc, u64 data, kfi_addr_t dest_addr, void *context);

/**
 * kfi_inject() - send a short message, with no completion on success
 * @ep: a connected endpoint
 * @buf: the data, which is copied
 * @len: at most inject_size
 * @dest_addr: the peer; ignored on a connection
 *
 * Context: Any context.
 * Return: as kfi_send().
 */
ssize_t kfi_inject(struct kfid_ep *ep, const void *buf, size_t len,
		   kfi_addr_t dest_addr);

/**
 * kfi_injectdata() - inject a message with remote CQ data
 * @ep: a connected endpoint
 * @buf: the data, which is copied
 * @len: at most inject_size
 * @data: for the peer's completion; bytes beyond cq_data_size are dropped
 * @dest_addr: the peer; ignored on a connection
 *
 * Context: Any context.
 * Return: as kfi_senddata().
 */
ssize_t kfi_injectdata(struct kfid_ep *ep, const void *buf, size_t len,
		       u64 data, kfi_addr_t dest_addr);

/**
 * kfi_recv() - post a buffer for the next message
 * @ep: an enabled endpoint, or a shared receive context
 * @buf: takes the data
 * @len: its length
 * @desc: from kfi_mr_desc(), or NULL
 * @src_addr: the peer; ignored on a connection
 * @context: for the completion
 *
 * On a connection, a message that is too long for its buffer fails the receive
 * with %EMSGSIZE, and the connection with it.
 *
 * Context: Any context.
 * Return: as kfi_send(), but -ENOTCONN only once the connection has stopped.
 * Before it is established, a buffer that must be registered gives -EMSGSIZE.
 */
ssize_t kfi_recv(struct kfid_ep *ep, void *buf, size_t len, void *desc,
		 kfi_addr_t src_addr, void *context);

/**
 * kfi_recvv() - post a receive that scatters to kernel addresses
 * @ep: an enabled endpoint, or a shared receive context
 * @iov: the segments
 * @desc: a descriptor for each, or NULL
 * @count: their number
 * @src_addr: the peer; ignored on a connection
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_recv().
 */
ssize_t kfi_recvv(struct kfid_ep *ep, const struct kvec *iov, void **desc,
		  size_t count, kfi_addr_t src_addr, void *context);

/**
 * kfi_recvbv() - post a receive that scatters to pages
 * @ep: an enabled endpoint, or a shared receive context
 * @biov: the segments
 * @desc: a descriptor for each, or NULL
 * @count: their number
 * @src_addr: the peer; ignored on a connection
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_recv().
 */
ssize_t kfi_recvbv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc,
		   size_t count, kfi_addr_t src_addr, void *context);

/**
 * kfi_recvsgl() - post a receive that scatters to a scatterlist
 * @ep: an enabled endpoint, or a shared receive context
 * @sgl: a list mapped for kfi_domain_dma_device()
 * @desc: ignored
 * @count: its mapped entries
 * @src_addr: the peer; ignored on a connection
 * @context: for the completion
 *
 * Context: Any context.
 * Return: as kfi_recv().
 */
ssize_t kfi_recvsgl(struct kfid_ep *ep, const struct scatterlist *sgl,
		    void **desc, size_t count, kfi_addr_t src_addr,
		    void *context);

/**
 * kfi_recvmsg() - post a receive, with flags
 * @ep: an enabled endpoint, or a shared receive context
 * @msg: the buffer
 * @flags: any of %KFI_COMPLETION, %KFI_MORE and %KFI_MULTI_RECV
 *
 * Context: Any context.
 * Return: as kfi_recv(), or -KFI_EBADFLAGS.
 */
ssize_t kfi_recvmsg(struct kfid_ep *ep, const struct kfi_msg *msg, u64 flags);

#endif /* _KFI_ENDPOINT_H */
