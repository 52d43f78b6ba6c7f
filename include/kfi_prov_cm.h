/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Connection management, for KFI_EP_MSG devices. Part of the provider API. */
#ifndef _KFI_PROV_CM_H
#define _KFI_PROV_CM_H

#include <kfi_prov_addr.h>
#include <kfi_prov_ep.h>

/* No provider carries more connection data than this. */
#define KFI_CM_DATA_MAX 256

/**
 * struct kfi_pep - a listener
 * @net: its network namespace
 * @local: its address; the listen operation fills in an ephemeral port
 * @tos: the type of service for its connections, or -1
 * @device: The listen operation may set this to the device that has @local, with a
 *	reference that the core drops. The listener is then lost with that device.
 */
struct kfi_pep {
	struct net *net;
	struct sockaddr_storage local;
	int tos;
	struct kfi_device *device;
};

/**
 * struct kfi_pep_ops - operations of a listener; all are required, and may sleep
 * @size: The size of the provider's structure.
 * @listen: Listen on @pep->local, and return 0 or an errno. It may be called again
 *	after an error, or after @stop.
 * @stop: Undo a successful @listen. No kfi_pep_request() or kfi_pep_lost() may follow.
 * @reject: Refuse and release a request given to kfi_pep_request().
 */
struct kfi_pep_ops {
	size_t size;
	int (*listen)(struct kfi_pep *pep);
	void (*stop)(struct kfi_pep *pep);
	void (*reject)(void *request, const void *data, size_t len);
};

/**
 * struct kfi_request_attr - a connection request, as it arrived
 * @device: the NIC that it came to
 * @local: the address that it came to
 * @peer: the address that it came from
 * @data: its connection data
 * @len: their length
 * @request: the provider's own handle, for the accept or reject operation
 */
struct kfi_request_attr {
	struct kfi_device *device;
	const struct sockaddr_storage *local;
	const struct sockaddr_storage *peer;
	const void *data;
	size_t len;
	void *request;
};

/**
 * kfi_pep_request() - offer a connection request to the consumer
 * @pep: a listener
 * @attr: the request
 *
 * Context: Process context. May sleep.
 * Return: 0, and an accept or reject operation will follow, perhaps on another thread
 * before this returns. Otherwise an errno, and the provider refuses the request.
 */
int kfi_pep_request(struct kfi_pep *pep, const struct kfi_request_attr *attr);

/**
 * kfi_pep_lost() - report that a listener hears no more requests
 * @pep: a listener
 * @err: %ENODEV if its device has gone, or %EADDRNOTAVAIL if its address has moved
 * @prov_errno: the provider's own code
 *
 * The core stops it on a worker, listens again if that may help, and tells the consumer.
 *
 * Context: Any context.
 */
void kfi_pep_lost(struct kfi_pep *pep, int err, int prov_errno);

/**
 * kfi_ep_bind_source() - bind a connecting endpoint, to a reserved port if asked
 * @ep: the endpoint
 * @bind: binds to @ep->local and begins to connect. If the port is taken, it
 *	undoes what it did and returns -EADDRINUSE.
 *
 * With %KFI_OPT_RESERVED_PORT this sets each reserved port in @ep->local in turn,
 * until @bind takes one. A provider that learns only later that the port was
 * taken calls this again, and the search goes on.
 *
 * Context: Process context. May sleep. Calls for one endpoint must not overlap.
 * Return: the result of @bind, or -EADDRINUSE when no port is left.
 */
int kfi_ep_bind_source(struct kfi_ep *ep, int (*bind)(struct kfi_ep *ep));

/**
 * kfi_ep_check_source() - check that a connecting endpoint's address is on its device
 * @ep: the endpoint
 *
 * Context: Process context. May sleep.
 * Return: 0, -ENETUNREACH if another device has it, or -EADDRNOTAVAIL if none does.
 */
int kfi_ep_check_source(struct kfi_ep *ep);

/**
 * kfi_ep_agree_read_depths() - lower an endpoint's read depths to those of its peer
 * @ep: a connecting endpoint
 * @peer_out: the reads that the peer issues at once
 * @peer_in: the reads that it serves at once
 *
 * Context: Any context.
 */
static inline void kfi_ep_agree_read_depths(struct kfi_ep *ep, size_t peer_out, size_t peer_in)
{
	WRITE_ONCE(ep->options.read_depth_out, min(ep->options.read_depth_out, peer_in));
	WRITE_ONCE(ep->options.read_depth_in, min(ep->options.read_depth_in, peer_out));
}

/**
 * kfi_ep_progress() - report a step of connecting, if the consumer asked
 * @ep: a connecting endpoint
 * @event: %KFI_ADDR_RESOLVED or %KFI_ROUTE_RESOLVED
 *
 * Context: Any context.
 */
void kfi_ep_progress(struct kfi_ep *ep, u32 event);

/**
 * kfi_ep_connected() - report that a connection is established
 * @ep: a connecting endpoint, whose send queue now takes operations
 * @data: the peer's connection data
 * @len: its length
 *
 * Does nothing if the endpoint has failed meanwhile.
 *
 * Context: Any context.
 */
void kfi_ep_connected(struct kfi_ep *ep, const void *data, size_t len);

#endif /* _KFI_PROV_CM_H */
