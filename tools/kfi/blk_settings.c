// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "blk_address.h"
#include "blk_config.h"
#include "blk_settings.h"
#include "cli.h"
#include "keyring.h"
#include "record.h"
#include "text.h"

#define BOTH (BLK_EXPORT | BLK_DISK)

const struct blk_setting blk_settings[] = {
	{ "device", BLK_TEXT, BLK_EXPORT },
	{ "medium", BLK_TEXT, BLK_EXPORT },
	{ "serial", BLK_TEXT, BLK_EXPORT },
	{ "listen", BLK_ADDRESSES, BLK_EXPORT },
	{ "allow", BLK_SUBNETS, BLK_EXPORT },
	{ "evicted", BLK_SUBNETS, BLK_EXPORT },
	{ "addresses", BLK_ADDRESSES, BLK_DISK },
	{ "provider", BLK_WORD, BOTH },
	{ "read_only", BLK_SWITCH, BOTH },
	{ "tls", BLK_SWITCH, BOTH },
	{ "isolate", BLK_SWITCH, BLK_EXPORT },
	{ "insecure", BLK_SWITCH, BLK_EXPORT },
	{ "forwarded", BLK_SWITCH, BLK_DISK },
	{ "max_connections", BLK_COUNT, BLK_EXPORT },
	{ "max_memory", BLK_MIB, BLK_EXPORT },
	{ "give_up", BLK_SECONDS, BLK_DISK },
	{ "near", BLK_WORD, BLK_DISK },
	{ "queues", BLK_COUNT, BLK_DISK },
	{ "poll_queues", BLK_COUNT, BLK_DISK },
	{ "depth", BLK_COUNT, BLK_DISK },
	{ "inline_size", BLK_BYTES, BLK_DISK },
	{ "window", BLK_COUNT, BOTH },
	{ "keepalive_ms", BLK_MILLISECONDS, BOTH },
	{ "tos", BLK_COUNT, BOTH },
	{}
};

char *blk_attribute_name(const char *typed)
{
	char *copy = must(strdup(typed)), *name = must(strdup(blk_trim(copy)));

	for (char *c = name; *c; c++)
		*c = *c == '-' ? '_' : tolower((unsigned char)*c);
	free(copy);
	return name;
}

const struct blk_setting *blk_setting_named(const char *name, enum blk_side side)
{
	for (const struct blk_setting *setting = blk_settings; setting->name; setting++)
		if ((setting->sides & side) && !strcmp(setting->name, name))
			return setting;
	return NULL;
}

struct blk_request blk_request_new(enum blk_side side)
{
	/* It never grows, since realloc() would leave secrets behind. */
	return (struct blk_request){
		.side = side,
		.values = record_new(),
		.keys = must(calloc(BLK_MAX_KEYS, sizeof(struct key))),
	};
}

void blk_request_free(struct blk_request *request)
{
	json_object_put(request->values);
	explicit_bzero(request->keys, request->key_count * sizeof(*request->keys));
	free(request->keys);
}

/* Not json_text(): a path must reach the kernel byte for byte. */
void blk_request_put(struct blk_request *request, const char *name, const char *text)
{
	json_object_object_add(request->values, name, must(json_object_new_string(text)));
}

static int set_list(struct blk_request *request, const struct blk_setting *setting,
		    const char *typed)
{
	struct json_object *list = words_split(record_text(request->values, setting->name, ""));
	int status = addresses_resolve(list, typed, setting->kind == BLK_SUBNETS);
	char *text = words_join(list);

	blk_request_put(request, setting->name, text);
	free(text);
	json_object_put(list);
	return status;
}

/* Without a unit, it is in the attribute's own. */
static int set_quantity(struct blk_request *request, const struct blk_setting *setting,
			const char *typed)
{
	static const struct {
		bool (*parse)(const char *text, double *value);
		double size;
		const char *name;
	} units[] = {
		[BLK_BYTES] = { parse_size, 1, "bytes" },
		[BLK_MIB] = { parse_size, 0x1p20, "MiB" },
		[BLK_SECONDS] = { parse_duration, 1, "seconds" },
		[BLK_MILLISECONDS] = { parse_duration, 0.001, "milliseconds" },
	};
	double value;
	char *text;

	if (!units[setting->kind].parse(typed, &value)) {
		blk_request_put(request, setting->name, typed);
		return 0;
	}
	value /= units[setting->kind].size;
	if (fabs(value - round(value)) > value / 1e9)
		return fail("%s takes whole %s, not '%s'", setting->name, units[setting->kind].name,
			    typed);
	text = format_text("%.0f", value);
	blk_request_put(request, setting->name, text);
	free(text);
	return 0;
}

static int set_switch(struct blk_request *request, const char *name, const char *typed)
{
	static const char *const words[] = { "0", "1", "false", "true", "no", "yes", "off", "on" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(typed, words[i])) {
			blk_request_put(request, name, words[i % 2]);
			return 0;
		}
	}
	return fail("%s must be true or false, not '%s'", name, typed);
}

int blk_request_set(struct blk_request *request, const struct blk_setting *setting,
		    const char *typed)
{
	char *copy = must(strdup(typed)), *value = blk_trim(copy);
	int status = 0;

	switch (setting->kind) {
	case BLK_ADDRESSES:
	case BLK_SUBNETS:
		status = set_list(request, setting, value);
		break;
	case BLK_BYTES ... BLK_MILLISECONDS:
		status = set_quantity(request, setting, value);
		break;
	case BLK_SWITCH:
		status = set_switch(request, setting->name, value);
		break;
	default:
		blk_request_put(request, setting->name, value);
	}
	free(copy);
	return status;
}

int blk_request_add_key(struct blk_request *request, const char *path)
{
	struct key *key = &request->keys[request->key_count];

	if (request->side == BLK_DISK && request->key_count)
		return fail_usage("attach takes one --key");
	if (request->key_count == BLK_MAX_KEYS)
		return fail("there are more than %d keys; add the others with 'kfi key add'",
			    BLK_MAX_KEYS);
	request->key_count++;
	if (key_file_read(path, key))
		return EXIT_FAILURE;
	for (const struct key *other = request->keys; other < key; other++)
		if (!strcmp(other->name, key->name) &&
		    memcmp(other->secret, key->secret, sizeof(key->secret)))
			return fail("two different keys are named '%s'; rename the one in %s",
				    key->name, path);
	if (request->side == BLK_EXPORT)
		blk_request_put(request, "authenticate", "1");
	return 0;
}

int blk_request_take_option(struct blk_request *request, const char *option, const char *value)
{
	char *name = blk_attribute_name(option);
	const struct blk_setting *setting = blk_setting_named(name, request->side);
	int status = 0;

	if (setting)
		status = blk_request_set(request, setting, value ?: "1");
	else if (!strcmp(name, "key"))
		status = blk_request_add_key(request, value);
	else
		blk_request_put(request, name, value ?: "1");
	free(name);
	return status;
}

static int write_if_new(const char *dir, const char *name, const char *value, bool any_case)
{
	char *present = blk_read(dir, name);
	bool same = any_case ? !strcasecmp(present, value) : !strcmp(present, value);

	free(present);
	return same ? 0 : blk_write(dir, name, value);
}

/* What lets hosts in comes last, so that an export is not opened wider and then refused. */
static int turn_of(const struct blk_setting *setting)
{
	if (!setting || !strcmp(setting->name, "evicted"))
		return 0;
	return setting->kind == BLK_ADDRESSES ? 2 : setting->kind == BLK_SUBNETS;
}

static int write_values(const struct blk_request *request, const char *dir, int turn)
{
	int status = 0;

	json_object_object_foreach(request->values, name, value) {
		const struct blk_setting *setting = blk_setting_named(name, request->side);

		if (!status && turn_of(setting) == turn)
			status = write_if_new(dir, name, json_object_get_string(value),
					      setting && setting->kind == BLK_WORD);
	}
	return status;
}

static int withdraw_other_keys(const struct blk_request *request, const char *dir)
{
	struct json_object *loaded = keyring_list(dir);
	int status = 0;

	for (size_t i = 0; i < request->key_count; i++)
		json_object_object_del(loaded, request->keys[i].name);
	json_object_object_foreach(loaded, name, serial) {
		(void)name;
		status = status ?: keyring_remove(dir, serial);
	}
	json_object_put(loaded);
	return status;
}

static int load_keys(const struct blk_request *request, const char *dir)
{
	int status = 0;

	for (size_t i = 0; i < request->key_count; i++)
		status = status ?: keyring_add(dir, &request->keys[i]);
	if (request->side == BLK_DISK && request->key_count)
		status = status ?: write_if_new(dir, "key", request->keys->name, false);
	if (request->key_count || record_get(request->values, "authenticate"))
		status = status ?: withdraw_other_keys(request, dir);
	return status;
}

int blk_request_apply(const struct blk_request *request, const char *dir)
{
	int status = 0;

	/* It was meant for the addresses of an earlier command. */
	if (!record_get(request->values, "keep_trying") && blk_is_set(dir, "keep_trying"))
		status = blk_write(dir, "keep_trying", "0");
	status = status ?: write_values(request, dir, 0);
	status = status ?: load_keys(request, dir);
	status = status ?: write_values(request, dir, 1);
	return status ?: write_values(request, dir, 2);
}
