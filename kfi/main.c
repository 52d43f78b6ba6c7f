// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/device.h>
#include <linux/dma-mapping.h>
#include <linux/swiotlb.h>
#include <kfi_compat/device.h>
#include <kfi_compat/workqueue.h>
#include "core.h"
#include "flow/flow.h"
#include "observe/observe.h"

struct workqueue_struct *kfi_wq;
struct workqueue_struct *kfi_handler_wq;
struct device *kfi_stand_in_device;

static struct device_dma_parameters stand_in_parameters = {
	.max_segment_size = UINT_MAX,
	.segment_boundary_mask = ULONG_MAX,
};

#ifdef CONFIG_SWIOTLB
/* Confidential guests force every mapping through the default pool. */
static struct io_tlb_mem no_bounce_buffers;
#endif

/*
 * Mapping for the stand-in must leave the memory as it is: no IOMMU, no bounce
 * buffer, and no cache maintenance, which would discard what the CPU received.
 */
static int register_stand_in(void)
{
	struct device *dev = root_device_register("kfi");

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	dev->coherent_dma_mask = U64_MAX;
	dev->dma_mask = &dev->coherent_dma_mask;
	dev->dma_parms = &stand_in_parameters;
	dev_set_dma_coherent(dev);
#ifdef CONFIG_SWIOTLB
	dev->dma_io_tlb_mem = &no_bounce_buffers;
#endif
	kfi_stand_in_device = dev;
	return 0;
}

static int __init kfi_init(void)
{
	int ret = -ENOMEM;

	kfi_wq = alloc_workqueue("kfi", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!kfi_wq)
		return ret;
	kfi_handler_wq = alloc_workqueue("kfi_handler",
					 WQ_PERCPU | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (!kfi_handler_wq)
		goto destroy_wq;
	ret = register_stand_in();
	if (ret)
		goto destroy_handler_wq;
	ret = kfi_flow_init();
	if (ret)
		goto unregister_stand_in;
	ret = kfi_observe_init();
	if (ret)
		goto exit_flow;
	return 0;

exit_flow:
	kfi_flow_exit();
unregister_stand_in:
	root_device_unregister(kfi_stand_in_device);
destroy_handler_wq:
	destroy_workqueue(kfi_handler_wq);
destroy_wq:
	destroy_workqueue(kfi_wq);
	return ret;
}
module_init(kfi_init);

static void __exit kfi_exit(void)
{
	kfi_observe_exit();
	kfi_flow_exit();
	root_device_unregister(kfi_stand_in_device);
	destroy_workqueue(kfi_handler_wq);
	destroy_workqueue(kfi_wq);
	xa_destroy(&kfi_endpoints);
}
module_exit(kfi_exit);

u32 kfi_version(void)
{
	return KFI_VERSION(KFI_MAJOR_VERSION, KFI_MINOR_VERSION);
}
EXPORT_SYMBOL(kfi_version);

MODULE_DESCRIPTION("kfabric interface: fabric services for kernel storage");
MODULE_LICENSE("Dual BSD/GPL");
