// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The JSON of kfi stat. Its members are named here, so that each is always present. */
#include "cli.h"
#include "jsonout.h"
#include "sample.h"

static struct json_object *devices_json(const struct sample *sample)
{
	struct json_object *devices = list_new(), *record, *counter;

	list_for_each(record, sample->devices) {
		struct json_object *counters = list_new();
		struct json_object *device = PICK(record, "provider", "device", "state", "pci",
						  "domains", "connections", "operations", "bytes",
						  "errors");

		list_for_each(counter, sample->hw_counters)
			if (record_same_device(counter, record))
				json_object_array_add(counters,
						      PICK(counter, "port", "name", "value"));
		json_object_object_add(device, "hw_counters", counters);
		json_object_array_add(devices, device);
	}
	return devices;
}

static struct json_object *peers_json(const struct sample *sample)
{
	struct json_object *peers = list_new(), *peer = NULL, *record;

	list_for_each(record, sample->peers) {
		if (!peer || !record_is(peer, "peer", record_text(record, "peer", ""))) {
			peer = PICK(record, "peer");
			json_object_object_add(peer, "nics", list_new());
			json_object_array_add(peers, peer);
		}
		json_object_array_add(record_get(peer, "nics"),
				      PICK(record, "provider", "device", "state", "pci", "node",
					   "distance", "bandwidth", "bytes_sent", "bytes_received",
					   "bypassed"));
	}
	return peers;
}

static struct json_object *mr_json(const struct sample *sample)
{
	struct json_object *devices = list_new(), *record;

	list_for_each(record, sample->devices)
		json_object_array_add(devices, PICK(record, "provider", "device", "pci", "mr_count",
						    "mr_bytes"));
	return devices;
}

static struct json_object *connections_json(const struct sample *sample)
{
	struct json_object *connections = list_new(), *record;

	list_for_each(record, sample->connections)
		json_object_array_add(connections,
				      PICK(record, "id", "shared", "owner", "provider", "device",
					   "peer", "state", "cause", "local", "remote", "qp",
					   "shared_id", "tx", "rx", "credits", "pool", "key",
					   "encrypted"));
	return connections;
}

void sample_print_json(const struct sample *sample)
{
	struct json_object *document = record_new();

	if (sample->interval)
		json_object_object_add(document, "interval",
				       must(json_object_new_double(sample->interval)));
	if (sample->sections & SECTION_DEVICES)
		json_object_object_add(document, "devices", devices_json(sample));
	if (sample->sections & SECTION_PEERS)
		json_object_object_add(document, "peers", peers_json(sample));
	if (sample->sections & SECTION_MR)
		json_object_object_add(document, "mr", mr_json(sample));
	if (sample->sections & SECTION_CONNECTIONS)
		json_object_object_add(document, "connections", connections_json(sample));
	json_print(document);
}
