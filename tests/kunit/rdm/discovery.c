// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What kfi_getinfo() says of datagrams, and to whom. */
#include <kfi_cxi_ext.h>
#include "rig.h"

static struct kfi_info *find(struct fx *fx, const char *node, const char *service,
			     const struct kfi_info *hints)
{
	struct kfi_info *info;

	FX_OK(fx->test, kfi_getinfo(0, node, service, KFI_SOURCE, hints, &info));
	return fx_keep_info(fx, info);
}

static int try_find(const char *node, const char *service, const struct kfi_info *hints)
{
	struct kfi_info *info;
	int ret = kfi_getinfo(0, node, service, KFI_SOURCE, hints, &info);

	kfi_freeinfo(info);
	return ret;
}

static bool is_like(const struct kfi_info *a, const struct kfi_info *b)
{
	return !strcmp(a->fabric_attr->prov_name, b->fabric_attr->prov_name) &&
	       !strcmp(a->domain_attr->name, b->domain_attr->name) &&
	       a->caps == b->caps && a->src_addrlen == b->src_addrlen &&
	       !memcmp(a->src_addr, b->src_addr, a->src_addrlen);
}

/* But for the order, since a busier NIC comes later. */
static void connected_consumers_see_no_change(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct kfi_info *before = find(fx, NULL, NULL, NULL), *after, *old;
	int count = 0, alike;

	for (old = before; old; old = old->next)
		count++;
	/* The endpoints open a fabric and domains of the lower provider. */
	rig_pair(test);
	for (after = find(fx, NULL, NULL, NULL); after; after = after->next, count--) {
		for (alike = 0, old = before; old; old = old->next)
			alike += is_like(old, after);
		KUNIT_EXPECT_EQ(test, alike, 1);
		KUNIT_EXPECT_EQ(test, after->ep_attr->type, KFI_EP_MSG);
		KUNIT_EXPECT_NULL(test, after->fabric_attr->fabric);
		KUNIT_EXPECT_NULL(test, after->domain_attr->domain);
	}
	KUNIT_EXPECT_EQ(test, count, 0);
	KUNIT_EXPECT_EQ(test, try_find(fx->row->netdev, NULL, NULL), -EINVAL);
}

static void expect_both_providers(struct fx *fx, const struct kfi_info *hints)
{
	struct kfi_info *info = find(fx, "192.0.2.1", NULL, hints);

	KUNIT_EXPECT_STREQ(fx->test, info->fabric_attr->prov_name, "kverbs;rdm");
	KUNIT_EXPECT_EQ(fx->test, info->ep_attr->type, KFI_EP_RDM);
	KUNIT_ASSERT_NOT_NULL(fx->test, info->next);
	KUNIT_EXPECT_STREQ(fx->test, info->next->fabric_attr->prov_name, "tcp;rdm");
	KUNIT_EXPECT_NULL(fx->test, info->next->next);
}

static void hints_select_datagrams(struct kunit *test)
{
	struct kfi_fabric_attr fabric = { .prov_name = "RDM" };
	struct kfi_ep_attr ep = { .type = KFI_EP_RDM };
	struct fx *fx = test->priv;

	expect_both_providers(fx, &(struct kfi_info){ .caps = KFI_TAGGED });
	expect_both_providers(fx, &(struct kfi_info){ .caps = KFI_MULTI_RECV });
	expect_both_providers(fx, &(struct kfi_info){ .ep_attr = &ep });
	expect_both_providers(fx, &(struct kfi_info){ .fabric_attr = &fabric });
	ep.type = KFI_EP_MSG;
	KUNIT_EXPECT_EQ(test, try_find(NULL, NULL, &(struct kfi_info){
				.caps = KFI_TAGGED, .ep_attr = &ep }), -ENODATA);
}

static void expect_limit(struct fx *fx, size_t *hint, size_t limit)
{
	*hint = limit;
	KUNIT_EXPECT_EQ_MSG(fx->test, try_find(fx->row->addr, NULL, fx->hints), 0, "at %s",
			    fx->where);
	*hint = limit + 1;
	KUNIT_EXPECT_EQ_MSG(fx->test, try_find(fx->row->addr, NULL, fx->hints), -ENODATA,
			    "at %s", fx->where);
	*hint = 0;
}

static void limits_are_exact(struct kunit *test)
{
	struct kfi_info *hints = rig_hints(test), *info;
	struct fx *fx = test->priv;
	const char *addr = fx->row->addr;

	expect_limit(FX_HERE(fx), &hints->tx_attr->iov_limit, 256);
	expect_limit(FX_HERE(fx), &hints->tx_attr->rma_iov_limit, 256);
	expect_limit(FX_HERE(fx), &hints->tx_attr->inject_size, 1024);
	expect_limit(FX_HERE(fx), &hints->rx_attr->iov_limit, 256);
	expect_limit(FX_HERE(fx), &hints->rx_attr->size, SZ_64K);
	expect_limit(FX_HERE(fx), &hints->ep_attr->max_msg_size, SZ_1G);
	expect_limit(FX_HERE(fx), &hints->ep_attr->rx_ctx_cnt, 256);
	expect_limit(FX_HERE(fx), &hints->domain_attr->cq_data_size, 8);
	expect_limit(FX_HERE(fx), &hints->domain_attr->mr_key_size, 8);

	/* Receives become readable only for a consumer that asks for that. */
	hints->caps = 0;
	info = find(fx, addr, NULL, hints);
	KUNIT_EXPECT_EQ(test, info->caps & (KFI_TAGGED | KFI_TAGGED_RMA), KFI_TAGGED);
	KUNIT_EXPECT_EQ(test, info->mode, 0);
	KUNIT_EXPECT_EQ(test, info->domain_attr->mr_mode, KFI_MR_ENDPOINT);
	hints->caps = KFI_ATOMIC;
	KUNIT_EXPECT_EQ(test, try_find(addr, NULL, hints), -ENODATA);
}

static void drop_altname(void *netdev)
{
	WARN_ON(fx_shell("ip link property del dev %s altname cxi7", (char *)netdev));
}

static void interface_gives_compact_address(struct kunit *test)
{
	struct kfi_info *hints = rig_hints(test), *info;
	struct fx *fx = test->priv;
	struct sockaddr_storage own;
	struct kcxi_addr *addr;

	FX_OK(test, fx_shell("ip link property add dev %s altname cxi7", fx->row->netdev));
	FX_OK(test, kunit_add_action_or_reset(test, drop_altname, (void *)fx->row->netdev));
	FX_OK(test, kfi_parse_addr(fx->row->addr, 0, &own));

	info = find(fx, " cxi7\n", "3", hints);
	addr = info->src_addr;
	KUNIT_EXPECT_EQ(test, info->addr_format, KFI_ADDR_CXI);
	KUNIT_ASSERT_EQ(test, info->src_addrlen, sizeof(*addr));
	KUNIT_EXPECT_EQ(test, addr->nic, ntohl(((struct sockaddr_in *)&own)->sin_addr.s_addr));
	KUNIT_EXPECT_EQ(test, addr->pid, 3);
	KUNIT_EXPECT_NULL(test, info->next);
	/* A result is good as hints. */
	EXPECT_SAME(test, find(fx, NULL, NULL, info)->src_addr, addr, sizeof(*addr));

	KUNIT_EXPECT_EQ(test, try_find("cxi8", "0", hints), -ENODATA);
	KUNIT_EXPECT_EQ(test, try_find("cxi7", "65535", hints), -EINVAL);
	hints->addr_format = KFI_SOCKADDR_IN6;
	KUNIT_EXPECT_EQ(test, find(fx, fx->row->netdev, "3", hints)->src_addrlen,
			sizeof(struct sockaddr_in6));
}

static void no_service_picks_a_free_port(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *sites[] = { &rig->a, &rig->b };
	struct fx *fx = rig->fx;

	fx->hints->addr_format = KFI_FORMAT_UNSPEC;
	fx->info = find(fx, fx->row->netdev, NULL, fx->hints);
	KUNIT_EXPECT_EQ(test, ((struct kcxi_addr *)fx->info->src_addr)->pid, KCXI_PID_ANY);
	for (int i = 0; i < ARRAY_SIZE(sites); i++) {
		sites[i]->domain = NULL;
		rig_site(fx, sites[i]);
	}
	rig_exchange(fx, &rig->a, rig_insert(&rig->a, &rig->b.addr), &rig->b, 1);
}

static void contradictory_hints_are_refused(struct kunit *test)
{
	struct kfi_info *hints = rig_hints(test);
	struct fx *fx = test->priv;

	hints->tx_attr->caps = KFI_MSG | KFI_RECV;
	KUNIT_EXPECT_EQ(test, try_find(fx->row->addr, NULL, hints), -ENODATA);
	hints->tx_attr->caps = KFI_MSG | KFI_SEND;
	hints->rx_attr->caps = KFI_MSG | KFI_SEND;
	KUNIT_EXPECT_EQ(test, try_find(fx->row->addr, NULL, hints), -ENODATA);
	hints->rx_attr->caps = KFI_MSG | KFI_RECV;
	KUNIT_EXPECT_EQ(test, try_find(fx->row->addr, NULL, hints), 0);
	hints->ep_attr->auth_key = kzalloc(4, GFP_KERNEL);
	KUNIT_EXPECT_EQ(test, try_find(fx->row->addr, NULL, hints), -ENODATA);
}

static void open_domain_selects_its_device(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct kfi_info hints = { .caps = KFI_TAGGED };
	struct kfi_domain_attr domain = { .domain = rig->b.domain };
	struct fx *fx = rig->fx;
	struct kfi_info *info;

	hints.domain_attr = &domain;
	info = find(fx, fx->row->netdev, "0", &hints);
	KUNIT_EXPECT_PTR_EQ(test, info->domain_attr->domain, rig->b.domain);
	KUNIT_EXPECT_PTR_EQ(test, info->fabric_attr->fabric, fx->fabric);
	KUNIT_EXPECT_EQ(test, try_find("lo", "0", &hints), -ENODATA);
}

#define LOG_MARK "looking for fallbacks from here"

static void expect_fallbacks_logged(struct fx *fx, int count)
{
	int ret = fx_shell("log=$(dmesg | tac | sed '/" LOG_MARK "/q')\n"
			   "[ $(echo \"$log\" | grep -c 'choosing TCP') = %d ]\n"
			   "[ $(echo \"$log\" | grep -c 'suits %s,.*TCP on %s') = %d ]",
			   count, fx->row->addr, fx->row->netdev, count);

	KUNIT_EXPECT_EQ_MSG(fx->test, ret, 0, "at %s", fx->where);
}

static void choosing_tcp_is_logged(struct kunit *test)
{
	struct kfi_fabric_attr fabric = { .prov_name = "tcp;rdm" };
	const struct kfi_info hints = { .caps = KFI_TAGGED, .fabric_attr = &fabric };
	struct fx *fx = test->priv;

	/* An interface without an RDMA device. */
	fx_use_spare_device(test);
	pr_info(LOG_MARK "\n");
	find(fx, fx->row->addr, NULL, &hints);
	fabric.prov_name = NULL;
	find(fx, "192.0.2.1", NULL, &hints);
	expect_fallbacks_logged(FX_HERE(fx), 0);

	find(fx, fx->row->netdev, "0", &hints);
	fabric.prov_name = "rdm";
	find(fx, fx->row->addr, NULL, &hints);
	find(fx, fx->row->addr, NULL, NULL);
	expect_fallbacks_logged(FX_HERE(fx), 3);
}

static struct kunit_case cases[] = {
	FX_CASE(connected_consumers_see_no_change),
	KUNIT_CASE(hints_select_datagrams),
	FX_CASE(limits_are_exact),
	FX_CASE(interface_gives_compact_address),
	FX_CASE(no_service_picks_a_free_port),
	FX_CASE(contradictory_hints_are_refused),
	FX_CASE(open_domain_selects_its_device),
	FX_CASE_WITHOUT(choosing_tcp_is_logged, rdma),
	{}
};

FX_SUITE(kfi_rdm_discovery, cases);
