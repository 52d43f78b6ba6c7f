// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/list_sort.h>
#include <linux/slab.h>

#include "device/location.h"
#include "device/rank.h"
#include "device/source.h"

struct ranked {
	struct list_head link;
	struct kfi_source *source;
	struct kfi_rank rank;
};

static int compare_ranks(void *unused, const struct list_head *a, const struct list_head *b)
{
	return kfi_rank_worse(&list_entry(a, struct ranked, link)->rank,
			      &list_entry(b, struct ranked, link)->rank);
}

void kfi_rank_sources(struct list_head *sources, const struct kfi_affinity *near)
{
	struct ranked *entry, *next, *previous = NULL;
	struct kfi_source *source;
	struct kfi_location peer, nic;
	LIST_HEAD(order);

	kfi_locate_peer(&peer, near);
	list_for_each_entry(source, sources, link) {
		entry = kmalloc(sizeof(*entry), GFP_KERNEL | __GFP_NOFAIL);
		entry->source = source;
		/* An interface's addresses keep their order even if its load is changing. */
		if (previous && previous->source->device == source->device &&
		    previous->source->netdev == source->netdev) {
			entry->rank = previous->rank;
		} else {
			kfi_locate_nic(&nic, source->device, source->netdev);
			entry->rank = kfi_rank_of(source->device, &nic, &peer);
		}
		/* TCP leaves the routing table's choice for a nearer NIC, not for an idler one. */
		if (source->egress == KFI_EGRESS_IF_BOUND &&
		    source->device->protocol == KFI_PROTO_SOCK_TCP)
			entry->rank.load = U32_MAX;
		list_add_tail(&entry->link, &order);
		previous = entry;
	}
	list_sort(NULL, &order, compare_ranks);
	list_for_each_entry_safe(entry, next, &order, link) {
		list_move_tail(&entry->source->link, sources);
		kfree(entry);
	}
}
