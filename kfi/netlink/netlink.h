/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The generic netlink family, and the reports that it serves. */
#ifndef _KFI_NETLINK_NETLINK_H
#define _KFI_NETLINK_NETLINK_H

#include "netlink/record.h"

struct kfi_affinity;
struct kfi_ep_priv;
struct net;

int kfi_netlink_init(void);
void kfi_netlink_exit(void);

/* Each adds the records of one command. @nics is from kfi_nics_collect(). */
void kfi_report_providers(struct kfi_report *report);
void kfi_report_devices(struct kfi_report *report, struct net *net, struct list_head *nics);
void kfi_report_addresses(struct kfi_report *report, struct list_head *nics);
void kfi_report_hw_counters(struct kfi_report *report, struct list_head *nics);

/* Of the peer device @only, or with NULL of all that were used. Reorders @nics. */
void kfi_report_peers(struct kfi_report *report, struct net *net, struct list_head *nics,
		      const struct kfi_affinity *only);

/* The caller holds kfi_registry_lock. */
void kfi_record_connection(struct kfi_record *record, struct kfi_ep_priv *ep);

#endif /* _KFI_NETLINK_NETLINK_H */
