// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sends and receives: completions, injects, CQ data, lists and full queues. */
#include "fixture.h"

#define DATA	0x1122334455667788ULL

static void *post_receive(struct fx *fx, size_t len)
{
	void *buf = fx_zeroed(fx, len);

	FX_OK(fx->test, kfi_recv(fx->server.ep, buf, len, NULL, 0, buf));
	return buf;
}

static void message_arrives_with_its_length(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	/* Where DMA bounces, each of a receive's segments holds 128 KiB. */
	bool short_receives = fx_has(fx, FX_BOUNCES) && fx->limits->rx_iov_limit < 3;
	const size_t sizes[] = { 1, 100, PAGE_SIZE, 9001, short_receives ? SZ_128K - 1 : SZ_256K };
	void *out = fx_random(fx, SZ_256K), *in;

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		in = post_receive(fx, sizes[i] + 1);
		FX_OK(test, kfi_send(fx->client.ep, out, sizes[i], NULL, 0, out));
		fx_expect(fx, fx->client.tx_cq, out, FX_SENT, 0);
		fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, sizes[i]);
		KUNIT_EXPECT_EQ_MSG(test, memcmp(in, out, sizes[i]), 0, "%zu bytes", sizes[i]);
		KUNIT_EXPECT_EQ(test, ((u8 *)in)[sizes[i]], 0);
	}
}

static void empty_message_arrives(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	void *in = post_receive(fx, 8);

	FX_OK(test, kfi_recvv(fx->server.ep, NULL, NULL, 0, 0, FX_CTX(1)));
	FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, FX_CTX(2)));
	FX_OK(test, kfi_send(fx->client.ep, NULL, 0, NULL, 0, NULL));
	FX_OK(test, kfi_sendv(fx->client.ep, NULL, NULL, 0, 0, NULL));
	FX_OK(test, kfi_inject(fx->client.ep, NULL, 0, 0));
	fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, 0);
	fx_expect(fx, fx->server.rx_cq, FX_CTX(1), FX_RECEIVED, 0);
	fx_expect(fx, fx->server.rx_cq, FX_CTX(2), FX_RECEIVED, 0);
}

static void receives_may_come_before_the_connection(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	void *in;

	FX_OK(test, kfi_enable(fx_endpoint(fx, &fx->client, fx->info)));
	FX_OK(test, kfi_recv(fx->client.ep, NULL, 0, NULL, 0, FX_CTX(1)));
	FX_OK(test, kfi_enable(fx_endpoint(fx, &fx->server,
					   fx_request(fx, &fx->client, NULL, 0)->info)));
	in = post_receive(fx, 8);
	FX_OK(test, kfi_accept(fx->server.ep, NULL, 0));

	/* The message may overtake the server's event, and its reply must work. */
	fx_expect_event(fx, fx->client.eq, &fx->client.ep->fid, KFI_CONNECTED);
	FX_OK(test, kfi_inject(fx->client.ep, "early", 6, 0));
	fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, 6);
	FX_OK(test, kfi_inject(fx->server.ep, NULL, 0, 0));
	fx_expect(fx, fx->client.rx_cq, FX_CTX(1), FX_RECEIVED, 0);
}

static void too_long_a_message_ends_the_connection(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	u8 *in = fx_zeroed(fx, 64);

	FX_OK(test, kfi_recv(fx->server.ep, in, 32, NULL, 0, FX_CTX(1)));
	FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, FX_CTX(2)));
	FX_OK(test, kfi_send(fx->client.ep, fx_random(fx, 33), 33, NULL, 0, NULL));
	fx_expect_error(fx, fx->server.rx_cq, FX_CTX(1), FX_RECEIVED, EMSGSIZE);
	fx_expect_error(fx, fx->server.rx_cq, FX_CTX(2), FX_RECEIVED, ECANCELED);
	fx_expect_ended(fx, &fx->server);
	fx_expect_ended(fx, &fx->client);
	KUNIT_EXPECT_NULL(test, memchr_inv(in + 32, 0, 32));
}

static void message_waits_for_its_receive(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfi_cq_ep_entry entry;

	FX_OK(test, kfi_send(fx->client.ep, fx_random(fx, 8), 8, NULL, 0, FX_CTX(1)));
	/* Longer than the seven tries that a finite count allows. */
	KUNIT_EXPECT_EQ(test, kfi_cq_sread(fx->client.tx_cq, &entry, 1, NULL, 150), -EAGAIN);
	fx_expect(fx, fx->server.rx_cq, post_receive(fx, 8), FX_RECEIVED, 8);
	fx_expect(fx, fx->client.tx_cq, FX_CTX(1), FX_SENT, 0);
}

static void waiting_for_a_receive_can_be_limited(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	fx_endpoint(fx, &fx->server, fx_request(fx, &fx->client, NULL, 0)->info);
	fx_setopt(fx, fx->server.ep, KFI_OPT_RNR_RETRY, 1);
	fx_accept(fx, &fx->client, &fx->server);
	FX_OK(test, kfi_send(fx->client.ep, NULL, 0, NULL, 0, FX_CTX(1)));
	fx_expect_error(fx, fx->client.tx_cq, FX_CTX(1), FX_SENT, ENOBUFS);
	fx_expect_ended(fx, &fx->client);
}

static void message_without_a_receive_ends_the_connection(struct kunit *test)
{
	struct fx *fx = fx_pair(test);

	FX_OK(test, kfi_send(fx->client.ep, NULL, 0, NULL, 0, NULL));
	fx_expect_ended(fx, &fx->server);
	fx_expect_ended(fx, &fx->client);
}

static void inject_copies_and_reports_nothing(struct kunit *test)
{
	struct fx *fx = test->priv;
	size_t len = fx->row->inject_size;
	void *out = fx_random(fx, len + 1), *copy = fx_zeroed(fx, len), *in;

	fx_hints(test)->tx_attr->inject_size = len;
	in = post_receive(fx_pair(test), len);
	memcpy(copy, out, len);
	KUNIT_EXPECT_EQ(test, kfi_inject(fx->client.ep, out, len + 1, 0), -EMSGSIZE);
	FX_OK(test, kfi_inject(fx->client.ep, out, len, 0));
	memset(out, 0, len);
	fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, len);
	KUNIT_EXPECT_MEMEQ(test, in, copy, len);
	fx_exchange(fx, &fx->client, &fx->server);
}

static void inject_flag_copies_any_vector_and_reports(struct kunit *test)
{
	struct fx *fx = fx_pair(test);

	fx_for_each_type(type) {
		struct fx_vector *out = fx_vector(fx, fx->client.domain, 3, 5, 7);
		struct kfi_msg msg = fx_vector_msg(out, type, out);
		void *in = post_receive(fx, out->len), *copy = fx_flatten(fx, out);

		FX_OK(test, kfi_sendmsg(fx->client.ep, &msg, KFI_INJECT | KFI_MORE));
		memset(out->kvec[1].iov_base, 0, 7);
		fx_expect(fx, fx->client.tx_cq, out, FX_SENT, 0);
		fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, out->len);
		KUNIT_EXPECT_MEMEQ(test, in, copy, out->len);
	}
}

static void cq_data_reaches_the_peer(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	u64 mask = GENMASK_ULL(8 * fx->row->cq_data_size - 1, 0);
	struct kfi_msg *msg = fx_msg(fx, fx_random(fx, 8), 8, FX_CTX(2));
	struct fx_entry got;
	void *in[3];

	for (int i = 0; i < 3; i++)
		in[i] = post_receive(fx, 8);
	msg->data = DATA + 1;
	FX_OK(test, kfi_senddata(fx->client.ep, fx_random(fx, 8), 8, NULL, DATA, 0, FX_CTX(1)));
	FX_OK(test, kfi_sendmsg(fx->client.ep, msg, KFI_REMOTE_CQ_DATA));
	FX_OK(test, kfi_injectdata(fx->client.ep, "7 bytes", 8, DATA + 2, 0));
	for (int i = 0; i < 3; i++) {
		got = fx_expect(fx, fx->server.rx_cq, in[i], FX_RECEIVED | KFI_REMOTE_CQ_DATA, 8);
		KUNIT_EXPECT_EQ(test, got.cq.data, (DATA + i) & mask);
	}
	KUNIT_EXPECT_EQ(test, fx_expect(fx, fx->client.tx_cq, FX_CTX(1), FX_SENT, 0).cq.data, 0);
}

static void cq_data_is_refused_where_it_is_not_advertised(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_ep *ep = fx->client.ep;

	KUNIT_EXPECT_EQ(test, kfi_senddata(ep, NULL, 0, NULL, DATA, 0, NULL), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, kfi_injectdata(ep, NULL, 0, DATA, 0), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, kfi_writedata(ep, NULL, 0, NULL, DATA, 0, 0, 0, NULL), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, kfi_inject_writedata(ep, NULL, 0, DATA, 0, 0, 0), -EOPNOTSUPP);
	fx_exchange(fx, &fx->client, &fx->server);
}

static void completion_levels_are_honoured_or_refused(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfi_msg *msg = fx_msg(fx, fx_random(fx, 8), 8, FX_CTX(1));
	void *in[3];

	for (int i = 0; i < ARRAY_SIZE(in); i++)
		in[i] = post_receive(fx, 8);
	FX_OK(test, kfi_sendmsg(fx->client.ep, msg, KFI_INJECT_COMPLETE));
	FX_OK(test, kfi_sendmsg(fx->client.ep, msg, KFI_TRANSMIT_COMPLETE));
	KUNIT_ASSERT_EQ(test, kfi_sendmsg(fx->client.ep, msg, KFI_DELIVERY_COMPLETE),
			fx_has(fx, FX_ACKS) ? 0 : -EOPNOTSUPP);
	for (int i = 0; i < 2 + fx_has(fx, FX_ACKS); i++)
		fx_expect(fx, fx->client.tx_cq, FX_CTX(1), FX_SENT, 0);
	if (!fx_has(fx, FX_ACKS))
		return;
	/* Where DMA bounces, the CPU sees the bytes only once the receive has completed. */
	for (int i = 0; fx_has(fx, FX_BOUNCES) && i < ARRAY_SIZE(in); i++)
		fx_expect(fx, fx->server.rx_cq, in[i], FX_RECEIVED, 8);
	KUNIT_EXPECT_MEMEQ(test, in[2], msg->msg_iov->iov_base, 8);
}

/* Posts @count receives, and as many sends with KFI_MORE. */
static void hold(struct fx *fx, int count)
{
	for (int i = 0; i < count; i++) {
		struct kfi_msg *msg = fx_msg(fx, NULL, 0, FX_CTX(i));

		FX_OK(fx->test, kfi_recvmsg(fx->server.ep, msg, KFI_MORE));
	}
	kfi_submit(fx->server.ep);
	for (int i = 0; i < count; i++) {
		struct kfi_msg *msg = fx_msg(fx, NULL, 0, FX_CTX(i));

		FX_OK(fx->test, kfi_sendmsg(fx->client.ep, msg, KFI_MORE));
	}
}

static void expect_released(struct fx *fx, int count)
{
	for (int i = 0; i < count; i++) {
		fx_expect(fx, fx->client.tx_cq, FX_CTX(i), FX_SENT, 0);
		fx_expect(fx, fx->server.rx_cq, FX_CTX(i), FX_RECEIVED, 0);
	}
}

static void list_starts_with_a_post_without_more(struct kunit *test)
{
	struct fx *fx = fx_pair(test);

	hold(fx, 3);
	FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, FX_CTX(3)));
	FX_OK(test, kfi_send(fx->client.ep, NULL, 0, NULL, 0, FX_CTX(3)));
	expect_released(fx, 4);
}

static void list_starts_when_submitted(struct kunit *test)
{
	struct fx *fx = fx_pair(test);

	hold(fx, 3);
	kfi_submit(fx->client.ep);
	expect_released(fx, 3);
}

static void list_starts_when_a_post_is_refused(struct kunit *test)
{
	struct fx *fx = fx_pair(test);

	hold(fx, 3);
	KUNIT_EXPECT_EQ(test, kfi_send(fx->client.ep, NULL, 1, NULL, 0, NULL), -EFAULT);
	expect_released(fx, 3);
}

static void list_starts_when_the_queue_is_full(struct kunit *test)
{
	struct fx *fx = fx_pair(test);

	hold(fx, fx->info->tx_attr->size);
	expect_released(fx, fx->info->tx_attr->size);
}

static void full_receive_queue_refuses(struct kunit *test)
{
	struct fx *fx = test->priv;

	fx_hints(test)->rx_attr->size = 3;
	fx_pair(test);
	for (int i = 0; i < 3; i++)
		FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, FX_CTX(i)));
	KUNIT_EXPECT_EQ(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, NULL), -EAGAIN);
	FX_OK(test, kfi_inject(fx->client.ep, NULL, 0, 0));
	fx_expect(fx, fx->server.rx_cq, FX_CTX(0), FX_RECEIVED, 0);
	KUNIT_EXPECT_EQ(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, NULL), 0);
}

static void full_transmit_queue_refuses(struct kunit *test)
{
	struct fx *fx = test->priv;

	fx_hints(test)->tx_attr->size = 3;
	fx_pair(test);
	for (int i = 0; i < 3; i++)
		FX_OK(test, kfi_send(fx->client.ep, NULL, 0, NULL, 0, FX_CTX(i)));
	KUNIT_EXPECT_EQ(test, kfi_send(fx->client.ep, NULL, 0, NULL, 0, NULL), -EAGAIN);
	post_receive(fx, 1);
	fx_expect(fx, fx->client.tx_cq, FX_CTX(0), FX_SENT, 0);
	KUNIT_EXPECT_EQ(test, kfi_send(fx->client.ep, NULL, 0, NULL, 0, NULL), 0);
}

static void bad_messages_are_refused_and_harm_nothing(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfi_msg *msg = fx_msg(fx, fx_zeroed(fx, 8), 8, NULL);
	size_t too_long = fx->info->ep_attr->max_msg_size + 1;
	struct kfid_ep *ep = fx->client.ep;

	KUNIT_EXPECT_EQ(test, kfi_sendmsg(ep, msg, KFI_PEEK), -KFI_EBADFLAGS);
	KUNIT_EXPECT_EQ(test, kfi_recvmsg(ep, msg, KFI_MULTI_RECV), -KFI_EBADFLAGS);
	KUNIT_EXPECT_EQ(test, kfi_send(ep, msg, too_long, NULL, 0, NULL), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, kfi_recv(ep, NULL, 8, NULL, 0, NULL), -EFAULT);
	KUNIT_EXPECT_EQ(test, kfi_inject(ep, NULL, 8, 0), -EFAULT);
	KUNIT_EXPECT_EQ(test, kfi_sendv(ep, NULL, NULL, 1, 0, NULL), -EINVAL);
	msg->type = 0;
	KUNIT_EXPECT_EQ(test, kfi_sendmsg(ep, msg, 0), -EINVAL);
	fx_exchange(fx, &fx->client, &fx->server);
	fx_exchange(fx, &fx->server, &fx->client);
}

static struct kunit_case cases[] = {
	FX_CASE(message_arrives_with_its_length),
	FX_CASE(empty_message_arrives),
	FX_CASE(receives_may_come_before_the_connection),
	FX_CASE(too_long_a_message_ends_the_connection),
	FX_CASE_WITH(message_waits_for_its_receive, retries),
	FX_CASE_WITH(waiting_for_a_receive_can_be_limited, retries),
	FX_CASE_WITHOUT(message_without_a_receive_ends_the_connection, retries),
	FX_CASE(inject_copies_and_reports_nothing),
	FX_CASE(inject_flag_copies_any_vector_and_reports),
	FX_CASE_WITH(cq_data_reaches_the_peer, cq_data),
	FX_CASE_WITHOUT(cq_data_is_refused_where_it_is_not_advertised, cq_data),
	FX_CASE(completion_levels_are_honoured_or_refused),
	FX_CASE(list_starts_with_a_post_without_more),
	FX_CASE(list_starts_when_submitted),
	FX_CASE(list_starts_when_a_post_is_refused),
	FX_CASE(list_starts_when_the_queue_is_full),
	FX_CASE(full_receive_queue_refuses),
	FX_CASE_WITH(full_transmit_queue_refuses, retries),
	FX_CASE(bad_messages_are_refused_and_harm_nothing),
	{}
};

FX_SUITE(kfi_api_msg, cases);
