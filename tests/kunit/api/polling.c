// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Polled completion queues, and sending in the caller's context. */
#include "fixture.h"

#define MESSAGES FX_SCALED(20, 200)

static const struct kfi_cq_attr polled = { .flags = KFI_POLLED, .format = KFI_CQ_FORMAT_EP };

static struct fx *polled_pair(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	fx->client.tx_cq = fx_cq(fx, fx->client.domain, &polled, NULL, NULL);
	fx->server.rx_cq = fx_cq(fx, fx->server.domain, &polled, NULL, NULL);
	fx_connect(fx, &fx->client, &fx->server);
	return fx;
}

/* It never sleeps or yields by itself. */
static void *spin_on(struct kunit *test, struct kfid_cq *cq)
{
	unsigned long end = jiffies + msecs_to_jiffies(FX_TIMEOUT_MS);
	struct kfi_cq_ep_entry entry;
	ssize_t ret;

	do {
		ret = kfi_cq_read(cq, &entry, 1);
	} while (ret == -EAGAIN && time_before(jiffies, end));
	KUNIT_ASSERT_EQ(test, ret, 1);
	return entry.op_context;
}

static void post_message(struct fx *fx, u32 *words, int number)
{
	words[0] = number;
	FX_OK(fx->test, kfi_recv(fx->server.ep, words + 32, sizeof(*words), NULL, 0, FX_CTX(0)));
	FX_OK(fx->test, kfi_send(fx->client.ep, words, sizeof(*words), NULL, 0, FX_CTX(1)));
}

static void spinning_makes_progress(struct kunit *test)
{
	struct fx *fx = polled_pair(test);
	u32 *words = fx_zeroed(fx, SZ_256);

	for (int i = 1; i <= MESSAGES; i++) {
		post_message(fx, words, i);
		KUNIT_ASSERT_PTR_EQ(test, spin_on(test, fx->server.rx_cq), FX_CTX(0));
		KUNIT_ASSERT_PTR_EQ(test, spin_on(test, fx->client.tx_cq), FX_CTX(1));
		KUNIT_ASSERT_EQ(test, words[32], i);
	}
}

static void completions_come_after_polling_has_stopped(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	u32 *words = fx_zeroed(fx, SZ_256);

	fx->server.cntr = fx_cntr(fx, fx->server.domain, NULL, NULL);
	fx->server.cntr_flags = KFI_RECV;
	fx->server.rx_cq = fx_cq(fx, fx->server.domain, &polled, NULL, NULL);
	fx_connect(fx, &fx->client, &fx->server);
	/* The first may still find the interrupt armed. */
	for (int i = 1; i <= 3; i++) {
		KUNIT_ASSERT_TRUE(test, fx_cq_is_empty(fx->server.rx_cq));
		post_message(fx, words, i);
		FX_OK(test, kfi_cntr_wait(fx->server.cntr, i, FX_TIMEOUT_MS));
		spin_on(test, fx->server.rx_cq);
		fx_next(fx, fx->client.tx_cq);
	}
}

static void queue_is_polled_after_its_endpoint_has_closed(struct kunit *test)
{
	struct fx *fx = polled_pair(test);

	FX_OK(test, fx_close(fx, &fx->server.ep->fid));
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(fx->server.rx_cq));
	fx_expect_ended(fx, &fx->client);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(fx->client.tx_cq));
}

static void handler(struct kfid_cq *cq, void *context)
{
}

static void polled_queue_takes_no_handler(struct kunit *test)
{
	struct kfid_cq *cq;

	KUNIT_EXPECT_EQ(test, kfi_cq_open(fx_open(test)->client.domain, &polled, &cq, handler,
					  NULL), -KFI_EBADFLAGS);
}

static void push_starts_what_was_deferred(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	void *sent = fx_random(fx, 100), *received = fx_zeroed(fx, 100);

	FX_OK(test, kfi_recv(fx->server.ep, received, 100, NULL, 0, FX_CTX(0)));
	FX_OK(test, kfi_sendmsg(fx->client.ep, fx_msg(fx, sent, 100, FX_CTX(1)), KFI_MORE));
	kfi_push(fx->client.ep);
	fx_expect(fx, fx->server.rx_cq, FX_CTX(0), FX_RECEIVED, 100);
	fx_expect(fx, fx->client.tx_cq, FX_CTX(1), FX_SENT, 0);
	KUNIT_EXPECT_MEMEQ(test, received, sent, 100);
}

static struct kunit_case cases[] = {
	FX_CASE(spinning_makes_progress),
	FX_CASE(completions_come_after_polling_has_stopped),
	FX_CASE(queue_is_polled_after_its_endpoint_has_closed),
	FX_CASE(polled_queue_takes_no_handler),
	FX_CASE(push_starts_what_was_deferred),
	{}
};

FX_SUITE(kfi_api_polling, cases);
