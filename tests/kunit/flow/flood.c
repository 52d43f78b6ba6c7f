// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Floods, on connections where a send that finds no buffer is fatal. */
#include "raw.h"

static struct kfi_channel_attr flooding(u32 window)
{
	struct kfi_channel_attr attr = small(window);

	attr.send_buffers = 0;
	return attr;
}

/* Receivers first keep everything, so that each window is used to the last credit. */
static void flood(struct rig *rig, u32 window)
{
	struct pair pair = rig_pair(rig, flooding(window), flooding(window));
	u32 count = window + SCALED(40, 4 * window + 2000);
	struct kunit *test = rig->test;

	end_keep(pair.client, true);
	end_keep(pair.server, true);
	end_send(pair.client, count);
	end_send(pair.server, count);
	AWAIT(test, pair.client->received >= window && pair.server->received >= window);
	KUNIT_EXPECT_EQ(test, pair.client->sent, window);
	KUNIT_EXPECT_EQ(test, pair.server->sent, window);

	end_keep(pair.client, false);
	end_keep(pair.server, false);
	rig_exchange(rig, pair, 0);
	rig_expect_idle(rig, pair);
	KUNIT_EXPECT_EQ_MSG(test, rig_rnr_events(rig), 0, "window %u", window);
	rig_close_pair(pair);
}

static void flood_both_ways_loses_nothing(struct kunit *test)
{
	static const u32 windows[] = { 1, 2, 3, 1024, 4, 16, 128 };
	struct rig *rig = rig_open(test);
	int i;

	for (i = 0; i < SCALED(4, ARRAY_SIZE(windows)); i++)
		flood(rig, windows[i]);
}

/* The receiver grants credits that stand for nothing, and keeps what it gets. */
static void flood_without_credits_fails(struct kunit *test)
{
	const struct hello hello = hello_granting(U16_MAX);
	struct rig *rig = rig_open(test);
	struct end *end = raw_answer(raw_open(rig), flooding(1), true, &hello, HELLO_SIZE);

	KUNIT_ASSERT_EQ(test, kfi_channel_wait_connected(end->chan), 0);
	end_send(end, RAW_RECEIVES + 40);
	AWAIT(test, end->cause);
	/* Nothing else disconnects it before keep-alive does. */
	KUNIT_EXPECT_NE(test, end->cause, -ETIMEDOUT);
	if (rig->transport->roce) {
		KUNIT_EXPECT_EQ(test, end->cause, -ENOBUFS);
		KUNIT_EXPECT_GT(test, rig_rnr_events(rig), 0);
	}
}

static void deep_sender_meets_shallow_receiver(struct kunit *test)
{
	struct kfi_channel_attr deep = small(128);
	struct rig *rig = rig_open(test);
	u32 count = SCALED(300, 10000);
	struct pair pair;

	deep.tx_depth = 128;
	deep.send_buffers = 128;
	pair = rig_pair(rig, deep, small(4));
	end_send(pair.client, count);
	rig_exchange(rig, pair, 0);
	/* An update at least doubles the credits, so it restores two or more. */
	KUNIT_EXPECT_LE(test, end_status(pair.server).control_sent, count / 2 + 8);
	KUNIT_EXPECT_EQ(test, rig_rnr_events(rig), 0);
}

static void stalled_receiver_costs_no_memory(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct kfi_pool *pool = rig_pool(rig, (struct kfi_pool_attr){ .max_buffers = 1024 });
	struct kfi_channel_attr attr = pooled(pool, 8);
	struct pair pair;
	u32 buffers;
	int i;

	attr.send_buffers = 1;
	attr.keepalive_ms = 1000;
	pair = rig_pair(rig, attr, attr);
	end_keep(pair.server, true);
	end_send(pair.client, 40);
	AWAIT(test, pair.server->received == attr.window);
	buffers = pool_status(pool).buffers;

	/* For longer than keep-alive allows a silent peer. */
	for (i = 0; i < 30; i++) {
		KUNIT_ASSERT_EQ(test, kfi_channel_send(pair.client->chan, NULL, 0, 0), -EAGAIN);
		msleep(50);
	}
	KUNIT_EXPECT_LE(test, pool_status(pool).buffers, buffers);
	KUNIT_EXPECT_EQ(test, pair.client->sent, attr.window);
	end_keep(pair.server, false);
	rig_exchange(rig, pair, 0);
}

static struct kunit_case cases[] = {
	TRANSPORT_CASE(flood_both_ways_loses_nothing),
	TRANSPORT_CASE(flood_without_credits_fails),
	TRANSPORT_CASE(deep_sender_meets_shallow_receiver),
	TRANSPORT_CASE(stalled_receiver_costs_no_memory),
	{}
};

static struct kunit_suite suite = { .name = "flow_flood", .test_cases = cases };
kunit_test_suite(suite);
