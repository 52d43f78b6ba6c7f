/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The limits and habits of one kind of adapter. */
#ifndef _MODEL_PROFILE_H
#define _MODEL_PROFILE_H

#include <rdma/ib_verbs.h>

enum model_habit {
	MODEL_IWARP			= BIT(0),
	/* Negotiates MPA's peer-to-peer mode, so the side that accepted may send first. */
	MODEL_PEER_TO_PEER		= BIT(1),
	/* Its iWARP connect request leaves out one of the read depths. */
	MODEL_NO_REQUEST_ORD		= BIT(2),
	/* READ_WITH_INV takes the key from ex.invalidate_rkey, and not from its sink. */
	MODEL_READ_INVALIDATES_EX	= BIT(3),
	/* Advertises atomics. No profile carries them out. */
	MODEL_CLAIMS_ATOMICS		= BIT(4),
	/* Asked for too much inline data, it creates the QP with less. */
	MODEL_LOWERS_INLINE		= BIT(5),
	MODEL_MAP_MR_SLEEPS		= BIT(6),
	/* A local key goes by the address at ib_map_mr_sg(), whatever is registered. */
	MODEL_LKEY_KEEPS_IOVA		= BIT(7),
	/* A destroyed QP's completions stay in the CQ, and point to it. */
	MODEL_STALE_COMPLETIONS		= BIT(8),
	MODEL_NO_LAST_WQE		= BIT(9),
	/* It has no DMA device: the CPU copies, and an address is a pointer. */
	MODEL_VIRTUAL_DMA		= BIT(10),
	/* It reports max_srq_sge as 0. */
	MODEL_NO_SRQ_SGE_LIMIT		= BIT(11),
	/* It has regions of IB_MR_TYPE_SG_GAPS. */
	MODEL_SG_GAPS			= BIT(12),
};

struct model_profile {
	const char *name;
	enum rdma_driver_id driver_id;
	u32 habits;
	/* A bit for each enum ib_wr_opcode that it takes. */
	u64 opcodes;
	u32 max_qp_wr;
	/* Bounds the depth times the size of a request; 0 if nothing does. */
	u32 max_sq_bytes;
	u32 max_send_sge;
	u32 max_recv_sge;
	u32 max_read_sge;
	u32 max_inline;
	u32 max_cqe;
	u32 max_read_depth;
	/* 0 if it has no shared receive queues. */
	u32 max_srq_wr;
	u32 max_srq_sge;
	/* 0 if it has no fast registration. */
	u32 max_mr_pages;
	u64 page_sizes;
};

const struct model_profile *model_find_profile(const char *name);

#endif /* _MODEL_PROFILE_H */
