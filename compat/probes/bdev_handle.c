// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/blkdev.h>

void (*probe)(struct bdev_handle *handle) = bdev_release;
