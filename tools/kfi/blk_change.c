// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* kfi blk set, evict, admit and rescan: changes to what is running. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "blk_address.h"
#include "blk_config.h"
#include "blk_list.h"
#include "blk_medium.h"
#include "blk_settings.h"
#include "cli.h"
#include "commands.h"
#include "record.h"

static const struct option set_options[] = {
	{ .name = "export", .has_arg = required_argument, .val = 'e' },
	{ .name = "disk", .has_arg = required_argument, .val = 'd' },
	{ .name = "add-listen", .has_arg = required_argument, .val = '+' },
	{ .name = "remove-listen", .has_arg = required_argument, .val = '-' },
	{ .name = "add-allow", .has_arg = required_argument, .val = '+' },
	{ .name = "remove-allow", .has_arg = required_argument, .val = '-' },
	{ .name = "add-path", .has_arg = required_argument, .val = '+' },
	{ .name = "remove-path", .has_arg = required_argument, .val = '-' },
	{ .name = "device", .has_arg = required_argument },
	{ .name = "give-up", .has_arg = required_argument },
	{ .name = "keepalive-ms", .has_arg = required_argument },
	{ .name = "tos", .has_arg = required_argument },
	{ .name = "keep-trying" },
	{}
};

/* @word is a host name, or one address. The list may have an address more than once. */
static int change_entry(struct json_object *list, const struct blk_setting *setting, bool add,
			const char *word)
{
	struct json_object *addresses = list_new(), *address;
	int at, status = addresses_resolve(addresses, word, setting->kind == BLK_SUBNETS);
	size_t before = json_object_array_length(list);

	list_for_each(address, addresses)
		while (!add && (at = addresses_find(list, json_object_get_string(address))) >= 0)
			json_object_array_del_idx(list, at, 1);
	if (add)
		addresses_merge(list, addresses);
	else if (!status && json_object_array_length(list) == before)
		status = fail("'%s' is not in %s; see 'kfi -j blk list'", word, setting->name);
	json_object_put(addresses);
	return status;
}

/* Changes the list that @request has for the setting, or else the one that @dir has. */
static int change_list(struct blk_request *request, const char *dir,
		       const struct blk_setting *setting, bool add, const char *typed)
{
	char *text = blk_read(dir, setting->name);
	struct json_object *list = words_split(record_text(request->values, setting->name, text));
	struct json_object *words = words_split(typed), *word;
	int status = json_object_array_length(words) ? 0 : fail_usage("an address is missing");

	list_for_each(word, words)
		status = status ?: change_entry(list, setting, add, json_object_get_string(word));
	free(text);
	text = words_join(list);
	blk_request_put(request, setting->name, text);
	free(text);
	json_object_put(words);
	json_object_put(list);
	return status;
}

static int take_change(struct blk_request *request, const char *dir, const struct option *option)
{
	const char *what = option->val ? strchr(option->name, '-') + 1 : option->name;
	char *name = blk_attribute_name(strcmp(what, "path") ? what : "addresses");
	const struct blk_setting *setting = blk_setting_named(name, request->side);

	free(name);
	if (!setting && option->has_arg)
		return fail_usage("--%s is not for %s", option->name,
				  request->side == BLK_EXPORT ? "an export" : "a disk");
	if (option->val)
		return change_list(request, dir, setting, option->val == '+', optarg);
	return blk_request_take_option(request, option->name, optarg);
}

static int take_changes(int argc, char **argv, struct blk_request *request, const char *dir)
{
	int result, index, status = 0;

	optind = 0;
	while (!status && (result = getopt_long(argc, argv, ":", set_options, &index)) != -1)
		if (result != 'e' && result != 'd')
			status = take_change(request, dir, &set_options[index]);
	if (!status && !json_object_object_length(request->values))
		return fail_usage("set needs an option that says what to change");
	/* With keys, an empty list would allow every address. */
	if (!status && record_get(request->values, "allow") &&
	    record_is(request->values, "allow", ""))
		return fail("that leaves no subnet in allow; add another, or unexport");
	return status;
}

/* The same name may now lead to a medium that has returned, so it is written in any case. */
static int set_device(struct blk_request *request, const char *dir)
{
	const char *device = record_text(request->values, "device", NULL);
	char *expected, *medium;
	int status;

	if (!device)
		return 0;
	expected = blk_read(dir, "medium");
	medium = blk_medium_of(device);
	if (*expected && strcmp(medium, expected))
		status = fail("%s is not the export's medium, '%s'", device, expected);
	else
		status = blk_write(dir, "device", device);
	free(medium);
	free(expected);
	return status;
}

/* Sets @dir to the directory of the one --export or --disk. */
static int find_subject(int argc, char **argv, char **dir)
{
	const char *name = NULL;
	int result, side = 0;

	while ((result = getopt_long(argc, argv, ":", set_options, NULL)) != -1) {
		if (result == '?' || result == ':')
			return fail_option(result, argv);
		if (result != 'e' && result != 'd')
			continue;
		if (name)
			return fail_usage("set takes one --export or one --disk");
		name = blk_trim(optarg);
		side = result;
	}
	if (!name || optind < argc)
		return fail_usage("set needs --export NAME or --disk DISK, and options");
	*dir = side == 'e' ? blk_find_export(name) : blk_find_disk(name);
	return *dir ? blk_prepare() : EXIT_FAILURE;
}

/* Releases the last three, and returns @status. */
static int finish_change(int status, struct blk_request *request, char *dir, int lock)
{
	if (!status)
		blk_print_json(dir);
	blk_request_free(request);
	close(lock);
	free(dir);
	return status;
}

int blk_set_main(int argc, char **argv)
{
	struct blk_request request;
	char *dir = NULL;
	int status = find_subject(argc, argv, &dir);
	int lock = status ? -1 : blk_lock(dir);

	if (lock < 0) {
		free(dir);
		return status ?: EXIT_FAILURE;
	}
	request = blk_request_new(blk_is_export(dir) ? BLK_EXPORT : BLK_DISK);
	status = take_changes(argc, argv, &request, dir);
	defer_signals();
	status = status ?: set_device(&request, dir);
	status = status ?: blk_request_apply(&request, dir);
	return finish_change(status, &request, dir, lock);
}

static int change_evicted(int argc, char **argv, bool evict)
{
	const struct blk_setting *evicted = blk_setting_named("evicted", BLK_EXPORT);
	struct blk_request request;
	int status = 0, lock;
	char *dir;

	if (argc < 3)
		return fail_usage("%s needs the name of an export, and a host", argv[0]);
	dir = blk_find_export(blk_trim(argv[1]));
	lock = !dir || blk_prepare() ? -1 : blk_lock(dir);
	if (lock < 0) {
		free(dir);
		return EXIT_FAILURE;
	}
	request = blk_request_new(BLK_EXPORT);
	for (int i = 2; i < argc; i++)
		status = status ?: change_list(&request, dir, evicted, evict, argv[i]);
	defer_signals();
	/* Also if it is the same list: the write returns when the hosts' I/O has finished. */
	status = status ?: blk_write(dir, "evicted", record_text(request.values, "evicted", ""));
	return finish_change(status, &request, dir, lock);
}

int blk_evict_main(int argc, char **argv)
{
	return change_evicted(argc, argv, true);
}

int blk_admit_main(int argc, char **argv)
{
	return change_evicted(argc, argv, false);
}

static int rescan(const char *dir)
{
	char *medium = blk_read(dir, "medium"), *expected = blk_read(dir, "device"), *device = NULL;
	int status = 0, lock = blk_lock(dir);

	if (lock < 0)
		status = EXIT_FAILURE;
	else if (*medium && blk_holds(dir, "state", "medium-gone"))
		blk_find_medium(medium, expected, &device);
	if (device)
		status = blk_write(dir, "device", device);
	if (lock >= 0)
		close(lock);
	free(device);
	free(expected);
	free(medium);
	return status;
}

int blk_rescan_main(int argc, char **argv)
{
	int status = 0;
	glob_t dirs;

	if (argc > 1)
		return fail_usage("unexpected argument '%s'", argv[1]);
	dirs = blk_dirs(BLK_EXPORTS);
	for (size_t i = 0; i < dirs.gl_pathc; i++)
		if (blk_holds(dirs.gl_pathv[i], "state", "medium-gone"))
			status |= rescan(dirs.gl_pathv[i]);
	globfree(&dirs);
	return status;
}
