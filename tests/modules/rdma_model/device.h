/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the model tells the RDMA core of itself. */
#ifndef _MODEL_DEVICE_H
#define _MODEL_DEVICE_H

#include "model.h"

int model_device_register(struct model_dev *dev, struct device *parent);
void model_device_report(struct model_dev *dev, enum ib_event_type type);

#endif /* _MODEL_DEVICE_H */
