/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Counters for each NIC, network namespace and peer device. */
#ifndef _KFI_DEVICE_ACCOUNT_H
#define _KFI_DEVICE_ACCOUNT_H

#include <kfi_affinity.h>
#include <kfi_prov_device.h>
#include "device/counters.h"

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

/* Returns the counters for a new domain, or NULL. Process context, with no lock held. */
struct kfi_counters __percpu *kfi_account_open(struct kfi_device *device, struct net *net,
					       const struct kfi_affinity *peer);

/* Frees the accounts of one namespace, or with NULL of all. */
void kfi_accounts_free(struct kfi_device *device, struct net *net);

/* Whether a domain was ever opened for @peer. The caller holds kfi_registry_lock. */
bool kfi_account_exists(struct kfi_device *device, struct net *net, const char *peer);

/* Sums the account named @peer, or all with NULL. The caller holds kfi_registry_lock. */
void kfi_accounts_sum(struct kfi_device *device, struct net *net, const char *peer,
		      struct kfi_counters *sum);

#endif /* _KFI_DEVICE_ACCOUNT_H */
