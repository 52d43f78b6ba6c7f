// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When a message is sent with MSG_ZEROCOPY, and that no peer sees the next use of its pages. */

#include <net/tcp.h>
#include "nat.h"

#define MESSAGE_SIZE	SZ_32K
/* Too small for the message, so that TCP holds on to it. */
#define SMALL_WINDOW	SZ_2K
/* Fits TCP's first congestion window. */
#define SHORT_SIZE	SZ_4K
/* Far longer than a close may take when nothing holds its packets. */
#define HOLD_MS		900
#define FIRST_USE	1
#define NEXT_USE	2

KUNIT_DEFINE_ACTION_WRAPPER(free_folio, folio_put, struct folio *);

static void set_zero_copy(void *value)
{
	WARN_ON(fx_shell("echo %s >/sys/module/kfi_tcp/parameters/zero_copy", (char *)value));
}

static struct rig *open_zerocopy_rig(struct kunit *test)
{
	set_zero_copy("2");
	FX_OK(test, kunit_add_action_or_reset(test, set_zero_copy, "1"));
	return rig_open(test);
}

static void *alloc_message(struct kunit *test)
{
	struct folio *folio = folio_alloc(GFP_KERNEL, get_order(MESSAGE_SIZE));

	KUNIT_ASSERT_NOT_NULL(test, folio);
	FX_OK(test, kunit_add_action_or_reset(test, free_folio, folio));
	return memset(folio_address(folio), FIRST_USE, MESSAGE_SIZE);
}

static bool stack_holds_pages(const void *message)
{
	return folio_ref_count(virt_to_folio(message)) > 1;
}

/* Returns when the peer has read the header, which shares a packet with the payload. */
static void begin_send(struct rig *rig, struct link *link, void *message, size_t len, int window)
{
	link_dial(rig, link, window);
	FX_OK(rig->test, kfi_send(link->end.ep, message, len, NULL, 0, NULL));
	peer_expect(rig->test, link->sock, KTCP_SEND);
}

/* A small receive buffer drops packets whose memory exceeds it, as any 64 KiB page does. */
static void read_message(struct rig *rig, struct link *link, u8 *seen, size_t len)
{
	sock_set_rcvbuf(link->sock->sk, SZ_1M);
	KUNIT_ASSERT_TRUE(rig->test, peer_try_read(link->sock, seen, len));
}

/* Uses the pages again, and only then lets the peer read the message. */
static void expect_first_use(struct rig *rig, struct link *link, u8 *message, size_t len)
{
	u8 *seen = fx_zeroed(rig->fx, len);

	memset(message, NEXT_USE, len);
	read_message(rig, link, seen, len);
	KUNIT_EXPECT_NULL(rig->test, memchr_inv(seen, FIRST_USE, len));
}

/* The peer acknowledges a message that is still in its socket. */
static void expect_local_peer_gets_a_copy(struct rig *rig, struct link *link)
{
	u8 *message = alloc_message(rig->test);

	begin_send(rig, link, message, SHORT_SIZE, 0);
	KUNIT_ASSERT_TRUE(rig->test, fx_eventually(tcp_inq(link->sock->sk) == SHORT_SIZE));
	peer_send(rig->test, link->sock, FRAME(KTCP_ACK, .ack = 1), NULL);
	fx_expect(rig->fx, link->end.tx_cq, NULL, FX_SENT, 0);
	expect_first_use(rig, link, message, SHORT_SIZE);
}

static void peer_on_this_machine_gets_a_copy(struct kunit *test)
{
	expect_local_peer_gets_a_copy(rig_open(test), &(struct link){});
}

static void peer_on_this_machine_gets_a_copy_of_lent_pages(struct kunit *test)
{
	expect_local_peer_gets_a_copy(open_zerocopy_rig(test), &(struct link){});
}

static void peer_behind_nat_gets_a_copy(struct kunit *test)
{
	u8 *message = alloc_message(test);
	struct rig *rig = nat_open(test);
	struct link link;

	expect_local_peer_gets_a_copy(rig, &link);

	/* The stack had to copy those pages, so zero-copy pauses. */
	nat_impair(test, "delay 100s");
	FX_OK(test, kfi_send(link.end.ep, message, SHORT_SIZE, NULL, 0, NULL));
	KUNIT_EXPECT_TRUE(test, fx_eventually(nat_holds(SHORT_SIZE)));
	KUNIT_EXPECT_FALSE(test, stack_holds_pages(message));
	nat_mend(test);
}

static void pages_are_lent_until_the_acknowledgment(struct kunit *test)
{
	u8 *seen = fx_zeroed(test->priv, MESSAGE_SIZE);
	u8 *message = alloc_message(test);
	struct rig *rig = open_zerocopy_rig(test);
	struct link link;

	begin_send(rig, &link, message, MESSAGE_SIZE, SMALL_WINDOW);
	KUNIT_EXPECT_TRUE(test, stack_holds_pages(message));
	read_message(rig, &link, seen, MESSAGE_SIZE);
	KUNIT_EXPECT_MEMEQ(test, seen, message, MESSAGE_SIZE);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(link.end.tx_cq));
	peer_send(test, link.sock, FRAME(KTCP_ACK, .ack = 1), NULL);
	fx_expect(rig->fx, link.end.tx_cq, NULL, FX_SENT, 0);
}

/* Has the peer send a message, and expects that nothing completes before it. */
static void expect_no_completion(struct rig *rig, struct link *link, u32 ack)
{
	FX_OK(rig->test, kfi_recv(link->end.ep, NULL, 0, NULL, 0, link));
	peer_send(rig->test, link->sock, FRAME(KTCP_SEND, .ack = ack), NULL);
	KUNIT_EXPECT_PTR_EQ(rig->test, link_next(rig, link).cq.op_context, link);
	KUNIT_EXPECT_TRUE(rig->test, fx_cq_is_empty(link->end.tx_cq));
}

static void queued_retransmission_holds_the_completion(struct kunit *test)
{
	u8 *message = alloc_message(test);
	struct rig *rig = nat_open(test);
	u8 *sink = rig_plot(rig, PLOT_READ_SINK);
	struct link link;

	link_dial(rig, &link, 0);
	/* The locked socket keeps what arrives, and acknowledges none of it. */
	lock_sock(link.sock->sk);
	KUNIT_EXPECT_EQ(test, 0, kfi_sendmsg(link.end.ep, fx_msg(rig->fx, message, SHORT_SIZE,
								 message), KFI_MORE));
	KUNIT_EXPECT_EQ(test, 0, kfi_read(link.end.ep, sink, 1, NULL, 0, 0, 0, sink));
	KUNIT_EXPECT_TRUE(test, fx_eventually(READ_ONCE(link.sock->sk->sk_backlog.len)));
	nat_impair(test, "delay 100s");
	KUNIT_EXPECT_TRUE(test, fx_eventually(nat_holds(SHORT_SIZE)));
	release_sock(link.sock->sk);

	/* The read is answered while the send before it waits for its pages. */
	peer_send(test, link.sock, FRAME(KTCP_DATA, .len = 1, .seq = 1, .ack = 2), "!");
	expect_no_completion(rig, &link, 2);
	KUNIT_EXPECT_TRUE(test, stack_holds_pages(message));

	nat_mend(test);
	fx_expect(rig->fx, link.end.tx_cq, message, FX_SENT, 0);
	fx_expect(rig->fx, link.end.tx_cq, sink, FX_READ, 0);
	KUNIT_EXPECT_EQ(test, *sink, '!');
}

/* Closes the endpoint as soon as the stack has the pages of @message. */
static void send_and_close(struct rig *rig, struct link *link, u8 *message)
{
	FX_OK(rig->test, kfi_send(link->end.ep, message, SHORT_SIZE, NULL, 0, NULL));
	KUNIT_ASSERT_TRUE(rig->test, fx_eventually(stack_holds_pages(message)));
	FX_OK(rig->test, fx_close(rig->fx, &link->end.ep->fid));
}

static void close_waits_for_a_qdisc(struct kunit *test)
{
	u8 *message = alloc_message(test);
	struct rig *rig = nat_open(test);
	struct link link;

	link_dial(rig, &link, 0);
	nat_impair(test, "delay " __stringify(HOLD_MS) "ms");
	send_and_close(rig, &link, message);
	memset(message, NEXT_USE, SHORT_SIZE);
	peer_expect(test, link.sock, KTCP_SEND);
	expect_first_use(rig, &link, message, SHORT_SIZE);
}

static void close_outlasts_a_neighbour_that_never_answers(struct kunit *test)
{
	u8 *message = alloc_message(test);
	struct rig *rig = nat_open(test);
	struct link link;

	link_dial(rig, &link, 0);
	nat_lose_neighbour(test, HOLD_MS);
	send_and_close(rig, &link, message);
	/* The softirq that frees a packet drops its page references last. */
	synchronize_rcu();
	KUNIT_EXPECT_FALSE(test, stack_holds_pages(message));
}

static void set_mtu_probing(void *value)
{
	WARN_ON(fx_shell("echo %s >/proc/sys/net/ipv4/tcp_mtu_probing", (char *)value));
}

static void nothing_is_lent_to_mtu_probes(struct kunit *test)
{
	u8 *message = alloc_message(test);
	struct rig *rig = open_zerocopy_rig(test);

	set_mtu_probing("1");
	FX_OK(test, kunit_add_action_or_reset(test, set_mtu_probing, "0"));
	begin_send(rig, &(struct link){}, message, MESSAGE_SIZE, SMALL_WINDOW);
	KUNIT_EXPECT_FALSE(test, stack_holds_pages(message));
}

static void slab_memory_is_copied(struct kunit *test)
{
	u8 *message = kunit_kmalloc(test, SZ_8K, GFP_KERNEL);
	struct rig *rig = open_zerocopy_rig(test);
	struct link link;

	KUNIT_ASSERT_NOT_NULL(test, message);
	KUNIT_ASSERT_TRUE(test, PageSlab(virt_to_head_page(message)));
	begin_send(rig, &link, memset(message, FIRST_USE, SZ_8K), SZ_8K, SMALL_WINDOW);
	expect_no_completion(rig, &link, 0);
	expect_first_use(rig, &link, message, SZ_8K);
}

static void acknowledging_unsent_pages_does_not_free_them(struct kunit *test)
{
	u8 *seen = fx_zeroed(test->priv, MESSAGE_SIZE);
	u8 *message = alloc_message(test);
	struct rig *rig = open_zerocopy_rig(test);
	struct link link;

	begin_send(rig, &link, message, MESSAGE_SIZE, SMALL_WINDOW);
	expect_no_completion(rig, &link, 1);

	/* The peer reads no more, and closing does not wait for it. */
	FX_OK(test, fx_close(rig->fx, &link.end.ep->fid));
	memset(message, NEXT_USE, MESSAGE_SIZE);
	KUNIT_EXPECT_FALSE(test, peer_try_read(link.sock, seen, MESSAGE_SIZE));
	KUNIT_EXPECT_NULL(test, memchr(seen, NEXT_USE, MESSAGE_SIZE));
}

/* More pages than one sendmsg() takes, in batches of one send and of several. */
static void lent_messages_arrive_whole(struct kunit *test)
{
	static const size_t lens[] = { SZ_4K, SZ_8K + 1, SZ_512K + 3, SZ_4K, SZ_128K, SZ_4K };
	struct rig *rig = open_zerocopy_rig(test);
	struct fx *fx = rig->fx;
	u8 *out = fx_random_vmalloc(fx, SZ_1M);
	u8 *in = fx_random_vmalloc(fx, SZ_1M);
	size_t offset = 1;
	int i;

	fx_connect(fx, &fx->client, &fx->server);
	/* With no receive yet, all are dropped and retransmitted. */
	for (i = 0; i < ARRAY_SIZE(lens); offset += lens[i++])
		FX_OK(test, kfi_sendmsg(fx->client.ep, fx_msg(fx, out + offset, lens[i], FX_CTX(i)),
					KFI_MORE));
	kfi_submit(fx->client.ep);
	for (i = 0, offset = 1; i < ARRAY_SIZE(lens); offset += lens[i++]) {
		FX_OK(test, kfi_recv(fx->server.ep, in + offset, lens[i], NULL, 0, NULL));
		fx_expect(fx, fx->server.rx_cq, NULL, FX_RECEIVED, lens[i]);
		fx_expect(fx, fx->client.tx_cq, FX_CTX(i), FX_SENT, 0);
	}
	KUNIT_EXPECT_EQ(test, memcmp(in + 1, out + 1, offset - 1), 0);
}

static struct kunit_case page_cases[] = {
	KUNIT_CASE(peer_on_this_machine_gets_a_copy),
	KUNIT_CASE(peer_on_this_machine_gets_a_copy_of_lent_pages),
	KUNIT_CASE(peer_behind_nat_gets_a_copy),
	KUNIT_CASE(pages_are_lent_until_the_acknowledgment),
	KUNIT_CASE(queued_retransmission_holds_the_completion),
	KUNIT_CASE_SLOW(close_waits_for_a_qdisc),
	KUNIT_CASE_SLOW(close_outlasts_a_neighbour_that_never_answers),
	KUNIT_CASE(nothing_is_lent_to_mtu_probes),
	KUNIT_CASE(slab_memory_is_copied),
	KUNIT_CASE(acknowledging_unsent_pages_does_not_free_them),
	KUNIT_CASE(lent_messages_arrive_whole),
	{}
};

FX_SUITE(kfi_tcp_pages, page_cases);
