// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The disk's state (live, reconnecting or failed), fencing, and validation of targets. */
#define pr_fmt(fmt) "kfiblk" fmt

#include <linux/log2.h>
#include "host.h"

static bool has_live_link(struct kblk_disk *disk)
{
	struct kblk_path *path;

	kblk_for_each_path(path, disk)
		if (kblk_live_link(path))
			return true;
	return false;
}

bool kblk_is_reachable(struct kblk_disk *disk)
{
	bool reachable;

	spin_lock_irq(&disk->lock);
	reachable = has_live_link(disk);
	spin_unlock_irq(&disk->lock);
	return reachable;
}

/* With a live link the disk is waiting for a fence, which gets a request timeout on top. */
static unsigned long give_up_deadline(struct kblk_disk *disk)
{
	return disk->paused_at + (unsigned long)disk->settings->give_up * HZ +
	       (has_live_link(disk) ? disk->tags.timeout : 0);
}

static void arm_give_up(struct kblk_disk *disk)
{
	if (!disk->serving && !disk->gave_up && !disk->stopping)
		mod_delayed_work(kblk_io_wq, &disk->give_up_work,
				 max_t(long, give_up_deadline(disk) - jiffies, 0));
}

static void kblk_give_up_work(struct work_struct *work)
{
	struct kblk_disk *disk = container_of(to_delayed_work(work),
					      struct kblk_disk, give_up_work);
	LIST_HEAD(failed);

	spin_lock_irq(&disk->lock);
	if (!disk->serving && time_after_eq(jiffies, give_up_deadline(disk))) {
		pr_err_ratelimited("%d: no path for %u s; I/O fails until one is back\n",
				   disk->index, disk->settings->give_up);
		disk->gave_up = true;
		list_splice_init(&disk->held, &failed);
	} else {
		arm_give_up(disk);
	}
	spin_unlock_irq(&disk->lock);
	kblk_fail_requests(&failed);
}

void kblk_state_init(struct kblk_disk *disk)
{
	spin_lock_init(&disk->lock);
	INIT_LIST_HEAD(&disk->held);
	init_waitqueue_head(&disk->wait);
	INIT_DELAYED_WORK(&disk->give_up_work, kblk_give_up_work);
	disk->max_io = KBLK_MAX_IO;
}

/* For a disk that is stopping and has no link: fails requests, now and later. */
void kblk_state_stop(struct kblk_disk *disk)
{
	LIST_HEAD(failed);

	cancel_delayed_work_sync(&disk->give_up_work);
	spin_lock_irq(&disk->lock);
	disk->gave_up = true;
	list_splice_init(&disk->held, &failed);
	spin_unlock_irq(&disk->lock);
	kblk_fail_requests(&failed);
}

/* Follows each change of a link or a fence, and unlocks. */
static void kblk_state_update(struct kblk_disk *disk, unsigned long irq_flags)
	__releases(&disk->lock)
{
	bool serving = has_live_link(disk) && disk->fences_done == disk->fences_wanted;
	LIST_HEAD(released);

	if (disk->serving)
		disk->paused_at = jiffies;
	/* Pairs with kblk_dispatch(). */
	smp_store_release(&disk->serving, serving);
	if (serving) {
		disk->gave_up = false;
		list_splice_init(&disk->held, &released);
	}
	arm_give_up(disk);
	spin_unlock_irqrestore(&disk->lock, irq_flags);
	if (!list_empty(&released))
		kblk_resubmit(disk, &released);
}

static bool is_block_size(u32 size, u32 most)
{
	return is_power_of_2(size) && size >= SECTOR_SIZE && size <= most;
}

static bool export_info_is_valid(const struct kblk_export_info *target)
{
	u32 block = le32_to_cpu(target->block_size);
	u32 discard = le32_to_cpu(target->max_discard);
	u32 zeroes = le32_to_cpu(target->max_write_zeroes);
	u32 granularity = le32_to_cpu(target->discard_granularity);
	u64 sectors = le64_to_cpu(target->sectors);

	return is_block_size(block, PAGE_SIZE) &&
	       !(le64_to_cpu(target->features) & ~KBLK_FEATURES) &&
	       is_block_size(le32_to_cpu(target->physical_block_size), SZ_1G) &&
	       sectors <= S64_MAX >> SECTOR_SHIFT &&
	       le32_to_cpu(target->max_io) >= PAGE_SIZE &&
	       max3(discard, zeroes, granularity) <= KBLK_MAX_RANGE &&
	       IS_ALIGNED(discard | zeroes | granularity, block) &&
	       (!discard || granularity);
}

static bool is_same_disk(const struct kblk_export_info *was, const struct kblk_export_info *now)
{
	if (was->start != now->start)
		return false;
	if (was->serial[0] && now->serial[0])
		return !memcmp(was->serial, now->serial, sizeof(was->serial));
	return kblk_kept_power(was, now);
}

static const char *check_target(struct kblk_disk *disk,
				const struct kblk_export_info *now, u32 max_io)
{
	const struct kblk_export_info *was = &disk->target;
	struct kblk_path *path;

	if (!export_info_is_valid(now))
		return "describes a disk that this machine cannot use";
	if (!was->block_size)
		return NULL;
	if (!is_same_disk(was, now))
		return "exports a different disk under this name";
	if (le64_to_cpu(now->sectors) < le64_to_cpu(was->sectors))
		return "exports the disk smaller than before";
	if (now->block_size != was->block_size)
		return "exports the disk with another block size";
	if (le32_to_cpu(now->flags & ~was->flags) & KBLK_READ_ONLY)
		return "now exports the disk read-only";
	if (disk->limits_fixed && max_io < disk->max_io)
		return "is reached through a device with lower limits than before";
	/* One export cannot fence the connections of another. */
	kblk_for_each_path(path, disk)
		if (path->admitted && was->instance != now->instance)
			return "is not the target that the other addresses lead to";
	return NULL;
}

static void apply_export_info(struct kblk_link *link, const struct kblk_export_info *now)
{
	struct kblk_export_info *was = &link->disk->target;

	link->instance = now->instance;
	link->max_discard = le32_to_cpu(now->max_discard);
	link->max_write_zeroes = le32_to_cpu(now->max_write_zeroes);
	link->write_cache = le32_to_cpu(now->flags) & KBLK_WRITE_CACHE;
	link->pads = le64_to_cpu(now->features) & KBLK_FEATURE_PADDING;
	if (!was->block_size)
		*was = *now;
	kblk_cache_handle_info(link->disk, now);
	was->instance = now->instance;
	was->boot_id = now->boot_id;
	was->diskseq = now->diskseq;
}

/* Makes a connected link live, if it leads to the right disk. */
int kblk_link_admit(struct kblk_link *link, const struct kblk_export_info *info, char *why)
{
	/* A request that starts inside a page touches one more. */
	u32 max_io = min_t(u32, (link->mr_pages - 1) * PAGE_SIZE,
			   le32_to_cpu(info->max_io) & PAGE_MASK);
	struct kblk_path *path = link->path;
	struct kblk_disk *disk = link->disk;
	unsigned long irq_flags;
	const char *fault;

	spin_lock_irqsave(&disk->lock, irq_flags);
	fault = link->error ? "closed the connection" : check_target(disk, info, max_io);
	if (fault) {
		spin_unlock_irqrestore(&disk->lock, irq_flags);
		return kblk_explain(why, -ESTALE, "%pISpc %s", &path->route.addr, fault);
	}
	apply_export_info(link, info);
	disk->max_io = min(disk->max_io, max_io);
	path->admitted = true;
	path->connects++;
	path->error[0] = '\0';
	strscpy(path->nic, path->route.info->domain_attr->name, sizeof(path->nic));
	rcu_assign_pointer(path->live, link);
	kblk_state_update(disk, irq_flags);
	return 0;
}

/* Takes a link out of service, in any context. Its path's work closes it. */
void kblk_link_fail(struct kblk_link *link, int cause)
{
	struct kblk_path *path = link->path, *other;
	struct kblk_disk *disk = link->disk;
	unsigned long irq_flags;

	spin_lock_irqsave(&disk->lock, irq_flags);
	if (!link->error)
		WRITE_ONCE(link->error, cause);
	wake_up_all(&disk->wait);
	if (kblk_live_link(path) != link) {
		spin_unlock_irqrestore(&disk->lock, irq_flags);
		return;
	}
	/* The other live paths have a fence to send. */
	kblk_for_each_path(other, disk)
		if (kblk_live_link(other) && !disk->stopping)
			mod_delayed_work(kblk_host_wq, &other->work, 0);
	RCU_INIT_POINTER(path->live, NULL);
	path->failed_generation = link->generation;
	kblk_explain(path->error, 0, "%s", kfi_strerror(cause));
	disk->fences_wanted++;
	kblk_state_update(disk, irq_flags);
}

/* Returns 0 if no fence is needed, or else a number for kblk_fence_done(). */
u64 kblk_fence_wanted(struct kblk_disk *disk, struct kblk_fence *fence)
{
	u64 number = 0;
	int i;

	spin_lock_irq(&disk->lock);
	if (disk->fences_done != disk->fences_wanted)
		number = disk->fences_wanted;
	for (i = 0; i < KBLK_MAX_PATHS; i++)
		fence->generation[i] = cpu_to_le64(disk->paths[i].failed_generation);
	spin_unlock_irq(&disk->lock);
	return number;
}

void kblk_fence_done(struct kblk_disk *disk, u64 number)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&disk->lock, irq_flags);
	disk->fences_done = max(disk->fences_done, number);
	kblk_state_update(disk, irq_flags);
}
