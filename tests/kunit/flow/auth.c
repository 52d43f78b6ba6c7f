// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Authentication: between two channels, and against raw peers that cheat. */
#include "exchange.h"

/* The manual's test vector, computed with Python's hmac module. */
static void mock_peer_matches_the_test_vector(struct kunit *test)
{
	struct rig rig = { .test = test };
	struct exchange x = { .rig = &rig, .seed = 0 };
	struct transcript *said = &x.said;
	char text[2 * MAC_SIZE + 1];

	said->request = hello_granting(2);
	said->request.features = cpu_to_le32(FEATURE_AUTH);
	said->challenge = (struct challenge){
		.prefix = { 'k', 'f', 'i', 'c', 1, 1, STATUS_CHALLENGE },
		.host = { [10] = 0xff, 0xff, 192, 0, 2, 1 },
		.port = htons(7420),
	};
	memset(said->challenge.ticket, 0x11, sizeof(said->challenge.ticket));
	memset(said->challenge.nonce, 0x22, sizeof(said->challenge.nonce));
	memset(said->challenge.instance, 0x33, sizeof(said->challenge.instance));
	memset(said->proof.nonce, 0x44, sizeof(said->proof.nonce));
	exchange_make_proof(&x);
	exchange_make_acceptance(&x, "kfi1 accept");

	snprintf(text, sizeof(text), "%8phN", said->proof.key_id);
	KUNIT_EXPECT_STREQ(test, &text[0], "1a1e37f9d41ece6b");
	snprintf(text, sizeof(text), "%16phN", said->proof.mac);
	KUNIT_EXPECT_STREQ(test, &text[0], "01dd1f6eef3ad74c3d434925be2237aa");
	snprintf(text, sizeof(text), "%16phN", said->acceptance.mac);
	KUNIT_EXPECT_STREQ(test, &text[0], "6bc22b35637fa9790c7ba0c237d991b4");
}

static void listener_agrees_with_the_mock_peer(struct kunit *test)
{
	struct exchange *x = exchange_open(test);
	struct transcript *said = &x->said;
	u8 mac[MAC_SIZE];

	exchange_get_challenge(x);
	KUNIT_EXPECT_EQ(test, x->rig->requests, 0);
	exchange_make_proof(x);
	KUNIT_ASSERT_EQ(test, exchange_send_proof(x), 0);
	said->acceptance = x->raw->acceptance;
	KUNIT_EXPECT_EQ(test, le32_to_cpu(said->acceptance.hello.features), FEATURE_AUTH);
	exchange_mac(test, KEY_SEED, "kfi1 accept", said,
		     offsetof(struct transcript, acceptance.mac), mac, sizeof(mac));
	KUNIT_EXPECT_MEMEQ(test, said->acceptance.mac, mac, sizeof(mac));
}

static int accept_with(struct exchange *x, struct end *end, const void *data, size_t len)
{
	raw_reply(x->raw, true, data, len);
	return kfi_channel_wait_connected(end->chan);
}

static int send_acceptance(struct exchange *x, struct end *end)
{
	return accept_with(x, end, &x->said.acceptance, sizeof(x->said.acceptance));
}

/* Has a channel with the right key go as far as its proof. */
static struct end *reach_proof(struct exchange *x)
{
	struct end *end = exchange_get_request(x, keyed(x->keyring, KEY_NAME));

	exchange_get_proof(x);
	return end;
}

static void channel_agrees_with_the_mock_listener(struct kunit *test)
{
	struct exchange *x = exchange_open(test);
	struct end *end = reach_proof(x);
	struct proof sent = x->said.proof;

	KUNIT_EXPECT_EQ(test, le32_to_cpu(x->said.request.features), FEATURE_AUTH);
	exchange_make_proof(x);
	KUNIT_EXPECT_MEMEQ(test, &sent, &x->said.proof, sizeof(sent));
	exchange_make_acceptance(x, "kfi1 accept");
	KUNIT_EXPECT_EQ(test, send_acceptance(x, end), 0);
}

static void keyed_channels_carry_messages_and_data(struct kunit *test)
{
	struct exchange *x = exchange_open(test);
	struct kfi_channel_attr client = keyed(test_keyring(test, "Mine", KEY_SEED), "mINE");
	struct kfi_channel_attr server = small(2);
	struct rig *rig = x->rig;
	struct pair pair;
	size_t len;

	client.data = "thirty-two bytes of the client's";
	client.data_len = KFI_CHANNEL_DATA_MAX;
	server.data = "thirty-two bytes of the server's";
	server.data_len = KFI_CHANNEL_DATA_MAX;
	pair = rig_pair(rig, client, server);
	rig_exchange(rig, pair, 10);

	KUNIT_EXPECT_EQ(test, rig->requests, 1);
	KUNIT_EXPECT_MEMEQ(test, rig->request_data, client.data, client.data_len);
	KUNIT_EXPECT_MEMEQ(test, kfi_channel_peer_data(pair.client->chan, &len), server.data,
			   server.data_len);
	KUNIT_EXPECT_STREQ(test, end_status(pair.client).key, "Mine");
	KUNIT_EXPECT_STREQ(test, end_status(pair.server).key, KEY_NAME);
	KUNIT_EXPECT_FALSE(test, end_status(pair.server).encrypted);
	KUNIT_EXPECT_EQ(test, rig_faults(rig, KFI_FAULT_CONNECT), 0);
	KUNIT_EXPECT_EQ(test, rig_faults(rig, KFI_FAULT_AUTH), 0);
}

static int dial(struct rig *rig, struct kfi_channel_attr attr)
{
	struct end *end = rig_dial(rig, rig->route, attr);
	int ret = kfi_channel_wait_connected(end->chan);

	end_close(end);
	return ret;
}

static void wrong_key_is_refused(struct kunit *test)
{
	struct exchange *x = exchange_open(test);
	struct end *end;

	KUNIT_EXPECT_EQ(test, dial(x->rig, keyed(test_keyring(test, KEY_NAME, 1), KEY_NAME)),
			-EKEYREJECTED);
	/* Both sides are on this NIC. */
	KUNIT_EXPECT_EQ(test, rig_faults(x->rig, KFI_FAULT_AUTH), 2);

	/* The id of the right key is no secret. */
	exchange_get_challenge(x);
	exchange_make_proof(x);
	exchange_mac(test, 1, "kfi1 connect", &x->said, offsetof(struct transcript, proof.mac),
		     x->said.proof.mac, MAC_SIZE);
	KUNIT_EXPECT_EQ(test, exchange_send_proof(x), STATUS_BAD_KEY);
	KUNIT_EXPECT_EQ(test, x->rig->requests, 0);

	end = reach_proof(x);
	x->seed = 1;
	exchange_make_acceptance(x, "kfi1 accept");
	KUNIT_EXPECT_EQ(test, send_acceptance(x, end), -EBADE);
	KUNIT_EXPECT_FALSE(test, end->connected);
}

static void no_key_is_refused(struct kunit *test)
{
	struct exchange *x = exchange_open(test);

	KUNIT_EXPECT_EQ(test, dial(x->rig, small(2)), -ENOKEY);
	rig_listen(x->rig, NULL);
	KUNIT_EXPECT_EQ(test, dial(x->rig, keyed(x->keyring, KEY_NAME)), -EKEYREJECTED);
	KUNIT_EXPECT_EQ(test, x->rig->requests, 0);
	KUNIT_EXPECT_EQ(test, rig_faults(x->rig, KFI_FAULT_AUTH), 4);
}

static int try_connect(struct rig *rig, struct kfi_channel_attr attr)
{
	struct end *end = end_alloc(&attr);
	int ret;

	KUNIT_ASSERT_NOT_NULL(rig->test, end);
	ret = kfi_channel_connect(rig->domain, rig->route, &attr, &end->chan);
	end_close(end);
	kfree(end);
	return ret;
}

static void what_cannot_be_had_is_refused_at_once(struct kunit *test)
{
	struct exchange *x = exchange_open(test);
	struct kfi_channel_attr attr = keyed(x->keyring, NULL);
	struct hello hello = hello_granting(1);
	struct rig *rig = x->rig;

	KUNIT_EXPECT_EQ(test, try_connect(rig, keyed(x->keyring, "absent")), -ENOKEY);
	KUNIT_EXPECT_EQ(test, try_connect(rig, keyed(x->keyring, "")), -ENOKEY);
	KUNIT_EXPECT_EQ(test, try_connect(rig, keyed(x->keyring, "=")), -ENOKEY);
	KUNIT_EXPECT_EQ(test, try_connect(rig, keyed(NULL, KEY_NAME)), -ENOKEY);
	attr.tls = true;
	KUNIT_EXPECT_EQ(test, try_connect(rig, attr), -EINVAL);

	if (kfi_fabric_has_tls(rig->fabric)) {
		rig_listen(rig, &(struct kfi_listener_auth){ .keyring = x->keyring, .tls = true });
		KUNIT_EXPECT_EQ(test, dial(rig, keyed(x->keyring, KEY_NAME)), -EPROTOTYPE);
		return;
	}
	attr.key = KEY_NAME;
	KUNIT_EXPECT_EQ(test, try_connect(rig, attr), -ENOPROTOOPT);
	hello.features = cpu_to_le32(FEATURE_AUTH | FEATURE_TLS);
	KUNIT_EXPECT_EQ(test, exchange_send(x, &hello, HELLO_SIZE), STATUS_NO_TLS);
}

static void replayed_proof_is_refused(struct kunit *test)
{
	struct exchange *x = exchange_open(test);

	exchange_get_challenge(x);
	exchange_make_proof(x);
	KUNIT_ASSERT_EQ(test, exchange_send_proof(x), 0);
	KUNIT_EXPECT_EQ(test, exchange_send_proof(x), STATUS_STALE);

	/* The whole exchange again; then with the one change that takes no key. */
	exchange_get_challenge(x);
	KUNIT_EXPECT_EQ(test, exchange_send_proof(x), STATUS_STALE);
	memcpy(x->said.proof.ticket, x->said.challenge.ticket, sizeof(x->said.proof.ticket));
	KUNIT_EXPECT_EQ(test, exchange_send_proof(x), STATUS_BAD_KEY);

	/* A challenge allows one guess. */
	exchange_make_proof(x);
	KUNIT_EXPECT_EQ(test, exchange_send_proof(x), STATUS_STALE);
	KUNIT_EXPECT_EQ(test, x->rig->requests, 1);
	KUNIT_EXPECT_EQ(test, rig_faults(x->rig, KFI_FAULT_AUTH), 4);
}

static void replayed_acceptance_is_refused(struct kunit *test)
{
	struct exchange *x = exchange_open(test);
	struct end *end = reach_proof(x);
	struct challenge recorded = x->said.challenge;

	exchange_make_acceptance(x, "kfi1 accept");
	KUNIT_ASSERT_EQ(test, send_acceptance(x, end), 0);

	end = exchange_get_request(x, keyed(x->keyring, KEY_NAME));
	x->said.challenge = recorded;
	exchange_get_proof(x);
	KUNIT_EXPECT_EQ(test, send_acceptance(x, end), -EBADE);
}

static void reflected_mac_is_refused(struct kunit *test)
{
	struct exchange *x = exchange_open(test);
	struct end *end = reach_proof(x);

	exchange_make_acceptance(x, "kfi1 accept");
	memcpy(x->said.acceptance.mac, x->said.proof.mac, MAC_SIZE);
	KUNIT_EXPECT_EQ(test, send_acceptance(x, end), -EBADE);

	/* Even the right key does not serve in the other side's role. */
	end = reach_proof(x);
	exchange_make_acceptance(x, "kfi1 connect");
	KUNIT_EXPECT_EQ(test, send_acceptance(x, end), -EBADE);

	exchange_get_challenge(x);
	exchange_make_proof(x);
	exchange_mac(test, KEY_SEED, "kfi1 accept", &x->said,
		     offsetof(struct transcript, proof.mac), x->said.proof.mac, MAC_SIZE);
	KUNIT_EXPECT_EQ(test, exchange_send_proof(x), STATUS_BAD_KEY);
	KUNIT_EXPECT_EQ(test, x->rig->requests, 0);
}

/* A listener without the key would have the channel answer its own machine's challenge. */
static void reflected_challenge_is_refused(struct kunit *test)
{
	struct exchange *x = exchange_open(test);
	struct kfi_channel_attr attr = keyed(x->keyring, KEY_NAME);
	struct raw *relay = raw_open(x->rig);
	struct end *end;

	for (int forwarded = 0; forwarded <= 1; forwarded++) {
		attr.forwarded = forwarded;
		end = exchange_get_request(x, attr);
		KUNIT_ASSERT_EQ(test, raw_connect(relay, &x->said.request, HELLO_SIZE),
				-ECONNREFUSED);
		KUNIT_ASSERT_EQ(test, relay->peer.status, STATUS_CHALLENGE);
		raw_reply(x->raw, false, &relay->peer, sizeof(struct challenge));
		KUNIT_EXPECT_EQ(test, kfi_channel_wait_connected(end->chan), -EREMCHG);
	}
	KUNIT_EXPECT_EQ(test, x->rig->requests, 0);
}

static void listener_elsewhere_must_be_expected(struct kunit *test)
{
	struct exchange *x = exchange_open(test);
	struct kfi_channel_attr attr = keyed(x->keyring, KEY_NAME);
	struct end *end;

	attr.tls = kfi_fabric_has_tls(x->rig->fabric);
	end = exchange_get_request(x, attr);
	x->said.challenge.host[15]++;
	raw_reply(x->raw, false, &x->said.challenge, sizeof(x->said.challenge));
	KUNIT_EXPECT_EQ(test, kfi_channel_wait_connected(end->chan), -EREMCHG);

	attr.tls = false;
	attr.forwarded = true;
	end = exchange_get_request(x, attr);
	x->said.challenge.host[15]++;
	exchange_get_proof(x);
	exchange_make_acceptance(x, "kfi1 accept");
	KUNIT_EXPECT_EQ(test, send_acceptance(x, end), 0);
}

static void stripped_request_is_refused(struct kunit *test)
{
	const struct hello stripped = hello_granting(2);
	struct exchange *x = exchange_open(test);

	/* A version without keys takes this for -EACCES. */
	KUNIT_EXPECT_EQ(test, exchange_send(x, &stripped, HELLO_SIZE), STATUS_DENIED);
	KUNIT_EXPECT_EQ(test, le32_to_cpu(x->raw->peer.features), FEATURE_AUTH);

	/* The peer had asked for TLS as well. */
	exchange_get_challenge(x);
	x->said.request.features |= cpu_to_le32(FEATURE_TLS);
	exchange_make_proof(x);
	KUNIT_EXPECT_EQ(test, exchange_send_proof(x), STATUS_BAD_KEY);
	KUNIT_EXPECT_EQ(test, x->rig->requests, 0);
}

static void stripped_answer_is_refused(struct kunit *test)
{
	struct exchange *x = exchange_open(test);
	struct hello stripped = hello_granting(2);
	struct end *end;

	end = exchange_get_request(x, keyed(x->keyring, KEY_NAME));
	KUNIT_EXPECT_EQ(test, accept_with(x, end, &stripped, HELLO_SIZE), -EBADR);
	KUNIT_EXPECT_FALSE(test, end->connected);

	end = reach_proof(x);
	KUNIT_EXPECT_EQ(test, accept_with(x, end, &stripped, HELLO_SIZE), -EBADE);

	end = reach_proof(x);
	exchange_make_acceptance(x, "kfi1 accept");
	x->said.acceptance.hello.features = 0;
	KUNIT_EXPECT_EQ(test, send_acceptance(x, end), -EBADE);

	/* What a disk or RDM of the first release says to the probe's unreserved port. */
	stripped.status = STATUS_DENIED;
	end = raw_answer(x->raw, keyed(x->keyring, KEY_NAME), false, &stripped, HELLO_SIZE);
	KUNIT_EXPECT_EQ(test, kfi_channel_wait_connected(end->chan), -EBADR);
}

static void keys_come_and_go_while_it_listens(struct kunit *test)
{
	struct exchange *x = exchange_open(test);
	struct kfi_channel_attr second = keyed(test_keyring(test, "second", 2), "second");
	struct rig *rig = x->rig;
	struct key *key;
	struct pair pair;

	KUNIT_EXPECT_EQ(test, dial(rig, second), -EKEYREJECTED);
	key = test_key_add(test, x->keyring, "second", 2);
	pair = rig_pair(rig, second, small(2));
	KUNIT_EXPECT_STREQ(test, end_status(pair.server).key, "second");

	KUNIT_ASSERT_EQ(test, key_unlink(x->keyring, key), 0);
	KUNIT_EXPECT_EQ(test, dial(rig, second), -EKEYREJECTED);
	rig_exchange(rig, pair, 4);

	key_revoke(test_key_add(test, x->keyring, "second", 2));
	KUNIT_EXPECT_EQ(test, dial(rig, second), -EKEYREJECTED);
	KUNIT_EXPECT_EQ(test, dial(rig, keyed(x->keyring, KEY_NAME)), 0);
}

static void unfinished_exchange_ends_like_any_attempt(struct kunit *test)
{
	struct exchange *x = exchange_open(test);
	struct kfi_channel_attr attr = keyed(x->keyring, KEY_NAME);
	struct end *end = exchange_get_request(x, attr);

	kfi_channel_shutdown(end->chan);
	KUNIT_EXPECT_EQ(test, kfi_channel_wait_connected(end->chan), -ESHUTDOWN);
	/* The challenge comes too late to start anything. */
	raw_reply(x->raw, false, &x->said.challenge, sizeof(x->said.challenge));
	end_close(end);

	end_close(exchange_get_request(x, attr));
	raw_reply(x->raw, false, NULL, 0);
	end_close(reach_proof(x));
	raw_reply(x->raw, false, NULL, 0);

	attr.connect_timeout_ms = SCALED(5000, 1000);
	end = exchange_get_request(x, attr);
	KUNIT_EXPECT_EQ(test, kfi_channel_wait_connected(end->chan), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, rig_faults(x->rig, KFI_FAULT_CONNECT), 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(mock_peer_matches_the_test_vector),
	TRANSPORT_CASE(listener_agrees_with_the_mock_peer),
	TRANSPORT_CASE(channel_agrees_with_the_mock_listener),
	TRANSPORT_CASE(keyed_channels_carry_messages_and_data),
	TRANSPORT_CASE(wrong_key_is_refused),
	TRANSPORT_CASE(no_key_is_refused),
	TRANSPORT_CASE(what_cannot_be_had_is_refused_at_once),
	TRANSPORT_CASE(replayed_proof_is_refused),
	TRANSPORT_CASE(replayed_acceptance_is_refused),
	TRANSPORT_CASE(reflected_mac_is_refused),
	TRANSPORT_CASE(reflected_challenge_is_refused),
	TRANSPORT_CASE(listener_elsewhere_must_be_expected),
	TRANSPORT_CASE(stripped_request_is_refused),
	TRANSPORT_CASE(stripped_answer_is_refused),
	TRANSPORT_CASE(keys_come_and_go_while_it_listens),
	TRANSPORT_CASE(unfinished_exchange_ends_like_any_attempt),
	{}
};

static struct kunit_suite suite = { .name = "flow_auth", .test_cases = cases };
kunit_test_suite(suite);
