/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The settings of exports and attachments: configfs attributes, which the kernel checks. */
#ifndef KFI_TOOL_BLK_SETTINGS_H
#define KFI_TOOL_BLK_SETTINGS_H

#include <json-c/json.h>
#include <stdbool.h>

#include "key_file.h"

#define BLK_MAX_KEYS 1024

enum blk_kind {
	BLK_TEXT,
	/* Text in which the case of letters means nothing. */
	BLK_WORD,
	BLK_SWITCH,
	BLK_COUNT,
	BLK_BYTES,
	BLK_MIB,
	BLK_SECONDS,
	BLK_MILLISECONDS,
	BLK_ADDRESSES,
	BLK_SUBNETS,
};

enum blk_side {
	BLK_EXPORT = 1,
	BLK_DISK = 2,
};

struct blk_setting {
	const char *name;
	enum blk_kind kind;
	unsigned int sides;
};

/* Those that a saved file holds. It ends with an empty entry. */
extern const struct blk_setting blk_settings[];

/* An option's or a member's name in lower case and with '_' for '-', as a new string. */
char *blk_attribute_name(const char *typed);

/* NULL if @side has none of that name. */
const struct blk_setting *blk_setting_named(const char *name, enum blk_side side);

/* What a command, or an entry of a saved file, asks for. */
struct blk_request {
	enum blk_side side;
	/* The text for each attribute. */
	struct json_object *values;
	size_t key_count;
	struct key *keys;
};

struct blk_request blk_request_new(enum blk_side side);
void blk_request_free(struct blk_request *request);

/* Sets an attribute's text as it is. */
void blk_request_put(struct blk_request *request, const char *name, const char *text);

/* Those that return an int give 0, or an exit status after one line with the cause. */

/* Takes a value as people type it, with a unit or a host name. A list grows by it. */
int blk_request_set(struct blk_request *request, const struct blk_setting *setting,
		    const char *typed);

/* For --NAME VALUE, with NULL for a switch. One that is no setting is put as it is. */
int blk_request_take_option(struct blk_request *request, const char *name, const char *value);

int blk_request_add_key(struct blk_request *request, const char *path);

/* Writes the values that a directory does not have already. Keys replace those that it has. */
int blk_request_apply(const struct blk_request *request, const char *dir);

#endif
