// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The exports directory in configfs. */
#include <linux/module.h>
#include <linux/slab.h>
#include "config.h"
#include "target.h"

struct export_item {
	struct kblk_item item;
	struct kblk_target_settings settings;
};

static struct kblk_target_settings *settings(struct config_item *item)
{
	return &container_of(item, struct export_item, item.item)->settings;
}

static void keepalive_changed(void *running)
{
	struct kblk_export *export = running;
	struct kblk_conn *conn;

	mutex_lock(&export->setup_lock);
	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link)
		kfi_channel_set_keepalive(conn->chan, export->settings->keepalive_ms);
	spin_unlock(&export->lock);
	mutex_unlock(&export->setup_lock);
}

/* Each connection reads it when it is accepted. */
static void tos_changed(void *running)
{
}

KBLK_TEXT_SETTING(device, settings(item)->device, kblk_set_device);
KBLK_TEXT_SETTING(listen, settings(item)->listen, kblk_set_listen);
KBLK_TEXT_SETTING(allow, settings(item)->allow, kblk_set_allowed);
KBLK_TEXT_SETTING(provider, settings(item)->provider, NULL);
KBLK_TEXT_SETTING(serial, settings(item)->serial, NULL);
KBLK_TEXT_SETTING(medium, settings(item)->medium, NULL);
KBLK_TEXT_SETTING(boot_id, settings(item)->boot_id, NULL);
KBLK_NUMBER_SETTING(read_only, settings(item)->read_only, 0, 1, NULL);
KBLK_NUMBER_SETTING(isolate, settings(item)->isolate, 0, 1, NULL);
KBLK_NUMBER_SETTING(insecure, settings(item)->insecure, 0, 1, NULL);
KBLK_NUMBER_SETTING(authenticate, settings(item)->authenticate, 0, 1, NULL);
KBLK_NUMBER_SETTING(tls, settings(item)->tls, 0, 1, NULL);
KBLK_NUMBER_SETTING(max_connections, settings(item)->max_connections, 1, 65536, NULL);
KBLK_NUMBER_SETTING(max_memory, settings(item)->max_memory, 1, SZ_1M, NULL);
KBLK_NUMBER_SETTING(window, settings(item)->window, 1, KBLK_MAX_WINDOW, NULL);
KBLK_NUMBER_SETTING(keepalive_ms, settings(item)->keepalive_ms,
		    KBLK_MIN_KEEPALIVE_MS, KBLK_MAX_KEEPALIVE_MS, keepalive_changed);
KBLK_NUMBER_SETTING(tos, settings(item)->tos, 0, U8_MAX, tos_changed);
KBLK_SWITCH(keep_trying, settings(item)->keep_trying);

/* The list is in force before the wait, and also if that is interrupted. */
static int store_evicted(struct kblk_item *item, const char *value, char *why)
{
	char *list = kmalloc(KBLK_LIST_SIZE, GFP_KERNEL);
	int ret = 0;

	if (!list)
		return -ENOMEM;
	if (strscpy(list, value, KBLK_LIST_SIZE) < 0)
		ret = kblk_explain(why, -E2BIG, "evicted is longer than %d bytes",
				   KBLK_LIST_SIZE - 1);
	else if (item->running)
		ret = kblk_set_evicted(item->running, list, why);
	if (!ret)
		kblk_set_text(item, settings(&item->item)->evicted, KBLK_LIST_SIZE, list);
	kfree(list);
	return !ret && item->running ? kblk_await_evicted(item->running, why) : ret;
}

static ssize_t evicted_store(struct config_item *item, const char *page, size_t len)
{
	return kblk_store_with(item, page, len, store_evicted);
}

static ssize_t evicted_show(struct config_item *item, char *page)
{
	return kblk_show_text(item, settings(item)->evicted, page);
}

CONFIGFS_ATTR(, evicted);

static int print_size(void *running, char *page)
{
	struct kblk_export *export = running;
	u64 sectors;

	spin_lock(&export->lock);
	sectors = le64_to_cpu(export->description.info.sectors);
	spin_unlock(&export->lock);
	return sprintf(page, "%llu\n", sectors << SECTOR_SHIFT);
}

KBLK_STATUS(size);

static int print_state(void *running, char *page)
{
	struct kblk_export *export = running;
	const char *state = kblk_is_listening(export) ? "live" : "waiting";

	mutex_lock(&export->setup_lock);
	if (READ_ONCE(export->closing))
		state = "stopping";
	else if (!kblk_medium_is_present(export))
		state = "medium-gone";
	mutex_unlock(&export->setup_lock);
	return sprintf(page, "%s\n", state);
}

KBLK_STATUS(state);

static int print_listeners(void *running, char *page)
{
	return kblk_print_listeners(running, page);
}

KBLK_STATUS(listeners);

static int print_io(void *running, char *page)
{
	static const char *const names[] = {
		[KBLK_OP_READ] = "read",
		[KBLK_OP_WRITE] = "write",
		[KBLK_OP_FLUSH] = "flush",
		[KBLK_OP_DISCARD] = "discard",
		[KBLK_OP_WRITE_ZEROES] = "write_zeroes",
	};
	struct kblk_io_counts counts;
	int len = 0;

	kblk_count_io(running, &counts);
	for (int op = KBLK_OP_READ; op <= KBLK_OP_WRITE_ZEROES; op++)
		len += sprintf(page + len, "%s %llu %llu %llu\n", names[op], counts.commands[op],
			       counts.bytes[op], counts.errors[op]);
	return len;
}

KBLK_STATUS(io);

static int print_connections(void *running, char *page)
{
	struct kblk_export *export = running;

	return sprintf(page, "%u\n", READ_ONCE(export->conn_count));
}

KBLK_STATUS(connections);

static int print_buffers(void *running, char *page)
{
	struct kblk_export *export = running;

	return sprintf(page, "%ld\n", atomic_long_read(&export->budget.used));
}

KBLK_STATUS(buffers);

static int print_domains(void *running, char *page)
{
	struct kblk_export *export = running;
	struct list_head *pos;
	unsigned int count = 0;

	mutex_lock(&export->setup_lock);
	list_for_each(pos, &export->domains)
		count++;
	mutex_unlock(&export->setup_lock);
	return sprintf(page, "%u\n", count);
}

KBLK_STATUS(domains);

static void print_peers(struct kblk_export *export, char *text, size_t size)
{
	struct kblk_conn *conn;
	size_t len = 0;

	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link)
		if (size - len >= KBLK_PEER_LINE_MAX)
			len += kblk_print_peer(text + len, size - len, &conn->source, conn->chan);
	spin_unlock(&export->lock);
	text[len] = '\n';
}

/* It outgrows a page. configfs fixes its size before it is filled, so empty lines pad it. */
static ssize_t peers_read(struct config_item *config, void *text, size_t size)
{
	struct kblk_item *item = to_kblk_item(config);
	struct kblk_export *export;

	if (mutex_lock_interruptible(&item->lock))
		return -ERESTARTSYS;
	export = item->running;
	if (!text) {
		size = export ? READ_ONCE(export->conn_count) * KBLK_PEER_LINE_MAX : 0;
	} else {
		memset(text, '\n', size);
		if (export)
			print_peers(export, text, size);
	}
	mutex_unlock(&item->lock);
	return size;
}

CONFIGFS_BIN_ATTR_RO(, peers, NULL, 0);

static struct configfs_bin_attribute *bin_attributes[] = { &attr_peers, NULL };

static struct configfs_attribute *attributes[] = {
	&attr_device, &attr_listen, &attr_allow, &attr_provider, &attr_serial,
	&attr_boot_id, &attr_read_only, &attr_isolate, &attr_insecure,
	&attr_authenticate, &attr_tls, &kblk_attr_keyring,
	&attr_max_connections, &attr_max_memory, &attr_window, &attr_keepalive_ms,
	&kblk_attr_enable, &kblk_attr_error, &attr_size, &attr_state,
	&attr_connections, &attr_buffers, &attr_domains, &attr_evicted, &attr_medium,
	&attr_tos, &attr_keep_trying, &attr_listeners, &attr_io, &kblk_attr_run, NULL
};

static const struct config_item_type export_type = {
	.ct_item_ops = &kblk_item_ops,
	.ct_attrs = attributes,
	.ct_bin_attrs = bin_attributes,
	.ct_owner = THIS_MODULE,
};

static void *kblk_export_start(struct kblk_item *item, char *why)
{
	settings(&item->item)->keyring = item->keyring;
	return kblk_export(config_item_name(&item->item), settings(&item->item), why);
}

static int kblk_export_stop(struct kblk_item *item, bool force, char *why)
{
	struct kblk_export *export = item->running;
	int ret = kblk_unexport(export, why);

	kblk_item_stopped(item);
	kfree(export);
	return ret;
}

static struct config_item *make_export(struct config_group *group, const char *name)
{
	struct export_item *new;

	if (!kblk_name_is_valid(name))
		return ERR_PTR(-EINVAL);
	new = kzalloc(sizeof(*new), GFP_KERNEL);
	if (!new)
		return ERR_PTR(-ENOMEM);
	new->item.start = kblk_export_start;
	new->item.stop = kblk_export_stop;
	strscpy(new->settings.provider, KBLK_DEFAULT_PROVIDER, KFI_NAME_MAX);
	new->settings.max_connections = 8192;
	new->settings.max_memory = 2048;
	new->settings.window = KBLK_DEFAULT_WINDOW;
	new->settings.keepalive_ms = KBLK_KEEPALIVE_MS;
	return kblk_item_init(&new->item, name, &export_type);
}

static struct configfs_group_operations exports_ops = {
	.make_item = make_export,
	.drop_item = kblk_item_drop,
};

const struct config_item_type kblk_exports_type = {
	.ct_group_ops = &exports_ops,
	.ct_owner = THIS_MODULE,
};
