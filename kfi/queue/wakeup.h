/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How a queue or counter tells sleepers, wait sets and its handler that it is ready. */
#ifndef _KFI_QUEUE_WAKEUP_H
#define _KFI_QUEUE_WAKEUP_H

#include <linux/wait.h>
#include <linux/workqueue.h>
#include "domain/domain.h"

/* The most entries that a consumer may ask a queue to hold. */
#define KFI_QUEUE_SIZE_MAX	BIT(22)
#define KFI_QUEUE_SIZE_DEFAULT	1024

struct kfi_wait;
struct kfi_wakeup;

struct kfi_wakeup_ops {
	/* Whether there is something to read. With @take, a counter's change counts as seen. */
	bool (*ready)(struct kfi_wakeup *wakeup, bool take);
	void (*call_handler)(struct kfi_wakeup *wakeup);
};

struct kfi_wakeup {
	const struct kfi_wakeup_ops *ops;
	struct kfid *fid;
	wait_queue_head_t sleepers;
	struct kfi_wait *set;
	struct list_head set_link;
	bool has_handler;
	/* The next entry makes the handler due. Under the queue's lock. */
	bool armed;
	/* The handler must run. */
	atomic_t due;
	/* Where it must run, or -1. */
	int cpu;
	spinlock_t running;		/* held while the handler runs; guards @runs */
	u32 runs;
	/* Each runs the handler: on a worker, or in softirq on @cpu. */
	struct work_struct work;
	struct work_struct bh_work;
	/* Of the queue or counter: 1, and one for each object bound to it. */
	refcount_t users;
};

/* What the attributes of queues and counters have in common. */
struct kfi_wakeup_attr {
	u64 flags;
	enum kfi_wait_obj wait_obj;
	struct kfid_wait *wait_set;
	int signaling_vector;
	bool has_handler;
};

int kfi_wakeup_init(struct kfi_wakeup *wakeup, const struct kfi_wakeup_ops *ops,
		    struct kfid *fid, const struct kfi_wakeup_attr *attr);
int kfi_wakeup_close(struct kfi_wakeup *wakeup);
void kfi_wakeup_now(struct kfi_wakeup *wakeup);
void kfi_wakeup_later(struct kfi_wakeup *wakeup);
void kfi_wakeup_flush(struct kfi_wakeup *wakeup);
struct kfi_wakeup *kfi_fid_wakeup(struct kfid *fid);

static inline void kfi_wakeup_get(struct kfi_wakeup *wakeup)
{
	refcount_inc(&wakeup->users);
}

static inline void kfi_wakeup_put(struct kfi_wakeup *wakeup)
{
	refcount_dec(&wakeup->users);
}

/* Under the queue's lock, for each new entry. */
static inline void kfi_wakeup_filled(struct kfi_wakeup *wakeup)
{
	if (wakeup->armed) {
		wakeup->armed = false;
		atomic_set(&wakeup->due, 1);
	}
}

/* Has the next wake-up run the handler, whatever the queue holds. */
static inline void kfi_wakeup_demand(struct kfi_wakeup *wakeup)
{
	if (wakeup->has_handler)
		atomic_set(&wakeup->due, 1);
}

/* Under the queue's lock, when a read leaves it or finds it empty. */
static inline void kfi_wakeup_emptied(struct kfi_wakeup *wakeup)
{
	wakeup->armed = wakeup->has_handler;
}

static inline long kfi_timeout_jiffies(int milliseconds)
{
	if (milliseconds < 0)
		return MAX_SCHEDULE_TIMEOUT;
	/* The present tick is partly over, and must not shorten the wait. */
	return milliseconds ? msecs_to_jiffies(milliseconds) + 1 : 0;
}

#endif /* _KFI_QUEUE_WAKEUP_H */
