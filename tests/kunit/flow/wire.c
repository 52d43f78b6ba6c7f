// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The wire format, and what a channel makes of a peer that is not kfi. */
#include "raw.h"

#define expect_header(test, got, ...) do {				\
	const struct header __wanted = { __VA_ARGS__ }, __got = (got);	\
									\
	KUNIT_EXPECT_MEMEQ(test, &__got, &__wanted, sizeof(__got));	\
} while (0)

static void hello_is_as_drawn(struct kunit *test)
{
	static const u8 wanted[] = {
		'k', 'f', 'i', 'c', 1, 1, 0, 2, 0x30, 0x01, 0, 0, 5, 0, 3, 4,
		0, 0, 0, 0, 0, 0, 0, 0, 'h', 'i',
	};
	struct kfi_channel_attr attr = small(5);
	struct rig *rig = rig_open(test);
	struct raw *raw = raw_open(rig);
	struct end *end;

	attr.msg_size = 0x130;
	attr.read_depth = 3;
	attr.serve_depth = 4;
	attr.data = "hi";
	attr.data_len = 2;
	end = raw_answer(raw, attr, false, NULL, 0);
	KUNIT_EXPECT_MEMEQ(test, &raw->peer, wanted, sizeof(wanted));
	KUNIT_EXPECT_EQ(test, kfi_channel_wait_connected(end->chan), -ECONNREFUSED);
}

static void headers_are_as_drawn(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct raw *raw = raw_open(rig);
	struct end *end = raw_join(raw, 1, small(2));
	struct header echo = header_of(ECHO, 1);

	raw_send(raw, header_of(NOOP, 1), sizeof(echo));
	expect_header(test, raw_receive(raw), ECHO, ECHOED, .grant = cpu_to_le16(2));

	/* With half of the window used, an update is due. */
	raw_send(raw, header_of(DATA, 1), sizeof(echo));
	expect_header(test, raw_receive(raw), NOOP, 0, cpu_to_le16(1), cpu_to_le16(2));
	echo.flags = ECHOED;
	raw_send(raw, echo, sizeof(echo));

	/* The last credit asks for twice as many. */
	end_send(end, 1);
	expect_header(test, raw_receive(raw), DATA, .grant = cpu_to_le16(2), .ask = cpu_to_le16(2));
}

/* The channel can yield one credit at a time, and each comes back to it at once. */
static void credits_are_yielded_once(struct kunit *test)
{
	struct kfi_channel_attr attr = small(8);
	struct header header = header_of(NOOP, 6);
	struct rig *rig = rig_open(test);
	struct raw *raw = raw_open(rig);
	struct end *end;
	int yields = 0;

	attr.tx_depth = 1;
	end = raw_join(raw, 6, attr);
	header.keep = cpu_to_le16(2);
	raw_send(raw, header, sizeof(header));
	header = header_of(DATA, 6);
	header.restored = cpu_to_le16(1);
	while (yields < 4) {
		if (raw_receive(raw).type != YIELD)
			continue;
		raw_send(raw, header, sizeof(header));
		yields++;
	}
	AWAIT(test, end->received == 4);
	KUNIT_EXPECT_EQ(test, end_status(end).send_credits, 6);
}

static void other_versions_get_terms_or_a_reason(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct pair bystander = rig_pair(rig, small(1), small(1));
	struct hello hello = hello_granting(1);
	struct raw *raw = raw_open(rig);
	struct end *end;

	hello.version = 3;
	/* All but the first, which asks for authentication. */
	hello.features = cpu_to_le32(U32_MAX - 1);
	KUNIT_EXPECT_EQ(test, raw_connect(raw, &hello, HELLO_SIZE), 0);
	KUNIT_EXPECT_EQ(test, raw->peer.version, 1);
	KUNIT_EXPECT_FALSE(test, raw->peer.features);

	/* Only its first fields need be as in version 1. */
	hello.oldest_version = 2;
	KUNIT_EXPECT_EQ(test, raw_connect(raw, &hello, 7), -ECONNREFUSED);
	KUNIT_EXPECT_EQ(test, raw->peer.status, STATUS_NO_VERSION);
	KUNIT_EXPECT_EQ(test, raw->peer.version, 1);
	KUNIT_EXPECT_EQ(test, raw->peer.oldest_version, 1);

	end = raw_answer(raw, small(1), true, &hello, HELLO_SIZE);
	KUNIT_EXPECT_EQ(test, kfi_channel_wait_connected(end->chan), -EPROTONOSUPPORT);
	hello.status = STATUS_NO_VERSION;
	end = raw_answer(raw, small(1), false, &hello, 7);
	KUNIT_EXPECT_EQ(test, kfi_channel_wait_connected(end->chan), -EPROTONOSUPPORT);

	/* A status that only a later version knows. */
	hello.status = U8_MAX;
	end = raw_answer(raw, small(1), false, &hello, HELLO_SIZE);
	KUNIT_EXPECT_EQ(test, kfi_channel_wait_connected(end->chan), -ECONNREFUSED);
	rig_exchange(rig, bystander, 2);
}

static void acceptance_chooses_no_feature_of_its_own(struct kunit *test)
{
	struct hello hello = hello_granting(1);
	struct rig *rig = rig_open(test);
	struct end *end;

	hello.features = cpu_to_le32(1);
	end = raw_answer(raw_open(rig), small(1), true, &hello, HELLO_SIZE);
	KUNIT_EXPECT_EQ(test, kfi_channel_wait_connected(end->chan), -EPROTO);
	KUNIT_EXPECT_EQ(test, rig_faults(rig, KFI_FAULT_PROTOCOL), 1);
}

static void peer_beyond_its_credits_is_cut_off(struct kunit *test)
{
	static const u8 types[] = { DATA, YIELD };
	struct rig *rig = rig_open(test);
	struct kfi_pool *pool = rig_pool(rig, (struct kfi_pool_attr){ .max_buffers = 16 });
	struct pair bystander = rig_pair(rig, small(1), pooled(pool, 2));
	struct raw *raw = raw_open(rig);
	struct end *end;
	int i;

	for (i = 0; i < ARRAY_SIZE(types); i++) {
		end = raw_join(raw, 1, pooled(pool, 2));
		end_keep(end, true);
		raw_send(raw, header_of(DATA, 1), sizeof(struct header));
		raw_send(raw, header_of(DATA, 1), sizeof(struct header));
		raw_send(raw, header_of(types[i], 1), sizeof(struct header));
		AWAIT(test, end->cause);
		KUNIT_EXPECT_EQ(test, end->cause, -EOVERFLOW);
		KUNIT_EXPECT_EQ(test, end->received, 2);
		KUNIT_EXPECT_EQ(test, rig_faults(rig, KFI_FAULT_CREDITS), i + 1);
		end_close(end);
		rig_exchange(rig, bystander, 6);
	}
}

static struct kunit_case cases[] = {
	TRANSPORT_CASE(hello_is_as_drawn),
	TRANSPORT_CASE(headers_are_as_drawn),
	TRANSPORT_CASE(credits_are_yielded_once),
	TRANSPORT_CASE(other_versions_get_terms_or_a_reason),
	TRANSPORT_CASE(acceptance_chooses_no_feature_of_its_own),
	POOL_CASE(peer_beyond_its_credits_is_cut_off),
	{}
};

static struct kunit_suite suite = { .name = "flow_wire", .test_cases = cases };
kunit_test_suite(suite);
