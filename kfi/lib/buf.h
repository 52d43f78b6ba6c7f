/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Buffers as consumers give them; kfi_prov_buf.h has the walks over them. */
#ifndef _KFI_LIB_BUF_H
#define _KFI_LIB_BUF_H

#include <kfi_prov_buf.h>
#include <kfi_prov_device.h>

int __kfi_buf_measure(struct kfi_buf *buf, const struct kfi_device *device);

/* Checks a buffer as a consumer gave it, and fills in the rest. */
static inline int kfi_buf_measure(struct kfi_buf *buf, const struct kfi_domain *domain)
{
	if (buf->type != KFI_KVEC || buf->count != 1 || unlikely(!buf->kvec))
		return __kfi_buf_measure(buf, domain->device);
	buf->len = buf->kvec->iov_len;
	return 0;
}

static inline u64 kfi_piece_start(const struct kfi_piece *piece)
{
	return piece->page ? PFN_PHYS(page_to_pfn(piece->page)) + piece->offset : piece->dma;
}

static inline struct kfi_buf kfi_vector(enum kfi_iov_type type, const void *vector, void **desc,
					size_t count)
{
	return (struct kfi_buf){ .type = type, .vector = vector, .desc = desc, .count = count };
}

/* For a kfi_msg, kfi_msg_rma or kfi_msg_tagged. */
#define kfi_msg_buf(msg) ({						\
	typeof(msg) __m = (msg);					\
									\
	kfi_vector(__m->type, __m->msg_iov, __m->desc, __m->iov_count);	\
})

/* The result points into the caller's block. */
#define kfi_flat(buf, len, desc) \
	kfi_vector(KFI_KVEC, &(struct kvec){ (void *)(buf), len }, &(void *){ desc }, 1)

#endif /* _KFI_LIB_BUF_H */
