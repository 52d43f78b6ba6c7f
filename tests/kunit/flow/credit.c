// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The credit accounting, rule by rule. Two sides call it directly. */
#include <kfi_kunit.h>
#include <kfi_credit.h>

struct ends {
	struct kunit *test;
	struct kfi_credit client;
	struct kfi_credit server;
};

struct call {
	struct kfi_credit_ticket sent;
	struct kfi_credit_ticket received;
};

static struct ends start(struct kunit *test, enum kfi_credit_policy policy, u32 grant)
{
	struct ends ends = { test };

	KUNIT_ASSERT_EQ(test, kfi_credit_init(&ends.client, policy, grant, 128), 0);
	KUNIT_ASSERT_EQ(test, kfi_credit_init(&ends.server, policy, 128, grant), 0);
	return ends;
}

/* With a NULL @call, the message gets no reply. */
static void send(struct ends *ends, struct call *call)
{
	KUNIT_ASSERT_EQ(ends->test, kfi_credit_send(&ends->client, call ? &call->sent : NULL), 0);
	KUNIT_ASSERT_EQ(ends->test,
			kfi_credit_receive(&ends->server, call ? &call->received : NULL), 0);
}

/* Returns the grant. */
static int reply(struct ends *ends, struct call *call, u32 posted, u32 asked)
{
	int grant;

	kfi_credit_posted(&ends->server, posted);
	grant = kfi_credit_reply(&ends->server, &call->received, asked);
	if (grant > 0)
		KUNIT_ASSERT_EQ(ends->test,
				kfi_credit_take_reply(&ends->client, &call->sent, grant), 0);
	return grant;
}

static u32 left(const struct ends *ends)
{
	return kfi_credit_left(&ends->client.send);
}

static void first_grants_are_checked(struct kunit *test)
{
	static const u32 bad[] = { 0, KFI_CREDIT_GRANT_MAX + 1, U32_MAX };
	struct kfi_credit credit;
	int i;

	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		KUNIT_EXPECT_EQ(test, kfi_credit_init(&credit, 0, bad[i], 1), -EINVAL);
		KUNIT_EXPECT_EQ(test, kfi_credit_init(&credit, 0, 1, bad[i]), -EINVAL);
	}
	KUNIT_EXPECT_EQ(test, kfi_credit_init(&credit, 0, 1, KFI_CREDIT_GRANT_MAX), 0);
}

static void refused_sender_is_resumed_once(struct kunit *test)
{
	struct ends ends = start(test, KFI_CREDIT_ONE_FOR_ONE, 1);
	struct call call;

	send(&ends, &call);
	KUNIT_EXPECT_EQ(test, kfi_credit_send(&ends.client, NULL), -EAGAIN);
	KUNIT_EXPECT_FALSE(test, kfi_credit_resume(&ends.client));
	KUNIT_EXPECT_EQ(test, reply(&ends, &call, 1, 0), 1);
	KUNIT_EXPECT_TRUE(test, kfi_credit_resume(&ends.client));
	KUNIT_EXPECT_FALSE(test, kfi_credit_resume(&ends.client));
}

static void one_for_one_reply_waits_for_its_buffer(struct kunit *test)
{
	struct ends ends = start(test, KFI_CREDIT_ONE_FOR_ONE, 4);
	struct call call;

	send(&ends, &call);
	KUNIT_EXPECT_EQ(test, reply(&ends, &call, 0, 0), -EAGAIN);
	KUNIT_EXPECT_EQ(test, reply(&ends, &call, 5, 9), 4);
	KUNIT_EXPECT_EQ(test, left(&ends), 4);
}

static void grant_rises_as_far_as_buffers_are_posted(struct kunit *test)
{
	struct ends ends = start(test, KFI_CREDIT_REQUEST_GRANT, 2);
	struct call first, second;

	send(&ends, &first);
	send(&ends, &second);
	KUNIT_EXPECT_EQ(test, reply(&ends, &second, 6, 100), 7);
	KUNIT_EXPECT_EQ(test, left(&ends), 6);
	KUNIT_EXPECT_EQ(test, reply(&ends, &first, 10, 9), 9);
	KUNIT_EXPECT_EQ(test, left(&ends), 9);
}

static void grant_falls_only_as_credits_are_spent(struct kunit *test)
{
	static const int grants[] = { 3, 2, 1, 1 };
	struct ends ends = start(test, KFI_CREDIT_REQUEST_GRANT, 4);
	struct call call;
	int i;

	for (i = 0; i < ARRAY_SIZE(grants); i++) {
		send(&ends, &call);
		KUNIT_EXPECT_EQ(test, reply(&ends, &call, 1, 0), grants[i]);
	}
}

static void server_without_a_new_buffer_still_replies(struct kunit *test)
{
	struct ends ends = start(test, KFI_CREDIT_REQUEST_GRANT, 2);
	struct call first, last;

	send(&ends, &first);
	send(&ends, &last);
	KUNIT_EXPECT_EQ(test, reply(&ends, &first, 0, 2), 1);
	KUNIT_EXPECT_EQ(test, reply(&ends, &last, 0, 2), -EAGAIN);
	KUNIT_EXPECT_EQ(test, reply(&ends, &last, 1, 2), 1);
}

static void reply_restores_only_earlier_messages(struct kunit *test)
{
	struct ends ends = start(test, KFI_CREDIT_ONE_FOR_ONE, 8);
	struct call first, second;

	send(&ends, NULL);
	send(&ends, &first);
	send(&ends, NULL);
	send(&ends, &second);
	send(&ends, NULL);
	reply(&ends, &second, 5, 0);
	KUNIT_EXPECT_EQ(test, left(&ends), 6);
	reply(&ends, &first, 0, 0);
	KUNIT_EXPECT_EQ(test, left(&ends), 7);
}

static void one_way_run(struct kunit *test, enum kfi_credit_policy policy)
{
	struct ends ends = start(test, policy, 4);
	struct call noop;
	int i, noops = 0;

	for (i = 0; i < 10000; i++) {
		send(&ends, NULL);
		kfi_credit_posted(&ends.server, 1);
		if (!kfi_credit_noop_due(&ends.client))
			continue;
		KUNIT_ASSERT_EQ(test, kfi_credit_send_noop(&ends.client, &noop.sent), 0);
		KUNIT_ASSERT_EQ(test, kfi_credit_receive_noop(&ends.server, &noop.received), 0);
		KUNIT_ASSERT_EQ(test, reply(&ends, &noop, 0, 4), 4);
		KUNIT_ASSERT_TRUE(test, kfi_credit_send_echo(&ends.server));
		KUNIT_ASSERT_EQ(test, kfi_credit_receive_echo(&ends.client), 0);
		KUNIT_ASSERT_FALSE(test, kfi_credit_noop_due(&ends.client));
		noops++;
	}
	KUNIT_EXPECT_EQ(test, noops, 5000);
}

/* The client's own depth is 128. */
static void noops_follow_the_agreed_depth(struct kunit *test)
{
	one_way_run(test, KFI_CREDIT_ONE_FOR_ONE);
	one_way_run(test, KFI_CREDIT_REQUEST_GRANT);
}

static void forgeries_are_refused_and_change_nothing(struct kunit *test)
{
	struct ends ends = start(test, KFI_CREDIT_REQUEST_GRANT, 2);
	struct kfi_credit *client = &ends.client;
	struct call call;

	send(&ends, &call);
	KUNIT_EXPECT_EQ(test, kfi_credit_take_reply(client, &call.sent, 0), -EPROTO);
	KUNIT_EXPECT_EQ(test, reply(&ends, &call, 1, 2), 2);
	send(&ends, NULL);
	KUNIT_EXPECT_EQ(test, kfi_credit_take_reply(client, &call.sent, 2), -EPROTO);
	KUNIT_EXPECT_EQ(test, kfi_credit_receive_echo(client), -EPROTO);
	KUNIT_EXPECT_EQ(test, kfi_credit_take_update(client, 2, 2), -EPROTO);
	KUNIT_EXPECT_EQ(test, kfi_credit_take_update(client, 0, 1), -EPROTO);
	KUNIT_EXPECT_EQ(test, kfi_credit_take_update(client, 1, 0), -EPROTO);
	KUNIT_EXPECT_EQ(test, kfi_credit_take_update(client, 1, U32_MAX), -EPROTO);
	KUNIT_EXPECT_EQ(test, left(&ends), 1);

	send(&ends, NULL);
	KUNIT_EXPECT_EQ(test, kfi_credit_receive(&ends.server, NULL), -EOVERFLOW);
	KUNIT_EXPECT_EQ(test, kfi_credit_receive_noop(&ends.server, NULL), 0);
	KUNIT_EXPECT_EQ(test, kfi_credit_receive_noop(&ends.server, NULL), -EOVERFLOW);
}

static void update_is_not_due_past_the_greatest_grant(struct kunit *test)
{
	struct ends ends = start(test, KFI_CREDIT_REQUEST_GRANT, 1);
	u32 restored;

	kfi_credit_posted(&ends.server, 4 * KFI_CREDIT_GRANT_MAX);
	KUNIT_EXPECT_TRUE(test, kfi_credit_update_due(&ends.server));
	KUNIT_EXPECT_EQ(test, kfi_credit_update(&ends.server, &restored), KFI_CREDIT_GRANT_MAX);
	KUNIT_EXPECT_FALSE(test, kfi_credit_update_due(&ends.server));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(first_grants_are_checked),
	KUNIT_CASE(refused_sender_is_resumed_once),
	KUNIT_CASE(one_for_one_reply_waits_for_its_buffer),
	KUNIT_CASE(grant_rises_as_far_as_buffers_are_posted),
	KUNIT_CASE(grant_falls_only_as_credits_are_spent),
	KUNIT_CASE(server_without_a_new_buffer_still_replies),
	KUNIT_CASE(reply_restores_only_earlier_messages),
	KUNIT_CASE(noops_follow_the_agreed_depth),
	KUNIT_CASE(forgeries_are_refused_and_change_nothing),
	KUNIT_CASE(update_is_not_due_past_the_greatest_grant),
	{}
};

static struct kunit_suite suite = { .name = "flow_credit", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("Tests of kfi's credit accounting");
MODULE_LICENSE("Dual BSD/GPL");
