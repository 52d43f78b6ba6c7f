// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A disk's number, and its parent device in sysfs, which tells udev and lsblk what it is.
 *
 * File systems name their own sysfs and procfs entries after the disk. So the number is free
 * again only when the last holder has let go of the gendisk, which may be long after a detach.
 */
#include <linux/ctype.h>
#include <linux/idr.h>
#include "host.h"

/* With udev's prefix and a partition's suffix, it still fits a file name. */
#define MAX_ID_LEN 240

static DEFINE_IDA(indexes);

static struct kblk_disk *to_kblk_disk(struct device *dev)
{
	return container_of(dev, struct kblk_disk, dev);
}

/* The target chose the serial, so this keeps only what is harmless in a file name. */
static ssize_t emit_name(char *page, const char *prefix, const char *text, int max_len)
{
	int len = sysfs_emit(page, "%s%s%.*s", prefix, *prefix && *text ? "_" : "", max_len, text);

	for (char *c = page; *c; c++)
		if (!isascii(*c) || !(isalnum(*c) || strchr("#+-.:=@", *c)))
			*c = '_';
	return len + sysfs_emit_at(page, len, "\n");
}

static ssize_t model_show(struct device *dev, struct device_attribute *attr, char *page)
{
	return sysfs_emit(page, "%s\n", to_kblk_disk(dev)->settings->name);
}

static ssize_t serial_show(struct device *dev, struct device_attribute *attr, char *page)
{
	struct kblk_disk *disk = to_kblk_disk(dev);

	if (!disk->target.info.serial[0])
		return model_show(dev, attr, page);
	return emit_name(page, "", disk->target.info.serial, KBLK_SERIAL_SIZE);
}

static ssize_t id_show(struct device *dev, struct device_attribute *attr, char *page)
{
	struct kblk_disk *disk = to_kblk_disk(dev);
	const char *name = disk->settings->name;

	return emit_name(page, name, disk->target.info.serial, MAX_ID_LEN - 1 - strlen(name));
}

static ssize_t address_show(struct device *dev, struct device_attribute *attr, char *page)
{
	return sysfs_emit(page, "%pISpc\n", &to_kblk_disk(dev)->first_address);
}

static DEVICE_ATTR_RO(model);
static DEVICE_ATTR_RO(serial);
static DEVICE_ATTR_RO(id);
static DEVICE_ATTR_RO(address);

static struct attribute *identity_attrs[] = {
	&dev_attr_model.attr, &dev_attr_serial.attr, &dev_attr_id.attr, &dev_attr_address.attr,
	NULL
};
ATTRIBUTE_GROUPS(identity);

static void kblk_disk_release(struct device *dev)
{
	struct kblk_disk *disk = to_kblk_disk(dev);

	ida_free(&indexes, disk->index);
	kfree(disk);
}

struct class kblk_class = {
	.name = "kfi_blk",
	.dev_groups = identity_groups,
	.dev_release = kblk_disk_release,
};

/* Returns NULL if memory is short. Release it with put_device(). */
struct kblk_disk *kblk_disk_alloc(void)
{
	struct kblk_disk *disk = kzalloc(sizeof(*disk), GFP_KERNEL);

	if (!disk)
		return NULL;
	disk->index = ida_alloc(&indexes, GFP_KERNEL);
	if (disk->index < 0) {
		kfree(disk);
		return NULL;
	}
	device_initialize(&disk->dev);
	disk->dev.class = &kblk_class;
	return disk;
}

/* Once a target has described the disk. Its serial does not change afterwards. */
int kblk_identity_add(struct kblk_disk *disk)
{
	int ret;

	if (device_is_registered(&disk->dev))
		return 0;
	ret = dev_set_name(&disk->dev, "attachment%d", disk->index);
	if (ret)
		return ret;
	return device_add(&disk->dev);
}
