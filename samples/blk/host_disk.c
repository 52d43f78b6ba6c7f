// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The block device: attaching, detaching, and where each request goes. */
#include <linux/idr.h>
#include <linux/module.h>
#include <linux/random.h>
#include <kfi_compat.h>
#include "host.h"

#define REQUEST_TIMEOUT	(60 * HZ)
/* How long attach and detach wait for their I/O. */
#define PATIENCE	(8 * HZ)

static DEFINE_IDA(indexes);

/* Only the first write after each flush takes the lock. */
static void note_cached_write(struct kblk_disk *disk)
{
	unsigned long irq_flags;

	if (READ_ONCE(disk->flush_needed) > READ_ONCE(disk->flushes_sent))
		return;
	spin_lock_irqsave(&disk->lock, irq_flags);
	WRITE_ONCE(disk->flush_needed, disk->flushes_sent + 1);
	spin_unlock_irqrestore(&disk->lock, irq_flags);
}

void kblk_complete(struct kblk_disk *disk, struct kblk_request *req,
		   blk_status_t status)
{
	struct request *rq = blk_mq_rq_from_pdu(req);
	unsigned long irq_flags;

	if (!status && req_op(rq) == REQ_OP_FLUSH) {
		spin_lock_irqsave(&disk->lock, irq_flags);
		disk->flushes_done = max(disk->flushes_done, req->flush_number);
		spin_unlock_irqrestore(&disk->lock, irq_flags);
	} else if (!status && op_is_write(req_op(rq)) &&
		   !(rq->cmd_flags & REQ_FUA)) {
		note_cached_write(disk);
	}
	blk_mq_end_request(rq, status);
}

void kblk_fail_requests(struct list_head *requests)
{
	struct kblk_request *req, *next;

	list_for_each_entry_safe(req, next, requests, link)
		blk_mq_end_request(blk_mq_rq_from_pdu(req), BLK_STS_IOERR);
}

static struct kblk_link *choose_link(struct kblk_disk *disk)
{
	struct kblk_link *links[KBLK_MAX_PATHS];
	unsigned int count = 0;
	struct kblk_path *path;

	kblk_for_each_path(path, disk) {
		links[count] = kblk_live_link(path);
		count += !!links[count];
	}
	if (count > 1)
		return links[this_cpu_inc_return(*disk->turn) % count];
	return count ? links[0] : NULL;
}

static bool is_forbidden(struct kblk_disk *disk, struct request *rq)
{
	if (req_op(rq) == REQ_OP_READ)
		return false;
	return READ_ONCE(disk->cache_lost) ||
	       (disk->read_only && req_op(rq) != REQ_OP_FLUSH);
}

/* Queues the request on a link, holds it, or fails it. Needs rcu_read_lock(). */
static void dispatch(struct kblk_disk *disk, struct kblk_request *req)
{
	struct request *rq = blk_mq_rq_from_pdu(req);
	struct kblk_link *link = NULL;
	unsigned long irq_flags;
	bool held = false;

	/* Pairs with update(): a lost cache is seen before the link that told. */
	if (likely(smp_load_acquire(&disk->serving)))
		link = choose_link(disk);
	if (unlikely(!link)) {
		spin_lock_irqsave(&disk->lock, irq_flags);
		if (disk->serving)
			link = choose_link(disk);
		held = !link && !disk->gave_up;
		if (held)
			list_add_tail(&req->link, &disk->held);
		spin_unlock_irqrestore(&disk->lock, irq_flags);
	}
	if (likely(link && !is_forbidden(disk, rq)))
		kblk_queue_add(&link->queues[rq->mq_hctx->queue_num], req);
	else if (!held)
		blk_mq_end_request(rq, BLK_STS_IOERR);
}

static void kick(struct kblk_disk *disk, unsigned int queue)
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
		dispatch(disk, req);
	rcu_read_unlock();
	for (queue = 0; queue < disk->tags.nr_hw_queues; queue++)
		kick(disk, queue);
}

static blk_status_t queue_rq(struct blk_mq_hw_ctx *hctx,
			     const struct blk_mq_queue_data *bd)
{
	struct kblk_request *req = blk_mq_rq_to_pdu(bd->rq);
	struct kblk_disk *disk = hctx->queue->queuedata;
	unsigned long irq_flags;

	req->losses = 0;
	if (req_op(bd->rq) == REQ_OP_FLUSH) {
		spin_lock_irqsave(&disk->lock, irq_flags);
		req->flush_number = disk->flushes_sent + 1;
		WRITE_ONCE(disk->flushes_sent, req->flush_number);
		spin_unlock_irqrestore(&disk->lock, irq_flags);
	}
	blk_mq_start_request(bd->rq);

	rcu_read_lock();
	dispatch(disk, req);
	rcu_read_unlock();
	if (bd->last)
		kick(disk, hctx->queue_num);
	return BLK_STS_OK;
}

static void commit_rqs(struct blk_mq_hw_ctx *hctx)
{
	kick(hctx->queue->queuedata, hctx->queue_num);
}

/* The peer can reach the request's pages, so only its link's end frees it. */
static enum blk_eh_timer_return time_out(struct request *rq)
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
	.queue_rq = queue_rq,
	.commit_rqs = commit_rqs,
	.timeout = time_out,
};

static const struct block_device_operations disk_ops = {
	.owner = THIS_MODULE,
};

static int alloc_tags(struct kblk_disk *disk)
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

static struct gendisk *alloc_gendisk(struct kblk_disk *disk)
{
	const struct kblk_welcome *target = &disk->target;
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

	gendisk = kfi_alloc_disk(&disk->tags, &limits, flags & KBLK_WRITE_CACHE, disk);
	if (IS_ERR(gendisk))
		return gendisk;
	gendisk->fops = &disk_ops;
	snprintf(gendisk->disk_name, DISK_NAME_LEN, "kfiblk%d", disk->index);
	set_capacity(gendisk, sectors);
	disk->read_only = flags & KBLK_READ_ONLY;
	set_disk_ro(gendisk, disk->read_only);
	return gendisk;
}

static int parse_settings(struct kblk_disk *disk, struct kfi_affinity *near,
			  char *why)
{
	const struct kblk_host_settings *settings = disk->settings;
	int ret;

	if (!kblk_name_is_valid(settings->name))
		return kblk_explain(why, -EINVAL, KBLK_BAD_NAME);
	if (!strcasecmp(settings->inline_size, "auto"))
		disk->inline_size = -1;
	else if (kstrtoint(settings->inline_size, 10, &disk->inline_size) ||
		 disk->inline_size < 0 || disk->inline_size > KBLK_MAX_INLINE)
		return kblk_explain(why, -EINVAL,
				    "inline_size must be auto or a number from 0 to %d",
				    KBLK_MAX_INLINE);
	ret = kfi_affinity_parse(near, settings->near);
	if (ret)
		return kblk_explain(why, ret,
				    "'%s' is not a PCI address or NUMA node of this machine",
				    settings->near);
	return 0;
}

static int open_paths(struct kblk_disk *disk, const struct kfi_affinity *near,
		      char *why)
{
	struct sockaddr_storage *addrs;
	struct kblk_path *path;
	int ret;

	addrs = kcalloc(KBLK_MAX_PATHS, sizeof(*addrs), GFP_KERNEL);
	if (!addrs)
		return -ENOMEM;
	ret = kblk_parse_addresses(disk->settings->addresses, addrs, why);
	disk->path_count = max(ret, 0);
	ret = min(ret, 0);
	kblk_for_each_path(path, disk) {
		kblk_path_init(path, disk);
		path->route.addr = addrs[path - disk->paths];
		ret = ret ?: kblk_route_open(&path->route, disk->settings->provider,
					     near, false, why);
	}
	kfree(addrs);

	kblk_for_each_path(path, disk)
		ret = ret ?: kblk_path_start(path, why);
	return ret;
}

/* Ends every link for good, and fails what is unfinished. May be repeated. */
static void stop_paths(struct kblk_disk *disk)
{
	struct kblk_path *path;

	spin_lock_irq(&disk->lock);
	WRITE_ONCE(disk->stopping, true);
	spin_unlock_irq(&disk->lock);
	wake_up_all(&disk->wait);
	kblk_for_each_path(path, disk)
		kblk_path_stop(path);
	kblk_state_stop(disk);
}

static void lose_patience(struct work_struct *work)
{
	stop_paths(container_of(work, struct kblk_disk, stop_work.work));
}

static void close_paths(struct kblk_disk *disk)
{
	struct kblk_path *path;

	stop_paths(disk);
	kblk_for_each_path(path, disk)
		kblk_route_close(&path->route);
}

/* Adding a disk reads its partition table. */
static int publish(struct kblk_disk *disk, char *why)
{
	int ret;

	queue_delayed_work(kblk_host_wq, &disk->stop_work, PATIENCE);
	ret = add_disk(disk->gendisk);
	cancel_delayed_work_sync(&disk->stop_work);
	if (ret || !disk->stopping)
		return ret;
	del_gendisk(disk->gendisk);
	return kblk_explain(why, -ETIMEDOUT, "export '%s' did not answer a read within %d s",
			    disk->settings->name, PATIENCE / HZ);
}

struct kblk_disk *kblk_attach(const struct kblk_host_settings *settings, char *why)
{
	struct kblk_disk *disk = kzalloc(sizeof(*disk), GFP_KERNEL);
	struct kfi_affinity near;
	int ret = -ENOMEM;

	if (!disk)
		return ERR_PTR(ret);
	disk->settings = settings;
	disk->session = get_random_u64();
	kblk_state_init(disk);
	INIT_DELAYED_WORK(&disk->stop_work, lose_patience);
	disk->turn = alloc_percpu(unsigned int);
	if (disk->turn)
		ret = parse_settings(disk, &near, why) ?: alloc_tags(disk);
	if (ret)
		goto free_disk;
	ret = ida_alloc(&indexes, GFP_KERNEL);
	if (ret < 0)
		goto free_tags;
	disk->index = ret;

	ret = open_paths(disk, &near, why);
	if (ret)
		goto close_paths;
	disk->gendisk = alloc_gendisk(disk);
	ret = PTR_ERR_OR_ZERO(disk->gendisk);
	if (ret)
		goto close_paths;
	ret = publish(disk, why);
	if (!ret)
		return disk;

	put_disk(disk->gendisk);
close_paths:
	close_paths(disk);
	ida_free(&indexes, disk->index);
free_tags:
	blk_mq_free_tag_set(&disk->tags);
free_disk:
	free_percpu(disk->turn);
	kfree(disk);
	return ERR_PTR(ret);
}

void kblk_detach(struct kblk_disk *disk)
{
	queue_delayed_work(kblk_host_wq, &disk->stop_work, PATIENCE);
	del_gendisk(disk->gendisk);
	cancel_delayed_work_sync(&disk->stop_work);
	close_paths(disk);
	put_disk(disk->gendisk);
	ida_free(&indexes, disk->index);
	blk_mq_free_tag_set(&disk->tags);
	free_percpu(disk->turn);
	kfree(disk);
}
