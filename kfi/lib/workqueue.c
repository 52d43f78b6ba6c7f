// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <kfi_compat/workqueue.h>
#include "lib/workqueue.h"

struct workqueue_struct *kfi_wq;
struct workqueue_struct *kfi_handler_wq;
struct workqueue_struct *kfi_grow_wq;

int kfi_workqueues_init(void)
{
	kfi_wq = alloc_workqueue("kfi", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!kfi_wq)
		return -ENOMEM;
	kfi_handler_wq = alloc_workqueue("kfi_handler", WQ_PERCPU | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (!kfi_handler_wq)
		goto destroy_wq;
	kfi_grow_wq = alloc_workqueue("kfi_grow", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (kfi_grow_wq)
		return 0;

	destroy_workqueue(kfi_handler_wq);
destroy_wq:
	destroy_workqueue(kfi_wq);
	return -ENOMEM;
}

void kfi_workqueues_exit(void)
{
	destroy_workqueue(kfi_grow_wq);
	destroy_workqueue(kfi_handler_wq);
	destroy_workqueue(kfi_wq);
}
