// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A remote disk over kfi. The target exports block devices, and the host
 * attaches them as /dev/kfiblkN. Start reading at wire.h, host.h and target.h.
 */
#include <linux/module.h>
#include <kfi_compat/workqueue.h>
#include "config.h"
#include "host.h"

struct workqueue_struct *kblk_io_wq, *kblk_busy_wq, *kblk_host_wq, *kblk_target_wq;
struct workqueue_struct *kblk_admin_wq;

static struct config_group exports, attachments;

static const struct config_item_type root_type = {
	.ct_owner = THIS_MODULE,
};

static struct configfs_subsystem subsystem;

static int __init register_configfs(void)
{
	mutex_init(&subsystem.su_mutex);
	config_group_init_type_name(&subsystem.su_group, "kfi_blk", &root_type);
	config_group_init_type_name(&exports, "exports", &kblk_exports_type);
	configfs_add_default_group(&exports, &subsystem.su_group);
	config_group_init_type_name(&attachments, "attachments",
				    &kblk_attachments_type);
	configfs_add_default_group(&attachments, &subsystem.su_group);
	return configfs_register_subsystem(&subsystem);
}

static int __init kblk_init(void)
{
	int ret = -ENOMEM;

	kblk_budget_init();
	kblk_io_wq = alloc_workqueue("kfi_blk_io", WQ_MEM_RECLAIM | WQ_PERCPU | WQ_HIGHPRI, 0);
	if (!kblk_io_wq)
		return ret;
	kblk_busy_wq = alloc_workqueue("kfi_blk_busy", WQ_MEM_RECLAIM | WQ_PERCPU, 0);
	if (!kblk_busy_wq)
		goto destroy_io;
	kblk_host_wq = alloc_workqueue("kfi_blk_host", WQ_MEM_RECLAIM | WQ_UNBOUND, 0);
	if (!kblk_host_wq)
		goto destroy_busy;
	kblk_target_wq = alloc_workqueue("kfi_blk_target", WQ_MEM_RECLAIM | WQ_UNBOUND, 0);
	if (!kblk_target_wq)
		goto destroy_host;
	kblk_admin_wq = alloc_workqueue("kfi_blk_admin", WQ_UNBOUND, 0);
	if (!kblk_admin_wq)
		goto destroy_target;
	ret = class_register(&kblk_class);
	if (ret)
		goto destroy_admin;
	ret = register_configfs();
	if (!ret)
		return 0;

	class_unregister(&kblk_class);
destroy_admin:
	destroy_workqueue(kblk_admin_wq);
destroy_target:
	destroy_workqueue(kblk_target_wq);
destroy_host:
	destroy_workqueue(kblk_host_wq);
destroy_busy:
	destroy_workqueue(kblk_busy_wq);
destroy_io:
	destroy_workqueue(kblk_io_wq);
	return ret;
}
module_init(kblk_init);

/* Each export and attachment pins the module, so none is left. */
static void __exit kblk_exit(void)
{
	configfs_unregister_subsystem(&subsystem);
	class_unregister(&kblk_class);
	destroy_workqueue(kblk_admin_wq);
	destroy_workqueue(kblk_target_wq);
	destroy_workqueue(kblk_host_wq);
	destroy_workqueue(kblk_busy_wq);
	destroy_workqueue(kblk_io_wq);
}
module_exit(kblk_exit);

MODULE_DESCRIPTION("A remote disk over kfi: host and target");
MODULE_LICENSE("Dual BSD/GPL");
