/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Extension: connections with flow control, receive buffers and keep-alive. */
#ifndef _KFI_CHANNEL_H
#define _KFI_CHANNEL_H

#include <linux/list.h>
#include <linux/socket.h>
#include <kfi_budget.h>
#include <kfi_rma.h>
#include <kfi_storage.h>

/**
 * DOC: Channels
 *
 * A channel is a connected endpoint on which no message is sent before the
 * peer has posted a buffer for it. Messages arrive whole and in order.
 *
 * To send, take a buffer with kfi_channel_get_buffer(), fill it, and pass it to
 * kfi_channel_post(); kfi_channel_send() does the three for a message that is
 * to be copied. Whatever gives -EAGAIN is followed by the resume callback, or
 * by the ended callback.
 *
 * Callbacks run with bottom halves off and must not sleep. Those of one
 * channel, and of channels that share a pool, never overlap, and never run
 * inside a call that is marked "any context". They may make any such call.
 */

struct key;
struct kfi_channel;
struct kfi_channel_listener;
struct kfi_pool;

/*
 * Bytes ahead of the consumer's in each buffer. A buffer is physically
 * contiguous, and if it is longer than a page its header starts on one.
 */
#define KFI_CHANNEL_HEADER_SIZE		16
/* Bytes of the consumer's connection data, in each direction. */
#define KFI_CHANNEL_DATA_MAX		32
/* The most that msg_size, window and iov_limit may be. */
#define KFI_CHANNEL_MSG_MAX		(1024 * 1024)
#define KFI_CHANNEL_WINDOW_MAX		16384
#define KFI_CHANNEL_IOV_MAX		16
/* Buffers that a channel needs beside its window: two for control, one to send. */
#define KFI_CHANNEL_EXTRA_BUFFERS	3

/*
 * A flag of a send: its callback may wait for the peer's next message, for up to 40 ms. On
 * tcp that saves a packet for the acknowledgment.
 */
#define KFI_DELAYED_ACK			BIT_ULL(53)

/**
 * struct kfi_channel_msg - a received message
 * @data: its bytes, aligned to 16
 * @len: how many they are
 * @invalidated: the peer's send invalidated @key; see kfi_mr_invalidated()
 * @key: that key
 * @link: the consumer's, while it keeps the message
 */
struct kfi_channel_msg {
	void *data;
	size_t len;
	bool invalidated;
	u64 key;
	struct list_head link;
};

/**
 * struct kfi_channel_buf - a mapped buffer to build a message in
 * @data: where the message goes, aligned to 16. It holds old messages, perhaps
 *	of other peers, so write every byte that is sent.
 * @size: the longest message
 */
struct kfi_channel_buf {
	void *data;
	size_t size;
};

/**
 * struct kfi_channel_op - a completion callback for one operation
 * @done: the callback, with 0 or a negative errno. It runs exactly once for an
 *	accepted operation, in the order of posting, and before the ended
 *	callback. All earlier operations have then completed too.
 * @link: private
 * @seq: private
 *
 * Embed it in the request that the operation belongs to.
 */
struct kfi_channel_op {
	void (*done)(struct kfi_channel_op *op, int err);
	struct list_head link;
	u32 seq;
};

/**
 * struct kfi_channel_ops - a consumer's callbacks; only @message is required
 * @connected: Sending may begin. Comes before the first message.
 * @message: A message arrived. Return false to give its buffer back, or true to
 *	keep it until kfi_channel_release(), which may come before the return. A
 *	kept message costs the peer one credit.
 * @resume: A call that gave -EAGAIN is worth making again.
 * @batch_end: No more @message, @resume or &kfi_channel_op.done calls are ready
 *	now, so send what was gathered. kfi_channel_flush() follows by itself.
 * @ended: The connection failed or was shut down, and every operation has
 *	completed. The last callback, made exactly once. @cause is as
 *	kfi_channel_cause() gives.
 *
 * Each gets &kfi_channel_attr.context.
 */
struct kfi_channel_ops {
	void (*connected)(struct kfi_channel *chan, void *context);
	bool (*message)(struct kfi_channel *chan, struct kfi_channel_msg *msg,
			void *context);
	void (*resume)(struct kfi_channel *chan, void *context);
	void (*batch_end)(struct kfi_channel *chan, void *context);
	void (*ended)(struct kfi_channel *chan, int cause, void *context);
};

/**
 * struct kfi_channel_attr - one side's settings; 0 or NULL means the default
 * @ops: the callbacks; required, and used until the channel is closed
 * @context: passed to them
 * @pool: where buffers come from. Default: the channel has its own.
 * @msg_size: the longest message; the smaller of the two sides' holds. Default
 *	4080, which fills a page. With @pool, the pool's is used.
 * @window: the most messages that the peer may have sent and this side not yet
 *	released. Default 64.
 * @min_window: the part of @window that is always reserved; the rest follows
 *	demand. Default 2 with @pool, and otherwise all of it.
 * @send_buffers: the most send buffers in use at once, up to @tx_depth. Default 30.
 *	With @pool or @min_window one is reserved, and the rest follow demand.
 * @tx_depth: the most sends, reads, writes, registrations and invalidations in
 *	progress. Control messages have two slots of their own. Default 30.
 * @iov_limit: segments of a read or write, or of a send with its buffer
 *	counted as one. Default 1.
 * @read_depth: RDMA reads that this side puts on the wire at once, if the device
 *	and the peer allow as many. Default: it makes none.
 * @serve_depth: RDMA reads that this side serves at once. Default 16, or the
 *	device's limit.
 * @local_regions: with @read_depth, %KFI_OPT_LOCAL_REGIONS. Default: the
 *	provider's.
 * @local_region_pages: %KFI_OPT_LOCAL_REGION_PAGES, if the device allows as many
 * @connect_timeout_ms: %KFI_OPT_CONNECT_TIMEOUT
 * @keepalive_ms: a peer that is silent for this long, though asked, is cut off.
 *	Default 15000.
 * @no_rnr_retry: a send that finds no buffer here fails at once, as on iWARP
 * @reserved_port: connect from a port below 1024; see %KFI_OPT_RESERVED_PORT
 * @flags: %KFI_AFFINITY to use @cpu
 * @cpu: without @pool, where completions are handled
 * @data: connection data for the peer
 * @data_len: its length, at most %KFI_CHANNEL_DATA_MAX
 * @budget: without @pool, charged for the buffers that follow demand. It must outlive
 *	the channel. Default: only @window and @send_buffers limit them.
 * @key: to connect: the name of a key that both sides must prove; see kfi_auth.h
 * @keyring: where @key is. Default: the machine's keyring.
 * @tls: with @key: encrypt the connection, or fail
 * @forwarded: with @key: the listener may be at another address than the one connected to
 */
struct kfi_channel_attr {
	const struct kfi_channel_ops *ops;
	void *context;
	struct kfi_pool *pool;
	u32 msg_size;
	u32 window;
	u32 min_window;
	u32 send_buffers;
	u32 tx_depth;
	u32 iov_limit;
	u32 read_depth;
	u32 serve_depth;
	u32 local_regions;
	u32 connect_timeout_ms;
	u32 keepalive_ms;
	bool no_rnr_retry;
	bool reserved_port;
	u64 flags;
	int cpu;
	const void *data;
	size_t data_len;
	u32 local_region_pages;
	struct kfi_budget *budget;
	const char *key;
	struct key *keyring;
	bool tls;
	bool forwarded;
};

/**
 * kfi_channel_connect() - begin to connect to a listener
 * @domain: an open domain
 * @info: from kfi_getinfo(), with the peer as its dest_addr. Its queue sizes
 *	are ignored.
 * @attr: this side's settings
 * @chan: set to the channel, before any callback
 *
 * The connected or the ended callback follows, which
 * kfi_channel_wait_connected() waits for. It starts no I/O to get memory.
 *
 * Context: Process context. May sleep, and waits up to two seconds for other
 * channels to give a full pool's buffers back.
 * Return: 0, and the channel must be closed even if it fails to connect.
 * -EINVAL for settings that contradict each other, -E2BIG for one past a limit,
 * -ENOBUFS if the pool cannot reserve the minimum, -KFI_EDOMAIN for a pool of
 * another domain, -ENOSYS on a reliable datagram domain, -KFI_EBADFLAGS,
 * -ENOKEY if the key is not loaded, -ENOPROTOOPT for TLS on a fabric without it,
 * -ENOMEM, or an error from the provider.
 */
int kfi_channel_connect(struct kfid_domain *domain, const struct kfi_info *info,
			const struct kfi_channel_attr *attr,
			struct kfi_channel **chan);

/**
 * kfi_channel_wait_connected() - wait until connecting has succeeded or failed
 * @chan: a channel
 *
 * Context: Process context. Sleeps, until the connect deadline at most; after
 * kfi_channel_accept(), until the keep-alive deadline.
 * Return: 0 if it was connected, else as kfi_channel_cause().
 */
int kfi_channel_wait_connected(struct kfi_channel *chan);

/**
 * kfi_channel_peer_data() - the peer's connection data
 * @chan: a channel that was accepted, has connected, or has failed to
 * @len: set to the exact length, which may be 0
 *
 * Context: Any context.
 * Return: what the peer gave to connect, accept or reject, aligned to 8 and
 * padded with zeros to %KFI_CHANNEL_DATA_MAX. Valid until @chan is closed.
 */
const void *kfi_channel_peer_data(struct kfi_channel *chan, size_t *len);

/**
 * struct kfi_channel_request - a peer that wants a channel
 * @info: names the device in domain_attr->name; fit for kfi_domain()
 * @peer: the address that it comes from
 * @data: its connection data, aligned to 8 and padded with zeros to
 *	%KFI_CHANNEL_DATA_MAX
 * @data_len: their exact length
 * @reserved_port: it comes from a port below 1024, which takes privilege on its
 *	machine
 * @key: the name of the key that it has proved, or NULL
 * @tls: with @key: the channel will be encrypted
 */
struct kfi_channel_request {
	struct kfi_info *info;
	const struct sockaddr_storage *peer;
	const void *data;
	size_t data_len;
	bool reserved_port;
	const char *key;
	bool tls;
};

/**
 * typedef kfi_channel_request_fn - answers a request
 * @req: valid until the return
 * @context: as given to kfi_channel_listen()
 *
 * Calls kfi_channel_accept() or kfi_channel_reject(); if neither, the request
 * is refused. It may sleep, and sees one request of a listener at a time. Peers
 * that do not speak this protocol are refused and counted without it.
 */
typedef void (*kfi_channel_request_fn)(struct kfi_channel_request *req,
				       void *context);

/**
 * kfi_channel_listen() - wait for peers
 * @fabric: an open fabric
 * @info: from kfi_getinfo() with %KFI_SOURCE
 * @request: called for each peer, perhaps before this returns
 * @context: passed to it
 * @listener: set to the listener
 *
 * If its device leaves, it listens again once the address is back. It refuses peers
 * that name a key; see kfi_channel_listen_auth().
 *
 * Context: Process context. May sleep.
 * Return: 0, -EADDRINUSE, -EINVAL, -ENOMEM or an error from the provider.
 */
int kfi_channel_listen(struct kfid_fabric *fabric, const struct kfi_info *info,
		       kfi_channel_request_fn request, void *context,
		       struct kfi_channel_listener **listener);

/**
 * kfi_channel_listener_addr() - where a listener listens
 * @listener: a listener
 * @addr: set to its address, with the port that was chosen for service "0"
 *
 * Context: Process context. May sleep.
 * Return: 0.
 */
int kfi_channel_listener_addr(struct kfi_channel_listener *listener,
			      struct sockaddr_storage *addr);

/**
 * kfi_channel_unlisten() - close a listener; its channels live on
 * @listener: a listener, or NULL
 *
 * Context: Process context. Waits for a running request callback.
 */
void kfi_channel_unlisten(struct kfi_channel_listener *listener);

/**
 * kfi_channel_accept() - make a channel of a request
 * @req: an unanswered request
 * @domain: an open domain on the request's device
 * @attr: this side's settings
 * @chan: set to the channel, before any callback
 *
 * The connected or the ended callback follows. On failure the request is
 * refused, with the reason.
 *
 * Context: The request callback. May sleep, and waits up to two seconds for
 * other channels to give a full pool's buffers back.
 * Return: as kfi_channel_connect().
 */
int kfi_channel_accept(struct kfi_channel_request *req,
		       struct kfid_domain *domain,
		       const struct kfi_channel_attr *attr,
		       struct kfi_channel **chan);

/**
 * kfi_channel_reject() - refuse a request
 * @req: an unanswered request
 * @reason: the cause that the peer gets: -EACCES, -ENOENT, -EBUSY, -EUSERS,
 *	-ENOBUFS, -ENOMEM, -ENODEV, -EINVAL, -EPROTO, -EPROTONOSUPPORT, or one from
 *	kfi_channel_check_key(). Any other arrives as -ECONNREFUSED.
 * @data: for the peer's kfi_channel_peer_data()
 * @len: its length, at most %KFI_CHANNEL_DATA_MAX
 *
 * Context: The request callback. May sleep.
 * Return: 0, or -EINVAL if @len is too great or @req was answered.
 */
int kfi_channel_reject(struct kfi_channel_request *req, int reason,
		       const void *data, size_t len);

/**
 * kfi_channel_get_buffer() - reserve all that one message needs
 * @chan: a channel
 *
 * Takes a credit, a send queue slot and a buffer, so that
 * kfi_channel_post() never has to wait. Buffers may be posted in any order.
 * After -EAGAIN, post those that are held: the peer may grant no more until then.
 *
 * Context: Any context.
 * Return: the buffer, or an ERR_PTR(): -EAGAIN, or -ENOTCONN before the
 * connected callback and once the connection is stopping.
 */
struct kfi_channel_buf *kfi_channel_get_buffer(struct kfi_channel *chan);

/**
 * kfi_channel_put_buffer() - give back a buffer that will not be posted
 * @chan: its channel
 * @buf: from kfi_channel_get_buffer()
 *
 * Context: Any context.
 */
void kfi_channel_put_buffer(struct kfi_channel *chan,
			    struct kfi_channel_buf *buf);

/**
 * struct kfi_channel_send_attr - what to send with a buffer
 * @len: the bytes of the buffer that were filled
 * @bvec: pages that follow them in the message, without a copy. They are in use
 *	until @op is done; the vector itself may go at once.
 * @bvec_count: how many segments they are, less than the iov_limit
 * @key: with %KFI_REMOTE_INVALIDATE, the peer's key to invalidate
 * @flags: any of %KFI_MORE, %KFI_FENCE, %KFI_REMOTE_INVALIDATE and %KFI_DELAYED_ACK
 * @op: called when the send completes; may be NULL, which is cheaper, without @bvec
 */
struct kfi_channel_send_attr {
	size_t len;
	const struct bio_vec *bvec;
	size_t bvec_count;
	u64 key;
	u64 flags;
	struct kfi_channel_op *op;
};

/**
 * kfi_channel_post() - send a buffer
 * @chan: its channel
 * @buf: from kfi_channel_get_buffer(); the channel's again, whatever the result
 * @send: the message
 *
 * Context: Any context.
 * Return: 0, -ENOTCONN, -EMSGSIZE, -EINVAL, -KFI_EBADFLAGS, or -ENOMEM if @bvec
 * cannot be mapped. Never -EAGAIN.
 */
int kfi_channel_post(struct kfi_channel *chan, struct kfi_channel_buf *buf,
		     const struct kfi_channel_send_attr *send);

/**
 * kfi_channel_send() - send a copy of a message
 * @chan: a channel
 * @data: the message, which is free again on return
 * @len: its length, which may be 0
 * @flags: %KFI_MORE or 0
 *
 * Context: Any context.
 * Return: 0, -EAGAIN, -ENOTCONN, -EMSGSIZE or -KFI_EBADFLAGS.
 */
int kfi_channel_send(struct kfi_channel *chan, const void *data, size_t len,
		     u64 flags);

/**
 * kfi_channel_flush() - start the operations that %KFI_MORE held back
 * @chan: a channel
 *
 * A call that gives -EAGAIN has the same effect.
 *
 * Context: Any context.
 */
void kfi_channel_flush(struct kfi_channel *chan);

/**
 * kfi_channel_push() - as kfi_channel_flush(), for a caller that may sleep
 * @chan: a channel
 *
 * On tcp that saves waking a worker; see kfi_push().
 *
 * Context: Process context. May sleep, but not for the peer.
 */
void kfi_channel_push(struct kfi_channel *chan);

/**
 * kfi_channel_poll() - make the callbacks for what the device has finished
 * @chan: a channel
 *
 * After its next interrupt for @chan, the device raises none until 20 ms after the last
 * such call. With %KFI_AFFINITY, a call on another CPU leaves the callbacks to a worker. On
 * tcp they always come from the provider's.
 *
 * Context: Process context, with no lock held that a callback takes. Does not sleep.
 */
void kfi_channel_poll(struct kfi_channel *chan);

/**
 * kfi_channel_release() - give back a message that was kept
 * @msg: a message for which the callback returns true
 *
 * Release a request before posting its reply, and the reply carries the credit.
 *
 * Context: Any context, also after the ended callback.
 */
void kfi_channel_release(struct kfi_channel_msg *msg);

/**
 * kfi_channel_read() - read the peer's memory
 * @chan: a channel
 * @msg: as for kfi_readmsg(); its context is ignored
 * @flags: any of %KFI_MORE and %KFI_FENCE
 * @op: called when the data is there. With NULL, it is there when a later operation
 *	completes.
 *
 * Context: Any context.
 * Return: 0, -EAGAIN, -ENOTCONN, -EOPNOTSUPP if the agreed read depth is 0, or
 * an error as from kfi_readmsg().
 */
int kfi_channel_read(struct kfi_channel *chan, const struct kfi_msg_rma *msg,
		     u64 flags, struct kfi_channel_op *op);

/**
 * kfi_channel_write() - write the peer's memory
 * @chan: a channel
 * @msg: as for kfi_writemsg(); its context is ignored
 * @flags: any of %KFI_MORE and %KFI_FENCE
 * @op: called when the write completes. With NULL, which is cheaper, the source
 *	is in use until a later operation completes, or until the ended callback.
 *
 * The data is in the peer's memory before a later message arrives.
 *
 * Context: Any context.
 * Return: 0, -EAGAIN, -ENOTCONN, or an error as from kfi_writemsg().
 */
int kfi_channel_write(struct kfi_channel *chan, const struct kfi_msg_rma *msg,
		      u64 flags, struct kfi_channel_op *op);

/**
 * kfi_channel_back_off() - have the resume callback called in a moment
 * @chan: a channel
 *
 * For a consumer whose kfi_mr_map() gave -ENOMEM, as it does while the machine's
 * bounce buffers are all in use. Reads and writes do this by themselves.
 *
 * Context: Any context.
 * Return: -EAGAIN, or -ENOTCONN.
 */
int kfi_channel_back_off(struct kfi_channel *chan);

/**
 * kfi_channel_post_reg() - register mapped fast-registration MRs (FRWR)
 * @chan: a channel
 * @mrs: regions as for kfi_mr_post_reg()
 * @count: how many they are
 *
 * They are held back as by %KFI_MORE, for the message that carries their keys.
 * Take that message's buffer first. If one fails, so does the connection.
 *
 * Context: Any context.
 * Return: 0; -EAGAIN, and none was posted; -E2BIG unless @count is less than
 * the tx_depth; or -ENOTCONN, and they need kfi_mr_reset() after the ended callback.
 */
int kfi_channel_post_reg(struct kfi_channel *chan, struct kfid_mr *const *mrs,
			 size_t count);

/**
 * kfi_channel_post_inv() - invalidate a fast-registration MR
 * @chan: a channel
 * @mr: as for kfi_mr_post_inv()
 * @flags: any of %KFI_MORE and %KFI_FENCE
 * @op: called when the peer can no longer reach the memory; required
 *
 * Context: Any context.
 * Return: 0, -EAGAIN, -ENOTCONN, or an error as from kfi_mr_post_inv().
 */
int kfi_channel_post_inv(struct kfi_channel *chan, struct kfid_mr *mr,
			 u64 flags, struct kfi_channel_op *op);

/**
 * kfi_channel_ping() - ask whether the peer still has the connection open
 * @chan: a channel
 * @op: called with 0 once the peer has answered a no-op that was sent after this call,
 *	or with the channel's cause. It is ordered with other pings only.
 *
 * An arriving message may have been under way for any length of time. A ping
 * proves that its sender had not closed the channel when the ping was made. It
 * takes no credit, and the peer's consumer does not see it.
 *
 * Context: Any context.
 * Return: 0 or -ENOTCONN.
 */
int kfi_channel_ping(struct kfi_channel *chan, struct kfi_channel_op *op);

/**
 * kfi_channel_set_keepalive() - change how long the peer may be silent
 * @chan: a channel
 * @keepalive_ms: as in &struct kfi_channel_attr, but not 0. The time starts anew.
 *
 * Context: Any context.
 * Return: 0 or -EINVAL.
 */
int kfi_channel_set_keepalive(struct kfi_channel *chan, u32 keepalive_ms);

/**
 * kfi_channel_shutdown() - disconnect, or abort an attempt to connect
 * @chan: a channel in any state
 *
 * Messages on their way may be lost. The ended callback follows, unless it has
 * been made.
 *
 * Context: Any context.
 */
void kfi_channel_shutdown(struct kfi_channel *chan);

/**
 * kfi_channel_cut_off() - disconnect a peer that broke the protocol
 * @chan: a channel in any state
 * @why: a constant text for the trace and the debug log
 *
 * As kfi_channel_shutdown(), but the cause is -EPROTO and the peer is counted.
 * No further message is delivered.
 *
 * Context: Any context.
 */
void kfi_channel_cut_off(struct kfi_channel *chan, const char *why);

/**
 * kfi_channel_cause() - ask why a channel ended
 * @chan: a channel
 *
 * Context: Any context.
 * Return: 0 while it has not; -ESHUTDOWN if this side closed it, -ECONNRESET if
 * the peer did; -ETIMEDOUT for a silent peer, -EOVERFLOW for one that sent
 * beyond its credits, -EPROTO for a malformed message; the reason of a
 * rejection (-EPROTONOSUPPORT: no common version, -ENOBUFS: the pool is full);
 * one that kfi_auth_strerror() knows; or the provider's cause, such as -ECONNREFUSED or -ENODEV.
 */
int kfi_channel_cause(struct kfi_channel *chan);

/**
 * kfi_channel_close() - disconnect and free a channel
 * @chan: a channel in any state, or NULL
 *
 * Waits for the ended callback, and until every kept message is released, but
 * never for the peer. Send buffers that were not posted are taken back.
 *
 * Context: Process context. May sleep. Not from a callback.
 */
void kfi_channel_close(struct kfi_channel *chan);

/**
 * kfi_channel_ep() - a channel's endpoint
 * @chan: a channel
 *
 * For kfi_getname(), kfi_getpeer() and kfi_mr_bind(). Post nothing on it.
 *
 * Context: Any context.
 * Return: the endpoint, valid until @chan is closed.
 */
struct kfid_ep *kfi_channel_ep(struct kfi_channel *chan);

/**
 * struct kfi_channel_status - a channel's negotiated limits and its present state
 * @msg_size: the agreed longest message
 * @read_depth: the agreed RDMA reads of this side
 * @send_window: the peer's latest grant
 * @send_credits: messages that this side may send now
 * @window: buffers that this side has set aside for the peer's messages
 * @peer_credits: messages that the peer may send now
 * @kept: messages that the consumer has not released
 * @control_sent: messages sent that carried none of the consumer's
 * @key: the name of the key that both sides have proved, or NULL; valid until the close
 * @encrypted: it uses TLS
 */
struct kfi_channel_status {
	u32 msg_size;
	u32 read_depth;
	u32 send_window;
	u32 send_credits;
	u32 window;
	u32 peer_credits;
	u32 kept;
	u64 control_sent;
	const char *key;
	bool encrypted;
};

/**
 * kfi_channel_query() - describe a channel
 * @chan: a channel that was connected
 * @status: the result
 *
 * Context: Any context.
 */
void kfi_channel_query(struct kfi_channel *chan,
		       struct kfi_channel_status *status);

/**
 * struct kfi_pool_attr - a pool's settings; 0 means the default
 * @msg_size: the longest message. Default 4080.
 * @min_buffers: buffers that it always has
 * @max_buffers: buffers that it never exceeds; required. Each channel reserves
 *	its min_window and %KFI_CHANNEL_EXTRA_BUFFERS.
 * @idle_ms: a peer that hardly uses its window for this long is asked to give
 *	credits up. Default 1000.
 * @flags: %KFI_AFFINITY to use @cpu
 * @cpu: where its channels' completions are handled
 */
struct kfi_pool_attr {
	u32 msg_size;
	u32 min_buffers;
	u32 max_buffers;
	u32 idle_ms;
	u64 flags;
	int cpu;
};

/**
 * kfi_pool_open() - make a pool of buffers for channels to share
 * @domain: the domain of those channels
 * @attr: its settings
 * @pool: set to the pool
 *
 * A pool's callbacks run one at a time, so a server that needs several CPUs
 * opens a pool for each.
 *
 * Context: Process context. May sleep.
 * Return: 0, -EINVAL, -E2BIG, -KFI_EBADFLAGS, -ENOMEM or an error from the
 * provider.
 */
int kfi_pool_open(struct kfid_domain *domain, const struct kfi_pool_attr *attr,
		  struct kfi_pool **pool);

/**
 * kfi_pool_close() - free a pool
 * @pool: a pool, or NULL
 *
 * Context: Process context. May sleep.
 * Return: 0, or -EBUSY while it has channels.
 */
int kfi_pool_close(struct kfi_pool *pool);

/**
 * struct kfi_pool_status - a pool's present state
 * @channels: the channels that draw on it
 * @buffers: the buffers that it has allocated
 * @reserved: of those, the sum of the channels' minimums
 * @available: of those, the ones that a channel could be given now
 * @refused: channels refused because their minimum could not be reserved
 * @bytes: the memory of the buffers and of its records of them
 * @shared_queue: it uses the device's shared receive queue
 */
struct kfi_pool_status {
	u32 channels;
	u32 buffers;
	u32 reserved;
	u32 available;
	u64 refused;
	size_t bytes;
	bool shared_queue;
};

/**
 * kfi_pool_query() - describe a pool
 * @pool: a pool
 * @status: the result
 *
 * Context: Any context.
 */
void kfi_pool_query(struct kfi_pool *pool, struct kfi_pool_status *status);

#endif /* _KFI_CHANNEL_H */
