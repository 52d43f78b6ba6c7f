// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Fenced transmits that follow a failure. */
#include <kfi_chain.h>
#include "rogue.h"

#define NO_SUCH_KEY	77
#define FAILING		FX_CTX(100)

static void send_fenced(struct fx *fx, struct site *from, kfi_addr_t peer, u64 number)
{
	const struct kfi_msg msg = { .addr = peer, .context = FX_CTX(number), .data = number };

	FX_OK(fx->test, kfi_sendmsg(from->ep, &msg, KFI_FENCE | KFI_REMOTE_CQ_DATA));
}

/* Sends one more, which must be the first that @to gets. */
static void expect_fence_passes(struct fx *fx, struct site *from, kfi_addr_t peer,
				struct site *to)
{
	FX_OK(fx->test, kfi_recv(to->ep, NULL, 0, NULL, ANY, NULL));
	send_fenced(fx, from, peer, 9);
	fx_expect(fx, from->tx, FX_CTX(9), FX_SENT, 0);
	KUNIT_EXPECT_EQ(fx->test, rig_next(fx, to->rx).data, 9);
}

static void write_to_no_region(struct fx *fx, struct site *from)
{
	FX_OK(fx->test, kfi_write(from->ep, NULL, 0, NULL, from->peer, 0, NO_SUCH_KEY, FAILING));
}

/* Leaves the entry unread. */
static void await_failure(struct fx *fx, struct site *site)
{
	struct kfi_cq_ep_entry entry;

	KUNIT_ASSERT_EQ(fx->test, kfi_cq_sread(site->tx, &entry, 1, NULL, FX_TIMEOUT_MS),
			-KFI_EAVAIL);
}

static void failure_cancels_waiting_fences(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;

	write_to_no_region(fx, a);
	send_fenced(fx, a, a->peer, 1);
	send_fenced(fx, a, a->peer, 2);
	FX_OK(test, kfi_tsend(a->ep, NULL, 0, NULL, a->peer, 0, FX_CTX(3)));
	fx_expect_error(fx, a->tx, FAILING, FX_WRITTEN, EREMOTEIO);
	fx_expect_error(fx, a->tx, FX_CTX(1), FX_SENT, ECANCELED);
	fx_expect_error(fx, a->tx, FX_CTX(2), FX_SENT, ECANCELED);
	/* One without a fence depends on nothing. */
	fx_expect(fx, a->tx, FX_CTX(3), TAG_SENT, 0);
	expect_fence_passes(fx, a, a->peer, b);
}

static void unread_failure_cancels_later_fences(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;

	write_to_no_region(fx, a);
	await_failure(fx, a);
	send_fenced(fx, a, a->peer, 1);
	fx_expect_error(fx, a->tx, FAILING, FX_WRITTEN, EREMOTEIO);
	/* A cancelled fence is a failure too. */
	await_failure(fx, a);
	send_fenced(fx, a, a->peer, 2);
	fx_expect_error(fx, a->tx, FX_CTX(1), FX_SENT, ECANCELED);
	fx_expect_error(fx, a->tx, FX_CTX(2), FX_SENT, ECANCELED);
	expect_fence_passes(fx, a, a->peer, b);
}

static void failure_spares_fences_to_other_peers(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, other = {};
	struct fx *fx = rig->fx;

	rig_site(fx, &other);
	write_to_no_region(fx, a);
	await_failure(fx, a);
	FX_OK(test, kfi_recv(other.ep, NULL, 0, NULL, ANY, NULL));
	send_fenced(fx, a, rig_insert(a, &other.addr), 1);
	KUNIT_EXPECT_EQ(test, rig_next(fx, other.rx).data, 1);
	fx_expect_error(fx, a->tx, FAILING, FX_WRITTEN, EREMOTEIO);
	fx_expect(fx, a->tx, FX_CTX(1), FX_SENT, 0);
}

static void fence_does_not_pass_to_the_next_connection(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *b = &rig->b;
	struct fx *fx = rig->fx;
	struct rogue *peer = rogue_new(fx, b);

	FX_OK(test, rogue_connect(peer));
	FX_OK(test, kfi_write(b->ep, NULL, 0, NULL, peer->handle, 0, 1, FAILING));
	send_fenced(fx, b, peer->handle, 1);
	rogue_await(peer, RDM_WRITE, 1);
	FX_OK(test, rogue_connect(peer));
	fx_expect_error(fx, b->tx, FAILING, FX_WRITTEN, ECONNRESET);
	fx_expect_error(fx, b->tx, FX_CTX(1), FX_SENT, ECANCELED);
	KUNIT_EXPECT_TRUE(test, rogue_sync(peer));
	KUNIT_EXPECT_EQ(test, atomic_read(&peer->seen[RDM_SEND]), 0);
}

static void failures_give_their_slots_back(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct fx *fx = rig->fx;
	size_t i;

	for (i = 0; i <= fx->info->tx_attr->size; i++) {
		write_to_no_region(fx, &rig->a);
		fx_expect_error(fx, rig->a.tx, FAILING, FX_WRITTEN, EREMOTEIO);
	}
	expect_fence_passes(fx, &rig->a, rig->a.peer, &rig->b);
	/* Closing must let go of one whose entry is unread. */
	write_to_no_region(fx, &rig->a);
	await_failure(fx, &rig->a);
}

/* No completion follows the reading of the entries, which is what frees the slots. */
static void waiter_wakes_when_failures_fill_the_queue(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct fx *fx = rig->fx;
	struct site *a = &rig->a;
	size_t size = fx->info->tx_attr->size;

	a->cntr = fx_cntr(fx, a->domain, NULL, NULL);
	rig_join(rig);
	for (size_t i = 0; i < size; i++)
		write_to_no_region(fx, a);
	/* Each answer wakes the queue, so let all of them come first. */
	KUNIT_ASSERT_TRUE(test, fx_eventually(kfi_cntr_readerr(a->cntr) == size));
	KUNIT_ASSERT_EQ(test, kfi_send(a->ep, NULL, 0, NULL, a->peer, NULL), -EAGAIN);
	for (size_t i = 0; i < size; i++)
		fx_expect_error(fx, a->tx, FAILING, FX_WRITTEN, EREMOTEIO);
	FX_OK(test, kfi_wait_transmit(a->ep, FX_TIMEOUT_MS));
	expect_fence_passes(fx, a, a->peer, &rig->b);
}

static struct kunit_case cases[] = {
	FX_CASE(failure_cancels_waiting_fences),
	FX_CASE(unread_failure_cancels_later_fences),
	FX_CASE_WITHOUT(failure_spares_fences_to_other_peers, rdma),
	FX_CASE_WITHOUT(fence_does_not_pass_to_the_next_connection, rdma),
	FX_CASE_WITHOUT(failures_give_their_slots_back, rdma),
	FX_CASE_WITHOUT(waiter_wakes_when_failures_fill_the_queue, rdma),
	{}
};

FX_SUITE(kfi_rdm_fence, cases);
