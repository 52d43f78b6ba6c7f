// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/device.h>
#include <linux/dma-mapping.h>
#include <linux/swiotlb.h>
#include <kfi_compat/device.h>
#include "stand_in.h"

/* The first is of no node. */
static struct device *stand_ins[1 + MAX_NUMNODES];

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
static int add_stand_in(int node)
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
	dev->dma_parms = &stand_in_parameters;
	dev_set_dma_coherent(dev);
#ifdef CONFIG_SWIOTLB
	dev->dma_io_tlb_mem = &no_bounce_buffers;
#endif
	stand_ins[1 + node] = dev;
	return 0;
}

int kfi_stand_ins_init(void)
{
	int node, ret = add_stand_in(NUMA_NO_NODE);

	for_each_online_node(node)
		if (!ret)
			ret = add_stand_in(node);
	if (ret)
		kfi_stand_ins_exit();
	return ret;
}

void kfi_stand_ins_exit(void)
{
	for (int i = 0; i < ARRAY_SIZE(stand_ins); i++)
		if (stand_ins[i])
			root_device_unregister(stand_ins[i]);
}

struct device *kfi_stand_in(int node)
{
	return stand_ins[1 + node] ?: stand_ins[0];
}
