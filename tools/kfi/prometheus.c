// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "prometheus.h"
#include "record.h"
#include "text.h"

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

void prometheus_print(const struct metric *metric, struct json_object *records,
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
