// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <crypto/hash.h>
#include <linux/in.h>
#include <linux/random.h>
#include "exchange.h"

void exchange_mac(struct kunit *test, u8 seed, const char *label, const void *data, size_t len,
		  u8 *mac, size_t mac_len)
{
	struct crypto_shash *hmac = crypto_alloc_shash("hmac(sha256)", 0, 0);
	u8 message[32 + sizeof(struct transcript)], secret[SECRET_SIZE], digest[32];
	size_t start = strlen(label) + 1;
	int ret;

	KUNIT_ASSERT_FALSE(test, IS_ERR(hmac));
	test_secret(secret, seed);
	memcpy(message, label, start);
	memcpy(message + start, data, len);
	ret = crypto_shash_setkey(hmac, secret, sizeof(secret)) ?:
	      crypto_shash_tfm_digest(hmac, message, start + len, digest);
	crypto_free_shash(hmac);
	KUNIT_ASSERT_EQ(test, ret, 0);
	memcpy(mac, digest, mac_len);
}

static void sign(struct exchange *x, const char *label, u8 *mac)
{
	exchange_mac(x->rig->test, x->seed, label, &x->said, mac - (u8 *)&x->said, mac, MAC_SIZE);
}

struct exchange *exchange_open(struct kunit *test)
{
	struct exchange *x = kunit_kzalloc(test, sizeof(*x), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, x);
	x->keyring = test_keyring(test, KEY_NAME, KEY_SEED);
	x->seed = KEY_SEED;
	x->rig = rig_open(test);
	x->rig->offer = small(2);
	rig_listen(x->rig, &(struct kfi_listener_auth){ .keyring = x->keyring });
	x->raw = raw_open(x->rig);
	return x;
}

int exchange_send(struct exchange *x, const void *data, size_t len)
{
	int ret = raw_connect(x->raw, data, len);

	if (!ret)
		return 0;
	KUNIT_ASSERT_EQ(x->rig->test, ret, -ECONNREFUSED);
	KUNIT_ASSERT_NE(x->rig->test, x->raw->peer.status, 0);
	return x->raw->peer.status;
}

static struct hello authenticating_hello(void)
{
	struct hello hello = hello_granting(2);

	hello.features = cpu_to_le32(FEATURE_AUTH);
	return hello;
}

void exchange_get_challenge(struct exchange *x)
{
	x->said.request = authenticating_hello();
	KUNIT_ASSERT_EQ(x->rig->test, exchange_send(x, &x->said.request, HELLO_SIZE),
			STATUS_CHALLENGE);
	memcpy(&x->said.challenge, &x->raw->peer, sizeof(x->said.challenge));
}

void exchange_make_proof(struct exchange *x)
{
	struct proof *proof = &x->said.proof;

	memcpy(proof->prefix, "kfic\1\1\x81", sizeof(proof->prefix));
	memcpy(proof->ticket, x->said.challenge.ticket, sizeof(proof->ticket));
	exchange_mac(x->rig->test, x->seed, "kfi1 key id", "", 0, proof->key_id,
		     sizeof(proof->key_id));
	sign(x, "kfi1 connect", proof->mac);
}

int exchange_send_proof(struct exchange *x)
{
	return exchange_send(x, &x->said.proof, sizeof(x->said.proof));
}

struct end *exchange_get_request(struct exchange *x, struct kfi_channel_attr attr)
{
	struct end *end = raw_await_request(x->raw, attr);
	const struct sockaddr_in *local = x->raw->request->src_addr;
	struct challenge *challenge = &x->said.challenge;

	x->said.request = x->raw->peer;
	get_random_bytes(challenge, sizeof(*challenge));
	memcpy(challenge->prefix, "kfic\1\1\x80", sizeof(challenge->prefix));
	memcpy(challenge->host, "\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
	memcpy(challenge->host + 12, &local->sin_addr, 4);
	challenge->port = local->sin_port;
	return end;
}

void exchange_get_proof(struct exchange *x)
{
	raw_reply(x->raw, false, &x->said.challenge, sizeof(x->said.challenge));
	raw_next_request(x->raw);
	memcpy(&x->said.proof, &x->raw->peer, sizeof(x->said.proof));
}

void exchange_make_acceptance(struct exchange *x, const char *label)
{
	x->said.acceptance.hello = authenticating_hello();
	sign(x, label, x->said.acceptance.mac);
}
