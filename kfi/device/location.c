// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads the locations of devices from the PCI tree. Nothing is kept, so nothing goes stale. */
#include <linux/bitfield.h>
#include <linux/netdevice.h>
#include <linux/pci.h>
#include <linux/topology.h>
#include "device/device.h"
#include "device/location.h"

struct pci_dev *kfi_pci_function(struct device *dev)
{
	for (; dev; dev = dev->parent)
		if (dev_is_pci(dev))
			return to_pci_dev(dev);
	return NULL;
}

int kfi_device_node(struct device *dev)
{
	for (; dev; dev = dev->parent)
		if (dev_to_node(dev) != NUMA_NO_NODE)
			return dev_to_node(dev);
	return NUMA_NO_NODE;
}

bool kfi_is_online_node(int node)
{
	return node >= 0 && node < nr_node_ids && node_online(node);
}

static void read_link(struct kfi_location *location, struct pci_dev *pdev)
{
	u16 status;

	/* A virtual function has no link of its own. */
	if (pcie_capability_read_word(pci_physfn(pdev), PCI_EXP_LNKSTA, &status) ||
	    PCI_POSSIBLE_ERROR(status))
		return;
	location->width = FIELD_GET(PCI_EXP_LNKSTA_NLW, status);
	location->generation = FIELD_GET(PCI_EXP_LNKSTA_CLS, status);
}

static void locate_function(struct kfi_location *location, struct pci_dev *pdev)
{
	unsigned int depth = 0;
	struct pci_dev *hop;

	location->node = dev_to_node(&pdev->dev);
	/* Firmware names no node on a machine that has only one. */
	if (location->node == NUMA_NO_NODE && num_online_nodes() == 1)
		location->node = first_online_node;
	read_link(location, pdev);

	for (hop = pdev; hop; hop = pci_upstream_bridge(hop))
		depth++;
	if (depth > KFI_PCI_DEPTH_MAX)
		return;
	location->depth = depth;
	location->pci_domain = pci_domain_nr(pdev->bus);
	for (hop = pdev; hop && depth; hop = pci_upstream_bridge(hop)) {
		location->path[--depth] = pci_dev_id(hop);
		location->root_bus = pci_physfn(hop)->bus->number;
	}
}

void kfi_locate_peer(struct kfi_location *location, const struct kfi_affinity *near)
{
	struct pci_dev *pdev = NULL;

	*location = (struct kfi_location){ .node = NUMA_NO_NODE };
	if (!near)
		return;
	if (near->flags & KFI_NEAR_PCI)
		pdev = pci_get_domain_bus_and_slot(near->pci_domain, PCI_BUS_NUM(near->pci_devid),
						   near->pci_devid & 0xff);
	if (pdev)
		locate_function(location, pdev);
	else if (near->flags & KFI_NEAR_NODE && kfi_is_online_node(near->numa_node))
		location->node = near->numa_node;
	pci_dev_put(pdev);
}

/* Stops the walk, with no result, at a second card: a bond of two has neither's location. */
static int note_hardware(struct net_device *netdev, struct netdev_nested_priv *walk)
{
	struct pci_dev *first = kfi_pci_function(walk->data), *next;

	/* Unregistering changes the state, waits for RCU, and only then drops the parent. */
	if (netdev->reg_state != NETREG_REGISTERED || !netdev->dev.parent)
		return 0;
	if (!walk->data) {
		walk->data = netdev->dev.parent;
		return 0;
	}
	next = kfi_pci_function(netdev->dev.parent);
	if (first && next && first->bus == next->bus &&
	    PCI_SLOT(first->devfn) == PCI_SLOT(next->devfn))
		return 0;
	walk->data = NULL;
	return 1;
}

/* Looks through VLANs and bonds. Returns a reference, or NULL. */
static struct pci_dev *function_behind(struct net_device *netdev, int *node)
{
	struct netdev_nested_priv walk = {};
	struct pci_dev *pdev;

	rcu_read_lock();
	note_hardware(netdev, &walk);
	if (!walk.data)
		netdev_walk_all_lower_dev_rcu(netdev, note_hardware, &walk);
	*node = kfi_device_node(walk.data);
	pdev = pci_dev_get(kfi_pci_function(walk.data));
	rcu_read_unlock();
	return pdev;
}

void kfi_locate_nic(struct kfi_location *location, struct kfi_device *device,
		    struct net_device *netdev)
{
	struct pci_dev *pdev = NULL;

	*location = (struct kfi_location){ .node = NUMA_NO_NODE };
	if (device->dma_device) {
		location->node = dev_to_node(device->dma_device);
		if (dev_is_pci(device->dma_device))
			pdev = pci_dev_get(to_pci_dev(device->dma_device));
	} else if (netdev) {
		pdev = function_behind(netdev, &location->node);
	}
	if (pdev)
		locate_function(location, pdev);
	pci_dev_put(pdev);
}

struct kfi_rank kfi_rank_of(struct kfi_device *device, const struct kfi_location *nic,
			    const struct kfi_location *peer)
{
	struct kfi_device_priv *priv = kfi_device_priv(device);
	unsigned int apart = 0;

	if (peer->node != NUMA_NO_NODE && nic->node != NUMA_NO_NODE)
		apart = node_distance(peer->node, nic->node);
	return (struct kfi_rank){
		.distance = kfi_distance(peer, nic, apart),
		.bandwidth = kfi_bandwidth(nic),
		/* A domain counts at once, so that those opened in a burst spread out. */
		.load = atomic_read(&priv->domains) + atomic_read(&priv->connections),
	};
}
