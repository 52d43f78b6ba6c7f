/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The kernel's records, held as JSON objects from which every output is made. A
 * value that is unknown has no member. A list is a JSON array of records.
 */
#ifndef KFI_TOOL_RECORD_H
#define KFI_TOOL_RECORD_H

#include <json-c/json.h>
#include <stdbool.h>

struct nlmsghdr;
struct table;

struct json_object *record_new(void);
struct json_object *record_decode(const struct nlmsghdr *message);

/* NULL if there is no such member, or no @record. */
struct json_object *record_get(struct json_object *record, const char *key);

/* The member as text, or @otherwise. */
const char *record_text(struct json_object *record, const char *key, const char *otherwise);

/* The member as a number, or 0. */
double record_number(struct json_object *record, const char *key);

bool record_is(struct json_object *record, const char *key, const char *text);
bool record_same_device(struct json_object *a, struct json_object *b);

/* A new record with just these members, in this order, and null for those that are unknown. */
struct json_object *record_pick(struct json_object *record, const char *const *keys);

#define PICK(record, ...) record_pick(record, (const char *const[]){ __VA_ARGS__, NULL })

/* Adds a cell to @table for each of these members, with @otherwise for one that is unknown. */
void record_cells(struct table *table, struct json_object *record, const char *otherwise,
		  const char *const *keys);

#define TABLE_MEMBERS(table, record, otherwise, ...) \
	record_cells(table, record, otherwise, (const char *const[]){ __VA_ARGS__, NULL })

struct json_object *list_new(void);

#define list_for_each(item, list) \
	for (size_t item##_at = 0; list_item(list, item##_at, &(item)); item##_at++)

static inline bool list_item(struct json_object *list, size_t at, struct json_object **item)
{
	*item = json_object_array_get_idx(list, at);
	return *item;
}

/* A new list that shares those records of @list that are about the same NIC as @device. */
struct json_object *list_of_device(struct json_object *list, struct json_object *device);

#endif
