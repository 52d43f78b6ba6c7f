// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* kfi stat in Prometheus's text format. A value that is unknown has no sample. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "sample.h"
#include "text.h"

/*
 * The value is the record's member @key, or within that set the member @entry.
 * With @each, every member of the set is a sample, and @each the label for its
 * name. Without @key the value is 1, and the sample has the @details as labels.
 * The name tells the type and the unit.
 */
struct metric {
	const char *name;
	const char *help;
	const char *key;
	const char *entry;
	const char *each;
	const char *const *details;
};

#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define VALUE(name_, key_, help_) { .name = name_, .key = key_, .help = help_ }
#define ENTRY(name_, key_, entry_, help_) \
	{ .name = name_, .key = key_, .entry = entry_, .help = help_ }
#define EACH(name_, key_, each_, help_) { .name = name_, .key = key_, .each = each_, .help = help_ }

static const struct metric device_metrics[] = {
	{
		.name = "device_info", .help = "A NIC, and whether it is usable.",
		.details = LABELS("state", "interface", "pci", "node"),
	},
	VALUE("device_domains", "domains", "Open domains."),
	VALUE("device_connections", "connections", "Established connections."),
	EACH("device_operations_total", "operations", "kind", "Operations."),
	EACH("device_bytes_total", "bytes", "kind", "Bytes of operations."),
	EACH("device_errors_total", "errors", "cause", "Errors."),
	{}
};

static const struct metric hw_metrics[] = {
	VALUE("device_hw_events_total", "value", "The driver's own counters."),
	{}
};

static const struct metric peer_metrics[] = {
	VALUE("peer_distance", "distance", "PCI distance from the peer device to the NIC."),
	VALUE("peer_bandwidth", "bandwidth", "The NIC's link width times its PCIe generation."),
	VALUE("peer_sent_bytes_total", "bytes_sent", "Bytes sent for the peer device."),
	VALUE("peer_received_bytes_total", "bytes_received", "Bytes received for the peer device."),
	VALUE("peer_bypassed", "bypassed", "1 if traffic took this NIC although one is nearer."),
	{}
};

static const struct metric mr_metrics[] = {
	VALUE("mr_registrations", "mr_count", "Active memory registrations."),
	VALUE("mr_bytes", "mr_bytes", "Size of the active memory registrations."),
	{}
};

static const struct metric connection_metrics[] = {
	{
		.name = "connection_info", .help = "An endpoint or a shared receive context.",
		.details = LABELS("state", "peer", "local", "remote", "qp", "shared", "shared_id",
				  "key", "encrypted"),
	},
	ENTRY("connection_tx_size", "tx", "size", "Size of the transmit queue."),
	ENTRY("connection_tx_used", "tx", "used", "Operations in the transmit queue."),
	ENTRY("connection_tx_high_water", "tx", "high_water", "The most that it has held."),
	ENTRY("connection_tx_waits_total", "tx", "waits", "Waits for room to transmit."),
	ENTRY("connection_tx_wait_seconds_total", "tx", "wait_ns", "Time without that room."),
	ENTRY("connection_rx_size", "rx", "size", "Size of the receive queue."),
	ENTRY("connection_rx_used", "rx", "used", "Operations in the receive queue."),
	ENTRY("connection_rx_high_water", "rx", "high_water", "The most that it has held."),
	ENTRY("connection_rx_waits_total", "rx", "waits", "Waits for room to post a receive."),
	ENTRY("connection_rx_wait_seconds_total", "rx", "wait_ns", "Time without that room."),
	ENTRY("connection_send_credits", "credits", "send", "Messages that this end may send."),
	ENTRY("connection_peer_credits", "credits", "peer", "Messages that the peer may send."),
	ENTRY("connection_credit_waits_total", "credits", "waits", "Waits for credits."),
	ENTRY("connection_credit_wait_seconds_total", "credits", "wait_ns", "Time without them."),
	ENTRY("connection_pool_waits_total", "pool", "waits", "Waits for pool buffers."),
	ENTRY("connection_pool_wait_seconds_total", "pool", "wait_ns", "Time without them."),
	{}
};

static void print_label(const char *separator, const char *name, const char *value)
{
	char *printable = text_printable(value);

	printf("%s%s=\"", separator, name);
	for (const char *at = printable; *at; at++) {
		if (*at == '"' || *at == '\\')
			putchar('\\');
		putchar(*at);
	}
	putchar('"');
	free(printable);
}

static void print_labels(struct json_object *record, const char *const *keys)
{
	for (; keys && *keys; keys++)
		if (record_get(record, *keys))
			print_label(",", *keys, record_text(record, *keys, ""));
}

static void print_sample(const struct metric *metric, struct json_object *record,
			 const char *const *labels, const char *member, struct json_object *value)
{
	printf("kfi_%s", metric->name);
	print_label("{", "provider", record_text(record, "provider", ""));
	print_label(",", "device", record_text(record, "device", ""));
	print_labels(record, labels);
	print_labels(record, metric->details);
	if (member)
		print_label(",", metric->each, member);
	if (strstr(metric->name, "_seconds"))
		printf("} %.9f\n", json_object_get_double(value) / 1e9);
	else
		printf("} %llu\n", value ? (unsigned long long)json_object_get_uint64(value) : 1);
}

static void print_samples(const struct metric *metric, struct json_object *record,
			  const char *const *labels)
{
	struct json_object *value = metric->key ? record_get(record, metric->key) : NULL;

	if (metric->entry)
		value = record_get(value, metric->entry);
	if (metric->key && !value)
		return;
	if (!metric->each) {
		print_sample(metric, record, labels, NULL, value);
		return;
	}
	json_object_object_foreach(value, name, member)
		print_sample(metric, record, labels, name, member);
}

static void print_metrics(const struct metric *metric, struct json_object *records,
			  const char *const *labels)
{
	struct json_object *record;

	for (; metric->name; metric++) {
		printf("# HELP kfi_%s %s\n# TYPE kfi_%s %s\n", metric->name, metric->help,
		       metric->name, strstr(metric->name, "_total") ? "counter" : "gauge");
		list_for_each(record, records)
			print_samples(metric, record, labels);
	}
}

void sample_print_prometheus(const struct sample *sample)
{
	if (sample->sections & SECTION_DEVICES) {
		print_metrics(device_metrics, sample->devices, NULL);
		print_metrics(hw_metrics, sample->hw_counters, LABELS("port", "name"));
	}
	if (sample->sections & SECTION_PEERS)
		print_metrics(peer_metrics, sample->peers, LABELS("peer"));
	if (sample->sections & SECTION_MR)
		print_metrics(mr_metrics, sample->devices, NULL);
	if (sample->sections & SECTION_CONNECTIONS)
		print_metrics(connection_metrics, sample->connections, LABELS("id", "owner"));
}
