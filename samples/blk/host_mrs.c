// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A queue's fast-registration MRs. One for each tag would be most of an idle queue's memory,
 * so it keeps a few, doubles them while requests have to wait for one, and frees those that
 * lie unused. The few are enough for progress when memory is short.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <kfi_domain.h>
#include "host.h"

#define MIN_MRS		2U
#define IDLE_TIME	(2 * HZ)

static unsigned int max_mrs(const struct kblk_queue *queue)
{
	return queue->link->disk->tags.queue_depth;
}

/* Returns NULL if none is free. The queue sends again when one is. */
struct kfid_mr *kblk_mr_get(struct kblk_queue *queue)
{
	struct kblk_mrs *mrs = &queue->mrs;

	lockdep_assert_held(&queue->lock);
	WRITE_ONCE(mrs->waited_for, !mrs->free_count);
	if (likely(mrs->free_count)) {
		mrs->free_count--;
		mrs->unused = min(mrs->unused, mrs->free_count);
		return mrs->free[mrs->free_count];
	}
	if (!mrs->wanted && !mrs->exhausted) {
		mrs->wanted = true;
		mod_delayed_work(kblk_host_wq, &mrs->work, 0);
	}
	return NULL;
}

/* For one that is not mapped, unless the connection has failed. */
void kblk_mr_put(struct kblk_queue *queue, struct kfid_mr *mr)
{
	lockdep_assert_held(&queue->lock);
	queue->mrs.free[queue->mrs.free_count++] = mr;
}

static int add_mrs(struct kblk_queue *queue, unsigned int count)
{
	struct kblk_link *link = queue->link;
	struct kfid_mr *mr;
	int ret;

	while (count-- && queue->mrs.count < max_mrs(queue)) {
		ret = kfi_mr_alloc(link->domain, link->mr_pages, &mr, NULL);
		if (ret)
			return ret;
		spin_lock_irq(&queue->lock);
		queue->mrs.count++;
		kblk_mr_put(queue, mr);
		spin_unlock_irq(&queue->lock);
	}
	return 0;
}

/* Takes the one that has been free for longest: a newer one's registration may be queued. */
static bool remove_unused_mr(struct kblk_queue *queue)
{
	struct kblk_mrs *mrs = &queue->mrs;
	struct kfid_mr *mr = NULL;
	int ret;

	spin_lock_irq(&queue->lock);
	if (mrs->unused && mrs->count > MIN_MRS) {
		mr = mrs->free[0];
		mrs->unused--;
		memmove(mrs->free, mrs->free + 1, --mrs->free_count * sizeof(*mrs->free));
	}
	spin_unlock_irq(&queue->lock);
	if (!mr)
		return false;
	ret = kfi_close(&mr->fid);

	spin_lock_irq(&queue->lock);
	if (ret)
		kblk_mr_put(queue, mr);
	else
		mrs->count--;
	spin_unlock_irq(&queue->lock);
	return !ret;
}

static void kblk_mrs_work(struct work_struct *work)
{
	struct kblk_queue *queue = container_of(work, struct kblk_queue, mrs.work.work);
	unsigned int noio = memalloc_noio_save();
	struct kblk_mrs *mrs = &queue->mrs;
	bool wanted, failed;

	spin_lock_irq(&queue->lock);
	wanted = mrs->wanted;
	spin_unlock_irq(&queue->lock);
	failed = wanted && add_mrs(queue, mrs->count);
	while (!wanted && remove_unused_mr(queue))
		;
	memalloc_noio_restore(noio);

	spin_lock_irq(&queue->lock);
	mrs->wanted &= !wanted;
	mrs->exhausted = failed;
	mrs->unused = mrs->free_count;
	if (failed || mrs->count > MIN_MRS)
		queue_delayed_work(kblk_host_wq, &mrs->work, IDLE_TIME);
	spin_unlock_irq(&queue->lock);
	kblk_queue_send(queue, true);
}

void kblk_mrs_init(struct kblk_mrs *mrs)
{
	INIT_DELAYED_WORK(&mrs->work, kblk_mrs_work);
}

int kblk_mrs_alloc(struct kblk_queue *queue)
{
	queue->mrs.free = kcalloc(max_mrs(queue), sizeof(*queue->mrs.free), GFP_KERNEL);
	return queue->mrs.free ? add_mrs(queue, MIN_MRS) : -ENOMEM;
}

/* Closes the free ones, of a queue whose channel is closed. */
void kblk_mrs_free(struct kblk_mrs *mrs)
{
	cancel_delayed_work_sync(&mrs->work);
	while (mrs->free_count)
		kfi_close(&mrs->free[--mrs->free_count]->fid);
	kfree(mrs->free);
}
