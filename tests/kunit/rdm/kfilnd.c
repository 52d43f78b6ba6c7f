// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The calls that Lustre's kfilnd makes, in its order and with its arguments. It
 * compares completion flags for equality, and stops the machine on any other.
 */
#include <kfi_cxi_ext.h>
#include "rig.h"

#define CONTEXTS	2
#define BUFFERS		2
#define BUFFER_SIZE	SZ_16K
#define IMMEDIATE_SIZE	4096
#define CONTEXT_BITS	8
#define CREDITS		16

struct lnd_context {
	struct kfid_ep *tx;
	struct kfid_ep *rx;
	struct kfid_cq *tx_cq;
	struct kfid_cq *rx_cq;
	void *buffers[BUFFERS];
	atomic_t handler_calls;
};

struct lnd {
	struct fx *fx;
	const char *service;
	u32 nic;
	struct kfid_domain *domain;
	struct kfid_av *av;
	struct kfid_ep *sep;
	struct lnd_context contexts[CONTEXTS];
	kfi_addr_t peer;
};

static struct kfi_info *lnd_getinfo(struct fx *fx, const char *service,
				    struct kfid_domain *reuse)
{
	struct kfi_info *hints = fx_keep_info(fx, kfi_allocinfo()), *info;
	u32 auth_key = 255;
	int ret;

	hints->caps = KFI_MSG | KFI_RMA | KFI_SEND | KFI_RECV | KFI_READ | KFI_WRITE |
		      FX_REMOTE | KFI_MULTI_RECV | KFI_REMOTE_COMM | KFI_NAMED_RX_CTX |
		      KFI_TAGGED | KFI_TAGGED_RMA | KFI_DIRECTED_RECV;
	*hints->fabric_attr = (struct kfi_fabric_attr){
		.fabric = fx->fabric, .prov_version = KFI_VERSION(1, 0),
	};
	*hints->domain_attr = (struct kfi_domain_attr){
		.domain = reuse, .mr_iov_limit = 256, .mr_key_size = 4,
		.resource_mgmt = KFI_RM_DISABLED, .tclass = KFI_TC_BEST_EFFORT,
	};
	*hints->rx_attr = (struct kfi_rx_attr){
		.op_flags = KFI_COMPLETION | KFI_MULTI_RECV, .iov_limit = 256,
	};
	*hints->tx_attr = (struct kfi_tx_attr){
		.op_flags = KFI_COMPLETION, .iov_limit = 256, .rma_iov_limit = 256,
		.tclass = KFI_TC_BEST_EFFORT,
	};
	*hints->ep_attr = (struct kfi_ep_attr){
		.max_msg_size = SZ_1M, .auth_key = (u8 *)&auth_key, .auth_key_size = 4,
	};
	ret = kfi_getinfo(0, fx->row->netdev, service, KFI_SOURCE, hints, &info);
	hints->ep_attr->auth_key = NULL;
	FX_OK(fx->test, ret);
	fx_keep_info(fx, info);

	/* It takes the first; for tcp, an administrator leaves no other. */
	while (info && !strstarts(info->fabric_attr->prov_name, fx->row->provider))
		info = info->next;
	KUNIT_ASSERT_NOT_NULL(fx->test, info);
	KUNIT_ASSERT_EQ(fx->test, info->src_addrlen, sizeof(struct kcxi_addr));
	return info;
}

static void count_call(struct kfid_cq *cq, void *context)
{
	atomic_inc(&((struct lnd_context *)context)->handler_calls);
}

static void post_buffer(struct fx *fx, struct lnd_context *ctx, void *buffer)
{
	FX_OK(fx->test, kfi_recv(ctx->rx, buffer, BUFFER_SIZE, NULL, ANY, buffer));
}

static void open_context(struct lnd *lnd, int index)
{
	const struct kfi_cq_attr cq = {
		.size = 10 * CREDITS, .flags = KFI_AFFINITY, .format = KFI_CQ_FORMAT_DATA,
		.signaling_vector = index % num_online_cpus(),
	};
	const struct kfi_rx_attr rx = {
		.op_flags = KFI_COMPLETION | KFI_MULTI_RECV, .size = CREDITS + BUFFERS,
		.iov_limit = 256,
	};
	const struct kfi_tx_attr tx = {
		.op_flags = KFI_COMPLETION | KFI_TRANSMIT_COMPLETE, .size = 2 * CREDITS,
		.iov_limit = 256, .rma_iov_limit = 256, .tclass = KFI_TC_BEST_EFFORT,
	};
	struct lnd_context *ctx = &lnd->contexts[index];
	struct fx *fx = lnd->fx;
	int i;

	ctx->rx_cq = fx_cq(fx, lnd->domain, &cq, count_call, ctx);
	ctx->tx_cq = fx_cq(fx, lnd->domain, &cq, count_call, ctx);
	FX_OK(fx->test, kfi_rx_context(lnd->sep, index, &rx, &ctx->rx, ctx));
	fx_keep(fx, &ctx->rx->fid);
	fx_setopt(fx, ctx->rx, KFI_OPT_MIN_MULTI_RECV, IMMEDIATE_SIZE);
	FX_OK(fx->test, kfi_tx_context(lnd->sep, index, &tx, &ctx->tx, ctx));
	fx_keep(fx, &ctx->tx->fid);
	FX_OK(fx->test, kfi_ep_bind(ctx->rx, &ctx->rx_cq->fid, 0));
	FX_OK(fx->test, kfi_ep_bind(ctx->tx, &ctx->tx_cq->fid, 0));
	FX_OK(fx->test, kfi_enable(ctx->rx));
	FX_OK(fx->test, kfi_enable(ctx->tx));
	for (i = 0; i < BUFFERS; i++) {
		ctx->buffers[i] = fx_zeroed(fx, BUFFER_SIZE);
		post_buffer(fx, ctx, ctx->buffers[i]);
	}
}

static struct lnd *lnd_start(struct fx *fx, const char *service, struct kfid_domain *reuse)
{
	const struct kfi_av_attr av = { .rx_ctx_bits = CONTEXT_BITS };
	struct lnd *lnd = fx_zeroed(fx, sizeof(*lnd));
	struct kfi_cxi_domain_ops *ops;
	struct kunit *test = fx->test;
	struct device *device;
	int i;

	fx->info = lnd_getinfo(fx, service, reuse);
	if (!fx->fabric) {
		FX_OK(test, kfi_fabric(fx->info->fabric_attr, &fx->fabric, NULL));
		fx_keep(fx, &fx->fabric->fid);
	}
	KUNIT_EXPECT_EQ(test, kfi_open_ops(&fx->fabric->fid, KFI_CXI_FAB_OPS_1, 0,
					   (void **)&ops, NULL), -KFI_ENOSYS);
	lnd->fx = fx;
	lnd->service = service;
	lnd->nic = ((struct kcxi_addr *)fx->info->src_addr)->nic;
	lnd->domain = reuse ?: fx_domain(fx);
	FX_OK(test, kfi_open_ops(&lnd->domain->fid, KFI_CXI_DOM_OPS_1, 0, (void **)&ops, NULL));
	FX_OK(test, ops->get_device(&lnd->domain->fid, &device));
	KUNIT_EXPECT_PTR_EQ(test, device, kfi_domain_dma_device(lnd->domain));

	lnd->av = rig_av(fx, lnd->domain, &av);
	FX_OK(test, kfi_scalable_ep(lnd->domain, fx->info, &lnd->sep, lnd));
	fx_keep(fx, &lnd->sep->fid);
	FX_OK(test, kfi_scalable_ep_bind(lnd->sep, &lnd->av->fid, 0));
	FX_OK(test, kfi_enable(lnd->sep));
	for (i = 0; i < CONTEXTS; i++)
		open_context(lnd, i);
	return lnd;
}

static void meet(struct lnd *lnd, const struct lnd *peer)
{
	char node[16];

	snprintf(node, sizeof(node), "%#x", peer->nic);
	KUNIT_ASSERT_EQ(lnd->fx->test, kfi_av_insertsvc(lnd->av, node, peer->service,
							&lnd->peer, 0, lnd), 1);
}

static kfi_addr_t at_context(const struct lnd *lnd, int index)
{
	return kfi_rx_addr(lnd->peer, index, CONTEXT_BITS);
}

/* Four of the longest fill a buffer, and the fourth releases it. */
static void send_immediates(struct lnd *from, struct lnd *to)
{
	struct lnd_context *ctx = &to->contexts[1];
	struct fx *fx = from->fx;
	void *out = fx_random(fx, IMMEDIATE_SIZE), *buffer;
	struct fx_entry entry;
	int i;

	for (i = 0; i < 12; i++) {
		buffer = ctx->buffers[i / 4 % BUFFERS];
		FX_OK(fx->test, kfi_send(from->contexts[i & 1].tx, out, IMMEDIATE_SIZE, NULL,
					 at_context(from, 1), out));
		fx_expect(fx, from->contexts[i & 1].tx_cq, out, KFI_MSG | KFI_SEND, 0);
		entry = fx_expect(fx, ctx->rx_cq, buffer, KFI_MSG | KFI_RECV |
				  (i % 4 == 3 ? KFI_MULTI_RECV : 0), IMMEDIATE_SIZE);
		KUNIT_ASSERT_PTR_EQ(fx->test, entry.cq.buf, buffer + i % 4 * IMMEDIATE_SIZE);
		EXPECT_SAME(fx->test, entry.cq.buf, out, IMMEDIATE_SIZE);
		if (i % 4 == 3)
			post_buffer(fx, ctx, buffer);
	}
	KUNIT_EXPECT_TRUE(fx->test, fx_eventually(atomic_read(&ctx->handler_calls)));
}

/* Posts the tagged receive, and sends the request that names it. */
static void request_bulk(struct lnd *from, struct lnd *to, struct fx_vector *pages,
			 enum kfi_iov_type type, u32 tag)
{
	const struct kfi_msg vector = fx_vector_msg(pages, type, NULL);
	const struct kfi_msg_tagged msg = {
		.type = type, .msg_iov = vector.msg_iov, .iov_count = vector.iov_count,
		.addr = from->peer, .tag = tag, .context = pages,
	};
	struct lnd_context *ctx = &from->contexts[1];
	struct fx *fx = from->fx;

	FX_OK(fx->test, kfi_trecvmsg(ctx->rx, &msg, KFI_COMPLETION));
	FX_OK(fx->test, kfi_send(ctx->tx, fx_zeroed(fx, 120), 120, NULL, from->peer, pages));
	fx_expect(fx, ctx->tx_cq, pages, KFI_MSG | KFI_SEND, 0);
	fx_expect(fx, to->contexts[0].rx_cq, to->contexts[0].buffers[0], KFI_MSG | KFI_RECV,
		  120);
}

static void answer_bulk(struct lnd *lnd, struct fx_vector *pages, enum kfi_iov_type type,
			u64 way, u32 tag, int err)
{
	const struct kfi_msg vector = fx_vector_msg(pages, type, NULL);
	const struct kfi_rma_iov range = { .len = pages->len, .key = tag };
	const struct kfi_msg_rma msg = {
		.type = type, .msg_iov = vector.msg_iov, .iov_count = vector.iov_count,
		.addr = at_context(lnd, 1), .rma_iov = &range, .rma_iov_count = 1,
		.context = pages,
	};
	struct lnd_context *ctx = &lnd->contexts[0];

	FX_OK(lnd->fx->test, (way == KFI_READ ? kfi_readmsg : kfi_writemsg)
				(ctx->tx, &msg, KFI_TAGGED | KFI_COMPLETION));
	fx_expect_error(lnd->fx, ctx->tx_cq, pages, KFI_TAGGED | KFI_RMA | way | KFI_SEND, err);
}

static void move_bulk(struct lnd *client, struct lnd *server, size_t count,
		      enum kfi_iov_type type, u64 way)
{
	struct fx *fx = client->fx;
	struct fx_vector *near = fx_vector(fx, client->domain, count, 0, PAGE_SIZE);
	struct fx_vector *far = fx_vector(fx, server->domain, count, 0, PAGE_SIZE);
	void *source = fx_flatten(fx, way == KFI_READ ? near : far);

	request_bulk(client, server, near, type, 0x10001);
	answer_bulk(server, far, type, way, 0x10001, 0);
	fx_expect(fx, client->contexts[1].rx_cq, near, KFI_TAGGED | KFI_RMA | way | KFI_RECV,
		  near->len);
	EXPECT_SAME(fx->test, fx_flatten(fx, way == KFI_READ ? far : near), source, near->len);
}

static void decline_and_time_out(struct lnd *client, struct lnd *server)
{
	const u64 status = (__force u64)cpu_to_be64(ENODATA);
	struct lnd_context *ctx = &client->contexts[1];
	struct fx *fx = client->fx;
	struct fx_vector *pages = fx_vector(fx, client->domain, 3, 0, PAGE_SIZE);
	struct fx_entry entry;

	request_bulk(client, server, pages, KFI_BVEC, 2);
	FX_OK(fx->test, kfi_tsenddata(server->contexts[0].tx, NULL, 0, NULL, status,
				      at_context(server, 1), 2, server));
	fx_expect(fx, server->contexts[0].tx_cq, server, KFI_TAGGED | KFI_SEND, 0);
	entry = fx_expect(fx, ctx->rx_cq, pages, KFI_TAGGED | KFI_RECV | KFI_REMOTE_CQ_DATA, 0);
	KUNIT_EXPECT_EQ(fx->test, entry.cq.data, status);
	KUNIT_EXPECT_EQ(fx->test, kfi_cancel(&ctx->rx->fid, pages), -ENOENT);

	request_bulk(client, server, pages, KFI_BVEC, 3);
	FX_OK(fx->test, kfi_cancel(&ctx->rx->fid, pages));
	fx_expect_error(fx, ctx->rx_cq, pages, KFI_TAGGED | KFI_RECV, ECANCELED);
	answer_bulk(server, fx_vector(fx, server->domain, 3, 0, PAGE_SIZE), KFI_BVEC, KFI_WRITE,
		    3, EREMOTEIO);
	/* A late refusal must not wait for the next transfer with its tag. */
	FX_OK(fx->test, kfi_tsenddata(server->contexts[0].tx, NULL, 0, NULL, status,
				      at_context(server, 1), 3, server));
	fx_expect_error(fx, server->contexts[0].tx_cq, server, KFI_TAGGED | KFI_SEND, EREMOTEIO);
}

/* It ignores the results of closing, so each -EBUSY would be a leak. */
static void lnd_stop(struct lnd *lnd)
{
	struct fx *fx = lnd->fx;
	struct lnd_context *ctx;
	int i;

	for (ctx = lnd->contexts; ctx < lnd->contexts + CONTEXTS; ctx++) {
		for (i = 0; i < BUFFERS; i++) {
			FX_OK(fx->test, kfi_cancel(&ctx->rx->fid, ctx->buffers[i]));
			KUNIT_EXPECT_EQ(fx->test, kfi_cancel(&ctx->rx->fid, ctx->buffers[i]),
					-ENOENT);
			fx_expect_error(fx, ctx->rx_cq, ctx->buffers[i],
					KFI_MSG | KFI_RECV | KFI_MULTI_RECV, ECANCELED);
		}
		KUNIT_EXPECT_TRUE(fx->test, fx_cq_is_empty(ctx->rx_cq));
		FX_OK(fx->test, fx_close(fx, &ctx->tx->fid));
		FX_OK(fx->test, fx_close(fx, &ctx->rx->fid));
		FX_OK(fx->test, fx_close(fx, &ctx->tx_cq->fid));
		FX_OK(fx->test, fx_close(fx, &ctx->rx_cq->fid));
	}
	FX_OK(fx->test, kfi_av_remove(lnd->av, &lnd->peer, 1, 0));
	FX_OK(fx->test, fx_close(fx, &lnd->sep->fid));
	FX_OK(fx->test, fx_close(fx, &lnd->av->fid));
}

static void runs_as_kfilnd_does(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct lnd *client = lnd_start(fx, "0", NULL);
	struct lnd *server = lnd_start(fx, "1", client->domain);
	struct fx_vector *pages = fx_vector(fx, client->domain, 1, 0, PAGE_SIZE);
	struct site status = { .av = client->av, .ep = client->sep };

	meet(client, server);
	meet(server, client);
	send_immediates(client, server);
	move_bulk(client, server, 1, KFI_BVEC, KFI_READ);
	move_bulk(client, server, 1, KFI_SGL, KFI_WRITE);
	move_bulk(client, server, FX_SCALED(20, 256), KFI_SGL, KFI_READ);
	move_bulk(client, server, 256, KFI_BVEC, KFI_WRITE);
	decline_and_time_out(client, server);

	/* A tagged receive stays posted when its peer goes. */
	request_bulk(client, server, pages, KFI_BVEC, 4);
	lnd_stop(server);
	KUNIT_ASSERT_TRUE(test, fx_eventually(!rig_status(&status).connections));
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(client->contexts[1].rx_cq));
	FX_OK(test, kfi_cancel(&client->contexts[1].rx->fid, pages));
	fx_expect_error(fx, client->contexts[1].rx_cq, pages, KFI_TAGGED | KFI_RECV, ECANCELED);
	lnd_stop(client);
	FX_OK(test, fx_close(fx, &client->domain->fid));
	FX_OK(test, fx_close(fx, &fx->fabric->fid));
}

static struct kunit_case cases[] = {
	FX_CASE(runs_as_kfilnd_does),
	{}
};

FX_SUITE(kfi_rdm_kfilnd, cases);
