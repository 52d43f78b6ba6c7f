/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The core's part of an address vector. */
#ifndef _KFI_EP_AV_H
#define _KFI_EP_AV_H

#include "domain/domain.h"

struct kfi_av_priv {
	struct kfid_av pub;
	/* Inserting gives an event, on @eq. That is set once, with cmpxchg(). */
	bool events;
	struct kfi_eq *eq;
	/* 1, and one for each bound endpoint. */
	refcount_t users;
	/* Last: the provider's structure continues from here. */
	struct kfi_av base;
};

static inline struct kfi_av_priv *kfi_av_priv(struct kfi_av *av)
{
	return container_of(av, struct kfi_av_priv, base);
}

int kfi_av_close(struct kfi_av_priv *av);

#endif /* _KFI_EP_AV_H */
