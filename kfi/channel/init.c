// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The workqueues and tracepoints of channels. */
#include "channel/channel.h"
#include "channel/init.h"

#define CREATE_TRACE_POINTS
#include "channel/trace.h"

struct workqueue_struct *kfi_flow_wq;
struct workqueue_struct *kfi_accept_wq;

int kfi_channels_init(void)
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

void kfi_channels_exit(void)
{
	destroy_workqueue(kfi_accept_wq);
	destroy_workqueue(kfi_flow_wq);
}
