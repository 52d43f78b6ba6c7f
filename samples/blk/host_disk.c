// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The blk-mq driver, and the choice of a path for each request. */
#include <linux/module.h>
#include <kfi_compat/block.h>
#include "host.h"

#define REQUEST_TIMEOUT	(60 * HZ)

/* A failed flush also fails the writes that wait for it, which the driver never sees. */
static void note_failure(struct request *rq, blk_status_t status)
{
	struct kblk_disk *disk = rq->q->queuedata;

	if (disk->read_only || req_op(rq) == REQ_OP_READ || req_op(rq) == REQ_OP_DISCARD)
		return;
	/* Without a write of zeroes, the submitter writes them itself. */
	if (req_op(rq) != REQ_OP_WRITE_ZEROES || status != BLK_STS_NOTSUPP)
		atomic_inc(&disk->failed_writes);
}

void kblk_complete(struct kblk_request *req, blk_status_t status)
{
	struct request *rq = blk_mq_rq_from_pdu(req);

	if (unlikely(status))
		note_failure(rq, status);
	blk_mq_end_request(rq, status);
}

void kblk_fail_requests(struct list_head *requests)
{
	struct kblk_request *req, *next;

	list_for_each_entry_safe(req, next, requests, link)
		kblk_complete(req, req->refusal ?: BLK_STS_IOERR);
}

static unsigned int list_links(struct kblk_disk *disk, unsigned int skip_paths,
			       struct kblk_link **links)
{
	unsigned int count = 0;
	struct kblk_path *path;

	kblk_for_each_path(path, disk) {
		links[count] = kblk_live_link(path);
		count += links[count] && !(skip_paths & BIT(path - disk->paths));
	}
	return count;
}

/* A path that has failed under the request is the last resort. */
static struct kblk_link *choose_link(struct kblk_disk *disk, const struct kblk_request *req)
{
	struct kblk_link *links[KBLK_MAX_PATHS];
	unsigned int count = list_links(disk, req->failed_paths, links);

	if (unlikely(!count))
		count = list_links(disk, 0, links);
	if (count > 1)
		return links[this_cpu_inc_return(*disk->next_path) % count];
	return count ? links[0] : NULL;
}

static bool is_forbidden(struct kblk_disk *disk, struct request *rq)
{
	if (unlikely(READ_ONCE(disk->cache.lost)))
		return req_op(rq) != REQ_OP_READ || !READ_ONCE(disk->settings->salvage);
	return disk->read_only && op_is_write(req_op(rq));
}

/* Queues the request on a link, holds it, or fails it. Needs rcu_read_lock(). */
static void kblk_dispatch(struct kblk_disk *disk, struct kblk_request *req)
{
	struct request *rq = blk_mq_rq_from_pdu(req);
	struct kblk_link *link = NULL;
	unsigned long irq_flags;
	bool held = false;

	/* Pairs with kblk_state_update(): a lost cache is seen before the new link. */
	if (likely(smp_load_acquire(&disk->serving)))
		link = choose_link(disk, req);
	if (unlikely(!link)) {
		spin_lock_irqsave(&disk->lock, irq_flags);
		if (disk->serving)
			link = choose_link(disk, req);
		held = !link && !disk->gave_up && !is_forbidden(disk, rq);
		if (held)
			list_add_tail(&req->link, &disk->held);
		spin_unlock_irqrestore(&disk->lock, irq_flags);
	}
	if (likely(link && !is_forbidden(disk, rq)))
		kblk_queue_add(&link->queues[rq->mq_hctx->queue_num], req);
	else if (!held)
		kblk_complete(req, BLK_STS_IOERR);
}

static void kblk_kick_queues(struct kblk_disk *disk, unsigned int queue)
{
	struct kblk_path *path;
	struct kblk_link *link;

	rcu_read_lock();
	kblk_for_each_path(path, disk) {
		link = kblk_live_link(path);
		if (link)
			kblk_queue_kick(&link->queues[queue]);
	}
	rcu_read_unlock();
}

void kblk_resubmit(struct kblk_disk *disk, struct list_head *requests)
{
	struct kblk_request *req, *next;
	unsigned int queue;

	rcu_read_lock();
	list_for_each_entry_safe(req, next, requests, link)
		kblk_dispatch(disk, req);
	rcu_read_unlock();
	for (queue = 0; queue < disk->tags.nr_hw_queues; queue++)
		kblk_kick_queues(disk, queue);
}

static blk_status_t kblk_queue_rq(struct blk_mq_hw_ctx *hctx, const struct blk_mq_queue_data *bd)
{
	struct kblk_request *req = blk_mq_rq_to_pdu(bd->rq);
	struct kblk_disk *disk = hctx->queue->queuedata;

	req->retries = 0;
	req->failed_paths = 0;
	req->refusal = BLK_STS_OK;
	if (req_op(bd->rq) == REQ_OP_FLUSH)
		kblk_cache_number_flush(disk, req);
	blk_mq_start_request(bd->rq);

	rcu_read_lock();
	kblk_dispatch(disk, req);
	rcu_read_unlock();
	if (bd->last)
		kblk_kick_queues(disk, hctx->queue_num);
	return BLK_STS_OK;
}

static void kblk_commit_rqs(struct blk_mq_hw_ctx *hctx)
{
	kblk_kick_queues(hctx->queue->queuedata, hctx->queue_num);
}

/* The peer can reach the request's pages, so only failing its link can abort it. */
static enum blk_eh_timer_return kblk_timeout(struct request *rq)
{
	struct kblk_disk *disk = rq->q->queuedata;
	struct kblk_path *path;
	struct kblk_link *link;

	rcu_read_lock();
	kblk_for_each_path(path, disk) {
		link = kblk_live_link(path);
		if (link && kblk_queue_is_stuck(&link->queues[rq->mq_hctx->queue_num],
						READ_ONCE(rq->q->rq_timeout) / 2))
			kblk_link_fail(link, -ETIMEDOUT);
	}
	rcu_read_unlock();
	return BLK_EH_RESET_TIMER;
}

static const struct blk_mq_ops mq_ops = {
	.queue_rq = kblk_queue_rq,
	.commit_rqs = kblk_commit_rqs,
	.timeout = kblk_timeout,
};

static int kblk_open(struct kfi_opened *opened, kfi_open_mode_t mode)
{
	struct kblk_disk *disk = kfi_opened_disk(opened)->private_data;

	return READ_ONCE(disk->detaching) ? -ENXIO : 0;
}

static const struct block_device_operations disk_ops = {
	.owner = THIS_MODULE,
	.open = kblk_open,
};

int kblk_alloc_tags(struct kblk_disk *disk)
{
	const struct kblk_host_settings *settings = disk->settings;

	disk->tags.ops = &mq_ops;
	disk->tags.nr_hw_queues = min_not_zero(settings->queues, num_online_cpus());
	disk->tags.queue_depth = settings->depth;
	disk->tags.cmd_size = sizeof(struct kblk_request);
	disk->tags.numa_node = NUMA_NO_NODE;
	disk->tags.timeout = REQUEST_TIMEOUT;
	disk->tags.flags = KFI_BLK_MQ_F_MERGE | BLK_MQ_F_NO_SCHED_BY_DEFAULT;
	return blk_mq_alloc_tag_set(&disk->tags);
}

struct gendisk *kblk_alloc_gendisk(struct kblk_disk *disk)
{
	const struct kblk_export_info *target = &disk->target;
	/* With no gap inside a request, one region can express it. */
	struct queue_limits limits = { .virt_boundary_mask = PAGE_SIZE - 1 };
	struct gendisk *gendisk;
	sector_t sectors;
	u32 flags;

	spin_lock_irq(&disk->lock);
	disk->limits_fixed = true;
	sectors = le64_to_cpu(target->sectors);
	flags = le32_to_cpu(target->flags);
	limits.logical_block_size = le32_to_cpu(target->block_size);
	limits.physical_block_size = le32_to_cpu(target->physical_block_size);
	limits.max_hw_sectors = disk->max_io >> SECTOR_SHIFT;
	limits.max_segments = disk->max_io / PAGE_SIZE + 1;
	limits.max_hw_discard_sectors = le32_to_cpu(target->max_discard) >> SECTOR_SHIFT;
	limits.discard_granularity = le32_to_cpu(target->discard_granularity);
	limits.max_write_zeroes_sectors = le32_to_cpu(target->max_write_zeroes) >> SECTOR_SHIFT;
	spin_unlock_irq(&disk->lock);

	/* With a write cache even if the target's device has none: it may get one. */
	gendisk = kfi_alloc_disk(&disk->tags, &limits, disk);
	if (IS_ERR(gendisk))
		return gendisk;
	gendisk->fops = &disk_ops;
	gendisk->private_data = disk;
	snprintf(gendisk->disk_name, DISK_NAME_LEN, "kfiblk%d", disk->index);
	set_capacity(gendisk, sectors);
	disk->read_only = flags & KBLK_READ_ONLY;
	set_disk_ro(gendisk, disk->read_only);
	return gendisk;
}
