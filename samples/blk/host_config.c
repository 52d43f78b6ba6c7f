// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The attachments directory in configfs. */
#include <linux/module.h>
#include <linux/slab.h>
#include "config.h"
#include "host.h"

struct attachment {
	struct kblk_item item;
	struct kblk_host_settings settings;
};

static struct kblk_host_settings *settings(struct config_item *item)
{
	return &container_of(item, struct attachment, item.item)->settings;
}

KBLK_TEXT_SETTING(name, settings(item)->name, NULL);
KBLK_TEXT_SETTING(addresses, settings(item)->addresses, kblk_set_paths);
KBLK_TEXT_SETTING(provider, settings(item)->provider, NULL);
KBLK_TEXT_SETTING(near, settings(item)->near, NULL);
KBLK_TEXT_SETTING(inline_size, settings(item)->inline_size, NULL);
KBLK_NUMBER_SETTING(give_up, settings(item)->give_up, 0, 1000000, kblk_give_up_changed);
KBLK_NUMBER_SETTING(queues, settings(item)->queues, 0, 4096, NULL);
KBLK_NUMBER_SETTING(poll_queues, settings(item)->poll_queues, 0, 4096, NULL);
KBLK_NUMBER_SETTING(depth, settings(item)->depth, 1, 1024, NULL);
KBLK_NUMBER_SETTING(window, settings(item)->window, 1, KBLK_MAX_WINDOW, NULL);
KBLK_NUMBER_SETTING(keepalive_ms, settings(item)->keepalive_ms,
		    KBLK_MIN_KEEPALIVE_MS, KBLK_MAX_KEEPALIVE_MS, kblk_link_settings_changed);
KBLK_NUMBER_SETTING(tos, settings(item)->tos, 0, U8_MAX, kblk_link_settings_changed);
KBLK_NUMBER_SETTING(tls, settings(item)->tls, 0, 1, NULL);
KBLK_NUMBER_SETTING(forwarded, settings(item)->forwarded, 0, 1, NULL);
KBLK_NUMBER_SETTING(read_only, settings(item)->read_only, 0, 1, NULL);
KBLK_SWITCH(keep_trying, settings(item)->keep_trying);
KBLK_SWITCH(force, settings(item)->force);
KBLK_SWITCH(salvage, settings(item)->salvage);

/* Guards every attachment's key. A path's work knows only the settings, and not their item. */
static DEFINE_SPINLOCK(key_lock);

void kblk_copy_key_name(const struct kblk_host_settings *settings, char name[KFI_KEY_NAME_MAX])
{
	spin_lock(&key_lock);
	memcpy(name, settings->key, KFI_KEY_NAME_MAX);
	spin_unlock(&key_lock);
}

static int store_key(struct kblk_item *item, const char *name, char *why)
{
	if (item->running && (!*name || !*settings(&item->item)->key))
		return kblk_explain(why, -EBUSY, "while enable is 1, a key can only be replaced");
	if (*name && !kfi_keyring_has(item->keyring, name))
		return kblk_explain(why, -ENOKEY, "the keyring has no key '%.63s'", name);
	spin_lock(&key_lock);
	strscpy_pad(settings(&item->item)->key, name, KFI_KEY_NAME_MAX);
	spin_unlock(&key_lock);
	return 0;
}

static ssize_t key_store(struct config_item *item, const char *page, size_t len)
{
	return kblk_store_with(item, page, len, store_key);
}

static ssize_t key_show(struct config_item *item, char *page)
{
	char name[KFI_KEY_NAME_MAX];

	kblk_copy_key_name(settings(item), name);
	return sprintf(page, "%s\n", name);
}

CONFIGFS_ATTR(, key);

static int print_disk(void *running, char *page)
{
	struct kblk_disk *disk = running;

	return sprintf(page, "kfiblk%d\n", disk->index);
}

KBLK_STATUS(disk);

static int print_size(void *running, char *page)
{
	struct kblk_disk *disk = running;

	return sprintf(page, "%llu\n", READ_ONCE(disk->sectors) << SECTOR_SHIFT);
}

KBLK_STATUS(size);

static int print_state(void *running, char *page)
{
	struct kblk_disk *disk = running;
	const char *state;

	spin_lock_irq(&disk->lock);
	if (disk->cache.lost)
		state = "cache-lost";
	else if (disk->evicted)
		state = "evicted";
	else if (!disk->wants_gendisk)
		state = "detaching";
	else if (!kblk_gendisk_is_added(disk))
		state = "connecting";
	else if (disk->serving)
		state = "live";
	else
		state = disk->gave_up ? "failed" : "reconnecting";
	spin_unlock_irq(&disk->lock);
	return sprintf(page, "%s\n", state);
}

KBLK_STATUS(state);

static u64 count_commands(struct kblk_link *link)
{
	u64 commands = 0;
	unsigned int i;

	for (i = 0; link && i < link->disk->tags.nr_hw_queues; i++)
		commands += READ_ONCE(link->queues[i].commands);
	return commands;
}

static int print_paths(void *running, char *page)
{
	const struct kblk_address *address;
	struct kblk_disk *disk = running;
	struct kblk_path *path;
	struct kblk_link *link;
	int len = 0;

	spin_lock_irq(&disk->lock);
	kblk_for_each_path(path, disk) {
		if (!path->active)
			continue;
		address = &path->route.address;
		link = kblk_live_link(path);
		if (address->source.ss_family)
			len += scnprintf(page + len, SZ_4K - len, "%pISc@", &address->source);
		len += scnprintf(page + len, SZ_4K - len, "%pISpc %s %s %llu %llu %s\n",
				 &address->addr, link ? "up" : path->faulty ? "faulty" : "down",
				 path->nic, path->connects, count_commands(link), path->error);
	}
	spin_unlock_irq(&disk->lock);
	return len;
}

KBLK_STATUS(paths);

static int print_peers(void *running, char *page)
{
	struct kblk_disk *disk = running;
	struct kblk_path *path;
	struct kblk_link *link;
	int len = 0;

	spin_lock_irq(&disk->lock);
	kblk_for_each_path(path, disk) {
		link = kblk_live_link(path);
		if (link)
			len += kblk_print_peer(page + len, SZ_4K - len, &path->route.address.addr,
					       link->queues->chan);
	}
	spin_unlock_irq(&disk->lock);
	return len;
}

KBLK_STATUS(peers);

static struct configfs_attribute *attributes[] = {
	&attr_name, &attr_addresses, &attr_provider, &attr_near,
	&attr_inline_size, &attr_give_up, &attr_queues, &attr_poll_queues, &attr_depth,
	&attr_window, &attr_keepalive_ms, &attr_force, &attr_salvage,
	&kblk_attr_enable, &kblk_attr_error, &attr_disk, &attr_size, &attr_state,
	&attr_paths, &attr_key, &attr_tls, &attr_forwarded, &kblk_attr_keyring, &attr_peers,
	&attr_read_only, &attr_keep_trying, &attr_tos, &kblk_attr_run, NULL
};

static const struct config_item_type attachment_type = {
	.ct_item_ops = &kblk_item_ops,
	.ct_attrs = attributes,
	.ct_owner = THIS_MODULE,
};

static void *kblk_attachment_start(struct kblk_item *item, char *why)
{
	settings(&item->item)->keyring = item->keyring;
	return kblk_attach(settings(&item->item), why);
}

static int kblk_attachment_stop(struct kblk_item *item, bool force, char *why)
{
	struct kblk_host_settings *given = settings(&item->item);
	struct kblk_disk *disk = item->running;
	int ret;

	force |= READ_ONCE(given->force);
	ret = force ? 0 : kblk_quiesce(disk, why);
	if (ret)
		return ret;
	ret = kblk_detach(disk, why);
	kblk_item_stopped(item);
	put_device(&disk->dev);
	/* They were meant for this disk, and not for the directory's next. */
	WRITE_ONCE(given->force, false);
	WRITE_ONCE(given->salvage, false);
	return force ? 0 : ret;
}

static struct config_item *make_attachment(struct config_group *group,
					   const char *name)
{
	static const struct attachment defaults = {
		.item = { .start = kblk_attachment_start, .stop = kblk_attachment_stop },
		.settings = {
			.provider = KBLK_DEFAULT_PROVIDER,
			.inline_size = "auto",
			.give_up = KBLK_GIVE_UP,
			.depth = 128,
			.window = KBLK_DEFAULT_WINDOW,
			.keepalive_ms = KBLK_KEEPALIVE_MS,
		},
	};
	struct attachment *new = kmemdup(&defaults, sizeof(*new), GFP_KERNEL);

	return new ? kblk_item_init(&new->item, name, &attachment_type) :
		     ERR_PTR(-ENOMEM);
}

static struct configfs_group_operations attachments_ops = {
	.make_item = make_attachment,
	.drop_item = kblk_item_drop,
};

const struct config_item_type kblk_attachments_type = {
	.ct_group_ops = &attachments_ops,
	.ct_owner = THIS_MODULE,
};
