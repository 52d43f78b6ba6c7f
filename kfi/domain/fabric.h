/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An open fabric: a provider, pinned, in one network namespace. */
#ifndef _KFI_DOMAIN_FABRIC_H
#define _KFI_DOMAIN_FABRIC_H

#include <linux/refcount.h>
#include "device/provider.h"

struct kfi_fabric {
	struct kfid_fabric pub;
	struct kfi_provider *provider;
	struct net *net;
	/* A layered provider opened it, so kfi_getinfo() tells nobody of it. */
	bool hidden;
	/* 1, and one for each object that depends on it. */
	refcount_t users;
	struct list_head link;
};

/* Guards the lists of open fabrics and domains. No lock is taken under it. */
extern spinlock_t kfi_open_lock;

static inline struct kfi_fabric *to_kfi_fabric(struct kfid_fabric *fabric)
{
	return container_of(fabric, struct kfi_fabric, pub);
}

static inline void kfi_fid_init(struct kfid *fid, size_t fclass, void *context)
{
	fid->fclass = fclass;
	fid->context = context;
}

struct kfid_fabric *kfi_find_fabric(const struct kfi_provider *provider, const struct net *net,
				    const struct kfid_fabric *wanted);
int kfi_fabric_close(struct kfi_fabric *fabric);

#endif /* _KFI_DOMAIN_FABRIC_H */
