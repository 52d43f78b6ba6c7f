/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Extension: a range of bytes in a request's own vector. */
#ifndef _KFI_SLICE_H
#define _KFI_SLICE_H

#include <kfabric.h>

struct bio;
struct bio_vec;
struct kvec;
struct scatterlist;

/**
 * struct kfi_slice - bytes of a vector, which may start and end inside a segment
 * @type: which of the four pointers holds
 * @vector: any of them
 * @kvec: for %KFI_KVEC
 * @bvec: for %KFI_BVEC
 * @sgl: for %KFI_SGL. It is taken by its pages, which kfi maps for DMA.
 * @bio: for %KFI_BIO: what is left of this bio and of those behind it, as of a request
 * @count: the entries of @kvec or @bvec; not needed for the others
 * @offset: bytes to leave out at the start
 * @len: bytes to take. If the vector ends sooner, a call gives -EINVAL.
 */
struct kfi_slice {
	enum kfi_iov_type type;
	union {
		const void *vector;
		const struct kvec *kvec;
		const struct bio_vec *bvec;
		const struct scatterlist *sgl;
		const struct bio *bio;
	};
	size_t count;
	size_t offset;
	size_t len;
};

/* A position in a slice. Only kfi looks inside. */
struct kfi_slice_iter {
	/* What is left of the slice; of a bio, its bio_vecs. */
	struct kfi_slice rest;
	/* The present bio, if any, and its bytes after the position. */
	const struct bio *bio;
	size_t bio_left;
};

#endif /* _KFI_SLICE_H */
