// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starting and stopping an export. */
#define pr_fmt(fmt) "kfi_blk: " fmt

#include <linux/nsproxy.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/slab.h>
#include "target.h"

/* How long hosts get to read the goodbye and disconnect. */
#define GOODBYE_TIMEOUT	(4 * HZ)
#define MONITOR_PERIOD	HZ

/* The kernel keeps its own boot id from modules. */
static int parse_boot_id(struct kblk_export *export, char *why)
{
	const char *text = export->settings->boot_id;
	static uuid_t since_loading;

	if (*text && uuid_parse(text, &export->boot_id))
		return kblk_explain(why, -EINVAL, "boot_id is not a UUID");
	if (!*text) {
		get_random_sleepable_once(&since_loading, sizeof(since_loading));
		export->boot_id = since_loading;
	}
	return 0;
}

static void arm_monitor(struct kblk_export *export)
{
	queue_delayed_work(kblk_admin_wq, &export->monitor, round_jiffies_relative(MONITOR_PERIOD));
}

static void kblk_monitor_work(struct work_struct *work)
{
	struct kblk_export *export = container_of(work, struct kblk_export, monitor.work);

	kblk_backing_follow(export);
	kblk_retry_listening(export);
	arm_monitor(export);
}

void kblk_wake_all(struct kblk_export *export)
{
	struct kblk_conn *conn;

	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link)
		kblk_conn_wake(conn);
	spin_unlock(&export->lock);
}

/* Waits for the backing device, but for no peer. */
static void disconnect_all(struct kblk_export *export)
{
	struct kblk_conn *conn;

	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link)
		kfi_channel_shutdown(conn->chan);
	spin_unlock(&export->lock);
	wait_event_idle(export->conn_gone, !READ_ONCE(export->conn_count));
	/* The last connection is done with the export when it has unlocked. */
	spin_lock(&export->lock);
	spin_unlock(&export->lock);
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
	export->net = current->nsproxy->net_ns;
	INIT_LIST_HEAD(&export->bindings);
	INIT_DELAYED_WORK(&export->monitor, kblk_monitor_work);
	mutex_init(&export->backing_lock);
	mutex_init(&export->setup_lock);
	INIT_LIST_HEAD(&export->visits);
	INIT_LIST_HEAD(&export->bans);
	INIT_LIST_HEAD(&export->domains);
	export->budget.limit = min_t(u64, (u64)settings->max_memory * SZ_1M, LONG_MAX);
	export->budget.parent = &kblk_budget;
	kblk_order_init(&export->order);
	spin_lock_init(&export->lock);
	INIT_LIST_HEAD(&export->conns);
	init_waitqueue_head(&export->conn_gone);

	ret = kblk_parse_access(export, why);
	if (!ret)
		ret = parse_boot_id(export, why);
	if (!ret)
		ret = kblk_open_fabric(export->net, settings->provider, &export->fabric, why);
	if (ret)
		goto free;
	ret = kblk_reserve_open();
	if (ret)
		goto close_fabric;
	ret = kblk_backing_open(export, settings->device, why);
	if (!ret)
		ret = kblk_set_listen(export, settings->listen, why);
	if (!ret) {
		arm_monitor(export);
		return export;
	}

	disconnect_all(export);
	kblk_forget_visits(export);
	kblk_backing_close(export);
	kblk_reserve_close();
close_fabric:
	kfi_close(&export->fabric->fid);
free:
	kfree(export);
	return ERR_PTR(ret);
}

/*
 * Tells each host whether its acknowledged writes are safe. Without that, a host
 * must take a restart of this machine for a power cut.
 */
static int flush_and_say_goodbye(struct kblk_export *export)
{
	int ret;

	/* Pairs with may_serve(): whatever was acknowledged precedes the flush. */
	smp_store_mb(export->closing, true);
	ret = kblk_backing_flush(export);
	export->flush_status = ret ? KBLK_IO_ERROR : KBLK_OK;
	/* Pairs with kblk_conn_quiesce(). */
	smp_store_release(&export->flushed, true);

	kblk_wake_all(export);
	wait_event_timeout(export->conn_gone, !READ_ONCE(export->conn_count), GOODBYE_TIMEOUT);
	return ret;
}

/*
 * The export stops whatever the result, which is that of flushing its device.
 * Its state can be read until kfree().
 */
int kblk_unexport(struct kblk_export *export, char *why)
{
	int ret;

	cancel_delayed_work_sync(&export->monitor);
	kblk_unbind_all(export);
	ret = flush_and_say_goodbye(export);
	disconnect_all(export);
	/* For the writes that were still on the device, and were not acknowledged. */
	if (!ret)
		ret = kblk_backing_flush(export);
	if (ret) {
		kblk_explain(why, ret,
			     "export '%s' has ended, but %s could not be flushed (%s); writes may be lost",
			     export->name, export->backing_name,
			     ret == -ENOMEDIUM ? "its medium is gone" : kfi_strerror(ret));
		pr_err("%s\n", why);
	}
	kblk_forget_visits(export);
	kblk_backing_close(export);
	kblk_reserve_close();
	kfi_close(&export->fabric->fid);
	return ret;
}
