// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* RDMA reads and writes, and the accesses that a target refuses. */
#include "fixture.h"

#define LEN	SZ_8K
#define DATA	0x11223344

struct target {
	struct fx *fx;
	struct kfid_ep *ep;
	u8 *buf;
	/* What it held at first. */
	u8 *before;
	struct kfid_mr *mr;
};

static struct target add_target(struct fx *fx, u64 access)
{
	struct target target = { fx, fx->client.ep, fx_random(fx, LEN), fx_zeroed(fx, LEN) };

	memcpy(target.before, target.buf, LEN);
	target.mr = fx_region(fx, &fx->server, target.buf, LEN, access);
	return target;
}

static ssize_t write_at(struct target *to, void *buf, size_t len, s64 offset)
{
	return kfi_write(to->ep, buf, len, NULL, 0, to->mr->iova + offset, to->mr->key, buf);
}

static ssize_t read_at(struct target *from, void *buf, size_t len, s64 offset)
{
	return kfi_read(from->ep, buf, len, NULL, 0, from->mr->iova + offset, from->mr->key, buf);
}

/* The exchange also shows that the target got no completion. */
static void expect_changed(struct target *target, size_t offset, const void *data, size_t len)
{
	struct fx *fx = target->fx;

	fx_exchange(fx, &fx->client, &fx->server);
	memcpy(target->before + offset, data, len);
	KUNIT_EXPECT_EQ(fx->test, memcmp(target->buf, target->before, LEN), 0);
}

static void write_changes_its_range_alone(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct target target = add_target(fx, KFI_REMOTE_WRITE);
	void *out = fx_random(fx, 5000);

	FX_OK(test, write_at(&target, out, 5000, 101));
	fx_expect(fx, fx->client.tx_cq, out, FX_WRITTEN, 0);
	expect_changed(&target, 101, out, 5000);
}

static void read_fills_a_buffer_without_a_region(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct target target = add_target(fx, KFI_REMOTE_READ);
	u8 *in = fx_zeroed(fx, 5002);

	FX_OK(test, read_at(&target, in + 1, 5000, LEN - 5000));
	fx_expect(fx, fx->client.tx_cq, in + 1, FX_READ, 0);
	KUNIT_EXPECT_EQ(test, memcmp(in + 1, target.buf + LEN - 5000, 5000), 0);
	KUNIT_EXPECT_EQ(test, in[0] | in[5001], 0);
	expect_changed(&target, 0, in, 0);
}

static void empty_access_succeeds(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct target target = add_target(fx, FX_REMOTE);

	FX_OK(test, write_at(&target, NULL, 0, 0));
	FX_OK(test, read_at(&target, NULL, 0, 0));
	fx_expect(fx, fx->client.tx_cq, NULL, FX_WRITTEN, 0);
	fx_expect(fx, fx->client.tx_cq, NULL, FX_READ, 0);
	expect_changed(&target, 0, "", 0);
}

static void injected_write_copies_and_reports_nothing(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct target target = add_target(fx, KFI_REMOTE_WRITE);
	char text[] = "on the stack";

	FX_OK(test, kfi_inject_write(target.ep, text, sizeof(text), 0, target.mr->iova + 3,
				     target.mr->key));
	memzero_explicit(text, sizeof(text));
	expect_changed(&target, 3, "on the stack", sizeof(text));
}

static void write_with_data_tells_the_target(struct kunit *test)
{
	const u64 flags = KFI_RMA | KFI_REMOTE_WRITE | KFI_REMOTE_CQ_DATA;
	struct fx *fx = fx_pair(test);
	struct target target = add_target(fx, KFI_REMOTE_WRITE);
	u64 addr = target.mr->iova, key = target.mr->key;
	u8 *out = fx_random(fx, 110);

	FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, FX_CTX(1)));
	FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, FX_CTX(2)));
	FX_OK(test, kfi_writedata(target.ep, out, 100, NULL, DATA, 0, addr, key, out));
	FX_OK(test, kfi_inject_writedata(target.ep, out + 100, 10, DATA + 1, 0, addr + 100, key));
	KUNIT_EXPECT_EQ(test, fx_expect(fx, fx->server.rx_cq, FX_CTX(1), flags, 100).cq.data, DATA);
	KUNIT_EXPECT_EQ(test, fx_expect(fx, fx->server.rx_cq, FX_CTX(2), flags, 10).cq.data,
			DATA + 1);
	KUNIT_EXPECT_MEMEQ(test, target.buf, out, 110);
	fx_expect(fx, fx->client.tx_cq, out, FX_WRITTEN, 0);
}

static void write_with_data_fails_a_target_that_takes_none(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_info *info = fx_request(fx, &fx->client, NULL, 0)->info;
	const struct kfi_info without_data = { .mode = KFI_CONTEXT, .handle = info->handle };
	struct target target;

	fx_endpoint(fx, &fx->server, &without_data);
	fx_accept(fx, &fx->client, &fx->server);
	target = add_target(fx, KFI_REMOTE_WRITE);
	FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, FX_CTX(1)));
	FX_OK(test, kfi_inject_writedata(target.ep, "x", 1, DATA, 0, target.mr->iova,
					 target.mr->key));
	fx_expect_error(fx, fx->server.rx_cq, FX_CTX(1), FX_RECEIVED, EPROTO);
	fx_expect_ended(fx, &fx->server);
}

static void fence_waits_for_an_earlier_read(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct target from = add_target(fx, KFI_REMOTE_READ), to = add_target(fx, FX_REMOTE);
	void *via = fx_zeroed(fx, LEN), *back = fx_zeroed(fx, LEN);
	struct kfi_msg_rma *write = fx_rma_msg(fx, via, LEN, to.mr, FX_CTX(2));
	ssize_t ret;

	FX_OK(test, kfi_readmsg(from.ep, fx_rma_msg(fx, via, LEN, from.mr, FX_CTX(1)), KFI_MORE));
	ret = kfi_writemsg(to.ep, write, KFI_FENCE | KFI_MORE);
	if (fx_has(fx, FX_BOUNCES)) {
		/* The write's bytes would be copied now. */
		KUNIT_ASSERT_EQ(test, ret, -EAGAIN);
		fx_expect(fx, fx->client.tx_cq, FX_CTX(1), FX_READ, 0);
		ret = kfi_writemsg(to.ep, write, KFI_FENCE | KFI_MORE);
	}
	FX_OK(test, ret);
	FX_OK(test, kfi_readmsg(to.ep, fx_rma_msg(fx, back, LEN, to.mr, FX_CTX(3)), KFI_FENCE));
	if (!fx_has(fx, FX_BOUNCES))
		fx_expect(fx, fx->client.tx_cq, FX_CTX(1), FX_READ, 0);
	fx_expect(fx, fx->client.tx_cq, FX_CTX(2), FX_WRITTEN, 0);
	fx_expect(fx, fx->client.tx_cq, FX_CTX(3), FX_READ, 0);
	KUNIT_EXPECT_EQ(test, memcmp(back, from.buf, LEN), 0);
}

static void reads_beyond_the_depth_wait_their_turn(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	u8 *in = fx_zeroed(fx, 6 * 100);
	struct target target;
	size_t depth;

	fx_setopt(fx, fx_endpoint(fx, &fx->client, fx->info), KFI_OPT_READ_DEPTH_OUT, 1);
	fx_connect(fx, &fx->client, &fx->server);
	depth = fx_getopt(fx, &fx->server.ep->fid, KFI_OPT_READ_DEPTH_IN);
	/* irdma leaves the client's depth out of the request, so the default stays. */
	KUNIT_EXPECT_TRUE(test, depth == 1 || (fx_has(fx, FX_OFFLOADED_TCP) && depth == 16));
	target = add_target(fx, KFI_REMOTE_READ);
	for (int i = 0; i < 6; i++)
		FX_OK(test, read_at(&target, in + 100 * i, 100, 100 * i));
	for (int i = 0; i < 6; i++)
		fx_expect(fx, fx->client.tx_cq, in + 100 * i, FX_READ, 0);
	KUNIT_EXPECT_EQ(test, memcmp(in, target.buf, 6 * 100), 0);
}

/* On rxe each of these is two requests. A send without a receive holds them all back. */
static void queue_may_fill_with_reads(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct target target = add_target(fx, KFI_REMOTE_READ);
	size_t reads = fx->info->tx_attr->size - 1;
	u8 *in = fx_zeroed(fx, reads * 8);

	FX_OK(test, kfi_send(target.ep, NULL, 0, NULL, 0, NULL));
	for (size_t i = 0; i < reads; i++)
		FX_OK(test, read_at(&target, in + 8 * i, 8, 8 * i));
	FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, NULL));
	fx_expect(fx, fx->client.tx_cq, NULL, FX_SENT, 0);
	for (size_t i = 0; i < reads; i++)
		fx_expect(fx, fx->client.tx_cq, in + 8 * i, FX_READ, 0);
	KUNIT_EXPECT_EQ(test, memcmp(in, target.buf, reads * 8), 0);
}

static void read_needs_a_depth(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	fx_setopt(fx, fx_endpoint(fx, &fx->client, fx->info), KFI_OPT_READ_DEPTH_OUT, 0);
	fx_connect(fx, &fx->client, &fx->server);
	KUNIT_EXPECT_EQ(test, kfi_read(fx->client.ep, NULL, 0, NULL, 0, 0, 0, NULL), -EOPNOTSUPP);
}

static void expect_write_denied(struct fx *fx, struct target *target, s64 offset)
{
	void *out = fx_random(fx, 16);

	FX_OK(fx->test, write_at(target, out, 16, offset));
	fx_expect_denied(fx, out, FX_WRITTEN);
	KUNIT_EXPECT_EQ(fx->test, memcmp(target->buf, target->before, LEN), 0);
}

static void expect_read_denied(struct fx *fx, struct target *target, s64 offset)
{
	void *in = fx_zeroed(fx, 16);

	FX_OK(fx->test, read_at(target, in, 16, offset));
	fx_expect_denied(fx, in, FX_READ);
	KUNIT_EXPECT_NULL(fx->test, memchr_inv(in, 0, 16));
}

static void write_needs_the_right(struct kunit *test)
{
	struct target target = add_target(fx_pair(test), KFI_REMOTE_READ | KFI_RECV);

	expect_write_denied(target.fx, &target, 0);
}

static void read_needs_the_right(struct kunit *test)
{
	struct target target = add_target(fx_pair(test), KFI_REMOTE_WRITE);

	expect_read_denied(target.fx, &target, 0);
}

static void write_past_the_end_is_denied(struct kunit *test)
{
	struct target target = add_target(fx_pair(test), FX_REMOTE);

	expect_write_denied(target.fx, &target, LEN - 15);
}

static void read_before_the_start_is_denied(struct kunit *test)
{
	struct target target = add_target(fx_pair(test), FX_REMOTE);

	expect_read_denied(target.fx, &target, -1);
}

static void wrong_key_is_denied(struct kunit *test)
{
	struct target target = add_target(fx_pair(test), FX_REMOTE);
	struct kfid_mr wrong = { .iova = target.mr->iova, .key = target.mr->key ^ 1 };

	target.mr = &wrong;
	expect_write_denied(target.fx, &target, 0);
}

static void bad_ranges_are_refused_at_the_call(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	const struct kfid_mr nowhere = {};
	struct kfi_msg_rma *msg = fx_rma_msg(fx, fx_zeroed(fx, 8), 8, &nowhere, NULL);
	struct kfid_ep *ep = fx->client.ep;

	KUNIT_EXPECT_EQ(test, kfi_readmsg(ep, msg, KFI_INJECT), -KFI_EBADFLAGS);
	KUNIT_EXPECT_EQ(test, kfi_write(ep, NULL, 0, NULL, 0, 0, KFI_KEY_NOTAVAIL, NULL), -EINVAL);
	msg->rma_iov = &(struct kfi_rma_iov){ .len = 7 };
	KUNIT_EXPECT_EQ(test, kfi_writemsg(ep, msg, 0), -EMSGSIZE);
	msg->rma_iov_count = 2;
	KUNIT_EXPECT_EQ(test, kfi_writemsg(ep, msg, 0), -EINVAL);
	msg->rma_iov_count = 0;
	KUNIT_EXPECT_EQ(test, kfi_readmsg(ep, msg, 0), -EINVAL);
	fx_exchange(fx, &fx->client, &fx->server);
}

static struct kunit_case cases[] = {
	FX_CASE(write_changes_its_range_alone),
	FX_CASE(read_fills_a_buffer_without_a_region),
	FX_CASE(empty_access_succeeds),
	FX_CASE(injected_write_copies_and_reports_nothing),
	FX_CASE_WITH(write_with_data_tells_the_target, cq_data),
	FX_CASE_WITH(write_with_data_fails_a_target_that_takes_none, cq_data),
	FX_CASE(fence_waits_for_an_earlier_read),
	FX_CASE(reads_beyond_the_depth_wait_their_turn),
	FX_CASE_WITH(queue_may_fill_with_reads, retries),
	FX_CASE(read_needs_a_depth),
	FX_CASE(write_needs_the_right),
	FX_CASE(read_needs_the_right),
	FX_CASE(write_past_the_end_is_denied),
	FX_CASE(read_before_the_start_is_denied),
	FX_CASE(wrong_key_is_denied),
	FX_CASE(bad_ranges_are_refused_at_the_call),
	{}
};

FX_SUITE(kfi_api_rma, cases);
