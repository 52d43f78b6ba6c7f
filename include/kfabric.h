/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Versions, flags, objects, and finding a provider that fits. */
#ifndef _KFABRIC_H
#define _KFABRIC_H

#include <linux/bits.h>
#include <linux/bvec.h>
#include <linux/limits.h>
#include <linux/scatterlist.h>
#include <linux/types.h>
#include <linux/uio.h>
#include <kfi_errno.h>

#define KFI_MAJOR_VERSION	1
#define KFI_MINOR_VERSION	7

#define KFI_VERSION(major, minor)	(((major) << 16) | (minor))
#define KFI_MAJOR(version)		((version) >> 16)
#define KFI_MINOR(version)		((version) & 0xffff)
#define KFI_VERSION_GE(a, b)		((a) >= (b))
#define KFI_VERSION_LT(a, b)		((a) < (b))

/* The buffer size for the name of a provider, fabric or domain, with its terminator. */
#define KFI_NAME_MAX		64

/*
 * Capabilities, operation flags and modes share one 64-bit space. Bit 0 is
 * unused, and bits 55 to 63 belong to extensions.
 */

/* Kinds of operation. */
#define KFI_MSG			BIT_ULL(1)
#define KFI_RMA			BIT_ULL(2)
#define KFI_TAGGED		BIT_ULL(3)
#define KFI_ATOMIC		BIT_ULL(4)
#define KFI_ATOMICS		KFI_ATOMIC
#define KFI_TAGGED_RMA		BIT_ULL(5)

/* Directions; also the access rights of a region. */
#define KFI_READ		BIT_ULL(8)
#define KFI_WRITE		BIT_ULL(9)
#define KFI_RECV		BIT_ULL(10)
#define KFI_SEND		BIT_ULL(11)
#define KFI_TRANSMIT		KFI_SEND
#define KFI_REMOTE_READ		BIT_ULL(12)
#define KFI_REMOTE_WRITE	BIT_ULL(13)

/* Further capabilities. */
#define KFI_MULTI_RECV		BIT_ULL(16)	/* many messages to one buffer */
#define KFI_TAGGED_MULTI_RECV	BIT_ULL(17)
#define KFI_RMA_EVENT		BIT_ULL(18)	/* the target sees RMA complete */
#define KFI_SOURCE		BIT_ULL(19)	/* also a flag of kfi_getinfo() */
#define KFI_NAMED_RX_CTX	BIT_ULL(20)
#define KFI_DIRECTED_RECV	BIT_ULL(21)
#define KFI_LOCAL_COMM		BIT_ULL(22)	/* peers on this host */
#define KFI_REMOTE_COMM		BIT_ULL(23)	/* peers on other hosts */

/* Operation flags. */
#define KFI_REMOTE_CQ_DATA	BIT_ULL(26)	/* data for the peer's entry */
#define KFI_MORE		BIT_ULL(27)	/* defer the doorbell to the next post */
#define KFI_PEEK		BIT_ULL(28)	/* leave the event in its queue */
#define KFI_FENCE		BIT_ULL(29)	/* start after all earlier ones */
#define KFI_COMPLETION		BIT_ULL(30)	/* success gives a CQ entry too */
#define KFI_EVENT		KFI_COMPLETION
#define KFI_INJECT		BIT_ULL(31)	/* the buffer is free on return */
#define KFI_INJECT_COMPLETE	BIT_ULL(32)	/* completes when the buffer is free */
#define KFI_TRANSMIT_COMPLETE	BIT_ULL(33)	/* ... the transport is done */
#define KFI_DELIVERY_COMPLETE	BIT_ULL(34)	/* ... the peer has the data */

/* Flags of control calls. */
#define KFI_AFFINITY		BIT_ULL(38)	/* signaling_vector is a CPU */
#define KFI_NUMERICHOST		BIT_ULL(39)
#define KFI_PROV_ATTR_ONLY	BIT_ULL(40)
#define KFI_SELECTIVE_COMPLETION BIT_ULL(41)
#define KFI_REG_MR		BIT_ULL(42)
#define KFI_SYMMETRIC		BIT_ULL(43)	/* a hint to kfi_av_open(), and ignored */

/* Modes: what a provider needs of its consumer. Hints set those they accept. */
#define KFI_CONTEXT		BIT_ULL(47)	/* a struct kfi_context each */
#define KFI_CONTEXT2		BIT_ULL(48)	/* a struct kfi_context2 each */
#define KFI_MSG_PREFIX		BIT_ULL(49)	/* headroom before each message */
#define KFI_ASYNC_IOV		BIT_ULL(50)	/* vectors last until completion */
#define KFI_RX_CQ_DATA		BIT_ULL(51)	/* CQ data consumes a receive */
#define KFI_LOCAL_MR		BIT_ULL(52)	/* local buffers are registered */

/* Bits of &kfi_domain_attr.mr_mode, on the same terms. */
#define KFI_MR_LOCAL		0x01	/* as KFI_LOCAL_MR */
#define KFI_MR_VIRT_ADDR	0x02	/* remote addresses start at iova */
#define KFI_MR_PROV_KEY		0x04	/* the provider picks the keys */
#define KFI_MR_RMA_EVENT	0x08	/* RMA events must be asked for */
#define KFI_MR_ENDPOINT		0x10	/* regions are bound and enabled */

/* Orders: in xAy, an x stays after an earlier y (read, write or send). */
#define KFI_ORDER_NONE		0ULL
#define KFI_ORDER_RAR		BIT_ULL(0)
#define KFI_ORDER_RAW		BIT_ULL(1)
#define KFI_ORDER_RAS		BIT_ULL(2)
#define KFI_ORDER_WAR		BIT_ULL(3)
#define KFI_ORDER_WAW		BIT_ULL(4)
#define KFI_ORDER_WAS		BIT_ULL(5)
#define KFI_ORDER_SAR		BIT_ULL(6)
#define KFI_ORDER_SAW		BIT_ULL(7)
#define KFI_ORDER_SAS		BIT_ULL(8)
#define KFI_ORDER_STRICT	0x1ffULL
#define KFI_ORDER_DATA		BIT_ULL(16)

/* A peer's handle in an address vector. Connected endpoints ignore it. */
typedef u64 kfi_addr_t;

#define KFI_ADDR_UNSPEC		(~0ULL)
#define KFI_ADDR_NOTAVAIL	(~0ULL)
#define KFI_KEY_NOTAVAIL	(~0ULL)
#define KFI_SHARED_CONTEXT	SIZE_MAX

/* Values of &kfi_info.addr_format. */
enum {
	KFI_FORMAT_UNSPEC,
	KFI_SOCKADDR,
	KFI_SOCKADDR_IN,
	KFI_SOCKADDR_IN6,
	KFI_SOCKADDR_IB,
	KFI_ADDR_CXI,
};

/* Values of &kfi_ep_attr.protocol. */
enum {
	KFI_PROTO_UNSPEC,
	KFI_PROTO_RDMA_CM_IB_RC,
	KFI_PROTO_IWARP,
	KFI_PROTO_IB_UD,
	KFI_PROTO_SOCK_TCP,
	KFI_PROTO_IB_RDM,
	KFI_PROTO_IWARP_RDM,
};

/* Traffic classes: a label, or a code point from kfi_tc_dscp_set(). */
enum {
	KFI_TC_UNSPEC = 0,
	KFI_TC_DSCP = 0x100,
	KFI_TC_LABEL = 0x200,
	KFI_TC_BEST_EFFORT = KFI_TC_LABEL,
	KFI_TC_LOW_LATENCY,
	KFI_TC_DEDICATED_ACCESS,
	KFI_TC_BULK_DATA,
	KFI_TC_SCAVENGER,
	KFI_TC_NETWORK_CTRL,
};

enum kfi_ep_type {
	KFI_EP_UNSPEC,
	KFI_EP_MSG,	/* reliable and connected */
	KFI_EP_DGRAM,	/* unreliable datagrams */
	KFI_EP_RDM,	/* reliable datagrams */
};

enum kfi_av_type {
	KFI_AV_UNSPEC,
	KFI_AV_MAP,
	KFI_AV_TABLE,
};

enum kfi_progress {
	KFI_PROGRESS_UNSPEC,
	KFI_PROGRESS_AUTO,
	KFI_PROGRESS_MANUAL,
};

enum kfi_threading {
	KFI_THREAD_UNSPEC,
	KFI_THREAD_SAFE,
	KFI_THREAD_FID,
	KFI_THREAD_DOMAIN,
	KFI_THREAD_COMPLETION,
	KFI_THREAD_ENDPOINT,
};

enum kfi_resource_mgmt {
	KFI_RM_UNSPEC,
	KFI_RM_DISABLED,
	KFI_RM_ENABLED,
};

/* Which vector a message or a region's attributes hold. */
enum kfi_iov_type {
	KFI_KVEC = 1,
	KFI_BVEC,
	KFI_SGL,
	KFI_BIO,	/* an extension, for a &struct kfi_slice alone */
};

/* Values of &kfid.fclass. */
enum {
	KFI_CLASS_UNSPEC,
	KFI_CLASS_FABRIC,
	KFI_CLASS_DOMAIN,
	KFI_CLASS_EP,
	KFI_CLASS_SEP,
	KFI_CLASS_RX_CTX,
	KFI_CLASS_SRX_CTX,
	KFI_CLASS_TX_CTX,
	KFI_CLASS_STX_CTX,
	KFI_CLASS_PEP,
	KFI_CLASS_INTERFACE,
	KFI_CLASS_AV,
	KFI_CLASS_MR,
	KFI_CLASS_EQ,
	KFI_CLASS_CQ,
	KFI_CLASS_CNTR,
	KFI_CLASS_WAIT,
	KFI_CLASS_POLL,
	KFI_CLASS_CONNREQ,
};

/* Commands of kfi_control(). */
enum {
	KFI_GETOPSFLAG = 1,
	KFI_SETOPSFLAG,
	KFI_GETWAIT,
	KFI_ENABLE,
	KFI_BACKLOG,
};

/**
 * struct kfid - what every object starts with
 * @fclass: a ``KFI_CLASS_`` value
 * @context: the consumer's, from the call that opened the object
 */
struct kfid {
	size_t fclass;
	void *context;
};

typedef struct kfid *kfid_t;

/**
 * struct kfid_fabric - a provider's view of one network
 * @fid: the object
 * @api_version: the version that the consumer gave to kfi_getinfo()
 */
struct kfid_fabric {
	struct kfid fid;
	u32 api_version;
};

struct kfid_av;
struct kfid_cntr;
struct kfid_cq;
struct kfid_domain;
struct kfid_ep;
struct kfid_eq;
struct kfid_mr;
struct kfid_pep;
struct kfid_poll;
struct kfid_stx;
struct kfid_wait;

/* Scratch space for a provider whose mode has KFI_CONTEXT or KFI_CONTEXT2. */
struct kfi_context {
	void *internal[4];
};

struct kfi_context2 {
	void *internal[8];
};

/**
 * struct kfi_tx_attr - an endpoint's transmit side
 * @caps: the capabilities that concern it
 * @mode: the modes that concern it
 * @op_flags: the flags of calls that take none
 * @msg_order: the orders in which operations reach the peer
 * @comp_order: the order in which they complete
 * @inject_size: the most bytes of an inject
 * @size: operations that its queue holds
 * @iov_limit: local segments of one operation
 * @rma_iov_limit: remote segments of one read or write
 * @tclass: its traffic class; the domain's if unspecified
 */
struct kfi_tx_attr {
	u64 caps;
	u64 mode;
	u64 op_flags;
	u64 msg_order;
	u64 comp_order;
	size_t inject_size;
	size_t size;
	size_t iov_limit;
	size_t rma_iov_limit;
	u32 tclass;
};

/**
 * struct kfi_rx_attr - an endpoint's receive side
 * @caps: the capabilities that concern it
 * @mode: the modes that concern it
 * @op_flags: the flags of calls that take none
 * @msg_order: the orders in which operations arrive
 * @comp_order: the order in which receives complete
 * @total_buffered_recv: bytes buffered for unexpected messages
 * @size: receives that its queue holds
 * @iov_limit: segments of one receive
 */
struct kfi_rx_attr {
	u64 caps;
	u64 mode;
	u64 op_flags;
	u64 msg_order;
	u64 comp_order;
	size_t total_buffered_recv;
	size_t size;
	size_t iov_limit;
};

/**
 * struct kfi_ep_attr - an endpoint as a whole
 * @type: connected or not, reliable or not
 * @protocol: a ``KFI_PROTO_`` value
 * @protocol_version: the version of that protocol
 * @max_msg_size: the most bytes of one operation
 * @msg_prefix_size: the headroom that %KFI_MSG_PREFIX asks for
 * @max_order_raw_size: up to this size, a read sees an earlier write's data
 * @max_order_war_size: up to this size, a write does not change an earlier read's data
 * @max_order_waw_size: up to this size, the later of two writes wins
 * @mem_tag_format: the tag bits that can be used
 * @tx_ctx_cnt: its transmit contexts
 * @rx_ctx_cnt: its receive contexts, or %KFI_SHARED_CONTEXT
 * @auth_key_size: the length of @auth_key
 * @auth_key: peers with another key are refused
 */
struct kfi_ep_attr {
	enum kfi_ep_type type;
	u32 protocol;
	u32 protocol_version;
	size_t max_msg_size;
	size_t msg_prefix_size;
	size_t max_order_raw_size;
	size_t max_order_war_size;
	size_t max_order_waw_size;
	u64 mem_tag_format;
	size_t tx_ctx_cnt;
	size_t rx_ctx_cnt;
	size_t auth_key_size;
	u8 *auth_key;
};

/* Bits of &kfi_affinity.flags. */
#define KFI_NEAR_NODE		BIT(0)	/* numa_node is valid */
#define KFI_NEAR_PCI		BIT(1)	/* pci_domain and pci_devid are valid */
#define KFI_NEAR_UNKNOWN	BIT(2)	/* a device of unknown location */

/**
 * struct kfi_affinity - extension: where the data is that a domain will move
 * @flags: ``KFI_NEAR_`` bits
 * @numa_node: its NUMA node
 * @pci_domain: the PCI domain of the device that holds it
 * @pci_devid: that device's bus, slot and function
 *
 * All zero states no preference. Fill it in with the calls of kfi_affinity.h.
 */
struct kfi_affinity {
	u32 flags;
	int numa_node;
	u32 pci_domain;
	u16 pci_devid;
};

/**
 * struct kfi_domain_attr - a domain, which is one NIC's resources
 * @domain: a domain that is open on this NIC, or NULL. In hints it selects the
 *	NIC; the pointer is compared and never followed.
 * @name: the NIC's name
 * @threading: which calls the consumer must serialise
 * @control_progress: whether connections advance without the consumer's calls
 * @data_progress: whether transfers do
 * @resource_mgmt: whether queues are guarded against overflow
 * @av_type: the kind of its address vectors
 * @mr_mode: ``KFI_MR_`` bits
 * @mr_key_size: bytes of a region's key
 * @cq_data_size: bytes of remote CQ data; 0 if there is none
 * @cq_cnt: the most completion queues
 * @ep_cnt: the most endpoints
 * @tx_ctx_cnt: the most transmit contexts
 * @rx_ctx_cnt: the most receive contexts
 * @max_ep_tx_ctx: the most transmit contexts of one endpoint
 * @max_ep_rx_ctx: the most receive contexts of one endpoint
 * @max_ep_stx_ctx: the most endpoints on one shared transmit context
 * @max_ep_srx_ctx: the most endpoints on one shared receive context
 * @cntr_cnt: the most counters
 * @mr_iov_limit: the most segments of one region
 * @caps: the capabilities that concern it
 * @mode: the modes that concern it
 * @auth_key: the default of &kfi_ep_attr.auth_key
 * @auth_key_size: its length
 * @max_err_data: the most bytes of err_data in an error entry
 * @mr_cnt: the most regions
 * @tclass: the default traffic class of its endpoints
 * @affinity: extension: prefer the NICs that are nearest to this PCI device or NUMA node
 */
struct kfi_domain_attr {
	struct kfid_domain *domain;
	char *name;
	enum kfi_threading threading;
	enum kfi_progress control_progress;
	enum kfi_progress data_progress;
	enum kfi_resource_mgmt resource_mgmt;
	enum kfi_av_type av_type;
	int mr_mode;
	size_t mr_key_size;
	size_t cq_data_size;
	size_t cq_cnt;
	size_t ep_cnt;
	size_t tx_ctx_cnt;
	size_t rx_ctx_cnt;
	size_t max_ep_tx_ctx;
	size_t max_ep_rx_ctx;
	size_t max_ep_stx_ctx;
	size_t max_ep_srx_ctx;
	size_t cntr_cnt;
	size_t mr_iov_limit;
	u64 caps;
	u64 mode;
	u8 *auth_key;
	size_t auth_key_size;
	size_t max_err_data;
	size_t mr_cnt;
	u32 tclass;
	struct kfi_affinity affinity;
};

/**
 * struct kfi_fabric_attr - a fabric and its provider
 * @fabric: this fabric if it is open, or NULL. In hints it selects the fabric;
 *	the pointer is compared and never followed.
 * @name: the fabric's name
 * @prov_name: the provider's name, such as "kverbs"
 * @prov_version: the provider's version
 * @api_version: the version that was given to kfi_getinfo()
 */
struct kfi_fabric_attr {
	struct kfid_fabric *fabric;
	char *name;
	char *prov_name;
	u32 prov_version;
	u32 api_version;
};

/**
 * struct kfi_info - one way to reach a fabric, or hints that ask for one
 * @next: the next result
 * @caps: capabilities
 * @mode: modes
 * @addr_format: the format of both addresses
 * @src_addrlen: the length of @src_addr
 * @dest_addrlen: the length of @dest_addr
 * @src_addr: the local address, or NULL
 * @dest_addr: the peer's address, or NULL
 * @handle: the connection request that this info came with, or NULL
 * @tx_attr: the transmit side
 * @rx_attr: the receive side
 * @ep_attr: the endpoint
 * @domain_attr: the domain
 * @fabric_attr: the fabric
 *
 * An info owns its names, addresses and keys, so those set in hints come from
 * kmalloc(). No call keeps a pointer into an info or an attribute structure.
 */
struct kfi_info {
	struct kfi_info *next;
	u64 caps;
	u64 mode;
	u32 addr_format;
	size_t src_addrlen;
	size_t dest_addrlen;
	void *src_addr;
	void *dest_addr;
	kfid_t handle;
	struct kfi_tx_attr *tx_attr;
	struct kfi_rx_attr *rx_attr;
	struct kfi_ep_attr *ep_attr;
	struct kfi_domain_attr *domain_attr;
	struct kfi_fabric_attr *fabric_attr;
};

/**
 * kfi_version() - the version of the interface that the loaded core offers
 *
 * Context: Any context.
 * Return: a value of KFI_VERSION().
 */
u32 kfi_version(void);

/**
 * kfi_getinfo() - list the providers, NICs and addresses that fit a need
 * @version: the version that the consumer was written for, or 0
 * @node: the peer's numeric address, or NULL. The source of a reliable datagram
 *	endpoint may also be an interface's name.
 * @service: the peer's port, or NULL
 * @flags: with %KFI_SOURCE, @node and @service name the local side, and port
 *	"0" is an ephemeral one. %KFI_PROV_ATTR_ONLY lists providers alone.
 *	%KFI_NUMERICHOST is implied.
 * @hints: what the results must offer, or NULL. Members that are zero match
 *	anything, and a size above the device's limit matches nothing.
 * @info: set to a chain of results, the best first, for kfi_freeinfo()
 *
 * Loads provider modules as needed. There is a result for each usable pair of
 * device and local address. Sizes are moderate unless @hints ask for others.
 * Reliable datagram providers are listed only if @hints need or name them.
 * When nothing matches, kfi_getinfo_net() or a debug message tells why.
 *
 * Context: Process context. May sleep.
 * Return: 0; -ENODATA if nothing matches, -EINVAL if @node or @service cannot
 * be parsed, -ENOSYS if @version is too new, -KFI_EBADFLAGS or -ENOMEM.
 */
int kfi_getinfo(u32 version, const char *node, const char *service, u64 flags,
		const struct kfi_info *hints, struct kfi_info **info);

/**
 * kfi_allocinfo() - allocate empty hints, with all five attribute structures
 *
 * Context: Process context. May sleep.
 * Return: an info for kfi_freeinfo(), or NULL.
 */
struct kfi_info *kfi_allocinfo(void);

/**
 * kfi_dupinfo() - copy one info with its attributes, names, addresses and keys
 * @info: the original, whose successors are left out; NULL for an empty one
 *
 * Context: Process context. May sleep.
 * Return: an info for kfi_freeinfo(), or NULL.
 */
struct kfi_info *kfi_dupinfo(const struct kfi_info *info);

/**
 * kfi_freeinfo() - free a chain of infos and all that they own
 * @info: the first one, or NULL
 *
 * Context: Any context.
 */
void kfi_freeinfo(struct kfi_info *info);

/**
 * kfi_fabric() - open a fabric, which pins its provider's module
 * @attr: from a result of kfi_getinfo()
 * @fabric: set to the fabric
 * @context: stored in its fid
 *
 * Context: Process context. May sleep.
 * Return: 0, -ENODATA if there is no such fabric, -EINVAL or -ENOMEM.
 */
int kfi_fabric(const struct kfi_fabric_attr *attr, struct kfid_fabric **fabric,
	       void *context);

/**
 * kfi_close() - close any object
 * @fid: the object
 *
 * Never waits for a peer. On return no DMA touches the object's memory, and a
 * queue's handler has finished. An endpoint drops its outstanding operations
 * without completions, drops its unread events, and rejects a request that it has
 * not accepted. Unread completions do not keep a queue open.
 *
 * Context: Process context, and not a handler. May sleep.
 * Return: 0; -EBUSY while another object depends on this one, or for a region
 * whose registration or invalidation stays queued for five seconds; or -EINVAL.
 */
int kfi_close(struct kfid *fid);

/**
 * kfi_control() - read or change a setting of an object
 * @fid: the object
 * @command: one of those below
 * @arg: as the command says
 *
 * * %KFI_GETOPSFLAG, %KFI_SETOPSFLAG: an endpoint's default operation flags, in
 *   a ``u64`` that has exactly one of %KFI_TRANSMIT and %KFI_RECV. As a default,
 *   %KFI_MORE is accepted and defers nothing.
 * * %KFI_GETWAIT: stores a ``wait_queue_head_t *`` that is woken when a queue,
 *   counter or wait set becomes ready.
 * * %KFI_ENABLE: as kfi_enable() or kfi_mr_enable(); no argument.
 * * %KFI_BACKLOG: an ``int``, the most connection requests that a listener
 *   holds before they are accepted or rejected. The default is 128.
 *
 * Context: Process context. May sleep.
 * Return: 0, -ENOSYS if the object has no such command, -KFI_EBADFLAGS or
 * -EINVAL; for %KFI_ENABLE, as the call that it stands for.
 */
int kfi_control(struct kfid *fid, int command, void *arg);

/**
 * kfi_open_ops() - get a named table of further operations
 * @fid: the object that they work on
 * @name: the table's name
 * @flags: 0
 * @ops: set to the table
 * @context: for the table's own use
 *
 * Context: Process context. May sleep.
 * Return: 0, or -ENOSYS if the object has no such table.
 */
int kfi_open_ops(struct kfid *fid, const char *name, u64 flags, void **ops,
		 void *context);

/**
 * kfi_tc_dscp_set() - make a traffic class of a DSCP code point
 * @dscp: 0 to 63
 *
 * Context: Any context.
 * Return: a value for a tclass member.
 */
static inline u32 kfi_tc_dscp_set(u8 dscp)
{
	return KFI_TC_DSCP | dscp;
}

/**
 * kfi_tc_dscp_get() - undo kfi_tc_dscp_set()
 * @tclass: a traffic class
 *
 * Context: Any context.
 * Return: the code point, or 0 if @tclass is not one.
 */
static inline u8 kfi_tc_dscp_get(u32 tclass)
{
	return tclass & KFI_TC_DSCP ? tclass & 0xff : 0;
}

#endif /* _KFABRIC_H */
