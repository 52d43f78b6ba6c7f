// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Misbehaves on request, so that tests/system/harness.sh can see it caught. */

#include <linux/bug.h>
#include <linux/module.h>

static bool warn;
module_param(warn, bool, 0);
MODULE_PARM_DESC(warn, "Raise a kernel warning");

static bool stay;
module_param(stay, bool, 0);
MODULE_PARM_DESC(stay, "Leak a reference to this module");

static int __init faulty_init(void)
{
	WARN_ON(warn);
	if (stay)
		__module_get(THIS_MODULE);
	return 0;
}
module_init(faulty_init);

static void __exit faulty_exit(void)
{
}
module_exit(faulty_exit);

MODULE_DESCRIPTION("Faults for testing kfi's test harness");
MODULE_LICENSE("Dual BSD/GPL");
