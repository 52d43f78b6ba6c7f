// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Keeps a path connected, with exponential backoff. Only the path's work opens and closes its
 * link, until the path is stopped.
 *
 * A path that connects and then carries no I/O stalls the whole disk each time that it is
 * used. While another path works, such a faulty one is left alone for much longer.
 */
#define pr_fmt(fmt) "kfiblk" fmt

#include <linux/sched/mm.h>
#include "host.h"

#define MIN_BACKOFF		(HZ / 10UL)
#define MAX_BACKOFF		(4UL * HZ)
/* After a failed probe, which delays no request. */
#define MAX_PROBE_BACKOFF	(60UL * HZ)
/* After the second link in a row that has stalled requests. It doubles up to five times. */
#define STALL_BACKOFF		(15UL * HZ)
#define MAX_STALL_DOUBLINGS	5U
/* A link that has lasted so long clears its path's record. */
#define PROVEN_AFTER		(300UL * HZ)

/* The target answers when its disk has finished, however long that takes. */
static void send_fences(struct kblk_link *link)
{
	struct kblk_fence fence;
	u64 number;
	int ret;

	while ((number = kblk_fence_wanted(link->disk, &fence))) {
		struct kblk_admin_cmd admin = {
			.op = KBLK_OP_FENCE,
			.payload = &fence,
			.payload_len = sizeof(fence),
		};

		ret = kblk_queue_exec_admin(link->queues, &admin, MAX_SCHEDULE_TIMEOUT);
		if (ret) {
			kblk_link_fail(link, ret);
			return;
		}
		kblk_fence_done(link->disk, number);
	}
}

/* Runs the path's work now. */
void kblk_path_wake(struct kblk_path *path)
{
	lockdep_assert_held(&path->disk->lock);
	if (!kblk_path_is_stopping(path))
		mod_delayed_work(kblk_host_wq, &path->work, 0);
}

/* @why may be NULL. */
static void retry_later(struct kblk_path *path, bool faulty, const char *why)
{
	struct kblk_disk *disk = path->disk;

	spin_lock_irq(&disk->lock);
	if (why)
		strscpy(path->error, why, sizeof(path->error));
	path->faulty = faulty;
	if (!faulty || !kblk_has_live_link(disk))
		path->backoff = min(path->backoff, MAX_BACKOFF);
	if (!kblk_path_is_stopping(path) && !disk->evicted)
		mod_delayed_work(kblk_host_wq, &path->work, path->backoff);
	spin_unlock_irq(&disk->lock);
	path->backoff = min(2 * path->backoff, MAX_PROBE_BACKOFF);
}

static void fail_trial(struct kblk_path *path, int err, const char *why)
{
	spin_lock_irq(&path->disk->lock);
	strscpy(path->error, why, sizeof(path->error));
	WRITE_ONCE(path->trial_error, err);
	spin_unlock_irq(&path->disk->lock);
	wake_up_all(&path->disk->wait);
}

/* Whether the target was not reached at all, so that another NIC may do better. */
static bool is_network_error(int err)
{
	return err == -ETIMEDOUT || err == -EHOSTUNREACH || err == -ENETUNREACH ||
	       err == -ECONNREFUSED || err == -EADDRNOTAVAIL || err == -ENETDOWN ||
	       err == -ENODEV || err == -KBLK_EFAULTY;
}

static int try_candidates(struct kblk_path *path, char *why)
{
	struct kfi_info *info, *tried = NULL;
	int ret = kblk_route_resolve(&path->route, why);

	if (ret)
		return ret;
	for (info = path->route.candidates; info && !kblk_path_is_stopping(path);
	     info = info->next) {
		/* A NIC is listed once for each of its addresses. */
		if (tried && !strcmp(tried->domain_attr->name, info->domain_attr->name))
			continue;
		tried = info;
		ret = kblk_link_open(path, info, why);
		if (!is_network_error(ret))
			return ret;
	}
	return ret ?: -ESHUTDOWN;
}

static void kblk_path_connect(struct kblk_path *path)
{
	char why[KBLK_ERROR_SIZE] = "";
	int ret = try_candidates(path, why);

	if (!ret) {
		if (path->connects > 1)
			pr_info_ratelimited("%d: connected to %pISpc again\n", path->disk->index,
					    &path->route.address.addr);
		return;
	}
	if (path->on_trial) {
		fail_trial(path, ret, why);
		return;
	}
	if (ret == -KBLK_EEVICTED && path->connects)
		kblk_state_evict(path->disk);
	if ((ret == -ESTALE || ret == -KBLK_EFAULTY) && strcmp(why, path->error))
		pr_warn_ratelimited("%d: %s\n", path->disk->index, why);
	if (ret == -KBLK_EFAULTY)
		path->backoff = max(path->backoff, MAX_BACKOFF);
	retry_later(path, ret == -KBLK_EFAULTY, why);
}

static void kblk_path_disconnect(struct kblk_path *path)
{
	bool stalled;

	pr_warn_ratelimited("%d: lost %pISpc: %s\n", path->disk->index, &path->route.address.addr,
			    kfi_strerror(path->link->error));
	if (time_is_before_jiffies(path->admitted_at + PROVEN_AFTER))
		path->stalls = 0;
	stalled = kblk_link_close(path);
	path->stalls += stalled;
	if (stalled && path->stalls >= 2) {
		path->backoff = STALL_BACKOFF << min(path->stalls - 2, MAX_STALL_DOUBLINGS);
		retry_later(path, true, "it connects, but requests stall on it");
	} else {
		path->backoff = MIN_BACKOFF;
		retry_later(path, false, NULL);
	}
}

static void follow_settings(struct kblk_link *link)
{
	const struct kblk_host_settings *settings = link->disk->settings;
	u32 keepalive_ms = READ_ONCE(settings->keepalive_ms);

	/* A connection's traffic class is fixed when it is made. */
	if (link->tos != READ_ONCE(settings->tos))
		kblk_link_fail(link, -ENETRESET);
	if (link->keepalive_ms == keepalive_ms)
		return;
	link->keepalive_ms = keepalive_ms;
	for (unsigned int i = 0; i < link->disk->tags.nr_hw_queues; i++)
		kfi_channel_set_keepalive(link->queues[i].chan, keepalive_ms);
}

static void kblk_path_work(struct work_struct *work)
{
	struct kblk_path *path = container_of(to_delayed_work(work),
					      struct kblk_path, work);
	/* The I/O that would free memory may be this disk's. */
	unsigned int noio = memalloc_noio_save();

	if (!path->link)
		kblk_path_connect(path);
	if (path->link)
		follow_settings(path->link);
	if (path->link && !READ_ONCE(path->link->error))
		send_fences(path->link);
	if (path->link && READ_ONCE(path->link->error))
		kblk_path_disconnect(path);
	memalloc_noio_restore(noio);
}

/* A slot's generations go on from one path to the next, since a fence names them by slot. */
void kblk_path_init(struct kblk_path *path, struct kblk_disk *disk)
{
	path->disk = disk;
	path->backoff = MIN_BACKOFF;
	INIT_DELAYED_WORK(&path->work, kblk_path_work);
}

/* For a path that is stopping, and so gets no more work. May be repeated. */
void kblk_path_stop(struct kblk_path *path)
{
	cancel_delayed_work_sync(&path->work);
	if (path->link)
		kblk_link_close(path);
	path->backoff = MIN_BACKOFF;
	path->stalls = 0;
}
