// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "mr.h"

#define KEY_INDEX(key)	((key) >> 8)
#define REMOTE_ACCESS	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)
#define WRITE_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE)

struct model_mr {
	struct ib_mr ib;
	u32 index;
	u32 max_pages;
	/* With gaps, each page of the lists is a segment, in two words: address and length. */
	bool gaps;
	/* The driver's: what ib_map_mr_sg() was last given. */
	u64 mapped_iova;
	u32 mapped_count;
	u64 *mapped;
	/* The adapter's, which reads the driver's list when it executes a registration. */
	bool valid;
	struct model_registration reg;
	u64 pages[];
};

static struct model_mr *to_model_mr(struct ib_mr *mr)
{
	return container_of(mr, struct model_mr, ib);
}

static struct ib_mr *model_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct model_dev *dev = to_model(pd->device);
	bool gaps = type == IB_MR_TYPE_SG_GAPS && (dev->profile->habits & MODEL_SG_GAPS);
	struct model_mr *mr;
	int ret;

	if ((type != IB_MR_TYPE_MEM_REG && !gaps) || !max_pages ||
	    max_pages > dev->profile->max_mr_pages)
		return ERR_PTR(-EINVAL);
	mr = kvzalloc(struct_size(mr, pages, 2 * max_pages << gaps), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->max_pages = max_pages;
	mr->gaps = gaps;
	mr->mapped = mr->pages + (max_pages << gaps);
	ret = xa_alloc_cyclic_irq(&dev->mrs, &mr->index, mr,
				  XA_LIMIT(KEY_INDEX(MODEL_DMA_LKEY) + 1, KEY_INDEX(U32_MAX)),
				  &dev->next_mr, GFP_KERNEL);
	if (ret < 0) {
		kvfree(mr);
		return ERR_PTR(ret);
	}
	mr->ib.lkey = mr->index << 8;
	mr->ib.rkey = mr->ib.lkey;
	guard(spinlock_irq)(&dev->lock);
	dev->counters[MODEL_MR_PAGES] += max_pages;
	return &mr->ib;
}

static int model_dereg_mr(struct ib_mr *ib, struct ib_udata *udata)
{
	struct model_dev *dev = to_model(ib->device);
	struct model_mr *mr = to_model_mr(ib);

	might_sleep();
	xa_erase_irq(&dev->mrs, mr->index);
	/* This also waits for the engine, which may have just looked the key up. */
	scoped_guard(spinlock_irq, &dev->lock)
		dev->counters[MODEL_MR_PAGES] -= mr->max_pages;
	kvfree(mr);
	return 0;
}

static int set_page(struct ib_mr *ib, u64 addr)
{
	struct model_mr *mr = to_model_mr(ib);

	if (mr->mapped_count == mr->max_pages)
		return -ENOMEM;
	mr->mapped[mr->mapped_count++] = addr;
	return 0;
}

static int list_segments(struct model_mr *mr, struct scatterlist *sg, int nents)
{
	mr->ib.iova = sg_dma_address(sg);
	mr->ib.length = 0;
	for (; mr->mapped_count < min_t(u32, nents, mr->max_pages); sg = sg_next(sg)) {
		mr->mapped[2 * mr->mapped_count] = sg_dma_address(sg);
		mr->mapped[2 * mr->mapped_count++ + 1] = sg_dma_len(sg);
		mr->ib.length += sg_dma_len(sg);
	}
	return mr->mapped_count;
}

static int model_map_mr_sg(struct ib_mr *ib, struct scatterlist *sgl, int nents,
			   unsigned int *offset)
{
	struct model_mr *mr = to_model_mr(ib);
	int ret;

	might_sleep_if(to_model(ib->device)->profile->habits & MODEL_MAP_MR_SLEEPS);
	mr->mapped_count = 0;
	ret = mr->gaps ? list_segments(mr, sgl, nents) :
			 ib_sg_to_pages(ib, sgl, nents, offset, set_page);
	mr->mapped_iova = ib->iova;
	return ret;
}

/* The RDMA core takes no kernel consumer to a device that lacks these two. */
static struct ib_mr *model_get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *model_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
				       int access, struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

const struct ib_device_ops model_mr_ops = {
	.alloc_mr = model_alloc_mr,
	.dereg_mr = model_dereg_mr,
	.map_mr_sg = model_map_mr_sg,
	.get_dma_mr = model_get_dma_mr,
	.reg_user_mr = model_reg_user_mr,
};

/* Returns false after a violation. */
bool model_describe_registration(const struct ib_reg_wr *wr, struct model_registration *reg)
{
	const struct model_profile *profile = to_model(wr->mr->device)->profile;
	const struct model_mr *mr = to_model_mr(wr->mr);

	*reg = (struct model_registration){
		.key = wr->key,
		.access = wr->access,
		.page_size = mr->ib.page_size,
		.page_count = mr->mapped_count,
		.iova = mr->ib.iova,
		.local_iova = profile->habits & MODEL_LKEY_KEEPS_IOVA ? mr->mapped_iova :
									mr->ib.iova,
		.length = mr->ib.length,
	};
	if (KEY_INDEX(reg->key) != mr->index)
		model_violation("key-index", "%#x is not a key of region %#x", reg->key, mr->index);
	else if (!is_power_of_2(reg->page_size) || !(reg->page_size & profile->page_sizes))
		model_violation("page-size", "%s has no pages of %u bytes", profile->name,
				reg->page_size);
	else if ((reg->iova ^ mr->mapped_iova) & (reg->page_size - 1))
		model_violation("iova", "%#llx has another offset in its page than %#llx",
				reg->iova, mr->mapped_iova);
	else if (!mr->gaps && (reg->iova & (reg->page_size - 1)) + reg->length >
		 (u64)reg->page_count * reg->page_size)
		model_violation("region-length", "%llu bytes in %u pages", reg->length,
				reg->page_count);
	else if ((reg->access & WRITE_ACCESS) == IB_ACCESS_REMOTE_WRITE)
		model_violation("region-access", "remote write access without local");
	else
		return true;
	return false;
}

static struct model_mr *find_region(struct ib_pd *pd, u32 key)
{
	struct model_dev *dev = to_model(pd->device);
	struct model_mr *mr = xa_load(&dev->mrs, KEY_INDEX(key));

	lockdep_assert_held(&dev->lock);
	return mr && mr->ib.pd == pd ? mr : NULL;
}

bool model_register(struct ib_pd *pd, const struct model_registration *reg)
{
	struct model_mr *mr = find_region(pd, reg->key);

	if (!mr || mr->valid) {
		model_violation("registration", "key %#x is %s", reg->key,
				mr ? "still valid" : "of no region in this PD");
		return false;
	}
	memcpy(mr->pages, mr->mapped, reg->page_count * sizeof(*mr->pages) << mr->gaps);
	mr->reg = *reg;
	mr->valid = true;
	return true;
}

/* A key that is not valid may be invalidated again. */
bool model_invalidate(struct ib_pd *pd, u32 key)
{
	struct model_mr *mr = find_region(pd, key);

	if (!mr || (mr->valid && mr->reg.key != key))
		return false;
	mr->valid = false;
	return true;
}

/* Returns the region that allows @range, and the range's offset from its first page. */
static struct model_mr *resolve(const struct model_range *range, u64 *offset)
{
	struct model_mr *mr = find_region(range->pd, range->key);
	u64 start;

	if (!mr || !mr->valid || mr->reg.key != range->key || (range->access & ~mr->reg.access))
		return NULL;
	/* An iWARP read's sink is local, though it needs remote access too. */
	start = (range->access & REMOTE_ACCESS) && !(range->access & IB_ACCESS_LOCAL_WRITE) ?
		mr->reg.iova : mr->reg.local_iova;
	*offset = range->addr - start;
	if (*offset > mr->reg.length || range->len > mr->reg.length - *offset)
		return NULL;
	if (!mr->gaps)
		*offset += start & (mr->reg.page_size - 1);
	return mr;
}

static bool is_dma_range(const struct model_range *range)
{
	return range->key == MODEL_DMA_LKEY && !(range->access & REMOTE_ACCESS);
}

bool model_range_allowed(const struct model_range *range)
{
	u64 offset;

	return !range->len || is_dma_range(range) || resolve(range, &offset);
}

/* Returns the DMA address of the byte at @offset, and sets @run to the bytes that follow it. */
static u64 translate(const struct model_mr *mr, u64 offset, u32 *run)
{
	u32 in_page = offset & (mr->reg.page_size - 1);
	const u64 *segment = mr->pages;

	if (!mr->gaps) {
		*run = mr->reg.page_size - in_page;
		return mr->pages[offset >> ilog2(mr->reg.page_size)] + in_page;
	}
	for (; offset >= segment[1]; segment += 2)
		offset -= segment[1];
	*run = segment[1] - offset;
	return segment[0] + offset;
}

/* Copies the first @len bytes of an allowed range. Returns false after a violation. */
bool model_range_copy(const struct model_range *range, void *buf, u32 len)
{
	enum dma_data_direction dir = range->access & WRITE_ACCESS ? DMA_FROM_DEVICE :
								     DMA_TO_DEVICE;
	struct model_dma *dma = &to_model(range->pd->device)->dma;
	struct model_mr *mr;
	u64 offset, addr;
	u32 part;

	if (!len)
		return true;
	if (is_dma_range(range))
		return model_dma_copy(dma, range->addr, buf, len, dir);
	mr = resolve(range, &offset);
	for (; len; offset += part, buf += part, len -= part) {
		addr = translate(mr, offset, &part);
		part = min(len, part);
		if (!model_dma_copy(dma, addr, buf, part, dir))
			return false;
	}
	return true;
}

/* Copies @len bytes from @offset in a request's own buffer. Returns false after a violation. */
bool model_sges_copy(struct ib_pd *pd, const struct ib_sge *sge, u32 offset, void *buf, u32 len,
		     int access)
{
	struct model_range range = { .pd = pd, .access = access };
	u32 part;

	for (; len; sge++) {
		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		range.key = sge->lkey;
		range.addr = sge->addr + offset;
		range.len = sge->length - offset;
		if (!model_range_allowed(&range)) {
			model_violation("local-key", "%#x: no access %#x to %u bytes at %#llx",
					range.key, access, range.len, range.addr);
			return false;
		}
		part = min(len, range.len);
		if (!model_range_copy(&range, buf, part))
			return false;
		offset = 0;
		buf += part;
		len -= part;
	}
	return true;
}
