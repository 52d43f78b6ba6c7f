// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A copy of strict mode whose reports go to the test, and raise no warning. */

#include <linux/module.h>
#include "rig.h"

static char last_report[160];
static unsigned int reports;

#define complain(...) \
	({ reports++; snprintf(last_report, sizeof(last_report), __VA_ARGS__); })

#include "strict.c"
#include "strict_dma.c"

void rig_turn_strict(bool on)
{
	static_branch_disable(&kverbs_strict);
	strict = on;
	kverbs_strict_init();
}

void rig_expect_report(struct kunit *test, const char *text, const char *file, int line)
{
	if (text ? reports != 1 || !strstr(last_report, text) : reports)
		KUNIT_FAIL(test, "%s:%d: wanted '%s', got %u reports, the last '%s'", file, line,
			   text ?: "", reports, last_report);
	reports = 0;
	last_report[0] = '\0';
}

MODULE_DESCRIPTION("Tests of kfi_kverbs's strict mode");
MODULE_LICENSE("Dual BSD/GPL");
