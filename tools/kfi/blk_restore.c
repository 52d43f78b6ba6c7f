// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * kfi blk restore. The kernel waits for addresses, links and targets that are not there yet.
 * What this command waits for, if asked to, is a backing device or a host name.
 */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "blk_address.h"
#include "blk_config.h"
#include "blk_create.h"
#include "blk_file.h"
#include "blk_medium.h"
#include "cli.h"
#include "commands.h"
#include "record.h"

#define RETRY_SECONDS 1

struct entry {
	enum blk_side side;
	/* With the names of its members made regular; NULL if it is no object. */
	struct json_object *members;
	struct subject subject;
	int status;
};

struct restore {
	const char *path;
	struct entry *entries;
	size_t count;
	/* The directories that entries have made or found, as a list. Each stands for one. */
	struct json_object *claimed;
};

/* Returns a new object. A member that is given twice is null in it. */
static struct json_object *regular_members(struct json_object *object)
{
	struct json_object *members;

	if (!json_object_is_type(object, json_type_object))
		return NULL;
	members = record_new();
	json_object_object_foreach(object, typed, value) {
		char *name = blk_attribute_name(typed);
		bool repeated = json_object_object_get_ex(members, name, NULL);

		json_object_object_add(members, name, repeated ? NULL : json_object_get(value));
		free(name);
	}
	return members;
}

static int take_value(struct blk_request *request, const char *name, struct json_object *value)
{
	const struct blk_setting *setting = blk_setting_named(name, request->side);
	const char *text = json_object_get_string(value);

	if (!value)
		return fail("%s is null, or is given twice", name);
	if (json_object_is_type(value, json_type_object) ||
	    json_object_is_type(value, json_type_array))
		return fail("%s takes one value here, not %s", name, text);
	if (json_object_is_type(value, json_type_string) &&
	    strlen(text) != (size_t)json_object_get_string_len(value))
		return fail("%s has a NUL character", name);
	if (!strcmp(name, "name"))
		return 0;
	return setting ? blk_request_set(request, setting, text) :
			 blk_request_add_key(request, text);
}

static int take_member(struct blk_request *request, const char *name, struct json_object *value)
{
	const struct blk_setting *setting = blk_setting_named(name, request->side);
	bool keys = !strcmp(name, "key") || !strcmp(name, "keys");
	bool list = setting && (setting->kind == BLK_ADDRESSES || setting->kind == BLK_SUBNETS);
	int status = 0;

	if (!setting && !keys && strcmp(name, "name"))
		return fail("there is no setting '%s'", name);
	if (!(list || keys) || !json_object_is_type(value, json_type_array))
		return take_value(request, name, value);
	/* Even without one: an export whose keys were all withdrawn must not come back open. */
	if (keys && request->side == BLK_EXPORT)
		blk_request_put(request, "authenticate", "1");
	if (list)
		blk_request_put(request, name, "");
	for (size_t i = 0; i < json_object_array_length(value); i++)
		status = status ?: take_value(request, name, json_object_array_get_idx(value, i));
	return status;
}

/* A drive may have another name after a reboot, and another drive its old one. */
static int find_device(struct blk_request *request)
{
	const char *device = record_text(request->values, "device", "");
	const char *medium = record_text(request->values, "medium", "");
	char *found;
	int count;

	if (!*device)
		return fail("device is missing");
	if (!*medium) {
		if (!access(device, F_OK))
			return 0;
		fail("'%s' does not exist", device);
		return EXIT_LATER;
	}
	count = blk_find_medium(medium, device, &found);
	if (count > 1)
		return fail("%s is not medium '%s', and %d other devices are; name one of them",
			    device, medium, count);
	if (!count) {
		fail("neither %s nor any other device is medium '%s'; %s", device, medium,
		     "to export another, remove \"medium\" from the entry");
		return EXIT_LATER;
	}
	blk_request_put(request, "device", found);
	free(found);
	return 0;
}

/* A host that was evicted after the file was saved stays so. */
static void keep_evictions(struct blk_request *request, const char *dir)
{
	char *text = blk_read(dir, "evicted");
	struct json_object *list = words_split(text);
	struct json_object *saved = words_split(record_text(request->values, "evicted", ""));

	addresses_merge(list, saved);
	free(text);
	text = words_join(list);
	blk_request_put(request, "evicted", text);
	free(text);
	json_object_put(saved);
	json_object_put(list);
}

static int update_export(struct blk_request *request, const char *dir)
{
	const char *device = record_text(request->values, "device", "");
	const char *medium = record_text(request->values, "medium", "");
	int status = 0;

	keep_evictions(request, dir);
	if (*medium && blk_holds(dir, "medium", medium)) {
		if (blk_holds(dir, "state", "medium-gone"))
			status = blk_write(dir, "device", device);
		json_object_object_del(request->values, "device");
	} else if (!blk_holds(dir, "device", device)) {
		return fail("an export of that name has another device; unexport it first");
	}
	return status ?: blk_request_apply(request, dir);
}

/* For an export or attachment that exists. */
static int update(struct blk_request *request, const char *dir)
{
	int status, lock = blk_lock(dir);

	if (lock < 0)
		return EXIT_FAILURE;
	if (request->side == BLK_EXPORT)
		status = update_export(request, dir);
	else
		status = blk_request_apply(request, dir);
	close(lock);
	return status;
}

static bool is_claimed(const struct restore *restore, const char *dir)
{
	struct json_object *claim;

	list_for_each(claim, restore->claimed)
		if (!strcmp(json_object_get_string(claim), dir))
			return true;
	return false;
}

/* Sets @dir to a new string, unless there is no such export. */
static int restore_export(struct restore *restore, const char *name, struct blk_request *request,
			  char **dir)
{
	int status = find_device(request);

	if (status)
		return status;
	*dir = blk_export_dir(name);
	if (*dir && is_claimed(restore, *dir))
		return fail("an earlier entry has the same name");
	if (*dir && blk_is_set(*dir, "enable"))
		return update(request, *dir);
	free(*dir);
	*dir = blk_create_export(name, request);
	return *dir ? 0 : EXIT_FAILURE;
}

static bool shares_an_address(const struct blk_request *request, const char *dir)
{
	struct json_object *wanted = words_split(record_text(request->values, "addresses", ""));
	char *text = blk_read(dir, "addresses");
	struct json_object *present = words_split(text), *word;
	bool shares = false;

	list_for_each(word, wanted)
		shares |= addresses_find(present, json_object_get_string(word)) >= 0;
	json_object_put(present);
	json_object_put(wanted);
	free(text);
	return shares;
}

static int restore_attachment(struct restore *restore, const char *name,
			      struct blk_request *request, char **dir)
{
	glob_t dirs = blk_dirs(BLK_ATTACHMENTS);

	for (size_t i = 0; i < dirs.gl_pathc && !*dir; i++) {
		const char *other = dirs.gl_pathv[i];

		if (blk_holds(other, "name", name) && blk_is_set(other, "enable") &&
		    !is_claimed(restore, other) && shares_an_address(request, other))
			*dir = must(strdup(other));
	}
	globfree(&dirs);
	if (*dir)
		return update(request, *dir);
	*dir = blk_create_attachment(name, request);
	return *dir ? 0 : EXIT_FAILURE;
}

/* Adds its directory to @done, if it has one now. */
static int restore_entry(struct restore *restore, struct entry *entry, struct json_object *done)
{
	char *copy, *name, *dir = NULL;
	struct blk_request request;
	int status = 0, lock;

	if (!entry->members)
		return fail("it is not a JSON object");
	if (!record_get(entry->members, "name"))
		return fail("name is missing");
	copy = must(strdup(record_text(entry->members, "name", "")));
	name = blk_trim(copy);
	request = blk_request_new(entry->side);
	blk_request_put(&request, "keep_trying", "1");
	json_object_object_foreach(entry->members, member, value)
		status = status ?: take_member(&request, member, value);

	/* Two commands that restore at once would both attach the disk. */
	lock = status ? -1 : blk_lock(entry->side == BLK_EXPORT ? BLK_EXPORTS : BLK_ATTACHMENTS);
	if (lock < 0)
		status = status ?: EXIT_FAILURE;
	else if (entry->side == BLK_EXPORT)
		status = restore_export(restore, name, &request, &dir);
	else
		status = restore_attachment(restore, name, &request, &dir);
	if (lock >= 0)
		close(lock);
	if (dir)
		json_object_array_add(restore->claimed, must(json_object_new_string(dir)));
	if (!status)
		json_object_array_add(done, must(json_object_new_string(dir)));
	blk_request_free(&request);
	free(dir);
	free(copy);
	return status;
}

/* Returns how many entries are worth another round. */
static size_t restore_round(struct restore *restore)
{
	struct json_object *done = list_new();
	size_t later = 0;

	for (size_t i = 0; i < restore->count && !interrupted(); i++) {
		struct entry *entry = &restore->entries[i];

		if (entry->status != EXIT_LATER)
			continue;
		fail_about(&entry->subject);
		entry->status = restore_entry(restore, entry, done);
		fail_about(NULL);
		later += entry->status == EXIT_LATER;
	}
	blk_report_waiting(done);
	json_object_put(done);
	return later;
}

static void add_entries(struct restore *restore, struct json_object *list, enum blk_side side)
{
	size_t count = list ? json_object_array_length(list) : 0;

	restore->entries = must(reallocarray(restore->entries, restore->count + count + 1,
					     sizeof(*restore->entries)));
	for (size_t i = 0; i < count; i++) {
		struct json_object *members = regular_members(json_object_array_get_idx(list, i));

		restore->entries[restore->count++] = (struct entry){
			.side = side,
			.members = members,
			.subject.name = format_text("%s, %s %zu ('%.64s')", restore->path,
						    side == BLK_EXPORT ? "export" : "attachment",
						    i + 1, record_text(members, "name", "")),
			.status = EXIT_LATER,
		};
	}
}

static int check_document(const char *path, struct json_object *document)
{
	if (!record_get(document, "version"))
		return fail("%s has no \"version\": %d", path, BLK_FILE_VERSION);
	if (record_number(document, "version") != BLK_FILE_VERSION)
		return fail("%s has version %s, and this kfi reads version %d", path,
			    record_text(document, "version", ""), BLK_FILE_VERSION);
	json_object_object_foreach(document, name, value) {
		if (!strcmp(name, "version"))
			continue;
		if (strcmp(name, "exports") && strcmp(name, "attachments"))
			return fail("%s: '%s' is not version, exports or attachments", path, name);
		if (!json_object_is_type(value, json_type_array))
			return fail("%s: %s must be a list", path, name);
	}
	return 0;
}

static int read_entries(struct restore *restore, unsigned int sides)
{
	struct json_object *file = blk_file_read(restore->path), *document = regular_members(file);
	int status = file ? check_document(restore->path, document) : EXIT_FAILURE;

	if (!status && (sides & BLK_EXPORT))
		add_entries(restore, record_get(document, "exports"), BLK_EXPORT);
	if (!status && (sides & BLK_DISK))
		add_entries(restore, record_get(document, "attachments"), BLK_DISK);
	json_object_put(document);
	json_object_put(file);
	return status;
}

static int restore_all(struct restore *restore, bool wait)
{
	int status = blk_prepare();

	defer_signals();
	while (!status && restore_round(restore) && wait && !interrupted())
		sleep(RETRY_SECONDS);
	for (size_t i = 0; i < restore->count; i++)
		if (restore->entries[i].status)
			status = EXIT_FAILURE;
	return status;
}

int blk_restore_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "exports", no_argument, NULL, LONG_OPTION | BLK_EXPORT },
		{ "attachments", no_argument, NULL, LONG_OPTION | BLK_DISK },
		{ "wait", no_argument, NULL, LONG_OPTION },
		{}
	};
	struct restore restore = {};
	unsigned int sides = 0;
	bool wait = false;
	int status;

	while ((status = getopt_long(argc, argv, ":", options, NULL)) != -1) {
		if (status < LONG_OPTION)
			return fail_option(status, argv);
		wait |= status == LONG_OPTION;
		sides |= status & ~LONG_OPTION;
	}
	if (argc - optind > 1)
		return fail_usage("restore takes one file");
	/* Nothing has been saved on this machine. */
	if (optind == argc && access(BLK_FILE, F_OK) && errno == ENOENT)
		return 0;
	restore.path = argv[optind] ?: BLK_FILE;
	restore.claimed = list_new();
	status = read_entries(&restore, sides ?: BLK_EXPORT | BLK_DISK);
	if (!status && restore.count)
		status = restore_all(&restore, wait);
	for (size_t i = 0; i < restore.count; i++) {
		json_object_put(restore.entries[i].members);
		free(restore.entries[i].subject.name);
		free(restore.entries[i].subject.said);
	}
	free(restore.entries);
	json_object_put(restore.claimed);
	return status ?: json_wanted ? blk_list_main(1, argv) : 0;
}
