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

/* Returns the value as a new string without surrounding space, and locks. */
static char *begin_store(struct kblk_item *item, const char *page)
{
	char *value = kstrdup(skip_spaces(page), GFP_KERNEL), *c;

	if (!value)
		return NULL;
	for (c = strim(value); *c; c++)
		if (isascii(*c) && isspace(*c))
			*c = ' ';
	mutex_lock(&item->lock);
	item->error[0] = '\0';
	return value;
}

static ssize_t end_store(struct kblk_item *item, char *value, ssize_t result)
{
	if (result < 0 && !item->error[0])
		kblk_explain(item->error, 0, "%s", kfi_strerror(result));
	mutex_unlock(&item->lock);
	kfree(value);
	return result;
}

/* Calls @store with the lock held, and the value as begin_store() gives it. */
ssize_t kblk_store_with(struct config_item *config, const char *page, size_t len,
			int (*store)(struct kblk_item *item, const char *value))
{
	struct kblk_item *item = to_kblk_item(config);
	char *value = begin_store(item, page);

	if (!value)
		return -ENOMEM;
	return end_store(item, value, store(item, value) ?: (ssize_t)len);
}

static int refuse_change(struct kblk_item *item, const char *name)
{
	return kblk_explain(item->error, -EBUSY,
			    "%s cannot change while enable is 1", name);
}

ssize_t kblk_store_text(struct config_item *config, const char *name, char *text,
			size_t size, const char *page, size_t len)
{
	struct kblk_item *item = to_kblk_item(config);
	char *value = begin_store(item, page);
	ssize_t ret = len;

	if (!value)
		return -ENOMEM;
	if (item->running)
		ret = refuse_change(item, name);
	else if (strlen(value) >= size)
		ret = kblk_explain(item->error, -E2BIG,
				   "%s is longer than %zu bytes", name, size - 1);
	else
		strscpy_pad(text, value, size);
	return end_store(item, value, ret);
}

ssize_t kblk_store_number(struct config_item *config, const char *name,
			  u32 *number, u32 min, u32 max, const char *page,
			  size_t len)
{
	struct kblk_item *item = to_kblk_item(config);
	char *value = begin_store(item, page);
	ssize_t ret = len;
	u32 parsed;

	if (!value)
		return -ENOMEM;
	if (item->running)
		ret = refuse_change(item, name);
	else if (kstrtou32(value, 10, &parsed) || parsed < min || parsed > max)
		ret = kblk_explain(item->error, -EINVAL,
				   "%s must be a number from %u to %u, not '%.40s'",
				   name, min, max, value);
	else
		WRITE_ONCE(*number, parsed);
	return end_store(item, value, ret);
}

ssize_t kblk_store_switch(struct config_item *config, const char *name, bool *on,
			  const char *page, size_t len)
{
	struct kblk_item *item = to_kblk_item(config);
	char *value = begin_store(item, page);
	ssize_t ret = len;
	bool parsed;

	if (!value)
		return -ENOMEM;
	if (kstrtobool(value, &parsed))
		ret = kblk_explain(item->error, -EINVAL, "%s must be 0 or 1, not '%.40s'",
				   name, value);
	else
		WRITE_ONCE(*on, parsed);
	return end_store(item, value, ret);
}

static int set_enabled(struct kblk_item *item, bool enable)
{
	void *started;

	lockdep_assert_held(&item->lock);
	if (enable && !item->running) {
		started = item->start(item);
		if (IS_ERR(started))
			return PTR_ERR(started);
		WRITE_ONCE(item->running, started);
	} else if (!enable && item->running) {
		return item->stop(item, false);
	}
	return 0;
}

static ssize_t enable_show(struct config_item *item, char *page)
{
	return sprintf(page, "%d\n", !!READ_ONCE(to_kblk_item(item)->running));
}

static int store_enabled(struct kblk_item *item, const char *value)
{
	bool enable;
	int ret = kstrtobool(value, &enable);

	if (!ret)
		ret = set_enabled(item, enable);
	if (ret > -KFI_ERRNO_OFFSET)
		return ret;
	/* User space has no name for kfi's own numbers; the text tells. */
	if (!item->error[0])
		kblk_explain(item->error, 0, "%s", kfi_strerror(ret));
	return -EIO;
}

static ssize_t enable_store(struct config_item *config, const char *page,
			    size_t len)
{
	struct kblk_item *item = to_kblk_item(config);
	ssize_t ret;

	if (mutex_lock_interruptible(&item->enable_lock))
		return -EINTR;
	ret = kblk_store_with(config, page, len, store_enabled);
	mutex_unlock(&item->enable_lock);
	return ret;
}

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
	mutex_init(&item->enable_lock);
	mutex_init(&item->lock);
	config_item_init_type_name(&item->item, name, type);
	return &item->item;
}

void kblk_item_drop(struct config_group *group, struct config_item *config)
{
	struct kblk_item *item = to_kblk_item(config);

	mutex_lock(&item->enable_lock);
	mutex_lock(&item->lock);
	if (item->running)
		item->stop(item, true);
	mutex_unlock(&item->lock);
	mutex_unlock(&item->enable_lock);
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
