// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* kfi addresses: the operator's list of local addresses. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli.h"
#include "commands.h"
#include "jsonout.h"
#include "netlink.h"

/* How an empty list is shown, and may be given back to "set". */
#define NO_LIMIT "all"

static int show(void)
{
	struct json_object *document = record_new(), *entries, *entry;
	int status = netlink_get_allowed(&entries);

	json_object_object_add(document, "allowed", entries);
	if (!status && json_wanted) {
		json_print(json_object_get(document));
	} else if (!status) {
		list_for_each(entry, entries)
			puts(json_object_get_string(entry));
		if (!json_object_array_length(entries))
			puts(NO_LIMIT);
	}
	json_object_put(document);
	return status;
}

static int replace(struct json_object *entries)
{
	int status = netlink_set_allowed(entries);

	json_object_put(entries);
	return status || !json_wanted ? status : show();
}

static int set_main(int argc, char **argv)
{
	struct json_object *entries = list_new();
	char *word;

	for (int i = 1; i < argc; i++)
		while ((word = strsep(&argv[i], ", \t\r\n")))
			if (*word)
				json_object_array_add(entries, json_text(word));
	/* An empty variable in a script must not open every address. */
	if (!json_object_array_length(entries)) {
		json_object_put(entries);
		return fail_usage("set needs an address; 'kfi addresses clear' lifts the limit");
	}
	if (json_object_array_length(entries) == 1 &&
	    !strcasecmp(json_object_get_string(json_object_array_get_idx(entries, 0)), NO_LIMIT))
		json_object_array_del_idx(entries, 0, 1);
	return replace(entries);
}

static int clear_main(int argc, char **argv)
{
	return argc > 1 ? fail_usage("unexpected argument '%s'", argv[1]) : replace(list_new());
}

int addresses_main(int argc, char **argv)
{
	static const struct command commands[] = {
		{ "set", set_main },
		{ "clear", clear_main },
		{}
	};

	return argc > 1 ? run_command(commands, argc, argv) : show();
}
