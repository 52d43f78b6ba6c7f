// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <net/sch_generic.h>
#include "nat.h"

#define OUR_DEV		"nat-kfi"
#define OUR_ADDR	"203.0.113.65"
#define OUR_ALIAS	"203.0.113.82"
#define PEER_DEV	"nat-peer"
#define PEER_ADDR	"203.0.113.81"
#define PEER_ALIAS	"203.0.113.66"
#define OUR_SIDE	OUR_ADDR " " OUR_ALIAS
#define PEER_SIDE	PEER_ADDR " " PEER_ALIAS
#define MAC		"02:00:00:00:00:01"
#define ARP_PROBES	3

/*
 * Takes an interface, its address and alias, and those of the other side. It gets
 * no IPv6 address, so that the rig's packets are the only ones. The neighbour comes
 * before the address, or else a socket that an earlier case left could create it first.
 */
static const char set_up_side[] =
	"ip -batch - <<EOF\n"
	"link set $1 address " MAC " mtu 9000 addrgenmode none\n"
	"link set $1 up\n"
	"neighbour add $5 lladdr " MAC " dev $1\n"
	"address add $2/28 dev $1\n"
	"EOF\n"
	"tc -batch - <<EOF\n"
	"qdisc add dev $1 ingress\n"
	"filter add dev $1 ingress protocol ip u32 match u32 0 0 \\\n"
	"action nat ingress $3 $2 pipe action nat egress $4 $5\n"
	"EOF\n";

static const struct fx_row row = {
	.provider = "tcp",
	.device = OUR_DEV,
	.addr = OUR_ADDR,
};

static void remove_pair(void *unused)
{
	WARN_ON(fx_shell("ip link delete " OUR_DEV));
}

struct rig *nat_open(struct kunit *test)
{
	FX_OK(test, kunit_add_action(test, remove_pair, NULL));
	FX_OK(test, fx_shell("side() {\n%s}\n"
			     "ip link add " OUR_DEV " type veth peer name " PEER_DEV "\n"
			     "side " OUR_DEV " " OUR_SIDE " " PEER_SIDE "\n"
			     "side " PEER_DEV " " PEER_SIDE " " OUR_SIDE "\n", set_up_side));
	KUNIT_ASSERT_TRUE(test, fx_eventually(fx_serves(&row, OUR_ADDR)));
	return rig_open_on(test, &row, OUR_ALIAS);
}

void nat_impair(struct kunit *test, const char *netem_options)
{
	KUNIT_EXPECT_EQ(test, 0, fx_shell("tc qdisc add dev " OUR_DEV " root netem %s",
					  netem_options));
}

void nat_mend(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, 0, fx_shell("tc qdisc delete dev " OUR_DEV " root"));
}

static struct gnet_stats_queue queue_stats(void)
{
	struct gnet_stats_queue stats;
	struct net_device *dev;

	rcu_read_lock();
	dev = dev_get_by_name_rcu(&init_net, OUR_DEV);
	/* Callers poll, so a stale value does no harm. */
	stats = data_race(rcu_dereference(dev->qdisc)->qstats);
	rcu_read_unlock();
	return stats;
}

bool nat_holds(size_t len)
{
	return queue_stats().backlog >= len;
}

unsigned int nat_drops(void)
{
	return queue_stats().drops;
}

void nat_lose_neighbour(struct kunit *test, unsigned int timeout_ms)
{
	FX_OK(test, fx_shell("ip -batch - <<EOF\n"
			     "ntable change name arp_cache dev " OUR_DEV
			     " retrans %u mcast_probes %u\n"
			     "neighbour delete " PEER_ALIAS " dev " OUR_DEV "\n"
			     "EOF\n", timeout_ms / ARP_PROBES, ARP_PROBES));
}
