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

KBLK_TEXT_SETTING(device, settings(item)->device);
KBLK_TEXT_SETTING(listen, settings(item)->listen);
KBLK_TEXT_SETTING(allow, settings(item)->allow);
KBLK_TEXT_SETTING(provider, settings(item)->provider);
KBLK_TEXT_SETTING(serial, settings(item)->serial);
KBLK_TEXT_SETTING(boot_id, settings(item)->boot_id);
KBLK_NUMBER_SETTING(read_only, settings(item)->read_only, 0, 1);
KBLK_NUMBER_SETTING(isolate, settings(item)->isolate, 0, 1);
KBLK_NUMBER_SETTING(insecure, settings(item)->insecure, 0, 1);
KBLK_NUMBER_SETTING(authenticate, settings(item)->authenticate, 0, 1);
KBLK_NUMBER_SETTING(tls, settings(item)->tls, 0, 1);
KBLK_NUMBER_SETTING(max_connections, settings(item)->max_connections, 1, 65536);
KBLK_NUMBER_SETTING(max_memory, settings(item)->max_memory, 1, SZ_1M);
KBLK_NUMBER_SETTING(window, settings(item)->window, 1, KBLK_MAX_WINDOW);
KBLK_NUMBER_SETTING(keepalive_ms, settings(item)->keepalive_ms,
		    KBLK_MIN_KEEPALIVE_MS, KBLK_MAX_KEEPALIVE_MS);

static int print_size(void *running, char *page)
{
	struct kblk_export *export = running;

	return sprintf(page, "%llu\n", le64_to_cpu(export->info.sectors) << SECTOR_SHIFT);
}

KBLK_STATUS(size);

static int print_state(void *running, char *page)
{
	return sprintf(page, "%s\n", kblk_medium_is_present(running) ? "live" : "medium-gone");
}

KBLK_STATUS(state);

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
	&attr_connections, &attr_buffers, &attr_domains, NULL
};

static const struct config_item_type export_type = {
	.ct_item_ops = &kblk_item_ops,
	.ct_attrs = attributes,
	.ct_bin_attrs = bin_attributes,
	.ct_owner = THIS_MODULE,
};

static void *kblk_export_start(struct kblk_item *item)
{
	settings(&item->item)->keyring = item->keyring;
	return kblk_export(config_item_name(&item->item), settings(&item->item),
			   item->error);
}

static int kblk_export_stop(struct kblk_item *item, bool force)
{
	int ret = kblk_unexport(item->running, item->error);

	WRITE_ONCE(item->running, NULL);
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
