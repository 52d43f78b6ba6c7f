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

#define POST_FLAGS (KFI_MORE | KFI_FENCE | KFI_REMOTE_INVALIDATE)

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

void kfi_send_unblock(struct kfi_channel *chan)
{
	if (!kfi_tx_free_slots(chan) || !kfi_send_has_buffer(chan))
		kfi_tx_force_completion(chan);
}

static void kfi_send_stall(struct kfi_channel *chan)
{
	struct kfi_pool *pool = chan->pool;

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
	if (!kfi_send_has_buffer(chan) && chan->tx.buffers < chan->attr.send_buffers &&
	    pool->buffers < pool->attr.max_buffers) {
		pool->starved = true;
		queue_work(kfi_flow_wq, &pool->refill_work);
	}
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

static int kfi_send_post_msg(struct kfi_channel *chan, struct kfi_msg *msg,
			     const struct kfi_channel_send_attr *send, u64 flags)
{
	msg->context = kfi_tx_cookie(chan);
	if (send->flags & KFI_REMOTE_INVALIDATE)
		return kfi_sendmsg_inv(&chan->ep->base.pub, msg, send->key, flags);
	return kfi_sendmsg(&chan->ep->base.pub, msg, flags);
}

static int kfi_send_post_kvec(struct kfi_channel *chan, struct kfi_buffer *buffer,
			      const struct kfi_channel_send_attr *send, u64 flags)
{
	const struct kvec iov = {
		buffer->header, KFI_CHANNEL_HEADER_SIZE + send->len,
	};
	struct kfi_msg msg = {
		.type = KFI_KVEC,
		.msg_iov = &iov,
		.desc = &buffer->mr->mem_desc,
		.iov_count = 1,
	};

	return kfi_send_post_msg(chan, &msg, send, flags);
}

static noinline_for_stack int
kfi_send_post_bvec(struct kfi_channel *chan, struct kfi_buffer *buffer,
		   const struct kfi_channel_send_attr *send, u64 flags)
{
	void *desc[KFI_CHANNEL_IOV_MAX] = { buffer->mr->mem_desc };
	struct bio_vec bvec[KFI_CHANNEL_IOV_MAX];
	struct kfi_msg msg = {
		.type = KFI_BVEC,
		.msg_biov = bvec,
		.desc = desc,
		.iov_count = 1 + send->bvec_count,
	};
	int ret;

	bvec[0] = (struct bio_vec){
		.bv_page = virt_to_page(buffer->header),
		.bv_offset = offset_in_page(buffer->header),
		.bv_len = KFI_CHANNEL_HEADER_SIZE + send->len,
	};
	memcpy(bvec + 1, send->bvec, send->bvec_count * sizeof(*bvec));
	ret = kfi_send_post_msg(chan, &msg, send, flags);
	/* A slot was reserved, so -EAGAIN means that the pages cannot be mapped yet. */
	return ret == -EAGAIN ? -ENOMEM : ret;
}

static int kfi_send_post(struct kfi_channel *chan, struct kfi_buffer *buffer,
			 const struct kfi_channel_send_attr *send)
{
	const struct kfi_credit before = chan->credit;
	struct kfi_channel_tx *tx = &chan->tx;
	u64 flags = send->flags & ~KFI_REMOTE_INVALIDATE;
	int ret;

	if (unlikely(!kfi_channel_usable(chan)))
		return -ENOTCONN;
	flags |= kfi_tx_flags(chan, send->op || !kfi_send_has_buffer(chan));
	ret = kfi_header_make(chan, buffer->header, KFI_WIRE_DATA);
	if (!ret && send->bvec_count)
		ret = kfi_send_post_bvec(chan, buffer, send, flags);
	else if (!ret)
		ret = kfi_send_post_kvec(chan, buffer, send, flags);
	if (unlikely(ret)) {
		/* The next header says what this one would have. */
		chan->credit = before;
		if (ret == -EAGAIN)
			kfi_channel_fail(chan, -ENOBUFS);
		return kfi_channel_usable(chan) ? ret : -ENOTCONN;
	}
	buffer->seq = tx->head;
	list_move_tail(&buffer->link, &tx->sending);
	tx->filling_count--;
	kfi_tx_posted(chan, flags, send->op);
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
