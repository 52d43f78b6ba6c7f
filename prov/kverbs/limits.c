// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a device can do, found by asking it. */
#include <rdma/ib_cm.h>
#include <kfi_prov_param.h>
#include "hw.h"
#include "local.h"

/* rdma_cm puts a header of its own before a request's data. */
#define CMA_HEADER_SIZE		36
/* rdma_cm's length is a u8, to which MPA adds four bytes. */
#define IWARP_CM_DATA_SIZE	251
#define MAX_INLINE		512
#define MIN_INLINE		32
#define MAX_REGION_PAGES	4096

/*
 * These let a software device stand in for a modest adapter. A change holds for
 * the devices that appear after it.
 */
static unsigned int max_segments = KVERBS_MAX_SGE;
kfi_ranged_param(max_segments, max_segments, 1, KVERBS_MAX_SGE, 0644);
MODULE_PARM_DESC(max_segments, "Use at most this many segments in a request");

static unsigned int max_region_pages = MAX_REGION_PAGES;
kfi_ranged_param(max_region_pages, max_region_pages, 1, MAX_REGION_PAGES, 0644);
MODULE_PARM_DESC(max_region_pages, "Use at most this many pages in a region");

static bool no_srq;
module_param(no_srq, bool, 0644);
MODULE_PARM_DESC(no_srq, "Offer no shared receive contexts");

static bool no_immediate;
module_param(no_immediate, bool, 0644);
MODULE_PARM_DESC(no_immediate, "Offer no remote CQ data");

static void describe_queues(const struct kverbs_device *device,
			    struct kfi_limits *limits)
{
	const struct ib_device_attr *attr = &device->ib->attrs;
	/* The attributes are signed in some kernels, and unsigned in others. */
	u32 send_sge = attr->max_send_sge, recv_sge = attr->max_recv_sge;
	u32 segments = READ_ONCE(max_segments);

	limits->endpoints = attr->max_qp;
	/* The two queues share a CQ, and registrations need room beside them. */
	limits->tx_size = min(attr->max_qp_wr / 2, attr->max_cqe / 4);
	limits->rx_size = limits->tx_size;
	if (attr->max_srq && device->ib->ops.create_srq && !no_srq) {
		limits->srx_size = min(attr->max_srq_wr, attr->max_cqe) - 1;
		recv_sge = min_t(u32, recv_sge, attr->max_srq_sge);
	}
	/* On iWARP a read becomes one request for each gap-free part. */
	if (!device->iwarp && attr->max_sge_rd)
		send_sge = min_t(u32, send_sge, attr->max_sge_rd);
	limits->tx_iov_limit = min(send_sge, segments);
	limits->rx_iov_limit = min(recv_sge, segments);
	limits->read_depth_out = min_t(u32, attr->max_qp_init_rd_atom, U8_MAX);
	limits->read_depth_in = min_t(u32, attr->max_qp_rd_atom, U8_MAX);
	limits->mr_count = attr->max_mr;
	limits->mr_pages = min(READ_ONCE(max_region_pages),
			       attr->max_fast_reg_page_list_len /
			       kverbs_mr_pages_per_page(device->ib));
}

static void describe_transport(struct kverbs_device *device)
{
	struct kfi_device *base = &device->base;
	struct kfi_limits *limits = &base->limits;

	base->tx_flags = KFI_MORE | KFI_FENCE | KFI_COMPLETION | KFI_INJECT |
			 KFI_INJECT_COMPLETE | KFI_TRANSMIT_COMPLETE;
	base->msg_order = KFI_ORDER_RAR | KFI_ORDER_RAW | KFI_ORDER_RAS |
			  KFI_ORDER_WAW | KFI_ORDER_WAS | KFI_ORDER_SAW |
			  KFI_ORDER_SAS;
	if (device->iwarp) {
		base->protocol = KFI_PROTO_IWARP;
		base->local_regions = max_t(size_t, 8, limits->tx_iov_limit);
		limits->connect_data_size = IWARP_CM_DATA_SIZE;
		limits->accept_data_size = IWARP_CM_DATA_SIZE;
		limits->reject_data_size = IWARP_CM_DATA_SIZE;
		return;
	}
	base->protocol = KFI_PROTO_RDMA_CM_IB_RC;
	base->local_regions = 4;
	/* Here a completion means that the peer has acknowledged. */
	base->tx_flags |= KFI_DELIVERY_COMPLETE;
	limits->connect_data_size = IB_CM_REQ_PRIVATE_DATA_SIZE - CMA_HEADER_SIZE;
	limits->accept_data_size = IB_CM_REP_PRIVATE_DATA_SIZE;
	limits->reject_data_size = IB_CM_REJ_PRIVATE_DATA_SIZE;
	if (!no_immediate) {
		base->tx_flags |= KFI_REMOTE_CQ_DATA;
		limits->cq_data_size = sizeof(__be32);
	}
}

/* Some drivers, mlx4 for one, create the QP and give it no inline data at all. */
static bool qp_fits(struct ib_pd *pd, struct ib_cq *cq, u32 sends, u32 segments,
		    u32 inline_size)
{
	struct ib_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { sends, 1, segments, 1, inline_size },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.port_num = rdma_start_port(pd->device),
	};
	struct ib_qp *qp = ib_create_qp(pd, &attr);

	if (IS_ERR(qp))
		return false;
	ib_destroy_qp(qp);
	return attr.cap.max_inline_data >= inline_size;
}

static void fit_send_queue(struct kfi_device *base, struct ib_pd *pd,
			   struct ib_cq *cq)
{
	u32 spare = KVERBS_WRS_PER_LOCAL * base->local_regions;
	struct kfi_limits *limits = &base->limits;
	u32 size = MAX_INLINE;

	while (size && !qp_fits(pd, cq, 1, 1, size))
		size = size > MIN_INLINE ? size / 2 : 0;
	limits->inject_size = size;

	/* An adapter's max_qp_wr may hold for its smallest requests only. */
	while (!limits->software && limits->tx_size > 1 &&
	       !qp_fits(pd, cq, limits->tx_size + spare, limits->tx_iov_limit, size))
		limits->tx_size /= 2;
}

/* No attribute tells what a send queue can hold; only creating one does. */
static int probe_send_queue(struct kverbs_device *device)
{
	const struct ib_cq_init_attr attr = { .cqe = 2 };
	struct ib_pd *pd = ib_alloc_pd(device->ib, 0);
	struct ib_cq *cq;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	cq = ib_create_cq(device->ib, NULL, NULL, NULL, &attr);
	if (!IS_ERR(cq)) {
		fit_send_queue(&device->base, pd, cq);
		ib_destroy_cq(cq);
	}
	ib_dealloc_pd(pd);
	return PTR_ERR_OR_ZERO(cq);
}

int kverbs_describe(struct kverbs_device *device)
{
	struct kfi_device *base = &device->base;
	struct ib_device *ib = device->ib;
	u32 port = rdma_start_port(ib);
	struct ib_port_attr port_attr;
	int ret;

	if (!(ib->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) ||
	    !ib->attrs.max_fast_reg_page_list_len ||
	    !(rdma_cap_ib_cm(ib, port) || rdma_cap_iw_cm(ib, port)))
		return -EOPNOTSUPP;
	ret = ib_query_port(ib, port, &port_attr);
	if (ret)
		return ret;

	device->iwarp = rdma_protocol_iwarp(ib, port);
	strscpy(base->name, dev_name(&ib->dev), sizeof(base->name));
	base->dma_device = ib_uses_virt_dma(ib) ? NULL : ib->dma_device;
	base->unsure_revocation = kverbs_revokes_unregistered_keys(ib);
	base->limits.software = ib_uses_virt_dma(ib);
	base->limits.max_msg_size = min_t(u32, port_attr.max_msg_sz, SZ_1G);
	base->caps = KFI_MSG | KFI_RMA | KFI_SEND | KFI_RECV | KFI_READ |
		     KFI_WRITE | KFI_REMOTE_READ | KFI_REMOTE_WRITE |
		     KFI_LOCAL_COMM | KFI_REMOTE_COMM;
	if (kverbs_atomics_work(ib))
		base->caps |= KFI_ATOMIC;
	describe_queues(device, &base->limits);
	describe_transport(device);
	return probe_send_queue(device);
}
