/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Keyrings and keys that last until the end of a test. */
#ifndef _KFI_TEST_KEYS_H
#define _KFI_TEST_KEYS_H

#include <kfi_kunit.h>
#include <kfi_auth.h>

#define SECRET_SIZE 32

static inline void test_key_put(void *key)
{
	key_put(key);
}

/* Its bytes count up from @seed. */
static inline void test_secret(u8 secret[SECRET_SIZE], u8 seed)
{
	for (int i = 0; i < SECRET_SIZE; i++)
		secret[i] = seed + i;
}

static inline struct key *test_key_add(struct kunit *test, struct key *keyring, const char *name,
				       u8 seed)
{
	u8 secret[SECRET_SIZE];
	key_ref_t key;

	test_secret(secret, seed);
	key = key_create_or_update(make_key_ref(keyring, true), "kfi", name, secret, sizeof(secret),
				   KEY_PERM_UNDEF, KEY_ALLOC_NOT_IN_QUOTA);
	KUNIT_ASSERT_FALSE(test, IS_ERR(key));
	KUNIT_ASSERT_EQ(test, 0,
			kunit_add_action_or_reset(test, test_key_put, key_ref_to_ptr(key)));
	return key_ref_to_ptr(key);
}

/* A keyring with one key. */
static inline struct key *test_keyring(struct kunit *test, const char *name, u8 seed)
{
	struct key *keyring = kfi_keyring_alloc(".kfi_test");

	KUNIT_ASSERT_FALSE(test, IS_ERR(keyring));
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, test_key_put, keyring), 0);
	test_key_add(test, keyring, name, seed);
	return keyring;
}

#endif /* _KFI_TEST_KEYS_H */
