/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Carries out a send queue's requests. All of it needs the device's lock. */
#ifndef _MODEL_REQUESTER_H
#define _MODEL_REQUESTER_H

#include "qp.h"

/* Takes one step on a QP that is ready to send. Returns false if there was none to take. */
bool model_request(struct model_qp *qp);
/* Completes all the requests of a QP in the error state. */
void model_flush_requests(struct model_qp *qp);

#endif /* _MODEL_REQUESTER_H */
