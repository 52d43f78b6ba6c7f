// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connections that close for being idle, released or in the way, and lose nothing by it. */
#include "rogue.h"

/* Longer than two of a port's checks. */
#define TWO_TICKS_MS 2200

static bool is_disconnected(struct site *a, struct site *b)
{
	return !rig_status(a).connections && !rig_status(b).connections;
}

static void idle_connection_closes_and_returns(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	u64 lost = fx_counter(fx, a->domain, "lost_connections");
	u64 closes = fx_counter(fx, a->domain, "idle_closes");

	a->idle_timeout_ms = 1;
	rig_join(rig);
	FX_OK(test, kfi_trecv(b->ep, NULL, 0, NULL, b->peer, 7, 0, FX_CTX(7)));
	rig_exchange(fx, a, a->peer, b, LARGE);
	KUNIT_ASSERT_TRUE(test, fx_eventually(is_disconnected(a, b)));
	KUNIT_EXPECT_GE(test, fx_counter(fx, a->domain, "idle_closes"), closes + 2);
	KUNIT_EXPECT_EQ(test, fx_counter(fx, a->domain, "lost_connections"), lost);

	rig_exchange(fx, b, b->peer, a, 1);
	FX_OK(test, kfi_tinject(a->ep, NULL, 0, a->peer, 7));
	fx_expect(fx, b->rx, FX_CTX(7), TAG_RECEIVED, 0);
}

static void removed_address_is_released_once_idle(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	kfi_addr_t twin = rig_insert(a, &b->addr);

	rig_hold_message(fx, a, b);
	FX_OK(test, kfi_av_remove(a->av, &a->peer, 1, 0));
	FX_OK(test, kfi_av_remove(a->av, &twin, 1, 0));
	FX_OK(test, kfi_trecv(b->ep, fx_zeroed(fx, LARGE), LARGE, NULL, ANY, 99, 0, NULL));
	fx_expect(fx, b->rx, NULL, TAG_RECEIVED, LARGE);
	fx_expect(fx, a->tx, FX_CTX(99), TAG_SENT, 0);
	KUNIT_ASSERT_TRUE(test, fx_eventually(is_disconnected(a, b)));

	/* One of two handles keeps it. */
	a->peer = rig_insert(a, &b->addr);
	twin = rig_insert(a, &b->addr);
	rig_exchange(fx, a, twin, b, 1);
	FX_OK(test, kfi_av_remove(a->av, &twin, 1, 0));
	rig_exchange(fx, a, a->peer, b, 1);
	KUNIT_EXPECT_EQ(test, rig_status(a).connects, 2);
}

/* Opens @count sites, which know b, and which b knows by @handles. */
static struct site *open_crowd(struct rig *rig, kfi_addr_t *handles, int count)
{
	struct site *crowd = fx_zeroed(rig->fx, count * sizeof(*crowd));

	rig_site(rig->fx, &rig->b);
	for (int i = 0; i < count; i++) {
		crowd[i].domain = rig->a.domain;
		rig_site(rig->fx, &crowd[i]);
		crowd[i].peer = rig_insert(&crowd[i], &rig->b.addr);
		handles[i] = rig_insert(&rig->b, &crowd[i].addr);
	}
	return crowd;
}

static void longest_idle_makes_room(struct kunit *test)
{
	static const int order[] = { 0, 1, 0, 2 };
	struct rig *rig = rig_open(test);
	kfi_addr_t handles[3];
	struct site *crowd;

	rig->b.max_peers = 2;
	crowd = open_crowd(rig, handles, 3);
	for (int i = 0; i < ARRAY_SIZE(order); i++) {
		rig_exchange(rig->fx, &rig->b, handles[order[i]], &crowd[order[i]], 1);
		schedule_timeout_uninterruptible(2);
	}
	KUNIT_EXPECT_TRUE(test, fx_eventually(!rig_status(&crowd[1]).connections));
	KUNIT_EXPECT_EQ(test, rig_status(&crowd[0]).connections, 1);
	KUNIT_EXPECT_EQ(test, rig_status(&rig->b).connections, 2);
}

/* With the limit at 16, the first is asked to close when the 16th comes, if it is old enough. */
static void only_old_connections_close_below_the_limit(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *b = &rig->b, *crowd;
	struct fx *fx = rig->fx;
	kfi_addr_t handles[16];
	int i;

	b->max_peers = 16;
	crowd = open_crowd(rig, handles, 16);
	for (i = 0; i < 2 * 16; i++)
		rig_exchange(fx, b, handles[i % 16], &crowd[i % 16], 1);
	KUNIT_EXPECT_EQ(test, rig_status(b).connects, 16);

	FX_OK(test, fx_close(fx, &b->ep->fid));
	b->timeout_ms = 2 * SHORT_TIMEOUT_MS + 3000;
	rig_site(fx, b);
	for (i = 0; i < 16; i++) {
		rig_exchange(fx, b, handles[i], &crowd[i], 1);
		if (!i)
			msleep(b->timeout_ms + 100);
	}
	KUNIT_EXPECT_TRUE(test, fx_eventually(!rig_status(crowd).connections));
	KUNIT_EXPECT_TRUE(test, fx_eventually(rig_status(b).connections == 15));
}

static void one_address_leaves_room(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *b = &rig->b, *crowd;
	struct fx *fx = rig->fx;
	kfi_addr_t handles[3];
	u64 refused;

	b->max_peers = 2;
	crowd = open_crowd(rig, handles, 3);
	rig_hold_message(fx, &crowd[0], b);
	refused = fx_counter(fx, b->domain, "refused_peers");
	FX_OK(test, kfi_send(crowd[1].ep, NULL, 0, NULL, crowd[1].peer, NULL));
	KUNIT_ASSERT_TRUE(test,
			  fx_eventually(fx_counter(fx, b->domain, "refused_peers") > refused));
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(crowd[1].tx));
	FX_OK(test, fx_close(fx, &crowd[1].ep->fid));

	rig_exchange(fx, b, handles[2], &crowd[2], 1);
	KUNIT_EXPECT_EQ(test, rig_status(b).connects, 2);
}

struct stream {
	struct site *from, *to;
	kfi_addr_t handle;
	u32 *out, *in;
};

/* Three peers take turns at one connection, while both sides send at random times. */
static void turnover_keeps_every_message_in_order(struct kunit *test)
{
	const u32 count = FX_SCALED(4, 12);
	struct rig *rig = rig_open(test);
	struct site *b = &rig->b, *crowd;
	struct fx *fx = rig->fx;
	struct stream streams[6], *stream;
	kfi_addr_t handles[3];
	u32 i, n;

	b->max_peers = 1;
	crowd = open_crowd(rig, handles, 3);
	for (i = 0; i < 6; i++) {
		streams[i] = i & 1 ? (struct stream){ b, &crowd[i / 2], handles[i / 2] } :
				     (struct stream){ &crowd[i / 2], b, crowd[i / 2].peer };
		streams[i].out = fx_random(fx, count * sizeof(u32));
		streams[i].in = fx_zeroed(fx, count * sizeof(u32));
	}
	for (n = 0; n < count; n++) {
		for (i = 0; i < 6; i++) {
			stream = &streams[i];
			FX_OK(test, kfi_trecv(stream->to->ep, stream->in + n, sizeof(u32), NULL,
					      ANY, i, 0, NULL));
			FX_OK(test, kfi_tsend(stream->from->ep, stream->out + n, sizeof(u32), NULL,
					      stream->handle, i, NULL));
			fsleep(fx_below(fx, 20000));
		}
		/* Two rounds are in flight together. */
		for (i = 0; (n & 1) && i < 2 * 6; i++) {
			fx_expect(fx, streams[i % 6].from->tx, NULL, TAG_SENT, 0);
			fx_expect(fx, streams[i % 6].to->rx, NULL, TAG_RECEIVED, sizeof(u32));
		}
	}
	for (i = 0; i < 6; i++) {
		EXPECT_SAME(test, streams[i].in, streams[i].out, count * sizeof(u32));
		KUNIT_EXPECT_EQ(test, rig_status(streams[i].to).early_messages, 0);
	}
	KUNIT_EXPECT_GT(test, rig_status(b).connects, count);
}

static struct rogue *connect_rogue(struct rig *rig, u8 features)
{
	struct rogue *rogue;

	rig_site(rig->fx, &rig->b);
	rogue = rogue_new(rig->fx, &rig->b);
	rogue->hello.features = features;
	FX_OK(rig->fx->test, rogue_connect(rogue));
	KUNIT_ASSERT_TRUE(rig->fx->test, rogue_sync(rogue));
	return rogue;
}

static void send_frame(struct rogue *rogue, u8 type)
{
	struct script *script = fx_zeroed(rogue->fx, sizeof(*script));

	script_add(script, type, 0, 0, 0, 0);
	rogue_send(rogue, script);
}

static void requests_that_cross_a_close_are_served(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct rogue *rogue = connect_rogue(rig, RDM_FEATURE_CLOSE);
	struct site *b = &rig->b;

	FX_OK(test, kfi_av_remove(b->av, &rogue->handle, 1, 0));
	rogue_await(rogue, RDM_CLOSE, 1);
	KUNIT_ASSERT_EQ(test, kfi_av_insertsvc(b->av, rig->fx->row->addr, "9", &rogue->handle, 0,
					       NULL), 1);
	FX_OK(test, kfi_send(b->ep, NULL, 0, NULL, rogue->handle, NULL));
	KUNIT_ASSERT_TRUE(test, rogue_sync(rogue));
	KUNIT_EXPECT_EQ(test, atomic_read(&rogue->seen[RDM_SEND]), 0);

	send_frame(rogue, RDM_KEEP);
	rogue_await(rogue, RDM_SEND, 1);
	/* With that unanswered, it declines in turn. */
	send_frame(rogue, RDM_CLOSE);
	rogue_await(rogue, RDM_KEEP, 1);
	send_frame(rogue, RDM_DONE);
	fx_expect(rig->fx, b->tx, NULL, FX_SENT, 0);
	KUNIT_EXPECT_EQ(test, rig_status(b).connects, 1);

	send_frame(rogue, RDM_KEEP);
	KUNIT_EXPECT_FALSE(test, rogue_sync(rogue));
}

static void nothing_follows_an_agreed_close(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct rogue *rogue = connect_rogue(rig, RDM_FEATURE_CLOSE);
	struct script *script = fx_zeroed(rig->fx, sizeof(*script));

	script_add(script, RDM_CLOSE, 0, 0, 0, 0);
	script_request(script, RDM_SEND, 0, 1, 5000, 0);
	rogue_send(rogue, script);
	KUNIT_ASSERT_TRUE(test, fx_eventually(!rig_status(&rig->b).connections));
	KUNIT_EXPECT_EQ(test, rig_status(&rig->b).early_messages, 0);
}

static void ignored_close_ends_the_connection(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct rogue *rogue;

	rig->b.timeout_ms = 2 * SHORT_TIMEOUT_MS + 3000;
	rogue = connect_rogue(rig, RDM_FEATURE_CLOSE);
	FX_OK(test, kfi_av_remove(rig->b.av, &rogue->handle, 1, 0));
	rogue_await(rogue, RDM_CLOSE, 1);
	KUNIT_EXPECT_TRUE(test, fx_eventually(!rig_status(&rig->b).connections));
}

static void peer_without_the_feature_stays(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct rogue *rogue;

	rig->b.idle_timeout_ms = 1;
	rogue = connect_rogue(rig, 0);
	FX_OK(test, kfi_av_remove(rig->b.av, &rogue->handle, 1, 0));
	msleep(TWO_TICKS_MS);
	KUNIT_ASSERT_TRUE(test, rogue_sync(rogue));
	KUNIT_EXPECT_EQ(test, atomic_read(&rogue->seen[RDM_CLOSE]), 0);
}

static struct kunit_case cases[] = {
	FX_CASE(idle_connection_closes_and_returns),
	FX_CASE(removed_address_is_released_once_idle),
	FX_CASE(longest_idle_makes_room),
	FX_CASE(one_address_leaves_room),
	FX_CASE(turnover_keeps_every_message_in_order),
	FX_CASE(requests_that_cross_a_close_are_served),
	FX_CASE(nothing_follows_an_agreed_close),
	/* Only tcp connects within a short time-out however busy the machine is. */
	FX_CASE_WITHOUT(ignored_close_ends_the_connection, rdma),
	FX_CASE_WITHOUT(only_old_connections_close_below_the_limit, rdma),
	FX_CASE_WITHOUT(peer_without_the_feature_stays, rdma),
	{}
};

FX_SUITE(kfi_rdm_idle, cases);
