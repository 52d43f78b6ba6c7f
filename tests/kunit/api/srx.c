// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared receive contexts. */
#include "fixture.h"

#define SIZE 4

static struct fx *open_shared(struct kunit *test)
{
	struct fx *fx = test->priv;

	fx_hints(test)->ep_attr->rx_ctx_cnt = KFI_SHARED_CONTEXT;
	fx_open(test);
	fx->server.srx = fx_srx(fx, fx->server.domain, SIZE);
	return fx;
}

static void post_all(struct fx *fx, size_t len)
{
	for (int i = 0; i < SIZE; i++)
		FX_OK(fx->test, kfi_recv(fx->server.srx, fx_zeroed(fx, len), len, NULL, 0,
					 FX_CTX(i)));
}

static void receive_ends_on_the_queue_of_its_connection(struct kunit *test)
{
	struct fx *fx = open_shared(test);
	struct fx_end clients[2] = { fx->client, fx->client };
	struct fx_end servers[2] = { fx->server, fx->server };
	struct fx_entry got;

	KUNIT_EXPECT_EQ(test, fx->server.srx->fid.fclass, KFI_CLASS_SRX_CTX);
	post_all(fx, 8);
	for (int i = 0; i < 2; i++)
		fx_connect(fx, &clients[i], &servers[i]);
	for (int i = 0; i < SIZE; i++) {
		FX_OK(test, kfi_inject(clients[i % 2].ep, "abcd", i, 0));
		got = fx_expect(fx, servers[i % 2].rx_cq, FX_CTX(i), FX_RECEIVED, i);
		KUNIT_EXPECT_PTR_EQ(test, got.cq.ep, servers[i % 2].ep);
	}
}

static void shared_receive_takes_every_vector(struct kunit *test)
{
	struct fx *fx = open_shared(test);

	fx_connect(fx, &fx->client, &fx->server);
	fx_for_each_type(type) {
		struct fx_vector *in = fx_vector(fx, fx->server.domain, 3, 7, 100);
		struct kfi_msg msg = fx_vector_msg(in, type, in);
		void *out = fx_random(fx, in->len);

		FX_OK(test, kfi_recvmsg(fx->server.srx, &msg, KFI_MORE));
		kfi_submit(fx->server.srx);
		FX_OK(test, kfi_send(fx->client.ep, out, in->len, NULL, 0, NULL));
		fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, in->len);
		if (type == KFI_SGL)
			fx_sync_vector(in);
		KUNIT_EXPECT_EQ(test, memcmp(fx_flatten(fx, in), out, in->len), 0);
	}
}

static void receive_counts_until_its_entry_is_read(struct kunit *test)
{
	const struct kfi_cq_attr attr = {
		.size = 1, .format = KFI_CQ_FORMAT_EP, .wait_cond = KFI_CQ_COND_THRESHOLD,
	};
	struct fx *fx = open_shared(test);
	struct kfi_cq_ep_entry entries[SIZE];

	fx->server.rx_cq = fx_cq(fx, fx->server.domain, &attr, NULL, NULL);
	fx->server.cntr = fx_cntr(fx, fx->server.domain, NULL, NULL);
	fx->server.cntr_flags = KFI_RECV;
	fx_connect(fx, &fx->client, &fx->server);
	post_all(fx, 8);
	for (int i = 0; i < SIZE; i++)
		FX_OK(test, kfi_inject(fx->client.ep, NULL, 0, 0));
	FX_OK(test, kfi_cntr_wait(fx->server.cntr, SIZE, FX_TIMEOUT_MS));
	KUNIT_EXPECT_EQ(test, kfi_recv(fx->server.srx, NULL, 0, NULL, 0, NULL), -EAGAIN);
	KUNIT_ASSERT_EQ(test, kfi_cq_sread(fx->server.rx_cq, entries, SIZE, (void *)SIZE,
					   FX_TIMEOUT_MS), SIZE);
	post_all(fx, 8);
}

/* Each receive that is still posted must take one message. */
static void expect_posted(struct fx *fx, unsigned long posted)
{
	struct fx_entry got;

	while (posted) {
		FX_OK(fx->test, kfi_inject(fx->client.ep, NULL, 0, 0));
		got = fx_next(fx, fx->server.rx_cq);
		KUNIT_ASSERT_EQ(fx->test, got.err, 0);
		KUNIT_ASSERT_TRUE(fx->test,
				  __test_and_clear_bit(got.cq.op_context - FX_CTX(0), &posted));
	}
}

static void receives_stay_posted_when_a_connection_ends(struct kunit *test)
{
	struct fx *fx = open_shared(test);

	fx_connect(fx, &fx->client, &fx->server);
	post_all(fx, 8);
	FX_OK(test, kfi_shutdown(fx->client.ep, 0));
	fx_expect_ended(fx, &fx->server);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(fx->server.rx_cq));
	fx_reconnect(fx);
	expect_posted(fx, GENMASK(SIZE - 1, 0));
}

static void receive_that_was_being_filled_is_not_lost(struct kunit *test)
{
	struct fx *fx = open_shared(test);
	const size_t len = fx_has(fx, FX_BOUNCES) ? SZ_256K : SZ_1M;
	u8 *in = fx_zeroed(fx, len), *out = memset(fx_zeroed(fx, len), 1, len);
	unsigned long end = jiffies + msecs_to_jiffies(FX_TIMEOUT_MS);

	fx_connect(fx, &fx->client, &fx->server);
	FX_OK(test, kfi_recv(fx->server.srx, in, len, NULL, 0, FX_CTX(0)));
	FX_OK(test, kfi_send(fx->client.ep, out, len, NULL, 0, NULL));
	while (!READ_ONCE(*in) && time_before(jiffies, end))
		schedule();
	FX_OK(test, kfi_shutdown(fx->server.ep, 0));
	fx_expect_ended(fx, &fx->server);

	/* The message may have won the race, or its receive may have failed. */
	if (!fx_cq_is_empty(fx->server.rx_cq)) {
		kfi_cq_readerr(fx->server.rx_cq, &(struct kfi_cq_err_entry){}, 0);
		FX_OK(test, kfi_recv(fx->server.srx, in, len, NULL, 0, FX_CTX(0)));
	}
	fx_reconnect(fx);
	expect_posted(fx, BIT(0));
}

static void too_long_a_message_spoils_one_receive(struct kunit *test)
{
	struct fx *fx = open_shared(test);

	fx_connect(fx, &fx->client, &fx->server);
	post_all(fx, 2);
	FX_OK(test, kfi_inject(fx->client.ep, "abc", 3, 0));
	KUNIT_EXPECT_PTR_EQ(test, fx_expect_error(fx, fx->server.rx_cq, FX_CTX(0), FX_RECEIVED,
						  EMSGSIZE).cq.ep, fx->server.ep);
	fx_expect_ended(fx, &fx->server);
	fx_reconnect(fx);
	expect_posted(fx, GENMASK(SIZE - 1, 1));
}

static void endpoint_may_use_the_queue_of_the_context(struct kunit *test)
{
	struct fx *fx = open_shared(test);
	struct fx_end *end = &fx->server;

	end->eq = fx_eq(fx, NULL, NULL, NULL);
	end->rx_cq = fx_cq(fx, end->domain, NULL, NULL, NULL);
	FX_OK(test, kfi_ep_bind(end->srx, &end->rx_cq->fid, KFI_RECV));
	end->ep = fx_bare_endpoint(fx, end->domain, fx_request(fx, &fx->client, NULL, 0)->info,
				   NULL);
	FX_OK(test, kfi_ep_bind(end->ep, &end->eq->fid, 0));
	FX_OK(test, kfi_ep_bind(end->ep, &end->rx_cq->fid, KFI_TRANSMIT));
	FX_OK(test, kfi_ep_bind(end->ep, &end->srx->fid, 0));
	fx_accept(fx, &fx->client, end);
	fx_exchange(fx, &fx->client, end);
}

static void misuse_is_refused(struct kunit *test)
{
	struct fx *fx = open_shared(test);
	struct kfid_ep *srx = fx->server.srx;

	KUNIT_EXPECT_EQ(test, kfi_ep_bind(fx_endpoint(fx, &fx->client, fx->info), &srx->fid, 0),
			-KFI_EDOMAIN);
	fx_connect(fx, &fx->client, &fx->server);
	KUNIT_EXPECT_EQ(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, NULL), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, kfi_send(srx, NULL, 0, NULL, 0, NULL), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, kfi_connect(srx, &fx->pep_addr, NULL, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, fx_close(fx, &srx->fid), -EBUSY);
}

static void context_is_refused_where_not_advertised(struct kunit *test)
{
	struct kfid_ep *srx;

	KUNIT_EXPECT_EQ(test, kfi_srx_context(fx_open(test)->server.domain, NULL, &srx, NULL),
			-EOPNOTSUPP);
}

static struct kunit_case cases[] = {
	FX_CASE_WITH(receive_ends_on_the_queue_of_its_connection, srx),
	FX_CASE_WITH(shared_receive_takes_every_vector, srx),
	FX_CASE_WITH(receive_counts_until_its_entry_is_read, srx),
	FX_CASE_WITH(receives_stay_posted_when_a_connection_ends, srx),
	FX_CASE_WITH(receive_that_was_being_filled_is_not_lost, srx),
	FX_CASE_WITH(too_long_a_message_spoils_one_receive, srx),
	FX_CASE_WITH(endpoint_may_use_the_queue_of_the_context, srx),
	FX_CASE_WITH(misuse_is_refused, srx),
	FX_CASE_WITHOUT(context_is_refused_where_not_advertised, srx),
	{}
};

FX_SUITE(kfi_api_srx, cases);
