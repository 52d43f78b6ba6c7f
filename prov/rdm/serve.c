// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The peer's requests: keeping them, moving their data, and answering them. */
#include <linux/slab.h>
#include "port.h"

static void answer(struct rdm_in *in, enum rdm_status status)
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
	rdm_early_remove(in);
	answer(in, status);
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
	in->peer = conn->peer;
	in->peer->refs++;
	conn->slots[in->id].in = in;
	conn->in_count++;
	rdm_arrive(in);
}

/*
 * A buffered message is lost if the endpoint closes, though its send succeeded.
 * So none is kept for a consumer that has begun to take its buffers back, or for
 * one that expects no buffering.
 */
static bool may_buffer(const struct rdm_in *in)
{
	if (rdm_is_unmanaged(in->ep) || (in->ep->rx.draining && !rdm_in_tagged(in)))
		return false;
	return in->payload && in->type == RDM_SEND && !(in->flags & RDM_PATIENT) &&
	       in->ep->rx.buffered + sizeof(*in) + in->len <=
	       in->ep->buffered_recv;
}

/*
 * Has a request wait. If its bytes can be kept, the sender is done with it.
 * Otherwise the sender keeps them, and what waits here is bounded by its window.
 */
void rdm_in_keep(struct rdm_in *in)
{
	in->payload = may_buffer(in) ? kmemdup(in->payload, in->len,
					       GFP_NOWAIT | __GFP_NOWARN) : NULL;
	in->buffered = in->payload;
	rdm_count(in->ep->port, in->buffered ? RDM_BUFFERED_MESSAGES :
					       RDM_HELD_MESSAGES);
	if (in->buffered)
		answer(in, RDM_OK);
	else if (in->part.len)
		rdm_answer(in->conn, in->id, RDM_HOLD, RDM_OK);
	in->part.len = 0;
	rdm_early_add(in);
}

static void retire(struct rdm_in *in)
{
	list_del(&in->order_link);
	in->ep->rx.serving--;
	rdm_deliver(in);
	free_in(in);
}

static enum rdm_status final_status(const struct rdm_in *in)
{
	/* A closing endpoint reports nothing, so its consumer never gets the data. */
	if (unlikely(READ_ONCE(in->ep->base.closing)) && in->type != RDM_READ &&
	    (in->recv || (in->flags & RDM_DATA)))
		return RDM_CLOSING;
	if (likely(in->want == in->len))
		return RDM_OK;
	/* Unless it asked for delivery, a send ends alike whether buffered or not. */
	return in->type == RDM_SEND && !(in->flags & RDM_PATIENT) ? RDM_OK : RDM_TOO_LONG;
}

/* For a request that has matched, and has no RDMA in progress. */
void rdm_in_finish(struct rdm_in *in, int err, int prov_errno)
{
	struct rdm_port *port = in->ep->port;
	struct rdm_peer *peer = in->peer;

	answer(in, final_status(in));
	list_del_init(&in->link);
	in->state = RDM_IN_FINISHED;
	in->err = err;
	in->prov_errno = prov_errno;
	if (list_empty(&in->order_link)) {
		retire(in);
		return;
	}

	peer->refs++;
	while ((in = list_first_entry_or_null(&peer->in_order, struct rdm_in,
					      order_link)) &&
	       in->state == RDM_IN_FINISHED)
		retire(in);
	rdm_peer_put(port, peer);
}

/* The other end's deadline is to come first. */
static void renew_deadline(struct rdm_in *in)
{
	in->deadline = jiffies + 2 * in->ep->port->timeout;
}

/* Notes that @len more bytes have moved. Asks for more after the last part. */
void rdm_in_advance(struct rdm_in *in, u32 len)
{
	in->done += len;
	if (len && in->conn)
		in->conn->progress_at = jiffies;
	renew_deadline(in);
	if (in->done == in->want) {
		rdm_in_finish(in, 0, 0);
	} else if (in->state == RDM_IN_NEW || in->state == RDM_IN_MOVING) {
		in->state = RDM_IN_WAITING;
		rdm_answer(in->conn, in->id, RDM_NEXT, RDM_OK);
	}
}

static void set_task(struct rdm_in *in, enum rdm_in_state state,
		     struct list_head *list)
{
	in->state = state;
	renew_deadline(in);
	list_add_tail(&in->link, list);
	rdm_conn_due(in->conn);
}

/* For a request whose next part is known. */
void rdm_in_move(struct rdm_in *in)
{
	in->part.len = min(in->part.len, in->want - in->done);
	in->part.posted = 0;
	in->part.ended = 0;
	set_task(in, RDM_IN_MOVING, &in->conn->to_move);
}

/* For a request that has just been given its receive or region. */
void rdm_in_start(struct rdm_in *in)
{
	rdm_early_remove(in);
	in->ep->rx.serving++;
	/* One whose bytes must be fetched again would otherwise be overtaken. */
	if (in->type == RDM_SEND && (in->flags & RDM_INLINE))
		list_add_tail(&in->order_link, &in->peer->in_order);

	if (in->payload || !in->want) {
		if (in->want)
			rdm_copy_to(in->buf, in->base, in->payload, in->want);
		rdm_in_advance(in, in->want);
	} else if (in->type == RDM_READ && (in->flags & RDM_INLINE)) {
		set_task(in, RDM_IN_STREAMING, &in->conn->in_streams);
	} else if (in->part.len) {
		rdm_in_move(in);
	} else {
		rdm_in_advance(in, 0);
	}
}

/* A failure ends the connection, and with it the request. */
static void moved(struct kfi_channel_op *op, int err)
{
	struct rdm_move *move = container_of(op, struct rdm_move, op);
	struct rdm_in *in = move->in;
	struct rdm_conn *conn = in->conn;

	if (err)
		return;
	spin_lock_irq(&conn->port->lock);
	conn->moves_ended++;
	conn->progress_at = jiffies;
	in->part.ended += move->len;
	renew_deadline(in);
	if (in->part.ended == in->part.len)
		rdm_in_advance(in, in->part.len);
	if (!list_empty(&conn->to_move))
		rdm_conn_due(conn);
	spin_unlock_irq(&conn->port->lock);
}

static int post_move(struct rdm_conn *conn, struct rdm_in *in)
{
	struct rdm_move *move = &conn->moves[conn->moves_posted % RDM_MOVES];
	struct rdm_port *port = conn->port;
	struct kfi_rma_iov remote = {
		.addr = in->part.addr + in->part.posted,
		.key = in->part.key,
	};
	struct kfi_msg_rma msg = {
		.type = KFI_BVEC,
		.msg_biov = port->scratch,
		.iov_count = port->transport.iov_limit,
		.rma_iov = &remote,
		.rma_iov_count = 1,
	};
	int ret;

	remote.len = kfi_buf_slice(in->buf, in->base + in->done + in->part.posted,
				   in->part.len - in->part.posted,
				   port->transport.part_pages, port->scratch,
				   &msg.iov_count);
	*move = (struct rdm_move){ .op.done = moved, .in = in, .len = remote.len };
	ret = in->type == RDM_READ ?
	      kfi_channel_write(conn->chan, &msg, KFI_MORE, &move->op) :
	      kfi_channel_read(conn->chan, &msg, KFI_MORE, &move->op);
	if (ret)
		return ret;
	conn->moves_posted++;
	in->part.posted += remote.len;
	if (in->part.posted == in->part.len)
		list_del_init(&in->link);
	return 0;
}

void rdm_moves_pump(struct rdm_conn *conn)
{
	int ret = 0;

	while (!ret && !list_empty(&conn->to_move) &&
	       conn->moves_posted - conn->moves_ended < RDM_MOVES)
		ret = post_move(conn, list_first_entry(&conn->to_move, struct rdm_in,
						       link));
	if (ret)
		rdm_conn_refused_post(conn, ret);
}

/* A peer that has taken a receive must not leave it unfilled and idle. */
void rdm_ins_expire(struct rdm_conn *conn)
{
	struct rdm_in *in;
	u32 id;

	if (rdm_conn_is_moving(conn))
		return;
	for (id = 0; id < conn->window && conn->in_count; id++) {
		in = conn->slots[id].in;
		if (in && in->state != RDM_IN_EARLY && time_after(jiffies, in->deadline)) {
			rdm_count(conn->port, RDM_DEADLINES);
			rdm_conn_fail(conn, ETIMEDOUT);
			return;
		}
	}
}
