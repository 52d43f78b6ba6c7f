// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A device's limits and capabilities, from its attributes and from trial QPs. */
#include <linux/delay.h>
#include <rdma/ib_cm.h>
#include "hw.h"
#include "inject.h"
#include "internal_mr.h"

/* rdma_cm puts a header of its own before a request's data. */
#define CMA_HEADER_SIZE		36
/* rdma_cm's length is a u8, to which MPA adds four bytes. */
#define IWARP_CM_DATA_SIZE	251
#define MAX_INLINE		512
#define PROBE_TRIES		3
#define PROBE_PAUSE_MS		20
#define MAX_MR_PAGES		4096

static void describe_queues(const struct kverbs_device *device,
			    struct kfi_limits *limits)
{
	const struct ib_device_attr *attr = &device->ib->attrs;
	/* The attributes are signed in some kernels, and unsigned in others. */
	u32 send_sge = attr->max_send_sge, recv_sge = attr->max_recv_sge;

	limits->endpoints = attr->max_qp;
	/* The two queues share a CQ, and internal MRs need further send WRs. */
	limits->tx_size = min(attr->max_qp_wr / 2, attr->max_cqe / 4);
	limits->rx_size = limits->tx_size;
	/* qedr reports no max_srq_sge, and could not say when a QP is done with its SRQ. */
	if (attr->max_srq && attr->max_srq_sge && device->ib->ops.create_srq) {
		limits->srx_size = min(attr->max_srq_wr, attr->max_cqe) - 1;
		recv_sge = min_t(u32, recv_sge, attr->max_srq_sge);
	}
	/* On iWARP a read becomes one WR for each gap-free part. */
	if (!device->iwarp && attr->max_sge_rd)
		send_sge = min_t(u32, send_sge, attr->max_sge_rd);
	limits->tx_iov_limit = min_t(u32, send_sge, KVERBS_MAX_SGE);
	limits->rx_iov_limit = min_t(u32, recv_sge, KVERBS_MAX_SGE);
	limits->read_depth_out = min_t(u32, attr->max_qp_init_rd_atom, U8_MAX);
	limits->read_depth_in = min_t(u32, attr->max_qp_rd_atom, U8_MAX);
	limits->mr_count = attr->max_mr;
	limits->mr_pages = min_t(u32, MAX_MR_PAGES,
				 attr->max_fast_reg_page_list_len /
				 kverbs_mr_pages_per_page(device->ib));
}

/* Bouncing works by the kernel's pages, and so do rxe and siw. */
static void describe_mr_shapes(const struct ib_device *ib, struct kfi_limits *limits)
{
	limits->mr_page_size = PAGE_SIZE;
	if (limits->software || limits->bounces)
		return;
	if (ib->attrs.page_size_cap & SZ_4K)
		limits->mr_page_size = SZ_4K;
	limits->mr_gaps = ib->attrs.kernel_cap_flags & IBK_SG_GAPS_REG;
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
		base->attr.internal_mrs = max_t(size_t, 8, limits->tx_iov_limit);
		limits->connect_data_size = IWARP_CM_DATA_SIZE;
		limits->accept_data_size = IWARP_CM_DATA_SIZE;
		limits->reject_data_size = IWARP_CM_DATA_SIZE;
		return;
	}
	base->attr.internal_mrs = 4;
	base->flags |= KFI_DEVICE_RETRANSMITS;
	/* Here a completion means that the peer has acknowledged. */
	base->tx_flags |= KFI_DELIVERY_COMPLETE;
	limits->connect_data_size = IB_CM_REQ_PRIVATE_DATA_SIZE - CMA_HEADER_SIZE;
	limits->accept_data_size = IB_CM_REP_PRIVATE_DATA_SIZE;
	limits->reject_data_size = IB_CM_REJ_PRIVATE_DATA_SIZE;
	base->tx_flags |= KFI_REMOTE_CQ_DATA;
	limits->cq_data_size = sizeof(__be32);
}

/* Some drivers, mlx4 for one, create the QP and give it no inline data at all. */
static int try_qp(struct ib_pd *pd, struct ib_cq *cq, u32 sends, u32 segments, u32 inline_size)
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
		return PTR_ERR(qp);
	ib_destroy_qp(qp);
	return attr.cap.max_inline_data >= inline_size ? 0 : -EINVAL;
}

/*
 * The result is kept for the device's lifetime, so retry what may be a transient failure.
 * -ENOMEM is ambiguous: mlx5 also returns it for a queue that is too large.
 */
static bool qp_fits(struct ib_pd *pd, struct ib_cq *cq, u32 sends, u32 segments,
		    u32 inline_size)
{
	for (int tries = 1; ; tries++) {
		int ret = try_qp(pd, cq, sends, segments, inline_size);

		if (!ret || ret == -EINVAL || ret == -E2BIG || tries == PROBE_TRIES)
			return !ret;
		msleep(PROBE_PAUSE_MS);
	}
}

/* Returns false if even the smallest QP fails, which makes the other results meaningless. */
static bool fit_send_queue(struct kverbs_device *device, struct ib_pd *pd, struct ib_cq *cq)
{
	u32 extra_wrs = KVERBS_WRS_PER_INTERNAL_MR * device->base.attr.internal_mrs;
	struct kfi_limits *limits = &device->base.limits;
	u32 size = MAX_INLINE;

	while (size && !qp_fits(pd, cq, 1, 1, size))
		size = size > KVERBS_MIN_INJECT ? size / 2 : 0;
	limits->inject_size = size ?: KVERBS_MIN_INJECT;
	device->buffers_injects = !size;
	if (device->buffers_injects)
		limits->tx_size = min_t(size_t, limits->tx_size, KVERBS_MAX_BUFFERED_INJECTS);

	/* An adapter's max_qp_wr may hold for its smallest WRs only. */
	while (!limits->software && limits->tx_size > 1 &&
	       !qp_fits(pd, cq, limits->tx_size + extra_wrs, limits->tx_iov_limit, size))
		limits->tx_size /= 2;
	return qp_fits(pd, cq, 1, 1, 0);
}

/* No attribute tells what a send queue can hold; only creating one does. */
static bool probe_send_queue(struct kverbs_device *device)
{
	const struct ib_cq_init_attr attr = { .cqe = 2 };
	struct ib_pd *pd = ib_alloc_pd(device->ib, 0);
	bool fitted = false;
	struct ib_cq *cq;

	if (IS_ERR(pd))
		return false;
	cq = ib_create_cq(device->ib, NULL, NULL, NULL, &attr);
	if (!IS_ERR(cq)) {
		fitted = fit_send_queue(device, pd, cq);
		ib_destroy_cq(cq);
	}
	ib_dealloc_pd(pd);
	return fitted;
}

static const char *missing_feature(struct ib_device *ib, u32 port)
{
	if (!ib->kverbs_provider || (!rdma_cap_ib_cm(ib, port) && !rdma_cap_iw_cm(ib, port)))
		return "it makes no reliable connections";
	if (!(ib->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) ||
	    !ib->attrs.max_fast_reg_page_list_len)
		return "it has no fast memory registration";
	if (kverbs_cannot_invalidate(ib))
		return "its driver cannot invalidate a key";
	return NULL;
}

/* Returns NULL, or why the device cannot be used. */
const char *kverbs_describe(struct kverbs_device *device)
{
	struct kfi_device *base = &device->base;
	struct ib_device *ib = device->ib;
	u32 port = rdma_start_port(ib);
	struct ib_port_attr port_attr;
	const char *lack = missing_feature(ib, port);

	device->iwarp = rdma_protocol_iwarp(ib, port);
	strscpy(base->name, dev_name(&ib->dev), sizeof(base->name));
	base->protocol = device->iwarp ? KFI_PROTO_IWARP : KFI_PROTO_RDMA_CM_IB_RC;
	strscpy(base->protocol_name, device->iwarp ? "iWARP" : "IB/RoCE",
		sizeof(base->protocol_name));
	base->dma_device = ib_uses_virt_dma(ib) ? NULL : ib->dma_device;
	base->limits.software = ib_uses_virt_dma(ib);
	if (lack)
		return lack;
	if (ib_query_port(ib, port, &port_attr))
		return "its port could not be queried";

	if (kverbs_invalidates_unregistered_keys(ib))
		base->flags |= KFI_DEVICE_UNSURE_REMOTE_INV;
	base->limits.max_msg_size = min_t(u32, port_attr.max_msg_sz, SZ_1G);
	base->attr.max_order_raw_size = base->limits.max_msg_size;
	/* With PCIe relaxed ordering, an adapter's writes may pass each other. */
	base->attr.max_order_waw_size = base->limits.software ? base->limits.max_msg_size : 0;
	base->caps = KFI_MSG | KFI_RMA | KFI_SEND | KFI_RECV | KFI_READ |
		     KFI_WRITE | KFI_REMOTE_READ | KFI_REMOTE_WRITE |
		     KFI_LOCAL_COMM | KFI_REMOTE_COMM;
	if (kverbs_atomics_work(ib))
		base->caps |= KFI_ATOMIC;
	describe_queues(device, &base->limits);
	kverbs_bounce_describe(device);
	describe_mr_shapes(device->ib, &base->limits);
	describe_transport(device);
	return probe_send_queue(device) ? NULL : "no queue pair could be created on it";
}
