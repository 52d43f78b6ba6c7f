// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a receiver hears of accesses and of multi-receive buffers, and what is counted. */
#include "domain/domain.h"
#include "rig.h"

static void accesses_give_events_on_request(struct kunit *test)
{
	static const size_t sizes[] = { 0, 100, LARGE };
	struct fx *fx = test->priv;
	void *buf = fx_zeroed(fx, 2 * LARGE);
	struct site *a, *b;
	struct rig *rig;

	rig_hints(test)->caps |= KFI_RMA_EVENT;
	rig = rig_open(test);
	a = &rig->a;
	b = &rig->b;
	b->cntr = fx_cntr(fx, b->domain, NULL, NULL);
	rig_join(rig);
	rig_region(fx, b, buf, LARGE, FX_REMOTE, 1);
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		FX_OK(test, kfi_write(a->ep, buf + LARGE, sizes[i], NULL, a->peer, 0, 1, NULL));
		fx_expect(fx, b->rx, NULL, KFI_RMA | KFI_REMOTE_WRITE, 0);
		fx_expect(fx, a->tx, NULL, FX_WRITTEN, 0);
		FX_OK(test, kfi_read(a->ep, buf + LARGE, sizes[i], NULL, a->peer, 0, 1, NULL));
		fx_expect(fx, b->rx, NULL, KFI_RMA | KFI_REMOTE_READ, 0);
		fx_expect(fx, a->tx, NULL, FX_READ, 0);
	}
	FX_OK(test, kfi_read(a->ep, buf, 1, NULL, a->peer, 0, 2, NULL));
	fx_expect_error(fx, a->tx, NULL, FX_READ, EREMOTEIO);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(b->rx));
	KUNIT_EXPECT_EQ(test, kfi_cntr_read(b->cntr), 0);
}

static u64 counted(struct site *site, enum kfi_traffic kind)
{
	struct kfi_domain_priv *domain = kfi_domain_priv(to_kfi_domain(site->domain));
	u64 bytes = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		bytes += per_cpu_ptr(domain->counters, cpu)->bytes[kind];
	return bytes;
}

static void accesses_count_in_their_direction(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	u64 received = counted(b, KFI_TRAFFIC_RECV);
	u64 read = counted(b, KFI_TRAFFIC_REMOTE_READ);
	u64 written = counted(b, KFI_TRAFFIC_REMOTE_WRITE);
	void *buf = fx_zeroed(fx, 2 * LARGE);

	rig_region(fx, b, buf, LARGE, FX_REMOTE, 1);
	FX_OK(test, kfi_trecv(b->ep, buf, LARGE, NULL, ANY, 1, 0, NULL));
	FX_OK(test, kfi_trecv(b->ep, buf, LARGE, NULL, ANY, 2, 0, NULL));
	FX_OK(test, rig_tagged_rma(a, TAG_READ, buf + LARGE, LARGE, 1, NULL));
	fx_expect(fx, b->rx, NULL, TAG_READ | KFI_RECV, LARGE);
	FX_OK(test, rig_tagged_rma(a, TAG_WRITE, buf + LARGE, 300, 2, NULL));
	fx_expect(fx, b->rx, NULL, TAG_WRITE | KFI_RECV, 300);
	FX_OK(test, kfi_writedata(a->ep, buf + LARGE, 20, NULL, 5, a->peer, 0, 1, NULL));
	fx_expect(fx, b->rx, NULL, KFI_RMA | KFI_REMOTE_WRITE | KFI_REMOTE_CQ_DATA, 20);

	KUNIT_EXPECT_EQ(test, counted(b, KFI_TRAFFIC_REMOTE_READ) - read, LARGE);
	KUNIT_EXPECT_EQ(test, counted(b, KFI_TRAFFIC_REMOTE_WRITE) - written, 320);
	KUNIT_EXPECT_EQ(test, counted(b, KFI_TRAFFIC_RECV), received);
}

static void tagged_buffer_packs_its_tags(struct kunit *test)
{
	static const u64 tags[] = { 0x10, 0x20, 0x11, 0x12 };
	struct fx *fx = test->priv;
	void *out = fx_random(fx, 400), *in = fx_zeroed(fx, 300);
	const struct kvec iov = { in, 300 };
	const struct kfi_msg_tagged msg = {
		.type = KFI_KVEC, .msg_iov = &iov, .iov_count = 1, .addr = ANY,
		.tag = 0x10, .ignore = 0xf, .context = in,
	};
	struct site *a, *b;
	struct rig *rig;
	int i;

	rig_hints(test)->caps |= KFI_TAGGED_MULTI_RECV;
	rig = rig_pair(test);
	a = &rig->a;
	b = &rig->b;
	for (i = 0; i < ARRAY_SIZE(tags); i++) {
		if (i == 2) {
			FX_OK(test, kfi_trecvmsg(b->ep, &msg, KFI_MULTI_RECV));
			FX_OK(test, rig_tagged_rma(a, TAG_WRITE, out, 1, 0x10, NULL));
			fx_expect_error(fx, a->tx, NULL, TAG_WRITE | KFI_SEND, EREMOTEIO);
		}
		FX_OK(test, kfi_tsend(a->ep, out + 100 * i, 100, NULL, a->peer, tags[i], NULL));
		fx_expect(fx, a->tx, NULL, TAG_SENT, 0);
	}
	for (i = 0; i < 3; i++) {
		u64 flags = TAG_RECEIVED | (i == 2 ? KFI_MULTI_RECV : 0);
		struct fx_entry entry = fx_expect(fx, b->rx, in, flags, 100);

		KUNIT_EXPECT_EQ(test, entry.cq.tag, 0x10 + i);
		KUNIT_EXPECT_PTR_EQ(test, entry.cq.buf, in + 100 * i);
	}
	EXPECT_SAME(test, in, out, 100);
	EXPECT_SAME(test, in + 100, out + 200, 200);
	KUNIT_EXPECT_EQ(test, rig_status(b).early_messages, 1);
}

static void selective_buffer_reports_only_its_release(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *out = fx_random(fx, 300), *in = fx_zeroed(fx, 300);

	b->cq_flags = KFI_SELECTIVE_COMPLETION;
	b->cntr = fx_cntr(fx, b->domain, NULL, NULL);
	rig_join(rig);
	rig_post_multi(fx, b, in, 300);
	for (int i = 0; i < 3; i++)
		FX_OK(test, kfi_send(a->ep, out + 100 * i, 100, NULL, a->peer, NULL));
	fx_expect(fx, b->rx, in, KFI_MULTI_RECV, 0);
	EXPECT_SAME(test, in, out, 300);
	KUNIT_EXPECT_EQ(test, kfi_cntr_read(b->cntr), 3);

	/* An error is still reported, before the release. */
	rig_post_multi(fx, b, in, 200);
	FX_OK(test, kfi_send(a->ep, out, 300, NULL, a->peer, NULL));
	KUNIT_EXPECT_EQ(test, rig_next(fx, b->rx).err, EMSGSIZE);
	fx_expect(fx, b->rx, in, KFI_MULTI_RECV, 0);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(b->rx));
}

static void empty_region_takes_empty_accesses(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a;
	struct fx *fx = rig->fx;

	rig_region(fx, &rig->b, NULL, 0, FX_REMOTE, 1);
	for (int len = 0; len < 2; len++) {
		FX_OK(test, kfi_write(a->ep, fx_zeroed(fx, 1), len, NULL, a->peer, 0, 1, NULL));
		fx_expect_error(fx, a->tx, NULL, FX_WRITTEN, len ? EREMOTEIO : 0);
	}
}

static struct kunit_case cases[] = {
	FX_CASE(accesses_give_events_on_request),
	FX_CASE(accesses_count_in_their_direction),
	FX_CASE(tagged_buffer_packs_its_tags),
	FX_CASE(selective_buffer_reports_only_its_release),
	FX_CASE(empty_region_takes_empty_accesses),
	{}
};

FX_SUITE(kfi_rdm_events, cases);
