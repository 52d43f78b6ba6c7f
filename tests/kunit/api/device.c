// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Devices that go, come back, lose their link, or change their name. */
#include <linux/delay.h>
#include <linux/inetdevice.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>
#include <linux/utsname.h>
#include "fixture.h"

static struct fx *spare_pair(struct kunit *test)
{
	fx_use_spare_device(test);
	return fx_pair(test);
}

static void expect_removal(struct fx *fx, struct fx_end *end)
{
	struct fx_event *event = fx_next_event(fx, end->eq);

	/* An interface goes down on its way out. */
	if (event->err == ENETDOWN && !fx_has(fx, FX_RDMA))
		event = fx_next_event(fx, end->eq);
	KUNIT_EXPECT_EQ(fx->test, event->err, ENODEV);
	fx_expect_event(fx, end->eq, &end->ep->fid, KFI_SHUTDOWN);
	KUNIT_EXPECT_EQ(fx->test, kfi_shutdown_cause(end->ep), -ENODEV);
}

static void removal_ends_everything_unaided(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct fx_end waiting;

	fx_use_spare_device(test);
	fx_open(test);
	waiting = fx->client;
	if (fx_has(fx, FX_SRX))
		fx->server.srx = fx_srx(fx, fx->server.domain, 4);
	fx_connect(fx, &fx->client, &fx->server);
	fx_region(fx, &fx->server, fx_zeroed(fx, 8), 8,
		  fx_has(fx, FX_BOUNCES) ? KFI_RECV : FX_REMOTE);
	FX_OK(test, kfi_recv(fx->client.ep, fx_zeroed(fx, 8), 8, NULL, 0, FX_CTX(1)));
	FX_OK(test, kfi_recv(fx->server.srx ?: fx->server.ep, fx_zeroed(fx, 8), 8, NULL, 0,
			     FX_CTX(2)));
	fx_setopt(fx, fx_endpoint(fx, &waiting, fx->info), KFI_OPT_CONNECT_TIMEOUT, INT_MAX);
	fx_request(fx, &waiting, NULL, 0);

	fx_remove_spare_device(fx);
	expect_removal(fx, &fx->client);
	expect_removal(fx, &fx->server);
	fx_expect_error_event(fx, waiting.eq, &waiting.ep->fid, ENODEV);
	fx_expect_error_event(fx, fx->pep_eq, &fx->pep->fid, ENODEV);
	fx_expect_error(fx, fx->client.rx_cq, FX_CTX(1), FX_RECEIVED, ECANCELED);
	fx_expect_error(fx, fx->server.rx_cq, FX_CTX(2), FX_RECEIVED,
			fx->server.srx ? ENODEV : ECANCELED);
}

static void expect_nothing_opens(struct fx *fx)
{
	struct kfid_domain *domain = fx->client.domain, *no_domain;
	struct kunit *test = fx->test;
	struct kfi_info *info;
	struct kfid_cntr *cntr;
	struct kfid_ep *ep;
	struct kfid_cq *cq;
	struct kfid_mr *mr;

	KUNIT_EXPECT_EQ(test, kfi_getinfo(0, NULL, NULL, 0, fx->hints, &info), -ENODATA);
	KUNIT_EXPECT_EQ(test, kfi_domain(fx->fabric, fx->info, &no_domain, NULL), -ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_endpoint(domain, fx->info, &ep, NULL), -ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_cq_open(domain, NULL, &cq, NULL, NULL), -ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_cntr_open(domain, NULL, &cntr, NULL), -ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_mr_alloc(domain, 1, &mr, NULL), -ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_mr_reg(domain, fx, 8, KFI_SEND, 0, 0, 0, &mr, NULL), -ENODEV);
}

static void handles_outlast_their_device(struct kunit *test)
{
	struct fx *fx = spare_pair(test);
	struct fx_vector *page = &(struct fx_vector){ 1, 8, &(struct kvec){ fx_zeroed(fx, 8), 8 } };
	struct kfi_mr_attr attr = fx_vector_attr(page, KFI_KVEC, FX_REMOTE);
	struct kfid_mr *io = fx_io_region(fx, fx->client.domain, 1);
	struct kfid_mr *local = fx_region(fx, &fx->client, page->kvec->iov_base, 8, KFI_SEND);
	struct kfid_ep *ep = fx->client.ep;
	struct fx_end idle = { .domain = fx->client.domain };

	fx_endpoint(fx, &idle, fx->info);
	KUNIT_ASSERT_EQ(test, kfi_mr_map(io, &attr), 1);
	FX_OK(test, kfi_mr_post_reg(ep, io, 0, NULL));
	fx_remove_spare_device(fx);
	fx_expect_error_event(fx, fx->pep_eq, &fx->pep->fid, ENODEV);

	KUNIT_EXPECT_EQ(test, kfi_send(ep, page->kvec->iov_base, 8, kfi_mr_desc(local), 0, NULL),
			-ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_recv(ep, NULL, 0, NULL, 0, NULL), -ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_connect(idle.ep, &fx->pep_addr, NULL, 0), -ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_listen(fx->pep), -ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_mr_enable(local), -ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_mr_reset(io), -ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_mr_map(io, &attr), -ENODEV);
	expect_nothing_opens(fx);
}

static void wildcard_listener_hears_a_device_that_returns(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct sockaddr_in *own;
	struct in_addr host;

	fx_use_spare_device(test);
	own = fx_open(test)->info->src_addr;
	host = own->sin_addr;
	own->sin_addr.s_addr = htonl(INADDR_ANY);
	fx_listen(fx);
	((struct sockaddr_in *)&fx->pep_addr)->sin_addr = host;

	fx_remove_spare_device(fx);
	fx_add_spare_device(fx);
	fx->client.domain = fx_domain(fx);
	fx->server.domain = fx_domain(fx);
	fx_connect(fx, &fx->client, &fx->server);
	fx_exchange(fx, &fx->client, &fx->server);
}

static void listener_learns_of_removal_through_a_full_queue(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct kfi_eq_entry entry = {};
	unsigned int fillers = 0;
	u32 type;

	fx_use_spare_device(test);
	fx_listen(fx_open(test));
	while (kfi_eq_write(fx->pep_eq, KFI_NOTIFY, &entry, sizeof(entry), 0) > 0)
		fillers++;
	KUNIT_ASSERT_GT(test, fillers, 0);

	fx_remove_spare_device(fx);
	KUNIT_ASSERT_TRUE(test, fx_eventually(kfi_listen(fx->pep) == -ENODEV));
	while (fillers--)
		KUNIT_ASSERT_GT(test, kfi_eq_read(fx->pep_eq, &type, &entry, sizeof(entry), 0), 0);
	fx_expect_error_event(fx, fx->pep_eq, &fx->pep->fid, ENODEV);
}

static bool is_siw_of_6_1(struct fx *fx)
{
	return fx_has(fx, FX_IWARP) && strstarts(init_utsname()->release, "6.1.");
}

static void expect_port_down(struct fx *fx, struct fx_end *end)
{
	struct fx_event *event = fx_next_event(fx, end->eq);

	KUNIT_EXPECT_PTR_EQ(fx->test, event->fid, &end->ep->fid);
	/* That driver ends its connections when the link is about to go down. */
	if (!is_siw_of_6_1(fx) || event->type != KFI_SHUTDOWN)
		KUNIT_EXPECT_EQ(fx->test, event->err, ENETDOWN);
}

static void port_that_goes_down_is_reported(struct kunit *test)
{
	struct fx *fx = spare_pair(test);

	FX_OK(test, fx_shell("ip link set %s down", fx->row->netdev));
	expect_port_down(fx, &fx->client);
	expect_port_down(fx, &fx->server);
}

/* These two do what the bonding driver does, which the guests' kernels lack. */
static void change_mac(struct fx *fx)
{
	FX_OK(fx->test, fx_shell("ip link set %s address 02:00:00:00:00:07", fx->row->netdev));
}

static void announce_failover(struct net_device *netdev)
{
	netdev->flags |= IFF_MASTER;
	netdev->priv_flags |= IFF_BONDING;
	call_netdevice_notifiers(NETDEV_BONDING_FAILOVER, netdev);
	netdev->priv_flags &= ~IFF_BONDING;
	netdev->flags &= ~IFF_MASTER;
}

static void fail_over(struct fx *fx)
{
	change_mac(fx);
	rtnl_lock();
	announce_failover(__dev_get_by_name(&init_net, fx->row->netdev));
	rtnl_unlock();
}

static void change_address(struct fx *fx, const char *verb, const char *addr)
{
	FX_OK(fx->test, fx_shell("ip address %s %s/28 dev %s", verb, addr, fx->row->netdev));
}

/* The RDMA core changes GIDs in the background, but in order. */
static void await_gid_changes(struct fx *fx)
{
	change_address(fx, "add", fx->row->vacant_addr);
	KUNIT_ASSERT_TRUE(fx->test, fx_eventually(fx_serves(fx->row, fx->row->vacant_addr)));
}

static void moved_address_ends_connections_but_not_listeners(struct kunit *test)
{
	struct fx *fx = spare_pair(test);
	struct fx_event *event;

	fail_over(fx);
	event = fx_next_event(fx, fx->pep_eq);
	KUNIT_EXPECT_PTR_EQ(test, event->fid, &fx->pep->fid);
	fx_expect_ended(fx, &fx->client);
	fx_expect_ended(fx, &fx->server);
	/* The end that hears first may take the other with it. */
	KUNIT_EXPECT_TRUE(test, kfi_shutdown_cause(fx->client.ep) == -EADDRNOTAVAIL ||
			  kfi_shutdown_cause(fx->server.ep) == -EADDRNOTAVAIL);
	if (is_siw_of_6_1(fx)) {
		fx_known_failure(test, "siw-stale-gid", event->err == ENODEV);
		if (event->err == ENODEV)
			return;
	}
	KUNIT_ASSERT_EQ(test, event->err, EADDRNOTAVAIL);
	await_gid_changes(fx);
	fx_reconnect(fx);
}

static int fail_over_on_deletion(struct notifier_block *block, unsigned long event, void *addr)
{
	if (event == NETDEV_DOWN) {
		announce_failover(((struct in_ifaddr *)addr)->ifa_dev->dev);
		msleep(200);
	}
	return NOTIFY_DONE;
}

/* A failover leaves a RoCE port without GIDs for a moment, which this prolongs. */
static void listener_outlasts_a_gap_in_its_address(struct kunit *test)
{
	struct notifier_block watch = { .notifier_call = fail_over_on_deletion };
	struct fx *fx = test->priv;
	int ret;

	fx_use_spare_device(test);
	fx_listen(fx_open(test));
	change_mac(fx);
	FX_OK(test, register_inetaddr_notifier(&watch));
	ret = fx_shell("printf 'address %%s %s/28 dev %s\\n' delete add | ip -batch -",
		       fx->row->addr, fx->row->netdev);
	unregister_inetaddr_notifier(&watch);
	FX_OK(test, ret);
	fx_expect_error_event(fx, fx->pep_eq, &fx->pep->fid, EADDRNOTAVAIL);
	await_gid_changes(fx);
	fx_connect(fx, &fx->client, &fx->server);
}

static void listener_is_lost_with_its_address(struct kunit *test)
{
	struct fx *fx = test->priv;

	fx_use_spare_device(test);
	fx_listen(fx_open(test));
	change_address(fx, "delete", fx->row->addr);
	fail_over(fx);
	fx_expect_error_event(fx, fx->pep_eq, &fx->pep->fid, ENODEV);
}

static void renamed_device_keeps_its_consumers(struct kunit *test)
{
	struct fx *fx = spare_pair(test);
	struct kfi_info *info;

	FX_OK(test, fx_shell("rdma dev set %s name moved0", fx->row->device));
	KUNIT_EXPECT_EQ(test, kfi_getinfo(0, NULL, NULL, 0, fx->hints, &info), -ENODATA);
	strscpy(fx->hints->domain_attr->name, "moved0", strlen(fx->row->device) + 1);
	FX_OK(test, kfi_getinfo(0, NULL, NULL, 0, fx->hints, &info));
	fx_keep_info(fx, info);

	fx_exchange(fx, &fx->client, &fx->server);
	fx_reconnect(fx);
	KUNIT_EXPECT_GE(test, fx_getopt(fx, &fx->pep->fid, KFI_OPT_CM_DATA_SIZE), 56);
	FX_OK(test, fx_shell("rdma dev set moved0 name %s", fx->row->device));
}

static struct kunit_case cases[] = {
	FX_CASE_WITH(removal_ends_everything_unaided, lab),
	FX_CASE_WITH(handles_outlast_their_device, lab),
	FX_CASE_WITH(wildcard_listener_hears_a_device_that_returns, lab),
	FX_CASE_WITH(listener_learns_of_removal_through_a_full_queue, lab),
	FX_CASE_WITH(port_that_goes_down_is_reported, lab),
	FX_CASE_WITH(moved_address_ends_connections_but_not_listeners, lab_rdma),
	FX_CASE_WITH(listener_outlasts_a_gap_in_its_address, lab_roce),
	FX_CASE_WITH(listener_is_lost_with_its_address, lab_roce),
	FX_CASE_WITH(renamed_device_keeps_its_consumers, lab_rdma),
	{}
};

FX_SUITE(kfi_api_device, cases);
