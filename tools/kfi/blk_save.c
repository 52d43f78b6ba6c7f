// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* kfi blk save. */
#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blk_address.h"
#include "blk_config.h"
#include "blk_file.h"
#include "blk_list.h"
#include "blk_settings.h"
#include "cli.h"
#include "commands.h"
#include "jsonout.h"
#include "keyring.h"
#include "record.h"

/* Set after one line with the cause. Such an entry could not be restored. */
static bool key_is_lost;

/* Not json_text(), so that a path comes back byte for byte. */
static struct json_object *exact_text(const char *text)
{
	return must(json_object_new_string(text));
}

/* NULL for what is not set. */
static struct json_object *saved_value(enum blk_kind kind, const char *text)
{
	switch (kind) {
	case BLK_ADDRESSES:
	case BLK_SUBNETS:
		return words_split(text);
	case BLK_SWITCH:
		return must(json_object_new_boolean(!strcmp(text, "1")));
	case BLK_COUNT ... BLK_MILLISECONDS:
		if (isdigit((unsigned char)*text))
			return must(json_object_new_int64(atoll(text)));
		break;
	default:
		break;
	}
	return *text ? exact_text(text) : NULL;
}

static struct json_object *new_entry(const char *dir, const char *name, enum blk_side side)
{
	struct json_object *entry = record_new(), *value;

	json_object_object_add(entry, "name", exact_text(name));
	for (const struct blk_setting *setting = blk_settings; setting->name; setting++) {
		char *text = setting->sides & side ? blk_read(dir, setting->name) : NULL;

		value = text ? saved_value(setting->kind, text) : NULL;
		if (value)
			json_object_object_add(entry, setting->name, value);
		free(text);
	}
	return entry;
}

static struct json_object *key_file(const char *name, struct json_object *serial)
{
	char *file = keyring_file_of(serial);
	struct json_object *value = file ? exact_text(file) : NULL;

	if (!file && !key_is_lost)
		fail("nothing was saved: the file of key '%s' is gone or unknown; %s", name,
		     "load the key again from a file that stays");
	key_is_lost |= !file;
	free(file);
	return value;
}

/* Left in, it would also name whatever device the file is later edited to have. */
static bool serial_was_detected(struct json_object *entry)
{
	const char *medium = record_text(entry, "medium", "");
	const char *serial = record_text(entry, "serial", "");
	size_t len = strlen(serial);

	return !strncmp(medium, serial, len) && (!medium[len] || medium[len] == '@');
}

static struct json_object *describe_export(const char *dir)
{
	struct json_object *entry = new_entry(dir, strrchr(dir, '/') + 1, BLK_EXPORT);
	struct json_object *keys, *files;

	if (serial_was_detected(entry))
		json_object_object_del(entry, "serial");
	if (!blk_is_set(dir, "authenticate"))
		return entry;
	keys = keyring_list(dir);
	files = list_new();
	json_object_object_foreach(keys, name, serial)
		json_object_array_add(files, key_file(name, serial));
	json_object_object_add(entry, "keys", files);
	json_object_put(keys);
	return entry;
}

static struct json_object *describe_attachment(const char *dir)
{
	char *name = blk_read(dir, "name"), *key = blk_read(dir, "key");
	struct json_object *entry = new_entry(dir, name, BLK_DISK), *keys = keyring_list(dir);

	if (*key)
		json_object_object_add(entry, "key", key_file(key, record_get(keys, key)));
	json_object_put(keys);
	free(key);
	free(name);
	return entry;
}

/* Names in /dev itself are given out in the order in which devices appear. */
static bool is_kernel_name(const char *device)
{
	return !strncmp(device, "/dev/", strlen("/dev/")) && !strchr(device + strlen("/dev/"), '/');
}

static struct json_object *saved_export(const char *dir)
{
	struct json_object *entry = blk_read_whole(dir, describe_export);
	const char *device = record_text(entry, "device", "");

	if (!record_get(entry, "medium") && is_kernel_name(device))
		fail("%s has no serial number, so export '%s' gets whatever has that name %s",
		     device, record_text(entry, "name", ""), "when it is restored");
	return entry;
}

static struct json_object *saved_attachment(const char *dir)
{
	return blk_read_whole(dir, describe_attachment);
}

int blk_save_main(int argc, char **argv)
{
	int status = getopt_long(argc, argv, ":", (const struct option[]){ {} }, NULL);
	const char *path = argv[optind] ?: BLK_FILE;
	struct json_object *document;

	if (status != -1)
		return fail_option(status, argv);
	if (argc - optind > 1)
		return fail_usage("save takes one file");
	if (geteuid())
		return fail("only root can save");
	/* Unless configfs is mounted, there would seem to be nothing to save. */
	if (!access("/sys/module/kfi_blk", F_OK) && blk_prepare())
		return EXIT_FAILURE;
	defer_signals();
	if (optind == argc)
		mkdir(BLK_FILE_DIR, 0755);

	document = record_new();
	json_object_object_add(document, "version", must(json_object_new_int(BLK_FILE_VERSION)));
	json_object_object_add(document, "exports", blk_records(BLK_EXPORTS, saved_export));
	json_object_object_add(document, "attachments",
			       blk_records(BLK_ATTACHMENTS, saved_attachment));
	status = key_is_lost ? EXIT_FAILURE : blk_file_write(path, document);
	json_object_put(document);
	if (!status && json_wanted) {
		document = record_new();
		json_object_object_add(document, "file", json_text(path));
		json_print(document);
	}
	return status;
}
