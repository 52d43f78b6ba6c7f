// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* How connections end, and their operations with them. */
#include "fixture.h"

#define POSTED 64

static void expect_one_shutdown(struct fx *fx, struct fx_end *end, int cause)
{
	fx_expect_event(fx, end->eq, &end->ep->fid, KFI_SHUTDOWN);
	KUNIT_EXPECT_EQ(fx->test, kfi_shutdown_cause(end->ep), cause);
	KUNIT_EXPECT_EQ(fx->test, kfi_shutdown(end->ep, 0), 0);
	KUNIT_EXPECT_TRUE(fx->test, fx_eq_is_empty(end->eq));
}

static void shut_down(struct fx *fx, struct fx_end *first, struct fx_end *other)
{
	KUNIT_EXPECT_EQ(fx->test, kfi_shutdown(first->ep, KFI_MORE), -KFI_EBADFLAGS);
	KUNIT_EXPECT_EQ(fx->test, kfi_shutdown_cause(first->ep), 0);
	FX_OK(fx->test, kfi_shutdown(first->ep, 0));
	expect_one_shutdown(fx, other, -ECONNRESET);
	expect_one_shutdown(fx, first, -ESHUTDOWN);
}

static void client_shuts_down_both_ends(struct kunit *test)
{
	struct fx *fx = fx_pair(test);

	shut_down(fx, &fx->client, &fx->server);
}

static void server_shuts_down_both_ends(struct kunit *test)
{
	struct fx *fx = fx_pair(test);

	shut_down(fx, &fx->server, &fx->client);
}

static void both_may_shut_down_at_once(struct kunit *test)
{
	struct fx *fx = fx_pair(test);

	FX_OK(test, kfi_shutdown(fx->client.ep, 0));
	FX_OK(test, kfi_shutdown(fx->server.ep, 0));
	expect_one_shutdown(fx, &fx->client, -ESHUTDOWN);
	expect_one_shutdown(fx, &fx->server, kfi_shutdown_cause(fx->server.ep));
}

static void ended_connection_takes_no_operation(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_ep *ep = fx->client.ep;

	FX_OK(test, kfi_shutdown(ep, 0));
	KUNIT_EXPECT_EQ(test, kfi_send(ep, NULL, 0, NULL, 0, NULL), -ENOTCONN);
	KUNIT_EXPECT_EQ(test, kfi_recv(ep, NULL, 0, NULL, 0, NULL), -ENOTCONN);
	KUNIT_EXPECT_EQ(test, kfi_connect(ep, &fx->pep_addr, NULL, 0), -KFI_EOPBADSTATE);
}

static void shutdown_aborts_a_connect(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	fx_request(fx, &fx->client, NULL, 0);
	FX_OK(test, kfi_shutdown(fx->client.ep, 0));
	fx_expect_error_event(fx, fx->client.eq, &fx->client.ep->fid, ECONNABORTED);
	KUNIT_EXPECT_TRUE(test, fx_eq_is_empty(fx->client.eq));
}

static void close_drops_operations_and_events(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct fx_end *client = &fx->client;

	fx_endpoint(fx, &fx->server, fx_request(fx, client, NULL, 0)->info);
	FX_OK(test, kfi_recv(client->ep, NULL, 0, NULL, 0, NULL));
	FX_OK(test, kfi_accept(fx->server.ep, NULL, 0));
	fx_expect_event(fx, fx->server.eq, &fx->server.ep->fid, KFI_CONNECTED);
	KUNIT_ASSERT_TRUE(test, fx_eventually(!fx_eq_is_empty(client->eq)));

	FX_OK(test, fx_close(fx, &client->ep->fid));
	KUNIT_EXPECT_TRUE(test, fx_eq_is_empty(client->eq));
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(client->rx_cq));
	expect_one_shutdown(fx, &fx->server, -ECONNRESET);
}

static void message_before_a_shutdown_arrives(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	void *buf = fx_zeroed(fx, 8);

	FX_OK(test, kfi_recv(fx->server.ep, buf, 8, NULL, 0, FX_CTX(1)));
	FX_OK(test, kfi_send(fx->client.ep, fx_random(fx, 8), 8, NULL, 0, FX_CTX(2)));
	fx_expect(fx, fx->client.tx_cq, FX_CTX(2), FX_SENT, 0);
	FX_OK(test, kfi_shutdown(fx->client.ep, 0));
	fx_expect(fx, fx->server.rx_cq, FX_CTX(1), FX_RECEIVED, 8);
}

/* Counts the entries that are there now, which must be in order. */
static int count_entries(struct kunit *test, struct kfid_cq *cq)
{
	struct kfi_cq_err_entry error;
	struct kfi_cq_ep_entry entry;
	int count;

	for (count = 0;; count++) {
		if (kfi_cq_read(cq, &entry, 1) == 1)
			KUNIT_EXPECT_PTR_EQ(test, entry.op_context, FX_CTX(count));
		else if (kfi_cq_readerr(cq, &error, 0) == 1)
			KUNIT_EXPECT_PTR_EQ(test, error.op_context, FX_CTX(count));
		else
			return count;
	}
}

static void every_operation_ends_before_the_shutdown(struct kunit *test)
{
	struct kfi_info *hints = fx_hints(test);
	struct fx *fx = test->priv;
	void *buf = fx_zeroed(fx, 64);
	int i;

	hints->tx_attr->size = 2 * POSTED;
	hints->rx_attr->size = POSTED;
	fx_pair(test);
	for (i = 0; i < POSTED / 4; i++)
		FX_OK(test, kfi_recv(fx->server.ep, fx_zeroed(fx, 64), 64, NULL, 0, NULL));
	for (i = 0; i < POSTED; i++) {
		FX_OK(test, kfi_recv(fx->client.ep, fx_zeroed(fx, 64), 64, NULL, 0, FX_CTX(i)));
		FX_OK(test, kfi_sendmsg(fx->client.ep, fx_msg(fx, buf, 64, FX_CTX(i)), KFI_MORE));
	}
	kfi_submit(fx->client.ep);
	FX_OK(test, fx_close(fx, &fx->server.ep->fid));

	fx_expect_ended(fx, &fx->client);
	KUNIT_EXPECT_EQ(test, count_entries(test, fx->client.tx_cq), POSTED);
	KUNIT_EXPECT_EQ(test, count_entries(test, fx->client.rx_cq), POSTED);
	KUNIT_EXPECT_TRUE(test, fx_eq_is_empty(fx->client.eq));
}

static struct kunit_case cases[] = {
	FX_CASE(client_shuts_down_both_ends),
	FX_CASE(server_shuts_down_both_ends),
	FX_CASE(both_may_shut_down_at_once),
	FX_CASE(ended_connection_takes_no_operation),
	FX_CASE(shutdown_aborts_a_connect),
	FX_CASE(close_drops_operations_and_events),
	FX_CASE(message_before_a_shutdown_arrives),
	FX_CASE(every_operation_ends_before_the_shutdown),
	{}
};

FX_SUITE(kfi_api_shutdown, cases);
