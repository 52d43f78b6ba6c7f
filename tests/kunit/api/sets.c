// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Wait sets, poll sets, and the wait queues behind them. */
#include "fixture.h"

struct set_pair {
	struct kfid_wait *wait;
	struct kfid_poll *poll;
};

enum { EQ, CQ, CNTR };

/* The server's event queue, receive queue and counter are in both sets. */
static struct set_pair open_sets(struct fx *fx)
{
	struct kfi_cq_attr cq_attr = { .wait_obj = KFI_WAIT_SET, .format = KFI_CQ_FORMAT_EP };
	struct kfi_cntr_attr cntr_attr = { .wait_obj = KFI_WAIT_SET };
	struct kfi_eq_attr eq_attr = { .wait_obj = KFI_WAIT_SET };
	struct fx_end *end = &fx->server;
	struct kunit *test = fx->test;
	struct set_pair sets;

	FX_OK(test, kfi_wait_open(fx->fabric, NULL, &sets.wait));
	fx_keep(fx, &sets.wait->kfid);
	FX_OK(test, kfi_poll_open(end->domain, NULL, &sets.poll));
	fx_keep(fx, &sets.poll->fid);
	eq_attr.wait_set = sets.wait;
	cq_attr.wait_set = sets.wait;
	cntr_attr.wait_set = sets.wait;
	end->eq = fx_eq(fx, &eq_attr, NULL, FX_CTX(EQ));
	end->rx_cq = fx_cq(fx, end->domain, &cq_attr, NULL, FX_CTX(CQ));
	end->cntr = fx_cntr(fx, end->domain, &cntr_attr, FX_CTX(CNTR));
	end->cntr_flags = KFI_SEND;
	FX_OK(test, kfi_poll_add(sets.poll, &end->eq->fid, 0));
	FX_OK(test, kfi_poll_add(sets.poll, &end->rx_cq->fid, 0));
	FX_OK(test, kfi_poll_add(sets.poll, &end->cntr->fid, 0));
	return sets;
}

static void expect_news(struct fx *fx, struct set_pair sets, void (*cause)(struct fx *fx),
			int member)
{
	unsigned long start = jiffies;
	void *ready[3];

	KUNIT_EXPECT_EQ(fx->test, kfi_wait(sets.wait, 10), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(fx->test, kfi_poll(sets.poll, ready, 3), 0);
	fx_later(fx, cause);
	FX_OK(fx->test, kfi_wait(sets.wait, FX_TIMEOUT_MS));
	KUNIT_EXPECT_LT(fx->test, jiffies_to_msecs(jiffies - start), FX_TIMEOUT_MS);
	KUNIT_ASSERT_EQ(fx->test, kfi_poll(sets.poll, ready, 3), 1);
	KUNIT_EXPECT_PTR_EQ(fx->test, ready[0], FX_CTX(member));
}

static void write_event(struct fx *fx)
{
	kfi_eq_write(fx->server.eq, KFI_NOTIFY, "x", 1, 0);
}

static void event_is_news_until_it_is_read(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct set_pair sets = open_sets(fx);
	u32 type, buf;

	expect_news(fx, sets, write_event, EQ);
	KUNIT_EXPECT_EQ(test, kfi_wait(sets.wait, 0), 0);
	KUNIT_EXPECT_EQ(test, kfi_eq_read(fx->server.eq, &type, &buf, sizeof(buf), 0), 1);
	KUNIT_EXPECT_EQ(test, kfi_wait(sets.wait, 0), -ETIMEDOUT);
}

static void send_message(struct fx *fx)
{
	kfi_inject(fx->client.ep, NULL, 0, 0);
}

static void completion_is_news(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct set_pair sets = open_sets(fx);

	fx_connect(fx, &fx->client, &fx->server);
	FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, NULL));
	expect_news(fx, sets, send_message, CQ);
}

static void count_one(struct fx *fx)
{
	kfi_cntr_add(fx->server.cntr, 1);
}

static void change_of_a_counter_is_news_once(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct set_pair sets = open_sets(fx);

	expect_news(fx, sets, count_one, CNTR);
	expect_news(fx, sets, count_one, CNTR);
}

static void short_array_starves_no_member(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct set_pair sets = open_sets(fx);
	void *ready[2];

	write_event(fx);
	count_one(fx);
	KUNIT_ASSERT_EQ(test, kfi_poll(sets.poll, &ready[0], 1), 1);
	KUNIT_ASSERT_EQ(test, kfi_poll(sets.poll, &ready[1], 1), 1);
	KUNIT_EXPECT_PTR_NE(test, ready[0], ready[1]);
}

static void membership_holds_objects_open(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct set_pair sets = open_sets(fx);
	struct kfid *member = &fx->server.cntr->fid;

	KUNIT_EXPECT_EQ(test, sets.wait->fid.fclass, KFI_CLASS_WAIT);
	KUNIT_EXPECT_EQ(test, sets.poll->fid.fclass, KFI_CLASS_POLL);
	KUNIT_ASSERT_EQ(test, fx_close(fx, &sets.wait->fid), -EBUSY);
	KUNIT_ASSERT_EQ(test, fx_close(fx, member), -EBUSY);
	FX_OK(test, kfi_poll_del(sets.poll, member, 0));
	KUNIT_EXPECT_EQ(test, kfi_poll_del(sets.poll, member, 0), -ENOENT);
	KUNIT_EXPECT_EQ(test, fx_close(fx, member), 0);
}

static void bad_arguments_are_refused(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct set_pair sets = open_sets(fx), none;

	KUNIT_EXPECT_EQ(test, kfi_poll_add(sets.poll, &fx->server.eq->fid, 0), -EEXIST);
	KUNIT_EXPECT_EQ(test, kfi_poll_add(sets.poll, &fx->fabric->fid, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_poll(sets.poll, NULL, -1), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_poll_open(fx->server.domain, &(struct kfi_poll_attr){ KFI_MORE },
					    &none.poll), -KFI_EBADFLAGS);
	KUNIT_EXPECT_EQ(test, kfi_wait_open(fx->fabric, &(struct kfi_wait_attr){ KFI_WAIT_SET },
					    &none.wait), -EINVAL);
}

static void expect_woken(struct fx *fx, struct kfid *fid)
{
	DEFINE_WAIT_FUNC(waiter, woken_wake_function);
	wait_queue_head_t *queue;

	FX_OK(fx->test, kfi_control(fid, KFI_GETWAIT, &queue));
	add_wait_queue(queue, &waiter);
	write_event(fx);
	remove_wait_queue(queue, &waiter);
	KUNIT_EXPECT_TRUE(fx->test, waiter.flags & WQ_FLAG_WOKEN);
}

static void wait_queue_is_woken_by_news(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	expect_woken(fx, &open_sets(fx).wait->fid);
	expect_woken(fx, &fx->server.eq->fid);
}

static struct kunit_case cases[] = {
	FX_CASE(event_is_news_until_it_is_read),
	FX_CASE(completion_is_news),
	FX_CASE(change_of_a_counter_is_news_once),
	FX_CASE(short_array_starves_no_member),
	FX_CASE(membership_holds_objects_open),
	FX_CASE(bad_arguments_are_refused),
	FX_CASE(wait_queue_is_woken_by_news),
	{}
};

FX_SUITE(kfi_api_sets, cases);
