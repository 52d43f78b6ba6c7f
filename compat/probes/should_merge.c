// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A driver has to ask for requests to be merged. */
#include <linux/blk-mq.h>

unsigned int probe(void);

unsigned int probe(void)
{
	return BLK_MQ_F_SHOULD_MERGE;
}
