// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The initiator's side of sends, reads and writes, from post to completion.
 *
 * A transmit holds a send queue slot throughout. It waits in its peer's queue for a connection
 * and a request id, and completes once the target has answered and its FRWRs are invalidated.
 * It is never retransmitted: a lost connection completes it with an error.
 */
#include <linux/slab.h>
#include "port.h"

/* A buffer whose gap-free runs are shorter than this, on average, is copied. */
#define SHORTEST_RUN SZ_16K

int rdm_tx_init(struct rdm_ep *ep)
{
	return kfi_slots_init(&ep->tx.slots, &ep->base.tx, sizeof(struct rdm_out));
}

static void rdm_out_complete(struct rdm_out *out, int err, int prov_errno)
{
	struct kfi_result result = { .err = err, .prov_errno = prov_errno };
	struct rdm_peer *peer = out->peer;
	struct rdm_ep *ep = out->ep;

	peer->in_flight -= !!out->serial;
	if ((out->op.flags & KFI_TAGGED) && (out->op.flags & KFI_RMA))
		result.flags = KFI_SEND;
	rdm_vector_free(&out->local, &ep->port->vector_pool);
	if (unlikely(out->ranges))
		kfree(out->ranges);

	spin_lock(&ep->tx.lock);
	if (unlikely(err)) {
		rdm_fence_note_failure(out);
	} else {
		out->state = RDM_OUT_FREE;
		__list_del_entry(&out->link);
		kfi_slots_put(&ep->tx.slots, &out->link);
	}
	rdm_complete(peer->lane, ep, &out->op, &result);
	spin_unlock(&ep->tx.lock);

	/* It may have held up a fence, or had the last free id. */
	rdm_peer_kick(peer);
	rdm_peer_put(ep->port, peer);
}

static void set_deadline(struct rdm_out *out, unsigned long from)
{
	out->deadline = from + out->ep->port->timeout;
	out->overdue = false;
}

static void take_range(struct rdm_out *out, const struct kfi_rma_iov *range)
{
	out->range = *range;
	out->range.len = min(range->len, out->local.buf.len - out->base);
}

static int save_ranges(struct rdm_out *out, const struct kfi_xfer *xfer)
{
	const struct kfi_msg_rma *msg = xfer->ranges;

	out->base = 0;
	out->range_index = 0;
	out->ranges = NULL;
	if (likely(!msg)) {
		out->range = (struct kfi_rma_iov){ xfer->addr, xfer->buf.len, xfer->key };
		return 0;
	}
	out->ranges = kmemdup(msg->rma_iov, msg->rma_iov_count * sizeof(*out->ranges),
			      GFP_ATOMIC | __GFP_NOWARN);
	take_range(out, msg->rma_iov);
	return out->ranges ? 0 : -EAGAIN;
}

static void choose_copy_or_rdma(struct rdm_out *out, int runs)
{
	struct kfi_device *device = out->ep->base.domain->device;
	struct kfi_rdm_status *status = &out->peer->lane->status;
	size_t len = out->local.buf.len, limit = READ_ONCE(rdm_eager_limit);

	/* Whether more can be eager depends on the connection; see put_request(). */
	out->by_copy = len <= min_t(size_t, limit, RDM_UNSPLIT_MAX);
	if (out->by_copy || runs == 1 || len / runs >= SHORTEST_RUN)
		return;
	out->by_copy = true;
	if (len <= limit)
		return;
	status->copies++;
	status->copied_bytes += len;
	kfi_device_count(device, RDM_COPIES, 1);
	kfi_device_count(device, RDM_COPIED_BYTES, len);
}

static int check_peer(const struct rdm_port *port, const struct rdm_peer *peer)
{
	if (unlikely(peer->name.addr.in.sin_family != port->addr.in.sin_family))
		return -EAFNOSUPPORT;
	return likely(port->transport.up) ? 0 : -ENODEV;
}

/* Takes a slot, and saves @xfer's buffer there. Returns as rdm_vector_save(). */
static int take_slot(struct rdm_ep *ep, const struct kfi_xfer *xfer, struct rdm_out **outp)
{
	struct rdm_out *out = kfi_slots_next(&ep->tx.slots);
	mempool_t *pool = &ep->port->vector_pool;
	int ret, runs;

	lockdep_assert_held(&ep->tx.lock);
	if (!out)
		return -EAGAIN;
	runs = rdm_vector_save(&out->local, pool, xfer);
	if (runs < 0)
		return runs;
	ret = save_ranges(out, xfer);
	if (ret) {
		rdm_vector_free(&out->local, pool);
		return ret;
	}
	kfi_slots_take(&ep->tx.slots, &ep->base.tx);
	*outp = out;
	return runs;
}

/* On success, the transmit has taken over the caller's reference to @peer. */
static int rdm_out_enqueue(struct rdm_ep *ep, struct rdm_peer *peer, const struct kfi_xfer *xfer)
{
	u32 bits = ep->port->rx_ctx_bits;
	struct rdm_out *out;
	int ret, runs;

	ret = likely(ep->live) ? check_peer(ep->port, peer) : -ENOTCONN;
	if (ret)
		return ret;
	if (unlikely(READ_ONCE(ep->tx.failed_count)))
		rdm_failures_release_read(ep);
	spin_lock(&ep->tx.lock);
	runs = take_slot(ep, xfer, &out);
	spin_unlock(&ep->tx.lock);
	if (runs < 0)
		return runs;

	out->ep = ep;
	out->peer = peer;
	choose_copy_or_rdma(out, runs);
	out->op = xfer->op;
	out->data = xfer->data;
	out->context = bits ? xfer->peer >> (64 - bits) : 0;
	out->serial = 0;
	out->seq = peer->posted++;
	if (unlikely(out->op.flags & KFI_FENCE))
		rdm_fence_post(out);
	set_deadline(out, jiffies);
	out->state = RDM_OUT_QUEUED;
	list_add_tail(&out->link, &peer->queue);
	rdm_peer_kick(peer);
	return 0;
}

static void submit_lane(struct rdm_ep *ep, struct rdm_lane *lane)
{
	if (test_bit(lane->index, &ep->tx.deferred_lanes))
		clear_bit(lane->index, &ep->tx.deferred_lanes);
	rdm_lane_flush(lane);
}

void rdm_submit(struct kfi_ep *base)
{
	struct rdm_ep *ep = rdm_ep_of(base);
	unsigned long lanes = READ_ONCE(ep->tx.deferred_lanes), irq_flags, index;
	struct rdm_lane *lane;

	for_each_set_bit(index, &lanes, RDM_MAX_LANES) {
		lane = &ep->port->lanes[index];
		spin_lock_irqsave(&lane->lock, irq_flags);
		submit_lane(ep, lane);
		spin_unlock_irqrestore(&lane->lock, irq_flags);
	}
}

static bool may_defer(const struct rdm_ep *ep, u64 flags)
{
	return (flags & (KFI_MORE | KFI_INJECT)) == KFI_MORE &&
	       READ_ONCE(ep->tx.slots.used) < ep->base.tx.size;
}

int rdm_transmit(struct kfi_ep *base, const struct kfi_xfer *xfer)
{
	struct rdm_ep *ep = rdm_ep_of(base);
	unsigned long irq_flags;
	struct rdm_lane *lane;
	struct rdm_peer *peer;
	bool deferred;
	int ret;

	if (unlikely(xfer->op.flags & KFI_OP_SEND_WITH_INV))
		return -EOPNOTSUPP;
	peer = rdm_peer_of(ep->port, xfer->peer);
	if (unlikely(!peer))
		return kfi_ep_is_stopping(base) ? -ENOTCONN : -EINVAL;
	lane = READ_ONCE(peer->lane) ?: rdm_lane_assign(ep->port, peer, base->index);

	spin_lock_irqsave(&lane->lock, irq_flags);
	ret = rdm_out_enqueue(ep, peer, xfer);
	if (unlikely(ret))
		rdm_peer_put(ep->port, peer);
	deferred = !ret && may_defer(ep, xfer->op.flags);
	if (!deferred)
		submit_lane(ep, lane);
	else if (!test_bit(lane->index, &ep->tx.deferred_lanes))
		set_bit(lane->index, &ep->tx.deferred_lanes);
	spin_unlock_irqrestore(&lane->lock, irq_flags);

	if (!deferred && READ_ONCE(ep->tx.deferred_lanes))
		rdm_submit(base);
	return ret;
}

/* The transmit whose request may go on @conn now, or NULL. */
struct rdm_out *rdm_out_next(struct rdm_conn *conn)
{
	struct rdm_peer *peer = conn->peer;
	struct rdm_out *out;

	if (peer->conn != conn || conn->out_count == conn->window ||
	    conn->close_state != RDM_IN_USE)
		return NULL;
	while ((out = list_first_entry_or_null(&peer->queue, struct rdm_out, link))) {
		if (unlikely(out->serial)) {
			if (out->serial == conn->serial)
				return out;
			/* Its earlier ranges may have gone to a peer that has restarted. */
			rdm_out_complete(out, ECONNRESET, 0);
			continue;
		}
		if (likely(!(out->op.flags & KFI_FENCE)))
			return out;
		if (peer->in_flight)
			return NULL;
		if (!rdm_fence_is_broken(out))
			return out;
		rdm_out_complete(out, ECANCELED, 0);
	}
	return NULL;
}

void rdm_out_begin(struct rdm_conn *conn, struct rdm_out *out)
{
	out->id = find_first_zero_bit(conn->out_ids, RDM_WINDOW);
	__set_bit(out->id, conn->out_ids);
	conn->slots[out->id].out = out;
	conn->out_count++;
	rdm_conn_touch(conn);
	out->conn = conn;
	out->peer->in_flight += !out->serial;
	out->serial = conn->serial;
	out->matched = false;
	out->offset = 0;
	out->end = out->range.len;
	rdm_out_wait(out);
}

void rdm_out_progress(struct rdm_out *out)
{
	out->conn->progress_at = jiffies;
	set_deadline(out, jiffies);
}

static void rdm_out_schedule(struct rdm_out *out, enum rdm_out_state state, struct list_head *list)
{
	out->state = state;
	list_move_tail(&out->link, list);
	rdm_conn_schedule(out->conn);
}

void rdm_out_wait(struct rdm_out *out)
{
	out->state = RDM_OUT_WAITING;
	list_del_init(&out->link);
}

/* Only @sent bytes of its payload were with its request. No answer can come before the tail. */
void rdm_out_split(struct rdm_out *out, u32 sent)
{
	out->state = RDM_OUT_STREAMING;
	out->offset = sent;
	list_add(&out->link, &out->conn->out_streams);
	out->conn->owes_tail = true;
}

void rdm_out_tail_sent(struct rdm_out *out)
{
	out->conn->owes_tail = false;
	/* A target that finds no receive may ask for all of it again. */
	out->offset = 0;
	/* If it expired in between, it could not be withdrawn then. */
	if (unlikely(out->overdue))
		rdm_out_schedule(out, RDM_OUT_WITHDRAWING, &out->conn->control);
	else
		rdm_out_wait(out);
}

/* The peer has a match, and wants the bytes from @offset up to @end. */
void rdm_out_proceed(struct rdm_out *out, u32 offset, u32 end)
{
	rdm_frwr_invalidate(out);
	rdm_out_progress(out);
	out->matched = true;
	out->offset = offset;
	out->end = end;
	if (out->by_copy)
		rdm_out_schedule(out, RDM_OUT_STREAMING, &out->conn->out_streams);
	else
		rdm_out_schedule(out, RDM_OUT_REGISTERING, &out->conn->to_register);
}

/* The request has had its last answer, or has lost its connection. */
void rdm_out_answered(struct rdm_out *out, int err, int prov_errno)
{
	struct rdm_conn *conn = out->conn;

	rdm_frwr_invalidate(out);
	conn->slots[out->id].out = NULL;
	__clear_bit(out->id, conn->out_ids);
	if (conn->out_count-- == conn->window)
		rdm_conn_schedule(conn);
	list_del_init(&out->link);
	out->state = RDM_OUT_ANSWERED;
	out->err = err;
	out->prov_errno = prov_errno;
	rdm_out_try_complete(out);
}

/* Completes an answered request, or queues its next range, once its FRWRs are invalidated. */
void rdm_out_try_complete(struct rdm_out *out)
{
	if (out->state != RDM_OUT_ANSWERED || out->frwr_count)
		return;
	out->base += out->range.len;
	if (likely(out->base == out->local.buf.len) || out->err) {
		rdm_out_complete(out, out->err, out->prov_errno);
		return;
	}
	take_range(out, &out->ranges[++out->range_index]);
	set_deadline(out, jiffies);
	out->state = RDM_OUT_QUEUED;
	list_add(&out->link, &out->peer->queue);
	rdm_peer_kick(out->peer);
}

/* The caller has a reference to @peer. */
void rdm_queue_fail(struct rdm_peer *peer, int err)
{
	while (!list_empty(&peer->queue))
		rdm_out_complete(list_first_entry(&peer->queue, struct rdm_out, link), err, 0);
}

/* Call under rdm_port_lock(). */
void rdm_tx_flush_queued(struct rdm_ep *ep, int err)
{
	for (u32 i = 0; rdm_tx_active(&ep->tx) && i < ep->base.tx.size; i++) {
		struct rdm_out *out = kfi_slots_at(&ep->tx.slots, i);

		if (out->state == RDM_OUT_QUEUED)
			rdm_out_complete(out, err, 0);
	}
}

/* Not while a chunk is registered: a target with no receive would have sent RDM_HOLD. */
static bool may_lack_receive(const struct rdm_out *out)
{
	return (out->state == RDM_OUT_WAITING || out->state == RDM_OUT_WITHDRAWING) &&
	       !(out->op.flags & KFI_RMA) && !out->matched && !out->frwr;
}

/*
 * A request that was sent cannot simply complete, as the target might still deliver it. It is
 * withdrawn, and if that gets no answer, the connection fails.
 */
static void rdm_out_expire(struct rdm_out *out)
{
	struct rdm_port *port = out->ep->port;
	struct rdm_peer *peer = out->peer;
	struct rdm_conn *conn = out->state == RDM_OUT_QUEUED ? peer->conn : out->conn;

	if (rdm_conn_has_progress(conn) && !may_lack_receive(out)) {
		set_deadline(out, conn->progress_at);
		return;
	}
	if (out->overdue) {
		rdm_conn_fail(conn, ETIMEDOUT);
		return;
	}
	rdm_count(port, RDM_DEADLINES);
	if (out->state == RDM_OUT_QUEUED) {
		rdm_out_complete(out, conn && conn->open ? ETIMEDOUT : EHOSTUNREACH,
				 peer->attempt_err);
		return;
	}
	out->overdue = true;
	out->deadline = jiffies + port->timeout / 2;
	if (out->state == RDM_OUT_WAITING)
		rdm_out_schedule(out, RDM_OUT_WITHDRAWING, &out->conn->control);
}

/* Call under rdm_port_lock(). */
void rdm_tx_expire(struct rdm_ep *ep)
{
	struct rdm_out *out;
	u32 i;

	rdm_failures_release_read(ep);
	for (i = 0; rdm_tx_active(&ep->tx) && i < ep->base.tx.size; i++) {
		out = kfi_slots_at(&ep->tx.slots, i);
		if (out->state != RDM_OUT_FREE && out->state != RDM_OUT_FAILED &&
		    time_after(jiffies, out->deadline))
			rdm_out_expire(out);
	}
}
