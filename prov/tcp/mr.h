/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Domains, and the regions that peers reach in them. */
#ifndef _KTCP_MR_H
#define _KTCP_MR_H

#include <kfi_prov.h>

struct ktcp_ep;

/* What is left of a peer's read or write. Nothing in it is trusted. */
struct ktcp_access {
	u64 key;
	u64 addr;
	u32 len;
};

extern const struct kfi_mr_ops ktcp_mr_ops;

struct kfi_domain *ktcp_domain_alloc(struct kfi_device *device);
void ktcp_domain_free(struct kfi_domain *domain);

void ktcp_mr_open(struct kfi_mr *mr, const struct ktcp_ep *ep);
void ktcp_mr_revoke(struct kfi_mr *mr);
bool ktcp_mr_revoke_key(const struct ktcp_ep *ep, u64 key);
bool ktcp_mr_allows(const struct ktcp_ep *ep, const struct ktcp_access *access,
		    u64 right);
struct kfi_mr *ktcp_mr_enter(const struct ktcp_ep *ep,
			     const struct ktcp_access *access, u64 right,
			     struct iov_iter *iter);
void ktcp_mr_leave(struct kfi_mr *mr, struct ktcp_access *access, u32 done);

#endif /* _KTCP_MR_H */
