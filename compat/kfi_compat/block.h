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

static inline struct gendisk *kfi_alloc_disk(struct blk_mq_tag_set *set, void *queuedata)
{
#ifdef KFI_HAVE_ALLOC_DISK_LIMITS
	return blk_mq_alloc_disk(set, NULL, queuedata);
#else
	return blk_mq_alloc_disk(set, queuedata);
#endif
}

/* What a driver tells the block layer of its disk. Sizes are in bytes. */
struct kfi_disk_limits {
	u32 logical_block_size;
	u32 physical_block_size;
	u32 io_min;
	u32 io_opt;
	u32 alignment_offset;
	u32 max_io;
	u32 max_segments;
	u32 virt_boundary_mask;
	u32 max_discard;
	u32 discard_granularity;
	u32 discard_alignment;
	u32 max_write_zeroes;
	/* 0 or 1. With a write cache, the driver gets flushes and FUA writes. */
	u32 write_cache;
	u32 rotational;
};

static inline void __kfi_set_disk_features(struct request_queue *q, struct queue_limits *lim,
					   const struct kfi_disk_limits *new)
{
#ifdef KFI_HAVE_QUEUE_FEATURES
	lim->features &= ~(BLK_FEAT_WRITE_CACHE | BLK_FEAT_FUA | BLK_FEAT_ROTATIONAL);
	if (new->write_cache)
		lim->features |= BLK_FEAT_WRITE_CACHE | BLK_FEAT_FUA;
	if (new->rotational)
		lim->features |= BLK_FEAT_ROTATIONAL;
#else
	blk_queue_write_cache(q, new->write_cache, new->write_cache);
	if (new->rotational)
		blk_queue_flag_clear(QUEUE_FLAG_NONROT, q);
	else
		blk_queue_flag_set(QUEUE_FLAG_NONROT, q);
#endif
}

static inline void __kfi_set_disk_limits(struct request_queue *q, struct queue_limits *lim,
					 const struct kfi_disk_limits *new)
{
	lim->logical_block_size = new->logical_block_size;
	lim->physical_block_size = max(new->physical_block_size, new->logical_block_size);
	lim->io_min = max(new->io_min, lim->physical_block_size);
	lim->io_opt = new->io_opt;
	lim->alignment_offset = new->alignment_offset;
	lim->max_segments = new->max_segments;
	lim->virt_boundary_mask = new->virt_boundary_mask;
	lim->max_segment_size = UINT_MAX;
	lim->discard_granularity = new->discard_granularity;
	lim->discard_alignment = new->discard_alignment;
	lim->max_write_zeroes_sectors = new->max_write_zeroes >> SECTOR_SHIFT;
#ifdef KFI_HAVE_ALLOC_DISK_LIMITS
	lim->max_hw_sectors = new->max_io >> SECTOR_SHIFT;
	lim->max_hw_discard_sectors = new->max_discard >> SECTOR_SHIFT;
#else
	blk_queue_max_hw_sectors(q, new->max_io >> SECTOR_SHIFT);
	blk_queue_max_discard_sectors(q, new->max_discard >> SECTOR_SHIFT);
#endif
	__kfi_set_disk_features(q, lim, new);
}

/* Freezes the queue meanwhile, and so waits for the requests that it has. */
static inline int kfi_set_disk_limits(struct gendisk *disk, const struct kfi_disk_limits *new)
{
	struct request_queue *q = disk->queue;
	int ret = 0;
#ifdef KFI_HAVE_FREEZE_MEMFLAGS
	struct queue_limits lim = queue_limits_start_update(q);
	unsigned int memflags = blk_mq_freeze_queue(q);

	__kfi_set_disk_limits(q, &lim, new);
	ret = queue_limits_commit_update(q, &lim);
	blk_mq_unfreeze_queue(q, memflags);
#elif defined(KFI_HAVE_ALLOC_DISK_LIMITS)
	struct queue_limits lim = queue_limits_start_update(q);

	blk_mq_freeze_queue(q);
	__kfi_set_disk_limits(q, &lim, new);
	ret = queue_limits_commit_update(q, &lim);
	blk_mq_unfreeze_queue(q);
#else
	blk_mq_freeze_queue(q);
	__kfi_set_disk_limits(q, &q->limits, new);
	disk_update_readahead(disk);
	blk_mq_unfreeze_queue(q);
#endif
	return ret;
}

static inline bool kfi_bdev_is_rotational(struct block_device *bdev)
{
#ifdef KFI_HAVE_QUEUE_FEATURES
	return bdev_get_queue(bdev)->limits.features & BLK_FEAT_ROTATIONAL;
#else
	return !bdev_nonrot(bdev);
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
