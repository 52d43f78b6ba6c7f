/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Dummy DMA devices: what consumers map scatterlists for when the provider does not use
 * their DMA addresses.
 */
#ifndef _KFI_DEVICE_DUMMY_DMA_H
#define _KFI_DEVICE_DUMMY_DMA_H

int kfi_dummy_dma_init(void);
void kfi_dummy_dma_exit(void);
/* @node may be NUMA_NO_NODE. */
struct device *kfi_dummy_dma_device(int node);

#endif /* _KFI_DEVICE_DUMMY_DMA_H */
