// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the flow-control layer has once: its workqueue. */
#include <linux/workqueue.h>

#include "flow.h"

static struct workqueue_struct *kfi_flow_wq;

int kfi_flow_init(void)
{
	kfi_flow_wq = alloc_workqueue("kfi_flow", WQ_MEM_RECLAIM | WQ_UNBOUND, 0);
	return kfi_flow_wq ? 0 : -ENOMEM;
}

void kfi_flow_exit(void)
{
	destroy_workqueue(kfi_flow_wq);
}
