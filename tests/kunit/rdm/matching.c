// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which receive a message gets, and what happens while it has none. */
#include "rig.h"

#define STEPS FX_SCALED(60, 600)

/* A receive or a message. */
struct item {
	u64 tag;
	u64 ignore;
	/* An index into the senders, or -1. */
	int from;
	bool tagged;
	bool waiting;
};

static bool fits(const struct item *recv, const struct item *msg)
{
	return recv->tagged == msg->tagged && (recv->from < 0 || recv->from == msg->from) &&
	       (!recv->tagged || !((recv->tag ^ msg->tag) & ~recv->ignore));
}

struct model {
	struct rig *rig;
	struct site other;
	struct item recvs[STEPS];
	struct item msgs[STEPS];
};

static void expect_pair(struct model *model, int recv, int msg)
{
	struct fx *fx = model->rig->fx;
	bool tagged = model->msgs[msg].tagged;
	struct fx_entry entry;

	entry = fx_expect(fx, model->rig->b.rx, FX_CTX(recv),
			  (tagged ? TAG_RECEIVED : FX_RECEIVED) | KFI_REMOTE_CQ_DATA, 0);
	KUNIT_ASSERT_EQ(fx->test, entry.cq.data, msg);
	KUNIT_ASSERT_EQ(fx->test, entry.cq.tag, tagged ? model->msgs[msg].tag : 0);
	model->recvs[recv].waiting = false;
	model->msgs[msg].waiting = false;
}

static void model_send(struct model *model, int step, struct item item)
{
	struct site *from = item.from ? &model->other : &model->rig->a;
	struct fx *fx = model->rig->fx;
	int i;

	model->msgs[step] = item;
	FX_OK(fx->test, item.tagged ?
	      kfi_tsenddata(from->ep, NULL, 0, NULL, step, from->peer, item.tag, NULL) :
	      kfi_senddata(from->ep, NULL, 0, NULL, step, from->peer, NULL));
	fx_expect(fx, from->tx, NULL, item.tagged ? TAG_SENT : FX_SENT, 0);
	for (i = 0; i < step; i++)
		if (model->recvs[i].waiting && fits(&model->recvs[i], &item))
			return expect_pair(model, i, step);
}

static void model_receive(struct model *model, int step, struct item item)
{
	kfi_addr_t from = item.from < 0 ? ANY : item.from;
	struct kfid_ep *ep = model->rig->b.ep;
	int i;

	model->recvs[step] = item;
	FX_OK(model->rig->fx->test, item.tagged ?
	      kfi_trecv(ep, NULL, 0, NULL, from, item.tag, item.ignore, FX_CTX(step)) :
	      kfi_recv(ep, NULL, 0, NULL, from, FX_CTX(step)));
	for (i = 0; i < step; i++)
		if (model->msgs[i].waiting && fits(&item, &model->msgs[i]))
			return expect_pair(model, step, i);
}

static void model_cancel(struct model *model, int index)
{
	struct item *recv = &model->recvs[index];
	struct site *b = &model->rig->b;
	struct fx *fx = model->rig->fx;

	KUNIT_ASSERT_EQ(fx->test, kfi_cancel(&b->ep->fid, FX_CTX(index)),
			recv->waiting ? 0 : -ENOENT);
	if (recv->waiting)
		fx_expect_error(fx, b->rx, FX_CTX(index),
				recv->tagged ? TAG_RECEIVED : FX_RECEIVED, ECANCELED);
	recv->waiting = false;
}

/* Tags, masks, sources and cancels at random, against a search of two arrays. */
static void oldest_match_wins(struct kunit *test)
{
	static const u64 masks[] = { 0, 0, 0, 1, BIT_ULL(63), U64_MAX };
	struct fx *fx = test->priv;
	struct model *model = fx_zeroed(fx, sizeof(*model));
	struct item item;
	int step;

	rig_hints(test)->rx_attr->size = 256;
	model->rig = rig_pair(test);
	rig_site(fx, &model->other);
	model->other.peer = rig_insert(&model->other, &model->rig->b.addr);
	KUNIT_ASSERT_EQ(test, rig_insert(&model->rig->b, &model->other.addr), 1);

	for (step = 0; step < STEPS; step++) {
		item = (struct item){
			.tag = fx_below(fx, 3) | (u64)fx_below(fx, 2) << 63,
			.from = fx_below(fx, 2),
			.tagged = fx_below(fx, 4),
			.waiting = true,
		};
		if (!fx_below(fx, 8)) {
			model_cancel(model, step - fx_below(fx, min(step, 6) + 1));
		} else if (fx_below(fx, 2)) {
			model_send(model, step, item);
		} else {
			item.ignore = masks[fx_below(fx, ARRAY_SIZE(masks))];
			item.from = fx_below(fx, 2) ? item.from : -1;
			model_receive(model, step, item);
		}
		KUNIT_ASSERT_TRUE_MSG(test, fx_cq_is_empty(model->rig->b.rx), "step %d", step);
	}
}

static void early_messages_block_no_others(struct kunit *test)
{
	const size_t count = 20, len = 9000;
	struct fx *fx = test->priv;
	void *out = fx_random(fx, count * len), *in = fx_zeroed(fx, count * len);
	struct site *a, *b;
	struct rig *rig;
	size_t i;

	rig_hints(test)->rx_attr->total_buffered_recv = 1;
	rig = rig_pair(test);
	a = &rig->a;
	b = &rig->b;
	/* More rendezvous than a connection has FRWRs, and no buffering for an eager send. */
	for (i = 0; i < count; i++)
		FX_OK(test, kfi_tsend(a->ep, out + i * len, i ? len : 100, NULL, a->peer, i,
				      FX_CTX(i)));
	rig_exchange(fx, a, a->peer, b, 10);
	rig_exchange(fx, a, a->peer, b, LARGE);
	KUNIT_EXPECT_EQ(test, rig_status(b).early_messages, count);
	KUNIT_EXPECT_LT(test, rig_status(b).early_bytes, count * 256);

	for (i = count; i--;) {
		FX_OK(test, kfi_trecv(b->ep, in + i * len, len, NULL, ANY, i, 0, FX_CTX(i)));
		fx_expect(fx, b->rx, FX_CTX(i), TAG_RECEIVED, i ? len : 100);
		fx_expect(fx, a->tx, FX_CTX(i), TAG_SENT, 0);
		EXPECT_SAME(test, in + i * len, out + i * len, i ? len : 100);
	}
	KUNIT_EXPECT_EQ(test, rig_status(b).early_bytes, 0);
}

static size_t reap_sends(struct fx *fx, struct site *site)
{
	struct kfi_cq_ep_entry entry;
	size_t count = 0;
	ssize_t ret;

	while ((ret = kfi_cq_read(site->tx, &entry, 1)) == 1)
		count++;
	KUNIT_ASSERT_EQ(fx->test, ret, -EAGAIN);
	return count;
}

static void idle_receiver_holds_sender_back(struct kunit *test)
{
	const size_t len = 1000, budget = SZ_16K, total = FX_SCALED(80, 400);
	struct fx *fx = test->priv;
	void *out = fx_random(fx, total + len), *in = fx_zeroed(fx, total * len);
	size_t sent = 0, ended = 0, posted = 0, got = 0, size, bytes;
	struct site *a, *b;
	struct rig *rig;

	rig_hints(test)->rx_attr->total_buffered_recv = budget;
	rig = rig_pair(test);
	a = &rig->a;
	b = &rig->b;
	size = fx->info->tx_attr->size;
	do {
		while (sent < total && !kfi_send(a->ep, out + sent, len, NULL, a->peer, NULL))
			sent++;
		/* The answers to a's messages are then ahead of b's own. */
		KUNIT_ASSERT_TRUE(test, fx_eventually(rig_status(b).early_messages == sent));
		FX_OK(test, kfi_tsend(b->ep, NULL, 0, NULL, b->peer, 0, NULL));
		fx_expect(fx, b->tx, NULL, TAG_SENT, 0);
		ended += reap_sends(fx, a);
	} while (sent - ended < size && sent < total);

	bytes = rig_status(b).early_bytes;
	KUNIT_EXPECT_LE(test, ended * len, budget);
	KUNIT_EXPECT_GT(test, ended, 0);
	KUNIT_EXPECT_LE(test, bytes, budget + size * 256);
	msleep(100);
	KUNIT_EXPECT_EQ(test, kfi_send(a->ep, out, len, NULL, a->peer, NULL), -EAGAIN);
	KUNIT_EXPECT_EQ(test, rig_status(b).early_bytes, bytes);

	/* Buffered messages and those that must be fetched now alternate. */
	for (; got < total; got++) {
		for (; posted < min(total, got + 8); posted++)
			FX_OK(test, kfi_recv(b->ep, in + posted * len, len, NULL, ANY,
					     FX_CTX(posted)));
		if (sent == got && sent - ended == size) {
			fx_expect(fx, a->tx, NULL, FX_SENT, 0);
			ended++;
		}
		ended += reap_sends(fx, a);
		while (sent < total && !kfi_send(a->ep, out + sent, len, NULL, a->peer, NULL))
			sent++;
		fx_expect(fx, b->rx, FX_CTX(got), FX_RECEIVED, len);
		EXPECT_SAME(test, in + got * len, out + got, len);
	}
	for (; ended < total; ended++)
		fx_expect(fx, a->tx, NULL, FX_SENT, 0);
}

static void multi_receive_packs_messages(struct kunit *test)
{
	static const size_t sizes[] = { 301, 0, 500, 99, 1 };
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *out = fx_random(fx, 1200), *in = fx_zeroed(fx, 2000), *at = in;
	struct kfi_cq_err_entry entry;
	size_t i;

	fx_setopt(fx, b->ep, KFI_OPT_MIN_MULTI_RECV, 100);
	/* Two are unexpected. The fourth leaves just the minimum, and the fifth less. */
	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		if (i == 2) {
			rig_post_multi(fx, b, in, 1000);
			rig_post_multi(fx, b, in + 1000, 1000);
		}
		FX_OK(test, kfi_send(a->ep, out, sizes[i], NULL, a->peer, NULL));
		fx_expect(fx, a->tx, NULL, FX_SENT, 0);
	}
	for (i = 0; i < ARRAY_SIZE(sizes); at += sizes[i++]) {
		KUNIT_EXPECT_PTR_EQ(test, fx_expect(fx, b->rx, in, FX_RECEIVED |
						    (i == 4 ? KFI_MULTI_RECV : 0),
						    sizes[i]).cq.buf, at);
		EXPECT_SAME(test, at, out, sizes[i]);
	}

	/* One that is longer than a whole buffer is truncated, and releases it. */
	FX_OK(test, kfi_send(a->ep, out, 1200, NULL, a->peer, NULL));
	entry = rig_next(fx, b->rx);
	KUNIT_EXPECT_EQ(test, entry.flags, FX_RECEIVED | KFI_MULTI_RECV);
	KUNIT_EXPECT_EQ(test, entry.err, EMSGSIZE);
	KUNIT_EXPECT_EQ(test, entry.olen, 200);
	KUNIT_EXPECT_PTR_EQ(test, entry.buf, in + 1000);
	KUNIT_EXPECT_EQ(test, kfi_cancel(&b->ep->fid, in + 1000), -ENOENT);
	KUNIT_EXPECT_EQ(test, kfi_trecvmsg(b->ep, &(struct kfi_msg_tagged){}, KFI_MULTI_RECV),
			-KFI_EBADFLAGS);
}

static void message_that_does_not_fit_takes_the_next_buffer(struct kunit *test)
{
	static const size_t sizes[] = { 600, 9000 };
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *out = fx_random(fx, 9002), *in[3];
	size_t i, n, len;

	b->cntr = fx_cntr(fx, b->domain, NULL, NULL);
	rig_join(rig);
	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		len = sizes[i];
		for (n = 0; n < 3; n++)
			in[n] = fx_zeroed(fx, 2 * len);
		/* The second finds its buffer posted, and the third waits for one. */
		rig_post_multi(fx, b, in[0], 2 * len - 1);
		rig_post_multi(fx, b, in[1], 2 * len - 1);
		for (n = 0; n < 3; n++) {
			FX_OK(test, kfi_send(a->ep, out + n, len, NULL, a->peer, NULL));
			if (n)
				fx_expect(fx, b->rx, in[n - 1], KFI_MULTI_RECV, 0);
			if (n == 2)
				rig_post_multi(fx, b, in[2], len);
			fx_expect(fx, b->rx, in[n], FX_RECEIVED | (n == 2 ? KFI_MULTI_RECV : 0),
				  len);
			fx_expect(fx, a->tx, NULL, FX_SENT, 0);
			EXPECT_SAME(test, in[n], out + n, len);
			EXPECT_ZERO(test, in[n] + len, len);
		}
	}
	/* Only messages count. */
	KUNIT_EXPECT_EQ(test, kfi_cntr_read(b->cntr), 3 * ARRAY_SIZE(sizes));
	KUNIT_EXPECT_EQ(test, kfi_cntr_readerr(b->cntr), 0);
}

static void kfilnd_gets_no_entry_without_a_message(struct kunit *test)
{
	struct fx *fx = test->priv;
	void *out = fx_random(fx, 600), *in = fx_zeroed(fx, 2000);
	struct rig *rig;
	int i;

	rig_hints(test)->domain_attr->resource_mgmt = KFI_RM_DISABLED;
	rig = rig_pair(test);
	for (i = 0; i < 2; i++) {
		rig_post_multi(fx, &rig->b, in + i * 1000, 1000);
		FX_OK(test, kfi_send(rig->a.ep, out, 600, NULL, rig->a.peer, NULL));
	}
	fx_expect(fx, rig->b.rx, in, FX_RECEIVED, 600);
	fx_expect_error(fx, rig->b.rx, in, FX_RECEIVED | KFI_MULTI_RECV, ECANCELED);
	fx_expect(fx, rig->b.rx, in + 1000, FX_RECEIVED, 600);
}

static void release_waits_for_long_messages(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *out = fx_random(fx, LARGE), *in = fx_zeroed(fx, LARGE + 100);

	/* The eager one arrives at once, while the rendezvous has to be fetched. */
	FX_OK(test, kfi_send(a->ep, out, LARGE, NULL, a->peer, FX_CTX(1)));
	FX_OK(test, kfi_send(a->ep, out, 100, NULL, a->peer, FX_CTX(2)));
	fx_expect(fx, a->tx, FX_CTX(2), FX_SENT, 0);
	rig_post_multi(fx, b, in, LARGE + 100);
	fx_expect(fx, b->rx, in, FX_RECEIVED, LARGE);
	fx_expect(fx, b->rx, in, FX_RECEIVED | KFI_MULTI_RECV, 100);
	fx_expect(fx, a->tx, FX_CTX(1), FX_SENT, 0);

	/* So does a cancel. */
	FX_OK(test, kfi_send(a->ep, out, LARGE, NULL, a->peer, NULL));
	KUNIT_ASSERT_TRUE(test, fx_eventually(rig_status(b).early_messages));
	memset(in, 0, LARGE);
	rig_post_multi(fx, b, in, LARGE + 100);
	FX_OK(test, kfi_cancel(&b->ep->fid, in));
	fx_expect(fx, b->rx, in, FX_RECEIVED, LARGE);
	fx_expect_error(fx, b->rx, in, FX_RECEIVED | KFI_MULTI_RECV, ECANCELED);
	EXPECT_SAME(test, in, out, LARGE);

	/* And a message that does not fit. */
	FX_OK(test, kfi_send(a->ep, out, LARGE, NULL, a->peer, NULL));
	FX_OK(test, kfi_send(a->ep, out, 101, NULL, a->peer, NULL));
	KUNIT_ASSERT_TRUE(test, fx_eventually(rig_status(b).early_messages == 2));
	rig_post_multi(fx, b, in, LARGE + 100);
	fx_expect(fx, b->rx, in, FX_RECEIVED, LARGE);
	fx_expect(fx, b->rx, in, KFI_MULTI_RECV, 0);
	FX_OK(test, kfi_recv(b->ep, in, 101, NULL, ANY, NULL));
	fx_expect(fx, b->rx, NULL, FX_RECEIVED, 101);
}

/* The CQ has reservations for 1024 such entries, beside those for its receives. */
static void unread_entries_hold_messages_back(struct kunit *test)
{
	const struct kfi_cq_attr one = { .size = 1, .format = KFI_CQ_FORMAT_EP };
	const u32 total = 1100;
	struct fx *fx = test->priv;
	u32 *in = fx_zeroed(fx, 2 * total * sizeof(*in)), sent;
	const struct kvec iov = { &sent, sizeof(sent) };
	struct kfi_msg msg = { .type = KFI_KVEC, .msg_iov = &iov, .iov_count = 1 };
	struct site *a, *b;
	struct rig *rig;

	rig_hints(test)->tx_attr->size = total;
	rig = rig_open(test);
	a = &rig->a;
	b = &rig->b;
	a->cq_flags = KFI_SELECTIVE_COMPLETION;
	b->rx = fx_cq(fx, b->domain, &one, NULL, NULL);
	rig_join(rig);
	rig_post_multi(fx, b, in, 2 * total * sizeof(*in));
	msg.addr = a->peer;
	for (sent = 0; sent < total; sent++)
		FX_OK(test, kfi_sendmsg(a->ep, &msg, KFI_INJECT));

	KUNIT_ASSERT_TRUE(test, fx_eventually(rig_status(b).early_messages ==
					      total - 1024 - fx->info->rx_attr->size));
	for (sent = 0; sent < total; sent++) {
		KUNIT_ASSERT_PTR_EQ(test, fx_expect(fx, b->rx, in, FX_RECEIVED, 4).cq.buf,
				    (void *)&in[sent]);
		KUNIT_ASSERT_EQ(test, in[sent], sent);
	}
}

static struct kunit_case cases[] = {
	FX_CASE(oldest_match_wins),
	FX_CASE(early_messages_block_no_others),
	FX_CASE(idle_receiver_holds_sender_back),
	FX_CASE(multi_receive_packs_messages),
	FX_CASE(message_that_does_not_fit_takes_the_next_buffer),
	FX_CASE_WITHOUT(kfilnd_gets_no_entry_without_a_message, rdma),
	FX_CASE(release_waits_for_long_messages),
	FX_CASE(unread_entries_hold_messages_back),
	{}
};

FX_SUITE(kfi_rdm_matching, cases);
