// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Accounts outlive their domains, so that totals never fall while a NIC exists. */
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "../core.h"
#include "account.h"
#include "observe.h"

/* Returns NULL for want of memory, or if there are @limit accounts and this is not one. */
static struct kfi_account *get_account(struct kfi_device *device, struct net *net,
				       const struct kfi_affinity *peer, unsigned int limit)
{
	char name[KFI_AFFINITY_TEXT_MAX];
	struct kfi_account *account;
	unsigned int count = 0;

	kfi_affinity_format(peer, name);
	list_for_each_entry(account, &device->accounts, link) {
		if (account->net != net)
			continue;
		if (!strcmp(account->name, name))
			return account;
		count++;
	}
	if (count >= limit)
		return NULL;

	account = kzalloc(sizeof(*account), GFP_KERNEL);
	if (!account)
		return NULL;
	account->counters = alloc_percpu(struct kfi_counters);
	if (!account->counters) {
		kfree(account);
		return NULL;
	}
	account->net = net;
	account->peer = *peer;
	strscpy(account->name, name, sizeof(account->name));
	list_add_tail(&account->link, &device->accounts);
	return account;
}

int kfi_account_attach(struct kfi_domain *domain)
{
	static const struct kfi_affinity unknown = { .flags = KFI_NEAR_UNKNOWN };
	struct net *net = domain->fabric->net;
	struct kfi_account *account;

	lockdep_assert_held(&kfi_registry_lock);
	account = get_account(domain->device, net, &domain->affinity, KFI_ACCOUNTS_MAX) ?:
		  get_account(domain->device, net, &unknown, UINT_MAX);
	if (!account)
		return -ENOMEM;
	domain->counters = account->counters;
	return 0;
}

static void add_counts(u64 *sum, const u64 *counts, unsigned int kinds)
{
	while (kinds--)
		sum[kinds] += READ_ONCE(counts[kinds]);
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
		if (account->net != net || (peer && strcmp(account->name, peer)))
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
		free_percpu(account->counters);
		kfree(account);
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
