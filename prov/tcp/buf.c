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

/* Copies the bytes of a checked buffer to @room, after a kvec for them. */
void ktcp_buf_copy(struct kfi_buf *kept, void *room, const struct kfi_buf *buf)
{
	struct kfi_buf_iter iter = kfi_buf_start(buf, 0);
	struct kvec *kvec = room;
	struct kfi_piece piece;
	void *to = kvec + 1;

	*kvec = (struct kvec){ to, buf->len };
	*kept = (struct kfi_buf){
		.type = KFI_KVEC,
		.kvec = kvec,
		.count = 1,
		.len = buf->len,
	};
	for (; kfi_buf_next(&iter, &piece) > 0; to += piece.len) {
		struct bio_vec bvec = { piece.page, piece.len, piece.offset };
		struct iov_iter from;

		iov_iter_bvec(&from, ITER_SOURCE, &bvec, 1, piece.len);
		/* Unchecked: checking vmalloc memory takes a lock that no softirq may. */
		WARN_ON_ONCE(_copy_from_iter(to, piece.len, &from) != piece.len);
	}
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
