// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli.h"
#include "netlink.h"
#include "sample.h"

int sample_take(struct sample *sample, unsigned int sections, const char *peer)
{
	struct timespec now;
	int status = 0;

	clock_gettime(CLOCK_MONOTONIC, &now);
	*sample = (struct sample){ .sections = sections, .time = now.tv_sec + now.tv_nsec / 1e9 };
	if (sections & (SECTION_DEVICES | SECTION_MR))
		status = netlink_dump(KFI_CMD_DEVICE_GET, &sample->devices);
	if (sections & SECTION_DEVICES)
		status = status ?: netlink_dump(KFI_CMD_HW_COUNTER_GET, &sample->hw_counters);
	if (sections & SECTION_PEERS)
		status = status ?: netlink_dump_peers(peer, &sample->peers);
	if (sections & SECTION_CONNECTIONS)
		status = status ?: netlink_dump(KFI_CMD_CONNECTION_GET, &sample->connections);
	return status;
}

void sample_free(struct sample *sample)
{
	json_object_put(sample->devices);
	json_object_put(sample->hw_counters);
	json_object_put(sample->peers);
	json_object_put(sample->connections);
}

/* Members that only rise, and sets of nothing else. */
static bool is_counter(const char *key)
{
	static const char *const counters[] = {
		"operations", "bytes", "errors", "value", "bytes_sent", "bytes_received",
		"waits", "wait_ns",
	};

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		if (!strcmp(key, counters[i]))
			return true;
	return false;
}

static struct json_object *rate_of(struct json_object *before, struct json_object *after,
				   double seconds)
{
	uint64_t from = json_object_get_uint64(before), to = json_object_get_uint64(after);
	char text[64];
	double rate;

	/* A counter that fell belongs to a device that left and came back. */
	if (to < from)
		from = 0;
	rate = (to - from) / seconds;
	snprintf(text, sizeof(text), "%.3f", rate);
	return must(json_object_new_double_s(rate, text));
}

static struct json_object *record_rates(struct json_object *before, struct json_object *after,
					double seconds, bool all_counters)
{
	struct json_object *rates = record_new();

	json_object_object_foreach(after, key, value) {
		bool counter = all_counters || is_counter(key);

		if (json_object_is_type(value, json_type_object))
			value = record_rates(record_get(before, key), value, seconds, counter);
		else if (counter)
			value = rate_of(record_get(before, key), value, seconds);
		else
			json_object_get(value);
		json_object_object_add(rates, key, value);
	}
	if (record_get(rates, "bypassed") && !record_number(rates, "bytes_sent") &&
	    !record_number(rates, "bytes_received"))
		json_object_object_add(rates, "bypassed", must(json_object_new_boolean(false)));
	return rates;
}

/* What a record is about, as a new string. */
static char *subject_of(struct json_object *record)
{
	struct json_object *keys = PICK(record, "provider", "device", "peer", "port", "name", "id");
	char *subject = format_text("%s", json_object_to_json_string(keys));

	json_object_put(keys);
	return subject;
}

static struct json_object *list_rates(struct json_object *before, struct json_object *after,
				      double seconds)
{
	struct json_object *earlier, *rates, *record;
	char *subject;

	if (!after)
		return NULL;
	earlier = record_new();
	list_for_each(record, before) {
		subject = subject_of(record);
		json_object_object_add(earlier, subject, json_object_get(record));
		free(subject);
	}
	rates = list_new();
	list_for_each(record, after) {
		subject = subject_of(record);
		json_object_array_add(rates, record_rates(record_get(earlier, subject), record,
							  seconds, false));
		free(subject);
	}
	json_object_put(earlier);
	return rates;
}

void sample_rates(struct sample *rates, const struct sample *before, const struct sample *after)
{
	double seconds = after->time - before->time;

	*rates = (struct sample){
		.sections = after->sections,
		.devices = list_rates(before->devices, after->devices, seconds),
		.hw_counters = list_rates(before->hw_counters, after->hw_counters, seconds),
		.peers = list_rates(before->peers, after->peers, seconds),
		.connections = list_rates(before->connections, after->connections, seconds),
		.time = after->time,
		.interval = seconds,
	};
}
