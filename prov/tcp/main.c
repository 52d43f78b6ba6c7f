// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <kfi_compat/workqueue.h>
#include "endpoint.h"

struct workqueue_struct *ktcp_wq;

static const char *reason_text(int prov_errno, bool event)
{
	static const char *const texts[] = {
		[KTCP_NO_REASON] = "no further detail",
		[KTCP_BY_CONSUMER] = "rejected by the consumer",
		[KTCP_BAD_VERSION] = "no protocol version in common",
		[KTCP_NOT_ADMITTED] = "backlog full, or address not in use for kfi",
		[KTCP_MALFORMED] = "malformed hello or frame",
		[KTCP_NO_ACCESS] = "wrong key, bounds or access rights",
		[KTCP_TOO_LONG] = "message longer than its receive",
		[KTCP_NO_RECEIVE] = "no receive posted",
	};

	if (prov_errno < 0 || prov_errno >= ARRAY_SIZE(texts))
		return "unknown reason";
	return texts[prov_errno];
}

static const struct kfi_provider_ops ktcp_ops = {
	.device_of = ktcp_device_of,
	.link_up = ktcp_link_up,
	.hw_counters = ktcp_hw_counters,
	.domain_alloc = ktcp_domain_alloc,
	.domain_free = ktcp_domain_free,
	.ep_alloc = ktcp_ep_alloc,
	.srx_alloc = ktcp_srx_alloc,
	.strerror = reason_text,
	.mr = &ktcp_mr_ops,
	.pep = &ktcp_pep_ops,
};

struct kfi_provider ktcp_provider = {
	.name = "tcp",
	.fabric_name = "ip",
	.version = KFI_VERSION(1, 0),
	.rank = 1,
	.mr_mode = KFI_MR_PROV_KEY | KFI_MR_ENDPOINT | KFI_MR_VIRT_ADDR,
	.owner = THIS_MODULE,
	.ops = &ktcp_ops,
};

static int __init ktcp_init(void)
{
	int ret;

	/* At high priority it would preempt a sender after each post, and undo batching. */
	ktcp_wq = alloc_workqueue("kfi_tcp", WQ_PERCPU | WQ_MEM_RECLAIM, 0);
	if (!ktcp_wq)
		return -ENOMEM;
	/* On behalf of all sockets; see ktcp_socket_serve_reclaim(). */
	static_branch_inc(&memalloc_socks_key);
	ret = ktcp_devices_init();
	if (ret)
		goto put_key;
	ret = kfi_provider_register(&ktcp_provider);
	if (!ret)
		return 0;

	ktcp_devices_exit();
put_key:
	static_branch_dec(&memalloc_socks_key);
	destroy_workqueue(ktcp_wq);
	return ret;
}
module_init(ktcp_init);

static void __exit ktcp_exit(void)
{
	ktcp_devices_exit();
	kfi_provider_unregister(&ktcp_provider);
	static_branch_dec(&memalloc_socks_key);
	destroy_workqueue(ktcp_wq);
}
module_exit(ktcp_exit);

MODULE_DESCRIPTION("kfi provider for TCP");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_KFI_PROVIDER("tcp");
