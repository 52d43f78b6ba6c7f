// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Waking sleepers, and running a queue's handler.
 *
 * A read that empties a queue arms its handler, and the next entry makes that due. It then
 * runs with bottom halves disabled: in the provider's softirq or that of the CPU which the
 * queue names, and if the provider's context allows neither, on a worker. It never overlaps
 * itself.
 */
#include <kfi_compat/workqueue.h>
#include "lib/workqueue.h"
#include "queue/cntr.h"
#include "queue/cq.h"
#include "queue/eq.h"
#include "queue/waitset.h"

static void wake_sleepers(struct kfi_wakeup *wakeup)
{
	/* Its barrier also covers the second test. */
	if (wq_has_sleeper(&wakeup->sleepers))
		wake_up_all(&wakeup->sleepers);
	/* The barrier is the one above. */
	if (wakeup->set && waitqueue_active(&wakeup->set->sleepers))
		wake_up_all(&wakeup->set->sleepers);
}

static void defer_handler(struct kfi_wakeup *wakeup)
{
	int cpu = wakeup->cpu;

	if (!atomic_read(&wakeup->due))
		return;
	if (cpu < 0 || !cpu_online(cpu))
		cpu = WORK_CPU_UNBOUND;
	queue_work_on(cpu, kfi_handler_wq, &wakeup->work);
}

/*
 * Whoever fails to take the lock leaves the handler due, so whoever lets go of
 * it looks again. A worker takes that second turn: other CPUs could otherwise
 * keep this one in softirq for ever.
 */
static void stop_running(struct kfi_wakeup *wakeup)
	__releases(&wakeup->running)
{
	spin_unlock(&wakeup->running);
	/* Pairs with the barrier in wake_sleepers(). */
	smp_mb();
	defer_handler(wakeup);
}

static void run_handler(struct kfi_wakeup *wakeup)
{
	if (!spin_trylock(&wakeup->running))
		return;
	if (atomic_xchg(&wakeup->due, 0)) {
		wakeup->runs++;
		wakeup->ops->call_handler(wakeup);
	}
	stop_running(wakeup);
}

static void handler_work(struct work_struct *work)
{
	local_bh_disable();
	run_handler(container_of(work, struct kfi_wakeup, work));
	local_bh_enable();
}

static void handler_bh_work(struct work_struct *work)
{
	handler_work(&container_of(work, struct kfi_wakeup, bh_work)->work);
}

static noinline void run_handler_on_its_cpu(struct kfi_wakeup *wakeup)
{
	/* Keeps that CPU online. Nothing would run its BH work afterwards. */
	preempt_disable();
	if (cpu_online(wakeup->cpu))
		queue_work_on(wakeup->cpu, kfi_bh_workqueue(kfi_handler_wq), &wakeup->bh_work);
	else
		defer_handler(wakeup);
	preempt_enable();
}

/* For callers with bottom halves off and no lock that a handler may want. */
void kfi_wakeup_now(struct kfi_wakeup *wakeup)
{
	wake_sleepers(wakeup);
	if (!atomic_read(&wakeup->due))
		return;
	if (wakeup->cpu < 0 || wakeup->cpu == smp_processor_id())
		run_handler(wakeup);
	else
		run_handler_on_its_cpu(wakeup);
}

/* For any context. */
void kfi_wakeup_later(struct kfi_wakeup *wakeup)
{
	wake_sleepers(wakeup);
	defer_handler(wakeup);
}

/* Waits for a handler that is running, and so for what it has read. Returns whether it is due. */
static bool sync_handler(struct kfi_wakeup *wakeup, u32 *runs)
{
	bool due;

	local_bh_disable();
	spin_lock(&wakeup->running);
	*runs = wakeup->runs;
	due = atomic_read(&wakeup->due);
	stop_running(wakeup);
	local_bh_enable();
	return due;
}

/* Waits until the handler has run and returned, if it is running or due. */
void kfi_wakeup_flush(struct kfi_wakeup *wakeup)
{
	u32 first, runs;
	bool due = sync_handler(wakeup, &first);

	/* BH work, which reclaim's workers may not flush, or another waiter may have the lock. */
	for (runs = first; due && runs == first; due = sync_handler(wakeup, &runs))
		flush_work(&wakeup->work);
}

/* The object must be complete: a wait set may look at it at once. */
int kfi_wakeup_init(struct kfi_wakeup *wakeup, const struct kfi_wakeup_ops *ops,
		    struct kfid *fid, const struct kfi_wakeup_attr *attr)
{
	unsigned int cpu = attr->signaling_vector;
	bool in_set = attr->wait_obj == KFI_WAIT_SET;
	bool pinned = attr->flags & KFI_AFFINITY;

	if (attr->wait_obj > KFI_WAIT_QUEUE || (in_set && !attr->wait_set) ||
	    (pinned && (cpu >= nr_cpu_ids || !cpu_possible(cpu))))
		return -EINVAL;

	wakeup->ops = ops;
	wakeup->fid = fid;
	wakeup->has_handler = attr->has_handler;
	wakeup->armed = attr->has_handler;
	wakeup->cpu = pinned ? cpu : -1;
	init_waitqueue_head(&wakeup->sleepers);
	spin_lock_init(&wakeup->running);
	INIT_WORK(&wakeup->work, handler_work);
	INIT_WORK(&wakeup->bh_work, handler_bh_work);
	refcount_set(&wakeup->users, 1);
	if (in_set)
		kfi_wait_join(container_of(attr->wait_set, struct kfi_wait, pub),
			      wakeup);
	return 0;
}

/* With nothing bound, only its work can still run the handler. */
int kfi_wakeup_close(struct kfi_wakeup *wakeup)
{
	if (!refcount_dec_if_one(&wakeup->users))
		return -EBUSY;
	cancel_work_sync(&wakeup->bh_work);
	cancel_work_sync(&wakeup->work);
	if (wakeup->set)
		kfi_wait_leave(wakeup);
	return 0;
}

/* Returns NULL unless @fid is a queue or a counter. */
struct kfi_wakeup *kfi_fid_wakeup(struct kfid *fid)
{
	switch (fid ? fid->fclass : KFI_CLASS_UNSPEC) {
	case KFI_CLASS_EQ:
		return &container_of(fid, struct kfi_eq, pub.fid)->wakeup;
	case KFI_CLASS_CQ:
		return &container_of(fid, struct kfi_cq, pub.fid)->wakeup;
	case KFI_CLASS_CNTR:
		return &container_of(fid, struct kfi_cntr, pub.fid)->wakeup;
	default:
		return NULL;
	}
}
