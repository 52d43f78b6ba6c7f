/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory regions. Part of the provider API. */
#ifndef _KFI_PROV_MR_H
#define _KFI_PROV_MR_H

#include <kfi_prov_ep.h>

#define KFI_REMOTE_ACCESS (KFI_REMOTE_READ | KFI_REMOTE_WRITE)

/* Where regions start for peers, who must not learn real addresses. */
#define KFI_IOVA_BASE BIT_ULL(32)

/* Where DMA bounces, the largest region for local access that stays mapped. */
#define KFI_MAX_LASTING_BOUNCE (128 * 1024)

/**
 * enum kfi_mr_state - how far a region has come
 * @KFI_MR_FREE: a fast-registration MR without a buffer
 * @KFI_MR_MAPPED: it has a buffer, which no peer can reach yet
 * @KFI_MR_VALID: its registration was posted, so peers may be able to reach the buffer
 * @KFI_MR_INVALIDATING: still valid, with an invalidation on its way
 * @KFI_MR_INVALID: its key was invalidated, or its registration failed
 * @KFI_MR_ABANDONED: perhaps still valid, and the buffer is no longer the region's: when
 *	it is unmapped, nothing may be copied there
 */
enum kfi_mr_state {
	KFI_MR_FREE,
	KFI_MR_MAPPED,
	KFI_MR_VALID,
	KFI_MR_INVALIDATING,
	KFI_MR_INVALID,
	KFI_MR_ABANDONED,
};

/**
 * struct kfi_mr - a memory region
 * @pub: what the consumer sees; the provider sets key and iova
 * @domain: its domain
 * @access: the access that the consumer asked for
 * @len: the bytes that it covers; the map operation sets this
 * @fast_reg: it is a fast-registration MR, from kfi_mr_alloc()
 * @state: where it is in its life
 * @queued: registrations and invalidations of it that have not completed
 *
 * The provider allocates it, zeroed, since only the provider knows when its own
 * lookups by key have let go of it. The core fills in its members afterwards.
 */
struct kfi_mr {
	struct kfid_mr pub;
	struct kfi_domain *domain;
	u64 access;
	size_t len;
	bool fast_reg;
	enum kfi_mr_state state;
	atomic_t queued;

	/* private: */
	u32 trace_id;
	struct kfi_ep *bound_ep;
	/* The endpoint on which a chain has registered it; an id of 0 for none. */
	u32 ep_id;
	u64 ep_serial;
	/* In its endpoint's backlog, while it is abandoned. */
	struct list_head link;
	struct kfi_mr_pool *pool;
	struct list_head pool_link;
};

/**
 * kfi_xfer_registration() - one of the registrations that go before a send
 * @xfer: the send
 * @index: below its mr_count
 *
 * Context: Any context.
 * Return: an operation to queue and complete like any other. Once it is carried out, the
 * region may be freed at any time.
 */
static inline struct kfi_xfer kfi_xfer_registration(const struct kfi_xfer *xfer, u32 index)
{
	return (struct kfi_xfer){
		.op.flags = KFI_REGISTER | KFI_MORE | KFI_OP_INTERNAL,
		.op.mr = container_of(xfer->mrs[index], struct kfi_mr, pub),
	};
}

/**
 * struct kfi_mr_plan - a long-lived region, checked and measured
 * @buf: its buffer
 * @offset: bytes to leave out at the start of that
 * @access: the access that the consumer asked for
 * @entries: the most entries that kfi_buf_take_run() will make
 * @pages: the most pages that they touch
 * @key: the key that the consumer asked for
 *
 * With remote access the buffer is one run within the device's limit, unless the
 * device has %KFI_DEVICE_MR_GAPS. It is empty only without remote access, or for a provider
 * that has an enable operation.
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
 * @reg: Required. Make a long-lived region. May sleep. Return it or an ERR_PTR().
 * @enable: Let peers reach a long-lived region. May sleep. Return 0 or an errno.
 *	Without this, the core posts %KFI_REGISTER on the region's endpoint.
 * @free: Required. Invalidate and free a region. May sleep.
 * @alloc: Make a fast-registration MR, of a shape within the device's limits, whose
 *	page_size is 0 for %PAGE_SIZE. May sleep. Return it or an ERR_PTR(). Without
 *	this, kfi_mr_alloc() gives -KFI_ENOSYS; with it, the next three are required.
 * @map: As kfi_mr_map(), with @mr->access set; 0 is success for a sliced buffer. Any context.
 * @unmap: Undo @map, if there is anything to undo. Any context.
 * @reset: Invalidate and unmap a fast-registration MR, and make it usable again. May
 *	sleep. Return 0 or an errno.
 *
 * No peer may reach the memory once an invalidation has completed, or @reset or @free
 * has returned. None of them may wait for a peer.
 */
struct kfi_mr_ops {
	struct kfi_mr *(*reg)(struct kfi_domain *domain, const struct kfi_mr_plan *plan);
	int (*enable)(struct kfi_mr *mr);
	void (*free)(struct kfi_mr *mr);
	struct kfi_mr *(*alloc)(struct kfi_domain *domain, const struct kfi_fast_mr_attr *attr);
	ssize_t (*map)(struct kfi_mr *mr, const struct kfi_buf *buf);
	void (*unmap)(struct kfi_mr *mr);
	int (*reset)(struct kfi_mr *mr);
};

#endif /* _KFI_PROV_MR_H */
