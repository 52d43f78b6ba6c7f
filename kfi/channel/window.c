// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * How a pool's buffers are shared out among windows.
 *
 * A window starts at its minimum and grows when the peer asks. It shrinks by
 * not posting a spent buffer again, so a peer that sends nothing is asked to
 * spend its credits on empty messages. While anybody goes short, no window
 * stays above an equal share of what the minimums leave.
 */
#include "channel/channel.h"
#include "channel/trace.h"

/* How long a newcomer waits for others to give buffers back. */
#define CLAIM_TIMEOUT (2 * HZ)

static u32 minimum(const struct kfi_channel *chan)
{
	return chan->attr.min_window + KFI_CREDIT_CONTROL_BUFFERS +
	       chan->tx.min_buffers;
}

/* An eighth is left for sends to borrow. */
static u32 lendable(const struct kfi_pool *pool)
{
	u32 spare = pool->attr.max_buffers - pool->reserved;

	return spare - spare / 8;
}

static bool contended(const struct kfi_pool *pool)
{
	return !list_empty(&pool->hungry) || pool->lent > lendable(pool);
}

static u32 fair_window(const struct kfi_channel *chan)
{
	const struct kfi_pool *pool = chan->pool;
	u32 share = lendable(pool) / max(pool->borrowers, 1U);

	return min(chan->rx.wanted, chan->attr.min_window + share);
}

static u32 target(const struct kfi_channel *chan)
{
	return contended(chan->pool) ? fair_window(chan) : chan->rx.wanted;
}

static void set_wanted(struct kfi_channel *chan, u32 wanted)
{
	u32 least = chan->attr.min_window;

	wanted = clamp(wanted, least, chan->attr.window);
	chan->pool->borrowers += (wanted > least) - (chan->rx.wanted > least);
	chan->rx.wanted = wanted;
}

static void take_receive_buffer(struct kfi_channel *chan)
{
	struct kfi_pool *pool = chan->pool;

	if (pool->surplus) {
		pool->surplus--;
		chan->rx.posted++;
	} else {
		list_add_tail(&kfi_buffer_take(pool)->link, &chan->rx.ready);
	}
}

static void take_send_buffer(struct kfi_channel *chan)
{
	struct kfi_buffer *buffer = kfi_buffer_take(chan->pool);

	if (buffer) {
		list_add(&buffer->link, &chan->tx.free);
	} else {
		take_receive_buffer(chan);
		chan->tx.owed_buffer = true;
	}
	chan->tx.buffers++;
}

static bool take_minimum(struct kfi_channel *chan)
{
	struct kfi_pool *pool = chan->pool;
	bool possible;
	u32 i;

	spin_lock_irq(&pool->lock);
	/* Few of them are really lost, so they are no reason to refuse a peer. */
	if (kfi_pool_available(pool) < minimum(chan) &&
	    pool->buffers == pool->attr.max_buffers)
		kfi_surplus_trust(pool);
	possible = kfi_pool_available(pool) >= minimum(chan);
	if (possible) {
		pool->claimed -= minimum(chan);
		for (i = 0; i < chan->tx.min_buffers; i++)
			take_send_buffer(chan);
		for (; i < minimum(chan); i++)
			take_receive_buffer(chan);
		chan->rx.window = chan->attr.min_window;
		chan->rx.wanted = chan->attr.min_window;
		list_add_tail(&chan->member_link, &pool->members);
	}
	spin_unlock_irq(&pool->lock);
	return possible;
}

static int await_minimum(struct kfi_channel *chan, u32 shortfall)
{
	struct kfi_pool *pool = chan->pool;
	int ret = kfi_buffers_add(pool, shortfall);

	if (take_minimum(chan))
		return 0;
	if (ret && ret != -ENOBUFS)
		return ret;
	queue_work(kfi_flow_wq, &pool->supply_work);
	return wait_event_timeout(pool->waiters, take_minimum(chan),
				  CLAIM_TIMEOUT) ? 0 : -ENOBUFS;
}

/* Makes @chan a member of its pool, with the buffers of its minimum. */
int kfi_window_open(struct kfi_channel *chan)
{
	struct kfi_pool *pool = chan->pool;
	u32 shortfall;
	int ret;

	spin_lock_irq(&pool->lock);
	if (minimum(chan) > pool->attr.max_buffers - pool->reserved) {
		pool->refused++;
		spin_unlock_irq(&pool->lock);
		return -ENOBUFS;
	}
	pool->reserved += minimum(chan);
	pool->claimed += minimum(chan);
	shortfall = pool->claimed - min(pool->claimed, kfi_pool_available(pool));
	spin_unlock_irq(&pool->lock);

	ret = await_minimum(chan, shortfall);
	if (ret) {
		spin_lock_irq(&pool->lock);
		pool->reserved -= minimum(chan);
		pool->claimed -= minimum(chan);
		pool->refused++;
		spin_unlock_irq(&pool->lock);
	}
	return ret;
}

static void end_hunger(struct kfi_channel *chan)
{
	if (list_empty(&chan->rx.hungry_link))
		return;
	list_del_init(&chan->rx.hungry_link);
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
	end_hunger(chan);
	set_wanted(chan, 0);
	pool->reserved -= minimum(chan);
	pool->lent -= chan->rx.window - chan->attr.min_window;
	kfi_surplus_add(pool, max(chan->rx.posted, 0));
	kfi_buffers_give(pool, &chan->rx.ready);
	kfi_buffers_give(pool, &chan->tx.free);
	kfi_buffers_give(pool, &chan->tx.sending);
	kfi_windows_feed(pool);
}

/* Returns whether the window has reached @goal. */
static bool grow(struct kfi_channel *chan, u32 goal)
{
	struct kfi_pool *pool = chan->pool;

	while (chan->rx.window < goal && pool->lent < lendable(pool) &&
	       kfi_pool_available(pool) > pool->claimed) {
		take_receive_buffer(chan);
		kfi_credit_posted(&chan->credit, 1);
		chan->rx.window++;
		pool->lent++;
		chan->control.keep_sent = 0;
		kfi_channel_kick(chan);
	}
	return chan->rx.window >= goal;
}

void kfi_window_asked(struct kfi_channel *chan, u32 ask)
{
	struct kfi_pool *pool = chan->pool;
	bool can_allocate;

	lockdep_assert_held(&pool->lock);
	chan->rx.asked = true;
	set_wanted(chan, max(ask, chan->rx.wanted));
	if (grow(chan, target(chan)) || !list_empty(&chan->rx.hungry_link))
		return;

	can_allocate = pool->buffers < pool->attr.max_buffers &&
		       pool->lent < lendable(pool);
	if (chan->rx.window < fair_window(chan)) {
		list_add_tail(&chan->rx.hungry_link, &pool->hungry);
		kfi_stall_begin(&chan->ep->flow.pool_stall);
		trace_kfi_credit_stall(chan, true);
	} else if (can_allocate) {
		pool->starved = true;
	} else {
		return;
	}
	queue_work(kfi_flow_wq, &pool->supply_work);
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
	    (!yielded && chan->rx.window <= target(chan)))
		return false;
	chan->rx.window--;
	chan->pool->lent--;
	return true;
}

void kfi_windows_feed(struct kfi_pool *pool)
{
	struct kfi_channel *chan, *next;

	lockdep_assert_held(&pool->lock);
	list_for_each_entry_safe(chan, next, &pool->hungry, rx.hungry_link) {
		if (!grow(chan, fair_window(chan)))
			break;
		end_hunger(chan);
	}
}

/* The buffers to allocate for newcomers and for the hungry. */
u32 kfi_windows_shortfall(struct kfi_pool *pool)
{
	struct kfi_channel *chan;
	u32 needed = 0;

	lockdep_assert_held(&pool->lock);
	list_for_each_entry(chan, &pool->hungry, rx.hungry_link)
		needed += max(fair_window(chan), chan->rx.window) - chan->rx.window;
	needed = min(needed, lendable(pool) - min(lendable(pool), pool->lent)) +
		 pool->claimed;
	return needed - min(needed, kfi_pool_available(pool));
}

static void age(struct kfi_channel *chan)
{
	if (!chan->rx.asked && chan->rx.used < chan->rx.wanted / 2)
		set_wanted(chan, chan->rx.used);
	chan->rx.asked = false;
	chan->rx.used = 0;
	chan->control.keep_sent = 0;
}

static void ask_to_yield(struct kfi_channel *chan)
{
	struct kfi_channel_control *control = &chan->control;
	u32 keep = target(chan);

	if (chan->credit.posted <= keep ||
	    (control->keep_sent && control->keep_sent <= keep))
		return;
	control->keep = keep;
	control->keep_sent = keep;
	kfi_control_probe(chan);
}

/* Goes after buffers that members hold and should not. */
void kfi_windows_reclaim(struct kfi_pool *pool, bool tick)
{
	struct kfi_channel *chan;

	lockdep_assert_held(&pool->lock);
	if (!tick && !pool->claimed && !contended(pool))
		return;
	list_for_each_entry(chan, &pool->members, member_link) {
		if (chan->state != KFI_CHANNEL_OPEN)
			continue;
		if (tick)
			age(chan);
		ask_to_yield(chan);
		/* The no-op's completion ends sends, and its echo uses a buffer. */
		if ((chan->tx.unreported && chan->tx.buffers > chan->tx.min_buffers) ||
		    (tick && pool->shed))
			kfi_control_probe(chan);
	}
}
