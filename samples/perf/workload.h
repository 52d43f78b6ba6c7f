/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What is measured, and the pacing and timing of it. This knows nothing of kfi,
 * so that a baseline on another interface does exactly the same work.
 *
 * Operations go in rounds of @batch, with one doorbell and one completion each.
 * The receiver answers a round of sends with an empty message, and the round
 * completes when that has arrived too.
 */
#ifndef _PERF_WORKLOAD_H
#define _PERF_WORKLOAD_H

#include <linux/completion.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>

#define PERF_SIZE_MAX	SZ_1M
#define PERF_DEPTH_MAX	1024

enum perf_op {
	PERF_SEND,
	PERF_WRITE,
	PERF_READ,
};

struct perf_workload {
	enum perf_op op;
	u32 size;
	u32 depth;
	u32 batch;
};

struct perf_run {
	struct perf_workload work;
	/* Posts one round; 0 or a negative errno. */
	int (*post_round)(struct perf_run *run);
	spinlock_t lock;		/* guards the members below */
	u32 wanted;
	u32 posted;
	u32 completed;
	u32 answered;
	int err;
	struct completion over;
};

static inline u32 perf_rounds(const struct perf_workload *work)
{
	return work->depth / work->batch;
}

const char *perf_workload_fault(const struct perf_workload *work);
int perf_run_init(struct perf_run *run, int (*post_round)(struct perf_run *run));
int perf_measure(struct perf_run *run);
void perf_progress(struct perf_run *run, u32 completed, u32 answered);
void perf_fail(struct perf_run *run, int err);

#endif /* _PERF_WORKLOAD_H */
