// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* kfi on adapters that have one habit each, and what it costs on any. */
#include <linux/module.h>
#include "fixture.h"
#include "model.h"

#define MODEL_FAULTS "/sys/kernel/debug/rdma_model"

static struct fx *open_on(struct kunit *test, const char *profile)
{
	fx_use_spare_model(test, profile);
	return fx_open(test);
}

static struct fx *pair_on(struct kunit *test, const char *profile)
{
	struct fx *fx = open_on(test, profile);

	fx_connect(fx, &fx->client, &fx->server);
	return fx;
}

static void erdma_is_told_which_key_a_read_invalidates(struct kunit *test)
{
	struct fx *fx = pair_on(test, "erdma");
	void *buf = fx_random(fx, 100);

	fx_expect_readable(fx, fx_region(fx, &fx->server, buf, 100, KFI_REMOTE_READ), buf, 100);
}

static void hfi1_finds_a_buffer_that_was_registered_for_a_send(struct kunit *test)
{
	const size_t len = 100 * PAGE_SIZE;
	struct fx *fx = pair_on(test, "hfi1");
	void *out = fx_random_vmalloc(fx, len), *in = fx_zeroed(fx, len);

	FX_OK(test, kfi_recv(fx->server.ep, in, len, NULL, 0, in));
	FX_OK(test, kfi_send(fx->client.ep, out, len, NULL, 0, out));
	fx_expect(fx, fx->client.tx_cq, out, FX_SENT, 0);
	fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, len);
	KUNIT_EXPECT_EQ(test, memcmp(in, out, len), 0);
}

static void inject_works_without_inline_data(struct kunit *test)
{
	struct fx *fx = pair_on(test, "modest");
	u8 *in = fx_zeroed(fx, 8 * 64), out[64];

	KUNIT_ASSERT_GE(test, fx->info->tx_attr->inject_size, sizeof(out));
	/* No receive is posted, so each inject still waits when its source changes. */
	for (int i = 0; i < 8; i++)
		FX_OK(test, kfi_inject(fx->client.ep, memset(out, i, sizeof(out)), sizeof(out), 0));
	for (int i = 0; i < 8; i++, in += sizeof(out)) {
		FX_OK(test, kfi_recv(fx->server.ep, in, sizeof(out), NULL, 0, in));
		fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, sizeof(out));
		KUNIT_EXPECT_NULL(test, memchr_inv(in, i, sizeof(out)));
	}
}

/* mlx5 gives -ENOMEM for a queue that is too large as well. */
static void lack_of_memory_does_not_shrink_the_limits(struct kunit *test)
{
	struct fx *fx = open_on(test, "mlx5");
	const struct kfi_limits right = *fx->limits;

	for (int nth = 1; nth <= 6; nth++) {
		fx_remove_spare_device(fx);
		FX_OK(test, fx_shell("echo %d >/sys/module/rdma_model/parameters/fail_create_qp",
				     nth));
		fx_add_spare_device(fx);
		FX_OK(test, fx_shell("echo 0 >/sys/module/rdma_model/parameters/fail_create_qp"));
		KUNIT_EXPECT_EQ(test, kfi_domain_limits(fx_domain(fx))->inject_size,
				right.inject_size);
		KUNIT_EXPECT_EQ(test, kfi_domain_limits(fx_domain(fx))->tx_size, right.tx_size);
	}
}

static void stall(struct fx *fx, int steps)
{
	FX_OK(fx->test, fx_shell("echo %d >" MODEL_FAULTS "/%s/stall", steps, fx->row->device));
}

static void qedr_is_not_polled_for_a_destroyed_qp(struct kunit *test)
{
	struct fx *fx = pair_on(test, "qedr");

	FX_OK(test, kfi_recv(fx->client.ep, NULL, 0, NULL, 0, NULL));
	FX_OK(test, kfi_shutdown(fx->client.ep, 0));
	fx_expect_error(fx, fx->client.rx_cq, NULL, FX_RECEIVED, ECANCELED);
}

/* The server hangs up while a message is halfway into a shared receive. */
static void cxgb4_returns_a_half_filled_shared_receive(struct kunit *test)
{
	const size_t len = 2 * MODEL_PACKET;
	struct fx *fx = open_on(test, "cxgb4");
	u8 *in = fx_zeroed(fx, len), *out = memset(fx_zeroed(fx, len), 1, len);

	fx->server.srx = fx_srx(fx, fx->server.domain, 1);
	fx_connect(fx, &fx->client, &fx->server);
	FX_OK(test, kfi_recv(fx->server.srx, in, len, NULL, 0, in));
	stall(fx, 2);
	FX_OK(test, kfi_send(fx->client.ep, out, len, NULL, 0, NULL));
	KUNIT_ASSERT_TRUE(test, fx_eventually(READ_ONCE(*in)));
	FX_OK(test, kfi_shutdown(fx->server.ep, 0));
	fx_expect_ended(fx, &fx->server);
	stall(fx, 0);

	fx_reconnect(fx);
	FX_OK(test, kfi_inject(fx->client.ep, "x", 1, 0));
	fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, 1);
}

static void local_regions_are_as_small_as_was_asked(struct kunit *test)
{
	struct fx *fx = open_on(test, "mlx5");
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);

	fx_setopt(fx, ep, KFI_OPT_LOCAL_REGION_PAGES, 17);
	FX_OK(test, kfi_enable(ep));
	KUNIT_EXPECT_EQ(test, fx_counter(fx, fx->client.domain, "mr_pages"),
			17 * fx_getopt(fx, &ep->fid, KFI_OPT_LOCAL_REGIONS));
}

static void note_cpu(struct kfid_cq *cq, void *context)
{
	struct kfi_cq_ep_entry entry;

	while (kfi_cq_read(cq, &entry, 1) > 0)
		atomic_inc(context);
}

/* Returns how many interrupts went to @cpu, for a message to a queue that wants it. */
static u64 interrupts_for_a_message(struct fx *fx, int cpu, bool shared)
{
	const struct kfi_cq_attr attr = {
		.flags = KFI_AFFINITY, .signaling_vector = cpu, .format = KFI_CQ_FORMAT_EP,
	};
	struct fx_end client = { .domain = fx->client.domain };
	struct fx_end *server = fx_zeroed(fx, sizeof(*server));
	const char *counter = cpu ? "cpu1_interrupts" : "cpu0_interrupts";
	atomic_t *received = fx_zeroed(fx, sizeof(*received));
	u64 before;

	server->domain = fx->server.domain;
	server->rx_cq = fx_cq(fx, server->domain, &attr, note_cpu, received);
	server->srx = shared ? fx_srx(fx, server->domain, 2) : NULL;
	fx_connect(fx, &client, server);
	/* After the first message the CQ has surely been armed, and ib_cm has fallen silent. */
	for (int i = 1; i <= 2; i++) {
		before = fx_counter(fx, server->domain, counter);
		FX_OK(fx->test, kfi_recv(server->srx ?: server->ep, NULL, 0, NULL, 0, NULL));
		FX_OK(fx->test, kfi_inject(client.ep, NULL, 0, 0));
		KUNIT_ASSERT_TRUE(fx->test, fx_eventually(atomic_read(received) == i));
	}
	return fx_counter(fx, server->domain, counter) - before;
}

static void interrupts_go_to_the_cpu_that_was_asked_for(struct kunit *test)
{
	struct fx *fx = open_on(test, "iwarp");

	/* No verb tells where a vector interrupts, so the first connections find out. */
	for (int i = 0; i < MODEL_VECTORS; i++)
		interrupts_for_a_message(fx, i % 2, false);
	for (int i = 0; i < 8; i++)
		KUNIT_EXPECT_GE_MSG(test, interrupts_for_a_message(fx, i / 2 % 2, i >= 4), 1,
				    "connection %d", i);
}

FX_ROWS(with_plain_roce, FX_ADAPTER, FX_IWARP | FX_BOUNCES | FX_FOREIGN)

/* They bring their own device, so one row is enough. */
#define HABIT_CASE(fn) FX_CASE_WITH(fn, plain_roce)

static struct kunit_case cases[] = {
	HABIT_CASE(erdma_is_told_which_key_a_read_invalidates),
	HABIT_CASE(hfi1_finds_a_buffer_that_was_registered_for_a_send),
	HABIT_CASE(inject_works_without_inline_data),
	HABIT_CASE(lack_of_memory_does_not_shrink_the_limits),
	HABIT_CASE(qedr_is_not_polled_for_a_destroyed_qp),
	HABIT_CASE(cxgb4_returns_a_half_filled_shared_receive),
	HABIT_CASE(local_regions_are_as_small_as_was_asked),
	HABIT_CASE(interrupts_go_to_the_cpu_that_was_asked_for),
	{}
};

FX_SUITE(kfi_model_habits, cases);

MODULE_DESCRIPTION("Tests of kfi_kverbs that need the model adapter");
MODULE_LICENSE("Dual BSD/GPL");
