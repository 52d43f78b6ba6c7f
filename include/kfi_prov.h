/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The provider API. Consumers never include this.
 *
 * The core owns every object's state, checks every argument, and keeps the
 * queues. A provider embeds the core's objects in its own, moves the data, and
 * reports back through the calls at the end of this file. An operation that a
 * provider leaves out gives -ENOSYS.
 */
#ifndef _KFI_PROV_H
#define _KFI_PROV_H

#include <linux/kref.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>
#include <kfi_atomic.h>
#include <kfi_cm_ext.h>
#include <kfi_prov_buf.h>
#include <kfi_prov_stats.h>
#include <kfi_rma.h>
#include <kfi_storage.h>

struct kfi_cntr;
struct kfi_connreq;
struct kfi_cq;
struct kfi_ep;
struct kfi_eq;
struct kfi_event;
struct kfi_provider;
struct kfi_rdm_ops;
struct kfi_share;
struct net;

/* Lets kfi_getinfo() load the module that holds provider @name. */
#define MODULE_ALIAS_KFI_PROVIDER(name) MODULE_ALIAS("kfi-provider-" name)

/* No provider carries more connection data than this. */
#define KFI_CM_DATA_MAX 256

/* The longest auth_key. */
#define KFI_AUTH_KEY_MAX 64

#define KFI_REMOTE_ACCESS (KFI_REMOTE_READ | KFI_REMOTE_WRITE)

/* Where regions start for peers, who must not learn real addresses. */
#define KFI_IOVA_BASE BIT_ULL(32)

/**
 * struct kfi_device - a NIC, as one provider offers it
 * @provider: that provider
 * @name: the name of its domains
 * @net: the one network namespace that has it, only compared; NULL for all
 * @protocol: a ``KFI_PROTO_`` value
 * @caps: the capabilities of its endpoints
 * @tx_flags: the operation flags that its transmits honour
 * @msg_order: the orders that it keeps
 * @local_regions: the default of %KFI_OPT_LOCAL_REGIONS
 * @limits: what it can do
 * @unsure_revocation: a key that a peer has revoked may yet become valid
 * @dma_device: the device that does its DMA; NULL for a software device
 * @unsupported: NULL, or why it cannot be used. Such a device is only reported, and
 *	the device_of operation must not return it.
 * @release: frees the structure once nothing refers to it
 * @ref: held by the provider, by domains and by connection requests
 * @gone: set by kfi_device_unregister()
 * @link: in the list of devices
 * @twin: the same NIC as a layered provider offers it, or NULL
 * @base: of a twin, the device that it stands for; NULL while that is away. It
 *	holds during the link_up operation.
 * @accounts: its counters, a set for each peer device
 * @domains: how many domains are open on it
 * @mapping_domains: how many of those gave a consumer @dma_device
 * @connections: how many connections are established on it
 *
 * The provider fills in the members up to @release; the rest is the core's.
 */
struct kfi_device {
	struct kfi_provider *provider;
	char name[KFI_NAME_MAX];
	const struct net *net;
	u32 protocol;
	u64 caps;
	u64 tx_flags;
	u64 msg_order;
	size_t local_regions;
	struct kfi_limits limits;
	bool unsure_revocation;
	struct device *dma_device;
	const char *unsupported;
	void (*release)(struct kfi_device *device);

	struct kref ref;
	bool gone;
	struct list_head link;
	struct kfi_device *twin;
	struct kfi_device *base;
	struct list_head accounts;
	atomic_t domains;
	atomic_t mapping_domains;
	atomic_t connections;
};

/**
 * struct kfi_fabric - an open fabric
 * @pub: what the consumer sees
 * @provider: its provider, whose module it pins
 * @net: the network namespace of the task that opened it
 * @base: of a layered provider, a fabric of its base; otherwise NULL
 * @internal: it is such a base, and kfi_getinfo() tells nobody of it
 * @users: 1, and one for each object that depends on it
 * @link: in the list of open fabrics
 */
struct kfi_fabric {
	struct kfid_fabric pub;
	struct kfi_provider *provider;
	struct net *net;
	struct kfi_fabric *base;
	bool internal;
	refcount_t users;
	struct list_head link;
};

/**
 * struct kfi_domain - an open domain
 * @pub: what the consumer sees
 * @fabric: its fabric
 * @device: its NIC
 * @name: the name of that when the domain was opened
 * @counters: where its traffic is counted
 * @affinity: the peer device that its data is for
 * @owner: the name of the module that opened it
 * @tclass: the default traffic class of its endpoints
 * @addr_format: the format of its datagram endpoints' addresses
 * @unmanaged: it was opened with %KFI_RM_DISABLED
 * @auth: a digest of their default auth_key, or 0
 * @eq: the bound event queue, for endpoints that have none, or NULL
 * @mr_events: @eq was bound with %KFI_REG_MR
 * @maps: 1 once its consumer has asked for the device's dma_device
 * @mr_count: its regions that hold memory now
 * @mr_bytes: their size
 * @users: 1, and one for each object that depends on it
 * @link: in the list of open domains
 */
struct kfi_domain {
	struct kfid_domain pub;
	struct kfi_fabric *fabric;
	struct kfi_device *device;
	char name[KFI_NAME_MAX];
	struct kfi_counters __percpu *counters;
	struct kfi_affinity affinity;
	char owner[MODULE_NAME_LEN];
	u32 tclass;
	u32 addr_format;
	bool unmanaged;
	u64 auth;
	struct kfi_eq *eq;
	bool mr_events;
	int maps;
	long __percpu *mr_count;
	long __percpu *mr_bytes;
	refcount_t users;
	struct list_head link;
};

/**
 * enum kfi_mr_state - how far a region has come
 * @KFI_MR_FREE: a per-I/O region without a buffer
 * @KFI_MR_MAPPED: it has a buffer, which no peer can reach yet
 * @KFI_MR_OPEN: peers may be able to reach the buffer
 * @KFI_MR_REVOKING: still open, with an invalidation on its way
 * @KFI_MR_REVOKED: its key is spent, or its registration failed
 */
enum kfi_mr_state {
	KFI_MR_FREE,
	KFI_MR_MAPPED,
	KFI_MR_OPEN,
	KFI_MR_REVOKING,
	KFI_MR_REVOKED,
};

/**
 * struct kfi_mr - a memory region
 * @pub: what the consumer sees; the provider sets key and iova
 * @domain: its domain
 * @access: the access that the consumer asked for
 * @len: the bytes that it covers; the map operation sets this
 * @id: names it in traces
 * @per_io: it came from kfi_mr_alloc()
 * @state: where it is in its life
 * @queued: operations on it that have not ended
 * @ep: the endpoint that it is bound to, until it is enabled
 */
struct kfi_mr {
	struct kfid_mr pub;
	struct kfi_domain *domain;
	u64 access;
	size_t len;
	u32 id;
	bool per_io;
	enum kfi_mr_state state;
	atomic_t queued;
	struct kfi_ep *ep;
};

/*
 * Further bits of &kfi_pending.flags, which no consumer sees. Bit 55 is
 * KFI_OP_EXTRA, bit 59 is the core's own, and kfi_storage.h has 60 to 62.
 */
#define KFI_OP_REPORT	BIT_ULL(56)	/* success gives an entry */
#define KFI_OP_PROMPT	BIT_ULL(57)	/* somebody awaits its end */
#define KFI_OP_REVOKE	BIT_ULL(58)	/* a send that revokes a key */

/**
 * struct kfi_pending - what a provider keeps of an operation, to end it with
 * @context: the consumer's context
 * @flags: the kind of operation as its completion will show it, the consumer's
 *	operation flags, and ``KFI_OP_`` bits. Without %KFI_OP_PROMPT the
 *	provider may put off ending the operation until a later one ends.
 * @mr: the region of a registration or invalidation
 * @trace_id: pairs its post with its end in traces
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
 * @addr: the remote address
 * @key: the remote key, or the one to revoke
 * @tag: the tag
 * @peer: on a datagram endpoint, the peer's handle as the consumer gave it
 * @atomic_op: %KFI_SUM or %KFI_CSWAP
 */
struct kfi_xfer {
	struct kfi_pending op;
	struct kfi_buf buf;
	u64 data;
	union {
		u64 compare;
		u64 ignore;
		const struct kfi_msg_rma *ranges;
	};
	u64 addr;
	union {
		u64 key;
		u64 tag;
	};
	kfi_addr_t peer;
	enum kfi_op atomic_op;
};

/**
 * struct kfi_arrival - what only a datagram's receive has to tell
 * @buf: where the message begins in a multi-receive buffer
 * @tag: its tag
 * @olen: its bytes that did not fit
 * @source: the sender's handle plus 1, or 0
 */
struct kfi_arrival {
	void *buf;
	u64 tag;
	u32 olen;
	u32 source;
};

/**
 * struct kfi_result - how an operation ended
 * @err: 0, or a positive errno
 * @prov_errno: the provider's own code for the error
 * @len: bytes received
 * @flags: for a receive, any of %KFI_REMOTE_CQ_DATA, %KFI_REMOTE_INVALIDATE,
 *	and %KFI_REMOTE_WRITE if an RDMA write used it up
 * @data: the remote CQ data or the revoked key
 * @arrival: more about a datagram
 */
struct kfi_result {
	int err;
	int prov_errno;
	size_t len;
	u64 flags;
	u64 data;
	struct kfi_arrival arrival;
};

/**
 * struct kfi_ep_queue - one direction of an endpoint
 * @cq: where its operations end
 * @selective: it was bound with %KFI_SELECTIVE_COMPLETION
 * @covered: @cq has grown by @size, for operations that reserve no entry
 * @spare: on a datagram endpoint, the budget that those take from instead
 * @op_flags: the flags of calls that take none
 * @size: operations that it holds
 * @iov_limit: segments of one operation
 * @high_water: the most operations that it has held; the provider sets this
 * @errors_read: of the transmit queue, the error entries that the consumer has
 *	read; written under the lock of @cq
 * @stall: posts refused for want of room
 */
struct kfi_ep_queue {
	struct kfi_cq *cq;
	bool selective;
	bool covered;
	atomic_t *spare;
	u64 op_flags;
	u32 size;
	u32 iov_limit;
	u32 high_water;
	u32 errors_read;
	struct kfi_stall stall;
};

/**
 * enum kfi_ep_state - an endpoint's life, which only goes forward
 * @KFI_EP_NEW: being set up
 * @KFI_EP_ENABLED: takes receives
 * @KFI_EP_CONNECTING: connect or accept was called
 * @KFI_EP_CONNECTED: takes all operations
 * @KFI_EP_STOPPING: failed or shut down; its operations are being ended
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

/**
 * struct kfi_ep_options - an endpoint's settings; see &enum kfi_ext_option
 * @connect_timeout: %KFI_OPT_CONNECT_TIMEOUT
 * @read_depth_out: %KFI_OPT_READ_DEPTH_OUT
 * @read_depth_in: %KFI_OPT_READ_DEPTH_IN
 * @rnr_retry: %KFI_OPT_RNR_RETRY
 * @resolve_events: %KFI_OPT_RESOLVE_EVENTS
 * @local_regions: %KFI_OPT_LOCAL_REGIONS
 * @local_region_pages: %KFI_OPT_LOCAL_REGION_PAGES
 * @reserved_port: %KFI_OPT_RESERVED_PORT
 */
struct kfi_ep_options {
	size_t connect_timeout;
	size_t read_depth_out;
	size_t read_depth_in;
	size_t rnr_retry;
	size_t resolve_events;
	size_t local_regions;
	size_t local_region_pages;
	size_t reserved_port;
};

/* Where DMA bounces, the largest local region that stays mapped. */
#define KFI_MAX_LASTING_BOUNCE (128 * 1024)

/* Operations that a counter can be bound to: send, receive, read, write. */
#define KFI_EP_CNTRS 4

/**
 * struct kfi_ep - a connected endpoint, or a shared receive context
 * @pub: what the consumer sees; the class tells which of the two it is
 * @ops: the provider's operations
 * @domain: its domain
 * @counters: the domain's
 * @state: written under @lock, except when a datagram endpoint stops
 * @caps: its capabilities
 * @tx_flags: the operation flags that its transmits may carry
 * @tx: the transmit queue
 * @rx: the receive queue
 * @inject_size: the longest inject
 * @max_msg_size: the longest operation
 * @counted: a counter is bound
 * @closing: the consumer wants no more completions or events
 * @passive: it was made from a connection request
 * @datagram: it is part of a &struct kfi_rdm_ep
 * @parent: of a context, its scalable endpoint
 * @cntrs: the bound counters
 * @eq: the bound event queue
 * @srx: the bound shared receive context
 * @share: its part in @srx
 * @shares: of a shared context, the queues that its receives complete on
 * @unread_room: of a shared context, its size less the receives that are
 *	posted or whose entries are unread
 * @tos: the type of service for its packets, or -1
 * @options: its settings
 * @local: its address; the provider completes it before it is connected
 * @peer: its peer's address
 * @ports_tried: reserved ports that kfi_ep_bind_source() has tried for it
 * @first_port: the index of the first of those in their range
 * @flow: filled in by a channel
 * @id: names it in statistics and traces
 * @cause: why it ended, as a negative errno
 * @request: the connection request that it will accept
 * @outcome: the event that ends connecting, allocated beforehand
 * @notice: the error event that may announce its end, likewise
 * @farewell: the %KFI_SHUTDOWN event, likewise
 * @lock: guards @state, @cause and the three events
 * @mutex: keeps control calls and stopping apart
 * @deadline: ends a connect that takes too long
 * @stop_work: calls the provider's stop operation
 * @users: 1, and one for each object that depends on it
 */
struct kfi_ep {
	struct kfid_ep pub;
	const struct kfi_ep_ops *ops;
	struct kfi_domain *domain;
	struct kfi_counters __percpu *counters;
	enum kfi_ep_state state;
	u64 caps;
	u64 tx_flags;
	struct kfi_ep_queue tx;
	struct kfi_ep_queue rx;
	size_t inject_size;
	size_t max_msg_size;
	bool counted;
	bool closing;
	bool passive;
	bool datagram;
	struct kfi_ep *parent;
	struct kfi_cntr *cntrs[KFI_EP_CNTRS];
	struct kfi_eq *eq;
	struct kfi_ep *srx;
	struct kfi_share *share;
	struct list_head shares;
	atomic_t unread_room;
	int tos;
	struct kfi_ep_options options;
	struct sockaddr_storage local;
	struct sockaddr_storage peer;
	u16 ports_tried;
	u16 first_port;
	struct kfi_flow_stats flow;
	u32 id;
	int cause;
	struct kfi_connreq *request;
	struct kfi_event *outcome;
	struct kfi_event *notice;
	struct kfi_event *farewell;
	spinlock_t lock;	/* see above */
	struct mutex mutex;	/* see above */
	struct delayed_work deadline;
	struct work_struct stop_work;
	refcount_t users;
};

/**
 * struct kfi_pep - a listener
 * @pub: what the consumer sees
 * @fabric: its fabric
 * @eq: the bound event queue
 * @info: the pattern for the infos of its requests
 * @local: its address; the provider fills in an ephemeral port
 * @tos: the type of service for its connections, or -1
 * @backlog: the most requests that may await an answer
 * @listening: kfi_listen() succeeded
 * @loss: the event for the loss of its device; NULL after that
 * @waiting: requests that await an answer
 * @answered: the latest answered requests, kept so that their handles are not
 *	reused at once
 * @answered_count: how many those are
 * @mutex: guards @eq, @local and @listening, by keeping control calls apart
 *
 * The core's lock of connection requests guards @waiting and the answered ones.
 */
struct kfi_pep {
	struct kfid_pep pub;
	struct kfi_fabric *fabric;
	struct kfi_eq *eq;
	struct kfi_info *info;
	struct sockaddr_storage local;
	int tos;
	int backlog;
	bool listening;
	struct kfi_event *loss;
	int waiting;
	struct list_head answered;
	int answered_count;
	struct mutex mutex;	/* see above */
};

/**
 * struct kfi_ep_status - what only the provider knows of an endpoint
 * @qp_num: the number of its queue pair, or 0
 * @tx_used: operations in the transmit queue
 * @rx_used: operations in the receive queue
 */
struct kfi_ep_status {
	u32 qp_num;
	u32 tx_used;
	u32 rx_used;
};

/**
 * struct kfi_ep_ops - operations of an endpoint or shared receive context
 * @transmit: Post a send, read, write, atomic, registration or invalidation,
 *	as the flags say. Any context. Return 0 and end it exactly once with
 *	kfi_ep_complete(), never from within this call; or refuse it, with
 *	-ENOTCONN once @stop has begun.
 * @receive: Post a receive, on the same terms.
 * @submit: Start what %KFI_MORE held back. Any context.
 * @enable: Allocate the queues. May sleep. Return 0 or an errno.
 * @connect: Begin to connect to @ep->peer, and return 0 or an errno. May sleep,
 *	but not for the peer. Bind through kfi_ep_bind_source(). The outcome is
 *	kfi_ep_connected() or kfi_ep_fail().
 * @accept: Accept a request given to kfi_pep_request(), on the same terms. The
 *	request is the provider's again, whatever the result.
 * @stop: Called once, in any state, on a worker. Stop all DMA and end every
 *	operation. May sleep, but not for the peer.
 * @status: Describe the queues. May sleep.
 * @free: Free the endpoint, after @stop. May sleep.
 *
 * The core keeps @enable, @connect, @accept, @status and @stop from
 * overlapping, and their allocations from starting I/O.
 */
struct kfi_ep_ops {
	int (*transmit)(struct kfi_ep *ep, const struct kfi_xfer *xfer);
	int (*receive)(struct kfi_ep *ep, const struct kfi_xfer *xfer);
	void (*submit)(struct kfi_ep *ep);
	int (*enable)(struct kfi_ep *ep);
	int (*connect)(struct kfi_ep *ep, const void *data, size_t len);
	int (*accept)(struct kfi_ep *ep, void *request, const void *data,
		      size_t len);
	void (*stop)(struct kfi_ep *ep);
	void (*status)(struct kfi_ep *ep, struct kfi_ep_status *status);
	void (*free)(struct kfi_ep *ep);
};

/**
 * struct kfi_mr_plan - a long-lived region, checked and measured
 * @buf: its buffer
 * @offset: bytes to leave out at the start of that
 * @access: the access that the consumer asked for
 * @entries: the most entries that kfi_buf_take_run() will make
 * @pages: the most pages that they touch
 * @key: the key that the consumer asked for
 *
 * With remote access the buffer is one run, within the device's limit.
 */
struct kfi_mr_plan {
	const struct kfi_buf *buf;
	size_t offset;
	u64 access;
	u32 entries;
	u32 pages;
	u64 key;
};

/**
 * struct kfi_mr_ops - operations of a memory region
 * @reg: Make a long-lived region. May sleep. Return it or an ERR_PTR().
 * @alloc: Make a per-I/O region. May sleep. Return it or an ERR_PTR().
 * @map: As kfi_mr_map(), with @mr->access set. Any context.
 * @unmap: Undo @map, if there is anything to undo. Any context.
 * @reset: Revoke and unmap a per-I/O region, and make it usable again. May
 *	sleep. Return 0 or an errno.
 * @free: Revoke and free a region. May sleep.
 *
 * Both kinds are opened by a %KFI_REGISTER operation on an endpoint.
 */
struct kfi_mr_ops {
	struct kfi_mr *(*reg)(struct kfi_domain *domain,
			      const struct kfi_mr_plan *plan);
	struct kfi_mr *(*alloc)(struct kfi_domain *domain, size_t max_pages);
	ssize_t (*map)(struct kfi_mr *mr, const struct kfi_buf *buf);
	void (*unmap)(struct kfi_mr *mr);
	int (*reset)(struct kfi_mr *mr);
	void (*free)(struct kfi_mr *mr);
};

/**
 * struct kfi_pep_ops - operations of a listener; all may sleep
 * @alloc: Return a zeroed listener, or NULL.
 * @listen: Listen on @pep->local, and return 0 or an errno.
 * @reject: Refuse and release a request given to kfi_pep_request().
 * @stop: Stop listening. No kfi_pep_request() may follow.
 * @free: Free the listener, after @stop.
 */
struct kfi_pep_ops {
	struct kfi_pep *(*alloc)(void);
	int (*listen)(struct kfi_pep *pep);
	void (*reject)(void *request, const void *data, size_t len);
	void (*stop)(struct kfi_pep *pep);
	void (*free)(struct kfi_pep *pep);
};

/**
 * struct kfi_provider_ops - a provider's operations; all may sleep
 * @device_of: Return the device that serves a local address, with a reference
 *	from kfi_device_get(), or NULL.
 * @link_up: Return whether a port of the device is active.
 * @hw_counters: Call @emit with each of the driver's own counters, and return
 *	its first error.
 * @domain_alloc: Return a new, otherwise zeroed domain, or an ERR_PTR().
 * @domain_free: Free a domain that has no objects left.
 * @ep_alloc: Return a zeroed endpoint with its ops set, or NULL.
 * @srx_alloc: The same for a shared receive context.
 * @strerror: Return the text for a prov_errno of a failed operation, or with
 *	@event of an error event. Any context.
 * @mr: operations of regions
 * @pep: operations of listeners
 */
struct kfi_provider_ops {
	struct kfi_device *(*device_of)(struct net *net,
					const struct sockaddr_storage *addr);
	bool (*link_up)(struct kfi_device *device);
	int (*hw_counters)(struct kfi_device *device,
			   int (*emit)(void *arg, u32 port, const char *name,
				       u64 value),
			   void *arg);
	struct kfi_domain *(*domain_alloc)(struct kfi_device *device);
	void (*domain_free)(struct kfi_domain *domain);
	struct kfi_ep *(*ep_alloc)(struct kfi_domain *domain);
	struct kfi_ep *(*srx_alloc)(struct kfi_domain *domain);
	const char *(*strerror)(int prov_errno, bool event);
	const struct kfi_mr_ops *mr;
	const struct kfi_pep_ops *pep;
};

/**
 * struct kfi_provider - a provider
 * @name: its prov_name
 * @fabric_name: the name of its one fabric, which spans all its devices
 * @version: its prov_version
 * @rank: kfi_getinfo() lists providers of a lower rank first
 * @mr_mode: the ``KFI_MR_`` bits that its regions need
 * @owner: its module, pinned while a fabric is open
 * @ops: its operations
 * @base: of a layered provider, the name of the one below; otherwise NULL
 * @rdm: its further operations; see kfi_prov_rdm.h
 * @base_port: the port that its compact addresses count from
 * @link: in the list of providers
 */
struct kfi_provider {
	const char *name;
	const char *fabric_name;
	u32 version;
	int rank;
	int mr_mode;
	struct module *owner;
	const struct kfi_provider_ops *ops;
	const char *base;
	const struct kfi_rdm_ops *rdm;
	u16 base_port;
	struct list_head link;
};

/**
 * kfi_provider_register() - offer a provider to consumers
 * @provider: filled in but for its link
 *
 * Context: Process context. May sleep.
 * Return: 0, or -EEXIST if the name is taken.
 */
int kfi_provider_register(struct kfi_provider *provider);

/**
 * kfi_provider_unregister() - withdraw a provider whose devices are gone
 * @provider: a registered provider
 *
 * Context: Process context. May sleep.
 */
void kfi_provider_unregister(struct kfi_provider *provider);

/**
 * kfi_device_register() - offer a NIC to consumers
 * @device: filled in up to its release function
 *
 * Context: Process context. May sleep.
 */
void kfi_device_register(struct kfi_device *device);

/**
 * kfi_device_unregister() - take a NIC away from its consumers
 * @device: a registered device
 *
 * Refuses its connection requests, and stops its endpoints and shared receive
 * contexts. It gives consumers some time to undo their own DMA mappings. The
 * provider then releases what its domains and regions hold of the hardware, and
 * calls kfi_device_put().
 *
 * Context: Process context. May sleep.
 */
void kfi_device_unregister(struct kfi_device *device);

/**
 * kfi_device_rename() - give a NIC another name, and leave its consumers be
 * @device: a registered device
 * @name: the new name
 *
 * Context: Process context. May sleep.
 */
void kfi_device_rename(struct kfi_device *device, const char *name);

/**
 * kfi_device_get() - keep a device's structure from being freed
 * @device: a device
 *
 * Context: Any context.
 * Return: @device.
 */
static inline struct kfi_device *kfi_device_get(struct kfi_device *device)
{
	kref_get(&device->ref);
	return device;
}

/**
 * kfi_device_put() - undo kfi_device_get() or kfi_device_register()
 * @device: a device
 *
 * Context: Process context. May sleep.
 */
void kfi_device_put(struct kfi_device *device);

/**
 * kfi_device_notify() - tell every connection on a NIC of trouble that may pass
 * @device: a registered device
 * @err: a positive errno
 * @prov_errno: the provider's own code
 *
 * Context: Process context. May sleep.
 */
void kfi_device_notify(struct kfi_device *device, int err, int prov_errno);

/**
 * kfi_ep_check_remote() - check a transmit against the terms of a connection
 * @ep: a connected endpoint
 * @xfer: the operation
 *
 * Context: Any context.
 * Return: 0, -EINVAL for a key beyond 32 bits, or -EOPNOTSUPP for a read or
 * atomic where the agreed read depth is 0.
 */
static inline int kfi_ep_check_remote(const struct kfi_ep *ep,
				      const struct kfi_xfer *xfer)
{
	if (unlikely(xfer->key > U32_MAX))
		return -EINVAL;
	if ((xfer->op.flags & (KFI_READ | KFI_ATOMIC)) &&
	    !ep->options.read_depth_out)
		return -EOPNOTSUPP;
	return 0;
}

/**
 * kfi_srx_flush_error() - what the receives of a stopping context end with
 * @srx: a shared receive context, in its stop operation
 *
 * Context: Any context.
 * Return: a positive errno.
 */
static inline int kfi_srx_flush_error(const struct kfi_ep *srx)
{
	return srx->cause == -ENODEV ? ENODEV : ECANCELED;
}

/**
 * kfi_ep_complete() - end an operation
 * @ep: its endpoint. For a shared receive, the endpoint that the message came
 *	to, or the shared context itself when that stops.
 * @op: the copy made when it was posted
 * @result: how it ended
 *
 * The operation's place in the provider's queue must be free already. Nobody
 * is woken until kfi_ep_notify().
 *
 * Context: Any context.
 */
void kfi_ep_complete(struct kfi_ep *ep, const struct kfi_pending *op,
		     const struct kfi_result *result);

/**
 * kfi_ep_notify() - wake readers and run handlers after a batch of completions
 * @ep: the endpoint that they were for
 *
 * Context: Bottom halves disabled, interrupts enabled, and no lock held that a
 * post takes.
 */
void kfi_ep_notify(struct kfi_ep *ep);

/**
 * kfi_ep_cpu() - the CPU near which an endpoint's completions are wanted
 * @ep: an enabled endpoint
 *
 * Context: Any context.
 * Return: a CPU number, or -1 for any.
 */
int kfi_ep_cpu(struct kfi_ep *ep);

/**
 * kfi_ep_bind_source() - bind a connecting endpoint, to a reserved port if asked
 * @ep: the endpoint
 * @bind: binds to @ep->local and begins to connect. If the port is taken, it
 *	undoes what it did and returns -EADDRINUSE.
 *
 * With %KFI_OPT_RESERVED_PORT this sets each reserved port in @ep->local in turn,
 * until @bind takes one. A provider that learns only later that the port was
 * taken calls this again, and the search goes on.
 *
 * Context: Process context. May sleep. Calls for one endpoint must not overlap.
 * Return: the result of @bind, or -EADDRINUSE when no port is left.
 */
int kfi_ep_bind_source(struct kfi_ep *ep, int (*bind)(struct kfi_ep *ep));

/**
 * kfi_ep_connected() - report that a connection is established
 * @ep: a connecting endpoint, whose transmit queue now takes operations
 * @data: the peer's connection data
 * @len: its length
 *
 * Does nothing if the endpoint has failed meanwhile.
 *
 * Context: Any context.
 */
void kfi_ep_connected(struct kfi_ep *ep, const void *data, size_t len);

/**
 * struct kfi_failure - why an endpoint ends
 * @err: a positive errno
 * @prov_errno: the provider's own code
 * @announce: an established connection gets an error event before its shutdown
 * @data: the peer's data, for a rejection
 * @len: its length
 */
struct kfi_failure {
	int err;
	int prov_errno;
	bool announce;
	const void *data;
	size_t len;
};

/**
 * kfi_ep_fail() - end an endpoint
 * @ep: an endpoint in any state
 * @failure: the cause; only the first one counts
 *
 * The core calls the stop operation on a worker, and then tells the consumer.
 *
 * Context: Any context.
 */
void kfi_ep_fail(struct kfi_ep *ep, const struct kfi_failure *failure);

/**
 * kfi_ep_progress() - report a step of connecting, if the consumer asked
 * @ep: a connecting endpoint
 * @event: %KFI_ADDR_RESOLVED or %KFI_ROUTE_RESOLVED
 *
 * Context: Any context.
 */
void kfi_ep_progress(struct kfi_ep *ep, u32 event);

/**
 * struct kfi_request_attr - a connection request, as it arrived
 * @device: the NIC that it came to
 * @local: the address that it came to
 * @peer: the address that it came from
 * @data: its connection data
 * @len: their length
 * @request: the provider's own handle, for the accept or reject operation
 */
struct kfi_request_attr {
	struct kfi_device *device;
	const struct sockaddr_storage *local;
	const struct sockaddr_storage *peer;
	const void *data;
	size_t len;
	void *request;
};

/**
 * kfi_pep_request() - offer a connection request to the consumer
 * @pep: a listener
 * @attr: the request
 *
 * Context: Process context. May sleep.
 * Return: 0, and an accept or reject operation will follow, perhaps before
 * this returns. Otherwise an errno, and the provider refuses the request.
 */
int kfi_pep_request(struct kfi_pep *pep, const struct kfi_request_attr *attr);

/**
 * kfi_pep_error() - report trouble with a listener
 * @pep: a listener
 * @err: a positive errno; %ENODEV if it has stopped listening
 * @prov_errno: the provider's own code
 *
 * Context: Any context.
 */
void kfi_pep_error(struct kfi_pep *pep, int err, int prov_errno);

#endif /* _KFI_PROV_H */
