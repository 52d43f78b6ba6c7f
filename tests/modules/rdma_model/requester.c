// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Requests complete in order, but a read moves its data as late as it may: when a fence,
 * the read depth or an empty queue leaves nothing else to do. So whatever was posted
 * behind it overtakes it, as the specification allows.
 */
#include "cq.h"
#include "engine.h"
#include "requester.h"
#include "responder.h"

#define RNR_RETRY_FOREVER 7
/* TCP gives up on a link that stays down. An adapter takes much longer. */
#define IWARP_ACK_TIMEOUT 18
#define IWARP_RETRIES 7

static enum ib_wc_opcode completion_opcode(enum ib_wr_opcode opcode)
{
	switch (opcode) {
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		return IB_WC_RDMA_READ;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
		return IB_WC_RDMA_WRITE;
	case IB_WR_REG_MR:
		return IB_WC_REG_MR;
	case IB_WR_LOCAL_INV:
		return IB_WC_LOCAL_INV;
	default:
		return IB_WC_SEND;
	}
}

static void complete_oldest(struct model_qp *qp, enum ib_wc_status status)
{
	const struct model_wqe *wqe = model_wqe_at(&qp->sq, qp->sq.completed++);
	const struct model_cqe cqe = {
		.wc = {
			.wr_id = wqe->wr_id,
			.status = status,
			.opcode = completion_opcode(wqe->opcode),
			.byte_len = wqe->length,
			.qp = &qp->ib,
		},
		.sq_position = qp->sq.completed,
	};

	if (status || (wqe->flags & IB_SEND_SIGNALED))
		model_cq_push(qp->ib.send_cq, &cqe);
}

/* Once anything has failed, the rest is flushed, even if it had finished. */
static void finish(struct model_qp *qp, struct model_wqe *wqe, enum ib_wc_status status)
{
	struct model_sq *sq = &qp->sq;

	qp->dev->counters[MODEL_REQUESTS]++;
	wqe->finished = true;
	wqe->status = status;
	if (wqe == model_wqe_at(sq, sq->completed) && model_is_read(wqe->opcode) && sq->reads)
		sq->reads--;
	else
		sq->started++;

	while (sq->completed != sq->started) {
		wqe = model_wqe_at(sq, sq->completed);
		if (!wqe->finished)
			break;
		complete_oldest(qp, wqe->status);
		if (wqe->status)
			break;
	}
	if (status)
		model_qp_fail(qp);
}

void model_flush_requests(struct model_qp *qp)
{
	while (qp->sq.completed != qp->sq.head)
		complete_oldest(qp, IB_WC_WR_FLUSH_ERR);
}

/* The encoding doubles with every second step from 10 us, and 0 is the longest. */
static u32 rnr_delay_us(u8 code)
{
	code = code ?: 32;
	return code == 1 ? 10 : (code & 1 ? 15 : 10) << (code / 2);
}

/* Nobody answers. */
static void time_out(struct model_qp *qp, struct model_wqe *wqe)
{
	bool iwarp = model_qp_is_iwarp(qp);

	if (qp->retries++ > (iwarp ? IWARP_RETRIES : qp->retry_limit))
		finish(qp, wqe, IB_WC_RETRY_EXC_ERR);
	else
		model_pause(qp, (4096ULL << (iwarp ? IWARP_ACK_TIMEOUT : qp->ack_timeout)) / 1000);
}

static void receiver_not_ready(struct model_qp *qp, struct model_wqe *wqe, struct model_qp *peer)
{
	qp->dev->counters[MODEL_RNR_NAKS]++;
	if (qp->rnr_retry_limit != RNR_RETRY_FOREVER && qp->rnr_retries++ == qp->rnr_retry_limit)
		finish(qp, wqe, IB_WC_RNR_RETRY_EXC_ERR);
	else
		model_pause(qp, rnr_delay_us(peer->rnr_timer));
}

static void refused(struct model_qp *qp, struct model_wqe *wqe, struct model_qp *peer,
		    enum model_reply reply)
{
	static const enum ib_wc_status statuses[] = {
		[MODEL_NAK_LENGTH] = IB_WC_REM_INV_REQ_ERR,
		[MODEL_NAK_INVALID_REQUEST] = IB_WC_REM_INV_REQ_ERR,
		[MODEL_NAK_ACCESS] = IB_WC_REM_ACCESS_ERR,
		[MODEL_NAK_OPERATION] = IB_WC_REM_OP_ERR,
	};
	/* An iWARP transmit has succeeded once TCP has it, whatever the peer makes of it. */
	bool unacknowledged = model_qp_is_iwarp(qp) && !model_is_read(wqe->opcode);

	if (unacknowledged)
		finish(qp, wqe, IB_WC_SUCCESS);
	model_responder_fail(peer, reply);
	if (!unacknowledged)
		finish(qp, wqe, statuses[reply]);
}

static bool fetch_payload(struct model_qp *qp, const struct model_wqe *wqe, u32 len)
{
	if (!(wqe->flags & IB_SEND_INLINE))
		return model_sges_copy(qp->ib.pd, wqe->sge, wqe->offset, qp->dev->packet, len, 0);
	memcpy(qp->dev->packet, wqe->sge, len);
	return true;
}

/* The response to an iWARP read is an RDMA write, which no DMA key allows. */
static bool place_response(struct model_qp *qp, const struct model_wqe *wqe, u32 len)
{
	return model_sges_copy(qp->ib.pd, wqe->sge, wqe->offset, qp->dev->packet, len,
			       IB_ACCESS_LOCAL_WRITE |
			       (model_qp_is_iwarp(qp) ? IB_ACCESS_REMOTE_WRITE : 0));
}

static enum ib_wc_status invalidate(struct model_qp *qp, u32 key)
{
	if (model_invalidate(qp->ib.pd, key))
		return IB_WC_SUCCESS;
	model_violation("invalidation", "%#x is no key of this PD", key);
	return IB_WC_LOC_QP_OP_ERR;
}

/*
 * The reads before a request were sent first, so they are answered before it can fail or
 * have to wait. Returns whether there are any.
 */
static bool yields_to_reads(const struct model_qp *qp, const struct model_wqe *wqe)
{
	return qp->sq.reads && wqe != model_wqe_at(&qp->sq, qp->sq.completed);
}

/* Moves one packet. Returns false, with nothing changed, if the reads must go first. */
static bool transfer(struct model_qp *qp, struct model_wqe *wqe)
{
	struct model_qp *peer = model_link_up(qp->dev) ? model_qp_peer(qp) : NULL;
	u32 len = min_t(u32, wqe->length - wqe->offset, MODEL_PACKET);
	bool read = model_is_read(wqe->opcode);
	enum model_reply reply = MODEL_ACK;

	if (!read && !fetch_payload(qp, wqe, len)) {
		finish(qp, wqe, IB_WC_LOC_PROT_ERR);
		return true;
	}
	if (peer)
		reply = read && qp->sq.reads > peer->read_depth_in ? MODEL_NAK_INVALID_REQUEST :
								     model_respond(peer, wqe, len);
	if ((!peer || reply != MODEL_ACK) && yields_to_reads(qp, wqe))
		return false;

	if (!peer) {
		time_out(qp, wqe);
	} else if (reply == MODEL_NAK_RNR && !model_qp_is_iwarp(qp)) {
		receiver_not_ready(qp, wqe, peer);
	} else if (reply != MODEL_ACK) {
		refused(qp, wqe, peer, reply);
	} else if (read && !place_response(qp, wqe, len)) {
		finish(qp, wqe, IB_WC_LOC_PROT_ERR);
	} else {
		qp->retries = 0;
		qp->rnr_retries = 0;
		wqe->offset += len;
		if (wqe->offset == wqe->length)
			finish(qp, wqe, wqe->opcode == IB_WR_RDMA_READ_WITH_INV ?
					invalidate(qp, wqe->invalidate_key) : IB_WC_SUCCESS);
	}
	return true;
}

static bool start_read(struct model_qp *qp, struct model_wqe *wqe)
{
	if (!qp->read_depth_out) {
		model_violation("read-depth", "a read on a connection that allows none");
		finish(qp, wqe, IB_WC_LOC_QP_OP_ERR);
		return true;
	}
	if (qp->sq.reads == qp->read_depth_out)
		return false;
	qp->sq.reads++;
	qp->sq.started++;
	return true;
}

static bool is_chosen_to_fail(struct model_qp *qp, const struct model_wqe *wqe)
{
	u32 *countdown = &qp->dev->fail_request;

	return *countdown && !wqe->offset && !qp->retries && !qp->rnr_retries && !--*countdown;
}

/* Returns false if @wqe has to wait for a read. */
static bool advance(struct model_qp *qp, struct model_wqe *wqe)
{
	if (qp->sq.reads && ((wqe->flags & IB_SEND_FENCE) || qp->dev->fail_request))
		return false;

	if (is_chosen_to_fail(qp, wqe)) {
		finish(qp, wqe, IB_WC_GENERAL_ERR);
	} else if (wqe->opcode == IB_WR_REG_MR) {
		finish(qp, wqe, model_register(qp->ib.pd, &wqe->reg) ? IB_WC_SUCCESS :
								       IB_WC_MW_BIND_ERR);
	} else if (wqe->opcode == IB_WR_LOCAL_INV) {
		finish(qp, wqe, invalidate(qp, wqe->invalidate_key));
	} else if (qp->awaits_first_message) {
		model_violation("iwarp-first", "the side that accepted sends before the other");
		finish(qp, wqe, IB_WC_LOC_QP_OP_ERR);
	} else {
		return model_is_read(wqe->opcode) ? start_read(qp, wqe) : transfer(qp, wqe);
	}
	return true;
}

bool model_request(struct model_qp *qp)
{
	struct model_sq *sq = &qp->sq;
	struct model_wqe *wqe = model_wqe_at(sq, sq->started);

	if (sq->started != sq->head && qp->ib.qp_type == IB_QPT_GSI) {
		finish(qp, wqe, model_gsi_send(qp, wqe));
		return true;
	}
	if (sq->started != sq->head && advance(qp, wqe))
		return true;
	/* The oldest request that has not completed is a read, if any is under way. */
	return sq->reads && transfer(qp, model_wqe_at(sq, sq->completed));
}
