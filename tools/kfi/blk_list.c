// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "blk_config.h"
#include "blk_list.h"
#include "cli.h"
#include "jsonout.h"
#include "record.h"

static struct json_object *as_text(char *text)
{
	return *text ? json_text(text) : NULL;
}

static struct json_object *as_optional(char *text)
{
	return strcmp(text, "-") ? json_text(text) : NULL;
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

/* A record for each line. What follows its columns is an error. */
static struct json_object *parse_lines(char *text, const struct member *columns, size_t count)
{
	struct json_object *records = list_new(), *record;
	char *line;

	while ((line = strsep(&text, "\n")) && *line) {
		record = parse_columns(&line, columns, count);
		json_object_object_add(record, "error", json_text(line && *line ? line : NULL));
		json_object_array_add(records, record);
	}
	return records;
}

static struct json_object *as_paths(char *text)
{
	static const struct member columns[] = {
		{ "address", as_text }, { "state", as_text }, { "nic", as_optional },
		{ "connects", as_number }, { "commands", as_number },
	};

	return parse_lines(text, columns, ARRAY_SIZE(columns));
}

static struct json_object *as_listeners(char *text)
{
	static const struct member columns[] = { { "address", as_text }, { "state", as_text } };

	return parse_lines(text, columns, ARRAY_SIZE(columns));
}

/* The lines begin with the kind of command, which names each record here. */
static struct json_object *as_io(char *text)
{
	static const struct member columns[] = {
		{ "operations", as_number }, { "bytes", as_number }, { "errors", as_number },
	};
	struct json_object *io = record_new();
	char *line, *kind;

	while ((line = strsep(&text, "\n")) && *line) {
		kind = strsep(&line, " ");
		json_object_object_add(io, kind,
				       parse_columns(&line, columns, ARRAY_SIZE(columns)));
	}
	return io;
}

struct json_object *blk_peer_record(char *line)
{
	static const struct member columns[] = {
		{ "address", as_text }, { "key", as_optional }, { "encrypted", as_boolean },
	};

	return parse_columns(&line, columns, ARRAY_SIZE(columns));
}

/* The kernel repeats a line for each of a peer's connections. */
static struct json_object *as_peers(char *text)
{
	struct json_object *peers = list_new(), *seen = record_new();
	char *line;

	while ((line = strsep(&text, "\n")) && *line) {
		if (json_object_object_get_ex(seen, line, NULL))
			continue;
		json_object_object_add(seen, line, NULL);
		json_object_array_add(peers, blk_peer_record(line));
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

static struct json_object *describe_export(const char *dir)
{
	static const struct member members[] = {
		{ "device", as_text }, { "size", as_number }, { "provider", as_lower_case },
		{ "listen", as_words }, { "allow", as_words }, { "read_only", as_boolean },
		{ "isolate", as_boolean }, { "insecure", as_boolean }, { "serial", as_text },
		{ "state", as_text }, { "connections", as_number }, { "domains", as_number },
		{ "authenticate", as_boolean }, { "tls", as_boolean }, { "peers", as_peers },
		{ "evicted", as_words }, { "listeners", as_listeners }, { "tos", as_number },
		{ "keepalive_ms", as_number }, { "io", as_io }, {}
	};
	struct json_object *record = record_new();

	json_object_object_add(record, "name", json_text(strrchr(dir, '/') + 1));
	return add_members(record, dir, members);
}

static struct json_object *describe_attachment(const char *dir)
{
	static const struct member members[] = {
		{ "disk", as_device }, { "name", as_text }, { "size", as_number },
		{ "provider", as_lower_case }, { "state", as_text }, { "give_up", as_number },
		{ "salvage", as_boolean }, { "paths", as_paths }, { "key", as_text },
		{ "tls", as_boolean }, { "peers", as_peers }, { "read_only", as_boolean },
		{ "tos", as_number }, { "keepalive_ms", as_number }, {}
	};

	return add_members(record_new(), dir, members);
}

struct json_object *blk_read_whole(const char *dir, struct json_object *(*describe)(const char *))
{
	for (;;) {
		char *run = blk_read(dir, "run");
		struct json_object *record = blk_is_set(dir, "enable") ? describe(dir) : NULL;
		bool whole = blk_holds(dir, "run", run);

		free(run);
		if (whole)
			return record;
		json_object_put(record);
	}
}

struct json_object *blk_export_record(const char *dir)
{
	return blk_read_whole(dir, describe_export);
}

struct json_object *blk_attachment_record(const char *dir)
{
	return blk_read_whole(dir, describe_attachment);
}

struct json_object *blk_records(const char *parent, struct json_object *(*describe)(const char *))
{
	struct json_object *records = list_new(), *record;
	glob_t dirs = blk_dirs(parent);

	for (size_t i = 0; i < dirs.gl_pathc; i++) {
		record = describe(dirs.gl_pathv[i]);
		if (record)
			json_object_array_add(records, record);
	}
	globfree(&dirs);
	return records;
}

void blk_print_json(const char *dir)
{
	if (json_wanted)
		json_print(blk_read_whole(dir, blk_is_export(dir) ? describe_export :
								    describe_attachment));
}
