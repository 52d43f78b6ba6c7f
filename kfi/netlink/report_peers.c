// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The records of peer devices: each one's NICs in order, with the bytes that took them. */
#include <linux/list_sort.h>
#include <linux/slab.h>

#include "device/account.h"
#include "device/device.h"
#include "device/location.h"
#include "netlink/netlink.h"
#include "netlink/nics.h"

struct peer {
	struct list_head link;
	struct kfi_affinity affinity;
	char name[KFI_AFFINITY_TEXT_MAX];
};

/* Keeps @peers sorted by name, and free of repeats. */
static int add_peer(struct list_head *peers, const struct kfi_account *account)
{
	struct peer *peer, *after;

	list_for_each_entry(after, peers, link) {
		int order = strcmp(account->name, after->name);

		if (!order)
			return 0;
		if (order < 0)
			break;
	}
	peer = kmalloc(sizeof(*peer), GFP_KERNEL);
	if (!peer)
		return -ENOMEM;
	peer->affinity = account->peer;
	strscpy(peer->name, account->name, sizeof(peer->name));
	list_add_tail(&peer->link, &after->link);
	return 0;
}

static int collect_peers(struct list_head *peers, struct net *net, struct list_head *nics)
{
	struct kfi_account *account;
	struct kfi_nic *nic;
	int err = 0;

	mutex_lock(&kfi_registry_lock);
	list_for_each_entry(nic, nics, link)
		list_for_each_entry(account, &kfi_device_priv(nic->device)->accounts, link)
			if (!err && account->net == net)
				err = add_peer(peers, account);
	mutex_unlock(&kfi_registry_lock);
	return err;
}

/* As kfi_getinfo() does: provider by provider, and best first within each. */
static int compare_nics(void *unused, const struct list_head *first, const struct list_head *second)
{
	const struct kfi_nic *a = list_entry(first, struct kfi_nic, link);
	const struct kfi_nic *b = list_entry(second, struct kfi_nic, link);
	const struct kfi_provider *of_a = a->device->provider, *of_b = b->device->provider;

	if (of_a != of_b)
		return of_a->rank != of_b->rank ? of_a->rank > of_b->rank :
						  strcmp(of_a->name, of_b->name);
	return kfi_rank_worse(&a->rank, &b->rank) ||
	       (!kfi_rank_worse(&b->rank, &a->rank) && a->position > b->position);
}

/* Another provider's NIC is no alternative, and an unknown distance proves nothing. */
static bool has_nearer(const struct kfi_nic *nic, struct list_head *nics)
{
	const struct kfi_nic *other;

	if (nic->rank.distance == KFI_DISTANCE_UNKNOWN)
		return false;
	list_for_each_entry(other, nics, link)
		if (other->device->provider == nic->device->provider &&
		    other->rank.distance < nic->rank.distance)
			return true;
	return false;
}

static bool is_provider_used(const struct kfi_provider *provider, struct list_head *nics)
{
	const struct kfi_nic *nic;

	list_for_each_entry(nic, nics, link)
		if (nic->used && nic->device->provider == provider)
			return true;
	return false;
}

/* A host of containers has hundreds of interfaces with neither an address nor a PCI location. */
static bool is_candidate(const struct kfi_nic *nic)
{
	return nic->used || nic->location.depth || !list_empty(&nic->sources);
}

static void record_traffic(struct kfi_record *record, const struct kfi_counters *sum, bool far)
{
	u64 sent = sum->bytes[KFI_TRAFFIC_SEND] + sum->bytes[KFI_TRAFFIC_WRITE] +
		   sum->bytes[KFI_TRAFFIC_ATOMIC] + sum->bytes[KFI_TRAFFIC_REMOTE_READ];
	u64 received = sum->bytes[KFI_TRAFFIC_RECV] + sum->bytes[KFI_TRAFFIC_READ] +
		       sum->bytes[KFI_TRAFFIC_REMOTE_WRITE];

	kfi_record_u64(record, KFI_A_BYTES_SENT, sent);
	kfi_record_u64(record, KFI_A_BYTES_RECEIVED, received);
	kfi_record_bool(record, KFI_A_BYPASSED, far && (sent || received));
}

static void report_peer(struct kfi_report *report, struct net *net, struct list_head *nics,
			const struct kfi_affinity *peer, bool every_provider)
{
	struct kfi_record *record = &report->record;
	char name[KFI_AFFINITY_TEXT_MAX];
	struct kfi_counters sum;
	struct kfi_location location;
	struct kfi_nic *nic;

	kfi_affinity_format(peer, name);
	kfi_locate_peer(&location, peer);
	mutex_lock(&kfi_registry_lock);
	list_for_each_entry(nic, nics, link) {
		nic->rank = kfi_rank_of(nic->device, &nic->location, &location);
		nic->used = kfi_account_exists(nic->device, net, name);
	}
	mutex_unlock(&kfi_registry_lock);
	list_sort(NULL, nics, compare_nics);

	list_for_each_entry(nic, nics, link) {
		if (!is_candidate(nic) ||
		    !(every_provider || is_provider_used(nic->device->provider, nics)))
			continue;
		mutex_lock(&kfi_registry_lock);
		kfi_accounts_sum(nic->device, net, name, &sum);
		mutex_unlock(&kfi_registry_lock);

		kfi_record_text(record, KFI_A_PEER, name);
		kfi_record_nic(record, nic);
		if (nic->rank.distance != KFI_DISTANCE_UNKNOWN)
			kfi_record_u32(record, KFI_A_DISTANCE, nic->rank.distance);
		if (nic->rank.bandwidth)
			kfi_record_u32(record, KFI_A_BANDWIDTH, nic->rank.bandwidth);
		record_traffic(record, &sum, has_nearer(nic, nics));
		kfi_report_next(report);
	}
}

void kfi_report_peers(struct kfi_report *report, struct net *net, struct list_head *nics,
		      const struct kfi_affinity *only)
{
	struct peer *peer, *next;
	LIST_HEAD(peers);

	if (only) {
		report_peer(report, net, nics, only, true);
		return;
	}
	report->record.err = collect_peers(&peers, net, nics);
	list_for_each_entry_safe(peer, next, &peers, link) {
		report_peer(report, net, nics, &peer->affinity, false);
		kfree(peer);
	}
}
