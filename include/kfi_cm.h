/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Connection management. */
#ifndef _KFI_CM_H
#define _KFI_CM_H

#include <kfi_endpoint.h>

/**
 * DOC: Connections
 *
 * A listener reports each request as %KFI_CONNREQ. The consumer opens an
 * endpoint with that event's info and accepts, or rejects the info's handle.
 *
 * Each side gets exactly one connect event: %KFI_CONNECTED, or an error entry
 * such as %ECONNREFUSED, %ETIMEDOUT or %EHOSTUNREACH. A completion may be seen
 * before %KFI_CONNECTED is, and posts work from then. On iWARP the active
 * side must send first.
 *
 * When an established connection stops, for whatever reason, its queues are drained
 * first: an operation that failed completes with its cause, and the others are flushed
 * with %ECANCELED. Then DMA has stopped, and each side gets one %KFI_SHUTDOWN.
 *
 * Connection data (the private data of rdma_cm) of up to %KFI_OPT_CM_DATA_SIZE bytes
 * arrives intact, perhaps padded. What the transport cannot carry is refused, never
 * truncated.
 */

/**
 * kfi_listen() - start to take connection requests
 * @pep: a listener
 *
 * Requests beyond the backlog (see kfi_control()) are refused.
 *
 * Context: Process context. May sleep.
 * Return: 0, -KFI_ENOEQ, -EADDRINUSE, -EADDRNOTAVAIL or -KFI_EOPBADSTATE.
 */
int kfi_listen(struct kfid_pep *pep);

/**
 * kfi_connect() - start to connect, enabling the endpoint if need be
 * @ep: an endpoint
 * @addr: the listener's socket address; NULL for the info's dest_addr
 * @param: connection data for the peer, or NULL
 * @len: its length
 *
 * Context: Process context. May sleep.
 * Return: 0, and a connect event will follow; -EMSGSIZE for too much data;
 * -EDESTADDRREQ, -EAFNOSUPPORT or -EINVAL for a missing or bad address;
 * -ENETUNREACH if the domain's NIC does not lead there; -EALREADY, -EISCONN or
 * -KFI_EOPBADSTATE in the wrong state; or an error as from kfi_enable().
 */
int kfi_connect(struct kfid_ep *ep, const void *addr, const void *param,
		size_t len);

/**
 * kfi_accept() - accept a request, enabling the endpoint if need be
 * @ep: an endpoint opened with the request's info
 * @param: connection data for the peer, or NULL
 * @len: its length
 *
 * Context: Process context. May sleep.
 * Return: as kfi_connect(), or -ECONNRESET if the peer has given up.
 */
int kfi_accept(struct kfid_ep *ep, const void *param, size_t len);

/**
 * kfi_reject() - refuse a request
 * @pep: a listener
 * @handle: from the request's info
 * @param: connection data for the peer, or NULL
 * @len: its length
 *
 * The peer gets %ECONNREFUSED, with @param as the entry's err_data.
 *
 * Context: Process context. May sleep.
 * Return: 0, -EMSGSIZE for too much data, or -EINVAL if the request has been
 * answered.
 */
int kfi_reject(struct kfid_pep *pep, kfid_t handle, const void *param,
	       size_t len);

/**
 * kfi_shutdown() - start to disconnect
 * @ep: an endpoint
 * @flags: 0
 *
 * An endpoint that is still connecting gets an error event with %ECONNABORTED.
 *
 * Context: Any context.
 * Return: 0, also if it has stopped already; -ENOTCONN if it never began to connect, or
 * -KFI_EBADFLAGS.
 */
int kfi_shutdown(struct kfid_ep *ep, u64 flags);

/**
 * kfi_setname() - choose the local address, before listening or connecting
 * @fid: an endpoint or listener
 * @addr: a socket address
 * @len: its length
 *
 * Context: Process context. May sleep.
 * Return: 0, -KFI_EOPBADSTATE or -EINVAL.
 */
int kfi_setname(kfid_t fid, const void *addr, size_t len);

/**
 * kfi_getname() - get the local address, with the port that was picked
 * @fid: an endpoint or listener
 * @addr: takes as much of the socket address as fits
 * @len: the size of @addr; set to the address's length
 *
 * Context: Process context. May sleep.
 * Return: 0, -KFI_ETOOSMALL, or -EADDRNOTAVAIL if it has none yet.
 */
int kfi_getname(kfid_t fid, void *addr, size_t *len);

/**
 * kfi_getpeer() - get the peer's address
 * @ep: an endpoint
 * @addr: takes as much of the socket address as fits
 * @len: the size of @addr; set to the address's length
 *
 * Context: Process context. May sleep.
 * Return: 0, -KFI_ETOOSMALL, or -ENOTCONN if it has no peer.
 */
int kfi_getpeer(struct kfid_ep *ep, void *addr, size_t *len);

#endif /* _KFI_CM_H */
