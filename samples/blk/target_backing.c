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

static __le32 whole_blocks(const struct kblk_export *export, u64 bytes)
{
	u32 limited = min_t(u64, bytes, KBLK_MAX_RANGE);

	return cpu_to_le32(round_down(limited, export->bounds.block_size));
}

/* The block layer has -1 for a stack of devices that no offset aligns. */
static __le32 whole_sectors(int offset)
{
	return cpu_to_le32(round_down(max(offset, 0), SECTOR_SIZE));
}

/* Fills in what may change while the device is open. */
static void read_properties(const struct kblk_export *export, struct kblk_description *target)
{
	struct block_device *bdev = export->backing.bdev;
	struct kblk_export_info *info = &target->info;
	bool read_only = export->settings->read_only || bdev_read_only(bdev);
	u32 granularity = max(bdev_discard_granularity(bdev), export->bounds.block_size);
	u64 discard = bdev_max_discard_sectors(bdev), zeroes = bdev_write_zeroes_sectors(bdev);

	info->sectors = cpu_to_le64(bdev_nr_sectors(bdev));
	info->flags = cpu_to_le32((read_only ? KBLK_READ_ONLY : 0) |
				  (bdev_write_cache(bdev) ? KBLK_WRITE_CACHE : 0));
	info->physical_block_size = cpu_to_le32(bdev_physical_block_size(bdev));
	info->max_discard = whole_blocks(export, discard << SECTOR_SHIFT);
	info->discard_granularity = info->max_discard ? whole_blocks(export, granularity) : 0;
	info->max_write_zeroes = whole_blocks(export, zeroes << SECTOR_SHIFT);
	target->props.io_min = whole_blocks(export, bdev_io_min(bdev));
	target->props.io_opt = whole_blocks(export, bdev_io_opt(bdev));
	target->props.alignment_offset = whole_sectors(bdev_alignment_offset(bdev));
	target->props.discard_alignment = whole_sectors(bdev_discard_alignment(bdev));
	target->props.rotational = kfi_bdev_is_rotational(bdev);
}

/* The bounds widen first, since a host may use the description as soon as it has it. */
static void publish(struct kblk_export *export, struct kblk_description *target)
{
	const struct kblk_export_info *info = &target->info;
	struct kblk_bounds *bounds = &export->bounds;

	WRITE_ONCE(bounds->sectors, max(bounds->sectors, le64_to_cpu(info->sectors)));
	WRITE_ONCE(bounds->max_discard, max(bounds->max_discard, le32_to_cpu(info->max_discard)));
	WRITE_ONCE(bounds->max_write_zeroes,
		   max(bounds->max_write_zeroes, le32_to_cpu(info->max_write_zeroes)));
	export->was_cached |= !!(le32_to_cpu(info->flags) & KBLK_WRITE_CACHE);

	le64_add_cpu(&target->props.revision, 1);
	spin_lock(&export->lock);
	export->description = *target;
	spin_unlock(&export->lock);
	kblk_wake_all(export);
}

static void begin_serving(struct kblk_export *export)
{
	struct block_device *bdev = export->backing.bdev;
	struct kblk_description target = {
		.info = {
			.block_size = cpu_to_le32(bdev_logical_block_size(bdev)),
			.max_io = cpu_to_le32(KBLK_MAX_IO),
			.instance = cpu_to_le64(get_random_u64()),
			.boot_id = export->boot_id,
			.diskseq = cpu_to_le64(bdev->bd_disk->diskseq),
			.start = cpu_to_le64(get_start_sect(bdev)),
		},
	};

	memcpy(target.info.serial, export->settings->serial, sizeof(target.info.serial));
	snprintf(export->backing_name, sizeof(export->backing_name), "%pg", bdev);
	export->bounds = (struct kblk_bounds){ .block_size = le32_to_cpu(target.info.block_size) };
	export->was_cached = false;
	export->poison = get_random_u64();
	read_properties(export, &target);
	export->first_info = target.info;
	publish(export, &target);

	mutex_lock(&export->setup_lock);
	kfi_affinity_from_device(&export->near, disk_to_dev(bdev->bd_disk));
	WRITE_ONCE(export->medium_gone, false);
	mutex_unlock(&export->setup_lock);
}

/* For an export that has no device open. */
int kblk_backing_open(struct kblk_export *export, const char *device, char *why)
{
	/* Read-only exports share a holder, and so may share a device. */
	static char readers;
	const struct kblk_target_settings *settings = export->settings;
	const char *fault = NULL;
	struct kfi_bdev backing;
	int ret;

	ret = kfi_bdev_open(&backing, device, !settings->read_only,
			    settings->read_only ? &readers : (void *)export);
	if (ret)
		return kblk_explain(why, ret, "'%.160s' %s", device, open_failure(ret));
	if (bdev_is_zoned(backing.bdev))
		fault = "is zoned, which the protocol cannot express";
	else if (!bdev_nr_sectors(backing.bdev))
		fault = "is empty";
	else if (bdev_read_only(backing.bdev) && !settings->read_only)
		fault = open_failure(-EROFS);
	if (fault) {
		kfi_bdev_close(&backing);
		return kblk_explain(why, -EINVAL, "'%.160s' %s", device, fault);
	}
	export->backing = backing;
	begin_serving(export);
	return 0;
}

/* Closes the device, unless a connection is left. None is accepted afterwards. */
void kblk_backing_close(struct kblk_export *export)
{
	bool unused;

	mutex_lock(&export->setup_lock);
	WRITE_ONCE(export->medium_gone, true);
	unused = !READ_ONCE(export->conn_count);
	mutex_unlock(&export->setup_lock);
	if (!unused) {
		kblk_wake_all(export);
	} else if (export->backing.bdev) {
		kfi_bdev_close(&export->backing);
		export->backing.bdev = NULL;
	}
}

static void lose_medium(struct kblk_export *export)
{
	WRITE_ONCE(export->medium_gone, true);
	pr_err("export '%s': the medium in %s was changed or removed, and is not served\n",
	       export->name, export->backing_name);
}

/*
 * A medium that comes back need not be the same, so this stays false until the device is opened
 * anew. The caller is a connection, or holds the backing_lock or the setup_lock.
 */
bool kblk_medium_is_present(struct kblk_export *export)
{
	struct gendisk *disk;

	if (unlikely(READ_ONCE(export->medium_gone)))
		return false;
	disk = export->backing.bdev->bd_disk;
	if (likely(READ_ONCE(disk->diskseq) == le64_to_cpu(export->first_info.diskseq) &&
		   !test_bit(GD_DEAD, &disk->state) && get_capacity(disk)))
		return true;
	lose_medium(export);
	return false;
}

static void announce_changes(struct kblk_export *export)
{
	struct kblk_description target = export->description;

	/* The hosts' requests would no longer be whole blocks. */
	if (bdev_logical_block_size(export->backing.bdev) > export->bounds.block_size) {
		lose_medium(export);
		return;
	}
	read_properties(export, &target);
	if (target.info.sectors && memcmp(&target, &export->description, sizeof(target)))
		publish(export, &target);
}

/*
 * The block layer tells a holder of no change, so this is called now and then. A device
 * that has gone is closed, or it would keep its name from the drive that returns.
 */
void kblk_backing_follow(struct kblk_export *export)
{
	mutex_lock(&export->backing_lock);
	if (kblk_medium_is_present(export))
		announce_changes(export);
	else
		kblk_backing_close(export);
	mutex_unlock(&export->backing_lock);
}

/* Serves a medium that has returned. Whoever names @device vouches that it is the same. */
int kblk_set_device(void *running, const char *device, char *why)
{
	struct kblk_export *export = running;
	int ret = 0;

	mutex_lock(&export->backing_lock);
	if (kblk_medium_is_present(export))
		ret = kblk_explain(why, -EBUSY, "device can change only while its medium is gone");
	while (!ret && export->backing.bdev) {
		kblk_backing_close(export);
		if (wait_event_interruptible(export->conn_gone, !READ_ONCE(export->conn_count)))
			ret = -EINTR;
	}
	if (!ret)
		ret = kblk_backing_open(export, device, why);
	mutex_unlock(&export->backing_lock);
	return ret;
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

/* For an export that is shutting down, and whose monitor has stopped. */
int kblk_backing_flush(struct kblk_export *export)
{
	struct block_device *bdev = export->backing.bdev;
	int ret = 0;

	if (export->settings->read_only)
		return 0;
	if (bdev) {
		ret = blkdev_issue_flush(bdev);
		export->was_cached |= bdev_write_cache(bdev);
	}
	if (ret)
		kblk_note_error(export, REQ_PREFLUSH);
	return !kblk_medium_is_present(export) && export->was_cached ? -ENOMEDIUM : ret;
}
