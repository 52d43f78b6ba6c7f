// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/blkdev.h>

void probe(struct block_device *bdev, void *holder);

void probe(struct block_device *bdev, void *holder)
{
	blkdev_put(bdev, holder);
}
