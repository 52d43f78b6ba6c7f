/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The core's workqueues. Both make progress under memory reclaim. */
#ifndef _KFI_LIB_WORKQUEUE_H
#define _KFI_LIB_WORKQUEUE_H

#include <linux/workqueue.h>

/* Stops endpoints and rebinds listeners. Its work never waits for other work on it. */
extern struct workqueue_struct *kfi_wq;
/* Runs handlers that cannot run where their entry arrives. */
extern struct workqueue_struct *kfi_handler_wq;
/* Allocates what I/O can do without, and so may wait for memory as long as it likes. */
extern struct workqueue_struct *kfi_grow_wq;

int kfi_workqueues_init(void);
void kfi_workqueues_exit(void);

#endif /* _KFI_LIB_WORKQUEUE_H */
