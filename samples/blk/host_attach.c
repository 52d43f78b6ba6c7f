// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Attaching a disk, and detaching it without losing a write. */
#define pr_fmt(fmt) "kfi_blk: " fmt

#include <linux/delay.h>
#include <linux/nsproxy.h>
#include <linux/random.h>
#include "host.h"

/* udev opens a disk for a moment after each writer has closed it. */
#define OPENER_GRACE	(2 * HZ)
#define POLL_MS		50

static int parse_settings(struct kblk_disk *disk, char *why)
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
	ret = kfi_affinity_parse(&disk->near, settings->near);
	if (ret)
		return kblk_explain(why, ret,
				    "'%s' is not a PCI address or NUMA node of this machine",
				    settings->near);
	return 0;
}

static void kblk_stop_work(struct work_struct *work)
{
	kblk_stop_paths(container_of(work, struct kblk_disk, stop_work.work));
}

static int init_disk(struct kblk_disk *disk, char *why)
{
	int ret = parse_settings(disk, why);

	if (ret)
		return ret;
	/* Each path's fabric holds the namespace, and there is always a path. */
	disk->net = current->nsproxy->net_ns;
	/* It must be known before there is a device to ask. */
	disk->over_tcp = !strcasecmp(disk->settings->provider, "tcp");
	disk->session = get_random_u64();
	kblk_state_init(disk);
	kblk_gendisk_init(disk);
	INIT_DELAYED_WORK(&disk->stop_work, kblk_stop_work);
	for (unsigned int i = 0; i < KBLK_MAX_PATHS; i++)
		kblk_path_init(&disk->paths[i], disk);

	disk->next_path = alloc_percpu(unsigned int);
	if (!disk->next_path)
		return -ENOMEM;
	ret = init_srcu_struct(&disk->srcu);
	if (ret)
		goto free_percpu;
	ret = kblk_alloc_tags(disk);
	if (!ret)
		return 0;

	cleanup_srcu_struct(&disk->srcu);
free_percpu:
	free_percpu(disk->next_path);
	return ret;
}

/* For a disk whose gendisk is removed, and whose paths are stopped. */
static void destroy_disk(struct kblk_disk *disk)
{
	kblk_free_paths(disk);
	kblk_gendisk_put(disk);
	blk_mq_free_tag_set(&disk->tags);
	cleanup_srcu_struct(&disk->srcu);
	free_percpu(disk->next_path);
}

static int await_gendisk(struct kblk_disk *disk, char *why)
{
	long left = wait_event_interruptible_timeout(disk->wait, kblk_gendisk_is_added(disk) ||
								 READ_ONCE(disk->add_error),
						     KBLK_TARGET_TIMEOUT);

	if (left < 0)
		return -EINTR;
	if (!left)
		return kblk_explain(why, -ETIMEDOUT,
				    "export '%s' did not answer a read within %d s",
				    disk->settings->name, KBLK_TARGET_TIMEOUT / HZ);
	return READ_ONCE(disk->add_error);
}

/* With keep_trying it waits for nothing, and the gendisk appears once a path is up. */
struct kblk_disk *kblk_attach(const struct kblk_host_settings *settings, char *why)
{
	struct kblk_disk *disk = kblk_disk_alloc();
	int ret;

	if (!disk)
		return ERR_PTR(-ENOMEM);
	disk->settings = settings;
	ret = init_disk(disk, why);
	if (ret)
		goto put_disk;
	ret = kblk_set_paths(disk, settings->addresses, why);
	if (!ret)
		kblk_gendisk_want(disk, true);
	if (!ret && !READ_ONCE(settings->keep_trying))
		ret = await_gendisk(disk, why);
	if (!ret)
		return disk;

	kblk_stop_paths(disk);
	kblk_gendisk_want(disk, false);
	kblk_gendisk_remove(disk);
	destroy_disk(disk);
put_disk:
	put_device(&disk->dev);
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
	unsigned long deadline = jiffies + KBLK_TARGET_TIMEOUT;

	/* Pairs with kblk_flush_end_io(). */
	while (smp_load_acquire(&disk->flushing)) {
		/* A forced detach is waiting to take over. */
		if (!forced && READ_ONCE(disk->settings->force))
			return -ECANCELED;
		if (kblk_is_reachable(disk))
			deadline = jiffies + KBLK_TARGET_TIMEOUT;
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
	const char *name;
	int ret;

	if (!kblk_gendisk_is_added(disk))
		return 0;
	name = disk->gendisk->disk_name;
	while (!block_opens(disk))
		if (msleep_interruptible(POLL_MS) || time_after(jiffies, deadline))
			return kblk_explain(why, -EBUSY,
					    "/dev/%s is mounted or otherwise in use; release it, or add --force",
					    name);
	/* An evicted disk has no more to lose. */
	ret = READ_ONCE(disk->evicted) ? 0 : kblk_flush_cache(disk, false);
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

/*
 * Removes the disk in bounded time. Gives -EIO if any of its writes may be lost.
 * Its state can be read until put_device().
 */
int kblk_detach(struct kblk_disk *disk, char *why)
{
	int ret;

	queue_delayed_work(kblk_host_wq, &disk->stop_work, KBLK_TARGET_TIMEOUT);
	kblk_gendisk_want(disk, false);
	if (disk->added && block_opens(disk) && kblk_is_reachable(disk))
		kblk_flush_cache(disk, true);
	kblk_gendisk_remove(disk);
	cancel_delayed_work_sync(&disk->stop_work);
	kblk_stop_paths(disk);
	ret = report_losses(disk, why);
	destroy_disk(disk);
	return ret;
}
