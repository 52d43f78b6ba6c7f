/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* RoCE's QP 1, over which ib_cm makes connections. */
#ifndef _MODEL_GSI_H
#define _MODEL_GSI_H

#include "model.h"

struct model_qp;
struct model_wqe;

struct model_path {
	struct in6_addr source;
	struct in6_addr destination;
};

extern const struct ib_device_ops model_ah_ops;

const struct model_path *model_ah_path(struct ib_ah *ah);
enum ib_wc_status model_gsi_send(struct model_qp *qp, const struct model_wqe *wqe);

#endif /* _MODEL_GSI_H */
