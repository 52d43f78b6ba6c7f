/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What differs between kernels in deferring work. */
#ifndef _KFI_COMPAT_WORKQUEUE_H
#define _KFI_COMPAT_WORKQUEUE_H

#include <linux/workqueue.h>
#include <kfi_probes.h>

/* Before this flag, a workqueue without WQ_UNBOUND was per-CPU. */
#ifndef KFI_HAVE_WQ_PERCPU
#define WQ_PERCPU 0
#endif

/* The workqueue whose work runs in softirq, or where there is none, @fallback. */
static inline struct workqueue_struct *kfi_bh_workqueue(struct workqueue_struct *fallback)
{
#ifdef KFI_HAVE_BH_WORKQUEUE
	return system_bh_wq;
#else
	return fallback;
#endif
}

#endif /* _KFI_COMPAT_WORKQUEUE_H */
