// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When the socket borrows a message's pages, and that no peer sees their next use. */

#include "rig.h"

#define MESSAGE_SIZE	SZ_32K
/* Too small for the message, so that TCP holds on to it. */
#define SMALL_WINDOW	SZ_2K
#define FIRST_USE	1
#define NEXT_USE	2

KUNIT_DEFINE_ACTION_WRAPPER(free_folio, folio_put, struct folio *);

static void set_zero_copy(void *value)
{
	WARN_ON(fx_shell("echo %s >/sys/module/kfi_tcp/parameters/zero_copy", (char *)value));
}

static struct rig *open_lending_rig(struct kunit *test)
{
	struct rig *rig = rig_open(test);

	set_zero_copy("2");
	FX_OK(test, kunit_add_action_or_reset(test, set_zero_copy, "1"));
	return rig;
}

static void *alloc_message(struct kunit *test)
{
	struct folio *folio = folio_alloc(GFP_KERNEL, get_order(MESSAGE_SIZE));

	KUNIT_ASSERT_NOT_NULL(test, folio);
	FX_OK(test, kunit_add_action_or_reset(test, free_folio, folio));
	return memset(folio_address(folio), FIRST_USE, MESSAGE_SIZE);
}

static bool is_lent(const void *message)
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

static void peer_on_this_machine_gets_a_copy(struct kunit *test)
{
	u8 *seen = fx_zeroed(test->priv, MESSAGE_SIZE);
	u8 *message = alloc_message(test);
	struct rig *rig = rig_open(test);
	struct link link;

	begin_send(rig, &link, message, MESSAGE_SIZE, 0);
	kfi_shutdown(link.end.ep, 0);
	link_await_end(rig, &link);
	memset(message, NEXT_USE, MESSAGE_SIZE);
	KUNIT_ASSERT_TRUE(test, peer_try_read(link.sock, seen, MESSAGE_SIZE));
	KUNIT_EXPECT_NULL(test, memchr_inv(seen, FIRST_USE, MESSAGE_SIZE));
}

static void pages_are_lent_until_the_acknowledgment(struct kunit *test)
{
	u8 *seen = fx_zeroed(test->priv, MESSAGE_SIZE);
	u8 *message = alloc_message(test);
	struct rig *rig = open_lending_rig(test);
	struct link link;

	begin_send(rig, &link, message, MESSAGE_SIZE, 0);
	KUNIT_EXPECT_TRUE(test, is_lent(message));
	KUNIT_ASSERT_TRUE(test, peer_try_read(link.sock, seen, MESSAGE_SIZE));
	KUNIT_EXPECT_MEMEQ(test, seen, message, MESSAGE_SIZE);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(link.end.tx_cq));
	peer_send(test, link.sock, FRAME(KTCP_ACK, .ack = 1), NULL);
	fx_expect(rig->fx, link.end.tx_cq, NULL, FX_SENT, 0);
}

static void slab_memory_is_copied(struct kunit *test)
{
	u8 *message = kunit_kzalloc(test, SZ_4K, GFP_KERNEL);
	struct rig *rig = open_lending_rig(test);
	struct link link;

	KUNIT_ASSERT_NOT_NULL(test, message);
	begin_send(rig, &link, message, SZ_4K, 0);
	memset(message, NEXT_USE, SZ_4K);
	KUNIT_ASSERT_TRUE(test, peer_try_read(link.sock, rig_plot(rig, PLOT_RECEIVES), PLOT_SIZE));
	KUNIT_EXPECT_NULL(test, memchr_inv(rig_plot(rig, PLOT_RECEIVES), 0, PLOT_SIZE));
}

static void acknowledging_unsent_pages_gets_a_reset(struct kunit *test)
{
	u8 *seen = fx_zeroed(test->priv, MESSAGE_SIZE);
	u8 *message = alloc_message(test);
	struct rig *rig = open_lending_rig(test);
	struct link link;

	begin_send(rig, &link, message, MESSAGE_SIZE, SMALL_WINDOW);
	peer_send(test, link.sock, FRAME(KTCP_ACK, .ack = 1), NULL);
	KUNIT_EXPECT_EQ(test, link_await_end(rig, &link), EPROTO);
	fx_expect_error(rig->fx, link.end.tx_cq, NULL, FX_SENT, ECANCELED);
	KUNIT_EXPECT_FALSE(test, peer_try_read(link.sock, seen, MESSAGE_SIZE));
}

static struct kunit_case page_cases[] = {
	KUNIT_CASE(peer_on_this_machine_gets_a_copy),
	KUNIT_CASE(pages_are_lent_until_the_acknowledgment),
	KUNIT_CASE(slab_memory_is_copied),
	KUNIT_CASE(acknowledging_unsent_pages_gets_a_reset),
	{}
};

FX_SUITE(kfi_tcp_pages, page_cases);
