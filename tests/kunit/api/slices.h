/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Random memory that is described as a slice of each type. */
#ifndef _API_SLICES_H
#define _API_SLICES_H

#include "fixture.h"

/* Segments on pages of their own, which no device has mapped. */
struct pages {
	size_t count;
	size_t len;
	struct kvec *kvec;
	struct bio_vec *bvec;
	struct scatterlist *sgl;
	/* A chain of two, of which the first has been advanced into its first segment. */
	struct bio *bio;
};

/* Each segment has @len bytes at @offset in its page. */
struct pages *make_pages(struct fx *fx, size_t count, size_t offset, size_t len);
struct kfi_slice slice_of(const struct pages *pages, enum kfi_iov_type type, size_t offset,
			  size_t len);
/* A flat copy of what they hold now. */
u8 *flatten_pages(struct fx *fx, const struct pages *pages);

#define for_each_slice_type(type) \
	for (enum kfi_iov_type type = KFI_KVEC; type <= KFI_BIO; type++)

#endif /* _API_SLICES_H */
