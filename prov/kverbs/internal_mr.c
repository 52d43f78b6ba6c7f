// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "internal_mr.h"

/* On failure, kverbs_mr_pool_destroy() undoes what was done. */
int kverbs_mr_pool_init(struct kverbs_mr_pool *pool, struct ib_pd *pd, u32 count, u32 max_pages,
			bool bounces)
{
	struct kverbs_internal_mr *mr;
	int ret;

	spin_lock_init(&pool->lock);
	if (!count)
		return 0;
	pool->all = kvcalloc(count, sizeof(*pool->all), GFP_KERNEL);
	if (!pool->all)
		return -ENOMEM;
	pool->count = count;

	for (mr = pool->all; mr < pool->all + count; mr++) {
		ret = kverbs_region_init(&mr->region, max_pages, max_pages);
		if (!ret)
			ret = kverbs_region_alloc_mr(&mr->region, pd);
		if (!ret && bounces)
			ret = kverbs_region_allow_bouncing(&mr->region, 0);
		if (ret)
			return ret;
		mr->next = pool->free;
		pool->free = mr;
	}
	return 0;
}

/* Call after the QP is destroyed, and before the buffers are unmapped. */
void kverbs_mr_pool_dereg(struct kverbs_mr_pool *pool)
{
	u32 i;

	for (i = 0; i < pool->count; i++)
		kverbs_region_dereg_mr(&pool->all[i].region);
}

void kverbs_mr_pool_destroy(struct kverbs_mr_pool *pool)
{
	u32 i;

	kverbs_mr_pool_dereg(pool);
	for (i = 0; i < pool->count; i++)
		kverbs_region_destroy(&pool->all[i].region);
	kvfree(pool->all);
	pool->all = NULL;
	pool->free = NULL;
	pool->count = 0;
}

static struct kverbs_internal_mr *kverbs_mr_pool_get(struct kverbs_mr_pool *pool)
{
	struct kverbs_internal_mr *mr;
	unsigned long irq_flags;

	spin_lock_irqsave(&pool->lock, irq_flags);
	mr = pool->free;
	if (mr) {
		pool->free = mr->next;
		mr->next = NULL;
	}
	spin_unlock_irqrestore(&pool->lock, irq_flags);
	return mr;
}

/*
 * Maps each gap-free part of @buf into an MR, and gives it one SGE. @payload must be empty but
 * for its direction. The caller posts the registrations.
 */
int kverbs_mr_pool_map(struct kverbs_mr_pool *pool, struct kverbs_payload *payload,
		       struct ib_pd *pd, struct ib_sge *sge, const struct kfi_buf *buf)
{
	struct kverbs_internal_mr **link = &payload->internal_mrs, *mr;
	struct kfi_buf_iter iter = kfi_buf_start(buf, 0);
	int ret;

	do {
		mr = kverbs_mr_pool_get(pool);
		if (!mr) {
			ret = payload->count == pool->count ? -EMSGSIZE : -EAGAIN;
			break;
		}
		*link = mr;
		link = &mr->next;
		ret = kverbs_region_map(&mr->region, pd, &iter, payload->dir);
		if (ret >= 0)
			sge[payload->count++] = (struct ib_sge){
				.addr = mr->region.local_iova,
				.length = mr->region.len,
				.lkey = mr->region.mr->lkey,
			};
	} while (ret > KFI_RUN_ALL);

	if (ret)
		kverbs_mr_pool_unmap(pool, payload, pd);
	return ret;
}

void kverbs_mr_pool_unmap(struct kverbs_mr_pool *pool, struct kverbs_payload *payload,
			  struct ib_pd *pd)
{
	struct kverbs_internal_mr *mr;
	unsigned long irq_flags;

	while ((mr = payload->internal_mrs)) {
		payload->internal_mrs = mr->next;
		kverbs_region_unmap(&mr->region, pd, false);
		spin_lock_irqsave(&pool->lock, irq_flags);
		mr->next = pool->free;
		pool->free = mr;
		spin_unlock_irqrestore(&pool->lock, irq_flags);
	}
}
