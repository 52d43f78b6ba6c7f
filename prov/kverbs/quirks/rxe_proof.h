/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Proof that a read or an atomic which rxe calls a success has its data. */
#ifndef _KVERBS_RXE_PROOF_H
#define _KVERBS_RXE_PROOF_H

#include "../kverbs.h"

/* The extra read after a chain's last. One for each send queue suffices: rxe copies the WR. */
struct kverbs_proof {
	struct ib_rdma_wr wr;
	struct ib_sge sge;
	u8 sink;
};

struct kverbs_proof *kverbs_proof_alloc(struct ib_pd *pd);
void kverbs_proof_free(struct kverbs_proof *proof, struct ib_pd *pd);
struct ib_send_wr *kverbs_proof_append(struct kverbs_proof *proof,
				       struct ib_send_wr *read);

/* An empty read has no data to miss, and its key need not be valid. */
static inline bool kverbs_needs_proof(const struct ib_send_wr *wr)
{
	return wr->opcode == IB_WR_RDMA_READ && wr->num_sge;
}

/* A random value in an atomic's result buffer, which the response overwrites. */
struct kverbs_canary {
	void *result;
	u64 value;
};

void kverbs_canary_set(struct kverbs_canary *canary, void *result);
bool kverbs_canary_survived(const struct kverbs_canary *canary);

#endif /* _KVERBS_RXE_PROOF_H */
