// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/device.h>
#include <linux/dma-mapping.h>
#include <linux/swiotlb.h>
#include <kfi_compat/device.h>
#include "device/dummy_dma.h"

/* The first is of no node. */
static struct device *dummies[1 + MAX_NUMNODES];

static struct device_dma_parameters dummy_parameters = {
	.max_segment_size = UINT_MAX,
	.segment_boundary_mask = ULONG_MAX,
};

#ifdef CONFIG_SWIOTLB
/* Confidential guests force every mapping through the default pool. */
static struct io_tlb_mem no_bounce_buffers;
#endif

/*
 * Mapping for a dummy must leave the memory as it is: no IOMMU, no bounce
 * buffer, and no cache maintenance, which would discard what the CPU received.
 */
static int add_dummy(int node)
{
	struct device *dev;
	char name[24] = "kfi";

	if (node != NUMA_NO_NODE)
		snprintf(name, sizeof(name), "kfi-node%d", node);
	dev = root_device_register(name);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	set_dev_node(dev, node);
	dev->coherent_dma_mask = U64_MAX;
	dev->dma_mask = &dev->coherent_dma_mask;
	dev->dma_parms = &dummy_parameters;
	dev_set_dma_coherent(dev);
#ifdef CONFIG_SWIOTLB
	dev->dma_io_tlb_mem = &no_bounce_buffers;
#endif
	dummies[1 + node] = dev;
	return 0;
}

int kfi_dummy_dma_init(void)
{
	int node, ret = add_dummy(NUMA_NO_NODE);

	for_each_online_node(node)
		if (!ret)
			ret = add_dummy(node);
	if (ret)
		kfi_dummy_dma_exit();
	return ret;
}

void kfi_dummy_dma_exit(void)
{
	for (int i = 0; i < ARRAY_SIZE(dummies); i++)
		if (dummies[i])
			root_device_unregister(dummies[i]);
}

struct device *kfi_dummy_dma_device(int node)
{
	return dummies[1 + node] ?: dummies[0];
}
