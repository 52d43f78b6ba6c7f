// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * How a pool's buffers are divided among the receive windows of its channels.
 *
 * A window starts at its minimum. It borrows when the peer asks, or when replies alone do not
 * restore the peer's credits in time. It shrinks by not reposting a used buffer, so an idle
 * peer is asked to spend its credits on empty messages. Under contention, no window stays
 * above an equal share of what the minimums leave.
 */
#include "channel/channel.h"
#include "channel/trace.h"

/* How long a joining channel waits for others to give buffers back. */
#define CLAIM_TIMEOUT (2 * HZ)

/* An eighth is left for sends to borrow. A channel's own pool has room for all of both. */
static u32 kfi_borrow_limit(const struct kfi_pool *pool)
{
	u32 unreserved = pool->attr.max_buffers - pool->reserved;

	return pool->shared ? unreserved - unreserved / 8 : unreserved;
}

static bool kfi_pool_contended(const struct kfi_pool *pool)
{
	return !list_empty(&pool->grow_queue) || pool->borrowed > kfi_borrow_limit(pool);
}

static u32 kfi_window_fair(const struct kfi_channel *chan)
{
	const struct kfi_pool *pool = chan->pool;
	u32 share = kfi_borrow_limit(pool) / max(pool->borrowers, 1U);

	return min(chan->rx.wanted, chan->attr.min_window + share);
}

static u32 kfi_window_target(const struct kfi_channel *chan)
{
	return kfi_pool_contended(chan->pool) ? kfi_window_fair(chan) : chan->rx.wanted;
}

static void kfi_window_set_wanted(struct kfi_channel *chan, u32 wanted)
{
	u32 least = chan->attr.min_window;

	wanted = clamp(wanted, least, chan->attr.window);
	chan->pool->borrowers += (wanted > least) - (chan->rx.wanted > least);
	chan->rx.wanted = wanted;
}

static void kfi_take_recv_buffer(struct kfi_channel *chan)
{
	struct kfi_pool *pool = chan->pool;

	if (pool->surplus) {
		pool->surplus--;
		chan->rx.posted++;
	} else {
		list_add_tail(&kfi_buffer_take(pool)->link, &chan->rx.ready);
	}
}

static void kfi_take_send_buffer(struct kfi_channel *chan)
{
	struct kfi_buffer *buffer = kfi_buffer_take(chan->pool);

	if (buffer) {
		list_add(&buffer->link, &chan->tx.free);
	} else {
		kfi_take_recv_buffer(chan);
		chan->tx.owed_buffer = true;
	}
	chan->tx.buffers++;
}

static bool kfi_take_min_buffers(struct kfi_channel *chan)
{
	struct kfi_pool *pool = chan->pool;
	bool possible;
	u32 i;

	spin_lock_irq(&pool->lock);
	/* Suspect buffers are seldom really lost, so they are no reason to reject a peer. */
	if (kfi_pool_available(pool) < kfi_min_buffers(chan) &&
	    pool->buffers == pool->attr.max_buffers)
		kfi_surplus_trust(pool);
	possible = kfi_pool_available(pool) >= kfi_min_buffers(chan);
	if (possible) {
		pool->claimed -= kfi_min_buffers(chan);
		for (i = 0; i < chan->tx.min_buffers; i++)
			kfi_take_send_buffer(chan);
		for (; i < kfi_min_buffers(chan); i++)
			kfi_take_recv_buffer(chan);
		chan->rx.window = chan->attr.min_window;
		chan->rx.wanted = chan->attr.min_window;
		list_add_tail(&chan->member_link, &pool->members);
	}
	spin_unlock_irq(&pool->lock);
	return possible;
}

static int kfi_wait_min_buffers(struct kfi_channel *chan, u32 shortfall)
{
	struct kfi_pool *pool = chan->pool;
	int ret = kfi_buffers_add(pool, shortfall);

	if (kfi_take_min_buffers(chan))
		return 0;
	if (ret && ret != -ENOBUFS)
		return ret;
	queue_work(kfi_flow_wq, &pool->refill_work);
	return wait_event_timeout(pool->waiters, kfi_take_min_buffers(chan),
				  CLAIM_TIMEOUT) ? 0 : -ENOBUFS;
}

/* Makes @chan a member of its pool, with the buffers of its minimum. */
int kfi_window_open(struct kfi_channel *chan)
{
	struct kfi_pool *pool = chan->pool;
	u32 shortfall;
	int ret;

	spin_lock_irq(&pool->lock);
	if (kfi_min_buffers(chan) > pool->attr.max_buffers - pool->reserved) {
		pool->refused++;
		spin_unlock_irq(&pool->lock);
		return -ENOBUFS;
	}
	pool->reserved += kfi_min_buffers(chan);
	pool->claimed += kfi_min_buffers(chan);
	shortfall = pool->claimed - min(pool->claimed, kfi_pool_available(pool));
	spin_unlock_irq(&pool->lock);

	ret = kfi_wait_min_buffers(chan, shortfall);
	if (ret) {
		spin_lock_irq(&pool->lock);
		pool->reserved -= kfi_min_buffers(chan);
		pool->claimed -= kfi_min_buffers(chan);
		pool->refused++;
		spin_unlock_irq(&pool->lock);
	}
	return ret;
}

static void kfi_window_dequeue(struct kfi_channel *chan)
{
	if (list_empty(&chan->rx.grow_link))
		return;
	list_del_init(&chan->rx.grow_link);
	kfi_stall_end(&chan->ep->flow.pool_stall);
}

/* Gives back all but the buffers that the consumer has. */
void kfi_window_close(struct kfi_channel *chan)
{
	struct kfi_pool *pool = chan->pool;

	lockdep_assert_held(&pool->lock);
	if (list_empty(&chan->member_link))
		return;
	list_del_init(&chan->member_link);
	kfi_window_dequeue(chan);
	kfi_window_set_wanted(chan, 0);
	pool->reserved -= kfi_min_buffers(chan);
	pool->borrowed -= chan->rx.window - chan->attr.min_window;
	kfi_surplus_add(pool, max(chan->rx.posted, 0));
	kfi_buffers_give(pool, &chan->rx.ready);
	kfi_buffers_give(pool, &chan->tx.free);
	kfi_buffers_give(pool, &chan->tx.sending);
	kfi_windows_grow_queued(pool);
}

/* Returns whether the window has reached @goal. */
static bool kfi_window_grow(struct kfi_channel *chan, u32 goal)
{
	struct kfi_pool *pool = chan->pool;

	while (chan->rx.window < goal && pool->borrowed < kfi_borrow_limit(pool) &&
	       kfi_pool_available(pool) > pool->claimed) {
		kfi_take_recv_buffer(chan);
		kfi_credit_posted(&chan->credit, 1);
		chan->rx.window++;
		pool->borrowed++;
		chan->control.keep_sent = 0;
		kfi_channel_kick(chan);
	}
	return chan->rx.window >= goal;
}

void kfi_window_asked(struct kfi_channel *chan, u32 ask)
{
	struct kfi_pool *pool = chan->pool;
	u32 wanted = chan->rx.wanted;

	lockdep_assert_held(&pool->lock);
	chan->rx.asked = true;
	kfi_window_set_wanted(chan, max(ask, wanted));
	if (kfi_window_grow(chan, kfi_window_target(chan)))
		return;

	if (!list_empty(&chan->rx.grow_link)) {
		/* A refill that is under way has counted only what was wanted before. */
		if (chan->rx.wanted > wanted)
			queue_work(kfi_flow_wq, &pool->refill_work);
	} else if (chan->rx.window < kfi_window_fair(chan)) {
		list_add_tail(&chan->rx.grow_link, &pool->grow_queue);
		kfi_stall_begin(&chan->ep->flow.pool_stall);
		trace_kfi_credit_stall(chan, true);
		queue_work(kfi_flow_wq, &pool->refill_work);
	} else if (pool->borrowed < kfi_borrow_limit(pool)) {
		kfi_pool_starve(pool);
	}
}

/*
 * For a buffer whose credit was spent. Returns whether it leaves the window. One
 * that was yielded does even if nobody is short just now, as the peer is not
 * asked a second time.
 */
bool kfi_window_shrink(struct kfi_channel *chan, bool yielded)
{
	lockdep_assert_held(&chan->pool->lock);
	if (chan->rx.window == chan->attr.min_window ||
	    (!yielded && chan->rx.window <= kfi_window_target(chan)))
		return false;
	chan->rx.window--;
	chan->pool->borrowed--;
	return true;
}

void kfi_windows_grow_queued(struct kfi_pool *pool)
{
	struct kfi_channel *chan, *next;

	lockdep_assert_held(&pool->lock);
	list_for_each_entry_safe(chan, next, &pool->grow_queue, rx.grow_link) {
		if (!kfi_window_grow(chan, kfi_window_fair(chan)))
			break;
		kfi_window_dequeue(chan);
	}
}

/* The buffers to allocate for joining channels and for the grow queue. */
u32 kfi_windows_shortfall(struct kfi_pool *pool)
{
	struct kfi_channel *chan;
	u32 needed = 0;

	lockdep_assert_held(&pool->lock);
	list_for_each_entry(chan, &pool->grow_queue, rx.grow_link)
		needed += max(kfi_window_fair(chan), chan->rx.window) - chan->rx.window;
	needed = min(needed, kfi_borrow_limit(pool) - min(kfi_borrow_limit(pool), pool->borrowed)) +
		 pool->claimed;
	return needed - min(needed, kfi_pool_available(pool));
}

static void kfi_window_age(struct kfi_channel *chan)
{
	if (!chan->rx.asked && chan->rx.used < chan->rx.wanted / 2)
		kfi_window_set_wanted(chan, chan->rx.used);
	chan->rx.asked = false;
	chan->rx.used = 0;
	chan->control.keep_sent = 0;
}

static void kfi_window_ask_to_yield(struct kfi_channel *chan)
{
	struct kfi_channel_control *control = &chan->control;
	u32 keep = kfi_window_target(chan);

	if (chan->credit.posted <= keep ||
	    (control->keep_sent && control->keep_sent <= keep))
		return;
	control->keep = keep;
	control->keep_sent = keep;
	kfi_control_probe(chan);
}

/* Asks members for the buffers that they hold beyond their targets. */
void kfi_windows_reclaim(struct kfi_pool *pool, bool tick)
{
	struct kfi_channel *chan;

	lockdep_assert_held(&pool->lock);
	if (!tick && !pool->claimed && !kfi_pool_contended(pool))
		return;
	list_for_each_entry(chan, &pool->members, member_link) {
		if (chan->state != KFI_CHANNEL_OPEN)
			continue;
		if (tick)
			kfi_window_age(chan);
		kfi_window_ask_to_yield(chan);
		/* The no-op's completion retires sends, and its echo drains a buffer. */
		if ((chan->tx.unsignaled && chan->tx.buffers > chan->tx.min_buffers) ||
		    (tick && pool->to_drain))
			kfi_control_probe(chan);
	}
}
