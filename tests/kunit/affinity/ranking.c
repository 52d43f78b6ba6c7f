// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The order of NICs and CPUs, on machines that QEMU cannot make. */
#include <kfi_kunit.h>
#include <linux/prandom.h>
#include <linux/topology.h>
#include "device/ranking.h"

#define REMOTE_NODE	21
#define UNKNOWN		KFI_DISTANCE_UNKNOWN

#define ON_PCI(node_, domain, root, ...) {				\
	.node = node_, .pci_domain = domain, .root_bus = root,		\
	.depth = COUNT_ARGS(__VA_ARGS__), .path = { __VA_ARGS__ },	\
}

static const struct kfi_location gpu = ON_PCI(0, 0, 0x40, 0x4000, 0x4100, 0x4200, 0x4300);
static const struct kfi_location lost_gpu = ON_PCI(NUMA_NO_NODE, 0, 0x40, 0x4000, 0x4100);
static const struct kfi_location node0 = { .node = 0 };
static const struct kfi_location nowhere = { .node = NUMA_NO_NODE };

static const struct distance_row {
	const char *name;
	const struct kfi_location *peer;
	struct kfi_location nic;
	u32 distance;
} distances[] = {
	{ "itself", &gpu, ON_PCI(0, 0, 0x40, 0x4000, 0x4100, 0x4200, 0x4300), 0 },
	{ "same card", &gpu, ON_PCI(0, 0, 0x40, 0x4000, 0x4100, 0x4200, 0x4301), 2 },
	{ "same switch", &gpu, ON_PCI(0, 0, 0x40, 0x4000, 0x4100, 0x4208, 0x4400), 4 },
	{ "same host bridge", &gpu, ON_PCI(0, 0, 0x40, 0x4008, 0x4500), 6 },
	{ "other host bridge", &gpu, ON_PCI(0, 0, 0x60, 0x6000, 0x6100), 106 },
	{ "same path in another domain", &gpu, ON_PCI(0, 1, 0x40, 0x4000, 0x4100), 106 },
	{ "other node", &gpu, ON_PCI(1, 0, 0x80, 0x8000, 0x8100), 1156 },
	{ "not on PCI, same node", &gpu, { .node = 0 }, 104 },
	{ "unknown NIC", &gpu, { .node = NUMA_NO_NODE }, UNKNOWN },
	{ "other host bridge, no node", &gpu, ON_PCI(NUMA_NO_NODE, 0, 0, 0x10), UNKNOWN },
	{ "same host bridge, no nodes", &lost_gpu, ON_PCI(NUMA_NO_NODE, 0, 0x40, 0x4008), 3 },
	{ "peer is the NIC's node", &node0, ON_PCI(0, 0, 0x40, 0x4008, 0x4500), 0 },
	{ "peer is another node", &node0, ON_PCI(1, 0, 0x80, 0x8000, 0x8100), 1050 },
	{ "unknown peer", &nowhere, ON_PCI(0, 0, 0x40, 0x4008, 0x4500), UNKNOWN },
};

KUNIT_ARRAY_PARAM_DESC(distances, distances, name);

static void distance_follows_the_tree(struct kunit *test)
{
	const struct distance_row *row = test->param_value;

	KUNIT_EXPECT_EQ(test, kfi_distance(row->peer, &row->nic, REMOTE_NODE), row->distance);
}

static void penalties_outweigh_the_deepest_tree(struct kunit *test)
{
	struct kfi_location peer = { .depth = KFI_PCI_DEPTH_MAX }, deep = peer, deep_across = peer;
	const struct kfi_location across = ON_PCI(0, 0, 0x60, 0x6000);
	const struct kfi_location remote = ON_PCI(1, 0, 0x80, 0x8000);
	const unsigned int nearest_node = LOCAL_DISTANCE + 1;

	deep.path[0] = 8;
	deep_across.root_bus = 0x60;
	KUNIT_EXPECT_LT(test, kfi_distance(&peer, &deep, 0), kfi_distance(&peer, &across, 0));
	KUNIT_EXPECT_LT(test, kfi_distance(&peer, &deep_across, 0),
			kfi_distance(&peer, &remote, nearest_node));
}

/* Best first. */
static const struct nic_row {
	u32 distance;
	u8 width;
	u8 generation;
	u32 load;
} ranked_nics[] = {
	{ 4, 1, 1, 900 },
	{ 6, 16, 5, 900 },
	{ 6, 16, 4, 0 },
	{ 6, 16, 3, 0 },
	{ 6, 8, 5, 0 },
	{ 6, 8, 4, 1 },
	{ 6, 16, 2, 2 },
	{ 6, 8, 4, 3 },
	{ 6, 1, 1, 900 },
	{ 6, 0, 0, 0 },
	{ 1156, 16, 6, 0 },
	{ UNKNOWN, 16, 6, 0 },
	{ UNKNOWN, 0, 0, 0 },
	{ UNKNOWN, 0, 0, 1 },
};

static struct kfi_rank rank_of(const struct nic_row *row)
{
	const struct kfi_location nic = { .width = row->width, .generation = row->generation };

	return (struct kfi_rank){ row->distance, kfi_bandwidth(&nic), row->load };
}

static void nics_rank_by_distance_then_bandwidth_then_load(struct kunit *test)
{
	size_t i, j;

	for (i = 0; i < ARRAY_SIZE(ranked_nics); i++) {
		for (j = 0; j < ARRAY_SIZE(ranked_nics); j++) {
			struct kfi_rank a = rank_of(&ranked_nics[i]), b = rank_of(&ranked_nics[j]);

			KUNIT_EXPECT_EQ_MSG(test, kfi_rank_worse(&a, &b), i > j, "rows %zu and %zu",
					    i, j);
		}
	}
}

static const struct cpu_row {
	const char *name;
	unsigned long online;
	unsigned long near;
	const char *cpus;
} cpu_rows[] = {
	{ "near ones first", 0x3f, 0x38, "34501234" },
	{ "a node without CPUs", 0x0f, 0, "01230123" },
	{ "a node whose CPUs are offline", 0x03, 0x0c, "01010101" },
	{ "gaps", 0xa5, 0x86, "27052705" },
	{ "one CPU", 0x10, 0x01, "44444444" },
};

KUNIT_ARRAY_PARAM_DESC(cpu_rows, cpu_rows, name);

static void queues_take_cpus_in_turn(struct kunit *test)
{
	const struct cpu_row *row = test->param_value;
	char cpus[9] = {};
	unsigned int n;

	for (n = 0; n < sizeof(cpus) - 1; n++)
		cpus[n] = '0' + kfi_nth_cpu(&row->online, &row->near, 8, n);
	KUNIT_EXPECT_STREQ(test, cpus, row->cpus);
}

static void any_run_of_queues_takes_each_online_cpu_once(struct kunit *test)
{
	enum { CPUS = 130 };
	DECLARE_BITMAP(online, CPUS);
	DECLARE_BITMAP(near, CPUS);
	DECLARE_BITMAP(seen, CPUS);
	unsigned int round, first, n;
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (round = 0; round < 20; round++) {
		prandom_bytes_state(&random, online, sizeof(online));
		prandom_bytes_state(&random, near, sizeof(near));
		first = prandom_u32_state(&random) >> 1;
		bitmap_zero(seen, CPUS);
		for (n = 0; n < bitmap_weight(online, CPUS); n++)
			__set_bit(kfi_nth_cpu(online, near, CPUS, first + n), seen);
		KUNIT_ASSERT_TRUE_MSG(test, bitmap_equal(seen, online, CPUS), "round %u", round);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(distance_follows_the_tree, distances_gen_params),
	KUNIT_CASE(penalties_outweigh_the_deepest_tree),
	KUNIT_CASE(nics_rank_by_distance_then_bandwidth_then_load),
	KUNIT_CASE_PARAM(queues_take_cpus_in_turn, cpu_rows_gen_params),
	KUNIT_CASE(any_run_of_queues_takes_each_online_cpu_once),
	{}
};

static struct kunit_suite suite = { .name = "kfi_ranking", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("Tests of kfi's choice of NICs and CPUs");
MODULE_LICENSE("Dual BSD/GPL");
