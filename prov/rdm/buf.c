// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A scatterlist is used by its pages, which the lower provider maps for itself. So the CPU can
 * copy any buffer, and no mapping depends on a device that may be removed.
 */
#include "buf.h"

/* Returns the segments that kfi_buf_keep() will make. */
ssize_t rdm_buf_segments(const struct kfi_buf *buf)
{
	if (buf->type == KFI_SGL)
		return sg_nents_for_len(buf->sgl, buf->len);
	return buf->len ? buf->count : 0;
}

static bool is_flat(const struct kfi_buf *buf)
{
	return buf->type == KFI_KVEC && buf->count == 1;
}

static void iter_at_offset(struct iov_iter *iter, unsigned int direction,
			   const struct kfi_buf *buf, size_t offset)
{
	kfi_buf_to_iov_iter(buf, direction, iter);
	iov_iter_advance(iter, offset);
}

void rdm_copy_from(const struct kfi_buf *buf, size_t offset, void *to, size_t len)
{
	struct iov_iter iter;

	if (is_flat(buf)) {
		memcpy(to, buf->kvec->iov_base + offset, len);
	} else if (len) {
		iter_at_offset(&iter, ITER_SOURCE, buf, offset);
		WARN_ON_ONCE(copy_from_iter(to, len, &iter) != len);
	}
}

void rdm_copy_to(const struct kfi_buf *buf, size_t offset, const void *from, size_t len)
{
	struct iov_iter iter;

	if (is_flat(buf)) {
		memcpy(buf->kvec->iov_base + offset, from, len);
	} else if (len) {
		iter_at_offset(&iter, ITER_DEST, buf, offset);
		WARN_ON_ONCE(copy_to_iter(from, len, &iter) != len);
	}
}

static void *vector_storage(struct rdm_vector *vector, mempool_t *pool, size_t size)
{
	if (size <= sizeof(vector->small))
		return vector->small;
	vector->large = mempool_alloc(pool, GFP_ATOMIC);
	return vector->large;
}

/* Copies the bytes of an inject. Returns 1, as they make one run, or an errno. */
static int save_inject(struct rdm_vector *vector, mempool_t *pool, const struct kfi_buf *buf)
{
	void *storage = vector_storage(vector, pool, sizeof(struct kvec) + buf->len);

	if (!storage)
		return -EAGAIN;
	return kfi_buf_keep_bytes(&vector->buf, storage, buf) ?: 1;
}

static int save_segments(struct rdm_vector *vector, mempool_t *pool,
			 const struct kfi_buf *buf, size_t count)
{
	void *storage = vector_storage(vector, pool, count * KFI_SEGMENT_SIZE);
	struct kfi_buf_layout layout;

	if (!storage)
		return -EAGAIN;
	kfi_buf_keep(&vector->buf, storage, buf);
	return kfi_buf_inspect(&vector->buf, 0, &layout) ?: layout.runs;
}

/* Saves an operation's buffer. Returns how many gap-free runs it has, or an errno. */
int rdm_vector_save(struct rdm_vector *vector, mempool_t *pool, const struct kfi_xfer *xfer)
{
	u64 flags = xfer->op.flags;
	ssize_t ret;

	vector->large = NULL;
	ret = rdm_buf_segments(&xfer->buf);
	if (ret < 0 || ret > RDM_IOV_MAX)
		return ret < 0 ? ret : -EINVAL;
	if (flags & KFI_INJECT)
		ret = save_inject(vector, pool, &xfer->buf);
	else
		ret = save_segments(vector, pool, &xfer->buf, ret);
	if (ret < 0)
		rdm_vector_free(vector, pool);
	return ret;
}

void rdm_vector_free(struct rdm_vector *vector, mempool_t *pool)
{
	if (vector->large)
		mempool_free(vector->large, pool);
}
