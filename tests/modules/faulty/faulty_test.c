// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A KUnit suite with every outcome, for tests/system/harness.sh to count. */

#include <kfi_kunit.h>
#include <linux/slab.h>

static void passes_but_leaks(struct kunit *test)
{
	int i;

	/* Many, since a stale pointer on a stack can hide any one from kmemleak. */
	for (i = 0; i < 16; i++)
		KUNIT_EXPECT_NOT_NULL(test, kzalloc(200, GFP_KERNEL));
}

static void fails(struct kunit *test)
{
	KUNIT_FAIL(test, "as intended");
}

static void skips(struct kunit *test)
{
	kunit_skip(test, "as intended");
}

static const struct number {
	const char *name;
	int value;
} numbers[] = {
	{ "one", 1 },
	{ "two", 2 },
	{ "three", 3 },
};

KUNIT_ARRAY_PARAM_DESC(number, numbers, name);

static void is_odd(struct kunit *test)
{
	const struct number *number = test->param_value;

	KUNIT_EXPECT_EQ(test, number->value % 2, 1);
}

static struct kunit_case faulty_cases[] = {
	KUNIT_CASE(passes_but_leaks),
	KUNIT_CASE(fails),
	KUNIT_CASE(skips),
	KUNIT_CASE_PARAM(is_odd, number_gen_params),
	{}
};

static struct kunit_suite faulty_suite = {
	.name = "faulty",
	.test_cases = faulty_cases,
};

kunit_test_suite(faulty_suite);

MODULE_DESCRIPTION("A failing suite for testing kfi's test harness");
MODULE_LICENSE("Dual BSD/GPL");
