// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "rq.h"

struct model_srq {
	struct ib_srq ib;
	struct model_rq rq;
};

int model_rq_init(struct model_rq *rq, struct ib_pd *pd, u32 size, u32 max_sge)
{
	rq->pd = pd;
	rq->size = size;
	rq->max_sge = max_sge;
	rq->ring = kvmalloc_array(size, model_rqe_size(rq), GFP_KERNEL);
	return rq->ring ? 0 : -ENOMEM;
}

static struct model_rqe *rqe_at(struct model_rq *rq, u32 age)
{
	return rq->ring + (rq->first + age) % rq->size * model_rqe_size(rq);
}

static int post_one(struct model_rq *rq, const struct ib_recv_wr *wr)
{
	struct model_rqe *rqe;

	if (rq->unpolled == rq->size) {
		model_violation("rq-overrun", "all %u slots are taken", rq->size);
		return -ENOMEM;
	}
	if (wr->num_sge > rq->max_sge) {
		model_violation("segments", "%d in a receive, of %u", wr->num_sge, rq->max_sge);
		return -EINVAL;
	}
	rqe = rqe_at(rq, rq->count++);
	rq->unpolled++;
	rqe->wr_id = wr->wr_id;
	rqe->length = 0;
	for (int i = 0; i < wr->num_sge; i++) {
		rqe->sge[i] = wr->sg_list[i];
		rqe->length += rqe->sge[i].length;
	}
	return 0;
}

int model_rq_post(struct model_rq *rq, const struct ib_recv_wr *wr,
		  const struct ib_recv_wr **bad_wr)
{
	for (; wr; wr = wr->next) {
		int ret = post_one(rq, wr);

		if (ret) {
			*bad_wr = wr;
			return ret;
		}
	}
	return 0;
}

/* Moves the oldest receive to @rqe, if there is one. */
bool model_rq_take(struct model_rq *rq, struct model_rqe *rqe)
{
	if (!rq->count)
		return false;
	memcpy(rqe, rqe_at(rq, 0), model_rqe_size(rq));
	rq->first = (rq->first + 1) % rq->size;
	rq->count--;
	return true;
}

struct model_rq *model_shared_rq(struct ib_srq *srq)
{
	return &container_of(srq, struct model_srq, ib)->rq;
}

static int model_create_srq(struct ib_srq *srq, struct ib_srq_init_attr *init,
			    struct ib_udata *udata)
{
	const struct model_profile *profile = to_model(srq->device)->profile;
	const struct ib_srq_attr *attr = &init->attr;

	if (init->srq_type != IB_SRQT_BASIC || attr->max_wr > profile->max_srq_wr ||
	    attr->max_sge > profile->max_srq_sge)
		return -EINVAL;
	return model_rq_init(model_shared_rq(srq), srq->pd, attr->max_wr, attr->max_sge);
}

static int model_destroy_srq(struct ib_srq *srq, struct ib_udata *udata)
{
	kvfree(model_shared_rq(srq)->ring);
	return 0;
}

static int model_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			       const struct ib_recv_wr **bad_wr)
{
	guard(spinlock_irqsave)(&to_model(srq->device)->lock);
	return model_rq_post(model_shared_rq(srq), wr, bad_wr);
}

const struct ib_device_ops model_srq_ops = {
	.create_srq = model_create_srq,
	.destroy_srq = model_destroy_srq,
	.post_srq_recv = model_post_srq_recv,
	INIT_RDMA_OBJ_SIZE(ib_srq, model_srq, ib),
};
