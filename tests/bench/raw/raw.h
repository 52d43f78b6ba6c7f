/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef _RAW_PERF_H
#define _RAW_PERF_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>
#include "../../../samples/perf/workload.h"

/* One end of the connection. Its requests are built once, and posted again. */
struct raw_end {
	struct rdma_cm_id *id;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	void *buf;
	struct ib_sge sge;
	struct ib_cqe sent;
	struct ib_cqe received;
	struct ib_rdma_wr *sends;
	struct ib_recv_wr *receives;
	struct completion step;
	int err;
};

extern struct raw_end raw_client, raw_server;
extern struct perf_run raw_run;

int raw_post_round(struct perf_run *run);
int raw_prepare_client(const struct ib_mr *target);
int raw_prepare_server(void);

#endif /* _RAW_PERF_H */
