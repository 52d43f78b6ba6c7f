/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Completion queues. */
#ifndef _MODEL_CQ_H
#define _MODEL_CQ_H

#include "model.h"

struct model_qp;

struct model_cqe {
	/* Its qp is NULL once that has been destroyed. */
	struct ib_wc wc;
	bool receive;
	/* Polling it frees the send queue's slots before this one. */
	u32 sq_position;
};

extern const struct ib_device_ops model_cq_ops;

/* Both need the device's lock. */
void model_cq_push(struct ib_cq *cq, const struct model_cqe *cqe);
void model_cq_forget(struct ib_cq *cq, struct model_qp *qp);

#endif /* _MODEL_CQ_H */
