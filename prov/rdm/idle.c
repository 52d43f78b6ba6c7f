// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The limit on connections, and the closing of idle ones.
 *
 * To disconnect unasked could fail a request that is on its way. So a side without requests
 * sends RDM_CLOSE, and begins none until it is answered. If the peer has none either, it
 * disconnects, and nothing is in flight in either direction. If it has, it sends RDM_KEEP.
 * Transmits that come meanwhile wait in their peer's queue, for this connection or the next.
 */
#include "port.h"

/* Bounds a search with interrupts off. Busy connections are seldom the least recently used. */
#define MAX_SEARCH 256

/*
 * An address that connects may hold three times the room that stays free, so it never takes
 * the last from another.
 */
static bool has_room(const struct rdm_port *port, const struct rdm_peer *peer, bool incoming)
{
	u32 free = port->owner->max_peers - port->conn_count;

	return free && (!incoming || peer->host->conns <= 3 * (free - 1));
}

/* Counts a connection to @peer, if the limit allows it. */
bool rdm_room_take(struct rdm_peer *peer, bool incoming)
{
	struct rdm_port *port = peer->lane->port;
	bool allowed;

	lockdep_assert_held(&peer->lane->lock);
	spin_lock(&port->peers_lock);
	allowed = has_room(port, peer, incoming);
	if (allowed) {
		port->conn_count++;
		peer->host->conns++;
	}
	spin_unlock(&port->peers_lock);
	return allowed;
}

void rdm_room_return(struct rdm_peer *peer)
{
	struct rdm_port *port = peer->lane->port;

	lockdep_assert_held(&peer->lane->lock);
	spin_lock(&port->peers_lock);
	port->conn_count--;
	peer->host->conns--;
	spin_unlock(&port->peers_lock);
}

static void set_close_state(struct rdm_conn *conn, enum rdm_close_state state)
{
	conn->lane->closing += (state != RDM_IN_USE) - (conn->close_state != RDM_IN_USE);
	conn->close_state = state;
}

/* For a connection that fails or closes. Returns whether both sides had agreed on that. */
bool rdm_idle_forget(struct rdm_conn *conn)
{
	bool asked = conn->close_state >= RDM_CLOSE_SENT;

	set_close_state(conn, RDM_IN_USE);
	list_del_init(&conn->use_link);
	return asked && conn->err != ETIMEDOUT && conn->err != EPROTO;
}

/* For a connection that has opened, or has been kept. */
void rdm_idle_watch(struct rdm_conn *conn)
{
	set_close_state(conn, RDM_IN_USE);
	conn->used_at = jiffies;
	if (conn->can_close && conn == conn->peer->conn)
		list_move_tail(&conn->use_link, &conn->lane->by_use);
}

static bool is_idle(const struct rdm_conn *conn)
{
	return !conn->in_count && !conn->peer->in_flight && list_empty(&conn->peer->queue);
}

static void ask_to_close(struct rdm_conn *conn)
{
	set_close_state(conn, RDM_CLOSE_QUEUED);
	conn->used_at = jiffies;
	list_del_init(&conn->use_link);
	rdm_conn_schedule(conn);
}

/*
 * One that was used of late goes only for a peer that is @waiting, lest peers that all fit
 * close each other in turn. If there is room, but not for that address, it gives up its own.
 */
static bool may_go(const struct rdm_conn *conn, const struct rdm_peer *waiting)
{
	const struct rdm_port *port = conn->port;

	if (!is_idle(conn))
		return false;
	if (jiffies - conn->used_at > port->timeout)
		return true;
	return waiting &&
	       (port->conn_count == port->owner->max_peers || conn->peer->host == waiting->host);
}

static struct rdm_conn *first_to_go(struct rdm_lane *lane, const struct rdm_peer *waiting)
{
	struct rdm_conn *conn;
	u32 searched = 0;

	list_for_each_entry(conn, &lane->by_use, use_link) {
		if (may_go(conn, waiting))
			return conn;
		if (++searched == MAX_SEARCH)
			break;
	}
	return NULL;
}

/* A peer that was refused tries again and again, so only a few close at a time. */
static void close_longest_idle(struct rdm_port *port, const struct rdm_peer *waiting)
{
	struct rdm_conn *conn, *oldest = NULL;
	struct rdm_lane *lane;
	u32 closing = 0;

	lockdep_assert_held(&port->lock);
	for (lane = port->lanes; lane < port->lanes_end; lane++) {
		closing += lane->closing;
		conn = first_to_go(lane, waiting);
		if (conn && (!oldest || time_before(conn->used_at, oldest->used_at)))
			oldest = conn;
	}
	if (oldest && closing <= port->owner->max_peers / 16)
		ask_to_close(oldest);
}

/* After rdm_room_take() with the same arguments, and with no lane locked. */
void rdm_room_make(struct rdm_peer *peer, bool incoming)
{
	struct rdm_port *port = peer->lane->port;
	size_t limit = port->owner->max_peers;
	unsigned long irq_flags;

	rdm_port_lock(port, &irq_flags);
	if (!peer->conn && !has_room(port, peer, incoming))
		close_longest_idle(port, peer);
	else if (peer->conn && port->conn_count > limit - limit / 16)
		close_longest_idle(port, NULL);
	rdm_port_unlock(port, irq_flags);
}

static bool is_unwanted(const struct rdm_conn *conn)
{
	size_t timeout_ms = conn->port->owner->idle_timeout_ms;

	return (conn->released && !READ_ONCE(conn->peer->source)) ||
	       (timeout_ms && jiffies - conn->used_at > msecs_to_jiffies(timeout_ms));
}

/* Closes @conn if it is idle and unwanted, and fails it if the peer has ignored that. */
void rdm_idle_check(struct rdm_conn *conn)
{
	lockdep_assert_held(&conn->lane->lock);
	if (conn->close_state != RDM_IN_USE) {
		if (time_after(jiffies, conn->used_at + conn->port->timeout / 2))
			rdm_conn_fail(conn, ETIMEDOUT);
	} else if (!list_empty(&conn->use_link) && is_unwanted(conn) && is_idle(conn)) {
		ask_to_close(conn);
	}
}

/* The peer has sent RDM_CLOSE. If this side has too, it has begun nothing since. */
void rdm_close_asked(struct rdm_conn *conn)
{
	if (conn->close_state != RDM_IN_USE || is_idle(conn)) {
		set_close_state(conn, RDM_CLOSE_AGREED);
		rdm_conn_fail(conn, ESHUTDOWN);
	} else {
		conn->keep = true;
		rdm_conn_schedule(conn);
	}
}

/* The peer has sent RDM_KEEP. Returns false if it was not asked. */
bool rdm_close_declined(struct rdm_conn *conn)
{
	if (conn->close_state != RDM_CLOSE_SENT)
		return false;
	rdm_idle_watch(conn);
	rdm_conn_schedule(conn);
	return true;
}
