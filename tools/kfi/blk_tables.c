// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* kfi blk list and hosts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "blk_address.h"
#include "blk_config.h"
#include "blk_list.h"
#include "cli.h"
#include "commands.h"
#include "jsonout.h"
#include "record.h"
#include "table.h"
#include "text.h"

static void words_cell(struct table *table, struct json_object *words)
{
	char *joined = words_join(words);

	table_cell(table, "%s", *joined ? joined : "-");
	free(joined);
}

/* With the reason of the first address that it cannot listen at. */
static void export_state_cell(struct table *table, struct json_object *export)
{
	struct json_object *listener;
	const char *error = NULL;

	list_for_each(listener, record_get(export, "listeners"))
		error = error ?: record_text(listener, "error", NULL);
	table_cell(table, "%s%s%s", record_text(export, "state", "-"), error ? ": " : "",
		   error ?: "");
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
		TABLE_MEMBERS(table, export, "-", "connections");
		export_state_cell(table, export);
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
	exports = blk_records(BLK_EXPORTS, blk_export_record);
	attachments = blk_records(BLK_ATTACHMENTS, blk_attachment_record);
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

/* Adds @count to the connections of @host, or else adds it to the list. Releases it. */
static void add_host(struct json_object *hosts, struct json_object *host, int count)
{
	struct json_object *known;

	list_for_each(known, hosts) {
		if (record_is(known, "address", record_text(host, "address", "")) &&
		    json_object_equal(record_get(known, "key"), record_get(host, "key"))) {
			json_object_int_inc(record_get(known, "connections"), count);
			json_object_put(host);
			return;
		}
	}
	json_object_object_add(host, "connections", must(json_object_new_int(count)));
	json_object_object_add(host, "state", json_text(count ? "connected" : "evicted"));
	json_object_array_add(hosts, host);
}

static struct json_object *list_hosts(const char *dir)
{
	char *peers = blk_read(dir, "peers"), *evicted = blk_read(dir, "evicted");
	struct json_object *hosts = list_new(), *words = words_split(evicted), *word, *host;

	for (char *rest = peers, *line; (line = strsep(&rest, "\n")) && *line;)
		add_host(hosts, blk_peer_record(line), 1);
	list_for_each(word, words) {
		host = PICK(NULL, "address", "key", "encrypted");
		json_object_object_add(host, "address", json_text(json_object_get_string(word)));
		add_host(hosts, host, 0);
	}
	json_object_put(words);
	free(evicted);
	free(peers);
	return hosts;
}

static void print_hosts(struct json_object *hosts)
{
	struct table *table = TABLE("HOST", "STATE", ">CONNECTIONS", "KEY", "ENCRYPTED");
	struct json_object *host;

	list_for_each(host, hosts) {
		TABLE_MEMBERS(table, host, "-", "address", "state", "connections", "key");
		table_cell(table, "%s", record_number(host, "encrypted") ? "TLS" : "no");
	}
	table_print(table);
}

int blk_hosts_main(int argc, char **argv)
{
	struct json_object *document, *hosts;
	char *dir;

	if (argc != 2)
		return fail_usage("hosts needs the name of one export");
	dir = blk_find_export(blk_trim(argv[1]));
	if (!dir)
		return EXIT_FAILURE;
	hosts = list_hosts(dir);
	document = record_new();
	json_object_object_add(document, "hosts", hosts);
	if (json_wanted)
		json_print(json_object_get(document));
	else
		print_hosts(hosts);
	json_object_put(document);
	free(dir);
	return 0;
}
