/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Two connected queue pairs on the model adapter, made with bare verbs. */
#ifndef _MODEL_RIG_H
#define _MODEL_RIG_H

#include <rdma/rdma_cm.h>
#include "fixture.h"

#define RIG_SLOTS	4
#define RIG_SEGMENTS	2
#define RIG_INLINE	32
#define RIG_BYTES	(2 * PAGE_SIZE)

struct rig_side {
	struct rdma_cm_id *id;
	struct ib_qp *qp;
	struct ib_cq *cq;
	struct completion event;
	/* Of the CQ's latest interrupt. */
	int interrupt_cpu;
	bool in_hardirq;
};

struct rig {
	struct kunit *test;
	struct ib_pd *pd;
	struct rig_side listener, client, server;
	struct ib_mr *mrs[2];
	/* These can be changed until rig_connect(). */
	u32 cq_size;
	u8 read_depth;
};

/* All but the connection, on the device of the case's row. */
struct rig *rig_open(struct kunit *test);
void rig_create_qp(struct rig *rig, struct rig_side *side);
struct rig *rig_connect(struct rig *rig);

/* New memory that is mapped until the case ends. @bytes may be NULL. */
struct ib_sge rig_map(struct rig *rig, u32 len, enum dma_data_direction dir, u8 **bytes);
/* The request that registers @sge's memory in a region. */
struct ib_reg_wr rig_registration(struct rig *rig, struct ib_mr *mr, struct ib_sge sge,
				  int access);
/* Registers it, and returns a segment with the region's key. */
struct ib_sge rig_register(struct rig *rig, struct ib_mr *mr, struct ib_sge sge, int access);

/* A signalled request with one segment, and with @remote's address and key. */
struct ib_rdma_wr rig_request(enum ib_wr_opcode opcode, struct ib_sge *local,
			      const struct ib_sge *remote);
int rig_post(struct rig_side *side, enum ib_wr_opcode opcode, struct ib_sge local,
	     const struct ib_sge *remote);
int rig_receive(struct rig_side *side, struct ib_sge sge);
struct ib_wc rig_poll(struct rig *rig, struct rig_side *side);

#endif /* _MODEL_RIG_H */
