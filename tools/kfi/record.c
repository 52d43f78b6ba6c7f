// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <kfi_netlink.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <string.h>

#include "cli.h"
#include "jsonout.h"
#include "record.h"
#include "table.h"

static const struct {
	const char *key;
	enum mnl_attr_data_type type;
} attributes[__KFI_A_COUNT] = {
	[KFI_A_NAME] = { "name", MNL_TYPE_NUL_STRING },
	[KFI_A_VALUE] = { "value", MNL_TYPE_U64 },
	[KFI_A_PROVIDER] = { "provider", MNL_TYPE_NUL_STRING },
	[KFI_A_FABRIC] = { "fabric", MNL_TYPE_NUL_STRING },
	[KFI_A_VERSION] = { "version", MNL_TYPE_U32 },
	[KFI_A_DEVICE] = { "device", MNL_TYPE_NUL_STRING },
	[KFI_A_STATE] = { "state", MNL_TYPE_NUL_STRING },
	[KFI_A_INTERFACE] = { "interface", MNL_TYPE_NUL_STRING },
	[KFI_A_PCI] = { "pci", MNL_TYPE_NUL_STRING },
	[KFI_A_NODE] = { "node", MNL_TYPE_U32 },
	[KFI_A_LINK_WIDTH] = { "link_width", MNL_TYPE_U32 },
	[KFI_A_LINK_GENERATION] = { "link_generation", MNL_TYPE_U32 },
	[KFI_A_REASON] = { "reason", MNL_TYPE_NUL_STRING },
	[KFI_A_REMEDY] = { "remedy", MNL_TYPE_NUL_STRING },
	[KFI_A_PROTOCOL] = { "protocol", MNL_TYPE_NUL_STRING },
	[KFI_A_SOFTWARE] = { "software", MNL_TYPE_U8 },
	[KFI_A_LIMITS] = { "limits", MNL_TYPE_NESTED },
	[KFI_A_DOMAINS] = { "domains", MNL_TYPE_U32 },
	[KFI_A_CONNECTIONS] = { "connections", MNL_TYPE_U32 },
	[KFI_A_MR_COUNT] = { "mr_count", MNL_TYPE_U64 },
	[KFI_A_MR_BYTES] = { "mr_bytes", MNL_TYPE_U64 },
	[KFI_A_OPERATIONS] = { "operations", MNL_TYPE_NESTED },
	[KFI_A_BYTES] = { "bytes", MNL_TYPE_NESTED },
	[KFI_A_ERRORS] = { "errors", MNL_TYPE_NESTED },
	[KFI_A_LOCAL] = { "local", MNL_TYPE_NUL_STRING },
	[KFI_A_REMOTE] = { "remote", MNL_TYPE_NUL_STRING },
	[KFI_A_PEER] = { "peer", MNL_TYPE_NUL_STRING },
	[KFI_A_DISTANCE] = { "distance", MNL_TYPE_U32 },
	[KFI_A_BANDWIDTH] = { "bandwidth", MNL_TYPE_U32 },
	[KFI_A_BYTES_SENT] = { "bytes_sent", MNL_TYPE_U64 },
	[KFI_A_BYTES_RECEIVED] = { "bytes_received", MNL_TYPE_U64 },
	[KFI_A_BYPASSED] = { "bypassed", MNL_TYPE_U8 },
	[KFI_A_PORT] = { "port", MNL_TYPE_U32 },
	[KFI_A_ID] = { "id", MNL_TYPE_U32 },
	[KFI_A_SHARED] = { "shared", MNL_TYPE_U8 },
	[KFI_A_SHARED_ID] = { "shared_id", MNL_TYPE_U32 },
	[KFI_A_OWNER] = { "owner", MNL_TYPE_NUL_STRING },
	[KFI_A_CAUSE] = { "cause", MNL_TYPE_U32 },
	[KFI_A_QP] = { "qp", MNL_TYPE_U32 },
	[KFI_A_TX] = { "tx", MNL_TYPE_NESTED },
	[KFI_A_RX] = { "rx", MNL_TYPE_NESTED },
	[KFI_A_CREDITS] = { "credits", MNL_TYPE_NESTED },
	[KFI_A_POOL] = { "pool", MNL_TYPE_NESTED },
	[KFI_A_KEY] = { "key", MNL_TYPE_NUL_STRING },
	[KFI_A_ENCRYPTED] = { "encrypted", MNL_TYPE_U8 },
	[KFI_A_LAYERED] = { "layered", MNL_TYPE_U8 },
};

static int decode_attribute(const struct nlattr *attr, void *record);

struct json_object *record_new(void)
{
	return must(json_object_new_object());
}

struct json_object *list_new(void)
{
	return must(json_object_new_array());
}

static int decode_entry(const struct nlattr *attr, void *set)
{
	struct json_object *entry = record_new();

	if (mnl_attr_get_type(attr) == KFI_A_ENTRY)
		mnl_attr_parse_nested(attr, decode_attribute, entry);
	if (record_get(entry, "name"))
		json_object_object_add(set, record_text(entry, "name", NULL),
				       json_object_get(record_get(entry, "value")));
	json_object_put(entry);
	return MNL_CB_OK;
}

static struct json_object *decode_value(const struct nlattr *attr, enum mnl_attr_data_type type)
{
	struct json_object *set;

	switch (type) {
	case MNL_TYPE_U8:
		return json_object_new_boolean(mnl_attr_get_u8(attr));
	case MNL_TYPE_U32:
		return json_object_new_uint64(mnl_attr_get_u32(attr));
	case MNL_TYPE_U64:
		return json_object_new_uint64(mnl_attr_get_u64(attr));
	case MNL_TYPE_NESTED:
		set = record_new();
		mnl_attr_parse_nested(attr, decode_entry, set);
		return set;
	default:
		return json_text(mnl_attr_get_str(attr));
	}
}

static int decode_attribute(const struct nlattr *attr, void *record)
{
	uint16_t type = mnl_attr_get_type(attr);

	if (type < ARRAY_SIZE(attributes) && attributes[type].key &&
	    !mnl_attr_validate(attr, attributes[type].type))
		json_object_object_add(record, attributes[type].key,
				       must(decode_value(attr, attributes[type].type)));
	return MNL_CB_OK;
}

struct json_object *record_decode(const struct nlmsghdr *message)
{
	struct json_object *record = record_new();

	mnl_attr_parse(message, GENL_HDRLEN, decode_attribute, record);
	return record;
}

struct json_object *record_get(struct json_object *record, const char *key)
{
	return json_object_object_get(record, key);
}

const char *record_text(struct json_object *record, const char *key, const char *otherwise)
{
	return json_object_get_string(record_get(record, key)) ?: otherwise;
}

double record_number(struct json_object *record, const char *key)
{
	return json_object_get_double(record_get(record, key));
}

bool record_is(struct json_object *record, const char *key, const char *text)
{
	return !strcmp(record_text(record, key, ""), text);
}

bool record_same_device(struct json_object *a, struct json_object *b)
{
	return record_is(a, "provider", record_text(b, "provider", "")) &&
	       record_is(a, "device", record_text(b, "device", ""));
}

struct json_object *record_pick(struct json_object *record, const char *const *keys)
{
	struct json_object *picked = record_new();

	for (; *keys; keys++)
		json_object_object_add(picked, *keys, json_object_get(record_get(record, *keys)));
	return picked;
}

void record_cells(struct table *table, struct json_object *record, const char *otherwise,
		  const char *const *keys)
{
	for (; *keys; keys++)
		table_cell(table, "%s", record_text(record, *keys, otherwise));
}

struct json_object *list_of_device(struct json_object *list, struct json_object *device)
{
	struct json_object *found = list_new(), *record;

	list_for_each(record, list)
		if (record_same_device(record, device))
			json_object_array_add(found, json_object_get(record));
	return found;
}
