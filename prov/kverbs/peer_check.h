/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The check of the address that a connection request states. */
#ifndef _KVERBS_PEER_CHECK_H
#define _KVERBS_PEER_CHECK_H

#include <rdma/rdma_cm.h>

int kverbs_check_peer_address(struct rdma_route *route);

#endif /* _KVERBS_PEER_CHECK_H */
