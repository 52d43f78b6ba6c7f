/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Extension: the settings and the state of reliable datagram endpoints. */
#ifndef _KFI_RDM_H
#define _KFI_RDM_H

#include <kfi_endpoint.h>

/**
 * enum kfi_rdm_option - ``size_t`` options of a reliable datagram endpoint
 * @KFI_OPT_RDM_TIMEOUT: milliseconds for which a transmit may make no progress
 *	before it fails; at least 100
 * @KFI_OPT_RDM_MAX_PEERS: the most peers that are connected at one time
 *
 * Their level is %KFI_OPT_ENDPOINT, and their defaults are parameters of
 * kfi_rdm. Set them before kfi_enable(), on the endpoint and not on a context.
 */
enum kfi_rdm_option {
	KFI_OPT_RDM_TIMEOUT = 0x200,
	KFI_OPT_RDM_MAX_PEERS,
};

/**
 * struct kfi_rdm_status - an endpoint, with all its contexts
 * @connections: connections that are established now
 * @connects: connections that were ever established
 * @early_messages: unexpected messages that are queued now
 * @early_bytes: the memory that they take
 * @copies: transfers above the eager limit that were copied instead of using RDMA
 * @copied_bytes: their bytes
 */
struct kfi_rdm_status {
	u32 connections;
	u64 connects;
	u32 early_messages;
	size_t early_bytes;
	u64 copies;
	u64 copied_bytes;
};

/**
 * kfi_rdm_query() - describe a reliable datagram endpoint
 * @ep: an enabled endpoint, or one of its contexts
 * @status: the result
 *
 * Context: Any context.
 * Return: 0, -KFI_EOPBADSTATE, or -ENOSYS on a connection.
 */
int kfi_rdm_query(struct kfid_ep *ep, struct kfi_rdm_status *status);

#endif /* _KFI_RDM_H */
