// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Fast-registration MRs that the consumer gave up while the peer could reach them.
 *
 * The endpoint's backlog posts the invalidation, which so comes behind a registration that
 * is still queued. The DMA mapping stays until that completes: a late write must not land in
 * a bounce buffer or an IOVA that is another's by then. If the endpoint stops first, the
 * region is reset.
 */
#include <linux/wait_bit.h>
#include "ep/abandon.h"
#include "ep/backlog.h"
#include "ep/connection.h"
#include "ep/mr.h"
#include "ep/mr_pool.h"
#include "ep/post.h"

/* For a region that is unmapped. Unless it is @usable, its pool replaces it. */
static void free_mr(struct kfi_mr *mr, bool usable)
{
	struct kfi_mr_pool *pool = mr->pool;

	kfi_mr_set_state(mr, KFI_MR_FREE);
	if (pool && usable)
		kfi_mr_pool_put(&mr->pub);
	else if (pool)
		kfi_mr_pool_discard(mr);
}

static void count_out(struct kfi_ep_priv *ep)
{
	if (atomic_dec_and_test(&ep->backlog.abandoned_count))
		wake_up_var(&ep->backlog.abandoned_count);
}

int kfi_mr_abandon(struct kfid_ep *ep_fid, struct kfid_mr *mr_fid)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	struct kfi_mr *mr = to_kfi_mr(mr_fid);
	enum kfi_mr_state state = READ_ONCE(mr->state);
	unsigned long irq_flags;

	if (!mr->fast_reg)
		return -EINVAL;
	if (mr->domain != ep->base.domain)
		return -KFI_EDOMAIN;
	if (state != KFI_MR_MAPPED && state != KFI_MR_VALID && state != KFI_MR_INVALID)
		return -KFI_EOPBADSTATE;
	kfi_mr_step(mr, KFI_MR_ABANDONED);
	if (state != KFI_MR_VALID) {
		kfi_mr_ops(mr)->unmap(mr);
		free_mr(mr, true);
		return 0;
	}
	spin_lock_irqsave(&ep->backlog.lock, irq_flags);
	atomic_inc(&ep->backlog.abandoned_count);
	list_add_tail(&mr->link, &ep->backlog.to_invalidate);
	spin_unlock_irqrestore(&ep->backlog.lock, irq_flags);
	kfi_backlog_kick(ep);
	return 0;
}
EXPORT_SYMBOL(kfi_mr_abandon);

void kfi_mr_wait_abandoned(struct kfid_ep *ep_fid, int timeout)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	atomic_t *count = &ep->backlog.abandoned_count;

	if (wait_var_event_timeout(count, !atomic_read_acquire(count),
				   kfi_timeout_jiffies(timeout)))
		return;
	kfi_ep_fail(&ep->base, &(struct kfi_failure){ .err = ETIMEDOUT });
	wait_var_event(count, !atomic_read_acquire(count));
}
EXPORT_SYMBOL(kfi_mr_wait_abandoned);

/* Moves the first of @from to @to, or with NULL off the list. */
static struct kfi_mr *move_first(struct kfi_ep_priv *ep, struct list_head *from,
				 struct list_head *to)
{
	struct kfi_mr *mr;

	spin_lock_irq(&ep->backlog.lock);
	mr = list_first_entry_or_null(from, struct kfi_mr, link);
	if (mr)
		list_del(&mr->link);
	if (mr && to)
		list_add_tail(&mr->link, to);
	spin_unlock_irq(&ep->backlog.lock);
	return mr;
}

void kfi_abandoned_invalidate(struct kfi_ep_priv *ep)
{
	struct kfi_backlog *backlog = &ep->backlog;
	struct kfi_mr *mr;
	int ret = 0;

	while (!ret && (mr = move_first(ep, &backlog->to_invalidate, &backlog->invalidating)))
		ret = kfi_transmit_internal(ep, &(struct kfi_xfer){
			.op = { NULL, KFI_INVALIDATE, mr }
		}, 0);
	if (ret == -EAGAIN) {
		spin_lock_irq(&backlog->lock);
		list_move(&mr->link, &backlog->to_invalidate);
		spin_unlock_irq(&backlog->lock);
	} else if (ret) {
		kfi_ep_fail(&ep->base, &(struct kfi_failure){ .err = -ret });
	}
}

/* A failure stops the endpoint. */
void kfi_abandoned_completed(struct kfi_ep_priv *ep, struct kfi_mr *mr, int err)
{
	unsigned long irq_flags;

	if (err)
		return;
	spin_lock_irqsave(&ep->backlog.lock, irq_flags);
	list_del(&mr->link);
	spin_unlock_irqrestore(&ep->backlog.lock, irq_flags);
	kfi_mr_ops(mr)->unmap(mr);
	free_mr(mr, true);
	count_out(ep);
}

/* For an endpoint whose provider has stopped. */
void kfi_abandoned_reset(struct kfi_ep_priv *ep)
{
	struct kfi_backlog *backlog = &ep->backlog;
	struct kfi_mr *mr;

	while ((mr = move_first(ep, &backlog->invalidating, NULL) ?:
		     move_first(ep, &backlog->to_invalidate, NULL))) {
		free_mr(mr, !kfi_mr_ops(mr)->reset(mr));
		count_out(ep);
	}
}
