// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A channel whose own buffers follow demand. */
#include <linux/sizes.h>
#include "rig.h"

#define WINDOW 16

static struct kfi_channel_attr elastic(struct kfi_budget *budget)
{
	return (struct kfi_channel_attr){
		.window = WINDOW,
		.min_window = 2,
		.send_buffers = 8,
		.budget = budget,
		.no_rnr_retry = true,
	};
}

/* Before the rig, so that it outlasts the channels. */
static struct kfi_budget *new_budget(struct kunit *test, long limit, struct kfi_budget *parent)
{
	struct kfi_budget *budget = kunit_kzalloc(test, sizeof(*budget), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, budget);
	budget->limit = limit;
	budget->parent = parent;
	return budget;
}

static void buffers_come_and_go_with_the_traffic(struct kunit *test)
{
	struct kfi_budget *budget = new_budget(test, LONG_MAX, NULL);
	struct rig *rig = rig_open(test);
	struct pair pair = rig_pair(rig, elastic(budget), elastic(budget));

	KUNIT_EXPECT_EQ(test, end_status(pair.server).window, 2);
	end_send(pair.client, ENDLESS);
	AWAIT(test, end_status(pair.server).window == WINDOW);
	KUNIT_EXPECT_GE(test, atomic_long_read(&budget->used), (WINDOW - 2) * SZ_4K);
	end_stop(pair.client);
	rig_exchange(rig, pair, 0);
	AWAIT(test, !atomic_long_read(&budget->used));
	KUNIT_EXPECT_EQ(test, end_status(pair.server).window, 2);
}

static void budget_and_its_parent_limit_them(struct kunit *test)
{
	struct kfi_budget *parent = new_budget(test, 5 * PAGE_SIZE, NULL);
	struct kfi_budget *wide = new_budget(test, LONG_MAX, parent);
	struct kfi_budget *none = new_budget(test, 0, parent);
	struct rig *rig = rig_open(test);
	struct kfi_channel_attr client = elastic(none), server = elastic(wide);
	struct pair pair;

	client.msg_size = PAGE_SIZE - KFI_CHANNEL_HEADER_SIZE;
	server.msg_size = client.msg_size;
	pair = rig_pair(rig, client, server);
	end_send(pair.client, ENDLESS);
	AWAIT(test, end_status(pair.server).window > 2);
	end_stop(pair.client);
	rig_exchange(rig, pair, SCALED(30, 300));
	KUNIT_EXPECT_LE(test, end_status(pair.server).window, 2 + 5);
	KUNIT_EXPECT_EQ(test, end_status(pair.client).window, 2);
	rig_close_pair(pair);
	KUNIT_EXPECT_EQ(test, atomic_long_read(&wide->used), 0);
	KUNIT_EXPECT_EQ(test, atomic_long_read(&parent->used), 0);
}

/* Each call is answered only after its receiver has gone idle, as on a slow disk. */
static void late_replies_come_to_carry_the_credits(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct pair pair = rig_pair(rig, elastic(NULL), elastic(NULL));
	const u32 calls = 60;

	for (u32 i = 1; i <= calls; i++) {
		end_send(pair.client, 1);
		AWAIT(test, pair.server->received == i);
		end_send(pair.server, 1);
		AWAIT(test, pair.client->received == i);
	}
	KUNIT_EXPECT_LT(test, end_status(pair.server).control_sent, calls / 2);
}

static struct kunit_case cases[] = {
	TRANSPORT_CASE(buffers_come_and_go_with_the_traffic),
	TRANSPORT_CASE(budget_and_its_parent_limit_them),
	TRANSPORT_CASE(late_replies_come_to_carry_the_credits),
	{}
};

static struct kunit_suite suite = { .name = "flow_elastic", .test_cases = cases };
kunit_test_suite(suite);
