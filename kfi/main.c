// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <kfi_compat/workqueue.h>
#include "core.h"
#include "flow/flow.h"
#include "observe/observe.h"
#include "stand_in.h"

struct workqueue_struct *kfi_wq;
struct workqueue_struct *kfi_handler_wq;

static int __init kfi_init(void)
{
	int ret = -ENOMEM;

	kfi_wq = alloc_workqueue("kfi", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!kfi_wq)
		return ret;
	kfi_handler_wq = alloc_workqueue("kfi_handler",
					 WQ_PERCPU | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (!kfi_handler_wq)
		goto destroy_wq;
	ret = kfi_stand_ins_init();
	if (ret)
		goto destroy_handler_wq;
	ret = kfi_flow_init();
	if (ret)
		goto exit_stand_ins;
	ret = kfi_observe_init();
	if (ret)
		goto exit_flow;
	return 0;

exit_flow:
	kfi_flow_exit();
exit_stand_ins:
	kfi_stand_ins_exit();
destroy_handler_wq:
	destroy_workqueue(kfi_handler_wq);
destroy_wq:
	destroy_workqueue(kfi_wq);
	return ret;
}
module_init(kfi_init);

static void __exit kfi_exit(void)
{
	kfi_observe_exit();
	kfi_flow_exit();
	kfi_stand_ins_exit();
	destroy_workqueue(kfi_handler_wq);
	destroy_workqueue(kfi_wq);
	xa_destroy(&kfi_endpoints);
}
module_exit(kfi_exit);

u32 kfi_version(void)
{
	return KFI_VERSION(KFI_MAJOR_VERSION, KFI_MINOR_VERSION);
}
EXPORT_SYMBOL(kfi_version);

MODULE_DESCRIPTION("kfabric interface: fabric services for kernel storage");
MODULE_LICENSE("Dual BSD/GPL");
