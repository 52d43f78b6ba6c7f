// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Buffer pools.
 *
 * A pool owns the buffers of its channels, their CQ and EQ, and their shared receive queue
 * (SRQ) if it uses one. It allocates only in process context, so a hot path that runs
 * short queues refill_work. A periodic tick frees what has lain unused.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include "channel/channel.h"

#define DEFAULT_IDLE_MS	1000
#define MAX_BUFFERS	BIT(20)
/* A starved pool doubles, but by no more buffers than this. */
#define GROWTH_STEP	16U

static int kfi_pool_open_srx(struct kfi_pool *pool)
{
	const struct kfi_rx_attr attr = {
		.size = pool->attr.max_buffers,
		.iov_limit = 1,
	};
	struct kfid_ep *srx;
	int ret;

	if (!pool->uses_srx || pool->srx)
		return 0;
	ret = kfi_srx_context(&pool->domain->pub, &attr, &srx, NULL);
	if (ret)
		return ret;
	ret = kfi_ep_bind(srx, &pool->cq->fid, KFI_RECV);
	if (ret)
		kfi_close(&srx->fid);
	else
		pool->srx = srx;
	return ret;
}

/* For a pool without channels. Closing an SRQ is the only way to get its buffers back. */
static void kfi_pool_close_srx(struct kfi_pool *pool)
{
	struct kfi_cq_err_entry error;
	struct kfi_buffer *buffer;

	if (!pool->srx)
		return;
	kfi_close(&pool->srx->fid);
	spin_lock_bh(&pool->run_lock);
	pool->srx = NULL;
	/* Discard the receives that a device removal flushed. */
	while (kfi_cq_readerr(pool->cq, &error, 0) > 0)
		;
	spin_unlock_bh(&pool->run_lock);

	spin_lock_irq(&pool->lock);
	INIT_LIST_HEAD(&pool->free);
	pool->free_count = 0;
	kfi_surplus_trust(pool);
	pool->surplus = 0;
	pool->to_drain = 0;
	list_for_each_entry(buffer, &pool->all, all_link)
		kfi_buffer_give(pool, buffer);
	spin_unlock_irq(&pool->lock);
}

/* A sender that is still filling its own buffers gets no completion. */
static void kfi_pool_resume_senders(struct kfi_pool *pool)
{
	struct kfi_channel *chan;

	list_for_each_entry(chan, &pool->members, member_link)
		if (kfi_tx_resumable(chan))
			kfi_channel_kick(chan);
}

static void kfi_pool_refill(struct kfi_pool *pool, bool tick)
{
	bool starved, failed;
	u32 count;

	spin_lock_irq(&pool->lock);
	starved = pool->starved;
	count = kfi_windows_shortfall(pool) + (starved ? min(pool->buffers, GROWTH_STEP) : 0);
	pool->starved = false;
	spin_unlock_irq(&pool->lock);

	/* If memory is short, windows stay as they are until the next tick. */
	failed = kfi_buffers_add(pool, count);

	spin_lock_irq(&pool->lock);
	pool->exhausted = (failed || (pool->exhausted && !tick)) &&
			  pool->buffers < pool->attr.max_buffers;
	kfi_windows_grow_queued(pool);
	kfi_windows_reclaim(pool, tick);
	if (starved || tick)
		kfi_pool_resume_senders(pool);
	spin_unlock_irq(&pool->lock);
}

static void kfi_pool_start_tick(struct kfi_pool *pool)
{
	queue_delayed_work(kfi_flow_wq, &pool->tick,
			   msecs_to_jiffies(pool->attr.idle_ms));
}

static void kfi_pool_refill_work(struct work_struct *work)
{
	struct kfi_pool *pool = container_of(work, struct kfi_pool, refill_work);

	kfi_pool_refill(pool, false);
	kfi_pool_start_tick(pool);
}

/* Asks for more buffers, for sends or for a window beyond its share. */
void kfi_pool_starve(struct kfi_pool *pool)
{
	lockdep_assert_held(&pool->lock);
	if (pool->buffers == pool->attr.max_buffers || pool->exhausted)
		return;
	pool->starved = true;
	queue_work(kfi_flow_wq, &pool->refill_work);
}

/* Frees what has lain unused for a whole period. */
static void kfi_pool_shrink(struct kfi_pool *pool)
{
	u32 excess, count;

	spin_lock_irq(&pool->lock);
	kfi_surplus_review(pool);
	excess = pool->buffers - min(pool->buffers, pool->attr.min_buffers);
	count = min(excess, pool->unused);
	pool->to_drain = min(pool->surplus, excess - min(excess, pool->free_count));
	pool->unused = pool->free_count;
	spin_unlock_irq(&pool->lock);
	kfi_buffers_remove(pool, count);
}

/* A channel's own pool needs no tick while it has its minimum, and wants no more. */
static bool kfi_pool_is_at_rest(struct kfi_pool *pool)
{
	bool at_rest;

	spin_lock_irq(&pool->lock);
	at_rest = !pool->shared && pool->buffers <= pool->attr.min_buffers && !pool->borrowers &&
		  !pool->exhausted;
	spin_unlock_irq(&pool->lock);
	return at_rest;
}

static void kfi_pool_tick_work(struct work_struct *work)
{
	struct kfi_pool *pool = container_of(work, struct kfi_pool, tick.work);

	kfi_pool_shrink(pool);
	kfi_pool_refill(pool, true);
	if (mutex_trylock(&pool->mutex)) {
		if (!atomic_read_acquire(&pool->channels) && READ_ONCE(pool->to_drain))
			kfi_pool_close_srx(pool);
		mutex_unlock(&pool->mutex);
	}
	if (!kfi_pool_is_at_rest(pool))
		kfi_pool_start_tick(pool);
}

static void kfi_pool_destroy(struct kfi_pool *pool)
{
	cancel_work_sync(&pool->refill_work);
	cancel_delayed_work_sync(&pool->tick);
	kfi_pool_close_srx(pool);
	cancel_work_sync(&pool->run_work);
	if (pool->eq)
		kfi_close(&pool->eq->fid);
	if (pool->cq)
		kfi_close(&pool->cq->fid);
	kfi_buffers_remove(pool, pool->buffers);
	WARN_ON_ONCE(pool->buffers);
	kfree(pool);
}

static int kfi_pool_open_queues(struct kfi_pool *pool)
{
	const struct kfi_eq_attr eq_attr = {
		.flags = pool->attr.flags,
		.signaling_vector = pool->attr.cpu,
	};
	/* An SRQ and each send queue make their own CQ reservations. */
	const struct kfi_cq_attr cq_attr = {
		.size = pool->uses_srx ? 1 : pool->attr.max_buffers,
		.format = KFI_CQ_FORMAT_EP,
		.flags = pool->attr.flags,
		.signaling_vector = pool->attr.cpu,
	};
	int ret;

	ret = kfi_cq_open(&pool->domain->pub, &cq_attr, &pool->cq, kfi_pool_completions, pool);
	if (ret)
		return ret;
	ret = kfi_eq_open(&kfi_domain_priv(pool->domain)->fabric->pub, &eq_attr, &pool->eq,
			  kfi_pool_events, pool);
	if (ret)
		return ret;
	return kfi_pool_open_srx(pool);
}

int kfi_pool_create(struct kfi_domain *domain, const struct kfi_pool_attr *attr,
		    bool shared, struct kfi_budget *budget, struct kfi_pool **poolp)
{
	struct kfi_pool *pool = kzalloc(sizeof(*pool), GFP_KERNEL);
	int ret;

	if (!pool)
		return -ENOMEM;
	pool->domain = domain;
	pool->attr = *attr;
	pool->attr.idle_ms = attr->idle_ms ?: DEFAULT_IDLE_MS;
	pool->budget = budget;
	pool->shared = shared;
	pool->uses_srx = shared &&
			 attr->max_buffers <= domain->device->limits.srx_size;
	mutex_init(&pool->mutex);
	spin_lock_init(&pool->run_lock);
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->members);
	INIT_LIST_HEAD(&pool->active);
	INIT_LIST_HEAD(&pool->all);
	INIT_LIST_HEAD(&pool->free);
	INIT_LIST_HEAD(&pool->grow_queue);
	init_waitqueue_head(&pool->waiters);
	INIT_WORK(&pool->run_work, kfi_pool_run_work);
	INIT_WORK(&pool->refill_work, kfi_pool_refill_work);
	INIT_DELAYED_WORK(&pool->tick, kfi_pool_tick_work);

	ret = kfi_pool_open_queues(pool);
	if (!ret)
		ret = kfi_buffers_add(pool, attr->min_buffers);
	if (ret) {
		kfi_pool_destroy(pool);
		return ret;
	}
	if (shared)
		kfi_pool_start_tick(pool);
	*poolp = pool;
	return 0;
}

int kfi_pool_open(struct kfid_domain *domain, const struct kfi_pool_attr *given,
		  struct kfi_pool **pool)
{
	struct kfi_pool_attr attr;

	if (!domain || !given || !pool ||
	    given->max_buffers <= KFI_CHANNEL_EXTRA_BUFFERS ||
	    given->min_buffers > given->max_buffers)
		return -EINVAL;
	if (given->max_buffers > MAX_BUFFERS ||
	    given->msg_size > kfi_max_msg_size(kfi_domain_limits(domain)) ||
	    given->idle_ms > INT_MAX)
		return -E2BIG;
	attr = *given;
	attr.msg_size = attr.msg_size ?: KFI_DEFAULT_MSG_SIZE;
	return kfi_pool_create(to_kfi_domain(domain), &attr, true, NULL, pool);
}
EXPORT_SYMBOL(kfi_pool_open);

int kfi_pool_close(struct kfi_pool *pool)
{
	if (!pool)
		return 0;
	if (atomic_read_acquire(&pool->channels))
		return -EBUSY;
	kfi_pool_destroy(pool);
	return 0;
}
EXPORT_SYMBOL(kfi_pool_close);

/* Counts a new channel. */
int kfi_pool_hold(struct kfi_pool *pool)
{
	int ret;

	mutex_lock(&pool->mutex);
	ret = kfi_pool_open_srx(pool);
	if (!ret)
		atomic_inc(&pool->channels);
	mutex_unlock(&pool->mutex);
	return ret;
}

void kfi_pool_put(struct kfi_pool *pool)
{
	if (!pool->shared) {
		kfi_pool_destroy(pool);
		return;
	}
	/* From here on the pool may be freed, so no mutex can be left to unlock. */
	atomic_dec_return_release(&pool->channels);
}

void kfi_pool_query(struct kfi_pool *pool, struct kfi_pool_status *status)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&pool->lock, irq_flags);
	*status = (struct kfi_pool_status){
		.channels = atomic_read(&pool->channels),
		.buffers = pool->buffers,
		.reserved = pool->reserved,
		.available = kfi_pool_available(pool),
		.refused = pool->refused,
		.bytes = pool->buffers * kfi_buffer_footprint(pool),
		.shared_queue = pool->uses_srx,
	};
	spin_unlock_irqrestore(&pool->lock, irq_flags);
}
EXPORT_SYMBOL(kfi_pool_query);
