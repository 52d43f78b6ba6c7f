// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When and where handlers run, and what they may do. */
#include "fixture.h"

#define ROUNDS		FX_SCALED(20, 500)
/* Time for a handler that should not run to run all the same. */
#define SETTLE_MS	30

struct watch {
	atomic_t calls;
	atomic_t running;
	atomic_t entries;
	int cpu;
	bool broke_a_rule;
};

/* Set while this CPU is inside a post. */
static DEFINE_PER_CPU(bool, posting);

static void enter(struct watch *watch)
{
	if (atomic_inc_return(&watch->running) > 1 || !in_softirq() || this_cpu_read(posting))
		watch->broke_a_rule = true;
	watch->cpu = smp_processor_id();
}

static void leave(struct watch *watch)
{
	atomic_dec(&watch->running);
	atomic_fetch_inc(&watch->calls);
}

static void note_cq(struct kfid_cq *cq, void *context)
{
	enter(context);
	leave(context);
}

static void note_eq(struct kfid_eq *eq, void *context)
{
	enter(context);
	leave(context);
}

static void expect_calls(struct kunit *test, struct watch *watch, int calls)
{
	KUNIT_ASSERT_TRUE(test, fx_eventually(atomic_read(&watch->calls) >= calls));
	msleep(SETTLE_MS);
	KUNIT_ASSERT_EQ(test, atomic_read(&watch->calls), calls);
	KUNIT_EXPECT_FALSE(test, watch->broke_a_rule);
}

static void deliver(struct fx *fx)
{
	FX_OK(fx->test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, NULL));
	FX_OK(fx->test, kfi_send(fx->client.ep, NULL, 0, NULL, 0, NULL));
	fx_expect(fx, fx->client.tx_cq, NULL, FX_SENT, 0);
}

static void completion_handler_is_armed_by_emptying(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct watch *watch = fx_zeroed(fx, sizeof(*watch));
	const struct kfi_cq_attr attr = { .wait_cond = KFI_CQ_COND_THRESHOLD };
	struct kfid_cq *cq = fx_cq(fx, fx->server.domain, &attr, note_cq, watch);
	struct kfi_cq_entry entries[2];

	fx->server.rx_cq = cq;
	fx->server.cntr = fx_cntr(fx, fx->server.domain, NULL, NULL);
	fx->server.cntr_flags = KFI_RECV;
	fx_connect(fx, &fx->client, &fx->server);
	deliver(fx);
	expect_calls(test, watch, 1);
	deliver(fx);
	deliver(fx);
	/* Two are queued once the third is counted, so the first read leaves one. */
	FX_OK(test, kfi_cntr_wait(fx->server.cntr, 3, FX_TIMEOUT_MS));
	KUNIT_ASSERT_EQ(test, kfi_cq_sread(cq, entries, 1, NULL, FX_TIMEOUT_MS), 1);
	KUNIT_ASSERT_EQ(test, kfi_cq_sread(cq, entries, 2, (void *)2, FX_TIMEOUT_MS), 2);
	deliver(fx);
	expect_calls(test, watch, 2);
}

static void notify(struct kunit *test, struct kfid_eq *eq)
{
	ssize_t ret;

	local_bh_disable();
	this_cpu_write(posting, true);
	ret = kfi_eq_write(eq, KFI_NOTIFY, "x", 1, 0);
	this_cpu_write(posting, false);
	local_bh_enable();
	KUNIT_ASSERT_EQ(test, ret, 1);
}

static void event_handler_is_armed_by_emptying(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct watch *watch = fx_zeroed(fx, sizeof(*watch));
	struct kfid_eq *eq = fx_eq(fx, NULL, note_eq, watch);
	u32 type, buf;

	notify(test, eq);
	notify(test, eq);
	KUNIT_ASSERT_EQ(test, kfi_eq_read(eq, &type, &buf, sizeof(buf), 0), 1);
	notify(test, eq);
	expect_calls(test, watch, 1);
	for (int i = 0; i < 2; i++)
		KUNIT_ASSERT_EQ(test, kfi_eq_read(eq, &type, &buf, sizeof(buf), 0), 1);
	notify(test, eq);
	expect_calls(test, watch, 2);
}

/* Answers each message on its own connection, and shuts down after the last. */
static void bounce(struct kfid_cq *cq, void *context)
{
	struct watch *watch = context;
	struct kfi_cq_ep_entry entry;

	enter(watch);
	while (kfi_cq_read(cq, &entry, 1) == 1) {
		this_cpu_write(posting, true);
		if (atomic_inc_return(&watch->entries) == ROUNDS)
			kfi_shutdown(entry.ep, 0);
		else if (!kfi_recv(entry.ep, NULL, 0, NULL, 0, NULL))
			kfi_inject(entry.ep, NULL, 0, 0);
		this_cpu_write(posting, false);
	}
	leave(watch);
}

static void handlers_post_and_shut_down(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct watch *watch = fx_zeroed(fx, 2 * sizeof(*watch));

	fx->client.rx_cq = fx_cq(fx, fx->client.domain, NULL, bounce, &watch[0]);
	fx->server.rx_cq = fx_cq(fx, fx->server.domain, NULL, bounce, &watch[1]);
	fx_connect(fx, &fx->client, &fx->server);
	FX_OK(test, kfi_recv(fx->client.ep, NULL, 0, NULL, 0, NULL));
	FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, NULL));
	FX_OK(test, kfi_inject(fx->client.ep, NULL, 0, 0));
	fx_expect_ended(fx, &fx->server);
	KUNIT_EXPECT_EQ(test, kfi_shutdown_cause(fx->server.ep), -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, atomic_read(&watch[0].entries), ROUNDS - 1);
	KUNIT_EXPECT_FALSE(test, watch[0].broke_a_rule || watch[1].broke_a_rule);
}

/* Lingers after it has armed itself, which is when a second call could start. */
static void drain_slowly(struct kfid_cq *cq, void *context)
{
	struct watch *watch = context;
	struct kfi_cq_ep_entry entry;

	enter(watch);
	while (kfi_cq_read(cq, &entry, 1) == 1)
		atomic_inc(&watch->entries);
	mdelay(2);
	leave(watch);
}

static void shared_handler_misses_nothing_and_never_overlaps(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct watch *watch = fx_zeroed(fx, sizeof(*watch));
	struct kfid_ep *clients[2], *servers[2];

	fx->server.rx_cq = fx_cq(fx, fx->server.domain, NULL, drain_slowly, watch);
	for (int i = 0; i < 2; i++) {
		clients[i] = fx_endpoint(fx, &fx->client, fx->info);
		fx_connect(fx, &fx->client, &fx->server);
		servers[i] = fx->server.ep;
	}
	for (int i = 0; i < 20; i++) {
		set_cpus_allowed_ptr(current,
				     cpumask_of(cpumask_local_spread(i % 2, NUMA_NO_NODE)));
		FX_OK(test, kfi_recv(servers[i % 2], NULL, 0, NULL, 0, NULL));
		FX_OK(test, kfi_inject(clients[i % 2], NULL, 0, 0));
	}
	KUNIT_EXPECT_TRUE(test, fx_eventually(atomic_read(&watch->entries) == 20));
	KUNIT_EXPECT_FALSE(test, watch->broke_a_rule);
}

static void affinity_chooses_the_cpu(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	int cpu;

	for_each_online_cpu(cpu) {
		struct kfi_cq_attr cq_attr = { .flags = KFI_AFFINITY, .signaling_vector = cpu };
		struct kfi_eq_attr eq_attr = { .flags = KFI_AFFINITY, .signaling_vector = cpu };
		struct watch *watch = fx_zeroed(fx, 2 * sizeof(*watch));

		fx->server.rx_cq = fx_cq(fx, fx->server.domain, &cq_attr, note_cq, &watch[0]);
		fx->server.eq = fx_eq(fx, &eq_attr, note_eq, &watch[1]);
		fx->client.ep = NULL;
		fx_connect(fx, &fx->client, &fx->server);
		deliver(fx);
		for (int i = 0; i < 2; i++) {
			expect_calls(test, &watch[i], 1);
			KUNIT_EXPECT_EQ(test, watch[i].cpu, cpu);
		}
	}
}

static void linger(struct kfid_eq *eq, void *context)
{
	enter(context);
	mdelay(300);
	leave(context);
}

static void close_waits_for_a_running_handler(struct kunit *test)
{
	const struct kfi_eq_attr attr = { .flags = KFI_AFFINITY, .signaling_vector = 1 };
	struct fx *fx = fx_open(test);
	struct watch *watch = fx_zeroed(fx, sizeof(*watch));
	struct kfid_eq *eq = fx_eq(fx, &attr, linger, watch);

	FX_OK(test, set_cpus_allowed_ptr(current, cpumask_of(0)));
	notify(test, eq);
	KUNIT_ASSERT_TRUE(test, fx_eventually(atomic_read(&watch->running) ||
					      atomic_read(&watch->calls)));
	FX_OK(test, fx_close(fx, &eq->fid));
	KUNIT_EXPECT_EQ(test, atomic_read(&watch->calls), 1);
}

static struct kunit_case cases[] = {
	FX_CASE(completion_handler_is_armed_by_emptying),
	FX_CASE(event_handler_is_armed_by_emptying),
	FX_CASE(handlers_post_and_shut_down),
	FX_CASE(shared_handler_misses_nothing_and_never_overlaps),
	FX_CASE(affinity_chooses_the_cpu),
	FX_CASE(close_waits_for_a_running_handler),
	{}
};

FX_SUITE(kfi_api_handlers, cases);
