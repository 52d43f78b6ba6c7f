// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A scatterlist is taken by its pages, which the base provider maps for itself.
 * The CPU may then copy any buffer, and none depends on a device that may go.
 */
#include "buf.h"

/* Returns the segments that kfi_buf_keep() will make. */
ssize_t rdm_buf_segments(const struct kfi_buf *buf)
{
	if (buf->type == KFI_SGL)
		return sg_nents_for_len(buf->sgl, buf->len);
	return buf->len ? buf->count : 0;
}

static phys_addr_t start_of(const struct kfi_piece *piece)
{
	return PFN_PHYS(page_to_pfn(piece->page)) + piece->offset;
}

/* Returns how many stretches without a gap a buffer has, or -EFAULT. */
int rdm_buf_runs(const struct kfi_buf *kept)
{
	struct kfi_buf_iter iter = kfi_buf_start(kept, 0);
	struct kfi_piece piece;
	phys_addr_t end = 0;
	int ret, runs = 0;

	while ((ret = kfi_buf_next(&iter, &piece)) > 0) {
		runs += !runs || (start_of(&piece) != end &&
				  (piece.offset || offset_in_page(end)));
		end = start_of(&piece) + piece.len;
	}
	return ret ?: runs;
}

static bool is_flat(const struct kfi_buf *kept)
{
	return kept->type == KFI_KVEC && kept->count == 1;
}

static void seek(struct iov_iter *iter, unsigned int direction,
		 const struct kfi_buf *kept, size_t offset)
{
	kfi_buf_to_iov_iter(kept, direction, iter);
	iov_iter_advance(iter, offset);
}

void rdm_copy_from(const struct kfi_buf *kept, size_t offset, void *to, size_t len)
{
	struct iov_iter iter;

	if (is_flat(kept)) {
		memcpy(to, kept->kvec->iov_base + offset, len);
	} else if (len) {
		seek(&iter, ITER_SOURCE, kept, offset);
		WARN_ON_ONCE(copy_from_iter(to, len, &iter) != len);
	}
}

void rdm_copy_to(const struct kfi_buf *kept, size_t offset, const void *from,
		 size_t len)
{
	struct iov_iter iter;

	if (is_flat(kept)) {
		memcpy(kept->kvec->iov_base + offset, from, len);
	} else if (len) {
		seek(&iter, ITER_DEST, kept, offset);
		WARN_ON_ONCE(copy_to_iter(from, len, &iter) != len);
	}
}

/*
 * Describes up to @len bytes from @offset, in at most @count segments on
 * @max_pages pages. Sets @count, and returns the bytes that it took.
 */
size_t rdm_buf_slice(const struct kfi_buf *kept, size_t offset, size_t len,
		     u32 max_pages, struct bio_vec *bvec, size_t *count)
{
	struct kfi_buf_iter iter = kfi_buf_start(kept, offset);
	size_t taken = 0, room = *count;
	struct kfi_piece piece;

	for (*count = 0; *count < room && taken < len && max_pages &&
	     kfi_buf_next(&iter, &piece) > 0; taken += piece.len) {
		piece.len = min3((size_t)piece.len, len - taken,
				 (size_t)max_pages * PAGE_SIZE - piece.offset);
		max_pages -= PFN_UP(piece.offset + piece.len);
		bvec[(*count)++] = (struct bio_vec){
			.bv_page = piece.page,
			.bv_len = piece.len,
			.bv_offset = piece.offset,
		};
	}
	return taken;
}

static void *room_for(struct rdm_vector *vector, mempool_t *pool, size_t size)
{
	if (size <= sizeof(vector->small))
		return vector->small;
	vector->large = mempool_alloc(pool, GFP_ATOMIC);
	return vector->large;
}

/* Copies the bytes of an inject. Returns 1, as they make one run, or an errno. */
static int keep_bytes(struct rdm_vector *vector, mempool_t *pool,
		      const struct kfi_buf *buf)
{
	void *room = room_for(vector, pool, sizeof(struct kvec) + buf->len);

	if (!room)
		return -EAGAIN;
	return kfi_buf_keep_bytes(&vector->buf, room, buf) ?: 1;
}

static int keep_segments(struct rdm_vector *vector, mempool_t *pool,
			 const struct kfi_buf *buf, size_t count)
{
	void *room = room_for(vector, pool, count * KFI_SEGMENT_SIZE);

	if (!room)
		return -EAGAIN;
	kfi_buf_keep(&vector->buf, room, buf);
	return rdm_buf_runs(&vector->buf);
}

/* Keeps an operation's buffer. Returns as rdm_buf_runs(), or another errno. */
int rdm_vector_keep(struct rdm_vector *vector, mempool_t *pool,
		    const struct kfi_xfer *xfer)
{
	u64 flags = xfer->op.flags;
	ssize_t ret;

	vector->large = NULL;
	ret = rdm_buf_segments(&xfer->buf);
	if (ret < 0 || ret > RDM_IOV_MAX)
		return ret < 0 ? ret : -EINVAL;
	ret = flags & KFI_INJECT ? keep_bytes(vector, pool, &xfer->buf) :
				   keep_segments(vector, pool, &xfer->buf, ret);
	if (ret < 0)
		rdm_vector_drop(vector, pool);
	return ret;
}

void rdm_vector_drop(struct rdm_vector *vector, mempool_t *pool)
{
	if (vector->large)
		mempool_free(vector->large, pool);
}
