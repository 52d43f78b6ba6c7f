// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An access follows its address as the bus would: through the IOMMU's page tables, or
 * straight to physical memory, which may be a bounce buffer.
 *
 * Without an IOMMU any address would work, and even with one the rest of a mapped page
 * does. So the DMA API's tracepoints keep a record of the device's mappings, and each
 * access is held against that first.
 */
#include <linux/dma-direct.h>
#include <linux/highmem.h>
#include <linux/interval_tree_generic.h>
#include <linux/iommu.h>
#include <linux/slab.h>
#include <trace/events/dma.h>
#include "dma.h"
#include "rules.h"

/* For mappings that are made while memory is short. */
#define RESERVED_RECORDS 4096

struct mapping {
	struct rb_node node;
	u64 first;
	u64 last;
	u64 subtree_last;
	enum dma_data_direction dir;
};

#define MAPPING_FIRST(mapping) ((mapping)->first)
#define MAPPING_LAST(mapping) ((mapping)->last)

INTERVAL_TREE_DEFINE(struct mapping, node, u64, subtree_last, MAPPING_FIRST, MAPPING_LAST,
		     static, mappings)

/* Returns a mapping that holds @addr, and allows @dir. */
static struct mapping *find_mapping(struct model_dma *dma, u64 addr, enum dma_data_direction dir)
{
	struct mapping *mapping = mappings_iter_first(&dma->mappings, addr, addr);

	while (mapping && mapping->dir != dir && mapping->dir != DMA_BIDIRECTIONAL)
		mapping = mappings_iter_next(mapping, addr, addr);
	return mapping;
}

static bool is_mapped(struct model_dma *dma, u64 addr, size_t len, enum dma_data_direction dir)
{
	u64 end = addr + len;
	struct mapping *mapping;

	guard(spinlock_irqsave)(&dma->lock);
	while (addr < end && (mapping = find_mapping(dma, addr, dir)))
		addr = mapping->last + 1;
	return addr >= end || dma->incomplete;
}

static void record(struct model_dma *dma, u64 addr, size_t len, enum dma_data_direction dir)
{
	struct mapping *mapping = mempool_alloc(&dma->records, GFP_ATOMIC);

	lockdep_assert_held(&dma->lock);
	if (!mapping) {
		pr_notice_once("rdma_model: out of memory; mappings are no longer checked\n");
		dma->incomplete = true;
		return;
	}
	*mapping = (struct mapping){ .first = addr, .last = addr + len - 1, .dir = dir };
	mappings_insert(mapping, &dma->mappings);
}

static void erase(struct model_dma *dma, struct mapping *mapping)
{
	mappings_remove(mapping, &dma->mappings);
	mempool_free(mapping, &dma->records);
}

static void forget(struct model_dma *dma, u64 addr, size_t len, enum dma_data_direction dir)
{
	struct mapping *mapping = mappings_iter_first(&dma->mappings, addr, addr);

	lockdep_assert_held(&dma->lock);
	while (mapping && (mapping->first != addr || mapping->last != addr + len - 1 ||
			   mapping->dir != dir))
		mapping = mappings_iter_next(mapping, addr, addr);
	if (mapping)
		erase(dma, mapping);
	else if (!dma->incomplete)
		model_violation("unmap", "no mapping has %zu bytes at %#llx in direction %d",
				len, addr, dir);
}

static u64 begin_check(struct model_dma *dma, unsigned long *irq_flags) __acquires(&dma->lock)
{
	spin_lock_irqsave(&dma->lock, *irq_flags);
	return ktime_get_ns();
}

static void end_check(struct model_dma *dma, unsigned long irq_flags, u64 start)
	__releases(&dma->lock)
{
	dma->check_ns += ktime_get_ns() - start;
	spin_unlock_irqrestore(&dma->lock, irq_flags);
}

/* Takes the lock, and counts the time that it is held. */
DEFINE_LOCK_GUARD_1(dma_check, struct model_dma, _T->start = begin_check(_T->lock, &_T->flags),
		    end_check(_T->lock, _T->flags, _T->start), unsigned long flags; u64 start)

static void on_map_page(void *context, struct device *device, phys_addr_t phys, dma_addr_t addr,
			size_t len, enum dma_data_direction dir, unsigned long attrs)
{
	struct model_dma *dma = context;

	if (device != dma->device || addr == DMA_MAPPING_ERROR)
		return;
	guard(dma_check)(dma);
	dma->map_calls++;
	if (len)
		record(dma, addr, len, dir);
	else
		model_violation("empty-mapping", "at %#llx", addr);
}

static void on_unmap_page(void *context, struct device *device, dma_addr_t addr, size_t len,
			  enum dma_data_direction dir, unsigned long attrs)
{
	struct model_dma *dma = context;

	if (device != dma->device || !len)
		return;
	guard(dma_check)(dma);
	forget(dma, addr, len, dir);
}

static void on_map_sg(void *context, struct device *device, struct scatterlist *sgl, int nents,
		      int mapped, enum dma_data_direction dir, unsigned long attrs)
{
	struct model_dma *dma = context;
	struct scatterlist *sg;
	int i;

	if (device != dma->device)
		return;
	guard(dma_check)(dma);
	dma->map_calls++;
	for_each_sg(sgl, sg, mapped, i)
		record(dma, sg_dma_address(sg), sg_dma_len(sg), dir);
}

/* An IOMMU leaves the entries that it merged away with a length of 0. */
static void on_unmap_sg(void *context, struct device *device, struct scatterlist *sgl, int nents,
			enum dma_data_direction dir, unsigned long attrs)
{
	struct model_dma *dma = context;
	struct scatterlist *sg;
	int i;

	if (device != dma->device)
		return;
	guard(dma_check)(dma);
	for_each_sg(sgl, sg, nents, i)
		if (sg_dma_len(sg))
			forget(dma, sg_dma_address(sg), sg_dma_len(sg), dir);
}

static void on_sync(void *context, struct device *device, dma_addr_t addr, size_t len,
		    enum dma_data_direction dir)
{
	struct model_dma *dma = context;

	if (device == dma->device && !is_mapped(dma, addr, len, dir))
		model_violation("sync", "%zu bytes at %#llx are not mapped for direction %d",
				len, addr, dir);
}

/* These tracepoints are not exported, so only their names lead to them. */
static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} probes[] = {
	{ "dma_map_page", on_map_page },
	{ "dma_unmap_page", on_unmap_page },
	{ "dma_map_sg", on_map_sg },
	{ "dma_unmap_sg", on_unmap_sg },
	{ "dma_sync_single_for_cpu", on_sync },
	{ "dma_sync_single_for_device", on_sync },
};

static void find_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	for (int i = 0; i < ARRAY_SIZE(probes); i++)
		if (!strcmp(tracepoint->name, probes[i].name))
			probes[i].tracepoint = tracepoint;
}

static void unregister_probes(struct model_dma *dma, int count)
{
	while (count--)
		tracepoint_probe_unregister(probes[count].tracepoint, probes[count].function, dma);
	tracepoint_synchronize_unregister();
}

static int register_probes(struct model_dma *dma)
{
	int ret;

	check_trace_callback_type_dma_map_page(on_map_page);
	check_trace_callback_type_dma_unmap_page(on_unmap_page);
	check_trace_callback_type_dma_map_sg(on_map_sg);
	check_trace_callback_type_dma_unmap_sg(on_unmap_sg);
	check_trace_callback_type_dma_sync_single_for_cpu(on_sync);

	for_each_kernel_tracepoint(find_tracepoint, NULL);
	for (int i = 0; i < ARRAY_SIZE(probes); i++) {
		ret = -ENOENT;
		if (probes[i].tracepoint)
			ret = tracepoint_probe_register(probes[i].tracepoint, probes[i].function,
							dma);
		if (ret) {
			unregister_probes(dma, i);
			return ret;
		}
	}
	return 0;
}

int model_dma_init(struct model_dma *dma, struct device *device)
{
	int ret;

	spin_lock_init(&dma->lock);
	if (!device)
		return 0;
	dma->device = device;
	dma->domain = iommu_get_domain_for_dev(device);
	if (dma->domain && !iommu_is_dma_domain(dma->domain))
		dma->domain = NULL;
	ret = mempool_init_kmalloc_pool(&dma->records, RESERVED_RECORDS, sizeof(struct mapping));
	if (ret)
		return ret;
	ret = register_probes(dma);
	if (ret)
		mempool_exit(&dma->records);
	return ret;
}

/* Once the driver has let go of a device, its IOMMU domain may be freed. */
void model_dma_destroy(struct model_dma *dma)
{
	struct mapping *mapping;
	unsigned int left = 0;

	if (!dma->device)
		return;
	unregister_probes(dma, ARRAY_SIZE(probes));
	for (; (mapping = mappings_iter_first(&dma->mappings, 0, U64_MAX)); left++)
		erase(dma, mapping);
	if (left)
		model_violation("mapping-leak", "%u mappings outlive the device", left);
	mempool_exit(&dma->records);
}

static void copy(void *memory, void *buf, u32 len, enum dma_data_direction dir)
{
	if (dir == DMA_TO_DEVICE)
		memcpy(buf, memory, len);
	else
		memcpy(memory, buf, len);
}

static bool copy_in_page(struct model_dma *dma, u64 addr, void *buf, u32 len,
			 enum dma_data_direction dir)
{
	phys_addr_t phys = dma->domain ? iommu_iova_to_phys(dma->domain, addr) :
					 dma_to_phys(dma->device, addr);
	void *page;

	if (!phys || !pfn_valid(PHYS_PFN(phys)))
		return false;
	page = kmap_local_pfn(PHYS_PFN(phys));
	copy(page + offset_in_page(phys), buf, len, dir);
	kunmap_local(page);
	return true;
}

bool model_dma_copy(struct model_dma *dma, u64 addr, void *buf, u32 len,
		    enum dma_data_direction dir)
{
	bool ok;

	if (!dma->device) {
		copy((void *)(uintptr_t)addr, buf, len, dir);
		return true;
	}
	ok = is_mapped(dma, addr, len, dir);
	for (u32 done = 0, part; ok && done < len; done += part) {
		part = min_t(u32, len - done, PAGE_SIZE - offset_in_page(addr + done));
		ok = copy_in_page(dma, addr + done, buf + done, part, dir);
	}
	if (!ok)
		model_violation("dma", "%u bytes at %#llx are not mapped for the device to %s",
				len, addr, dir == DMA_TO_DEVICE ? "read" : "write");
	return ok;
}
