// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The one walk over kvecs, bio_vecs and scatterlists, and the copies that are built on it. */
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include "lib/buf.h"

static __always_inline size_t segment_len(const struct kfi_buf_iter *iter)
{
	const struct kfi_buf *buf = iter->buf;

	switch (buf->type) {
	case KFI_KVEC:
		return buf->kvec[iter->segment].iov_len;
	case KFI_BVEC:
		return buf->bvec[iter->segment].bv_len;
	default:
		return buf->dma_mapped ? sg_dma_len(iter->sg) : iter->sg->length;
	}
}

static void next_segment(struct kfi_buf_iter *iter)
{
	if (++iter->segment < iter->buf->count && iter->buf->type == KFI_SGL)
		iter->sg = sg_next(iter->sg);
}

int __kfi_buf_measure(struct kfi_buf *buf, const struct kfi_device *device)
{
	struct kfi_buf_iter iter = kfi_buf_start(buf, 0);

	buf->len = 0;
	if (!buf->count)
		return 0;
	if (!buf->vector || buf->type < KFI_KVEC || buf->type > KFI_SGL)
		return -EINVAL;
	if (buf->type == KFI_SGL)
		buf->dma_mapped = device->dma_device;
	if (buf->type == KFI_BVEC && buf->count <= U32_MAX) {
		u64 len = 0;

		for (size_t i = 0; i < buf->count; i++)
			len += buf->bvec[i].bv_len;
		buf->len = len;
		return buf->len == len ? 0 : -EMSGSIZE;
	}

	for (; iter.segment < buf->count; next_segment(&iter)) {
		if (unlikely(!iter.sg))
			return -EINVAL;
		if (check_add_overflow(buf->len, segment_len(&iter), &buf->len))
			return -EMSGSIZE;
	}
	return 0;
}

static __always_inline void locate_in_pages(struct kfi_piece *piece, struct page *page,
					    size_t offset)
{
	piece->page = pfn_to_page(page_to_pfn(page) + (offset >> PAGE_SHIFT));
	piece->offset = offset_in_page(offset);
	piece->virt = PageHighMem(page) ? NULL : page_address(page) + offset;
}

static __always_inline int locate_at_address(struct kfi_piece *piece, void *virt)
{
	piece->virt = virt;
	piece->offset = offset_in_page(virt);
	if (likely(virt_addr_valid(virt))) {
		piece->page = virt_to_page(virt);
		return 0;
	}
	if ((unsigned long)virt < PAGE_SIZE)
		return -EFAULT;
	/* vmalloc memory, a stack, or a module's data. */
	piece->page = vmalloc_to_page(virt);
	piece->len = min_t(u32, piece->len, PAGE_SIZE - piece->offset);
	return piece->page ? 0 : -EFAULT;
}

static __always_inline int next_piece(struct kfi_buf_iter *iter, struct kfi_piece *piece)
{
	const struct kfi_buf *buf = iter->buf;
	const struct bio_vec *bvec;
	size_t len;

	for (;; next_segment(iter)) {
		if (iter->segment >= buf->count)
			return 0;
		len = segment_len(iter);
		if (iter->done < len)
			break;
		iter->done -= len;
	}

	piece->segment = iter->segment;
	piece->len = min_t(size_t, len - iter->done, SZ_1G);
	if (buf->type == KFI_KVEC) {
		if (locate_at_address(piece, buf->kvec[iter->segment].iov_base + iter->done))
			return -EFAULT;
	} else if (buf->type == KFI_BVEC) {
		bvec = &buf->bvec[iter->segment];
		if (!bvec->bv_page)
			return -EFAULT;
		locate_in_pages(piece, bvec->bv_page, bvec->bv_offset + iter->done);
	} else if (buf->dma_mapped) {
		piece->page = NULL;
		piece->virt = NULL;
		piece->dma = sg_dma_address(iter->sg) + iter->done;
		piece->offset = offset_in_page(piece->dma);
	} else {
		locate_in_pages(piece, sg_page(iter->sg), iter->sg->offset + iter->done);
	}
	iter->done += piece->len;
	return 1;
}

int kfi_buf_next(struct kfi_buf_iter *iter, struct kfi_piece *piece)
{
	return next_piece(iter, piece);
}
EXPORT_SYMBOL_GPL(kfi_buf_next);

static noinline int inspect_pieces(const struct kfi_buf *buf, size_t skip,
				   struct kfi_buf_layout *layout)
{
	struct kfi_buf_iter iter = kfi_buf_start(buf, skip);
	struct kfi_piece piece;
	u64 end = 0;
	int ret;

	if (layout)
		*layout = (struct kfi_buf_layout){};
	while ((ret = next_piece(&iter, &piece)) > 0) {
		if (!layout)
			continue;
		layout->runs += !layout->pieces++ || (kfi_piece_start(&piece) != end &&
						      (piece.offset || !PAGE_ALIGNED(end)));
		layout->pages += PFN_UP(piece.offset + piece.len);
		end = kfi_piece_start(&piece) + piece.len;
	}
	return ret;
}

int kfi_buf_inspect(const struct kfi_buf *buf, size_t skip, struct kfi_buf_layout *layout)
{
	if (!layout && buf->type == KFI_KVEC && buf->count == 1 &&
	    virt_addr_valid(buf->kvec->iov_base))
		return 0;
	return inspect_pieces(buf, skip, layout);
}
EXPORT_SYMBOL_GPL(kfi_buf_inspect);

size_t kfi_buf_slice(const struct kfi_buf *buf, size_t offset, size_t len, u32 max_pages,
		     struct bio_vec *bvec, size_t *count)
{
	struct kfi_buf_iter iter = kfi_buf_start(buf, offset);
	size_t taken = 0, filled = 0;
	struct kfi_piece piece;

	while (filled < *count && taken < len && max_pages && next_piece(&iter, &piece) > 0) {
		piece.len = min_t(u64, min_t(size_t, piece.len, len - taken),
				  (u64)max_pages * PAGE_SIZE - piece.offset);
		max_pages -= PFN_UP(piece.offset + piece.len);
		bvec[filled++] = (struct bio_vec){ piece.page, piece.len, piece.offset };
		taken += piece.len;
	}
	*count = filled;
	return taken;
}
EXPORT_SYMBOL_GPL(kfi_buf_slice);

void kfi_buf_keep(struct kfi_buf *kept, void *storage, const struct kfi_buf *buf)
{
	struct scatterlist *sg = buf->sgl;
	struct bio_vec *bvec = storage;
	size_t left = buf->len;

	*kept = (struct kfi_buf){ .type = KFI_BVEC, .vector = storage, .len = left };
	if (left && buf->type != KFI_SGL) {
		kept->type = buf->type;
		kept->count = buf->count;
		memcpy(storage, buf->vector, buf->count *
		       (buf->type == KFI_KVEC ? sizeof(struct kvec) : sizeof(*bvec)));
		return;
	}
	for (; left; left -= bvec[kept->count++].bv_len, sg = sg_next(sg))
		bvec[kept->count] = (struct bio_vec){
			.bv_page = sg_page(sg),
			.bv_len = min_t(size_t, left, sg->length),
			.bv_offset = sg->offset,
		};
}
EXPORT_SYMBOL_GPL(kfi_buf_keep);

int kfi_buf_keep_bytes(struct kfi_buf *kept, void *storage, const struct kfi_buf *buf)
{
	struct kfi_buf pages = kfi_buf_by_pages(buf);
	struct kfi_buf_iter iter = kfi_buf_start(&pages, 0);
	struct kvec *kvec = storage;
	struct kfi_piece piece;
	struct iov_iter from;
	struct bio_vec bvec;

	for (*kvec = (struct kvec){ kvec + 1 }; kvec->iov_len < buf->len;
	     kvec->iov_len += piece.len) {
		if (kfi_buf_next(&iter, &piece) <= 0)
			return -EFAULT;
		piece.len = min_t(size_t, piece.len, buf->len - kvec->iov_len);
		bvec = (struct bio_vec){ piece.page, piece.len, piece.offset };
		iov_iter_bvec(&from, ITER_SOURCE, &bvec, 1, piece.len);
		/* Unchecked: checking vmalloc memory takes a lock that no softirq may. */
		if (_copy_from_iter(kvec->iov_base + kvec->iov_len, piece.len, &from) != piece.len)
			return -EFAULT;
	}
	*kept = (struct kfi_buf){ .type = KFI_KVEC, .kvec = kvec, .count = 1, .len = buf->len };
	return 0;
}
EXPORT_SYMBOL_GPL(kfi_buf_keep_bytes);
