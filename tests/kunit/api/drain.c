// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A stopped endpoint's handlers have seen all its entries. */
#include "fixture.h"

#define RECEIVES	8
#define ROUNDS		FX_SCALED(2, 8)

/* It takes its time, on a CPU that need not be the one which stops the endpoint. */
static void take_flushed(struct kfid_cq *cq, void *count)
{
	struct kfi_cq_err_entry error;
	int taken = 0;

	while (kfi_cq_readerr(cq, &error, 0) == 1)
		taken++;
	mdelay(20);
	atomic_add(taken, count);
}

static atomic_t *connect_with_receives(struct fx *fx, int round)
{
	const struct kfi_cq_attr attr = {
		.flags = KFI_AFFINITY,
		.signaling_vector = cpumask_local_spread(round, NUMA_NO_NODE),
	};
	atomic_t *count = fx_zeroed(fx, sizeof(*count));

	fx->client = (struct fx_end){ .domain = fx->client.domain };
	fx->server = (struct fx_end){ .domain = fx->server.domain };
	fx->client.rx_cq = fx_cq(fx, fx->client.domain, &attr, take_flushed, count);
	fx_connect(fx, &fx->client, &fx->server);
	for (int i = 0; i < RECEIVES; i++)
		FX_OK(fx->test, kfi_recv(fx->client.ep, NULL, 0, NULL, 0, NULL));
	return count;
}

static void shutdown_event_follows_the_handler(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	for (int round = 0; round < ROUNDS; round++) {
		atomic_t *count = connect_with_receives(fx, round);

		FX_OK(test, kfi_shutdown(fx->client.ep, 0));
		fx_expect_ended(fx, &fx->client);
		KUNIT_EXPECT_EQ(test, atomic_read(count), RECEIVES);
	}
}

static void drain_waits_for_the_handler(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	for (int round = 0; round < ROUNDS; round++) {
		atomic_t *count = connect_with_receives(fx, round);

		kfi_drain(fx->client.ep);
		KUNIT_EXPECT_EQ(test, atomic_read(count), RECEIVES);
		KUNIT_EXPECT_EQ(test, kfi_recv(fx->client.ep, NULL, 0, NULL, 0, NULL), -ENOTCONN);
	}
	kfi_drain(fx->client.ep);
	fx_expect_ended(fx, &fx->server);
}

static void endpoint_that_never_connected_drains(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);

	kfi_drain(fx_bare_endpoint(fx, fx->client.domain, fx->info, NULL));
	FX_OK(test, kfi_enable(ep));
	FX_OK(test, kfi_recv(ep, NULL, 0, NULL, 0, FX_CTX(0)));
	kfi_drain(ep);
	KUNIT_ASSERT_FALSE(test, fx_cq_is_empty(fx->client.rx_cq));
	fx_expect_error(fx, fx->client.rx_cq, FX_CTX(0), FX_RECEIVED, ECANCELED);
}

static void shared_receive_context_is_not_drained(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	KUNIT_EXPECT_EQ(test, kfi_drain(fx_srx(fx, fx->server.domain, 4)), -EINVAL);
}

static struct kunit_case cases[] = {
	FX_CASE(shutdown_event_follows_the_handler),
	FX_CASE(drain_waits_for_the_handler),
	FX_CASE(endpoint_that_never_connected_drains),
	FX_CASE_WITH(shared_receive_context_is_not_drained, srx),
	{}
};

FX_SUITE(kfi_api_drain, cases);
