/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receive queues: a QP's own, and shared ones. */
#ifndef _MODEL_RQ_H
#define _MODEL_RQ_H

#include "model.h"

struct model_rqe {
	u64 wr_id;
	u32 length;
	struct ib_sge sge[];
};

struct model_rq {
	struct ib_pd *pd;
	void *ring;
	u32 size;
	u32 max_sge;
	u32 first;
	/* Receives that no message has taken. */
	u32 count;
	/* Those, and the taken ones whose completions have not been polled. */
	u32 unpolled;
};

extern const struct ib_device_ops model_srq_ops;

static inline size_t model_rqe_size(const struct model_rq *rq)
{
	return struct_size_t(struct model_rqe, sge, rq->max_sge);
}

int model_rq_init(struct model_rq *rq, struct ib_pd *pd, u32 size, u32 max_sge);
struct model_rq *model_shared_rq(struct ib_srq *srq);

/* These need the device's lock. */
int model_rq_post(struct model_rq *rq, const struct ib_recv_wr *wr,
		  const struct ib_recv_wr **bad_wr);
bool model_rq_take(struct model_rq *rq, struct model_rqe *rqe);

#endif /* _MODEL_RQ_H */
