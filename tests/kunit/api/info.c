// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Constants, and the allocation and copying of infos. */
#include <kfi_tagged.h>
#include "fixture.h"

static void version_is_1_7(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, kfi_version(), 0x10007);
	KUNIT_EXPECT_EQ(test, KFI_VERSION(KFI_MAJOR_VERSION, KFI_MINOR_VERSION), 0x10007);
	KUNIT_EXPECT_EQ(test, KFI_MAJOR(kfi_version()), 1);
	KUNIT_EXPECT_EQ(test, KFI_MINOR(kfi_version()), 7);
	KUNIT_EXPECT_TRUE(test, KFI_VERSION_GE(KFI_VERSION(2, 0), KFI_VERSION(1, 7)));
	KUNIT_EXPECT_FALSE(test, KFI_VERSION_LT(KFI_VERSION(1, 7), KFI_VERSION(1, 7)));
}

static void each_flag_has_a_bit_of_its_own(struct kunit *test)
{
	static const u64 flags[] = {
		KFI_MSG, KFI_RMA, KFI_TAGGED, KFI_ATOMIC, KFI_TAGGED_RMA, KFI_READ,
		KFI_WRITE, KFI_SEND, KFI_RECV, KFI_REMOTE_READ, KFI_REMOTE_WRITE,
		KFI_MULTI_RECV, KFI_TAGGED_MULTI_RECV, KFI_RMA_EVENT, KFI_SOURCE,
		KFI_NAMED_RX_CTX, KFI_DIRECTED_RECV, KFI_LOCAL_COMM, KFI_REMOTE_COMM,
		KFI_REMOTE_CQ_DATA, KFI_MORE, KFI_PEEK, KFI_FENCE, KFI_COMPLETION,
		KFI_INJECT, KFI_INJECT_COMPLETE, KFI_TRANSMIT_COMPLETE,
		KFI_DELIVERY_COMPLETE, KFI_AFFINITY, KFI_NUMERICHOST, KFI_PROV_ATTR_ONLY,
		KFI_SELECTIVE_COMPLETION, KFI_REG_MR, KFI_CONTEXT, KFI_CONTEXT2,
		KFI_MSG_PREFIX, KFI_ASYNC_IOV, KFI_RX_CQ_DATA, KFI_LOCAL_MR,
		KFI_REMOTE_INVALIDATE, KFI_REGISTER, KFI_INVALIDATE, KFI_SYMMETRIC,
	};
	u64 taken = BIT(0);

	for (int i = 0; i < ARRAY_SIZE(flags); i++) {
		KUNIT_EXPECT_EQ_MSG(test, hweight64(flags[i] & ~taken), 1, "flag %d", i);
		taken |= flags[i];
	}
}

/* What clients' sources rely on. */
static_assert(KFI_ATOMICS == KFI_ATOMIC && KFI_TRANSMIT == KFI_SEND);
static_assert(KFI_NAME_MAX == 64 && KFI_EVENT == KFI_COMPLETION);
static_assert(KFI_KVEC == 1 && KFI_WAIT_NONE == 0 && KFI_ERRNO_OFFSET == 256);
static_assert(KFI_ADDR_UNSPEC == U64_MAX && KFI_ADDR_NOTAVAIL == U64_MAX);
static_assert(KFI_KEY_NOTAVAIL == U64_MAX && KFI_SHARED_CONTEXT == SIZE_MAX);
static_assert(KFI_TC_BEST_EFFORT == 0x200 && KFI_TC_NETWORK_CTRL == 0x205);
static_assert(sizeof(struct kfi_context) == 4 * sizeof(void *));
static_assert(sizeof(struct kfi_context2) == 8 * sizeof(void *));
static_assert(offsetof(struct kfid_wait, kfid) == offsetof(struct kfid_wait, fid));

static void code_points_make_traffic_classes(struct kunit *test)
{
	for (u8 dscp = 0; dscp < 64; dscp++) {
		KUNIT_EXPECT_EQ(test, kfi_tc_dscp_set(dscp), 0x100 + dscp);
		KUNIT_EXPECT_EQ(test, kfi_tc_dscp_get(kfi_tc_dscp_set(dscp)), dscp);
	}
	KUNIT_EXPECT_EQ(test, kfi_tc_dscp_get(KFI_TC_BULK_DATA), 0);
}

static void allocinfo_gives_five_empty_attributes(struct kunit *test)
{
	struct kfi_info *info = fx_keep_info(test->priv, kfi_allocinfo());

	KUNIT_ASSERT_TRUE(test, info->tx_attr && info->rx_attr && info->ep_attr &&
			  info->domain_attr && info->fabric_attr);
	KUNIT_EXPECT_NULL(test, memchr_inv(info, 0, offsetof(struct kfi_info, tx_attr)));
	KUNIT_EXPECT_NULL(test, memchr_inv(info->domain_attr, 0, sizeof(*info->domain_attr)));
}

static void dupinfo_of_nothing_is_empty(struct kunit *test)
{
	struct kfi_info *info = fx_keep_info(test->priv, kfi_dupinfo(NULL));

	KUNIT_EXPECT_NOT_NULL(test, info->fabric_attr);
	KUNIT_EXPECT_EQ(test, info->caps, 0);
	kfi_freeinfo(NULL);
}

static void expect_copy(struct kunit *test, const void *copy, const char *text)
{
	KUNIT_ASSERT_NOT_NULL(test, copy);
	KUNIT_EXPECT_STREQ(test, (const char *)copy, text);
}

/* The leak check and KASAN watch that the original frees all of its own. */
static void dupinfo_copies_one_info_deeply(struct kunit *test)
{
	struct kfi_info *info = kfi_allocinfo(), *copy;

	KUNIT_ASSERT_NOT_NULL(test, info);
	info->next = kfi_allocinfo();
	info->src_addr = kstrdup("src", GFP_KERNEL);
	info->src_addrlen = 4;
	info->dest_addr = kstrdup("dest", GFP_KERNEL);
	info->dest_addrlen = 5;
	info->tx_attr->size = 7;
	info->rx_attr->size = 8;
	info->ep_attr->auth_key = kstrdup("ek", GFP_KERNEL);
	info->ep_attr->auth_key_size = 3;
	info->domain_attr->auth_key = kstrdup("dk", GFP_KERNEL);
	info->domain_attr->auth_key_size = 3;
	info->domain_attr->name = kstrdup("domain", GFP_KERNEL);
	info->fabric_attr->name = kstrdup("fabric", GFP_KERNEL);
	info->fabric_attr->prov_name = kstrdup("provider", GFP_KERNEL);
	copy = kfi_dupinfo(info);
	kfi_freeinfo(info);

	fx_keep_info(test->priv, copy);
	KUNIT_EXPECT_NULL(test, copy->next);
	KUNIT_EXPECT_EQ(test, copy->tx_attr->size, 7);
	KUNIT_EXPECT_EQ(test, copy->rx_attr->size, 8);
	expect_copy(test, copy->src_addr, "src");
	expect_copy(test, copy->dest_addr, "dest");
	expect_copy(test, copy->ep_attr->auth_key, "ek");
	expect_copy(test, copy->domain_attr->auth_key, "dk");
	expect_copy(test, copy->domain_attr->name, "domain");
	expect_copy(test, copy->fabric_attr->name, "fabric");
	expect_copy(test, copy->fabric_attr->prov_name, "provider");
}

static struct kunit_case cases[] = {
	KUNIT_CASE(version_is_1_7),
	KUNIT_CASE(each_flag_has_a_bit_of_its_own),
	KUNIT_CASE(code_points_make_traffic_classes),
	KUNIT_CASE(allocinfo_gives_five_empty_attributes),
	KUNIT_CASE(dupinfo_of_nothing_is_empty),
	KUNIT_CASE(dupinfo_copies_one_info_deeply),
	{}
};

FX_SUITE(kfi_api_info, cases);
