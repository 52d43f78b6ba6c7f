// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "blk_config.h"
#include "blk_medium.h"
#include "cli.h"

/* As a new string. For what is no block device, that directory does not exist. */
static char *sysfs_dir(const char *device)
{
	struct stat status;

	if (stat(device, &status) || !S_ISBLK(status.st_mode))
		status.st_rdev = 0;
	return format_text("/sys/dev/block/%u:%u", major(status.st_rdev), minor(status.st_rdev));
}

char *blk_serial_of(const char *device)
{
	static const char *const places[] = {
		"wwid", "device/wwid", "serial", "dm/uuid", "md/uuid",
		"../wwid", "../device/wwid", "../serial", "../md/uuid",
	};
	char *dir = sysfs_dir(device), *serial = must(strdup(""));
	/* The serial of a drive for removable media names none of them. */
	bool removable = blk_is_set(dir, "removable") || blk_is_set(dir, "../removable");

	for (size_t i = 0; i < ARRAY_SIZE(places) && !removable && !*serial; i++) {
		free(serial);
		serial = blk_read(dir, places[i]);
	}
	free(dir);
	return serial;
}

char *blk_medium_of(const char *device)
{
	char *dir = sysfs_dir(device), *start = blk_read(dir, "start");
	char *serial = blk_serial_of(device);
	char *medium = format_text(*serial && *start ? "%s@%s" : "%s", serial, start);

	free(serial);
	free(start);
	free(dir);
	return medium;
}

static bool has_medium(const char *device, const char *medium)
{
	char *own = blk_medium_of(device);
	bool same = !strcmp(own, medium);

	free(own);
	return same;
}

int blk_find_medium(const char *medium, const char *expected, char **found)
{
	int count = 0;
	glob_t all;

	*found = has_medium(expected, medium) ? must(strdup(expected)) : NULL;
	if (*found)
		return 1;
	all = blk_dirs("/sys/class/block");
	for (size_t i = 0; i < all.gl_pathc; i++) {
		char *device = format_text("/dev%s", strrchr(all.gl_pathv[i], '/'));

		/* A disk that is attached from here shows its export's serial. */
		if (!strstr(device, "/kfiblk") && has_medium(device, medium)) {
			free(*found);
			*found = ++count == 1 ? must(strdup(device)) : NULL;
		}
		free(device);
	}
	globfree(&all);
	return count;
}
