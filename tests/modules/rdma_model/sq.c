// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/uaccess.h>
#include "engine.h"

/* An adapter's own part of a request, before segments or inline data. */
#define WQE_HEADER_SIZE 64

int model_sq_init(struct model_sq *sq, const struct model_profile *profile,
		  struct ib_qp_init_attr *attr)
{
	struct ib_qp_cap *cap = &attr->cap;
	u32 payload;

	if (profile->habits & MODEL_LOWERS_INLINE)
		cap->max_inline_data = min(cap->max_inline_data, profile->max_inline);
	if (cap->max_send_wr > profile->max_qp_wr || cap->max_send_sge > profile->max_send_sge ||
	    cap->max_inline_data > profile->max_inline)
		return -EINVAL;
	payload = max_t(u32, cap->max_send_sge * sizeof(struct ib_sge), cap->max_inline_data);
	if (profile->max_sq_bytes &&
	    cap->max_send_wr * ALIGN(WQE_HEADER_SIZE + payload, 64) > profile->max_sq_bytes)
		return -ENOMEM;

	sq->size = cap->max_send_wr;
	sq->slots = roundup_pow_of_two(max(sq->size, 1U));
	sq->max_sge = cap->max_send_sge;
	sq->max_inline = cap->max_inline_data;
	sq->signal_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	sq->stride = sizeof(struct model_wqe) + ALIGN(payload, sizeof(u64));
	sq->ring = kvmalloc_array(sq->slots, sq->stride, GFP_KERNEL);
	return sq->ring ? 0 : -ENOMEM;
}

/* The driver copies inline data with the CPU, during the post. */
static bool load_inline(const struct model_sq *sq, struct model_wqe *wqe,
			const struct ib_send_wr *wr)
{
	void *data = wqe->sge;

	if (model_is_read(wr->opcode) || wqe->length > sq->max_inline) {
		model_violation("inline", "%u bytes with opcode %d, where %u can be sent",
				wqe->length, wr->opcode, sq->max_inline);
		return false;
	}
	for (const struct ib_sge *sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++) {
		if (sge->length &&
		    copy_from_kernel_nofault(data, (void *)(uintptr_t)sge->addr, sge->length)) {
			model_violation("inline-address", "%#llx is no pointer", sge->addr);
			return false;
		}
		data += sge->length;
	}
	return true;
}

static bool load_payload(struct model_qp *qp, struct model_wqe *wqe, const struct ib_send_wr *wr)
{
	u32 max_sge = qp->sq.max_sge;

	if (model_is_read(wr->opcode))
		max_sge = min(max_sge, qp->dev->profile->max_read_sge);
	if (wr->num_sge > max_sge) {
		model_violation("segments", "%d with opcode %d, of %u", wr->num_sge, wr->opcode,
				max_sge);
		return false;
	}
	for (int i = 0; i < wr->num_sge; i++)
		wqe->length += wr->sg_list[i].length;
	if (wr->send_flags & IB_SEND_INLINE)
		return load_inline(&qp->sq, wqe, wr);
	for (int i = 0; i < wr->num_sge; i++) {
		wqe->sge[i] = wr->sg_list[i];
		if (wr->opcode == IB_WR_RDMA_WRITE && READ_ONCE(qp->dev->sync_writes))
			ib_dma_sync_single_for_device(qp->ib.device, wqe->sge[i].addr,
						      wqe->sge[i].length, DMA_TO_DEVICE);
	}
	return true;
}

/* Whether a read into @key may still be under way, for all that the consumer knows. */
static bool is_sink_of_a_read(const struct model_sq *sq, u32 key)
{
	for (u32 position = sq->tail; position != sq->head; position++) {
		const struct model_wqe *wqe = model_wqe_at(sq, position);

		if (model_is_read(wqe->opcode) && wqe->length && wqe->sge->lkey == key)
			return true;
	}
	return false;
}

/* Returns false after a violation. */
static bool load(struct model_qp *qp, struct model_wqe *wqe, const struct ib_send_wr *wr)
{
	*wqe = (struct model_wqe){
		.wr_id = wr->wr_id,
		.opcode = wr->opcode,
		.flags = wr->send_flags | (qp->sq.signal_all ? IB_SEND_SIGNALED : 0),
		.imm_data = wr->ex.imm_data,
		.invalidate_key = wr->ex.invalidate_rkey,
	};
	switch (wr->opcode) {
	case IB_WR_REG_MR:
		return model_describe_registration(reg_wr(wr), &wqe->reg);
	case IB_WR_LOCAL_INV:
		if ((wqe->flags & IB_SEND_FENCE) || qp->state == IB_QPS_ERR ||
		    !is_sink_of_a_read(&qp->sq, wqe->invalidate_key))
			return true;
		model_violation("fence", "a read's sink %#x is invalidated", wqe->invalidate_key);
		return false;
	case IB_WR_RDMA_READ_WITH_INV:
		if (wr->num_sge && !(qp->dev->profile->habits & MODEL_READ_INVALIDATES_EX))
			wqe->invalidate_key = wr->sg_list->lkey;
		fallthrough;
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
		wqe->remote_addr = rdma_wr(wr)->remote_addr;
		wqe->rkey = rdma_wr(wr)->rkey;
		break;
	default:
		if (qp->ib.qp_type == IB_QPT_GSI)
			wqe->path = *model_ah_path(ud_wr(wr)->ah);
	}
	return load_payload(qp, wqe, wr);
}

static int post_one(struct model_qp *qp, const struct ib_send_wr *wr)
{
	struct model_sq *sq = &qp->sq;

	if (qp->state < IB_QPS_RTS) {
		model_violation("qp-state", "a send in state %d", qp->state);
		return -EINVAL;
	}
	if (sq->head - sq->tail == sq->size) {
		model_violation("sq-overrun", "no completion was polled for any of %u requests",
				sq->size);
		return -ENOMEM;
	}
	if (wr->opcode >= 64 || !(qp->dev->profile->opcodes & BIT_ULL(wr->opcode))) {
		model_violation("opcode", "%s does not take %d", qp->dev->profile->name,
				wr->opcode);
		return -EINVAL;
	}
	if (!load(qp, model_wqe_at(sq, sq->head), wr))
		return -EINVAL;
	sq->head++;
	return 0;
}

/* The requests before a refused one stay posted. */
int model_post_send(struct ib_qp *ib, const struct ib_send_wr *wr,
		    const struct ib_send_wr **bad_wr)
{
	struct model_qp *qp = to_model_qp(ib);
	int ret = 0;

	guard(spinlock_irqsave)(&qp->dev->lock);
	for (; wr && !ret; wr = wr->next) {
		ret = post_one(qp, wr);
		if (ret)
			*bad_wr = wr;
	}
	model_schedule(qp);
	return ret;
}
