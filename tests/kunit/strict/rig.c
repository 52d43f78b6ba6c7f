// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <linux/delay.h>
#include "rig.h"

#define PATIENCE_MS 20000

static const struct rig_device devices[] = {
	{ "rxe0", 0xc0000201, false },
	{ "siw0", 0xc6336401, true },
};

KUNIT_ARRAY_PARAM_DESC(device, devices, name);

const void *rig_devices(GENERATOR_PARAMS(prev, desc))
{
	return NEXT_PARAM(device_gen_params, prev, desc);
}

static int on_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rig_end *end = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		struct rig *rig = container_of(end, struct rig, listener);

		rig->receiver.id = id;
		id->context = &rig->receiver;
	}
	complete(&end->event);
	return 0;
}

static void await_event(struct rig *rig, struct rig_end *end)
{
	KUNIT_ASSERT_NE(rig->test, 0,
			wait_for_completion_timeout(&end->event, msecs_to_jiffies(PATIENCE_MS)));
}

static void create_id(struct rig *rig, struct rig_end *end)
{
	struct rdma_cm_id *id;

	id = rdma_create_id(&init_net, on_cm_event, end, RDMA_PS_TCP, IB_QPT_RC);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, id);
	end->id = id;
}

static void create_qp(struct rig *rig, struct rig_end *end)
{
	struct ib_cq_init_attr cq_attr = { .cqe = 64 };
	struct ib_qp_init_attr attr = {
		.cap = {
			.max_send_wr = 32,
			.max_recv_wr = 32,
			.max_send_sge = 2,
			.max_recv_sge = 2,
			.max_inline_data = 32,
		},
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};

	attr.send_cq = ib_create_cq(rig->pd->device, NULL, NULL, NULL, &cq_attr);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, attr.send_cq);
	attr.recv_cq = attr.send_cq;
	end->cq = attr.send_cq;
	KUNIT_ASSERT_EQ(rig->test, 0, rdma_create_qp(end->id, rig->pd, &attr));
	end->qp = end->id->qp;
}

static void close_end(struct rig_end *end)
{
	if (end->qp)
		rdma_disconnect(end->id);
	if (end->id)
		rdma_destroy_id(end->id);
	if (end->qp)
		ib_destroy_qp(end->qp);
	if (end->cq)
		ib_destroy_cq(end->cq);
}

static void rig_close(void *context)
{
	struct rig *rig = context;
	int i;

	close_end(&rig->sender);
	close_end(&rig->receiver);
	for (i = 0; i < ARRAY_SIZE(rig->mrs); i++)
		if (!IS_ERR_OR_NULL(rig->mrs[i]))
			ib_dereg_mr(rig->mrs[i]);
	if (!IS_ERR(rig->ledger))
		kverbs_ledger_free(rig->ledger);
	if (!IS_ERR_OR_NULL(rig->pd)) {
		kverbs_strict_pd_done(rig->pd);
		ib_dealloc_pd(rig->pd);
	}
	close_end(&rig->listener);
	if (rig->pages)
		__free_pages(rig->pages, order_base_2(RIG_PAGES));
	EXPECT_NO_REPORT(rig->test);
}

struct rig *rig_open(struct kunit *test)
{
	const struct rig_device *device = test->param_value;
	struct sockaddr_in addr = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(device->ipv4) };
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	int i;

	KUNIT_ASSERT_NOT_NULL(test, rig);
	rig->test = test;
	rig->iwarp = device->iwarp;
	init_completion(&rig->listener.event);
	init_completion(&rig->sender.event);
	init_completion(&rig->receiver.event);
	rig_turn_strict(true);
	KUNIT_ASSERT_EQ(test, 0, kunit_add_action_or_reset(test, rig_close, rig));

	create_id(rig, &rig->listener);
	KUNIT_ASSERT_EQ(test, 0, rdma_bind_addr(rig->listener.id, (struct sockaddr *)&addr));
	rig->pd = ib_alloc_pd(rig->listener.id->device, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig->pd);
	rig->ledger = kverbs_ledger_alloc(rig->pd->device, RIG_SLOTS);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig->ledger);
	for (i = 0; i < ARRAY_SIZE(rig->mrs); i++) {
		rig->mrs[i] = ib_alloc_mr(rig->pd, IB_MR_TYPE_MEM_REG, RIG_PAGES);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig->mrs[i]);
	}
	rig->pages = alloc_pages(GFP_KERNEL | __GFP_ZERO | __GFP_COMP, order_base_2(RIG_PAGES));
	KUNIT_ASSERT_NOT_NULL(test, rig->pages);
	rig->bytes = page_address(rig->pages);
	return rig;
}

struct rig *rig_connect(struct kunit *test)
{
	struct rdma_conn_param param = {
		.responder_resources = RIG_SLOTS,
		.initiator_depth = RIG_SLOTS,
		.retry_count = 7,
		.rnr_retry_count = 7,
	};
	struct rig *rig = rig_open(test);
	struct sockaddr *addr = (struct sockaddr *)&rig->listener.id->route.addr.src_addr;
	int ret;

	KUNIT_ASSERT_EQ(test, 0, rdma_listen(rig->listener.id, 1));
	create_id(rig, &rig->sender);
	KUNIT_ASSERT_EQ(test, 0, rdma_resolve_addr(rig->sender.id, NULL, addr, PATIENCE_MS));
	await_event(rig, &rig->sender);
	KUNIT_ASSERT_EQ(test, 0, rdma_resolve_route(rig->sender.id, PATIENCE_MS));
	await_event(rig, &rig->sender);
	create_qp(rig, &rig->sender);
	KUNIT_ASSERT_EQ(test, 0, rdma_connect(rig->sender.id, &param));

	await_event(rig, &rig->listener);
	create_qp(rig, &rig->receiver);
	rdma_lock_handler(rig->receiver.id);
	ret = rdma_accept(rig->receiver.id, &param);
	rdma_unlock_handler(rig->receiver.id);
	KUNIT_ASSERT_EQ(test, 0, ret);
	await_event(rig, &rig->sender);
	await_event(rig, &rig->receiver);
	return rig;
}

struct rig_mapping {
	struct ib_pd *pd;
	struct ib_sge sge;
	enum dma_data_direction dir;
};

static void rig_unmap(void *context)
{
	struct rig_mapping *map = context;

	kverbs_unmap_page(map->pd, map->sge.addr, map->sge.length, map->dir, 0);
}

struct ib_sge rig_map(struct rig *rig, u32 offset, u32 len, enum dma_data_direction dir)
{
	struct rig_mapping *map = kunit_kzalloc(rig->test, sizeof(*map), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(rig->test, map);
	map->pd = rig->pd;
	map->dir = dir;
	map->sge.length = len;
	map->sge.lkey = rig->pd->local_dma_lkey;
	KUNIT_ASSERT_EQ(rig->test, 0,
			kverbs_map_page(rig->pd, rig->pages, offset, len, dir, &map->sge.addr));
	KUNIT_ASSERT_EQ(rig->test, 0, kunit_add_action_or_reset(rig->test, rig_unmap, map));
	return map->sge;
}

struct ib_wc rig_poll(struct rig *rig, struct rig_end *end)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(PATIENCE_MS);
	struct ib_wc wc;

	while (ib_poll_cq(end->cq, 1, &wc) != 1) {
		KUNIT_ASSERT_TRUE_MSG(rig->test, time_before(jiffies, deadline), "no completion");
		usleep_range(500, 1000);
	}
	KUNIT_ASSERT_EQ(rig->test, wc.status, IB_WC_SUCCESS);
	if (end == &rig->sender)
		kverbs_send_reaped(rig->ledger, &wc);
	return wc;
}
