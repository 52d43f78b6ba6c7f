// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A connection's life. When it ends, what has not matched is forgotten at once.
 * All else ends only after the port's work has closed the channel and revoked
 * the exposures, so that no buffer goes back while the peer can reach it.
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
	INIT_LIST_HEAD(&conn->due_link);
	INIT_LIST_HEAD(&conn->hungry_link);
	INIT_LIST_HEAD(&conn->unexposed);
	INIT_LIST_HEAD(&conn->notices);
	INIT_LIST_HEAD(&conn->out_streams);
	INIT_LIST_HEAD(&conn->exposures);
	INIT_LIST_HEAD(&conn->to_revoke);
	INIT_LIST_HEAD(&conn->to_move);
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

/* Has @conn pumped at the next flush. */
void rdm_conn_due(struct rdm_conn *conn)
{
	lockdep_assert_held(&conn->port->lock);
	if (conn->open && !conn->err && list_empty(&conn->due_link))
		list_add_tail(&conn->due_link, &conn->port->due);
}

static void forget_unmatched(struct rdm_conn *conn)
{
	struct rdm_in *in;
	u32 id;

	for (id = 0; id < conn->window && conn->in_count; id++) {
		in = conn->slots[id].in;
		if (in && in->state == RDM_IN_EARLY)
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
	list_del_init(&conn->due_link);
	list_del_init(&conn->hungry_link);
	rdm_port_kick(port);
	pr_debug_ratelimited("connection with %pISpc ends: %pe\n", &peer->addr,
			     ERR_PTR(-err));

	if (conn->open) {
		kfi_channel_shutdown(conn->chan);
		port->status.connections--;
		if (!port->stopping)
			rdm_count(port, RDM_LOST_CONNECTIONS);
		forget_unmatched(conn);
	}
	if (peer->conn != conn)
		return;
	peer->conn = NULL;
	port->conn_count--;
	if (!conn->open && conn->outgoing)
		rdm_connect_failed(port, peer, err);
	rdm_peer_kick(port, peer);
}

/* For the result of a channel's call. Some errors bring a callback later. */
void rdm_conn_refused_post(struct rdm_conn *conn, int ret)
{
	if (ret != -EAGAIN && ret != -ENOTCONN)
		rdm_conn_fail(conn, -ret);
}

/* Whether an endpoint or a region has a transfer that waits for @conn. */
bool rdm_conn_touches(const struct rdm_conn *conn, const void *object)
{
	u32 id, ids = conn->in_count || conn->out_count ? conn->window : 0;
	const struct rdm_exposure *exposure;
	const struct rdm_out *out;
	const struct rdm_in *in;

	for (id = 0; id < ids; id++) {
		out = conn->slots[id].out;
		in = conn->slots[id].in;
		if ((out && out->ep == object) ||
		    (in && (in->ep == object || in->region == object)))
			return true;
	}
	list_for_each_entry(exposure, &conn->exposures, link)
		if (exposure->out->ep == object)
			return true;
	list_for_each_entry(in, &conn->peer->in_order, order_link)
		if (in->ep == object)
			return true;
	return false;
}

static void parted(struct kfi_channel_op *op, int err)
{
	struct rdm_conn *conn = container_of(op, struct rdm_conn, parted);

	spin_lock_irq(&conn->port->lock);
	conn->parting = RDM_PARTED;
	spin_unlock_irq(&conn->port->lock);
}

/* To be repeated until it returns true: every answer has then left. */
bool rdm_conn_part(struct rdm_conn *conn)
{
	const struct kfi_channel_send_attr empty = { .op = &conn->parted };
	struct kfi_channel_buf *buf;

	if (!conn->open || !conn->answers_head)
		return true;
	if (conn->parting == RDM_STAYING &&
	    conn->answers_head == conn->answers_tail) {
		conn->parted.done = parted;
		buf = kfi_channel_get_buffer(conn->chan);
		if (!IS_ERR(buf) && !kfi_channel_post(conn->chan, buf, &empty))
			conn->parting = RDM_PARTING;
	}
	return conn->parting == RDM_PARTED;
}

/* Other causes, such as ECANCELED, mean something else to a consumer. */
static int errno_for(int cause)
{
	bool telling = cause == ETIMEDOUT || cause == ENODEV || cause == EPROTO ||
		       cause == ECONNABORTED;

	return telling ? cause : ECONNRESET;
}

static void reap(struct rdm_conn *conn)
{
	struct rdm_port *port = conn->port;
	struct rdm_slot *slot;

	kfi_channel_close(conn->chan);
	rdm_exposures_reset(conn);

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

/* For the port's work, or once that has stopped. */
void rdm_conns_reap(struct rdm_port *port)
{
	struct rdm_conn *conn;

	while ((conn = take_dead(port))) {
		reap(conn);
		cond_resched();
	}
}

static void open_conn(struct rdm_conn *conn)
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
	rdm_conn_due(conn);
}

static void connected(struct kfi_channel *chan, void *context)
{
	struct rdm_conn *conn = context;
	struct rdm_port *port = conn->port;

	spin_lock_irq(&port->lock);
	if (!conn->err)
		open_conn(conn);
	rdm_port_flush(port);
	spin_unlock_irq(&port->lock);
}

static bool message(struct kfi_channel *chan, struct kfi_channel_msg *msg,
		    void *context)
{
	struct rdm_conn *conn = context;
	const char *fault = NULL;

	spin_lock_irq(&conn->port->lock);
	if (likely(!conn->err))
		fault = msg->invalidated ? "revoked a key" :
					   rdm_parse(conn, msg->data, msg->len);
	if (unlikely(fault)) {
		kfi_channel_cut_off(chan, fault);
		rdm_conn_fail(conn, EPROTO);
	}
	spin_unlock_irq(&conn->port->lock);
	return false;
}

static void resume(struct kfi_channel *chan, void *context)
{
	struct rdm_conn *conn = context;

	spin_lock_irq(&conn->port->lock);
	rdm_conn_due(conn);
	spin_unlock_irq(&conn->port->lock);
}

static void batch_end(struct kfi_channel *chan, void *context)
{
	rdm_port_end_batch(((struct rdm_conn *)context)->port);
}

static void ended(struct kfi_channel *chan, int cause, void *context)
{
	struct rdm_conn *conn = context;
	struct rdm_port *port = conn->port;

	spin_lock_irq(&port->lock);
	rdm_conn_fail(conn, -cause);
	rdm_port_flush(port);
	spin_unlock_irq(&port->lock);
}

const struct kfi_channel_ops rdm_channel_ops = {
	.connected = connected,
	.message = message,
	.resume = resume,
	.batch_end = batch_end,
	.ended = ended,
};
