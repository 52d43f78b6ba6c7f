/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Extension: resolving, connection settings, further events, and addresses as text. */
#ifndef _KFI_CM_EXT_H
#define _KFI_CM_EXT_H

#include <linux/in6.h>
#include <linux/inet.h>
#include <linux/socket.h>
#include <kfi_cm.h>

struct net;

/* The longest reason from kfi_getinfo_net(), with its terminator. */
#define KFI_WHY_MAX 160

/**
 * kfi_getinfo_net() - as kfi_getinfo(), in any network namespace, and saying why not
 * @net: the namespace, on which the caller holds a reference
 * @version: as for kfi_getinfo(), like the next five
 * @node: the peer's address, or NULL
 * @service: the peer's port, or NULL
 * @flags: any of %KFI_SOURCE, %KFI_PROV_ATTR_ONLY and %KFI_NUMERICHOST
 * @hints: what the results must offer, or NULL
 * @info: set to the results
 * @why: NULL, or %KFI_WHY_MAX bytes. On failure it is set to a line for the operator.
 *
 * Context: Process context. May sleep.
 * Return: as kfi_getinfo(), but in place of -ENODATA the cause, from the provider that came
 * furthest: -EPROTONOSUPPORT (no such provider), -EAFNOSUPPORT, -ENETUNREACH (no route),
 * -EADDRNOTAVAIL (no such source, or not allowed), -ENETDOWN, -ENODEV (the provider has no
 * device there) or -EOPNOTSUPP (the device cannot meet a hint).
 */
int kfi_getinfo_net(struct net *net, u32 version, const char *node, const char *service, u64 flags,
		    const struct kfi_info *hints, struct kfi_info **info, char *why);

/**
 * kfi_fabric_net() - as kfi_fabric(), in any network namespace
 * @net: the namespace, which the fabric holds until it is closed
 * @attr: from an info
 * @fabric: set to the fabric
 * @context: stored in its fid
 *
 * Context: Process context. May sleep.
 * Return: as kfi_fabric().
 */
int kfi_fabric_net(struct net *net, const struct kfi_fabric_attr *attr,
		   struct kfid_fabric **fabric, void *context);

/* A traffic class that is a whole type of service; see kfi_tc_tos_set(). */
#define KFI_TC_TOS 0x400

/**
 * kfi_tc_tos_set() - make a traffic class of an IP type of service
 * @tos: a DSCP code point, and below it the two ECN bits. TCP sets those itself.
 *
 * Context: Any context.
 * Return: a value for a tclass member.
 */
static inline u32 kfi_tc_tos_set(u8 tos)
{
	return KFI_TC_TOS | tos;
}

/**
 * enum kfi_ext_option - further ``size_t`` options of level %KFI_OPT_ENDPOINT
 * @KFI_OPT_CONNECT_TIMEOUT: milliseconds from kfi_connect() or kfi_accept() to
 *	the connect event, which is %ETIMEDOUT after them. Default 8000.
 * @KFI_OPT_READ_DEPTH_OUT: the initiator depth: RDMA reads on the wire at once.
 *	It must not exceed the peer's @KFI_OPT_READ_DEPTH_IN. Default: the
 *	device's limit, at most 16; kfi_accept() lowers it to what the request
 *	offers.
 * @KFI_OPT_READ_DEPTH_IN: the responder resources: RDMA reads served at once. Default:
 *	the device's limit, at most 16.
 * @KFI_OPT_RNR_RETRY: how often the peer retries a send that finds no receive
 *	posted here: 0 to 6, or 7 (the default) for ever. iWARP never retries.
 * @KFI_OPT_RESOLVE_EVENTS: 1 asks for %KFI_ADDR_RESOLVED and
 *	%KFI_ROUTE_RESOLVED.
 * @KFI_OPT_LOCAL_REGIONS: the endpoint's internal MRs, for buffers which it
 *	must register itself: on iWARP one for each gap-free part of a read in
 *	progress, and anywhere one for an operation whose vmalloc buffer has
 *	more pages than the queue has segments. When all are in use such an
 *	operation gives -EAGAIN; with too few, -EMSGSIZE. At most 1024; set
 *	before kfi_enable(). Default 4, on iWARP 8 or the segment limit.
 * @KFI_OPT_RESERVED_PORT: 1 makes kfi_connect() use a free source port from 665
 *	to 1023, in place of any in the source address. Binding such a port takes
 *	privilege, so the peer can tell the kernel from an ordinary user. If all
 *	are taken, the call or its connect event gives %EADDRINUSE.
 * @KFI_OPT_LOCAL_REGION_PAGES: the most pages in an internal MR, of which
 *	each costs about 40 bytes. Set before kfi_enable(). Default and limit: the
 *	device's mr_pages.
 * @KFI_OPT_RETRY_COUNT: how often a packet that is not acknowledged is sent again before
 *	the connection fails with %ETIMEDOUT: 0 to 7, by default 6. On InfiniBand and
 *	RoCE the side that connects sets it for both. To rxe, 7 means for ever.
 * @KFI_OPT_ACK_TIMEOUT: how long each try waits, as InfiniBand gives it: 4.096 us times
 *	2 to this power, from 1 to 31. The default, 0, leaves it to the provider. tcp
 *	keeps its own pace, and gives up after the time of all tries. iWARP has neither
 *	option.
 *
 * All are set before kfi_connect() or kfi_accept().
 */
enum kfi_ext_option {
	KFI_OPT_CONNECT_TIMEOUT = 0x100,
	KFI_OPT_READ_DEPTH_OUT,
	KFI_OPT_READ_DEPTH_IN,
	KFI_OPT_RNR_RETRY,
	KFI_OPT_RESOLVE_EVENTS,
	KFI_OPT_LOCAL_REGIONS,
	KFI_OPT_RESERVED_PORT,
	KFI_OPT_LOCAL_REGION_PAGES,
	KFI_OPT_RETRY_COUNT,
	KFI_OPT_ACK_TIMEOUT,
};

/**
 * enum kfi_ext_event - further events, each a &struct kfi_eq_cm_entry
 * @KFI_ADDR_RESOLVED: the peer's link address is known
 * @KFI_ROUTE_RESOLVED: a path to the peer is known
 *
 * Asynchronous errors come as error entries, with the endpoint or listener as their fid:
 *
 * * %ENODEV: the device was removed.
 * * %EADDRNOTAVAIL: the local address moved to another device. A connection
 *   fails. A listener binds to the address again; if it cannot, it gets %ENODEV.
 * * %ENETDOWN: the port went down. The connection lives while the transport
 *   still retries.
 * * %EACCES, %EPROTO, %EIO: the device failed the connection for an access
 *   violation, an invalid request, or a fatal error of its own.
 *
 * On a connection that fails, %KFI_SHUTDOWN follows the error.
 */
enum kfi_ext_event {
	KFI_ADDR_RESOLVED = 0x100,
	KFI_ROUTE_RESOLVED,
};

/**
 * kfi_drain() - stop an endpoint, and wait until all its operations have completed
 * @ep: an endpoint, or a context of a scalable one, in any state
 *
 * As ``rdma_disconnect()`` with ``ib_drain_qp()``. On return the device has let go of
 * every buffer, and each handler that the last entries made due has run and returned.
 * Later posts give -ENOTCONN. It does not wait for the peer.
 *
 * Context: Process context. May sleep.
 * Return: 0, or -EINVAL for a shared receive context or a scalable endpoint.
 */
int kfi_drain(struct kfid_ep *ep);

/**
 * kfi_shutdown_cause() - ask why a connection stopped
 * @ep: an endpoint
 *
 * Context: Any context.
 * Return: 0 while it has not; -ESHUTDOWN after kfi_shutdown(), -ECONNRESET if
 * the peer disconnected, or the first failure, such as -ETIMEDOUT or -ENODEV.
 */
int kfi_shutdown_cause(struct kfid_ep *ep);

/**
 * kfi_parse_addr() - read an IP address and port as people type them
 * @text: ``192.0.2.1``, ``192.0.2.1:7``, ``2001:db8::1``, ``[2001:db8::1]:7``
 *	or ``fe80::1%eth0``, with any white space around it
 * @default_port: the port if @text has none
 * @addr: the result
 *
 * Context: Process context.
 * Return: 0 or -EINVAL.
 */
int kfi_parse_addr(const char *text, u16 default_port,
		   struct sockaddr_storage *addr);

/**
 * struct kfi_prefix - an IPv4 or IPv6 subnet
 * @addr: its first address. IPv4 is kept IPv6-mapped, so that both spellings agree.
 * @bits: the length of the prefix, in that form
 */
struct kfi_prefix {
	struct in6_addr addr;
	u8 bits;
};

/* The longest prefix as text, with its terminator. */
#define KFI_PREFIX_TEXT_MAX (INET6_ADDRSTRLEN + sizeof("[]/128"))

/**
 * kfi_prefix_parse() - read a subnet as people type it
 * @text: ``192.0.2.0/24``, ``2001:db8::/64`` or one address, with any white space around it
 * @prefix: the result
 *
 * Context: Any context.
 * Return: 0 or -EINVAL.
 */
int kfi_prefix_parse(const char *text, struct kfi_prefix *prefix);

/**
 * kfi_prefixes_contain() - test an address against a list of subnets
 * @prefixes: the list
 * @count: its length
 * @addr: the address, whose port and scope are ignored
 *
 * Context: Any context.
 * Return: whether one of them holds it. No IPv6 subnet holds an IPv4 address.
 */
bool kfi_prefixes_contain(const struct kfi_prefix *prefixes, size_t count,
			  const struct sockaddr_storage *addr);

#endif /* _KFI_CM_EXT_H */
