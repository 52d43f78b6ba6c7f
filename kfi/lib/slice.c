// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sizes.h>
#include "lib/buf.h"
#include "lib/slice.h"

/* The size of a discard, for one, stands for no pages. */
int kfi_slice_seek_bio(struct kfi_slice_iter *iter, const struct bio *bio, size_t offset)
{
	for (; bio && offset >= bio->bi_iter.bi_size; bio = bio->bi_next)
		offset -= bio->bi_iter.bi_size;
	if (!bio || !bio_has_data((struct bio *)bio))
		return -EINVAL;
	kfi_slice_enter_bio(iter, bio);
	iter->bio_left -= offset;
	iter->rest.offset += offset;
	while (iter->rest.offset >= iter->rest.bvec->bv_len)
		iter->rest.offset -= iter->rest.bvec++->bv_len;
	return 0;
}

static int peek_sgl(struct kfi_slice *rest, struct bio_vec *piece)
{
	struct scatterlist *sg = (struct scatterlist *)rest->sgl;

	for (; sg && rest->offset >= sg->length; sg = sg_next(sg))
		rest->offset -= sg->length;
	rest->sgl = sg;
	if (!sg)
		return -EINVAL;
	kfi_slice_piece(piece, sg_page(sg), sg->offset + rest->offset,
			min(sg->length - rest->offset, rest->len));
	return 0;
}

static noinline int peek_array(struct kfi_slice *rest, struct bio_vec *piece)
{
	const struct kfi_buf buf = kfi_vector(rest->type, rest->vector, NULL, rest->count);
	struct kfi_buf_iter iter = kfi_buf_start(&buf, rest->offset);
	struct kfi_piece found;
	int ret = kfi_buf_next(&iter, &found);

	if (ret <= 0)
		return ret ?: -EINVAL;
	rest->vector += iter.segment * (rest->type == KFI_KVEC ? sizeof(struct kvec) :
								 sizeof(struct bio_vec));
	rest->count -= iter.segment;
	rest->offset = iter.done - found.len;
	*piece = (struct bio_vec){ found.page, min_t(size_t, found.len, rest->len), found.offset };
	return 0;
}

/* For all but the middle of a bio. */
int __kfi_slice_peek(struct kfi_slice_iter *iter, struct bio_vec *piece)
{
	struct kfi_slice *rest = &iter->rest;
	int ret;

	if (rest->type == KFI_SGL)
		return peek_sgl(rest, piece);
	if (rest->type != KFI_BIO)
		return peek_array(rest, piece);
	ret = kfi_slice_seek_bio(iter, iter->bio->bi_next, 0);
	if (!ret)
		kfi_slice_piece(piece, rest->bvec->bv_page, rest->bvec->bv_offset + rest->offset,
				min3(rest->bvec->bv_len - rest->offset, rest->len, iter->bio_left));
	return ret;
}

/*
 * Takes up to @max_pages into the @count entries of @bvec, and sets @count to those that
 * it filled. Returns the bytes, or an errno.
 */
ssize_t kfi_slice_take(struct kfi_slice_iter *iter, u32 max_pages, struct bio_vec *bvec,
		       size_t *count)
{
	size_t filled = 0, len = iter->rest.len;

	while (iter->rest.len && filled < *count && max_pages) {
		struct bio_vec *piece = &bvec[filled++];
		int ret = kfi_slice_peek(iter, piece);

		if (unlikely(ret))
			return ret;
		piece->bv_len = min_t(u64, piece->bv_len,
				      (u64)max_pages * PAGE_SIZE - piece->bv_offset);
		max_pages -= PFN_UP((u64)piece->bv_offset + piece->bv_len);
		kfi_slice_advance(iter, piece->bv_len);
	}
	*count = filled;
	return len - iter->rest.len;
}
