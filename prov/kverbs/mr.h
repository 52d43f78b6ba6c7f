/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Consumers' MRs. */
#ifndef _KVERBS_MR_H
#define _KVERBS_MR_H

#include "region.h"

struct kverbs_mr {
	struct kfi_mr base;
	struct kverbs_domain *domain;
	struct list_head link;
	struct ib_pd *pd;
	spinlock_t lock;		/* serialises mapping against @dying */
	/* The device is going: nothing more is mapped, and @pd is stale. */
	bool dying;
	struct kverbs_region region;
	/* The CPU address of an MR that is one flat buffer; otherwise NULL. */
	void *virt;
	bool needs_sync;
};

static inline struct kverbs_mr *to_kverbs_mr(struct kfi_mr *mr)
{
	return container_of(mr, struct kverbs_mr, base);
}

int kverbs_mr_access(const struct kverbs_mr *mr);
void kverbs_mr_release(struct kverbs_mr *mr);

#endif /* _KVERBS_MR_H */
