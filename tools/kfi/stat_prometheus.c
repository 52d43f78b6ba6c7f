// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The metrics of kfi stat's devices, peers, registrations and connections. */
#include <string.h>

#include "prometheus.h"
#include "sample.h"

static const struct metric device_metrics[] = {
	{
		.name = "device_info", .help = "A NIC, and whether it is usable.",
		.details = LABELS("state", "interface", "pci", "node"),
	},
	VALUE("device_domains", "domains", "Open domains."),
	VALUE("device_connections", "connections", "Established connections."),
	EACH("device_errors_total", "errors", "cause", "Errors."),
	{}
};

static const struct metric traffic_metrics[] = {
	EACH("device_operations_total", "operations", "kind", "Operations."),
	EACH("device_bytes_total", "bytes", "kind", "Bytes of operations."),
	{}
};

/* The NIC that carries them counts them too, so under one name a sum would have them twice. */
static const struct metric datagram_metrics[] = {
	EACH("datagram_operations_total", "operations", "kind", "Operations on datagrams."),
	EACH("datagram_bytes_total", "bytes", "kind", "Bytes of those operations."),
	{}
};

static const struct metric hw_counter_metrics[] = {
	VALUE("device_hw_events_total", "value", "The driver's own counters."),
	{}
};

static const struct metric hw_gauge_metrics[] = {
	VALUE("device_hw_objects", "value", "The driver's own counts of what is in use."),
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

static bool has_count(struct json_object *set)
{
	json_object_object_foreach(set, name, count) {
		(void)name;
		if (json_object_get_uint64(count))
			return true;
	}
	return false;
}

static bool has_hw_count(const struct sample *sample, struct json_object *device)
{
	struct json_object *counter;

	list_for_each(counter, sample->hw_counters)
		if (record_same_device(counter, device) && record_number(counter, "value"))
			return true;
	return false;
}

/* TCP has a device for every interface, and a host of containers has hundreds of those. */
static bool is_idle_interface(const struct sample *sample, struct json_object *device)
{
	return strstr(record_text(device, "protocol", ""), "TCP") &&
	       !record_number(device, "domains") && !has_count(record_get(device, "operations")) &&
	       !has_count(record_get(device, "errors")) && !has_hw_count(sample, device);
}

static bool is_layered(struct json_object *record)
{
	return record_number(record, "layered");
}

static bool is_not_layered(struct json_object *record)
{
	return !is_layered(record);
}

/* The RDMA core does not tell. These are the names that drivers give to what can fall. */
static bool is_gauge(struct json_object *counter)
{
	const char *name = record_text(counter, "name", "");

	return !strncmp(name, "active_", strlen("active_")) || strstr(name, "watermark");
}

static bool is_not_gauge(struct json_object *counter)
{
	return !is_gauge(counter);
}

/* Prints the records that are about one of @devices and, unless that is NULL, @wanted. */
static void print_some(const struct metric *metrics, struct json_object *records,
		       struct json_object *devices, bool (*wanted)(struct json_object *record),
		       const char *const *labels)
{
	struct json_object *chosen = list_new(), *device, *record;

	list_for_each(record, records) {
		if (wanted && !wanted(record))
			continue;
		list_for_each(device, devices)
			if (record_same_device(record, device))
				json_object_array_add(chosen, json_object_get(record));
	}
	prometheus_print(metrics, chosen, labels);
	json_object_put(chosen);
}

void sample_print_prometheus(const struct sample *sample, unsigned int sections)
{
	const char *const *nic = LABELS("device"), *const *port = LABELS("device", "port", "name");
	struct json_object *devices = list_new(), *device;

	list_for_each(device, sample->devices)
		if (!is_idle_interface(sample, device))
			json_object_array_add(devices, json_object_get(device));
	if (sections & SECTION_DEVICES) {
		prometheus_print(device_metrics, devices, nic);
		print_some(traffic_metrics, devices, devices, is_not_layered, nic);
		print_some(datagram_metrics, devices, devices, is_layered, nic);
		print_some(hw_counter_metrics, sample->hw_counters, devices, is_not_gauge, port);
		print_some(hw_gauge_metrics, sample->hw_counters, devices, is_gauge, port);
	}
	if (sections & SECTION_PEERS)
		print_some(peer_metrics, sample->peers, devices, is_not_layered,
			   LABELS("device", "peer"));
	if (sections & SECTION_MR)
		prometheus_print(mr_metrics, devices, nic);
	if (sections & SECTION_CONNECTIONS)
		prometheus_print(connection_metrics, sample->connections,
				 LABELS("device", "id", "owner"));
	if (sections & SECTION_DISKS)
		prometheus_print_disks();
	json_object_put(devices);
}
