// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Builds an operation's SGEs. In order of preference they use the mapping of the descriptor's
 * MR, that MR's lkey, or a DMA mapping that lasts until the completion. If the SGEs do not
 * suffice, the caller may fall back on internal MRs.
 */
#include "hw.h"
#include "mr.h"
#include "payload.h"

/* Returns the segment's MR if it has these bytes mapped for this use. */
static __always_inline struct kverbs_mr *
covering_mr(const struct kfi_buf *buf, size_t segment, struct ib_pd *pd,
	    const void *virt, size_t len, enum dma_data_direction dir)
{
	struct kverbs_mr *mr;
	size_t offset;

	if (!buf->desc || !buf->desc[segment])
		return NULL;
	mr = to_kverbs_mr(buf->desc[segment]);
	offset = virt - mr->virt;
	if (!mr->virt || mr->pd != pd || offset > mr->base.len ||
	    len > mr->base.len - offset ||
	    (dir == DMA_FROM_DEVICE && mr->region.dir == DMA_TO_DEVICE))
		return NULL;
	return mr;
}

static __always_inline struct kverbs_mr *
flat_mr(const struct kfi_buf *buf, struct ib_pd *pd, enum dma_data_direction dir)
{
	if (buf->type != KFI_KVEC || buf->count != 1)
		return NULL;
	return covering_mr(buf, 0, pd, buf->kvec->iov_base, buf->len, dir);
}

/* vmalloc memory has an entry for each page, unless an IOMMU merged them; other memory has one. */
static __always_inline bool find_in_mapping(const struct kverbs_mr *mr, const void *virt, u32 len,
					    u64 *addr)
{
	const struct scatterlist *sg = mr->region.sgl;
	size_t offset = virt - mr->virt;

	if (mr->region.mapped > 1 && offset >= sg_dma_len(sg)) {
		if (mr->region.mapped != mr->region.nents || sg_dma_len(sg) > PAGE_SIZE)
			return false;
		sg += (sg->offset + offset) >> PAGE_SHIFT;
		offset = offset_in_page(virt);
	}
	*addr = sg_dma_address(sg) + offset;
	return len <= sg_dma_len(sg) - offset;
}

static __always_inline bool
use_mapping(struct kverbs_payload *payload, struct ib_pd *pd, struct ib_sge *sge,
	    const struct kverbs_mr *mr, const void *virt, u32 len)
{
	if (!find_in_mapping(mr, virt, len, &sge->addr))
		return false;
	sge->length = len;
	sge->lkey = pd->local_dma_lkey;
	if (mr->needs_sync) {
		ib_dma_sync_single_for_device(pd->device, sge->addr, len, payload->dir);
		payload->synced |= BIT(payload->count);
	}
	payload->count++;
	return true;
}

/* The MR's lkey joins its pages into one SGE. */
static bool use_key(struct kverbs_payload *payload, struct ib_sge *sge,
		    const struct kverbs_mr *mr, const struct kfi_buf *buf)
{
	if (!mr->region.mr || mr->needs_sync ||
	    READ_ONCE(mr->base.state) != KFI_MR_VALID ||
	    atomic_read(&mr->base.queued))
		return false;
	sge->addr = mr->region.local_iova + (buf->kvec->iov_base - mr->virt);
	sge->length = buf->len;
	sge->lkey = mr->region.mr->lkey;
	payload->count = 1;
	return true;
}

static int add_piece(struct kverbs_payload *payload, struct ib_pd *pd,
		     struct ib_sge *sge, const struct kfi_buf *buf,
		     const struct kfi_piece *piece)
{
	struct kverbs_mr *mr = covering_mr(buf, piece->segment, pd, piece->virt,
					   piece->len, payload->dir);

	if (mr && use_mapping(payload, pd, sge, mr, piece->virt, piece->len))
		return 0;
	if (!piece->page) {
		sge->addr = piece->dma;
	} else {
		if (kverbs_try(kverbs_map_page(pd, piece->page, piece->offset, piece->len,
					       payload->dir, &sge->addr)))
			return -ENOMEM;
		payload->mapped |= BIT(payload->count);
	}
	sge->length = piece->len;
	sge->lkey = pd->local_dma_lkey;
	payload->count++;
	return 0;
}

/*
 * swiotlb maps at most 256 KiB at once, and that only while one of its segments is wholly
 * free. The rest is left for the next piece.
 */
static void cut_to_one_mapping(struct ib_pd *pd, struct kfi_buf_iter *iter,
			       struct kfi_piece *piece)
{
	size_t len = min_t(size_t, piece->len, kverbs_max_mapping(pd->device) / 2);

	iter->done -= piece->len - len;
	piece->len = len;
}

/* Not inlined: a kernel that zeroes its stack would do so for flat buffers too. */
static noinline int map_pieces(struct kverbs_payload *payload, struct ib_pd *pd,
			       struct ib_sge *sge, u32 max_sge,
			       const struct kfi_buf *buf)
{
	struct kfi_buf_iter iter = kfi_buf_start(buf, 0);
	struct kfi_piece piece;
	int ret;

	while ((ret = kfi_buf_next(&iter, &piece)) > 0) {
		if (unlikely(piece.len > SZ_64K) && piece.page)
			cut_to_one_mapping(pd, &iter, &piece);
		if (payload->count == max_sge)
			ret = -EMSGSIZE;
		else
			ret = add_piece(payload, pd, &sge[payload->count], buf,
					&piece);
		if (ret)
			break;
	}
	if (ret) {
		kverbs_payload_unmap(payload, pd, sge, 0);
		*payload = (struct kverbs_payload){ .dir = payload->dir };
	}
	return ret;
}

/* Returns -EMSGSIZE if @buf has more pieces than there are SGEs. */
int kverbs_payload_map(struct kverbs_payload *payload, struct ib_pd *pd,
		       struct ib_sge *sge, u32 max_sge,
		       const struct kfi_buf *buf, enum dma_data_direction dir)
{
	struct kverbs_mr *mr = flat_mr(buf, pd, dir);

	*payload = (struct kverbs_payload){ .dir = dir };
	if (!buf->len)
		return 0;
	if (mr && (use_mapping(payload, pd, sge, mr, buf->kvec->iov_base,
			       buf->len) || use_key(payload, sge, mr, buf)))
		return 0;
	return map_pieces(payload, pd, sge, max_sge, buf);
}

/* An iWARP read can land in an MR that peers may write to anyway. */
bool kverbs_payload_keyed_sink(struct kverbs_payload *payload, struct ib_pd *pd,
			       struct ib_sge *sge, const struct kfi_buf *buf)
{
	struct kverbs_mr *mr = flat_mr(buf, pd, DMA_FROM_DEVICE);

	*payload = (struct kverbs_payload){ .dir = DMA_FROM_DEVICE };
	return mr && (mr->base.access & KFI_REMOTE_WRITE) &&
	       use_key(payload, sge, mr, buf);
}

/* The driver copies inline data with the CPU, so these are CPU addresses. */
int kverbs_payload_inline(struct kverbs_payload *payload, struct ib_sge *sge, u32 max_sge,
			  const struct kfi_buf *buf)
{
	struct kfi_buf pages = kfi_buf_by_pages(buf);
	struct kfi_buf_iter iter = kfi_buf_start(&pages, 0);
	size_t segment = SIZE_MAX, left = buf->len;
	struct kfi_piece piece;

	*payload = (struct kverbs_payload){ .dir = DMA_TO_DEVICE };
	for (; left; left -= piece.len) {
		if (kfi_buf_next(&iter, &piece) <= 0 || !piece.virt)
			return -EFAULT;
		piece.len = min_t(size_t, piece.len, left);
		if (piece.segment != segment) {
			if (payload->count == max_sge)
				return -EINVAL;
			sge[payload->count++] = (struct ib_sge){ .addr = (uintptr_t)piece.virt };
		}
		segment = piece.segment;
		sge[payload->count - 1].length += piece.len;
	}
	return 0;
}

/*
 * Past what the device wrote, a long-lived MR's bounce buffer is older than the
 * memory, so only @written bytes are synced. A mapping for one operation began as a
 * copy of the memory.
 */
void __kverbs_payload_unmap(struct kverbs_payload *payload, struct ib_pd *pd,
			    const struct ib_sge *sge, size_t written)
{
	u32 i, len;

	for (i = 0; i < payload->count; i++, written -= len) {
		len = min_t(size_t, sge[i].length, written);
		if (payload->mapped & BIT(i))
			ib_dma_unmap_page(pd->device, sge[i].addr, sge[i].length, payload->dir);
		else if ((payload->synced & BIT(i)) && len)
			ib_dma_sync_single_for_cpu(pd->device, sge[i].addr, len, payload->dir);
	}
}
