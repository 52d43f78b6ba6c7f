// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/ip6_route.h>
#include <net/ip_fib.h>
#include <net/l3mdev.h>
#include "device/route.h"
#include "lib/address.h"

/* A lookup's result. Without a unicast route, both are 0. */
struct route {
	int ifindex;
	u8 prefix_len;
};

static struct route lookup_ipv4(struct net *net, const struct sockaddr_in *source,
				const struct sockaddr_in *dest, int oif)
{
	struct flowi4 flow = {
		.saddr = source ? source->sin_addr.s_addr : 0,
		.daddr = dest->sin_addr.s_addr,
		.flowi4_oif = oif,
		.flowi4_iif = LOOPBACK_IFINDEX,
	};
	struct fib_result result;

	if (fib_lookup(net, &flow, &result, 0) || result.type != RTN_UNICAST)
		return (struct route){};
	return (struct route){ FIB_RES_OIF(result), result.prefixlen };
}

static struct route lookup_ipv6(struct net *net, const struct sockaddr_in6 *source,
				const struct sockaddr_in6 *dest, int oif)
{
	struct flowi6 flow = { .daddr = dest->sin6_addr, .flowi6_oif = oif };
	const struct fib6_info *entry;
	struct route route = {};
	struct dst_entry *dst;

	if (source)
		flow.saddr = source->sin6_addr;
	dst = ip6_route_output(net, NULL, &flow);
	entry = rcu_dereference(container_of(dst, struct rt6_info, dst)->from);
	if (!dst->error && entry && entry->fib6_type == RTN_UNICAST)
		route = (struct route){ dst->dev->ifindex, entry->fib6_dst.plen };
	dst_release(dst);
	return route;
}

/* @source may be NULL. With one, IPv6 would take @oif for a mere preference. */
static struct route lookup(struct net *net, const struct sockaddr_storage *source,
			   const struct sockaddr_storage *dest, int oif)
{
	if (IS_ENABLED(CONFIG_IPV6) && dest->ss_family == AF_INET6)
		return lookup_ipv6(net, (const void *)source, (const void *)dest, oif);
	return lookup_ipv4(net, (const void *)source, (const void *)dest, oif);
}

/* A peer on this machine, or on a link that its address names, leaves no choice to make. */
enum kfi_egress kfi_route_egress(struct net_device *netdev, const struct sockaddr_storage *source,
				 const struct sockaddr_storage *dest)
{
	struct route preferred, own;

	if (kfi_addr_is_link_local(dest))
		return KFI_EGRESS_ROUTED;
	rcu_read_lock();
	preferred = lookup(dev_net(netdev), source, dest, l3mdev_master_ifindex_rcu(netdev));
	own = lookup(dev_net(netdev), NULL, dest, netdev->ifindex);
	rcu_read_unlock();

	if (!preferred.ifindex || preferred.ifindex == netdev->ifindex)
		return KFI_EGRESS_ROUTED;
	if (own.ifindex && own.prefix_len >= preferred.prefix_len)
		return KFI_EGRESS_IF_BOUND;
	return KFI_EGRESS_ELSEWHERE;
}
