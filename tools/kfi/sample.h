/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One reading of the counters, and the ways to print it. */
#ifndef KFI_TOOL_SAMPLE_H
#define KFI_TOOL_SAMPLE_H

#include "record.h"

enum section {
	SECTION_DEVICES = 1 << 0,
	SECTION_PEERS = 1 << 1,
	SECTION_MR = 1 << 2,
	SECTION_CONNECTIONS = 1 << 3,
	/* Only Prometheus's format has it. */
	SECTION_DISKS = 1 << 4,
	SECTION_ALL = (1 << 5) - 1,
};

/* Lists of records; those that the sections do not need are NULL. */
struct sample {
	unsigned int sections;
	struct json_object *devices;
	struct json_object *hw_counters;
	struct json_object *peers;
	struct json_object *connections;
	/* When it was taken, in seconds. */
	double time;
	/* If not 0, the counters are rates per second over this many seconds. */
	double interval;
};

/* Returns 0, or EXIT_FAILURE after one line with the cause. Free the sample either way. */
int sample_take(struct sample *sample, unsigned int sections, const char *peer);
void sample_rates(struct sample *rates, const struct sample *before, const struct sample *after);
void sample_free(struct sample *sample);

void sample_print_tables(const struct sample *sample);
void sample_print_json(const struct sample *sample);
/* Whatever the @sections to print, the sample must have the devices. */
void sample_print_prometheus(const struct sample *sample, unsigned int sections);

#endif
