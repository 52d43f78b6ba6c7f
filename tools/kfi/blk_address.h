/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Lists of addresses and subnets, as JSON arrays of text. */
#ifndef KFI_TOOL_BLK_ADDRESS_H
#define KFI_TOOL_BLK_ADDRESS_H

#include <json-c/json.h>
#include <stdbool.h>

/* The words of @text, which commas and white space separate, as a new list. */
struct json_object *words_split(const char *text);

/* The same list with commas, as a new string. */
char *words_join(struct json_object *words);

/*
 * Adds the words of @text to @list, with numbers in place of host names. For @subnets a name
 * gives all its addresses, and otherwise the first. Returns 0, or EXIT_LATER after one line.
 */
int addresses_resolve(struct json_object *list, const char *text, bool subnets);

/* Where @list has this address or subnet, however that is written; or -1. */
int addresses_find(struct json_object *list, const char *word);

/* Adds those of @more that @list lacks. */
void addresses_merge(struct json_object *list, struct json_object *more);

#endif
