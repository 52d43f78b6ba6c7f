// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A block device points at its page cache, and no longer at its inode. */
#include <linux/blkdev.h>

struct address_space *probe(struct block_device *bdev);

struct address_space *probe(struct block_device *bdev)
{
	return bdev->bd_mapping;
}
