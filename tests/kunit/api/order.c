// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A seeded mix of transfers keeps the advertised orders, whatever the flags. */
#include "fixture.h"

#define STEPS		FX_SCALED(60, 240)
#define TARGET_LEN	SZ_16K
#define MAX_LEN		6000

struct step {
	u64 kind;
	bool reported;
	size_t len;
	/* Where a send or read arrives, and what must be there. */
	void *arrived;
	void *expected;
};

struct run {
	struct fx *fx;
	struct kfid_mr *mr;
	/* What the target holds once every step so far is done. */
	u8 *model;
	bool read_pending;
};

static ssize_t post(struct run *run, const struct step *step, const struct kfi_msg *send,
		    const struct kfi_msg_rma *rma, u64 flags)
{
	struct kfid_ep *ep = run->fx->client.ep;

	if (step->kind == FX_SENT)
		return kfi_sendmsg(ep, send, flags);
	return step->kind == FX_READ ? kfi_readmsg(ep, rma, flags) : kfi_writemsg(ep, rma, flags);
}

static void take_step(struct run *run, struct step *step)
{
	static const u64 kinds[] = { FX_SENT, FX_WRITTEN, FX_READ };
	struct fx *fx = run->fx;
	size_t len = 1 + fx_below(fx, fx_below(fx, 2) ? 64 : MAX_LEN);
	size_t offset = fx_below(fx, TARGET_LEN - len);
	const struct kfid_mr range = { .iova = run->mr->iova + offset, .key = run->mr->key };
	u64 flags = fx_below(fx, 2) ? KFI_MORE : 0;
	void *buf = fx_random(fx, len);
	struct kfi_msg_rma *rma = fx_rma_msg(fx, buf, len, &range, step);
	struct kfi_msg *send = fx_msg(fx, buf, len, step);
	ssize_t ret;

	*step = (struct step){ kinds[fx_below(fx, 3)], !fx_below(fx, 3), len };
	if (step->reported)
		flags |= KFI_COMPLETION;
	if (step->kind != FX_READ && len <= 64 && fx_below(fx, 2))
		flags |= KFI_INJECT;

	if (step->kind == FX_SENT) {
		step->expected = buf;
		step->arrived = fx_zeroed(fx, len);
		FX_OK(fx->test, kfi_recv(fx->server.ep, step->arrived, len, NULL, 0, step));
	} else if (step->kind == FX_READ) {
		step->arrived = buf;
		step->expected = memcpy(fx_zeroed(fx, len), run->model + offset, len);
		run->read_pending = true;
	} else {
		/* No row keeps a write after a read in order unasked. */
		flags |= run->read_pending ? KFI_FENCE : 0;
		run->read_pending = false;
		memcpy(run->model + offset, buf, len);
	}
	KUNIT_ASSERT_TRUE(fx->test,
			  fx_eventually((ret = post(run, step, send, rma, flags)) != -EAGAIN));
	FX_OK(fx->test, ret);
}

static void run_steps(struct kunit *test, size_t queue_size, int count)
{
	struct fx *fx = test->priv;
	struct step *steps = fx_zeroed(fx, count * sizeof(*steps)), *step;
	struct run run = { .fx = fx, .model = fx_zeroed(fx, TARGET_LEN) };
	void *target = fx_zeroed(fx, TARGET_LEN);
	struct kfi_msg_rma *last;

	fx_hints(test)->tx_attr->size = queue_size;
	fx_hints(test)->rx_attr->size = count;
	fx->client.cq_flags = KFI_SELECTIVE_COMPLETION;
	run.mr = fx_region(fx_pair(test), &fx->server, target, TARGET_LEN, FX_REMOTE);
	prandom_seed_state(&fx->random, queue_size);

	for (step = steps; step < steps + count; step++)
		take_step(&run, step);
	/* Known failure siw-empty-read. */
	if (fx->row->protocol == KFI_PROTO_IWARP)
		last = fx_rma_msg(fx, fx_zeroed(fx, 1), 1, run.mr, NULL);
	else
		last = fx_rma_msg(fx, NULL, 0, run.mr, NULL);
	KUNIT_ASSERT_TRUE(test, fx_eventually(!kfi_readmsg(fx->client.ep, last, KFI_COMPLETION)));
	for (step = steps; step < steps + count; step++) {
		if (step->reported)
			fx_expect(fx, fx->client.tx_cq, step, step->kind, 0);
		if (step->kind == FX_SENT)
			fx_expect(fx, fx->server.rx_cq, step, FX_RECEIVED, step->len);
	}
	fx_expect(fx, fx->client.tx_cq, NULL, FX_READ, 0);

	for (step = steps; step < steps + count; step++)
		if (step->arrived)
			KUNIT_ASSERT_EQ_MSG(test, memcmp(step->arrived, step->expected, step->len),
					    0, "step %td", step - steps);
	KUNIT_EXPECT_EQ(test, memcmp(target, run.model, TARGET_LEN), 0);
}

static void mix_through_a_queue_of_one(struct kunit *test)
{
	run_steps(test, 1, STEPS / 4);
}

static void mix_through_a_short_queue(struct kunit *test)
{
	run_steps(test, 7, STEPS);
}

static void mix_through_a_long_queue(struct kunit *test)
{
	run_steps(test, 256, STEPS);
}

static struct kunit_case cases[] = {
	FX_CASE(mix_through_a_queue_of_one),
	FX_CASE(mix_through_a_short_queue),
	FX_CASE(mix_through_a_long_queue),
	{}
};

FX_SUITE(kfi_api_order, cases);
