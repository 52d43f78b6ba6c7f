// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "kverbs.h"

struct workqueue_struct *kverbs_wq;
struct workqueue_struct *kverbs_teardown_wq;

static const struct kfi_provider_ops kverbs_ops = {
	.device_of = kverbs_device_of,
	.link_up = kverbs_link_up,
	.hw_counters = kverbs_hw_counters,
	.strerror = kverbs_strerror,
	.domain = &kverbs_domain_ops,
	.ep = &kverbs_ep_ops,
	.srx = &kverbs_srq_ops,
	.pep = &kverbs_pep_ops,
	.mr = &kverbs_mr_ops,
};

struct kfi_provider kverbs_provider = {
	.name = "kverbs",
	.fabric_name = "rdma",
	.version = KFI_VERSION(1, 0),
	.mr_mode = KFI_MR_PROV_KEY | KFI_MR_ENDPOINT | KFI_MR_VIRT_ADDR,
	.owner = THIS_MODULE,
	.ops = &kverbs_ops,
	.no_device_remedy =
		"load the adapter's driver, or run 'rdma link add rxe0 type rxe netdev INTERFACE'",
};

static int __init kverbs_init(void)
{
	int ret = -ENOMEM;

	kverbs_wq = alloc_workqueue("kfi_kverbs", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!kverbs_wq)
		return ret;
	kverbs_teardown_wq = alloc_workqueue("kfi_kverbs_reap", WQ_UNBOUND, 0);
	if (!kverbs_teardown_wq)
		goto destroy_wq;
	/* Devices first, so that whoever finds the provider finds them too. */
	ret = kverbs_devices_init();
	if (ret)
		goto destroy_teardown_wq;
	ret = kfi_provider_register(&kverbs_provider);
	if (ret)
		goto exit_devices;
	kverbs_fault_init();
	return 0;

exit_devices:
	kverbs_devices_exit();
destroy_teardown_wq:
	destroy_workqueue(kverbs_teardown_wq);
destroy_wq:
	destroy_workqueue(kverbs_wq);
	return ret;
}
module_init(kverbs_init);

static void __exit kverbs_exit(void)
{
	kverbs_devices_exit();
	kfi_provider_unregister(&kverbs_provider);
	destroy_workqueue(kverbs_teardown_wq);
	destroy_workqueue(kverbs_wq);
	kverbs_fault_exit();
}
module_exit(kverbs_exit);

MODULE_DESCRIPTION("kfi provider for InfiniBand, RoCE and iWARP");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_KFI_PROVIDER("kverbs");
