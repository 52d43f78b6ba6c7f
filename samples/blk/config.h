/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A configfs directory that is filled in and then enabled. */
#ifndef _KBLK_CONFIG_H
#define _KBLK_CONFIG_H

#include "blk.h"

struct kblk_item {
	struct config_item item;
	/* Returns what was started, or an ERR_PTR() and perhaps a text in @error. */
	void *(*start)(struct kblk_item *item);
	/*
	 * Clears @running, unless it refuses, which with @force it cannot. It may
	 * give an errno and a text in @error either way.
	 */
	int (*stop)(struct kblk_item *item, bool force);
	struct key *keyring;
	/* Held through @start and @stop, so @stop may drop @lock while it waits. */
	struct mutex enable_lock;
	/* Guards what follows, and the settings that the item is embedded with. */
	struct mutex lock;
	void *running;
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

/* Returns an ERR_PTR(), and frees @item, if it fails. */
struct config_item *kblk_item_init(struct kblk_item *item, const char *name,
				   const struct config_item_type *type);
void kblk_item_drop(struct config_group *group, struct config_item *item);

ssize_t kblk_show_text(struct config_item *item, const char *text, char *page);
ssize_t kblk_store_text(struct config_item *item, const char *name, char *text,
			size_t size, const char *page, size_t len);
ssize_t kblk_store_with(struct config_item *item, const char *page, size_t len,
			int (*store)(struct kblk_item *item, const char *value));
ssize_t kblk_store_number(struct config_item *item, const char *name, u32 *number,
			  u32 min, u32 max, const char *page, size_t len);
ssize_t kblk_store_switch(struct config_item *item, const char *name, bool *on,
			  const char *page, size_t len);
ssize_t kblk_show_status(struct config_item *item,
			 int (*show)(void *running, char *page), char *page);

/* An attribute for @member, which is an expression in terms of "item". */
#define KBLK_TEXT_SETTING(name, member)						\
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
	return kblk_store_text(item, #name, name##_at(item), sizeof(member),	\
			       page, len);					\
}										\
CONFIGFS_ATTR(, name)

#define KBLK_NUMBER_SETTING(name, member, min, max)				\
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
	return kblk_store_number(item, #name, name##_at(item), min, max,	\
				 page, len);					\
}										\
CONFIGFS_ATTR(, name)

/* Unlike a setting, it may change while the item is enabled. */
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
