// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What senders are told of the messages that a closing receiver never gets. */
#include <kfi_chain.h>
#include "rogue.h"

static void expect_send_fails_at_the_close(struct rig *rig)
{
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;

	FX_OK(fx->test, kfi_send(a->ep, NULL, 0, NULL, a->peer, NULL));
	KUNIT_ASSERT_TRUE(fx->test, fx_eventually(rig_status(b).early_messages));
	FX_OK(fx->test, fx_close(fx, &b->ep->fid));
	fx_expect_error(fx, a->tx, NULL, FX_SENT, ECONNRESET);
}

static void cancel_a_buffer(struct fx *fx, struct site *site)
{
	void *buf = fx_zeroed(fx, 100);

	rig_post_multi(fx, site, buf, 100);
	FX_OK(fx->test, kfi_cancel(&site->ep->fid, buf));
	fx_expect_error(fx, site->rx, buf, FX_RECEIVED | KFI_MULTI_RECV, ECANCELED);
}

static void nothing_is_buffered_after_a_cancel(struct kunit *test)
{
	struct rig *rig = rig_pair(test);

	cancel_a_buffer(rig->fx, &rig->b);
	expect_send_fails_at_the_close(rig);
}

static void nothing_is_buffered_for_kfilnd(struct kunit *test)
{
	rig_hints(test)->domain_attr->resource_mgmt = KFI_RM_DISABLED;
	expect_send_fails_at_the_close(rig_pair(test));
}

static void dropped_messages_are_counted(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	u64 before = fx_counter(fx, b->domain, "dropped_messages");

	/* A new receive brings the buffering back. */
	cancel_a_buffer(fx, b);
	rig_exchange(fx, a, a->peer, b, 1);
	FX_OK(test, kfi_send(a->ep, fx_zeroed(fx, LARGE), LARGE, NULL, a->peer, FX_CTX(0)));
	FX_OK(test, kfi_send(a->ep, NULL, 0, NULL, a->peer, FX_CTX(1)));
	FX_OK(test, kfi_tsend(a->ep, NULL, 0, NULL, a->peer, 0, FX_CTX(2)));
	fx_expect(fx, a->tx, FX_CTX(1), FX_SENT, 0);
	fx_expect(fx, a->tx, FX_CTX(2), TAG_SENT, 0);

	FX_OK(test, fx_close(fx, &b->ep->fid));
	fx_expect_error(fx, a->tx, FX_CTX(0), FX_SENT, ECONNRESET);
	KUNIT_EXPECT_EQ(test, fx_counter(fx, b->domain, "dropped_messages"), before + 2);
}

static struct rogue *late_sender;

static void send_the_bytes(struct fx *fx)
{
	const struct {
		struct rdm_frame frame;
		u64 bytes;
	} message = { { .type = RDM_BYTES, .len = cpu_to_le32(sizeof(u64)) } };

	kfi_channel_send(late_sender->chan, &message, sizeof(message), 0);
}

/* Its receive gets no entry. If the bytes miss the close's grace, no answer comes. */
static void message_that_ends_during_the_close_fails(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct fx *fx = rig->fx;
	struct script *script = fx_zeroed(fx, sizeof(*script));
	struct site *b = &rig->b;

	late_sender = rogue_new(fx, b);
	FX_OK(test, rogue_connect(late_sender));
	FX_OK(test, kfi_recv(b->ep, fx_zeroed(fx, sizeof(u64)), sizeof(u64), NULL, ANY, NULL));
	script_request(script, RDM_SEND, RDM_DELIVERY, 0, sizeof(u64), 0);
	rogue_send(late_sender, script);
	rogue_await(late_sender, RDM_NEXT, 1);

	fx_later(fx, send_the_bytes);
	FX_OK(test, fx_close(fx, &b->ep->fid));
	KUNIT_ASSERT_TRUE(test, fx_eventually(READ_ONCE(late_sender->ended)));
	KUNIT_EXPECT_EQ(test, atomic_read(&late_sender->successes), !fx_cq_is_empty(b->rx));
}

static void drain_follows_a_chain_and_cancels_receives(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct fx *fx = rig->fx;
	struct kvec iov = { fx_random(fx, 100), 100 };
	const struct kfi_slice payload = { KFI_KVEC, { &iov }, 1, 10, 90 };
	const struct kfi_chain chain = { iov.iov_base, 10, NULL, &payload, .addr = rig->a.peer };
	void *in = fx_zeroed(fx, 100);

	FX_OK(test, kfi_recv(rig->b.ep, in, 100, NULL, ANY, in));
	FX_OK(test, kfi_recv(rig->b.ep, NULL, 0, NULL, ANY, NULL));
	FX_OK(test, kfi_send_chain(rig->a.ep, &chain, 0));
	fx_expect(fx, rig->b.rx, in, FX_RECEIVED, 100);
	EXPECT_SAME(test, in, iov.iov_base, 100);
	KUNIT_EXPECT_EQ(test, kfi_rw_read(rig->a.ep, &(struct kfi_rw){}, 0), -KFI_ENOSYS);
	FX_OK(test, kfi_drain(rig->b.ep));
	KUNIT_ASSERT_FALSE(test, fx_cq_is_empty(rig->b.rx));
	fx_expect_error(fx, rig->b.rx, NULL, FX_RECEIVED, ECANCELED);
}

static struct kunit_case cases[] = {
	FX_CASE(drain_follows_a_chain_and_cancels_receives),
	FX_CASE(nothing_is_buffered_after_a_cancel),
	FX_CASE_WITHOUT(nothing_is_buffered_for_kfilnd, rdma),
	FX_CASE_WITHOUT(dropped_messages_are_counted, rdma),
	FX_CASE_WITHOUT(message_that_ends_during_the_close_fails, rdma),
	{}
};

FX_SUITE(kfi_rdm_closing, cases);
