/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Two connected queue pairs on a real software device, under strict mode. */
#ifndef _STRICT_RIG_H
#define _STRICT_RIG_H

#include <kfi_kunit.h>
#include <rdma/rdma_cm.h>
#include "hw.h"

/* The ledger's size. The real queue is longer, so that only the ledger refuses. */
#define RIG_SLOTS	4
#define RIG_PAGES	4

struct rig_device {
	const char *name;
	u32 ipv4;
	bool iwarp;
};

struct rig_end {
	struct rdma_cm_id *id;
	struct ib_qp *qp;
	struct ib_cq *cq;
	struct completion event;
};

struct rig {
	struct kunit *test;
	struct ib_pd *pd;
	struct rig_end listener, sender, receiver;
	struct kverbs_ledger *ledger;	/* the sender's */
	struct ib_mr *mrs[2];
	struct page *pages;
	u8 *bytes;			/* of the pages */
	bool iwarp;
};

/* For KUNIT_CASE_PARAM(): rxe and siw. */
const void *rig_devices(GENERATOR_PARAMS(prev, desc));

/* All but the connection. When the case ends, no report may be left. */
struct rig *rig_open(struct kunit *test);
struct rig *rig_connect(struct kunit *test);

/* Maps @len of the rig's bytes until the case ends. */
struct ib_sge rig_map(struct rig *rig, u32 offset, u32 len, enum dma_data_direction dir);

/* Waits for the next completion at @end, which must be a success. */
struct ib_wc rig_poll(struct rig *rig, struct rig_end *end);

void rig_turn_strict(bool on);

/* Since the last call there must have been just one report, with @text; for NULL, none. */
void rig_expect_report(struct kunit *test, const char *text, const char *file, int line);

#define EXPECT_REPORT(test, text)	rig_expect_report(test, text, __FILE__, __LINE__)
#define EXPECT_NO_REPORT(test)		EXPECT_REPORT(test, NULL)

#endif /* _STRICT_RIG_H */
