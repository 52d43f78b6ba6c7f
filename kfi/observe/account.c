// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Accounts outlive their domains, so that totals never fall while a NIC exists. */
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "../core.h"
#include "account.h"
#include "observe.h"

static void free_account(struct kfi_account *account)
{
	free_percpu(account->counters);
	kfree(account);
}

static void set_peer(struct kfi_account *account, const struct kfi_affinity *peer)
{
	account->peer = *peer;
	kfi_affinity_format(peer, account->name);
}

/* Returns the account that is like @spare, or adds @spare if there are fewer than @limit. */
static struct kfi_account *find_or_add(struct kfi_device *device, struct kfi_account *spare,
				       unsigned int limit)
{
	struct kfi_account *account;
	unsigned int count = 0;

	list_for_each_entry(account, &device->accounts, link) {
		if (account->net != spare->net)
			continue;
		if (!strcmp(account->name, spare->name))
			return account;
		count++;
	}
	if (count >= limit)
		return NULL;
	list_add_tail(&spare->link, &device->accounts);
	return spare;
}

int kfi_account_attach(struct kfi_domain *domain)
{
	static const struct kfi_affinity unknown = { .flags = KFI_NEAR_UNKNOWN };
	/* Allocated beforehand, as nothing under the lock may start I/O. */
	struct kfi_account *account, *spare = kzalloc(sizeof(*spare), GFP_KERNEL);

	if (!spare)
		return -ENOMEM;
	spare->counters = alloc_percpu(struct kfi_counters);
	if (!spare->counters) {
		kfree(spare);
		return -ENOMEM;
	}
	spare->net = domain->fabric->net;
	set_peer(spare, &domain->affinity);

	mutex_lock(&kfi_registry_lock);
	account = find_or_add(domain->device, spare, KFI_ACCOUNTS_MAX);
	if (!account) {
		set_peer(spare, &unknown);
		account = find_or_add(domain->device, spare, UINT_MAX);
	}
	mutex_unlock(&kfi_registry_lock);

	domain->counters = account->counters;
	if (account != spare)
		free_account(spare);
	return 0;
}

static void add_counts(u64 *sum, const u64 *counts, unsigned int kinds)
{
	while (kinds--)
		sum[kinds] += READ_ONCE(counts[kinds]);
}

static bool matches(const struct kfi_account *account, struct net *net, const char *peer)
{
	return account->net == net && (!peer || !strcmp(account->name, peer));
}

bool kfi_account_exists(struct kfi_device *device, struct net *net, const char *peer)
{
	struct kfi_account *account;

	lockdep_assert_held(&kfi_registry_lock);
	list_for_each_entry(account, &device->accounts, link)
		if (matches(account, net, peer))
			return true;
	return false;
}

void kfi_accounts_sum(struct kfi_device *device, struct net *net, const char *peer,
		      struct kfi_counters *sum)
{
	const struct kfi_counters *part;
	struct kfi_account *account;
	unsigned int cpu;

	lockdep_assert_held(&kfi_registry_lock);
	memset(sum, 0, sizeof(*sum));
	list_for_each_entry(account, &device->accounts, link) {
		if (!matches(account, net, peer))
			continue;
		for_each_possible_cpu(cpu) {
			part = per_cpu_ptr(account->counters, cpu);
			add_counts(sum->ops, part->ops, KFI_TRAFFIC_KINDS);
			add_counts(sum->bytes, part->bytes, KFI_TRAFFIC_KINDS);
			add_counts(sum->faults, part->faults, KFI_FAULT_KINDS);
		}
	}
}

/* Of one namespace, or with NULL of all. */
static void free_accounts(struct kfi_device *device, struct net *net)
{
	struct kfi_account *account, *next;

	list_for_each_entry_safe(account, next, &device->accounts, link) {
		if (net && account->net != net)
			continue;
		list_del(&account->link);
		free_account(account);
	}
}

void kfi_accounts_free(struct kfi_device *device)
{
	free_accounts(device, NULL);
}

/* An open fabric holds its namespace, so no domain counts on these any more. */
static void forget_namespace(struct net *net)
{
	struct kfi_device *device;

	mutex_lock(&kfi_registry_lock);
	list_for_each_entry(device, &kfi_devices, link)
		free_accounts(device, net);
	mutex_unlock(&kfi_registry_lock);
}

static struct pernet_operations namespace_ops = {
	.exit = forget_namespace,
};

int kfi_accounts_init(void)
{
	return register_pernet_subsys(&namespace_ops);
}

void kfi_accounts_exit(void)
{
	unregister_pernet_subsys(&namespace_ops);
}
