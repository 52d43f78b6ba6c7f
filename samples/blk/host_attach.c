// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Attaching a disk, and detaching it without losing a write. */
#define pr_fmt(fmt) "kfi_blk: " fmt

#include <linux/delay.h>
#include <linux/idr.h>
#include <linux/random.h>
#include "host.h"

/* How long attach and detach wait for a target that is not there, or with force for any. */
#define TARGET_TIMEOUT	(8 * HZ)
/* udev opens a disk for a moment after each writer has closed it. */
#define OPENER_GRACE	(2 * HZ)
#define POLL_MS		50

static DEFINE_IDA(indexes);

static int parse_settings(struct kblk_disk *disk, struct kfi_affinity *near,
			  char *why)
{
	const struct kblk_host_settings *settings = disk->settings;
	int ret;

	if (!kblk_name_is_valid(settings->name))
		return kblk_explain(why, -EINVAL, KBLK_BAD_NAME);
	if (!*settings->key && (settings->tls || kfi_keyring_has(settings->keyring, NULL)))
		return kblk_explain(why, -EINVAL, "key must name the key to connect with");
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

static int open_routes(struct kblk_disk *disk, const struct kfi_affinity *near, char *why)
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
		if (!ret)
			ret = kblk_route_open(&path->route, disk->settings->provider, near, false,
					      why);
	}
	kfree(addrs);
	return ret;
}

static void close_routes(struct kblk_disk *disk)
{
	struct kblk_path *path;

	kblk_for_each_path(path, disk)
		kblk_route_close(&path->route);
}

static int start_paths(struct kblk_disk *disk, char *why)
{
	struct kblk_path *path;
	int ret = 0;

	kblk_for_each_path(path, disk)
		if (!ret)
			ret = kblk_path_start(path, why);
	return ret;
}

/* Closes every link for good, and fails outstanding requests. May be repeated. */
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

static void kblk_stop_work(struct work_struct *work)
{
	stop_paths(container_of(work, struct kblk_disk, stop_work.work));
}

static void free_disk(struct kblk_disk *disk)
{
	close_routes(disk);
	free_percpu(disk->next_path);
	cleanup_srcu_struct(&disk->srcu);
	kfree(disk);
}

/* Adding a disk reads its partition table. */
static int kblk_add_disk(struct kblk_disk *disk, char *why)
{
	int ret;

	queue_delayed_work(kblk_host_wq, &disk->stop_work, TARGET_TIMEOUT);
	ret = add_disk(disk->gendisk);
	cancel_delayed_work_sync(&disk->stop_work);
	if (ret || !disk->stopping)
		return ret;
	del_gendisk(disk->gendisk);
	return kblk_explain(why, -ETIMEDOUT, "export '%s' did not answer a read within %d s",
			    disk->settings->name, TARGET_TIMEOUT / HZ);
}

struct kblk_disk *kblk_attach(const struct kblk_host_settings *settings, char *why)
{
	struct kblk_disk *disk = kzalloc(sizeof(*disk), GFP_KERNEL);
	struct kfi_affinity near;
	int ret = -ENOMEM;

	if (!disk || init_srcu_struct(&disk->srcu)) {
		kfree(disk);
		return ERR_PTR(ret);
	}
	disk->settings = settings;
	disk->session = get_random_u64();
	kblk_state_init(disk);
	INIT_DELAYED_WORK(&disk->stop_work, kblk_stop_work);
	disk->next_path = alloc_percpu(unsigned int);
	if (disk->next_path)
		ret = parse_settings(disk, &near, why);
	if (!ret)
		ret = open_routes(disk, &near, why);
	if (!ret)
		ret = kblk_alloc_tags(disk, kblk_route_is_tcp(&disk->paths->route));
	if (ret)
		goto free_disk;
	ret = ida_alloc(&indexes, GFP_KERNEL);
	if (ret < 0)
		goto free_tags;
	disk->index = ret;

	ret = start_paths(disk, why);
	if (ret)
		goto stop_paths;
	disk->gendisk = kblk_alloc_gendisk(disk);
	ret = PTR_ERR_OR_ZERO(disk->gendisk);
	if (ret)
		goto stop_paths;
	ret = kblk_add_disk(disk, why);
	if (!ret)
		return disk;

	put_disk(disk->gendisk);
stop_paths:
	stop_paths(disk);
	ida_free(&indexes, disk->index);
free_tags:
	blk_mq_free_tag_set(&disk->tags);
free_disk:
	free_disk(disk);
	return ERR_PTR(ret);
}

/* The last close has written the page cache back, so only the target's is left. */
static bool block_opens(struct kblk_disk *disk)
{
	struct gendisk *gendisk = disk->gendisk;

	/* An open or a close that holds it may be waiting for the target. */
	if (!mutex_trylock(&gendisk->open_mutex))
		return false;
	WRITE_ONCE(disk->detaching, !disk_openers(gendisk));
	mutex_unlock(&gendisk->open_mutex);
	return disk->detaching;
}

static void kblk_flush_end_io(struct bio *bio)
{
	struct kblk_disk *disk = container_of(bio, struct kblk_disk, flush);

	bio_uninit(bio);
	/* Pairs with wait_for_flush(), whose caller reads the status. */
	smp_store_release(&disk->flushing, false);
	wake_up_all(&disk->wait);
}

/* A slow device may take any time, as long as its target can be reached. */
static int wait_for_flush(struct kblk_disk *disk, bool forced)
{
	unsigned long deadline = jiffies + TARGET_TIMEOUT;

	/* Pairs with flush_done(). */
	while (smp_load_acquire(&disk->flushing)) {
		/* A forced detach is waiting to take over. */
		if (!forced && READ_ONCE(disk->settings->force))
			return -ECANCELED;
		if (kblk_is_reachable(disk))
			deadline = jiffies + TARGET_TIMEOUT;
		else if (time_after(jiffies, deadline))
			return -ENOTCONN;
		if (wait_event_interruptible_timeout(disk->wait, !READ_ONCE(disk->flushing),
						     msecs_to_jiffies(POLL_MS)) < 0)
			return -EINTR;
	}
	return 0;
}

static int kblk_flush_cache(struct kblk_disk *disk, bool forced)
{
	/* The flush of an earlier attempt may not cover the latest writes. */
	int ret = kblk_cache_is_dirty(disk) ? wait_for_flush(disk, forced) : 0;

	if (!ret && kblk_cache_is_dirty(disk)) {
		bio_init(&disk->flush, disk->gendisk->part0, NULL, 0, REQ_OP_WRITE | REQ_PREFLUSH);
		disk->flush.bi_end_io = kblk_flush_end_io;
		WRITE_ONCE(disk->flushing, true);
		submit_bio(&disk->flush);
		ret = wait_for_flush(disk, forced);
		if (!ret)
			ret = blk_status_to_errno(disk->flush.bi_status);
	}
	/* The target may have flushed and said goodbye meanwhile. */
	return kblk_cache_is_dirty(disk) ? ret : 0;
}

/* Readies a disk for kblk_detach(), or fails and leaves it in service. */
int kblk_quiesce(struct kblk_disk *disk, char *why)
{
	unsigned long deadline = jiffies + OPENER_GRACE;
	const char *name = disk->gendisk->disk_name;
	int ret;

	while (!block_opens(disk))
		if (msleep_interruptible(POLL_MS) || time_after(jiffies, deadline))
			return kblk_explain(why, -EBUSY,
					    "/dev/%s is mounted or otherwise in use; release it, or add --force",
					    name);
	ret = kblk_flush_cache(disk, false);
	if (!ret)
		return 0;
	WRITE_ONCE(disk->detaching, false);
	return kblk_explain(why, ret,
			    "/dev/%s stays attached, since its writes could not be flushed (%s); try again, or add --force",
			    name, kblk_is_reachable(disk) ? kfi_strerror(ret) :
							    "the target cannot be reached");
}

static int report_losses(struct kblk_disk *disk, char *why)
{
	unsigned int failed = atomic_read(&disk->failed_writes);

	if (disk->cache.lost)
		kblk_explain(why, 0, "/dev/kfiblk%d is detached, but its target lost cached writes",
			     disk->index);
	else if (failed)
		kblk_explain(why, 0, "/dev/kfiblk%d is detached, but %u of its writes failed",
			     disk->index, failed);
	else if (kblk_cache_is_dirty(disk))
		kblk_explain(why, 0, "/dev/kfiblk%d is detached, but its writes were not flushed",
			     disk->index);
	else
		return 0;
	pr_warn("%s\n", why);
	return -EIO;
}

/* Removes the disk in bounded time. Gives -EIO if any of its writes may be lost. */
int kblk_detach(struct kblk_disk *disk, char *why)
{
	int ret;

	queue_delayed_work(kblk_host_wq, &disk->stop_work, TARGET_TIMEOUT);
	if (block_opens(disk) && kblk_is_reachable(disk))
		kblk_flush_cache(disk, true);
	del_gendisk(disk->gendisk);
	cancel_delayed_work_sync(&disk->stop_work);
	stop_paths(disk);
	ret = report_losses(disk, why);
	put_disk(disk->gendisk);
	ida_free(&indexes, disk->index);
	blk_mq_free_tag_set(&disk->tags);
	free_disk(disk);
	return ret;
}
