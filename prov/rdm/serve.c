// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The target's side of a request: moving its data, and answering it.
 *
 * Eager data is copied at the match. For a rendezvous the target does the RDMA on each chunk
 * that the initiator offers, and asks for the next. An RDMA error or a stalled initiator fails
 * the connection, whose teardown completes the request.
 */
#include <linux/slab.h>
#include "port.h"

static void rdm_in_answer(struct rdm_in *in, enum rdm_status status)
{
	struct rdm_conn *conn = in->conn;

	if (!conn)
		return;
	conn->slots[in->id].in = NULL;
	conn->in_count--;
	in->conn = NULL;
	rdm_answer(conn, in->id, RDM_DONE, status);
}

static void free_in(struct rdm_in *in)
{
	struct rdm_port *port = in->ep->port;

	if (in->buffered)
		kfree(in->payload);
	rdm_peer_put(port, in->peer);
	mempool_free(in, &port->in_pool);
}

/* For a request that has not matched. */
void rdm_in_refuse(struct rdm_in *in, enum rdm_status status)
{
	if (in->state == RDM_IN_NEW)
		rdm_count(in->ep->port, RDM_REFUSED_REQUESTS);
	spin_lock(&in->ep->rx.lock);
	rdm_unexpected_remove(in);
	spin_unlock(&in->ep->rx.lock);
	rdm_in_answer(in, status);
	free_in(in);
}

/* Takes a well-formed request for the receive context numbered @context. */
void rdm_serve(struct rdm_conn *conn, u32 context, const struct rdm_in *request)
{
	struct rdm_port *port = conn->port;
	struct rdm_ep *ep = NULL;
	struct rdm_in *in;

	if (context < port->owner->rx_contexts)
		ep = port->receivers[context];
	if (unlikely(!port->owner->live)) {
		rdm_answer(conn, request->id, RDM_DONE, RDM_CLOSING);
		return;
	}
	in = ep ? mempool_alloc(&port->in_pool, GFP_ATOMIC) : NULL;
	if (unlikely(!in)) {
		rdm_count(port, RDM_REFUSED_REQUESTS);
		rdm_answer(conn, request->id, RDM_DONE, ep ? RDM_NO_MEMORY : RDM_REFUSED);
		return;
	}
	*in = *request;
	INIT_LIST_HEAD(&in->link);
	INIT_LIST_HEAD(&in->order_link);
	in->ep = ep;
	in->conn = conn;
	in->peer = rdm_peer_hold(conn->peer);
	conn->slots[in->id].in = in;
	conn->in_count++;
	rdm_conn_touch(conn);
	rdm_arrive(in);
}

/*
 * A buffered message is lost if the endpoint closes, though its send succeeded.
 * So none is kept for a consumer that has begun to take its buffers back, or for
 * one that expects no buffering.
 */
static bool may_buffer(const struct rdm_in *in)
{
	if (rdm_is_unmanaged(in->ep) || in->ep->rx.unexpected[rdm_in_tagged(in)].draining)
		return false;
	return in->payload && in->type == RDM_SEND && !(in->flags & RDM_DELIVERY) &&
	       in->ep->rx.buffered + sizeof(*in) + in->len <= in->ep->buffered_recv;
}

/* Returns the whole payload in memory of its own, or NULL. */
static void *dup_payload(const struct rdm_in *in)
{
	void *copy = kmalloc(in->len, GFP_NOWAIT | __GFP_NOWARN);
	u32 head_len = in->len - in->tail_len;

	if (copy) {
		memcpy(copy, in->payload, head_len);
		memcpy(copy + head_len, in->tail, in->tail_len);
	}
	return copy;
}

/* Copies as much of the payload as the receive or region wants. */
static void copy_payload(const struct rdm_in *in)
{
	u32 head_len = min(in->want, in->len - in->tail_len);

	if (head_len)
		rdm_copy_to(in->buf, in->base, in->payload, head_len);
	if (in->want > head_len)
		rdm_copy_to(in->buf, in->base + head_len, in->tail, in->want - head_len);
}

/*
 * Queues a request as unexpected. If its data can be buffered, the send completes now.
 * Otherwise the sender keeps the data, and its window bounds what waits here.
 */
void rdm_in_defer(struct rdm_in *in)
{
	lockdep_assert_held(&in->ep->rx.lock);
	in->payload = may_buffer(in) ? dup_payload(in) : NULL;
	in->tail_len = 0;
	in->buffered = in->payload;
	rdm_count(in->ep->port, in->buffered ? RDM_BUFFERED_MESSAGES : RDM_HELD_MESSAGES);
	if (in->buffered)
		rdm_in_answer(in, RDM_OK);
	else if (in->chunk.len)
		rdm_answer(in->conn, in->id, RDM_HOLD, RDM_OK);
	in->chunk.len = 0;
	rdm_unexpected_add(in);
}

static void rdm_in_retire(struct rdm_in *in)
{
	list_del(&in->order_link);
	spin_lock(&in->ep->rx.lock);
	in->ep->rx.serving--;
	rdm_deliver(in);
	spin_unlock(&in->ep->rx.lock);
	free_in(in);
}

static enum rdm_status final_status(const struct rdm_in *in)
{
	/* A closing endpoint writes no CQ entries, so its consumer never gets the data. */
	if (unlikely(READ_ONCE(in->ep->base.closing)) && in->type != RDM_READ &&
	    (in->recv || (in->flags & RDM_DATA)))
		return RDM_CLOSING;
	if (likely(in->want == in->len))
		return RDM_OK;
	/* Without RDM_DELIVERY a truncated send succeeds, as it would if it were buffered. */
	return in->type == RDM_SEND && !(in->flags & RDM_DELIVERY) ? RDM_OK : RDM_TOO_LONG;
}

/* For a request that has matched, and has no RDMA in progress. */
void rdm_in_finish(struct rdm_in *in, int err, int prov_errno)
{
	struct rdm_port *port = in->ep->port;
	struct rdm_peer *peer = in->peer;

	rdm_in_answer(in, final_status(in));
	list_del_init(&in->link);
	in->state = RDM_IN_FINISHED;
	in->err = err;
	in->prov_errno = prov_errno;
	if (list_empty(&in->order_link)) {
		rdm_in_retire(in);
		return;
	}

	rdm_peer_hold(peer);
	while ((in = list_first_entry_or_null(&peer->in_order, struct rdm_in,
					      order_link)) &&
	       in->state == RDM_IN_FINISHED)
		rdm_in_retire(in);
	rdm_peer_put(port, peer);
}

/*
 * Completes a message that has just matched, if it has its bytes and need not wait for an
 * earlier one. Were the queue's lock dropped in between, another lane could fill the same
 * multi-receive buffer, whose last entry would then be held back and overtaken.
 */
bool rdm_in_try_finish(struct rdm_in *in)
{
	lockdep_assert_held(&in->ep->rx.lock);
	if (in->type != RDM_SEND || !in->payload || !list_empty(&in->peer->in_order))
		return false;
	copy_payload(in);
	if (in->want && in->conn)
		in->conn->progress_at = jiffies;
	rdm_in_answer(in, final_status(in));
	rdm_deliver(in);
	free_in(in);
	return true;
}

/* Twice the timeout, so that the initiator's expires first. */
static void renew_deadline(struct rdm_in *in)
{
	in->deadline = jiffies + 2 * in->ep->port->timeout;
}

/* Accounts for @len more bytes. Completes the request, or asks for the next chunk. */
void rdm_in_advance(struct rdm_in *in, u32 len)
{
	in->done += len;
	if (len && in->conn)
		in->conn->progress_at = jiffies;
	renew_deadline(in);
	if (in->done == in->want) {
		rdm_in_finish(in, 0, 0);
	} else if (in->state == RDM_IN_NEW || in->state == RDM_IN_RDMA) {
		in->state = RDM_IN_WAITING;
		rdm_answer(in->conn, in->id, RDM_NEXT, RDM_OK);
	}
}

static void rdm_in_schedule(struct rdm_in *in, enum rdm_in_state state, struct list_head *list)
{
	in->state = state;
	renew_deadline(in);
	list_add_tail(&in->link, list);
	rdm_conn_schedule(in->conn);
}

/* For a request whose next chunk is known. */
void rdm_in_queue_rdma(struct rdm_in *in)
{
	in->chunk.len = min(in->chunk.len, in->want - in->done);
	in->chunk.posted = 0;
	in->chunk.completed = 0;
	rdm_in_schedule(in, RDM_IN_RDMA, &in->conn->rdma_queue);
}

/* For a request that has just been given its receive or region. */
void rdm_in_start(struct rdm_in *in)
{
	/* One whose bytes must be fetched again would otherwise be overtaken. */
	if (in->type == RDM_SEND && (in->flags & RDM_INLINE))
		list_add_tail(&in->order_link, &in->peer->in_order);

	if (in->payload || !in->want) {
		copy_payload(in);
		rdm_in_advance(in, in->want);
	} else if (in->type == RDM_READ && (in->flags & RDM_INLINE)) {
		rdm_in_schedule(in, RDM_IN_STREAMING, &in->conn->in_streams);
	} else if (in->chunk.len) {
		rdm_in_queue_rdma(in);
	} else {
		rdm_in_advance(in, 0);
	}
}

/* An error fails the connection, whose teardown completes the request. */
static void rdm_rdma_done(struct kfi_channel_op *op, int err)
{
	struct rdm_rdma *rdma = container_of(op, struct rdm_rdma, op);
	struct rdm_in *in = rdma->in;
	struct rdm_conn *conn = in->conn;

	if (err)
		return;
	spin_lock_irq(&conn->lane->lock);
	conn->rdmas_completed++;
	conn->progress_at = jiffies;
	in->chunk.completed += rdma->len;
	renew_deadline(in);
	if (in->chunk.completed == in->chunk.len)
		rdm_in_advance(in, in->chunk.len);
	if (!list_empty(&conn->rdma_queue))
		rdm_conn_schedule(conn);
	spin_unlock_irq(&conn->lane->lock);
}

static int post_rdma(struct rdm_conn *conn, struct rdm_in *in)
{
	struct rdm_rdma *rdma = &conn->rdmas[conn->rdmas_posted % RDM_RDMA_DEPTH];
	struct rdm_port *port = conn->port;
	struct kfi_rma_iov remote = {
		.addr = in->chunk.addr + in->chunk.posted,
		.key = in->chunk.key,
	};
	struct kfi_msg_rma msg = {
		.type = KFI_BVEC,
		.msg_biov = conn->lane->scratch,
		.iov_count = port->transport.iov_limit,
		.rma_iov = &remote,
		.rma_iov_count = 1,
	};
	int ret;

	remote.len = kfi_buf_slice(in->buf, in->base + in->done + in->chunk.posted,
				   in->chunk.len - in->chunk.posted,
				   port->transport.chunk_pages, conn->lane->scratch,
				   &msg.iov_count);
	*rdma = (struct rdm_rdma){ .op.done = rdm_rdma_done, .in = in, .len = remote.len };
	if (in->type == RDM_READ)
		ret = kfi_channel_write(conn->chan, &msg, KFI_MORE, &rdma->op);
	else
		ret = kfi_channel_read(conn->chan, &msg, KFI_MORE, &rdma->op);
	if (ret)
		return ret;
	conn->rdmas_posted++;
	in->chunk.posted += remote.len;
	if (in->chunk.posted == in->chunk.len)
		list_del_init(&in->link);
	return 0;
}

void rdm_rdmas_post(struct rdm_conn *conn)
{
	int ret = 0;

	while (!ret && !list_empty(&conn->rdma_queue) &&
	       conn->rdmas_posted - conn->rdmas_completed < RDM_RDMA_DEPTH)
		ret = post_rdma(conn, list_first_entry(&conn->rdma_queue, struct rdm_in, link));
	if (ret)
		rdm_conn_post_failed(conn, ret);
}

/* A peer that has taken a receive must not leave it unfilled and idle. */
void rdm_ins_expire(struct rdm_conn *conn)
{
	struct rdm_in *in;
	u32 id;

	if (!conn->in_count || rdm_conn_has_progress(conn))
		return;
	for (id = 0; id < conn->window; id++) {
		in = conn->slots[id].in;
		if (in && in->state != RDM_IN_UNEXPECTED && time_after(jiffies, in->deadline)) {
			rdm_count(conn->port, RDM_DEADLINES);
			rdm_conn_fail(conn, ETIMEDOUT);
			return;
		}
	}
}
