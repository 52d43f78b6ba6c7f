// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/debugfs.h>
#include <linux/fault-inject.h>
#include "fault.h"

static DECLARE_FAULT_ATTR(fail_verbs);
static struct dentry *knobs;

bool kverbs_should_fail(void)
{
	return should_fail(&fail_verbs, 1);
}

void kverbs_fault_init(void)
{
	/* One line for each failure; a stack would read as a bug report. */
	fail_verbs.verbose = 1;
	knobs = fault_create_debugfs_attr("fail_kfi_verbs", NULL, &fail_verbs);
}

void kverbs_fault_exit(void)
{
	debugfs_remove(knobs);
}
