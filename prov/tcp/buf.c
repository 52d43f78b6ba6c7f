// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/net.h>
#include "buf.h"

/* Below this a copy costs less than taking and dropping the pages. */
#define LEND_MIN SZ_4K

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
bool ktcp_buf_can_lend(const struct kfi_buf *kept)
{
	struct kfi_buf_iter iter = kfi_buf_start(kept, 0);
	struct kfi_piece piece;
	unsigned long i;

	if (kept->len < LEND_MIN)
		return false;
	while (kfi_buf_next(&iter, &piece) > 0)
		for (i = 0; i < PFN_UP(piece.offset + piece.len); i++)
			if (!sendpage_ok(pfn_to_page(page_to_pfn(piece.page) + i)))
				return false;
	return true;
}

/* Sets @iter to the pages from @offset on, or as many as @max @bvecs describe. */
void ktcp_buf_pages(const struct kfi_buf *kept, size_t offset,
		    struct bio_vec *bvecs, unsigned int max, struct iov_iter *iter)
{
	struct kfi_buf_iter from = kfi_buf_start(kept, offset);
	struct kfi_piece piece;
	unsigned int count = 0;
	size_t len = 0;

	while (count < max && kfi_buf_next(&from, &piece) > 0) {
		bvecs[count++] = ktcp_piece_bvec(&piece);
		len += piece.len;
	}
	iov_iter_bvec(iter, ITER_SOURCE, bvecs, count, len);
}
