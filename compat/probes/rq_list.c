// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A list of requests has a head of its own, and is no longer a bare pointer. */
#include <linux/blk-mq.h>

size_t probe(void);

size_t probe(void)
{
	return sizeof(struct rq_list);
}
