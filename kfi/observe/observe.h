/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the rest of kfi.ko asks of topology, accounting and the operator's settings. */
#ifndef _KFI_OBSERVE_H
#define _KFI_OBSERVE_H

#include <linux/socket.h>
#include <linux/types.h>

struct kfi_affinity;
struct kfi_device;
struct kfi_domain;

int kfi_observe_init(void);
void kfi_observe_exit(void);

/* Whether the operator's list admits a local address. May sleep. */
bool kfi_address_allowed(const struct sockaddr_storage *local);

/*
 * Sorts a list of struct kfi_source, best first and otherwise as it was. @near
 * may be NULL. Process context, with no lock held.
 */
void kfi_rank_sources(struct list_head *sources, const struct kfi_affinity *near);

/*
 * Sets domain->counters from its device, fabric and affinity, or returns
 * -ENOMEM. Process context, with no lock held.
 */
int kfi_account_attach(struct kfi_domain *domain);

/* At the last put of a device. */
void kfi_accounts_free(struct kfi_device *device);

#endif /* _KFI_OBSERVE_H */
