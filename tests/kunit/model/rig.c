// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>
#include "rig.h"

static int on_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rig_side *side = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		struct rig *rig = container_of(side, struct rig, listener);

		rig->server.id = id;
		id->context = &rig->server;
	}
	complete(&side->event);
	return 0;
}

static void on_interrupt(struct ib_cq *cq, void *context)
{
	struct rig_side *side = context;

	side->in_hardirq = in_hardirq();
	/* The case reads the other member once it has seen this one. */
	smp_store_release(&side->interrupt_cpu, smp_processor_id());
}

static void await_event(struct rig *rig, struct rig_side *side)
{
	KUNIT_ASSERT_NE(rig->test, 0,
			wait_for_completion_timeout(&side->event, msecs_to_jiffies(FX_TIMEOUT_MS)));
}

static void create_id(struct rig *rig, struct rig_side *side)
{
	struct rdma_cm_id *id;

	id = rdma_create_id(&init_net, on_cm_event, side, RDMA_PS_TCP, IB_QPT_RC);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, id);
	side->id = id;
}

void rig_create_qp(struct rig *rig, struct rig_side *side)
{
	const struct ib_cq_init_attr cq_attr = { .cqe = rig->cq_size };
	struct ib_qp_init_attr attr = {
		.cap = { RIG_SLOTS, RIG_SLOTS, RIG_SEGMENTS, RIG_SEGMENTS, RIG_INLINE },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};

	side->interrupt_cpu = -1;
	attr.send_cq = ib_create_cq(rig->pd->device, on_interrupt, NULL, side, &cq_attr);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, attr.send_cq);
	attr.recv_cq = attr.send_cq;
	side->cq = attr.send_cq;
	FX_OK(rig->test, rdma_create_qp(side->id, rig->pd, &attr));
	side->qp = side->id->qp;
}

static void close_side(struct rig_side *side)
{
	if (side->id)
		rdma_destroy_id(side->id);
	if (side->qp)
		ib_destroy_qp(side->qp);
	if (side->cq)
		ib_destroy_cq(side->cq);
}

static void rig_close(void *context)
{
	struct rig *rig = context;

	close_side(&rig->client);
	close_side(&rig->server);
	for (int i = 0; i < ARRAY_SIZE(rig->mrs); i++)
		if (!IS_ERR_OR_NULL(rig->mrs[i]))
			ib_dereg_mr(rig->mrs[i]);
	if (!IS_ERR_OR_NULL(rig->pd))
		ib_dealloc_pd(rig->pd);
	close_side(&rig->listener);
}

struct rig *rig_open(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct rig *rig = fx_zeroed(fx, sizeof(*rig));
	struct sockaddr_storage addr;

	rig->test = test;
	rig->cq_size = 2 * RIG_SLOTS;
	rig->read_depth = RIG_SLOTS;
	init_completion(&rig->listener.event);
	init_completion(&rig->client.event);
	init_completion(&rig->server.event);
	FX_OK(test, kunit_add_action_or_reset(test, rig_close, rig));

	create_id(rig, &rig->listener);
	FX_OK(test, kfi_parse_addr(fx->row->addr, 0, &addr));
	FX_OK(test, rdma_bind_addr(rig->listener.id, (struct sockaddr *)&addr));
	rig->pd = ib_alloc_pd(rig->listener.id->device, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig->pd);
	for (int i = 0; i < ARRAY_SIZE(rig->mrs); i++) {
		rig->mrs[i] = ib_alloc_mr(rig->pd, IB_MR_TYPE_MEM_REG, RIG_BYTES / SZ_4K + 1);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig->mrs[i]);
	}
	return rig;
}

struct rig *rig_connect(struct rig *rig)
{
	struct rdma_conn_param param = {
		.responder_resources = rig->read_depth,
		.initiator_depth = rig->read_depth,
		.retry_count = 7,
		.rnr_retry_count = 7,
	};
	struct sockaddr *addr = (struct sockaddr *)&rig->listener.id->route.addr.src_addr;
	struct kunit *test = rig->test;
	int ret;

	FX_OK(test, rdma_listen(rig->listener.id, 1));
	create_id(rig, &rig->client);
	FX_OK(test, rdma_resolve_addr(rig->client.id, NULL, addr, FX_TIMEOUT_MS));
	await_event(rig, &rig->client);
	FX_OK(test, rdma_resolve_route(rig->client.id, FX_TIMEOUT_MS));
	await_event(rig, &rig->client);
	rig_create_qp(rig, &rig->client);
	FX_OK(test, rdma_connect(rig->client.id, &param));

	await_event(rig, &rig->listener);
	rig_create_qp(rig, &rig->server);
	rdma_lock_handler(rig->server.id);
	ret = rdma_accept(rig->server.id, &param);
	rdma_unlock_handler(rig->server.id);
	FX_OK(test, ret);
	await_event(rig, &rig->client);
	await_event(rig, &rig->server);
	return rig;
}

struct mapping {
	struct ib_device *device;
	struct ib_sge sge;
	enum dma_data_direction dir;
};

static void unmap(void *context)
{
	struct mapping *map = context;

	ib_dma_unmap_single(map->device, map->sge.addr, map->sge.length, map->dir);
}

struct ib_sge rig_map(struct rig *rig, u32 len, enum dma_data_direction dir, u8 **bytes)
{
	struct mapping *map = fx_zeroed(rig->test->priv, sizeof(*map));
	u8 *memory = fx_zeroed(rig->test->priv, RIG_BYTES);

	map->device = rig->pd->device;
	map->dir = dir;
	map->sge = (struct ib_sge){
		ib_dma_map_single(map->device, memory, len, dir), len, rig->pd->local_dma_lkey,
	};
	FX_OK(rig->test, ib_dma_mapping_error(map->device, map->sge.addr));
	FX_OK(rig->test, kunit_add_action_or_reset(rig->test, unmap, map));
	if (bytes)
		*bytes = memory;
	return map->sge;
}

struct ib_reg_wr rig_registration(struct rig *rig, struct ib_mr *mr, struct ib_sge sge,
				  int access)
{
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = sge.addr;
	sg_dma_len(&sg) = sge.length;
	KUNIT_ASSERT_EQ(rig->test, ib_map_mr_sg(mr, &sg, 1, NULL, SZ_4K), 1);
	return (struct ib_reg_wr){
		.wr = { .opcode = IB_WR_REG_MR, .send_flags = IB_SEND_SIGNALED },
		.mr = mr,
		.key = mr->rkey,
		.access = access,
	};
}

struct ib_sge rig_register(struct rig *rig, struct ib_mr *mr, struct ib_sge sge, int access)
{
	struct ib_reg_wr wr = rig_registration(rig, mr, sge, access);

	FX_OK(rig->test, ib_post_send(rig->client.qp, &wr.wr, NULL));
	FX_OK(rig->test, rig_poll(rig, &rig->client).status);
	return (struct ib_sge){ mr->iova, sge.length, mr->rkey };
}

struct ib_rdma_wr rig_request(enum ib_wr_opcode opcode, struct ib_sge *local,
			      const struct ib_sge *remote)
{
	return (struct ib_rdma_wr){
		.wr = {
			.opcode = opcode,
			.send_flags = IB_SEND_SIGNALED,
			.sg_list = local,
			.num_sge = 1,
		},
		.remote_addr = remote ? remote->addr : 0,
		.rkey = remote ? remote->lkey : 0,
	};
}

int rig_post(struct rig_side *side, enum ib_wr_opcode opcode, struct ib_sge local,
	     const struct ib_sge *remote)
{
	struct ib_rdma_wr wr = rig_request(opcode, &local, remote);

	return ib_post_send(side->qp, &wr.wr, NULL);
}

int rig_receive(struct rig_side *side, struct ib_sge sge)
{
	const struct ib_recv_wr wr = { .sg_list = &sge, .num_sge = 1 };

	return ib_post_recv(side->qp, &wr, NULL);
}

struct ib_wc rig_poll(struct rig *rig, struct rig_side *side)
{
	struct ib_wc wc;

	KUNIT_ASSERT_TRUE(rig->test, fx_eventually(ib_poll_cq(side->cq, 1, &wc) == 1));
	return wc;
}

MODULE_DESCRIPTION("Tests of the model adapter's own checks");
MODULE_LICENSE("Dual BSD/GPL");
