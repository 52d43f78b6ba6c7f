// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * rxe's completer (rxe_comp.c) reports two kinds of false success.
 *
 * When a read's response is out of sequence, check_ack() fails the read without
 * giving it a status. The completer posts a success, and only then moves the QP
 * to the error state, where every later request is flushed. So a read is never
 * signalled, and is known to be whole once a later request has completed. A
 * chain that ends in a read gets one more, whose data nobody needs. If that one
 * succeeds falsely it was at the head of the queue, so those before it are whole.
 *
 * The extra read fetches a byte, because rxe's responder cannot repeat an empty
 * one, and in Linux 6.12 cannot repeat the reads before an empty one either.
 *
 * The responder acknowledges a duplicate send or write with the PSN of its latest
 * request other than a read. If that is an atomic whose response is late, the
 * completer takes the acknowledgment for the response. The atomic was executed
 * and the QP lives on, so only the untouched result buffer shows the fault.
 */
#include <linux/random.h>
#include "../hw.h"
#include "rxe_proof.h"

struct kverbs_proof *kverbs_proof_alloc(struct ib_pd *pd)
{
	struct kverbs_proof *proof = kzalloc(sizeof(*proof), GFP_KERNEL);
	int ret;

	if (!proof)
		return ERR_PTR(-ENOMEM);
	proof->sge.length = sizeof(proof->sink);
	proof->sge.lkey = pd->local_dma_lkey;
	ret = kverbs_map_page(pd, virt_to_page(&proof->sink),
			      offset_in_page(&proof->sink), proof->sge.length,
			      DMA_FROM_DEVICE, &proof->sge.addr);
	if (ret) {
		kfree(proof);
		return ERR_PTR(ret);
	}
	return proof;
}

/* Call after the QP is destroyed. @proof may be NULL. */
void kverbs_proof_free(struct kverbs_proof *proof, struct ib_pd *pd)
{
	if (!proof)
		return;
	ib_dma_unmap_page(pd->device, proof->sge.addr, proof->sge.length, DMA_FROM_DEVICE);
	kfree(proof);
}

/* Chains a read of @read's first byte behind it, as part of the same operation. */
struct ib_send_wr *kverbs_proof_append(struct kverbs_proof *proof,
				       struct ib_send_wr *read)
{
	proof->wr = (struct ib_rdma_wr){
		.wr.wr_id = read->wr_id,
		.wr.opcode = IB_WR_RDMA_READ,
		.wr.sg_list = &proof->sge,
		.wr.num_sge = 1,
		.remote_addr = rdma_wr(read)->remote_addr,
		.rkey = rdma_wr(read)->rkey,
	};
	read->next = &proof->wr.wr;
	return read->next;
}

/* @result need not be aligned. */
void kverbs_canary_set(struct kverbs_canary *canary, void *result)
{
	canary->result = result;
	canary->value = get_random_u64();
	memcpy(result, &canary->value, sizeof(canary->value));
}

/* One true result in 2^64 is taken for a missing one, which costs a connection. */
bool kverbs_canary_survived(const struct kverbs_canary *canary)
{
	return !memcmp(canary->result, &canary->value, sizeof(canary->value));
}
