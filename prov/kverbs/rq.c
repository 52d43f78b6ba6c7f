// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The receive queue of an endpoint without an SRQ.
 *
 * Receives wait in the ring until the QP exists, are posted in chains, and complete in order.
 * After an error the rest stay in the ring, with their buffers mapped, until the stop
 * operation flushes them.
 */
#include <linux/vmalloc.h>
#include "endpoint.h"
#include "mr.h"

struct rq_slot {
	struct kfi_pending op;
	struct kverbs_payload payload;
	/* Its internal MRs are not registered yet; later receives wait too. */
	bool reg_pending;
	u8 status;
	struct ib_recv_wr wr;
	struct ib_sge sge[];
};

int kverbs_rq_init(struct kverbs_ep *ep)
{
	struct kfi_ep *base = &ep->base;
	size_t device_sge = base->domain->device->limits.rx_iov_limit;

	if (base->srx || !(base->caps & KFI_RECV))
		return 0;
	ep->rq.max_sge = kverbs_max_sge(base->rx.iov_limit, device_sge);
	return kfi_ring_init(&ep->rq.ring, base->rx.size, sizeof(struct rq_slot) +
			     ep->rq.max_sge * sizeof(struct ib_sge));
}

static void kverbs_rq_ring_doorbell(struct kverbs_ep *ep)
{
	struct ib_recv_wr *first, **link = &first;
	struct kverbs_rq *rq = &ep->rq;
	const struct ib_recv_wr *bad;
	struct rq_slot *slot;
	u32 end;

	lockdep_assert_held(&rq->lock);
	if (!rq->started || rq->closed)
		return;
	for (end = rq->posted; end != rq->ring.head; end++) {
		slot = kfi_ring_slot(&rq->ring, end);
		if (slot->reg_pending)
			break;
		*link = &slot->wr;
		link = &slot->wr.next;
	}
	*link = NULL;
	if (!first)
		return;

	bad = first;
	if (likely(!kverbs_try(ib_post_recv(ep->qp, first, &bad)))) {
		WRITE_ONCE(rq->posted, end);
		return;
	}
	/* siw takes none while its QP changes state; the rest goes after that. */
	WRITE_ONCE(rq->posted, kverbs_wr_position(bad->wr_id));
	if (READ_ONCE(ep->established))
		kverbs_ep_fail(ep, ECONNRESET, 0);
}

void kverbs_rq_submit(struct kverbs_ep *ep)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&ep->rq.lock, irq_flags);
	kverbs_rq_ring_doorbell(ep);
	spin_unlock_irqrestore(&ep->rq.lock, irq_flags);
}

void kverbs_rq_start(struct kverbs_ep *ep)
{
	spin_lock_irq(&ep->rq.lock);
	ep->rq.started = true;
	kverbs_rq_ring_doorbell(ep);
	spin_unlock_irq(&ep->rq.lock);
}

void kverbs_rq_registered(struct kverbs_ep *ep, u32 position)
{
	struct rq_slot *slot = kfi_ring_slot(&ep->rq.ring, position);
	unsigned long irq_flags;

	spin_lock_irqsave(&ep->rq.lock, irq_flags);
	slot->reg_pending = false;
	kverbs_rq_ring_doorbell(ep);
	spin_unlock_irqrestore(&ep->rq.lock, irq_flags);
}

/* Within the limits of an internal MR, as a registered receive would be. */
static bool kverbs_rq_use_cpu_address(struct kverbs_ep *ep, struct rq_slot *slot,
				      const struct kfi_buf *buf)
{
	size_t max_pages = ep->base.options.internal_mr_pages;

	if (!kverbs_receives_by_cpu_address(ep->pd->device) || buf->type != KFI_KVEC ||
	    buf->count != 1 || !ep->mr_pool.count || !is_vmalloc_addr(buf->kvec->iov_base) ||
	    offset_in_page(buf->kvec->iov_base) + buf->len > max_pages * PAGE_SIZE)
		return false;
	slot->sge[0] = (struct ib_sge){
		.addr = (uintptr_t)buf->kvec->iov_base,
		.length = buf->len,
		.lkey = ep->pd->local_dma_lkey,
	};
	slot->payload.count = 1;
	return true;
}

/*
 * A buffer of too many pages is registered through the send queue. On InfiniBand
 * and RoCE the receive waits for that, while the peer retries. An iWARP peer does
 * not retry, and its message could come before the key is valid, so there the
 * receive is refused.
 */
static int kverbs_rq_use_internal_mrs(struct kverbs_ep *ep, struct rq_slot *slot,
				      const struct kfi_buf *buf)
{
	int ret;

	if (!READ_ONCE(ep->established))
		return -EMSGSIZE;
	if (kverbs_rq_use_cpu_address(ep, slot, buf))
		return 0;
	if (ep->domain->device->iwarp)
		return -EMSGSIZE;
	ret = kverbs_mr_pool_map(&ep->mr_pool, &slot->payload, ep->pd, slot->sge, buf);
	if (ret)
		return ret;
	slot->reg_pending = true;
	ret = kverbs_sq_register_receive(ep, &slot->payload, ep->rq.ring.head);
	if (ret)
		kverbs_mr_pool_unmap(&ep->mr_pool, &slot->payload, ep->pd);
	return ret;
}

/* For a slot whose payload and operation are filled in. */
static __always_inline void kverbs_rq_commit(struct kverbs_ep *ep, struct rq_slot *slot)
{
	struct kfi_ring *ring = &ep->rq.ring;
	u64 flags = slot->op.flags;

	slot->status = IB_WC_WR_FLUSH_ERR;
	slot->wr.wr_id = kverbs_wr_id(ring->head, KVERBS_WR_RECEIVE);
	slot->wr.sg_list = slot->sge;
	slot->wr.num_sge = slot->payload.count;
	kfi_ring_push(ring, &ep->base.rx);
	if (!(flags & KFI_MORE) || !kfi_ring_next(ring))
		kverbs_rq_ring_doorbell(ep);
}

static int kverbs_rq_add(struct kverbs_ep *ep, const struct kfi_xfer *xfer)
{
	struct rq_slot *slot = kfi_ring_next(&ep->rq.ring);
	int ret;

	if (unlikely(ep->rq.closed))
		return -ENOTCONN;
	if (unlikely(!slot))
		return -EAGAIN;
	slot->reg_pending = false;
	ret = kverbs_payload_map(&slot->payload, ep->pd, slot->sge,
				 ep->rq.max_sge, &xfer->buf, DMA_FROM_DEVICE);
	if (unlikely(ret == -EMSGSIZE))
		ret = kverbs_rq_use_internal_mrs(ep, slot, &xfer->buf);
	if (unlikely(ret))
		return ret;

	slot->op = xfer->op;
	kverbs_rq_commit(ep, slot);
	return 0;
}

bool kverbs_receive_flat(struct kfi_ep *base, const struct kfi_flat_xfer *xfer)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);
	unsigned long irq_flags;
	struct rq_slot *slot;
	bool taken;

	spin_lock_irqsave(&ep->rq.lock, irq_flags);
	slot = kfi_ring_next(&ep->rq.ring);
	taken = slot && !ep->rq.closed && kverbs_flat_sge(slot->sge, ep->pd, xfer, true);
	if (likely(taken)) {
		slot->op = (struct kfi_pending){ xfer->context, xfer->flags };
		slot->payload = KVERBS_FLAT_PAYLOAD;
		slot->reg_pending = false;
		kverbs_rq_commit(ep, slot);
	}
	spin_unlock_irqrestore(&ep->rq.lock, irq_flags);
	return taken;
}

int kverbs_receive(struct kfi_ep *base, const struct kfi_xfer *xfer)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);
	unsigned long irq_flags;
	int ret;

	spin_lock_irqsave(&ep->rq.lock, irq_flags);
	ret = kverbs_rq_add(ep, xfer);
	spin_unlock_irqrestore(&ep->rq.lock, irq_flags);
	return ret;
}

struct kfi_result kverbs_receive_result(const struct ib_wc *wc)
{
	struct kfi_result result = {};

	/* Of a failed completion, little but the status can be trusted. */
	if (unlikely(wc->status)) {
		result.err = -kverbs_wc_errno(wc->status, true);
		result.prov_errno = wc->status;
		return result;
	}
	result.len = wc->byte_len;
	if (wc->wc_flags & IB_WC_WITH_IMM) {
		result.flags = KFI_REMOTE_CQ_DATA;
		result.data = be32_to_cpu(wc->ex.imm_data);
		if (wc->opcode == IB_WC_RECV_RDMA_WITH_IMM)
			result.flags |= KFI_REMOTE_WRITE;
	} else if (wc->wc_flags & IB_WC_WITH_INVALIDATE) {
		result.flags = KFI_REMOTE_INVALIDATE;
		result.data = wc->ex.invalidate_rkey;
	}
	return result;
}

static void kverbs_rq_complete_oldest(struct kverbs_ep *ep, const struct ib_wc *wc)
{
	struct rq_slot *slot = kfi_ring_slot(&ep->rq.ring, ep->rq.ring.tail);
	struct kfi_result result = kverbs_receive_result(wc);
	struct kfi_pending op = slot->op;

	kverbs_payload_unmap(&slot->payload, ep->pd, slot->sge,
			     kverbs_bytes_received(&result));
	if (slot->payload.internal_mrs)
		kverbs_mr_pool_unmap(&ep->mr_pool, &slot->payload, ep->pd);
	kfi_ring_pop(&ep->rq.ring);
	kfi_ep_complete(&ep->base, &op, &result);
}

void kverbs_rq_handle_wc(struct kverbs_ep *ep, const struct ib_wc *wc)
{
	u32 position = kverbs_wr_position(wc->wr_id);
	struct kfi_ring *ring = &ep->rq.ring;
	struct rq_slot *slot = kfi_ring_slot(ring, position);

	if (likely(!wc->status && position == ring->tail)) {
		kverbs_rq_complete_oldest(ep, wc);
		return;
	}
	if (wc->status && kfi_ring_holds(ring, position))
		slot->status = wc->status;
	kverbs_ep_fail_wc(ep, wc->status ?: IB_WC_GENERAL_ERR, true);
}

/* Completes what is left. The queue must be closed, and the device done with its buffers. */
void kverbs_rq_flush(struct kverbs_ep *ep)
{
	struct kfi_ring *ring = &ep->rq.ring;
	struct rq_slot *slot;

	while (ring->tail != ring->head) {
		slot = kfi_ring_slot(ring, ring->tail);
		kverbs_rq_complete_oldest(ep, &(struct ib_wc){ .status = slot->status });
	}
}
