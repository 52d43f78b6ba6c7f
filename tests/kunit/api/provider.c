// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registering, loading and pinning providers. */
#include <kfi_prov.h>
#include "fixture.h"

static struct kfi_device *no_device(struct net *net, const struct sockaddr_storage *addr)
{
	return NULL;
}

static const struct kfi_provider_ops bare_ops = { .device_of = no_device };

static struct kfi_provider bare = {
	.name = "bare",
	.fabric_name = "none",
	.owner = THIS_MODULE,
	.ops = &bare_ops,
};

KUNIT_DEFINE_ACTION_WRAPPER(unregister, kfi_provider_unregister, struct kfi_provider *);

static void register_bare(struct kunit *test)
{
	FX_OK(test, kfi_provider_register(&bare));
	FX_OK(test, kunit_add_action_or_reset(test, unregister, &bare));
}

static int look_up(const char *name, u64 flags)
{
	struct kfi_fabric_attr fabric = { .prov_name = (char *)name };
	const struct kfi_info hints = { .fabric_attr = &fabric };
	struct kfi_info *info;
	int ret = kfi_getinfo(0, NULL, NULL, flags, &hints, &info);

	kfi_freeinfo(info);
	return ret;
}

static void provider_is_found_while_it_is_registered(struct kunit *test)
{
	register_bare(test);
	KUNIT_EXPECT_EQ(test, look_up("bare", KFI_PROV_ATTR_ONLY), 0);
	kunit_release_action(test, unregister, &bare);
	KUNIT_EXPECT_EQ(test, look_up("bare", KFI_PROV_ATTR_ONLY), -ENODATA);
}

static void provider_without_a_device_matches_nothing(struct kunit *test)
{
	register_bare(test);
	KUNIT_EXPECT_EQ(test, look_up("bare", 0), -ENODATA);
}

static void name_is_registered_once(struct kunit *test)
{
	static struct kfi_provider twin = { .name = "BARE", .ops = &bare_ops };

	register_bare(test);
	KUNIT_EXPECT_EQ(test, kfi_provider_register(&twin), -EEXIST);
}

static void missing_operation_is_not_implemented(struct kunit *test)
{
	const struct kfi_fabric_attr attr = { .prov_name = "bare" };
	const struct kfi_info info = {};
	struct kfid_fabric *fabric;
	struct kfid_pep *pep;

	register_bare(test);
	FX_OK(test, kfi_fabric(&attr, &fabric, NULL));
	fx_keep(test->priv, &fabric->fid);
	KUNIT_EXPECT_EQ(test, kfi_passive_ep(fabric, &info, &pep, NULL), -KFI_ENOSYS);
}

static void open_fabric_pins_the_module(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	KUNIT_EXPECT_EQ(test, fx_shell("read users </sys/module/kfi_%s/refcnt; [ $users = 1 ]",
				       fx->row->provider), 0);
}

static void provider_is_loaded_on_demand(struct kunit *test)
{
	FX_OK(test, look_up("tcp", 0));
	FX_OK(test, fx_shell("rmmod kfi_tcp"));
	KUNIT_EXPECT_EQ(test, look_up("tcp", 0), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(provider_is_found_while_it_is_registered),
	KUNIT_CASE(provider_without_a_device_matches_nothing),
	KUNIT_CASE(name_is_registered_once),
	KUNIT_CASE(missing_operation_is_not_implemented),
	FX_CASE_WITH(open_fabric_pins_the_module, lab),
	KUNIT_CASE(provider_is_loaded_on_demand),
	{}
};

FX_SUITE(kfi_api_provider, cases);
