/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a QP does with its peer's packets. All of it needs the device's lock. */
#ifndef _MODEL_RESPONDER_H
#define _MODEL_RESPONDER_H

#include "qp.h"

enum model_reply {
	MODEL_ACK,
	MODEL_NAK_RNR,
	MODEL_NAK_LENGTH,
	MODEL_NAK_INVALID_REQUEST,
	MODEL_NAK_ACCESS,
	/* The responder's own buffer is at fault. */
	MODEL_NAK_OPERATION,
};

/* Handles the @len bytes at @wqe's offset, which lie in the device's packet or go there. */
enum model_reply model_respond(struct model_qp *qp, const struct model_wqe *wqe, u32 len);
void model_responder_fail(struct model_qp *qp, enum model_reply reply);
bool model_take_receive(struct model_qp *qp);
void model_complete_receive(struct model_qp *qp, const struct ib_wc *wc);

#endif /* _MODEL_RESPONDER_H */
