/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The core's part of an endpoint, a context of a scalable one, or a shared receive context. */
#ifndef _KFI_EP_ENDPOINT_H
#define _KFI_EP_ENDPOINT_H

#include <linux/xarray.h>
#include "domain/match.h"
#include "ep/stall.h"
#include "queue/cq.h"

/* Indexes of kfi_ep_priv.cntrs. */
enum {
	KFI_CNTR_SEND,
	KFI_CNTR_RECV,
	KFI_CNTR_READ,
	KFI_CNTR_WRITE,
	KFI_EP_CNTRS
};

/* The core's part of the send queue or the receive queue. */
struct kfi_queue_priv {
	struct kfi_cq *cq;
	/* What an operation takes its entry from if it wants a completion. */
	struct kfi_cq_reservation *completions;
	/* What the others take from. NULL if the size of the queue bounds their errors. */
	struct kfi_cq_reservation *errors;
	/* The queue's own entries in @cq; of size 0 if it needs none. */
	struct kfi_cq_reservation reservation;
	struct kfi_cq_source source;
	/* It was bound with KFI_SELECTIVE_COMPLETION. */
	bool selective;
	/* The kinds of operation, and their flags, that may take the short path; see flat.h. */
	u64 flat_flags;
	/* The flags of calls that take none, as they are used and as they were set. */
	u64 op_flags;
	u64 given_op_flags;
	/* Posts that gave -EAGAIN. */
	struct kfi_stall stall;
};

/* See backlog.c. */
struct kfi_backlog {
	/* Counts the provider's batches of completions. */
	atomic_t batches;
	/* A transmit has given -EAGAIN since the last of those. */
	int refused;
	/* @rws has some, so the consumer's transmits are refused. */
	bool blocks;
	spinlock_t lock;		/* guards @blocks and the lists */
	struct list_head rws;
	/* Abandoned regions, before and after their invalidation is posted. */
	struct list_head to_invalidate;
	struct list_head invalidating;
	atomic_t abandoned_count;
	struct delayed_work work;
	struct delayed_work retry;
};

struct kfi_ep_priv {
	/* What a post needs. */
	const struct kfi_ep_ops *ops;
	struct kfi_counters __percpu *counters;
	/* The state in which it takes transmits. */
	enum kfi_ep_state tx_state;
	/* One of @cntrs is bound. */
	bool counted;
	/* The operation flags that its transmits may carry. */
	u64 tx_flags;
	size_t max_msg_size;
	struct kfi_queue_priv tx;
	struct kfi_queue_priv rx;
	struct kfi_backlog backlog;
	struct kfi_cntr *cntrs[KFI_EP_CNTRS];
	/* Where its shared receives complete; see srx.c. */
	struct kfi_srx_binding *srx_binding;
	/* Of a shared receive context, all of those. */
	struct list_head srx_bindings;
	/* Of a scalable endpoint. */
	struct kfi_contexts *contexts;
	struct kfi_eq *eq;

	/* Names it in statistics and traces. */
	u32 id;
	/* Unlike @id and its address, never reused. */
	u64 serial;
	struct kfi_flow_stats flow;
	/* The request that it will accept, under the lock in request.c. */
	struct kfi_connreq *request;
	/* The reserved ports that it has tried, and the index of the first. */
	u16 ports_tried;
	u16 first_port;
	/* It connects only to fetch a challenge, so its failure is not counted. */
	bool expects_rejection;

	spinlock_t lock;		/* guards base.state, @cause and the three events */
	/* Why it stopped, as a negative errno. */
	int cause;
	/* Allocated beforehand: KFI_CONNECTED or why not, a later error, and KFI_SHUTDOWN. */
	struct kfi_event *connect_event;
	struct kfi_event *error_event;
	struct kfi_event *shutdown_event;
	struct delayed_work connect_timeout;
	struct work_struct stop_work;

	struct mutex mutex;		/* keeps control calls and stopping apart */
	/* Keeps it open: 1, and one for each object that depends on it. */
	refcount_t users;
	/* Keeps its memory; see kfi_ep_get(). */
	struct kref ref;
	/* Last: the provider's structure continues from here. */
	struct kfi_ep base;
};

/* Every open one by its id, under kfi_registry_lock. */
extern struct xarray kfi_endpoints;

static inline struct kfi_ep_priv *kfi_ep_priv(struct kfi_ep *ep)
{
	return container_of(ep, struct kfi_ep_priv, base);
}

static inline struct kfi_ep_priv *to_kfi_ep(struct kfid_ep *ep)
{
	return container_of(ep, struct kfi_ep_priv, base.pub);
}

static inline struct kfi_ep_priv *fid_to_ep(struct kfid *fid)
{
	return container_of(fid, struct kfi_ep_priv, base.pub.fid);
}

/* KFI_MORE is only a hint. Were it heeded as a default, no post would end the batch. */
static inline void kfi_set_op_flags(struct kfi_queue_priv *queue, u64 flags)
{
	WRITE_ONCE(queue->given_op_flags, flags);
	WRITE_ONCE(queue->op_flags, flags & ~KFI_MORE);
}

/* An endpoint, scalable or not, or a context of a scalable one. */
static inline bool kfi_is_endpoint(const struct kfid *fid)
{
	return fid->fclass == KFI_CLASS_EP || fid->fclass == KFI_CLASS_SEP ||
	       fid->fclass == KFI_CLASS_TX_CTX || fid->fclass == KFI_CLASS_RX_CTX;
}

static inline bool kfi_is_srx(const struct kfi_ep_priv *ep)
{
	return ep->base.pub.fid.fclass == KFI_CLASS_SRX_CTX;
}

static inline struct kfi_device *kfi_ep_device(const struct kfi_ep_priv *ep)
{
	return ep->base.domain->device;
}

/* Whether it connects to one peer, or else sends datagrams to many. */
static inline bool kfi_ep_connects(const struct kfi_ep_priv *ep)
{
	return kfi_ep_device(ep)->ep_type == KFI_EP_MSG;
}

static inline bool kfi_ep_device_gone(const struct kfi_ep_priv *ep)
{
	return READ_ONCE(kfi_ep_device(ep)->gone);
}

/* The error for a control call that @ep's state does not allow. */
static inline int kfi_ep_wrong_state(const struct kfi_ep_priv *ep)
{
	return kfi_ep_device_gone(ep) ? -ENODEV : -KFI_EOPBADSTATE;
}

unsigned int kfi_ep_lock(struct kfi_ep_priv *ep);

static inline void kfi_ep_unlock(struct kfi_ep_priv *ep, unsigned int noio)
{
	kfi_unlock_noio(&ep->mutex, noio);
}

struct kfi_ep_priv *kfi_ep_alloc(struct kfi_domain *domain, struct kfi_attrs *attrs, size_t fclass,
				 struct kfi_ep_priv *parent, void *context);
int kfi_ep_create(struct kfi_domain *domain, const struct kfi_info *info, size_t fclass,
		  struct kfi_attrs *attrs, struct kfi_ep_priv **ep, void *context);
int kfi_ep_publish(struct kfi_ep_priv *ep, struct kfid_ep **epp);
int kfi_ep_enable(struct kfi_ep_priv *ep);
bool kfi_ep_is_live(u32 id, u64 serial);
int kfi_ep_close(struct kfi_ep_priv *ep);

#endif /* _KFI_EP_ENDPOINT_H */
