// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connection requests that state an address which is, or is not, their own. */
#include <linux/if_infiniband.h>
#include <linux/netdevice.h>
#include <rdma/ib_cm.h>
#include "fixture.h"
#include "peer_check.h"

FX_ROWS(with_roce, FX_RDMA, FX_IWARP | FX_ADAPTER)

/* A client on bare rdma_cm. */
struct mock_peer {
	struct rdma_cm_id *id;
	struct completion event_came;
	enum rdma_cm_event_type event;
};

static int note_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct mock_peer *peer = id->context;

	peer->event = event->event;
	complete(&peer->event_came);
	return 0;
}

static void expect_cm_event(struct kunit *test, struct mock_peer *peer,
			    enum rdma_cm_event_type event)
{
	KUNIT_ASSERT_TRUE(test, wait_for_completion_timeout(&peer->event_came,
							    msecs_to_jiffies(FX_TIMEOUT_MS)));
	KUNIT_ASSERT_EQ(test, peer->event, event);
}

KUNIT_DEFINE_ACTION_WRAPPER(destroy_id, rdma_destroy_id, struct rdma_cm_id *);

/* Connects from the listener's own address, and states @address in the request. */
static struct mock_peer *request_as(struct fx *fx, const char *address)
{
	struct mock_peer *peer = fx_zeroed(fx, sizeof(*peer));
	/* No QP has this number, and the request is never accepted. */
	struct rdma_conn_param param = { .qp_num = 0xfffff0 };
	struct sockaddr_storage *source;
	struct kunit *test = fx->test;
	u16 port;

	init_completion(&peer->event_came);
	peer->id = rdma_create_id(&init_net, note_event, peer, RDMA_PS_TCP, IB_QPT_RC);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, peer->id);
	FX_OK(test, kunit_add_action_or_reset(test, destroy_id, peer->id));
	FX_OK(test, rdma_resolve_addr(peer->id, NULL, (struct sockaddr *)&fx->pep_addr,
				      FX_TIMEOUT_MS));
	expect_cm_event(test, peer, RDMA_CM_EVENT_ADDR_RESOLVED);
	FX_OK(test, rdma_resolve_route(peer->id, FX_TIMEOUT_MS));
	expect_cm_event(test, peer, RDMA_CM_EVENT_ROUTE_RESOLVED);

	/* The path is fixed by now, and the request's header is made from this. */
	source = &peer->id->route.addr.src_addr;
	port = ntohs(((struct sockaddr_in *)source)->sin_port);
	FX_OK(test, kfi_parse_addr(address, port, source));
	FX_OK(test, rdma_connect(peer->id, &param));
	return peer;
}

static void check_roce(struct kunit *test, const char *own, const char *other)
{
	struct fx *fx = fx_open(test);

	fx_listen(fx);
	expect_cm_event(test, request_as(fx, other), RDMA_CM_EVENT_REJECTED);
	KUNIT_EXPECT_TRUE(test, fx_eq_is_empty(fx->pep_eq));
	request_as(fx, own);
	fx_expect_event(fx, fx->pep_eq, &fx->pep->fid, KFI_CONNREQ);
}

static void roce_request_must_state_its_own_ipv4_address(struct kunit *test)
{
	const struct fx_row *row = test->param_value;

	check_roce(test, row->addr, row->vacant_addr);
}

static void roce_request_must_state_its_own_ipv6_address(struct kunit *test)
{
	const struct fx_row *row = test->param_value;

	fx_hints(test)->addr_format = KFI_SOCKADDR_IN6;
	check_roce(test, row->addr6, "2001:db8:1::99");
}

/* No guest has InfiniBand, so these cases give the check a route of their own. */

static netdev_tx_t drop_packet(struct sk_buff *skb, struct net_device *dev)
{
	dev_kfree_skb(skb);
	return NETDEV_TX_OK;
}

static int add_no_header(struct sk_buff *skb, struct net_device *dev, unsigned short type,
			 const void *daddr, const void *saddr, unsigned int len)
{
	return 0;
}

static void set_up_ipoib(struct net_device *dev)
{
	static const struct net_device_ops ops = { .ndo_start_xmit = drop_packet };
	/* An interface without these has no use for ARP. */
	static const struct header_ops header_ops = { .create = add_no_header };

	dev->netdev_ops = &ops;
	dev->header_ops = &header_ops;
	dev->type = ARPHRD_INFINIBAND;
	dev->addr_len = INFINIBAND_ALEN;
	dev->mtu = 2044;
	dev->needs_free_netdev = true;
}

KUNIT_DEFINE_ACTION_WRAPPER(remove_netdev, unregister_netdev, struct net_device *);

static const struct ipoib_request {
	const char *name;
	const char *stated;
	/* The last byte of each path's GID, fe80::N; 0 for no such path. */
	u8 gids[2];
	int result;
} ipoib_requests[] = {
	{ "own address", "203.0.113.34", { 2 }, 0 },
	{ "this host", "203.0.113.33", { 1 }, 0 },
	{ "another's address", "203.0.113.34", { 3 }, -EACCES },
	{ "this host's address", "203.0.113.33", { 2 }, -EACCES },
	{ "another alternate path", "203.0.113.34", { 2, 3 }, -EACCES },
	{ "vacant address", "203.0.113.35", { 2 }, -ETIMEDOUT },
};

KUNIT_ARRAY_PARAM_DESC(ipoib_request, ipoib_requests, name);

/* Flags and a QP number, and then the GID fe80::2. */
#define NEIGHBOUR "00:00:00:48:fe:80:00:00:00:00:00:00:00:00:00:00:00:00:00:02"

static void infiniband_request_must_come_from_the_neighbours_gid(struct kunit *test)
{
	struct net_device *dev = alloc_netdev(0, "net-ipoib", NET_NAME_USER, set_up_ipoib);
	static const u8 own_address[INFINIBAND_ALEN] = { [4] = 0xfe, 0x80, [19] = 1 };
	struct rdma_route *route = fx_zeroed(test->priv, sizeof(*route));
	const struct ipoib_request *request = test->param_value;
	int i;

	KUNIT_ASSERT_NOT_NULL(test, dev);
	dev_addr_set(dev, own_address);
	FX_OK(test, register_netdev(dev));
	FX_OK(test, kunit_add_action_or_reset(test, remove_netdev, dev));
	FX_OK(test, fx_shell("ip -batch - <<EOF\n"
			     "link set net-ipoib up\n"
			     "address add 203.0.113.33/28 dev net-ipoib\n"
			     "neighbour add 203.0.113.34 lladdr %s dev net-ipoib\n"
			     "EOF\n", NEIGHBOUR));

	FX_OK(test, kfi_parse_addr("203.0.113.33", 0, &route->addr.src_addr));
	FX_OK(test, kfi_parse_addr(request->stated, 0, &route->addr.dst_addr));
	route->addr.dev_addr.net = &init_net;
	route->addr.dev_addr.dev_type = dev->type;
	route->addr.dev_addr.bound_dev_if = dev->ifindex;
	route->path_rec = fx_zeroed(test->priv, sizeof(*route->path_rec) * 2);
	for (i = 0; i < 2 && request->gids[i]; i++)
		route->path_rec[i].dgid = (union ib_gid){
			.raw = { 0xfe, 0x80, [15] = request->gids[i] },
		};
	route->num_pri_alt_paths = i;
	KUNIT_EXPECT_EQ(test, kverbs_check_peer_address(route), request->result);
}

static struct kunit_case cases[] = {
	FX_CASE_WITH(roce_request_must_state_its_own_ipv4_address, roce),
	FX_CASE_WITH(roce_request_must_state_its_own_ipv6_address, roce),
	KUNIT_CASE_PARAM(infiniband_request_must_come_from_the_neighbours_gid,
			 ipoib_request_gen_params),
	{}
};

FX_SUITE(kfi_kverbs_peer_address, cases);
