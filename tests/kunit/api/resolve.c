// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Resolving in a given network namespace, and the reasons why that finds nothing. */
#include <linux/nsproxy.h>
#include <net/net_namespace.h>
#include "fixture.h"

/* From a block that is reserved for benchmarks, which no guest has a route to. */
#define INNER_ADDR	"198.18.0.1"
#define OTHER_ADDR	"198.18.0.2"

static void expect_miss(struct kunit *test, struct net *net, const char *node, u64 flags, int err,
			const char *words)
{
	char why[KFI_WHY_MAX] = "";
	struct kfi_info *hints = fx_hints(test), *info;

	KUNIT_EXPECT_EQ(test, kfi_getinfo_net(net, 0, node, NULL, flags, hints, &info, why), err);
	KUNIT_EXPECT_NULL(test, info);
	KUNIT_EXPECT_TRUE_MSG(test, strstr(why, words), "the reason is '%s'", why);
	KUNIT_EXPECT_EQ(test, kfi_getinfo_net(net, 0, node, NULL, flags, hints, &info, NULL), err);
}

static void each_miss_has_its_own_error(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_info *hints = fx_hints(test);

	expect_miss(test, &init_net, INNER_ADDR, 0, -ENETUNREACH, "no route to " INNER_ADDR);
	expect_miss(test, &init_net, INNER_ADDR, KFI_SOURCE, -EADDRNOTAVAIL,
		    "has the address " INNER_ADDR);
	expect_miss(test, &init_net, "no-address", 0, -EINVAL, "not valid");
	hints->tx_attr->size = fx->limits->tx_size + 1;
	expect_miss(test, &init_net, fx->row->addr, 0, -EOPNOTSUPP, "tx_attr->size");
	hints->addr_format = KFI_SOCKADDR_IN6;
	expect_miss(test, &init_net, fx->row->addr, 0, -EAFNOSUPPORT, "families differ");
	hints->fabric_attr->prov_name[0] = 'x';
	expect_miss(test, &init_net, fx->row->addr, 0, -EPROTONOSUPPORT, "no provider");
}

static void interface_without_a_device_is_named(struct kunit *test)
{
	expect_miss(test, &init_net, "127.0.0.1", 0, -ENODEV, "no usable device for 127.0.0.1");
}

static void remove_namespace(void *net)
{
	if (net)
		put_net(net);
	WARN_ON(fx_shell("ip netns delete inner"));
}

/* The name is given an id, by which the kernel finds it. */
static struct net *add_namespace(struct kunit *test)
{
	struct net *net;

	FX_OK(test, fx_shell("ip netns add inner && ip netns set inner 77 &&\n"
			     "ip -n inner -batch - <<EOF\n"
			     "link set lo up\n"
			     "link add near type dummy\n"
			     "link add far type dummy\n"
			     "link set near up\n"
			     "address add " INNER_ADDR "/32 dev near\n"
			     "address add " OTHER_ADDR "/32 dev far\n"
			     "EOF\n"));
	net = get_net_ns_by_id(&init_net, 77);
	FX_OK(test, kunit_add_action_or_reset(test, remove_namespace, net));
	KUNIT_ASSERT_NOT_NULL(test, net);
	return net;
}

static void connection_is_made_in_another_namespace(struct kunit *test)
{
	struct net *net = add_namespace(test);
	struct kfi_info *hints = fx_hints(test), *info;
	struct fx *fx = test->priv;

	kfree(hints->domain_attr->name);
	hints->domain_attr->name = NULL;
	expect_miss(test, net, fx->row->addr, KFI_SOURCE, -EADDRNOTAVAIL, fx->row->addr);
	expect_miss(test, net, OTHER_ADDR, KFI_SOURCE, -ENETDOWN, "link of " OTHER_ADDR);
	KUNIT_ASSERT_TRUE(test, fx_eventually(!kfi_getinfo_net(net, 0, INNER_ADDR, "0", KFI_SOURCE,
							       hints, &info, NULL)));
	fx->info = fx_keep_info(fx, info);
	FX_OK(test, kfi_fabric_net(net, info->fabric_attr, &fx->fabric, NULL));
	fx_keep(fx, &fx->fabric->fid);
	fx->client.domain = fx_domain(fx);
	fx->server.domain = fx_domain(fx);
	fx_connect(fx, &fx->client, &fx->server);
	fx_exchange(fx, &fx->client, &fx->server);
}

static struct kunit_case cases[] = {
	FX_CASE_WITH(each_miss_has_its_own_error, lab),
	FX_CASE_WITH(interface_without_a_device_is_named, lab_rdma),
	FX_CASE_WITHOUT(connection_is_made_in_another_namespace, rdma),
	{}
};

FX_SUITE(kfi_api_resolve, cases);
