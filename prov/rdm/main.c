// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#define pr_fmt(fmt) "kfi_rdm: " fmt

#include <kfi_prov_param.h>
#include "port.h"

struct workqueue_struct *rdm_wq;

unsigned int rdm_timeout_ms = 20000;
kfi_ranged_param(timeout_ms, rdm_timeout_ms, RDM_MIN_TIMEOUT_MS, INT_MAX, 0644);
MODULE_PARM_DESC(timeout_ms, "A transmit fails after this long without progress (at least 100)");

unsigned int rdm_idle_timeout_ms = 300000;
kfi_ranged_param(idle_timeout_ms, rdm_idle_timeout_ms, 0, INT_MAX, 0644);
MODULE_PARM_DESC(idle_timeout_ms, "A connection closes after this long without use (0: never)");

unsigned int rdm_max_peers = 16384;
kfi_ranged_param(max_peers, rdm_max_peers, 1, RDM_MAX_PEERS, 0644);
MODULE_PARM_DESC(max_peers, "Peers that one endpoint may have connected (1 to 65536)");

unsigned int rdm_eager_limit = RDM_EAGER_MAX;
kfi_ranged_param(eager_limit, rdm_eager_limit, RDM_INJECT_MAX, RDM_EAGER_MAX, 0644);
MODULE_PARM_DESC(eager_limit, "Longer transfers go by RDMA (1024 to 16256 bytes)");

unsigned int rdm_base_port = 19880;
kfi_ranged_param(base_port, rdm_base_port, 1, U16_MAX, 0444);
MODULE_PARM_DESC(base_port, "The port of service 0 in compact addresses");

static char transport[KFI_NAME_MAX] = "any";
module_param_string(transport, transport, sizeof(transport), 0444);
MODULE_PARM_DESC(transport, "The provider to run on: any, or a name such as kverbs or tcp");

/* Loads the provider if need be, so that a misspelt name is an error. */
static bool provider_exists(const char *name)
{
	struct kfi_fabric_attr fabric = { .prov_name = (char *)name };
	const struct kfi_info hints = { .fabric_attr = &fabric };
	struct kfi_info *info;

	/* Those would wait for this very module to load. */
	if (!strcasecmp(name, "rdm") || strchr(name, ';'))
		return false;
	if (kfi_getinfo(0, NULL, NULL, KFI_PROV_ATTR_ONLY, &hints, &info))
		return false;
	kfi_freeinfo(info);
	return true;
}

static int __init rdm_init(void)
{
	const char *only = strim(transport);

	if (!strcasecmp(only, "any")) {
		only = NULL;
	} else if (!provider_exists(only)) {
		pr_err("transport must be any, kverbs, tcp or another installed provider\n");
		return -EINVAL;
	}
	rdm_wq = alloc_workqueue("kfi_rdm", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!rdm_wq)
		return -ENOMEM;
	rdm_devices_init(only);
	return 0;
}
module_init(rdm_init);

static void __exit rdm_exit(void)
{
	rdm_devices_exit();
	destroy_workqueue(rdm_wq);
}
module_exit(rdm_exit);

MODULE_DESCRIPTION("kfi provider of reliable datagram endpoints");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_KFI_PROVIDER("rdm");
