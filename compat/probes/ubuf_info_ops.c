// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A zero-copy notification has a table of operations, not a single callback. */
#include <linux/skbuff.h>

const struct ubuf_info_ops *probe(struct ubuf_info *ubuf);

const struct ubuf_info_ops *probe(struct ubuf_info *ubuf)
{
	return ubuf->ops;
}
