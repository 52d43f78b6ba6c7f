// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Setup and teardown of an endpoint's QP and CQ.
 *
 * Both are created at connect or accept, and destroyed by the stop operation. That does not
 * rely on the driver's flush: it moves the QP to the error state, polls what has completed,
 * destroys the QP, and flushes the rest from the rings. So it takes bounded time on every
 * device.
 */
#include "endpoint.h"

/* An adapter raises IB_EVENT_QP_LAST_WQE_REACHED at once, unless it is broken. */
#define LAST_WQE_TIMEOUT HZ

void kverbs_ep_fail(struct kverbs_ep *ep, int err, int prov_errno)
{
	const struct kfi_failure failure = { err, prov_errno };

	kfi_ep_fail(&ep->base, &failure);
}

/* A flush with no error before it means that the peer disconnected. */
void kverbs_ep_fail_wc(struct kverbs_ep *ep, enum ib_wc_status status,
		       bool receive)
{
	kverbs_ep_fail(ep, status == IB_WC_WR_FLUSH_ERR ? ECONNRESET :
			   -kverbs_wc_errno(status, receive), 0);
}

static void kverbs_ep_handle_wcs(struct kverbs_poller *poller, const struct ib_wc *wc, int count)
{
	struct kverbs_ep *ep = container_of(poller, struct kverbs_ep, poller);

	for (; count--; wc++) {
		if (wc->wr_id & KVERBS_WR_RECEIVE)
			kverbs_rq_handle_wc(ep, wc);
		else
			kverbs_sq_handle_wc(ep, wc);
	}
}

static void kverbs_ep_end_batch(struct kverbs_poller *poller)
{
	kfi_ep_notify(&container_of(poller, struct kverbs_ep, poller)->base);
}

static const struct kverbs_poller_ops poller_ops = {
	.handle_wcs = kverbs_ep_handle_wcs,
	.end_batch = kverbs_ep_end_batch,
};

static int kverbs_ep_enable(struct kfi_ep *base)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);
	int ret;

	/* The device cannot be removed before this endpoint has stopped. */
	ep->pd = ep->domain->pd;
	if (base->srx)
		ep->srq = to_kverbs_srq(base->srx);
	ret = kverbs_sq_init(ep);
	if (!ret)
		ret = kverbs_rq_init(ep);
	if (!ret)
		ret = kverbs_mr_pool_init(&ep->mr_pool, ep->pd, base->options.internal_mrs,
					  base->options.internal_mr_pages,
					  base->domain->device->limits.bounces);
	if (!ret && ep->domain->device->buffers_injects)
		ret = kverbs_injects_init(&ep->sq.injects, ep->pd,
					  roundup_pow_of_two(ep->sq.ring.size));
	if (ret)
		kverbs_mr_pool_destroy(&ep->mr_pool);
	return ret;
}

/* Each operation can be a read that ends a chain, and so needs a second WR. */
static int reserve_proofs(struct kverbs_ep *ep, struct ib_qp_cap *cap)
{
	struct kverbs_proof *proof;

	if (!kverbs_reports_false_successes(ep->pd->device) ||
	    !(ep->base.caps & KFI_READ) || !ep->base.options.read_depth_out)
		return 0;
	proof = kverbs_proof_alloc(ep->pd);
	if (IS_ERR(proof))
		return PTR_ERR(proof);
	ep->sq.proof = proof;
	cap->max_send_wr += ep->sq.ring.size;
	return 0;
}

/* @ep->id must be bound to the device. */
int kverbs_ep_create_qp(struct kverbs_ep *ep)
{
	struct ib_qp_init_attr attr = {
		.event_handler = kverbs_qp_event,
		.qp_context = ep,
		.cap.max_send_wr = ep->sq.ring.size +
				   KVERBS_WRS_PER_INTERNAL_MR * ep->mr_pool.count,
		.cap.max_send_sge = ep->sq.max_sge,
		.cap.max_recv_wr = max(ep->rq.ring.size, 1U),
		.cap.max_recv_sge = max(ep->rq.max_sge, 1U),
		.cap.max_inline_data = ep->sq.injects.memory ? 0 : ep->base.inject_size,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	unsigned int noio;
	int ret;

	ret = reserve_proofs(ep, &attr.cap);
	if (ret)
		return ret;
	/* Unsignalled WRs complete too, when they are flushed. */
	ret = kverbs_poller_open(&ep->poller, ep->domain->device,
				 attr.cap.max_send_wr + attr.cap.max_recv_wr,
				 kfi_ep_cpu(&ep->base));
	if (ret)
		return ret;
	attr.send_cq = ep->poller.cq;
	attr.recv_cq = ep->poller.cq;

	noio = kverbs_domain_lock(ep->domain);
	if (ep->srq)
		ret = kverbs_srq_set_qp_attr(ep->srq, &attr, kfi_ep_cpu(&ep->base));
	if (!ret)
		ret = kverbs_try(rdma_create_qp(ep->id, ep->pd, &attr));
	if (!ret) {
		ep->qp = ep->id->qp;
		WRITE_ONCE(ep->qp_num, ep->qp->qp_num);
		if (ep->srq)
			kverbs_srq_join(ep);
	}
	kverbs_domain_unlock(ep->domain, noio);
	if (!ret)
		kverbs_rq_start(ep);
	return ret;
}

/* Queues the connect event before any completion, even if a message has already arrived. */
void kverbs_ep_established(struct kverbs_ep *ep, const void *data, size_t len)
{
	WRITE_ONCE(ep->established, true);
	kverbs_rq_submit(ep);
	kfi_ep_connected(&ep->base, data, len);
	kverbs_poller_start(&ep->poller);
	if (ep->srq)
		kverbs_srq_established(ep);
}

static void kverbs_submit(struct kfi_ep *base)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);

	/* Receives first: a send may tell the peer of them. */
	if (READ_ONCE(ep->rq.posted) != kfi_ring_head(&ep->rq.ring))
		kverbs_rq_submit(ep);
	kverbs_sq_submit(ep);
}

static void kverbs_ep_poll(struct kfi_ep *base)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);

	kverbs_poller_poll(&ep->poller);
	if (ep->srq)
		kverbs_srq_poll(ep->srq);
}

static void kverbs_ep_close_queues(struct kverbs_ep *ep)
{
	spin_lock_irq(&ep->rq.lock);
	ep->rq.closed = true;
	spin_lock(&ep->sq.lock);
	ep->sq.closed = true;
	spin_unlock(&ep->sq.lock);
	spin_unlock_irq(&ep->rq.lock);
}

/* An adapter's driver removes a QP's completions with it, so poll them now. */
static void kverbs_ep_drain_qp(struct kverbs_ep *ep, bool iw_cm_pending)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	bool adapter = !kverbs_completes_until_destroyed(ep->pd->device);

	if (!iw_cm_pending)
		rdma_disconnect(ep->id);
	/* An iWARP disconnect only begins a graceful close, during which messages still land. */
	if (iw_cm_pending || (adapter && ep->domain->device->iwarp))
		ib_modify_qp(ep->qp, &attr, IB_QP_STATE);
	kverbs_poller_drain(&ep->poller);
	/* qedr and irdma would follow a completion's pointer to its destroyed QP. */
	if (adapter)
		kverbs_poller_stop(&ep->poller);
	if (!ep->srq)
		return;
	if (adapter)
		wait_for_completion_timeout(&ep->last_wqe, LAST_WQE_TIMEOUT);
	kverbs_srq_drain(ep->srq);
}

static void kverbs_ep_destroy_verbs(struct kverbs_ep *ep)
{
	unsigned int noio;

	if (ep->id)
		rdma_destroy_id(ep->id);
	if (ep->qp && ep->srq) {
		noio = kverbs_domain_lock(ep->domain);
		ib_destroy_qp(ep->qp);
		kverbs_srq_qp_destroyed(ep);
		kverbs_domain_unlock(ep->domain, noio);
	} else if (ep->qp) {
		ib_destroy_qp(ep->qp);
	}
	/* Only for rxe and siw is the poller still running. */
	kverbs_poller_drain(&ep->poller);
	kverbs_poller_stop(&ep->poller);
	kverbs_poller_close(&ep->poller);
}

static void kverbs_ep_release(struct kfi_ep *base)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);

	kvfree(ep->sq.ring.slots);
	kvfree(ep->rq.ring.slots);
	kfree(ep->sq.scratch);
	kfree(ep->connect_data);
}

static void kverbs_ep_teardown_work(struct work_struct *work)
{
	struct kverbs_ep *ep = container_of(work, struct kverbs_ep, teardown_work);

	kverbs_ep_destroy_verbs(ep);
	kfi_ep_put(&ep->base);
}

/*
 * iw_cm releases neither id nor QP until the peer has answered. The QP is in the error state,
 * where it touches no memory, so its teardown can go to a worker.
 */
static void kverbs_ep_defer_teardown(struct kverbs_ep *ep)
{
	kverbs_poller_stop(&ep->poller);
	if (ep->srq)
		kverbs_srq_leave(ep);
	kfi_ep_get(&ep->base);
	queue_work(kverbs_teardown_wq, &ep->teardown_work);
}

static void kverbs_ep_stop(struct kfi_ep *base)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);
	bool iw_cm_pending;

	kverbs_ep_close_queues(ep);
	kverbs_cm_cancel(ep);
	iw_cm_pending = READ_ONCE(ep->iw_cm_pending);
	if (ep->qp)
		kverbs_ep_drain_qp(ep, iw_cm_pending);
	if (iw_cm_pending)
		kverbs_ep_defer_teardown(ep);
	else
		kverbs_ep_destroy_verbs(ep);

	kverbs_mr_pool_dereg(&ep->mr_pool);
	kverbs_sq_flush(ep);
	kverbs_rq_flush(ep);
	kverbs_mr_pool_destroy(&ep->mr_pool);
	kverbs_injects_destroy(&ep->sq.injects, ep->pd);
	kverbs_proof_free(ep->sq.proof, ep->pd);
	ep->sq.proof = NULL;
}

static void kverbs_ep_status(struct kfi_ep *base, struct kfi_ep_status *status)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);

	if (READ_ONCE(base->state) == KFI_EP_CONNECTED)
		status->qp_num = READ_ONCE(ep->qp_num);
	status->tx_used = kfi_ring_used(&ep->sq.ring);
	status->rx_used = kfi_ring_used(&ep->rq.ring);
}

static void kverbs_ep_init(struct kfi_ep *base, const struct kfi_info *info)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);

	ep->domain = to_kverbs_domain(base->domain);
	spin_lock_init(&ep->sq.lock);
	spin_lock_init(&ep->rq.lock);
	init_completion(&ep->last_wqe);
	INIT_WORK(&ep->teardown_work, kverbs_ep_teardown_work);
	kverbs_poller_init(&ep->poller, &poller_ops);
	kverbs_cm_init(ep);
}

const struct kfi_ep_ops kverbs_ep_ops = {
	.size = sizeof(struct kverbs_ep),
	.init = kverbs_ep_init,
	.enable = kverbs_ep_enable,
	.connect = kverbs_connect,
	.accept = kverbs_accept,
	.transmit = kverbs_transmit,
	.receive = kverbs_receive,
	.transmit_flat = kverbs_transmit_flat,
	.receive_flat = kverbs_receive_flat,
	.submit = kverbs_submit,
	.poll = kverbs_ep_poll,
	.stop = kverbs_ep_stop,
	.release = kverbs_ep_release,
	.status = kverbs_ep_status,
};
