// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Eager payloads that begin in one message of the channel and end in the next. */
#include "rogue.h"

#define BURST	24
#define LEN	203
#define HEAD	96

enum arrival { EXPECTED, BUFFERED, HELD, ARRIVALS };

struct transfer {
	void *out;
	void *in;
	size_t len;
	/* Of the receive, which a byte follows that must stay 0. */
	size_t room;
};

static void post_receives(struct rig *rig, struct transfer *burst)
{
	for (int i = 0; i < BURST; i++)
		FX_OK(rig->fx->test, kfi_trecv(rig->b.ep, burst[i].in, burst[i].room, NULL, ANY,
					       i, 0, &burst[i]));
}

static void post_sends(struct rig *rig, struct transfer *burst, u64 flags)
{
	for (int i = 0; i < BURST; i++) {
		const struct kvec iov = { burst[i].out, burst[i].len };
		const struct kfi_msg_tagged msg = {
			.type = KFI_KVEC,
			.msg_iov = &iov,
			.iov_count = 1,
			.addr = rig->a.peer,
			.tag = i,
		};

		FX_OK(rig->fx->test,
		      kfi_tsendmsg(rig->a.ep, &msg, flags | (i < BURST - 1 ? KFI_MORE : 0)));
	}
}

static void pass_burst(struct rig *rig, enum arrival arrival)
{
	struct transfer *burst = fx_zeroed(rig->fx, BURST * sizeof(*burst)), *transfer;
	struct kunit *test = rig->fx->test;
	struct kfi_cq_err_entry entry;
	struct fx *fx = rig->fx;

	for (transfer = burst; transfer < burst + BURST; transfer++) {
		transfer->len = 1 + fx_below(fx, transfer == burst ? SPLIT : SZ_8K);
		transfer->room = transfer->len;
		if (arrival != HELD && !fx_below(fx, 4))
			transfer->room = fx_below(fx, transfer->len);
		transfer->out = fx_random(fx, transfer->len);
		transfer->in = fx_zeroed(fx, transfer->room + 1);
	}
	if (arrival == EXPECTED)
		post_receives(rig, burst);
	post_sends(rig, burst, arrival == HELD ? KFI_DELIVERY_COMPLETE : 0);
	if (arrival != EXPECTED) {
		KUNIT_ASSERT_TRUE(test, fx_eventually(rig_status(&rig->b).early_messages == BURST));
		post_receives(rig, burst);
	}

	for (transfer = burst; transfer < burst + BURST; transfer++) {
		fx_expect(fx, rig->a.tx, NULL, TAG_SENT, 0);
		entry = rig_next(fx, rig->b.rx);
		KUNIT_ASSERT_PTR_EQ(test, entry.op_context, (void *)transfer);
		KUNIT_EXPECT_EQ(test, entry.len, transfer->room);
		KUNIT_EXPECT_EQ(test, entry.err, transfer->room < transfer->len ? EMSGSIZE : 0);
		EXPECT_SAME(test, transfer->in, transfer->out, transfer->room);
		EXPECT_ZERO(test, transfer->in + transfer->room, 1);
	}
}

static void bursts_of_any_sizes_arrive_in_order(struct kunit *test)
{
	struct rig *rig = rig_pair(test);

	for (int round = 0; round < FX_SCALED(1, 8) * ARRIVALS; round++)
		pass_burst(rig, round % ARRIVALS);
	KUNIT_EXPECT_EQ(test, rig_status(&rig->a).connects, 1);
}

/* Only an eager send can complete before its receive is posted. */
static void lone_message_is_eager_up_to_the_limit(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *out = fx_random(fx, SPLIT + 1);

	FX_OK(test, kfi_send(a->ep, out, SPLIT, NULL, a->peer, FX_CTX(0)));
	fx_expect(fx, a->tx, FX_CTX(0), FX_SENT, 0);
	FX_OK(test, kfi_send(a->ep, out, SPLIT + 1, NULL, a->peer, FX_CTX(1)));
	KUNIT_ASSERT_TRUE(test, fx_eventually(rig_status(b).early_messages == 2));
	KUNIT_EXPECT_LT(test, rig_status(b).early_bytes, 2 * SPLIT);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(a->tx));
}

static void peer_without_the_feature_gets_whole_frames(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct rogue *rogue = rogue_new(rig->fx, &rig->b);
	void *out = fx_random(rig->fx, SPLIT);
	struct kfi_msg *msg = fx_msg(rig->fx, out, SZ_4K, NULL);

	FX_OK(test, rogue_connect(rogue));
	KUNIT_ASSERT_TRUE(test, rogue_sync(rogue));
	FX_OK(test, kfi_send(rig->b.ep, out, SPLIT, NULL, rogue->handle, NULL));
	msg->addr = rogue->handle;
	for (int i = 0; i < 3; i++)
		FX_OK(test, kfi_sendmsg(rig->b.ep, msg, i < 2 ? KFI_MORE : 0));
	rogue_await(rogue, RDM_SEND, 4);
	KUNIT_EXPECT_TRUE(test, rogue_sync(rogue));
	KUNIT_EXPECT_EQ(test, atomic_read(&rogue->seen[RDM_BYTES]), 0);
}

/* The frame that opens the second message. */
struct tail {
	const char *name;
	u8 type;
	u8 flags;
	u16 id;
	u32 len;
	size_t body;
};

#define GOOD_TAIL (&(const struct tail){ "good", RDM_BYTES, 0, 7, LEN - HEAD, LEN - HEAD })

static void send_head(struct rogue *rogue, const void *payload)
{
	struct script *script = fx_zeroed(rogue->fx, sizeof(*script));

	FX_OK(rogue->fx->test, rogue_connect(rogue));
	memcpy(script_request(script, RDM_SEND, RDM_INLINE, 7, LEN, 0) + 1, payload, HEAD);
	script->len -= rdm_padded(LEN) - HEAD;
	rogue_send(rogue, script);
}

static void send_tail(struct rogue *rogue, const void *payload, const struct tail *tail)
{
	struct script *script = fx_zeroed(rogue->fx, sizeof(*script));

	memcpy(script_add(script, tail->type, tail->flags, tail->id, tail->len, tail->body),
	       payload + HEAD, tail->body);
	rogue_send(rogue, script);
}

static void only_the_right_tail_completes_a_request(struct kunit *test)
{
	static const struct tail bad[] = {
		{ "short", RDM_BYTES, 0, 7, LEN - HEAD - 1, LEN - HEAD - 1 },
		{ "long", RDM_BYTES, 0, 7, LEN - HEAD + 1, LEN - HEAD + 1 },
		{ "split again", RDM_BYTES, 0, 7, LEN - HEAD, 8 },
		{ "another id", RDM_BYTES, 0, 8, LEN - HEAD, LEN - HEAD },
		{ "a flag", RDM_BYTES, RDM_INLINE, 7, LEN - HEAD, LEN - HEAD },
		{ "another type", RDM_RESULT, 0, 7, LEN - HEAD, LEN - HEAD },
		{ "a second split request", RDM_SEND, RDM_INLINE, 8, LEN, HEAD },
	};
	struct rig *rig = rig_pair(test);
	struct fx *fx = rig->fx;
	struct rogue *rogue = rogue_new(fx, &rig->b);
	void *out = fx_random(fx, 2 * LEN), *in = fx_zeroed(fx, LEN);

	FX_OK(test, kfi_recv(rig->b.ep, in, LEN, NULL, ANY, in));
	send_head(rogue, out);
	KUNIT_EXPECT_TRUE_MSG(test, fx_eventually(READ_ONCE(rogue->ended)), "not negotiated");

	rogue->hello.features = RDM_FEATURE_SPLIT;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		send_head(rogue, out);
		send_tail(rogue, out, &bad[i]);
		KUNIT_EXPECT_TRUE_MSG(test, fx_eventually(READ_ONCE(rogue->ended)), "%s",
				      bad[i].name);
	}
	EXPECT_ZERO(test, in, LEN);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(rig->b.rx));

	send_head(rogue, out);
	send_tail(rogue, out, GOOD_TAIL);
	fx_expect(fx, rig->b.rx, in, FX_RECEIVED, LEN);
	EXPECT_SAME(test, in, out, LEN);
}

struct ping {
	struct kfi_channel_op op;
	bool answered;
};

static void note_answer(struct kfi_channel_op *op, int err)
{
	WRITE_ONCE(container_of(op, struct ping, op)->answered, !err);
}

/* Closing a channel waits for each message that is kept. */
static void close_does_not_wait_for_a_tail(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct fx *fx = rig->fx;
	struct ping *ping = fx_zeroed(fx, sizeof(*ping));
	struct rogue *rogue = rogue_new(fx, &rig->b);

	rogue->hello.features = RDM_FEATURE_SPLIT;
	send_head(rogue, fx_random(fx, LEN));
	ping->op.done = note_answer;
	FX_OK(test, kfi_channel_ping(rogue->chan, &ping->op));
	KUNIT_ASSERT_TRUE(test, fx_eventually(READ_ONCE(ping->answered)));
	FX_OK(test, fx_close(fx, &rig->b.ep->fid));
	KUNIT_EXPECT_TRUE(test, fx_eventually(READ_ONCE(rogue->ended)));
}

static struct kunit_case cases[] = {
	FX_CASE(bursts_of_any_sizes_arrive_in_order),
	FX_CASE(lone_message_is_eager_up_to_the_limit),
	FX_CASE(peer_without_the_feature_gets_whole_frames),
	FX_CASE(only_the_right_tail_completes_a_request),
	FX_CASE(close_does_not_wait_for_a_tail),
	{}
};

FX_SUITE(kfi_rdm_split, cases);
