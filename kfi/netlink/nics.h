/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The NICs that a network namespace sees, and whether each can be used. */
#ifndef _KFI_NETLINK_NICS_H
#define _KFI_NETLINK_NICS_H

#include <linux/list.h>

#include "device/ranking.h"

struct kfi_record;
struct kfi_source;
struct net;

/* From worst to best. */
enum kfi_usability {
	KFI_UNSUPPORTED,
	KFI_NO_ADDRESS,
	KFI_LINK_DOWN,
	KFI_NOT_IN_LIST,
	KFI_USABLE,
};

/**
 * struct kfi_nic - a device, for the length of one report
 * @link: in the list from kfi_nics_collect()
 * @device: held, and its provider's module pinned
 * @sources: its addresses, as struct kfi_source
 * @netdev: the interface of the first of them, or NULL
 * @link_up: a port is active
 * @usability: that of its best address
 * @location: where it is
 * @position: its index in the registry, which breaks ties
 * @rank: for the peer device that is being reported
 * @used: that peer device has an account on it
 */
struct kfi_nic {
	struct list_head link;
	struct kfi_device *device;
	struct list_head sources;
	struct net_device *netdev;
	bool link_up;
	enum kfi_usability usability;
	struct kfi_location location;
	unsigned int position;
	struct kfi_rank rank;
	bool used;
};

/* Process context, no lock held. Call kfi_nics_free() even after an error. */
int kfi_nics_collect(struct net *net, struct list_head *nics);
void kfi_nics_free(struct list_head *nics);

/* Adds PROVIDER and DEVICE. */
void kfi_record_device(struct kfi_record *record, const struct kfi_device *device);

/* Adds those, and STATE, REASON, INTERFACE, PCI and NODE. */
void kfi_record_nic(struct kfi_record *record, const struct kfi_nic *nic);

/* Adds PROVIDER, DEVICE, STATE, INTERFACE and LOCAL. */
void kfi_record_source(struct kfi_record *record, const struct kfi_nic *nic,
		       const struct kfi_source *source);

#endif /* _KFI_NETLINK_NICS_H */
