// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched/mm.h>
#include "poller.h"

/* Completions for each turn in softirq. */
#define POLL_BUDGET 64
/* Well below the shortest keep-alive period that a peer would choose. */
#define POLL_GRACE_MS 20

/* Returns how many completions it handled. */
static __always_inline int kverbs_poll_cq(struct kverbs_poller *poller)
{
	int count, total = 0;

	lockdep_assert_held(&poller->lock);
	do {
		count = ib_poll_cq(poller->cq, KVERBS_POLL_BATCH, poller->wc);
		if (count <= 0)
			break;
		poller->ops->handle_wcs(poller, poller->wc, count);
		total += count;
	} while (count == KVERBS_POLL_BATCH && total < POLL_BUDGET);

	if (total)
		poller->ops->end_batch(poller);
	return total;
}

/* Returns false if completions came before the CQ was armed. */
static bool kverbs_arm_cq(struct kverbs_poller *poller)
{
	if (unlikely(poller->polled)) {
		poller->polled = time_is_after_jiffies(poller->polled_until);
		if (poller->polled) {
			queue_delayed_work(kverbs_wq, &poller->rearm,
					   max_t(long, poller->polled_until - jiffies, 1));
			return true;
		}
	}
	return ib_req_notify_cq(poller->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) <= 0;
}

/* Returning the whole budget asks for another turn. */
static int kverbs_irq_poll(struct irq_poll *iop, int budget)
{
	struct kverbs_poller *poller = container_of(iop, struct kverbs_poller, iop);
	int count = 0;
	bool live;

	spin_lock(&poller->lock);
	live = poller->started && !poller->stopped;
	if (likely(live)) {
		count = kverbs_poll_cq(poller);
		if (poller->moderated)
			rdma_dim(&poller->dim, count);
	}
	if (likely(count < budget)) {
		irq_poll_complete(iop);
		if (live && !kverbs_arm_cq(poller))
			irq_poll_sched(iop);
	}
	spin_unlock(&poller->lock);
	return min(count, budget);
}

static void kverbs_rearm_work(struct work_struct *work)
{
	local_bh_disable();
	irq_poll_sched(&container_of(work, struct kverbs_poller, rearm.work)->iop);
	local_bh_enable();
}

void kverbs_poller_poll(struct kverbs_poller *poller)
{
	if (!spin_trylock_bh(&poller->lock))
		return;
	if (poller->started && !poller->stopped) {
		poller->polled = true;
		poller->polled_until = jiffies + msecs_to_jiffies(POLL_GRACE_MS);
		kverbs_poll_cq(poller);
	}
	spin_unlock_bh(&poller->lock);
}

/* From an interrupt for each completion, up to one for 32 of them or after 32 us. */
static void kverbs_moderation_work(struct work_struct *work)
{
	struct kverbs_poller *poller = container_of(work, struct kverbs_poller, dim.work);
	unsigned int steps = poller->dim.profile_ix * ilog2(32);
	unsigned int top = RDMA_DIM_PARAMS_NUM_PROFILES - 1;
	unsigned int noio = memalloc_noio_save();

	rdma_set_cq_moderation(poller->cq, BIT(DIV_ROUND_UP(steps, top)), BIT(steps / top));
	memalloc_noio_restore(noio);
	spin_lock_bh(&poller->lock);
	poller->dim.state = DIM_START_MEASURE;
	spin_unlock_bh(&poller->lock);
}

static void kverbs_cq_comp_handler(struct ib_cq *cq, void *context)
{
	struct kverbs_poller *poller = context;
	int cpu = raw_smp_processor_id();

	if (unlikely(READ_ONCE(*poller->vector_cpu) != cpu))
		WRITE_ONCE(*poller->vector_cpu, cpu);
	irq_poll_sched(&poller->iop);
}

void kverbs_poller_init(struct kverbs_poller *poller,
			const struct kverbs_poller_ops *ops)
{
	poller->ops = ops;
	spin_lock_init(&poller->lock);
	irq_poll_init(&poller->iop, POLL_BUDGET, kverbs_irq_poll);
	INIT_DELAYED_WORK(&poller->rearm, kverbs_rearm_work);
	INIT_WORK(&poller->dim.work, kverbs_moderation_work);
	poller->dim.tune_state = DIM_GOING_RIGHT;
}

/*
 * No verb tells which CPU a vector interrupts, and irqbalance may move it, so that is
 * learnt from the interrupts. Until then the best guess is that the vectors are spread over
 * the CPUs from the adapter's node outwards, as mlx5's are.
 */
static u32 kverbs_choose_vector(struct kverbs_device *device, int cpu)
{
	struct device *dev = device->base.dma_device;
	u32 count = kverbs_vectors(device->ib);
	int guessed = -1, unknown = -1;

	if (cpu < 0 || count == 1)
		return (u32)atomic_inc_return(&device->next_vector) % count;
	for (u32 vector = 0; vector < count; vector++) {
		int seen = READ_ONCE(device->vector_cpu[vector]);

		if (seen == cpu)
			return vector;
		if (seen >= 0)
			continue;
		if (unknown < 0)
			unknown = vector;
		if (guessed < 0 &&
		    cpumask_local_spread(vector, dev ? dev_to_node(dev) : NUMA_NO_NODE) == cpu)
			guessed = vector;
	}
	return guessed >= 0 ? guessed : unknown >= 0 ? unknown : cpu % count;
}

/* @cpu is -1 for any. */
int kverbs_poller_open(struct kverbs_poller *poller,
		       struct kverbs_device *device, u32 entries, int cpu)
{
	const struct ib_cq_init_attr attr = {
		.cqe = entries,
		.comp_vector = kverbs_choose_vector(device, cpu),
	};
	struct ib_cq *cq;

	poller->vector_cpu = &device->vector_cpu[attr.comp_vector];
	cq = kverbs_try_ptr(ib_create_cq(device->ib, kverbs_cq_comp_handler, NULL, poller, &attr));
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	poller->cq = cq;
	/* The operator's "rdma dev set DEV adaptive-moderation" decides. */
	poller->moderated = device->ib->use_cq_dim && device->ib->ops.modify_cq;
	return 0;
}

/* Until this call, completions wait in the device's queue. */
void kverbs_poller_start(struct kverbs_poller *poller)
{
	spin_lock_bh(&poller->lock);
	poller->started = true;
	if (!poller->stopped)
		irq_poll_sched(&poller->iop);
	spin_unlock_bh(&poller->lock);
}

/*
 * Handles every completion that the CQ holds now. Its size bounds the loop, however fast other
 * connections refill it.
 */
void kverbs_poller_drain(struct kverbs_poller *poller)
{
	int left = poller->cq ? poller->cq->cqe : 0;
	bool more = true;

	for (; more && left > 0; left -= POLL_BUDGET) {
		spin_lock_bh(&poller->lock);
		more = !poller->stopped && kverbs_poll_cq(poller) >= POLL_BUDGET;
		spin_unlock_bh(&poller->lock);
	}
}

/* No operation of the poller is called after this. */
void kverbs_poller_stop(struct kverbs_poller *poller)
{
	spin_lock_bh(&poller->lock);
	poller->stopped = true;
	spin_unlock_bh(&poller->lock);
}

/* Call after kverbs_poller_stop(), once no QP uses the CQ. */
void kverbs_poller_close(struct kverbs_poller *poller)
{
	cancel_delayed_work_sync(&poller->rearm);
	cancel_work_sync(&poller->dim.work);
	if (!poller->cq)
		return;
	ib_destroy_cq(poller->cq);
	poller->cq = NULL;
	irq_poll_disable(&poller->iop);
	/* The last turn still holds the lock after irq_poll_complete(). */
	spin_lock_bh(&poller->lock);
	spin_unlock_bh(&poller->lock);
}
