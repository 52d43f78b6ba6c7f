/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The core's part of a listener. */
#ifndef _KFI_EP_LISTENER_H
#define _KFI_EP_LISTENER_H

#include <linux/workqueue.h>
#include "domain/fabric.h"

enum kfi_pep_state {
	KFI_PEP_NEW,
	KFI_PEP_LISTENING,
	/* The provider has stopped it, and the work tries to listen again. */
	KFI_PEP_REBINDING,
	/* For good, or it is closing. */
	KFI_PEP_LOST,
};

struct kfi_pep_priv {
	struct kfid_pep pub;
	struct kfi_fabric *fabric;
	/* The pattern for the infos of its requests. */
	struct kfi_info *info;
	/* It never gives up rebinding, and tells of nothing. Set before kfi_listen(). */
	bool persistent;

	struct mutex mutex;		/* guards the next four, and base */
	struct kfi_eq *eq;
	enum kfi_pep_state state;
	unsigned int rebind_tries;
	/* Allocated beforehand, for KFI_PEP_LOST. */
	struct kfi_event *lost_event;
	struct delayed_work rebind_work;

	/* Under the lock in listener.c: in its list, and what kfi_pep_lost() was told. */
	struct list_head link;
	int lost_err;
	int lost_prov_errno;

	/* Under the lock in request.c: those that await an answer, and the latest others. */
	int backlog;
	int waiting;
	struct list_head answered;
	int answered_count;
	/* Last: the provider's structure continues from here. */
	struct kfi_pep base;
};

static inline struct kfi_pep_priv *kfi_pep_priv(struct kfi_pep *pep)
{
	return container_of(pep, struct kfi_pep_priv, base);
}

static inline struct kfi_pep_priv *fid_to_pep(struct kfid *fid)
{
	return container_of(fid, struct kfi_pep_priv, pub.fid);
}

int kfi_pep_set_backlog(struct kfi_pep_priv *pep, int backlog);
void kfi_listeners_lose(struct kfi_device *device);
int kfi_pep_close(struct kfi_pep_priv *pep);

#endif /* _KFI_EP_LISTENER_H */
