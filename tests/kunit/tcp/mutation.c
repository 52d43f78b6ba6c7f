// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A conversation with every type of frame, damaged at random. Whatever comes of
 * it, the connection fails for a cause that the counters agree with, each operation
 * completes once, only memory that was offered changes, and another connection
 * lives on.
 */

#include <linux/moduleparam.h>
#include "rig.h"

static unsigned int seed = 1;
module_param(seed, uint, 0444);
MODULE_PARM_DESC(seed, "The seed of the first damaged conversation");

static unsigned int rounds = FX_SCALED(300, 3000);
module_param(rounds, uint, 0444);
MODULE_PARM_DESC(rounds, "How many there are, each with the next seed");

#define MAX_FRAMES	16
#define RECEIVES	(PLOTS - PLOT_RECEIVES)
/* Those, a read and a send. */
#define OPERATIONS	(RECEIVES + 2)
#define OPEN_PLOTS	(GENMASK(PLOTS - 1, 0) & ~BIT(PLOT_READABLE))
#define FILLER		0x3c

struct script {
	struct rnd_state random;
	struct header headers[MAX_FRAMES];
	/* The payload that follows each, whatever its header comes to say. */
	u32 lens[MAX_FRAMES];
	u32 count;
	u8 bytes[MAX_FRAMES * (sizeof(struct ktcp_frame) + PLOT_SIZE)];
	u32 len;
};

struct trial {
	struct rig *rig;
	struct kfid_mr *per_io;
	struct link link;
	struct script script;
	/* Of the latest conversation. */
	u32 successes;
};

static u32 below(struct script *script, u32 limit)
{
	return prandom_u32_state(&script->random) % limit;
}

/* Our read and send are numbered 0 and 1. The last request finds no receive. */
static void compose(struct trial *trial)
{
	const struct kfid_mr *sink = trial->rig->writable, *source = trial->rig->readable;
	const struct kfid_mr *per_io = trial->per_io;
	const struct header headers[] = {
		{ KTCP_SEND, .len = 20 },
		{ KTCP_WRITE, 0, 0, PLOT_SIZE, 1, 0, sink->key, sink->iova },
		{ KTCP_READ, KTCP_F_ACK_NOW, 0, 28, 2, 0, source->key, source->iova + 100 },
		{ KTCP_DATA, .len = PLOT_SIZE, .ack = 1 },
		{ KTCP_WRITE, KTCP_F_CQ_DATA, 0, 8, 3, 1, per_io->key, per_io->iova + 120, 7 },
		{ KTCP_SEND, KTCP_F_INVALIDATE, 0, PLOT_SIZE, 4, 1, per_io->key },
		{ KTCP_RESUME, .ack = 1 },
		{ KTCP_SEND, KTCP_F_CQ_DATA, .seq = 5, .ack = 1, .data = U64_MAX },
		{ KTCP_SEND, .len = 9, .seq = 6, .ack = 1 },
		{ KTCP_WRITE, 0, 0, 5, 7, 1, sink->key, sink->iova },
		{ KTCP_ACK, KTCP_F_ACK_NOW, .ack = 1 },
		{ KTCP_REFUSE, .reason = KTCP_NO_RECEIVE, .seq = 1, .ack = 1 },
	};
	struct script *script = &trial->script;
	u32 i;

	script->count = ARRAY_SIZE(headers);
	for (i = 0; i < script->count; i++) {
		script->headers[i] = headers[i];
		script->lens[i] = headers[i].type == KTCP_READ ? 0 : headers[i].len;
	}
}

/* A neighbour of @value, or a value at some limit. */
static u64 other_than(struct script *script, u64 value)
{
	static const u64 edges[] = {
		0, PLOT_SIZE, PLOT_SIZE + 1, KTCP_MAX_LEN, S32_MAX, BIT(31), U32_MAX, U64_MAX,
	};

	if (below(script, 2))
		return edges[below(script, ARRAY_SIZE(edges))];
	return below(script, 2) ? value + 1 : value - 1;
}

static void damage_a_frame(struct script *script)
{
	u32 at = below(script, script->count), other = below(script, script->count);
	struct header *header = &script->headers[at];

	switch (below(script, 11)) {
	case 0:
		header->type = below(script, KTCP_REFUSE + 2);
		break;
	case 1:
		header->flags ^= BIT(below(script, 4));
		break;
	case 2:
		header->len = other_than(script, header->len);
		break;
	case 3:
		header->seq = other_than(script, header->seq);
		break;
	case 4:
		header->ack = other_than(script, header->ack);
		break;
	case 5:
		header->key = other_than(script, header->key);
		break;
	case 6:
		header->addr = other_than(script, header->addr);
		break;
	case 7:
		header->key = script->headers[other].key;
		header->addr = script->headers[other].addr;
		break;
	case 8:
		swap(*header, script->headers[other]);
		swap(script->lens[at], script->lens[other]);
		break;
	case 9:
		header->len += below(script, 2 * PLOT_SIZE);
		break;
	default:
		*header = script->headers[other];
		script->lens[at] = script->lens[other];
		break;
	}
}

static void serialise(struct script *script)
{
	u32 i;

	script->len = 0;
	for (i = 0; i < script->count; i++) {
		struct ktcp_frame frame = frame_of(script->headers[i]);

		memcpy(script->bytes + script->len, &frame, sizeof(frame));
		script->len += sizeof(frame);
		memset(script->bytes + script->len, FILLER, script->lens[i]);
		script->len += script->lens[i];
	}
}

static void damage_the_stream(struct script *script)
{
	u32 at = below(script, script->len);

	switch (below(script, 3)) {
	case 0:
		script->bytes[at] ^= BIT(below(script, 8));
		break;
	case 1:
		memmove(script->bytes + at, script->bytes + at + 1, --script->len - at);
		break;
	default:
		script->len = at;
		break;
	}
}

static void post_operations(struct trial *trial)
{
	struct rig *rig = trial->rig;
	struct kfid_ep *ep = trial->link.end.ep;
	struct kunit *test = rig->test;
	long i;

	for (i = 0; i < RECEIVES; i++)
		FX_OK(test, kfi_recv(ep, rig_plot(rig, PLOT_RECEIVES + i), PLOT_SIZE, NULL, 0,
				     (void *)i));
	rig_map(rig, trial->per_io, PLOT_PER_IO, KFI_REMOTE_WRITE);
	FX_OK(test, kfi_mr_post_reg(ep, trial->per_io, KFI_MORE, NULL));
	FX_OK(test, kfi_read(ep, rig_plot(rig, PLOT_READ_SINK), PLOT_SIZE, NULL, 0, 0, 0,
			     (void *)i));
	FX_OK(test, kfi_send(ep, NULL, 0, NULL, 0, (void *)i + 1));
	peer_expect(test, trial->link.sock, KTCP_READ);
	peer_expect(test, trial->link.sock, KTCP_SEND);
}

/* In pieces, so that headers and payloads are cut anywhere. The peer may hang up. */
static void play(struct script *script, struct socket *sock)
{
	u32 done, len;

	for (done = 0; done < script->len; done += len) {
		len = min(script->len - done, 1 + below(script, 400));
		if (!peer_try_write(sock, script->bytes + done, len))
			return;
	}
	kernel_sock_shutdown(sock, SHUT_WR);
}

static void expect_each_ended_once(struct trial *trial)
{
	struct kunit *test = trial->rig->test;
	unsigned long ended = 0;
	int i;

	trial->successes = 0;
	for (i = 0; i < OPERATIONS; i++) {
		struct fx_entry entry = link_next(trial->rig, &trial->link);

		ended |= BIT((long)entry.cq.op_context);
		KUNIT_ASSERT_LE(test, entry.cq.len, PLOT_SIZE);
		trial->successes += !entry.err;
	}
	KUNIT_ASSERT_EQ(test, ended, GENMASK(OPERATIONS - 1, 0));
	KUNIT_ASSERT_TRUE(test, fx_cq_is_empty(trial->link.end.rx_cq));
}

/* Returns why the connection failed. */
static int converse(struct trial *trial, bool damaged)
{
	struct script *script = &trial->script;
	struct rig *rig = trial->rig;
	u64 accesses = rig_counter(rig, "refused_accesses");
	u64 frames = rig_counter(rig, "bad_frames");
	u32 blows = damaged ? below(script, 4) : 0;
	bool in_stream = damaged && (!blows || !below(script, 4));
	int cause;

	link_dial(rig, &trial->link, 0);
	post_operations(trial);
	compose(trial);
	while (blows--)
		damage_a_frame(script);
	serialise(script);
	if (in_stream)
		damage_the_stream(script);
	play(script, trial->link.sock);

	cause = link_await_shutdown(rig, &trial->link);
	KUNIT_ASSERT_EQ(rig->test, rig_counter(rig, "bad_frames") - frames, cause == EPROTO);
	KUNIT_ASSERT_EQ(rig->test, rig_counter(rig, "refused_accesses") - accesses,
			cause == EACCES);
	expect_each_ended_once(trial);
	FX_OK(rig->test, kfi_mr_reset(trial->per_io));
	link_close(rig, &trial->link);
	rig_expect_untouched(rig, OPEN_PLOTS);
	rig_expect_bystander_works(rig);
	return cause;
}

static struct trial *open_trial(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct trial *trial = fx_zeroed(fx, sizeof(*trial));

	trial->rig = rig_open(test);
	trial->per_io = fx_io_region(fx, fx->server.domain, 2);
	return trial;
}

/* Its last frame refuses our send, and all else succeeds. */
static void whole_conversation_is_understood(struct kunit *test)
{
	struct trial *trial = open_trial(test);
	int i;

	for (i = 0; i < 8; i++) {
		prandom_seed_state(&trial->script.random, i);
		KUNIT_EXPECT_EQ(test, converse(trial, false), ENOBUFS);
		KUNIT_EXPECT_EQ(test, trial->successes, OPERATIONS - 1);
	}
}

static unsigned int present_seed;

static void name_seed(void *test)
{
	kunit_info((struct kunit *)test, "the last seed was %u\n", present_seed);
}

static void damage_stays_within_its_connection(struct kunit *test)
{
	static const int causes[] = { EPROTO, EACCES, EMSGSIZE, ECONNRESET, ENOBUFS, EREMOTEIO };
	struct trial *trial = open_trial(test);
	u32 seen[ARRAY_SIZE(causes)] = {};
	u32 round, i;
	int cause;

	FX_OK(test, kunit_add_action(test, name_seed, test));
	for (round = 0; round < rounds; round++) {
		present_seed = seed + round;
		prandom_seed_state(&trial->script.random, present_seed);
		cause = converse(trial, true);
		for (i = 0; causes[i] != cause; i++)
			KUNIT_ASSERT_LT_MSG(test, i + 1, ARRAY_SIZE(causes), "cause %d", cause);
		seen[i]++;
	}

	for (i = 0; i < ARRAY_SIZE(causes); i++) {
		kunit_info(test, "%s: %u\n", kfi_strerror(causes[i]), seen[i]);
		/* Damage that always met the same check would prove little. */
		if (rounds >= 300 && causes[i] != EREMOTEIO)
			KUNIT_EXPECT_GT(test, seen[i], 0);
	}
}

static struct kunit_case mutation_cases[] = {
	KUNIT_CASE(whole_conversation_is_understood),
	KUNIT_CASE_SLOW(damage_stays_within_its_connection),
	{}
};

FX_SUITE(kfi_tcp_mutation, mutation_cases);
