/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Gives the QPs their turns. */
#ifndef _MODEL_ENGINE_H
#define _MODEL_ENGINE_H

#include "qp.h"

void model_engine(struct work_struct *work);
void model_resume(struct timer_list *timer);

/* These need the device's lock. */
void model_schedule(struct model_qp *qp);
void model_flush(struct model_qp *qp);
void model_pause(struct model_qp *qp, u64 microseconds);

#endif /* _MODEL_ENGINE_H */
