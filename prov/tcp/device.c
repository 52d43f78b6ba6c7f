// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Every network interface is a device of its namespace.
 *
 * Taking a device away waits for its endpoints, which must not happen under
 * RTNL. So the notifier only takes note, and an ordered queue tells the core.
 */
#include <linux/hashtable.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include "provider.h"
#include "wire.h"

struct ktcp_device {
	struct kfi_device base;
	struct hlist_node node;
	/* Only compared. */
	const struct net_device *netdev;
	bool registered;
	bool up;
	struct work_struct add_work;
	struct work_struct down_work;
	struct work_struct remove_work;
	atomic64_t counters[KTCP_COUNTERS];
};

static const struct kfi_device pattern = {
	.provider = &ktcp_provider,
	.protocol = KFI_PROTO_SOCK_TCP,
	.caps = KFI_MSG | KFI_RMA | KFI_SEND | KFI_RECV | KFI_READ | KFI_WRITE |
		KFI_REMOTE_ACCESS | KFI_LOCAL_COMM | KFI_REMOTE_COMM,
	.tx_flags = KFI_REMOTE_CQ_DATA | KFI_MORE | KFI_FENCE | KFI_COMPLETION |
		    KFI_INJECT | KFI_INJECT_COMPLETE | KFI_TRANSMIT_COMPLETE |
		    KFI_DELIVERY_COMPLETE,
	/* A read takes its bytes when it is answered, so others can pass it. */
	.msg_order = KFI_ORDER_STRICT & ~(KFI_ORDER_WAR | KFI_ORDER_SAR),
	.limits = {
		.endpoints = SZ_64K,
		.tx_size = SZ_16K,
		.rx_size = SZ_16K,
		.srx_size = SZ_64K,
		.tx_iov_limit = 32,
		.rx_iov_limit = 32,
		.inject_size = 512,
		.max_msg_size = KTCP_MAX_LEN,
		.mr_pages = SZ_4K,
		.mr_count = SZ_1M - 1,
		.read_depth_out = KTCP_MAX_READ_DEPTH,
		.read_depth_in = KTCP_MAX_READ_DEPTH,
		.cq_data_size = sizeof(u64),
		.connect_data_size = KTCP_HELLO_DATA,
		.accept_data_size = KTCP_HELLO_DATA,
		.reject_data_size = KTCP_HELLO_DATA,
		.software = true,
	},
};

static struct workqueue_struct *device_wq;
/* Guards devices and their registered flags. The table changes under RTNL too. */
static DEFINE_SPINLOCK(devices_lock);
static DEFINE_HASHTABLE(devices, 8);

static struct ktcp_device *to_device(struct kfi_device *device)
{
	return container_of(device, struct ktcp_device, base);
}

static struct ktcp_device *find_device(const struct net_device *netdev)
{
	struct ktcp_device *device;

	hash_for_each_possible(devices, device, node, (uintptr_t)netdev)
		if (device->netdev == netdev)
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

struct kfi_device *ktcp_device_of(struct net *net,
				  const struct sockaddr_storage *addr)
{
	struct kfi_device *found = NULL;
	struct ktcp_device *device;

	rcu_read_lock();
	spin_lock(&devices_lock);
	device = find_device(netdev_of(net, addr));
	if (device && device->registered)
		found = kfi_device_get(&device->base);
	spin_unlock(&devices_lock);
	rcu_read_unlock();
	return found;
}

bool ktcp_link_up(struct kfi_device *device)
{
	return READ_ONCE(to_device(device)->up);
}

void ktcp_count(struct kfi_device *device, enum ktcp_counter counter)
{
	atomic64_inc(&to_device(device)->counters[counter]);
}

int ktcp_hw_counters(struct kfi_device *device,
		     int (*emit)(void *arg, u32 port, const char *name,
				 u64 value),
		     void *arg)
{
	static const char *const names[KTCP_COUNTERS] = {
		[KTCP_BAD_HELLOS] = "bad_hellos",
		[KTCP_HELLO_TIMEOUTS] = "hello_timeouts",
		[KTCP_HELLO_EVICTIONS] = "hello_evictions",
		[KTCP_BAD_FRAMES] = "bad_frames",
		[KTCP_REFUSED_ACCESSES] = "refused_accesses",
		[KTCP_RECEIVE_WAITS] = "receive_waits",
	};
	int i, ret = 0;

	for (i = 0; i < KTCP_COUNTERS && !ret; i++)
		ret = emit(arg, 1, names[i],
			   atomic64_read(&to_device(device)->counters[i]));
	return ret;
}

static void add_work(struct work_struct *work)
{
	struct ktcp_device *device = container_of(work, struct ktcp_device,
						  add_work);

	kfi_device_register(&device->base);
	spin_lock(&devices_lock);
	device->registered = true;
	spin_unlock(&devices_lock);
}

static void down_work(struct work_struct *work)
{
	kfi_device_notify(&container_of(work, struct ktcp_device, down_work)->base,
			  ENETDOWN, 0);
}

static void remove_work(struct work_struct *work)
{
	struct ktcp_device *device = container_of(work, struct ktcp_device,
						  remove_work);

	kfi_device_unregister(&device->base);
	ktcp_end_listeners(&device->base);
	kfi_device_put(&device->base);
}

static void free_device(struct kfi_device *device)
{
	kfree(to_device(device));
}

static bool is_up(const struct net_device *netdev)
{
	return netif_running(netdev) && netif_carrier_ok(netdev);
}

static void add_device(const struct net_device *netdev)
{
	struct ktcp_device *device = kzalloc(sizeof(*device), GFP_KERNEL);

	/* No reason to keep the interface from everybody else. */
	if (!device)
		return;
	device->base = pattern;
	strscpy(device->base.name, netdev->name, sizeof(device->base.name));
	device->base.net = dev_net(netdev);
	device->base.release = free_device;
	device->netdev = netdev;
	device->up = is_up(netdev);
	INIT_WORK(&device->add_work, add_work);
	INIT_WORK(&device->down_work, down_work);
	INIT_WORK(&device->remove_work, remove_work);

	spin_lock(&devices_lock);
	hash_add(devices, &device->node, (uintptr_t)netdev);
	spin_unlock(&devices_lock);
	queue_work(device_wq, &device->add_work);
}

static void remove_device(struct ktcp_device *device)
{
	spin_lock(&devices_lock);
	hash_del(&device->node);
	spin_unlock(&devices_lock);
	queue_work(device_wq, &device->remove_work);
}

static void follow_link(struct ktcp_device *device, bool up)
{
	if (device->up && !up)
		queue_work(device_wq, &device->down_work);
	WRITE_ONCE(device->up, up);
}

static int netdev_event(struct notifier_block *block, unsigned long event,
			void *info)
{
	const struct net_device *netdev = netdev_notifier_info_to_dev(info);
	struct ktcp_device *device = find_device(netdev);

	/* Domains are opened by name, so another name is another device. */
	if (device && (event == NETDEV_UNREGISTER || event == NETDEV_CHANGENAME))
		remove_device(device);
	else if (device)
		follow_link(device, is_up(netdev));
	if (event == NETDEV_REGISTER || event == NETDEV_CHANGENAME)
		add_device(netdev);
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = netdev_event };

int ktcp_devices_init(void)
{
	int ret;

	device_wq = alloc_ordered_workqueue("kfi_tcp_devices", 0);
	if (!device_wq)
		return -ENOMEM;
	ret = register_netdevice_notifier(&notifier);
	if (ret)
		destroy_workqueue(device_wq);
	else
		flush_workqueue(device_wq);
	return ret;
}

void ktcp_devices_exit(void)
{
	unregister_netdevice_notifier(&notifier);
	destroy_workqueue(device_wq);
}
