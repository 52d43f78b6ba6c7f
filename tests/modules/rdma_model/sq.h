/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Send queues, as the driver fills them. */
#ifndef _MODEL_SQ_H
#define _MODEL_SQ_H

#include "gsi.h"
#include "mr.h"

struct model_wqe {
	u64 wr_id;
	enum ib_wr_opcode opcode;
	int flags;
	u32 length;
	/* How many of those bytes have moved. */
	u32 offset;
	bool finished;
	enum ib_wc_status status;
	__be32 imm_data;
	u32 invalidate_key;
	union {
		struct {
			u64 remote_addr;
			u32 rkey;
		};
		struct model_registration reg;
		struct model_path path;
	};
	/* Inline data lies here instead. */
	struct ib_sge sge[];
};

/* Positions only grow, and tail <= completed <= started <= head. */
struct model_sq {
	void *ring;
	/* A power of two, not below @size. */
	u32 slots;
	u32 size;
	u32 stride;
	u32 max_sge;
	u32 max_inline;
	bool signal_all;
	/* A completion has been polled for the request before this, or a later one. */
	u32 tail;
	u32 completed;
	/* The requests before this have finished, but for reads. */
	u32 started;
	u32 head;
	/* Reads that were started and have not finished. */
	u32 reads;
};

static inline struct model_wqe *model_wqe_at(const struct model_sq *sq, u32 position)
{
	return sq->ring + (position & (sq->slots - 1)) * sq->stride;
}

static inline bool model_is_read(enum ib_wr_opcode opcode)
{
	return opcode == IB_WR_RDMA_READ || opcode == IB_WR_RDMA_READ_WITH_INV;
}

int model_sq_init(struct model_sq *sq, const struct model_profile *profile,
		  struct ib_qp_init_attr *attr);
int model_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
		    const struct ib_send_wr **bad_wr);

#endif /* _MODEL_SQ_H */
