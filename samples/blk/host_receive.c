// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completes requests from the target's replies. A request completes only once no device can
 * reach its pages: their send has completed, or their MR is invalid, by the reply's Send with
 * Invalidate or else by a local invalidation.
 */
#include <linux/nospec.h>
#include <kfi_domain.h>
#include "host.h"

static bool is_answer_len(const struct kblk_admin_cmd *admin, const struct kblk_reply *reply)
{
	u32 len = le32_to_cpu(reply->payload);

	if (reply->status)
		return !len;
	return len == admin->answer_len || len == admin->answer_len - admin->optional_len;
}

/* This and the next return NULL, or what is wrong with the reply. */
static const char *handle_admin_reply(struct kblk_queue *queue, const struct kblk_reply *reply)
{
	const char *fault = NULL;
	unsigned long irq_flags;
	struct kblk_admin_cmd *admin;

	spin_lock_irqsave(&queue->lock, irq_flags);
	admin = queue->admin;
	if (!admin || !admin->sent || admin->answered) {
		fault = "an answer to no question";
	} else if (!is_answer_len(admin, reply)) {
		fault = "an answer of the wrong length";
	} else {
		if (admin->answer)
			memcpy(admin->answer, reply + 1, le32_to_cpu(reply->payload));
		admin->status = reply->status;
		WRITE_ONCE(admin->answered, true);
	}
	spin_unlock_irqrestore(&queue->lock, irq_flags);
	wake_up_all(&queue->link->disk->wait);
	return fault;
}

static const char *check_reply(const struct kblk_slot *slot,
			       const struct kblk_reply *reply)
{
	struct request *rq;
	u32 payload = 0;

	if (!slot || !slot->req || slot->answered || slot->id != le32_to_cpu(reply->id))
		return "a reply to no command";
	rq = blk_mq_rq_from_pdu(slot->req);
	if (req_op(rq) == REQ_OP_READ && !slot->mr && !reply->status)
		payload = blk_rq_bytes(rq);
	return le32_to_cpu(reply->payload) == payload ? NULL : "a reply of the wrong length";
}

static struct kblk_request *free_slot(struct kblk_queue *queue, struct kblk_slot *slot)
{
	struct kblk_request *req = slot->req;

	lockdep_assert_held(&queue->lock);
	if (slot->mr) {
		kfi_mr_pool_put(slot->mr);
		slot->mr = NULL;
	}
	slot->req = NULL;
	WRITE_ONCE(queue->in_flight, queue->in_flight - 1);
	WRITE_ONCE(queue->load, queue->load - 1);
	return req;
}

/*
 * The device is done with the request's pages. After a failure the request stays in its
 * slot, and is sent again.
 */
void kblk_slot_op_done(struct kfi_channel_op *op, int err)
{
	struct kblk_slot *slot = container_of(op, struct kblk_slot, op);
	struct kblk_queue *queue = slot->queue;
	blk_status_t status = slot->status;
	struct kblk_request *req;
	unsigned long irq_flags;

	if (err)
		return;
	spin_lock_irqsave(&queue->lock, irq_flags);
	slot->sending = false;
	req = slot->answered ? free_slot(queue, slot) : NULL;
	spin_unlock_irqrestore(&queue->lock, irq_flags);
	if (req)
		kblk_complete(req, status, NULL);
}

/* Invalidates the MRs that a reply did not, or not in a way that the device confirms. */
void kblk_queue_invalidate(struct kblk_queue *queue)
{
	struct kblk_slot *slot;
	int ret = 0;

	while (!ret && (slot = list_first_entry_or_null(&queue->to_invalidate,
							struct kblk_slot, link))) {
		ret = kfi_channel_post_inv(queue->chan, slot->mr, KFI_MORE, &slot->op);
		if (!ret)
			list_del(&slot->link);
	}
	if (unlikely(ret && ret != -EAGAIN && ret != -ENOTCONN))
		kblk_link_fail(queue->link, ret);
}

static const char *handle_goodbye(struct kblk_link *link, const struct kblk_reply *goodbye)
{
	if (goodbye->payload)
		return "a goodbye with a payload";
	kblk_cache_handle_goodbye(link, goodbye);
	kblk_link_fail(link, -ECONNRESET);
	return NULL;
}

static const char *handle_change(struct kblk_link *link, const struct kblk_reply *change)
{
	if (le32_to_cpu(change->payload) != sizeof(struct kblk_description))
		return "a change of the wrong length";
	return kblk_link_describe(link, (const void *)(change + 1));
}

static const char *kblk_handle_reply(struct kblk_queue *queue, struct kblk_reply *reply,
				     const struct kfi_channel_msg *msg, struct io_comp_batch *batch)
{
	u32 tag = le32_to_cpu(reply->id) & KBLK_TAG_MASK;
	u32 depth = queue->link->disk->tags.queue_depth;
	struct kblk_slot *slot = NULL;
	struct kblk_request *req;
	unsigned long irq_flags;
	blk_status_t status;
	const char *fault;
	bool finished;

	if (unlikely(tag == KBLK_ADMIN_ID))
		return handle_admin_reply(queue, reply);
	if (unlikely(le32_to_cpu(reply->id) == KBLK_GOODBYE_ID))
		return handle_goodbye(queue->link, reply);
	if (unlikely(le32_to_cpu(reply->id) == KBLK_CHANGE_ID))
		return handle_change(queue->link, reply);

	spin_lock_irqsave(&queue->lock, irq_flags);
	if (queue->in_flight && tag < depth)
		slot = &queue->slots[array_index_nospec(tag, depth)];
	fault = check_reply(slot, reply);
	if (unlikely(fault)) {
		spin_unlock_irqrestore(&queue->lock, irq_flags);
		return fault;
	}
	req = slot->req;
	slot->answered = true;
	queue->replied_at = jiffies;
	finished = slot->mr ? msg->invalidated && kfi_mr_invalidated(slot->mr, msg->key) :
			      !slot->sending;
	if (finished)
		free_slot(queue, slot);
	spin_unlock_irqrestore(&queue->lock, irq_flags);

	status = kblk_cache_handle_reply(queue->link, req, reply);
	if (!finished) {
		slot->status = status;
		if (slot->mr)
			list_add_tail(&slot->link, &queue->to_invalidate);
		return NULL;
	}
	if (reply->payload)
		kblk_copy_data(blk_mq_rq_from_pdu(req), reply + 1);
	kblk_complete(req, status, batch);
	return NULL;
}

bool kblk_queue_receive(struct kfi_channel *chan, struct kfi_channel_msg *msg,
			void *context)
{
	DEFINE_IO_COMP_BATCH(batch);
	struct kblk_reply *reply;
	const char *fault = NULL;
	size_t at = 0, left;

	while (!fault && (left = msg->len - at)) {
		reply = msg->data + at;
		if (left < sizeof(*reply) ||
		    le32_to_cpu(reply->payload) > left - sizeof(*reply)) {
			fault = "a reply that is cut short";
			break;
		}
		at += sizeof(*reply) + le32_to_cpu(reply->payload);
		fault = kblk_handle_reply(context, reply, msg, &batch);
	}
	if (batch.complete)
		batch.complete(&batch);
	if (unlikely(fault)) {
		kfi_channel_cut_off(chan, fault);
		return false;
	}
	kblk_queue_invalidate(context);
	return false;
}
