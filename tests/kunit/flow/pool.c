// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Channels that share a pool. A send that finds no buffer is fatal here too. */
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/sizes.h>
#include "raw.h"

/* What a channel with the default min_window reserves. */
#define MINIMUM (2 + KFI_CHANNEL_EXTRA_BUFFERS)

static unsigned int connections = 64;
module_param(connections, uint, 0444);
MODULE_PARM_DESC(connections, "The crowd; its pool has 8,192 buffers for each 1,000");

static struct kfi_pool *open_pool(struct rig *rig, u32 max_buffers, u32 idle_ms)
{
	return rig_pool(rig, (struct kfi_pool_attr){ .max_buffers = max_buffers,
						     .idle_ms = idle_ms });
}

static u32 window(struct pair pair)
{
	return end_status(pair.server).window;
}

static bool all_are_back(struct kfi_pool *pool)
{
	struct kfi_pool_status status = pool_status(pool);

	return status.available + status.reserved == status.buffers;
}

/* For a client that floods a server that keeps: makes it run out of credits again. */
static u32 window_under_demand(struct pair pair)
{
	if (!end_status(pair.server).peer_credits)
		end_keep(pair.server, true);
	return window(pair);
}

/* Floods until the window is @size, and leaves the client with all its credits. */
static void widen(struct rig *rig, struct pair pair, u32 size)
{
	end_keep(pair.server, true);
	end_send(pair.client, ENDLESS);
	AWAIT(rig->test, window_under_demand(pair) >= size);
	end_stop(pair.client);
	end_keep(pair.server, false);
	rig_exchange(rig, pair, 0);
}

/* Returns the end whose peer asks for all that it can get, and then says nothing. */
static struct end *join_silent(struct rig *rig, struct kfi_channel_attr attr)
{
	struct header header = header_of(DATA, 1);
	struct raw *raw = raw_open(rig);
	struct end *end = raw_join(raw, 1, attr);

	header.ask = cpu_to_le16(U16_MAX);
	raw_send(raw, header, sizeof(header));
	AWAIT(rig->test, end_status(end).window == attr.window);
	return end;
}

static void crowd_is_served_beside_a_flood_and_a_silent_peer(struct kunit *test)
{
	struct pair *crowd = kunit_kcalloc(test, connections, sizeof(*crowd), GFP_KERNEL);
	u32 buffers = connections * 8192 / 1000, count = SCALED(3, 10), i;
	struct rig *rig = rig_open(test);
	struct kfi_pool *pool = open_pool(rig, buffers, 0);
	struct kfi_channel_attr client = pooled(open_pool(rig, buffers, 0), 2);
	struct kfi_channel_attr server = pooled(pool, buffers / 4);
	struct pair *flood = crowd;
	struct end *silent;

	KUNIT_ASSERT_NOT_NULL(test, crowd);
	client.keepalive_ms = NEVER_MS;
	server.keepalive_ms = NEVER_MS;
	silent = join_silent(rig, server);
	for (i = 0; i < connections - 1; i++)
		crowd[i] = rig_pair(rig, client, server);
	KUNIT_EXPECT_EQ(test, pool_status(pool).channels, connections);
	KUNIT_EXPECT_EQ(test, pool_status(pool).reserved, connections * MINIMUM);

	/* Between them, the two take all that can be borrowed. */
	widen(rig, *flood, (buffers - connections * MINIMUM) * 7 / 8 - server.window);
	end_send(flood->client, ENDLESS);
	for (i = 1; i < connections - 1; i++) {
		crowd[i].server->replies = true;
		end_send(crowd[i].client, count);
	}
	for (i = 1; i < connections - 1; i++) {
		AWAIT(test, crowd[i].client->received == count);
		KUNIT_EXPECT_GE(test, window(crowd[i]), 2);
	}
	end_stop(flood->client);
	rig_exchange(rig, *flood, 1);

	KUNIT_EXPECT_EQ(test, end_status(silent).window, server.window);
	KUNIT_EXPECT_LE(test, pool_status(pool).buffers, buffers);
	KUNIT_EXPECT_EQ(test, rig_rnr_events(rig), 0);
}

static void dead_peer_holds_its_buffers_until_keepalive(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct kfi_pool *pool = open_pool(rig, 32, 50);
	struct kfi_channel_attr attr = pooled(pool, 16);
	struct kfi_pool_status status;
	struct end *dead;

	attr.keepalive_ms = 1000;
	dead = join_silent(rig, attr);
	msleep(300);
	status = pool_status(pool);
	if (!kfi_channel_cause(dead->chan))
		KUNIT_EXPECT_GE(test, status.buffers - status.available, attr.window);
	AWAIT(test, dead->cause);
	KUNIT_EXPECT_EQ(test, dead->cause, -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, pool_status(pool).reserved, 0);
	AWAIT(test, all_are_back(pool));
	end_close(dead);
	AWAIT(test, !pool_status(pool).buffers);
}

/* Of 42 buffers, two channels reserve 10, and 28 of the rest are borrowed. */
static void busy_window_grows_at_the_cost_of_an_idle_one(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct kfi_pool *pool = open_pool(rig, 42, 300);
	struct pair first = rig_pair(rig, small(1), pooled(pool, 64));
	struct pair second = rig_pair(rig, small(1), pooled(pool, 64));

	widen(rig, first, 30);
	widen(rig, second, 30);
	KUNIT_EXPECT_EQ(test, window(first), 2);
	rig_exchange(rig, first, 4);
	KUNIT_EXPECT_EQ(test, rig_rnr_events(rig), 0);
}

static void two_busy_windows_get_equal_shares(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct kfi_pool *pool = open_pool(rig, 42, NEVER_MS);
	struct pair first = rig_pair(rig, small(1), pooled(pool, 64));
	struct pair second = rig_pair(rig, small(1), pooled(pool, 64));

	widen(rig, first, 30);
	widen(rig, second, 16);
	KUNIT_EXPECT_EQ(test, window(first), 16);
	KUNIT_EXPECT_EQ(test, window(second), 16);
	rig_expect_idle(rig, first);
	KUNIT_EXPECT_EQ(test, rig_rnr_events(rig), 0);
}

static void pool_grows_and_shrinks_between_its_limits(struct kunit *test)
{
	const struct kfi_pool_attr attr = { .min_buffers = 8, .max_buffers = 64, .idle_ms = 100 };
	struct rig *rig = rig_open(test);
	struct kfi_pool *pool = rig_pool(rig, attr);
	struct pair pair;

	KUNIT_EXPECT_EQ(test, pool_status(pool).buffers, 8);
	pair = rig_pair(rig, small(1), pooled(pool, 16));
	end_keep(pair.server, true);
	end_send(pair.client, 20);
	AWAIT(test, pair.server->received == 16);
	KUNIT_EXPECT_EQ(test, window(pair), 16);
	KUNIT_EXPECT_GE(test, pool_status(pool).buffers, 16 + KFI_CHANNEL_EXTRA_BUFFERS);

	end_keep(pair.server, false);
	AWAIT(test, pool_status(pool).buffers == 8 && window(pair) == 2);
	rig_exchange(rig, pair, 4);
	KUNIT_ASSERT_EQ(test, kfi_pool_close(pool), -EBUSY);
}

static void expect_full(struct rig *rig, struct kfi_channel_attr attr)
{
	u64 refused = pool_status(attr.pool).refused;
	struct end *end;

	rig->offer = attr;
	end = rig_dial(rig, rig->route, small(1));
	KUNIT_EXPECT_EQ(rig->test, kfi_channel_wait_connected(end->chan), -ENOBUFS);
	KUNIT_EXPECT_EQ(rig->test, pool_status(attr.pool).refused, refused + 1);
}

static void newcomer_is_refused_while_the_pool_is_full(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct kfi_channel_attr attr = pooled(open_pool(rig, 2 * MINIMUM, NEVER_MS), 8);
	struct pair first = rig_pair(rig, small(1), attr);
	struct pair second = rig_pair(rig, small(1), attr);

	expect_full(rig, attr);
	rig_close_pair(first);
	rig_exchange(rig, rig_pair(rig, small(1), attr), 4);
	rig_exchange(rig, second, 4);
}

static void newcomer_gets_buffers_that_were_lent(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct kfi_channel_attr attr = pooled(open_pool(rig, 21, NEVER_MS), 16);
	struct pair borrower = rig_pair(rig, small(1), attr);

	/* Those that the consumer keeps cannot be had. */
	end_keep(borrower.server, true);
	end_send(borrower.client, 16);
	AWAIT(test, borrower.server->received == 16);
	attr.min_window = 8;
	expect_full(rig, attr);

	end_keep(borrower.server, false);
	KUNIT_EXPECT_EQ(test, window(borrower), 16);
	rig_exchange(rig, rig_pair(rig, small(1), attr), 10);
	KUNIT_EXPECT_LE(test, window(borrower), 7);
	rig_exchange(rig, borrower, 10);
}

static void server_replies_with_no_buffer_to_post(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct kfi_pool *pool = open_pool(rig, MINIMUM, NEVER_MS);
	struct pair pair = rig_pair(rig, small(1), pooled(pool, 8));

	pair.server->replies = true;
	end_keep(pair.server, true);
	end_send(pair.client, 3);
	AWAIT(test, pair.client->received == 2);
	end_send(pair.server, 10);
	AWAIT(test, pair.client->received == 12);
	KUNIT_EXPECT_EQ(test, pool_status(pool).available, 0);
	KUNIT_EXPECT_EQ(test, pair.server->received, 2);
}

static void sender_is_resumed_when_the_pool_has_grown(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct kfi_channel_attr client = small(2), server;
	struct pair pair;

	server = pooled(open_pool(rig, 32, NEVER_MS), 2);
	client.keepalive_ms = NEVER_MS;
	server.keepalive_ms = NEVER_MS;
	pair = rig_pair(rig, client, server);
	rig_expect_idle(rig, pair);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, kfi_channel_get_buffer(pair.server->chan));
	end_send(pair.server, 1);
	AWAIT(test, pair.client->received == 1);
	KUNIT_EXPECT_EQ(test, pair.server->resumes, 1);
}

static void disconnect_in_a_flood(struct rig *rig, struct kfi_pool *pool, bool by_server)
{
	struct kfi_channel_attr client = small(1), server = pooled(pool, 4);
	struct pair pair;

	client.msg_size = SZ_64K;
	client.send_buffers = 4;
	server.min_window = 4;
	pair = rig_pair(rig, client, server);
	pair.client->fills = true;
	pair.server->fills = true;
	pair.server->hangs_up = by_server;
	end_send(pair.client, ENDLESS);
	AWAIT(rig->test, pair.server->received);
	rig_close_pair(pair);
}

static void disconnects_in_mid_message_leak_no_buffer(struct kunit *test)
{
	const struct kfi_pool_attr attr = {
		.msg_size = SZ_64K, .min_buffers = 64, .max_buffers = 64, .idle_ms = 300,
	};
	struct rig *rig = rig_open(test);
	struct kfi_pool *pool = rig_pool(rig, attr);
	struct kfi_channel_attr greedy = pooled(pool, 64 - MINIMUM - KFI_CHANNEL_EXTRA_BUFFERS);
	struct pair pair, idle = rig_pair(rig, small(1), pooled(pool, 2));
	int i;

	for (i = 0; i < SCALED(8, 40); i++)
		disconnect_in_a_flood(rig, pool, i % 4);
	AWAIT(test, all_are_back(pool));

	/* The count could be right with a buffer missing from the queue, so fill that. */
	greedy.min_window = greedy.window;
	pair = rig_pair(rig, small(1), greedy);
	end_keep(pair.server, true);
	end_keep(idle.server, true);
	rig_exchange(rig, idle, 2);
	rig_exchange(rig, pair, greedy.window);
	KUNIT_EXPECT_EQ(test, rig_rnr_events(rig), 0);
}

/* Both ends of each connection draw on one small pool, whose ticks come quickly. */
static void seeded_traffic_loses_nothing(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct kfi_pool *pool = open_pool(rig, 48, SCALED(100, 10));
	struct kfi_channel_attr attr = pooled(pool, 12);
	struct rnd_state state;
	struct pair pairs[3];
	struct end *end;
	u32 i, random;

	for (i = 0; i < ARRAY_SIZE(pairs); i++) {
		attr.min_window = i + 1;
		attr.tx_depth = 1 << (2 * i);
		pairs[i] = rig_pair(rig, attr, attr);
	}
	prandom_seed_state(&state, 1);
	for (i = 0; i < SCALED(60, 2000); i++) {
		random = prandom_u32_state(&state);
		end = random & 1 ? pairs[random % 3].client : pairs[random % 3].server;
		if (random & 2)
			end_send(end, random >> 28);
		else
			end_keep(end, random & 4);
		fsleep((random >> 8) % SCALED(20000, 1000));
	}
	for (i = 0; i < ARRAY_SIZE(pairs); i++) {
		end_keep(pairs[i].client, false);
		end_keep(pairs[i].server, false);
		rig_exchange(rig, pairs[i], 0);
	}
	AWAIT(test, all_are_back(pool));
	KUNIT_EXPECT_EQ(test, rig_rnr_events(rig), 0);
}

static void bad_settings_are_refused(struct kunit *test)
{
	static const struct {
		int err;
		struct kfi_pool_attr attr;
	} rows[] = {
		{ -EINVAL, {} },
		{ -EINVAL, { .max_buffers = KFI_CHANNEL_EXTRA_BUFFERS } },
		{ -EINVAL, { .min_buffers = 9, .max_buffers = 8 } },
		{ -EINVAL, { .max_buffers = 8, .flags = KFI_AFFINITY, .cpu = -1 } },
		{ -E2BIG, { .max_buffers = U32_MAX } },
		{ -E2BIG, { .max_buffers = 8, .msg_size = KFI_CHANNEL_MSG_MAX + 1 } },
		{ -KFI_EBADFLAGS, { .max_buffers = 8, .flags = KFI_MORE } },
	};
	struct rig *rig = rig_open(test);
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++)
		KUNIT_ASSERT_EQ_MSG(test, rows[i].err,
				    kfi_pool_open(rig->domain, &rows[i].attr, &rig->pools[0]),
				    "row %d", i);
}

static struct kunit_case crowd_cases[] = {
	KUNIT_CASE_PARAM(crowd_is_served_beside_a_flood_and_a_silent_peer,
			 SCALED(rig_transports, rig_pool_transports)),
	{}
};

static struct kunit_case cases[] = {
	POOL_CASE(dead_peer_holds_its_buffers_until_keepalive),
	POOL_CASE(busy_window_grows_at_the_cost_of_an_idle_one),
	POOL_CASE(two_busy_windows_get_equal_shares),
	POOL_CASE(pool_grows_and_shrinks_between_its_limits),
	POOL_CASE(newcomer_is_refused_while_the_pool_is_full),
	POOL_CASE(newcomer_gets_buffers_that_were_lent),
	POOL_CASE(server_replies_with_no_buffer_to_post),
	POOL_CASE(sender_is_resumed_when_the_pool_has_grown),
	POOL_CASE(disconnects_in_mid_message_leak_no_buffer),
	POOL_CASE(seeded_traffic_loses_nothing),
	TRANSPORT_CASE(bad_settings_are_refused),
	{}
};

static struct kunit_suite crowd_suite = { .name = "flow_crowd", .test_cases = crowd_cases };
static struct kunit_suite suite = { .name = "flow_pool", .test_cases = cases };
kunit_test_suites(&suite, &crowd_suite);
