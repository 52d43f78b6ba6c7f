// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/blkdev.h>

void probe(void);

void probe(void)
{
	bdev_fput(bdev_file_open_by_path("", BLK_OPEN_READ, NULL, NULL));
}
