// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/inetdevice.h>
#include <linux/net.h>
#include <net/addrconf.h>
#include "device/allowed.h"
#include "device/source.h"
#include "lib/address.h"

static int add_source(struct list_head *sources, struct net_device *netdev,
		      const void *addr, size_t len, u8 prefix_len)
{
	struct kfi_source *source = kzalloc(sizeof(*source), GFP_ATOMIC);

	if (!source)
		return -ENOMEM;
	dev_hold(netdev);
	source->netdev = netdev;
	memcpy(&source->addr, addr, len);
	source->prefix_len = prefix_len;
	list_add_tail(&source->link, sources);
	return 0;
}

static int add_ipv4(struct list_head *sources, struct net_device *netdev)
{
	struct in_device *in_dev = __in_dev_get_rcu(netdev);
	struct sockaddr_in addr = { .sin_family = AF_INET };
	const struct in_ifaddr *ifa;

	if (!in_dev)
		return 0;
	in_dev_for_each_ifa_rcu(ifa, in_dev) {
		addr.sin_addr.s_addr = ifa->ifa_local;
		if (add_source(sources, netdev, &addr, sizeof(addr),
			       ifa->ifa_prefixlen))
			return -ENOMEM;
	}
	return 0;
}

static int add_ipv6(struct list_head *sources, struct net_device *netdev)
{
#if IS_ENABLED(CONFIG_IPV6)
	struct sockaddr_in6 addr = { .sin6_family = AF_INET6 };
	struct inet6_dev *in_dev = __in6_dev_get(netdev);
	struct inet6_ifaddr *ifa;

	if (!in_dev)
		return 0;
	list_for_each_entry_rcu(ifa, &in_dev->addr_list, if_list) {
		if (ifa->flags & IFA_F_TENTATIVE)
			continue;
		addr.sin6_addr = ifa->addr;
		addr.sin6_scope_id = ipv6_iface_scope_id(&ifa->addr,
							 netdev->ifindex);
		if (add_source(sources, netdev, &addr, sizeof(addr),
			       ifa->prefix_len))
			return -ENOMEM;
	}
#endif
	return 0;
}

/* Fills an empty list with every address, as yet without devices. */
int kfi_list_addresses(struct net *net, struct list_head *sources)
{
	struct net_device *netdev;
	int ret = 0;

	rcu_read_lock();
	for_each_netdev_rcu(net, netdev) {
		ret = add_ipv4(sources, netdev);
		if (!ret)
			ret = add_ipv6(sources, netdev);
		if (ret)
			break;
	}
	rcu_read_unlock();
	if (ret)
		kfi_free_sources(sources);
	return ret;
}

void kfi_drop_source(struct kfi_source *source)
{
	list_del(&source->link);
	kfi_device_put(source->device);
	dev_put(source->netdev);
	kfree(source);
}

void kfi_free_sources(struct list_head *sources)
{
	struct kfi_source *source, *next;

	list_for_each_entry_safe(source, next, sources, link)
		kfi_drop_source(source);
}

/* Gives each source its device, and drops those that @provider cannot serve. */
void kfi_find_devices(struct net *net, struct kfi_provider *provider,
		      struct list_head *sources)
{
	struct kfi_source *source, *next;

	list_for_each_entry_safe(source, next, sources, link) {
		source->device = provider->ops->device_of(provider, net, &source->addr);
		if (!source->device)
			kfi_drop_source(source);
	}
}

/* Link-local addresses are left out: every interface has one, unasked. */
int kfi_local_sources(struct net *net, struct kfi_provider *provider,
		      struct list_head *sources)
{
	struct kfi_source *source, *next;
	int ret = kfi_list_addresses(net, sources);

	list_for_each_entry_safe(source, next, sources, link)
		if (kfi_addr_is_link_local(&source->addr))
			kfi_drop_source(source);
	kfi_find_devices(net, provider, sources);
	return ret;
}

/* Connecting a UDP socket consults the routing table and sends nothing. */
static int route_source(struct net *net, const struct sockaddr_storage *dest,
			struct sockaddr_storage *source)
{
	struct sockaddr_storage to = *dest;
	struct socket *sock;
	int ret;

	ret = sock_create_kern(net, to.ss_family, SOCK_DGRAM, 0, &sock);
	if (ret)
		return ret;
	ret = kernel_connect(sock, (void *)&to, kfi_addr_size(&to), 0);
	if (!ret)
		ret = kernel_getsockname(sock, (struct sockaddr *)source);
	sock_release(sock);
	return min(ret, 0);
}

static bool reaches(struct kfi_source *source, const struct sockaddr_storage *dest,
		    const struct sockaddr_storage *routed)
{
	/* An address of this machine is reached through its own NIC alone. */
	if (kfi_addr_same_host(routed, dest))
		return kfi_addr_same_host(&source->addr, dest);
	if (kfi_addr_same_host(&source->addr, routed))
		return true;
	/* Other NICs on the chosen network do as well, unless a better route says otherwise. */
	if (!kfi_addr_same_net(&source->addr, routed, source->prefix_len))
		return false;
	source->egress = kfi_route_egress(source->netdev, &source->addr, dest);
	return source->egress != KFI_EGRESS_ELSEWHERE;
}

/* Keeps the sources that lead to @dest, the routing table's choice first. */
int kfi_keep_reaching(struct net *net, const struct sockaddr_storage *dest,
		      struct list_head *sources)
{
	struct kfi_source *source, *next;
	struct sockaddr_storage routed;
	int ret = route_source(net, dest, &routed);

	list_for_each_entry_safe(source, next, sources, link) {
		if (ret || !reaches(source, dest, &routed))
			kfi_drop_source(source);
		else if (kfi_addr_same_host(&source->addr, &routed))
			list_move(&source->link, sources);
	}
	return ret == -ENOMEM ? ret : 0;
}

/* Keeps the sources whose link is up, and that the operator allows. */
void kfi_keep_usable(struct list_head *sources)
{
	struct kfi_source *source, *next;

	list_for_each_entry_safe(source, next, sources, link)
		if (!netif_running(source->netdev) ||
		    !netif_carrier_ok(source->netdev) ||
		    !kfi_address_allowed(&source->addr))
			kfi_drop_source(source);
}

/*
 * Chooses where a connection to @dest leaves from. The domain has fixed the
 * NIC, so an open choice falls on one of that NIC's addresses.
 */
int kfi_choose_source(struct kfi_domain *domain,
		      const struct sockaddr_storage *dest,
		      struct sockaddr_storage *local)
{
	struct net *net = domain->net;
	u16 port = kfi_addr_port(local);
	struct kfi_source *source;
	LIST_HEAD(sources);
	int ret;

	if (local->ss_family == dest->ss_family && !kfi_addr_is_any(local))
		return kfi_address_allowed(local) ? 0 : -EADDRNOTAVAIL;

	ret = kfi_list_addresses(net, &sources);
	if (!ret)
		ret = kfi_keep_reaching(net, dest, &sources);
	if (ret)
		return ret;
	kfi_keep_usable(&sources);
	kfi_find_devices(net, domain->device->provider, &sources);

	ret = -ENETUNREACH;
	list_for_each_entry(source, &sources, link)
		if (source->device == domain->device) {
			*local = source->addr;
			kfi_addr_set_port(local, port);
			ret = 0;
			break;
		}
	kfi_free_sources(&sources);
	return ret;
}
