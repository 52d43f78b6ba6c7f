// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/module.h>
#include <linux/string.h>
#include "workload.h"

/* A run that gets nowhere for this long has failed. */
#define STALL_TIMEOUT (60 * HZ)

static char op[16] = "send";
module_param_string(op, op, sizeof(op), 0444);
MODULE_PARM_DESC(op, "send, write or read");

static unsigned int size = 8;
module_param(size, uint, 0444);
MODULE_PARM_DESC(size, "Bytes of an operation, at most 1 MiB");

static unsigned int depth = 1;
module_param(depth, uint, 0444);
MODULE_PARM_DESC(depth, "Operations in flight, at most 1024; 1 measures latency");

static unsigned int batch = 1;
module_param(batch, uint, 0444);
MODULE_PARM_DESC(batch, "Operations for each doorbell; it must divide depth");

static unsigned int count = 10000;
module_param(count, uint, 0444);
MODULE_PARM_DESC(count, "Operations to time, rounded up to whole batches");

static unsigned long long ns_per_op;
module_param(ns_per_op, ullong, 0444);
MODULE_PARM_DESC(ns_per_op, "The result: nanoseconds for each operation");

static const char *const op_names[] = {
	[PERF_SEND] = "send",
	[PERF_WRITE] = "write",
	[PERF_READ] = "read",
};

/* Returns what is wrong with @work, or NULL. */
const char *perf_workload_fault(const struct perf_workload *work)
{
	if (work->op >= ARRAY_SIZE(op_names))
		return "op must be send, write or read";
	if (!work->size || work->size > PERF_SIZE_MAX)
		return "size must be from 1 to 1048576";
	if (!work->depth || work->depth > PERF_DEPTH_MAX)
		return "depth must be from 1 to 1024";
	if (!work->batch || work->depth % work->batch)
		return "batch must divide depth";
	return NULL;
}

/* Takes the workload from the module's parameters. */
int perf_run_init(struct perf_run *run, int (*post_round)(struct perf_run *run))
{
	const char *name = strim(op), *fault;
	enum perf_op i;

	for (i = 0; i < ARRAY_SIZE(op_names); i++)
		if (!strcasecmp(name, op_names[i]))
			break;
	*run = (struct perf_run){ { i, size, depth, batch }, post_round };
	spin_lock_init(&run->lock);
	init_completion(&run->over);

	fault = count ? perf_workload_fault(&run->work) : "count must not be 0";
	if (fault)
		pr_err("%s\n", fault);
	return fault ? -EINVAL : 0;
}

static u32 rounds_done(const struct perf_run *run)
{
	if (run->work.op == PERF_SEND)
		return min(run->completed, run->answered);
	return run->completed;
}

static void perf_advance(struct perf_run *run)
{
	u32 done = rounds_done(run);

	lockdep_assert_held(&run->lock);
	while (!run->err && run->posted < run->wanted &&
	       (run->posted - done) * run->work.batch < run->work.depth) {
		run->err = run->post_round(run);
		run->posted++;
	}
	if (run->err || done == run->wanted)
		complete(&run->over);
}

/* With bottom halves off: rounds have completed, or have been answered. */
void perf_progress(struct perf_run *run, u32 completed, u32 answered)
{
	spin_lock(&run->lock);
	run->completed += completed;
	run->answered += answered;
	perf_advance(run);
	spin_unlock(&run->lock);
}

void perf_fail(struct perf_run *run, int err)
{
	spin_lock_bh(&run->lock);
	run->err = run->err ?: err;
	perf_advance(run);
	spin_unlock_bh(&run->lock);
}

static int do_rounds(struct perf_run *run, u32 rounds)
{
	u32 seen;
	long left;

	spin_lock_bh(&run->lock);
	reinit_completion(&run->over);
	run->wanted = rounds;
	run->posted = 0;
	run->completed = 0;
	run->answered = 0;
	perf_advance(run);
	spin_unlock_bh(&run->lock);

	do {
		seen = READ_ONCE(run->completed);
		left = wait_for_completion_killable_timeout(&run->over,
							    STALL_TIMEOUT);
	} while (!left && READ_ONCE(run->completed) != seen);
	if (left <= 0)
		perf_fail(run, left ? -EINTR : -ETIMEDOUT);
	return READ_ONCE(run->err);
}

/* Warms up, then times the operations, and reports. */
int perf_measure(struct perf_run *run)
{
	u32 rounds = DIV_ROUND_UP_ULL(count, batch);
	u64 ops = (u64)rounds * batch, start, ns;
	int ret = do_rounds(run, 2 * perf_rounds(&run->work));

	start = ktime_get_ns();
	if (!ret)
		ret = do_rounds(run, rounds);
	ns = max(ktime_get_ns() - start, 1ULL);
	if (ret)
		return ret;

	ns_per_op = DIV64_U64_ROUND_CLOSEST(ns, ops);
	pr_info("%s of %u B, depth %u, batch %u: %llu ns each, %llu a second, %llu MB/s\n",
		op_names[run->work.op], size, depth, batch, ns_per_op,
		div64_u64(ops * NSEC_PER_SEC, ns),
		div64_u64(ops * size * NSEC_PER_USEC, ns));
	return 0;
}
