/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Endpoints, from a post to its completion. Part of the provider API. */
#ifndef _KFI_PROV_EP_H
#define _KFI_PROV_EP_H

#include <linux/socket.h>
#include <kfi_atomic.h>
#include <kfi_cm_ext.h>
#include <kfi_prov_buf.h>
#include <kfi_prov_device.h>
#include <kfi_rdm.h>
#include <kfi_rma.h>

struct kfi_av;
struct kfi_mr;

/*
 * Further bits of &kfi_pending.flags, which no consumer sees. Bit 59 is the core's
 * own, and kfi_storage.h has 54 and 60 to 62.
 */
#define KFI_OP_INTERNAL		BIT_ULL(46)	/* the core's own, or part of a larger one */
#define KFI_OP_LAZY		BIT_ULL(53)	/* signalled, but may wait some milliseconds */
#define KFI_OP_UNSOLICITED	BIT_ULL(55)	/* see kfi_ep_reserve_entry() */
#define KFI_OP_COMPLETION	BIT_ULL(56)	/* success gives a CQ entry */
#define KFI_OP_SIGNALED		BIT_ULL(57)	/* must complete without waiting for later ones */
#define KFI_OP_SEND_WITH_INV	BIT_ULL(58)	/* a send that invalidates the peer's key */

/**
 * struct kfi_pending - what a provider keeps of an operation, to complete it with
 * @context: the consumer's context
 * @flags: the kind of operation as its completion will show it, the consumer's
 *	operation flags, and ``KFI_OP_`` bits
 * @mr: the region of a registration or invalidation
 * @trace_id: pairs its post with its completion in traces
 */
struct kfi_pending {
	void *context;
	u64 flags;
	struct kfi_mr *mr;
	u32 trace_id;
};

/**
 * struct kfi_xfer - an operation, checked and ready to post
 * @op: to be copied, and handed to kfi_ep_complete()
 * @buf: the local buffer, within the endpoint's limits. For an atomic it takes
 *	the old value, and may be empty.
 * @data: remote CQ data, or the operand of an atomic
 * @compare: the value that a compare-and-swap expects
 * @ignore: for a tagged receive, the bits that take no part in matching
 * @ranges: for a read or write of several remote ranges, its arguments
 * @mrs: for a send, regions to register before it
 * @addr: the remote address
 * @key: the remote key, or the one to invalidate
 * @tag: the tag
 * @peer: on a datagram endpoint, the peer's handle as the consumer gave it
 * @atomic_op: %KFI_SUM or %KFI_CSWAP; or %KFI_ATOMIC_WRITE, which is an inject of @buf
 * @mr_count: the number of @mrs, at most half the queue's size. Take the send and a
 *	kfi_xfer_registration() for each, or none of them.
 */
struct kfi_xfer {
	struct kfi_pending op;
	struct kfi_buf buf;
	u64 data;
	union {
		u64 compare;
		u64 ignore;
		const struct kfi_msg_rma *ranges;
		struct kfid_mr *const *mrs;
	};
	u64 addr;
	union {
		u64 key;
		u64 tag;
	};
	kfi_addr_t peer;
	enum kfi_op atomic_op;
	u32 mr_count;
};

/**
 * struct kfi_flat_xfer - a send, write or receive of one buffer that has a descriptor
 * @context: as in &struct kfi_pending, which has no region and no trace_id
 * @flags: likewise. Of the consumer's, only %KFI_MORE and those that ask for a completion.
 * @buf: the buffer
 * @mr: its descriptor, which need not cover it
 * @addr: for a write, the remote address
 * @key: for a write the remote key, and for a send the one to invalidate
 * @len: the buffer's length, within the endpoint's limit and not 0
 * @reg: for a send, NULL or a region to register before it, which needs no completion
 * @payload: for a send with %KFI_OP_SIGNALED, NULL or a second segment, which is not empty
 */
struct kfi_flat_xfer {
	void *context;
	u64 flags;
	const void *buf;
	struct kfi_mr *mr;
	u64 addr;
	u32 key;
	u32 len;
	struct kfi_mr *reg;
	const struct bio_vec *payload;
};

/**
 * struct kfi_datagram_result - what only a datagram's receive has to tell
 * @buf: where the message begins in a multi-receive buffer
 * @tag: its tag
 * @olen: its bytes that did not fit
 * @source: the sender's handle plus 1, or 0
 */
struct kfi_datagram_result {
	void *buf;
	u64 tag;
	u32 olen;
	u32 source;
};

/**
 * struct kfi_result - the status of a completed operation
 * @err: 0, or a positive errno
 * @prov_errno: the provider's own code for the error
 * @len: bytes received
 * @flags: for a receive, any of %KFI_REMOTE_CQ_DATA, %KFI_REMOTE_INVALIDATE,
 *	and %KFI_REMOTE_WRITE or %KFI_REMOTE_READ for a peer's access of a region
 * @data: the remote CQ data or the invalidated key
 * @datagram: more about a datagram
 */
struct kfi_result {
	int err;
	int prov_errno;
	size_t len;
	u64 flags;
	u64 data;
	struct kfi_datagram_result datagram;
};

/**
 * struct kfi_ep_queue - the send queue or the receive queue of an endpoint
 * @size: operations that it holds
 * @iov_limit: segments of one operation
 * @high_water: the most operations that it has held; the provider sets this
 * @errors_read: of the send queue, the error entries that the consumer has read
 * @has_cq: a completion queue is bound to it
 */
struct kfi_ep_queue {
	u32 size;
	u32 iov_limit;
	u32 high_water;
	u32 errors_read;
	bool has_cq;
};

/**
 * enum kfi_ep_state - an endpoint's life, which only goes forward
 * @KFI_EP_NEW: being set up
 * @KFI_EP_ENABLED: takes receives; a datagram endpoint takes all operations
 * @KFI_EP_CONNECTING: connect or accept was called
 * @KFI_EP_CONNECTED: takes all operations
 * @KFI_EP_STOPPING: failed, shut down or closed; its queues are being flushed
 * @KFI_EP_STOPPED: can only be closed
 */
enum kfi_ep_state {
	KFI_EP_NEW,
	KFI_EP_ENABLED,
	KFI_EP_CONNECTING,
	KFI_EP_CONNECTED,
	KFI_EP_STOPPING,
	KFI_EP_STOPPED,
};

/* The value of &kfi_ep_options.rnr_retry that sets no limit. */
#define KFI_RNR_RETRY_FOR_EVER 7

/**
 * struct kfi_ep_options - a connection's settings; see &enum kfi_ext_option
 * @connect_timeout: %KFI_OPT_CONNECT_TIMEOUT
 * @read_depth_out: %KFI_OPT_READ_DEPTH_OUT; the provider lowers it to what is agreed
 * @read_depth_in: %KFI_OPT_READ_DEPTH_IN; likewise
 * @rnr_retry: %KFI_OPT_RNR_RETRY
 * @resolve_events: %KFI_OPT_RESOLVE_EVENTS
 * @internal_mrs: %KFI_OPT_LOCAL_REGIONS
 * @internal_mr_pages: %KFI_OPT_LOCAL_REGION_PAGES
 * @reserved_port: %KFI_OPT_RESERVED_PORT
 * @retry_count: %KFI_OPT_RETRY_COUNT
 * @ack_timeout: %KFI_OPT_ACK_TIMEOUT
 */
struct kfi_ep_options {
	size_t connect_timeout;
	size_t read_depth_out;
	size_t read_depth_in;
	size_t rnr_retry;
	size_t resolve_events;
	size_t internal_mrs;
	size_t internal_mr_pages;
	size_t reserved_port;
	size_t retry_count;
	size_t ack_timeout;
};

/**
 * struct kfi_psk - an external pre-shared key for TLS 1.3, which serves one connection
 * @identity: its name in the handshake
 * @key: the key, for SHA-256
 */
struct kfi_psk {
	char identity[40];
	u8 key[32];
};

/**
 * struct kfi_ep - an endpoint, a context of a scalable one, or a shared receive context
 * @pub: what the consumer sees; its class tells which of those it is
 * @domain: its domain
 * @state: changes at any time, so use READ_ONCE()
 * @passive: it was made from a connection request
 * @closing: the consumer is closing it, and gets no more completions
 * @caps: its capabilities; none for a scalable endpoint
 * @tx: the send queue
 * @rx: the receive queue
 * @inject_size: the longest inject
 * @tos: the type of service for its packets, or -1
 * @index: of a context, its number
 * @parent: of a context, its scalable endpoint
 * @srx: the bound shared receive context, or NULL
 * @av: the bound address vector, or NULL
 * @options: its settings
 * @local: its address; the provider fills in what the consumer left open
 * @peer: its peer's address
 * @psk: Only with &kfi_provider.tls. If it is set when the connect or accept operation
 *	comes, all that follows the connection data must be encrypted with it.
 *
 * The provider writes only where that is said.
 */
struct kfi_ep {
	struct kfid_ep pub;
	struct kfi_domain *domain;
	enum kfi_ep_state state;
	bool passive;
	bool closing;
	u64 caps;
	struct kfi_ep_queue tx;
	struct kfi_ep_queue rx;
	size_t inject_size;
	int tos;
	u32 index;
	struct kfi_ep *parent;
	struct kfi_ep *srx;
	struct kfi_av *av;
	struct kfi_ep_options options;
	struct sockaddr_storage local;
	struct sockaddr_storage peer;
	const struct kfi_psk *psk;
};

/**
 * struct kfi_ep_status - what only the provider knows of an endpoint
 * @qp_num: the number of its queue pair, or 0
 * @tx_used: operations in the send queue
 * @rx_used: operations in the receive queue
 */
struct kfi_ep_status {
	u32 qp_num;
	u32 tx_used;
	u32 rx_used;
};

/**
 * struct kfi_option - an option of level %KFI_OPT_ENDPOINT
 * @value: where it is kept; NULL if the endpoint has no such option
 * @min: its least value
 * @max: its greatest value
 * @until: the last state in which it can be set
 */
struct kfi_option {
	size_t *value;
	size_t min;
	size_t max;
	enum kfi_ep_state until;
};

/**
 * struct kfi_ep_ops - operations of endpoints, or of shared receive contexts
 * @size: Required. The size of the provider's structure.
 * @init: Set up locks and lists, and copy what is needed of @info, which holds the
 *	endpoint's capabilities and its transmit, receive, endpoint and domain
 *	attributes. May sleep.
 * @enable: Required. Allocate all that posts need. May sleep. Return 0, or an errno,
 *	after which it may be called again.
 * @connect: Required with listeners. Begin to connect to @ep->peer, and return 0
 *	or an errno. May sleep, but not for the peer. Bind through
 *	kfi_ep_bind_source(). Call kfi_ep_connected() or kfi_ep_fail() in the end.
 * @accept: Required with listeners. Accept a request given to kfi_pep_request(),
 *	on the same terms. The request is the provider's again, whatever the result.
 * @transmit: Required of endpoints. Post a send, read, write, atomic, registration
 *	or invalidation, as the flags say. Any context. Return 0 and complete it
 *	exactly once; or refuse it, with -ENOTCONN once @stop has begun.
 * @receive: Required. Post a receive, on the same terms.
 * @transmit_flat: A short path for the commonest sends and writes of a connection. Return
 *	true as @transmit returns 0; or false, with nothing done, to have @transmit called.
 *	If the operation lacks %KFI_OP_SIGNALED and succeeds, it needs no kfi_ep_complete().
 * @receive_flat: The same for @receive. Each needs its kfi_ep_complete().
 * @submit: Start what %KFI_MORE deferred. Any context.
 * @push: As @submit, but may sleep. Without it, @submit serves.
 * @poll: Complete what the device has finished, call kfi_ep_notify(), and keep its
 *	interrupts off while such calls go on. For an enabled endpoint, in any later
 *	state. Process context; must not sleep.
 * @cancel: As kfi_cancel(), for an enabled endpoint. Any context.
 * @stop: Required. Called exactly once, in any state, after kfi_ep_fail() or in
 *	kfi_close(). Stop all DMA and complete every operation. May sleep, but not
 *	for the peer.
 * @release: Free what @init and @enable allocated, after @stop and the last
 *	kfi_ep_put(). May sleep.
 * @status: Describe the queues, in any state. Must not sleep.
 * @rdm_query: As kfi_rdm_query(), for an enabled endpoint. Any context.
 * @find_option: Return a ``size_t`` option that the core does not know.
 * @set_option: As kfi_setopt(), for any other option. Never overlaps @enable. May sleep.
 *
 * The core keeps @enable, @connect, @accept and @stop from overlapping, and their
 * allocations from starting I/O. In a layered provider they may open and close
 * objects of the lower one.
 */
struct kfi_ep_ops {
	size_t size;
	void (*init)(struct kfi_ep *ep, const struct kfi_info *info);
	int (*enable)(struct kfi_ep *ep);
	int (*connect)(struct kfi_ep *ep, const void *data, size_t len);
	int (*accept)(struct kfi_ep *ep, void *request, const void *data, size_t len);
	int (*transmit)(struct kfi_ep *ep, const struct kfi_xfer *xfer);
	int (*receive)(struct kfi_ep *ep, const struct kfi_xfer *xfer);
	bool (*transmit_flat)(struct kfi_ep *ep, const struct kfi_flat_xfer *xfer);
	bool (*receive_flat)(struct kfi_ep *ep, const struct kfi_flat_xfer *xfer);
	void (*submit)(struct kfi_ep *ep);
	void (*push)(struct kfi_ep *ep);
	void (*poll)(struct kfi_ep *ep);
	int (*cancel)(struct kfi_ep *ep, void *context);
	void (*stop)(struct kfi_ep *ep);
	void (*release)(struct kfi_ep *ep);
	void (*status)(struct kfi_ep *ep, struct kfi_ep_status *status);
	void (*rdm_query)(struct kfi_ep *ep, struct kfi_rdm_status *status);
	struct kfi_option (*find_option)(struct kfi_ep *ep, int name);
	int (*set_option)(struct kfi_ep *ep, int name, const void *value, size_t len);
};

/**
 * kfi_ep_get() - keep an endpoint's structure, and its domain's, past kfi_close()
 * @ep: an endpoint
 *
 * Context: Any context.
 */
void kfi_ep_get(struct kfi_ep *ep);

/**
 * kfi_ep_put() - undo kfi_ep_get()
 * @ep: the endpoint
 *
 * Context: Process context. May sleep.
 */
void kfi_ep_put(struct kfi_ep *ep);

/**
 * kfi_ep_is_stopping() - ask whether an endpoint has failed, or is being closed
 * @ep: an endpoint
 *
 * Context: Any context.
 * Return: true from just before its stop operation on.
 */
static inline bool kfi_ep_is_stopping(const struct kfi_ep *ep)
{
	return READ_ONCE(ep->state) >= KFI_EP_STOPPING;
}

/**
 * kfi_ep_check_remote() - check a transmit against the terms of a connection
 * @ep: a connected endpoint
 * @xfer: the operation
 *
 * Context: Any context.
 * Return: 0, -EINVAL for a key beyond 32 bits, or -EOPNOTSUPP for a read or
 * atomic where the agreed read depth is 0.
 */
static inline int kfi_ep_check_remote(const struct kfi_ep *ep, const struct kfi_xfer *xfer)
{
	if (unlikely(xfer->key > U32_MAX))
		return -EINVAL;
	if ((xfer->op.flags & (KFI_READ | KFI_ATOMIC)) && !ep->options.read_depth_out)
		return -EOPNOTSUPP;
	return 0;
}

/**
 * kfi_srx_flush_error() - the error of the receives that a stopping context flushes
 * @srx: a shared receive context, in its stop operation
 *
 * Context: Any context.
 * Return: a positive errno.
 */
static inline int kfi_srx_flush_error(const struct kfi_ep *srx)
{
	return READ_ONCE(srx->domain->device->gone) ? ENODEV : ECANCELED;
}

/**
 * kfi_ep_complete() - complete an operation
 * @ep: its endpoint. For a shared receive, the endpoint that the message came
 *	to, or the shared context itself when that stops.
 * @op: the copy made when it was posted
 * @result: its status
 *
 * Free the operation's slot first, as the consumer may see the entry and post again
 * at once. This wakes those who wait for a bound counter or for @op's region. Those
 * who wait for the completion queue, and its handler, need kfi_ep_notify() or
 * kfi_ep_notify_later(); the core itself sees to that after the stop operation.
 *
 * Context: Any context, also within the post.
 */
void kfi_ep_complete(struct kfi_ep *ep, const struct kfi_pending *op,
		     const struct kfi_result *result);

/**
 * kfi_ep_notify() - wake readers and run handlers after a batch of completions
 * @ep: the endpoint that they were for
 *
 * Context: Bottom halves disabled and interrupts enabled; not within a post, and
 * with no lock held that a post takes.
 */
void kfi_ep_notify(struct kfi_ep *ep);

/**
 * kfi_ep_notify_later() - as kfi_ep_notify(), but handlers run on a worker
 * @ep: the endpoint that has new completions
 *
 * Context: Any context.
 */
void kfi_ep_notify_later(struct kfi_ep *ep);

/**
 * kfi_ep_reserve_entry() - reserve a receive completion that no post stands for
 * @ep: an enabled endpoint, whose device has unsolicited_entries
 *
 * For a message that does not release its multi-receive buffer, and for a peer's access
 * that uses no receive. Complete it without %KFI_OP_COMPLETION, and with
 * %KFI_OP_UNSOLICITED if success is to give an entry; or call kfi_ep_unreserve_entry().
 *
 * Context: Any context.
 * Return: false until the consumer has read more entries.
 */
bool kfi_ep_reserve_entry(struct kfi_ep *ep);

/**
 * kfi_ep_unreserve_entry() - undo kfi_ep_reserve_entry()
 * @ep: the same endpoint
 *
 * Context: Any context.
 */
void kfi_ep_unreserve_entry(struct kfi_ep *ep);

/**
 * kfi_ep_release_buffer() - complete a multi-receive buffer without a message
 * @ep: its endpoint
 * @op: the copy made when it was posted
 *
 * In place of kfi_ep_complete(). The entry has %KFI_MULTI_RECV as its only
 * flag, and is not counted.
 *
 * Context: Any context.
 */
void kfi_ep_release_buffer(struct kfi_ep *ep, const struct kfi_pending *op);

/**
 * kfi_ep_cpu() - the CPU near which an endpoint's completions are wanted
 * @ep: an endpoint that is enabled, or in its enable operation
 *
 * Context: Any context.
 * Return: a CPU number, or -1 for any.
 */
int kfi_ep_cpu(struct kfi_ep *ep);

/**
 * struct kfi_failure - why an endpoint stops
 * @err: a positive errno
 * @prov_errno: the provider's own code
 * @error_event: an established connection gets an error event before its shutdown
 * @data: the peer's data, for a rejection
 * @len: its length
 */
struct kfi_failure {
	int err;
	int prov_errno;
	bool error_event;
	const void *data;
	size_t len;
};

/**
 * kfi_ep_fail() - stop an endpoint
 * @ep: an endpoint in any state
 * @failure: the cause; only the first one counts
 *
 * The core calls the stop operation on a worker, and then tells the consumer. An
 * operation that completes with an error does not stop its endpoint by itself.
 *
 * Context: Any context.
 */
void kfi_ep_fail(struct kfi_ep *ep, const struct kfi_failure *failure);

/**
 * kfi_ep_count_access() - count a peer's read or write that the provider has served
 * @ep: the target's endpoint
 * @access: %KFI_REMOTE_READ or %KFI_REMOTE_WRITE
 * @len: the bytes that it moved
 *
 * If it also gives a completion, set %KFI_RMA in the result's flags, so that it does not
 * count again as a receive.
 *
 * Context: Any context.
 */
void kfi_ep_count_access(struct kfi_ep *ep, u64 access, size_t len);

/**
 * kfi_ep_count_protocol_error() - count a peer that sent something malformed
 * @ep: its endpoint
 *
 * Context: Any context.
 */
void kfi_ep_count_protocol_error(struct kfi_ep *ep);

#endif /* _KFI_PROV_EP_H */
