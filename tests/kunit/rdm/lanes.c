// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A scalable endpoint whose contexts are on two CPUs, and talk to each other's peers. */
#include "port.h"
#include "rig.h"

#define CONTEXTS 2

struct hub {
	struct fx *fx;
	struct site tx[CONTEXTS];
	struct site rx[CONTEXTS];
	/* Each has first talked to the context of its index. */
	struct site peers[CONTEXTS];
	kfi_addr_t handles[CONTEXTS];
};

static struct kfid_cq *start_context(struct fx *fx, struct kfid_domain *domain,
				     struct kfid_ep *ctx, int index)
{
	const struct kfi_cq_attr attr = {
		.format = KFI_CQ_FORMAT_EP,
		.flags = KFI_AFFINITY,
		.signaling_vector = cpumask_local_spread(index, NUMA_NO_NODE),
	};
	struct kfid_cq *cq = fx_cq(fx, domain, &attr, NULL, NULL);

	fx_keep(fx, &ctx->fid);
	FX_OK(fx->test, kfi_ep_bind(ctx, &cq->fid, 0));
	FX_OK(fx->test, kfi_enable(ctx));
	return cq;
}

static kfi_addr_t context_of(struct site *peer, int index)
{
	return kfi_rx_addr(peer->peer, index, 1);
}

static struct hub *open_hub(struct kunit *test)
{
	const struct kfi_av_attr attr = { .rx_ctx_bits = 1 };
	struct rig *rig = rig_open(test);
	struct fx *fx = rig->fx;
	struct hub *hub = fx_zeroed(fx, sizeof(*hub));
	struct site *b = &rig->b, *peer;
	size_t len = sizeof(b->addr);
	int i;

	hub->fx = fx;
	b->av = rig_av(fx, b->domain, NULL);
	FX_OK(test, kfi_scalable_ep(b->domain, fx->info, &b->ep, NULL));
	fx_keep(fx, &b->ep->fid);
	fx_setopt(fx, b->ep, KFI_OPT_RDM_TIMEOUT, LONG_TIMEOUT_MS);
	FX_OK(test, kfi_scalable_ep_bind(b->ep, &b->av->fid, 0));
	FX_OK(test, kfi_enable(b->ep));
	FX_OK(test, kfi_getname(&b->ep->fid, &b->addr, &len));
	for (i = 0; i < CONTEXTS; i++) {
		hub->tx[i] = *b;
		hub->rx[i] = *b;
		FX_OK(test, kfi_tx_context(b->ep, i, NULL, &hub->tx[i].ep, NULL));
		hub->tx[i].tx = start_context(fx, b->domain, hub->tx[i].ep, i);
		FX_OK(test, kfi_rx_context(b->ep, i, NULL, &hub->rx[i].ep, NULL));
		hub->rx[i].rx = start_context(fx, b->domain, hub->rx[i].ep, i);
	}
	for (i = 0; i < CONTEXTS; i++) {
		peer = &hub->peers[i];
		peer->domain = rig->a.domain;
		peer->av = rig_av(fx, peer->domain, &attr);
		rig_site(fx, peer);
		peer->peer = rig_insert(peer, &b->addr);
		hub->handles[i] = rig_insert(b, &peer->addr);
		rig_exchange(fx, peer, context_of(peer, i), &hub->rx[i], 1);
	}
	return hub;
}

static void any_context_reaches_any_peer(struct kunit *test)
{
	struct hub *hub = open_hub(test);
	struct site *peer;

	for (int i = 0; i < CONTEXTS * CONTEXTS; i++) {
		peer = &hub->peers[i / 2];
		rig_exchange(hub->fx, &hub->tx[i % 2], hub->handles[i / 2], peer, LARGE);
		rig_exchange(hub->fx, peer, context_of(peer, i % 2), &hub->rx[i % 2], LARGE);
	}
	KUNIT_EXPECT_EQ(test, rig_status(hub->tx).connects, CONTEXTS);
}

static void peers_get_the_lane_and_cpu_of_their_context(struct kunit *test)
{
	struct hub *hub = open_hub(test);
	struct rdm_port *port = container_of(hub->tx->ep, struct rdm_ep, base.pub)->port;

	for (int i = 0; i < CONTEXTS; i++) {
		KUNIT_EXPECT_EQ(test, rdm_lane_of_context(port, i)->peer_count,
				num_online_cpus() == 1 ? CONTEXTS : 1);
		KUNIT_EXPECT_EQ(test, rdm_lane_of_context(port, i)->cpu,
				cpumask_local_spread(i, NUMA_NO_NODE));
	}
}

static void last_post_submits_the_whole_batch(struct kunit *test)
{
	struct hub *hub = open_hub(test);
	struct fx *fx = hub->fx;
	struct kfi_msg *msg = fx_msg(fx, NULL, 0, NULL);
	struct rdm_ep *ep = container_of(hub->tx->ep, struct rdm_ep, base.pub);
	int i;

	for (i = 0; i < CONTEXTS; i++) {
		FX_OK(test, kfi_recv(hub->peers[i].ep, NULL, 0, NULL, ANY, NULL));
		msg->addr = hub->handles[i];
		FX_OK(test, kfi_sendmsg(hub->tx->ep, msg, i ? 0 : KFI_MORE));
		/* Arrival alone would not tell, since the port's next check submits too. */
		KUNIT_EXPECT_EQ(test, hweight_long(READ_ONCE(ep->tx.deferred_lanes)), !i);
	}
	for (i = 0; i < CONTEXTS; i++) {
		fx_expect(fx, hub->peers[i].rx, NULL, FX_RECEIVED, 0);
		fx_expect(fx, hub->tx->tx, NULL, FX_SENT, 0);
	}
}

static void one_buffer_takes_unexpected_messages_of_all_peers(struct kunit *test)
{
	struct hub *hub = open_hub(test);
	struct fx *fx = hub->fx;
	void *out = fx_random(fx, 2 * LARGE), *in = fx_zeroed(fx, 2 * LARGE);
	struct site *peer;
	int i;

	for (i = 0; i < CONTEXTS; i++) {
		peer = &hub->peers[i];
		FX_OK(test, kfi_send(peer->ep, out + i * LARGE, LARGE, NULL, peer->peer, NULL));
		KUNIT_ASSERT_TRUE(test, fx_eventually(rig_status(hub->rx).early_messages > i));
	}
	rig_post_multi(fx, hub->rx, in, 2 * LARGE);
	fx_expect(fx, hub->rx->rx, in, FX_RECEIVED, LARGE);
	fx_expect(fx, hub->rx->rx, in, FX_RECEIVED | KFI_MULTI_RECV, LARGE);
	EXPECT_SAME(test, in, out, 2 * LARGE);
}

#define ROUNDS	FX_SCALED(20, 200)
#define WORDS	2100

/* An echo between one peer, and the contexts whose lane it is not in. */
struct echo {
	struct work_struct work;
	struct hub *hub;
	int index;
	u32 *out, *middle, *in;
	int rounds;
};

static bool completes(struct kfid_cq *cq)
{
	struct kfi_cq_ep_entry entry;

	return kfi_cq_sread(cq, &entry, 1, NULL, FX_TIMEOUT_MS) == 1;
}

/* Eager and rendezvous messages, of which some are sent before their receive is posted. */
static bool pass(struct site *from, kfi_addr_t handle, struct site *to, void *out, void *in, int n)
{
	size_t len = n % 3 ? 100 : WORDS * sizeof(u32);

	if ((n & 1) && kfi_tsend(from->ep, out, len, NULL, handle, n, NULL))
		return false;
	if (n % 4 == 1)
		fsleep(1000);
	if (kfi_trecv(to->ep, in, len, NULL, ANY, n, 0, NULL) ||
	    (!(n & 1) && kfi_tsend(from->ep, out, len, NULL, handle, n, NULL)))
		return false;
	return completes(from->tx) && completes(to->rx) && !memcmp(in, out, len);
}

static void run_echo(struct work_struct *work)
{
	struct echo *echo = container_of(work, struct echo, work);
	struct hub *hub = echo->hub;
	int i = echo->index, context = !i, n;
	struct site *peer = &hub->peers[i];

	for (n = 0; n < ROUNDS; n++, echo->rounds++) {
		memset32(echo->out, n << 1 | i, WORDS);
		if (!pass(peer, context_of(peer, context), &hub->rx[context], echo->out,
			  echo->middle, n) ||
		    !pass(&hub->tx[context], hub->handles[i], peer, echo->middle, echo->in, n))
			return;
	}
}

static void crossed_traffic_from_two_cpus_verifies(struct kunit *test)
{
	struct hub *hub = open_hub(test);
	struct echo *echoes = fx_zeroed(hub->fx, CONTEXTS * sizeof(*echoes));
	int i;

	for (i = 0; i < CONTEXTS; i++) {
		echoes[i] = (struct echo){ .hub = hub, .index = i };
		echoes[i].out = fx_zeroed(hub->fx, WORDS * sizeof(u32));
		echoes[i].middle = fx_zeroed(hub->fx, WORDS * sizeof(u32));
		echoes[i].in = fx_zeroed(hub->fx, WORDS * sizeof(u32));
		INIT_WORK(&echoes[i].work, run_echo);
	}
	for (i = 0; i < CONTEXTS; i++)
		queue_work_on(cpumask_local_spread(!i, NUMA_NO_NODE), system_long_wq,
			      &echoes[i].work);
	for (i = 0; i < CONTEXTS; i++) {
		flush_work(&echoes[i].work);
		KUNIT_EXPECT_EQ(test, echoes[i].rounds, ROUNDS);
	}
}

static struct kunit_case cases[] = {
	FX_CASE(any_context_reaches_any_peer),
	FX_CASE(peers_get_the_lane_and_cpu_of_their_context),
	FX_CASE(last_post_submits_the_whole_batch),
	FX_CASE(one_buffer_takes_unexpected_messages_of_all_peers),
	FX_CASE(crossed_traffic_from_two_cpus_verifies),
	{}
};

FX_SUITE(kfi_rdm_lanes, cases);
