// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/blkdev.h>

struct queue_limits probe = { .features = BLK_FEAT_WRITE_CACHE };
