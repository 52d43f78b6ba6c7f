// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A channel's life: connecting, being refused, keep-alive and shutdown. */
#include "raw.h"

static const u8 private_data[KFI_CHANNEL_DATA_MAX + 1] = "abcdefghijklmnopqrstuvwxyz012345";

static void expect_private_data(struct kunit *test, const u8 *data, size_t len, size_t wanted)
{
	KUNIT_ASSERT_EQ(test, len, wanted);
	KUNIT_EXPECT_MEMEQ(test, data, private_data, len);
	KUNIT_EXPECT_NULL(test, memchr_inv(data + len, 0, KFI_CHANNEL_DATA_MAX - len));
}

static void expect_peer_data(struct kunit *test, struct end *end, size_t wanted)
{
	size_t len;
	const void *data = kfi_channel_peer_data(end->chan, &len);

	expect_private_data(test, data, len, wanted);
}

static void different_settings_are_agreed(struct kunit *test)
{
	struct kfi_channel_attr client = small(7), server = small(3);
	struct rig *rig = rig_open(test);
	struct kfi_channel_status status;
	struct pair pair;

	client.msg_size = 5000;
	client.read_depth = 8;
	client.serve_depth = 5;
	server.read_depth = 1;
	server.serve_depth = 2;
	pair = rig_pair(rig, client, server);

	status = end_status(pair.client);
	KUNIT_EXPECT_EQ(test, status.msg_size, 48);
	KUNIT_EXPECT_EQ(test, status.read_depth, 2);
	KUNIT_EXPECT_EQ(test, status.send_credits, 3);
	KUNIT_EXPECT_EQ(test, status.peer_credits, 7);
	status = end_status(pair.server);
	KUNIT_EXPECT_EQ(test, status.msg_size, 48);
	KUNIT_EXPECT_EQ(test, status.read_depth, 1);
	KUNIT_EXPECT_EQ(test, status.send_credits, 7);
	KUNIT_EXPECT_EQ(test, status.peer_credits, 3);
	rig_exchange(rig, pair, 10);
}

static void defaults_are_as_documented(struct kunit *test)
{
	const struct kfi_channel_attr none = {};
	struct rig *rig = rig_open(test);
	struct pair pair = rig_pair(rig, none, none);
	struct kfi_channel_status status = end_status(pair.client);

	KUNIT_EXPECT_EQ(test, status.msg_size, 4080);
	KUNIT_EXPECT_EQ(test, status.send_window, 64);
	KUNIT_EXPECT_EQ(test, status.read_depth, 0);
	pair.client->fills = true;
	pair.server->fills = true;
	rig_exchange(rig, pair, 4);
}

static void connection_data_keeps_its_length(struct kunit *test)
{
	static const size_t lengths[][2] = { { 0, 32 }, { 32, 1 }, { 1, 0 } };
	struct kfi_channel_attr client = small(1), server = small(1);
	struct rig *rig = rig_open(test);
	struct pair pair;
	int i;

	client.data = private_data;
	server.data = private_data;
	for (i = 0; i < ARRAY_SIZE(lengths); i++) {
		client.data_len = lengths[i][0];
		server.data_len = lengths[i][1];
		pair = rig_pair(rig, client, server);
		expect_private_data(test, rig->request_data, rig->request_len, client.data_len);
		expect_peer_data(test, pair.server, client.data_len);
		expect_peer_data(test, pair.client, server.data_len);
	}
}

static void expect_refusal(struct rig *rig, int cause, size_t data_len)
{
	struct end *end = rig_dial(rig, rig->route, small(1));

	KUNIT_EXPECT_EQ(rig->test, kfi_channel_wait_connected(end->chan), cause);
	KUNIT_EXPECT_EQ(rig->test, kfi_channel_send(end->chan, NULL, 0, 0), -ENOTCONN);
	expect_peer_data(rig->test, end, data_len);
	end_close(end);
	KUNIT_EXPECT_FALSE(rig->test, end->connected);
}

static void rejection_says_why(struct kunit *test)
{
	static const int reasons[] = {
		-EACCES, -ENOENT, -EBUSY, -EUSERS, -ENOBUFS, -ENOMEM, -ENODEV, -EINVAL, -EPROTO,
		-EPROTONOSUPPORT,
	};
	struct rig *rig = rig_open(test);
	int i;

	rig->offer.data = private_data;
	for (i = 0; i < ARRAY_SIZE(reasons); i++) {
		rig->reason = reasons[i];
		rig->offer.data_len = i;
		expect_refusal(rig, reasons[i], i);
	}
	rig->reason = -EXDEV;
	rig->offer.data_len = KFI_CHANNEL_DATA_MAX;
	expect_refusal(rig, -ECONNREFUSED, KFI_CHANNEL_DATA_MAX);
}

static void listener_sees_a_reserved_port(struct kunit *test)
{
	struct kfi_channel_attr attr = small(1);
	struct rig *rig = rig_open(test);
	struct end *end;
	int i, cause;

	/* Where there is time, there are more connections than ports. */
	attr.reserved_port = true;
	rig->reason = -EBUSY;
	for (i = 0; i < SCALED(2, 400); i++) {
		rig->request_reserved_port = false;
		end = rig_dial(rig, rig->route, attr);
		cause = kfi_channel_wait_connected(end->chan);
		/* Known failure siw-lost-rejection. */
		if (!rig->transport->siw || cause != -ECONNREFUSED)
			KUNIT_ASSERT_EQ(test, cause, -EBUSY);
		KUNIT_ASSERT_TRUE(test, rig->request_reserved_port);
		end_close(end);
	}
	expect_refusal(rig, -EBUSY, 0);
	KUNIT_EXPECT_FALSE(test, rig->request_reserved_port);
}

static void unanswered_request_is_refused(struct kunit *test)
{
	struct rig *rig = rig_open(test);

	/* An acceptance that fails. */
	rig->offer.data_len = 1;
	expect_refusal(rig, -EINVAL, 0);
	/* A rejection that fails. */
	rig->reason = -EACCES;
	expect_refusal(rig, -ECONNREFUSED, 0);

	kfi_channel_unlisten(rig->listener);
	rig->listener = NULL;
	expect_refusal(rig, -ECONNREFUSED, 0);
}

static bool ignore(struct kfi_channel *chan, struct kfi_channel_msg *msg, void *context)
{
	return false;
}

static void bad_settings_are_refused(struct kunit *test)
{
	static const struct kfi_channel_ops ops = { .message = ignore }, no_ops;
	struct rig *rig = rig_open(test);
	struct kfi_pool *pool = rig_pool(rig, (struct kfi_pool_attr){ .max_buffers = 8 });
	const struct {
		int err;
		struct kfi_channel_attr attr;
	} rows[] = {
		{ -EINVAL, { &no_ops } },
		{ -EINVAL, { &ops, .pool = pool, .window = 1, .min_window = 2 } },
		{ -E2BIG, { &ops, .window = KFI_CHANNEL_WINDOW_MAX + 1 } },
		{ -E2BIG, { &ops, .msg_size = KFI_CHANNEL_MSG_MAX + 1 } },
		{ -E2BIG, { &ops, .tx_depth = U32_MAX } },
		{ -E2BIG, { &ops, .data = private_data, .data_len = sizeof(private_data) } },
		{ -ENOBUFS, { &ops, .pool = pool, .min_window = 6 } },
		{ -KFI_EBADFLAGS, { &ops, .flags = KFI_MORE } },
	};
	struct kfi_channel *chan = NULL;
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		KUNIT_EXPECT_EQ_MSG(test, rows[i].err,
				    kfi_channel_connect(rig->domain, rig->route, &rows[i].attr,
							&chan), "row %d", i);
		KUNIT_ASSERT_NULL(test, chan);
	}
}

static void each_end_learns_who_closed(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct pair pair = rig_pair(rig, small(2), small(2));

	end_keep(pair.server, true);
	end_send(pair.client, 3);
	AWAIT(test, pair.server->received == 2);
	kfi_channel_shutdown(pair.client->chan);
	KUNIT_EXPECT_EQ(test, kfi_channel_send(pair.client->chan, NULL, 0, 0), -ENOTCONN);
	AWAIT(test, pair.client->cause && pair.server->cause);
	KUNIT_EXPECT_EQ(test, pair.client->cause, -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, pair.server->cause, -ECONNRESET);

	KUNIT_EXPECT_EQ(test, end_status(pair.server).kept, 2);
	end_keep(pair.server, false);
	KUNIT_EXPECT_EQ(test, end_status(pair.server).kept, 0);
}

static void consumer_cuts_a_peer_off(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct pair pair = rig_pair(rig, small(1), small(1));

	kfi_channel_cut_off(pair.server->chan, "a test");
	kfi_channel_cut_off(pair.server->chan, "a test again");
	AWAIT(test, pair.client->cause && pair.server->cause);
	KUNIT_EXPECT_EQ(test, pair.server->cause, -EPROTO);
	KUNIT_EXPECT_EQ(test, rig_faults(rig, KFI_FAULT_PROTOCOL), 1);
}

static void close_while_connecting_ends_it(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct end *end = raw_await_request(raw_open(rig), small(1));
	int i;

	end_close(end);
	KUNIT_EXPECT_EQ(test, end->cause, -ESHUTDOWN);

	rig->offer = small(1);
	for (i = 0; i < SCALED(3, 20); i++) {
		end = rig_dial(rig, rig->route, small(1));
		fsleep(i * SCALED(15000, 300));
		end_close(end);
		KUNIT_EXPECT_EQ(test, end->cause, -ESHUTDOWN);
	}
}

static void connecting_has_a_deadline(struct kunit *test)
{
	struct kfi_channel_attr attr = small(1);
	struct rig *rig = rig_open(test);
	struct end *end;

	attr.connect_timeout_ms = 1500;
	end = raw_await_request(raw_open(rig), attr);
	KUNIT_EXPECT_EQ(test, kfi_channel_wait_connected(end->chan), -ETIMEDOUT);
}

static void keepalive_ends_only_silent_peers(struct kunit *test)
{
	struct kfi_channel_attr attr = small(1);
	struct rig *rig = rig_open(test);
	struct raw *raw = raw_open(rig);
	struct end *mute, *stopped;
	unsigned long heard;
	struct pair idle;

	attr.keepalive_ms = 1000;
	idle = rig_pair(rig, small(1), attr);
	mute = raw_join(raw_open(rig), 1, attr);
	stopped = raw_join(raw, 1, attr);
	heard = jiffies;
	raw_send(raw, header_of(NOOP, 1), sizeof(struct header));

	AWAIT(test, mute->cause && stopped->cause);
	KUNIT_EXPECT_GE(test, jiffies_to_msecs(jiffies - heard), attr.keepalive_ms);
	KUNIT_EXPECT_EQ(test, mute->cause, -ETIMEDOUT);
	KUNIT_EXPECT_FALSE(test, mute->connected);
	KUNIT_EXPECT_EQ(test, stopped->cause, -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, rig_faults(rig, KFI_FAULT_KEEPALIVE), 2);
	rig_exchange(rig, idle, 1);
}

struct ping {
	struct kfi_channel_op op;
	/* Positive until it is done. */
	int result;
};

static void ping_done(struct kfi_channel_op *op, int err)
{
	WRITE_ONCE(container_of(op, struct ping, op)->result, err);
}

/* Static, since a test that fails closes its channels after its stack is gone. */
static struct ping pings[2];

static void start_ping(struct kunit *test, struct end *end, struct ping *ping)
{
	*ping = (struct ping){ .op.done = ping_done, .result = 1 };
	KUNIT_ASSERT_EQ(test, kfi_channel_ping(end->chan, &ping->op), 0);
}

static void ping_is_answered_without_credits(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct pair pair = rig_pair(rig, small(1), small(1));

	end_keep(pair.server, true);
	end_send(pair.client, 2);
	AWAIT(test, pair.server->received == 1);
	start_ping(test, pair.client, &pings[0]);
	start_ping(test, pair.server, &pings[1]);
	AWAIT(test, READ_ONCE(pings[0].result) <= 0 && READ_ONCE(pings[1].result) <= 0);
	KUNIT_EXPECT_EQ(test, pings[0].result, 0);
	KUNIT_EXPECT_EQ(test, pings[1].result, 0);
}

static void ping_needs_the_echo_of_a_later_noop(struct kunit *test)
{
	struct header echo = header_of(ECHO, 1);
	struct kfi_channel_attr attr = small(1);
	struct raw *raw = raw_open(rig_open(test));
	struct end *end;

	echo.flags = ECHOED;
	attr.keepalive_ms = NEVER_MS;
	end = raw_join(raw, 1, attr);
	raw_send(raw, header_of(NOOP, 1), sizeof(struct header));
	KUNIT_ASSERT_EQ(test, raw_receive(raw).type, ECHO);

	start_ping(test, end, &pings[0]);
	KUNIT_ASSERT_EQ(test, raw_receive(raw).type, NOOP);
	start_ping(test, end, &pings[1]);
	raw_send(raw, echo, sizeof(echo));
	KUNIT_ASSERT_EQ(test, raw_receive(raw).type, NOOP);
	KUNIT_EXPECT_EQ(test, READ_ONCE(pings[0].result), 0);
	KUNIT_EXPECT_EQ(test, READ_ONCE(pings[1].result), 1);

	raw_hang_up(raw);
	AWAIT(test, end->cause);
	KUNIT_EXPECT_EQ(test, pings[1].result, end->cause);
	KUNIT_EXPECT_EQ(test, kfi_channel_ping(end->chan, &pings[0].op), -ENOTCONN);
}

static struct kunit_case cases[] = {
	TRANSPORT_CASE(different_settings_are_agreed),
	TRANSPORT_CASE(defaults_are_as_documented),
	TRANSPORT_CASE(connection_data_keeps_its_length),
	TRANSPORT_CASE(rejection_says_why),
	TRANSPORT_CASE(listener_sees_a_reserved_port),
	TRANSPORT_CASE(unanswered_request_is_refused),
	TRANSPORT_CASE(bad_settings_are_refused),
	TRANSPORT_CASE(each_end_learns_who_closed),
	TRANSPORT_CASE(consumer_cuts_a_peer_off),
	TRANSPORT_CASE(close_while_connecting_ends_it),
	TRANSPORT_CASE(connecting_has_a_deadline),
	TRANSPORT_CASE(keepalive_ends_only_silent_peers),
	TRANSPORT_CASE(ping_is_answered_without_credits),
	TRANSPORT_CASE(ping_needs_the_echo_of_a_later_noop),
	{}
};

static struct kunit_suite suite = { .name = "flow_channel", .test_cases = cases };
kunit_test_suite(suite);
