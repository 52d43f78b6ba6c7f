// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Seeded mutations of hellos, headers and authentication. The manual's rules, written out
 * again here, say what the channel must make of each. A bystander shares the listener and,
 * without authentication, the pool.
 */
#include <linux/prandom.h>
#include "exchange.h"

#define ROUNDS	SCALED(10, 200)
#define GRANT	4

struct trial {
	struct rig *rig;
	struct raw *raw;
	struct kfi_channel_attr attr;
	struct pair bystander;
	struct rnd_state random;
	u32 offences;
};

static void start(struct kunit *test, struct trial *trial, u32 seed)
{
	/* With no ticks and no keep-alive, the channel sends no no-op of its own. */
	const struct kfi_pool_attr pool = { .max_buffers = 64, .idle_ms = NEVER_MS };
	struct rig *rig = rig_open(test);

	*trial = (struct trial){ rig, raw_open(rig), pooled(rig_pool(rig, pool), 8) };
	trial->attr.min_window = 8;
	trial->attr.keepalive_ms = NEVER_MS;
	trial->bystander = rig_pair(rig, small(1), trial->attr);
	/* Each transport gets other mutations. */
	prandom_seed_state(&trial->random, seed + rig->transport->name[0]);
}

static void finish(struct trial *trial, u32 rounds)
{
	struct rig *rig = trial->rig;

	KUNIT_EXPECT_EQ(rig->test, rig_faults(rig, KFI_FAULT_PROTOCOL), trial->offences);
	KUNIT_EXPECT_GT_MSG(rig->test, trial->offences, 0, "every mutation was harmless");
	KUNIT_EXPECT_LT_MSG(rig->test, trial->offences, rounds, "no mutation was harmless");
	rig_exchange(rig, trial->bystander, 20);
	KUNIT_EXPECT_EQ(rig->test, pool_status(trial->attr.pool).channels, 1);
}

static u32 pick(struct trial *trial, u32 count)
{
	return prandom_u32_state(&trial->random) % count;
}

/* Changes some of the first @span bytes, or the length. Returns the new length. */
static size_t mutate(struct trial *trial, void *message, size_t span, size_t len, size_t most)
{
	static const u8 edges[] = { 0, 0, 1, 2, 3, 4, 5, 32, 33, 0x80, 0xff };
	int changes = 1 + pick(trial, 2);
	u8 *byte;

	while (changes--) {
		byte = message + pick(trial, span);
		switch (pick(trial, 5)) {
		case 0:
			len = pick(trial, most + 1);
			break;
		case 1:
		case 2:
			*byte ^= BIT(pick(trial, 8));
			break;
		default:
			*byte = edges[pick(trial, ARRAY_SIZE(edges))];
		}
	}
	return len;
}

static size_t mutate_hello(struct trial *trial, struct hello *hello)
{
	size_t len;

	*hello = hello_granting(GRANT);
	len = mutate(trial, hello, HELLO_SIZE, HELLO_SIZE, sizeof(*hello));
	memset((void *)hello + len, 0, sizeof(*hello) - len);
	return len;
}

static int judge_hello(struct trial *trial, const struct hello *hello, size_t len, bool answer)
{
	if (trial->rig->transport->roce)
		len = sizeof(*hello);
	if (len < 7 || memcmp(hello->magic, "kfic", 4))
		return -EPROTO;
	if (hello->oldest_version > 1 || !hello->version || (answer && hello->version != 1))
		return -EPROTONOSUPPORT;
	if (hello->status || HELLO_SIZE + hello->data_len > len || !hello->msg_size ||
	    !hello->grant || (answer && hello->features))
		return -EPROTO;
	return le32_to_cpu(hello->features) & FEATURE_AUTH ? -EKEYREJECTED : 0;
}

static u8 status_of(int reason)
{
	if (reason == -EKEYREJECTED)
		return STATUS_BAD_KEY;
	return reason == -EPROTO ? STATUS_MALFORMED : STATUS_NO_VERSION;
}

static void mutated_requests(struct kunit *test)
{
	struct trial trial;
	struct hello hello;
	int round, wanted;
	size_t len;

	start(test, &trial, 1000);
	for (round = 0; round < ROUNDS; round++) {
		len = mutate_hello(&trial, &hello);
		wanted = judge_hello(&trial, &hello, len, false);
		trial.offences += wanted && wanted != -EKEYREJECTED;
		KUNIT_ASSERT_EQ_MSG(test, raw_connect(trial.raw, &hello, len),
				    wanted ? -ECONNREFUSED : 0, "%*ph", (int)len, &hello);
		if (wanted) {
			KUNIT_EXPECT_EQ(test, trial.raw->peer.status, status_of(wanted));
			continue;
		}
		KUNIT_EXPECT_EQ(test, trial.rig->request_len, hello.data_len);
		raw_send(trial.raw, header_of(NOOP, U16_MAX), sizeof(struct header));
		KUNIT_EXPECT_EQ(test, kfi_channel_wait_connected(trial.rig->accepted->chan), 0);
		end_close(trial.rig->accepted);
	}
	finish(&trial, ROUNDS);
}

static void mutated_acceptances(struct kunit *test)
{
	struct trial trial;
	struct hello hello;
	int round, wanted;
	struct end *end;
	size_t len;

	start(test, &trial, 2000);
	for (round = 0; round < ROUNDS; round++) {
		len = mutate_hello(&trial, &hello);
		wanted = judge_hello(&trial, &hello, len, true);
		trial.offences += !!wanted;
		end = raw_answer(trial.raw, trial.attr, true, &hello, len);
		KUNIT_EXPECT_EQ_MSG(test, kfi_channel_wait_connected(end->chan), wanted,
				    "%*ph", (int)len, &hello);
		end_close(end);
	}
	finish(&trial, ROUNDS);
}

/* For the first message of a connection. */
static bool is_sound(const struct header *header, size_t len)
{
	if (len < sizeof(*header) || header->flags ||
	    len - sizeof(*header) > (header->type == DATA ? RAW_MSG_SIZE : 0))
		return false;
	if (header->type == YIELD)
		return true;
	return (header->type == DATA || header->type == NOOP) && !header->restored &&
	       le16_to_cpu(header->grant) >= GRANT;
}

/* A sound message follows, which arrives only if @header was sound too. */
static void try_header(struct trial *trial, struct header header, size_t len)
{
	struct end *end = raw_join(trial->raw, GRANT, trial->attr);
	bool sound = is_sound(&header, len);
	u32 wanted = sound ? 1 + (header.type == DATA) : 0;
	struct kunit *test = trial->rig->test;

	/* It would be sent more yields than it has buffers, which harms only itself. */
	if (le16_to_cpu(header.grant) > RAW_RECEIVES - 2)
		header.keep = 0;
	raw_send(trial->raw, header, len);
	raw_send(trial->raw, header_of(DATA, U16_MAX), sizeof(header));
	AWAIT(test, end->cause || end->received >= max(wanted, 1U));
	end_close(end);
	KUNIT_EXPECT_EQ_MSG(test, end->cause, sound ? -ESHUTDOWN : -EPROTO,
			    "%zu bytes: %16ph", len, &header);
	KUNIT_EXPECT_EQ(test, end->received, wanted);
	trial->offences += !sound;
}

static void mutated_headers(struct kunit *test)
{
	struct header header;
	struct trial trial;
	int round;
	size_t len;

	start(test, &trial, 3000);
	for (round = 0; round < ROUNDS; round++) {
		header = header_of(DATA + pick(&trial, YIELD), GRANT);
		len = mutate(&trial, &header, offsetof(struct header, reserved) + 1,
			     sizeof(header), sizeof(header) + RAW_MSG_SIZE + 8);
		try_header(&trial, header, len);
	}
	finish(&trial, ROUNDS);
}

static void forged_headers(struct kunit *test)
{
	const __le16 grant = cpu_to_le16(GRANT);
	const struct {
		struct header header;
		int extra;
	} rows[] = {
		{ { DATA, .grant = grant }, RAW_MSG_SIZE },
		{ { DATA, .grant = grant }, RAW_MSG_SIZE + 1 },
		{ { DATA, .grant = grant }, -1 },
		{ { NOOP, .grant = grant }, 1 },
		{ { YIELD + 1, .grant = grant } },
		{ { ECHO, ECHOED, .grant = grant } },
		{ { DATA, .grant = grant, .restored = cpu_to_le16(1) } },
		{ { DATA, .grant = cpu_to_le16(GRANT - 1) } },
	};
	struct trial trial;
	int i;

	start(test, &trial, 0);
	for (i = 0; i < ARRAY_SIZE(rows); i++)
		try_header(&trial, rows[i].header, sizeof(struct header) + rows[i].extra);
	KUNIT_EXPECT_EQ(test, trial.offences, ARRAY_SIZE(rows) - 1);
	finish(&trial, ARRAY_SIZE(rows));
}

/* Mutates @len bytes at @message into @copy, until the transport would deliver others. */
static size_t forge(struct trial *trial, void *copy, const void *message, size_t len)
{
	size_t forged;

	do {
		memcpy(copy, message, len);
		forged = mutate(trial, copy, len, len, len);
		memset(copy + forged, 0, len - forged);
	} while (!memcmp(copy, message, len));
	return forged;
}

/* Each side signs what it saw, and one of the messages was changed on its way. */
static void forge_for_listener(struct trial *trial, struct exchange *x, int round)
{
	struct kunit *test = x->rig->test;
	struct transcript *said = &x->said;
	struct transcript forged;
	size_t len = sizeof(said->proof);

	exchange_get_challenge(x);
	forged = *said;
	if (round % 3 == 0)
		forge(trial, &said->request, &forged.request, sizeof(said->request));
	else if (round % 3 == 1)
		forge(trial, &said->challenge, &forged.challenge, sizeof(said->challenge));
	exchange_make_proof(x);
	forged.proof = said->proof;
	if (round % 3 == 2)
		len = forge(trial, &forged.proof, &said->proof, len);
	KUNIT_ASSERT_NE_MSG(test, exchange_send(x, &forged.proof, len), 0, "round %d", round);
}

static void forge_for_channel(struct trial *trial, struct exchange *x, int round)
{
	struct end *end = exchange_get_request(x, keyed(x->keyring, KEY_NAME));
	struct transcript *said = &x->said;
	struct transcript forged = *said;
	size_t len = sizeof(said->acceptance);

	if (round % 2) {
		exchange_get_proof(x);
		exchange_make_acceptance(x, "kfi1 accept");
		len = forge(trial, &forged.acceptance, &said->acceptance, len);
		raw_reply(x->raw, true, &forged.acceptance, len);
	} else {
		len = forge(trial, &forged.challenge, &said->challenge, sizeof(said->challenge));
		raw_reply(x->raw, false, &forged.challenge, len);
		/* It cannot tell a changed nonce, and sends its proof. */
		AWAIT(x->rig->test, end->cause || raw_has_event(x->raw));
		if (!end->cause) {
			raw_next_request(x->raw);
			memcpy(&said->proof, &x->raw->peer, sizeof(said->proof));
			exchange_make_acceptance(x, "kfi1 accept");
			raw_reply(x->raw, true, &said->acceptance, sizeof(said->acceptance));
		}
	}
	KUNIT_EXPECT_LT_MSG(x->rig->test, kfi_channel_wait_connected(end->chan), 0, "round %d",
			    round);
	end_close(end);
}

static void try_forgeries(struct kunit *test, u32 seed,
			  void (*try)(struct trial *trial, struct exchange *x, int round))
{
	struct exchange *x = exchange_open(test);
	struct trial trial = {};

	trial.bystander = rig_pair(x->rig, keyed(x->keyring, KEY_NAME), small(2));
	prandom_seed_state(&trial.random, seed + x->rig->transport->name[0]);
	for (int round = 0; round < SCALED(18, 200); round++)
		try(&trial, x, round);
	KUNIT_EXPECT_EQ(test, x->rig->requests, 1);
	rig_exchange(x->rig, trial.bystander, 20);
	rig_pair(x->rig, keyed(x->keyring, KEY_NAME), small(2));
}

static void mutated_exchanges_with_a_listener(struct kunit *test)
{
	try_forgeries(test, 4000, forge_for_listener);
}

static void mutated_exchanges_with_a_channel(struct kunit *test)
{
	try_forgeries(test, 5000, forge_for_channel);
}

static struct kunit_case cases[] = {
	TRANSPORT_CASE(mutated_requests),
	TRANSPORT_CASE(mutated_acceptances),
	TRANSPORT_CASE(mutated_headers),
	TRANSPORT_CASE(forged_headers),
	TRANSPORT_CASE(mutated_exchanges_with_a_listener),
	TRANSPORT_CASE(mutated_exchanges_with_a_channel),
	{}
};

static struct kunit_suite suite = { .name = "flow_mutation", .test_cases = cases };
kunit_test_suite(suite);
