// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/net.h>
#include "buf.h"

/* Below this a copy costs less than taking and dropping the pages. */
#define SPLICE_MIN SZ_4K

/* Returns -EFAULT now for what the worker would otherwise trip over. */
int ktcp_buf_check(const struct kfi_buf *buf)
{
	struct kfi_buf_iter iter = kfi_buf_start(buf, 0);
	struct kfi_piece piece;
	int ret;

	do {
		ret = kfi_buf_next(&iter, &piece);
	} while (ret > 0);
	return ret;
}

/* The stack takes a reference on each page, which slab memory does not allow. */
bool ktcp_buf_can_splice(const struct kfi_buf *kept)
{
	struct kfi_buf_iter iter = kfi_buf_start(kept, 0);
	struct kfi_piece piece;
	unsigned long i;

	if (kept->len < SPLICE_MIN)
		return false;
	while (kfi_buf_next(&iter, &piece) > 0)
		for (i = 0; i < PFN_UP(piece.offset + piece.len); i++)
			if (!sendpage_ok(pfn_to_page(page_to_pfn(piece.page) + i)))
				return false;
	return true;
}
