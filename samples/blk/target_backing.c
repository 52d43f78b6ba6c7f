// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The backing device: what it is, whether it is still there, and its cache. */
#define pr_fmt(fmt) "kfi_blk: " fmt

#include <linux/pagemap.h>
#include <linux/random.h>
#include "target.h"

static const char *open_failure(int err)
{
	switch (err) {
	case -ENOENT:
	case -ENXIO:
		return "does not exist";
	case -ENOTBLK:
		return "is not a block device; use losetup for a file";
	case -EBUSY:
		return "is busy: it is mounted, exported or otherwise in use";
	case -EACCES:
	case -EROFS:
		return "cannot be written; export it with --read-only";
	default:
		return "cannot be opened";
	}
}

static __le32 range_limit(struct block_device *bdev, u64 sectors)
{
	u32 bytes = min_t(u64, sectors << SECTOR_SHIFT, KBLK_MAX_RANGE);

	return cpu_to_le32(round_down(bytes, bdev_logical_block_size(bdev)));
}

static void describe_backing(struct kblk_export *export)
{
	struct block_device *bdev = export->backing.bdev;
	struct kblk_export_info *info = &export->info;
	u32 granularity = max(bdev_discard_granularity(bdev),
			      bdev_logical_block_size(bdev));

	info->sectors = cpu_to_le64(bdev_nr_sectors(bdev));
	info->flags = cpu_to_le32((export->settings->read_only ? KBLK_READ_ONLY : 0) |
				     (bdev_write_cache(bdev) ? KBLK_WRITE_CACHE : 0));
	info->block_size = cpu_to_le32(bdev_logical_block_size(bdev));
	info->physical_block_size = cpu_to_le32(bdev_physical_block_size(bdev));
	info->max_io = cpu_to_le32(KBLK_MAX_IO);
	info->max_discard = range_limit(bdev, bdev_max_discard_sectors(bdev));
	if (info->max_discard)
		info->discard_granularity = range_limit(bdev, granularity >> SECTOR_SHIFT);
	info->max_write_zeroes = range_limit(bdev, bdev_write_zeroes_sectors(bdev));
	info->instance = cpu_to_le64(get_random_u64());
	info->diskseq = cpu_to_le64(bdev->bd_disk->diskseq);
	info->start = cpu_to_le64(get_start_sect(bdev));
	memcpy(info->serial, export->settings->serial, sizeof(info->serial));
	export->poison = get_random_u64();
	kfi_affinity_from_device(&export->near, disk_to_dev(bdev->bd_disk));
}

int kblk_backing_open(struct kblk_export *export, char *why)
{
	/* Read-only exports share a holder, and so may share a device. */
	static char readers;
	const struct kblk_target_settings *settings = export->settings;
	const char *fault = NULL;
	struct block_device *bdev;
	int ret;

	ret = kfi_bdev_open(&export->backing, settings->device, !settings->read_only,
			    settings->read_only ? &readers : (void *)export);
	if (ret)
		return kblk_explain(why, ret, "'%.160s' %s", settings->device,
				    open_failure(ret));
	bdev = export->backing.bdev;
	if (bdev_is_zoned(bdev))
		fault = "is zoned, which the protocol cannot express";
	else if (!bdev_nr_sectors(bdev))
		fault = "is empty";
	else if (bdev_read_only(bdev) && !settings->read_only)
		fault = open_failure(-EROFS);
	if (!fault) {
		describe_backing(export);
		return 0;
	}
	kfi_bdev_close(&export->backing);
	return kblk_explain(why, -EINVAL, "'%.160s' %s", settings->device, fault);
}

/* Once false it stays so, since a medium that comes back need not be the same. */
bool kblk_medium_is_present(struct kblk_export *export)
{
	struct block_device *bdev = export->backing.bdev;
	struct gendisk *disk = bdev->bd_disk;

	if (unlikely(READ_ONCE(export->medium_gone)))
		return false;
	if (likely(READ_ONCE(disk->diskseq) == le64_to_cpu(export->info.diskseq) &&
		   !test_bit(GD_DEAD, &disk->state) && get_capacity(disk)))
		return true;
	WRITE_ONCE(export->medium_gone, true);
	pr_err("export '%s': the medium in %pg was changed or removed, and is not served\n",
	       export->name, bdev);
	return false;
}

/*
 * A failed flush may have dropped any host's writes, in any partition, and the next
 * one succeeds. The whole disk's writeback error sequence remembers it for as long
 * as the disk exists, and so outlasts the export and this module.
 */
static struct address_space *error_mapping(const struct kblk_export *export)
{
	return kfi_bdev_mapping(bdev_whole(export->backing.bdev));
}

/* For a bio that failed, in any context. */
void kblk_note_error(struct kblk_export *export, blk_opf_t opf)
{
	struct block_device *bdev = export->backing.bdev;
	bool flushes = (opf & REQ_PREFLUSH) || ((opf & REQ_FUA) && !bdev_fua(bdev));

	/* Until the kernel polls the drive, an error is the only sign of a new medium. */
	if (bdev_write_cache(bdev) && (flushes || (bdev->bd_disk->flags & GENHD_FL_REMOVABLE)))
		filemap_set_wb_err(error_mapping(export), -EIO);
}

__le32 kblk_flush_errors(const struct kblk_export *export)
{
	errseq_t sequence = 0;

	/* Unlike errseq_sample(), this makes sure that the next error changes it. */
	errseq_check_and_advance(&error_mapping(export)->wb_err, &sequence);
	return cpu_to_le32(sequence);
}

int kblk_backing_flush(struct kblk_export *export)
{
	struct block_device *bdev = export->backing.bdev;
	int ret;

	if (export->settings->read_only)
		return 0;
	ret = blkdev_issue_flush(bdev);
	if (ret)
		kblk_note_error(export, REQ_PREFLUSH);
	if (!kblk_medium_is_present(export) &&
	    (bdev_write_cache(bdev) || (le32_to_cpu(export->info.flags) & KBLK_WRITE_CACHE)))
		return -ENOMEDIUM;
	return ret;
}
