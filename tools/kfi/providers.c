// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>

#include "cli.h"
#include "module.h"
#include "netlink.h"
#include "providers.h"

const char *const default_providers[] = { "kverbs", "tcp", NULL };

void providers_load(void)
{
	for (const char *const *name = default_providers; *name; name++) {
		char *module = format_text("kfi_%s", *name);

		module_try_load(module);
		free(module);
	}
}

int providers_load_if_none(void)
{
	struct json_object *loaded;
	int status = netlink_dump(KFI_CMD_PROVIDER_GET, &loaded);

	if (!status && !json_object_array_length(loaded))
		providers_load();
	json_object_put(loaded);
	return status;
}
