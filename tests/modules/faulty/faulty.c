// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Misbehaves on request, so that the tests of the harness can see it caught. */

#include <linux/bug.h>
#include <linux/gfp.h>
#include <linux/module.h>
#include <linux/slab.h>

static bool warn;
module_param(warn, bool, 0);
MODULE_PARM_DESC(warn, "Raise a kernel warning");

static bool warn_on_exit;
module_param(warn_on_exit, bool, 0);
MODULE_PARM_DESC(warn_on_exit, "Raise a kernel warning when unloaded");

static bool stay;
module_param(stay, bool, 0);
MODULE_PARM_DESC(stay, "Leak a reference to this module");

static unsigned int leak_objects;
module_param(leak_objects, uint, 0);
MODULE_PARM_DESC(leak_objects, "Leak so many small allocations");

static unsigned int leak_pages;
module_param(leak_pages, uint, 0);
MODULE_PARM_DESC(leak_pages, "Leak so many pages");

/* Outside the init section, whose addresses the leak check cannot name. */
static noinline int leak_memory(void)
{
	while (leak_objects--)
		if (!kzalloc(200, GFP_KERNEL))
			return -ENOMEM;
	while (leak_pages--)
		if (!alloc_page(GFP_KERNEL))
			return -ENOMEM;
	return 0;
}

static int __init faulty_init(void)
{
	WARN_ON(warn);
	if (stay)
		__module_get(THIS_MODULE);
	return leak_memory();
}
module_init(faulty_init);

static void __exit faulty_exit(void)
{
	WARN_ON(warn_on_exit);
}
module_exit(faulty_exit);

MODULE_DESCRIPTION("Faults for testing kfi's test harness");
MODULE_LICENSE("Dual BSD/GPL");
