// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <linux/inet.h>
#include <linux/module.h>
#include "rig.h"

#define LAND_SIZE ((2 * PLOTS + 1) * PLOT_SIZE)

static const struct fx_row loopback = {
	.provider = "tcp",
	.device = "lo",
	.addr = "127.0.0.1",
};

void link_accept(struct rig *rig, struct link *link)
{
	struct fx_end *end = &link->end;
	struct fx *fx = rig->fx;

	*end = (struct fx_end){ .domain = fx->server.domain };
	end->rx_cq = fx_cq(fx, end->domain, NULL, NULL, NULL);
	end->tx_cq = end->rx_cq;
	fx_endpoint(fx, end, fx_expect_event(fx, fx->pep_eq, &fx->pep->fid, KFI_CONNREQ)->info);
	FX_OK(rig->test, kfi_accept(end->ep, NULL, 0));
	fx_expect_event(fx, end->eq, &end->ep->fid, KFI_CONNECTED);
}

void link_dial(struct rig *rig, struct link *link, int window)
{
	struct ktcp_hello hello = hello_of(KTCP_REQUEST);

	link->sock = rig_connect(rig, window);
	KUNIT_ASSERT_TRUE(rig->test, peer_try_write(link->sock, &hello, sizeof(hello)));
	link_accept(rig, link);
	KUNIT_ASSERT_TRUE(rig->test, peer_try_read(link->sock, &hello, sizeof(hello)));
	KUNIT_ASSERT_EQ(rig->test, hello.type, KTCP_ACCEPT);
}

void link_close(struct rig *rig, struct link *link)
{
	FX_OK(rig->test, fx_close(rig->fx, &link->end.ep->fid));
	FX_OK(rig->test, fx_close(rig->fx, &link->end.rx_cq->fid));
	FX_OK(rig->test, fx_close(rig->fx, &link->end.eq->fid));
	peer_close(rig->test, link->sock);
}

int link_await_shutdown(struct rig *rig, struct link *link)
{
	fx_expect_ended(rig->fx, &link->end);
	return -kfi_shutdown_cause(link->end.ep);
}

void link_expect_refusal(struct rig *rig, struct link *link, enum ktcp_reason reason)
{
	static const int causes[] = {
		[KTCP_MALFORMED] = EPROTO,
		[KTCP_NO_ACCESS] = EACCES,
		[KTCP_TOO_LONG] = EMSGSIZE,
	};
	struct ktcp_frame frame = peer_expect(rig->test, link->sock, KTCP_REFUSE);

	KUNIT_EXPECT_EQ(rig->test, le16_to_cpu(frame.reason), reason);
	peer_expect_disconnect(rig->test, link->sock);
	KUNIT_EXPECT_EQ(rig->test, link_await_shutdown(rig, link), causes[reason]);
}

void rig_expect_bystander_works(struct rig *rig)
{
	struct ktcp_frame frame = FRAME(KTCP_SEND, KTCP_F_ACK_NOW | KTCP_F_CQ_DATA,
					.seq = rig->bystander_messages, .data = U64_MAX - 1);
	struct link *link = &rig->bystander;

	FX_OK(rig->test, kfi_recv(link->end.ep, NULL, 0, NULL, 0, NULL));
	peer_send(rig->test, link->sock, frame, NULL);
	KUNIT_ASSERT_EQ(rig->test, link_next(rig, link).cq.data, U64_MAX - 1);
	frame = peer_expect(rig->test, link->sock, KTCP_ACK);
	KUNIT_ASSERT_EQ(rig->test, le32_to_cpu(frame.ack), ++rig->bystander_messages);
}

void rig_expect_untouched(struct rig *rig, unsigned long open)
{
	unsigned int plot;

	for_each_set_bit(plot, &open, PLOTS)
		memset(rig_plot(rig, plot), UNTOUCHED, PLOT_SIZE);
	KUNIT_ASSERT_NULL(rig->test, memchr_inv(rig->land, UNTOUCHED, LAND_SIZE));
}

u64 rig_counter(struct rig *rig, const char *name)
{
	return fx_counter(rig->fx, rig->fx->server.domain, name);
}

void rig_map(struct rig *rig, struct kfid_mr *mr, enum plot plot, u64 access)
{
	const struct kvec iov = { rig_plot(rig, plot), PLOT_SIZE };
	const struct kfi_mr_attr attr = {
		.type = KFI_KVEC,
		.mr_iov = &iov,
		.iov_count = 1,
		.access = access,
	};

	KUNIT_ASSERT_EQ(rig->test, 1, kfi_mr_map(mr, &attr));
}

struct rig *rig_open_on(struct kunit *test, const struct fx_row *row, const char *public_addr)
{
	struct fx *fx = test->priv;
	struct rig *rig = fx_zeroed(fx, sizeof(*rig));

	rig->test = test;
	rig->fx = fx;
	rig->land = memset(fx_zeroed(fx, LAND_SIZE), UNTOUCHED, LAND_SIZE);
	fx->row = row;
	fx_hints(test)->tx_attr->size = RIG_QUEUE_SIZE;
	fx_listen(fx_open(test));
	memcpy(&rig->addr, &fx->pep_addr, sizeof(rig->addr));
	rig->addr.sin_addr.s_addr = in_aton(public_addr);

	link_dial(rig, &rig->bystander, 0);
	rig->writable = fx_region(fx, &rig->bystander.end, rig_plot(rig, PLOT_WRITABLE),
				  PLOT_SIZE, KFI_REMOTE_WRITE);
	rig->readable = fx_region(fx, &rig->bystander.end, rig_plot(rig, PLOT_READABLE),
				  PLOT_SIZE, KFI_REMOTE_READ);
	return rig;
}

struct rig *rig_open(struct kunit *test)
{
	return rig_open_on(test, &loopback, loopback.addr);
}

MODULE_DESCRIPTION("Tests of what is particular to kfi_tcp");
MODULE_LICENSE("Dual BSD/GPL");
