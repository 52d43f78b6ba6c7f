/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The driver's half of iWARP's connection manager. */
#ifndef _MODEL_IWARP_H
#define _MODEL_IWARP_H

#include "qp.h"

extern const struct ib_device_ops model_iwarp_ops;

/* For a connected QP that has entered the error state. Needs the device's lock. */
void model_iwarp_close(struct model_qp *qp);

#endif /* _MODEL_IWARP_H */
