// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Flat buffers with descriptors, which a provider may give a short path. */
#include "fixture.h"

#define LEN	64
#define ROUNDS	FX_SCALED(12, 60)

struct flat {
	struct fx *fx;
	u8 *source;
	u8 *sink;
	void *source_desc;
	void *sink_desc;
};

static struct flat flat_pair(struct kunit *test)
{
	struct flat flat = { .fx = fx_open(test) };
	struct fx *fx = flat.fx;

	fx->client.cq_flags = KFI_SELECTIVE_COMPLETION;
	fx_connect(fx, &fx->client, &fx->server);
	flat.source = fx_random(fx, SZ_4K);
	flat.sink = fx_zeroed(fx, SZ_4K);
	flat.source_desc = kfi_mr_desc(fx_region(fx, &fx->client, flat.source, SZ_2K, KFI_SEND));
	flat.sink_desc = kfi_mr_desc(fx_region(fx, &fx->server, flat.sink, SZ_2K, KFI_RECV));
	return flat;
}

static void post_receive(struct flat *flat, size_t offset)
{
	FX_OK(flat->fx->test, kfi_recv(flat->fx->server.ep, flat->sink + offset, LEN,
				       flat->sink_desc, 0, FX_CTX(offset)));
}

static void post_send(struct flat *flat, size_t offset, bool with_desc, u64 flags)
{
	struct kfi_msg *msg = fx_msg(flat->fx, flat->source + offset, LEN, FX_CTX(offset));

	msg->desc = with_desc ? &flat->source_desc : NULL;
	FX_OK(flat->fx->test, kfi_sendmsg(flat->fx->client.ep, msg, flags));
}

/* Some have no descriptor, and some lie beyond it, so the two paths alternate. */
static void only_those_that_ask_complete_and_all_arrive(struct kunit *test)
{
	struct flat flat = flat_pair(test);
	struct fx *fx = flat.fx;

	for (int round = 0; round < ROUNDS; round++) {
		size_t count = 1 + fx_below(fx, 6), first = fx_below(fx, SZ_2K + 8 * LEN), at;
		u32 asking = fx_below(fx, BIT(count)) & fx_below(fx, BIT(count));

		asking |= BIT(count - 1);
		memset(flat.sink, 0, SZ_4K);
		for (size_t i = 0; i < count; i++)
			post_receive(&flat, first + i * LEN);
		for (size_t i = 0; i < count; i++)
			post_send(&flat, first + i * LEN, fx_below(fx, 4),
				  (asking & BIT(i) ? KFI_COMPLETION : 0) |
				  (i + 1 < count && fx_below(fx, 2) ? KFI_MORE : 0));
		for (size_t i = 0; i < count; i++) {
			at = first + i * LEN;
			fx_expect(fx, fx->server.rx_cq, FX_CTX(at), FX_RECEIVED, LEN);
			if (asking & BIT(i))
				fx_expect(fx, fx->client.tx_cq, FX_CTX(at), FX_SENT, 0);
		}
		KUNIT_ASSERT_TRUE(test, fx_cq_is_empty(fx->client.tx_cq));
		KUNIT_ASSERT_EQ(test, memcmp(flat.sink + first, flat.source + first, count * LEN),
				0);
	}
}

static void those_that_do_not_ask_still_report_failure(struct kunit *test)
{
	struct flat flat = flat_pair(test);
	struct fx *fx = flat.fx;

	/* With no receive posted, they cannot succeed. */
	for (int i = 0; i < 3; i++)
		post_send(&flat, i * LEN, true, i < 2 ? KFI_MORE : 0);
	FX_OK(test, kfi_shutdown(fx->client.ep, 0));
	for (int i = 0; i < 3; i++)
		fx_expect_error(fx, fx->client.tx_cq, FX_CTX(i * LEN), FX_SENT, ECANCELED);
}

static struct kunit_case cases[] = {
	FX_CASE(only_those_that_ask_complete_and_all_arrive),
	FX_CASE_WITH(those_that_do_not_ask_still_report_failure, retries),
	{}
};

FX_SUITE(kfi_api_flat, cases);
