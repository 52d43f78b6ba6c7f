// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Accounts outlive their domains, so that totals never fall while a NIC exists. */
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "device/account.h"
#include "device/device.h"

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

/* Returns the account that is like @fresh, or adds @fresh if there are fewer than @limit. */
static struct kfi_account *find_or_add(struct kfi_device *device, struct kfi_account *fresh,
				       unsigned int limit)
{
	struct kfi_account *account;
	unsigned int count = 0;

	list_for_each_entry(account, &kfi_device_priv(device)->accounts, link) {
		if (account->net != fresh->net)
			continue;
		if (!strcmp(account->name, fresh->name))
			return account;
		count++;
	}
	if (count >= limit)
		return NULL;
	list_add_tail(&fresh->link, &kfi_device_priv(device)->accounts);
	return fresh;
}

struct kfi_counters __percpu *kfi_account_open(struct kfi_device *device, struct net *net,
					       const struct kfi_affinity *peer)
{
	static const struct kfi_affinity unknown = { .flags = KFI_NEAR_UNKNOWN };
	/* Allocated beforehand, as nothing under the lock may start I/O. */
	struct kfi_account *account, *fresh = kzalloc(sizeof(*fresh), GFP_KERNEL);

	if (!fresh)
		return NULL;
	fresh->counters = alloc_percpu(struct kfi_counters);
	if (!fresh->counters) {
		kfree(fresh);
		return NULL;
	}
	fresh->net = net;
	set_peer(fresh, peer);

	mutex_lock(&kfi_registry_lock);
	account = find_or_add(device, fresh, KFI_ACCOUNTS_MAX);
	if (!account) {
		set_peer(fresh, &unknown);
		account = find_or_add(device, fresh, UINT_MAX);
	}
	mutex_unlock(&kfi_registry_lock);

	if (account != fresh)
		free_account(fresh);
	return account->counters;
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
	list_for_each_entry(account, &kfi_device_priv(device)->accounts, link)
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
	list_for_each_entry(account, &kfi_device_priv(device)->accounts, link) {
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

void kfi_accounts_free(struct kfi_device *device, struct net *net)
{
	struct kfi_account *account, *next;

	list_for_each_entry_safe(account, next, &kfi_device_priv(device)->accounts, link) {
		if (net && account->net != net)
			continue;
		list_del(&account->link);
		free_account(account);
	}
}

/* An open fabric holds its namespace, so no domain counts on these any more. */
static void forget_namespace(struct net *net)
{
	struct kfi_device_priv *priv;

	mutex_lock(&kfi_registry_lock);
	list_for_each_entry(priv, &kfi_devices, link)
		kfi_accounts_free(&priv->base, net);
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
