// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A device for every network interface, in its namespace.
 *
 * Taking a device away waits for its endpoints, which must not happen under
 * RTNL. So the notifier only takes note, and an ordered queue tells the core.
 */
#include <linux/hashtable.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/l3mdev.h>
#include <kfi_prov_soft.h>
#include "device/route.h"

struct kfi_netdevs {
	const struct kfi_device *template;
	struct notifier_block notifier;
	struct workqueue_struct *wq;
};

struct netdev_device {
	struct kfi_device base;
	struct hlist_node node;
	/* Only compared. */
	const struct net_device *netdev;
	bool registered;
	bool up;
	struct work_struct add_work;
	struct work_struct down_work;
	struct work_struct remove_work;
};

/* Guards the devices of all providers, and their registered flags. */
static DEFINE_SPINLOCK(devices_lock);
static DEFINE_HASHTABLE(devices, 8);

/* The caller holds devices_lock, or RTNL, under which the table changes too. */
static struct netdev_device *find_device(const struct kfi_provider *provider,
					 const struct net_device *netdev)
{
	struct netdev_device *device;

	hash_for_each_possible(devices, device, node, (uintptr_t)netdev)
		if (device->netdev == netdev && device->base.provider == provider)
			return device;
	return NULL;
}

static struct net_device *netdev_of(struct net *net,
				    const struct sockaddr_storage *addr)
{
	const struct sockaddr_in6 *in6 = (const void *)addr;
	const struct sockaddr_in *in = (const void *)addr;

	if (addr->ss_family == AF_INET)
		return __ip_dev_find(net, in->sin_addr.s_addr, false);
	if (!IS_ENABLED(CONFIG_IPV6))
		return NULL;
	return ipv6_dev_find(net, &in6->sin6_addr,
			     dev_get_by_index_rcu(net, in6->sin6_scope_id));
}

struct kfi_device *kfi_netdev_device_of(struct kfi_provider *provider, struct net *net,
					const struct sockaddr_storage *addr)
{
	struct kfi_device *found = NULL;
	struct netdev_device *device;

	rcu_read_lock();
	spin_lock(&devices_lock);
	device = find_device(provider, netdev_of(net, addr));
	if (device && device->registered)
		found = kfi_device_get(&device->base);
	spin_unlock(&devices_lock);
	rcu_read_unlock();
	return found;
}
EXPORT_SYMBOL_GPL(kfi_netdev_device_of);

int kfi_netdev_binding(struct net *net, const struct sockaddr_storage *local,
		       const struct sockaddr_storage *peer)
{
	struct net_device *netdev;
	int ifindex = 0;

	rcu_read_lock();
	netdev = kfi_addr_is_any(local) ? NULL : netdev_of(net, local);
	if (netdev && peer && kfi_route_egress(netdev, local, peer) == KFI_EGRESS_IF_BOUND)
		ifindex = netdev->ifindex;
	else if (netdev)
		ifindex = l3mdev_master_ifindex_rcu(netdev);
	rcu_read_unlock();
	return ifindex;
}
EXPORT_SYMBOL_GPL(kfi_netdev_binding);

bool kfi_netdev_link_up(struct kfi_device *device)
{
	return READ_ONCE(container_of(device, struct netdev_device, base)->up);
}
EXPORT_SYMBOL_GPL(kfi_netdev_link_up);

static void netdev_add_work(struct work_struct *work)
{
	struct netdev_device *device = container_of(work, struct netdev_device, add_work);

	if (kfi_device_register(&device->base))
		return;
	spin_lock(&devices_lock);
	device->registered = true;
	spin_unlock(&devices_lock);
}

static void netdev_down_work(struct work_struct *work)
{
	kfi_device_notify(&container_of(work, struct netdev_device, down_work)->base,
			  ENETDOWN, 0);
}

static void netdev_remove_work(struct work_struct *work)
{
	struct netdev_device *device = container_of(work, struct netdev_device, remove_work);

	if (device->registered)
		kfi_device_unregister(&device->base);
	kfi_device_put(&device->base);
}

static bool is_up(const struct net_device *netdev)
{
	return netif_running(netdev) && netif_carrier_ok(netdev);
}

static void add_device(struct kfi_netdevs *netdevs, const struct net_device *netdev)
{
	struct netdev_device *device = (void *)kfi_device_alloc(netdevs->template, sizeof(*device));

	/* No reason to keep the interface from everybody else. */
	if (!device)
		return;
	strscpy(device->base.name, netdev->name, sizeof(device->base.name));
	device->base.net = dev_net(netdev);
	device->netdev = netdev;
	device->up = is_up(netdev);
	INIT_WORK(&device->add_work, netdev_add_work);
	INIT_WORK(&device->down_work, netdev_down_work);
	INIT_WORK(&device->remove_work, netdev_remove_work);

	spin_lock(&devices_lock);
	hash_add(devices, &device->node, (uintptr_t)netdev);
	spin_unlock(&devices_lock);
	queue_work(netdevs->wq, &device->add_work);
}

static void remove_device(struct kfi_netdevs *netdevs, struct netdev_device *device)
{
	spin_lock(&devices_lock);
	hash_del(&device->node);
	spin_unlock(&devices_lock);
	queue_work(netdevs->wq, &device->remove_work);
}

static void follow_link(struct kfi_netdevs *netdevs, struct netdev_device *device, bool up)
{
	if (device->up && !up)
		queue_work(netdevs->wq, &device->down_work);
	WRITE_ONCE(device->up, up);
}

static int netdev_event(struct notifier_block *block, unsigned long event,
			void *info)
{
	struct kfi_netdevs *netdevs = container_of(block, struct kfi_netdevs, notifier);
	const struct net_device *netdev = netdev_notifier_info_to_dev(info);
	struct netdev_device *device = find_device(netdevs->template->provider, netdev);

	/* Domains are opened by name, so another name is another device. */
	if (device && (event == NETDEV_UNREGISTER || event == NETDEV_CHANGENAME))
		remove_device(netdevs, device);
	else if (device)
		follow_link(netdevs, device, is_up(netdev));
	if (event == NETDEV_REGISTER || event == NETDEV_CHANGENAME)
		add_device(netdevs, netdev);
	return NOTIFY_DONE;
}

struct kfi_netdevs *kfi_netdevs_register(const struct kfi_device *template)
{
	struct kfi_netdevs *netdevs = kzalloc(sizeof(*netdevs), GFP_KERNEL);
	int ret = -ENOMEM;

	if (!netdevs)
		return ERR_PTR(ret);
	netdevs->template = template;
	netdevs->notifier.notifier_call = netdev_event;
	netdevs->wq = alloc_ordered_workqueue("kfi_%s_devices", 0, template->provider->name);
	if (!netdevs->wq)
		goto free_netdevs;
	ret = register_netdevice_notifier(&netdevs->notifier);
	if (ret)
		goto destroy_wq;
	flush_workqueue(netdevs->wq);
	return netdevs;

destroy_wq:
	destroy_workqueue(netdevs->wq);
free_netdevs:
	kfree(netdevs);
	return ERR_PTR(ret);
}
EXPORT_SYMBOL_GPL(kfi_netdevs_register);

void kfi_netdevs_unregister(struct kfi_netdevs *netdevs)
{
	unregister_netdevice_notifier(&netdevs->notifier);
	destroy_workqueue(netdevs->wq);
	kfree(netdevs);
}
EXPORT_SYMBOL_GPL(kfi_netdevs_unregister);
