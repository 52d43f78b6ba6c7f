// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#define pr_fmt(fmt) "kfi_rdm: " fmt

#include <kfi_prov_param.h>
#include "port.h"

struct workqueue_struct *rdm_wq;

unsigned int rdm_timeout_ms = 20000;
kfi_ranged_param(timeout_ms, rdm_timeout_ms, KFI_RDM_MIN_TIMEOUT_MS, INT_MAX, 0644);
MODULE_PARM_DESC(timeout_ms, "A transmit fails after this long without progress (at least 100)");

unsigned int rdm_max_peers = 1024;
kfi_ranged_param(max_peers, rdm_max_peers, 1, KFI_RDM_MAX_PEERS, 0644);
MODULE_PARM_DESC(max_peers, "Peers that one endpoint may have connected (1 to 65536)");

unsigned int rdm_eager_limit = RDM_EAGER_MAX;
kfi_ranged_param(eager_limit, rdm_eager_limit, RDM_INJECT_MAX, RDM_EAGER_MAX, 0644);
MODULE_PARM_DESC(eager_limit, "Longer transfers go by RDMA (1024 to 8064 bytes)");

bool rdm_allow_unprivileged_ports;
module_param_named(allow_unprivileged_ports, rdm_allow_unprivileged_ports, bool, 0644);
MODULE_PARM_DESC(allow_unprivileged_ports,
		 "Admit peers that connect from a port above 1023, as older versions do");

static unsigned int base_port = 19880;
kfi_ranged_param(base_port, base_port, 1, U16_MAX, 0444);
MODULE_PARM_DESC(base_port, "The port of service 0 in compact addresses");

static char transport[16] = "any";
module_param_string(transport, transport, sizeof(transport), 0444);
MODULE_PARM_DESC(transport, "The provider to run on: any, kverbs or tcp");

/* A prov_errno is the errno with which a connection, or an attempt, ended. */
static const char *reason_text(int prov_errno, bool event)
{
	return prov_errno ? kfi_strerror(prov_errno) : "no further detail";
}

static const struct kfi_provider_ops provider_ops = {
	.link_up = rdm_link_up,
	.hw_counters = rdm_hw_counters,
	.domain_alloc = rdm_domain_alloc,
	.domain_free = rdm_domain_free,
	.strerror = reason_text,
	.mr = &rdm_mr_ops,
};

static const struct kfi_rdm_ops rdm_ops = {
	.twin_alloc = rdm_twin_alloc,
	.ep_alloc = rdm_ep_alloc,
	.peer_add = rdm_handle_add,
	.peer_remove = rdm_handle_remove,
	.cancel = rdm_cancel,
	.query = rdm_query,
	.mr_enable = rdm_region_enable,
};

static struct kfi_provider providers[] = {
	{ .name = "kverbs;rdm", .fabric_name = "rdma;rdm", .base = "kverbs", .rank = 2 },
	{ .name = "tcp;rdm", .fabric_name = "ip;rdm", .base = "tcp", .rank = 3 },
};

static void withdraw_providers(void)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(providers); i++)
		if (providers[i].ops)
			kfi_provider_unregister(&providers[i]);
}

static int offer(struct kfi_provider *provider)
{
	int ret;

	provider->version = KFI_VERSION(1, 0);
	provider->mr_mode = KFI_MR_ENDPOINT;
	provider->owner = THIS_MODULE;
	provider->ops = &provider_ops;
	provider->rdm = &rdm_ops;
	provider->base_port = base_port;
	ret = kfi_provider_register(provider);
	if (ret)
		provider->ops = NULL;
	return ret;
}

static int offer_providers(const char *wanted)
{
	int ret = -EINVAL;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(providers); i++) {
		if (strcasecmp(wanted, "any") && strcasecmp(wanted, providers[i].base))
			continue;
		ret = offer(&providers[i]);
		if (ret)
			return ret;
	}
	if (ret)
		pr_err("transport must be any, kverbs or tcp\n");
	return ret;
}

static int __init rdm_init(void)
{
	int ret;

	rdm_wq = alloc_workqueue("kfi_rdm", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!rdm_wq)
		return -ENOMEM;
	ret = offer_providers(strim(transport));
	if (ret) {
		withdraw_providers();
		destroy_workqueue(rdm_wq);
	}
	return ret;
}
module_init(rdm_init);

static void __exit rdm_exit(void)
{
	withdraw_providers();
	destroy_workqueue(rdm_wq);
}
module_exit(rdm_exit);

MODULE_DESCRIPTION("kfi provider of reliable datagram endpoints");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_KFI_PROVIDER("rdm");
