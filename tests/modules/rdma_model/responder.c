// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cq.h"
#include "responder.h"

/* Returns whether the QP now has a receive to fill. */
bool model_take_receive(struct model_qp *qp)
{
	if (!qp->filling)
		qp->filling = model_rq_take(qp->rq, qp->rqe);
	return qp->filling;
}

void model_complete_receive(struct model_qp *qp, const struct ib_wc *wc)
{
	struct model_cqe cqe = { .wc = *wc, .receive = true };

	cqe.wc.wr_id = qp->rqe->wr_id;
	cqe.wc.qp = &qp->ib;
	cqe.wc.port_num = MODEL_PORT;
	qp->filling = false;
	model_cq_push(qp->ib.recv_cq, &cqe);
}

/* Each packet is checked for all that is left, so a request that overruns moves nothing. */
static enum model_reply access_memory(struct model_qp *qp, const struct model_wqe *wqe, u32 len,
				      int access)
{
	const struct model_range range = {
		.pd = qp->ib.pd,
		.key = wqe->rkey,
		.addr = wqe->remote_addr + wqe->offset,
		.len = wqe->length - wqe->offset,
		.access = access,
	};

	if (!(qp->access & access) || !model_range_allowed(&range))
		return MODEL_NAK_ACCESS;
	return model_range_copy(&range, qp->dev->packet, len) ? MODEL_ACK : MODEL_NAK_OPERATION;
}

/* Only the packets tell how long a message is, so one that is too long fills what fits. */
static enum model_reply fill_receive(struct model_qp *qp, const struct model_wqe *wqe, u32 len)
{
	if (wqe->offset + len > qp->rqe->length)
		return MODEL_NAK_LENGTH;
	if (!model_sges_copy(qp->rq->pd, qp->rqe->sge, wqe->offset, qp->dev->packet, len,
			     IB_ACCESS_LOCAL_WRITE))
		return MODEL_NAK_OPERATION;
	return MODEL_ACK;
}

static enum model_reply finish_message(struct model_qp *qp, const struct model_wqe *wqe)
{
	struct ib_wc wc = { .opcode = IB_WC_RECV, .byte_len = wqe->length };

	switch (wqe->opcode) {
	case IB_WR_SEND_WITH_INV:
		if (!model_invalidate(qp->ib.pd, wqe->invalidate_key))
			return MODEL_NAK_ACCESS;
		wc.wc_flags = IB_WC_WITH_INVALIDATE;
		wc.ex.invalidate_rkey = wqe->invalidate_key;
		break;
	case IB_WR_RDMA_WRITE_WITH_IMM:
		wc.opcode = IB_WC_RECV_RDMA_WITH_IMM;
		fallthrough;
	case IB_WR_SEND_WITH_IMM:
		wc.wc_flags = IB_WC_WITH_IMM;
		wc.ex.imm_data = wqe->imm_data;
		break;
	default:
		break;
	}
	model_complete_receive(qp, &wc);
	return MODEL_ACK;
}

enum model_reply model_respond(struct model_qp *qp, const struct model_wqe *wqe, u32 len)
{
	bool last = wqe->offset + len == wqe->length;
	enum model_reply reply;

	qp->awaits_first_message = false;
	if (qp->state == IB_QPS_RTR && !qp->reported_established) {
		qp->reported_established = true;
		model_qp_report(qp, IB_EVENT_COMM_EST);
	}

	switch (wqe->opcode) {
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		return access_memory(qp, wqe, len, IB_ACCESS_REMOTE_READ);
	case IB_WR_RDMA_WRITE:
		return access_memory(qp, wqe, len, IB_ACCESS_REMOTE_WRITE);
	case IB_WR_RDMA_WRITE_WITH_IMM:
		if (last && !model_take_receive(qp))
			return MODEL_NAK_RNR;
		reply = access_memory(qp, wqe, len, IB_ACCESS_REMOTE_WRITE);
		break;
	default:
		if (!model_take_receive(qp))
			return MODEL_NAK_RNR;
		reply = fill_receive(qp, wqe, len);
	}
	return reply == MODEL_ACK && last ? finish_message(qp, wqe) : reply;
}

/* The error is told once: by the receive that the message took, or else by an event. */
void model_responder_fail(struct model_qp *qp, enum model_reply reply)
{
	static const struct {
		enum ib_wc_status status;
		enum ib_event_type event;
	} errors[] = {
		[MODEL_NAK_RNR] = { IB_WC_GENERAL_ERR, IB_EVENT_QP_FATAL },
		[MODEL_NAK_LENGTH] = { IB_WC_LOC_LEN_ERR, IB_EVENT_QP_REQ_ERR },
		[MODEL_NAK_INVALID_REQUEST] = { IB_WC_REM_INV_REQ_ERR, IB_EVENT_QP_REQ_ERR },
		[MODEL_NAK_ACCESS] = { IB_WC_LOC_ACCESS_ERR, IB_EVENT_QP_ACCESS_ERR },
		[MODEL_NAK_OPERATION] = { IB_WC_LOC_PROT_ERR, IB_EVENT_QP_FATAL },
	};

	if (qp->filling)
		model_complete_receive(qp, &(struct ib_wc){ .status = errors[reply].status });
	else
		model_qp_report(qp, errors[reply].event);
	model_qp_fail(qp);
}
