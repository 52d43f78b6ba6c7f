/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The PCI locations and NUMA nodes of NICs and peer devices. */
#ifndef _KFI_DEVICE_LOCATION_H
#define _KFI_DEVICE_LOCATION_H

#include "device/ranking.h"

struct device;
struct kfi_affinity;
struct kfi_device;
struct net_device;
struct pci_dev;

/* The PCI function that @dev is or hangs from, or NULL. Takes no reference. */
struct pci_dev *kfi_pci_function(struct device *dev);

/* The NUMA node of @dev or its nearest ancestor that has one. */
int kfi_device_node(struct device *dev);

/* As node_online(), for any number. */
bool kfi_is_online_node(int node);

/* These two may sleep. @near and @netdev may be NULL. */
void kfi_locate_peer(struct kfi_location *location, const struct kfi_affinity *near);
void kfi_locate_nic(struct kfi_location *location, struct kfi_device *device,
		    struct net_device *netdev);

struct kfi_rank kfi_rank_of(struct kfi_device *device, const struct kfi_location *nic,
			    const struct kfi_location *peer);

#endif /* _KFI_DEVICE_LOCATION_H */
