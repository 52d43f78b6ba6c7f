/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Copies of consumers' buffer descriptors, as kvecs or pages, for the life of an operation. */
#ifndef _RDM_BUF_H
#define _RDM_BUF_H

#include <linux/mempool.h>
#include <kfi_prov.h>

#define RDM_IOV_MAX		256
#define RDM_INJECT_MAX		1024

struct rdm_vector {
	struct kfi_buf buf;
	/* From the port's pool, if @small is too short. */
	void *large;
	/* A few segments, or one and the bytes of a usual inject. */
	u8 small[KFI_SEGMENT_SIZE + 64] __aligned(8);
};

ssize_t rdm_buf_segments(const struct kfi_buf *buf);
void rdm_copy_from(const struct kfi_buf *buf, size_t offset, void *to, size_t len);
void rdm_copy_to(const struct kfi_buf *buf, size_t offset, const void *from, size_t len);

int rdm_vector_save(struct rdm_vector *vector, mempool_t *pool, const struct kfi_xfer *xfer);
void rdm_vector_free(struct rdm_vector *vector, mempool_t *pool);

#endif /* _RDM_BUF_H */
