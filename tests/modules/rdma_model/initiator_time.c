// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tells an initiator's time from its target's, where both share the one CPU of a guest.
 *
 * The kernel's targets and the engine run in kernel threads. An initiator runs in its user's
 * process, in the softirqs that poll and complete, and in the interrupts that raise those.
 * The file "not_initiator_ns" has all other time, from when it is first read.
 */
#include <linux/debugfs.h>
#include <linux/interrupt.h>
#include <linux/sched/clock.h>
#include <linux/tracepoint.h>
#include "initiator_time.h"

#define INITIATOR_SOFTIRQS (BIT(IRQ_POLL_SOFTIRQ) | BIT(BLOCK_SOFTIRQ))

/* One CPU uses these, with interrupts off. */
static struct model_dev *measured;
static bool task_is_initiator, is_initiator;
static u64 since, initiator_ns;

/* Without the time that it takes to record DMA mappings. */
static u64 now(void)
{
	return local_clock() - measured->dma.check_ns;
}

static void end_period(bool was_initiator)
{
	u64 end = now();

	if (was_initiator)
		initiator_ns += end - since;
	since = end;
}

static void switch_to_initiator(bool initiator)
{
	unsigned long irq_flags;

	if (initiator == is_initiator)
		return;
	local_irq_save(irq_flags);
	end_period(is_initiator);
	is_initiator = initiator;
	local_irq_restore(irq_flags);
}

static void on_sched_switch(void *unused, bool preempt, struct task_struct *prev,
			    struct task_struct *next, unsigned int prev_state)
{
	task_is_initiator = !(next->flags & PF_KTHREAD);
	switch_to_initiator(task_is_initiator);
}

static void on_softirq_entry(void *unused, unsigned int vector)
{
	switch_to_initiator(BIT(vector) & INITIATOR_SOFTIRQS);
}

static void on_softirq_exit(void *unused, unsigned int vector)
{
	switch_to_initiator(task_is_initiator);
}

void model_initiator_time_irq_enter(void)
{
	if (measured)
		end_period(is_initiator);
}

void model_initiator_time_irq_exit(void)
{
	if (measured)
		end_period(local_softirq_pending() & INITIATOR_SOFTIRQS);
}

/* None of these is exported. */
static void set_probe(struct tracepoint *tracepoint, void *on)
{
	void *probe;

	if (!strcmp(tracepoint->name, "sched_switch"))
		probe = on_sched_switch;
	else if (!strcmp(tracepoint->name, "softirq_entry"))
		probe = on_softirq_entry;
	else if (!strcmp(tracepoint->name, "softirq_exit"))
		probe = on_softirq_exit;
	else
		return;
	WARN_ON((on ? tracepoint_probe_register : tracepoint_probe_unregister)(tracepoint, probe,
									       NULL));
}

static int get_other_time(void *dev, u64 *ns)
{
	if (num_possible_cpus() > 1 || (measured && measured != dev))
		return -EOPNOTSUPP;
	if (!measured) {
		measured = dev;
		for_each_kernel_tracepoint(set_probe, dev);
	}
	guard(irqsave)();
	end_period(is_initiator);
	*ns = ktime_get_ns() - initiator_ns;
	return 0;
}

DEFINE_DEBUGFS_ATTRIBUTE(other_time_fops, get_other_time, NULL, "%llu\n");

void model_initiator_time_add_file(struct model_dev *dev)
{
	debugfs_create_file_unsafe("not_initiator_ns", 0400, dev->debugfs, dev, &other_time_fops);
}

/* Once the file is gone. */
void model_initiator_time_stop(struct model_dev *dev)
{
	if (measured != dev)
		return;
	for_each_kernel_tracepoint(set_probe, NULL);
	tracepoint_synchronize_unregister();
	measured = NULL;
}
