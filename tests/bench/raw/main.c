// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The baseline for kfi_perf: the same work on bare kverbs, against itself, on a
 * software RoCE device. It measures while it loads.
 */
#include <linux/inet.h>
#include <linux/module.h>
#include "raw.h"

#define PORT		"7474"
#define TIMEOUT_MS	10000
/* As kfi's default. */
#define READ_DEPTH	16

static char *address = "192.0.2.1";
module_param(address, charp, 0444);
MODULE_PARM_DESC(address, "A local address of the device");

struct raw_end raw_client, raw_server;
struct perf_run raw_run;

static struct rdma_conn_param conn_param = {
	.responder_resources = READ_DEPTH,
	.initiator_depth = READ_DEPTH,
	.flow_control = 1,
	.retry_count = 7,
	.rnr_retry_count = 7,
};

static int cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct raw_end *end = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		if (end->id)
			return -EBUSY;
		end->id = id;
		break;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ESTABLISHED:
		break;
	default:
		end->err = -ECONNABORTED;
	}
	complete(&end->step);
	return 0;
}

static int await(struct raw_end *end)
{
	if (!wait_for_completion_timeout(&end->step, msecs_to_jiffies(TIMEOUT_MS)))
		return -ETIMEDOUT;
	return end->err;
}

static int create_qp(struct raw_end *end)
{
	/* Draining takes a place in each queue. */
	u32 depth = raw_run.work.depth + 2;
	struct ib_device *ib = end->id->device;
	struct ib_qp_init_attr attr = {
		.cap = { depth, depth, 1, 1 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int ret;

	if (!ib_uses_virt_dma(ib) || !rdma_protocol_roce(ib, end->id->port_num))
		return -EOPNOTSUPP;
	end->buf = alloc_pages_exact(raw_run.work.size, GFP_KERNEL | __GFP_ZERO);
	if (!end->buf)
		return -ENOMEM;
	end->pd = ib_alloc_pd(ib, 0);
	if (IS_ERR(end->pd))
		return PTR_ERR(end->pd);
	end->cq = ib_alloc_cq(ib, NULL, 2 * depth, 0, IB_POLL_SOFTIRQ);
	if (IS_ERR(end->cq))
		return PTR_ERR(end->cq);
	end->sge = (struct ib_sge){
		.addr = ib_dma_map_single(ib, end->buf, raw_run.work.size,
					  DMA_BIDIRECTIONAL),
		.length = raw_run.work.size,
		.lkey = end->pd->local_dma_lkey,
	};
	attr.send_cq = end->cq;
	attr.recv_cq = end->cq;
	ret = rdma_create_qp(end->id, end->pd, &attr);
	end->qp = end->id->qp;
	return ret;
}

static void destroy(struct raw_end *end)
{
	if (end->qp) {
		rdma_disconnect(end->id);
		ib_drain_qp(end->qp);
		rdma_destroy_qp(end->id);
	}
	if (!IS_ERR_OR_NULL(end->cq))
		ib_free_cq(end->cq);
	if (!IS_ERR_OR_NULL(end->pd))
		ib_dealloc_pd(end->pd);
	if (!IS_ERR_OR_NULL(end->id))
		rdma_destroy_id(end->id);
	if (end->buf)
		free_pages_exact(end->buf, raw_run.work.size);
	kvfree(end->sends);
	kvfree(end->receives);
}

static int connect(struct rdma_cm_id *listener)
{
	struct rdma_cm_id *id = raw_client.id;
	struct sockaddr_storage addr;

	return inet_pton_with_scope(&init_net, AF_UNSPEC, address, PORT, &addr) ?:
	       rdma_bind_addr(listener, (struct sockaddr *)&addr) ?:
	       rdma_listen(listener, 1) ?:
	       rdma_resolve_addr(id, NULL, (struct sockaddr *)&addr, TIMEOUT_MS) ?:
	       await(&raw_client) ?:
	       rdma_resolve_route(id, TIMEOUT_MS) ?: await(&raw_client) ?:
	       create_qp(&raw_client) ?:
	       rdma_connect(id, &conn_param) ?: await(&raw_server) ?:
	       create_qp(&raw_server) ?: raw_prepare_server() ?:
	       rdma_accept(raw_server.id, &conn_param) ?:
	       await(&raw_client) ?: await(&raw_server);
}

static void registered(struct ib_cq *cq, struct ib_wc *wc)
{
	raw_server.err = wc->status ? -EIO : 0;
	complete(&raw_server.step);
}

static int open_target(struct ib_mr *mr)
{
	static struct ib_cqe cqe = { registered };
	struct ib_reg_wr wr = {
		.wr.opcode = IB_WR_REG_MR,
		.wr.wr_cqe = &cqe,
		.wr.send_flags = IB_SEND_SIGNALED,
		.mr = mr,
		.key = mr->rkey,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ |
			  IB_ACCESS_REMOTE_WRITE,
	};
	struct scatterlist sg;

	sg_init_one(&sg, raw_server.buf, raw_run.work.size);
	if (!ib_dma_map_sg(mr->device, &sg, 1, DMA_BIDIRECTIONAL) ||
	    ib_map_mr_sg(mr, &sg, 1, NULL, PAGE_SIZE) != 1)
		return -ENOMEM;
	return ib_post_send(raw_server.qp, &wr.wr, NULL) ?: await(&raw_server);
}

static int measure(void)
{
	struct ib_mr *mr = ib_alloc_mr(raw_server.pd, IB_MR_TYPE_MEM_REG,
				       DIV_ROUND_UP(raw_run.work.size, PAGE_SIZE));
	int ret;

	if (IS_ERR(mr))
		return PTR_ERR(mr);
	ret = open_target(mr) ?: raw_prepare_client(mr) ?: perf_measure(&raw_run);
	ib_dereg_mr(mr);
	return ret;
}

static int __init raw_init(void)
{
	struct rdma_cm_id *listener;
	int ret = perf_run_init(&raw_run, raw_post_round);

	if (ret)
		return ret;
	init_completion(&raw_client.step);
	init_completion(&raw_server.step);
	listener = rdma_create_id(&init_net, cm_event, &raw_server, RDMA_PS_TCP,
				  IB_QPT_RC);
	if (IS_ERR(listener))
		return PTR_ERR(listener);
	raw_client.id = rdma_create_id(&init_net, cm_event, &raw_client,
				       RDMA_PS_TCP, IB_QPT_RC);
	ret = PTR_ERR_OR_ZERO(raw_client.id) ?: connect(listener) ?: measure();

	rdma_destroy_id(listener);
	destroy(&raw_client);
	destroy(&raw_server);
	return ret;
}
module_init(raw_init);

/* It stays loaded only to show its result. */
static void __exit raw_exit(void)
{
}
module_exit(raw_exit);

MODULE_DESCRIPTION("The baseline for kfi_perf, on bare kverbs");
MODULE_LICENSE("Dual BSD/GPL");
