// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* kfi info: providers, devices, their addresses and limits, and what keeps any from use. */
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "commands.h"
#include "jsonout.h"
#include "netlink.h"
#include "providers.h"
#include "table.h"
#include "text.h"

static const struct {
	const char *state;
	const char *remedy;
} device_remedies[] = {
	{ "no address", "give its interface one with 'ip address add'" },
	{ "link down", "check the cable and the switch, and 'ip link set INTERFACE up'" },
	{ "not in the list", "add one of its addresses with 'kfi addresses set'" },
};

static bool has_provider(struct json_object *list, const char *name)
{
	struct json_object *record;

	list_for_each(record, list)
		if (record_is(record, "provider", name))
			return true;
	return false;
}

static struct json_object *describe_provider(struct json_object *record,
					     struct json_object *devices)
{
	struct json_object *provider = PICK(record, "provider", "fabric", "version", "state",
					    "remedy");
	bool usable = has_provider(devices, record_text(record, "provider", ""));
	unsigned int version = record_number(record, "version");
	char *text = format_text("%u.%u", version >> 16, version & 0xffff);

	json_object_object_add(provider, "version", json_text(text));
	json_object_object_add(provider, "state", json_text(usable ? "usable" : "no device"));
	if (usable)
		json_object_object_add(provider, "remedy", NULL);
	free(text);
	return provider;
}

static struct json_object *describe_missing_provider(const char *name)
{
	struct json_object *provider = PICK(NULL, "provider", "fabric", "version");
	char *remedy = format_text("'modprobe kfi_%s', run as root, loads it or says why it cannot",
				   name);

	json_object_object_add(provider, "provider", json_text(name));
	json_object_object_add(provider, "state", json_text("module missing"));
	json_object_object_add(provider, "remedy", json_text(remedy));
	free(remedy);
	return provider;
}

static struct json_object *describe_device(struct json_object *record,
					   struct json_object *all_addresses)
{
	struct json_object *device = PICK(record, "provider", "device", "state", "remedy",
					  "protocol", "software", "interface", "pci", "node",
					  "link_width", "link_generation", "limits");
	struct json_object *addresses = list_new(), *address;

	for (size_t i = 0; i < ARRAY_SIZE(device_remedies); i++)
		if (record_is(record, "state", device_remedies[i].state))
			json_object_object_add(device, "remedy",
					       json_text(device_remedies[i].remedy));
	if (record_get(record, "reason")) {
		char *remedy = format_text("%s; the tcp provider can use its interface",
					   record_text(record, "reason", ""));

		json_object_object_add(device, "remedy", json_text(remedy));
		free(remedy);
	}
	list_for_each(address, all_addresses)
		if (record_same_device(address, record))
			json_object_array_add(addresses,
					      PICK(address, "local", "interface", "state"));
	json_object_object_add(device, "addresses", addresses);
	return device;
}

static int gather(struct json_object *document)
{
	struct json_object *loaded = NULL, *records = NULL, *addresses = NULL, *allowed = NULL;
	struct json_object *providers = list_new(), *devices = list_new(), *record;
	int status;

	providers_load();
	status = netlink_dump(KFI_CMD_PROVIDER_GET, &loaded) ?:
		 netlink_dump(KFI_CMD_DEVICE_GET, &records) ?:
		 netlink_dump(KFI_CMD_ADDRESS_GET, &addresses) ?: netlink_get_allowed(&allowed);
	if (!status) {
		list_for_each(record, loaded)
			json_object_array_add(providers, describe_provider(record, records));
		list_for_each(record, records)
			json_object_array_add(devices, describe_device(record, addresses));
		for (const char *const *name = default_providers; *name; name++)
			if (!has_provider(loaded, *name))
				json_object_array_add(providers, describe_missing_provider(*name));
	}
	json_object_object_add(document, "providers", providers);
	json_object_object_add(document, "devices", devices);
	json_object_object_add(document, "allowed", allowed);
	json_object_put(loaded);
	json_object_put(records);
	json_object_put(addresses);
	return status;
}

static void print_providers(struct json_object *providers)
{
	struct table *table = TABLE("PROVIDER", "FABRIC", "VERSION", "STATE");
	struct json_object *provider;

	list_for_each(provider, providers)
		TABLE_MEMBERS(table, provider, "-", "provider", "fabric", "version", "state");
	table_print(table);
}

static void print_devices(struct json_object *devices)
{
	struct table *table = TABLE("DEVICE", "PROVIDER", "PROTOCOL", "PCI", "NODE", "PCIE LINK",
				    "STATE");
	struct json_object *device;

	list_for_each(device, devices) {
		TABLE_MEMBERS(table, device, "unknown", "device", "provider");
		table_cell(table, "%s%s", record_text(device, "protocol", "unknown"),
			   record_number(device, "software") ? " (software)" : "");
		TABLE_MEMBERS(table, device, "unknown", "pci", "node");
		if (record_get(device, "link_width"))
			table_cell(table, "gen %s x%s", record_text(device, "link_generation", ""),
				   record_text(device, "link_width", ""));
		else
			table_cell(table, "unknown");
		TABLE_MEMBERS(table, device, "unknown", "state");
	}
	table_print(table);
}

static void print_addresses(struct json_object *devices)
{
	struct table *table = TABLE("DEVICE", "INTERFACE", "ADDRESS", "STATE");
	struct json_object *device, *address;

	list_for_each(device, devices) {
		list_for_each(address, record_get(device, "addresses")) {
			TABLE_MEMBERS(table, device, "-", "device");
			TABLE_MEMBERS(table, address, "-", "interface", "local", "state");
		}
	}
	table_print(table);
}

/* Whether @device is one of several that its provider has, all with the same limits. */
static bool has_common_limits(struct json_object *device, struct json_object *devices)
{
	struct json_object *other;
	size_t count = 0;

	list_for_each(other, devices) {
		if (!record_is(other, "provider", record_text(device, "provider", "")))
			continue;
		if (!json_object_equal(record_get(other, "limits"), record_get(device, "limits")))
			return false;
		count++;
	}
	return count > 1;
}

/* Returns a new record that has the limits of each column under its heading. */
static struct json_object *limit_columns(struct json_object *devices)
{
	struct json_object *columns = record_new(), *device;

	list_for_each(device, devices) {
		const char *provider = record_text(device, "provider", "");
		char *heading = has_common_limits(device, devices) ?
				format_text("all of %s", provider) :
				format_text("%s (%s)", record_text(device, "device", ""), provider);

		json_object_object_add(columns, heading,
				       json_object_get(record_get(device, "limits")));
		free(heading);
	}
	return columns;
}

static void print_limits(struct json_object *devices)
{
	struct json_object *names = record_get(json_object_array_get_idx(devices, 0), "limits");
	struct json_object *columns = limit_columns(devices);
	struct table *table = table_of_width(1 + json_object_object_length(columns), true);
	struct json_object_iter column, row;

	table_cell(table, "LIMIT");
	json_object_object_foreachC(columns, column)
		table_cell(table, "%s", column.key);
	json_object_object_foreachC(names, row) {
		table_cell(table, "%s", row.key);
		json_object_object_foreachC(columns, column)
			TABLE_MEMBERS(table, column.val, "-", row.key);
	}
	table_print(table);
	json_object_put(columns);
}

static void print_remedies(struct json_object *list, const char *name_key)
{
	const char *gap = "\n";
	struct json_object *item;
	char *name;

	list_for_each(item, list) {
		if (!record_get(item, "remedy"))
			continue;
		name = text_printable(record_text(item, name_key, ""));
		printf("%s%s is unusable (%s): %s.\n", gap, name, record_text(item, "state", ""),
		       record_text(item, "remedy", ""));
		free(name);
		gap = "";
	}
}

/* A new list that shares the devices that are usable, or those that are not. */
static struct json_object *select_devices(struct json_object *devices, bool usable)
{
	struct json_object *chosen = list_new(), *device;

	list_for_each(device, devices)
		if (record_is(device, "state", "usable") == usable)
			json_object_array_add(chosen, json_object_get(device));
	return chosen;
}

static bool has_addresses(struct json_object *devices)
{
	struct json_object *device;

	list_for_each(device, devices)
		if (json_object_array_length(record_get(device, "addresses")))
			return true;
	return false;
}

static void print_devices_and_addresses(struct json_object *devices)
{
	print_devices(devices);
	if (has_addresses(devices)) {
		putchar('\n');
		print_addresses(devices);
	}
}

static void print_info(struct json_object *document)
{
	struct json_object *devices = record_get(document, "devices"), *entry;
	struct json_object *usable = select_devices(devices, true);
	struct json_object *unusable = select_devices(devices, false);
	struct json_object *allowed = record_get(document, "allowed");

	if (json_object_array_length(usable)) {
		print_devices_and_addresses(usable);
		putchar('\n');
		print_limits(usable);
	} else {
		puts("No device can be used.");
	}
	putchar('\n');
	print_providers(record_get(document, "providers"));
	if (json_object_array_length(unusable)) {
		putchar('\n');
		print_devices_and_addresses(unusable);
	}
	json_object_put(unusable);
	json_object_put(usable);
	if (json_object_array_length(allowed)) {
		printf("\nThe list of local addresses:");
		list_for_each(entry, allowed)
			printf(" %s", json_object_get_string(entry));
		putchar('\n');
	}
	print_remedies(record_get(document, "providers"), "provider");
	print_remedies(devices, "device");
}

int info_main(int argc, char **argv)
{
	struct json_object *document;
	int status;

	if (argc > 1)
		return fail_usage("unexpected argument '%s'", argv[1]);
	document = record_new();
	status = gather(document);
	if (!status && json_wanted)
		json_print(json_object_get(document));
	else if (!status)
		print_info(document);
	json_object_put(document);
	return status;
}
