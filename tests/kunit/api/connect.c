// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connecting, accepting and rejecting, with addresses and connection data. */
#include "fixture.h"

/* Below the ephemeral ports, so that nobody has them. */
#define CLOSED_PORT	9
#define CHOSEN_PORT	999
#define DEADLINE_MS	200

static struct sockaddr_storage *address(struct fx *fx, const char *host, u16 port)
{
	struct sockaddr_storage *addr = fx_zeroed(fx, sizeof(*addr));

	FX_OK(fx->test, kfi_parse_addr(host, port, addr));
	return addr;
}

static void expect_peers(struct fx *fx, struct kfid *named, struct kfid_ep *other)
{
	struct sockaddr_storage name = {}, peer = {};
	size_t name_len = sizeof(name), peer_len = sizeof(peer);

	FX_OK(fx->test, kfi_getname(named, &name, &name_len));
	FX_OK(fx->test, kfi_getpeer(other, &peer, &peer_len));
	KUNIT_EXPECT_EQ(fx->test, name_len, fx->info->src_addrlen);
	KUNIT_EXPECT_EQ(fx->test, peer_len, name_len);
	KUNIT_EXPECT_MEMEQ(fx->test, &name, &peer, name_len);
	KUNIT_EXPECT_NE(fx->test, ntohs(((struct sockaddr_in *)&name)->sin_port), 0);
}

static void check_connection(struct fx *fx)
{
	expect_peers(fx, &fx->pep->fid, fx->client.ep);
	expect_peers(fx, &fx->server.ep->fid, fx->client.ep);
	expect_peers(fx, &fx->client.ep->fid, fx->server.ep);
	fx_exchange(fx, &fx->client, &fx->server);
	fx_exchange(fx, &fx->server, &fx->client);
	KUNIT_EXPECT_TRUE(fx->test, fx_eq_is_empty(fx->client.eq));
	KUNIT_EXPECT_TRUE(fx->test, fx_eq_is_empty(fx->server.eq));
}

static void connects_over_ipv4(struct kunit *test)
{
	check_connection(fx_pair(test));
}

static void connects_over_ipv6(struct kunit *test)
{
	fx_hints(test)->addr_format = KFI_SOCKADDR_IN6;
	check_connection(fx_pair(test));
}

static void request_describes_the_connection(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_info *info = fx_request(fx, &fx->client, NULL, 0)->info;

	KUNIT_ASSERT_NOT_NULL(test, info);
	KUNIT_EXPECT_EQ(test, info->handle->fclass, KFI_CLASS_CONNREQ);
	KUNIT_EXPECT_STREQ(test, info->domain_attr->name, fx->row->device);
	KUNIT_EXPECT_PTR_EQ(test, info->fabric_attr->fabric, fx->fabric);
	KUNIT_EXPECT_EQ(test, info->tx_attr->size, fx->info->tx_attr->size);
	KUNIT_EXPECT_MEMEQ(test, info->src_addr, &fx->pep_addr, sizeof(struct sockaddr_in));
	KUNIT_EXPECT_EQ(test, info->dest_addrlen, sizeof(struct sockaddr_in));
}

static void peer_may_come_from_the_info(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_info *info;
	char node[32];

	fx_listen(fx);
	snprintf(node, sizeof(node), "%pISpc", &fx->pep_addr);
	FX_OK(test, kfi_getinfo(0, node, NULL, 0, fx->hints, &info));
	fx_endpoint(fx, &fx->client, fx_keep_info(fx, info));
	FX_OK(test, kfi_connect(fx->client.ep, NULL, NULL, 0));
	fx_expect_event(fx, fx->pep_eq, &fx->pep->fid, KFI_CONNREQ);
}

static void local_address_can_be_chosen(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct sockaddr_storage *chosen = address(fx, fx->row->addr, CHOSEN_PORT);
	struct kfid *fid = &fx_endpoint(fx, &fx->client, fx->info)->fid;
	size_t len = sizeof(struct sockaddr_in);

	KUNIT_EXPECT_EQ(test, kfi_setname(fid, chosen, len - 1), -EINVAL);
	FX_OK(test, kfi_setname(fid, chosen, len));
	KUNIT_EXPECT_MEMEQ(test, fx_request(fx, &fx->client, NULL, 0)->info->dest_addr, chosen,
			   len);
	KUNIT_EXPECT_EQ(test, kfi_setname(fid, chosen, len), -KFI_EOPBADSTATE);
}

static void names_need_room_and_a_peer(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);
	sa_family_t family;
	size_t len = sizeof(family);

	KUNIT_EXPECT_EQ(test, kfi_getpeer(ep, &family, &len), -ENOTCONN);
	KUNIT_EXPECT_EQ(test, kfi_getname(&ep->fid, &family, &len), -KFI_ETOOSMALL);
	KUNIT_EXPECT_EQ(test, len, sizeof(struct sockaddr_in));
	KUNIT_EXPECT_EQ(test, family, AF_INET);
}

static void expect_data(struct fx *fx, const struct fx_event *event, const void *data,
			size_t len)
{
	KUNIT_ASSERT_GE(fx->test, event->len, len);
	KUNIT_EXPECT_MEMEQ(fx->test, event->data, data, len);
	KUNIT_EXPECT_NULL(fx->test, memchr_inv(event->data + len, 0, event->len - len));
}

static void connect_and_accept_carry_data(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	const size_t asks[] = { 0, 1, fx->limits->connect_data_size };
	const size_t answers[] = { 0, 1, fx->limits->accept_data_size };
	void *ask = fx_random(fx, 256), *answer = fx_random(fx, 256);
	struct fx_event *event;

	for (int i = 0; i < ARRAY_SIZE(asks); i++) {
		struct fx_end client = fx->client, server = fx->server;

		event = fx_request(fx, &client, ask, asks[i]);
		expect_data(fx, event, ask, asks[i]);
		FX_OK(test, kfi_accept(fx_endpoint(fx, &server, event->info), answer, answers[i]));
		event = fx_expect_event(fx, client.eq, &client.ep->fid, KFI_CONNECTED);
		expect_data(fx, event, answer, answers[i]);
		KUNIT_EXPECT_NULL(test, event->info);
		fx_expect_event(fx, server.eq, &server.ep->fid, KFI_CONNECTED);
	}
}

static void rejection_carries_data(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	const size_t sizes[] = { 0, 1, fx->limits->reject_data_size };
	void *data = fx_random(fx, 256);
	struct fx_event *event;

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct fx_end client = fx->client;

		event = fx_request(fx, &client, NULL, 0);
		FX_OK(test, kfi_reject(fx->pep, event->info->handle, data, sizes[i]));
		event = fx_expect_error_event(fx, client.eq, &client.ep->fid, ECONNREFUSED);
		expect_data(fx, event, data, sizes[i]);
		KUNIT_EXPECT_PTR_EQ(test, event->context, &client);
		KUNIT_EXPECT_EQ(test, kfi_shutdown_cause(client.ep), -ECONNREFUSED);
		KUNIT_EXPECT_TRUE(test, fx_eq_is_empty(client.eq));
	}
}

static void too_much_data_is_refused_and_harms_nothing(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	const struct kfi_limits *limits = fx->limits;
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);
	void *data = fx_random(fx, 512);
	struct kfi_info *info;

	fx_listen(fx);
	KUNIT_ASSERT_EQ(test, kfi_connect(ep, &fx->pep_addr, data, limits->connect_data_size + 1),
			-EMSGSIZE);
	info = fx_request(fx, &fx->client, NULL, 0)->info;
	KUNIT_ASSERT_EQ(test, kfi_reject(fx->pep, info->handle, data, limits->reject_data_size + 1),
			-EMSGSIZE);
	ep = fx_endpoint(fx, &fx->server, info);
	KUNIT_ASSERT_EQ(test, kfi_accept(ep, data, limits->accept_data_size + 1), -EMSGSIZE);
	fx_accept(fx, &fx->client, &fx->server);
}

static void data_size_option_holds_for_every_call(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);
	const struct fx_row *row = fx->row;
	size_t least = min3(row->connect_data_size, row->accept_data_size, row->reject_data_size);

	fx_listen(fx);
	KUNIT_EXPECT_EQ(test, fx_getopt(fx, &ep->fid, KFI_OPT_CM_DATA_SIZE), least);
	KUNIT_EXPECT_EQ(test, fx_getopt(fx, &fx->pep->fid, KFI_OPT_CM_DATA_SIZE), least);
}

static void closed_port_refuses(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);
	struct fx_event *event;
	char text[8];

	FX_OK(test, kfi_enable(ep));
	FX_OK(test, kfi_recv(ep, NULL, 0, NULL, 0, FX_CTX(1)));
	FX_OK(test, kfi_connect(ep, address(fx, fx->row->addr, CLOSED_PORT), NULL, 0));
	event = fx_expect_error_event(fx, fx->client.eq, &ep->fid, ECONNREFUSED);
	KUNIT_EXPECT_EQ(test, event->len, 0);
	KUNIT_EXPECT_EQ(test, strlen(kfi_eq_strerror(fx->client.eq, event->prov_errno, NULL, text,
						     sizeof(text))), sizeof(text) - 1);
	fx_expect_error(fx, fx->client.rx_cq, FX_CTX(1), FX_RECEIVED, ECANCELED);
}

static void expect_time_out(struct fx *fx, const struct sockaddr_storage *peer)
{
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);
	unsigned long start = jiffies;

	fx_setopt(fx, ep, KFI_OPT_CONNECT_TIMEOUT, DEADLINE_MS);
	FX_OK(fx->test, kfi_connect(ep, peer, NULL, 0));
	fx_expect_error_event(fx, fx->client.eq, &ep->fid, ETIMEDOUT);
	KUNIT_EXPECT_GE(fx->test, jiffies_to_msecs(jiffies - start), DEADLINE_MS);
}

static void unanswered_request_times_out(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	fx_listen(fx);
	expect_time_out(fx, &fx->pep_addr);
}

static void silent_host_times_out(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	expect_time_out(fx, address(fx, fx->row->vacant_addr, CLOSED_PORT));
}

static void late_accept_does_not_connect(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct fx_event *event = fx_request(fx, &fx->client, NULL, 0);
	struct kfid_ep *ep = fx_endpoint(fx, &fx->server, event->info);

	FX_OK(test, fx_close(fx, &fx->client.ep->fid));
	fx_setopt(fx, ep, KFI_OPT_CONNECT_TIMEOUT, DEADLINE_MS);
	/* The news of the close may come before the accept, in it, or after it. */
	if (!kfi_accept(ep, NULL, 0)) {
		event = fx_next_event(fx, fx->server.eq);
		if (!event->err)
			fx_expect_ended(fx, &fx->server);
	}
	KUNIT_EXPECT_LT(test, kfi_shutdown_cause(ep), 0);
}

static struct kfid_ep *start_connecting(struct fx *fx, u8 mark)
{
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);

	FX_OK(fx->test, kfi_connect(ep, &fx->pep_addr, &mark, 1));
	return ep;
}

static void listener_outlives_attempts_that_are_closed(struct kunit *test)
{
	enum { ABANDONED = 1, AWAITED };
	struct fx *fx = fx_open(test);
	struct fx_event *event;
	struct kfid_ep *ep;
	int round;

	fx_listen(fx);
	for (round = 0; round < FX_SCALED(10, 300); round++) {
		ep = start_connecting(fx, ABANDONED);
		fsleep(fx_below(fx, FX_SCALED(50000, 3000)));
		FX_OK(test, fx_close(fx, &ep->fid));

		ep = start_connecting(fx, AWAITED);
		do {
			event = fx_expect_event(fx, fx->pep_eq, &fx->pep->fid, KFI_CONNREQ);
			FX_OK(test, kfi_reject(fx->pep, event->info->handle, NULL, 0));
		} while (event->data[0] != AWAITED);
		fx_expect_error_event(fx, fx->client.eq, &ep->fid, ECONNREFUSED);
		FX_OK(test, fx_close(fx, &ep->fid));
	}
}

static void bad_peers_are_refused_at_the_call(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);
	const struct sockaddr_storage local = { .ss_family = AF_UNIX };

	KUNIT_EXPECT_EQ(test, kfi_connect(ep, NULL, NULL, 0), -EDESTADDRREQ);
	KUNIT_EXPECT_EQ(test, kfi_connect(ep, &local, NULL, 0), -EAFNOSUPPORT);
	KUNIT_EXPECT_EQ(test, kfi_connect(ep, address(fx, "0.0.0.0", 7), NULL, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_connect(ep, address(fx, fx->row->addr, 0), NULL, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_connect(ep, address(fx, "2001:db8:99::1", 7), NULL, 0),
			-ENETUNREACH);
	fx_connect(fx, &fx->client, &fx->server);
}

static void calls_out_of_order_are_refused(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *client = fx_endpoint(fx, &fx->client, fx->info), *server;
	size_t one = 1;

	KUNIT_EXPECT_EQ(test, kfi_accept(client, NULL, 0), -KFI_EOPBADSTATE);
	server = fx_endpoint(fx, &fx->server, fx_request(fx, &fx->client, NULL, 0)->info);
	KUNIT_EXPECT_EQ(test, kfi_connect(client, &fx->pep_addr, NULL, 0), -EALREADY);
	KUNIT_EXPECT_EQ(test, kfi_connect(server, &fx->pep_addr, NULL, 0), -KFI_EOPBADSTATE);
	KUNIT_EXPECT_EQ(test, kfi_setopt(&client->fid, KFI_OPT_ENDPOINT, KFI_OPT_RNR_RETRY, &one,
					 sizeof(one)), -KFI_EOPBADSTATE);
	fx_accept(fx, &fx->client, &fx->server);
	KUNIT_EXPECT_EQ(test, kfi_connect(client, &fx->pep_addr, NULL, 0), -EISCONN);
	KUNIT_EXPECT_EQ(test, kfi_accept(server, NULL, 0), -EISCONN);
}

static void resolving_is_reported_on_request(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);

	fx_setopt(fx, ep, KFI_OPT_RESOLVE_EVENTS, 1);
	fx_endpoint(fx, &fx->server, fx_request(fx, &fx->client, NULL, 0)->info);
	fx_expect_event(fx, fx->client.eq, &ep->fid, KFI_ADDR_RESOLVED);
	fx_expect_event(fx, fx->client.eq, &ep->fid, KFI_ROUTE_RESOLVED);
	fx_accept(fx, &fx->client, &fx->server);
}

static struct kunit_case cases[] = {
	FX_CASE(connects_over_ipv4),
	FX_CASE_WITH(connects_over_ipv6, lab),
	FX_CASE(request_describes_the_connection),
	FX_CASE(peer_may_come_from_the_info),
	FX_CASE(local_address_can_be_chosen),
	FX_CASE(names_need_room_and_a_peer),
	FX_CASE(connect_and_accept_carry_data),
	FX_CASE(rejection_carries_data),
	FX_CASE(too_much_data_is_refused_and_harms_nothing),
	FX_CASE(data_size_option_holds_for_every_call),
	FX_CASE(closed_port_refuses),
	FX_CASE(unanswered_request_times_out),
	FX_CASE_WITH(silent_host_times_out, lab),
	FX_CASE(late_accept_does_not_connect),
	FX_CASE(listener_outlives_attempts_that_are_closed),
	FX_CASE(bad_peers_are_refused_at_the_call),
	FX_CASE(calls_out_of_order_are_refused),
	FX_CASE(resolving_is_reported_on_request),
	{}
};

FX_SUITE(kfi_api_connect, cases);
