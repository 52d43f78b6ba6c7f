// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starting and ending an export, and describing its backing device. */
#include <linux/random.h>
#include <linux/slab.h>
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

static int open_backing(struct kblk_export *export, char *why)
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
	if (!fault)
		return 0;
	kfi_bdev_close(&export->backing);
	return kblk_explain(why, -EINVAL, "'%.160s' %s", settings->device, fault);
}

static __le32 range_limit(struct block_device *bdev, u64 sectors)
{
	u32 bytes = min_t(u64, sectors << SECTOR_SHIFT, KBLK_MAX_RANGE);

	return cpu_to_le32(round_down(bytes, bdev_logical_block_size(bdev)));
}

static void describe_backing(struct kblk_export *export)
{
	struct block_device *bdev = export->backing.bdev;
	struct kblk_welcome *welcome = &export->welcome;
	u32 granularity = max(bdev_discard_granularity(bdev),
			      bdev_logical_block_size(bdev));

	welcome->sectors = cpu_to_le64(bdev_nr_sectors(bdev));
	welcome->flags = cpu_to_le32((export->settings->read_only ? KBLK_READ_ONLY : 0) |
				     (bdev_write_cache(bdev) ? KBLK_WRITE_CACHE : 0));
	welcome->block_size = cpu_to_le32(bdev_logical_block_size(bdev));
	welcome->physical_block_size = cpu_to_le32(bdev_physical_block_size(bdev));
	welcome->max_io = cpu_to_le32(KBLK_MAX_IO);
	welcome->max_discard = range_limit(bdev, bdev_max_discard_sectors(bdev));
	if (welcome->max_discard)
		welcome->discard_granularity = range_limit(bdev, granularity >> SECTOR_SHIFT);
	welcome->max_write_zeroes = range_limit(bdev, bdev_write_zeroes_sectors(bdev));
	welcome->instance = cpu_to_le64(get_random_u64());
	welcome->diskseq = cpu_to_le64(bdev->bd_disk->diskseq);
	welcome->start = cpu_to_le64(get_start_sect(bdev));
	memcpy(welcome->serial, export->settings->serial, sizeof(welcome->serial));
	kfi_affinity_from_device(&export->near, disk_to_dev(bdev->bd_disk));
}

/* The kernel keeps its own boot id from modules. */
static int parse_boot_id(struct kblk_export *export, char *why)
{
	const char *text = export->settings->boot_id;
	static uuid_t since_loading;

	if (*text && uuid_parse(text, &export->welcome.boot_id))
		return kblk_explain(why, -EINVAL, "boot_id is not a UUID");
	if (!*text) {
		get_random_sleepable_once(&since_loading, sizeof(since_loading));
		export->welcome.boot_id = since_loading;
	}
	return 0;
}

static int bind_all(struct kblk_export *export, char *why)
{
	struct sockaddr_storage *addrs;
	int count, i, ret;

	addrs = kcalloc(KBLK_MAX_PATHS, sizeof(*addrs), GFP_KERNEL);
	if (!addrs)
		return -ENOMEM;
	count = kblk_parse_addresses(export->settings->listen, addrs, why);
	ret = min(count, 0);
	for (i = 0; !ret && i < count; i++) {
		export->bindings[i].export = export;
		ret = kblk_bind(&export->bindings[i], &addrs[i], why);
	}
	kfree(addrs);
	return ret;
}

struct kblk_export *kblk_export(const char *name,
				const struct kblk_target_settings *settings, char *why)
{
	struct kblk_export *export = kzalloc(sizeof(*export), GFP_KERNEL);
	int ret;

	if (!export)
		return ERR_PTR(-ENOMEM);
	export->settings = settings;
	strscpy(export->name, name, sizeof(export->name));
	export->name_hash = kblk_name_hash(export->name);
	mutex_init(&export->setup_lock);
	INIT_LIST_HEAD(&export->realms);
	spin_lock_init(&export->lock);
	INIT_LIST_HEAD(&export->conns);
	init_waitqueue_head(&export->conn_gone);

	ret = kblk_parse_allowed(export, why) ?: parse_boot_id(export, why) ?:
	      open_backing(export, why);
	if (ret) {
		kfree(export);
		return ERR_PTR(ret);
	}
	describe_backing(export);
	ret = bind_all(export, why);
	if (!ret)
		return export;
	kblk_unexport(export);
	return ERR_PTR(ret);
}

/* Waits for the backing device, but for no peer. */
void kblk_unexport(struct kblk_export *export)
{
	struct kblk_conn *conn;
	int i;

	for (i = 0; i < KBLK_MAX_PATHS && export->bindings[i].port; i++)
		kblk_unbind(&export->bindings[i]);

	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link)
		kfi_channel_shutdown(conn->chan);
	spin_unlock(&export->lock);
	wait_event(export->conn_gone, !READ_ONCE(export->conn_count));
	/* The last connection is done with the export when it has unlocked. */
	spin_lock(&export->lock);
	spin_unlock(&export->lock);

	/* Only now, since the domains were of the ports' fabrics. */
	while (i--)
		kblk_port_put(export->bindings[i].port);
	if (!export->settings->read_only)
		blkdev_issue_flush(export->backing.bdev);
	kfi_bdev_close(&export->backing);
	kfree(export);
}
