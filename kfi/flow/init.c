// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the flow-control layer has once: its workqueues and tracepoints. */
#include "channel.h"
#include "flow.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

struct workqueue_struct *kfi_flow_wq;
struct workqueue_struct *kfi_accept_wq;

int kfi_flow_init(void)
{
	kfi_flow_wq = alloc_workqueue("kfi_flow", WQ_MEM_RECLAIM | WQ_UNBOUND, 0);
	if (!kfi_flow_wq)
		return -ENOMEM;
	kfi_accept_wq = alloc_workqueue("kfi_accept", WQ_MEM_RECLAIM | WQ_UNBOUND,
					0);
	if (!kfi_accept_wq) {
		destroy_workqueue(kfi_flow_wq);
		return -ENOMEM;
	}
	return 0;
}

void kfi_flow_exit(void)
{
	destroy_workqueue(kfi_accept_wq);
	destroy_workqueue(kfi_flow_wq);
}
