// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What strict mode says of DMA mappings, and when it is silent. */

#include <linux/prandom.h>
#include "rig.h"

static u64 map(struct rig *rig, u32 offset, u32 len, enum dma_data_direction dir)
{
	u64 addr;

	KUNIT_ASSERT_EQ(rig->test, 0,
			kverbs_map_page(rig->pd, rig->pages, offset, len, dir, &addr));
	return addr;
}

static void dma_addresses_are_no_pointers(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	u64 first = rig_map(rig, 5, PAGE_SIZE - 5, DMA_TO_DEVICE).addr;

	KUNIT_EXPECT_FALSE(test, virt_addr_valid((void *)(uintptr_t)first));
	KUNIT_EXPECT_EQ(test, 5, offset_in_page(first));
	KUNIT_EXPECT_EQ(test, first + PAGE_SIZE - 5,
			rig_map(rig, PAGE_SIZE, 1, DMA_TO_DEVICE).addr);
	KUNIT_EXPECT_TRUE(test, kverbs_needs_sync(rig->pd, first));
}

static void nothing_is_checked_when_off(struct kunit *test)
{
	struct rig *rig = rig_open(test);

	rig_turn_strict(false);
	KUNIT_EXPECT_EQ(test, (uintptr_t)rig->bytes, map(rig, 0, 8, DMA_TO_DEVICE));
	kverbs_unmap_page(rig->pd, 0, 9, DMA_FROM_DEVICE, 0);
	KUNIT_EXPECT_NULL(test, kverbs_ledger_alloc(rig->pd->device, RIG_SLOTS));
	rig_turn_strict(true);
}

static void mapping_needs_bytes_and_a_direction(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	u64 addr;

	KUNIT_EXPECT_EQ(test, -EINVAL,
			kverbs_map_page(rig->pd, rig->pages, 0, 0, DMA_TO_DEVICE, &addr));
	EXPECT_REPORT(test, "mapping of 0 bytes");
	KUNIT_EXPECT_EQ(test, -EINVAL, kverbs_map_page(rig->pd, rig->pages, 0, 1, DMA_NONE, &addr));
	EXPECT_REPORT(test, "in no direction");
}

static void unmap_must_match_its_map(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	u64 addr = map(rig, 0, 100, DMA_BIDIRECTIONAL);

	kverbs_unmap_page(rig->pd, addr, 99, DMA_BIDIRECTIONAL, 0);
	EXPECT_REPORT(test, "matches no mapping");
	kverbs_unmap_page(rig->pd, addr + 1, 99, DMA_BIDIRECTIONAL, 0);
	EXPECT_REPORT(test, "matches no mapping");
	kverbs_unmap_page(rig->pd, addr, 100, DMA_TO_DEVICE, 0);
	EXPECT_REPORT(test, "matches no mapping");
	kverbs_unmap_page(rig->pd, addr, 100, DMA_BIDIRECTIONAL, 0);
	EXPECT_NO_REPORT(test);
	kverbs_unmap_page(rig->pd, addr, 100, DMA_BIDIRECTIONAL, 0);
	EXPECT_REPORT(test, "matches no mapping");
}

static void mappings_belong_to_their_domain(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	u64 addr = rig_map(rig, 0, 100, DMA_TO_DEVICE).addr;
	struct ib_pd *other = ib_alloc_pd(rig->pd->device, 0);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, other);
	kverbs_sync_for_device(other, addr, 100, DMA_TO_DEVICE);
	EXPECT_REPORT(test, "not mapped");
	kverbs_unmap_page(other, addr, 100, DMA_TO_DEVICE, 0);
	EXPECT_REPORT(test, "matches no mapping");
	kverbs_strict_pd_done(other);
	EXPECT_NO_REPORT(test);
	ib_dealloc_pd(other);
}

static void mappings_must_not_outlive_their_domain(struct kunit *test)
{
	struct rig *rig = rig_open(test);

	map(rig, 0, 100, DMA_TO_DEVICE);
	map(rig, 0, 100, DMA_TO_DEVICE);
	kverbs_unmap_page(rig->pd, map(rig, 0, 100, DMA_TO_DEVICE), 100, DMA_TO_DEVICE, 0);
	kverbs_strict_pd_done(rig->pd);
	EXPECT_REPORT(test, "2 mappings of 200 bytes outlive");
}

static void sync_stays_inside_a_mapping(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	u64 in = rig_map(rig, 100, 100, DMA_FROM_DEVICE).addr;
	u64 both = rig_map(rig, 300, 100, DMA_BIDIRECTIONAL).addr;

	kverbs_sync_for_cpu(rig->pd, in, 100, DMA_FROM_DEVICE);
	kverbs_sync_for_device(rig->pd, in + 99, 1, DMA_FROM_DEVICE);
	kverbs_sync_for_device(rig->pd, both, 100, DMA_TO_DEVICE);
	EXPECT_NO_REPORT(test);
	kverbs_sync_for_cpu(rig->pd, in, 101, DMA_FROM_DEVICE);
	EXPECT_REPORT(test, "sync of 101 bytes");
	kverbs_sync_for_cpu(rig->pd, in - 1, 2, DMA_FROM_DEVICE);
	EXPECT_REPORT(test, "sync of 2 bytes");
	kverbs_sync_for_device(rig->pd, in, 100, DMA_TO_DEVICE);
	EXPECT_REPORT(test, "not mapped to the device");
}

static void region_entries_must_be_mapped(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	u64 addr = rig_map(rig, 8, 2 * PAGE_SIZE - 8, DMA_TO_DEVICE).addr;
	struct ib_mr *mr = rig->mrs[0];
	struct scatterlist sgl[2];

	sg_init_table(sgl, 2);
	sg_dma_address(&sgl[0]) = addr;
	sg_dma_len(&sgl[0]) = PAGE_SIZE - 8;
	sg_dma_address(&sgl[1]) = addr + PAGE_SIZE - 8;
	sg_dma_len(&sgl[1]) = PAGE_SIZE + 1;
	KUNIT_EXPECT_EQ(test, -EINVAL, kverbs_map_mr_sg(mr, sgl, 2, DMA_TO_DEVICE));
	EXPECT_REPORT(test, "region entry");

	sg_dma_len(&sgl[1]) = PAGE_SIZE;
	KUNIT_EXPECT_EQ(test, -EINVAL, kverbs_map_mr_sg(mr, sgl, 2, DMA_BIDIRECTIONAL));
	EXPECT_REPORT(test, "not mapped both ways");

	KUNIT_EXPECT_EQ(test, 2, kverbs_map_mr_sg(mr, sgl, 2, DMA_TO_DEVICE));
	KUNIT_EXPECT_EQ(test, addr, mr->iova);
	KUNIT_EXPECT_EQ(test, addr, sg_dma_address(&sgl[0]));
}

/* Overlapping mappings come and go; a count for each byte says which are covered. */
static void agrees_with_a_simple_model(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	u64 base = rig_map(rig, 0, 1, DMA_FROM_DEVICE).addr;
	struct { u8 offset, len; } live[24] = {};
	struct rnd_state rnd;
	u8 covers[128] = {};
	int round, i;

	prandom_seed_state(&rnd, 1);
	for (round = 0; round < 2000; round++) {
		typeof(*live) *slot = &live[prandom_u32_state(&rnd) % ARRAY_SIZE(live)];
		u8 offset = prandom_u32_state(&rnd) % 112, len = prandom_u32_state(&rnd) % 16 + 1;

		kverbs_sync_for_device(rig->pd, base + offset, len, DMA_TO_DEVICE);
		EXPECT_REPORT(test, memchr(covers + offset, 0, len) ? "not mapped" : NULL);

		if (slot->len)
			kverbs_unmap_page(rig->pd, base + slot->offset, slot->len,
					  DMA_TO_DEVICE, 0);
		for (i = 0; i < slot->len; i++)
			covers[slot->offset + i]--;
		slot->offset = offset;
		slot->len = len;
		map(rig, offset, len, DMA_TO_DEVICE);
		for (i = 0; i < len; i++)
			covers[offset + i]++;
	}
	for (i = 0; i < ARRAY_SIZE(live); i++)
		kverbs_unmap_page(rig->pd, base + live[i].offset, live[i].len, DMA_TO_DEVICE, 0);
}

static struct kunit_case mapping_cases[] = {
	KUNIT_CASE_PARAM(dma_addresses_are_no_pointers, rig_devices),
	KUNIT_CASE_PARAM(nothing_is_checked_when_off, rig_devices),
	KUNIT_CASE_PARAM(mapping_needs_bytes_and_a_direction, rig_devices),
	KUNIT_CASE_PARAM(unmap_must_match_its_map, rig_devices),
	KUNIT_CASE_PARAM(mappings_belong_to_their_domain, rig_devices),
	KUNIT_CASE_PARAM(mappings_must_not_outlive_their_domain, rig_devices),
	KUNIT_CASE_PARAM(sync_stays_inside_a_mapping, rig_devices),
	KUNIT_CASE_PARAM(region_entries_must_be_mapped, rig_devices),
	KUNIT_CASE_PARAM(agrees_with_a_simple_model, rig_devices),
	{}
};

static struct kunit_suite mapping_suite = {
	.name = "kfi_strict_mappings",
	.test_cases = mapping_cases,
};

kunit_test_suite(mapping_suite);
