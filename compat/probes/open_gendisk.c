// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A block driver's open is given the disk, and not one of its block devices. */
#include <linux/blkdev.h>

int probe(struct gendisk *disk);

int probe(struct gendisk *disk)
{
	return disk->fops->open(disk, BLK_OPEN_READ);
}
