// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "blk_config.h"
#include "blk_create.h"
#include "blk_list.h"
#include "blk_medium.h"
#include "cli.h"
#include "record.h"

#define FIRST_ATTEMPT_SECONDS	10
#define POLL_MICROSECONDS	50000

/* Fills in a new directory and enables it; or else removes it, and frees @dir. */
static char *enable(char *dir, const struct blk_request *request)
{
	int status = blk_request_apply(request, dir);

	if (!status && !interrupted())
		status = blk_write(dir, "enable", "1");
	if (!status && !interrupted())
		return dir;
	if (!status)
		fail("interrupted");
	blk_remove(dir, request->side == BLK_DISK);
	free(dir);
	return NULL;
}

/* Frees @text. */
static void put_default(struct blk_request *request, const char *name, char *text)
{
	if (!record_get(request->values, name))
		blk_request_put(request, name, text);
	free(text);
}

char *blk_create_export(const char *name, struct blk_request *request)
{
	const char *device = record_text(request->values, "device", "");
	char *dir = blk_export_dir(name);

	put_default(request, "serial", blk_serial_of(device));
	put_default(request, "medium", blk_medium_of(device));
	put_default(request, "boot_id", blk_read("/proc/sys/kernel/random", "boot_id"));
	if (dir && !mkdir(dir, 0755))
		return enable(dir, request);
	if (!dir || errno == EINVAL || errno == ENAMETOOLONG)
		fail("a name is 1 to 63 letters, digits and . _ - : %s",
		     "and begins with a letter or digit");
	else if (errno == EEXIST)
		fail("export '%s' exists already; unexport it, or choose another name", name);
	else
		fail("cannot make %s: %m", dir);
	free(dir);
	return NULL;
}

char *blk_create_attachment(const char *name, struct blk_request *request)
{
	blk_request_put(request, "name", name);
	for (unsigned int number = 0;; number++) {
		char *dir = format_text(BLK_ATTACHMENTS "/%u", number);
		int err = mkdir(dir, 0755) ? errno : 0;

		if (!err)
			return enable(dir, request);
		if (err != EEXIST)
			fail("cannot make %s: %s", dir, strerror(err));
		free(dir);
		if (err != EEXIST)
			return NULL;
	}
}

/* Whether a path has yet to make its first attempt, or the disk is just being added. */
static bool is_starting(struct json_object *disk)
{
	struct json_object *path;

	if (!disk)
		return false;
	list_for_each(path, record_get(disk, "paths"))
		if (record_is(path, "state", "up") ? record_is(disk, "state", "connecting") :
						     !record_get(path, "error"))
			return true;
	return false;
}

static void report_errors(struct json_object *record, const char *what, const char *member)
{
	struct json_object *address;

	if (!record)
		return;
	list_for_each(address, record_get(record, member))
		if (record_get(address, "error"))
			fail("%s '%s' keeps trying: %s", what, record_text(record, "name", ""),
			     record_text(address, "error", ""));
	json_object_put(record);
}

static struct json_object *await_start(const char *dir, time_t deadline)
{
	struct json_object *disk;

	while (is_starting(disk = blk_attachment_record(dir)) && time(NULL) < deadline &&
	       !interrupted()) {
		json_object_put(disk);
		usleep(POLL_MICROSECONDS);
	}
	return disk;
}

void blk_report_waiting(struct json_object *dirs)
{
	time_t deadline = time(NULL) + FIRST_ATTEMPT_SECONDS;
	struct json_object *entry;

	list_for_each(entry, dirs) {
		const char *dir = json_object_get_string(entry);

		if (blk_is_export(dir))
			report_errors(blk_export_record(dir), "export", "listeners");
		else
			report_errors(await_start(dir, deadline), "disk", "paths");
	}
}
