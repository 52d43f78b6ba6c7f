// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * No late write: a write that its host has failed, or lost in a crash, must not
 * land on top of a later one. Within a session the host's fence sees to that.
 * Between sessions the target does, in two ways.
 *
 * A write waits for earlier ones of other sessions that it overlaps, since the
 * backing device may finish them in any order. An interval tree tracks them.
 *
 * A write may also be delayed in the network, and arrive after the later one. A
 * host closes a connection before it fails a request on it. So if another session
 * has written since the host was last known to have the connection open, the write
 * waits for a ping. A host that has given up never answers, and it is dropped.
 *
 * Both take the export's lock. While one session alone writes, its connections hold
 * leases instead and track nothing. Another session's write recalls them, and waits
 * until the writes made under them have completed.
 */
#include <linux/interval_tree_generic.h>
#include "target.h"

/* Writes in a row that earn a session its leases again. */
#define LEASE_AFTER	256

static u64 first_sector(const struct kblk_io *io)
{
	return le64_to_cpu(io->command.sector);
}

static u64 last_sector(const struct kblk_io *io)
{
	return first_sector(io) + (le32_to_cpu(io->command.length) >> SECTOR_SHIFT) - 1;
}

INTERVAL_TREE_DEFINE(struct kblk_io, order.node, u64, order.subtree_last, first_sector,
		     last_sector, static, range_tree)

static struct kblk_io *next_conflict(struct kblk_io *io, struct kblk_io *after)
{
	struct rb_root_cached *ranges = &io->conn->export->order.ranges;
	u64 first = first_sector(io), last = last_sector(io);
	struct kblk_io *other = after ? range_tree_iter_next(after, first, last) :
					range_tree_iter_first(ranges, first, last);

	while (other && other->conn->peer.session == io->conn->peer.session)
		other = range_tree_iter_next(other, first, last);
	return other;
}

void kblk_order_init(struct kblk_order *order)
{
	spin_lock_init(&order->lock);
	order->ranges = RB_ROOT_CACHED;
	INIT_LIST_HEAD(&order->writes);
	INIT_LIST_HEAD(&order->leases);
}

static void kblk_ping_done(struct kfi_channel_op *op, int err)
{
	struct kblk_conn *conn = container_of(op, struct kblk_conn, writer.ping);

	if (err)
		return;
	WRITE_ONCE(conn->writer.echoed, true);
	kblk_conn_wake(conn);
}

/* Before the connection is accepted, so all its commands are sent later. */
void kblk_order_join(struct kblk_conn *conn)
{
	struct kblk_order *order = &conn->export->order;
	struct kblk_writer *writer = &conn->writer;

	INIT_LIST_HEAD(&writer->waiting);
	writer->ping.done = kblk_ping_done;
	spin_lock(&order->lock);
	writer->confirmed = order->count;
	spin_unlock(&order->lock);
}

static void return_lease(struct kblk_conn *conn)
{
	struct kblk_order *order = &conn->export->order;
	struct kblk_writer *writer = &conn->writer;
	struct kblk_io *io;

	spin_lock(&order->lock);
	if (!writer->recalled)
		list_del(&writer->lease_link);
	else if (!--order->recalled)
		list_for_each_entry(io, &order->writes, order.link)
			kblk_conn_wake(io->conn);
	WRITE_ONCE(writer->recalled, false);
	spin_unlock(&order->lock);
	writer->leased = false;
}

/* For a connection that has no command left. */
void kblk_order_leave(struct kblk_conn *conn)
{
	if (conn->writer.leased)
		return_lease(conn);
}

static void hand_over(struct kblk_order *order, __le64 session)
{
	struct kblk_conn *holder;

	lockdep_assert_held(&order->lock);
	list_for_each_entry(holder, &order->leases, writer.lease_link) {
		WRITE_ONCE(holder->writer.recalled, true);
		order->recalled++;
		kblk_conn_wake(holder);
	}
	INIT_LIST_HEAD(&order->leases);
	order->writer = session;
	/* This number stands for the writes under leases, which have none. */
	if (order->count)
		order->handover = ++order->count;
}

static bool may_lease(struct kblk_order *order, const struct kblk_writer *writer)
{
	const struct kblk_io *oldest = list_first_entry_or_null(&order->writes, struct kblk_io,
								order.link);

	if (order->handover && order->count - order->handover < LEASE_AFTER)
		return false;
	return !order->recalled && writer->confirmed >= order->handover &&
	       (!oldest || oldest->order.number > order->handover);
}

static void track_write(struct kblk_order *order, struct kblk_io *io)
{
	struct kblk_io *other = NULL;

	io->order.state = KBLK_TRACKED;
	io->order.number = order->count;
	io->order.handover = order->handover;
	io->order.blockers = 0;
	while ((other = next_conflict(io, other)))
		io->order.blockers++;
	range_tree_insert(io, &order->ranges);
	list_add_tail(&io->order.link, &order->writes);
}

/* Returns whether the write may go to the device now. If not, the order keeps it. */
bool kblk_order_begin(struct kblk_io *io)
{
	struct kblk_conn *conn = io->conn;
	struct kblk_order *order = &conn->export->order;
	struct kblk_writer *writer = &conn->writer;
	bool leased = writer->leased && !READ_ONCE(writer->recalled);

	if (unlikely(!leased)) {
		spin_lock(&order->lock);
		if (order->writer != conn->peer.session)
			hand_over(order, conn->peer.session);
		order->count++;
		leased = may_lease(order, writer);
		if (leased) {
			writer->leased = true;
			list_add(&writer->lease_link, &order->leases);
		} else {
			track_write(order, io);
		}
		spin_unlock(&order->lock);
	}
	if (likely(leased)) {
		io->order.state = KBLK_LEASED;
		writer->leased_writes++;
	} else {
		list_add_tail(&io->link, &writer->waiting);
	}
	return leased;
}

static void untrack_write(struct kblk_io *io)
{
	struct kblk_order *order = &io->conn->export->order;
	struct kblk_io *other = NULL;

	spin_lock(&order->lock);
	range_tree_remove(io, &order->ranges);
	list_del(&io->order.link);
	while ((other = next_conflict(io, other)))
		if (other->order.number > io->order.number && !--other->order.blockers)
			kblk_conn_wake(other->conn);
	spin_unlock(&order->lock);
}

/* The device has finished the command, or will never get it. */
void kblk_order_complete(struct kblk_io *io)
{
	if (io->order.state == KBLK_LEASED)
		io->conn->writer.leased_writes--;
	else if (unlikely(io->order.state == KBLK_TRACKED))
		untrack_write(io);
	io->order.state = KBLK_UNORDERED;
}

static void release_waiting(struct kblk_conn *conn)
{
	struct kblk_order *order = &conn->export->order;
	struct kblk_writer *writer = &conn->writer;
	struct kblk_io *io, *next;
	bool ping = false;

	if (READ_ONCE(writer->echoed)) {
		WRITE_ONCE(writer->echoed, false);
		writer->confirmed = writer->ping_count;
		WRITE_ONCE(writer->ping_count, 0);
	}
	spin_lock(&order->lock);
	list_for_each_entry_safe(io, next, &writer->waiting, link) {
		if (writer->confirmed < io->order.handover)
			ping = !writer->ping_count;
		else if (!io->order.blockers && !order->recalled)
			list_move_tail(&io->link, &conn->to_submit);
	}
	if (ping)
		WRITE_ONCE(writer->ping_count, order->count);
	spin_unlock(&order->lock);
	/* It fails only on a connection that is disconnecting. */
	if (ping)
		kfi_channel_ping(conn->chan, &writer->ping);
}

/* Returns a lease that was recalled, and releases the writes that are no longer blocked. */
void kblk_order_advance(struct kblk_conn *conn)
{
	struct kblk_writer *writer = &conn->writer;

	if (unlikely(READ_ONCE(writer->recalled)) && !writer->leased_writes)
		return_lease(conn);
	if (unlikely(!list_empty(&writer->waiting)))
		release_waiting(conn);
}
