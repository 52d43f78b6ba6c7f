// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Port setup and teardown, and the port's work item. Posts and channel callbacks cannot sleep,
 * so the work connects, destroys failed connections, allocates FRWRs and checks timeouts.
 */
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include "port.h"

/* Mempool reserves, for forward progress when atomic allocations fail. */
#define RESERVED_VECTORS	4
#define RESERVED_REQUESTS	32

/* Call with a lane locked. */
void rdm_port_kick(struct rdm_port *port)
{
	if (!port->stopping)
		mod_delayed_work(rdm_wq, &port->work, 0);
}

/* Aborts the connections that keep an endpoint or an MR from closing. */
void rdm_port_abort_users(struct rdm_port *port, const void *object)
{
	struct rdm_conn *conn, *next;
	struct rdm_lane *lane;

	for (lane = port->lanes; lane < port->lanes_end; lane++) {
		spin_lock_irq(&lane->lock);
		list_for_each_entry_safe(conn, next, &lane->conns, link)
			if (rdm_conn_used_by(conn, object))
				rdm_conn_fail(conn, ECONNABORTED);
		rdm_lane_unlock(lane);
	}
}

static void check_conns(struct rdm_lane *lane)
{
	u32 access_version = rdm_access_version();
	struct rdm_conn *conn, *next;

	spin_lock_irq(&lane->lock);
	list_for_each_entry_safe(conn, next, &lane->conns, link) {
		rdm_ins_expire(conn);
		rdm_access_recheck(conn, access_version);
		rdm_idle_check(conn);
	}
	rdm_lane_unlock(lane);
}

static void rdm_port_tick(struct rdm_port *port)
{
	unsigned long irq_flags;
	struct rdm_lane *lane;
	struct rdm_ep *ep;

	port->next_tick = jiffies + clamp_t(unsigned long, port->timeout / 8, 1, HZ);
	rdm_transport_check(port);

	rdm_port_lock(port, &irq_flags);
	list_for_each_entry(ep, &port->transmitters, tx.port_link)
		rdm_tx_expire(ep);
	rdm_port_unlock(port, irq_flags);
	for (lane = port->lanes; lane < port->lanes_end; lane++)
		check_conns(lane);
}

static void rdm_port_work(struct work_struct *work)
{
	struct rdm_port *port = container_of(work, struct rdm_port, work.work);
	unsigned int noio = memalloc_noio_save();
	struct rdm_lane *lane;
	unsigned long next;

	if (time_after_eq(jiffies, port->next_tick))
		rdm_port_tick(port);
	rdm_conns_reap(port);
	/* If memory is short, transfers take turns with the FRWRs that exist. */
	if (port->transport.listener)
		rdm_frwrs_grow(port);
	next = port->next_tick;
	for (lane = port->lanes; lane < port->lanes_end; lane++)
		next = rdm_connect_pending(lane, next);
	memalloc_noio_restore(noio);

	spin_lock_irq(&port->lock);
	if (!port->stopping)
		queue_delayed_work(rdm_wq, &port->work, max_t(long, next - jiffies, 0));
	spin_unlock_irq(&port->lock);
}

static void init_port(struct rdm_port *port, struct rdm_ep *owner)
{
	spin_lock_init(&port->lock);
	spin_lock_init(&port->peers_lock);
	mutex_init(&port->transport.pools_mutex);
	port->owner = owner;
	rdm_addr_set(&port->addr, &owner->base.local);
	port->rx_ctx_bits = owner->base.av->rx_ctx_bits;
	port->instance = get_random_u64();
	port->timeout = msecs_to_jiffies(owner->timeout_ms);
	port->next_tick = jiffies;
	xa_init(&port->handles);
	INIT_LIST_HEAD(&port->transmitters);
	INIT_DELAYED_WORK(&port->work, rdm_port_work);
}

int rdm_port_open(struct rdm_ep *owner)
{
	struct rdm_domain *domain = to_rdm_domain(owner->base.domain);
	struct rdm_port *port;
	int ret;

	port = kvzalloc(struct_size(port, receivers, owner->rx_contexts), GFP_KERNEL);
	if (!port)
		return -ENOMEM;
	init_port(port, owner);
	port->stopping = true;
	ret = rdm_lanes_init(port);
	if (ret)
		goto err_free;
	ret = mempool_init_kmalloc_pool(&port->vector_pool, RESERVED_VECTORS,
					RDM_IOV_MAX * KFI_SEGMENT_SIZE);
	if (ret)
		goto err_free;
	ret = mempool_init_kmalloc_pool(&port->in_pool, RESERVED_REQUESTS, sizeof(struct rdm_in));
	if (ret)
		goto err_free;
	ret = rdm_transport_open(port);
	if (ret)
		goto err_free;

	mutex_lock(&domain->mutex);
	list_add_tail(&port->domain_link, &domain->ports);
	mutex_unlock(&domain->mutex);

	ret = rdm_av_join(port);
	if (ret)
		goto err_stop;
	owner->port = port;
	return 0;

err_stop:
	rdm_port_stop(port);
err_free:
	rdm_port_free(port);
	return ret;
}

void rdm_port_start(struct rdm_port *port)
{
	port->stopping = false;
	rdm_port_kick(port);
}

static bool drain_conns(struct rdm_port *port)
{
	struct rdm_conn *conn, *next;
	struct rdm_lane *lane;
	bool drained = true;

	for (lane = port->lanes; lane < port->lanes_end; lane++) {
		spin_lock_irq(&lane->lock);
		list_for_each_entry_safe(conn, next, &lane->conns, link)
			drained &= rdm_conn_drain(conn);
		spin_unlock_irq(&lane->lock);
	}
	return drained;
}

/* For a port none of whose endpoints has an operation left. */
void rdm_port_stop(struct rdm_port *port)
{
	struct rdm_domain *domain = to_rdm_domain(port->owner->base.domain);
	unsigned long deadline = rdm_grace_deadline(), irq_flags;

	rdm_port_lock(port, &irq_flags);
	port->stopping = true;
	rdm_port_unlock(port, irq_flags);
	cancel_delayed_work_sync(&port->work);

	/* A message that arrived should not fail at its sender. */
	while (!drain_conns(port) && rdm_grace_step(deadline))
		;
	rdm_transport_close(port, ESHUTDOWN);
	rdm_av_leave(port);
	rdm_handles_free(port);

	mutex_lock(&domain->mutex);
	list_del(&port->domain_link);
	mutex_unlock(&domain->mutex);
}

void rdm_port_free(struct rdm_port *port)
{
	WARN_ON_ONCE(!RB_EMPTY_ROOT(&port->peers));
	mempool_exit(&port->vector_pool);
	mempool_exit(&port->in_pool);
	kvfree(port->lanes);
	kvfree(port);
}
