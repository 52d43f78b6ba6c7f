// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tables of kfi stat. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sample.h"
#include "table.h"
#include "text.h"

static const char *unit(const struct sample *sample)
{
	return sample->interval ? "/s" : "";
}

static void count_cell(struct table *table, const struct sample *sample, struct json_object *count)
{
	if (sample->interval)
		table_cell(table, "%.1f/s", json_object_get_double(count));
	else
		table_cell(table, "%s", json_object_get_string(count));
}

static void blank_cells(struct table *table, size_t count)
{
	while (count--)
		table_cell(table, "%s", "");
}

/* The name of a set's member number @at, or NULL. */
static const char *name_at(struct json_object *set, size_t at)
{
	json_object_object_foreach(set, name, unused) {
		(void)unused;
		if (!at--)
			return name;
	}
	return NULL;
}

/* Three lists side by side: traffic, errors, and the driver's counters. */
static void print_device(const struct sample *sample, struct json_object *device)
{
	struct table *table = TABLE("  KIND", ">OPERATIONS", ">BYTES", "  ERROR", ">COUNT",
				    "  DRIVER'S COUNTER", ">PORT", ">VALUE");
	struct json_object *operations = record_get(device, "operations");
	struct json_object *errors = record_get(device, "errors");
	struct json_object *counters = list_of_device(sample->hw_counters, device);
	char *name = text_printable(record_text(device, "device", ""));

	printf("\n%s (%s):\n", name, record_text(device, "provider", ""));
	free(name);
	for (size_t row = 0;; row++) {
		const char *kind = name_at(operations, row), *cause = name_at(errors, row);
		struct json_object *counter = json_object_array_get_idx(counters, row);

		if (!kind && !cause && !counter)
			break;
		if (kind) {
			table_cell(table, "  %s", kind);
			count_cell(table, sample, record_get(operations, kind));
			table_cell(table, "%s%s",
				   size_text(record_number(record_get(device, "bytes"), kind)).text,
				   unit(sample));
		}
		blank_cells(table, kind ? 0 : 3);
		if (cause) {
			table_cell(table, "  %s", cause);
			count_cell(table, sample, record_get(errors, cause));
		}
		blank_cells(table, cause ? 0 : 2);
		if (counter) {
			table_cell(table, "  %s", record_text(counter, "name", ""));
			TABLE_MEMBERS(table, counter, "-", "port");
			count_cell(table, sample, record_get(counter, "value"));
		}
		blank_cells(table, counter ? 0 : 3);
	}
	table_print(table);
	json_object_put(counters);
}

static bool any_count(struct json_object *set)
{
	struct json_object_iter member;

	json_object_object_foreachC(set, member)
		if (json_object_get_double(member.val))
			return true;
	return false;
}

static bool has_counts(const struct sample *sample, struct json_object *device)
{
	struct json_object *counter;

	list_for_each(counter, sample->hw_counters)
		if (record_number(counter, "value") && record_same_device(counter, device))
			return true;
	return any_count(record_get(device, "operations")) ||
	       any_count(record_get(device, "errors"));
}

static void print_devices(const struct sample *sample)
{
	struct json_object *device;
	struct table *table;

	if (!json_object_array_length(sample->devices)) {
		puts("No devices; 'kfi info' says why.");
		return;
	}
	table = TABLE("DEVICE", "PROVIDER", "PCI", "STATE", ">DOMAINS", ">CONNECTIONS", "COUNTERS");
	list_for_each(device, sample->devices) {
		TABLE_MEMBERS(table, device, "unknown", "device", "provider", "pci", "state",
			      "domains", "connections");
		table_cell(table, has_counts(sample, device) ? "below" : "all 0");
	}
	table_print(table);
	list_for_each(device, sample->devices)
		if (has_counts(sample, device))
			print_device(sample, device);
}

/* Returns a new list of lists: the NICs of one peer device and one provider. */
static struct json_object *peer_rows(struct json_object *records)
{
	struct json_object *rows = list_new(), *row = NULL, *record, *previous = NULL;

	list_for_each(record, records) {
		if (!record_is(previous, "peer", record_text(record, "peer", "")) ||
		    !record_is(previous, "provider", record_text(record, "provider", ""))) {
			row = list_new();
			json_object_array_add(rows, row);
		}
		json_object_array_add(row, json_object_get(record));
		previous = record;
	}
	return rows;
}

static void bytes_cells(struct table *table, const struct sample *sample, struct json_object *row,
			size_t width, const char *label, const char *key)
{
	struct json_object *nic;

	table_cell(table, "  %s", label);
	blank_cells(table, 1);
	list_for_each(nic, row)
		table_cell(table, "%s%s", size_text(record_number(nic, key)).text, unit(sample));
	blank_cells(table, width - json_object_array_length(row));
}

/* Returns whether it has marked a NIC. */
static bool peer_cells(struct table *table, const struct sample *sample, struct json_object *row,
		       size_t width)
{
	struct json_object *nic;
	bool marked = false;

	TABLE_MEMBERS(table, json_object_array_get_idx(row, 0), "", "peer", "provider");
	list_for_each(nic, row) {
		bool bypassed = record_number(nic, "bypassed");

		table_cell(table, "%s (%s:%s)%s", record_text(nic, "device", ""),
			   record_text(nic, "distance", "unknown"),
			   record_text(nic, "bandwidth", "unknown"), bypassed ? " *" : "");
		marked |= bypassed;
	}
	blank_cells(table, width - json_object_array_length(row));
	bytes_cells(table, sample, row, width, "sent", "bytes_sent");
	bytes_cells(table, sample, row, width, "received", "bytes_received");
	return marked;
}

static void print_nics(struct json_object *records)
{
	struct table *table = TABLE("NIC", "PROVIDER", "PCI", "NODE", "STATE");
	struct json_object *record, *first;

	list_for_each(record, records) {
		list_for_each(first, records)
			if (record_same_device(first, record))
				break;
		if (first == record)
			TABLE_MEMBERS(table, record, "unknown", "device", "provider", "pci", "node",
				      "state");
	}
	table_print(table);
}

static void print_peers(const struct sample *sample)
{
	struct json_object *rows, *row;
	bool marked = false;
	struct table *table;
	size_t width = 0;

	if (!json_object_array_length(sample->peers)) {
		puts("No peer device has a NIC yet; see --near, and 'kfi info'.");
		return;
	}
	rows = peer_rows(sample->peers);
	list_for_each(row, rows)
		if (width < json_object_array_length(row))
			width = json_object_array_length(row);

	table = table_of_width(2 + width, false);
	table_cell(table, "PEER DEVICE");
	table_cell(table, "PROVIDER");
	for (size_t i = 0; i < width; i++)
		table_cell(table, "NIC %zu%s", i + 1, i ? "" : " (distance:bandwidth)");
	list_for_each(row, rows)
		marked |= peer_cells(table, sample, row, width);
	table_print(table);
	if (marked)
		puts("* This traffic bypassed a nearer NIC.");
	putchar('\n');
	print_nics(sample->peers);
	json_object_put(rows);
}

static void print_mr(const struct sample *sample)
{
	struct table *table = TABLE("DEVICE", "PROVIDER", "PCI", ">REGISTRATIONS", ">SIZE");
	struct json_object *device;

	list_for_each(device, sample->devices) {
		TABLE_MEMBERS(table, device, "unknown", "device", "provider", "pci", "mr_count");
		table_cell(table, "%s", size_text(record_number(device, "mr_bytes")).text);
	}
	table_print(table);
}

static void state_cell(struct table *table, struct json_object *connection)
{
	int cause = record_number(connection, "cause");

	if (record_number(connection, "shared") && !cause)
		table_cell(table, "shared receives");
	else if (cause)
		table_cell(table, "%s (%s)", record_text(connection, "state", ""), strerror(cause));
	else
		TABLE_MEMBERS(table, connection, "-", "state");
}

static void queue_cell(struct table *table, struct json_object *queue)
{
	if (queue)
		table_cell(table, "%s/%s/%s", record_text(queue, "used", ""),
			   record_text(queue, "high_water", ""), record_text(queue, "size", ""));
	else
		table_cell(table, "-");
}

/* Over an interval, the time is shown as a share of it. */
static void waits_cell(struct table *table, const struct sample *sample, struct json_object *set)
{
	double waits = record_number(set, "waits"), time = record_number(set, "wait_ns");

	if (!set)
		table_cell(table, "-");
	else if (!waits && !time)
		table_cell(table, "0");
	else if (sample->interval)
		table_cell(table, "%.1f/s (%.0f%%)", waits, time / 1e7);
	else
		table_cell(table, "%.0f (%s)", waits, duration_text(time).text);
}

static void print_connections(const struct sample *sample)
{
	struct table *table = TABLE(">ID", "OWNER", "DEVICE", "LOCAL", "REMOTE", "STATE", ">QP",
				    "TX", "RX", "CREDITS", "CREDIT WAITS", "TX WAITS",
				    "POOL WAITS", "KEY");
	struct json_object *connection;

	list_for_each(connection, sample->connections) {
		struct json_object *credits = record_get(connection, "credits");

		TABLE_MEMBERS(table, connection, "-", "id", "owner", "device", "local", "remote");
		state_cell(table, connection);
		TABLE_MEMBERS(table, connection, "-", "qp");
		queue_cell(table, record_get(connection, "tx"));
		if (record_get(connection, "shared_id"))
			table_cell(table, "see %s", record_text(connection, "shared_id", ""));
		else
			queue_cell(table, record_get(connection, "rx"));
		if (credits)
			table_cell(table, "%s/%s", record_text(credits, "send", ""),
				   record_text(credits, "peer", ""));
		else
			table_cell(table, "-");
		waits_cell(table, sample, credits);
		waits_cell(table, sample, record_get(connection, "tx"));
		waits_cell(table, sample, record_get(connection, "pool"));
		table_cell(table, "%s%s", record_text(connection, "key", "-"),
			   record_number(connection, "encrypted") ? ",tls" : "");
	}
	table_print(table);
	if (json_object_array_length(sample->connections))
		puts("TX, RX: used/high-water mark/size. CREDITS: this end's/the peer's.");
}

void sample_print_tables(const struct sample *sample)
{
	static const struct {
		enum section section;
		void (*print)(const struct sample *sample);
	} sections[] = {
		{ SECTION_DEVICES, print_devices },
		{ SECTION_PEERS, print_peers },
		{ SECTION_MR, print_mr },
		{ SECTION_CONNECTIONS, print_connections },
	};
	const char *gap = "";

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (!(sample->sections & sections[i].section))
			continue;
		fputs(gap, stdout);
		sections[i].print(sample);
		gap = "\n";
	}
}
