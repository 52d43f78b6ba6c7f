/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What differs between kernels in struct device. */
#ifndef _KFI_COMPAT_DEVICE_H
#define _KFI_COMPAT_DEVICE_H

#include <linux/device.h>
#include <kfi_probes.h>

#ifndef KFI_HAVE_DEV_SET_DMA_COHERENT
static inline void dev_set_dma_coherent(struct device *dev)
{
#if defined(CONFIG_ARCH_HAS_SYNC_DMA_FOR_DEVICE) || defined(CONFIG_ARCH_HAS_SYNC_DMA_FOR_CPU)
	dev->dma_coherent = true;
#endif
}
#endif

#endif /* _KFI_COMPAT_DEVICE_H */
