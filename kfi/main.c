// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Loading and unloading kfi.ko. Documentation/architecture.rst is the guide to the rest. */
#include <linux/module.h>
#include "channel/init.h"
#include "device/account.h"
#include "device/dummy_dma.h"
#include "ep/endpoint.h"
#include "lib/key.h"
#include "lib/workqueue.h"
#include "netlink/netlink.h"

static int __init kfi_init(void)
{
	int ret;

	ret = kfi_key_type_init();
	if (ret)
		return ret;
	ret = kfi_workqueues_init();
	if (ret)
		goto exit_key_type;
	ret = kfi_dummy_dma_init();
	if (ret)
		goto exit_workqueues;
	ret = kfi_accounts_init();
	if (ret)
		goto exit_dummy_dma;
	ret = kfi_channels_init();
	if (ret)
		goto exit_accounts;
	ret = kfi_netlink_init();
	if (ret)
		goto exit_channels;
	return 0;

exit_channels:
	kfi_channels_exit();
exit_accounts:
	kfi_accounts_exit();
exit_dummy_dma:
	kfi_dummy_dma_exit();
exit_workqueues:
	kfi_workqueues_exit();
exit_key_type:
	kfi_key_type_exit();
	return ret;
}
module_init(kfi_init);

static void __exit kfi_exit(void)
{
	kfi_netlink_exit();
	kfi_channels_exit();
	kfi_accounts_exit();
	kfi_dummy_dma_exit();
	kfi_workqueues_exit();
	kfi_key_type_exit();
	xa_destroy(&kfi_endpoints);
}
module_exit(kfi_exit);

MODULE_DESCRIPTION("kfabric interface: fabric services for kernel storage");
MODULE_LICENSE("Dual BSD/GPL");
