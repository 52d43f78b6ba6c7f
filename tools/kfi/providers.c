// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "module.h"
#include "netlink.h"
#include "providers.h"

const struct known_provider known_providers[] = {
	{
		"kverbs", "kfi_kverbs",
		"load the adapter's driver, or run 'rdma link add rxe0 type rxe netdev INTERFACE'",
	},
	{ "tcp", "kfi_tcp", "this network namespace has no interface" },
	{}
};

void providers_load(void)
{
	for (const struct known_provider *known = known_providers; known->name; known++)
		module_try_load(known->module);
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
