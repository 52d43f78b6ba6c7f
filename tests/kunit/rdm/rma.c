// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads and writes, of regions under the owner's keys and of tagged receives. */
#include "rig.h"

#define KEY 0xfeedfacecafe0001

static void region_is_read_and_written(struct kunit *test)
{
	static const size_t sizes[] = { 0, 1, EAGER, EAGER + 1, SPLIT, SPLIT + 1, LARGE };
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *target = fx_zeroed(fx, LARGE + 20), *out, *in;
	struct kfid_mr *mr = rig_region(fx, b, target, LARGE + 20, FX_REMOTE, KEY);
	size_t i, len;

	KUNIT_EXPECT_EQ(test, kfi_mr_key(mr), KEY);
	KUNIT_EXPECT_EQ(test, mr->iova, 0);
	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		len = sizes[i];
		out = fx_random(fx, len + 1);
		in = fx_zeroed(fx, len + 1);
		FX_OK(test, kfi_write(a->ep, out, len, NULL, a->peer, 10, KEY, out));
		fx_expect(fx, a->tx, out, FX_WRITTEN, 0);
		EXPECT_SAME(test, target + 10, out, len);
		EXPECT_ZERO(test, target, 10);
		EXPECT_ZERO(test, target + 10 + len, 10);
		FX_OK(test, kfi_read(a->ep, in, len, NULL, a->peer, 10, KEY, in));
		fx_expect(fx, a->tx, in, FX_READ, 0);
		EXPECT_SAME(test, in, out, len);
	}
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(b->rx));
}

static void gaps_work_at_both_ends(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	struct fx_vector *target = fx_vector(fx, b->domain, 30, 11, 1000);
	struct fx_vector *in = fx_vector(fx, a->domain, 25, 3, 999);
	struct kfi_mr_attr attr = fx_vector_attr(target, KFI_SGL, FX_REMOTE);
	void *out = fx_random(fx, in->len), *flat = fx_zeroed(fx, in->len);
	struct kfid_mr *mr;

	attr.offset = 1500;
	attr.requested_key = 0;
	FX_OK(test, kfi_mr_regattr(b->domain, &attr, 0, &mr));
	fx_keep(fx, &mr->fid);
	FX_OK(test, kfi_mr_bind(mr, &b->ep->fid, 0));
	FX_OK(test, kfi_mr_enable(mr));

	FX_OK(test, kfi_write(a->ep, out, in->len, NULL, a->peer, 7, 0, NULL));
	fx_expect(fx, a->tx, NULL, FX_WRITTEN, 0);
	EXPECT_SAME(test, fx_flatten(fx, target) + 1507, out, in->len);
	FX_OK(test, kfi_read(a->ep, flat, in->len, NULL, a->peer, 7, 0, NULL));
	fx_expect(fx, a->tx, NULL, FX_READ, 0);
	EXPECT_SAME(test, flat, out, in->len);
	KUNIT_EXPECT_EQ(test, rig_status(a).copies, 0);

	FX_OK(test, kfi_readbv(a->ep, in->bvec, NULL, in->count, a->peer, 7, 0, NULL));
	fx_expect(fx, a->tx, NULL, FX_READ, 0);
	EXPECT_SAME(test, fx_flatten(fx, in), out, in->len);
	KUNIT_EXPECT_EQ(test, rig_status(a).copied_bytes, in->len);
}

static void bad_access_fails_alone(struct kunit *test)
{
	static const struct {
		u64 kind;
		u64 key;
		u64 addr;
	} bad[] = {
		{ KFI_READ, 9, 0 }, { KFI_WRITE, 9, 0 },
		{ KFI_READ, 2, 0 }, { KFI_WRITE, 1, 0 },
		{ KFI_READ, 1, 1 }, { KFI_WRITE, 2, 1 },
		{ KFI_READ, 1, U64_MAX }, { KFI_WRITE, 2, -9000ULL },
		/* A closed region, and one of another domain. */
		{ KFI_WRITE, 3, 0 }, { KFI_WRITE, 4, 0 },
	};
	const size_t len = 9000;
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *target = fx_zeroed(fx, len), *buf = fx_random(fx, len);
	void *copy = memcpy(fx_zeroed(fx, len), buf, len);
	size_t i;

	rig_region(fx, b, target, len, KFI_REMOTE_READ, 1);
	rig_region(fx, b, target, len, KFI_REMOTE_WRITE, 2);
	FX_OK(test, fx_close(fx, &rig_region(fx, b, target, len, FX_REMOTE, 3)->fid));
	rig_region(fx, a, target, len, FX_REMOTE, 4);
	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		FX_OK(test, bad[i].kind == KFI_READ ?
		      kfi_read(a->ep, buf, len, NULL, a->peer, bad[i].addr, bad[i].key,
			       FX_CTX(i)) :
		      kfi_write(a->ep, buf, len, NULL, a->peer, bad[i].addr, bad[i].key,
				FX_CTX(i)));
		fx_expect_error(fx, a->tx, FX_CTX(i), KFI_RMA | bad[i].kind, EREMOTEIO);
	}
	EXPECT_ZERO(test, target, len);
	EXPECT_SAME(test, buf, copy, len);
	rig_exchange(fx, a, a->peer, b, 1);
	KUNIT_EXPECT_EQ(test, rig_status(a).connects, 1);
}

static void key_in_use_is_refused(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *b = &rig->b;
	struct fx *fx = rig->fx;
	void *buf = fx_zeroed(fx, 8);
	struct kfid_mr *first, *second;

	rig_site(fx, b);
	first = rig_region(fx, b, buf, 8, FX_REMOTE, KEY);
	FX_OK(test, kfi_mr_reg(b->domain, buf, 8, FX_REMOTE, 0, KEY, 0, &second, NULL));
	fx_keep(fx, &second->fid);
	KUNIT_EXPECT_EQ(test, kfi_mr_enable(second), -KFI_EOPBADSTATE);
	FX_OK(test, kfi_mr_bind(second, &b->ep->fid, 0));
	KUNIT_EXPECT_EQ(test, kfi_mr_enable(second), -KFI_ENOKEY);
	FX_OK(test, fx_close(fx, &first->fid));
	FX_OK(test, kfi_mr_bind(second, &b->ep->fid, 0));
	FX_OK(test, kfi_mr_enable(second));
	KUNIT_EXPECT_EQ(test, kfi_mr_reg(b->domain, buf, 8, FX_REMOTE, 0, KFI_KEY_NOTAVAIL, 0,
					 &first, NULL), -EKEYREJECTED);
}

static void several_ranges_end_as_one(struct kunit *test)
{
	struct kfi_rma_iov ranges[] = {
		{ 20000, 9000, 1 }, { 0, 0, 1 }, { 5, 100, 2 }, { 0, 20000, 1 },
	};
	const size_t len = 19100;
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *one = fx_zeroed(fx, 30000), *two = fx_zeroed(fx, 200);
	void *out = fx_random(fx, len), *in = fx_zeroed(fx, len);
	struct kvec iov = { out, len };
	struct kfi_msg_rma msg = {
		.type = KFI_KVEC, .msg_iov = &iov, .iov_count = 1, .addr = a->peer,
		.rma_iov = ranges, .rma_iov_count = ARRAY_SIZE(ranges), .data = U64_MAX,
	};

	rig_region(fx, b, one, 30000, FX_REMOTE, 1);
	rig_region(fx, b, two, 200, FX_REMOTE, 2);
	FX_OK(test, kfi_writemsg(a->ep, &msg, KFI_REMOTE_CQ_DATA));
	KUNIT_EXPECT_EQ(test, fx_expect(fx, b->rx, NULL, KFI_RMA | KFI_REMOTE_WRITE |
					KFI_REMOTE_CQ_DATA, 10000).cq.data, U64_MAX);
	EXPECT_SAME(test, one + 20000, out, 9000);
	EXPECT_SAME(test, two + 5, out + 9000, 100);
	EXPECT_SAME(test, one, out + 9100, 10000);
	EXPECT_ZERO(test, one + 10000, 10000);
	fx_expect(fx, a->tx, NULL, FX_WRITTEN, 0);

	iov.iov_base = in;
	FX_OK(test, kfi_readmsg(a->ep, &msg, 0));
	fx_expect(fx, a->tx, NULL, FX_READ, 0);
	EXPECT_SAME(test, in, out, len);
	ranges[2].key = 3;
	FX_OK(test, kfi_readmsg(a->ep, &msg, 0));
	fx_expect_error(fx, a->tx, NULL, FX_READ, EREMOTEIO);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(a->tx) && fx_cq_is_empty(b->rx));

	KUNIT_EXPECT_EQ(test, kfi_readmsg(a->ep, &msg, KFI_TAGGED), -EINVAL);
	msg.rma_iov_count = 3;
	KUNIT_EXPECT_EQ(test, kfi_readmsg(a->ep, &msg, 0), -EMSGSIZE);
}

static void tagged_access_consumes_the_receive(struct kunit *test)
{
	static const size_t sizes[][2] = {
		{ 100, 100 }, { 0, 100 }, { 9000, 20000 }, { 101, 100 }, { 20000, 9000 },
	};
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct kfi_cq_err_entry entry;
	struct fx *fx = rig->fx;
	size_t i, len, room;
	void *mine, *theirs;
	u64 kind;
	int err;

	for (i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		kind = i & 1 ? TAG_READ : TAG_WRITE;
		len = sizes[i / 2][0];
		room = sizes[i / 2][1];
		err = len > room ? EMSGSIZE : 0;
		mine = fx_random(fx, len + 1);
		theirs = fx_random(fx, room);
		FX_OK(test, kfi_trecv(b->ep, theirs, room, NULL, b->peer, i, 0, theirs));
		FX_OK(test, rig_tagged_rma(a, kind, mine, len, i, mine));
		fx_expect_error(fx, a->tx, mine, kind | KFI_SEND, err);
		entry = rig_next(fx, b->rx);
		KUNIT_EXPECT_PTR_EQ(test, entry.op_context, theirs);
		KUNIT_EXPECT_EQ(test, entry.flags, kind | KFI_RECV);
		KUNIT_EXPECT_EQ(test, entry.err, err);
		KUNIT_EXPECT_EQ(test, entry.len, min(len, room));
		KUNIT_EXPECT_EQ(test, entry.tag, i);
		EXPECT_SAME(test, mine, theirs, min(len, room));

		FX_OK(test, rig_tagged_rma(a, kind, mine, len, i, mine));
		fx_expect_error(fx, a->tx, mine, kind | KFI_SEND, EREMOTEIO);
	}
	KUNIT_EXPECT_EQ(test, rig_status(b).early_messages, 0);
	KUNIT_EXPECT_EQ(test, rig_status(b).connects, 1);
}

static void receives_are_private_without_the_capability(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *secret = fx_random(fx, 64), *in = fx_zeroed(fx, 64);

	rig_site(fx, a);
	fx->info->caps &= ~KFI_TAGGED_RMA;
	fx->info->tx_attr->caps = 0;
	fx->info->rx_attr->caps = 0;
	rig_site(fx, b);
	a->peer = rig_insert(a, &b->addr);

	FX_OK(test, kfi_trecv(b->ep, secret, 64, NULL, ANY, 1, 0, secret));
	FX_OK(test, rig_tagged_rma(a, TAG_READ, in, 64, 1, NULL));
	fx_expect_error(fx, a->tx, NULL, TAG_READ | KFI_SEND, EREMOTEIO);
	EXPECT_ZERO(test, in, 64);
	FX_OK(test, kfi_cancel(&b->ep->fid, secret));
	KUNIT_EXPECT_EQ(test, rig_tagged_rma(b, TAG_READ, in, 64, 1, NULL), -EOPNOTSUPP);
}

static struct kunit_case cases[] = {
	FX_CASE(region_is_read_and_written),
	FX_CASE(gaps_work_at_both_ends),
	FX_CASE(bad_access_fails_alone),
	FX_CASE(key_in_use_is_refused),
	FX_CASE(several_ranges_end_as_one),
	FX_CASE(tagged_access_consumes_the_receive),
	FX_CASE(receives_are_private_without_the_capability),
	{}
};

FX_SUITE(kfi_rdm_rma, cases);
