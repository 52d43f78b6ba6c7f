/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the core's files for reliable datagrams share. */
#ifndef _KFI_DATAGRAM_H
#define _KFI_DATAGRAM_H

#include <kfi_prov_rdm.h>
#include "endpoint.h"

/* What follows the semicolon in the names of layered providers. */
#define KFI_RDM_LAYER "rdm"

/* Capabilities that no connected endpoint has. */
#define KFI_RDM_CAPS	(KFI_TAGGED | KFI_TAGGED_RMA | KFI_MULTI_RECV | \
			 KFI_SOURCE | KFI_NAMED_RX_CTX | KFI_DIRECTED_RECV)

struct kfi_av {
	struct kfid_av pub;
	struct kfi_domain *domain;
	u32 rx_ctx_bits;
	bool events;
	/* Set once, with cmpxchg(). */
	struct kfi_eq *eq;
	/* Guards changes of the two below, and the enabling of bound endpoints. */
	struct mutex mutex;
	struct xarray entries;
	struct list_head endpoints;
	/* 1, and one for each bound endpoint. */
	refcount_t users;
};

static inline struct kfi_rdm_ep *to_rdm_ep(struct kfi_ep *ep)
{
	return container_of(ep, struct kfi_rdm_ep, base);
}

static inline const struct kfi_rdm_ops *
kfi_domain_rdm(const struct kfi_domain *domain)
{
	return domain->fabric->provider->rdm;
}

/* Writeback may wait for a new peer, so nothing under this may start I/O. */
static inline unsigned int kfi_av_lock(struct kfi_av *av)
{
	mutex_lock(&av->mutex);
	return memalloc_noio_save();
}

static inline void kfi_av_unlock(struct kfi_av *av, unsigned int noio)
{
	memalloc_noio_restore(noio);
	mutex_unlock(&av->mutex);
}

/* av.c */
int kfi_av_join(struct kfi_av *av, struct kfi_rdm_ep *ep);
int kfi_av_close(struct kfi_av *av);

/* compact.c */
int kfi_compact_port(const struct kfi_provider *provider, u32 offset, u16 *port);
int kfi_compact_hint(struct sockaddr_storage *addr, const void *from, size_t len);
int kfi_compact_info(const struct kfi_provider *provider, struct kfi_info *info);
size_t kfi_domain_addr_size(const struct kfi_domain *domain, const void *addr);
int kfi_domain_addr_import(const struct kfi_domain *domain,
			   struct sockaddr_storage *addr, const void *from,
			   size_t len);
int kfi_domain_addr_export(const struct kfi_domain *domain,
			   const struct sockaddr_storage *addr, void *to,
			   size_t *len);
int kfi_compact_ops(struct kfid *fid, const char *name, void **ops);

/* datagram.c */
u64 kfi_auth_digest(const u8 *key, size_t len);
int kfi_rdm_endpoint(struct kfi_domain *domain, const struct kfi_info *info,
		     size_t fclass, struct kfid_ep **epp, void *context);
int kfi_rdm_bind_av(struct kfi_ep *ep, struct kfid *fid, u64 flags);
int kfi_rdm_enable(struct kfi_ep *ep);
void kfi_rdm_stop(struct kfi_ep *ep);

/* layer.c */
void kfi_twin_add(struct kfi_device *base);
void kfi_twin_remove(struct kfi_device *base);
struct kfi_device *kfi_twin_of(struct kfi_provider *provider, struct net *net,
			       const struct sockaddr_storage *addr);

#endif /* _KFI_DATAGRAM_H */
