/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A consumer's buffer, kept from its post until the socket gets to it. */
#ifndef _KTCP_BUF_H
#define _KTCP_BUF_H

#include <kfi_prov.h>

/* The room that a copy of a vector needs. */
static inline size_t ktcp_vector_size(size_t segments)
{
	return segments * max(sizeof(struct kvec), sizeof(struct bio_vec));
}

int ktcp_buf_check(const struct kfi_buf *buf);
void ktcp_buf_keep(struct kfi_buf *kept, void *room, const struct kfi_buf *buf);
void ktcp_buf_copy(struct kfi_buf *kept, void *room, const struct kfi_buf *buf);
void ktcp_buf_iter(const struct kfi_buf *kept, unsigned int direction,
		   struct iov_iter *iter);
bool ktcp_buf_can_splice(const struct kfi_buf *kept);

#endif /* _KTCP_BUF_H */
