// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starting and stopping an export. */
#define pr_fmt(fmt) "kfi_blk: " fmt

#include <linux/once.h>
#include <linux/random.h>
#include <linux/slab.h>
#include "target.h"

/* How long hosts get to read the goodbye and disconnect. */
#define GOODBYE_TIMEOUT	(4 * HZ)

/* The kernel keeps its own boot id from modules. */
static int parse_boot_id(struct kblk_export *export, char *why)
{
	const char *text = export->settings->boot_id;
	static uuid_t since_loading;

	if (*text && uuid_parse(text, &export->info.boot_id))
		return kblk_explain(why, -EINVAL, "boot_id is not a UUID");
	if (!*text) {
		get_random_sleepable_once(&since_loading, sizeof(since_loading));
		export->info.boot_id = since_loading;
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

static void unbind_all(struct kblk_export *export)
{
	int i;

	for (i = 0; i < KBLK_MAX_PATHS && export->bindings[i].port; i++)
		kblk_unbind(&export->bindings[i]);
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

/* Its connections must be gone: their domains belong to the ports' fabrics. */
static void free_export(struct kblk_export *export)
{
	int i;

	for (i = 0; i < KBLK_MAX_PATHS && export->bindings[i].port; i++)
		kblk_port_put(export->bindings[i].port);
	kblk_reserve_close();
	kfi_bdev_close(&export->backing);
	kfree(export);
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
		ret = kblk_reserve_open();
	if (ret)
		goto free;
	ret = kblk_backing_open(export, why);
	if (ret)
		goto close_reserve;
	ret = bind_all(export, why);
	if (!ret)
		return export;
	unbind_all(export);
	disconnect_all(export);
	free_export(export);
	return ERR_PTR(ret);

close_reserve:
	kblk_reserve_close();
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
	struct kblk_conn *conn;
	int ret;

	/* Pairs with may_serve(): whatever was acknowledged precedes the flush. */
	smp_store_mb(export->closing, true);
	ret = kblk_backing_flush(export);
	export->flush_status = ret ? KBLK_IO_ERROR : KBLK_OK;
	/* Pairs with kblk_conn_quiesce(). */
	smp_store_release(&export->flushed, true);

	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link)
		kblk_conn_wake(conn);
	spin_unlock(&export->lock);
	wait_event_timeout(export->conn_gone, !READ_ONCE(export->conn_count), GOODBYE_TIMEOUT);
	return ret;
}

/* The export stops whatever the result, which is that of flushing its device. */
int kblk_unexport(struct kblk_export *export, char *why)
{
	int ret;

	unbind_all(export);
	ret = flush_and_say_goodbye(export);
	disconnect_all(export);
	/* For the writes that were still on the device, and were not acknowledged. */
	if (!ret)
		ret = kblk_backing_flush(export);
	if (ret) {
		kblk_explain(why, ret,
			     "export '%s' has ended, but %pg could not be flushed (%s); writes may be lost",
			     export->name, export->backing.bdev,
			     ret == -ENOMEDIUM ? "its medium is gone" : kfi_strerror(ret));
		pr_err("%s\n", why);
	}
	free_export(export);
	return ret;
}
