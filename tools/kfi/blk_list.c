// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "blk_config.h"
#include "blk_list.h"
#include "cli.h"
#include "jsonout.h"
#include "record.h"
#include "table.h"
#include "text.h"

static struct json_object *as_text(char *text)
{
	return *text ? json_text(text) : NULL;
}

static struct json_object *as_lower_case(char *text)
{
	for (char *c = text; *c; c++)
		*c = tolower((unsigned char)*c);
	return json_text(text);
}

static struct json_object *as_number(char *text)
{
	return must(json_object_new_int64(strtoll(text, NULL, 10)));
}

static struct json_object *as_boolean(char *text)
{
	return must(json_object_new_boolean(!strcmp(text, "1")));
}

static struct json_object *as_device(char *text)
{
	char *path = format_text("/dev/%s", text);
	struct json_object *value = json_text(path);

	free(path);
	return value;
}

static struct json_object *as_words(char *text)
{
	struct json_object *words = list_new();
	char *word;

	while ((word = strsep(&text, ", ")))
		if (*word)
			json_object_array_add(words, json_text(word));
	return words;
}

struct member {
	const char *name;
	struct json_object *(*convert)(char *text);
};

/* Takes a word for each column from @line, and leaves the rest there. */
static struct json_object *parse_columns(char **line, const struct member *columns, size_t count)
{
	struct json_object *record = record_new();

	for (size_t i = 0; i < count && *line; i++)
		json_object_object_add(record, columns[i].name,
				       columns[i].convert(strsep(line, " ")));
	return record;
}

static struct json_object *as_paths(char *text)
{
	static const struct member columns[] = {
		{ "address", as_text }, { "state", as_text }, { "nic", as_text },
		{ "connects", as_number }, { "commands", as_number },
	};
	struct json_object *paths = list_new(), *path;
	char *line;

	while ((line = strsep(&text, "\n")) && *line) {
		path = parse_columns(&line, columns, ARRAY_SIZE(columns));
		json_object_object_add(path, "error", json_text(line && *line ? line : NULL));
		json_object_array_add(paths, path);
	}
	return paths;
}

static struct json_object *as_key(char *text)
{
	return strcmp(text, "-") ? json_text(text) : NULL;
}

/* The kernel repeats a line for each of a peer's connections. */
static struct json_object *as_peers(char *text)
{
	static const struct member columns[] = {
		{ "address", as_text }, { "key", as_key }, { "encrypted", as_boolean },
	};
	struct json_object *peers = list_new(), *seen = record_new();
	char *line;

	while ((line = strsep(&text, "\n")) && *line) {
		if (json_object_object_get_ex(seen, line, NULL))
			continue;
		json_object_object_add(seen, line, NULL);
		json_object_array_add(peers, parse_columns(&line, columns, ARRAY_SIZE(columns)));
	}
	json_object_put(seen);
	return peers;
}

static struct json_object *add_members(struct json_object *record, const char *dir,
				       const struct member *members)
{
	for (; members->name; members++) {
		char *text = blk_read(dir, members->name);

		json_object_object_add(record, members->name, members->convert(text));
		free(text);
	}
	return record;
}

struct json_object *blk_export_record(const char *dir)
{
	static const struct member members[] = {
		{ "device", as_text }, { "size", as_number }, { "provider", as_lower_case },
		{ "listen", as_words }, { "allow", as_words }, { "read_only", as_boolean },
		{ "isolate", as_boolean }, { "insecure", as_boolean }, { "serial", as_text },
		{ "state", as_text }, { "connections", as_number }, { "domains", as_number },
		{ "authenticate", as_boolean }, { "tls", as_boolean }, { "peers", as_peers }, {}
	};
	struct json_object *record = record_new();

	json_object_object_add(record, "name", json_text(strrchr(dir, '/') + 1));
	return add_members(record, dir, members);
}

struct json_object *blk_attachment_record(const char *dir)
{
	static const struct member members[] = {
		{ "disk", as_device }, { "name", as_text }, { "size", as_number },
		{ "provider", as_lower_case }, { "state", as_text }, { "give_up", as_number },
		{ "salvage", as_boolean }, { "paths", as_paths }, { "key", as_text },
		{ "tls", as_boolean }, { "peers", as_peers }, {}
	};

	return add_members(record_new(), dir, members);
}

static struct json_object *list_enabled(const char *parent,
					struct json_object *(*describe)(const char *dir))
{
	struct json_object *records = list_new();
	glob_t dirs = blk_dirs(parent);

	for (size_t i = 0; i < dirs.gl_pathc; i++)
		if (blk_is_set(dirs.gl_pathv[i], "enable"))
			json_object_array_add(records, describe(dirs.gl_pathv[i]));
	globfree(&dirs);
	return records;
}

static void words_cell(struct table *table, struct json_object *words)
{
	char *joined = NULL, *before;
	struct json_object *word;

	list_for_each(word, words) {
		before = joined;
		joined = format_text("%s%s%s", before ?: "", before ? "," : "",
				     json_object_get_string(word));
		free(before);
	}
	table_cell(table, "%s", joined ?: "-");
	free(joined);
}

static void print_exports(struct json_object *exports)
{
	struct table *table = TABLE("EXPORT", "DEVICE", ">SIZE", "PROVIDER", "LISTEN", "ALLOW",
				    "MODE", ">CONNECTIONS", "STATE");
	struct json_object *export;

	list_for_each(export, exports) {
		TABLE_MEMBERS(table, export, "-", "name", "device");
		table_cell(table, "%s", size_text(record_number(export, "size")).text);
		TABLE_MEMBERS(table, export, "-", "provider");
		words_cell(table, record_get(export, "listen"));
		words_cell(table, record_get(export, "allow"));
		table_cell(table, "%s%s%s%s%s", record_number(export, "read_only") ? "ro" : "rw",
			   record_number(export, "isolate") ? ",isolate" : "",
			   record_number(export, "insecure") ? ",insecure" : "",
			   record_number(export, "authenticate") ? ",key" : "",
			   record_number(export, "tls") ? ",tls" : "");
		TABLE_MEMBERS(table, export, "-", "connections", "state");
	}
	table_print(table);
}

static void print_attachments(struct json_object *attachments)
{
	struct table *table = TABLE("DISK", "EXPORT", ">SIZE", "PROVIDER", "STATE", "ADDRESS",
				    "NIC", "PATH");
	struct json_object *disk, *path;

	list_for_each(disk, attachments) {
		list_for_each(path, record_get(disk, "paths")) {
			const char *error = record_text(path, "error", "");

			TABLE_MEMBERS(table, disk, "-", "disk", "name");
			table_cell(table, "%s", size_text(record_number(disk, "size")).text);
			TABLE_MEMBERS(table, disk, "-", "provider", "state");
			TABLE_MEMBERS(table, path, "-", "address", "nic");
			table_cell(table, "%s%s%s", record_text(path, "state", "-"),
				   *error ? ": " : "", error);
		}
	}
	table_print(table);
}

static size_t peer_cells(struct table *table, struct json_object *holders, const char *name)
{
	struct json_object *holder, *peer;
	size_t rows = 0;

	list_for_each(holder, holders) {
		list_for_each(peer, record_get(holder, "peers")) {
			if (!record_get(peer, "key"))
				continue;
			TABLE_MEMBERS(table, holder, "-", name);
			TABLE_MEMBERS(table, peer, "-", "address", "key");
			table_cell(table, "%s", record_number(peer, "encrypted") ? "TLS" : "no");
			rows++;
		}
	}
	return rows;
}

static void print_authenticated(struct json_object *exports, struct json_object *attachments)
{
	struct table *table = TABLE("EXPORT OR DISK", "AUTHENTICATED PEER", "KEY", "ENCRYPTED");
	size_t rows = peer_cells(table, exports, "name");

	if (!(rows + peer_cells(table, attachments, "disk"))) {
		table_free(table);
		return;
	}
	putchar('\n');
	table_print(table);
}

int blk_list_main(int argc, char **argv)
{
	struct json_object *document, *exports, *attachments;
	bool any_export, any_attachment;

	if (argc > 1)
		return fail_usage("unexpected argument '%s'", argv[1]);
	exports = list_enabled(BLK_EXPORTS, blk_export_record);
	attachments = list_enabled(BLK_ATTACHMENTS, blk_attachment_record);
	document = record_new();
	json_object_object_add(document, "exports", exports);
	json_object_object_add(document, "attachments", attachments);
	if (json_wanted) {
		json_print(document);
		return 0;
	}

	any_export = json_object_array_length(exports);
	any_attachment = json_object_array_length(attachments);
	if (any_export)
		print_exports(exports);
	if (any_export && any_attachment)
		putchar('\n');
	if (any_attachment)
		print_attachments(attachments);
	print_authenticated(exports, attachments);
	if (!any_export && !any_attachment)
		puts("Nothing is exported or attached.");
	json_object_put(document);
	return 0;
}
