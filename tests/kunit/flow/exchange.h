/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Either side of authentication, played by a raw peer. It is written from the manual. */
#ifndef _FLOW_TEST_EXCHANGE_H
#define _FLOW_TEST_EXCHANGE_H

#include <kfi_test_keys.h>
#include "raw.h"

/* The key that exchange_open() has the rig's listener demand. */
#define KEY_NAME	"right"
#define KEY_SEED	0

enum { FEATURE_AUTH = 1, FEATURE_TLS = 2 };

struct challenge {
	u8 prefix[8];
	u8 ticket[8];
	u8 nonce[16];
	u8 host[16];
	__be16 port;
	u8 instance[6];
};

struct proof {
	u8 prefix[8];
	u8 ticket[8];
	u8 key_id[8];
	u8 nonce[16];
	u8 mac[MAC_SIZE];
};

struct transcript {
	struct hello request;
	struct challenge challenge;
	struct proof proof;
	struct acceptance acceptance;
};

struct exchange {
	struct rig *rig;
	struct raw *raw;
	struct key *keyring;
	/* Of the key that the raw peer holds. */
	u8 seed;
	struct transcript said;
};

void exchange_mac(struct kunit *test, u8 seed, const char *label, const void *data, size_t len,
		  u8 *mac, size_t mac_len);

struct exchange *exchange_open(struct kunit *test);

static inline struct kfi_channel_attr keyed(struct key *keyring, const char *name)
{
	struct kfi_channel_attr attr = small(2);

	attr.keyring = keyring;
	attr.key = name;
	return attr;
}

/* As the connecting side. Each of these that returns an int gives a status, or 0 if accepted. */
int exchange_send(struct exchange *x, const void *data, size_t len);
void exchange_get_challenge(struct exchange *x);
/* The nonce stays as it is. */
void exchange_make_proof(struct exchange *x);
int exchange_send_proof(struct exchange *x);

/* As the listener. The first has a channel connect, and makes a challenge for it. */
struct end *exchange_get_request(struct exchange *x, struct kfi_channel_attr attr);
void exchange_get_proof(struct exchange *x);
void exchange_make_acceptance(struct exchange *x, const char *label);

#endif /* _FLOW_TEST_EXCHANGE_H */
