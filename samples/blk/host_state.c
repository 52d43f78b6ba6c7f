// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The disk's state (live, reconnecting or failed), fencing, and validation of targets. */
#define pr_fmt(fmt) "kfiblk" fmt

#include <linux/log2.h>
#include "host.h"

bool kblk_has_live_link(struct kblk_disk *disk)
{
	struct kblk_path *path;

	lockdep_assert_held(&disk->lock);
	kblk_for_each_path(path, disk)
		if (kblk_live_link(path))
			return true;
	return false;
}

bool kblk_is_reachable(struct kblk_disk *disk)
{
	bool reachable;

	spin_lock_irq(&disk->lock);
	reachable = kblk_has_live_link(disk);
	spin_unlock_irq(&disk->lock);
	return reachable;
}

/* With a live link the disk is waiting for a fence, which gets a request timeout on top. */
static unsigned long give_up_deadline(struct kblk_disk *disk)
{
	unsigned long deadline = disk->paused_at +
				 (unsigned long)READ_ONCE(disk->settings->give_up) * HZ +
				 (kblk_has_live_link(disk) ? disk->tags.timeout : 0);

	if (time_in_range(disk->grace_until, deadline, deadline + KBLK_CHANGE_GRACE))
		return disk->grace_until;
	return deadline;
}

static void arm_give_up(struct kblk_disk *disk)
{
	if (disk->target.info.block_size && !disk->serving && !disk->gave_up && !disk->stopping)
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
				   disk->index, READ_ONCE(disk->settings->give_up));
		disk->gave_up = true;
		list_splice_init(&disk->held, &failed);
	} else {
		arm_give_up(disk);
	}
	spin_unlock_irq(&disk->lock);
	kblk_fail_requests(&failed);
}

void kblk_give_up_changed(void *running)
{
	struct kblk_disk *disk = running;

	spin_lock_irq(&disk->lock);
	arm_give_up(disk);
	spin_unlock_irq(&disk->lock);
}

void kblk_state_init(struct kblk_disk *disk)
{
	spin_lock_init(&disk->lock);
	INIT_LIST_HEAD(&disk->held);
	init_waitqueue_head(&disk->wait);
	INIT_DELAYED_WORK(&disk->give_up_work, kblk_give_up_work);
	disk->max_io = KBLK_MAX_IO;
	disk->grace_until = jiffies;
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

/* The target will never take this session's I/O again. A link that is live says otherwise. */
void kblk_state_evict(struct kblk_disk *disk)
{
	LIST_HEAD(failed);

	spin_lock_irq(&disk->lock);
	if (!kblk_has_live_link(disk) && !disk->evicted) {
		pr_err("%d: the target has evicted this host; all I/O fails until the disk is attached again\n",
		       disk->index);
		WRITE_ONCE(disk->evicted, true);
		disk->gave_up = true;
		list_splice_init(&disk->held, &failed);
	}
	spin_unlock_irq(&disk->lock);
	kblk_fail_requests(&failed);
}

/* Follows each change of a link or a fence, and unlocks. */
static void kblk_state_update(struct kblk_disk *disk, unsigned long irq_flags)
	__releases(&disk->lock)
{
	bool serving = kblk_has_live_link(disk) && disk->fences_done == disk->fences_wanted;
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

static bool description_is_valid(const struct kblk_description *description)
{
	const struct kblk_export_info *target = &description->info;
	const struct kblk_properties *props = &description->props;
	u32 io_hints = le32_to_cpu(props->io_min | props->io_opt);
	u32 offsets = le32_to_cpu(props->alignment_offset | props->discard_alignment);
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
	       (!discard || granularity) && (io_hints | offsets) <= S32_MAX &&
	       IS_ALIGNED(io_hints, block) && IS_ALIGNED(offsets, SECTOR_SIZE);
}

static bool is_same_disk(const struct kblk_export_info *was, const struct kblk_export_info *now)
{
	if (was->start != now->start)
		return false;
	if (was->serial[0] && now->serial[0])
		return !memcmp(was->serial, now->serial, sizeof(was->serial));
	return kblk_kept_power(was, now);
}

static const char *check_target(struct kblk_disk *disk, const struct kblk_export_info *now,
				u32 max_io)
{
	const struct kblk_export_info *was = &disk->target.info;
	struct kblk_path *path;

	if (disk->evicted)
		return "has evicted this host";
	if (!was->block_size)
		return NULL;
	if (!is_same_disk(was, now))
		return "exports a different disk under this name";
	if (now->block_size != was->block_size)
		return "exports the disk with another block size";
	if (disk->limits_fixed && max_io < disk->max_io)
		return "is reached through a device with lower limits than before";
	/* The device of one export may change. A new export that offers less is a mistake. */
	if (was->instance == now->instance)
		return NULL;
	if (le64_to_cpu(now->sectors) < le64_to_cpu(was->sectors))
		return "exports the disk smaller than before";
	if (le32_to_cpu(now->flags & ~was->flags) & KBLK_READ_ONLY && !disk->settings->read_only)
		return "now exports the disk read-only";
	/* One export cannot fence the connections of another. */
	kblk_for_each_path(path, disk)
		if (path->admitted)
			return "is not the target that the other addresses lead to";
	return NULL;
}

/* Each queue of each path brings every change, and so some bring it late. */
static bool is_outdated(const struct kblk_description *new, const struct kblk_description *known)
{
	return known->info.block_size && new->info.instance == known->info.instance &&
	       le64_to_cpu(new->props.revision) <= le64_to_cpu(known->props.revision);
}

static void adopt_description(struct kblk_disk *disk, const struct kblk_description *now)
{
	struct kblk_description *was = &disk->target;

	if (is_outdated(now, was))
		return;
	if (!was->info.block_size)
		*was = *now;
	kblk_cache_handle_info(disk, &now->info);
	/* The first serial stays: the disk's lasting names are made of it. */
	memcpy(&was->info, &now->info, offsetof(struct kblk_export_info, serial));
	was->props = now->props;
	WRITE_ONCE(disk->sectors, le64_to_cpu(now->info.sectors));
	WRITE_ONCE(disk->max_discard, le32_to_cpu(now->info.max_discard));
	WRITE_ONCE(disk->max_write_zeroes, le32_to_cpu(now->info.max_write_zeroes));
	kblk_gendisk_update(disk);
}

/* Takes the answer to a hello, or a change. Returns NULL, or what is wrong with it. */
const char *kblk_link_describe(struct kblk_link *link, const struct kblk_description *target)
{
	const struct kblk_export_info *known = &link->target.info;
	struct kblk_disk *disk = link->disk;
	const char *fault = NULL;
	unsigned long irq_flags;

	if (!description_is_valid(target))
		return "describes a disk that this machine cannot use";
	spin_lock_irqsave(&disk->lock, irq_flags);
	if (known->block_size && (known->instance != target->info.instance ||
				  known->block_size != target->info.block_size))
		fault = "describes two different disks";
	else if (!is_outdated(target, &link->target))
		link->target = *target;
	if (!fault && kblk_live_link(link->path) == link)
		adopt_description(disk, target);
	spin_unlock_irqrestore(&disk->lock, irq_flags);
	return fault;
}

/* Makes a connected link live, if it leads to the right disk. */
int kblk_link_admit(struct kblk_link *link, char *why)
{
	const struct kblk_export_info *info = &link->target.info;
	struct kblk_path *path = link->path;
	struct kblk_disk *disk = link->disk;
	unsigned long irq_flags;
	const char *fault;
	u64 features;
	u32 max_io;

	spin_lock_irqsave(&disk->lock, irq_flags);
	/* A request that starts inside a page touches one more. */
	max_io = min_t(u32, (link->mr_pages - 1) * PAGE_SIZE,
		       le32_to_cpu(info->max_io) & PAGE_MASK);
	fault = link->error ? "closed the connection" : check_target(disk, info, max_io);
	if (fault) {
		spin_unlock_irqrestore(&disk->lock, irq_flags);
		return kblk_explain(why, -ESTALE, "%pISpc %s", &path->route.address.addr, fault);
	}
	features = le64_to_cpu(info->features);
	link->admitted = true;
	link->write_cache = (le32_to_cpu(info->flags) & KBLK_WRITE_CACHE) &&
			    !(features & KBLK_FEATURE_PROPERTIES);
	link->pads = features & KBLK_FEATURE_PADDING;
	disk->max_io = min(disk->max_io, max_io);
	adopt_description(disk, &link->target);

	path->admitted = true;
	path->admitted_at = jiffies;
	WRITE_ONCE(path->on_trial, false);
	path->faulty = false;
	path->connects++;
	path->error[0] = '\0';
	strscpy(path->nic, link->info->domain_attr->name, sizeof(path->nic));
	rcu_assign_pointer(path->live, link);
	kblk_state_update(disk, irq_flags);
	wake_up_all(&disk->wait);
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
	RCU_INIT_POINTER(path->live, NULL);
	/* The other live paths have a fence to send. Without any, a faulty one is worth a try. */
	kblk_for_each_path(other, disk)
		if (other == path || kblk_live_link(other) ||
		    (other->faulty && !kblk_has_live_link(disk)))
			kblk_path_wake(other);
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
