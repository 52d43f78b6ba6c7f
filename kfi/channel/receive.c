// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The receive path. Nothing from the peer is trusted: a bad header disconnects it.
 *
 * A buffer is the consumer's from the message callback until its release. It is not
 * reposted until a header is about to grant it. That batches the posts, and no credit is
 * ever ahead of its buffer.
 */
#include "channel/channel.h"

static noinline int kfi_rx_post_vector(struct kfid_ep *ep, struct kfi_buffer *buffer, size_t len,
				       u64 flags)
{
	struct kfi_xfer xfer = {
		.op = { buffer, KFI_MSG },
		.buf = kfi_flat(buffer->header, len, buffer->mr->mem_desc),
	};

	return kfi_receive(ep, &xfer, flags);
}

static int kfi_rx_post_buffer(struct kfi_channel *chan, struct kfi_buffer *buffer, u64 flags)
{
	struct kfid_ep *ep = chan->pool->srx ?: &chan->ep->base.pub;
	size_t len = kfi_buffer_size(chan->pool);

	if (kfi_receive_flat(ep, flags, buffer->header, len, buffer->mr->mem_desc, buffer))
		return 0;
	return kfi_rx_post_vector(ep, buffer, len, flags);
}

/* Posts the buffers that are ready, with one doorbell. */
int kfi_rx_post(struct kfi_channel *chan)
{
	struct list_head *ready = &chan->rx.ready;
	struct kfi_buffer *buffer, *next;
	int ret;

	lockdep_assert_held(&chan->pool->lock);
	list_for_each_entry_safe(buffer, next, ready, link) {
		ret = kfi_rx_post_buffer(chan, buffer, list_is_singular(ready) ? 0 : KFI_MORE);
		if (unlikely(ret))
			return ret;
		list_del(&buffer->link);
		chan->rx.posted++;
	}
	return 0;
}

/* Replaces the receive that a message has used, with @buffer or from the surplus. */
static void kfi_rx_replenish(struct kfi_channel *chan, struct kfi_buffer *buffer)
{
	struct kfi_pool *pool = chan->pool;

	if (unlikely(chan->tx.owed_buffer)) {
		chan->tx.owed_buffer = false;
		list_add(&buffer->link, &chan->tx.free);
	} else if (unlikely(pool->surplus)) {
		pool->surplus--;
		chan->rx.posted++;
		kfi_buffer_give(pool, buffer);
		if (pool->to_drain && --pool->to_drain)
			kfi_control_probe(chan);
	} else {
		list_add_tail(&buffer->link, &chan->rx.ready);
	}
}

/* Restores the credit that the message in @buffer took, or shrinks the window. */
static void kfi_rx_restore_credit(struct kfi_channel *chan, struct kfi_buffer *buffer, bool yielded)
{
	kfi_credit_release(&chan->credit);
	if (unlikely(kfi_window_shrink(chan, yielded))) {
		kfi_buffer_give(chan->pool, buffer);
		kfi_windows_grow_queued(chan->pool);
	} else {
		kfi_rx_replenish(chan, buffer);
		kfi_credit_posted(&chan->credit, 1);
	}
}

/* In an SRQ the buffer may have backed another peer's credit, so repost it at once. */
static void kfi_rx_discard(struct kfi_channel *chan, struct kfi_buffer *buffer)
{
	list_add_tail(&buffer->link, &chan->rx.ready);
	if (chan->pool->srx)
		kfi_rx_post(chan);
}

/* A reply may be about to carry the update. With a wider window, the next can wait for one. */
static noinline void kfi_rx_schedule_update(struct kfi_channel *chan)
{
	if (2 * chan->credit.released >= chan->rx.window && kfi_pool_is_elastic(chan->pool) &&
	    kfi_channel_usable(chan))
		kfi_window_asked(chan, 2 * chan->rx.window);
	kfi_channel_kick(chan);
}

void kfi_channel_release(struct kfi_channel_msg *msg)
{
	struct kfi_buffer *buffer = container_of(msg, struct kfi_buffer, msg);
	struct kfi_channel *chan = buffer->chan;
	struct kfi_pool *pool = chan->pool;
	unsigned long irq_flags;

	spin_lock_irqsave(&pool->lock, irq_flags);
	chan->rx.kept--;
	if (unlikely(chan->state == KFI_CHANNEL_ENDED)) {
		kfi_buffer_give(pool, buffer);
		wake_up_all(&pool->waiters);
	} else {
		kfi_rx_restore_credit(chan, buffer, false);
		if (kfi_credit_update_due(&chan->credit))
			kfi_rx_schedule_update(chan);
		else if (kfi_tx_resumable(chan))
			kfi_channel_kick(chan);
	}
	spin_unlock_irqrestore(&pool->lock, irq_flags);
}
EXPORT_SYMBOL(kfi_channel_release);

/* Returns what is wrong with a message's form, or NULL. */
static const char *kfi_rx_check_header(const struct kfi_channel *chan,
				       const struct kfi_wire_header *header,
				       const struct kfi_cq_ep_entry *entry)
{
	if (chan->state == KFI_CHANNEL_CONNECTING)
		return "the accepting end spoke first";
	if (!(entry->flags & KFI_RECV) || entry->len < sizeof(*header))
		return "no header";
	if (header->type < KFI_WIRE_DATA || header->type > KFI_WIRE_YIELD ||
	    (header->flags & ~KFI_WIRE_ECHOED))
		return "unknown type or flag";
	if ((header->type == KFI_WIRE_ECHO && !header->flags) ||
	    (header->type == KFI_WIRE_YIELD && header->flags))
		return "wrong flag for the type";
	if (entry->len - sizeof(*header) >
	    (header->type == KFI_WIRE_DATA ? chan->attr.msg_size : 0))
		return "message too long";
	return NULL;
}

static bool kfi_header_takes_credit(const struct kfi_wire_header *header)
{
	return header->type == KFI_WIRE_DATA || header->type == KFI_WIRE_YIELD;
}

static const char *kfi_rx_update(struct kfi_channel *chan, const struct kfi_wire_header *header)
{
	struct kfi_credit *credit = &chan->credit;
	u32 restored = le16_to_cpu(header->restored);

	if (header->flags & KFI_WIRE_ECHOED) {
		if (kfi_credit_receive_echo(credit))
			return "echo of no no-op";
		chan->control.echoes++;
	}
	if (kfi_credit_take_update(credit, restored, le16_to_cpu(header->grant)))
		return "impossible credit update";
	if (kfi_channel_credits(chan))
		kfi_stall_end(&chan->ep->flow.credit_stall);
	if (unlikely(header->keep)) {
		chan->control.yield_to = le16_to_cpu(header->keep);
		chan->control.yields = kfi_credits_beyond(chan,
							  chan->control.yield_to);
	}
	return NULL;
}

/* Does a header's accounting. Returns false if it had the peer cut off. */
static bool kfi_rx_header(struct kfi_channel *chan,
			  const struct kfi_wire_header *header,
			  const struct kfi_cq_ep_entry *entry)
{
	const char *why = kfi_rx_check_header(chan, header, entry);
	int ret = 0;

	if (likely(!why && header->type != KFI_WIRE_YIELD))
		why = kfi_rx_update(chan, header);
	if (unlikely(why)) {
		__kfi_channel_cut_off(chan, -EPROTO, why);
		return false;
	}
	if (likely(kfi_header_takes_credit(header)))
		ret = kfi_credit_receive(&chan->credit, NULL);
	else if (header->type == KFI_WIRE_NOOP)
		ret = kfi_credit_receive_noop(&chan->credit, NULL);
	if (unlikely(ret)) {
		__kfi_channel_cut_off(chan, ret, "sent beyond its credits");
		return false;
	}
	chan->control.silence = 0;
	chan->rx.probe_pending = false;
	kfi_header_done(chan, header, false);
	return true;
}

/* Returns whether the message is for the consumer. */
static bool kfi_rx_message(struct kfi_channel *chan, struct kfi_buffer *buffer,
			   const struct kfi_cq_ep_entry *entry, int err)
{
	const struct kfi_wire_header *header = buffer->header;

	chan->rx.posted--;
	if (unlikely(err || chan->cause || !kfi_rx_header(chan, header, entry))) {
		kfi_rx_discard(chan, buffer);
		return false;
	}
	if (unlikely(chan->state == KFI_CHANNEL_ACCEPTED))
		kfi_channel_opened(chan);
	kfi_channel_kick(chan);

	if (likely(header->type == KFI_WIRE_DATA && !chan->cause)) {
		chan->rx.kept++;
		chan->rx.used++;
		if (header->ask && kfi_pool_is_elastic(chan->pool))
			kfi_window_asked(chan, le16_to_cpu(header->ask));
		return true;
	}
	if (kfi_header_takes_credit(header))
		kfi_rx_restore_credit(chan, buffer, header->type == KFI_WIRE_YIELD);
	else
		kfi_rx_replenish(chan, buffer);
	return false;
}

void kfi_rx_complete(struct kfi_channel *chan,
		     const struct kfi_cq_ep_entry *entry, int err)
{
	struct kfi_buffer *buffer = entry->op_context;
	struct kfi_channel_msg *msg = &buffer->msg;
	bool deliver;

	spin_lock_irq(&chan->pool->lock);
	deliver = kfi_rx_message(chan, buffer, entry, err);
	spin_unlock_irq(&chan->pool->lock);
	if (!deliver)
		return;

	buffer->chan = chan;
	msg->data = buffer->header + 1;
	msg->len = entry->len - sizeof(*buffer->header);
	msg->invalidated = entry->flags & KFI_REMOTE_INVALIDATE;
	msg->key = entry->key;
	chan->called = true;
	if (!chan->attr.ops->message(chan, msg, chan->attr.context))
		kfi_channel_release(msg);
}
