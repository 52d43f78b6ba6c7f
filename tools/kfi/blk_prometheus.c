// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The metrics of exports and disks. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "blk_config.h"
#include "blk_list.h"
#include "cli.h"
#include "prometheus.h"
#include "record.h"

#define SECTOR_SIZE 512

static const struct metric export_metrics[] = {
	EACH("export_state", "states", "state", "1 for the state that the export is in."),
	VALUE("export_size_bytes", "size", "Size of the backing device."),
	VALUE("export_connections", "connections", "Connections of hosts."),
	EACH("export_operations_total", "operations", "kind", "Commands that the device finished."),
	EACH("export_bytes_total", "bytes", "kind", "Bytes of those that succeeded."),
	EACH("export_errors_total", "errors", "kind", "Those that failed."),
	{}
};

static const struct metric listener_metrics[] = {
	EACH("export_address_state", "states", "state", "1 for the state of a listen address."),
	{}
};

static const struct metric disk_metrics[] = {
	EACH("disk_state", "states", "state", "1 for the state that the disk is in."),
	VALUE("disk_size_bytes", "size", "Size of the disk."),
	VALUE("disk_in_flight", "in_flight", "Requests that have not completed."),
	EACH("disk_operations_total", "operations", "kind", "Requests that have completed."),
	EACH("disk_bytes_total", "bytes", "kind", "Bytes of those requests."),
	{}
};

static const struct metric path_metrics[] = {
	EACH("disk_path_state", "states", "state", "1 for the state that the path is in."),
	VALUE("disk_path_connects_total", "connects", "Times that the path has connected."),
	{}
};

static void add_number(struct json_object *record, const char *name, unsigned long long number)
{
	json_object_object_add(record, name, must(json_object_new_uint64(number)));
}

/* Each state always has a series, so that an alert need not ask whether one exists. */
static void add_states(struct json_object *record, const char *const *names)
{
	struct json_object *states = record_new();

	for (; *names; names++)
		add_number(states, *names, record_is(record, "state", *names));
	json_object_object_add(record, "states", states);
}

static void add_export_io(struct json_object *export)
{
	for (const char *const *what = LABELS("operations", "bytes", "errors"); *what; what++) {
		struct json_object *counts = record_new();

		json_object_object_foreach(record_get(export, "io"), kind, io)
			json_object_object_add(counts, kind,
					       json_object_get(record_get(io, *what)));
		json_object_object_add(export, *what, counts);
	}
}

/* From the block layer's own statistics. A disk that is still connecting has none. */
static void add_disk_io(struct json_object *disk)
{
	static const struct {
		const char *kind;
		int operations, sectors;
	} fields[] = {
		{ "read", 0, 2 }, { "write", 4, 6 }, { "discard", 11, 13 }, { "flush", 15, 0 },
	};
	char *dir = format_text("/sys/block%s", strrchr(record_text(disk, "disk", "/"), '/'));
	char *text = blk_read(dir, "stat"), *at = text;
	struct json_object *operations, *bytes;
	unsigned long long stat[16];

	for (size_t i = 0; i < ARRAY_SIZE(stat); i++)
		stat[i] = strtoull(at, &at, 10);
	if (*text) {
		operations = record_new();
		bytes = record_new();
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
			add_number(operations, fields[i].kind, stat[fields[i].operations]);
			if (fields[i].sectors)
				add_number(bytes, fields[i].kind,
					   stat[fields[i].sectors] * SECTOR_SIZE);
		}
		json_object_object_add(disk, "operations", operations);
		json_object_object_add(disk, "bytes", bytes);
		add_number(disk, "in_flight", stat[8]);
	}
	free(text);
	free(dir);
}

/* Adds the records in the list @member of @owner to @all, with the owner's labels. */
static void gather(struct json_object *all, struct json_object *owner, const char *member,
		   const char *const *states)
{
	struct json_object *record;

	list_for_each(record, record_get(owner, member)) {
		for (const char *const *label = LABELS("provider", "name", "disk"); *label; label++)
			json_object_object_add(record, *label,
					       json_object_get(record_get(owner, *label)));
		add_states(record, states);
		json_object_array_add(all, json_object_get(record));
	}
}

static void print_exports(void)
{
	struct json_object *exports = blk_records(BLK_EXPORTS, blk_export_record), *export;
	struct json_object *listeners = list_new();

	list_for_each(export, exports) {
		add_states(export, LABELS("live", "waiting", "medium-gone", "stopping"));
		add_export_io(export);
		gather(listeners, export, "listeners", LABELS("listening", "waiting"));
	}
	prometheus_print(export_metrics, exports, LABELS("name"));
	prometheus_print(listener_metrics, listeners, LABELS("name", "address"));
	json_object_put(listeners);
	json_object_put(exports);
}

void prometheus_print_disks(void)
{
	struct json_object *disks = blk_records(BLK_ATTACHMENTS, blk_attachment_record), *disk;
	struct json_object *paths = list_new();

	print_exports();
	list_for_each(disk, disks) {
		add_states(disk, LABELS("connecting", "live", "reconnecting", "failed",
					"cache-lost", "evicted", "detaching"));
		add_disk_io(disk);
		gather(paths, disk, "paths", LABELS("up", "down", "faulty"));
	}
	prometheus_print(disk_metrics, disks, LABELS("disk", "name"));
	prometheus_print(path_metrics, paths, LABELS("disk", "name", "address"));
	json_object_put(paths);
	json_object_put(disks);
}
