/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The part of KUnit's interface that the suites use, for kernels that were built without
 * KUnit, as distributions' are. Each suite becomes a parameter of its module, and runs
 * when that is written to; see tests/kunit/standalone.
 */
#ifndef _KFI_STANDALONE_H
#define _KFI_STANDALONE_H

#include <linux/module.h>
#include <linux/slab.h>

#define KUNIT_PARAM_DESC_SIZE 128

/* The kernel may have KUnit too, and then exports these. */
#define kunit_add_action kfi_test_add_action
#define kunit_add_action_or_reset kfi_test_add_action_or_reset
#define kunit_release_action kfi_test_release_action

enum kunit_status { KUNIT_SUCCESS, KUNIT_FAILURE, KUNIT_SKIPPED };

struct kunit {
	void *priv;
	const void *param_value;
	const char *name;
	enum kunit_status status;
};

struct kunit_case {
	const char *name;
	void (*run_case)(struct kunit *test);
	const void *(*generate_params)(const void *prev, char *desc);
};

struct kunit_suite {
	const char *name;
	int (*init)(struct kunit *test);
	void (*exit)(struct kunit *test);
	struct kunit_case *test_cases;
};

extern const struct kernel_param_ops kunit_suite_ops;

#define kunit_test_suite(suite) module_param_cb(suite, &kunit_suite_ops, &(suite), 0200)
#define KUNIT_CASE_PARAM(function, generator) \
	{ .name = #function, .run_case = (function), .generate_params = (generator) }
#define KUNIT_CASE(function) KUNIT_CASE_PARAM(function, NULL)

#define KUNIT_ARRAY_PARAM(name, array, describe)				\
	static const void *name##_gen_params(const void *prev, char *desc)	\
	{									\
		typeof(&(array)[0]) row = prev ? (typeof(row))prev + 1 : (array);	\
										\
		return row < (array) + ARRAY_SIZE(array) ? (describe(row, desc), row) : NULL; \
	}

int kunit_add_action(struct kunit *test, void (*function)(void *), void *context);
int kunit_add_action_or_reset(struct kunit *test, void (*function)(void *), void *context);
void kunit_release_action(struct kunit *test, void (*function)(void *), void *context);
void *kunit_kmalloc(struct kunit *test, size_t size, gfp_t gfp);

#define kunit_kzalloc(test, size, gfp) kunit_kmalloc(test, size, (gfp) | __GFP_ZERO)
#define kunit_kcalloc(test, count, size, gfp) kunit_kzalloc(test, array_size(count, size), gfp)
#define kunit_info(test, format, ...) pr_info("    # %s: " format, (test)->name, ##__VA_ARGS__)

static inline int kunit_strcmp(const char *left, const char *right)
{
	return left && right ? strcmp(left, right) : left != right;
}

/* With @fatal it does not return. */
__printf(7, 8) void kunit_report(struct kunit *test, bool fatal, const char *where,
				 const char *wanted, long left, long right, const char *format,
				 ...);

#define KUNIT_COMPARE(test, fatal, left, op, right, ...)				\
do {											\
	const typeof(left) __left = (left);						\
	const typeof(right) __right = (right);						\
											\
	if (!(__left op __right))							\
		kunit_report(test, fatal, __FILE__ ":" __stringify(__LINE__),		\
			     #left " " #op " " #right, (long)__left, (long)__right,	\
			     " " __VA_ARGS__);						\
} while (0)

#define KUNIT_FAIL(test, ...) KUNIT_COMPARE(test, false, true, ==, false, __VA_ARGS__)
#define KUNIT_ASSERT_EQ(test, left, right, ...) \
	KUNIT_COMPARE(test, true, left, ==, right, __VA_ARGS__)
#define KUNIT_ASSERT_FALSE(test, value, ...) \
	KUNIT_COMPARE(test, true, !!(value), ==, false, __VA_ARGS__)
#define KUNIT_ASSERT_GE(test, left, right, ...) \
	KUNIT_COMPARE(test, true, left, >=, right, __VA_ARGS__)
#define KUNIT_ASSERT_GT(test, left, right, ...) \
	KUNIT_COMPARE(test, true, left, >, right, __VA_ARGS__)
#define KUNIT_ASSERT_LE(test, left, right, ...) \
	KUNIT_COMPARE(test, true, left, <=, right, __VA_ARGS__)
#define KUNIT_ASSERT_LT(test, left, right, ...) \
	KUNIT_COMPARE(test, true, left, <, right, __VA_ARGS__)
#define KUNIT_ASSERT_NE(test, left, right, ...) \
	KUNIT_COMPARE(test, true, left, !=, right, __VA_ARGS__)
#define KUNIT_ASSERT_NOT_ERR_OR_NULL(test, value, ...) \
	KUNIT_COMPARE(test, true, IS_ERR_OR_NULL(value), ==, false, __VA_ARGS__)
#define KUNIT_ASSERT_NOT_NULL(test, value, ...) \
	KUNIT_COMPARE(test, true, !!(value), ==, true, __VA_ARGS__)
#define KUNIT_ASSERT_NULL(test, value, ...) \
	KUNIT_COMPARE(test, true, !!(value), ==, false, __VA_ARGS__)
#define KUNIT_ASSERT_PTR_EQ(test, left, right, ...) \
	KUNIT_COMPARE(test, true, left, ==, right, __VA_ARGS__)
#define KUNIT_ASSERT_STREQ(test, left, right, ...) \
	KUNIT_COMPARE(test, true, kunit_strcmp(left, right), ==, 0, __VA_ARGS__)
#define KUNIT_ASSERT_TRUE(test, value, ...) \
	KUNIT_COMPARE(test, true, !!(value), ==, true, __VA_ARGS__)
#define KUNIT_EXPECT_EQ(test, left, right, ...) \
	KUNIT_COMPARE(test, false, left, ==, right, __VA_ARGS__)
#define KUNIT_EXPECT_FALSE(test, value, ...) \
	KUNIT_COMPARE(test, false, !!(value), ==, false, __VA_ARGS__)
#define KUNIT_EXPECT_GE(test, left, right, ...) \
	KUNIT_COMPARE(test, false, left, >=, right, __VA_ARGS__)
#define KUNIT_EXPECT_GT(test, left, right, ...) \
	KUNIT_COMPARE(test, false, left, >, right, __VA_ARGS__)
#define KUNIT_EXPECT_LE(test, left, right, ...) \
	KUNIT_COMPARE(test, false, left, <=, right, __VA_ARGS__)
#define KUNIT_EXPECT_LT(test, left, right, ...) \
	KUNIT_COMPARE(test, false, left, <, right, __VA_ARGS__)
#define KUNIT_EXPECT_MEMEQ(test, left, right, size, ...) \
	KUNIT_COMPARE(test, false, memcmp(left, right, size), ==, 0, __VA_ARGS__)
#define KUNIT_EXPECT_NE(test, left, right, ...) \
	KUNIT_COMPARE(test, false, left, !=, right, __VA_ARGS__)
#define KUNIT_EXPECT_NOT_NULL(test, value, ...) \
	KUNIT_COMPARE(test, false, !!(value), ==, true, __VA_ARGS__)
#define KUNIT_EXPECT_NULL(test, value, ...) \
	KUNIT_COMPARE(test, false, !!(value), ==, false, __VA_ARGS__)
#define KUNIT_EXPECT_PTR_EQ(test, left, right, ...) \
	KUNIT_COMPARE(test, false, left, ==, right, __VA_ARGS__)
#define KUNIT_EXPECT_PTR_NE(test, left, right, ...) \
	KUNIT_COMPARE(test, false, left, !=, right, __VA_ARGS__)
#define KUNIT_EXPECT_STREQ(test, left, right, ...) \
	KUNIT_COMPARE(test, false, kunit_strcmp(left, right), ==, 0, __VA_ARGS__)
#define KUNIT_EXPECT_STRNEQ(test, left, right, ...) \
	KUNIT_COMPARE(test, false, kunit_strcmp(left, right), !=, 0, __VA_ARGS__)
#define KUNIT_EXPECT_TRUE(test, value, ...) \
	KUNIT_COMPARE(test, false, !!(value), ==, true, __VA_ARGS__)

#define KUNIT_ASSERT_EQ_MSG KUNIT_ASSERT_EQ
#define KUNIT_ASSERT_GE_MSG KUNIT_ASSERT_GE
#define KUNIT_ASSERT_LT_MSG KUNIT_ASSERT_LT
#define KUNIT_ASSERT_NULL_MSG KUNIT_ASSERT_NULL
#define KUNIT_ASSERT_TRUE_MSG KUNIT_ASSERT_TRUE
#define KUNIT_EXPECT_EQ_MSG KUNIT_EXPECT_EQ
#define KUNIT_EXPECT_FALSE_MSG KUNIT_EXPECT_FALSE
#define KUNIT_EXPECT_GE_MSG KUNIT_EXPECT_GE
#define KUNIT_EXPECT_GT_MSG KUNIT_EXPECT_GT
#define KUNIT_EXPECT_LT_MSG KUNIT_EXPECT_LT
#define KUNIT_EXPECT_NOT_NULL_MSG KUNIT_EXPECT_NOT_NULL
#define KUNIT_EXPECT_PTR_EQ_MSG KUNIT_EXPECT_PTR_EQ
#define KUNIT_EXPECT_PTR_NE_MSG KUNIT_EXPECT_PTR_NE
#define KUNIT_EXPECT_STRNEQ_MSG KUNIT_EXPECT_STRNEQ
#define KUNIT_EXPECT_TRUE_MSG KUNIT_EXPECT_TRUE

#endif /* _KFI_STANDALONE_H */
