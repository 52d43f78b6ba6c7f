// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What only the packets show. Local TCP, and so siw, passes through "lo". */
#include <linux/ip.h>
#include <linux/netdevice.h>
#include <linux/tcp.h>
#include "fixture.h"

/* An iWARP read request, from the start of its MPA frame (RFC 5040). */
struct read_request {
	u8 headers[20];
	__be32 sink_key;
	__be64 sink_addr;
	__be32 len;
	__be32 source_key;
} __packed;

struct tap {
	struct packet_type type;
	/* Of the latest segment with data to the listener, and from it. */
	__be16 port;
	u8 tos[2];
	/* The sink of the latest read of this key. */
	u32 source_key;
	struct kfid_mr sink;
};

static int watch_packet(struct sk_buff *skb, struct net_device *dev, struct packet_type *type,
			struct net_device *first_dev)
{
	struct tap *tap = container_of(type, struct tap, type);
	struct read_request request;
	struct tcphdr tcp;
	struct iphdr ip;
	int data;

	if (skb_copy_bits(skb, 0, &ip, sizeof(ip)) || ip.protocol != IPPROTO_TCP ||
	    skb_copy_bits(skb, 4 * ip.ihl, &tcp, sizeof(tcp)) ||
	    (tcp.source != tap->port && tcp.dest != tap->port))
		goto out;
	data = 4 * (ip.ihl + tcp.doff);
	if (skb->len > data)
		tap->tos[tcp.source == tap->port] = ip.tos;
	if (!skb_copy_bits(skb, data, &request, sizeof(request)) &&
	    be32_to_cpu(request.source_key) == tap->source_key) {
		tap->sink.key = be32_to_cpu(request.sink_key);
		tap->sink.iova = be64_to_cpu(request.sink_addr);
	}
out:
	consume_skb(skb);
	return 0;
}

KUNIT_DEFINE_ACTION_WRAPPER(remove_tap, dev_remove_pack, struct packet_type *);

static struct tap *add_tap(struct fx *fx, u32 source_key)
{
	struct tap *tap = fx_zeroed(fx, sizeof(*tap));

	tap->type.type = htons(ETH_P_IP);
	tap->type.dev = init_net.loopback_dev;
	tap->type.func = watch_packet;
	tap->port = ((struct sockaddr_in *)&fx->pep_addr)->sin_port;
	tap->source_key = source_key;
	dev_add_pack(&tap->type);
	FX_OK(fx->test, kunit_add_action_or_reset(fx->test, remove_tap, &tap->type));
	return tap;
}

static void read_leaves_no_access_to_its_buffer(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	void *data = fx_random(fx, 64), *in = fx_zeroed(fx, 64), *other = fx_random(fx, 64);
	struct kfid_mr *source = fx_region(fx, &fx->server, data, 64, KFI_REMOTE_READ);
	struct kfid_mr *local = fx_region(fx, &fx->client, in, 64, KFI_READ);
	struct tap *tap = add_tap(fx, source->key);

	FX_OK(test, kfi_read(fx->client.ep, in, 64, kfi_mr_desc(local), 0, source->iova,
			     source->key, in));
	fx_expect(fx, fx->client.tx_cq, in, FX_READ, 0);
	KUNIT_ASSERT_TRUE(test, fx_eventually(READ_ONCE(tap->sink.iova)));

	/* The server tries the key that the read lent it. */
	swap(fx->client, fx->server);
	FX_OK(test, kfi_writemsg(fx->client.ep, fx_rma_msg(fx, other, 64, &tap->sink, other), 0));
	fx_expect_denied(fx, other, FX_WRITTEN);
	KUNIT_EXPECT_MEMEQ(test, in, data, 64);
}

static struct fx *pair_with_classes(struct kunit *test)
{
	struct fx *fx = test->priv;

	fx_hints(test)->domain_attr->tclass = KFI_TC_BULK_DATA;
	fx_listen(fx_open(test));
	fx->info->tx_attr->tclass = kfi_tc_tos_set(46 << 2 | 2);
	fx_connect(fx, &fx->client, &fx->server);
	return fx;
}

static void exchange_both_ways(struct fx *fx)
{
	fx_exchange(fx, &fx->client, &fx->server);
	fx_exchange(fx, &fx->server, &fx->client);
}

static void traffic_class_marks_the_packets(struct kunit *test)
{
	struct tap *tap = add_tap(pair_with_classes(test), 0);

	exchange_both_ways(test->priv);
	KUNIT_EXPECT_EQ(test, tap->tos[0] >> 2, 46);
	/* AF11, from the domain. */
	KUNIT_EXPECT_EQ(test, tap->tos[1] >> 2, 10);
}

/* rxe's local packets pass no interface, and siw marks none. */
static void connection_with_traffic_classes_works(struct kunit *test)
{
	exchange_both_ways(pair_with_classes(test));
}

static void retry_options_exist_where_packets_are_sent_again(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid *fid = &fx_endpoint(fx, &fx->client, fx->info)->fid;
	bool has = !fx_has(fx, FX_IWARP | FX_LOCAL);
	const size_t most[] = { 7, 31 };

	for (int i = 0; i < 2; i++) {
		int name = i ? KFI_OPT_ACK_TIMEOUT : KFI_OPT_RETRY_COUNT;
		size_t more = most[i] + 1;

		KUNIT_EXPECT_EQ(test, kfi_setopt(fid, KFI_OPT_ENDPOINT, name, most + i,
						 sizeof(more)),
				has ? 0 : -ENOPROTOOPT);
		KUNIT_EXPECT_EQ(test, kfi_setopt(fid, KFI_OPT_ENDPOINT, name, &more, sizeof(more)),
				has ? -EINVAL : -ENOPROTOOPT);
	}
}

static void mend_loopback(void *unused)
{
	WARN_ON(fx_shell("tc qdisc delete dev lo root"));
}

/* The server keeps the default, and so outlasts it. */
static void silent_peer_is_given_up_after_the_tries(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);

	fx_setopt(fx, ep, KFI_OPT_RETRY_COUNT, 1);
	fx_setopt(fx, ep, KFI_OPT_ACK_TIMEOUT, 16);
	fx_connect(fx, &fx->client, &fx->server);
	FX_OK(test, fx_shell("tc qdisc add dev lo root netem loss 100%%"));
	FX_OK(test, kunit_add_action_or_reset(test, mend_loopback, NULL));
	FX_OK(test, kfi_send(fx->server.ep, NULL, 0, NULL, 0, NULL));
	FX_OK(test, kfi_send(ep, NULL, 0, NULL, 0, NULL));
	fx_expect_ended(fx, &fx->client);
	KUNIT_EXPECT_EQ(test, kfi_shutdown_cause(ep), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, kfi_shutdown_cause(fx->server.ep), 0);
}

static struct kunit_case cases[] = {
	FX_CASE_WITH(read_leaves_no_access_to_its_buffer, siw),
	FX_CASE_WITH(traffic_class_marks_the_packets, sockets),
	FX_CASE_WITH(connection_with_traffic_classes_works, rdma),
	FX_CASE(retry_options_exist_where_packets_are_sent_again),
	FX_CASE_WITH(silent_peer_is_given_up_after_the_tries, sockets),
	{}
};

FX_SUITE(kfi_api_wire, cases);
