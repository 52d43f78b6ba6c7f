/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The operator's list of local addresses. */
#ifndef _KFI_OBSERVE_ALLOWED_H
#define _KFI_OBSERVE_ALLOWED_H

struct genl_info;
struct sk_buff;

/* Adds a KFI_A_ALLOWED for each entry. Returns 0 or -EMSGSIZE. */
int kfi_allowed_put(struct sk_buff *skb);

/* Serves KFI_CMD_ALLOWED_SET. */
int kfi_allowed_set(struct sk_buff *skb, struct genl_info *info);

#endif /* _KFI_OBSERVE_ALLOWED_H */
