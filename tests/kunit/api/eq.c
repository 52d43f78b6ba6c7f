// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Event queues: the consumer's own events, peeking, errors and blocking. */
#include "fixture.h"

static ssize_t write_number(struct kfid_eq *eq, u64 number)
{
	const struct kfi_eq_entry entry = { .data = number };

	return kfi_eq_write(eq, KFI_NOTIFY, &entry, sizeof(entry), 0);
}

static void expect_number(struct kunit *test, struct kfid_eq *eq, u64 number, u64 flags)
{
	struct kfi_eq_entry entry[2];
	u32 type = U32_MAX;

	KUNIT_ASSERT_EQ(test, kfi_eq_sread(eq, &type, entry, sizeof(entry), FX_TIMEOUT_MS, flags),
			sizeof(*entry));
	KUNIT_EXPECT_EQ(test, type, KFI_NOTIFY);
	KUNIT_EXPECT_EQ(test, entry->data, number);
}

static void events_come_in_order_up_to_the_size(struct kunit *test)
{
	struct kfid_eq *eq = fx_eq(fx_open(test), &(struct kfi_eq_attr){ .size = 2 }, NULL, NULL);

	KUNIT_EXPECT_EQ(test, write_number(eq, 1), sizeof(struct kfi_eq_entry));
	KUNIT_EXPECT_EQ(test, write_number(eq, 2), sizeof(struct kfi_eq_entry));
	KUNIT_EXPECT_EQ(test, write_number(eq, 3), -EAGAIN);
	expect_number(test, eq, 1, 0);
	expect_number(test, eq, 2, 0);
	KUNIT_EXPECT_TRUE(test, fx_eq_is_empty(eq));
}

static void peek_and_a_short_buffer_leave_the_event(struct kunit *test)
{
	struct kfid_eq *eq = fx_eq(fx_open(test), NULL, NULL, NULL);
	u32 type, small;

	write_number(eq, 1);
	expect_number(test, eq, 1, KFI_PEEK);
	KUNIT_EXPECT_EQ(test, kfi_eq_read(eq, &type, &small, sizeof(small), 0), -KFI_ETOOSMALL);
	expect_number(test, eq, 1, 0);
}

static void write_one(struct fx *fx)
{
	write_number(fx->client.eq, 1);
}

static void blocking_read_waits_for_an_event(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	unsigned long start = jiffies;
	struct kfi_eq_entry entry;
	u32 type;

	fx->client.eq = fx_eq(fx, NULL, NULL, NULL);
	KUNIT_EXPECT_EQ(test, kfi_eq_sread(fx->client.eq, &type, &entry, sizeof(entry), 20, 0),
			-EAGAIN);
	KUNIT_EXPECT_GE(test, jiffies_to_msecs(jiffies - start), 20);
	fx_later(fx, write_one);
	KUNIT_EXPECT_EQ(test, kfi_eq_sread(fx->client.eq, &type, &entry, sizeof(entry), -1, 0),
			sizeof(entry));
}

static void error_holds_up_ordinary_reads(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_info *info = fx_request(fx, &fx->client, NULL, 0)->info;
	struct kfid_eq *eq = fx->client.eq;
	struct kfi_eq_err_entry error;
	struct kfi_eq_entry entry;
	u32 type;

	write_number(eq, 1);
	KUNIT_EXPECT_EQ(test, kfi_eq_readerr(eq, &error, 0), -EAGAIN);
	expect_number(test, eq, 1, 0);
	FX_OK(test, kfi_reject(fx->pep, info->handle, "no", 3));
	KUNIT_ASSERT_EQ(test, kfi_eq_sread(eq, &type, &entry, sizeof(entry), FX_TIMEOUT_MS, 0),
			-KFI_EAVAIL);
	write_number(eq, 2);
	KUNIT_ASSERT_EQ(test, kfi_eq_readerr(eq, &error, KFI_PEEK), sizeof(error));
	KUNIT_EXPECT_EQ(test, kfi_eq_read(eq, &type, &entry, sizeof(entry), 0), -KFI_EAVAIL);
	KUNIT_ASSERT_EQ(test, kfi_eq_readerr(eq, &error, 0), sizeof(error));

	/* The data lasts until the next read, whatever else happens. */
	FX_OK(test, fx_close(fx, &fx->client.ep->fid));
	KUNIT_ASSERT_NOT_NULL(test, error.err_data);
	KUNIT_EXPECT_STREQ(test, (char *)error.err_data, "no");
	KUNIT_EXPECT_EQ(test, error.data, 0);
	expect_number(test, eq, 2, 0);
}

static void reader_takes_the_connection_data_that_fits(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_eq_cm_entry *entry = fx_zeroed(fx, sizeof(*entry) + 2);
	u32 type;

	fx_listen(fx);
	FX_OK(test, kfi_connect(fx_endpoint(fx, &fx->client, fx->info), &fx->pep_addr, "abc", 3));
	KUNIT_ASSERT_EQ(test, kfi_eq_sread(fx->pep_eq, &type, entry, sizeof(*entry) - 1,
					   FX_TIMEOUT_MS, 0), -KFI_ETOOSMALL);
	KUNIT_ASSERT_EQ(test, kfi_eq_read(fx->pep_eq, &type, entry, sizeof(*entry) + 2, 0),
			sizeof(*entry) + 2);
	fx_keep_info(fx, entry->info);
	KUNIT_EXPECT_MEMEQ(test, entry->data, "ab", 2);
}

static void full_queue_loses_no_connection_event(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct fx_end *end = &fx->client;

	end->eq = fx_eq(fx, &(struct kfi_eq_attr){ .size = 1 }, NULL, NULL);
	write_number(end->eq, 1);
	FX_OK(test, kfi_accept(fx_endpoint(fx, &fx->server, fx_request(fx, end, NULL, 0)->info),
			       NULL, 0));
	KUNIT_ASSERT_TRUE(test, fx_eventually(kfi_inject_write(end->ep, NULL, 0, 0, 0, 0) == 0));
	FX_OK(test, kfi_shutdown(end->ep, 0));
	expect_number(test, end->eq, 1, 0);
	fx_expect_event(fx, end->eq, &end->ep->fid, KFI_CONNECTED);
	fx_expect_ended(fx, end);
}

static void bad_arguments_are_refused(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_eq *eq = fx_eq(fx, NULL, NULL, NULL), *none;
	struct kfi_eq_attr attr = { .flags = KFI_MORE };
	u32 word = 0;

	KUNIT_EXPECT_EQ(test, kfi_eq_open(fx->fabric, &attr, &none, NULL, NULL), -KFI_EBADFLAGS);
	attr = (struct kfi_eq_attr){ .size = SIZE_MAX };
	KUNIT_EXPECT_EQ(test, kfi_eq_open(fx->fabric, &attr, &none, NULL, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_eq_read(eq, &word, &word, 4, KFI_MORE), -KFI_EBADFLAGS);
	KUNIT_EXPECT_EQ(test, kfi_eq_write(eq, KFI_NOTIFY, &word, 4, KFI_MORE), -KFI_EBADFLAGS);
	KUNIT_EXPECT_EQ(test, kfi_eq_write(eq, KFI_NOTIFY, NULL, 0, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_eq_write(eq, KFI_NOTIFY, &word, SZ_1M, 0), -EMSGSIZE);
}

static struct kunit_case cases[] = {
	FX_CASE(events_come_in_order_up_to_the_size),
	FX_CASE(peek_and_a_short_buffer_leave_the_event),
	FX_CASE(blocking_read_waits_for_an_event),
	FX_CASE(error_holds_up_ordinary_reads),
	FX_CASE(reader_takes_the_connection_data_that_fits),
	FX_CASE(full_queue_loses_no_connection_event),
	FX_CASE(bad_arguments_are_refused),
	{}
};

FX_SUITE(kfi_api_eq, cases);
