// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/ctype.h>
#include <linux/module.h>
#include <linux/slab.h>
#include "config.h"

ssize_t kblk_show_text(struct config_item *item, const char *text, char *page)
{
	struct mutex *lock = &to_kblk_item(item)->lock;
	ssize_t len;

	if (mutex_lock_interruptible(lock))
		return -ERESTARTSYS;
	len = sprintf(page, "%s\n", text);
	mutex_unlock(lock);
	return len;
}

ssize_t kblk_show_status(struct config_item *config,
			 int (*show)(void *running, char *page), char *page)
{
	struct kblk_item *item = to_kblk_item(config);
	ssize_t len;

	if (mutex_lock_interruptible(&item->lock))
		return -ERESTARTSYS;
	len = item->running ? show(item->running, page) : 0;
	mutex_unlock(&item->lock);
	return len;
}

/* A write to an attribute. */
struct store {
	struct kblk_item *item;
	/* Without surrounding space. */
	char *value;
	char why[KBLK_ERROR_SIZE];
};

static int begin_store(struct store *store, struct config_item *config, const char *page)
{
	*store = (struct store){ to_kblk_item(config), kstrdup(skip_spaces(page), GFP_KERNEL) };
	if (!store->value)
		return -ENOMEM;
	for (char *c = strim(store->value); *c; c++)
		if (isascii(*c) && isspace(*c))
			*c = ' ';
	return 0;
}

static ssize_t end_store(struct store *store, int err, size_t len)
{
	if (err && !store->why[0])
		kblk_explain(store->why, 0, "%s", kfi_strerror(err));
	kblk_set_text(store->item, store->item->error, KBLK_ERROR_SIZE, store->why);
	kfree(store->value);
	/* User space has no name for kfi's own numbers; the text tells. */
	return err <= -KFI_ERRNO_OFFSET ? -EIO : err ?: (ssize_t)len;
}

static int begin_change(struct store *store, struct config_item *config, const char *page)
{
	int ret;

	if (mutex_lock_interruptible(&to_kblk_item(config)->change_lock))
		return -EINTR;
	ret = begin_store(store, config, page);
	if (ret)
		mutex_unlock(&store->item->change_lock);
	return ret;
}

static ssize_t end_change(struct store *store, int err, size_t len)
{
	ssize_t ret = end_store(store, err, len);

	mutex_unlock(&store->item->change_lock);
	return ret;
}

void kblk_set_text(struct kblk_item *item, char *text, size_t size, const char *value)
{
	mutex_lock(&item->lock);
	strscpy_pad(text, value, size);
	mutex_unlock(&item->lock);
}

/* Calls @change with the change_lock held. */
ssize_t kblk_store_with(struct config_item *config, const char *page, size_t len,
			int (*change)(struct kblk_item *item, const char *value, char *why))
{
	struct store store;
	int ret = begin_change(&store, config, page);

	if (ret)
		return ret;
	return end_change(&store, change(store.item, store.value, store.why), len);
}

static int refuse_change(struct store *store, const char *name)
{
	return kblk_explain(store->why, -EBUSY, "%s cannot change while enable is 1", name);
}

ssize_t kblk_store_text(struct config_item *config, const struct kblk_text_setting *setting,
			char *text, const char *page, size_t len)
{
	struct store store;
	int ret = begin_change(&store, config, page);

	if (ret)
		return ret;
	if (store.item->running && !setting->change)
		ret = refuse_change(&store, setting->name);
	else if (strlen(store.value) >= setting->size)
		ret = kblk_explain(store.why, -E2BIG, "%s is longer than %zu bytes",
				   setting->name, setting->size - 1);
	else if (store.item->running)
		ret = setting->change(store.item->running, store.value, store.why);
	if (!ret)
		kblk_set_text(store.item, text, setting->size, store.value);
	return end_change(&store, ret, len);
}

ssize_t kblk_store_number(struct config_item *config, const struct kblk_number_setting *setting,
			  u32 *number, const char *page, size_t len)
{
	struct store store;
	int ret = begin_change(&store, config, page);
	u32 parsed;

	if (ret)
		return ret;
	if (store.item->running && !setting->changed)
		ret = refuse_change(&store, setting->name);
	else if (kstrtou32(store.value, 10, &parsed) || parsed < setting->min ||
		 parsed > setting->max)
		ret = kblk_explain(store.why, -EINVAL,
				   "%s must be a number from %u to %u, not '%.40s'",
				   setting->name, setting->min, setting->max, store.value);
	else
		WRITE_ONCE(*number, parsed);
	if (!ret && store.item->running)
		setting->changed(store.item->running);
	return end_change(&store, ret, len);
}

ssize_t kblk_store_switch(struct config_item *config, const char *name, bool *on,
			  const char *page, size_t len)
{
	struct store store;
	int ret = begin_store(&store, config, page);
	bool parsed;

	if (ret)
		return ret;
	if (kstrtobool(store.value, &parsed))
		ret = kblk_explain(store.why, -EINVAL, "%s must be 0 or 1, not '%.40s'",
				   name, store.value);
	else
		WRITE_ONCE(*on, parsed);
	return end_store(&store, ret, len);
}

/* A reader that finds the same run before and after has seen no start and no stop. */
static void set_running(struct kblk_item *item, void *running)
{
	static atomic64_t runs;

	mutex_lock(&item->lock);
	WRITE_ONCE(item->running, running);
	item->run = atomic64_inc_return(&runs);
	mutex_unlock(&item->lock);
}

void kblk_item_stopped(struct kblk_item *item)
{
	set_running(item, NULL);
}

static int set_enabled(struct kblk_item *item, const char *value, char *why)
{
	void *started;
	bool enable;
	int ret = kstrtobool(value, &enable);

	if (ret || enable == !!item->running)
		return ret;
	if (!enable)
		return item->stop(item, false, why);
	started = item->start(item, why);
	if (!IS_ERR(started))
		set_running(item, started);
	return PTR_ERR_OR_ZERO(started);
}

static ssize_t enable_show(struct config_item *item, char *page)
{
	return sprintf(page, "%d\n", !!READ_ONCE(to_kblk_item(item)->running));
}

static ssize_t enable_store(struct config_item *config, const char *page, size_t len)
{
	return kblk_store_with(config, page, len, set_enabled);
}

static ssize_t run_show(struct config_item *config, char *page)
{
	struct kblk_item *item = to_kblk_item(config);
	u64 run;

	mutex_lock(&item->lock);
	run = item->run;
	mutex_unlock(&item->lock);
	return sprintf(page, "%llu\n", run);
}

struct configfs_attribute kblk_attr_run = {
	.ca_name = "run",
	.ca_mode = 0444,
	.ca_owner = THIS_MODULE,
	.show = run_show,
};

static ssize_t error_show(struct config_item *item, char *page)
{
	return kblk_show_text(item, to_kblk_item(item)->error, page);
}

struct configfs_attribute kblk_attr_enable = {
	.ca_name = "enable",
	.ca_mode = 0644,
	.ca_owner = THIS_MODULE,
	.show = enable_show,
	.store = enable_store,
};

struct configfs_attribute kblk_attr_error = {
	.ca_name = "error",
	.ca_mode = 0444,
	.ca_owner = THIS_MODULE,
	.show = error_show,
};

static ssize_t keyring_show(struct config_item *item, char *page)
{
	return sprintf(page, "%d\n", key_serial(to_kblk_item(item)->keyring));
}

struct configfs_attribute kblk_attr_keyring = {
	.ca_name = "keyring",
	.ca_mode = 0444,
	.ca_owner = THIS_MODULE,
	.show = keyring_show,
};

struct config_item *kblk_item_init(struct kblk_item *item, const char *name,
				   const struct config_item_type *type)
{
	static atomic64_t count;
	char description[32];
	struct key *keyring;

	/* In a port's keyring, one link would displace another of the same description. */
	snprintf(description, sizeof(description), ".kfi_blk:%lld", atomic64_inc_return(&count));
	keyring = kfi_keyring_alloc(description);
	if (IS_ERR(keyring)) {
		kfree(item);
		return ERR_CAST(keyring);
	}
	item->keyring = keyring;
	mutex_init(&item->change_lock);
	mutex_init(&item->lock);
	set_running(item, NULL);
	config_item_init_type_name(&item->item, name, type);
	return &item->item;
}

void kblk_item_drop(struct config_group *group, struct config_item *config)
{
	struct kblk_item *item = to_kblk_item(config);
	char why[KBLK_ERROR_SIZE];

	mutex_lock(&item->change_lock);
	if (item->running)
		item->stop(item, true, why);
	mutex_unlock(&item->change_lock);
	config_item_put(config);
}

static void kblk_item_release(struct config_item *item)
{
	key_put(to_kblk_item(item)->keyring);
	kfree(to_kblk_item(item));
}

struct configfs_item_operations kblk_item_ops = {
	.release = kblk_item_release,
};
