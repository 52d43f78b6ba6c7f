// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/device.h>

void (*probe)(struct device *dev) = dev_set_dma_coherent;
