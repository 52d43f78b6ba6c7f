/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What differs between kernels in deferring work. */
#ifndef _KFI_COMPAT_WORKQUEUE_H
#define _KFI_COMPAT_WORKQUEUE_H

#include <linux/interrupt.h>
#include <linux/workqueue.h>
#include <kfi_probes.h>

/* Before this flag, a workqueue without WQ_UNBOUND was per-CPU. */
#ifndef KFI_HAVE_WQ_PERCPU
#define WQ_PERCPU 0
#endif

/*
 * Work that runs in softirq, on the CPU that queued it unless it is running on another.
 * Cancelling may sleep, and nothing may queue the work meanwhile.
 */
#ifdef KFI_HAVE_BH_WORKQUEUE
#define kfi_bh_work work_struct
#define kfi_init_bh_work(work, function) INIT_WORK(work, function)
#define kfi_queue_bh_work(work) queue_work(system_bh_wq, work)
#define kfi_cancel_bh_work(work) cancel_work_sync(work)
#else
#define kfi_bh_work tasklet_struct
#define kfi_init_bh_work(work, function) tasklet_setup(work, function)
#define kfi_queue_bh_work(work) tasklet_schedule(work)
#define kfi_cancel_bh_work(work) tasklet_kill(work)
#endif

#endif /* _KFI_COMPAT_WORKQUEUE_H */
