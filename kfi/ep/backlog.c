// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What happens after a transmit has given -EAGAIN.
 *
 * The operations that fill a send queue may give no entries, so the next batch of
 * completions runs the transmit queue's handler in any case, and wakes kfi_wait_transmit().
 *
 * It also starts the backlog's work, which posts what the core has taken on itself: the rest
 * of each kfi_rw, and the invalidation of abandoned regions. While a kfi_rw waits there, the
 * consumer's transmits are refused. The work runs under the endpoint's mutex, as does the
 * stop, which finishes whatever is left.
 */
#include <linux/wait_bit.h>
#include "ep/abandon.h"
#include "ep/backlog.h"
#include "ep/flat.h"
#include "ep/rw.h"
#include "lib/workqueue.h"

/* Nothing tells when another device gives its bounce buffers back. */
#define BACK_OFF_MS 2
/* Datagrams are also refused for want of memory, or until error entries have been read. */
#define RETRY_MS 10

void kfi_backlog_kick(struct kfi_ep_priv *ep)
{
	mod_delayed_work(kfi_wq, &ep->backlog.work, 0);
}

void __kfi_backlog_resume(struct kfi_ep_priv *ep)
{
	struct kfi_backlog *backlog = &ep->backlog;

	if (!xchg(&backlog->refused, false))
		return;
	wake_up_var(&backlog->refused);
	if (READ_ONCE(backlog->blocks) || atomic_read(&backlog->abandoned_count))
		kfi_backlog_kick(ep);
	if (ep->tx.cq)
		kfi_wakeup_demand(&ep->tx.cq->wakeup);
}

/* @batches is from before the post. If one has come since, it may have missed the refusal. */
void kfi_backlog_refused(struct kfi_ep_priv *ep, u32 batches)
{
	/* Pairs with kfi_backlog_resume(). */
	smp_store_mb(ep->backlog.refused, true);
	if (kfi_backlog_batches(ep) != batches)
		kfi_ep_notify_later(&ep->base);
	else if (!kfi_ep_connects(ep))
		queue_delayed_work(kfi_wq, &ep->backlog.retry, msecs_to_jiffies(RETRY_MS));
}

static void retry_work(struct work_struct *work)
{
	kfi_ep_notify_later(&container_of(work, struct kfi_ep_priv, backlog.retry.work)->base);
}

int kfi_wait_transmit(struct kfid_ep *ep_fid, int timeout)
{
	struct kfi_backlog *backlog = &to_kfi_ep(ep_fid)->backlog;

	if (wait_var_event_timeout(&backlog->refused, !READ_ONCE(backlog->refused),
				   kfi_timeout_jiffies(timeout)))
		return 0;
	return -ETIMEDOUT;
}
EXPORT_SYMBOL(kfi_wait_transmit);

static void set_blocks(struct kfi_ep_priv *ep, bool blocks)
{
	lockdep_assert_held(&ep->backlog.lock);
	WRITE_ONCE(ep->backlog.blocks, blocks);
	WRITE_ONCE(ep->tx.flat_flags, blocks ? 0 : kfi_flat_tx_flags(ep));
}

void kfi_backlog_add_rw(struct kfi_ep_priv *ep, struct kfi_rw *rw)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&ep->backlog.lock, irq_flags);
	list_add_tail(&rw->link, &ep->backlog.rws);
	set_blocks(ep, true);
	spin_unlock_irqrestore(&ep->backlog.lock, irq_flags);
	kfi_backlog_kick(ep);
}

static struct kfi_rw *first_rw(struct kfi_ep_priv *ep)
{
	struct kfi_rw *rw;

	spin_lock_irq(&ep->backlog.lock);
	rw = list_first_entry_or_null(&ep->backlog.rws, struct kfi_rw, link);
	if (!rw && ep->backlog.blocks)
		set_blocks(ep, false);
	spin_unlock_irq(&ep->backlog.lock);
	return rw;
}

static void post_rws(struct kfi_ep_priv *ep)
{
	struct kfi_rw *rw;
	int ret;

	while ((rw = first_rw(ep))) {
		ret = kfi_rw_post_parts(ep, rw);
		if (ret == -ENOMEM)
			queue_delayed_work(kfi_wq, &ep->backlog.work,
					   msecs_to_jiffies(BACK_OFF_MS));
		if (ret == -EAGAIN || ret == -ENOMEM)
			return;
		spin_lock_irq(&ep->backlog.lock);
		list_del(&rw->link);
		spin_unlock_irq(&ep->backlog.lock);
		kfi_rw_end_posting(ep, rw, ret);
	}
	/* The consumer's doorbell may have come before these. */
	kfi_submit(&ep->base.pub);
	kfi_ep_notify_later(&ep->base);
}

/* For an endpoint whose provider has stopped, and so refuses every post. */
void kfi_backlog_flush(struct kfi_ep_priv *ep)
{
	lockdep_assert_held(&ep->mutex);
	if (READ_ONCE(ep->backlog.blocks))
		post_rws(ep);
	kfi_abandoned_reset(ep);
}

static void backlog_work(struct work_struct *work)
{
	struct kfi_ep_priv *ep = container_of(work, struct kfi_ep_priv, backlog.work.work);
	unsigned int noio = kfi_ep_lock(ep);

	if (READ_ONCE(ep->base.state) == KFI_EP_STOPPED) {
		kfi_backlog_flush(ep);
	} else {
		kfi_abandoned_invalidate(ep);
		if (READ_ONCE(ep->backlog.blocks))
			post_rws(ep);
	}
	kfi_ep_unlock(ep, noio);
}

/* For a stopped endpoint: a post or a handler that raced with the stop may have left work. */
void kfi_backlog_finish(struct kfi_ep_priv *ep)
{
	unsigned int noio = kfi_ep_lock(ep);

	kfi_backlog_flush(ep);
	kfi_ep_unlock(ep, noio);
	cancel_delayed_work_sync(&ep->backlog.work);
	cancel_delayed_work_sync(&ep->backlog.retry);
}

void kfi_backlog_init(struct kfi_ep_priv *ep)
{
	struct kfi_backlog *backlog = &ep->backlog;

	spin_lock_init(&backlog->lock);
	INIT_LIST_HEAD(&backlog->rws);
	INIT_LIST_HEAD(&backlog->to_invalidate);
	INIT_LIST_HEAD(&backlog->invalidating);
	INIT_DELAYED_WORK(&backlog->work, backlog_work);
	INIT_DELAYED_WORK(&backlog->retry, retry_work);
}
