// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sending the consumer's messages.
 *
 * Taking a buffer reserves a credit and a send queue slot too, so posting it never has to
 * wait. The buffer is the consumer's until then, and is recycled when its send or a later
 * operation completes.
 */
#include "channel/channel.h"
#include "channel/trace.h"

#define POST_FLAGS (KFI_MORE | KFI_FENCE | KFI_REMOTE_INVALIDATE | KFI_DELAYED_ACK)

static bool kfi_send_can_borrow(const struct kfi_channel *chan)
{
	const struct kfi_pool *pool = chan->pool;

	return chan->tx.buffers < chan->attr.send_buffers && pool->free_count &&
	       kfi_pool_available(pool) > pool->claimed;
}

static bool kfi_send_has_buffer(const struct kfi_channel *chan)
{
	return !list_empty(&chan->tx.free) || kfi_send_can_borrow(chan);
}

bool kfi_send_possible(const struct kfi_channel *chan)
{
	return kfi_channel_credits(chan) && kfi_tx_free_slots(chan) && kfi_send_has_buffer(chan);
}

/* For a buffer that is on one of the channel's lists. */
void kfi_send_recycle(struct kfi_channel *chan, struct kfi_buffer *buffer)
{
	struct kfi_channel_tx *tx = &chan->tx;

	list_del(&buffer->link);
	if (tx->buffers > tx->min_buffers ||
	    unlikely(chan->state == KFI_CHANNEL_ENDED)) {
		tx->buffers--;
		kfi_buffer_give(chan->pool, buffer);
	} else {
		list_add(&buffer->link, &tx->free);
	}
}

/* If it is, and may have more, this asks the pool for them. */
static bool kfi_send_is_out_of_buffers(struct kfi_channel *chan)
{
	if (likely(kfi_send_has_buffer(chan)))
		return false;
	if (chan->tx.buffers < chan->attr.send_buffers)
		kfi_pool_starve(chan->pool);
	return true;
}

void kfi_send_unblock(struct kfi_channel *chan)
{
	if (!kfi_tx_free_slots(chan) || !kfi_send_has_buffer(chan))
		kfi_tx_force_completion(chan);
}

static void kfi_send_stall(struct kfi_channel *chan)
{
	chan->tx.message_waits = true;
	kfi_tx_flush(chan);
	if (!kfi_channel_credits(chan)) {
		kfi_stall_begin(&chan->ep->flow.credit_stall);
		trace_kfi_credit_stall(chan, false);
	} else if (!kfi_tx_free_slots(chan) || chan->tx.buffers >= chan->attr.send_buffers) {
		kfi_stall_begin(&chan->ep->flow.queue_stall);
	} else {
		kfi_stall_begin(&chan->ep->flow.buffer_stall);
	}
	kfi_send_unblock(chan);
	kfi_send_is_out_of_buffers(chan);
}

static struct kfi_buffer *kfi_send_reserve(struct kfi_channel *chan)
{
	struct kfi_channel_tx *tx = &chan->tx;
	struct kfi_buffer *buffer;

	if (unlikely(!kfi_channel_usable(chan)))
		return ERR_PTR(-ENOTCONN);
	if (unlikely(!kfi_send_possible(chan))) {
		kfi_send_stall(chan);
		return ERR_PTR(-EAGAIN);
	}
	buffer = list_first_entry_or_null(&tx->free, struct kfi_buffer, link);
	if (buffer) {
		list_del(&buffer->link);
	} else {
		buffer = kfi_buffer_take(chan->pool);
		tx->buffers++;
	}
	list_add(&buffer->link, &tx->filling);
	tx->filling_count++;
	return buffer;
}

struct kfi_channel_buf *kfi_channel_get_buffer(struct kfi_channel *chan)
{
	struct kfi_buffer *buffer;
	unsigned long irq_flags;

	spin_lock_irqsave(&chan->pool->lock, irq_flags);
	buffer = kfi_send_reserve(chan);
	spin_unlock_irqrestore(&chan->pool->lock, irq_flags);
	if (IS_ERR(buffer))
		return ERR_CAST(buffer);
	buffer->buf.data = buffer->header + 1;
	buffer->buf.size = chan->attr.msg_size;
	return &buffer->buf;
}
EXPORT_SYMBOL(kfi_channel_get_buffer);

static void kfi_send_unreserve(struct kfi_channel *chan, struct kfi_buffer *buffer)
{
	chan->tx.filling_count--;
	/*
	 * Otherwise a completion is coming. Resuming sooner would spin a consumer
	 * that gave the buffer back because its registrations found no free slots.
	 */
	if (chan->tx.head == chan->tx.tail)
		chan->tx.progress = true;
	kfi_send_recycle(chan, buffer);
	if (kfi_channel_credits(chan))
		kfi_stall_end(&chan->ep->flow.credit_stall);
	if (kfi_tx_resumable(chan))
		kfi_channel_kick(chan);
}

void kfi_channel_put_buffer(struct kfi_channel *chan, struct kfi_channel_buf *buf)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&chan->pool->lock, irq_flags);
	kfi_send_unreserve(chan, container_of(buf, struct kfi_buffer, buf));
	spin_unlock_irqrestore(&chan->pool->lock, irq_flags);
}
EXPORT_SYMBOL(kfi_channel_put_buffer);

static int kfi_send_check(const struct kfi_channel *chan, const struct kfi_channel_send_attr *send)
{
	u64 len = send->len;
	size_t i;

	if (send->flags & ~POST_FLAGS)
		return -KFI_EBADFLAGS;
	if (send->bvec_count && (!send->bvec || !send->op ||
				 send->bvec_count >= chan->attr.iov_limit))
		return -EINVAL;
	for (i = 0; i < send->bvec_count; i++)
		len += send->bvec[i].bv_len;
	return max_t(u64, len, send->len) > chan->attr.msg_size ? -EMSGSIZE : 0;
}

static noinline int kfi_send_post_vector(struct kfi_channel *chan, struct kfi_buffer *buffer,
					 const struct kfi_channel_send_attr *send, u64 kind,
					 u64 flags)
{
	const struct kvec iov = { buffer->header, KFI_CHANNEL_HEADER_SIZE + send->len };
	struct kfi_xfer xfer = {
		.op = { kfi_tx_cookie(chan), kind },
		.buf = kfi_vector(KFI_KVEC, &iov, &buffer->mr->mem_desc, 1),
		.key = kind & KFI_OP_SEND_WITH_INV ? send->key : 0,
	};

	if (send->bvec_count) {
		struct kfi_channel_gather *gather = &chan->pool->gather;

		gather->desc[0] = buffer->mr->mem_desc;
		gather->bvec[0] = (struct bio_vec){
			.bv_page = virt_to_page(iov.iov_base),
			.bv_offset = offset_in_page(iov.iov_base),
			.bv_len = iov.iov_len,
		};
		memcpy(gather->bvec + 1, send->bvec, send->bvec_count * sizeof(*send->bvec));
		xfer.buf = kfi_vector(KFI_BVEC, gather->bvec, gather->desc, 1 + send->bvec_count);
	}
	return kfi_transmit(&chan->ep->base.pub, &xfer, flags);
}

static int kfi_send_post(struct kfi_channel *chan, struct kfi_buffer *buffer,
			 const struct kfi_channel_send_attr *send)
{
	const struct kfi_credit before = chan->credit;
	u64 flags = send->flags & (KFI_MORE | KFI_FENCE);
	bool invalidates = send->flags & KFI_REMOTE_INVALIDATE;
	u64 kind = KFI_MSG | KFI_SEND | (invalidates ? KFI_OP_SEND_WITH_INV : 0);
	struct kfi_channel_tx *tx = &chan->tx;
	int ret;

	if (unlikely(!kfi_channel_usable(chan)))
		return -ENOTCONN;
	if (kfi_send_is_out_of_buffers(chan) || kfi_tx_is_awaited(chan) ||
	    (send->op && !(send->flags & KFI_DELAYED_ACK))) {
		flags |= KFI_COMPLETION;
	} else {
		flags |= kfi_tx_flags(chan, send->op);
		kind |= KFI_OP_LAZY;
	}
	ret = kfi_header_make(chan, buffer->header, KFI_WIRE_DATA);
	if (!ret && (send->bvec_count ||
		     !kfi_transmit_flat(&chan->ep->base.pub, kind, flags, buffer->header,
					KFI_CHANNEL_HEADER_SIZE + send->len, buffer->mr->mem_desc,
					0, invalidates ? send->key : 0, kfi_tx_cookie(chan))))
		ret = kfi_send_post_vector(chan, buffer, send, kind, flags);
	if (unlikely(ret)) {
		/* The next header says what this one would have. */
		chan->credit = before;
		/* A slot was reserved, so the pages cannot be mapped yet. */
		if (ret == -EAGAIN && send->bvec_count)
			ret = -ENOMEM;
		if (ret == -EAGAIN)
			kfi_channel_fail(chan, -ENOBUFS);
		return kfi_channel_usable(chan) ? ret : -ENOTCONN;
	}
	buffer->seq = tx->head;
	list_move_tail(&buffer->link, &tx->sending);
	tx->filling_count--;
	kfi_tx_posted(chan, flags | kind, send->op);
	kfi_header_done(chan, buffer->header, true);
	return 0;
}

int kfi_channel_post(struct kfi_channel *chan, struct kfi_channel_buf *buf,
		     const struct kfi_channel_send_attr *send)
{
	struct kfi_buffer *buffer = container_of(buf, struct kfi_buffer, buf);
	int ret = kfi_send_check(chan, send);
	unsigned long irq_flags;

	spin_lock_irqsave(&chan->pool->lock, irq_flags);
	if (!ret)
		ret = kfi_send_post(chan, buffer, send);
	if (unlikely(ret)) {
		kfi_send_unreserve(chan, buffer);
		kfi_tx_flush(chan);
	}
	spin_unlock_irqrestore(&chan->pool->lock, irq_flags);
	return ret;
}
EXPORT_SYMBOL(kfi_channel_post);

int kfi_channel_send(struct kfi_channel *chan, const void *data, size_t len,
		     u64 flags)
{
	const struct kfi_channel_send_attr send = { .len = len, .flags = flags };
	struct kfi_channel_buf *buf;

	if (flags & ~KFI_MORE)
		return -KFI_EBADFLAGS;
	if (len > READ_ONCE(chan->attr.msg_size))
		return -EMSGSIZE;
	buf = kfi_channel_get_buffer(chan);
	if (IS_ERR(buf))
		return PTR_ERR(buf);
	if (len > buf->size) {
		/* The peer's hello has lowered msg_size since the check above. */
		kfi_channel_put_buffer(chan, buf);
		return -EMSGSIZE;
	}
	if (len)
		memcpy(buf->data, data, len);
	return kfi_channel_post(chan, buf, &send);
}
EXPORT_SYMBOL(kfi_channel_send);
