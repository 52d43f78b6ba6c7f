// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Lanes, which let a scalable endpoint use several CPUs.
 *
 * A lane has a share of the port's peers, and buffer pools whose completions are handled on
 * the CPU of its context. A peer gets the lane of the context that it first talks to, so
 * contexts that talk to different peers share no lock. Any context can still reach any peer,
 * over that peer's one connection, by taking its lane's lock.
 */
#include <linux/slab.h>
#include "port.h"

/* A lane that has this many peers more than the emptiest gets no more. */
#define LANE_SLACK 16

static void init_lane(struct rdm_port *port, struct rdm_lane *lane)
{
	spin_lock_init(&lane->lock);
	spin_lock_init(&lane->notify_lock);
	lane->port = port;
	lane->index = lane - port->lanes;
	lane->cpu = -1;
	INIT_LIST_HEAD(&lane->to_connect);
	INIT_LIST_HEAD(&lane->conns);
	INIT_LIST_HEAD(&lane->dead_conns);
	INIT_LIST_HEAD(&lane->by_use);
	INIT_LIST_HEAD(&lane->scheduled);
	INIT_LIST_HEAD(&lane->to_notify);
	INIT_LIST_HEAD(&lane->pools);
	INIT_LIST_HEAD(&lane->free_frwrs);
	INIT_LIST_HEAD(&lane->frwr_waiters);
}

int rdm_lanes_init(struct rdm_port *port)
{
	u32 contexts = max(port->owner->tx_contexts, port->owner->rx_contexts);
	u32 count = min3(contexts, num_online_cpus(), RDM_MAX_LANES);
	struct rdm_lane *lane;

	port->lanes = kvcalloc(count, sizeof(*port->lanes), GFP_KERNEL);
	if (!port->lanes)
		return -ENOMEM;
	port->lanes_end = port->lanes + count;
	for (lane = port->lanes; lane < port->lanes_end; lane++)
		init_lane(port, lane);
	return 0;
}

/* Takes every lane, for what may concern any peer. Not for the common case of a post. */
void rdm_port_lock(struct rdm_port *port, unsigned long *irq_flags)
	__acquires(&port->lock)
{
	struct rdm_lane *lane;

	spin_lock_irqsave(&port->lock, *irq_flags);
	for (lane = port->lanes; lane < port->lanes_end; lane++) {
		spin_lock_nest_lock(&lane->lock, &port->lock);
		/* Sparse cannot count locks in a loop. */
		__release(&lane->lock);
	}
}

/* Flushes the lanes too. */
void rdm_port_unlock(struct rdm_port *port, unsigned long irq_flags)
	__releases(&port->lock)
{
	struct rdm_lane *lane;

	for (lane = port->lanes; lane < port->lanes_end; lane++) {
		__acquire(&lane->lock);
		rdm_lane_flush(lane);
		spin_unlock(&lane->lock);
	}
	spin_unlock_irqrestore(&port->lock, irq_flags);
}

/* For a context, or an endpoint without any, that is being enabled. */
void rdm_lane_add_context(struct rdm_ep *ep)
{
	struct rdm_lane *lane = rdm_lane_of_context(ep->port, ep->base.index);

	spin_lock_irq(&ep->port->peers_lock);
	lane->has_context = true;
	if (lane->cpu < 0)
		WRITE_ONCE(lane->cpu, kfi_ep_cpu(&ep->base));
	spin_unlock_irq(&ep->port->peers_lock);
}

/* kfilnd greets every peer at context 0, whose lane must not get them all. */
static struct rdm_lane *choose_lane(struct rdm_port *port, u32 context)
{
	struct rdm_lane *wanted = rdm_lane_of_context(port, context), *emptiest = NULL, *lane;

	for (lane = port->lanes; lane < port->lanes_end; lane++)
		if (lane->has_context && (!emptiest || lane->peer_count < emptiest->peer_count))
			emptiest = lane;
	if (!emptiest ||
	    (wanted->has_context && wanted->peer_count < emptiest->peer_count + LANE_SLACK))
		return wanted;
	return emptiest;
}

/* Returns @peer's lane. If it has none yet, @context is the first to talk to it. */
struct rdm_lane *rdm_lane_assign(struct rdm_port *port, struct rdm_peer *peer, u32 context)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&port->peers_lock, irq_flags);
	if (!peer->lane) {
		WRITE_ONCE(peer->lane, choose_lane(port, context));
		peer->lane->peer_count++;
	}
	spin_unlock_irqrestore(&port->peers_lock, irq_flags);
	return peer->lane;
}

static void queue_notice(struct rdm_lane *lane, struct rdm_ep *ep)
{
	struct rdm_notice *notice = &ep->notices[lane->index];

	lockdep_assert_held(&lane->lock);
	if (list_empty(&notice->link))
		list_add_tail(&notice->link, &lane->to_notify);
}

static struct rdm_ep *take_notice(struct rdm_lane *lane)
{
	struct rdm_notice *notice = list_first_entry_or_null(&lane->to_notify, struct rdm_notice,
							     link);

	if (!notice)
		return NULL;
	list_del_init(&notice->link);
	return notice->ep;
}

void rdm_complete(struct rdm_lane *lane, struct rdm_ep *ep, const struct kfi_pending *op,
		  const struct kfi_result *result)
{
	kfi_ep_complete(&ep->base, op, result);
	queue_notice(lane, ep);
}

void rdm_complete_release(struct rdm_lane *lane, struct rdm_ep *ep, const struct kfi_pending *op)
{
	kfi_ep_release_buffer(&ep->base, op);
	queue_notice(lane, ep);
}

/* Posts the work of scheduled connections. CQ handlers run later, on a worker. */
void rdm_lane_flush(struct rdm_lane *lane)
{
	struct rdm_conn *conn;
	struct rdm_ep *ep;

	lockdep_assert_held(&lane->lock);
	while (!list_empty(&lane->scheduled)) {
		conn = list_first_entry(&lane->scheduled, struct rdm_conn, sched_link);
		list_del_init(&conn->sched_link);
		rdm_conn_post(conn);
	}
	while ((ep = take_notice(lane)))
		kfi_ep_notify_later(&ep->base);
}

/* Flushes the lane, and undoes spin_lock_irq(). */
void rdm_lane_unlock(struct rdm_lane *lane)
	__releases(&lane->lock)
{
	rdm_lane_flush(lane);
	spin_unlock_irq(&lane->lock);
}

/* Handlers run first, so that what they send carries the answers along. */
void rdm_lane_end_batch(struct rdm_lane *lane)
{
	struct rdm_ep *ep;

	spin_lock(&lane->notify_lock);
	spin_lock_irq(&lane->lock);
	while ((ep = take_notice(lane))) {
		spin_unlock_irq(&lane->lock);
		kfi_ep_notify(&ep->base);
		spin_lock_irq(&lane->lock);
	}
	rdm_lane_unlock(lane);
	spin_unlock(&lane->notify_lock);
}

/* For an endpoint that completes nothing more. Waits for the lanes that are notifying it. */
void rdm_lanes_forget(struct rdm_ep *ep)
{
	struct rdm_lane *lane;

	for (lane = ep->port->lanes; lane < ep->port->lanes_end; lane++) {
		spin_lock_bh(&lane->notify_lock);
		spin_lock_irq(&lane->lock);
		list_del_init(&ep->notices[lane->index].link);
		spin_unlock_irq(&lane->lock);
		spin_unlock_bh(&lane->notify_lock);
	}
}
