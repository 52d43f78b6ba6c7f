// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Hellos that are wrong, or from a later version, at either side. */

#include "rig.h"

/* One byte of a good hello replaced. */
struct flaw {
	const char *name;
	size_t offset;
	u8 value;
};

#define AT(member) offsetof(struct ktcp_hello, member)

static const struct flaw bad_requests[] = {
	{ "magic", AT(magic), 'k' },
	{ "type 0", AT(type), 0 },
	{ "an answer", AT(type), KTCP_ACCEPT },
	{ "too much data", AT(len) + 1, 2 },
};

KUNIT_ARRAY_PARAM_DESC(bad_request, bad_requests, name);

static const struct flaw bad_answers[] = {
	{ "magic", AT(magic), 'k' },
	{ "a request", AT(type), KTCP_REQUEST },
	{ "too much data", AT(len) + 1, 2 },
	{ "no single version", AT(max_version), KTCP_VERSION + 1 },
	{ "a feature not offered", AT(features), 1 },
};

KUNIT_ARRAY_PARAM_DESC(bad_answer, bad_answers, name);

static void send_flawed(struct kunit *test, struct socket *sock, enum ktcp_hello_type type)
{
	const struct flaw *flaw = test->param_value;
	struct ktcp_hello hello = hello_of(type);

	((u8 *)&hello)[flaw->offset] = flaw->value;
	KUNIT_ASSERT_TRUE(test, peer_try_write(sock, &hello, sizeof(hello)));
}

static void bad_request_is_dropped_and_counted(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	u64 before = rig_counter(rig, "bad_hellos");
	struct socket *sock = rig_connect(rig, 0);
	struct link next;

	send_flawed(test, sock, KTCP_REQUEST);
	peer_expect_disconnect(test, sock);
	KUNIT_EXPECT_EQ(test, rig_counter(rig, "bad_hellos"), before + 1);
	KUNIT_EXPECT_TRUE(test, fx_eq_is_empty(rig->fx->pep_eq));
	link_dial(rig, &next, 0);
}

static void bad_answer_fails_the_connect(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	u64 before = rig_counter(rig, "bad_hellos");
	struct fx_end *client = &rig->fx->client;
	struct socket *listener, *sock;
	struct ktcp_hello request;
	struct sockaddr_in addr;

	listener = peer_listen(test, &addr);
	FX_OK(test, kfi_connect(fx_endpoint(rig->fx, client, rig->fx->info), &addr, NULL, 0));
	sock = peer_accept(test, listener);
	KUNIT_ASSERT_TRUE(test, peer_try_read(sock, &request, sizeof(request)));
	send_flawed(test, sock, KTCP_ACCEPT);
	fx_expect_error_event(rig->fx, client->eq, &client->ep->fid, EPROTO);
	KUNIT_EXPECT_EQ(test, rig_counter(rig, "bad_hellos"), before + 1);
}

static struct socket *offer_versions(struct rig *rig, u8 min, u8 max)
{
	struct socket *sock = rig_connect(rig, 0);
	struct ktcp_hello hello = hello_of(KTCP_REQUEST);

	hello.min_version = min;
	hello.max_version = max;
	hello.features = cpu_to_le32(U32_MAX);
	KUNIT_ASSERT_TRUE(rig->test, peer_try_write(sock, &hello, sizeof(hello)));
	return sock;
}

static void later_peer_gets_terms_or_the_reason(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct ktcp_hello answer;
	struct socket *sock;
	struct link link;

	sock = offer_versions(rig, KTCP_VERSION + 1, KTCP_VERSION + 2);
	KUNIT_ASSERT_TRUE(test, peer_try_read(sock, &answer, sizeof(answer)));
	KUNIT_EXPECT_EQ(test, answer.type, KTCP_REJECT);
	KUNIT_EXPECT_EQ(test, answer.reason, KTCP_BAD_VERSION);
	KUNIT_EXPECT_EQ(test, answer.max_version, KTCP_VERSION);
	KUNIT_EXPECT_TRUE(test, fx_eq_is_empty(rig->fx->pep_eq));

	sock = offer_versions(rig, KTCP_VERSION, KTCP_VERSION + 2);
	link_accept(rig, &link);
	KUNIT_ASSERT_TRUE(test, peer_try_read(sock, &answer, sizeof(answer)));
	KUNIT_EXPECT_EQ(test, answer.type, KTCP_ACCEPT);
	KUNIT_EXPECT_EQ(test, answer.max_version, KTCP_VERSION);
	KUNIT_EXPECT_EQ(test, le32_to_cpu(answer.features), 0);
}

static struct kunit_case hello_cases[] = {
	KUNIT_CASE_PARAM(bad_request_is_dropped_and_counted, bad_request_gen_params),
	KUNIT_CASE_PARAM(bad_answer_fails_the_connect, bad_answer_gen_params),
	KUNIT_CASE(later_peer_gets_terms_or_the_reason),
	{}
};

FX_SUITE(kfi_tcp_hellos, hello_cases);
