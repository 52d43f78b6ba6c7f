/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The key type, as the core uses it; kfi_auth.h has the rest. */
#ifndef _KFI_LIB_KEY_H
#define _KFI_LIB_KEY_H

#include <crypto/sha2.h>
#include <kfi_auth.h>

#define KFI_MAC_SIZE SHA256_DIGEST_SIZE

/* Each returns a reference, or NULL. A fingerprint may be cut to its first @len bytes. */
struct key *kfi_key_by_name(struct key *keyring, const char *name);
struct key *kfi_key_by_fingerprint(struct key *keyring, const u8 *fingerprint, size_t len);

/* KFI_MAC_SIZE bytes that identify the secret, and tell nothing of it. */
const u8 *kfi_key_fingerprint(const struct key *key);

/* HMAC-SHA256 of @label, its terminator and @data. */
int kfi_key_mac(const struct key *key, const char *label, const void *data, size_t len,
		u8 mac[KFI_MAC_SIZE]);

int kfi_key_type_init(void);
void kfi_key_type_exit(void);

#endif /* _KFI_LIB_KEY_H */
