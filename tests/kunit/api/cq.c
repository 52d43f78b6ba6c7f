// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion queues: formats, errors, blocking reads, sharing and room. */
#include "fixture.h"

#define ENDPOINTS	8
#define SHARED_SIZE	16
#define READS		FX_SCALED(40, 200)

/* A pair whose server receives on a queue with these attributes. */
static struct fx *pair_with(struct kunit *test, const struct kfi_cq_attr *attr)
{
	struct fx *fx = fx_open(test);

	fx->server.rx_cq = fx_cq(fx, fx->server.domain, attr, NULL, NULL);
	fx->server.cntr = fx_cntr(fx, fx->server.domain, NULL, NULL);
	fx->server.cntr_flags = KFI_RECV;
	fx_connect(fx, &fx->client, &fx->server);
	return fx;
}

/* Sends messages of 3 bytes, and returns without waiting for them. */
static void send_some(struct fx *fx, int count)
{
	void *buf = fx_zeroed(fx, 3);

	for (int i = 0; i < count; i++) {
		FX_OK(fx->test, kfi_recv(fx->server.ep, buf, 3, NULL, 0, FX_CTX(i)));
		KUNIT_ASSERT_TRUE(fx->test, fx_eventually(!kfi_inject(fx->client.ep, "ab", 3, 0)));
	}
}

/* The entries are all there once the connection has ended. */
static void fill(struct fx *fx, int successes, int failures)
{
	send_some(fx, successes);
	FX_OK(fx->test, kfi_cntr_wait(fx->server.cntr, successes, FX_TIMEOUT_MS));
	for (int i = 0; i < failures; i++)
		FX_OK(fx->test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, FX_CTX(successes + i)));
	FX_OK(fx->test, kfi_shutdown(fx->server.ep, 0));
	fx_expect_ended(fx, &fx->server);
}

static void expect_format(struct kunit *test, enum kfi_cq_format format, size_t size)
{
	struct fx *fx = pair_with(test, &(struct kfi_cq_attr){ .format = format });
	struct kfi_cq_ep_entry wanted = { .flags = FX_RECEIVED, .len = 3, .ep = fx->server.ep };
	u8 *buf = memset(fx_zeroed(fx, 3 * size), 0x5a, 3 * size);

	fill(fx, 2, 0);
	KUNIT_ASSERT_EQ(test, kfi_cq_read(fx->server.rx_cq, buf, 3), 2);
	for (int i = 0; i < 2; i++) {
		wanted.op_context = FX_CTX(i);
		KUNIT_EXPECT_MEMEQ(test, buf + i * size, &wanted, size);
	}
	KUNIT_EXPECT_NULL(test, memchr_inv(buf + 2 * size, 0x5a, size));
}

static void unspecified_format_is_the_context(struct kunit *test)
{
	expect_format(test, KFI_CQ_FORMAT_UNSPEC, sizeof(struct kfi_cq_entry));
}

static void msg_format(struct kunit *test)
{
	expect_format(test, KFI_CQ_FORMAT_MSG, sizeof(struct kfi_cq_msg_entry));
}

static void data_format(struct kunit *test)
{
	expect_format(test, KFI_CQ_FORMAT_DATA, sizeof(struct kfi_cq_data_entry));
}

static void tagged_format(struct kunit *test)
{
	expect_format(test, KFI_CQ_FORMAT_TAGGED, sizeof(struct kfi_cq_tagged_entry));
}

static void endpoint_format(struct kunit *test)
{
	expect_format(test, KFI_CQ_FORMAT_EP, sizeof(struct kfi_cq_ep_entry));
}

static void error_holds_up_ordinary_reads(struct kunit *test)
{
	struct fx *fx = pair_with(test, &(struct kfi_cq_attr){ .format = KFI_CQ_FORMAT_CONTEXT });
	struct kfi_cq_err_entry error, wanted = { FX_CTX(2), FX_RECEIVED, .err = ECANCELED };
	struct kfid_cq *cq = fx->server.rx_cq;
	struct kfi_cq_entry entries[4];

	fill(fx, 2, 1);
	KUNIT_EXPECT_EQ(test, kfi_cq_readerr(cq, &error, 0), -EAGAIN);
	KUNIT_EXPECT_EQ(test, kfi_cq_read(cq, entries, 4), 2);
	KUNIT_EXPECT_EQ(test, kfi_cq_read(cq, entries, 4), -KFI_EAVAIL);
	KUNIT_EXPECT_EQ(test, kfi_cq_sread(cq, entries, 4, NULL, -1), -KFI_EAVAIL);

	memset(&error, 0x5a, sizeof(error));
	KUNIT_EXPECT_EQ(test, kfi_cq_readerr(cq, &error, KFI_PEEK), -KFI_EBADFLAGS);
	KUNIT_ASSERT_EQ(test, kfi_cq_readerr(cq, &error, 0), 1);
	wanted.prov_errno = error.prov_errno;
	KUNIT_EXPECT_MEMEQ(test, &error, &wanted, sizeof(error));
	KUNIT_EXPECT_STRNEQ(test, kfi_cq_strerror(cq, error.prov_errno, NULL, NULL, 0), "");
	KUNIT_EXPECT_EQ(test, kfi_cq_read(cq, entries, 4), -EAGAIN);
}

static void connection_has_no_source_handle(struct kunit *test)
{
	struct fx *fx = pair_with(test, NULL);
	struct kfi_cq_ep_entry entry;
	kfi_addr_t from[2] = {};

	fill(fx, 2, 0);
	KUNIT_EXPECT_EQ(test, kfi_cq_readfrom(fx->server.rx_cq, &entry, 1, &from[0]), 1);
	KUNIT_EXPECT_EQ(test, kfi_cq_sreadfrom(fx->server.rx_cq, &entry, 1, &from[1], NULL, 0), 1);
	KUNIT_EXPECT_EQ(test, from[0] & from[1], KFI_ADDR_NOTAVAIL);
}

static void entries_outlast_their_endpoint_and_do_not_block_a_close(struct kunit *test)
{
	struct fx *fx = pair_with(test, NULL);

	fill(fx, 2, 1);
	FX_OK(test, fx_close(fx, &fx->server.ep->fid));
	KUNIT_EXPECT_NULL(test, fx_expect(fx, fx->server.rx_cq, FX_CTX(0), FX_RECEIVED, 3).cq.ep);
	KUNIT_EXPECT_EQ(test, fx_close(fx, &fx->server.rx_cq->fid), 0);
}

static void blocking_read_times_out_with_any_wait_object(struct kunit *test)
{
	static const enum kfi_wait_obj objects[] = {
		KFI_WAIT_NONE, KFI_WAIT_UNSPEC, KFI_WAIT_QUEUE,
	};
	struct fx *fx = fx_open(test);
	struct kfi_cq_entry entry;

	for (int i = 0; i < ARRAY_SIZE(objects); i++) {
		const struct kfi_cq_attr attr = { .wait_obj = objects[i] };
		struct kfid_cq *cq = fx_cq(fx, fx->client.domain, &attr, NULL, NULL);
		unsigned long start = jiffies;

		KUNIT_EXPECT_EQ(test, kfi_cq_sread(cq, &entry, 1, NULL, 20), -EAGAIN);
		KUNIT_EXPECT_GE(test, jiffies_to_msecs(jiffies - start), 20);
	}
}

static void signal_queue(struct fx *fx)
{
	kfi_cq_signal(fx->client.rx_cq);
}

static void signal_ends_a_blocking_read(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	unsigned long start = jiffies;
	struct kfi_cq_entry entry;

	FX_OK(test, kfi_cq_open(fx->client.domain, NULL, &fx->client.rx_cq, NULL, NULL));
	fx_keep(fx, &fx->client.rx_cq->fid);
	fx_later(fx, signal_queue);
	KUNIT_EXPECT_EQ(test, kfi_cq_sread(fx->client.rx_cq, &entry, 1, NULL, FX_TIMEOUT_MS),
			-EAGAIN);
	KUNIT_EXPECT_LT(test, jiffies_to_msecs(jiffies - start), FX_TIMEOUT_MS);
}

static void send_third(struct fx *fx)
{
	KUNIT_EXPECT_EQ(fx->test, kfi_inject(fx->client.ep, NULL, 0, 0), 0);
}

static void threshold_waits_for_enough_entries(struct kunit *test)
{
	const struct kfi_cq_attr attr = { .wait_cond = KFI_CQ_COND_THRESHOLD };
	struct fx *fx = pair_with(test, &attr);
	struct kfi_cq_entry entries[4];

	send_some(fx, 2);
	FX_OK(test, kfi_cntr_wait(fx->server.cntr, 2, FX_TIMEOUT_MS));
	FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, NULL));
	fx_later(fx, send_third);
	KUNIT_EXPECT_EQ(test, kfi_cq_sread(fx->server.rx_cq, entries, 4, (void *)3, FX_TIMEOUT_MS),
			3);
}

struct reader {
	struct work_struct work;
	struct kfid_cq *cq;
	atomic_t *seen;
};

static void read_until_error(struct work_struct *work)
{
	struct reader *reader = container_of(work, struct reader, work);
	struct kfi_cq_entry entry;

	while (kfi_cq_sread(reader->cq, &entry, 1, NULL, FX_TIMEOUT_MS) == 1)
		atomic_inc(&reader->seen[entry.op_context - FX_CTX(0)]);
}

static void several_threads_read_each_entry_once(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct reader *readers = fx_zeroed(fx, 2 * sizeof(*readers));
	atomic_t *seen = fx_zeroed(fx, READS * sizeof(*seen));
	int i;

	fx_hints(test)->rx_attr->size = READS + 1;
	fx_hints(test)->tx_attr->size = READS;
	pair_with(test, &(struct kfi_cq_attr){});
	for (i = 0; i <= READS; i++)
		FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, FX_CTX(i)));
	for (i = 0; i < 2; i++) {
		readers[i] = (struct reader){ .cq = fx->server.rx_cq, .seen = seen };
		INIT_WORK(&readers[i].work, read_until_error);
		queue_work_on(cpumask_local_spread(i, NUMA_NO_NODE), system_long_wq,
			      &readers[i].work);
	}
	for (i = 0; i < READS; i++)
		KUNIT_EXPECT_EQ(test, kfi_inject(fx->client.ep, NULL, 0, 0), 0);
	KUNIT_EXPECT_EQ(test, kfi_cntr_wait(fx->server.cntr, READS, FX_TIMEOUT_MS), 0);
	/* The last receive fails, which stops both readers. */
	kfi_shutdown(fx->server.ep, 0);
	for (i = 0; i < 2; i++)
		flush_work(&readers[i].work);
	for (i = 0; i < READS; i++)
		KUNIT_ASSERT_EQ_MSG(test, atomic_read(&seen[i]), 1, "entry %d", i);
}

static void unread_shared_queue_refuses_posts_and_loses_none(struct kunit *test)
{
	const struct kfi_cq_attr attr = { .size = SHARED_SIZE, .format = KFI_CQ_FORMAT_EP };
	struct fx *fx = fx_open(test);
	struct kfid_ep *eps[ENDPOINTS];
	unsigned long seen = 0, number;
	struct fx_entry got;
	int i;

	fx->client.tx_cq = fx_cq(fx, fx->client.domain, &attr, NULL, NULL);
	for (i = 0; i < ENDPOINTS; i++) {
		eps[i] = fx_endpoint(fx, &fx->client, fx->info);
		fx_connect(fx, &fx->client, &fx->server);
		for (int j = 0; j < 3; j++)
			FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, NULL));
	}
	for (i = 0; i < SHARED_SIZE + ENDPOINTS; i++)
		KUNIT_ASSERT_EQ(test, kfi_send(eps[i % ENDPOINTS], NULL, 0, NULL, 0, FX_CTX(i)),
				i < SHARED_SIZE ? 0 : -EAGAIN);

	for (i = 0; i < SHARED_SIZE; i++) {
		got = fx_next(fx, fx->client.tx_cq);
		number = got.cq.op_context - FX_CTX(0);
		KUNIT_ASSERT_LT(test, number, SHARED_SIZE);
		KUNIT_EXPECT_EQ(test, got.err, 0);
		KUNIT_EXPECT_PTR_EQ(test, got.cq.ep, eps[number % ENDPOINTS]);
		seen |= BIT(number);
	}
	KUNIT_EXPECT_EQ(test, seen, GENMASK(SHARED_SIZE - 1, 0));
	FX_OK(test, kfi_send(eps[0], NULL, 0, NULL, 0, NULL));
	fx_expect(fx, fx->client.tx_cq, NULL, FX_SENT, 0);
}

static void closing_gives_back_reserved_entries(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct fx_end *end = &fx->client;

	end->rx_cq = fx_cq(fx, end->domain, &(struct kfi_cq_attr){ .size = 1 }, NULL, NULL);
	for (int i = 0; i < 2; i++) {
		FX_OK(test, kfi_enable(fx_endpoint(fx, end, fx->info)));
		FX_OK(test, kfi_recv(end->ep, NULL, 0, NULL, 0, NULL));
		KUNIT_EXPECT_EQ(test, kfi_recv(end->ep, NULL, 0, NULL, 0, NULL), -EAGAIN);
		FX_OK(test, fx_close(fx, &end->ep->fid));
	}
}

static void selective_completion_reports_only_what_asks(struct kunit *test)
{
	struct fx *fx = test->priv;

	fx->client.cq_flags = KFI_SELECTIVE_COMPLETION;
	fx->server.cq_flags = KFI_SELECTIVE_COMPLETION;
	fx_pair(test);
	FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, FX_CTX(1)));
	FX_OK(test, kfi_send(fx->client.ep, NULL, 0, NULL, 0, FX_CTX(2)));
	fx_exchange(fx, &fx->client, &fx->server);
}

static void unreported_operations_still_report_failure(struct kunit *test)
{
	const struct kfi_cq_attr tiny = { .size = 1, .format = KFI_CQ_FORMAT_EP };
	struct fx *fx = fx_open(test);
	struct fx_end *end = &fx->client;
	int i, count = fx->info->tx_attr->size - 1;

	end->cq_flags = KFI_SELECTIVE_COMPLETION;
	end->tx_cq = fx_cq(fx, end->domain, &tiny, NULL, NULL);
	end->rx_cq = end->tx_cq;
	fx_connect(fx, end, &fx->server);
	for (i = 0; i < count; i++) {
		FX_OK(test, kfi_sendmsg(end->ep, fx_msg(fx, NULL, 0, NULL), KFI_MORE));
		FX_OK(test, kfi_recv(end->ep, NULL, 0, NULL, 0, NULL));
	}
	FX_OK(test, kfi_shutdown(end->ep, 0));
	fx_expect_ended(fx, end);
	for (i = 0; i < 2 * count; i++)
		KUNIT_ASSERT_EQ(test, fx_next(fx, end->tx_cq).err, ECANCELED);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(end->tx_cq));
}

static void bad_attributes_are_refused(struct kunit *test)
{
	static const struct kfi_cq_attr invalid[] = {
		{ .size = SIZE_MAX },
		{ .format = KFI_CQ_FORMAT_EP + 1 },
		{ .wait_obj = KFI_WAIT_SET },
		{ .wait_cond = KFI_CQ_COND_THRESHOLD + 1 },
		{ .flags = KFI_AFFINITY, .signaling_vector = -1 },
		{ .flags = KFI_AFFINITY, .signaling_vector = INT_MAX },
	};
	struct kfid_domain *domain = fx_open(test)->client.domain;
	struct kfid_cq *cq;

	for (int i = 0; i < ARRAY_SIZE(invalid); i++)
		KUNIT_EXPECT_EQ_MSG(test, kfi_cq_open(domain, &invalid[i], &cq, NULL, NULL),
				    -EINVAL, "attributes %d", i);
	KUNIT_EXPECT_EQ(test, kfi_cq_open(domain, &(struct kfi_cq_attr){ .flags = KFI_MORE }, &cq,
					  NULL, NULL), -KFI_EBADFLAGS);
}

static struct kunit_case cases[] = {
	FX_CASE(unspecified_format_is_the_context),
	FX_CASE(msg_format),
	FX_CASE(data_format),
	FX_CASE(tagged_format),
	FX_CASE(endpoint_format),
	FX_CASE(error_holds_up_ordinary_reads),
	FX_CASE(connection_has_no_source_handle),
	FX_CASE(entries_outlast_their_endpoint_and_do_not_block_a_close),
	FX_CASE(blocking_read_times_out_with_any_wait_object),
	FX_CASE(signal_ends_a_blocking_read),
	FX_CASE(threshold_waits_for_enough_entries),
	FX_CASE(several_threads_read_each_entry_once),
	FX_CASE(unread_shared_queue_refuses_posts_and_loses_none),
	FX_CASE(closing_gives_back_reserved_entries),
	FX_CASE(selective_completion_reports_only_what_asks),
	FX_CASE(unreported_operations_still_report_failure),
	FX_CASE(bad_attributes_are_refused),
	{}
};

FX_SUITE(kfi_api_cq, cases);
