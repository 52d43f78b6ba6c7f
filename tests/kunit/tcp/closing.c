// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What TCP may still send once an endpoint has stopped, and what it may not. */

#include <net/tcp.h>
#include "nat.h"

#define MESSAGE_SIZE	SZ_32K

static void send_and_cancel(struct rig *rig, struct link *link, size_t len,
			    void (*await_socket)(struct rig *rig, struct link *link))
{
	FX_OK(rig->test, kfi_send(link->end.ep, fx_random(rig->fx, len), len, NULL, 0, NULL));
	await_socket(rig, link);
	FX_OK(rig->test, kfi_shutdown(link->end.ep, 0));
	fx_expect_error(rig->fx, link->end.tx_cq, NULL, FX_SENT, ECANCELED);
}

static void await_header(struct rig *rig, struct link *link)
{
	peer_expect(rig->test, link->sock, KTCP_SEND);
}

static void await_loss(struct rig *rig, struct link *link)
{
	KUNIT_ASSERT_TRUE(rig->test, fx_eventually(nat_drops()));
}

static void failed_request_is_not_sent_when_the_window_opens(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct link link;

	link_dial(rig, &link, SZ_2K);
	send_and_cancel(rig, &link, MESSAGE_SIZE, await_header);
	KUNIT_EXPECT_FALSE(test, peer_try_read(link.sock, fx_zeroed(rig->fx, MESSAGE_SIZE),
					       MESSAGE_SIZE));
}

static void failed_request_is_not_retransmitted(struct kunit *test)
{
	struct rig *rig = nat_open(test);
	struct link link;

	link_dial(rig, &link, 0);
	nat_impair(test, "loss 100%");
	send_and_cancel(rig, &link, 8, await_loss);
	nat_mend(test);

	/* A reset that was lost is repeated for a keep-alive probe. */
	FX_OK(test, tcp_sock_set_keepidle(link.sock->sk, 1));
	sock_set_keepalive(link.sock->sk);
	peer_expect_disconnect(test, link.sock);
}

static void refusal_goes_ahead_of_the_reset(struct kunit *test)
{
	struct rig *rig = nat_open(test);
	struct link link;

	link_dial(rig, &link, 0);
	nat_impair(test, "delay 200ms");
	FX_OK(test, kfi_send(link.end.ep, fx_random(rig->fx, SZ_2K), SZ_2K, NULL, 0, NULL));
	KUNIT_ASSERT_TRUE(test, fx_eventually(nat_holds(SZ_2K) || tcp_inq(link.sock->sk)));
	peer_send(test, link.sock, FRAME(KTCP_RESUME, .len = 1), NULL);
	peer_expect(test, link.sock, KTCP_SEND);
	KUNIT_ASSERT_TRUE(test, peer_try_read(link.sock, fx_zeroed(rig->fx, SZ_2K), SZ_2K));
	link_expect_refusal(rig, &link, KTCP_MALFORMED);
}

static void last_acknowledgment_of_a_clean_close_is_retransmitted(struct kunit *test)
{
	struct rig *rig = nat_open(test);
	struct link link;

	link_dial(rig, &link, 0);
	FX_OK(test, kfi_recv(link.end.ep, NULL, 0, NULL, 0, NULL));
	FX_OK(test, kfi_send(link.end.ep, NULL, 0, NULL, 0, NULL));
	peer_expect(test, link.sock, KTCP_SEND);
	peer_send(test, link.sock, FRAME(KTCP_SEND, .ack = 1), NULL);
	fx_expect(rig->fx, link.end.tx_cq, NULL, FX_SENT, 0);
	fx_expect(rig->fx, link.end.rx_cq, NULL, FX_RECEIVED, 0);

	nat_impair(test, "loss 100%");
	FX_OK(test, fx_close(rig->fx, &link.end.ep->fid));
	await_loss(rig, &link);
	nat_mend(test);
	KUNIT_EXPECT_EQ(test, le32_to_cpu(peer_expect(test, link.sock, KTCP_ACK).ack), 1);
	peer_expect_disconnect(test, link.sock);
}

static struct kunit_case closing_cases[] = {
	KUNIT_CASE(failed_request_is_not_sent_when_the_window_opens),
	KUNIT_CASE_SLOW(failed_request_is_not_retransmitted),
	KUNIT_CASE(refusal_goes_ahead_of_the_reset),
	KUNIT_CASE(last_acknowledgment_of_a_clean_close_is_retransmitted),
	{}
};

FX_SUITE(kfi_tcp_closing, closing_cases);
