// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/bug.h>
#include <linux/export.h>
#include <linux/printk.h>
#include <linux/string.h>
#include <linux/atomic.h>
#include "rules.h"

static const char *expected_rule;
static atomic_t expected_violations;

void model_violation(const char *rule, const char *format, ...)
{
	const char *expected = READ_ONCE(expected_rule);
	va_list args;
	struct va_format details = { format, &args };

	if (expected && !strcmp(rule, expected)) {
		atomic_inc(&expected_violations);
		return;
	}
	va_start(args, format);
	WARN(1, "rdma_model: rule %s: %pV\n", rule, &details);
	va_end(args);
}

void model_expect_violation(const char *rule)
{
	atomic_set(&expected_violations, 0);
	WRITE_ONCE(expected_rule, rule);
}
EXPORT_SYMBOL_GPL(model_expect_violation);

unsigned int model_count_violations(void)
{
	WRITE_ONCE(expected_rule, NULL);
	return atomic_read(&expected_violations);
}
EXPORT_SYMBOL_GPL(model_count_violations);
