// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tables of kfi stat. */
#include <stdio.h>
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

static void print_device_heading(struct json_object *device)
{
	struct table *table = TABLE("DEVICE", "PROVIDER", "PCI", "STATE", ">DOMAINS",
				    ">CONNECTIONS");

	TABLE_MEMBERS(table, device, "unknown", "device", "provider", "pci", "state", "domains",
		      "connections");
	table_print(table);
}

/* Three lists side by side: traffic, errors, and the driver's counters. */
static void print_device(const struct sample *sample, struct json_object *device)
{
	struct table *table = TABLE("  KIND", ">OPERATIONS", ">BYTES", "  ERROR", ">COUNT",
				    "  DRIVER'S COUNTER", ">PORT", ">VALUE");
	struct json_object *operations = record_get(device, "operations");
	struct json_object *errors = record_get(device, "errors");
	struct json_object *counters = list_of_device(sample->hw_counters, device);

	print_device_heading(device);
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

static void print_devices(const struct sample *sample)
{
	struct json_object *device;

	if (!json_object_array_length(sample->devices))
		puts("No devices; 'kfi info' says why.");
	list_for_each(device, sample->devices) {
		if (device != json_object_array_get_idx(sample->devices, 0))
			putchar('\n');
		print_device(sample, device);
	}
}

/* Every peer device has a record for each NIC, and those of one are together. */
static size_t count_nics(struct json_object *peers)
{
	const char *first = record_text(json_object_array_get_idx(peers, 0), "peer", "");
	struct json_object *record;
	size_t count = 0;

	list_for_each(record, peers)
		count += record_is(record, "peer", first);
	return count;
}

static void bytes_cells(struct table *table, const struct sample *sample, size_t first,
			size_t nics, const char *label, const char *key)
{
	table_cell(table, "  %s", label);
	for (size_t i = first; i < first + nics; i++)
		table_cell(table, "%s%s",
			   size_text(record_number(json_object_array_get_idx(sample->peers, i),
						   key)).text, unit(sample));
}

static void print_nics(struct json_object *peers, size_t nics)
{
	struct table *table = TABLE("NIC", "PROVIDER", "PCI", "NODE", "STATE");

	for (size_t i = 0; i < nics; i++)
		TABLE_MEMBERS(table, json_object_array_get_idx(peers, i), "unknown", "device",
			      "provider", "pci", "node", "state");
	table_print(table);
}

static void print_peers(const struct sample *sample)
{
	size_t nics = count_nics(sample->peers);
	bool any_bypassed = false;
	struct table *table;

	if (!nics) {
		puts("No peer devices; each appears when a consumer first opens a domain for it.");
		return;
	}
	table = table_of_width(1 + nics, false);
	table_cell(table, "PEER DEVICE");
	for (size_t i = 0; i < nics; i++)
		table_cell(table, "NIC %zu%s", i + 1, i ? "" : " (distance:bandwidth)");

	for (size_t first = 0; first < json_object_array_length(sample->peers); first += nics) {
		TABLE_MEMBERS(table, json_object_array_get_idx(sample->peers, first), "", "peer");
		for (size_t i = first; i < first + nics; i++) {
			struct json_object *nic = json_object_array_get_idx(sample->peers, i);
			bool bypassed = record_number(nic, "bypassed");

			table_cell(table, "%s (%s:%s)%s", record_text(nic, "device", ""),
				   record_text(nic, "distance", "unknown"),
				   record_text(nic, "bandwidth", "unknown"), bypassed ? " *" : "");
			any_bypassed |= bypassed;
		}
		bytes_cells(table, sample, first, nics, "sent", "bytes_sent");
		bytes_cells(table, sample, first, nics, "received", "bytes_received");
	}
	table_print(table);
	if (any_bypassed)
		puts("* This traffic bypassed a nearer NIC.");
	putchar('\n');
	print_nics(sample->peers, nics);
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
				    "POOL WAITS");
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
