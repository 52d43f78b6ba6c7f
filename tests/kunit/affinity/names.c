// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Naming a peer device. Every guest has node 0, and its LPC bridge at 00:1f.0. */
#include <kfi_kunit.h>
#include <linux/pci.h>
#include <kfi_affinity.h>

static const struct text_row {
	const char *name;
	const char *text;
	int err;
	/* After an error, what was there before. */
	const char *peer;
} texts[] = {
	{ "PCI address", "0000:00:1f.0", 0, "0000:00:1f.0" },
	{ "as lspci shows it", "00:1f.0", 0, "0000:00:1f.0" },
	{ "capitals and white space", " \t0:1F.0\r\n", 0, "0000:00:1f.0" },
	{ "node", "node0", 0, "node0" },
	{ "node with a space", "Node 0\n", 0, "node0" },
	{ "bare number", "0", 0, "node0" },
	{ "nothing", "\n ", 0, "none" },
	{ "none", "NONE", 0, "none" },
	{ "unknown", "unknown", 0, "unknown" },
	{ "absent device", "0000:fe:1f.7", -ENODEV, "node77" },
	{ "absent domain", "ffffffff:00:1f.0", -ENODEV, "node77" },
	{ "absent node", "node2000000", -ENODEV, "node77" },
	{ "node past an int", "node4294967296", -EINVAL, "node77" },
	{ "negative node", "-1", -EINVAL, "node77" },
	{ "node without a number", "node", -EINVAL, "node77" },
	{ "slot that would wrap", "00:3f.0", -EINVAL, "node77" },
	{ "function that would wrap", "00:1f.8", -EINVAL, "node77" },
	{ "no function", "00:1f", -EINVAL, "node77" },
	{ "trailing digit", "0000:00:1f.00", -EINVAL, "node77" },
	{ "two devices", "00:1f.0 00:00.0", -EINVAL, "node77" },
	{ "too long", "00000000000000000000:00:1f.0", -EINVAL, "node77" },
};

KUNIT_ARRAY_PARAM_DESC(texts, texts, name);

static void expect_peer(struct kunit *test, const struct kfi_affinity *affinity, const char *peer)
{
	char text[KFI_AFFINITY_TEXT_MAX];

	KUNIT_EXPECT_STREQ(test, kfi_affinity_format(affinity, text), peer);
}

static void text_names_a_peer(struct kunit *test)
{
	struct kfi_affinity affinity = { .flags = KFI_NEAR_NODE, .numa_node = 77 };
	const struct text_row *row = test->param_value;

	KUNIT_EXPECT_EQ(test, kfi_affinity_parse(&affinity, row->text), row->err);
	expect_peer(test, &affinity, row->peer);
}

static void device_stands_for_its_pci_function(struct kunit *test)
{
	struct pci_dev *bridge = pci_get_domain_bus_and_slot(0, 0, PCI_DEVFN(0x1f, 0));
	struct device *chain = kunit_kcalloc(test, 2, sizeof(*chain), GFP_KERNEL);
	struct kfi_affinity affinity;

	KUNIT_ASSERT_NOT_NULL(test, bridge);
	KUNIT_ASSERT_NOT_NULL(test, chain);
	chain[0].parent = &chain[1];
	chain[1].parent = &bridge->dev;
	kfi_affinity_from_device(&affinity, chain);
	pci_dev_put(bridge);
	expect_peer(test, &affinity, "0000:00:1f.0");
}

static void device_off_pci_stands_for_its_node_or_is_unknown(struct kunit *test)
{
	struct device *dev = kunit_device_register(test, "kfi-peer");
	struct kfi_affinity affinity;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev);
	kfi_affinity_from_device(&affinity, dev);
	expect_peer(test, &affinity, "unknown");
	set_dev_node(dev, 0);
	kfi_affinity_from_device(&affinity, dev);
	expect_peer(test, &affinity, "node0");
	kfi_affinity_from_device(&affinity, NULL);
	expect_peer(test, &affinity, "none");
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(text_names_a_peer, texts_gen_params),
	KUNIT_CASE(device_stands_for_its_pci_function),
	KUNIT_CASE(device_off_pci_stands_for_its_node_or_is_unknown),
	{}
};

static struct kunit_suite suite = { .name = "kfi_peer_names", .test_cases = cases };
kunit_test_suite(suite);
