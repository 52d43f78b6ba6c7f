// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* kfi blk: the commands that make and remove exports and attachments. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "blk_config.h"
#include "blk_create.h"
#include "blk_list.h"
#include "cli.h"
#include "commands.h"
#include "jsonout.h"
#include "record.h"

static const struct option export_options[] = {
	{ .name = "listen", .has_arg = required_argument },
	{ .name = "allow", .has_arg = required_argument },
	{ .name = "key", .has_arg = required_argument },
	{ .name = "tls" },
	{ .name = "read-only" },
	{ .name = "isolate" },
	{ .name = "insecure" },
	{ .name = "keep-trying" },
	{ .name = "provider", .has_arg = required_argument },
	{ .name = "serial", .has_arg = required_argument },
	{ .name = "max-connections", .has_arg = required_argument },
	{ .name = "max-memory", .has_arg = required_argument },
	{ .name = "window", .has_arg = required_argument },
	{ .name = "keepalive-ms", .has_arg = required_argument },
	{ .name = "tos", .has_arg = required_argument },
	{}
};

static const struct option attach_options[] = {
	{ .name = "key", .has_arg = required_argument },
	{ .name = "tls" },
	{ .name = "forwarded" },
	{ .name = "read-only" },
	{ .name = "keep-trying" },
	{ .name = "provider", .has_arg = required_argument },
	{ .name = "give-up", .has_arg = required_argument },
	{ .name = "near", .has_arg = required_argument },
	{ .name = "queues", .has_arg = required_argument },
	{ .name = "poll-queues", .has_arg = required_argument },
	{ .name = "depth", .has_arg = required_argument },
	{ .name = "window", .has_arg = required_argument },
	{ .name = "inline-size", .has_arg = required_argument },
	{ .name = "keepalive-ms", .has_arg = required_argument },
	{ .name = "tos", .has_arg = required_argument },
	{}
};

static const struct option no_options[] = { {} };

static int with_options(int argc, char **argv, const struct option *options, enum blk_side side,
			int (*run)(int count, char **words, struct blk_request *request))
{
	struct blk_request request = blk_request_new(side);
	int result, index, status = 0;

	while (!status && (result = getopt_long(argc, argv, ":", options, &index)) != -1)
		status = result ? fail_option(result, argv) :
				  blk_request_take_option(&request, options[index].name, optarg);
	if (!status && record_get(request.values, "tls") && !request.key_count)
		status = fail_usage("--tls needs --key FILE");
	status = status ?: run(argc - optind, argv + optind, &request);
	blk_request_free(&request);
	return status;
}

static int prepare(void)
{
	int status = blk_prepare();

	defer_signals();
	return status;
}

/* Frees @dir, which may be NULL. */
static int report_created(char *dir, const struct blk_request *request)
{
	struct json_object *dirs;

	if (!dir)
		return EXIT_FAILURE;
	if (request->side == BLK_EXPORT || record_get(request->values, "keep_trying")) {
		dirs = list_new();
		json_object_array_add(dirs, json_text(dir));
		blk_report_waiting(dirs);
		json_object_put(dirs);
	}
	if (!json_wanted && request->side == BLK_DISK) {
		char *disk = blk_read(dir, "disk");

		printf("/dev/%s\n", disk);
		free(disk);
	}
	blk_print_json(dir);
	free(dir);
	return 0;
}

static int run_export(int count, char **words, struct blk_request *request)
{
	if (count != 2)
		return fail_usage("export needs a name and a device");
	if (!record_get(request->values, "listen") ||
	    (!record_get(request->values, "allow") && !request->key_count))
		return fail_usage("export needs --listen ADDR, and --allow CIDR or --key FILE");
	/* With a key, an empty variable in a script would allow every address. */
	if (record_get(request->values, "allow") && record_is(request->values, "allow", ""))
		return fail("no subnet is allowed to attach");
	blk_request_put(request, "device", blk_trim(words[1]));
	return prepare() ?: report_created(blk_create_export(blk_trim(words[0]), request), request);
}

static int run_attach(int count, char **words, struct blk_request *request)
{
	int status = 0;

	if (count < 2)
		return fail_usage("attach needs a name and an address");
	for (int i = 1; i < count; i++)
		status = status ?: blk_request_take_option(request, "addresses", words[i]);
	status = status ?: prepare();
	return status ?: report_created(blk_create_attachment(words[0], request), request);
}

static int remove_and_report(const char *dir, bool force, const char *key, const char *value)
{
	int status = blk_remove(dir, force);
	struct json_object *record;

	if (!status && json_wanted) {
		record = record_new();
		json_object_object_add(record, key, json_text(value));
		json_print(record);
	}
	return status;
}

static int run_unexport(int count, char **words, struct blk_request *request)
{
	char *name, *dir;
	int status;

	if (count != 1)
		return fail_usage("unexport needs one name");
	name = blk_trim(words[0]);
	dir = blk_find_export(name);
	if (!dir)
		return EXIT_FAILURE;
	status = prepare() ?: remove_and_report(dir, false, "name", name);
	free(dir);
	return status;
}

/* Calls @run with the configfs directory and the path of the one disk that @words name. */
static int with_disk(const char *command, int count, char **words, struct blk_request *request,
		     int (*run)(const char *dir, const char *disk, struct blk_request *request))
{
	char *disk, *device, *dir;
	int status;

	if (count != 1)
		return fail_usage("%s needs one disk", command);
	dir = blk_find_disk(blk_trim(words[0]));
	if (!dir)
		return EXIT_FAILURE;
	disk = blk_read(dir, "disk");
	device = format_text("/dev/%s", disk);
	status = prepare() ?: run(dir, device, request);
	free(device);
	free(disk);
	free(dir);
	return status;
}

/* A flush may take any time. A signal aborts the wait, and leaves the disk attached. */
static int detach(const char *dir, const char *disk, struct blk_request *request)
{
	return remove_and_report(dir, record_get(request->values, "force"), "disk", disk);
}

static int run_detach(int count, char **words, struct blk_request *request)
{
	return with_disk("detach", count, words, request, detach);
}

static int salvage(const char *dir, const char *disk, struct blk_request *request)
{
	char *state = blk_read(dir, "state");
	int status;

	if (strcmp(state, "cache-lost"))
		status = fail("%s is %s; only a cache-lost disk needs salvaging", disk, state);
	else
		status = blk_write(dir, "salvage", "1");
	if (!status)
		blk_print_json(dir);
	free(state);
	return status;
}

static int run_salvage(int count, char **words, struct blk_request *request)
{
	return with_disk("salvage", count, words, request, salvage);
}

/* Each has a process, so that one which waits for its device holds up no other. */
static int remove_all(const char *parent, bool force)
{
	glob_t dirs = blk_dirs(parent);
	int status = 0, result;
	pid_t child;

	for (size_t i = 0; i < dirs.gl_pathc; i++) {
		child = fork();
		if (!child)
			_exit(blk_remove(dirs.gl_pathv[i], force));
		if (child < 0)
			status = fail("cannot start a process: %m");
	}
	while (TEMP_FAILURE_RETRY(wait(&result)) > 0)
		status = result ? EXIT_FAILURE : status;
	globfree(&dirs);
	return status;
}

static int run_clear(int count, char **words, struct blk_request *request)
{
	bool exports = record_get(request->values, "exports");
	bool attachments = record_get(request->values, "attachments");
	int status;

	if (count)
		return fail_usage("unexpected argument '%s'", words[0]);
	if (access("/sys/module/kfi_blk", F_OK))
		return 0;
	status = prepare();
	if (!status && (attachments || !exports))
		status = remove_all(BLK_ATTACHMENTS, record_get(request->values, "force"));
	/* A disk that stays may be one of this machine's own exports. */
	if (!status && (exports || !attachments))
		status = remove_all(BLK_EXPORTS, false);
	return status;
}

static int export_main(int argc, char **argv)
{
	return with_options(argc, argv, export_options, BLK_EXPORT, run_export);
}

static int attach_main(int argc, char **argv)
{
	return with_options(argc, argv, attach_options, BLK_DISK, run_attach);
}

static int unexport_main(int argc, char **argv)
{
	return with_options(argc, argv, no_options, BLK_EXPORT, run_unexport);
}

static int salvage_main(int argc, char **argv)
{
	return with_options(argc, argv, no_options, BLK_DISK, run_salvage);
}

static int detach_main(int argc, char **argv)
{
	static const struct option options[] = { { .name = "force" }, {} };

	return with_options(argc, argv, options, BLK_DISK, run_detach);
}

static int clear_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ .name = "exports" }, { .name = "attachments" }, { .name = "force" }, {}
	};

	return with_options(argc, argv, options, BLK_DISK, run_clear);
}

int blk_main(int argc, char **argv)
{
	static const struct command commands[] = {
		{ "export", export_main },
		{ "attach", attach_main },
		{ "list", blk_list_main },
		{ "set", blk_set_main },
		{ "hosts", blk_hosts_main },
		{ "evict", blk_evict_main },
		{ "admit", blk_admit_main },
		{ "rescan", blk_rescan_main },
		{ "salvage", salvage_main },
		{ "detach", detach_main },
		{ "unexport", unexport_main },
		{ "save", blk_save_main },
		{ "restore", blk_restore_main },
		{ "clear", clear_main },
		{}
	};

	return run_command(commands, argc, argv);
}
