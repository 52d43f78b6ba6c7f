// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "local.h"

/* On failure, kverbs_locals_destroy() undoes what was done. */
int kverbs_locals_init(struct kverbs_locals *locals, struct ib_pd *pd,
		       u32 count, u32 max_pages, bool bounces)
{
	struct kverbs_local *local;
	int ret;

	spin_lock_init(&locals->lock);
	if (!count)
		return 0;
	locals->all = kvcalloc(count, sizeof(*locals->all), GFP_KERNEL);
	if (!locals->all)
		return -ENOMEM;
	locals->count = count;

	for (local = locals->all; local < locals->all + count; local++) {
		ret = kverbs_region_init(&local->region, max_pages, max_pages) ?:
		      kverbs_region_alloc_key(&local->region, pd);
		if (!ret && bounces)
			ret = kverbs_region_allow_bouncing(&local->region, 0);
		if (ret)
			return ret;
		local->next = locals->free;
		locals->free = local;
	}
	return 0;
}

/* For an endpoint whose QP is gone, before its buffers are unmapped. */
void kverbs_locals_revoke(struct kverbs_locals *locals)
{
	u32 i;

	for (i = 0; i < locals->count; i++)
		kverbs_region_free_key(&locals->all[i].region);
}

void kverbs_locals_destroy(struct kverbs_locals *locals)
{
	u32 i;

	kverbs_locals_revoke(locals);
	for (i = 0; i < locals->count; i++)
		kverbs_region_destroy(&locals->all[i].region);
	kvfree(locals->all);
	locals->all = NULL;
	locals->free = NULL;
	locals->count = 0;
}

static struct kverbs_local *take_local(struct kverbs_locals *locals)
{
	struct kverbs_local *local;
	unsigned long irq_flags;

	spin_lock_irqsave(&locals->lock, irq_flags);
	local = locals->free;
	if (local) {
		locals->free = local->next;
		local->next = NULL;
	}
	spin_unlock_irqrestore(&locals->lock, irq_flags);
	return local;
}

/*
 * Puts each gap-free part of @buf in a region, and gives it one SGE. @payload
 * is empty but for its direction. The regions still have to be registered.
 */
int kverbs_locals_map(struct kverbs_locals *locals,
		      struct kverbs_payload *payload, struct ib_pd *pd,
		      struct ib_sge *sge, const struct kfi_buf *buf)
{
	struct kverbs_local **link = &payload->locals, *local;
	struct kfi_buf_iter iter = kfi_buf_start(buf, 0);
	int ret;

	do {
		local = take_local(locals);
		if (!local) {
			ret = payload->count == locals->count ? -EMSGSIZE : -EAGAIN;
			break;
		}
		*link = local;
		link = &local->next;
		ret = kverbs_region_map(&local->region, pd, &iter, payload->dir);
		if (ret >= 0)
			sge[payload->count++] = (struct ib_sge){
				.addr = local->region.local_iova,
				.length = local->region.len,
				.lkey = local->region.mr->lkey,
			};
	} while (ret > KFI_RUN_ALL);

	if (ret)
		kverbs_locals_unmap(locals, payload, pd);
	return ret;
}

void kverbs_locals_unmap(struct kverbs_locals *locals,
			 struct kverbs_payload *payload, struct ib_pd *pd)
{
	struct kverbs_local *local;
	unsigned long irq_flags;

	while ((local = payload->locals)) {
		payload->locals = local->next;
		kverbs_region_unmap(&local->region, pd);
		spin_lock_irqsave(&locals->lock, irq_flags);
		local->next = locals->free;
		locals->free = local;
		spin_unlock_irqrestore(&locals->lock, irq_flags);
	}
}
