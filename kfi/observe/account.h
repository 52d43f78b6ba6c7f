/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Counters for each NIC, network namespace and peer device. */
#ifndef _KFI_OBSERVE_ACCOUNT_H
#define _KFI_OBSERVE_ACCOUNT_H

#include <kfi_affinity.h>
#include <kfi_prov.h>

/* For one NIC and namespace. Further peer devices are counted as "unknown". */
#define KFI_ACCOUNTS_MAX 256

/**
 * struct kfi_account - the counters of the domains that share a peer device
 * @link: in the device's accounts, under kfi_registry_lock
 * @net: their namespace, with which the account goes
 * @peer: their peer device
 * @name: that as text, which identifies it
 * @counters: the counts since the first of them was opened
 */
struct kfi_account {
	struct list_head link;
	struct net *net;
	struct kfi_affinity peer;
	char name[KFI_AFFINITY_TEXT_MAX];
	struct kfi_counters __percpu *counters;
};

int kfi_accounts_init(void);
void kfi_accounts_exit(void);

/* Whether a domain was ever opened for @peer. The caller holds kfi_registry_lock. */
bool kfi_account_exists(struct kfi_device *device, struct net *net, const char *peer);

/* Sums the account named @peer, or all with NULL. The caller holds kfi_registry_lock. */
void kfi_accounts_sum(struct kfi_device *device, struct net *net, const char *peer,
		      struct kfi_counters *sum);

#endif /* _KFI_OBSERVE_ACCOUNT_H */
