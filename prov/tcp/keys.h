/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A domain's keys: random, unique, and found without a lock. */
#ifndef _KTCP_KEYS_H
#define _KTCP_KEYS_H

#include <kfi_prov.h>

struct ktcp_keys {
	/* The largest table, which takes all new keys. */
	struct ktcp_key_table *newest;
	struct mutex lock;		/* guards @reserved, and adding a table */
	u32 reserved;
};

/* Points to a region while that has a key. */
struct ktcp_key_slot {
	struct kfi_mr *mr;
};

void ktcp_keys_init(struct ktcp_keys *keys);
void ktcp_keys_destroy(struct ktcp_keys *keys);
int ktcp_keys_reserve(struct ktcp_keys *keys, u32 limit);
void ktcp_keys_unreserve(struct ktcp_keys *keys);

struct ktcp_key_slot *ktcp_key_assign(struct ktcp_keys *keys, struct kfi_mr *mr);
void ktcp_key_release(struct ktcp_key_slot *slot);
struct kfi_mr *ktcp_key_lookup(const struct ktcp_keys *keys, u64 key);

#endif /* _KTCP_KEYS_H */
