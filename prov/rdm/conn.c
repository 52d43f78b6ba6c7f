// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Connections: channel callbacks and teardown.
 *
 * When one fails, its unmatched requests are dropped at once. All others are flushed only
 * after the port's work has closed the channel and reset the FRWRs, so that no buffer returns
 * to the consumer while the peer can reach it. Nothing is retransmitted; queued transmits wait
 * for a new connection.
 */
#define pr_fmt(fmt) "kfi_rdm: " fmt

#include <linux/sched/mm.h>
#include <linux/slab.h>
#include "port.h"

/* May sleep. Until it is attached, kvfree() undoes this. */
struct rdm_conn *rdm_conn_alloc(struct rdm_port *port)
{
	unsigned int noio = memalloc_noio_save();
	struct rdm_conn *conn = kvzalloc(sizeof(*conn), GFP_KERNEL | __GFP_NOWARN);

	memalloc_noio_restore(noio);
	if (!conn)
		return NULL;
	conn->port = port;
	INIT_LIST_HEAD(&conn->sched_link);
	INIT_LIST_HEAD(&conn->frwr_wait_link);
	INIT_LIST_HEAD(&conn->to_register);
	INIT_LIST_HEAD(&conn->control);
	INIT_LIST_HEAD(&conn->out_streams);
	INIT_LIST_HEAD(&conn->frwrs);
	INIT_LIST_HEAD(&conn->to_invalidate);
	INIT_LIST_HEAD(&conn->rdma_queue);
	INIT_LIST_HEAD(&conn->in_streams);
	return conn;
}

void rdm_conn_attach(struct rdm_conn *conn, struct rdm_peer *peer)
{
	struct rdm_port *port = conn->port;

	lockdep_assert_held(&port->lock);
	conn->peer = peer;
	peer->refs++;
	conn->serial = ++port->serial ?: ++port->serial;
	list_add_tail(&conn->link, &port->conns);
}

/* Has the next rdm_port_flush() post @conn's pending work. */
void rdm_conn_schedule(struct rdm_conn *conn)
{
	lockdep_assert_held(&conn->port->lock);
	if (conn->open && !conn->err && list_empty(&conn->sched_link))
		list_add_tail(&conn->sched_link, &conn->port->scheduled);
}

static void drop_unmatched(struct rdm_conn *conn)
{
	struct rdm_in *in;
	u32 id;

	for (id = 0; id < conn->window && conn->in_count; id++) {
		in = conn->slots[id].in;
		if (in && in->state == RDM_IN_UNEXPECTED)
			rdm_in_refuse(in, RDM_REFUSED);
	}
}

void rdm_conn_fail(struct rdm_conn *conn, int err)
{
	struct rdm_peer *peer = conn->peer;
	struct rdm_port *port = conn->port;

	lockdep_assert_held(&port->lock);
	if (conn->err)
		return;
	conn->err = err;
	list_move_tail(&conn->link, &port->dead_conns);
	list_del_init(&conn->sched_link);
	list_del_init(&conn->frwr_wait_link);
	rdm_port_kick(port);
	pr_debug_ratelimited("connection with %pISpc ends: %pe\n", &peer->addr, ERR_PTR(-err));

	if (conn->open) {
		kfi_channel_shutdown(conn->chan);
		port->status.connections--;
		if (!port->stopping)
			rdm_count(port, RDM_LOST_CONNECTIONS);
		drop_unmatched(conn);
	}
	if (peer->conn != conn)
		return;
	peer->conn = NULL;
	port->conn_count--;
	if (!conn->open && conn->outgoing)
		rdm_connect_failed(port, peer, err);
	rdm_peer_kick(port, peer);
}

/* The channel calls back later after -EAGAIN and -ENOTCONN; other errors are fatal. */
void rdm_conn_post_failed(struct rdm_conn *conn, int ret)
{
	if (ret != -EAGAIN && ret != -ENOTCONN)
		rdm_conn_fail(conn, -ret);
}

/* Whether an endpoint or a region has a transfer that waits for @conn. */
bool rdm_conn_used_by(const struct rdm_conn *conn, const void *object)
{
	u32 id, ids = conn->in_count || conn->out_count ? conn->window : 0;
	const struct rdm_frwr *frwr;
	const struct rdm_out *out;
	const struct rdm_in *in;

	for (id = 0; id < ids; id++) {
		out = conn->slots[id].out;
		in = conn->slots[id].in;
		if ((out && out->ep == object) ||
		    (in && (in->ep == object || in->region == object)))
			return true;
	}
	list_for_each_entry(frwr, &conn->frwrs, link)
		if (frwr->out->ep == object)
			return true;
	list_for_each_entry(in, &conn->peer->in_order, order_link)
		if (in->ep == object)
			return true;
	return false;
}

static void rdm_drain_done(struct kfi_channel_op *op, int err)
{
	struct rdm_conn *conn = container_of(op, struct rdm_conn, drain_op);

	spin_lock_irq(&conn->port->lock);
	conn->drain_state = RDM_DRAINED;
	spin_unlock_irq(&conn->port->lock);
}

/* Poll until it returns true: every answer has then been sent. */
bool rdm_conn_drain(struct rdm_conn *conn)
{
	const struct kfi_channel_send_attr empty = { .op = &conn->drain_op };
	struct kfi_channel_buf *buf;

	if (!conn->open || !conn->answers_head)
		return true;
	if (conn->drain_state == RDM_UNDRAINED && conn->answers_head == conn->answers_tail) {
		conn->drain_op.done = rdm_drain_done;
		buf = kfi_channel_get_buffer(conn->chan);
		if (!IS_ERR(buf) && !kfi_channel_post(conn->chan, buf, &empty))
			conn->drain_state = RDM_DRAINING;
	}
	return conn->drain_state == RDM_DRAINED;
}

/* Other causes, such as ECANCELED, mean something else to a consumer. */
static int errno_for(int cause)
{
	bool specific = cause == ETIMEDOUT || cause == ENODEV || cause == EPROTO ||
		       cause == ECONNABORTED;

	return specific ? cause : ECONNRESET;
}

static void rdm_conn_destroy(struct rdm_conn *conn)
{
	struct rdm_port *port = conn->port;
	struct rdm_slot *slot;

	kfi_channel_close(conn->chan);
	rdm_frwrs_reset(conn);

	spin_lock_irq(&port->lock);
	for (slot = conn->slots; slot < conn->slots + conn->window; slot++) {
		if (slot->out)
			rdm_out_answered(slot->out, errno_for(conn->err), conn->err);
		if (slot->in)
			rdm_in_finish(slot->in, errno_for(conn->err), conn->err);
	}
	rdm_peer_put(port, conn->peer);
	rdm_port_flush(port);
	spin_unlock_irq(&port->lock);
	kvfree(conn);
}

static struct rdm_conn *take_dead(struct rdm_port *port)
{
	struct rdm_conn *conn, *found = NULL;

	spin_lock_irq(&port->lock);
	list_for_each_entry(conn, &port->dead_conns, link)
		if (!conn->accepting) {
			list_del(&conn->link);
			found = conn;
			break;
		}
	spin_unlock_irq(&port->lock);
	return found;
}

/* Call from the port's work, or after that has stopped. */
void rdm_conns_reap(struct rdm_port *port)
{
	struct rdm_conn *conn;

	while ((conn = take_dead(port))) {
		rdm_conn_destroy(conn);
		cond_resched();
	}
}

static void rdm_conn_establish(struct rdm_conn *conn)
{
	struct rdm_port *port = conn->port;
	int ret = rdm_connect_agree(conn);

	if (ret) {
		rdm_conn_fail(conn, -ret);
		return;
	}
	conn->open = true;
	conn->progress_at = jiffies - port->timeout;
	conn->peer->backoff = 0;
	conn->peer->attempt_err = 0;
	conn->peer->retry_at = jiffies;
	port->status.connections++;
	port->status.connects++;
	rdm_count(port, RDM_CONNECTS);
	rdm_conn_schedule(conn);
}

static void rdm_chan_connected(struct kfi_channel *chan, void *context)
{
	struct rdm_conn *conn = context;
	struct rdm_port *port = conn->port;

	spin_lock_irq(&port->lock);
	if (!conn->err)
		rdm_conn_establish(conn);
	rdm_port_flush(port);
	spin_unlock_irq(&port->lock);
}

static bool rdm_chan_message(struct kfi_channel *chan, struct kfi_channel_msg *msg, void *context)
{
	struct rdm_conn *conn = context;
	const char *fault = NULL;

	spin_lock_irq(&conn->port->lock);
	if (likely(!conn->err)) {
		if (msg->invalidated)
			fault = "revoked a key";
		else
			fault = rdm_parse(conn, msg->data, msg->len);
	}
	if (unlikely(fault)) {
		kfi_channel_cut_off(chan, fault);
		rdm_conn_fail(conn, EPROTO);
	}
	spin_unlock_irq(&conn->port->lock);
	return false;
}

static void rdm_chan_resume(struct kfi_channel *chan, void *context)
{
	struct rdm_conn *conn = context;

	spin_lock_irq(&conn->port->lock);
	rdm_conn_schedule(conn);
	spin_unlock_irq(&conn->port->lock);
}

static void rdm_chan_batch_end(struct kfi_channel *chan, void *context)
{
	rdm_port_end_batch(((struct rdm_conn *)context)->port);
}

static void rdm_chan_disconnected(struct kfi_channel *chan, int cause, void *context)
{
	struct rdm_conn *conn = context;
	struct rdm_port *port = conn->port;

	spin_lock_irq(&port->lock);
	rdm_conn_fail(conn, -cause);
	rdm_port_flush(port);
	spin_unlock_irq(&port->lock);
}

const struct kfi_channel_ops rdm_channel_ops = {
	.connected = rdm_chan_connected,
	.message = rdm_chan_message,
	.resume = rdm_chan_resume,
	.batch_end = rdm_chan_batch_end,
	.ended = rdm_chan_disconnected,
};
