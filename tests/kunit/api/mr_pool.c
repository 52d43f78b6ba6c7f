// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Pools of fast-registration MRs, and regions that are given up while they are valid. */
#include <kfi_chain.h>
#include <kfi_mr_pool.h>
#include "fixture.h"

#define MAX_COUNT 5

struct pool {
	struct fx *fx;
	struct kfi_mr_pool *pool;
	atomic_t readies;
};

static void note_ready(void *pool)
{
	atomic_inc(&((struct pool *)pool)->readies);
}

/* No fixture closes a pool, so these cases go on after a failure where they can. */
static struct pool *open_pool(struct fx *fx, size_t max_count)
{
	struct pool *pool = fx_zeroed(fx, sizeof(*pool));
	const struct kfi_mr_pool_attr attr = { { 1 }, max_count, note_ready, pool };

	pool->fx = fx;
	FX_OK(fx->test, kfi_mr_pool_open(fx->client.domain, &attr, &pool->pool));
	return pool;
}

/* Asks again only when it is told to. */
static struct kfid_mr *get_mr(struct pool *pool)
{
	struct kfid_mr *mr;
	int seen;

	do {
		seen = atomic_read(&pool->readies);
		mr = kfi_mr_pool_get(pool->pool);
	} while (!mr && fx_eventually(atomic_read(&pool->readies) != seen));
	KUNIT_ASSERT_NOT_NULL(pool->fx->test, mr);
	return mr;
}

static void map(struct fx *fx, struct kfid_mr *mr, void *buf)
{
	const struct kfi_slice slice = { KFI_KVEC, { &(struct kvec){ buf, 64 } }, 1, 0, 64 };

	KUNIT_ASSERT_EQ(fx->test, kfi_mr_map_slice(mr, &slice, FX_REMOTE), 64);
}

static void advertise(struct fx *fx, struct kfid_mr *mr, void *buf)
{
	const struct kfi_chain chain = { .mrs = &mr, .mr_count = 1 };

	map(fx, mr, buf);
	FX_OK(fx->test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, NULL));
	FX_OK(fx->test, kfi_send_chain(fx->client.ep, &chain, 0));
	fx_expect(fx, fx->server.rx_cq, NULL, FX_RECEIVED, 0);
	fx_expect(fx, fx->client.tx_cq, NULL, FX_SENT, 0);
}

static void expect_server_cannot_reach(struct fx *fx, const struct kfid_mr *mr)
{
	swap(fx->client, fx->server);
	fx_expect_unreachable(fx, mr);
	swap(fx->client, fx->server);
}

static void pool_grows_to_its_limit(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct pool *pool = open_pool(fx, MAX_COUNT);
	struct kfid_mr *mrs[MAX_COUNT];
	int seen;

	for (int i = 0; i < MAX_COUNT; i++) {
		mrs[i] = get_mr(pool);
		map(fx, mrs[i], fx_zeroed(fx, 64));
	}
	KUNIT_EXPECT_EQ(test, kfi_close(&mrs[0]->fid), -EINVAL);
	KUNIT_EXPECT_EQ(test, fx_close(fx, &fx->client.domain->fid), -EBUSY);
	seen = atomic_read(&pool->readies);
	KUNIT_EXPECT_NULL(test, kfi_mr_pool_get(pool->pool));
	kfi_mr_pool_put(mrs[3]);
	KUNIT_EXPECT_TRUE(test, fx_eventually(atomic_read(&pool->readies) != seen));
	KUNIT_EXPECT_PTR_EQ(test, kfi_mr_pool_get(pool->pool), mrs[3]);
	map(fx, mrs[3], fx_zeroed(fx, 64));
	kfi_mr_pool_close(pool->pool);
}

static void closed_pool_leaves_nothing_reachable(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct pool *pool = open_pool(fx, 1);
	struct kfid_mr *mr = get_mr(pool), stale;

	advertise(fx, mr, fx_zeroed(fx, 64));
	stale = *mr;
	fx_reconnect(fx);
	kfi_mr_pool_close(pool->pool);
	fx_let_server_send(fx);
	expect_server_cannot_reach(fx, &stale);
}

static void abandon_without_sleeping(struct fx *fx, struct kfid_mr *mr)
{
	int ret;

	local_bh_disable();
	ret = kfi_mr_abandon(fx->client.ep, mr);
	local_bh_enable();
	KUNIT_EXPECT_EQ(fx->test, ret, 0);
}

static void abandoned_region_closes_and_returns(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct pool *pool = open_pool(fx, 1);
	struct kfid_mr *mr = get_mr(pool), stale;
	u8 *buf = fx_zeroed(fx, 64);

	KUNIT_EXPECT_EQ(test, kfi_mr_abandon(fx->client.ep, mr), -KFI_EOPBADSTATE);
	map(fx, mr, buf);
	KUNIT_EXPECT_EQ(test, kfi_mr_abandon(fx->server.ep, mr), -KFI_EDOMAIN);
	abandon_without_sleeping(fx, mr);
	advertise(fx, get_mr(pool), buf);
	stale = *mr;
	abandon_without_sleeping(fx, mr);
	/* The buffer is its owner's again, so no bounce buffer may be copied over this. */
	memset(buf, 0x5a, 64);
	kfi_mr_wait_abandoned(fx->client.ep, FX_TIMEOUT_MS);
	KUNIT_EXPECT_EQ(test, kfi_shutdown_cause(fx->client.ep), 0);
	KUNIT_EXPECT_NULL(test, memchr_inv(buf, 0x5a, 64));
	KUNIT_EXPECT_PTR_EQ(test, kfi_mr_pool_get(pool->pool), mr);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(fx->client.tx_cq));
	expect_server_cannot_reach(fx, &stale);
	fx_close(fx, &fx->client.ep->fid);
	kfi_mr_pool_close(pool->pool);
}

static void region_abandoned_after_the_connection_is_reset(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_mr *mr = fx_io_region(fx, fx->client.domain, 1), stale;

	advertise(fx, mr, fx_zeroed(fx, 64));
	stale = *mr;
	kfi_drain(fx->client.ep);
	abandon_without_sleeping(fx, mr);
	fx_reconnect(fx);
	advertise(fx, mr, fx_zeroed(fx, 64));
	expect_server_cannot_reach(fx, &stale);
}

/* Sends that find no receive fill the queue, and never leave it. */
static void stuck_invalidation_fails_the_connection(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_mr *mr = fx_io_region(fx, fx->client.domain, 1);

	advertise(fx, mr, fx_zeroed(fx, 64));
	for (size_t i = 0; i < fx->info->tx_attr->size; i++)
		FX_OK(test, kfi_send(fx->client.ep, NULL, 0, NULL, 0, NULL));
	abandon_without_sleeping(fx, mr);
	KUNIT_EXPECT_EQ(test, kfi_mr_reset(mr), -EBUSY);
	KUNIT_EXPECT_EQ(test, kfi_mr_unmap(mr), -EBUSY);
	kfi_mr_wait_abandoned(fx->client.ep, 20);
	KUNIT_EXPECT_EQ(test, kfi_shutdown_cause(fx->client.ep), -ETIMEDOUT);
	map(fx, mr, fx_zeroed(fx, 64));
}

static struct kunit_case cases[] = {
	FX_CASE(pool_grows_to_its_limit),
	FX_CASE(closed_pool_leaves_nothing_reachable),
	FX_CASE(abandoned_region_closes_and_returns),
	FX_CASE(region_abandoned_after_the_connection_is_reset),
	FX_CASE_WITH(stuck_invalidation_fails_the_connection, retries),
	{}
};

FX_SUITE(kfi_api_mr_pool, cases);
