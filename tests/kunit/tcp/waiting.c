// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages that find no receive posted. */

#include <net/tcp.h>
#include "rig.h"

#define FLOOD_MESSAGE	SZ_256K
#define FLOOD_TOTAL	SZ_32M
#define MIXED_OPS	FX_SCALED(300, 5000)

/* Returns once the endpoint has read all that came before. */
static void read_through(struct rig *rig, struct link *link)
{
	u8 *sink = rig_plot(rig, PLOT_READ_SINK);

	FX_OK(rig->test, kfi_read(link->end.ep, sink, 2, NULL, 0, 0, 0, NULL));
	peer_expect(rig->test, link->sock, KTCP_READ);
	peer_send(rig->test, link->sock, FRAME(KTCP_DATA, .len = 2, .ack = 1), "ok");
	fx_expect(rig->fx, link->end.tx_cq, NULL, FX_READ, 0);
	KUNIT_EXPECT_MEMEQ(rig->test, sink, "ok", 2);
}

static void flood_is_not_kept_and_blocks_no_answer(struct kunit *test)
{
	u8 *payload = fx_zeroed(test->priv, FLOOD_MESSAGE);
	struct rig *rig = rig_open(test);
	u64 waits = rig_counter(rig, "receive_waits");
	u8 *inbox = rig_plot(rig, PLOT_RECEIVES);
	struct ktcp_frame resume;
	struct link link;
	long pages;
	u32 seq;

	link_dial(rig, &link, 0);
	pages = atomic_long_read(tcp_prot.memory_allocated);
	for (seq = 0; seq < FLOOD_TOTAL / FLOOD_MESSAGE; seq++)
		peer_send(test, link.sock, FRAME(KTCP_SEND, .len = FLOOD_MESSAGE, .seq = seq),
			  payload);
	read_through(rig, &link);
	/* That is all of TCP's memory, counted in batches for each CPU. */
	KUNIT_EXPECT_LT(test, atomic_long_read(tcp_prot.memory_allocated) - pages,
			(long)PFN_DOWN(FLOOD_TOTAL / 4));
	KUNIT_EXPECT_EQ(test, rig_counter(rig, "receive_waits"), waits + 1);

	/* Nothing of the flood is left to deliver: the repeat is what arrives. */
	FX_OK(test, kfi_recv(link.end.ep, inbox, PLOT_SIZE, NULL, 0, NULL));
	resume = peer_expect(test, link.sock, KTCP_RESUME);
	KUNIT_EXPECT_EQ(test, le32_to_cpu(resume.ack), 0);
	peer_send(test, link.sock, FRAME(KTCP_SEND, .len = 5, .ack = 1), "again");
	fx_expect(rig->fx, link.end.rx_cq, NULL, FX_RECEIVED, 5);
	KUNIT_EXPECT_MEMEQ(test, inbox, "again", 5);
}

static void repeat_before_resume_is_malformed(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct link link;

	link_dial(rig, &link, 0);
	peer_send(test, link.sock, FRAME(KTCP_SEND), NULL);
	peer_send(test, link.sock, FRAME(KTCP_SEND), NULL);
	KUNIT_EXPECT_EQ(test, link_await_shutdown(rig, &link), EPROTO);
}

/* Two endpoints. Each operation carries its number, as its context and its CQ data. */
struct pair {
	struct rig *rig;
	long posted, ended;
	/* The numbers of the operations that need a receive, and how many got one. */
	long needy[MIXED_OPS];
	long needy_count, received;
};

static ssize_t post_some_kind(struct pair *pair, u32 kind)
{
	const struct kfid_mr *source = pair->rig->readable, *sink = pair->rig->writable;
	u8 *buf = rig_plot(pair->rig, PLOT_READ_SINK);
	struct kfid_ep *ep = pair->rig->fx->client.ep;
	void *context = (void *)pair->posted;

	switch (kind) {
	case 0:
		return kfi_senddata(ep, buf, PLOT_SIZE, NULL, pair->posted, 0, context);
	case 1:
		return kfi_writedata(ep, buf, 8, NULL, pair->posted, 0, sink->iova, sink->key,
				     context);
	case 2:
		return kfi_write(ep, buf, PLOT_SIZE, NULL, 0, sink->iova, sink->key, context);
	default:
		return kfi_read(ep, buf, PLOT_SIZE, NULL, 0, source->iova, source->key, context);
	}
}

/* The first operation that still lacks its receive. */
static long first_stuck(const struct pair *pair)
{
	return pair->received < pair->needy_count ? pair->needy[pair->received] : pair->posted;
}

static void fill_queue(struct pair *pair)
{
	while (pair->posted < MIXED_OPS) {
		u32 kind = fx_below(pair->rig->fx, 4);
		ssize_t ret = post_some_kind(pair, kind);

		if (ret == -EAGAIN)
			return;
		KUNIT_ASSERT_EQ(pair->rig->test, ret, 0);
		if (kind < 2)
			pair->needy[pair->needy_count++] = pair->posted;
		pair->posted++;
		KUNIT_ASSERT_LE(pair->rig->test, pair->posted - first_stuck(pair), RIG_QUEUE_SIZE);
	}
}

static void reap(struct pair *pair)
{
	struct fx *fx = pair->rig->fx;
	struct fx_entry entry;

	for (; pair->ended < first_stuck(pair); pair->ended++) {
		entry = fx_next(fx, fx->client.tx_cq);
		KUNIT_ASSERT_EQ(fx->test, entry.err, 0);
		KUNIT_ASSERT_EQ(fx->test, (long)entry.cq.op_context, pair->ended);
	}
	KUNIT_ASSERT_TRUE(fx->test, fx_cq_is_empty(fx->client.tx_cq));
}

static void receive_a_few(struct pair *pair)
{
	long i, count = 1 + fx_below(pair->rig->fx, 3);
	struct rig *rig = pair->rig;

	count = min(count, pair->needy_count - pair->received);
	for (i = 0; i < count; i++)
		FX_OK(rig->test, kfi_recv(rig->fx->server.ep, rig_plot(rig, PLOT_RECEIVES + i),
					  PLOT_SIZE, NULL, 0, NULL));
	for (i = 0; i < count; i++, pair->received++)
		KUNIT_ASSERT_EQ(rig->test, fx_next(rig->fx, rig->fx->server.rx_cq).cq.data,
				pair->needy[pair->received]);
}

static void slow_receiver_gets_each_operation_once_and_in_order(struct kunit *test)
{
	struct pair *pair = fx_zeroed(test->priv, sizeof(*pair));
	struct rig *rig = rig_open(test);
	u64 waits = rig_counter(rig, "receive_waits");

	pair->rig = rig;
	fx_connect(rig->fx, &rig->fx->client, &rig->fx->server);
	while (pair->ended < MIXED_OPS) {
		fill_queue(pair);
		receive_a_few(pair);
		reap(pair);
	}
	KUNIT_EXPECT_GT(test, rig_counter(rig, "receive_waits"), waits);
}

static struct kunit_case waiting_cases[] = {
	KUNIT_CASE_SLOW(flood_is_not_kept_and_blocks_no_answer),
	KUNIT_CASE(repeat_before_resume_is_malformed),
	KUNIT_CASE_SLOW(slow_receiver_gets_each_operation_once_and_in_order),
	{}
};

FX_SUITE(kfi_tcp_waiting, waiting_cases);
