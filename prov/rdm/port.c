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

/* Posts the work of scheduled connections. CQ handlers run later, on a worker. */
void rdm_port_flush(struct rdm_port *port)
{
	struct rdm_conn *conn;
	struct rdm_ep *ep;

	lockdep_assert_held(&port->lock);
	while (!list_empty(&port->scheduled)) {
		conn = list_first_entry(&port->scheduled, struct rdm_conn, sched_link);
		list_del_init(&conn->sched_link);
		rdm_conn_post(conn);
	}
	while (!list_empty(&port->to_notify)) {
		ep = list_first_entry(&port->to_notify, struct rdm_ep, notify_link);
		list_del_init(&ep->notify_link);
		kfi_ep_notify_later(&ep->base);
	}
}

/* Handlers run first, so that what they send carries the answers along. */
void rdm_port_end_batch(struct rdm_port *port)
{
	struct rdm_ep *ep;

	spin_lock(&port->notify_lock);
	spin_lock_irq(&port->lock);
	while (!list_empty(&port->to_notify)) {
		ep = list_first_entry(&port->to_notify, struct rdm_ep, notify_link);
		list_del_init(&ep->notify_link);
		spin_unlock_irq(&port->lock);
		kfi_ep_notify(&ep->base);
		spin_lock_irq(&port->lock);
	}
	rdm_port_flush(port);
	spin_unlock_irq(&port->lock);
	spin_unlock(&port->notify_lock);
}

void rdm_port_kick(struct rdm_port *port)
{
	lockdep_assert_held(&port->lock);
	if (!port->stopping)
		mod_delayed_work(rdm_wq, &port->work, 0);
}

/* Aborts the connections that keep an endpoint or an MR from closing. */
void rdm_port_abort_users(struct rdm_port *port, const void *object)
{
	struct rdm_conn *conn, *next;

	spin_lock_irq(&port->lock);
	list_for_each_entry_safe(conn, next, &port->conns, link)
		if (rdm_conn_used_by(conn, object))
			rdm_conn_fail(conn, ECONNABORTED);
	rdm_port_flush(port);
	spin_unlock_irq(&port->lock);
}

static void rdm_port_tick(struct rdm_port *port)
{
	struct rdm_conn *conn, *next;
	struct rdm_ep *ep;

	port->next_tick = jiffies + clamp_t(unsigned long, port->timeout / 8, 1, HZ);
	rdm_transport_check(port);

	spin_lock_irq(&port->lock);
	list_for_each_entry(ep, &port->transmitters, tx.port_link)
		rdm_tx_expire(ep);
	list_for_each_entry_safe(conn, next, &port->conns, link) {
		rdm_ins_expire(conn);
		rdm_access_recheck(conn);
	}
	rdm_port_flush(port);
	spin_unlock_irq(&port->lock);
}

static void rdm_port_work(struct work_struct *work)
{
	struct rdm_port *port = container_of(work, struct rdm_port, work.work);
	unsigned int noio = memalloc_noio_save();
	unsigned long next;

	if (time_after_eq(jiffies, port->next_tick))
		rdm_port_tick(port);
	rdm_conns_reap(port);
	/* If memory is short, transfers take turns with the FRWRs that exist. */
	if (port->transport.listener)
		rdm_frwrs_grow(port);
	next = rdm_connect_pending(port, port->next_tick);
	memalloc_noio_restore(noio);

	spin_lock_irq(&port->lock);
	if (!port->stopping)
		queue_delayed_work(rdm_wq, &port->work, max_t(long, next - jiffies, 0));
	spin_unlock_irq(&port->lock);
}

static void init_port(struct rdm_port *port, struct rdm_ep *owner)
{
	spin_lock_init(&port->lock);
	spin_lock_init(&port->notify_lock);
	port->owner = owner;
	rdm_addr_set(&port->addr, &owner->base.local);
	port->rx_ctx_bits = owner->base.av->rx_ctx_bits;
	port->instance = get_random_u64();
	port->timeout = msecs_to_jiffies(owner->timeout_ms);
	port->next_tick = jiffies;
	xa_init(&port->handles);
	INIT_LIST_HEAD(&port->transport.free_frwrs);
	INIT_LIST_HEAD(&port->transport.frwr_waiters);
	INIT_LIST_HEAD(&port->to_connect);
	INIT_LIST_HEAD(&port->conns);
	INIT_LIST_HEAD(&port->dead_conns);
	INIT_LIST_HEAD(&port->scheduled);
	INIT_LIST_HEAD(&port->to_notify);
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
	bool drained = true;

	spin_lock_irq(&port->lock);
	list_for_each_entry_safe(conn, next, &port->conns, link)
		drained &= rdm_conn_drain(conn);
	spin_unlock_irq(&port->lock);
	return drained;
}

/* For a port none of whose endpoints has an operation left. */
void rdm_port_stop(struct rdm_port *port)
{
	struct rdm_domain *domain = to_rdm_domain(port->owner->base.domain);
	unsigned long deadline = rdm_grace_deadline();

	spin_lock_irq(&port->lock);
	port->stopping = true;
	spin_unlock_irq(&port->lock);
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
	kvfree(port);
}
