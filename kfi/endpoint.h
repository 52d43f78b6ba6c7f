/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the files that make up an endpoint share. */
#ifndef _KFI_CORE_ENDPOINT_H
#define _KFI_CORE_ENDPOINT_H

#include <linux/sched/mm.h>
#include "queue.h"

/* Indexes of kfi_ep.cntrs. */
enum {
	KFI_CNTR_SEND,
	KFI_CNTR_RECV,
	KFI_CNTR_READ,
	KFI_CNTR_WRITE,
};

/* A completion queue that has grown to take a shared context's receives. */
struct kfi_share {
	struct list_head link;
	struct kfi_ep *srx;
	struct kfi_cq *cq;
	unsigned int users;
};

static inline struct kfi_ep *to_kfi_ep(struct kfid_ep *ep)
{
	return container_of(ep, struct kfi_ep, pub);
}

static inline struct kfi_ep *fid_to_ep(struct kfid *fid)
{
	return container_of(fid, struct kfi_ep, pub.fid);
}

/* Of either kind, or a context of a scalable one. */
static inline bool kfi_is_endpoint(const struct kfid *fid)
{
	return fid->fclass == KFI_CLASS_EP || fid->fclass == KFI_CLASS_SEP ||
	       fid->fclass == KFI_CLASS_TX_CTX || fid->fclass == KFI_CLASS_RX_CTX;
}

static inline bool kfi_is_srx(const struct kfi_ep *ep)
{
	return ep->pub.fid.fclass == KFI_CLASS_SRX_CTX;
}

static inline bool kfi_ep_device_gone(const struct kfi_ep *ep)
{
	return READ_ONCE(ep->domain->device->gone);
}

/* The error for a control call that @ep's state does not allow. */
static inline int kfi_ep_wrong_state(const struct kfi_ep *ep)
{
	return kfi_ep_device_gone(ep) ? -ENODEV : -KFI_EOPBADSTATE;
}

/*
 * Writeback may be waiting for an endpoint to stop or connect, so nothing that
 * is allocated under its mutex may start I/O.
 */
static inline unsigned int kfi_ep_lock(struct kfi_ep *ep)
{
	mutex_lock_nested(&ep->mutex, kfi_is_srx(ep) ? SINGLE_DEPTH_NESTING : 0);
	return memalloc_noio_save();
}

static inline void kfi_ep_unlock(struct kfi_ep *ep, unsigned int noio)
{
	memalloc_noio_restore(noio);
	mutex_unlock(&ep->mutex);
}

/* endpoint.c */
void kfi_ep_init(struct kfi_ep *ep, struct kfi_domain *domain,
		 const struct kfi_attrs *attrs, size_t fclass, void *context);
int kfi_ep_publish(struct kfi_ep *ep, struct kfid_ep **epp);
int kfi_ep_enable(struct kfi_ep *ep);
int kfi_ep_close(struct kfi_ep *ep);

/* connection.c */
extern const struct kfi_failure kfi_device_removed;
void kfi_ep_init_connection(struct kfi_ep *ep);
int kfi_ep_alloc_events(struct kfi_ep *ep);
bool kfi_ep_advance(struct kfi_ep *ep, enum kfi_ep_state to);
void kfi_ep_warn(struct kfi_ep *ep, int err, int prov_errno);
int kfi_ep_wait_connected(struct kfi_ep *ep);
void kfi_ep_end_silently(struct kfi_ep *ep);

/* options.c */
void kfi_ep_default_options(struct kfi_ep *ep);
int kfi_ep_op_flags(struct kfi_ep *ep, u64 *flags, bool set);

/* srx.c */
int kfi_share_get(struct kfi_ep *ep, struct kfi_ep *srx);
void kfi_share_put(struct kfi_ep *ep);
void kfi_srx_stop(struct kfi_ep *srx);

#endif /* _KFI_CORE_ENDPOINT_H */
