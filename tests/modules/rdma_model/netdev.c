// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/etherdevice.h>
#include "device.h"
#include "netdev.h"

static struct model_dev *model_of(struct net_device *netdev)
{
	return *(struct model_dev **)netdev_priv(netdev);
}

static int model_open(struct net_device *netdev)
{
	netif_carrier_on(netdev);
	model_device_report(model_of(netdev), IB_EVENT_PORT_ACTIVE);
	return 0;
}

static int model_stop(struct net_device *netdev)
{
	netif_carrier_off(netdev);
	model_device_report(model_of(netdev), IB_EVENT_PORT_ERR);
	return 0;
}

/* Nobody else is on the link. */
static netdev_tx_t model_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

static const struct net_device_ops model_netdev_ops = {
	.ndo_open = model_open,
	.ndo_stop = model_stop,
	.ndo_start_xmit = model_xmit,
	.ndo_set_mac_address = eth_mac_addr,
};

int model_netdev_add(struct model_dev *dev, struct device *parent)
{
	struct net_device *netdev;
	int ret;

	netdev = alloc_netdev(sizeof(dev), "net-model%d", NET_NAME_ENUM, ether_setup);
	if (!netdev)
		return -ENOMEM;
	*(struct model_dev **)netdev_priv(netdev) = dev;
	netdev->netdev_ops = &model_netdev_ops;
	netdev->priv_flags |= IFF_LIVE_ADDR_CHANGE | IFF_NO_QUEUE;
	netdev->mtu = 9000;
	netdev->max_mtu = netdev->mtu;
	SET_NETDEV_DEV(netdev, parent);
	eth_hw_addr_random(netdev);
	dev->netdev = netdev;
	ret = register_netdev(netdev);
	if (ret)
		free_netdev(netdev);
	return ret;
}

void model_netdev_remove(struct model_dev *dev)
{
	unregister_netdev(dev->netdev);
	free_netdev(dev->netdev);
}
