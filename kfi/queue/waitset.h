/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Wait sets: sleep until any of many queues and counters has something new. */
#ifndef _KFI_QUEUE_WAITSET_H
#define _KFI_QUEUE_WAITSET_H

#include "queue/wakeup.h"

struct kfi_wait {
	struct kfid_wait pub;
	struct kfi_fabric *fabric;
	wait_queue_head_t sleepers;
	spinlock_t lock;		/* guards members */
	struct list_head members;
	refcount_t users;
};

void kfi_wait_join(struct kfi_wait *set, struct kfi_wakeup *member);
void kfi_wait_leave(struct kfi_wakeup *member);
int kfi_wait_close(struct kfi_wait *set);

#endif /* _KFI_QUEUE_WAITSET_H */
