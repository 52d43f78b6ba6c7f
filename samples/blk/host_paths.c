// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The set of a disk's paths, which the operator may change while it carries I/O. */
#include <linux/slab.h>
#include "host.h"

static struct kblk_path *find_path(struct kblk_disk *disk, const struct kblk_address *address)
{
	struct kblk_path *path;

	kblk_for_each_path(path, disk)
		if (path->active && !memcmp(&path->route.address, address, sizeof(*address)))
			return path;
	return NULL;
}

/* Returns the path, whose work is under way, or an ERR_PTR(). */
static struct kblk_path *add_path(struct kblk_disk *disk, const struct kblk_address *address,
				  char *why)
{
	unsigned int slot = 0;
	struct kblk_path *path;
	int ret;

	while (slot < KBLK_MAX_PATHS && disk->paths[slot].active)
		slot++;
	if (slot == KBLK_MAX_PATHS)
		return ERR_PTR(kblk_explain(why, -E2BIG, "the disk has %d paths; remove one first",
					    KBLK_MAX_PATHS));
	path = &disk->paths[slot];
	path->route = (struct kblk_route){ .address = *address, .net = disk->net };
	ret = kblk_route_open(&path->route, disk->settings->provider, &disk->near, false, why);
	if (ret) {
		kblk_route_close(&path->route);
		return ERR_PTR(ret);
	}

	spin_lock_irq(&disk->lock);
	if (!disk->path_count)
		disk->first_address = address->addr;
	WRITE_ONCE(disk->path_count, max(disk->path_count, slot + 1));
	WRITE_ONCE(path->active, true);
	path->on_trial = !READ_ONCE(disk->settings->keep_trying);
	path->trial_error = 0;
	path->faulty = false;
	path->connects = 0;
	path->error[0] = '\0';
	strscpy(path->nic, "-", sizeof(path->nic));
	kblk_path_wake(path);
	spin_unlock_irq(&disk->lock);
	return path;
}

/* Its requests go by the other paths, after a fence. */
static void remove_path(struct kblk_path *path)
{
	spin_lock_irq(&path->disk->lock);
	WRITE_ONCE(path->active, false);
	spin_unlock_irq(&path->disk->lock);
	wake_up_all(&path->disk->wait);
	kblk_path_stop(path);
	kblk_route_close(&path->route);
}

static int await_trial(struct kblk_path *path, char *why)
{
	struct kblk_disk *disk = path->disk;
	int ret;

	if (wait_event_interruptible(disk->wait,
				     !READ_ONCE(path->on_trial) || READ_ONCE(path->trial_error)))
		return kblk_explain(why, -EINTR, "interrupted while connecting to %pISpc",
				    &path->route.address.addr);
	spin_lock_irq(&disk->lock);
	ret = path->trial_error;
	if (ret)
		strscpy(why, path->error, KBLK_ERROR_SIZE);
	spin_unlock_irq(&disk->lock);
	return ret;
}

/* They connect side by side. If one fails, none is added. */
static int add_paths(struct kblk_disk *disk, const struct kblk_addresses *list, char *why)
{
	struct kblk_path *added[KBLK_MAX_PATHS], *path;
	unsigned int count = 0, i;
	int ret = 0;

	for (i = 0; !ret && i < list->count; i++) {
		if (find_path(disk, &list->at[i]))
			continue;
		path = add_path(disk, &list->at[i], why);
		ret = PTR_ERR_OR_ZERO(path);
		if (!ret)
			added[count++] = path;
	}
	for (i = 0; !ret && i < count; i++)
		ret = await_trial(added[i], why);
	for (i = 0; ret && i < count; i++)
		remove_path(added[i]);
	return ret;
}

/* Gives the disk the paths in @text, and no others. On an error, they stay as they were. */
int kblk_set_paths(void *running, const char *text, char *why)
{
	struct kblk_addresses *list = kblk_parse_addresses(text, true, why);
	struct kblk_disk *disk = running;
	struct kblk_path *path;
	int ret;

	if (IS_ERR(list))
		return PTR_ERR(list);
	ret = add_paths(disk, list, why);
	kblk_for_each_path(path, disk)
		if (!ret && path->active && !kblk_has_address(list, &path->route.address))
			remove_path(path);
	kfree(list);
	return ret;
}

/* The paths' works apply the change. If they must connect anew, no request fails for that. */
void kblk_link_settings_changed(void *running)
{
	struct kblk_disk *disk = running;
	struct kblk_path *path;

	spin_lock_irq(&disk->lock);
	disk->grace_until = jiffies + KBLK_CHANGE_GRACE;
	kblk_for_each_path(path, disk)
		if (kblk_live_link(path))
			kblk_path_wake(path);
	spin_unlock_irq(&disk->lock);
}

/* Closes every link for good, and fails outstanding requests. May be repeated. */
void kblk_stop_paths(struct kblk_disk *disk)
{
	struct kblk_path *path;

	spin_lock_irq(&disk->lock);
	WRITE_ONCE(disk->stopping, true);
	spin_unlock_irq(&disk->lock);
	wake_up_all(&disk->wait);
	kblk_for_each_path(path, disk)
		kblk_path_stop(path);
	kblk_state_stop(disk);
}

void kblk_free_paths(struct kblk_disk *disk)
{
	struct kblk_path *path;

	kblk_for_each_path(path, disk)
		if (path->active)
			remove_path(path);
}
