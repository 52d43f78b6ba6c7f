/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A configfs directory that is filled in and then enabled. */
#ifndef _KBLK_CONFIG_H
#define _KBLK_CONFIG_H

#include "blk.h"

/* Its operations explain a failure in @why, and may take any time. */
struct kblk_item {
	struct config_item item;
	/* Returns what was started, or an ERR_PTR(). */
	void *(*start)(struct kblk_item *item, char *why);
	/*
	 * Calls kblk_item_stopped(), unless it refuses, which with @force it cannot. It may
	 * give an errno and a text either way.
	 */
	int (*stop)(struct kblk_item *item, bool force, char *why);
	struct key *keyring;
	/* Held through @start, @stop and each change of a setting. */
	struct mutex change_lock;
	/* For readers of what follows, and of text settings. Never held across a wait. */
	struct mutex lock;
	void *running;
	u64 run;
	char error[KBLK_ERROR_SIZE];
};

static inline struct kblk_item *to_kblk_item(struct config_item *item)
{
	return container_of(item, struct kblk_item, item);
}

extern const struct config_item_type kblk_exports_type;
extern const struct config_item_type kblk_attachments_type;

/* Releasing an item frees it, so it comes first in what embeds it. */
extern struct configfs_item_operations kblk_item_ops;
extern struct configfs_attribute kblk_attr_enable;
extern struct configfs_attribute kblk_attr_error;
extern struct configfs_attribute kblk_attr_keyring;
extern struct configfs_attribute kblk_attr_run;

/* Returns an ERR_PTR(), and frees @item, if it fails. */
struct config_item *kblk_item_init(struct kblk_item *item, const char *name,
				   const struct config_item_type *type);
void kblk_item_drop(struct config_group *group, struct config_item *item);

/* Afterwards no attribute looks at what was running. */
void kblk_item_stopped(struct kblk_item *item);

struct kblk_text_setting {
	const char *name;
	size_t size;
	/* Makes a new value take effect while the item is enabled, or refuses it. May be NULL. */
	int (*change)(void *running, const char *value, char *why);
};

struct kblk_number_setting {
	const char *name;
	u32 min;
	u32 max;
	/* Told of a new value while the item is enabled. If NULL, that is refused. */
	void (*changed)(void *running);
};

ssize_t kblk_show_text(struct config_item *item, const char *text, char *page);
void kblk_set_text(struct kblk_item *item, char *text, size_t size, const char *value);
ssize_t kblk_store_text(struct config_item *item, const struct kblk_text_setting *setting,
			char *text, const char *page, size_t len);
ssize_t kblk_store_with(struct config_item *item, const char *page, size_t len,
			int (*store)(struct kblk_item *item, const char *value, char *why));
ssize_t kblk_store_number(struct config_item *item, const struct kblk_number_setting *setting,
			  u32 *number, const char *page, size_t len);
ssize_t kblk_store_switch(struct config_item *item, const char *name, bool *on,
			  const char *page, size_t len);
ssize_t kblk_show_status(struct config_item *item,
			 int (*show)(void *running, char *page), char *page);

/* An attribute for @member, which is an expression in terms of "item". */
#define KBLK_TEXT_SETTING(name, member, change)					\
static char *name##_at(struct config_item *item)				\
{										\
	return member;								\
}										\
static ssize_t name##_show(struct config_item *item, char *page)		\
{										\
	return kblk_show_text(item, name##_at(item), page);			\
}										\
static ssize_t name##_store(struct config_item *item, const char *page,		\
			    size_t len)						\
{										\
	const struct kblk_text_setting setting = { #name, sizeof(member), change }; \
										\
	return kblk_store_text(item, &setting, name##_at(item), page, len);	\
}										\
CONFIGFS_ATTR(, name)

#define KBLK_NUMBER_SETTING(name, member, min, max, changed)			\
static u32 *name##_at(struct config_item *item)					\
{										\
	return &(member);							\
}										\
static ssize_t name##_show(struct config_item *item, char *page)		\
{										\
	return sprintf(page, "%u\n", READ_ONCE(*name##_at(item)));		\
}										\
static ssize_t name##_store(struct config_item *item, const char *page,		\
			    size_t len)						\
{										\
	const struct kblk_number_setting setting = { #name, min, max, changed }; \
										\
	return kblk_store_number(item, &setting, name##_at(item), page, len);	\
}										\
CONFIGFS_ATTR(, name)

/* Unlike a setting, it can be written while the item is starting or stopping. */
#define KBLK_SWITCH(name, member)						\
static bool *name##_at(struct config_item *item)				\
{										\
	return &(member);							\
}										\
static ssize_t name##_show(struct config_item *item, char *page)		\
{										\
	return sprintf(page, "%d\n", READ_ONCE(*name##_at(item)));		\
}										\
static ssize_t name##_store(struct config_item *item, const char *page,		\
			    size_t len)						\
{										\
	return kblk_store_switch(item, #name, name##_at(item), page, len);	\
}										\
CONFIGFS_ATTR(, name)

/* An attribute that print_NAME() fills in, and that is empty unless enabled. */
#define KBLK_STATUS(name)						\
static ssize_t name##_show(struct config_item *item, char *page)	\
{									\
	return kblk_show_status(item, print_##name, page);		\
}									\
CONFIGFS_ATTR_RO(, name)

#endif /* _KBLK_CONFIG_H */
