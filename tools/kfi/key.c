// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* kfi key: makes key files, and changes the keys of the machine, an export or a disk. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "blk_config.h"
#include "cli.h"
#include "commands.h"
#include "jsonout.h"
#include "keyring.h"
#include "module.h"
#include "record.h"
#include "table.h"

/* What a command is to change. */
struct holder {
	const char *export;
	const char *disk;
	char *dir;
};

static int report(const char *name)
{
	struct json_object *record;

	if (!json_wanted) {
		puts(name);
		return 0;
	}
	record = record_new();
	json_object_object_add(record, "key", json_text(name));
	json_print(record);
	return 0;
}

static int generate_main(int argc, char **argv)
{
	int status = getopt_long(argc, argv, ":", (const struct option[]){ {} }, NULL);
	struct key key;

	if (status != -1)
		return fail_option(status, argv);
	if (argc - optind != 1)
		return fail_usage("generate needs one file");
	status = key_file_generate(argv[optind], &key) ?: report(key.name);
	explicit_bzero(&key, sizeof(key));
	return status;
}

static int prepare(void)
{
	return geteuid() ? fail("only root can add, remove and list keys") : module_load("kfi");
}

static int find_holder(struct holder *holder)
{
	if (holder->export)
		holder->dir = blk_find_export(holder->export);
	else if (holder->disk)
		holder->dir = blk_find_disk(holder->disk);
	else
		holder->dir = must(strdup(MACHINE_KEYRING));
	return holder->dir ? 0 : EXIT_FAILURE;
}

static int with_holder(int argc, char **argv, const char *wanted,
		       int (*run)(const struct holder *holder, char *word))
{
	static const struct option options[] = {
		{ "export", required_argument, NULL, 'e' },
		{ "disk", required_argument, NULL, 'd' },
		{}
	};
	struct holder holder = {};
	int status;

	while ((status = getopt_long(argc, argv, ":", options, NULL)) != -1) {
		if (status == '?' || status == ':')
			return fail_option(status, argv);
		if (holder.export || holder.disk)
			return fail_usage("%s takes one --export or one --disk", argv[0]);
		*(status == 'e' ? &holder.export : &holder.disk) = blk_trim(optarg);
	}
	if (argc - optind != 1)
		return fail_usage("%s needs one %s", argv[0], wanted);
	status = prepare() ?: find_holder(&holder) ?: run(&holder, argv[optind]);
	free(holder.dir);
	return status;
}

/* The serial number of the key among @keys, or NULL. keyctl loads names in any case. */
static struct json_object *find_key(struct json_object *keys, const char *wanted)
{
	json_object_object_foreach(keys, name, serial)
		if (!strcasecmp(name, wanted))
			return serial;
	return NULL;
}

/* The disk's connections stay as they are, and its next ones use the new key. */
static int switch_disk(const char *dir, const char *new_name, struct json_object *old_keys)
{
	int status = blk_write(dir, "key", new_name);

	json_object_object_foreach(old_keys, name, serial) {
		(void)name;
		status = status ?: keyring_remove(dir, serial);
	}
	return status;
}

/* The kernel would replace a key of the same name, which may be another host's. */
static int load_key(const struct holder *holder, const struct key *key)
{
	struct json_object *keys = keyring_list(holder->dir);
	int status;

	if (holder->disk && !json_object_object_length(keys))
		status = fail("%s has no key to replace; attach it again with --key", holder->disk);
	else if (find_key(keys, key->name))
		status = fail("a key named '%s' is loaded already", key->name);
	else
		status = keyring_add(holder->dir, key);
	if (!status && holder->disk)
		status = switch_disk(holder->dir, key->name, keys);
	json_object_put(keys);
	return status;
}

static int add(const struct holder *holder, char *path)
{
	struct key key;
	int status;

	if (holder->export && !blk_is_set(holder->dir, "authenticate"))
		return fail("export '%s' admits hosts without a key; export it again with --key",
			    holder->export);
	status = key_file_read(path, &key) ?: load_key(holder, &key) ?: report(key.name);
	explicit_bzero(&key, sizeof(key));
	return status;
}

static int add_main(int argc, char **argv)
{
	return with_holder(argc, argv, "file", add);
}

static int remove_named(const struct holder *holder, struct json_object *keys, const char *name)
{
	if (find_key(keys, name))
		return keyring_remove(holder->dir, find_key(keys, name)) ?: report(name);
	if (holder->export)
		return fail("export '%s' has no key '%s'; see 'kfi key list'", holder->export,
			    name);
	return fail("the machine has no key '%s'; for an export's, add --export NAME", name);
}

/* @word is the name of a key that is there, or else a file. */
static int remove_key(const struct holder *holder, char *word)
{
	struct json_object *keys;
	struct key key = {};
	int status = 0;

	if (holder->disk)
		return fail("a disk needs its key to reconnect; 'kfi key add --disk' replaces it");
	keys = keyring_list(holder->dir);
	snprintf(key.name, sizeof(key.name), "%s", blk_trim(word));
	if (!find_key(keys, key.name) && (strchr(word, '/') || !access(word, F_OK)))
		status = key_file_read(word, &key);
	status = status ?: remove_named(holder, keys, key.name);
	explicit_bzero(&key, sizeof(key));
	json_object_put(keys);
	return status;
}

static int remove_main(int argc, char **argv)
{
	return with_holder(argc, argv, "key or file", remove_key);
}

static void list_holder(struct json_object *list, const char *dir, const char *export,
			const char *disk)
{
	struct json_object *keys = keyring_list(dir), *record;

	json_object_object_foreach(keys, name, serial) {
		record = record_new();
		json_object_object_add(record, "key", json_text(name));
		json_object_object_add(record, "serial", json_object_get(serial));
		json_object_object_add(record, "export", json_text(export));
		json_object_object_add(record, "disk", json_text(disk));
		json_object_array_add(list, record);
	}
	json_object_put(keys);
}

static struct json_object *list_all(void)
{
	glob_t exports = blk_dirs(BLK_EXPORTS), disks = blk_dirs(BLK_ATTACHMENTS);
	struct json_object *list = list_new();

	list_holder(list, MACHINE_KEYRING, NULL, NULL);
	for (size_t i = 0; i < exports.gl_pathc; i++)
		list_holder(list, exports.gl_pathv[i], strrchr(exports.gl_pathv[i], '/') + 1, NULL);
	for (size_t i = 0; i < disks.gl_pathc; i++) {
		char *disk = blk_read(disks.gl_pathv[i], "disk");
		char *path = format_text("/dev/%s", disk);

		if (*disk)
			list_holder(list, disks.gl_pathv[i], NULL, path);
		free(path);
		free(disk);
	}
	globfree(&exports);
	globfree(&disks);
	return list;
}

static void print_keys(struct json_object *list)
{
	struct table *table = TABLE("KEY", "HELD BY");
	struct json_object *record;

	list_for_each(record, list) {
		TABLE_MEMBERS(table, record, "", "key");
		if (record_get(record, "export"))
			table_cell(table, "export %s", record_text(record, "export", ""));
		else
			TABLE_MEMBERS(table, record, "machine", "disk");
	}
	table_print(table);
}

static int list_main(int argc, char **argv)
{
	struct json_object *document, *list;

	if (argc > 1)
		return fail_usage("unexpected argument '%s'", argv[1]);
	if (prepare())
		return EXIT_FAILURE;
	list = list_all();
	document = record_new();
	json_object_object_add(document, "keys", list);
	if (json_wanted) {
		json_print(document);
		return 0;
	}
	if (json_object_array_length(list))
		print_keys(list);
	else
		puts("No key is loaded.");
	json_object_put(document);
	return 0;
}

int key_main(int argc, char **argv)
{
	static const struct command commands[] = {
		{ "generate", generate_main },
		{ "add", add_main },
		{ "remove", remove_main },
		{ "list", list_main },
		{}
	};

	return run_command(commands, argc, argv);
}
