// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The blk-mq driver, and the choice of a path for each request. */
#include "host.h"

#define REQUEST_TIMEOUT	(60 * HZ)

/* A failed flush also fails the writes that wait for it, which the driver never sees. */
static void note_failure(struct request *rq, blk_status_t status)
{
	struct kblk_disk *disk = rq->q->queuedata;

	if (!READ_ONCE(disk->was_writable) || req_op(rq) == REQ_OP_READ ||
	    req_op(rq) == REQ_OP_DISCARD)
		return;
	/* Without a write of zeroes, the submitter writes them itself. */
	if (req_op(rq) != REQ_OP_WRITE_ZEROES || status != BLK_STS_NOTSUPP)
		atomic_inc(&disk->failed_writes);
}

/* @batch may be NULL. */
void kblk_complete(struct kblk_request *req, blk_status_t status, struct io_comp_batch *batch)
{
	struct request *rq = blk_mq_rq_from_pdu(req);

	if (rq->cmd_flags & REQ_POLLED)
		kfi_blk_mq_bypass_bio_cache(rq);
	if (unlikely(status))
		note_failure(rq, status);
	else if (blk_mq_add_to_batch(rq, batch, false, blk_mq_end_request_batch))
		return;
	blk_mq_end_request(rq, status);
}

void kblk_fail_requests(struct list_head *requests)
{
	struct kblk_request *req, *next;

	list_for_each_entry_safe(req, next, requests, link)
		kblk_complete(req, req->refusal ?: BLK_STS_IOERR, NULL);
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

/* Only the request's own hardware context counts, so no other CPU's cache lines are read. */
static struct kblk_link *least_loaded(struct kblk_link **links, unsigned int count,
				      struct kblk_request *req)
{
	unsigned int queue = blk_mq_rq_from_pdu(req)->mq_hctx->queue_num;
	unsigned int at = this_cpu_inc_return(*links[0]->disk->next_path) % count;
	unsigned int load, least = UINT_MAX;
	struct kblk_link *best = NULL;

	for (unsigned int i = 0; i < count; i++, at = at + 1 < count ? at + 1 : 0) {
		load = READ_ONCE(links[at]->queues[queue].load);
		if (load < least) {
			least = load;
			best = links[at];
		}
	}
	return best;
}

/* A path that has failed under the request is the last resort. */
static struct kblk_link *choose_link(struct kblk_disk *disk, struct kblk_request *req)
{
	struct kblk_link *links[KBLK_MAX_PATHS];
	unsigned int count = list_links(disk, req->failed_paths, links);

	if (unlikely(!count))
		count = list_links(disk, 0, links);
	if (count > 1)
		return least_loaded(links, count, req);
	return count ? links[0] : NULL;
}

static bool is_forbidden(struct kblk_disk *disk, struct request *rq)
{
	if (unlikely(READ_ONCE(disk->cache.lost)))
		return req_op(rq) != REQ_OP_READ || !READ_ONCE(disk->settings->salvage);
	return READ_ONCE(disk->read_only) && op_is_write(req_op(rq));
}

/* Queues the request on a link, holds it, or fails it. Needs the disk's SRCU. */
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
		kblk_complete(req, BLK_STS_IOERR, NULL);
}

/* Sends what was queued for a hardware context. Needs the disk's SRCU. */
static void kblk_send_queued(struct kblk_disk *disk, unsigned int queue, bool may_sleep)
{
	struct kblk_path *path;
	struct kblk_link *link;

	kblk_for_each_path(path, disk) {
		link = kblk_live_link(path);
		if (link && !list_empty(&link->queues[queue].unsent))
			kblk_queue_send(&link->queues[queue], may_sleep);
	}
}

/* The disk has shrunk since. A new export would disconnect a host that sent it. */
static bool is_past_the_end(struct kblk_disk *disk, struct request *rq)
{
	return blk_rq_sectors(rq) && blk_rq_pos(rq) + blk_rq_sectors(rq) > READ_ONCE(disk->sectors);
}

void kblk_resubmit(struct kblk_disk *disk, struct list_head *requests)
{
	int srcu = srcu_read_lock(&disk->srcu);
	struct kblk_request *req, *next;
	unsigned int queue;

	list_for_each_entry_safe(req, next, requests, link) {
		if (is_past_the_end(disk, blk_mq_rq_from_pdu(req)))
			kblk_complete(req, BLK_STS_IOERR, NULL);
		else
			kblk_dispatch(disk, req);
	}
	for (queue = 0; queue < disk->tags.nr_hw_queues; queue++)
		kblk_send_queued(disk, queue, false);
	srcu_read_unlock(&disk->srcu, srcu);
}

static void kblk_start_request(struct kblk_disk *disk, struct request *rq)
{
	struct kblk_request *req = blk_mq_rq_to_pdu(rq);

	req->retries = 0;
	req->failed_paths = 0;
	req->refusal = BLK_STS_OK;
	if (req_op(rq) == REQ_OP_FLUSH)
		kblk_cache_number_flush(disk, req);
	blk_mq_start_request(rq);
	kblk_dispatch(disk, req);
}

static void kblk_commit(struct kblk_disk *disk, const struct blk_mq_hw_ctx *hctx)
{
	kblk_send_queued(disk, hctx->queue_num, disk->tags.flags & BLK_MQ_F_BLOCKING);
}

static blk_status_t kblk_queue_rq(struct blk_mq_hw_ctx *hctx, const struct blk_mq_queue_data *bd)
{
	struct kblk_disk *disk = hctx->queue->queuedata;
	int srcu = srcu_read_lock(&disk->srcu);

	kblk_start_request(disk, bd->rq);
	if (bd->last)
		kblk_commit(disk, hctx);
	srcu_read_unlock(&disk->srcu, srcu);
	return BLK_STS_OK;
}

static void kblk_commit_rqs(struct blk_mq_hw_ctx *hctx)
{
	struct kblk_disk *disk = hctx->queue->queuedata;
	int srcu = srcu_read_lock(&disk->srcu);

	kblk_commit(disk, hctx);
	srcu_read_unlock(&disk->srcu, srcu);
}

/* A plug's requests are all for one disk, but not always for one hardware context. */
static void kblk_queue_rqs(kfi_rq_list_t *list)
{
	struct request *rq = rq_list_pop(list);
	struct kblk_disk *disk = rq->q->queuedata;
	int srcu = srcu_read_lock(&disk->srcu);
	struct blk_mq_hw_ctx *hctx;

	while (rq) {
		hctx = rq->mq_hctx;
		kfi_blk_mq_publish(rq);
		kblk_start_request(disk, rq);
		rq = rq_list_pop(list);
		if (!rq || rq->mq_hctx != hctx)
			kblk_commit(disk, hctx);
	}
	srcu_read_unlock(&disk->srcu, srcu);
}

static int kblk_poll(struct blk_mq_hw_ctx *hctx, struct io_comp_batch *batch)
{
	struct kblk_disk *disk = hctx->queue->queuedata;
	int srcu = srcu_read_lock(&disk->srcu);
	struct kblk_queue *queue;
	struct kblk_path *path;
	struct kblk_link *link;
	int before, found = 0;

	kblk_for_each_path(path, disk) {
		link = kblk_live_link(path);
		if (!link)
			continue;
		queue = &link->queues[hctx->queue_num];
		before = READ_ONCE(queue->in_flight);
		kfi_channel_poll(queue->chan);
		found += max(before - (int)READ_ONCE(queue->in_flight), 0);
	}
	srcu_read_unlock(&disk->srcu, srcu);
	return found;
}

/* The peer can reach the request's pages, so only failing its link can abort it. */
static enum blk_eh_timer_return kblk_timeout(struct request *rq)
{
	struct kblk_disk *disk = rq->q->queuedata;
	int srcu = srcu_read_lock(&disk->srcu);
	struct kblk_path *path;
	struct kblk_link *link;

	kblk_for_each_path(path, disk) {
		link = kblk_live_link(path);
		if (link && kblk_queue_is_stuck(&link->queues[rq->mq_hctx->queue_num],
						READ_ONCE(rq->q->rq_timeout) / 2))
			kblk_link_fail(link, -ETIMEDOUT);
	}
	srcu_read_unlock(&disk->srcu, srcu);
	return BLK_EH_RESET_TIMER;
}

/* The poll queues come last. */
static void kblk_map_queues(struct blk_mq_tag_set *tags)
{
	struct kblk_disk *disk = container_of(tags, struct kblk_disk, tags);
	unsigned int polled = tags->nr_maps > HCTX_TYPE_POLL ? disk->poll_queues : 0;
	struct blk_mq_queue_map *map = &tags->map[HCTX_TYPE_DEFAULT];

	map->nr_queues = tags->nr_hw_queues - polled;
	blk_mq_map_queues(map);
	if (!polled)
		return;
	tags->map[HCTX_TYPE_READ].nr_queues = 0;
	map = &tags->map[HCTX_TYPE_POLL];
	map->queue_offset = tags->nr_hw_queues - polled;
	map->nr_queues = polled;
	blk_mq_map_queues(map);
}

static const struct blk_mq_ops mq_ops = {
	.queue_rq = kblk_queue_rq,
	.queue_rqs = kblk_queue_rqs,
	.commit_rqs = kblk_commit_rqs,
	.poll = kblk_poll,
	.timeout = kblk_timeout,
	.map_queues = kblk_map_queues,
};

int kblk_alloc_tags(struct kblk_disk *disk)
{
	const struct kblk_host_settings *settings = disk->settings;

	disk->tags.ops = &mq_ops;
	disk->poll_queues = min(settings->poll_queues, num_online_cpus());
	disk->tags.nr_hw_queues = min_not_zero(settings->queues, num_online_cpus()) +
				  disk->poll_queues;
	disk->tags.nr_maps = disk->poll_queues ? HCTX_MAX_TYPES : 1;
	disk->tags.queue_depth = settings->depth;
	disk->tags.cmd_size = sizeof(struct kblk_request);
	disk->tags.numa_node = NUMA_NO_NODE;
	disk->tags.timeout = REQUEST_TIMEOUT;
	/* On TCP a submitter sleeps while it sends. */
	disk->tags.flags = KFI_BLK_MQ_F_MERGE | BLK_MQ_F_NO_SCHED_BY_DEFAULT |
			   (disk->over_tcp ? BLK_MQ_F_BLOCKING : 0);
	return blk_mq_alloc_tag_set(&disk->tags);
}
