// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sends with their registrations and payloads, and being told when to try again. */
#include <kfi_chain.h>
#include "slices.h"

#define QUEUE		4
#define HEADER		24

static struct fx *short_pair(struct kunit *test, kfi_comp_handler handler, void *context)
{
	struct fx *fx;

	fx_hints(test)->tx_attr->size = QUEUE;
	fx = fx_open(test);
	fx->server.cq_flags = KFI_SELECTIVE_COMPLETION;
	if (handler)
		fx->client.tx_cq = fx_cq(fx, fx->client.domain, NULL, handler, context);
	fx->client.cq_flags = KFI_SELECTIVE_COMPLETION;
	fx_connect(fx, &fx->client, &fx->server);
	return fx;
}

static struct kfid_mr *mapped_mr(struct fx *fx, void *buf, size_t len)
{
	const struct kfi_slice slice = { KFI_KVEC, { &(struct kvec){ buf, len } }, 1, 0, len };
	struct kfid_mr *mr = fx_io_region(fx, fx->client.domain, 2);

	KUNIT_ASSERT_EQ(fx->test, kfi_mr_map_slice(mr, &slice, KFI_REMOTE_READ), len);
	return mr;
}

static void *post_receive(struct fx *fx, size_t len)
{
	void *buf = fx_zeroed(fx, len);

	FX_OK(fx->test, kfi_recvmsg(fx->server.ep, fx_msg(fx, buf, len, buf), KFI_COMPLETION));
	return buf;
}

static void expect_server_reads(struct fx *fx, struct kfid_mr *mr, const void *wanted, size_t len)
{
	void *in = fx_zeroed(fx, len);

	FX_OK(fx->test, kfi_readmsg(fx->server.ep, fx_rma_msg(fx, in, len, mr, in),
				    KFI_COMPLETION));
	fx_expect(fx, fx->server.tx_cq, in, FX_READ, 0);
	KUNIT_EXPECT_MEMEQ(fx->test, in, wanted, len);
}

static void send_when_it_fits(struct fx *fx, const struct kfi_chain *chain, u64 flags)
{
	ssize_t ret;

	while ((ret = kfi_send_chain(fx->client.ep, chain, flags)) == -EAGAIN)
		FX_OK(fx->test, kfi_wait_transmit(fx->client.ep, FX_TIMEOUT_MS));
	FX_OK(fx->test, ret);
}

/* With a descriptor and one region, kverbs takes its short path. */
static void keys_work_when_the_message_arrives(struct kunit *test)
{
	struct fx *fx = short_pair(test, NULL, NULL);
	void *header = fx_random(fx, HEADER), *data = fx_random(fx, 128);
	void *desc = kfi_mr_desc(fx_region(fx, &fx->client, header, HEADER, KFI_SEND));

	for (int round = 0; round < 2 * QUEUE; round++) {
		struct kfid_mr *mrs[] = { mapped_mr(fx, data, 64), mapped_mr(fx, data + 64, 64) };
		const struct kfi_chain chain = {
			header, HEADER, round & 2 ? desc : NULL, NULL, mrs, 1 + (round & 1)
		};
		void *in = post_receive(fx, HEADER);

		send_when_it_fits(fx, &chain, 0);
		fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, HEADER);
		KUNIT_EXPECT_MEMEQ(test, in, header, HEADER);
		for (int i = 0; i < chain.mr_count; i++)
			expect_server_reads(fx, mrs[i], data + 64 * i, 64);
	}
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(fx->client.tx_cq));
}

static void payload_is_any_part_of_any_vector(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct pages *pages = make_pages(fx, 6, 5, 300);
	u8 *flat = flatten_pages(fx, pages), *header = fx_random(fx, HEADER);
	void *desc = kfi_mr_desc(fx_region(fx, &fx->client, header, HEADER, KFI_SEND));
	/* It may cross segments at both ends, and where the bios meet. */
	size_t most = 300 * (min_t(size_t, fx->info->tx_attr->iov_limit, 6) - 3) + 30;

	for (int round = 0; round < FX_SCALED(8, 40); round++) {
		/* Most short ones are one piece, with which kverbs takes its short path. */
		size_t len = fx_below(fx, round & 4 ? 30 : most + 1);
		size_t offset = fx_below(fx, pages->len - len + 1);
		struct kfi_slice payload = slice_of(pages, KFI_KVEC + round % 4, offset, len);
		const struct kfi_chain chain = { header, HEADER, desc, &payload, .context = flat };
		u8 *in = post_receive(fx, HEADER + most);

		FX_OK(test, kfi_send_chain(fx->client.ep, &chain, 0));
		fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, HEADER + len);
		fx_expect(fx, fx->client.tx_cq, flat, FX_SENT, 0);
		KUNIT_EXPECT_MEMEQ(test, in, header, HEADER);
		KUNIT_EXPECT_MEMEQ(test, in + HEADER, flat + offset, len);
	}
}

static void refused_chain_posts_nothing(struct kunit *test)
{
	struct fx *fx = short_pair(test, NULL, NULL);
	struct pages *pages = make_pages(fx, KFI_CHAIN_SEGMENTS, 0, 8);
	void *data = fx_random(fx, 64), *in = post_receive(fx, HEADER);
	struct kfid_mr *a = mapped_mr(fx, data, 64), *b = mapped_mr(fx, data, 64);
	struct kfid_mr *mrs[] = { a, b, a }, *foreign = fx_io_region(fx, fx->server.domain, 1);
	struct kfi_chain chain = { data, HEADER, NULL, NULL, mrs, 3 };
	struct kfid_ep *ep = fx->client.ep;
	struct kfi_slice payload;

	KUNIT_EXPECT_EQ(test, kfi_send_chain(ep, &chain, 0), -E2BIG);
	chain.mr_count = 2;
	mrs[1] = a;
	KUNIT_EXPECT_EQ(test, kfi_send_chain(ep, &chain, 0), -KFI_EOPBADSTATE);
	mrs[1] = foreign;
	KUNIT_EXPECT_EQ(test, kfi_send_chain(ep, &chain, 0), -KFI_EDOMAIN);
	mrs[1] = b;
	KUNIT_EXPECT_EQ(test, kfi_send_chain(ep, &chain, KFI_REMOTE_CQ_DATA), -KFI_EBADFLAGS);
	/* Only the provider finds that this is no memory. */
	chain.header = NULL;
	KUNIT_EXPECT_EQ(test, kfi_send_chain(ep, &chain, 0), -EFAULT);
	chain.header = data;
	chain.payload = &payload;
	for_each_slice_type(type) {
		payload = slice_of(pages, type, pages->len - 4, 5);
		KUNIT_EXPECT_EQ(test, kfi_send_chain(ep, &chain, 0), -EINVAL);
		payload = slice_of(pages, type, 0, pages->len);
		KUNIT_EXPECT_EQ(test, kfi_send_chain(ep, &chain, 0), -EINVAL);
	}

	FX_OK(test, kfi_sendmsg(ep, fx_msg(fx, data, 8, NULL), 0));
	fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, 8);
	FX_OK(test, kfi_readmsg(fx->server.ep, fx_rma_msg(fx, in, 8, a, in), KFI_COMPLETION));
	fx_expect_ended(fx, &fx->server);
	KUNIT_EXPECT_EQ(test, kfi_mr_unmap(a), 0);
	KUNIT_EXPECT_EQ(test, kfi_mr_unmap(b), 0);
}

static void count_call(struct kfid_cq *cq, void *calls)
{
	atomic_inc(calls);
}

/* Registrations give no entries, and on some providers nothing goes to the peer for them. */
static void handler_runs_when_a_full_queue_has_room(struct kunit *test)
{
	atomic_t *calls = fx_zeroed(test->priv, sizeof(*calls));
	struct fx *fx = short_pair(test, count_call, calls);
	void *data = fx_random(fx, 64), *in = post_receive(fx, HEADER);
	struct kfid_mr *mrs[QUEUE], *last = mapped_mr(fx, data, 64);
	const struct kfi_chain chain = { data, HEADER, NULL, NULL, &last, 1 };
	ssize_t ret;
	int seen;

	for (int i = 0; i < QUEUE; i++)
		mrs[i] = mapped_mr(fx, data, 64);
	/* Three leave one slot, and the doorbell unrung. */
	for (int i = 0; i < QUEUE - 1; i++)
		FX_OK(test, kfi_mr_post_reg(fx->client.ep, mrs[i], KFI_MORE, NULL));
	do {
		seen = atomic_read(calls);
		ret = kfi_send_chain(fx->client.ep, &chain, 0);
	} while (ret == -EAGAIN && fx_eventually(atomic_read(calls) != seen));
	FX_OK(test, ret);
	fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, HEADER);
	expect_server_reads(fx, last, data, 64);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(fx->client.tx_cq));
}

/* The sends wait for the server's receives, so nothing else can free the slots. */
static void waiter_wakes_when_a_full_queue_has_room(struct kunit *test)
{
	atomic_t *calls = fx_zeroed(test->priv, sizeof(*calls));
	struct fx *fx = short_pair(test, count_call, calls);
	const struct kfi_chain chain = { fx_random(fx, HEADER), HEADER };

	for (int i = 0; i < QUEUE; i++)
		FX_OK(test, kfi_send_chain(fx->client.ep, &chain, 0));
	KUNIT_ASSERT_EQ(test, kfi_send_chain(fx->client.ep, &chain, 0), -EAGAIN);
	for (int i = 0; i <= QUEUE; i++)
		post_receive(fx, HEADER);
	send_when_it_fits(fx, &chain, 0);
	KUNIT_EXPECT_TRUE(test, fx_eventually(atomic_read(calls)));
}

static void region_is_busy_until_its_connection_has_stopped(struct kunit *test)
{
	struct fx *fx = short_pair(test, NULL, NULL);
	void *data = fx_random(fx, 64);
	struct kfid_mr *mr = mapped_mr(fx, data, 64);
	const struct kfi_chain chain = { data, HEADER, NULL, NULL, &mr, 1, 0, data };

	post_receive(fx, HEADER);
	FX_OK(test, kfi_send_chain(fx->client.ep, &chain, KFI_MORE | KFI_COMPLETION));
	KUNIT_EXPECT_EQ(test, kfi_mr_reset(mr), -EBUSY);
	KUNIT_EXPECT_EQ(test, fx_close(fx, &mr->fid), -EBUSY);
	kfi_drain(fx->client.ep);
	KUNIT_EXPECT_PTR_EQ(test, fx_next(fx, fx->client.tx_cq).cq.op_context, data);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(fx->client.tx_cq));
	KUNIT_EXPECT_EQ(test, kfi_mr_reset(mr), 0);
}

static struct kunit_case cases[] = {
	FX_CASE(keys_work_when_the_message_arrives),
	FX_CASE(payload_is_any_part_of_any_vector),
	FX_CASE(refused_chain_posts_nothing),
	FX_CASE(handler_runs_when_a_full_queue_has_room),
	FX_CASE_WITH(waiter_wakes_when_a_full_queue_has_room, retries),
	FX_CASE(region_is_busy_until_its_connection_has_stopped),
	{}
};

FX_SUITE(kfi_api_chain, cases);
