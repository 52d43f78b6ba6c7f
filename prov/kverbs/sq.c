// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The send queue.
 *
 * WRs are chained until an operation comes without KFI_MORE, and then posted together. Only
 * the last of a chain is signalled, and only if an operation in it needs its completion soon
 * or the queue is filling up. That completion also completes every earlier operation. Reads
 * and atomics are always signalled, but for rxe see rxe_proof.c.
 *
 * An unsignalled operation of the short path is quiet: its success needs nothing done. So is
 * a registration that came with its send. A completion passes over a run of those in one step.
 *
 * A failed operation, and all after it, stay in the ring until the endpoint has stopped, so
 * that no buffer is returned while the device can still reach it.
 */
#include "endpoint.h"
#include "hw.h"
#include "mr.h"

struct sq_slot {
	struct kfi_pending op;
	struct kverbs_payload payload;
	bool signalled;
	/* Its own completion has come, and was a success. */
	bool completed;
	/* It registers the buffer of the receive at @receive. */
	bool for_receive;
	/* It is an atomic whose success @wr.canary must confirm. */
	bool has_canary;
	u8 status;
	u32 receive;
	/* Every operation from this position up to the slot's own is quiet. */
	u32 quiet_from;
	union {
		struct ib_send_wr send;
		struct ib_rdma_wr rdma;
		struct {
			struct ib_atomic_wr atomic;
			struct kverbs_canary canary;
		};
		struct ib_reg_wr reg;
	} wr;
	struct ib_sge sge[];
};

int kverbs_sq_init(struct kverbs_ep *ep)
{
	struct kfi_ep *base = &ep->base;
	size_t device_sge = base->domain->device->limits.tx_iov_limit;

	if ((base->caps & KFI_ATOMIC) && !ep->sq.scratch) {
		ep->sq.scratch = kmalloc(sizeof(*ep->sq.scratch), GFP_KERNEL);
		if (!ep->sq.scratch)
			return -ENOMEM;
	}
	ep->sq.bounces = base->domain->device->limits.bounces;
	ep->sq.max_flat_len = kverbs_keeps_unsignalled_pages(ep->pd->device) ? PAGE_SIZE - 1 :
									       U32_MAX;
	if (ep->sq.bounces)
		ep->sq.max_flat_len = 0;
	ep->sq.max_sge = kverbs_max_sge(base->tx.iov_limit, device_sge);
	return kfi_ring_init(&ep->sq.ring, base->tx.size, sizeof(struct sq_slot) +
			     ep->sq.max_sge * sizeof(struct ib_sge));
}

static __always_inline void kverbs_sq_chain(struct kverbs_sq *sq, struct ib_send_wr *wr,
					    u64 op_flags)
{
	wr->next = NULL;
	wr->wr_id = kverbs_wr_id(sq->ring.head, KVERBS_WR_PART);
	if (op_flags & KFI_FENCE)
		wr->send_flags |= IB_SEND_FENCE;
	if (sq->last)
		sq->last->next = wr;
	else
		sq->first = wr;
	sq->last = wr;
}

static void kverbs_sq_signal_last(struct kverbs_sq *sq)
{
	struct sq_slot *slot = kfi_ring_slot(&sq->ring, sq->ring.head - 1);

	sq->last->send_flags |= IB_SEND_SIGNALED;
	slot->signalled = true;
	sq->quiet_from = sq->ring.head;
	sq->unsignalled = 0;
	sq->must_signal = false;
}

static bool ends_in_unproven_read(const struct kverbs_sq *sq)
{
	return unlikely(sq->proof) && kverbs_needs_proof(sq->last);
}

static void kverbs_sq_ring_doorbell(struct kverbs_ep *ep)
{
	struct kverbs_sq *sq = &ep->sq;
	int ret;

	lockdep_assert_held(&sq->lock);
	if (!sq->first || sq->closed)
		return;
	if (sq->must_signal) {
		if (ends_in_unproven_read(sq))
			sq->last = kverbs_proof_append(sq->proof, sq->last);
		kverbs_sq_signal_last(sq);
	}
	ret = kverbs_try(ib_post_send(ep->qp, sq->first, NULL));
	sq->first = NULL;
	sq->last = NULL;
	if (likely(!ret))
		return;
	/* The operations were accepted; stopping flushes them. */
	sq->closed = true;
	kverbs_ep_fail(ep, ret == -ENOTCONN ? ECONNRESET : EIO, 0);
}

void kverbs_sq_submit(struct kverbs_ep *ep)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&ep->sq.lock, irq_flags);
	kverbs_sq_ring_doorbell(ep);
	spin_unlock_irqrestore(&ep->sq.lock, irq_flags);
}

static void chain_registration(struct kverbs_sq *sq, struct kverbs_internal_mr *mr, int access)
{
	if (mr->valid) {
		mr->inv_wr = (struct ib_send_wr){
			.opcode = IB_WR_LOCAL_INV,
			.ex.invalidate_rkey = mr->valid_key,
		};
		kverbs_sq_chain(sq, &mr->inv_wr, 0);
	}
	kverbs_region_reg_wr(&mr->region, access, &mr->reg_wr);
	kverbs_sq_chain(sq, &mr->reg_wr.wr, 0);
	mr->valid = true;
	mr->valid_key = mr->reg_wr.key;
}

static void chain_internal_mrs(struct kverbs_sq *sq, const struct kverbs_payload *payload)
{
	int access = payload->dir == DMA_FROM_DEVICE ? IB_ACCESS_LOCAL_WRITE : 0;
	struct kverbs_internal_mr *mr;

	for (mr = payload->internal_mrs; mr; mr = mr->next)
		chain_registration(sq, mr, access);
}

/* Starts the slot's own WR. Nothing can fail after this has succeeded. */
static __always_inline int kverbs_sq_map_buffer(struct kverbs_ep *ep, struct sq_slot *slot,
						const struct kfi_buf *buf, u64 flags,
						enum dma_data_direction dir)
{
	struct kverbs_payload *payload = &slot->payload;
	bool inlined = (flags & KFI_INJECT) && buf->len;
	int ret;

	if (inlined)
		ret = kverbs_payload_inline(payload, slot->sge, ep->sq.max_sge, buf);
	else
		ret = kverbs_payload_map(payload, ep->pd, slot->sge,
					 ep->sq.max_sge, buf, dir);
	if (unlikely(inlined && ep->sq.injects.memory) && !ret) {
		kverbs_injects_copy(&ep->sq.injects, ep->pd, ep->sq.ring.head, payload, slot->sge);
		inlined = false;
	}
	if (unlikely(ret == -EMSGSIZE)) {
		ret = kverbs_mr_pool_map(&ep->mr_pool, payload, ep->pd, slot->sge, buf);
		chain_internal_mrs(&ep->sq, payload);
	}
	slot->wr.send = (struct ib_send_wr){
		.sg_list = slot->sge,
		.num_sge = payload->count,
		.send_flags = inlined ? IB_SEND_INLINE : 0,
	};
	return ret;
}

static int build_send_or_write(struct kverbs_ep *ep, struct sq_slot *slot,
			       const struct kfi_xfer *xfer)
{
	struct ib_send_wr *wr = &slot->wr.send;
	u64 flags = xfer->op.flags;
	bool with_data = flags & KFI_REMOTE_CQ_DATA;
	int ret;

	if (unlikely((flags & KFI_OP_SEND_WITH_INV) && (flags & KFI_INJECT) &&
		     kverbs_cannot_inline_send_with_inv(ep->pd->device)))
		return -EOPNOTSUPP;
	ret = kverbs_sq_map_buffer(ep, slot, &xfer->buf, flags, DMA_TO_DEVICE);
	if (ret)
		return ret;
	if (with_data)
		wr->ex.imm_data = cpu_to_be32(xfer->data);
	if (flags & KFI_WRITE) {
		wr->opcode = with_data ? IB_WR_RDMA_WRITE_WITH_IMM :
					 IB_WR_RDMA_WRITE;
		slot->wr.rdma.remote_addr = xfer->addr;
		slot->wr.rdma.rkey = xfer->key;
	} else if (flags & KFI_OP_SEND_WITH_INV) {
		wr->opcode = IB_WR_SEND_WITH_INV;
		wr->ex.invalidate_rkey = xfer->key;
	} else {
		wr->opcode = with_data ? IB_WR_SEND_WITH_IMM : IB_WR_SEND;
	}
	kverbs_sq_chain(&ep->sq, wr, flags);
	slot->signalled = xfer->buf.len >= PAGE_SIZE &&
			  kverbs_keeps_unsignalled_pages(ep->pd->device);
	return 0;
}

static void chain_read(struct kverbs_ep *ep, struct ib_rdma_wr *wr,
		       enum ib_wr_opcode opcode, struct ib_sge *sge, int num_sge,
		       const struct kfi_xfer *xfer, u64 offset)
{
	/* siw serves a read whole before the next, which is all that a fence asks. */
	bool may_fence = !kverbs_cannot_fence_reads(ep->pd->device);

	*wr = (struct ib_rdma_wr){
		.wr = { .opcode = opcode, .sg_list = sge, .num_sge = num_sge },
		.remote_addr = xfer->addr + offset,
		.rkey = xfer->key,
	};
	kverbs_sq_chain(&ep->sq, &wr->wr, may_fence ? xfer->op.flags : 0);
}

/*
 * The response to an iWARP read is an RDMA write, so each gap-free part of the
 * sink needs a key with remote access. The read itself invalidates that key.
 */
static noinline int build_iwarp_read(struct kverbs_ep *ep, struct sq_slot *slot,
				     const struct kfi_xfer *xfer)
{
	struct ib_sge *sge = slot->sge;
	struct kverbs_internal_mr *mr;
	u64 offset = 0;
	int ret;

	*sge = (struct ib_sge){ .lkey = ep->pd->local_dma_lkey };
	if (kverbs_payload_keyed_sink(&slot->payload, ep->pd, sge, &xfer->buf) ||
	    !xfer->buf.len) {
		/*
		 * A busy siw answers an empty read with stale bytes, which fails the connection.
		 * A consumer's may be meant to flush writes; a kfi_rw has only to complete in turn.
		 */
		if (!xfer->buf.len && (xfer->op.flags & KFI_OP_INTERNAL))
			chain_read(ep, &slot->wr.rdma, IB_WR_RDMA_WRITE, sge, 0, xfer, 0);
		else
			chain_read(ep, &slot->wr.rdma, IB_WR_RDMA_READ, sge, 1, xfer, 0);
		return 0;
	}

	ret = kverbs_mr_pool_map(&ep->mr_pool, &slot->payload, ep->pd, sge, &xfer->buf);
	for (mr = slot->payload.internal_mrs; mr; mr = mr->next, sge++) {
		chain_registration(&ep->sq, mr, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE);
		chain_read(ep, &mr->read_wr, IB_WR_RDMA_READ_WITH_INV, sge, 1, xfer, offset);
		/* Most drivers take the sink's key, but erdma takes this. */
		mr->read_wr.wr.ex.invalidate_rkey = sge->lkey;
		mr->valid = false;
		offset += sge->length;
	}
	return ret;
}

static int build_read(struct kverbs_ep *ep, struct sq_slot *slot,
		      const struct kfi_xfer *xfer)
{
	int ret;

	if (ep->domain->device->iwarp)
		return build_iwarp_read(ep, slot, xfer);
	ret = kverbs_sq_map_buffer(ep, slot, &xfer->buf, 0, DMA_FROM_DEVICE);
	if (!ret)
		chain_read(ep, &slot->wr.rdma, IB_WR_RDMA_READ, slot->sge,
			   slot->payload.count, xfer, 0);
	return ret;
}

static noinline int build_atomic(struct kverbs_ep *ep, struct sq_slot *slot,
				 const struct kfi_xfer *xfer)
{
	const struct kvec scratch = { ep->sq.scratch, sizeof(u64) };
	const struct kfi_buf discard = {
		.type = KFI_KVEC,
		.kvec = &scratch,
		.count = 1,
		.len = sizeof(u64),
	};
	struct ib_atomic_wr *wr = &slot->wr.atomic;
	bool swap = xfer->atomic_op == KFI_CSWAP;
	int ret;

	ret = kverbs_payload_map(&slot->payload, ep->pd, slot->sge, 1,
				 xfer->buf.len ? &xfer->buf : &discard,
				 DMA_FROM_DEVICE);
	if (ret)
		return ret;
	if (xfer->buf.len && kverbs_reports_false_successes(ep->pd->device)) {
		kverbs_canary_set(&slot->wr.canary, xfer->buf.kvec->iov_base);
		slot->has_canary = true;
	}
	*wr = (struct ib_atomic_wr){
		.wr.opcode = swap ? IB_WR_ATOMIC_CMP_AND_SWP :
				    IB_WR_ATOMIC_FETCH_AND_ADD,
		.wr.sg_list = slot->sge,
		.wr.num_sge = 1,
		.remote_addr = xfer->addr,
		.rkey = xfer->key,
		.compare_add = swap ? xfer->compare : xfer->data,
		.swap = xfer->data,
	};
	kverbs_sq_chain(&ep->sq, &wr->wr, xfer->op.flags);
	return 0;
}

static void build_reg_or_inv(struct kverbs_sq *sq, struct sq_slot *slot,
			     const struct kfi_pending *op)
{
	struct kverbs_mr *mr = to_kverbs_mr(op->mr);

	slot->payload = (struct kverbs_payload){};
	if (op->flags & KFI_REGISTER)
		kverbs_region_reg_wr(&mr->region, kverbs_mr_access(mr),
				     &slot->wr.reg);
	else
		slot->wr.send = (struct ib_send_wr){
			.opcode = IB_WR_LOCAL_INV,
			.ex.invalidate_rkey = mr->region.mr->rkey,
		};
	kverbs_sq_chain(sq, &slot->wr.send, op->flags);
}

static int kverbs_sq_build(struct kverbs_ep *ep, struct sq_slot *slot, const struct kfi_xfer *xfer)
{
	int ret = kfi_ep_check_remote(&ep->base, xfer);
	u64 flags = xfer->op.flags;

	if (unlikely(ret))
		return ret;
	if (xfer->op.mr) {
		build_reg_or_inv(&ep->sq, slot, &xfer->op);
		return 0;
	}
	if (!(flags & (KFI_READ | KFI_ATOMIC)) || xfer->atomic_op == KFI_ATOMIC_WRITE)
		return build_send_or_write(ep, slot, xfer);

	/* siw may complete later WRs first, so their completions do not cover these. */
	slot->signalled = true;
	return flags & KFI_ATOMIC ? build_atomic(ep, slot, xfer) :
				    build_read(ep, slot, xfer);
}

/* Returns the slot at the head, which must be free. */
static __always_inline struct sq_slot *kverbs_sq_clear_slot(struct kverbs_sq *sq)
{
	struct sq_slot *slot = kfi_ring_slot(&sq->ring, sq->ring.head);

	lockdep_assert_held(&sq->lock);
	slot->signalled = false;
	slot->completed = false;
	slot->for_receive = false;
	slot->has_canary = false;
	slot->status = IB_WC_SUCCESS;
	slot->quiet_from = sq->quiet_from;
	return slot;
}

static __always_inline struct sq_slot *kverbs_sq_next_slot(struct kverbs_sq *sq)
{
	if (unlikely(sq->closed))
		return ERR_PTR(-ENOTCONN);
	if (unlikely(!kfi_ring_has_room(&sq->ring, 1)))
		return ERR_PTR(-EAGAIN);
	return kverbs_sq_clear_slot(sq);
}

static __always_inline void kverbs_sq_commit(struct kverbs_ep *ep, struct sq_slot *slot, bool flat)
{
	struct kverbs_sq *sq = &ep->sq;
	u64 flags = slot->op.flags;

	sq->last->wr_id = kverbs_wr_id(sq->ring.head, KVERBS_WR_LAST);
	kfi_ring_push(&sq->ring, &ep->base.tx);

	if (!flat || (flags & KFI_OP_SIGNALED))
		sq->quiet_from = sq->ring.head;
	/* Internal MRs are few, and return to the pool only at the completion. */
	if ((flags & KFI_OP_SIGNALED) || (!flat && slot->payload.internal_mrs))
		sq->must_signal = true;
	if (!flat && ends_in_unproven_read(sq)) {
		/* The completion of the chain's last WR covers it. */
		slot->signalled = false;
		sq->must_signal = true;
	} else if ((!flat && slot->signalled) ||
		   ++sq->unsignalled >= kfi_ring_max_unsignaled(&sq->ring)) {
		kverbs_sq_signal_last(sq);
	}
	/* The driver copies inline data at the doorbell, and not before. */
	if (!kfi_ring_may_defer(&sq->ring, flags))
		kverbs_sq_ring_doorbell(ep);
}

/* There must be room for it, and for the send that follows under the same lock. */
static __always_inline void kverbs_sq_add_registration(struct kverbs_ep *ep, struct kfi_mr *base)
{
	struct sq_slot *slot = kverbs_sq_clear_slot(&ep->sq);
	struct kverbs_mr *mr = to_kverbs_mr(base);

	slot->op.flags = KFI_REGISTER | KFI_OP_INTERNAL;
	slot->payload = (struct kverbs_payload){};
	kverbs_region_reg_wr(&mr->region, kverbs_mr_access(mr), &slot->wr.reg);
	kverbs_sq_chain(&ep->sq, &slot->wr.send, 0);
	kfi_ring_push(&ep->sq.ring, &ep->base.tx);
	ep->sq.unsignalled++;
}

/* No read can fill a buffer whose MR has neither of these access rights. */
static bool may_be_a_sink(const struct kfi_buf *buf)
{
	const struct kfi_mr *mr = buf->count == 1 && buf->desc ? buf->desc[0] : NULL;

	return !mr || (mr->access & (KFI_READ | KFI_REMOTE_WRITE));
}

/*
 * Behind a fence, a buffer may be sent that an earlier read is still to fill. But mapping
 * it copies it to a bounce buffer now, so such a post has to wait until the read completes.
 */
static noinline int check_bounced_fence(struct kverbs_sq *sq, const struct kfi_xfer *xfer)
{
	/* Pairs with kfi_ring_pop(), before which a read's bytes were copied back. */
	u32 tail = smp_load_acquire(&sq->ring.tail);
	u32 pending = sq->ring.head - tail;
	u64 flags = xfer->op.flags;

	sq->has_read &= sq->last_read - tail < pending;
	sq->has_fenced_read &= sq->fenced_read - tail < pending;
	if ((flags & KFI_FENCE) && sq->has_read) {
		sq->fenced_read = sq->last_read;
		sq->has_fenced_read = true;
	}
	if (!sq->has_fenced_read || (flags & (KFI_READ | KFI_INJECT)) || !xfer->buf.len ||
	    xfer->buf.dma_mapped)
		return 0;
	return may_be_a_sink(&xfer->buf) ? -EAGAIN : 0;
}

static int kverbs_sq_add(struct kverbs_ep *ep, const struct kfi_xfer *xfer)
{
	struct sq_slot *slot = kverbs_sq_next_slot(&ep->sq);
	int ret = PTR_ERR_OR_ZERO(slot);

	if (unlikely(ep->sq.bounces) && !ret)
		ret = check_bounced_fence(&ep->sq, xfer);
	if (likely(!ret))
		ret = kverbs_sq_build(ep, slot, xfer);
	if (likely(!ret)) {
		slot->op = xfer->op;
		if (unlikely(ep->sq.bounces) && (xfer->op.flags & KFI_READ)) {
			ep->sq.last_read = ep->sq.ring.head;
			ep->sq.has_read = true;
		}
		kverbs_sq_commit(ep, slot, false);
	}
	return ret;
}

/* The device has not seen the registrations yet if the send fails, so they are taken back. */
static noinline int kverbs_sq_add_with_registrations(struct kverbs_ep *ep,
						     const struct kfi_xfer *xfer)
{
	struct kverbs_sq *sq = &ep->sq;
	struct ib_send_wr *last = sq->last;
	int ret;

	if (sq->closed || !kfi_ring_has_room(&sq->ring, xfer->mr_count + 1))
		return sq->closed ? -ENOTCONN : -EAGAIN;
	for (u32 i = 0; i < xfer->mr_count; i++)
		kverbs_sq_add_registration(ep, kfi_xfer_registration(xfer, i).op.mr);
	ret = kverbs_sq_add(ep, xfer);
	if (likely(!ret))
		return 0;
	WRITE_ONCE(sq->ring.head, sq->ring.head - xfer->mr_count);
	sq->unsignalled -= xfer->mr_count;
	sq->last = last;
	*(last ? &last->next : &sq->first) = NULL;
	return ret;
}

int kverbs_transmit(struct kfi_ep *base, const struct kfi_xfer *xfer)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);
	unsigned long irq_flags;
	int ret;

	spin_lock_irqsave(&ep->sq.lock, irq_flags);
	ret = xfer->mr_count ? kverbs_sq_add_with_registrations(ep, xfer) : kverbs_sq_add(ep, xfer);
	spin_unlock_irqrestore(&ep->sq.lock, irq_flags);
	return ret;
}

static noinline bool map_flat_payload(struct kverbs_ep *ep, const struct kfi_flat_xfer *xfer,
				      u64 *addr)
{
	const struct bio_vec *bvec = xfer->payload;

	return xfer->len + bvec->bv_len <= ep->sq.max_flat_len &&
	       !kverbs_try(kverbs_map_page(ep->pd, bvec->bv_page, bvec->bv_offset, bvec->bv_len,
					   DMA_TO_DEVICE, addr));
}

bool kverbs_transmit_flat(struct kfi_ep *base, const struct kfi_flat_xfer *xfer)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);
	unsigned long irq_flags;
	struct ib_rdma_wr *wr;
	struct sq_slot *slot;
	u64 payload_addr;
	struct ib_sge sge;
	bool taken;

	spin_lock_irqsave(&ep->sq.lock, irq_flags);
	taken = !ep->sq.closed && kfi_ring_has_room(&ep->sq.ring, xfer->reg ? 2 : 1) &&
		xfer->len <= ep->sq.max_flat_len && kverbs_flat_sge(&sge, ep->pd, xfer, false) &&
		(!xfer->payload || map_flat_payload(ep, xfer, &payload_addr));
	if (likely(taken)) {
		if (xfer->reg)
			kverbs_sq_add_registration(ep, xfer->reg);
		slot = kverbs_sq_clear_slot(&ep->sq);
		slot->sge[0] = sge;
		slot->op = (struct kfi_pending){ xfer->context, xfer->flags };
		slot->payload = KVERBS_FLAT_PAYLOAD;
		if (xfer->payload) {
			slot->sge[1] = (struct ib_sge){ payload_addr, xfer->payload->bv_len,
							ep->pd->local_dma_lkey };
			slot->payload = KVERBS_FLAT_AND_MAPPED_PAYLOAD;
		}
		wr = &slot->wr.rdma;
		wr->wr.sg_list = slot->sge;
		wr->wr.num_sge = slot->payload.count;
		wr->wr.opcode = xfer->flags & KFI_RMA ? IB_WR_RDMA_WRITE :
				xfer->flags & KFI_OP_SEND_WITH_INV ? IB_WR_SEND_WITH_INV :
								     IB_WR_SEND;
		wr->wr.send_flags = 0;
		wr->wr.ex.invalidate_rkey = xfer->key;
		wr->remote_addr = xfer->addr;
		wr->rkey = xfer->key;
		kverbs_sq_chain(&ep->sq, &wr->wr, 0);
		kverbs_sq_commit(ep, slot, true);
	}
	spin_unlock_irqrestore(&ep->sq.lock, irq_flags);
	return taken;
}

/* Registers the internal MRs of the receive at @position, which keeps them. */
int kverbs_sq_register_receive(struct kverbs_ep *ep,
			       const struct kverbs_payload *payload,
			       u32 position)
{
	struct sq_slot *slot;

	lockdep_assert_held(&ep->rq.lock);
	spin_lock(&ep->sq.lock);
	slot = kverbs_sq_next_slot(&ep->sq);
	if (!IS_ERR(slot)) {
		slot->op = (struct kfi_pending){};
		slot->payload = (struct kverbs_payload){};
		slot->signalled = true;
		slot->for_receive = true;
		slot->receive = position;
		chain_internal_mrs(&ep->sq, payload);
		kverbs_sq_commit(ep, slot, false);
	}
	spin_unlock(&ep->sq.lock);
	return PTR_ERR_OR_ZERO(slot);
}

static __always_inline void kverbs_sq_complete_oldest(struct kverbs_ep *ep,
						      enum ib_wc_status status)
{
	struct sq_slot *slot = kfi_ring_slot(&ep->sq.ring, ep->sq.ring.tail);
	struct kfi_result result = { .prov_errno = status };
	bool for_receive = slot->for_receive;
	struct kfi_pending op = slot->op;
	u32 receive = slot->receive;

	kverbs_payload_unmap(&slot->payload, ep->pd, slot->sge, status ? 0 : SIZE_MAX);
	if (slot->payload.internal_mrs)
		kverbs_mr_pool_unmap(&ep->mr_pool, &slot->payload, ep->pd);
	kfi_ring_pop(&ep->sq.ring);

	if (unlikely(status))
		result.err = -kverbs_wc_errno(status, false);
	if (likely(!for_receive))
		kfi_ep_complete(&ep->base, &op, &result);
	else if (!status)
		kverbs_rq_registered(ep, receive);
}

static bool kverbs_sq_succeeded(const struct kverbs_sq *sq, u32 position)
{
	const struct sq_slot *slot = kfi_ring_slot(&sq->ring, position);

	if ((s32)(sq->reached - position) <= 0 || slot->status)
		return false;
	return slot->completed || !slot->signalled;
}

/* An atomic is always signalled, so its own completion comes here. */
static void kverbs_sq_note_success(struct kverbs_ep *ep, struct sq_slot *slot)
{
	slot->completed = true;
	if (unlikely(slot->has_canary) && kverbs_canary_survived(&slot->wr.canary)) {
		slot->status = IB_WC_BAD_RESP_ERR;
		kverbs_ep_fail_wc(ep, slot->status, false);
	}
}

void kverbs_sq_handle_wc(struct kverbs_ep *ep, const struct ib_wc *wc)
{
	u32 position = kverbs_wr_position(wc->wr_id);
	struct kverbs_sq *sq = &ep->sq;
	struct sq_slot *slot = kfi_ring_slot(&sq->ring, position);
	u32 reached = position + 1;

	if (unlikely(wc->status)) {
		sq->has_failed = true;
		kverbs_ep_fail_wc(ep, wc->status, false);
	}
	if (unlikely(!kfi_ring_holds(&sq->ring, position)))
		return;

	if (likely(!wc->status))
		kverbs_sq_note_success(ep, slot);
	else if (!slot->status || slot->status == IB_WC_WR_FLUSH_ERR)
		slot->status = wc->status;
	/* A flush says nothing of earlier WRs: siw may give it first. */
	if (wc->status != IB_WC_WR_FLUSH_ERR && (s32)(reached - sq->reached) > 0)
		sq->reached = reached;

	if (likely(!sq->has_failed) && (s32)(sq->ring.tail - slot->quiet_from) >= 0)
		kfi_ring_pop_until(&sq->ring, position);
	while (kverbs_sq_succeeded(sq, sq->ring.tail))
		kverbs_sq_complete_oldest(ep, IB_WC_SUCCESS);
}

/* Completes what is left. The queue must be closed, and the device done with its buffers. */
void kverbs_sq_flush(struct kverbs_ep *ep)
{
	struct kverbs_sq *sq = &ep->sq;
	struct sq_slot *slot;

	while (sq->ring.tail != sq->ring.head) {
		slot = kfi_ring_slot(&sq->ring, sq->ring.tail);
		if (kverbs_sq_succeeded(sq, sq->ring.tail))
			kverbs_sq_complete_oldest(ep, IB_WC_SUCCESS);
		else
			kverbs_sq_complete_oldest(ep, slot->status ?: IB_WC_WR_FLUSH_ERR);
	}
}
