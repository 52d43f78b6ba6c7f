// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* kfi blk: each option but --key is a configfs attribute, which the kernel checks. */
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "blk_config.h"
#include "blk_list.h"
#include "cli.h"
#include "commands.h"
#include "jsonout.h"
#include "keyring.h"
#include "record.h"

#define MAX_KEYS 1024

/* What the files of --key hold. */
static struct key keys[MAX_KEYS];
static size_t key_count;

static const struct option export_options[] = {
	{ .name = "listen", .has_arg = required_argument, .val = ',' },
	{ .name = "allow", .has_arg = required_argument, .val = ',' },
	{ .name = "key", .has_arg = required_argument, .val = 'k' },
	{ .name = "tls" },
	{ .name = "read-only" },
	{ .name = "isolate" },
	{ .name = "insecure" },
	{ .name = "provider", .has_arg = required_argument },
	{ .name = "serial", .has_arg = required_argument },
	{ .name = "max-connections", .has_arg = required_argument },
	{ .name = "max-memory", .has_arg = required_argument },
	{ .name = "window", .has_arg = required_argument },
	{ .name = "keepalive-ms", .has_arg = required_argument },
	{}
};

static const struct option attach_options[] = {
	{ .name = "key", .has_arg = required_argument, .val = 'k' },
	{ .name = "tls" },
	{ .name = "forwarded" },
	{ .name = "provider", .has_arg = required_argument },
	{ .name = "give-up", .has_arg = required_argument },
	{ .name = "near", .has_arg = required_argument },
	{ .name = "queues", .has_arg = required_argument },
	{ .name = "poll-queues", .has_arg = required_argument },
	{ .name = "depth", .has_arg = required_argument },
	{ .name = "window", .has_arg = required_argument },
	{ .name = "inline-size", .has_arg = required_argument },
	{ .name = "keepalive-ms", .has_arg = required_argument },
	{}
};

/* Not json_text(): a path must reach the kernel byte for byte. */
static void set(struct json_object *settings, const char *name, const char *value, bool append)
{
	const char *before = append ? record_text(settings, name, NULL) : NULL;
	char *text = before ? format_text("%s,%s", before, value) : format_text("%s", value);

	json_object_object_add(settings, name, must(json_object_new_string(text)));
	free(text);
}

static int take_key(const char *path)
{
	struct key *key = &keys[key_count];

	if (key_count == MAX_KEYS)
		return fail("there are more than %d keys; add the others with 'kfi key add'",
			    MAX_KEYS);
	if (key_file_read(path, key))
		return EXIT_FAILURE;
	for (const struct key *other = keys; other < key; other++)
		if (!strcmp(other->name, key->name) &&
		    memcmp(other->secret, key->secret, sizeof(key->secret)))
			return fail("two different keys are named '%s'; rename the one in %s",
				    key->name, path);
	key_count++;
	return 0;
}

/* An option whose val is ',' may be repeated, and makes a list. */
static int take_options(int argc, char **argv, const struct option *options,
			struct json_object *settings)
{
	int result, index;

	while ((result = getopt_long(argc, argv, ":", options, &index)) != -1) {
		char *name;

		if (result == '?' || result == ':')
			return fail_option(result, argv);
		if (result == 'k') {
			if (take_key(optarg))
				return EXIT_FAILURE;
			continue;
		}
		name = must(strdup(options[index].name));
		for (char *dash = name; (dash = strchr(dash, '-'));)
			*dash = '_';
		set(settings, name, options[index].has_arg ? optarg : "1", result == ',');
		free(name);
	}
	return record_get(settings, "tls") && !key_count ? fail_usage("--tls needs --key FILE") : 0;
}

static int with_options(int argc, char **argv, const struct option *options,
			int (*run)(int count, char **words, struct json_object *settings))
{
	struct json_object *settings = record_new();
	int status = take_options(argc, argv, options, settings);
	sigset_t all;

	/* Each step takes bounded time, and a signal would leave a half-configured directory. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	status = status ?: run(argc - optind, argv + optind, settings);
	json_object_put(settings);
	explicit_bzero(keys, sizeof(keys));
	return status;
}

/* Fills in a new directory and enables it, or else removes it. */
static int enable(const char *dir, struct json_object *settings)
{
	int status = 0;

	for (size_t i = 0; i < key_count; i++)
		status = status ?: keyring_add(dir, &keys[i]);
	json_object_object_foreach(settings, name, value)
		status = status ?: blk_write(dir, name, json_object_get_string(value));
	status = status ?: blk_write(dir, "enable", "1");
	if (status)
		rmdir(dir);
	return status;
}

/* What names the medium across restarts. A partition's is that of its disk. */
static void find_serial(const char *device, struct json_object *settings)
{
	static const char *const places[] = {
		"wwid", "device/wwid", "serial", "dm/uuid", "md/uuid",
		"../wwid", "../device/wwid", "../serial", "../md/uuid",
	};
	struct stat status;
	size_t count;
	char *dir;

	if (stat(device, &status) || !S_ISBLK(status.st_mode))
		return;
	dir = format_text("/sys/dev/block/%u:%u", major(status.st_rdev), minor(status.st_rdev));
	/* The serial of a drive for removable media names none of them. */
	count = blk_is_set(dir, "removable") || blk_is_set(dir, "../removable") ?
		0 : ARRAY_SIZE(places);
	for (size_t i = 0; i < count && !record_get(settings, "serial"); i++) {
		char *serial = blk_read(dir, places[i]);

		if (*serial)
			set(settings, "serial", serial, false);
		free(serial);
	}
	free(dir);
}

static int run_export(int count, char **words, struct json_object *settings)
{
	char *name, *dir, *boot_id;
	int status;

	if (count != 2)
		return fail_usage("export needs a name and a device");
	if (!record_get(settings, "listen") || (!record_get(settings, "allow") && !key_count))
		return fail_usage("export needs --listen ADDR, and --allow CIDR or --key FILE");
	if (key_count)
		set(settings, "authenticate", "1", false);
	if (blk_prepare())
		return EXIT_FAILURE;

	set(settings, "device", blk_trim(words[1]), false);
	find_serial(record_text(settings, "device", ""), settings);
	boot_id = blk_read("/proc/sys/kernel/random", "boot_id");
	set(settings, "boot_id", boot_id, false);
	free(boot_id);

	name = blk_trim(words[0]);
	dir = blk_export_dir(name);
	if (dir && !mkdir(dir, 0755))
		status = enable(dir, settings);
	else if (!dir || errno == EINVAL || errno == ENAMETOOLONG)
		status = fail("a name is 1 to 63 letters, digits and . _ - : %s",
			      "and begins with a letter or digit");
	else if (errno == EEXIST)
		status = fail("export '%s' exists already; unexport it, or choose another name",
			      name);
	else
		status = fail("cannot make %s: %m", dir);
	if (!status && json_wanted)
		json_print(blk_export_record(dir));
	free(dir);
	return status;
}

static char *new_attachment_dir(void)
{
	for (unsigned int number = 0;; number++) {
		char *dir = format_text(BLK_ATTACHMENTS "/%u", number);
		int err = mkdir(dir, 0755) ? errno : 0;

		if (!err)
			return dir;
		if (err != EEXIST)
			fail("cannot make %s: %s", dir, strerror(err));
		free(dir);
		if (err != EEXIST)
			return NULL;
	}
}

static int run_attach(int count, char **words, struct json_object *settings)
{
	struct json_object *record;
	char *dir;
	int status;

	if (count < 2)
		return fail_usage("attach needs a name and an address");
	if (key_count > 1)
		return fail_usage("attach takes one --key");
	if (key_count)
		set(settings, "key", keys->name, false);
	set(settings, "name", words[0], false);
	for (int i = 1; i < count; i++)
		set(settings, "addresses", words[i], true);
	dir = blk_prepare() ? NULL : new_attachment_dir();
	if (!dir)
		return EXIT_FAILURE;

	status = enable(dir, settings);
	if (!status) {
		record = blk_attachment_record(dir);
		if (json_wanted)
			json_print(json_object_get(record));
		else
			puts(record_text(record, "disk", ""));
		json_object_put(record);
	}
	free(dir);
	return status;
}

static int remove_and_report(const char *dir, const char *key, const char *value)
{
	int status = blk_remove(dir);
	struct json_object *record;

	if (!status && json_wanted) {
		record = record_new();
		json_object_object_add(record, key, json_text(value));
		json_print(record);
	}
	return status;
}

static int run_unexport(int count, char **words, struct json_object *settings)
{
	char *name, *dir;
	int status;

	if (count != 1)
		return fail_usage("unexport needs one name");
	name = blk_trim(words[0]);
	dir = blk_find_export(name);
	if (!dir)
		return EXIT_FAILURE;
	status = blk_prepare() ?: remove_and_report(dir, "name", name);
	free(dir);
	return status;
}

/* Calls @run with the configfs directory and the path of the one disk that @words name. */
static int with_disk(const char *command, int count, char **words, struct json_object *settings,
		     int (*run)(const char *dir, const char *disk, struct json_object *settings))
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
	status = blk_prepare() ?: run(dir, device, settings);
	free(device);
	free(disk);
	free(dir);
	return status;
}

static void interrupt(int signal)
{
}

static int detach(const char *dir, const char *disk, struct json_object *settings)
{
	const struct sigaction action = { .sa_handler = interrupt };
	sigset_t signals;

	if (record_get(settings, "force"))
		return blk_write(dir, "force", "1") ?: remove_and_report(dir, "disk", disk);

	/* A flush may take any time. These signals abort the wait, and leave the disk attached. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	return remove_and_report(dir, "disk", disk);
}

static int run_detach(int count, char **words, struct json_object *settings)
{
	return with_disk("detach", count, words, settings, detach);
}

static int salvage(const char *dir, const char *disk, struct json_object *settings)
{
	char *state = blk_read(dir, "state");
	int status;

	if (strcmp(state, "cache-lost"))
		status = fail("%s is %s; only a cache-lost disk needs salvaging", disk, state);
	else
		status = blk_write(dir, "salvage", "1");
	if (!status && json_wanted)
		json_print(blk_attachment_record(dir));
	free(state);
	return status;
}

static int run_salvage(int count, char **words, struct json_object *settings)
{
	return with_disk("salvage", count, words, settings, salvage);
}

static int export_main(int argc, char **argv)
{
	return with_options(argc, argv, export_options, run_export);
}

static int attach_main(int argc, char **argv)
{
	return with_options(argc, argv, attach_options, run_attach);
}

static int unexport_main(int argc, char **argv)
{
	return with_options(argc, argv, (const struct option[]){ {} }, run_unexport);
}

static int salvage_main(int argc, char **argv)
{
	return with_options(argc, argv, (const struct option[]){ {} }, run_salvage);
}

static int detach_main(int argc, char **argv)
{
	static const struct option options[] = { { .name = "force" }, {} };

	return with_options(argc, argv, options, run_detach);
}

int blk_main(int argc, char **argv)
{
	static const struct command commands[] = {
		{ "export", export_main },
		{ "attach", attach_main },
		{ "list", blk_list_main },
		{ "salvage", salvage_main },
		{ "detach", detach_main },
		{ "unexport", unexport_main },
		{}
	};

	return run_command(commands, argc, argv);
}
