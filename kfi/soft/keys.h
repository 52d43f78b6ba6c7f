/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A domain's keys: random, unique, and found without a lock. */
#ifndef _KFI_SOFT_KEYS_H
#define _KFI_SOFT_KEYS_H

#include <kfi_prov.h>

struct kfi_keys {
	/* The largest table, which takes all new keys. */
	struct kfi_key_table *newest;
	struct mutex lock;		/* guards @reserved, and adding a table */
	u32 reserved;
};

/* Points to a region while that has a key. */
struct kfi_key_slot {
	struct kfi_mr *mr;
};

void kfi_keys_init(struct kfi_keys *keys);
void kfi_keys_destroy(struct kfi_keys *keys);
int kfi_keys_reserve(struct kfi_keys *keys, u32 limit);
void kfi_keys_unreserve(struct kfi_keys *keys);

struct kfi_key_slot *kfi_key_assign(struct kfi_keys *keys, struct kfi_mr *mr);
void kfi_key_release(struct kfi_key_slot *slot);
struct kfi_mr *kfi_key_lookup(const struct kfi_keys *keys, u64 key);

#endif /* _KFI_SOFT_KEYS_H */
