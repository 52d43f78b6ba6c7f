/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One view of the four forms of buffer. Part of the provider API. */
#ifndef _KFI_PROV_BUF_H
#define _KFI_PROV_BUF_H

#include <linux/bvec.h>
#include <linux/scatterlist.h>
#include <linux/uio.h>
#include <kfi_slice.h>

/**
 * struct kfi_buf - a consumer's buffer; a flat one is a single kvec
 * @type: which of the three pointers holds
 * @vector: any of them
 * @kvec: for %KFI_KVEC
 * @bvec: for %KFI_BVEC
 * @sgl: for %KFI_SGL
 * @slice: for a sliced buffer
 * @desc: NULL, or for each segment NULL or a &struct kfi_mr
 * @count: segments
 * @len: bytes
 * @dma_mapped: a scatterlist whose DMA addresses are the ones to use
 * @sliced: it is only good for kfi_buf_take_run(), which may then end inside a segment.
 *	No operation but a region's map gets one.
 */
struct kfi_buf {
	enum kfi_iov_type type;
	union {
		const void *vector;
		const struct kvec *kvec;
		const struct bio_vec *bvec;
		struct scatterlist *sgl;
		const struct kfi_slice *slice;
	};
	void **desc;
	size_t count;
	size_t len;
	bool dma_mapped;
	bool sliced;
};

/**
 * struct kfi_piece - part of a segment that is contiguous for a device
 * @page: where it begins; NULL if the consumer mapped it
 * @offset: its offset in that page
 * @len: its length, never 0
 * @dma: its DMA address, if the consumer mapped it
 * @virt: its address as the consumer knows it; NULL if it has none
 * @segment: the index of its segment
 */
struct kfi_piece {
	struct page *page;
	u32 offset;
	u32 len;
	dma_addr_t dma;
	void *virt;
	size_t segment;
};

/**
 * struct kfi_buf_iter - a position in a buffer
 * @buf: the buffer
 * @sg: the present entry of a scatterlist
 * @segment: the index of the present segment
 * @done: bytes behind the position, from the start of that segment
 */
struct kfi_buf_iter {
	const struct kfi_buf *buf;
	struct scatterlist *sg;
	size_t segment;
	size_t done;
};

/**
 * kfi_buf_start() - begin a walk over a buffer
 * @buf: the buffer
 * @skip: bytes to leave out at its start
 *
 * Context: Any context.
 * Return: the position.
 */
static inline struct kfi_buf_iter kfi_buf_start(const struct kfi_buf *buf,
						size_t skip)
{
	return (struct kfi_buf_iter){ buf, buf->sgl, 0, skip };
}

/**
 * kfi_buf_by_pages() - describe a buffer as the CPU reaches it
 * @buf: the buffer
 *
 * An IOMMU may have merged a scatterlist's entries, so that there are more than were counted.
 *
 * Context: Any context.
 * Return: the same buffer, but with a scatterlist taken by its pages.
 */
static inline struct kfi_buf kfi_buf_by_pages(const struct kfi_buf *buf)
{
	struct kfi_buf pages = *buf;

	if (pages.dma_mapped) {
		pages.dma_mapped = false;
		pages.count = max(sg_nents_for_len(buf->sgl, buf->len), 0);
	}
	return pages;
}

/**
 * kfi_buf_next() - take the next piece of a buffer
 * @iter: the position, which moves on
 * @piece: the result. vmalloc memory comes a page at a time.
 *
 * Context: Any context.
 * Return: 1, 0 at the end, or -EFAULT where no memory is.
 */
int kfi_buf_next(struct kfi_buf_iter *iter, struct kfi_piece *piece);

/**
 * struct kfi_buf_layout - how a buffer lies in memory
 * @pieces: what kfi_buf_next() gives of it
 * @pages: the pages that those touch
 * @runs: its stretches that have no gap
 */
struct kfi_buf_layout {
	size_t pieces;
	size_t pages;
	size_t runs;
};

/**
 * kfi_buf_inspect() - check that a buffer is memory, and see how it lies
 * @buf: the buffer
 * @skip: bytes to leave out at its start
 * @layout: the result, or NULL
 *
 * Context: Any context.
 * Return: 0, or -EFAULT where no memory is.
 */
int kfi_buf_inspect(const struct kfi_buf *buf, size_t skip, struct kfi_buf_layout *layout);

/**
 * kfi_buf_slice() - describe a part of a buffer as bio_vecs
 * @buf: a buffer that has passed kfi_buf_inspect(), and is not dma_mapped
 * @offset: where the part begins
 * @len: the most bytes to take
 * @max_pages: the most pages to take
 * @bvec: the result
 * @count: the entries that @bvec has; set to those that are filled
 *
 * Context: Any context.
 * Return: the bytes taken.
 */
size_t kfi_buf_slice(const struct kfi_buf *buf, size_t offset, size_t len, u32 max_pages,
		     struct bio_vec *bvec, size_t *count);

/* The bytes that kfi_buf_keep() needs for each segment. */
#define KFI_SEGMENT_SIZE sizeof(union { struct kvec kvec; struct bio_vec bvec; })

/**
 * kfi_buf_keep() - copy a buffer's vector, for use after the post has returned
 * @kept: the result, of kvecs or of bio_vecs. The bytes stay where they are.
 * @storage: %KFI_SEGMENT_SIZE for each segment, or for each entry of a scatterlist
 *	that it takes to cover the buffer's length
 * @buf: the buffer. A scatterlist is taken by its pages, even if it is mapped.
 *
 * Context: Any context.
 */
void kfi_buf_keep(struct kfi_buf *kept, void *storage, const struct kfi_buf *buf);

/**
 * kfi_buf_keep_bytes() - copy a buffer's bytes, as an inject needs
 * @kept: the result, of one kvec
 * @storage: for that kvec, and the bytes after it
 * @buf: the buffer. A scatterlist is taken by its pages, even if it is mapped.
 *
 * Context: Any context.
 * Return: 0, or -EFAULT where no memory is.
 */
int kfi_buf_keep_bytes(struct kfi_buf *kept, void *storage, const struct kfi_buf *buf);

/**
 * kfi_buf_to_iov_iter() - describe a kept buffer to the kernel's copying functions
 * @kept: from kfi_buf_keep()
 * @direction: %ITER_SOURCE or %ITER_DEST
 * @iter: the result
 *
 * Context: Any context.
 */
static inline void kfi_buf_to_iov_iter(const struct kfi_buf *kept,
				       unsigned int direction, struct iov_iter *iter)
{
	if (kept->type == KFI_KVEC)
		iov_iter_kvec(iter, direction, kept->kvec, kept->count, kept->len);
	else
		iov_iter_bvec(iter, direction, kept->bvec, kept->count, kept->len);
}

/**
 * enum kfi_run_end - why a run ends
 * @KFI_RUN_ALL: the buffer does
 * @KFI_RUN_GAP: the next segment is neither contiguous nor on a page boundary
 * @KFI_RUN_FULL: the next segment has too many pages
 */
enum kfi_run_end {
	KFI_RUN_ALL,
	KFI_RUN_GAP,
	KFI_RUN_FULL,
};

/**
 * struct kfi_run - whole segments of a buffer that one region can express
 * @max_pages: the most pages that they may touch
 * @put: stores an entry in @table; called again for an entry that has changed
 * @table: holds @max_pages entries, or as many as the buffer has pieces
 * @page_size: that of the region, if it is less than %PAGE_SIZE; else 0
 * @gaps: the region may have gaps
 * @entries: set to how many entries hold
 * @len: set to their bytes
 */
struct kfi_run {
	u32 max_pages;
	void (*put)(void *table, u32 index, const struct kfi_piece *entry);
	void *table;
	u32 page_size;
	bool gaps;
	u32 entries;
	size_t len;
};

/**
 * kfi_buf_take_run() - take the longest run from a buffer
 * @iter: the position, which moves to the first segment that was not taken
 * @run: the limit, and the result
 *
 * Context: Any context.
 * Return: an &enum kfi_run_end; -EMSGSIZE if not one segment fits, or -EFAULT.
 */
int kfi_buf_take_run(struct kfi_buf_iter *iter, struct kfi_run *run);

#endif /* _KFI_PROV_BUF_H */
