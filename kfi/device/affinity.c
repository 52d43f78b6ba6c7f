// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Peer devices: naming them, in structures and in text. */
#include <linux/ctype.h>
#include <linux/pci.h>
#include <linux/string.h>
#include <linux/topology.h>
#include <kfi_affinity.h>

#include "device/location.h"
#include "lib/address.h"

void kfi_affinity_from_device(struct kfi_affinity *affinity, struct device *dev)
{
	struct pci_dev *pdev = kfi_pci_function(dev);
	int node = kfi_device_node(pdev ? &pdev->dev : dev);

	memset(affinity, 0, sizeof(*affinity));
	if (pdev) {
		affinity->flags |= KFI_NEAR_PCI;
		affinity->pci_domain = pci_domain_nr(pdev->bus);
		affinity->pci_devid = pci_dev_id(pdev);
	}
	if (node != NUMA_NO_NODE) {
		affinity->flags |= KFI_NEAR_NODE;
		affinity->numa_node = node;
	}
	if (dev && !affinity->flags)
		affinity->flags = KFI_NEAR_UNKNOWN;
}
EXPORT_SYMBOL(kfi_affinity_from_device);

int kfi_affinity_from_node(struct kfi_affinity *affinity, int node)
{
	if (node != NUMA_NO_NODE && !kfi_is_online_node(node))
		return -ENODEV;
	memset(affinity, 0, sizeof(*affinity));
	if (node != NUMA_NO_NODE) {
		affinity->flags = KFI_NEAR_NODE;
		affinity->numa_node = node;
	}
	return 0;
}
EXPORT_SYMBOL(kfi_affinity_from_node);

static int parse_pci_address(struct kfi_affinity *affinity, const char *text)
{
	unsigned int domain, bus, slot, function;
	struct pci_dev *pdev;
	char excess;

	if (text[strspn(text, "0123456789abcdefABCDEF:.")])
		return -EINVAL;
	if (sscanf(text, "%8x:%2x:%2x.%1x%c", &domain, &bus, &slot, &function, &excess) != 4) {
		domain = 0;
		if (sscanf(text, "%2x:%2x.%1x%c", &bus, &slot, &function, &excess) != 3)
			return -EINVAL;
	}
	if (slot > PCI_SLOT(~0) || function > PCI_FUNC(~0))
		return -EINVAL;

	pdev = pci_get_domain_bus_and_slot(domain, bus, PCI_DEVFN(slot, function));
	if (!pdev)
		return -ENODEV;
	kfi_affinity_from_device(affinity, &pdev->dev);
	pci_dev_put(pdev);
	return 0;
}

int kfi_affinity_parse(struct kfi_affinity *affinity, const char *text)
{
	char word[KFI_AFFINITY_TEXT_MAX];
	const char *number = word;
	int node;

	if (!kfi_trimmed(text, word, sizeof(word)))
		return -EINVAL;

	if (!*word || !strcasecmp(word, "none"))
		return kfi_affinity_from_node(affinity, NUMA_NO_NODE);
	if (!strcasecmp(word, "unknown")) {
		memset(affinity, 0, sizeof(*affinity));
		affinity->flags = KFI_NEAR_UNKNOWN;
		return 0;
	}
	if (strchr(word, ':'))
		return parse_pci_address(affinity, word);
	if (!strncasecmp(word, "node", strlen("node")))
		number = skip_spaces(word + strlen("node"));
	if (!isdigit(*number) || kstrtoint(number, 10, &node))
		return -EINVAL;
	return kfi_affinity_from_node(affinity, node);
}
EXPORT_SYMBOL(kfi_affinity_parse);

char *kfi_affinity_format(const struct kfi_affinity *affinity, char *text)
{
	if (affinity->flags & KFI_NEAR_PCI)
		snprintf(text, KFI_AFFINITY_TEXT_MAX, "%04x:%02x:%02x.%u", affinity->pci_domain,
			 PCI_BUS_NUM(affinity->pci_devid), PCI_SLOT(affinity->pci_devid),
			 PCI_FUNC(affinity->pci_devid));
	else if (affinity->flags & KFI_NEAR_NODE)
		snprintf(text, KFI_AFFINITY_TEXT_MAX, "node%d", affinity->numa_node);
	else
		strscpy(text, affinity->flags ? "unknown" : "none", KFI_AFFINITY_TEXT_MAX);
	return text;
}
EXPORT_SYMBOL(kfi_affinity_format);
