// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* On iWARP, a message that comes just behind the acceptance arrives. */
#include "mpa.h"

/* A whole send in one frame (RFC 5040). */
struct send_frame {
	__be16 len;
	__be16 control;
	__be32 key, queue, sequence, offset;
	char payload[8];
	__be32 crc;
};

static const struct send_frame first_send = {
	.len = cpu_to_be16(offsetof(struct send_frame, crc) - sizeof(__be16)),
	.control = cpu_to_be16(0x4143),
	.sequence = cpu_to_be32(1),
	.payload = "at once",
};

/* To siw this is the same as a message that comes just behind its acceptance. */
static void send_before_the_accept(struct kunit *test, const char *listen_on, const char *dial)
{
	struct fx *fx = fx_open(test);
	struct sockaddr_storage *addr = &fx->pep_addr;
	char *in = fx_zeroed(fx, sizeof(first_send.payload));
	struct kfi_info *hints = fx_hints(test);
	struct socket *client;
	struct fx_event *request;

	hints->addr_format = KFI_SOCKADDR;
	FX_OK(test, kfi_getinfo(KFI_VERSION(1, 7), listen_on, "0", KFI_SOURCE, hints, &fx->info));
	fx_keep_info(fx, fx->info);
	fx_listen(fx);
	FX_OK(test, kfi_parse_addr(dial, ntohs(((struct sockaddr_in *)addr)->sin_port), addr));

	client = mpa_socket(test, addr->ss_family);
	request = mpa_request(fx, client);
	mpa_deliver(test, client, &first_send, sizeof(first_send));

	fx_endpoint(fx, &fx->server, request->info);
	FX_OK(test, kfi_enable(fx->server.ep));
	FX_OK(test, kfi_recv(fx->server.ep, in, sizeof(first_send.payload), NULL, 0, in));
	FX_OK(test, kfi_accept(fx->server.ep, NULL, 0));
	fx_expect_event(fx, fx->server.eq, &fx->server.ep->fid, KFI_CONNECTED);
	fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, sizeof(first_send.payload));
	KUNIT_EXPECT_STREQ(test, in, first_send.payload);
}

static void early_message_arrives_over_ipv4(struct kunit *test)
{
	const struct fx_row *row = test->param_value;

	send_before_the_accept(test, row->addr, row->addr);
}

static void early_message_arrives_over_ipv6(struct kunit *test)
{
	const struct fx_row *row = test->param_value;

	send_before_the_accept(test, row->addr6, row->addr6);
}

/* In the next three, the socket is bound to its interface. */
static void early_message_arrives_through_an_ipv4_wildcard(struct kunit *test)
{
	const struct fx_row *row = test->param_value;

	send_before_the_accept(test, "0.0.0.0", row->addr);
}

static void early_message_arrives_through_an_ipv6_wildcard(struct kunit *test)
{
	const struct fx_row *row = test->param_value;

	send_before_the_accept(test, "::", row->addr6);
}

static void early_message_arrives_at_a_link_local_address(struct kunit *test)
{
	struct fx *fx = test->priv;
	char addr[32];

	fx_use_spare_device(test);
	FX_OK(test, fx_shell("ip address add fe80::7/64 dev %s nodad", fx->row->netdev));
	snprintf(addr, sizeof(addr), "fe80::7%%%s", fx->row->netdev);
	send_before_the_accept(test, addr, addr);
}

static struct kunit_case cases[] = {
	FX_CASE_WITH(early_message_arrives_over_ipv4, siw),
	FX_CASE_WITH(early_message_arrives_over_ipv6, siw),
	FX_CASE_WITH(early_message_arrives_through_an_ipv4_wildcard, siw),
	FX_CASE_WITH(early_message_arrives_through_an_ipv6_wildcard, siw),
	FX_CASE_WITH(early_message_arrives_at_a_link_local_address, siw),
	{}
};

FX_SUITE(kfi_api_iwarp, cases);
