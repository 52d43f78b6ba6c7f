// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Turns a pool's completions and events into callbacks.
 *
 * A run holds run_lock, so callbacks never overlap. It polls a batch of completions. Then
 * each channel that they touched, or that was kicked, resumes its consumer and sends any
 * control message that the consumer's sends have not made needless.
 */
#include "channel/channel.h"
#include "lib/workqueue.h"

/* Completions for each run. */
#define RUN_BUDGET 256

static void kfi_pool_queue_run(struct kfi_pool *pool)
{
	int cpu = pool->attr.cpu;

	if (!(pool->attr.flags & KFI_AFFINITY) || !cpu_online(cpu))
		cpu = WORK_CPU_UNBOUND;
	queue_work_on(cpu, kfi_handler_wq, &pool->run_work);
}

/* Has @chan looked at by the end of the present run, or by a new one. */
void kfi_channel_kick(struct kfi_channel *chan)
{
	struct kfi_pool *pool = chan->pool;

	lockdep_assert_held(&pool->lock);
	if (!list_empty(&chan->active_link) || chan->state != KFI_CHANNEL_OPEN)
		return;
	list_add_tail(&chan->active_link, &pool->active);
	if (!READ_ONCE(pool->running))
		kfi_pool_queue_run(pool);
}

static void kfi_pool_handle_completion(const struct kfi_cq_ep_entry *entry, int err)
{
	struct kfi_channel *chan = entry->ep->fid.context;

	if (kfi_is_tx_cookie(entry->op_context))
		kfi_tx_complete(chan, entry->op_context, err);
	else
		kfi_rx_complete(chan, entry, err);
}

static noinline void kfi_pool_handle_cq_error(struct kfi_pool *pool)
{
	struct kfi_cq_ep_entry entry = {};
	struct kfi_cq_err_entry error;

	if (kfi_cq_readerr_ep(pool->cq, &error, &entry.ep, 0) < 0)
		return;
	/* Receives flushed from the SRQ are recovered by kfi_pool_close_srx(). */
	if (!entry.ep || entry.ep == pool->srx)
		return;
	entry.op_context = error.op_context;
	kfi_pool_handle_completion(&entry, -error.err);
}

/* Returns whether the queue was emptied, which arms its handler. */
static bool kfi_pool_poll_cq(struct kfi_pool *pool, int budget)
{
	struct kfi_cq *cq = container_of(pool->cq, struct kfi_cq, pub);
	ssize_t count, i;

	lockdep_assert_held(&pool->run_lock);
	/* Only runs read the queue, so if it is empty now, the last read left it so. */
	for (; READ_ONCE(cq->count); budget -= max_t(ssize_t, count, 1)) {
		if (budget <= 0)
			return false;
		count = kfi_cq_read(pool->cq, pool->entries, ARRAY_SIZE(pool->entries));
		if (unlikely(count < 0))
			kfi_pool_handle_cq_error(pool);
		for (i = 0; i < count; i++)
			kfi_pool_handle_completion(&pool->entries[i], 0);
	}
	return true;
}

/* The consumer is being resumed, or the channel has ended. */
static void kfi_end_local_stalls(struct kfi_flow_stats *flow)
{
	kfi_stall_end(&flow->queue_stall);
	kfi_stall_end(&flow->buffer_stall);
}

/* Drops the pool's lock around the callbacks. */
static void kfi_channel_finish_batch(struct kfi_channel *chan)
	__must_hold(&chan->pool->lock)
{
	const struct kfi_channel_ops *ops = chan->attr.ops;
	struct kfi_pool *pool = chan->pool;
	bool resume;

	if (unlikely(!list_empty(&chan->control.pings)))
		kfi_pings_complete(chan, 0);
	resume = kfi_tx_resumable(chan);
	if (resume) {
		chan->tx.message_waits = false;
		chan->tx.op_waits = false;
		kfi_end_local_stalls(&chan->ep->flow);
	}
	if (resume || (chan->called && ops->batch_end)) {
		spin_unlock_irq(&pool->lock);
		if (resume && ops->resume)
			ops->resume(chan, chan->attr.context);
		if (ops->batch_end)
			ops->batch_end(chan, chan->attr.context);
		spin_lock_irq(&pool->lock);
	}
	chan->called = false;

	kfi_control_send(chan);
	kfi_tx_flush(chan);
	list_del_init(&chan->active_link);
	if (unlikely(kfi_tx_resumable(chan)))
		kfi_channel_kick(chan);
}

static void kfi_pool_begin_run(struct kfi_pool *pool)
	__acquires(&pool->run_lock)
{
	spin_lock(&pool->run_lock);
	/* Without the lock: a kick that misses this only queues a needless run. */
	WRITE_ONCE(pool->running, true);
}

static void kfi_pool_finish_batches(struct kfi_pool *pool)
{
	LIST_HEAD(batch);

	list_splice_init(&pool->active, &batch);
	while (!list_empty(&batch))
		kfi_channel_finish_batch(list_first_entry(&batch, struct kfi_channel, active_link));
}

static void kfi_pool_finish_run(struct kfi_pool *pool, bool emptied)
	__releases(&pool->run_lock)
{
	spin_lock_irq(&pool->lock);
	kfi_pool_finish_batches(pool);
	WRITE_ONCE(pool->running, false);
	if (unlikely(!emptied || !list_empty(&pool->active)))
		kfi_pool_queue_run(pool);
	spin_unlock_irq(&pool->lock);
	spin_unlock(&pool->run_lock);
}

void kfi_pool_completions(struct kfid_cq *cq, void *context)
{
	struct kfi_pool *pool = context;

	kfi_pool_begin_run(pool);
	kfi_pool_finish_run(pool, kfi_pool_poll_cq(pool, RUN_BUDGET));
}

void kfi_pool_run_work(struct work_struct *work)
{
	struct kfi_pool *pool = container_of(work, struct kfi_pool, run_work);

	local_bh_disable();
	kfi_pool_completions(pool->cq, pool);
	local_bh_enable();
}

void kfi_channel_poll(struct kfi_channel *chan)
{
	if (kfi_channel_usable(chan))
		kfi_ep_poll(&chan->ep->base.pub);
}
EXPORT_SYMBOL(kfi_channel_poll);

/* Drops the pool's lock around the callback. */
void kfi_channel_opened(struct kfi_channel *chan)
	__must_hold(&chan->pool->lock)
{
	struct kfi_pool *pool = chan->pool;

	lockdep_assert_held(&pool->run_lock);
	WRITE_ONCE(chan->state, KFI_CHANNEL_OPEN);
	if (chan->auth) {
		WRITE_ONCE(chan->ep->flow.key, chan->auth->key->description);
		WRITE_ONCE(chan->ep->flow.encrypted, chan->attr.tls);
	}
	kfi_keepalive_start(chan);
	kfi_channel_kick(chan);
	spin_unlock_irq(&pool->lock);
	if (chan->attr.ops->connected)
		chan->attr.ops->connected(chan, chan->attr.context);
	spin_lock_irq(&pool->lock);
	WRITE_ONCE(chan->was_open, true);
	wake_up_all(&pool->waiters);
}

static void kfi_channel_handle_acceptance(struct kfi_channel *chan, const void *data, size_t len)
	__must_hold(&chan->pool->lock)
{
	int ret = kfi_hello_parse_accept(chan, data, len);

	if (ret) {
		__kfi_channel_cut_off(chan, ret, "an unsound acceptance");
		return;
	}
	kfi_hello_agree(chan);
	/* The passive side sends nothing until it has had a message. */
	chan->control.probe = true;
	kfi_channel_opened(chan);
}

static void kfi_channel_handle_connected(struct kfi_channel *chan, const void *data, size_t len)
{
	/* Before the lock: the crypto API must not be called with interrupts off. */
	int forged = chan->prover ? kfi_auth_check_acceptance(chan->auth, data, len) : 0;
	struct kfi_pool *pool = chan->pool;

	kfi_pool_begin_run(pool);
	spin_lock_irq(&pool->lock);
	if (forged) {
		WRITE_ONCE(chan->cause, chan->cause ?: forged);
		kfi_channel_fail(chan, forged);
	} else if (chan->state == KFI_CHANNEL_ACCEPTED) {
		kfi_keepalive_start(chan);
	} else if (chan->state == KFI_CHANNEL_CONNECTING && !chan->cause) {
		kfi_channel_handle_acceptance(chan, data, len);
	}
	spin_unlock_irq(&pool->lock);
	kfi_pool_finish_run(pool, true);
}

/*
 * Tears down a channel whose endpoint, if it has one, has stopped. Returns false if that
 * was done before.
 */
bool kfi_channel_finish(struct kfi_channel *chan, bool no_callback)
{
	struct kfi_pool *pool = chan->pool;
	struct kfi_cq *cq = container_of(pool->cq, struct kfi_cq, pub);
	bool emptied, first;

	kfi_pool_begin_run(pool);
	/* Its last completions are among those that are queued now. */
	emptied = kfi_pool_poll_cq(pool, READ_ONCE(cq->count) + 1);

	spin_lock_irq(&pool->lock);
	kfi_pool_finish_batches(pool);
	first = chan->state != KFI_CHANNEL_ENDED;
	if (first) {
		kfi_channel_fail(chan, -ESHUTDOWN);
		WRITE_ONCE(chan->state, KFI_CHANNEL_ENDED);
		list_del_init(&chan->active_link);
		kfi_window_close(chan);
		if (chan->ep) {
			kfi_stall_end(&chan->ep->flow.credit_stall);
			kfi_end_local_stalls(&chan->ep->flow);
		}
		kfi_pings_complete(chan, chan->cause);
		wake_up_all(&pool->waiters);
	}
	spin_unlock_irq(&pool->lock);

	if (first && chan->ep && !chan->was_open && kfi_auth_strerror(chan->cause)) {
		kfi_auth_log(&chan->ep->base.peer, chan->cause);
		this_cpu_inc(chan->ep->counters->faults[KFI_FAULT_AUTH]);
	}
	if (first && !no_callback && chan->attr.ops->ended)
		chan->attr.ops->ended(chan, chan->cause, chan->attr.context);
	kfi_pool_finish_run(pool, emptied);
	return first;
}

static void kfi_pool_handle_eq_error(struct kfi_pool *pool)
{
	struct kfi_eq_err_entry error;
	struct kfi_channel *chan;

	if (kfi_eq_readerr(pool->eq, &error, 0) < 0)
		return;
	chan = error.context;
	/* An error event that does not stop the endpoint is only a warning. */
	if (READ_ONCE(chan->ep->base.state) != KFI_EP_STOPPED)
		return;

	spin_lock_irq(&pool->lock);
	if (chan->state == KFI_CHANNEL_CONNECTING && !chan->cause &&
	    error.err == ECONNREFUSED)
		WRITE_ONCE(chan->cause,
			   kfi_hello_reason(&chan->peer, error.err_data,
					    error.err_data_size));
	spin_unlock_irq(&pool->lock);
	kfi_channel_finish(chan, false);
}

void kfi_pool_events(struct kfid_eq *eq, void *context)
{
	u8 space[KFI_HELLO_EVENT_SIZE] __aligned(8);
	struct kfi_eq_cm_entry *entry = (void *)space;
	ssize_t len;
	u32 type;

	while ((len = kfi_eq_read(eq, &type, entry, sizeof(space), 0)) != -EAGAIN) {
		if (len < 0)
			kfi_pool_handle_eq_error(context);
		else if (type == KFI_CONNECTED)
			kfi_channel_handle_connected(entry->fid->context, entry->data,
						     len - sizeof(*entry));
		else if (type == KFI_SHUTDOWN)
			kfi_channel_finish(entry->fid->context, false);
	}
}
