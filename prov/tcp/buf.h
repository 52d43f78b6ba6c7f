/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A consumer's buffer, kept from its post until the socket gets to it. */
#ifndef _KTCP_BUF_H
#define _KTCP_BUF_H

#include <kfi_prov.h>

int ktcp_buf_check(const struct kfi_buf *buf);
bool ktcp_buf_can_lend(const struct kfi_buf *kept);
void ktcp_buf_pages(const struct kfi_buf *kept, size_t offset,
		    struct bio_vec *bvecs, unsigned int max, struct iov_iter *iter);

static inline struct bio_vec ktcp_piece_bvec(const struct kfi_piece *piece)
{
	return (struct bio_vec){
		.bv_page = piece->page,
		.bv_len = piece->len,
		.bv_offset = piece->offset,
	};
}

#endif /* _KTCP_BUF_H */
