/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The local addresses that traffic could leave from, and their NICs. */
#ifndef _KFI_DEVICE_SOURCE_H
#define _KFI_DEVICE_SOURCE_H

#include <kfi_prov.h>
#include "device/route.h"

struct kfi_source {
	struct list_head link;
	struct kfi_device *device;
	struct net_device *netdev;
	struct sockaddr_storage addr;
	u8 prefix_len;
	/* Set by kfi_keep_reaching(). */
	enum kfi_egress egress;
};

int kfi_list_addresses(struct net *net, struct list_head *sources);
void kfi_find_devices(struct net *net, struct kfi_provider *provider, struct list_head *sources);
int kfi_local_sources(struct net *net, struct kfi_provider *provider, struct list_head *sources);
void kfi_drop_source(struct kfi_source *source);
void kfi_free_sources(struct list_head *sources);
int kfi_keep_reaching(struct net *net, const struct sockaddr_storage *dest,
		      struct list_head *sources);
void kfi_keep_usable(struct list_head *sources);
int kfi_choose_source(struct kfi_domain *domain, const struct sockaddr_storage *dest,
		      struct sockaddr_storage *local);

#endif /* _KFI_DEVICE_SOURCE_H */
