// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Peers that connect at once, restart, die, differ, or are too many. */
#include "rig.h"

static void crossed_connects_leave_one(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a, *b = &rig->b, *first, *second;
	struct fx *fx = rig->fx;
	int round;

	for (round = 0; round < FX_SCALED(3, 40); round++) {
		a->addr.ss_family = 0;
		b->addr.ss_family = 0;
		rig_join(rig);
		first = round & 1 ? a : b;
		second = round & 1 ? b : a;
		FX_OK(test, kfi_recv(a->ep, NULL, 0, NULL, a->peer, NULL));
		FX_OK(test, kfi_recv(b->ep, NULL, 0, NULL, b->peer, NULL));
		FX_OK(test, kfi_send(first->ep, NULL, 0, NULL, first->peer, NULL));
		if (round > 1)
			fsleep(fx_below(fx, 5000));
		FX_OK(test, kfi_send(second->ep, NULL, 0, NULL, second->peer, NULL));

		fx_expect(fx, a->tx, NULL, FX_SENT, 0);
		fx_expect(fx, b->tx, NULL, FX_SENT, 0);
		fx_expect(fx, a->rx, NULL, FX_RECEIVED, 0);
		fx_expect(fx, b->rx, NULL, FX_RECEIVED, 0);
		/* The losing attempt, however late, must not disturb these. */
		rig_exchange(fx, a, a->peer, b, 1);
		rig_exchange(fx, b, b->peer, a, 1);
		KUNIT_ASSERT_EQ(test, rig_status(a).connects, 1);
		KUNIT_ASSERT_EQ(test, rig_status(b).connects, 1);
		FX_OK(test, fx_close(fx, &a->ep->fid));
		FX_OK(test, fx_close(fx, &b->ep->fid));
	}
}

static void restarted_peer_is_accepted(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *buf = fx_random(fx, 2 * LARGE);
	int round;

	FX_OK(test, kfi_trecv(a->ep, NULL, 0, NULL, a->peer, 7, 0, FX_CTX(7)));
	for (round = 0; round < 2; round++) {
		/* Each has a message that the other has not taken. */
		FX_OK(test, kfi_tsend(a->ep, buf, LARGE, NULL, a->peer, 1, buf));
		FX_OK(test, kfi_tsend(b->ep, buf, LARGE, NULL, b->peer, 1, NULL));
		KUNIT_ASSERT_TRUE(test, fx_eventually(rig_status(a).early_messages &&
						      rig_status(b).early_messages));
		FX_OK(test, fx_close(fx, &b->ep->fid));
		fx_expect_error(fx, a->tx, buf, TAG_SENT, ECONNRESET);
		KUNIT_ASSERT_TRUE(test, fx_eventually(!rig_status(a).early_messages));

		/* First it speaks first; then a send waits for it. */
		if (round)
			FX_OK(test, kfi_tsend(a->ep, NULL, 0, NULL, a->peer, 2, NULL));
		rig_site(fx, b);
		if (round)
			fx_expect(fx, a->tx, NULL, TAG_SENT, 0);
		rig_exchange(fx, b, b->peer, a, LARGE);
	}
	KUNIT_EXPECT_EQ(test, rig_status(a).connections, 1);
	FX_OK(test, kfi_tinject(b->ep, NULL, 0, b->peer, 7));
	fx_expect(fx, a->rx, FX_CTX(7), TAG_RECEIVED, 0);
}

/* The bounded wait for the entry checks the other side. */
static void expect_deadline(struct kunit *test, unsigned long start)
{
	KUNIT_EXPECT_GE(test, jiffies_to_msecs(jiffies - start), SHORT_TIMEOUT_MS);
}

static void absent_peer_fails_by_the_deadline(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	struct fx_entry entry;
	unsigned long start;
	kfi_addr_t vacant;
	int i, seen = 0;

	a->timeout_ms = SHORT_TIMEOUT_MS;
	rig_join(rig);
	FX_OK(test, fx_close(fx, &b->ep->fid));
	KUNIT_ASSERT_EQ(test, kfi_av_insertsvc(a->av, fx->row->vacant_addr, "9", &vacant, 0,
					       NULL), 1);
	start = jiffies;
	FX_OK(test, kfi_send(a->ep, NULL, 0, NULL, a->peer, FX_CTX(0)));
	FX_OK(test, kfi_read(a->ep, NULL, 0, NULL, vacant, 0, 0, FX_CTX(1)));
	for (i = 0; i < 2; i++) {
		entry = fx_next(fx, a->tx);
		KUNIT_EXPECT_EQ(test, entry.err, EHOSTUNREACH);
		seen |= 1 << (entry.cq.op_context == FX_CTX(1));
		expect_deadline(test, start);
	}
	KUNIT_EXPECT_EQ(test, seen, 3);
}

static void untaken_message_is_withdrawn(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	unsigned long start;

	a->timeout_ms = SHORT_TIMEOUT_MS;
	rig_join(rig);
	rig_exchange(fx, b, b->peer, a, 1);
	start = jiffies;
	FX_OK(test, kfi_send(a->ep, fx_zeroed(fx, LARGE), LARGE, NULL, a->peer, NULL));
	fx_expect_error(fx, a->tx, NULL, FX_SENT, ETIMEDOUT);
	expect_deadline(test, start);
	/* It is not delivered after all, and the connection stands. */
	rig_exchange(fx, a, a->peer, b, 1);
	KUNIT_EXPECT_EQ(test, rig_status(a).connects, 1);
}

static void set_key(struct kunit *test, u8 **key, size_t *size, const char *text)
{
	kfree(*key);
	*key = kstrdup(text, GFP_KERNEL);
	*size = text ? strlen(text) : 0;
	KUNIT_ASSERT_TRUE(test, *key || !text);
}

static void other_auth_key_is_refused(struct kunit *test)
{
	static const char *const keys[] = { "a key of some length!", NULL };
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a, *b = &rig->b, other;
	struct fx *fx = rig->fx;
	struct kfi_domain_attr *domain = fx->info->domain_attr;
	struct kfi_ep_attr *ep = fx->info->ep_attr;
	size_t i;

	set_key(test, &ep->auth_key, &ep->auth_key_size, "a key of some length.");
	rig_site(fx, b);
	for (i = 0; i < ARRAY_SIZE(keys); i++) {
		set_key(test, &ep->auth_key, &ep->auth_key_size, keys[i]);
		other = (struct site){ .domain = a->domain };
		rig_site(fx, &other);
		FX_OK(test, kfi_send(other.ep, NULL, 0, NULL, rig_insert(&other, &b->addr),
				     NULL));
		fx_expect_error(fx, other.tx, NULL, FX_SENT, EACCES);
	}
	KUNIT_EXPECT_EQ(test, rig_status(b).connects, 0);

	/* A domain's key is the default of its endpoints. */
	set_key(test, &domain->auth_key, &domain->auth_key_size, "a key of some length.");
	a->domain = fx_domain(fx);
	set_key(test, &domain->auth_key, &domain->auth_key_size, NULL);
	rig_site(fx, a);
	rig_exchange(fx, a, rig_insert(a, &b->addr), b, 1);
}

/* Fills b's only peer slot with a busy peer, and has @late send to b. */
static struct rig *send_beyond_the_limit(struct kunit *test, struct site *late)
{
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a, *b = &rig->b;

	b->max_peers = 1;
	rig_join(rig);
	rig_hold_message(rig->fx, a, b);
	rig_site(rig->fx, late);
	late->peer = rig_insert(late, &b->addr);
	FX_OK(test, kfi_recv(b->ep, NULL, 0, NULL, ANY, NULL));
	FX_OK(test, kfi_send(late->ep, NULL, 0, NULL, late->peer, NULL));
	return rig;
}

static void peer_beyond_the_limit_waits(struct kunit *test)
{
	struct site late = {};
	struct rig *rig = send_beyond_the_limit(test, &late);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	u64 twice = fx_counter(fx, b->domain, "refused_peers") + 2;

	KUNIT_ASSERT_TRUE(test, fx_eventually(fx_counter(fx, b->domain, "refused_peers") >= twice));
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(late.tx));
	KUNIT_EXPECT_EQ(test, rig_status(b).connects, 1);

	FX_OK(test, fx_close(fx, &a->ep->fid));
	fx_expect(fx, late.tx, NULL, FX_SENT, 0);
	fx_expect(fx, b->rx, NULL, FX_RECEIVED, 0);
	rig_exchange(fx, b, rig_insert(b, &late.addr), &late, 1);
}

/*
 * The error names the latest attempt's, and an attempt gets half the time-out. Only
 * tcp connects in that time however busy the machine is.
 */
static void peer_beyond_the_limit_learns_why(struct kunit *test)
{
	struct site late = { .timeout_ms = SHORT_TIMEOUT_MS };
	struct fx *fx = send_beyond_the_limit(test, &late)->fx;

	KUNIT_EXPECT_EQ(test, fx_expect_error(fx, late.tx, NULL, FX_SENT,
					      EHOSTUNREACH).prov_errno, EUSERS);
}

static void endpoint_outlives_its_device(struct kunit *test)
{
	struct fx *fx = test->priv;
	void *buf = fx_zeroed(fx, 2 * LARGE);
	struct site *a, *b;
	struct fx_entry entry;
	struct rig *rig;

	fx_use_spare_device(test);
	rig = rig_pair(test);
	a = &rig->a;
	b = &rig->b;
	FX_OK(test, kfi_trecv(b->ep, NULL, 0, NULL, b->peer, 7, 0, FX_CTX(7)));
	FX_OK(test, kfi_tsend(a->ep, buf, LARGE, NULL, a->peer, 1, buf));
	KUNIT_ASSERT_TRUE(test, fx_eventually(rig_status(b).early_messages));

	fx_remove_spare_device(fx);
	entry = fx_next(fx, a->tx);
	KUNIT_EXPECT_TRUE_MSG(test, entry.err == ENODEV || entry.err == ECONNRESET, "error %d",
			      entry.err);
	/* Until the endpoint has noticed, a send is taken and then fails. */
	if (!kfi_tsend(a->ep, NULL, 0, NULL, a->peer, 2, NULL))
		fx_expect_error(fx, a->tx, NULL, TAG_SENT, ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_tinject(a->ep, NULL, 0, a->peer, 2), -ENODEV);

	fx_add_spare_device(fx);
	KUNIT_ASSERT_TRUE(test, fx_eventually(!kfi_tinject(a->ep, NULL, 0, a->peer, 7)));
	fx_expect(fx, b->rx, FX_CTX(7), TAG_RECEIVED, 0);
	rig_region(fx, b, buf, LARGE, FX_REMOTE, 1);
	FX_OK(test, kfi_write(a->ep, buf + LARGE, LARGE, NULL, a->peer, 0, 1, NULL));
	fx_expect(fx, a->tx, NULL, FX_WRITTEN, 0);
}

static void closing_receiver_still_answers(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	int i;

	for (i = 0; i < 20; i++) {
		FX_OK(test, kfi_recv(b->ep, NULL, 0, NULL, ANY, NULL));
		FX_OK(test, kfi_send(a->ep, NULL, 0, NULL, a->peer, NULL));
	}
	for (i = 0; i < 20; i++)
		fx_expect(fx, b->rx, NULL, FX_RECEIVED, 0);
	FX_OK(test, fx_close(fx, &b->ep->fid));
	for (i = 0; i < 20; i++)
		fx_expect(fx, a->tx, NULL, FX_SENT, 0);
}

static void close_stops_transfers(struct kunit *test)
{
	const size_t len = FX_SCALED(SZ_256K, SZ_2M), count = 8;
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *out = fx_random_vmalloc(fx, len), *target = fx_random_vmalloc(fx, len);
	struct kfid_mr *mr = rig_region(fx, b, target, len, FX_REMOTE, 1);
	size_t i;

	rig_exchange(fx, a, a->peer, b, 1);
	for (i = 0; i < count; i++)
		FX_OK(test, kfi_write(a->ep, out, len, NULL, a->peer, 0, 1, NULL));
	fx_expect(fx, a->tx, NULL, FX_WRITTEN, 0);
	FX_OK(test, fx_close(fx, &mr->fid));
	memset(target, 0, len);
	for (i = 1; i < count; i++)
		KUNIT_EXPECT_NE(test, fx_next(fx, a->tx).err, ECANCELED);
	EXPECT_ZERO(test, target, len);

	/* Now the side that has registered its buffer goes. */
	rig_region(fx, b, out, len, FX_REMOTE, 2);
	for (i = 0; i < count; i++)
		FX_OK(test, kfi_read(a->ep, target, len, NULL, a->peer, 0, 2, NULL));
	fx_next(fx, a->tx);
	FX_OK(test, fx_close(fx, &a->ep->fid));
	memset(target, 0, len);
	KUNIT_ASSERT_TRUE(test, fx_eventually(!rig_status(b).connections));
	EXPECT_ZERO(test, target, len);
}

static struct kunit_case cases[] = {
	FX_CASE(crossed_connects_leave_one),
	FX_CASE(restarted_peer_is_accepted),
	FX_CASE(absent_peer_fails_by_the_deadline),
	FX_CASE(untaken_message_is_withdrawn),
	FX_CASE(other_auth_key_is_refused),
	FX_CASE(peer_beyond_the_limit_waits),
	FX_CASE_WITHOUT(peer_beyond_the_limit_learns_why, rdma),
	FX_CASE(endpoint_outlives_its_device),
	FX_CASE(closing_receiver_still_answers),
	FX_CASE(close_stops_transfers),
	{}
};

FX_SUITE(kfi_rdm_peers, cases);
