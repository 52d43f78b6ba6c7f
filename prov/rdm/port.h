/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A port is an enabled endpoint with all its contexts: one listener, and at most one channel to
 * each peer. Its peers are divided among lanes, each with a lock and a CPU of its own.
 *
 * Every operation is a request from an initiator, which the target completes with RDM_DONE.
 * Eager data travels with the request. In a rendezvous the initiator registers its buffer a
 * chunk at a time, and the target does the RDMA once it has matched a receive or MR. So no key
 * that a consumer chose ever reaches a device.
 *
 * A lane's lock guards its peers, with their connections and requests. A context may serve
 * several lanes, so its queues have locks of their own. What is said to be under rdm_port_lock(),
 * which takes every lane, may be read under any one. Lock order:
 *
 *   rdm_av.mutex; rdm_domain.mutex; rdm_transport.pools_mutex; a pool's callbacks
 *     rdm_lane.notify_lock, and so the locks of consumers' handlers
 *       rdm_port.lock
 *         rdm_lane.lock
 *           a channel's calls
 *           rdm_tx.lock; rdm_rx.lock
 *             rdm_port.peers_lock; a completion queue's lock
 */
#ifndef _RDM_PORT_H
#define _RDM_PORT_H

#include <linux/in6.h>
#include <linux/in.h>
#include <linux/rbtree.h>
#include <linux/xarray.h>
#include <kfi_auth.h>
#include <kfi_prov_slots.h>
#include "buf.h"
#include "provider.h"
#include "wire.h"

/* Messages that a peer may always send, however many others there are. A split takes two. */
#define RDM_MIN_CREDITS		2
/* RDMA reads and writes in flight on one connection. */
#define RDM_RDMA_DEPTH		16
/* Pages in one rendezvous chunk: 1 MiB of 4 KiB pages, at any alignment. */
#define RDM_CHUNK_PAGES		257
#define RDM_MAX_LANES		16U
/* A peer that finds no room tries again within this, before the one that made room returns. */
#define RDM_TURN_TIME		(HZ / 4)

/* Unused bytes are zero, so that memcmp() compares two. */
union rdm_addr {
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

/* In one of a port's trees. */
struct rdm_name {
	struct rb_node node;
	union rdm_addr addr;
};

/* The peers that share an IP address. Under rdm_port.peers_lock. */
struct rdm_host {
	struct rdm_name name;
	u32 peers;
	u32 conns;
};

struct rdm_peer {
	struct rdm_name name;
	struct rdm_host *host;
	/* Its handles, connections, requests and directed receives; and @connect_link. */
	refcount_t refs;
	/* These three are written under rdm_port.peers_lock. */
	struct list_head handles;
	/* As &kfi_datagram_result.source: of several handles, the oldest. */
	u32 source;
	/* Set once, for its first transmit or connection. */
	struct rdm_lane *lane;
	struct rcu_head rcu;

	/* The connection, made or being made, that takes new requests. */
	struct rdm_conn *conn;
	/* Transmits whose request is not yet sent, and the count of those in flight. */
	struct list_head queue;
	u32 in_flight;
	/* Transmits ever posted. A fenced one numbered below @fence_limit fails. */
	u64 posted;
	u64 fence_limit;
	/* Failed transmits whose entries the consumer may not have read. */
	atomic_t unread_failures;
	/* Its matched eager messages, which must complete in this order. */
	struct list_head in_order;
	struct list_head connect_link;
	unsigned long retry_at;
	unsigned long backoff;
	/* Why the last attempt to connect failed. */
	int attempt_err;
};

enum rdm_out_state {
	RDM_OUT_FREE,
	RDM_OUT_QUEUED,		/* in rdm_peer.queue */
	RDM_OUT_WAITING,	/* for the peer */
	RDM_OUT_WITHDRAWING,	/* likewise, but in rdm_conn.control */
	RDM_OUT_REGISTERING,	/* in rdm_conn.to_register */
	RDM_OUT_OFFERING,	/* in rdm_conn.control */
	RDM_OUT_STREAMING,	/* in rdm_conn.out_streams */
	RDM_OUT_ANSWERED,	/* until its FRWRs are invalidated */
	RDM_OUT_FAILED,		/* in rdm_tx.failed */
};

/* A send, read or write that this side initiates. Each remote range is one request. */
struct rdm_out {
	struct list_head link;
	enum rdm_out_state state;
	struct rdm_ep *ep;
	struct rdm_peer *peer;
	struct kfi_pending op;
	/* Its number among the peer's transmits. */
	u64 seq;
	u64 data;
	u32 context;
	/* Its data is copied through messages, not moved by RDMA. */
	bool by_copy;

	/* The current remote range, and its offset in @local. */
	struct kfi_rma_iov range;
	u32 base;
	struct kfi_rma_iov *ranges;
	u16 range_index;
	/* The serial of the connection that took its first request, or 0. */
	u32 serial;

	struct rdm_conn *conn;
	u16 id;
	bool matched;
	/* Offsets in the range: transferred so far, and where the target wants to stop. */
	u32 offset;
	u32 end;
	struct rdm_frwr *frwr;
	u32 frwr_count;
	unsigned long deadline;
	bool overdue;
	int err;
	int prov_errno;
	struct rdm_vector local;
};

/* A fast-registration MR, which gives the target access to one rendezvous chunk. */
struct rdm_frwr {
	/* In rdm_lane.free_frwrs or rdm_conn.frwrs. */
	struct list_head link;
	struct list_head inv_link;
	struct kfid_mr *mr;
	u32 len;
	struct rdm_conn *conn;
	struct rdm_out *out;
	struct kfi_channel_op inv_op;
};

struct rdm_recv {
	/* In the free or the posted list; and in a hash bucket or rdm_rx.masked. */
	struct list_head link;
	struct list_head match_link;
	u64 seq;
	u64 tag;
	u64 ignore;
	/* The source to match, or NULL for any. */
	struct rdm_peer *from;
	struct kfi_pending op;
	/* Bytes claimed by messages, and the number of those messages still in transfer. */
	size_t filled;
	u32 users;
	/* It matches no more messages; @last is its final completion. */
	bool closed;
	/* @last has no message, and only releases a multi-receive buffer. */
	bool bare_release;
	struct kfi_result last;
	struct rdm_vector local;
};

enum rdm_in_state {
	RDM_IN_NEW,
	RDM_IN_UNEXPECTED,	/* no receive yet, or no CQ reservation */
	RDM_IN_WAITING,		/* for RDM_OFFER or RDM_BYTES */
	RDM_IN_RDMA,		/* RDMA is to be posted, or in progress */
	RDM_IN_STREAMING,	/* in rdm_conn.in_streams */
	RDM_IN_FINISHED,	/* awaits its turn in rdm_peer.in_order */
};

/* A request of which this side is the target. */
struct rdm_in {
	/*
	 * While unexpected: in arrival order, and in a hash bucket. Once matched: in the list
	 * of its state, and in rdm_peer.in_order.
	 */
	struct list_head link;
	struct list_head order_link;
	enum rdm_in_state state;
	struct rdm_ep *ep;
	struct rdm_peer *peer;
	/* NULL once it is answered. */
	struct rdm_conn *conn;
	u16 id;
	u8 type;
	u8 flags;
	u32 len;
	u64 key;
	u64 addr;
	u64 data;
	/* In the channel's message, or with @buffered in memory of its own. */
	const void *payload;
	/* The last @tail_len bytes of a split request are in the next message. */
	const void *tail;
	u32 tail_len;
	bool buffered;

	/* What it matched. It transfers @want bytes, at offset @base of @buf. */
	struct rdm_recv *recv;
	struct rdm_region *region;
	bool closes_recv;
	const struct kfi_buf *buf;
	size_t base;
	u32 want;
	u32 done;
	struct {
		u64 key;
		u64 addr;
		u32 len;
		u32 posted;
		u32 completed;
	} chunk;
	unsigned long deadline;
	int err;
	int prov_errno;
};

struct rdm_rdma {
	struct kfi_channel_op op;
	struct rdm_in *in;
	u32 len;
};

/* The request that has one id in each direction, and the answer yet to be sent for it. */
struct rdm_slot {
	struct rdm_out *out;
	struct rdm_in *in;
	u8 answer;
	u8 status;
};

/* See idle.c. */
enum rdm_close_state {
	RDM_IN_USE,
	RDM_CLOSE_QUEUED,
	RDM_CLOSE_SENT,
	RDM_CLOSE_AGREED,
};

struct rdm_conn {
	struct rdm_port *port;
	struct rdm_lane *lane;
	struct rdm_pool *pool;
	struct rdm_peer *peer;
	/* Before @open only its creator may use it, and after @err only rdm_conns_reap(). */
	struct kfi_channel *chan;
	/* Among the lane's live or dead ones. */
	struct list_head link;
	struct list_head sched_link;
	struct list_head frwr_wait_link;
	bool outgoing;
	bool accepting;
	/* The peer connected from a port that any user could have bound. */
	bool unprivileged;
	/* The peer has to prove a key before it is open, and TLS is used. */
	bool authenticated;
	bool encrypted;
	/* The rdm_access_version() that it was last checked against, or 0. */
	u32 access_version;
	bool open;
	/* Why it failed, as a positive errno. */
	int err;
	u32 serial;
	u64 peer_instance;
	u32 peer_serial;
	u32 window;
	/* When bytes last moved, or a request succeeded. */
	unsigned long progress_at;

	/* The peer has RDM_FEATURE_CLOSE. */
	bool can_close;
	/* The peer's last handle was removed while it was there. */
	bool released;
	/* An RDM_KEEP is to be sent. */
	bool keep;
	enum rdm_close_state close_state;
	/* When a request last began, or else when it was asked to close. */
	unsigned long used_at;
	struct list_head use_link;

	/* The peer has RDM_FEATURE_SPLIT. */
	bool can_split;
	/* The first of @out_streams is a split request, whose tail begins the next message. */
	bool owes_tail;
	/* The message that ends in the peer's split request, kept until the tail comes. */
	struct kfi_channel_msg *split_msg;
	const struct rdm_frame *split_frame;

	u32 out_count;
	DECLARE_BITMAP(out_ids, RDM_WINDOW);
	struct list_head to_register;
	/* Transmits with an RDM_OFFER or RDM_WITHDRAW to send. */
	struct list_head control;
	struct list_head out_streams;
	struct list_head frwrs;
	struct list_head to_invalidate;
	u32 frwr_count;

	u32 in_count;
	struct list_head rdma_queue;
	struct list_head in_streams;
	u32 rdmas_posted;
	u32 rdmas_completed;
	struct rdm_rdma rdmas[RDM_RDMA_DEPTH];

	/* Streams and requests take turns to go first in a message. */
	bool streams_first;
	/* At close, the completion of an empty message shows that all answers were sent. */
	enum { RDM_UNDRAINED, RDM_DRAINING, RDM_DRAINED } drain_state;
	struct kfi_channel_op drain_op;
	/* A ring of the ids that have an answer to send. */
	u32 answers_head;
	u32 answers_tail;
	u16 answers[RDM_WINDOW];
	struct rdm_slot slots[RDM_WINDOW];
};

/* A port's objects of the lower provider. Only its work item and its stop change them. */
struct rdm_transport {
	struct kfi_device *device;
	struct kfid_domain *domain;
	struct kfi_channel_listener *listener;
	u32 iov_limit;
	u32 chunk_pages;
	unsigned long next_check;
	/* Under rdm_port_lock(). */
	bool up;
	/* Guards the pools of all lanes. */
	struct mutex pools_mutex;
};

struct rdm_lane {
	spinlock_t lock;		/* see above */
	spinlock_t notify_lock;		/* held while handlers may run */
	struct rdm_port *port;
	u32 index;
	/* From its first context: where its completions are handled, or -1. */
	int cpu;
	/* These two are under rdm_port.peers_lock. */
	bool has_context;
	u32 peer_count;

	/* Peers that have transmits and no connection. */
	struct list_head to_connect;
	struct list_head conns;
	struct list_head dead_conns;
	/* The connections that may be asked to close, least recently used first. */
	struct list_head by_use;
	/* Those that have been asked. */
	u32 closing;
	/* Connections with work to post, and endpoints with new CQ entries. */
	struct list_head scheduled;
	struct list_head to_notify;

	struct list_head pools;
	struct list_head free_frwrs;
	u32 frwr_count;
	/* Connections that wait for a free FRWR. */
	struct list_head frwr_waiters;

	struct kfi_rdm_status status;
	/* A slice of a buffer, valid during one call to the lower provider. */
	struct bio_vec scratch[KFI_CHANNEL_IOV_MAX];
} ____cacheline_aligned_in_smp;

struct rdm_port {
	struct rdm_ep *owner;
	struct rdm_lane *lanes;
	struct rdm_lane *lanes_end;
	struct list_head domain_link;
	struct list_head av_link;
	union rdm_addr addr;
	/* The top bits of a handle, which name a receive context. */
	u32 rx_ctx_bits;
	u64 instance;
	unsigned long timeout;
	struct rdm_transport transport;
	/* Changed under the address vector's mutex, and read under RCU. */
	struct xarray handles;
	mempool_t vector_pool;
	mempool_t in_pool;
	struct delayed_work work;
	/* Private to @work. */
	unsigned long next_tick;
	/* The serial of its latest connection. */
	atomic_t serial;

	spinlock_t peers_lock;		/* guards the next three */
	struct rb_root peers;
	struct rb_root hosts;
	u32 conn_count;

	spinlock_t lock;		/* taken by rdm_port_lock(), which guards the rest */
	/* No work is queued, and no peer is accepted. Also set until it is started. */
	bool stopping;
	struct list_head transmitters;
	struct rdm_ep *receivers[];
};

struct rdm_tx {
	struct list_head port_link;
	/* A bit for each lane in which KFI_MORE has left work. */
	unsigned long deferred_lanes;
	spinlock_t lock;		/* guards the rest; taken only under a lane's */
	struct kfi_slots slots;
	/* Failed transmits that still hold a slot, in CQ order; see fence.c. */
	struct list_head failed;
	u32 failed_count;
	/* How many have left that list. */
	u32 failures_released;
};

struct rdm_bucket {
	struct list_head posted;
	struct list_head unexpected;
};

/* The unexpected requests of one kind: tagged or not. */
struct rdm_unexpected {
	/* In arrival order. */
	struct list_head list;
	/* A multi-receive buffer was cancelled, and no receive of its kind posted since. */
	bool draining;
	/* One of them matches, but got no CQ reservation. */
	bool cq_full;
};

struct rdm_rx {
	/* Guards this and its receives. Unexpected requests come and go under their lane's too. */
	spinlock_t lock;
	struct kfi_slots slots;
	/* Requests that have matched and not yet completed. */
	u32 serving;
	u64 seq;
	struct list_head posted;
	/* Posted receives that ignore bits of the tag. */
	struct list_head masked;
	struct rdm_bucket *buckets;
	u32 bucket_bits;
	/* [0] untagged, [1] tagged. */
	struct rdm_unexpected unexpected[2];
	size_t buffered;
	struct delayed_work retry;
};

/* An endpoint's place in one lane's to_notify. */
struct rdm_notice {
	struct list_head link;
	struct rdm_ep *ep;
};

struct rdm_ep {
	struct kfi_ep base;
	/* Of an endpoint, the contexts that it may have. */
	u32 tx_contexts;
	u32 rx_contexts;
	/* A digest of the auth_key, or 0 without one. */
	u64 auth;
	/* Bytes that may be kept for unexpected messages. */
	size_t buffered_recv;
	/* The options of the same names. */
	size_t min_multi_recv;
	size_t timeout_ms;
	size_t idle_timeout_ms;
	size_t max_peers;
	/* KFI_OPT_RDM_ACCESS, or NULL to follow the parameters. */
	struct rdm_access *access;
	/* Set when it is enabled, and valid until it is released. */
	struct rdm_port *port;
	/* Under rdm_port_lock(), and rdm_rx.lock as well. */
	bool live;
	struct rdm_notice notices[RDM_MAX_LANES];
	struct rdm_tx tx;
	struct rdm_rx rx;
};

static inline struct rdm_ep *rdm_ep_of(struct kfi_ep *ep)
{
	return container_of(ep, struct rdm_ep, base);
}

static inline void rdm_count(struct rdm_port *port, enum rdm_counter counter)
{
	kfi_device_count(port->owner->base.domain->device, counter, 1);
}

/* The lane that a context's peers have, unless it is crowded. */
static inline struct rdm_lane *rdm_lane_of_context(const struct rdm_port *port, u32 index)
{
	return &port->lanes[index % (u32)(port->lanes_end - port->lanes)];
}

/* For a peer that something else holds. */
static inline struct rdm_peer *rdm_peer_hold(struct rdm_peer *peer)
{
	refcount_inc(&peer->refs);
	return peer;
}

/* For each request, in either direction. */
static inline void rdm_conn_touch(struct rdm_conn *conn)
{
	unsigned long now = jiffies;

	if (conn->used_at == now || list_empty(&conn->use_link))
		return;
	conn->used_at = now;
	list_move_tail(&conn->use_link, &conn->lane->by_use);
}

/* Whether an operation may merely be waiting for its turn on @conn. */
static inline bool rdm_conn_has_progress(const struct rdm_conn *conn)
{
	return conn && conn->open && !conn->err &&
	       time_before(jiffies, conn->progress_at + conn->port->timeout);
}

/* The attributes that kfilnd asks for; it expects what Slingshot does with them. */
static inline bool rdm_is_unmanaged(const struct rdm_ep *ep)
{
	return to_rdm_domain(ep->base.domain)->unmanaged && (ep->base.caps & KFI_TAGGED_RMA);
}

static inline bool rdm_fence_is_broken(const struct rdm_out *out)
{
	return out->seq < out->peer->fence_limit;
}

static inline bool rdm_in_tagged(const struct rdm_in *in)
{
	return in->flags & RDM_TAGGED;
}

static inline bool rdm_recv_tagged(const struct rdm_recv *recv)
{
	return recv->op.flags & KFI_TAGGED;
}

static inline bool rdm_recv_is_multi(const struct rdm_recv *recv)
{
	return recv->op.flags & KFI_MULTI_RECV;
}

/* A close waits this long for transfers in progress, and then aborts them. */
static inline unsigned long rdm_grace_deadline(void)
{
	return jiffies + HZ / 10;
}

/* Sleeps for a jiffy. Returns false once @deadline has passed. */
static inline bool rdm_grace_step(unsigned long deadline)
{
	schedule_timeout_uninterruptible(1);
	return time_before(jiffies, deadline);
}

/* Transmits that have not completed. */
static inline u32 rdm_tx_active(const struct rdm_tx *tx)
{
	return READ_ONCE(tx->slots.used) - READ_ONCE(tx->failed_count);
}

/* av.c */
int rdm_av_join(struct rdm_port *port);
void rdm_av_leave(struct rdm_port *port);

/* lane.c */
int rdm_lanes_init(struct rdm_port *port);
void rdm_port_lock(struct rdm_port *port, unsigned long *irq_flags) __acquires(&port->lock);
void rdm_port_unlock(struct rdm_port *port, unsigned long irq_flags) __releases(&port->lock);
void rdm_lane_add_context(struct rdm_ep *ep);
struct rdm_lane *rdm_lane_assign(struct rdm_port *port, struct rdm_peer *peer, u32 context);
void rdm_complete(struct rdm_lane *lane, struct rdm_ep *ep, const struct kfi_pending *op,
		  const struct kfi_result *result);
void rdm_complete_release(struct rdm_lane *lane, struct rdm_ep *ep, const struct kfi_pending *op);
void rdm_lane_flush(struct rdm_lane *lane);
void rdm_lane_unlock(struct rdm_lane *lane) __releases(&lane->lock);
void rdm_lane_end_batch(struct rdm_lane *lane);
void rdm_lanes_forget(struct rdm_ep *ep);

/* pools.c */
struct kfi_pool *rdm_pool_join(struct rdm_conn *conn);
void rdm_pool_leave(struct rdm_conn *conn);
void rdm_pools_close(struct rdm_port *port);

/* port.c */
int rdm_port_open(struct rdm_ep *owner);
void rdm_port_start(struct rdm_port *port);
void rdm_port_stop(struct rdm_port *port);
void rdm_port_free(struct rdm_port *port);
void rdm_port_kick(struct rdm_port *port);
void rdm_port_abort_users(struct rdm_port *port, const void *object);

/* transport.c */
int rdm_transport_open(struct rdm_port *port);
void rdm_transport_close(struct rdm_port *port, int err);
void rdm_transport_check(struct rdm_port *port);

/* peer.c */
void rdm_addr_set(union rdm_addr *addr, const struct sockaddr_storage *from);
struct rdm_peer *rdm_peer_get(struct rdm_port *port, const union rdm_addr *addr);
struct rdm_peer *rdm_peer_of(struct rdm_port *port, kfi_addr_t handle);
void rdm_peer_put(struct rdm_port *port, struct rdm_peer *peer);
void rdm_peer_kick(struct rdm_peer *peer);
int rdm_handle_add(struct rdm_port *port, u32 number, const struct sockaddr_storage *addr);
void rdm_handle_remove(struct rdm_port *port, u32 number);
void rdm_handles_free(struct rdm_port *port);

/* access.c */
int rdm_access_set(struct rdm_ep *ep, const struct kfi_rdm_access *given);
void rdm_access_free(struct rdm_access *access);
struct key *rdm_access_keyring(const struct rdm_ep *ep);
int rdm_access_admit(struct rdm_port *port, const struct kfi_channel_request *request);
int rdm_access_connect(struct rdm_conn *conn, struct kfi_channel_attr *attr,
		       char key[KFI_KEY_NAME_MAX]);
u32 rdm_access_version(void);
void rdm_access_recheck(struct rdm_conn *conn, u32 version);

/* connect.c */
void rdm_accept(struct kfi_channel_request *request, void *context);
unsigned long rdm_connect_pending(struct rdm_lane *lane, unsigned long next);
int rdm_connect_agree(struct rdm_conn *conn);
void rdm_connect_failed(struct rdm_port *port, struct rdm_peer *peer, int err);

/* conn.c */
extern const struct kfi_channel_ops rdm_channel_ops;
struct rdm_conn *rdm_conn_alloc(struct rdm_port *port);
void rdm_conn_attach(struct rdm_conn *conn, struct rdm_peer *peer);
void rdm_conn_schedule(struct rdm_conn *conn);
void rdm_conn_fail(struct rdm_conn *conn, int err);
void rdm_conn_post_failed(struct rdm_conn *conn, int ret);
bool rdm_conn_used_by(const struct rdm_conn *conn, const void *object);
bool rdm_conn_drain(struct rdm_conn *conn);
void rdm_conns_reap(struct rdm_port *port);

/* idle.c */
bool rdm_room_take(struct rdm_peer *peer, bool incoming);
void rdm_room_return(struct rdm_peer *peer);
void rdm_room_make(struct rdm_peer *peer, bool incoming);
bool rdm_idle_forget(struct rdm_conn *conn);
void rdm_idle_watch(struct rdm_conn *conn);
void rdm_idle_check(struct rdm_conn *conn);
void rdm_close_asked(struct rdm_conn *conn);
bool rdm_close_declined(struct rdm_conn *conn);

/* pack.c */
void rdm_answer(struct rdm_conn *conn, u16 id, enum rdm_frame_type type, enum rdm_status status);
void rdm_conn_post(struct rdm_conn *conn);

/* parse.c */
const char *rdm_parse(struct rdm_conn *conn, struct kfi_channel_msg *msg);

/* transmit.c */
int rdm_tx_init(struct rdm_ep *ep);
int rdm_transmit(struct kfi_ep *ep, const struct kfi_xfer *xfer);
void rdm_submit(struct kfi_ep *ep);
struct rdm_out *rdm_out_next(struct rdm_conn *conn);
void rdm_out_begin(struct rdm_conn *conn, struct rdm_out *out);
void rdm_out_progress(struct rdm_out *out);
void rdm_out_wait(struct rdm_out *out);
void rdm_out_split(struct rdm_out *out, u32 sent);
void rdm_out_tail_sent(struct rdm_out *out);
void rdm_out_proceed(struct rdm_out *out, u32 offset, u32 end);
void rdm_out_answered(struct rdm_out *out, int err, int prov_errno);
void rdm_out_try_complete(struct rdm_out *out);
void rdm_queue_fail(struct rdm_peer *peer, int err);
void rdm_tx_expire(struct rdm_ep *ep);
void rdm_tx_flush_queued(struct rdm_ep *ep, int err);

/* fence.c */
void rdm_fence_note_failure(struct rdm_out *out);
void rdm_fence_post(struct rdm_out *out);
void rdm_failures_release_read(struct rdm_ep *ep);
void rdm_failures_release_all(struct rdm_ep *ep);

/* frwr.c */
int rdm_frwr_register(struct rdm_conn *conn, struct rdm_out *out);
void rdm_frwr_invalidate(struct rdm_out *out);
void rdm_frwrs_post(struct rdm_conn *conn);
void rdm_frwrs_reset(struct rdm_conn *conn);
int rdm_frwrs_grow(struct rdm_port *port);
void rdm_frwrs_free(struct rdm_port *port);

/* match.c */
int rdm_match_init(struct rdm_rx *rx, u32 size);
void rdm_posted_add(struct rdm_rx *rx, struct rdm_recv *recv);
void rdm_posted_remove(struct rdm_recv *recv);
struct rdm_recv *rdm_posted_find(struct rdm_rx *rx, const struct rdm_in *in);
void rdm_unexpected_add(struct rdm_in *in);
void rdm_unexpected_remove(struct rdm_in *in);
struct rdm_in *rdm_unexpected_find(struct rdm_rx *rx, const struct rdm_recv *recv);

/* receive.c */
int rdm_rx_init(struct rdm_ep *ep);
void rdm_rx_empty(struct rdm_ep *ep);
int rdm_receive(struct kfi_ep *ep, const struct kfi_xfer *xfer);
int rdm_cancel(struct kfi_ep *ep, void *context);
void rdm_arrive(struct rdm_in *in);
void rdm_deliver(struct rdm_in *in);

/* serve.c */
void rdm_serve(struct rdm_conn *conn, u32 context, const struct rdm_in *request);
void rdm_in_defer(struct rdm_in *in);
bool rdm_in_try_finish(struct rdm_in *in);
void rdm_in_start(struct rdm_in *in);
void rdm_in_queue_rdma(struct rdm_in *in);
void rdm_in_advance(struct rdm_in *in, u32 len);
void rdm_in_refuse(struct rdm_in *in, enum rdm_status status);
void rdm_in_finish(struct rdm_in *in, int err, int prov_errno);
void rdm_rdmas_post(struct rdm_conn *conn);
void rdm_ins_expire(struct rdm_conn *conn);

#endif /* _RDM_PORT_H */
