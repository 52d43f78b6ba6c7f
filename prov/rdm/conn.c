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
	INIT_LIST_HEAD(&conn->use_link);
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
	atomic_t *serial = &conn->port->serial;

	lockdep_assert_held(&peer->lane->lock);
	conn->peer = rdm_peer_hold(peer);
	conn->lane = peer->lane;
	conn->serial = atomic_inc_return(serial) ?: atomic_inc_return(serial);
	list_add_tail(&conn->link, &conn->lane->conns);
}

/* Has the next rdm_lane_flush() post @conn's pending work. */
void rdm_conn_schedule(struct rdm_conn *conn)
{
	lockdep_assert_held(&conn->lane->lock);
	if (conn->open && !conn->err && list_empty(&conn->sched_link))
		list_add_tail(&conn->sched_link, &conn->lane->scheduled);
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
	bool agreed;

	lockdep_assert_held(&conn->lane->lock);
	if (conn->err)
		return;
	conn->err = err;
	list_move_tail(&conn->link, &conn->lane->dead_conns);
	agreed = rdm_idle_forget(conn);
	list_del_init(&conn->sched_link);
	list_del_init(&conn->frwr_wait_link);
	rdm_port_kick(port);
	pr_debug_ratelimited("connection with %pISpc ends: %pe\n", &peer->name.addr,
			     ERR_PTR(-err));

	if (conn->open) {
		kfi_channel_shutdown(conn->chan);
		conn->lane->status.connections--;
		if (!port->stopping)
			rdm_count(port, agreed ? RDM_IDLE_CLOSES : RDM_LOST_CONNECTIONS);
		drop_unmatched(conn);
	}
	if (conn->split_msg)
		kfi_channel_release(conn->split_msg);
	conn->split_msg = NULL;
	if (peer->conn != conn)
		return;
	peer->conn = NULL;
	rdm_room_return(peer);
	if (agreed)
		peer->retry_at = jiffies + RDM_TURN_TIME;
	if (!conn->open && conn->outgoing)
		rdm_connect_failed(port, peer, err);
	rdm_peer_kick(peer);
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

	spin_lock_irq(&conn->lane->lock);
	conn->drain_state = RDM_DRAINED;
	spin_unlock_irq(&conn->lane->lock);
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
	struct rdm_slot *slot;

	kfi_channel_close(conn->chan);
	rdm_pool_leave(conn);
	rdm_frwrs_reset(conn);

	spin_lock_irq(&conn->lane->lock);
	for (slot = conn->slots; slot < conn->slots + conn->window; slot++) {
		if (slot->out)
			rdm_out_answered(slot->out, errno_for(conn->err), conn->err);
		if (slot->in)
			rdm_in_finish(slot->in, errno_for(conn->err), conn->err);
	}
	rdm_lane_unlock(conn->lane);
	rdm_peer_put(conn->port, conn->peer);
	kvfree(conn);
}

static struct rdm_conn *take_dead(struct rdm_lane *lane)
{
	struct rdm_conn *conn, *found = NULL;

	spin_lock_irq(&lane->lock);
	list_for_each_entry(conn, &lane->dead_conns, link)
		if (!conn->accepting) {
			list_del(&conn->link);
			found = conn;
			break;
		}
	spin_unlock_irq(&lane->lock);
	return found;
}

/* Call from the port's work, or after that has stopped. */
void rdm_conns_reap(struct rdm_port *port)
{
	struct rdm_conn *conn;
	struct rdm_lane *lane;

	for (lane = port->lanes; lane < port->lanes_end; lane++)
		while ((conn = take_dead(lane))) {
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
	conn->lane->status.connections++;
	conn->lane->status.connects++;
	rdm_idle_watch(conn);
	rdm_count(port, RDM_CONNECTS);
	rdm_conn_schedule(conn);
}

static void rdm_chan_connected(struct kfi_channel *chan, void *context)
{
	struct rdm_conn *conn = context;

	spin_lock_irq(&conn->lane->lock);
	if (!conn->err)
		rdm_conn_establish(conn);
	rdm_lane_unlock(conn->lane);
}

static bool rdm_chan_message(struct kfi_channel *chan, struct kfi_channel_msg *msg, void *context)
{
	struct rdm_conn *conn = context;
	const char *fault = NULL;
	bool kept;

	spin_lock_irq(&conn->lane->lock);
	if (likely(!conn->err)) {
		if (msg->invalidated)
			fault = "revoked a key";
		else
			fault = rdm_parse(conn, msg);
	}
	if (unlikely(fault)) {
		kfi_channel_cut_off(chan, fault);
		rdm_conn_fail(conn, EPROTO);
	}
	kept = conn->split_msg == msg;
	spin_unlock_irq(&conn->lane->lock);
	return kept;
}

static void rdm_chan_resume(struct kfi_channel *chan, void *context)
{
	struct rdm_conn *conn = context;

	spin_lock_irq(&conn->lane->lock);
	rdm_conn_schedule(conn);
	spin_unlock_irq(&conn->lane->lock);
}

static void rdm_chan_batch_end(struct kfi_channel *chan, void *context)
{
	rdm_lane_end_batch(((struct rdm_conn *)context)->lane);
}

static void rdm_chan_disconnected(struct kfi_channel *chan, int cause, void *context)
{
	struct rdm_conn *conn = context;

	spin_lock_irq(&conn->lane->lock);
	rdm_conn_fail(conn, -cause);
	rdm_lane_unlock(conn->lane);
}

const struct kfi_channel_ops rdm_channel_ops = {
	.connected = rdm_chan_connected,
	.message = rdm_chan_message,
	.resume = rdm_chan_resume,
	.batch_end = rdm_chan_batch_end,
	.ended = rdm_chan_disconnected,
};
