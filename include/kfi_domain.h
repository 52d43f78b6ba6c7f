/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Domains, and what is opened on them: queues, regions and address vectors. */
#ifndef _KFI_DOMAIN_H
#define _KFI_DOMAIN_H

#include <kfabric.h>
#include <kfi_eq.h>

/**
 * struct kfid_domain - a protection domain: one NIC's resources, and all that peers can reach
 * @fid: the object
 */
struct kfid_domain {
	struct kfid fid;
};

/**
 * struct kfid_av - a table of peers' addresses
 * @fid: the object
 */
struct kfid_av {
	struct kfid fid;
};

/**
 * struct kfid_mr - a memory region
 * @fid: the object
 * @mem_desc: see kfi_mr_desc()
 * @key: see kfi_mr_key()
 * @iova: the remote address of its first byte, which is no kernel address
 */
struct kfid_mr {
	struct kfid fid;
	void *mem_desc;
	u64 key;
	u64 iova;
};

enum kfi_datatype {
	KFI_INT8,
	KFI_UINT8,
	KFI_INT16,
	KFI_UINT16,
	KFI_INT32,
	KFI_UINT32,
	KFI_INT64,
	KFI_UINT64,
};

enum kfi_op {
	KFI_MIN,
	KFI_MAX,
	KFI_SUM,
	KFI_PROD,
	KFI_LOR,
	KFI_LAND,
	KFI_BOR,
	KFI_BAND,
	KFI_LXOR,
	KFI_BXOR,
	KFI_ATOMIC_READ,
	KFI_ATOMIC_WRITE,
	KFI_CSWAP,
	KFI_MSWAP,
};

/**
 * struct kfi_mr_attr - the arguments of a registration
 * @type: which of the three vectors is given
 * @mr_iov: kernel addresses
 * @mr_biov: pages
 * @mr_sgl: a list mapped for kfi_domain_dma_device()
 * @iov_count: its segments
 * @access: as for kfi_mr_reg()
 * @offset: bytes to leave out at the start
 * @requested_key: the key; ignored under %KFI_MR_PROV_KEY
 * @context: stored in the region's fid
 * @auth_key_size: 0, as no provider gives a region an authorisation key
 * @auth_key: ignored
 */
struct kfi_mr_attr {
	enum kfi_iov_type type;
	union {
		const struct kvec *mr_iov;
		const struct bio_vec *mr_biov;
		const struct scatterlist *mr_sgl;
	};
	size_t iov_count;
	u64 access;
	u64 offset;
	u64 requested_key;
	void *context;
	size_t auth_key_size;
	u8 *auth_key;
};

/**
 * struct kfi_av_attr - how to open an address vector
 * @type: its kind
 * @rx_ctx_bits: the top bits of a handle that name a receive context
 * @count: the expected number of peers; the table grows beyond it
 * @ep_per_node: the expected number of peers on one host
 * @name: NULL
 * @map_addr: NULL
 * @flags: %KFI_EVENT to get the results of inserts as %KFI_AV_COMPLETE events;
 *	%KFI_SYMMETRIC, which is ignored
 */
struct kfi_av_attr {
	enum kfi_av_type type;
	int rx_ctx_bits;
	size_t count;
	size_t ep_per_node;
	const char *name;
	void *map_addr;
	u64 flags;
};

int __kfi_domain(struct kfid_fabric *fabric, const struct kfi_info *info,
		 struct kfid_domain **domain, void *context, const char *owner);

/**
 * kfi_domain() - open a new domain
 * @fabric: an open fabric
 * @info: a result of kfi_getinfo(), or the info of a connection request
 * @domain: set to the domain
 * @context: stored in its fid
 *
 * Statistics show the domain under the name of the calling module.
 *
 * Context: Process context. May sleep.
 * Return: 0, -ENODEV if there is no such NIC, -EINVAL or -ENOMEM.
 */
static inline int kfi_domain(struct kfid_fabric *fabric,
			     const struct kfi_info *info,
			     struct kfid_domain **domain, void *context)
{
	return __kfi_domain(fabric, info, domain, context, KBUILD_MODNAME);
}

/**
 * kfi_domain_bind() - give a domain an event queue
 * @domain: an open domain
 * @fid: an event queue of the same fabric
 * @flags: with %KFI_REG_MR, enabling a region gives a %KFI_MR_COMPLETE event
 *
 * Context: Process context. May sleep.
 * Return: 0, -KFI_EBADFLAGS or -EINVAL.
 */
int kfi_domain_bind(struct kfid_domain *domain, struct kfid *fid, u64 flags);

/**
 * kfi_cq_open() - open a completion queue, which endpoints may share
 * @domain: an open domain
 * @attr: its attributes, or NULL for the defaults
 * @cq: set to the queue
 * @handler: called after a batch of completions, or NULL
 * @context: stored in its fid, and passed to @handler
 *
 * Context: Process context. May sleep.
 * Return: 0, -KFI_EBADFLAGS, -EINVAL, -ENODEV or -ENOMEM.
 */
int kfi_cq_open(struct kfid_domain *domain, const struct kfi_cq_attr *attr,
		struct kfid_cq **cq, kfi_comp_handler handler, void *context);

/**
 * kfi_cntr_open() - open a counter
 * @domain: an open domain
 * @attr: its attributes, or NULL for the defaults
 * @cntr: set to the counter
 * @context: stored in its fid
 *
 * Context: Process context. May sleep.
 * Return: 0, -KFI_EBADFLAGS, -EINVAL, -ENODEV or -ENOMEM.
 */
int kfi_cntr_open(struct kfid_domain *domain, const struct kfi_cntr_attr *attr,
		  struct kfid_cntr **cntr, void *context);

/**
 * kfi_wait_open() - open a wait set, which members join when they are opened
 * @fabric: an open fabric
 * @attr: its attributes, or NULL for the defaults
 * @waitset: set to the wait set
 *
 * Context: Process context. May sleep.
 * Return: 0, -KFI_EBADFLAGS, -EINVAL or -ENOMEM.
 */
int kfi_wait_open(struct kfid_fabric *fabric, const struct kfi_wait_attr *attr,
		  struct kfid_wait **waitset);

/**
 * kfi_poll_open() - open an empty poll set
 * @domain: an open domain
 * @attr: its attributes, or NULL for the defaults
 * @pollset: set to the poll set
 *
 * Context: Process context. May sleep.
 * Return: 0, -KFI_EBADFLAGS or -ENOMEM.
 */
int kfi_poll_open(struct kfid_domain *domain, const struct kfi_poll_attr *attr,
		  struct kfid_poll **pollset);

/**
 * kfi_mr_reg() - make a long-lived region of a buffer
 * @domain: an open domain
 * @buf: kmalloc, vmalloc or page memory
 * @len: its length
 * @access: any of %KFI_SEND, %KFI_RECV, %KFI_READ, %KFI_WRITE, %KFI_REMOTE_READ
 *	and %KFI_REMOTE_WRITE, and at least one
 * @offset: bytes to leave out at the start
 * @requested_key: the key; ignored under %KFI_MR_PROV_KEY
 * @flags: 0
 * @mr: set to the region
 * @context: stored in its fid
 *
 * A region for local access is ready at once. Peers reach a region after
 * kfi_mr_bind() and kfi_mr_enable(), and until kfi_close().
 *
 * Context: Process context. May sleep.
 * Return: 0; -E2BIG if the device cannot hold it in one region; -EINVAL without
 * access bits, for an offset past the end, or for gaps that the device cannot
 * express; -EOPNOTSUPP for remote access where the device's DMA bounces or is
 * not coherent; -KFI_EBADFLAGS, -ENODEV or -ENOMEM.
 */
int kfi_mr_reg(struct kfid_domain *domain, const void *buf, size_t len,
	       u64 access, u64 offset, u64 requested_key, u64 flags,
	       struct kfid_mr **mr, void *context);

/**
 * kfi_mr_regv() - make a long-lived region of kernel addresses
 * @domain: an open domain
 * @iov: the segments
 * @count: their number
 * @access: as for kfi_mr_reg()
 * @offset: bytes to leave out at the start
 * @requested_key: the key; ignored under %KFI_MR_PROV_KEY
 * @flags: 0
 * @mr: set to the region
 * @context: stored in its fid
 *
 * Context: Process context. May sleep.
 * Return: as kfi_mr_reg().
 */
int kfi_mr_regv(struct kfid_domain *domain, const struct kvec *iov,
		size_t count, u64 access, u64 offset, u64 requested_key,
		u64 flags, struct kfid_mr **mr, void *context);

/**
 * kfi_mr_regbv() - make a long-lived region of pages
 * @domain: an open domain
 * @biov: the segments
 * @count: their number
 * @access: as for kfi_mr_reg()
 * @offset: bytes to leave out at the start
 * @requested_key: the key; ignored under %KFI_MR_PROV_KEY
 * @flags: 0
 * @mr: set to the region
 * @context: stored in its fid
 *
 * Context: Process context. May sleep.
 * Return: as kfi_mr_reg().
 */
int kfi_mr_regbv(struct kfid_domain *domain, const struct bio_vec *biov,
		 size_t count, u64 access, u64 offset, u64 requested_key,
		 u64 flags, struct kfid_mr **mr, void *context);

/**
 * kfi_mr_regsgl() - make a long-lived region of a scatterlist
 * @domain: an open domain
 * @sgl: a list mapped for kfi_domain_dma_device()
 * @count: its mapped entries
 * @access: as for kfi_mr_reg()
 * @offset: bytes to leave out at the start
 * @requested_key: the key; ignored under %KFI_MR_PROV_KEY
 * @flags: 0
 * @mr: set to the region
 * @context: stored in its fid
 *
 * Context: Process context. May sleep.
 * Return: as kfi_mr_reg().
 */
int kfi_mr_regsgl(struct kfid_domain *domain, const struct scatterlist *sgl,
		  size_t count, u64 access, u64 offset, u64 requested_key,
		  u64 flags, struct kfid_mr **mr, void *context);

/**
 * kfi_mr_regattr() - make a long-lived region of any kind of vector
 * @domain: an open domain
 * @attr: the buffer and its access rights
 * @flags: 0
 * @mr: set to the region
 *
 * Context: Process context. May sleep.
 * Return: as kfi_mr_reg().
 */
int kfi_mr_regattr(struct kfid_domain *domain, const struct kfi_mr_attr *attr,
		   u64 flags, struct kfid_mr **mr);

/**
 * kfi_mr_bind() - choose the endpoint through which a region is enabled
 * @mr: a region
 * @fid: an endpoint of the same domain
 * @flags: 0
 *
 * Context: Process context. May sleep.
 * Return: 0, -KFI_EDOMAIN, -KFI_EBADFLAGS, -KFI_EOPBADSTATE or -EINVAL.
 */
int kfi_mr_bind(struct kfid_mr *mr, struct kfid *fid, u64 flags);

/**
 * kfi_mr_enable() - register a bound region for the peers of its domain
 * @mr: a region
 *
 * Waits while the endpoint connects. The key and iova are then valid on every
 * endpoint of the domain, and the bound one may be closed. A registration that
 * has not completed within %KFI_OPT_CONNECT_TIMEOUT fails the connection. On a reliable
 * datagram endpoint nothing is waited for, and a key in use gives -KFI_ENOKEY.
 *
 * Context: Process context. May sleep.
 * Return: 0; -KFI_EOPBADSTATE if the region is not bound, -ENOTCONN if its
 * endpoint is neither connected nor connecting, -EAGAIN if its send queue
 * stays full for %KFI_OPT_CONNECT_TIMEOUT, -EINVAL for a fast-registration MR, -ENODEV
 * or -ENOMEM.
 */
int kfi_mr_enable(struct kfid_mr *mr);

/**
 * kfi_mr_desc() - a region's descriptor, for the desc of a transfer
 * @mr: a region
 *
 * It saves the DMA mapping of a segment that lies inside a region made of one
 * flat buffer. Otherwise it is ignored, and NULL may always be passed instead.
 *
 * Context: Any context.
 * Return: the descriptor.
 */
static inline void *kfi_mr_desc(struct kfid_mr *mr)
{
	return mr->mem_desc;
}

/**
 * kfi_mr_key() - the key with which peers reach an enabled region
 * @mr: a region
 *
 * Context: Any context.
 * Return: the key.
 */
static inline u64 kfi_mr_key(struct kfid_mr *mr)
{
	return mr->key;
}

/**
 * kfi_av_open() - open an address vector
 * @domain: an open domain
 * @attr: its attributes
 * @av: set to the address vector
 * @context: stored in its fid
 *
 * Context: Process context. May sleep.
 * Return: 0; -ENOSYS from a provider without reliable datagram endpoints;
 * -KFI_EBADFLAGS, -EINVAL or -ENOMEM.
 */
int kfi_av_open(struct kfid_domain *domain, const struct kfi_av_attr *attr,
		struct kfid_av **av, void *context);

/**
 * kfi_av_bind() - give an address vector an event queue
 * @av: an address vector
 * @fid: the queue
 * @flags: 0
 *
 * Context: Process context. May sleep.
 * Return: 0, -KFI_EBADFLAGS, or -EINVAL if it has one or @fid is none.
 */
int kfi_av_bind(struct kfid_av *av, struct kfid *fid, u64 flags);

/**
 * kfi_av_insert() - add peers by address
 * @av: an address vector
 * @addrs: an array of addresses in the domain's format
 * @count: their number
 * @handles: takes their handles, which start at 0; may be NULL
 * @flags: 0 or %KFI_MORE, which changes nothing
 * @context: for the %KFI_AV_COMPLETE event
 *
 * Context: Process context. May sleep.
 * Return: how many were added; a bad address gets %KFI_ADDR_NOTAVAIL. With
 * %KFI_EVENT 0, and that count is the event's data. -KFI_ENOEQ, -KFI_EBADFLAGS,
 * -EINVAL or -ENOMEM.
 */
int kfi_av_insert(struct kfid_av *av, const void *addrs, size_t count,
		  kfi_addr_t *handles, u64 flags, void *context);

/**
 * kfi_av_insertsvc() - add a peer by node and service
 * @av: an address vector
 * @node: its address: dotted, IPv6, or a hexadecimal number such as 0xc0000201
 * @service: its port; under %KFI_ADDR_CXI, counted from the base port
 * @handle: set to its handle
 * @flags: 0 or %KFI_MORE, which changes nothing
 * @context: for the %KFI_AV_COMPLETE event
 *
 * Context: Process context. May sleep.
 * Return: as kfi_av_insert(), but -EINVAL for a bad address.
 */
int kfi_av_insertsvc(struct kfid_av *av, const char *node, const char *service,
		     kfi_addr_t *handle, u64 flags, void *context);

/**
 * kfi_av_remove() - forget peers
 * @av: an address vector
 * @handles: their handles
 * @count: their number
 * @flags: 0
 *
 * Context: Process context. May sleep.
 * Return: 0; -EINVAL if a handle is unknown, though the others are removed; or
 * -KFI_EBADFLAGS.
 */
int kfi_av_remove(struct kfid_av *av, const kfi_addr_t *handles, size_t count,
		  u64 flags);

/**
 * kfi_av_lookup() - get a peer's address back
 * @av: an address vector
 * @handle: its handle
 * @addr: takes as much of the address as fits
 * @addrlen: the size of @addr; set to the address's length
 *
 * Context: Any context.
 * Return: 0, also if the address was truncated; or -EINVAL for an unknown handle.
 */
int kfi_av_lookup(struct kfid_av *av, kfi_addr_t handle, void *addr,
		  size_t *addrlen);

/**
 * kfi_av_straddr() - print an address
 * @av: an address vector
 * @addr: an address in the domain's format
 * @buf: takes as much of the text as fits
 * @len: the size of @buf; set to the size that the text needs
 *
 * Context: Any context.
 * Return: @buf.
 */
const char *kfi_av_straddr(struct kfid_av *av, const void *addr, char *buf,
			   size_t *len);

/**
 * kfi_rx_addr() - name one receive context of a peer
 * @handle: the peer's handle
 * @rx_index: the context's index
 * @rx_ctx_bits: as in &struct kfi_av_attr
 *
 * Context: Any context.
 * Return: @handle, with @rx_index in its top bits.
 */
static inline kfi_addr_t kfi_rx_addr(kfi_addr_t handle, int rx_index,
				     int rx_ctx_bits)
{
	if (!rx_ctx_bits)
		return handle;
	return (u64)rx_index << (64 - rx_ctx_bits) | handle;
}

#endif /* _KFI_DOMAIN_H */
