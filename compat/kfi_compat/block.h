/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What differs between kernels in the block layer. */
#ifndef _KFI_COMPAT_BLOCK_H
#define _KFI_COMPAT_BLOCK_H

#include <linux/blk-mq.h>
#include <linux/file.h>
#include <kfi_probes.h>

#ifdef KFI_HAVE_SHOULD_MERGE
#define KFI_BLK_MQ_F_MERGE BLK_MQ_F_SHOULD_MERGE
#else
#define KFI_BLK_MQ_F_MERGE 0
#endif

/* What blk_mq_ops.queue_rqs takes a pointer to. */
#ifdef KFI_HAVE_RQ_LIST
#define kfi_rq_list_t struct rq_list
#else
#define kfi_rq_list_t struct request *
#endif

/*
 * Lets time-outs find a request that came through queue_rqs. From Linux 6.7 on,
 * blk_mq_start_request() makes the same store.
 */
static inline void kfi_blk_mq_publish(struct request *rq)
{
	rq->mq_hctx->tags->rqs[rq->tag] = rq;
}

/*
 * For a polled request that completes with bottom halves off. Older kernels warn as they
 * return its bios to their per-CPU cache, so these go back to the slab instead.
 */
static inline void kfi_blk_mq_bypass_bio_cache(struct request *rq)
{
	struct bio *bio;

	__rq_for_each_bio(bio, rq)
		bio->bi_opf &= ~REQ_ALLOC_CACHE;
}

/* The types of block_device_operations.open's arguments, and the disk of the first. */
#ifdef KFI_HAVE_OPEN_GENDISK
#define kfi_opened gendisk
#define kfi_open_mode_t blk_mode_t
#define kfi_opened_disk(opened) (opened)
#else
#define kfi_opened block_device
#define kfi_open_mode_t fmode_t
#define kfi_opened_disk(opened) ((opened)->bd_disk)
#endif

static inline struct gendisk *__kfi_alloc_disk(struct blk_mq_tag_set *set,
					       struct queue_limits *limits, void *queuedata)
{
#ifdef KFI_HAVE_ALLOC_DISK_LIMITS
	return blk_mq_alloc_disk(set, limits, queuedata);
#else
	struct gendisk *disk = blk_mq_alloc_disk(set, queuedata);
	struct request_queue *q;

	if (IS_ERR(disk))
		return disk;
	q = disk->queue;
	blk_queue_logical_block_size(q, limits->logical_block_size);
	blk_queue_physical_block_size(q, limits->physical_block_size);
	blk_queue_max_hw_sectors(q, limits->max_hw_sectors);
	blk_queue_max_segments(q, limits->max_segments);
	blk_queue_virt_boundary(q, limits->virt_boundary_mask);
	blk_queue_max_discard_sectors(q, limits->max_hw_discard_sectors);
	q->limits.discard_granularity = limits->discard_granularity;
	blk_queue_max_write_zeroes_sectors(q, limits->max_write_zeroes_sectors);
	return disk;
#endif
}

/* The disk has a write cache, so its driver gets flushes and FUA writes. */
static inline struct gendisk *kfi_alloc_disk(struct blk_mq_tag_set *set,
					     struct queue_limits *limits, void *queuedata)
{
#ifdef KFI_HAVE_QUEUE_FEATURES
	limits->features |= BLK_FEAT_WRITE_CACHE | BLK_FEAT_FUA;
	return __kfi_alloc_disk(set, limits, queuedata);
#else
	struct gendisk *disk = __kfi_alloc_disk(set, limits, queuedata);

	if (IS_ERR(disk))
		return disk;
	blk_queue_write_cache(disk->queue, true, true);
	blk_queue_flag_set(QUEUE_FLAG_NONROT, disk->queue);
	return disk;
#endif
}

static inline struct address_space *kfi_bdev_mapping(struct block_device *bdev)
{
#ifdef KFI_HAVE_BD_MAPPING
	return bdev->bd_mapping;
#else
	return bdev->bd_inode->i_mapping;
#endif
}

/* A block device that is open for one holder alone. */
struct kfi_bdev {
	struct block_device *bdev;
#if defined(KFI_HAVE_BDEV_FILE)
	struct file *file;
#elif defined(KFI_HAVE_BDEV_HANDLE)
	struct bdev_handle *handle;
#elif defined(KFI_HAVE_BLKDEV_PUT_HOLDER)
	void *holder;
#else
	fmode_t mode;
#endif
};

static inline int kfi_bdev_open(struct kfi_bdev *open, const char *path,
				bool writable, void *holder)
{
#if defined(KFI_HAVE_BDEV_FILE)
	open->file = bdev_file_open_by_path(path, BLK_OPEN_READ | (writable ? BLK_OPEN_WRITE : 0),
					    holder, NULL);
	open->bdev = IS_ERR(open->file) ? ERR_CAST(open->file) : file_bdev(open->file);
#elif defined(KFI_HAVE_BDEV_HANDLE)
	open->handle = bdev_open_by_path(path, BLK_OPEN_READ | (writable ? BLK_OPEN_WRITE : 0),
					 holder, NULL);
	open->bdev = IS_ERR(open->handle) ? ERR_CAST(open->handle) : open->handle->bdev;
#elif defined(KFI_HAVE_BLKDEV_PUT_HOLDER)
	open->holder = holder;
	open->bdev = blkdev_get_by_path(path, BLK_OPEN_READ | (writable ? BLK_OPEN_WRITE : 0),
					holder, NULL);
#else
	open->mode = FMODE_READ | FMODE_EXCL | (writable ? FMODE_WRITE : 0);
	open->bdev = blkdev_get_by_path(path, open->mode, holder);
#endif
	return PTR_ERR_OR_ZERO(open->bdev);
}

static inline void kfi_bdev_close(struct kfi_bdev *open)
{
#if defined(KFI_HAVE_BDEV_FILE)
	bdev_fput(open->file);
#elif defined(KFI_HAVE_BDEV_HANDLE)
	bdev_release(open->handle);
#elif defined(KFI_HAVE_BLKDEV_PUT_HOLDER)
	blkdev_put(open->bdev, open->holder);
#else
	blkdev_put(open->bdev, open->mode);
#endif
}

#endif /* _KFI_COMPAT_BLOCK_H */
