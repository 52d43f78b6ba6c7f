// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Runs: as much of a buffer as one region can express. */
#include <linux/sizes.h>
#include "lib/buf.h"
#include "lib/slice.h"

/* A run as far as it has come, which may be in the middle of a segment. */
struct progress {
	struct kfi_piece last;
	u32 entries;
	u32 pages;
	size_t len;
};

static u32 run_page_size(const struct kfi_run *run)
{
	return run->page_size ?: PAGE_SIZE;
}

/* Returns 0, or the reason why @piece must go in another run. With @cut, it may be shortened. */
static __always_inline int extend(struct kfi_run *run, struct progress *at,
				  struct kfi_piece *piece, bool cut)
{
	u32 mask = run_page_size(run) - 1, shift = __ffs(mask + 1);
	u32 offset = piece->offset & mask;
	bool joins = false;
	u64 room;

	if (at->entries && (offset || ((at->last.offset + at->last.len) & mask))) {
		joins = kfi_piece_start(piece) == kfi_piece_start(&at->last) + at->last.len;
		if (!joins && !run->gaps)
			return KFI_RUN_GAP;
	}
	room = (u64)(run->max_pages - at->pages + joins) << shift;
	if (room < (u64)offset + piece->len) {
		if (!cut || !room)
			return KFI_RUN_FULL;
		piece->len = room - offset;
	}
	if (joins) {
		at->last.len += piece->len;
	} else {
		at->last = *piece;
		at->entries++;
	}
	at->pages += (((u64)offset + piece->len + mask) >> shift) - joins;
	at->len += piece->len;
	run->put(run->table, at->entries - 1, &at->last);
	return 0;
}

/* Takes bio_vecs for as long as they meet on page boundaries, as a block request's do. */
static void take_aligned_bvecs(struct kfi_buf_iter *iter, struct kfi_run *run, struct progress *at)
{
	const struct bio_vec *bvec = iter->buf->bvec + iter->segment;
	const struct bio_vec *end = iter->buf->bvec + iter->buf->count;
	u32 entries = 0, room = run->max_pages, gap = 0;
	size_t len = 0;

	for (; bvec < end && !gap; bvec++) {
		u64 pages = PFN_UP((u64)bvec->bv_offset + bvec->bv_len);

		if (!bvec->bv_page || bvec->bv_len - 1 >= SZ_1G || pages > room ||
		    bvec->bv_offset >= (entries ? 1 : PAGE_SIZE))
			break;
		at->last.page = bvec->bv_page;
		at->last.offset = bvec->bv_offset;
		at->last.len = bvec->bv_len;
		run->put(run->table, entries++, &at->last);
		room -= pages;
		len += bvec->bv_len;
		gap = offset_in_page(bvec->bv_offset + bvec->bv_len);
	}
	iter->segment += entries;
	at->entries = entries;
	at->pages = run->max_pages - room;
	at->len = len;
}

/* Goes on from @at, which is at the start of a segment. */
static noinline int take_pieces(struct kfi_buf_iter *iter, struct kfi_run *run, struct progress at)
{
	struct kfi_buf_iter ahead = *iter;
	struct progress whole = at;
	size_t segment = SIZE_MAX;
	struct kfi_piece piece;
	int ret;

	while ((ret = kfi_buf_next(&ahead, &piece)) > 0) {
		if (piece.segment != segment) {
			segment = piece.segment;
			whole = at;
			*iter = ahead;
			iter->done -= piece.len;
		}
		ret = extend(run, &at, &piece, false);
		if (ret)
			break;
	}
	if (ret == KFI_RUN_ALL) {
		whole = at;
		*iter = ahead;
	}
	if (ret < 0 || !whole.entries)
		return ret < 0 ? ret : -EMSGSIZE;
	/* Part of the segment that did not fit may have joined the last entry. */
	run->put(run->table, whole.entries - 1, &whole.last);
	run->entries = whole.entries;
	run->len = whole.len;
	return ret;
}

static noinline int take_slice(const struct kfi_slice *slice, struct kfi_run *run)
{
	struct kfi_slice_iter iter;
	struct progress at = {};
	struct kfi_piece piece;
	struct bio_vec bvec;
	int ret = kfi_slice_start(&iter, slice);

	while (!ret && iter.rest.len) {
		ret = kfi_slice_peek(&iter, &bvec);
		if (unlikely(ret))
			break;
		piece = (struct kfi_piece){ bvec.bv_page, bvec.bv_offset, bvec.bv_len };
		ret = extend(run, &at, &piece, true);
		kfi_slice_advance(&iter, piece.len);
	}
	run->entries = at.entries;
	run->len = at.len;
	return ret;
}

static noinline int take_segments(struct kfi_buf_iter *iter, struct kfi_run *run)
{
	struct progress at = {};

	if (iter->buf->type == KFI_BVEC && !iter->done && !run->page_size)
		take_aligned_bvecs(iter, run, &at);
	if (!at.entries || iter->segment < iter->buf->count)
		return take_pieces(iter, run, at);
	run->entries = at.entries;
	run->len = at.len;
	return KFI_RUN_ALL;
}

int kfi_buf_take_run(struct kfi_buf_iter *iter, struct kfi_run *run)
{
	return iter->buf->sliced ? take_slice(iter->buf->slice, run) : take_segments(iter, run);
}
EXPORT_SYMBOL_GPL(kfi_buf_take_run);
