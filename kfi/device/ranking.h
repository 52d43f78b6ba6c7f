/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The order of NICs and of CPUs. Pure logic, so that tables can test it. */
#ifndef _KFI_DEVICE_RANKING_H
#define _KFI_DEVICE_RANKING_H

#include <linux/bitmap.h>
#include <linux/limits.h>
#include <linux/numa.h>
#include <linux/types.h>

#define KFI_PCI_DEPTH_MAX	24
#define KFI_DISTANCE_UNKNOWN	U32_MAX

/* More than any number of hops. */
#define KFI_HOST_BRIDGE_PENALTY	100
/* For each unit of the firmware's node distance, which is above 10 and usually 20. */
#define KFI_NODE_PENALTY	50

/**
 * struct kfi_location - where a device is
 * @node: its NUMA node, or NUMA_NO_NODE
 * @pci_domain: its PCI domain
 * @root_bus: the bus below its host bridge
 * @depth: the length of @path; 0 if it is not known to be on PCI
 * @path: the functions from the root bus down to the device, as bus << 8 | devfn
 * @width: the lanes of its PCIe link, or 0
 * @generation: the generation at which that link runs, or 0
 */
struct kfi_location {
	int node;
	u32 pci_domain;
	u8 root_bus;
	u8 depth;
	u16 path[KFI_PCI_DEPTH_MAX];
	u8 width;
	u8 generation;
};

/**
 * struct kfi_rank - what NICs are ordered by, most important first
 * @distance: from the peer device
 * @bandwidth: link width times generation; 0 if unknown
 * @load: domains and connections
 */
struct kfi_rank {
	u32 distance;
	u32 bandwidth;
	u32 load;
};

static inline bool kfi_share_host_bridge(const struct kfi_location *a, const struct kfi_location *b)
{
	return a->depth && b->depth && a->pci_domain == b->pci_domain && a->root_bus == b->root_bus;
}

static inline u32 kfi_pci_distance(const struct kfi_location *a, const struct kfi_location *b)
{
	unsigned int shared = 0;

	if (!kfi_share_host_bridge(a, b))
		return a->depth + b->depth + KFI_HOST_BRIDGE_PENALTY;
	while (shared < a->depth && shared < b->depth && a->path[shared] == b->path[shared])
		shared++;
	return a->depth + b->depth - 2 * shared;
}

/* @node_distance counts only if both nodes are known, and differ. */
static inline u32 kfi_distance(const struct kfi_location *peer, const struct kfi_location *nic,
			       unsigned int node_distance)
{
	bool nodes_known = peer->node != NUMA_NO_NODE && nic->node != NUMA_NO_NODE;
	u32 distance;

	/* Another host bridge may be in any node. */
	if (!nodes_known && !kfi_share_host_bridge(peer, nic))
		return KFI_DISTANCE_UNKNOWN;
	/* All the NICs of a node are equally near its memory. */
	distance = peer->depth ? kfi_pci_distance(peer, nic) : 0;
	if (nodes_known && peer->node != nic->node)
		distance += KFI_NODE_PENALTY * node_distance;
	return distance;
}

static inline u32 kfi_bandwidth(const struct kfi_location *nic)
{
	return nic->width * nic->generation;
}

static inline bool kfi_rank_worse(const struct kfi_rank *a, const struct kfi_rank *b)
{
	if (a->distance != b->distance)
		return a->distance > b->distance;
	if (a->bandwidth != b->bandwidth)
		return a->bandwidth < b->bandwidth;
	return a->load > b->load;
}

/*
 * The @n-th of the CPUs in @online, round and round, with those that are also in
 * @near first. Both masks may change meanwhile; the result is then some CPU that
 * was online.
 */
static inline unsigned int kfi_nth_cpu(const unsigned long *online, const unsigned long *near,
				       unsigned int cpus, unsigned int n)
{
	unsigned int cpu;

	n %= bitmap_weight(online, cpus) ?: 1;
	for_each_set_bit(cpu, online, cpus)
		if (test_bit(cpu, near) && !n--)
			return cpu;
	for_each_set_bit(cpu, online, cpus)
		if (!test_bit(cpu, near) && !n--)
			return cpu;
	return find_first_bit(online, cpus);
}

#endif /* _KFI_DEVICE_RANKING_H */
