// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Counters, and waiting for their thresholds. */
#include "fixture.h"

static struct fx *open_with_counter(struct kunit *test, u64 flags)
{
	struct fx *fx = fx_open(test);

	fx->client.cntr = fx_cntr(fx, fx->client.domain, NULL, NULL);
	fx->client.cntr_flags = flags;
	return fx;
}

static void counts_are_added_to_and_set(struct kunit *test)
{
	struct kfid_cntr *cntr = open_with_counter(test, 0)->client.cntr;

	FX_OK(test, kfi_cntr_add(cntr, 2));
	FX_OK(test, kfi_cntr_add(cntr, BIT_ULL(40)));
	FX_OK(test, kfi_cntr_adderr(cntr, 3));
	KUNIT_EXPECT_EQ(test, kfi_cntr_read(cntr), BIT_ULL(40) + 2);
	KUNIT_EXPECT_EQ(test, kfi_cntr_readerr(cntr), 3);
	FX_OK(test, kfi_cntr_set(cntr, 5));
	FX_OK(test, kfi_cntr_seterr(cntr, 0));
	KUNIT_EXPECT_EQ(test, kfi_cntr_read(cntr), 5);
	KUNIT_EXPECT_EQ(test, kfi_cntr_readerr(cntr), 0);
}

static void add_one(struct fx *fx)
{
	kfi_cntr_add(fx->client.cntr, 1);
}

static void wait_ends_at_the_threshold(struct kunit *test)
{
	struct fx *fx = open_with_counter(test, 0);

	kfi_cntr_set(fx->client.cntr, 1);
	KUNIT_EXPECT_EQ(test, kfi_cntr_wait(fx->client.cntr, 1, 0), 0);
	KUNIT_EXPECT_EQ(test, kfi_cntr_wait(fx->client.cntr, 2, 10), -ETIMEDOUT);
	fx_later(fx, add_one);
	KUNIT_EXPECT_EQ(test, kfi_cntr_wait(fx->client.cntr, 2, -1), 0);
}

static void fail_once_awaited(struct fx *fx)
{
	wait_queue_head_t *sleepers;

	if (!kfi_control(&fx->client.cntr->fid, KFI_GETWAIT, &sleepers))
		KUNIT_EXPECT_TRUE(fx->test, fx_eventually(wq_has_sleeper(sleepers)));
	kfi_shutdown(fx->client.ep, 0);
}

static void failure_is_counted_and_ends_a_wait(struct kunit *test)
{
	struct fx *fx = open_with_counter(test, KFI_RECV);

	fx_connect(fx, &fx->client, &fx->server);
	FX_OK(test, kfi_recv(fx->client.ep, NULL, 0, NULL, 0, NULL));
	fx_later(fx, fail_once_awaited);
	KUNIT_EXPECT_EQ(test, kfi_cntr_wait(fx->client.cntr, 1, FX_TIMEOUT_MS), -KFI_EAVAIL);
	KUNIT_EXPECT_EQ(test, kfi_cntr_readerr(fx->client.cntr), 1);
	KUNIT_EXPECT_EQ(test, kfi_cntr_read(fx->client.cntr), 0);
}

static void each_kind_has_its_counter_even_unreported(struct kunit *test)
{
	static const u64 kinds[] = { KFI_SEND, KFI_RECV, KFI_READ, KFI_WRITE };
	struct fx *fx = fx_open(test);
	struct kfid_cntr *cntrs[ARRAY_SIZE(kinds)];
	void *buf = fx_zeroed(fx, 8);
	struct kfid_mr *mr;
	struct kfid_ep *ep;
	int i;

	fx->client.cq_flags = KFI_SELECTIVE_COMPLETION;
	ep = fx_endpoint(fx, &fx->client, fx->info);
	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		cntrs[i] = fx_cntr(fx, fx->client.domain, NULL, NULL);
		FX_OK(test, kfi_ep_bind(ep, &cntrs[i]->fid, kinds[i]));
	}
	fx_connect(fx, &fx->client, &fx->server);
	mr = fx_region(fx, &fx->server, fx_zeroed(fx, 8), 8, FX_REMOTE);

	/* One of the first kind, two of the second, and so on. */
	FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, NULL));
	FX_OK(test, kfi_inject(ep, NULL, 0, 0));
	fx_expect(fx, fx->server.rx_cq, NULL, FX_RECEIVED, 0);
	for (i = 0; i < 2; i++) {
		FX_OK(test, kfi_recv(ep, NULL, 0, NULL, 0, NULL));
		FX_OK(test, kfi_inject(fx->server.ep, NULL, 0, 0));
	}
	for (i = 0; i < 3; i++)
		FX_OK(test, kfi_read(ep, buf, 8, NULL, 0, mr->iova, mr->key, NULL));
	for (i = 0; i < 4; i++)
		FX_OK(test, kfi_write(ep, buf, 8, NULL, 0, mr->iova, mr->key, NULL));

	for (i = 0; i < ARRAY_SIZE(kinds); i++)
		FX_OK(test, kfi_cntr_wait(cntrs[i], i + 1, FX_TIMEOUT_MS));
	for (i = 0; i < ARRAY_SIZE(kinds); i++)
		KUNIT_EXPECT_EQ(test, kfi_cntr_read(cntrs[i]), i + 1);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(fx->client.tx_cq));
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(fx->client.rx_cq));
}

static void bad_attributes_are_refused(struct kunit *test)
{
	struct kfid_domain *domain = fx_open(test)->client.domain;
	struct kfi_cntr_attr attr = { .events = KFI_CNTR_EVENTS_COMP + 1 };
	struct kfid_cntr *cntr;

	KUNIT_EXPECT_EQ(test, kfi_cntr_open(domain, &attr, &cntr, NULL), -EINVAL);
	attr = (struct kfi_cntr_attr){ .flags = KFI_MORE };
	KUNIT_EXPECT_EQ(test, kfi_cntr_open(domain, &attr, &cntr, NULL), -KFI_EBADFLAGS);
}

static struct kunit_case cases[] = {
	FX_CASE(counts_are_added_to_and_set),
	FX_CASE(wait_ends_at_the_threshold),
	FX_CASE(failure_is_counted_and_ends_a_wait),
	FX_CASE(each_kind_has_its_counter_even_unreported),
	FX_CASE(bad_attributes_are_refused),
	{}
};

FX_SUITE(kfi_api_cntr, cases);
