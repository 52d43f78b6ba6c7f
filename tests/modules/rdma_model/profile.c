// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A profile that is named after a driver follows that driver's source in Linux 6.12. Where
 * firmware gives a limit, as it does most of mlx5's and hns's, the value is only plausible.
 */
#include <linux/sizes.h>
#include <linux/string.h>
#include "profile.h"

#define OP(name)	BIT_ULL(IB_WR_##name)
#define BASIC_OPS	(OP(SEND) | OP(SEND_WITH_INV) | OP(RDMA_WRITE) | OP(RDMA_READ))
#define FRWR_OPS	(OP(REG_MR) | OP(LOCAL_INV))
#define IMM_OPS		(OP(SEND_WITH_IMM) | OP(RDMA_WRITE_WITH_IMM))
#define ROCE_OPS	(BASIC_OPS | FRWR_OPS | IMM_OPS)
#define IWARP_OPS	(BASIC_OPS | FRWR_OPS | OP(RDMA_READ_WITH_INV))

static const struct model_profile profiles[] = {
	{
		.name = "roce",
		.habits = MODEL_SG_GAPS,
		.opcodes = ROCE_OPS,
		.max_qp_wr = 8192,
		.max_send_sge = 16,
		.max_recv_sge = 16,
		.max_read_sge = 16,
		.max_inline = 256,
		.max_cqe = SZ_1M,
		.max_read_depth = 16,
		.max_srq_wr = 16383,
		.max_srq_sge = 16,
		.max_mr_pages = 512,
		.page_sizes = SZ_4K | SZ_2M,
	}, {
		.name = "iwarp",
		.habits = MODEL_IWARP,
		.opcodes = IWARP_OPS,
		.max_qp_wr = 8192,
		.max_send_sge = 6,
		.max_recv_sge = 6,
		.max_read_sge = 1,
		.max_inline = 64,
		.max_cqe = SZ_1M,
		.max_read_depth = 32,
		.max_srq_wr = 16383,
		.max_srq_sge = 6,
		.max_mr_pages = 256,
		.page_sizes = SZ_4K | SZ_2M,
	}, {
		/* Less of everything than any known adapter has. */
		.name = "modest",
		.habits = MODEL_LOWERS_INLINE,
		.opcodes = ROCE_OPS,
		.max_qp_wr = 2048,
		.max_send_sge = 3,
		.max_recv_sge = 3,
		.max_read_sge = 3,
		.max_cqe = 4096,
		.max_read_depth = 4,
		.max_mr_pages = 16,
		.page_sizes = SZ_4K,
	}, {
		/* Its regions are too small for the conformance suite. */
		.name = "tiny",
		.opcodes = ROCE_OPS,
		.max_qp_wr = 2048,
		.max_send_sge = 3,
		.max_recv_sge = 3,
		.max_read_sge = 3,
		.max_inline = 64,
		.max_cqe = 4096,
		.max_read_depth = 4,
		.max_mr_pages = 2,
		.page_sizes = SZ_4K,
	}, {
		.name = "mlx5",
		.driver_id = RDMA_DRIVER_MLX5,
		.habits = MODEL_CLAIMS_ATOMICS | MODEL_SG_GAPS,
		.opcodes = ROCE_OPS,
		.max_qp_wr = 8192,
		.max_sq_bytes = SZ_2M,
		.max_send_sge = 30,
		.max_recv_sge = 32,
		.max_read_sge = 30,
		.max_inline = 888,
		.max_cqe = SZ_4M - 1,
		.max_read_depth = 16,
		.max_srq_wr = 32767,
		.max_srq_sge = 31,
		.max_mr_pages = SZ_64K,
		.page_sizes = GENMASK_ULL(63, 12),
	}, {
		/* The E810, as iWARP. */
		.name = "irdma",
		.driver_id = RDMA_DRIVER_IRDMA,
		.habits = MODEL_IWARP | MODEL_PEER_TO_PEER | MODEL_NO_REQUEST_ORD |
			  MODEL_STALE_COMPLETIONS,
		.opcodes = IWARP_OPS | OP(RDMA_WRITE_WITH_IMM),
		.max_qp_wr = 4063,
		.max_send_sge = 13,
		.max_recv_sge = 13,
		.max_read_sge = 13,
		.max_inline = 101,
		.max_cqe = SZ_1M - 2,
		.max_read_depth = 127,
		.max_mr_pages = SZ_256K,
		.page_sizes = SZ_4K | SZ_2M | SZ_1G,
	}, {
		.name = "cxgb4",
		.driver_id = RDMA_DRIVER_CXGB4,
		.habits = MODEL_IWARP | MODEL_PEER_TO_PEER,
		.opcodes = IWARP_OPS,
		.max_qp_wr = 8189,
		.max_send_sge = 17,
		.max_recv_sge = 4,
		.max_read_sge = 1,
		.max_inline = 280,
		.max_cqe = 65518,
		.max_read_depth = 32,
		.max_srq_wr = 8189,
		.max_srq_sge = 4,
		.max_mr_pages = 32,
		.page_sizes = GENMASK(27, 12),
	}, {
		.name = "erdma",
		.driver_id = RDMA_DRIVER_ERDMA,
		.habits = MODEL_IWARP | MODEL_READ_INVALIDATES_EX | MODEL_CLAIMS_ATOMICS,
		.opcodes = IWARP_OPS | IMM_OPS,
		.max_qp_wr = 8192,
		.max_send_sge = 6,
		.max_recv_sge = 1,
		.max_read_sge = 1,
		.max_inline = 96,
		.max_cqe = SZ_1M,
		.max_read_depth = 128,
		.max_mr_pages = 512,
		/* It advertises larger ones too, and takes each for this. */
		.page_sizes = PAGE_SIZE,
	}, {
		/* As RoCE. */
		.name = "qedr",
		.driver_id = RDMA_DRIVER_QEDR,
		.habits = MODEL_CLAIMS_ATOMICS | MODEL_STALE_COMPLETIONS | MODEL_NO_LAST_WQE |
			  MODEL_NO_SRQ_SGE_LIMIT,
		.opcodes = ROCE_OPS | OP(RDMA_READ_WITH_INV),
		.max_qp_wr = 32767,
		.max_send_sge = 4,
		.max_recv_sge = 4,
		.max_read_sge = 4,
		.max_inline = 256,
		.max_cqe = 8388480,
		.max_read_depth = 32,
		.max_srq_wr = 32767,
		.max_srq_sge = 4,
		.max_mr_pages = 16383,
		.page_sizes = GENMASK(31, 12),
	}, {
		/* With RoCE's addressing, since the model has no subnet manager. */
		.name = "hfi1",
		.driver_id = RDMA_DRIVER_HFI1,
		.habits = MODEL_VIRTUAL_DMA | MODEL_CLAIMS_ATOMICS | MODEL_LOWERS_INLINE |
			  MODEL_LKEY_KEEPS_IOVA | MODEL_STALE_COMPLETIONS,
		.opcodes = ROCE_OPS,
		.max_qp_wr = 16383,
		.max_send_sge = 96,
		.max_recv_sge = 96,
		.max_read_sge = 96,
		.max_cqe = 3145727,
		.max_read_depth = 16,
		.max_srq_wr = 131071,
		.max_srq_sge = 128,
		.max_mr_pages = U32_MAX,
		.page_sizes = PAGE_SIZE,
	}, {
		/* The hip09. */
		.name = "hns",
		.driver_id = RDMA_DRIVER_HNS,
		.habits = MODEL_CLAIMS_ATOMICS | MODEL_LOWERS_INLINE | MODEL_MAP_MR_SLEEPS,
		.opcodes = BASIC_OPS | IMM_OPS | OP(REG_MR),
		.max_qp_wr = 32768,
		.max_send_sge = 64,
		.max_recv_sge = 64,
		.max_read_sge = 64,
		.max_inline = 1024,
		.max_cqe = SZ_4M,
		.max_read_depth = 128,
		.max_srq_wr = 32768,
		.max_srq_sge = 64,
		.max_mr_pages = 512,
		.page_sizes = GENMASK(27, 12),
	}, {
		/* The same driver's older device, which has no fast registration. */
		.name = "hip08",
		.driver_id = RDMA_DRIVER_HNS,
		.habits = MODEL_CLAIMS_ATOMICS | MODEL_LOWERS_INLINE,
		.opcodes = BASIC_OPS | IMM_OPS,
		.max_qp_wr = 32768,
		.max_send_sge = 64,
		.max_recv_sge = 64,
		.max_read_sge = 64,
		.max_inline = 32,
		.max_cqe = SZ_4M,
		.max_read_depth = 128,
		.page_sizes = GENMASK(27, 12),
	},
};

const struct model_profile *model_find_profile(const char *name)
{
	for (int i = 0; i < ARRAY_SIZE(profiles); i++)
		if (sysfs_streq(name, profiles[i].name))
			return &profiles[i];
	return NULL;
}
