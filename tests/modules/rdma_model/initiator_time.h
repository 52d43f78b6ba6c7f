/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef _MODEL_INITIATOR_TIME_H
#define _MODEL_INITIATOR_TIME_H

#include "model.h"

void model_initiator_time_add_file(struct model_dev *dev);
void model_initiator_time_stop(struct model_dev *dev);
/* Around the handlers of an interrupt. */
void model_initiator_time_irq_enter(void);
void model_initiator_time_irq_exit(void);

#endif /* _MODEL_INITIATOR_TIME_H */
