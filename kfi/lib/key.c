// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The key type "kfi", and the machine's keyring.
 *
 * A key's secret is kept only inside a keyed HMAC transform, which is made when the key is
 * added. Using the key then allocates nothing, and no operation can read it back.
 */
#include <crypto/hash.h>
#include <keys/user-type.h>
#include <linux/cred.h>
#include <linux/ctype.h>
#include <linux/key-type.h>
#include <linux/module.h>
#include "lib/key.h"

#define SECRET_SIZE 32
/* No name begins with this, so a search can use it to ask for a fingerprint. */
#define BY_FINGERPRINT '='

struct kfi_secret {
	struct crypto_shash *hmac;
	u8 fingerprint[KFI_MAC_SIZE];
	char fingerprint_text[2 * KFI_MAC_SIZE + 1];
};

static struct key *machine_keyring;
static int machine_keyring_serial;
module_param_named(keyring, machine_keyring_serial, int, 0444);
MODULE_PARM_DESC(keyring, "The serial number of the machine's keyring; set by kfi");

static const struct kfi_secret *secret_of(const struct key *key)
{
	return key->payload.data[0];
}

static int secret_mac(const struct kfi_secret *secret, const char *label, const void *data,
		      size_t len, u8 mac[KFI_MAC_SIZE])
{
	SHASH_DESC_ON_STACK(desc, secret->hmac);
	int ret;

	desc->tfm = secret->hmac;
	ret = crypto_shash_init(desc);
	if (!ret)
		ret = crypto_shash_update(desc, label, strlen(label) + 1);
	if (!ret)
		ret = crypto_shash_finup(desc, data, len, mac);
	shash_desc_zero(desc);
	return ret;
}

int kfi_key_mac(const struct key *key, const char *label, const void *data, size_t len,
		u8 mac[KFI_MAC_SIZE])
{
	return secret_mac(secret_of(key), label, data, len, mac);
}

const u8 *kfi_key_fingerprint(const struct key *key)
{
	return secret_of(key)->fingerprint;
}

static void free_secret(struct kfi_secret *secret)
{
	if (secret)
		crypto_free_shash(secret->hmac);
	kfree(secret);
}

static int kfi_key_preparse(struct key_preparsed_payload *prep)
{
	struct crypto_shash *hmac;
	struct kfi_secret *secret;
	int ret;

	if (prep->datalen != SECRET_SIZE)
		return -EINVAL;
	hmac = crypto_alloc_shash("hmac(sha256)", 0, 0);
	if (IS_ERR(hmac))
		return PTR_ERR(hmac);
	secret = kzalloc(sizeof(*secret), GFP_KERNEL);
	if (!secret) {
		crypto_free_shash(hmac);
		return -ENOMEM;
	}
	secret->hmac = hmac;
	/* The key service calls kfi_key_free_preparse() after an error too. */
	prep->payload.data[0] = secret;
	prep->quotalen = SECRET_SIZE;

	ret = crypto_shash_setkey(hmac, prep->data, SECRET_SIZE);
	if (!ret)
		ret = secret_mac(secret, "kfi1 key id", "", 0, secret->fingerprint);
	sprintf(secret->fingerprint_text, "%*phN", KFI_MAC_SIZE, secret->fingerprint);
	return ret;
}

static void kfi_key_free_preparse(struct key_preparsed_payload *prep)
{
	free_secret(prep->payload.data[0]);
}

static void kfi_key_destroy(struct key *key)
{
	free_secret(key->payload.data[0]);
}

bool kfi_key_name_is_valid(const char *name)
{
	size_t len = 0;

	while (isascii(name[len]) && (isalnum(name[len]) ||
				      (len && name[len] && strchr("._-:", name[len]))))
		len++;
	return len && len < KFI_KEY_NAME_MAX && !name[len];
}
EXPORT_SYMBOL(kfi_key_name_is_valid);

/* Names go into logs and listings as they are. */
static int kfi_key_vet_description(const char *name)
{
	return kfi_key_name_is_valid(name) ? 0 : -EINVAL;
}

static bool kfi_key_matches(const struct key *key, const struct key_match_data *match)
{
	const char *wanted = match->raw_data;

	if (*wanted != BY_FINGERPRINT)
		return !strcasecmp(key->description, wanted);
	return key_is_positive(key) && strstarts(secret_of(key)->fingerprint_text, wanted + 1);
}

static int kfi_key_match_preparse(struct key_match_data *match)
{
	match->cmp = kfi_key_matches;
	match->lookup_type = KEYRING_SEARCH_LOOKUP_ITERATE;
	return 0;
}

static struct key_type kfi_key_type = {
	.name = "kfi",
	.vet_description = kfi_key_vet_description,
	.preparse = kfi_key_preparse,
	.free_preparse = kfi_key_free_preparse,
	.instantiate = generic_key_instantiate,
	.match_preparse = kfi_key_match_preparse,
	.destroy = kfi_key_destroy,
	.describe = user_describe,
};

static struct key *find_key(struct key *keyring, const char *wanted)
{
	key_ref_t found = keyring_search(make_key_ref(keyring ?: machine_keyring, true),
					 &kfi_key_type, wanted, true);

	return IS_ERR(found) ? NULL : key_ref_to_ptr(found);
}

struct key *kfi_key_by_name(struct key *keyring, const char *name)
{
	return kfi_key_name_is_valid(name) ? find_key(keyring, name) : NULL;
}

struct key *kfi_key_by_fingerprint(struct key *keyring, const u8 *fingerprint, size_t len)
{
	char wanted[1 + 2 * KFI_MAC_SIZE + 1];

	snprintf(wanted, sizeof(wanted), "%c%*phN", BY_FINGERPRINT, (int)len, fingerprint);
	return find_key(keyring, wanted);
}

bool kfi_keyring_has(struct key *keyring, const char *name)
{
	struct key *key = name ? kfi_key_by_name(keyring, name) :
				 kfi_key_by_fingerprint(keyring, NULL, 0);

	key_put(key);
	return key;
}
EXPORT_SYMBOL(kfi_keyring_has);

struct key *kfi_keyring_alloc(const char *name)
{
	return keyring_alloc(name, GLOBAL_ROOT_UID, GLOBAL_ROOT_GID, current_cred(),
			     (KEY_POS_ALL & ~KEY_POS_SETATTR) | KEY_USR_VIEW | KEY_USR_READ |
			     KEY_USR_WRITE | KEY_USR_SEARCH,
			     KEY_ALLOC_NOT_IN_QUOTA, NULL, NULL);
}
EXPORT_SYMBOL(kfi_keyring_alloc);

int kfi_key_type_init(void)
{
	int ret;

	machine_keyring = kfi_keyring_alloc(".kfi");
	if (IS_ERR(machine_keyring))
		return PTR_ERR(machine_keyring);
	machine_keyring_serial = key_serial(machine_keyring);
	ret = register_key_type(&kfi_key_type);
	if (ret)
		key_put(machine_keyring);
	return ret;
}

void kfi_key_type_exit(void)
{
	key_put(machine_keyring);
	unregister_key_type(&kfi_key_type);
}
