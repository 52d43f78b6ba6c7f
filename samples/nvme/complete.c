// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completes requests from response capsules.
 *
 * A request completes only once neither the target nor the device can reach its pages: the
 * send that carried them has completed, or their key is invalid, by the response's Send with
 * Invalidate or else by a local invalidation. A response is believed only if its command
 * waits for one. Anything else fails the controller.
 *
 * Error entries are never read. An operation that fails stops its connection, which queue.c
 * hears of, and the requests stay in flight until that has closed the queue.
 */
#include <linux/nospec.h>
#include "transport.h"

#define TRANSMITS (KFI_SEND | KFI_INVALIDATE)

int knvme_post_receive(struct knvme_queue *queue, struct nvme_completion *buffer, u64 flags)
{
	const struct kvec iov = { buffer, sizeof(*buffer) };
	const struct kfi_msg msg = {
		.type = KFI_KVEC,
		.msg_iov = &iov,
		.desc = &queue->conn.capsules_mr->mem_desc,
		.iov_count = 1,
		.context = buffer,
	};

	return kfi_recvmsg(queue->conn.ep, &msg, flags);
}

static void nothing_to_unmap(struct request *rq)
{
}

static void knvme_complete_batch(struct io_comp_batch *batch)
{
	nvme_complete_batch(batch, nothing_to_unmap);
}

static void complete_command(struct knvme_queue *queue, struct knvme_slot *slot,
			     struct io_comp_batch *batch)
{
	struct request *rq = slot->rq;

	if (unlikely(!rq)) {
		nvme_complete_async_event(&queue->ctrl->base, slot->status, &slot->result);
		return;
	}
	if (slot->mr)
		kfi_mr_pool_put(slot->mr);
	if (nvme_try_complete_req(rq, slot->status, slot->result))
		return;
	if (nvme_req(rq)->status || !blk_mq_add_to_batch(rq, batch, false, knvme_complete_batch))
		nvme_complete_rq(rq);
}

/* What a full send queue refuses stays listed, and kfi runs the handler when there is space. */
static noinline void post_invalidations(struct knvme_queue *queue)
{
	struct knvme_slot *slot, *next;
	unsigned long irq_flags;
	int ret = 0;

	spin_lock_irqsave(&queue->invalidate_lock, irq_flags);
	list_for_each_entry_safe(slot, next, &queue->to_invalidate, link) {
		bool last = list_is_last(&slot->link, &queue->to_invalidate);

		ret = kfi_mr_post_inv(queue->conn.ep, slot->mr, last ? 0 : KFI_MORE, slot);
		if (ret)
			break;
		list_del(&slot->link);
	}
	spin_unlock_irqrestore(&queue->invalidate_lock, irq_flags);
	if (ret && ret != -EAGAIN && ret != -ENOTCONN)
		knvme_ctrl_fail(queue, ret, "cannot invalidate a key");
}

/* For a command that has its response. Without a @batch, nothing is left for later. */
void knvme_release(struct knvme_queue *queue, struct knvme_slot *slot, struct io_comp_batch *batch)
{
	unsigned long irq_flags;

	if (!slot->mr || (slot->invalidated && kfi_mr_invalidated(slot->mr, slot->key))) {
		complete_command(queue, slot, batch);
		return;
	}
	spin_lock_irqsave(&queue->invalidate_lock, irq_flags);
	list_add_tail(&slot->link, &queue->to_invalidate);
	spin_unlock_irqrestore(&queue->invalidate_lock, irq_flags);
	if (!batch)
		post_invalidations(queue);
}

static struct knvme_slot *find_slot(struct knvme_queue *queue, u16 command_id)
{
	u32 tag = nvme_tag_from_cid(command_id);
	struct knvme_slot *slot;

	if (tag >= queue->depth)
		return NULL;
	slot = &queue->conn.slots[array_index_nospec(tag, queue->depth)];
	/* Pairs with send_capsule(). */
	if (!(atomic_read_acquire(&slot->pending) & KNVME_RESPONSE))
		return NULL;
	return slot->command_id == command_id ? slot : NULL;
}

/* Returns NULL, or what is wrong with it. */
static const char *handle_response(struct knvme_queue *queue, const struct kfi_cq_ep_entry *entry,
				   const struct nvme_completion *response,
				   struct io_comp_batch *batch)
{
	bool invalidated = entry->flags & KFI_REMOTE_INVALIDATE;
	struct knvme_slot *slot;

	if (unlikely(!(entry->flags & KFI_RECV) || entry->len != sizeof(*response)))
		return "a message that is no response";
	slot = find_slot(queue, response->command_id);
	if (unlikely(!slot))
		return "a response to no command";
	if (unlikely(invalidated && entry->key != slot->key))
		return "a response that invalidates the wrong key";
	slot->invalidated = invalidated;
	slot->status = response->status;
	slot->result = response->result;
	knvme_settle(queue, slot, KNVME_RESPONSE, batch);
	return NULL;
}

/*
 * Copies the responses and reposts their buffers, with one doorbell. That comes first, as a
 * completed request makes way for a new command, and iWARP does not wait for a receive.
 */
static void take_responses(struct knvme_queue *queue, int count)
{
	for (int i = 0; i < count; i++) {
		struct nvme_completion *buffer = queue->entries[i].op_context;
		bool last = i == count - 1;
		int ret;

		if (queue->entries[i].flags & TRANSMITS) {
			if (last && i)
				kfi_submit(queue->conn.ep);
			continue;
		}
		queue->responses[i] = *buffer;
		ret = knvme_post_receive(queue, buffer, last ? 0 : KFI_MORE);
		if (unlikely(ret && ret != -ENOTCONN))
			knvme_ctrl_fail(queue, ret, "cannot post a receive");
	}
}

/* Handles up to KNVME_BATCH entries, and returns how many. */
static int handle_entries(struct knvme_queue *queue, struct io_comp_batch *batch)
{
	const char *fault = NULL;
	int count;

	if (unlikely(queue->broken))
		return 0;
	count = kfi_cq_read(queue->conn.cq, queue->entries, KNVME_BATCH);
	take_responses(queue, count);
	for (int i = 0; i < count && !fault; i++) {
		const struct kfi_cq_ep_entry *entry = &queue->entries[i];

		if (!(entry->flags & TRANSMITS))
			fault = handle_response(queue, entry, &queue->responses[i], batch);
		else if (entry->flags & KFI_SEND)
			knvme_settle(queue, entry->op_context, KNVME_SEND, batch);
		else
			complete_command(queue, entry->op_context, batch);
	}
	if (unlikely(fault)) {
		queue->broken = true;
		knvme_ctrl_fail(queue, -EPROTO, fault);
	}
	if (!list_empty(&queue->to_invalidate))
		post_invalidations(queue);
	return max(count, 0);
}

/* A short read has emptied the queue, and so armed the handler, or has met an error entry. */
void knvme_cq_handler(struct kfid_cq *cq, void *context)
{
	int count;

	do {
		DEFINE_IO_COMP_BATCH(batch);

		count = handle_entries(context, &batch);
		if (batch.complete)
			knvme_complete_batch(&batch);
	} while (count == KNVME_BATCH);
}

/* blk-mq polls under RCU, so this is no KFI_POLLED queue, whose read may sleep. */
int knvme_poll(struct blk_mq_hw_ctx *hctx, struct io_comp_batch *batch)
{
	struct knvme_queue *queue = hctx->driver_data;
	int count;

	guard(rcu)();
	/* Pairs with knvme_queue_open(). */
	if (!smp_load_acquire(&queue->open) || !queue->polled || !spin_trylock(&queue->poll_lock))
		return 0;
	kfi_ep_poll(queue->conn.ep);
	count = handle_entries(queue, batch);
	spin_unlock(&queue->poll_lock);
	return count;
}
