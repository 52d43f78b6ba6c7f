// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Shared receive contexts: an SRQ with a CQ of its own, large enough for all its receives. The
 * context owns both, and destroys them once it has stopped and its last QP is gone.
 *
 * A receive that a failing QP flushes is reposted. rxe does not flush the one that it was
 * filling, so kverbs_srq_reclaim_work() has to find it. rxe consumes receives in the order
 * posted: one that has not completed, and is older than the latest receive of every live QP,
 * is lost.
 */
#include <linux/hashtable.h>
#include <kfi_prov_slots.h>
#include "endpoint.h"

#define RECLAIM_DELAY (HZ / 10)
#define RETRY_DELAY (HZ / 100)

struct srq_slot {
	/* In the free list, the posted list, or an endpoint's deferred list. */
	struct list_head link;
	struct kfi_pending op;
	struct kverbs_payload payload;
	/* Sequence number, in the order of posting. */
	u64 seq;
	struct kfi_result result;
	struct ib_recv_wr wr;
	struct ib_sge sge[];
};

struct kverbs_srq {
	struct kfi_ep base;
	struct kverbs_domain *domain;
	struct ib_pd *pd;
	u32 max_sge;
	/* Under the domain's lock. */
	unsigned int qps;
	bool stopped;

	spinlock_t lock;		/* guards what follows, up to the poller */
	struct ib_srq *srq;
	bool closed;
	struct kfi_slots slots;
	struct list_head posted;
	u64 last_posted;
	/* The chain of WRs for the next ib_post_srq_recv(). */
	struct ib_recv_wr *first;
	struct ib_recv_wr *last;
	struct delayed_work retry;

	/* Its lock guards what follows. */
	struct kverbs_poller poller;
	DECLARE_HASHTABLE(members, 8);
	struct list_head batch;
	u64 last_completed;
	/* A receive up to this one may be lost; 0 if none can be. */
	u64 suspect;
	struct delayed_work reclaim;
};

struct kverbs_srq *to_kverbs_srq(struct kfi_ep *srx)
{
	return container_of(srx, struct kverbs_srq, base);
}

/* @slot must be on no list. */
static void kverbs_srq_chain(struct kverbs_srq *srq, struct srq_slot *slot)
{
	lockdep_assert_held(&srq->lock);
	slot->seq = ++srq->last_posted;
	list_add_tail(&slot->link, &srq->posted);
	slot->wr.next = NULL;
	if (srq->last)
		srq->last->next = &slot->wr;
	else
		srq->first = &slot->wr;
	srq->last = &slot->wr;
}

/* The consumer counts on every receive, so what the device refuses stays chained. */
static void kverbs_srq_ring_doorbell(struct kverbs_srq *srq)
{
	const struct ib_recv_wr *bad = srq->first;

	lockdep_assert_held(&srq->lock);
	if (srq->first && !srq->closed &&
	    kverbs_try(ib_post_srq_recv(srq->srq, srq->first, &bad))) {
		srq->first = (struct ib_recv_wr *)bad;
		queue_delayed_work(kverbs_wq, &srq->retry, RETRY_DELAY);
		return;
	}
	srq->first = NULL;
	srq->last = NULL;
}

static void kverbs_srq_submit(struct kfi_ep *srx)
{
	struct kverbs_srq *srq = to_kverbs_srq(srx);
	unsigned long irq_flags;

	spin_lock_irqsave(&srq->lock, irq_flags);
	kverbs_srq_ring_doorbell(srq);
	spin_unlock_irqrestore(&srq->lock, irq_flags);
}

static void kverbs_srq_retry_work(struct work_struct *work)
{
	kverbs_srq_submit(&container_of(work, struct kverbs_srq, retry.work)->base);
}

static int kverbs_srq_add(struct kverbs_srq *srq, const struct kfi_xfer *xfer)
{
	struct srq_slot *slot;
	int ret;

	if (unlikely(srq->closed))
		return -ENOTCONN;
	slot = kfi_slots_next(&srq->slots);
	if (unlikely(!slot))
		return -EAGAIN;
	ret = kverbs_payload_map(&slot->payload, srq->pd, slot->sge,
				 srq->max_sge, &xfer->buf, DMA_FROM_DEVICE);
	if (unlikely(ret))
		return ret;

	slot->op = xfer->op;
	slot->wr.num_sge = slot->payload.count;
	kfi_slots_take(&srq->slots, &srq->base.rx);
	kverbs_srq_chain(srq, slot);
	if (!(xfer->op.flags & KFI_MORE) || !kfi_slots_next(&srq->slots))
		kverbs_srq_ring_doorbell(srq);
	return 0;
}

static int kverbs_srq_receive(struct kfi_ep *srx, const struct kfi_xfer *xfer)
{
	struct kverbs_srq *srq = to_kverbs_srq(srx);
	unsigned long irq_flags;
	int ret;

	spin_lock_irqsave(&srq->lock, irq_flags);
	ret = kverbs_srq_add(srq, xfer);
	spin_unlock_irqrestore(&srq->lock, irq_flags);
	return ret;
}

static void kverbs_srq_repost(struct kverbs_srq *srq, struct srq_slot *slot)
{
	spin_lock_irq(&srq->lock);
	list_del(&slot->link);
	kverbs_srq_chain(srq, slot);
	kverbs_srq_ring_doorbell(srq);
	spin_unlock_irq(&srq->lock);
}

static void kverbs_srq_complete(struct kverbs_srq *srq, struct srq_slot *slot, struct kfi_ep *ep)
{
	struct kfi_result result = slot->result;
	struct kfi_pending op = slot->op;

	kverbs_payload_unmap(&slot->payload, srq->pd, slot->sge,
			     kverbs_bytes_received(&result));
	spin_lock_irq(&srq->lock);
	list_del(&slot->link);
	kfi_slots_put(&srq->slots, &slot->link);
	spin_unlock_irq(&srq->lock);
	kfi_ep_complete(ep, &op, &result);
}

static struct kverbs_ep *kverbs_srq_find_ep(struct kverbs_srq *srq, const struct ib_qp *qp)
{
	struct kverbs_ep *ep;

	hash_for_each_possible(srq->members, ep, member.node, (uintptr_t)qp)
		if (ep->member.qp == qp)
			return ep;
	return NULL;
}

static void kverbs_srq_handle_wc(struct kverbs_srq *srq, const struct ib_wc *wc)
{
	struct srq_slot *slot = kfi_slots_at(&srq->slots, wc->wr_id);
	struct kverbs_ep *ep = kverbs_srq_find_ep(srq, wc->qp);

	srq->last_completed = max(srq->last_completed, slot->seq);
	if (unlikely(ep && wc->status))
		kverbs_ep_fail_wc(ep, wc->status, true);
	if (unlikely(!ep || wc->status == IB_WC_WR_FLUSH_ERR)) {
		kverbs_srq_repost(srq, slot);
		return;
	}

	ep->member.last_seq = slot->seq;
	slot->result = kverbs_receive_result(wc);
	if (unlikely(!ep->member.established)) {
		spin_lock_irq(&srq->lock);
		list_move_tail(&slot->link, &ep->member.deferred);
		spin_unlock_irq(&srq->lock);
		return;
	}
	kverbs_srq_complete(srq, slot, &ep->base);
	if (list_empty(&ep->member.batch_link))
		list_add_tail(&ep->member.batch_link, &srq->batch);
}

static void kverbs_srq_handle_wcs(struct kverbs_poller *poller, const struct ib_wc *wc, int count)
{
	while (count--)
		kverbs_srq_handle_wc(container_of(poller, struct kverbs_srq, poller), wc++);
}

static void kverbs_srq_end_batch(struct kverbs_poller *poller)
{
	struct kverbs_srq *srq = container_of(poller, struct kverbs_srq, poller);
	struct kverbs_ep *ep, *next;

	list_for_each_entry_safe(ep, next, &srq->batch, member.batch_link) {
		list_del_init(&ep->member.batch_link);
		kfi_ep_notify(&ep->base);
	}
	if (unlikely(srq->suspect))
		queue_delayed_work(kverbs_wq, &srq->reclaim, RECLAIM_DELAY);
}

static const struct kverbs_poller_ops poller_ops = {
	.handle_wcs = kverbs_srq_handle_wcs,
	.end_batch = kverbs_srq_end_batch,
};

/* Reposts what is still listed as posted, up to @seq. */
static void kverbs_srq_repost_until(struct kverbs_srq *srq, u64 seq)
{
	struct srq_slot *slot;

	while ((slot = list_first_entry_or_null(&srq->posted, struct srq_slot,
						link)) && slot->seq <= seq) {
		list_del(&slot->link);
		kverbs_srq_chain(srq, slot);
	}
	kverbs_srq_ring_doorbell(srq);
}

static void kverbs_srq_reclaim_work(struct work_struct *work)
{
	struct kverbs_srq *srq = container_of(work, struct kverbs_srq, reclaim.work);
	struct kverbs_ep *ep;
	int bucket;
	u64 passed;

	spin_lock_bh(&srq->poller.lock);
	passed = srq->last_completed;
	hash_for_each(srq->members, bucket, ep, member.node)
		passed = min(passed, ep->member.last_seq);
	if (passed >= srq->suspect)
		srq->suspect = 0;
	spin_lock_irq(&srq->lock);
	kverbs_srq_repost_until(srq, passed);
	spin_unlock_irq(&srq->lock);
	spin_unlock_bh(&srq->poller.lock);
}

static struct ib_srq *kverbs_srq_create(struct kverbs_srq *srq)
{
	struct ib_srq_init_attr attr = {
		.attr = { .max_wr = srq->base.rx.size, .max_sge = srq->max_sge },
		.srq_type = IB_SRQT_BASIC,
	};

	return kverbs_try_ptr(ib_create_srq(srq->pd, &attr));
}

/* With no QP left to overtake a lost receive, only a new SRQ recovers it. */
static void kverbs_srq_recreate(struct kverbs_srq *srq)
{
	struct ib_srq *other = kverbs_srq_create(srq);

	if (IS_ERR(other))
		return;
	spin_lock_bh(&srq->poller.lock);
	spin_lock_irq(&srq->lock);
	swap(srq->srq, other);
	srq->first = NULL;
	srq->last = NULL;
	kverbs_srq_repost_until(srq, srq->last_posted);
	spin_unlock_irq(&srq->lock);
	srq->suspect = 0;
	spin_unlock_bh(&srq->poller.lock);
	ib_destroy_srq(other);
}

static void kverbs_srq_destroy_verbs(struct kverbs_srq *srq)
{
	lockdep_assert_held(&srq->domain->lock);
	if (srq->srq)
		ib_destroy_srq(srq->srq);
	kverbs_poller_close(&srq->poller);
}

/* The first endpoint's @cpu decides where the interrupts for all of them go. */
int kverbs_srq_set_qp_attr(struct kverbs_srq *srq, struct ib_qp_init_attr *attr, int cpu)
{
	int ret;

	lockdep_assert_held(&srq->domain->lock);
	if (!srq->poller.cq) {
		ret = kverbs_poller_open(&srq->poller, srq->domain->device, srq->base.rx.size, cpu);
		if (ret)
			return ret;
		kverbs_poller_start(&srq->poller);
	}
	attr->srq = srq->srq;
	attr->recv_cq = srq->poller.cq;
	attr->cap.max_recv_wr = 0;
	attr->cap.max_recv_sge = 0;
	return 0;
}

void kverbs_srq_join(struct kverbs_ep *ep)
{
	struct kverbs_srq_member *member = &ep->member;
	struct kverbs_srq *srq = ep->srq;

	lockdep_assert_held(&srq->domain->lock);
	srq->qps++;
	INIT_LIST_HEAD(&member->deferred);
	INIT_LIST_HEAD(&member->batch_link);
	member->qp = ep->qp;

	spin_lock_bh(&srq->poller.lock);
	member->last_seq = srq->last_completed;
	hash_add(srq->members, &member->node, (uintptr_t)member->qp);
	spin_unlock_bh(&srq->poller.lock);
}

void kverbs_srq_established(struct kverbs_ep *ep)
{
	struct kverbs_srq *srq = ep->srq;
	struct srq_slot *slot, *next;

	spin_lock_bh(&srq->poller.lock);
	if (hash_hashed(&ep->member.node)) {
		ep->member.established = true;
		list_for_each_entry_safe(slot, next, &ep->member.deferred, link)
			kverbs_srq_complete(srq, slot, &ep->base);
		kfi_ep_notify(&ep->base);
	}
	spin_unlock_bh(&srq->poller.lock);
}

void kverbs_srq_poll(struct kverbs_srq *srq)
{
	kverbs_poller_poll(&srq->poller);
}

void kverbs_srq_drain(struct kverbs_srq *srq)
{
	kverbs_poller_drain(&srq->poller);
}

/* The QP must consume no more receives. None completes to @ep after this. */
void kverbs_srq_leave(struct kverbs_ep *ep)
{
	struct kverbs_srq *srq = ep->srq;
	struct srq_slot *slot, *next;

	if (!hash_hashed(&ep->member.node))
		return;
	kverbs_srq_drain(srq);
	spin_lock_bh(&srq->poller.lock);
	hash_del(&ep->member.node);
	list_for_each_entry_safe(slot, next, &ep->member.deferred, link)
		kverbs_srq_repost(srq, slot);
	if (kverbs_loses_shared_receives(srq->pd->device)) {
		spin_lock_irq(&srq->lock);
		srq->suspect = srq->last_posted;
		spin_unlock_irq(&srq->lock);
		queue_delayed_work(kverbs_wq, &srq->reclaim, RECLAIM_DELAY);
	}
	spin_unlock_bh(&srq->poller.lock);
}

/* Under the domain's lock, so no new QP can have the old one's address yet. */
void kverbs_srq_qp_destroyed(struct kverbs_ep *ep)
{
	struct kverbs_srq *srq = ep->srq;

	lockdep_assert_held(&srq->domain->lock);
	kverbs_srq_drain(srq);
	kverbs_srq_leave(ep);
	if (--srq->qps)
		return;
	if (srq->stopped)
		kverbs_srq_destroy_verbs(srq);
	else if (kverbs_loses_shared_receives(srq->pd->device))
		kverbs_srq_recreate(srq);
}

static int kverbs_srq_enable(struct kfi_ep *srx)
{
	size_t device_sge = srx->domain->device->limits.rx_iov_limit;
	struct kverbs_srq *srq = to_kverbs_srq(srx);
	struct srq_slot *slot;
	struct ib_srq *hw;
	int ret;
	u32 i;

	srq->pd = srq->domain->pd;
	srq->max_sge = kverbs_max_sge(srx->rx.iov_limit, device_sge);
	ret = kfi_slots_init(&srq->slots, &srx->rx, struct_size(slot, sge, srq->max_sge));
	if (ret)
		return ret;
	hw = kverbs_srq_create(srq);
	if (IS_ERR(hw))
		return PTR_ERR(hw);
	srq->srq = hw;

	for (i = 0; i < srq->base.rx.size; i++) {
		slot = kfi_slots_at(&srq->slots, i);
		slot->wr.wr_id = i;
		slot->wr.sg_list = slot->sge;
	}
	return 0;
}

/* Its endpoints have stopped, though a QP may still be waiting on kverbs_teardown_wq. */
static void kverbs_srq_stop(struct kfi_ep *srx)
{
	struct kverbs_srq *srq = to_kverbs_srq(srx);
	struct srq_slot *slot, *next;
	unsigned int noio;

	spin_lock_irq(&srq->lock);
	srq->closed = true;
	spin_unlock_irq(&srq->lock);
	kverbs_poller_stop(&srq->poller);
	cancel_delayed_work_sync(&srq->reclaim);
	cancel_delayed_work_sync(&srq->retry);

	noio = kverbs_domain_lock(srq->domain);
	srq->stopped = true;
	if (!srq->qps)
		kverbs_srq_destroy_verbs(srq);
	kverbs_domain_unlock(srq->domain, noio);

	list_for_each_entry_safe(slot, next, &srq->posted, link) {
		slot->result = (struct kfi_result){ .err = kfi_srx_flush_error(srx) };
		kverbs_srq_complete(srq, slot, srx);
	}
}

static void kverbs_srq_status(struct kfi_ep *srx, struct kfi_ep_status *status)
{
	status->rx_used = READ_ONCE(to_kverbs_srq(srx)->slots.used);
}

static void kverbs_srq_release(struct kfi_ep *srx)
{
	kvfree(to_kverbs_srq(srx)->slots.memory);
}

static void kverbs_srq_init(struct kfi_ep *srx, const struct kfi_info *info)
{
	struct kverbs_srq *srq = to_kverbs_srq(srx);

	srq->domain = to_kverbs_domain(srx->domain);
	spin_lock_init(&srq->lock);
	INIT_LIST_HEAD(&srq->posted);
	INIT_LIST_HEAD(&srq->batch);
	INIT_DELAYED_WORK(&srq->reclaim, kverbs_srq_reclaim_work);
	INIT_DELAYED_WORK(&srq->retry, kverbs_srq_retry_work);
	kverbs_poller_init(&srq->poller, &poller_ops);
}

const struct kfi_ep_ops kverbs_srq_ops = {
	.size = sizeof(struct kverbs_srq),
	.init = kverbs_srq_init,
	.enable = kverbs_srq_enable,
	.receive = kverbs_srq_receive,
	.submit = kverbs_srq_submit,
	.stop = kverbs_srq_stop,
	.release = kverbs_srq_release,
	.status = kverbs_srq_status,
};
