// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tracks whether the target's volatile cache holds acknowledged writes, and whether it
 * has lost them. A local disk loses its cache only when the file system above it crashes
 * too. A remote one can lose it under a mounted file system, and must then fail all I/O.
 */
#define pr_fmt(fmt) "kfiblk" fmt

#include "host.h"

static bool is_dirty(const struct kblk_cache *cache)
{
	return cache->flush_needed > cache->flushes_done && !cache->flushed_by_target &&
	       !cache->lost;
}

/* Whether a flush would save anything. */
bool kblk_cache_is_dirty(struct kblk_disk *disk)
{
	unsigned long irq_flags;
	bool dirty;

	spin_lock_irqsave(&disk->lock, irq_flags);
	dirty = is_dirty(&disk->cache);
	spin_unlock_irqrestore(&disk->lock, irq_flags);
	return dirty;
}

void kblk_cache_number_flush(struct kblk_disk *disk, struct kblk_request *req)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&disk->lock, irq_flags);
	req->flush_number = disk->cache.flushes_sent + 1;
	WRITE_ONCE(disk->cache.flushes_sent, req->flush_number);
	spin_unlock_irqrestore(&disk->lock, irq_flags);
}

/* Whether a flush has failed, for any host, since an unflushed write began. */
static bool may_have_dropped(const struct kblk_cache *cache, __le32 flush_errors)
{
	return is_dirty(cache) && (cache->suspect || flush_errors != cache->flush_errors);
}

/* Only the first write after each flush takes the lock. */
static void note_cached_write(struct kblk_disk *disk, __le32 flush_errors)
{
	struct kblk_cache *cache = &disk->cache;
	unsigned long irq_flags;

	if (READ_ONCE(cache->flush_needed) > READ_ONCE(cache->flushes_sent) &&
	    READ_ONCE(cache->flush_errors) == flush_errors)
		return;
	spin_lock_irqsave(&disk->lock, irq_flags);
	cache->suspect = may_have_dropped(cache, flush_errors);
	WRITE_ONCE(cache->flush_errors, flush_errors);
	WRITE_ONCE(cache->flush_needed, cache->flushes_sent + 1);
	spin_unlock_irqrestore(&disk->lock, irq_flags);
}

/* As with fsync, a failed flush is reported once to every user of the device. */
static blk_status_t handle_flush_reply(struct kblk_disk *disk, struct kblk_request *req,
				       const struct kblk_reply *reply)
{
	blk_status_t status = kblk_status_from_wire(reply->status);
	struct kblk_cache *cache = &disk->cache;
	unsigned long irq_flags;

	spin_lock_irqsave(&disk->lock, irq_flags);
	if (!status && may_have_dropped(cache, reply->flush_errors))
		status = BLK_STS_IOERR;
	cache->suspect = false;
	WRITE_ONCE(cache->flush_errors, reply->flush_errors);
	if (!status)
		cache->flushes_done = max(cache->flushes_done, req->flush_number);
	spin_unlock_irqrestore(&disk->lock, irq_flags);
	return status;
}

/* Returns the status for the request that @reply answers. */
blk_status_t kblk_cache_handle_reply(struct kblk_link *link, struct kblk_request *req,
				     const struct kblk_reply *reply)
{
	struct request *rq = blk_mq_rq_from_pdu(req);

	if (req_op(rq) == REQ_OP_FLUSH)
		return handle_flush_reply(link->disk, req, reply);
	if (!reply->status && op_is_write(req_op(rq)) && !req->fua &&
	    (link->write_cache || (reply->flags & KBLK_CACHED)))
		note_cached_write(link->disk, reply->flush_errors);
	return kblk_status_from_wire(reply->status);
}

static void lose_cache(struct kblk_disk *disk, const char *how)
{
	WRITE_ONCE(disk->cache.lost, true);
	pr_err("%d: the target %s with writes in its cache; all I/O fails until the disk is attached again\n",
	       disk->index, how);
}

void kblk_cache_handle_goodbye(struct kblk_link *link, const struct kblk_reply *goodbye)
{
	struct kblk_disk *disk = link->disk;
	unsigned long irq_flags;

	spin_lock_irqsave(&disk->lock, irq_flags);
	/* A link that was not admitted may lead to any target. */
	if (link->admitted) {
		if (!goodbye->status && !may_have_dropped(&disk->cache, goodbye->flush_errors))
			disk->cache.flushed_by_target = true;
		else if (is_dirty(&disk->cache))
			lose_cache(disk, "failed a flush");
	}
	spin_unlock_irqrestore(&disk->lock, irq_flags);
}

/* For a link that is being admitted, before the disk's export info is updated. */
void kblk_cache_handle_info(struct kblk_disk *disk, const struct kblk_export_info *now)
{
	const struct kblk_export_info *was = &disk->target.info;
	struct kblk_cache *cache = &disk->cache;

	lockdep_assert_held(&disk->lock);
	if (was->instance == now->instance)
		return;
	if (!is_dirty(cache))
		WRITE_ONCE(cache->flush_needed, 0);
	else if (!kblk_kept_power(was, now))
		lose_cache(disk, "restarted");
	else if (may_have_dropped(cache, now->flush_errors))
		lose_cache(disk, "failed a flush");
	cache->flushed_by_target = false;
}
