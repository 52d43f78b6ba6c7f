/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The walk over a slice, which gives bio_vecs whatever its vector is made of. */
#ifndef _KFI_LIB_SLICE_H
#define _KFI_LIB_SLICE_H

#include <linux/bio.h>
#include <kfi_prov_buf.h>

static inline void kfi_slice_enter_bio(struct kfi_slice_iter *iter, const struct bio *bio)
{
	iter->bio = bio;
	iter->bio_left = bio->bi_iter.bi_size;
	iter->rest.bvec = bio->bi_io_vec + bio->bi_iter.bi_idx;
	/* The member that holds this has no one name in all kernels. */
	iter->rest.offset = mp_bvec_iter_offset(bio->bi_io_vec, bio->bi_iter) -
			    iter->rest.bvec->bv_offset;
}

int kfi_slice_seek_bio(struct kfi_slice_iter *iter, const struct bio *bio, size_t offset);
int __kfi_slice_peek(struct kfi_slice_iter *iter, struct bio_vec *piece);

/* Returns 0 or -EINVAL. */
static __always_inline int kfi_slice_start(struct kfi_slice_iter *iter,
					   const struct kfi_slice *slice)
{
	*iter = (struct kfi_slice_iter){ .rest = *slice };
	if (unlikely(!slice->len))
		return 0;
	if (unlikely(!slice->vector || slice->type < KFI_KVEC || slice->type > KFI_BIO))
		return -EINVAL;
	if (slice->type != KFI_BIO)
		return 0;
	if (unlikely(slice->offset || !bio_has_data((struct bio *)slice->bio)))
		return kfi_slice_seek_bio(iter, slice->bio, slice->offset);
	kfi_slice_enter_bio(iter, slice->bio);
	return 0;
}

static __always_inline void kfi_slice_piece(struct bio_vec *piece, struct page *page,
					    size_t offset, size_t len)
{
	if (unlikely(offset >= PAGE_SIZE))
		page = pfn_to_page(page_to_pfn(page) + (offset >> PAGE_SHIFT));
	*piece = (struct bio_vec){ page, len, offset_in_page(offset) };
}

/*
 * Gives the contiguous bytes at the position, of which there must be some left.
 * Returns 0, -EINVAL if the vector has ended, or -EFAULT where no memory is.
 */
static __always_inline int kfi_slice_peek(struct kfi_slice_iter *iter, struct bio_vec *piece)
{
	const struct kfi_slice *rest = &iter->rest;

	if (!iter->bio_left)
		return __kfi_slice_peek(iter, piece);
	/* No bio_vec of a bio is empty. */
	if (rest->offset == rest->bvec->bv_len) {
		iter->rest.bvec++;
		iter->rest.offset = 0;
	}
	kfi_slice_piece(piece, rest->bvec->bv_page, rest->bvec->bv_offset + rest->offset,
			min3(rest->bvec->bv_len - rest->offset, rest->len, iter->bio_left));
	return 0;
}

/* Moves on by at most the length that kfi_slice_peek() has just given. */
static __always_inline void kfi_slice_advance(struct kfi_slice_iter *iter, u32 len)
{
	iter->rest.offset += len;
	iter->rest.len -= len;
	if (iter->bio)
		iter->bio_left -= len;
}

ssize_t kfi_slice_take(struct kfi_slice_iter *iter, u32 max_pages, struct bio_vec *bvec,
		       size_t *count);

#endif /* _KFI_LIB_SLICE_H */
