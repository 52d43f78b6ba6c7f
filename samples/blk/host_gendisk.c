// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The disk as the block layer sees it. One work adds it when a target has first described it,
 * and then has it follow that description. Both wait for I/O, which a path's work must not.
 *
 * The backing device may get a cache at any time, and the host hears of that a little later.
 * So while the block layer is told of no cache, and drops flushes, all writes go with FUA.
 * A device without a cache ignores that.
 */
#include <linux/module.h>
#include "host.h"

#define RECHECK_DELAY HZ

static int kblk_open(struct kfi_opened *opened, kfi_open_mode_t mode)
{
	struct kblk_disk *disk = kfi_opened_disk(opened)->private_data;

	return READ_ONCE(disk->detaching) ? -ENXIO : 0;
}

static void kblk_free_disk(struct gendisk *gendisk)
{
	struct kblk_disk *disk = gendisk->private_data;

	if (disk->added)
		put_device(&disk->dev);
}

static const struct block_device_operations disk_ops = {
	.owner = THIS_MODULE,
	.open = kblk_open,
	.free_disk = kblk_free_disk,
};

static struct kfi_disk_limits limits_of(const struct kblk_description *target, u32 max_io)
{
	const struct kblk_export_info *info = &target->info;

	return (struct kfi_disk_limits){
		.logical_block_size = le32_to_cpu(info->block_size),
		.physical_block_size = le32_to_cpu(info->physical_block_size),
		.io_min = le32_to_cpu(target->props.io_min),
		.io_opt = le32_to_cpu(target->props.io_opt),
		.alignment_offset = le32_to_cpu(target->props.alignment_offset),
		.max_io = max_io,
		.max_segments = max_io / PAGE_SIZE + 1,
		/* With no gap inside a request, one region can express it. */
		.virt_boundary_mask = PAGE_SIZE - 1,
		.max_discard = le32_to_cpu(info->max_discard),
		.discard_granularity = le32_to_cpu(info->discard_granularity),
		.discard_alignment = le32_to_cpu(target->props.discard_alignment),
		.max_write_zeroes = le32_to_cpu(info->max_write_zeroes),
		/* A target that announces no change would not tell of a new cache. */
		.write_cache = (le32_to_cpu(info->flags) & KBLK_WRITE_CACHE) ||
			       !(le64_to_cpu(info->features) & KBLK_FEATURE_PROPERTIES),
		.rotational = !!target->props.rotational,
	};
}

static void recheck_later(struct kblk_disk *disk)
{
	queue_delayed_work(kblk_admin_wq, &disk->gendisk_work, RECHECK_DELAY);
}

/* A write may be under way across a change of the cache mode, so each is looked at again. */
static int follow_limits(struct kblk_disk *disk, struct kfi_disk_limits *limits)
{
	bool cached = limits->write_cache;
	int ret;

	if (!cached && !disk->write_through) {
		WRITE_ONCE(disk->write_through, true);
		/* This changes nothing, but waits for the writes that went without FUA. */
		if (disk->added)
			kfi_set_disk_limits(disk->gendisk, &disk->limits);
	}
	/* Writes from when there was a cache still need their flush. */
	if (!cached && kblk_cache_is_dirty(disk)) {
		limits->write_cache = true;
		recheck_later(disk);
	}
	if (!memcmp(limits, &disk->limits, sizeof(*limits))) {
		WRITE_ONCE(disk->write_through, !cached);
		return 0;
	}
	ret = kfi_set_disk_limits(disk->gendisk, limits);
	if (!ret)
		disk->limits = *limits;
	recheck_later(disk);
	return ret;
}

static int follow_target(struct kblk_disk *disk)
{
	struct kfi_disk_limits limits;
	sector_t sectors;
	bool read_only;

	spin_lock_irq(&disk->lock);
	WRITE_ONCE(disk->limits_fixed, true);
	limits = limits_of(&disk->target, disk->max_io);
	sectors = disk->sectors;
	read_only = disk->settings->read_only ||
		    (le32_to_cpu(disk->target.info.flags) & KBLK_READ_ONLY);
	spin_unlock_irq(&disk->lock);

	if (!read_only)
		WRITE_ONCE(disk->was_writable, true);
	WRITE_ONCE(disk->read_only, read_only);
	set_disk_ro(disk->gendisk, read_only);
	set_capacity_and_notify(disk->gendisk, sectors);
	return follow_limits(disk, &limits);
}

/* This reads the partition table. */
static int add_gendisk(struct kblk_disk *disk)
{
	struct gendisk *gendisk;
	int ret = kblk_identity_add(disk);

	if (ret)
		return ret;
	gendisk = kfi_alloc_disk(&disk->tags, disk);
	if (IS_ERR(gendisk))
		return PTR_ERR(gendisk);
	gendisk->fops = &disk_ops;
	gendisk->private_data = disk;
	snprintf(gendisk->disk_name, DISK_NAME_LEN, "kfiblk%d", disk->index);
	disk->gendisk = gendisk;
	disk->limits = (struct kfi_disk_limits){};
	ret = follow_target(disk);
	if (!ret)
		ret = device_add_disk(&disk->dev, gendisk, NULL);
	if (ret) {
		put_disk(gendisk);
		return ret;
	}
	get_device(&disk->dev);
	/* Pairs with kblk_gendisk_is_added(). */
	smp_store_release(&disk->added, true);
	return 0;
}

static void kblk_gendisk_work(struct work_struct *work)
{
	struct kblk_disk *disk = container_of(to_delayed_work(work), struct kblk_disk,
					      gendisk_work);

	if (disk->added) {
		follow_target(disk);
		return;
	}
	WRITE_ONCE(disk->add_error, add_gendisk(disk));
	if (disk->add_error)
		recheck_later(disk);
	wake_up_all(&disk->wait);
}

void kblk_gendisk_init(struct kblk_disk *disk)
{
	INIT_DELAYED_WORK(&disk->gendisk_work, kblk_gendisk_work);
}

void kblk_gendisk_update(struct kblk_disk *disk)
{
	lockdep_assert_held(&disk->lock);
	if (disk->wants_gendisk && disk->target.info.block_size)
		mod_delayed_work(kblk_admin_wq, &disk->gendisk_work, 0);
}

/* Once not @wanted, it is neither added nor changed any more. That waits for I/O. */
void kblk_gendisk_want(struct kblk_disk *disk, bool wanted)
{
	spin_lock_irq(&disk->lock);
	disk->wants_gendisk = wanted;
	kblk_gendisk_update(disk);
	spin_unlock_irq(&disk->lock);
	if (!wanted)
		cancel_delayed_work_sync(&disk->gendisk_work);
}

bool kblk_gendisk_is_added(struct kblk_disk *disk)
{
	/* Pairs with add_gendisk(). */
	return smp_load_acquire(&disk->added);
}

/* For a gendisk that is no longer wanted. */
void kblk_gendisk_remove(struct kblk_disk *disk)
{
	if (disk->added)
		del_gendisk(disk->gendisk);
	if (device_is_registered(&disk->dev))
		device_del(&disk->dev);
}

/* For a removed one, whose paths have stopped. */
void kblk_gendisk_put(struct kblk_disk *disk)
{
	if (disk->added)
		put_disk(disk->gendisk);
}
