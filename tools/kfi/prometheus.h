/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Prometheus's text format. A value that is unknown has no sample. */
#ifndef KFI_TOOL_PROMETHEUS_H
#define KFI_TOOL_PROMETHEUS_H

#include <json-c/json.h>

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

/* @metrics ends with an empty entry. Each sample has its record's provider, and its @labels. */
void prometheus_print(const struct metric *metrics, struct json_object *records,
		      const char *const *labels);

/* The metrics of the block sample's exports and disks. */
void prometheus_print_disks(void);

#endif
