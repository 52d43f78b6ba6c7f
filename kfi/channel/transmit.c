// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The send queue, and the operations on it that need no credit.
 *
 * Signalling is selective, and a completion frees the slots and buffers of all earlier
 * operations. If a consumer waits while only unsignalled ones are outstanding, a signalled
 * no-op forces a completion.
 */
#include "channel/channel.h"

#define OP_FLAGS (KFI_MORE | KFI_FENCE)
/* Nothing tells when another device gives its bounce buffers back. */
#define BACK_OFF_MS 2

void kfi_tx_flush(struct kfi_channel *chan)
{
	lockdep_assert_held(&chan->pool->lock);
	if (chan->tx.deferred)
		kfi_submit(&chan->ep->base.pub);
	chan->tx.deferred = false;
}

void kfi_channel_flush(struct kfi_channel *chan)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&chan->pool->lock, irq_flags);
	kfi_tx_flush(chan);
	spin_unlock_irqrestore(&chan->pool->lock, irq_flags);
}
EXPORT_SYMBOL(kfi_channel_flush);

void kfi_channel_push(struct kfi_channel *chan)
{
	bool deferred;

	spin_lock_irq(&chan->pool->lock);
	deferred = chan->tx.deferred;
	chan->tx.deferred = false;
	spin_unlock_irq(&chan->pool->lock);
	if (deferred)
		kfi_push(&chan->ep->base.pub);
}
EXPORT_SYMBOL(kfi_channel_push);

/* For a waiting consumer: if no completion is coming at once, a no-op brings one. */
void kfi_tx_force_completion(struct kfi_channel *chan)
{
	const struct kfi_channel_tx *tx = &chan->tx;

	if (tx->head != tx->tail && tx->head - tx->prompt >= tx->head - tx->tail)
		kfi_control_probe(chan);
}

bool __kfi_tx_resumable(const struct kfi_channel *chan)
{
	const struct kfi_channel_tx *tx = &chan->tx;

	return ((tx->message_waits && kfi_send_possible(chan)) ||
		(tx->op_waits && tx->progress && !tx->backing_off)) && kfi_channel_usable(chan);
}

static bool kfi_tx_completed(const struct kfi_channel_tx *tx, u32 seq)
{
	return (s32)(seq - tx->tail) < 0;
}

/* Frees the slots and buffers of all operations up to the one with @context. */
static void kfi_tx_retire(struct kfi_channel *chan, void *context)
{
	struct kfi_channel_tx *tx = &chan->tx;
	struct kfi_buffer *buffer, *next;

	/* A 32-bit context holds only 31 bits of the number. */
	tx->tail += ((((uintptr_t)context >> 1) - tx->tail) & S32_MAX) + 1;
	tx->progress = true;
	if (chan->control.busy && kfi_tx_completed(tx, chan->control.seq))
		chan->control.busy = false;
	list_for_each_entry_safe(buffer, next, &tx->sending, link) {
		if (!kfi_tx_completed(tx, buffer->seq))
			break;
		kfi_send_recycle(chan, buffer);
	}
}

/* An operation with a kfi_channel_op is always signalled, so at most one is done here. */
void kfi_tx_complete(struct kfi_channel *chan, void *context, int err)
{
	struct kfi_channel_tx *tx = &chan->tx;
	struct kfi_channel_op *op;

	spin_lock_irq(&chan->pool->lock);
	kfi_tx_retire(chan, context);
	op = list_first_entry_or_null(&tx->ops, struct kfi_channel_op, link);
	if (op && kfi_tx_completed(tx, op->seq))
		list_del(&op->link);
	else
		op = NULL;
	if (unlikely(tx->message_waits))
		kfi_send_unblock(chan);
	kfi_channel_kick(chan);
	spin_unlock_irq(&chan->pool->lock);
	if (op) {
		chan->called = true;
		op->done(op, err);
	}
}

static int kfi_tx_check_slots(struct kfi_channel *chan, size_t slots)
{
	if (unlikely(!kfi_channel_usable(chan)))
		return -ENOTCONN;
	return likely(kfi_tx_free_slots(chan) >= slots) ? 0 : -EAGAIN;
}

void kfi_back_off_work(struct work_struct *work)
{
	struct kfi_channel *chan = container_of(work, struct kfi_channel, tx.back_off.work);

	spin_lock_irq(&chan->pool->lock);
	chan->tx.backing_off = false;
	chan->tx.op_waits = true;
	chan->tx.progress = true;
	kfi_channel_kick(chan);
	spin_unlock_irq(&chan->pool->lock);
}

/*
 * The provider, too, may give -EAGAIN until an earlier operation completes. It gives
 * -ENOMEM when it cannot map a buffer for DMA.
 */
static int kfi_tx_post_failed(struct kfi_channel *chan, int err)
{
	struct kfi_channel_tx *tx = &chan->tx;

	kfi_tx_flush(chan);
	if (!kfi_channel_usable(chan))
		return -ENOTCONN;
	if (err == -ENOMEM) {
		tx->backing_off = true;
		queue_delayed_work(kfi_flow_wq, &tx->back_off, msecs_to_jiffies(BACK_OFF_MS));
		err = -EAGAIN;
	}
	if (err == -EAGAIN) {
		kfi_stall_begin(&chan->ep->flow.queue_stall);
		tx->op_waits = true;
		tx->progress = tx->head == tx->tail && !tx->filling_count;
		if (tx->progress)
			kfi_channel_kick(chan);
		kfi_tx_force_completion(chan);
	}
	return err;
}

int kfi_channel_back_off(struct kfi_channel *chan)
{
	unsigned long irq_flags;
	int ret;

	spin_lock_irqsave(&chan->pool->lock, irq_flags);
	ret = kfi_tx_post_failed(chan, -ENOMEM);
	spin_unlock_irqrestore(&chan->pool->lock, irq_flags);
	return ret;
}
EXPORT_SYMBOL(kfi_channel_back_off);

static int kfi_channel_rma(struct kfi_channel *chan, const struct kfi_msg_rma *given,
			   u64 flags, struct kfi_channel_op *op, bool read)
{
	struct kfi_msg_rma msg = *given;
	unsigned long irq_flags;
	int ret;

	if (flags & ~OP_FLAGS)
		return -KFI_EBADFLAGS;
	spin_lock_irqsave(&chan->pool->lock, irq_flags);
	msg.context = kfi_tx_cookie(chan);
	flags |= kfi_tx_flags(chan, op);
	if (read && !chan->attr.read_depth)
		ret = -EOPNOTSUPP;
	else
		ret = kfi_tx_check_slots(chan, 1);
	if (!ret && read)
		ret = kfi_readmsg(&chan->ep->base.pub, &msg, flags);
	else if (!ret)
		ret = kfi_writemsg(&chan->ep->base.pub, &msg, flags);
	if (likely(!ret))
		kfi_tx_posted(chan, flags, op);
	else
		ret = kfi_tx_post_failed(chan, ret);
	spin_unlock_irqrestore(&chan->pool->lock, irq_flags);
	return ret;
}

int kfi_channel_read(struct kfi_channel *chan, const struct kfi_msg_rma *msg,
		     u64 flags, struct kfi_channel_op *op)
{
	return kfi_channel_rma(chan, msg, flags, op, true);
}
EXPORT_SYMBOL(kfi_channel_read);

int kfi_channel_write(struct kfi_channel *chan, const struct kfi_msg_rma *msg,
		      u64 flags, struct kfi_channel_op *op)
{
	return kfi_channel_rma(chan, msg, flags, op, false);
}
EXPORT_SYMBOL(kfi_channel_write);

int kfi_channel_post_reg(struct kfi_channel *chan, struct kfid_mr *const *mrs,
			 size_t count)
{
	unsigned long irq_flags;
	size_t i;
	int ret;

	if (count >= chan->attr.tx_depth)
		return -E2BIG;
	spin_lock_irqsave(&chan->pool->lock, irq_flags);
	ret = kfi_tx_check_slots(chan, count);
	for (i = 0; i < count && !ret; i++) {
		ret = kfi_mr_post_reg(&chan->ep->base.pub, mrs[i], KFI_MORE,
				      kfi_tx_cookie(chan));
		if (likely(!ret))
			kfi_tx_posted(chan, KFI_MORE, NULL);
		else if (kfi_channel_usable(chan))
			kfi_channel_fail(chan, ret == -EAGAIN ? -ENOBUFS : ret);
	}
	if (unlikely(ret))
		ret = kfi_tx_post_failed(chan, ret);
	spin_unlock_irqrestore(&chan->pool->lock, irq_flags);
	return ret;
}
EXPORT_SYMBOL(kfi_channel_post_reg);

int kfi_channel_post_inv(struct kfi_channel *chan, struct kfid_mr *mr, u64 flags,
			 struct kfi_channel_op *op)
{
	unsigned long irq_flags;
	int ret;

	if (!op)
		return -EINVAL;
	spin_lock_irqsave(&chan->pool->lock, irq_flags);
	ret = kfi_tx_check_slots(chan, 1);
	if (!ret)
		ret = kfi_mr_post_inv(&chan->ep->base.pub, mr, flags, kfi_tx_cookie(chan));
	if (likely(!ret))
		kfi_tx_posted(chan, flags | KFI_COMPLETION, op);
	else
		ret = kfi_tx_post_failed(chan, ret);
	spin_unlock_irqrestore(&chan->pool->lock, irq_flags);
	return ret;
}
EXPORT_SYMBOL(kfi_channel_post_inv);
