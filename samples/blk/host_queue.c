// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Queue setup and teardown, and admin commands. */
#include <linux/slab.h>
#include <kfi_domain.h>
#include "host.h"

static bool link_is_down(const struct kblk_link *link)
{
	return READ_ONCE(link->error) || kblk_path_is_stopping(link->path);
}

/* Unlike kfi_channel_wait_connected(), it does not keep a detach waiting. */
int kblk_queue_wait_connected(struct kblk_queue *queue)
{
	struct kblk_link *link = queue->link;

	wait_event_idle(link->disk->wait,
			/* Pairs with kblk_queue_connected(). */
			smp_load_acquire(&queue->connected) || link_is_down(link));
	return link_is_down(link) ? READ_ONCE(link->error) ?: -ESHUTDOWN : 0;
}

/* Returns 0 or an errno, after which the link must be closed. */
int kblk_queue_exec_admin(struct kblk_queue *queue, struct kblk_admin_cmd *admin, long timeout)
{
	struct kblk_link *link = queue->link;

	spin_lock_irq(&queue->lock);
	queue->admin = admin;
	spin_unlock_irq(&queue->lock);
	kblk_queue_send(queue, true);
	wait_event_idle_timeout(link->disk->wait,
				READ_ONCE(admin->answered) || link_is_down(link), timeout);
	spin_lock_irq(&queue->lock);
	queue->admin = NULL;
	spin_unlock_irq(&queue->lock);

	if (!admin->answered)
		return READ_ONCE(link->error) ?: -ETIMEDOUT;
	if (admin->status)
		return admin->status == KBLK_NO_EXPORT ? -ENOENT : -EREMOTEIO;
	return 0;
}

static void kblk_queue_connected(struct kfi_channel *chan, void *context)
{
	struct kblk_queue *queue = context;

	/* The waiter goes on to read the peer's connection data. */
	smp_store_release(&queue->connected, true);
	wake_up_all(&queue->link->disk->wait);
}

static void kblk_queue_resume(struct kfi_channel *chan, void *context)
{
	kblk_queue_invalidate(context);
	kblk_queue_send(context, false);
}

static void kblk_queue_disconnected(struct kfi_channel *chan, int cause, void *context)
{
	struct kblk_queue *queue = context;

	if (!READ_ONCE(queue->closing))
		kblk_link_fail(queue->link, cause);
}

const struct kfi_channel_ops kblk_queue_ops = {
	.connected = kblk_queue_connected,
	.message = kblk_queue_receive,
	.resume = kblk_queue_resume,
	.ended = kblk_queue_disconnected,
};

/* Whether a request has waited for longer than @age, and no other was answered meanwhile. */
bool kblk_queue_is_stuck(struct kblk_queue *queue, unsigned long age)
{
	struct kblk_request *req;
	unsigned long irq_flags;
	unsigned int tag;
	bool stuck;

	spin_lock_irqsave(&queue->lock, irq_flags);
	req = list_first_entry_or_null(&queue->unsent, struct kblk_request, link);
	stuck = req && time_is_before_jiffies(req->queued_at + age);
	for (tag = 0; !stuck && tag < queue->link->disk->tags.queue_depth; tag++) {
		req = queue->slots[tag].req;
		stuck = req && time_is_before_jiffies(req->queued_at + age);
	}
	if (time_in_range(queue->replied_at, jiffies - age, jiffies))
		stuck = false;
	spin_unlock_irqrestore(&queue->lock, irq_flags);
	return stuck;
}

void kblk_queue_init(struct kblk_queue *queue, struct kblk_link *link)
{
	queue->link = link;
	queue->replied_at = jiffies;
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->unsent);
	INIT_LIST_HEAD(&queue->to_invalidate);
}

static void kblk_queue_mrs_ready(void *queue)
{
	kblk_queue_send(queue, false);
}

int kblk_queue_alloc(struct kblk_queue *queue)
{
	struct kblk_link *link = queue->link;
	unsigned int tag, depth = link->disk->tags.queue_depth;
	const struct kfi_mr_pool_attr mrs = {
		.mr.max_pages = link->mr_pages,
		.max_count = depth,
		.ready = kblk_queue_mrs_ready,
		.context = queue,
	};

	queue->bvecs = kcalloc(link->gather_limit, sizeof(*queue->bvecs), GFP_KERNEL);
	queue->slots = kcalloc(depth, sizeof(*queue->slots), GFP_KERNEL);
	if (!queue->bvecs || !queue->slots)
		return -ENOMEM;
	for (tag = 0; tag < depth; tag++)
		queue->slots[tag] = (struct kblk_slot){
			.id = tag,
			.op.done = kblk_slot_op_done,
			.queue = queue,
		};
	return kfi_mr_pool_open(link->domain, &mrs, &queue->mrs);
}

/* For a failed link. The peer can no longer reach the pages of the @unfinished requests. */
void kblk_queue_close(struct kblk_queue *queue, struct list_head *unfinished)
{
	unsigned int tag, depth = queue->link->disk->tags.queue_depth;
	struct kblk_slot *slot;

	/* After this the pool's callback finds the link failed, and leaves the channel alone. */
	spin_lock_irq(&queue->lock);
	spin_unlock_irq(&queue->lock);
	kfi_channel_close(queue->chan);
	kfi_mr_pool_close(queue->mrs);
	for (tag = 0; queue->slots && tag < depth; tag++) {
		slot = &queue->slots[tag];
		if (slot->req)
			list_add_tail(&slot->req->link, unfinished);
	}
	list_splice_tail(&queue->unsent, unfinished);
	kfree(queue->slots);
	kfree(queue->bvecs);
}
