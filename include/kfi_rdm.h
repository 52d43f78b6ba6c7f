/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Extension: the settings and the state of reliable datagram endpoints. */
#ifndef _KFI_RDM_H
#define _KFI_RDM_H

#include <kfi_endpoint.h>

struct key;

/**
 * enum kfi_rdm_option - options of a reliable datagram endpoint
 * @KFI_OPT_RDM_TIMEOUT: milliseconds for which a transmit may make no progress
 *	before it fails; at least 100
 * @KFI_OPT_RDM_MAX_PEERS: the most peers that are connected at one time
 * @KFI_OPT_RDM_ACCESS: a &struct kfi_rdm_access, which is copied. It cannot be read.
 * @KFI_OPT_RDM_IDLE_TIMEOUT: milliseconds after which an unused connection closes; 0 for never
 *
 * Those that are numbers are a ``size_t``. Their level is %KFI_OPT_ENDPOINT, and their defaults
 * are parameters of kfi_rdm. Set them before kfi_enable(), on the endpoint and not on a context.
 */
enum kfi_rdm_option {
	KFI_OPT_RDM_TIMEOUT = 0x200,
	KFI_OPT_RDM_MAX_PEERS,
	KFI_OPT_RDM_ACCESS,
	KFI_OPT_RDM_IDLE_TIMEOUT,
};

/**
 * struct kfi_rdm_access - whom an endpoint talks to
 * @key: NULL, or the name of the key that it connects with. It then admits only peers that
 *	prove some key of @keyring, from any source port.
 * @keyring: NULL for the machine's; see kfi_auth.h
 * @tls: with @key: connect with TLS, and admit only peers that do
 * @allow: NULL, or the addresses and subnets of its peers, separated by commas
 *
 * It replaces the three parameters of the same names. kfi_setopt() gives -ENOKEY if the key
 * is not loaded, -ENOPROTOOPT for TLS on a fabric without it, -E2BIG for more than 64
 * subnets, or -EINVAL.
 */
struct kfi_rdm_access {
	const char *key;
	struct key *keyring;
	bool tls;
	const char *allow;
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
