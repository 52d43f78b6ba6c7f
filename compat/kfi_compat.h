/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One spelling for what differs between kernels; compat/probes tells which. */
#ifndef _KFI_COMPAT_H
#define _KFI_COMPAT_H

#include <linux/blk-mq.h>
#include <linux/file.h>
#include <net/sock.h>
#include "kfi_probes.h"

#ifndef KFI_HAVE_SK_NET_REFCNT_UPGRADE
static inline void sk_net_refcnt_upgrade(struct sock *sk)
{
	sk->sk_net_refcnt = 1;
	get_net_track(sock_net(sk), &sk->ns_tracker, GFP_KERNEL);
	sock_inuse_add(sock_net(sk), 1);
}
#endif

/* Defines @name(), which makes @function the completion of a struct ubuf_info. */
#ifdef KFI_HAVE_UBUF_INFO_OPS
#define KFI_DEFINE_UBUF_INIT(name, function)					\
	static void name(struct ubuf_info *ubuf)				\
	{									\
		static const struct ubuf_info_ops ops = { .complete = function }; \
										\
		ubuf->ops = &ops;						\
	}
#else
#define KFI_DEFINE_UBUF_INIT(name, function)					\
	static void name(struct ubuf_info *ubuf)				\
	{									\
		ubuf->callback = function;					\
	}
#endif

#ifdef KFI_HAVE_SHOULD_MERGE
#define KFI_BLK_MQ_F_MERGE BLK_MQ_F_SHOULD_MERGE
#else
#define KFI_BLK_MQ_F_MERGE 0
#endif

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

/* The disk has a write cache, so its driver gets flushes and FUA writes. */
static inline struct gendisk *kfi_alloc_disk(struct blk_mq_tag_set *set,
					     struct queue_limits *limits, void *queuedata)
{
#ifdef KFI_HAVE_QUEUE_FEATURES
	limits->features |= BLK_FEAT_WRITE_CACHE | BLK_FEAT_FUA;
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
	blk_queue_write_cache(q, true, true);
	blk_queue_flag_set(QUEUE_FLAG_NONROT, q);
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
#ifdef KFI_HAVE_BDEV_FILE
	struct file *file;
#else
	fmode_t mode;
#endif
};

static inline int kfi_bdev_open(struct kfi_bdev *open, const char *path,
				bool writable, void *holder)
{
#ifdef KFI_HAVE_BDEV_FILE
	blk_mode_t mode = BLK_OPEN_READ | (writable ? BLK_OPEN_WRITE : 0);

	open->file = bdev_file_open_by_path(path, mode, holder, NULL);
	if (IS_ERR(open->file))
		return PTR_ERR(open->file);
	open->bdev = file_bdev(open->file);
	return 0;
#else
	open->mode = FMODE_READ | FMODE_EXCL | (writable ? FMODE_WRITE : 0);
	open->bdev = blkdev_get_by_path(path, open->mode, holder);
	return PTR_ERR_OR_ZERO(open->bdev);
#endif
}

static inline void kfi_bdev_close(struct kfi_bdev *open)
{
#ifdef KFI_HAVE_BDEV_FILE
	bdev_fput(open->file);
#else
	blkdev_put(open->bdev, open->mode);
#endif
}

#endif /* _KFI_COMPAT_H */
