// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/blk-mq.h>

int init_request(struct blk_mq_tag_set *set, struct request *rq, unsigned int index, int node);

static_assert(__same_type(((struct blk_mq_ops *)0)->init_request, &init_request));
