/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the routing table says of a source address. */
#ifndef _KFI_DEVICE_ROUTE_H
#define _KFI_DEVICE_ROUTE_H

#include <linux/netdevice.h>

/* Whether traffic from an address leaves by the interface that has the address. */
enum kfi_egress {
	KFI_EGRESS_ROUTED,
	/* Only if bound to it: its route is as specific, but the table prefers another. */
	KFI_EGRESS_IF_BOUND,
	KFI_EGRESS_ELSEWHERE,
};

enum kfi_egress kfi_route_egress(struct net_device *netdev, const struct sockaddr_storage *source,
				 const struct sockaddr_storage *dest);

#endif /* _KFI_DEVICE_ROUTE_H */
