// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A port's life, and its work: all that sleeps, and all that is timed. */
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include "port.h"

/* What keeps operations going when atomic allocations fail. */
#define RESERVED_VECTORS	4
#define RESERVED_REQUESTS	32

/* Sends what is due. Handlers of new entries run later, on a worker. */
void rdm_port_flush(struct rdm_port *port)
{
	struct rdm_conn *conn;
	struct rdm_ep *ep;

	lockdep_assert_held(&port->lock);
	while (!list_empty(&port->due)) {
		conn = list_first_entry(&port->due, struct rdm_conn, due_link);
		list_del_init(&conn->due_link);
		rdm_pump(conn);
	}
	while (!list_empty(&port->news)) {
		ep = list_first_entry(&port->news, struct rdm_ep, news_link);
		list_del_init(&ep->news_link);
		kfi_ep_notify_later(&ep->base);
	}
}

/* Handlers run first, so that what they send carries the answers along. */
void rdm_port_end_batch(struct rdm_port *port)
{
	struct rdm_ep *ep;

	spin_lock(&port->notifying);
	spin_lock_irq(&port->lock);
	while (!list_empty(&port->news)) {
		ep = list_first_entry(&port->news, struct rdm_ep, news_link);
		list_del_init(&ep->news_link);
		spin_unlock_irq(&port->lock);
		kfi_ep_notify(&ep->base);
		spin_lock_irq(&port->lock);
	}
	rdm_port_flush(port);
	spin_unlock_irq(&port->lock);
	spin_unlock(&port->notifying);
}

void rdm_port_kick(struct rdm_port *port)
{
	lockdep_assert_held(&port->lock);
	if (!port->stopping)
		mod_delayed_work(rdm_wq, &port->work, 0);
}

/* Ends the connections that keep an endpoint or a region from closing. */
void rdm_port_cut(struct rdm_port *port, const void *object)
{
	struct rdm_conn *conn, *next;

	spin_lock_irq(&port->lock);
	list_for_each_entry_safe(conn, next, &port->conns, link)
		if (rdm_conn_touches(conn, object))
			rdm_conn_fail(conn, ECONNABORTED);
	rdm_port_flush(port);
	spin_unlock_irq(&port->lock);
}

static void tick(struct rdm_port *port)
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
		rdm_connect_recheck(conn);
	}
	rdm_port_flush(port);
	spin_unlock_irq(&port->lock);
}

static void port_work(struct work_struct *work)
{
	struct rdm_port *port = container_of(work, struct rdm_port, work.work);
	unsigned int noio = memalloc_noio_save();
	unsigned long next;

	if (time_after_eq(jiffies, port->next_tick))
		tick(port);
	rdm_conns_reap(port);
	/* If memory is short, transfers take turns with what there is. */
	if (port->transport.listener)
		rdm_exposures_supply(port);
	next = rdm_connect_wanted(port, port->next_tick);
	memalloc_noio_restore(noio);

	spin_lock_irq(&port->lock);
	if (!port->stopping)
		queue_delayed_work(rdm_wq, &port->work,
				   max_t(long, next - jiffies, 0));
	spin_unlock_irq(&port->lock);
}

static void init_port(struct rdm_port *port, struct rdm_ep *owner)
{
	spin_lock_init(&port->lock);
	spin_lock_init(&port->notifying);
	port->owner = owner;
	rdm_addr_set(&port->addr, &owner->base.local);
	port->rx_ctx_bits = owner->base.av->rx_ctx_bits;
	port->instance = get_random_u64();
	port->timeout = msecs_to_jiffies(owner->timeout_ms);
	port->next_tick = jiffies;
	xa_init(&port->handles);
	INIT_LIST_HEAD(&port->transport.idle_exposures);
	INIT_LIST_HEAD(&port->transport.hungry);
	INIT_LIST_HEAD(&port->wanted);
	INIT_LIST_HEAD(&port->conns);
	INIT_LIST_HEAD(&port->dead_conns);
	INIT_LIST_HEAD(&port->due);
	INIT_LIST_HEAD(&port->news);
	INIT_LIST_HEAD(&port->transmitters);
	INIT_DELAYED_WORK(&port->work, port_work);
}

int rdm_port_open(struct rdm_ep *owner)
{
	struct rdm_domain *domain = to_rdm_domain(owner->base.domain);
	struct rdm_port *port;
	int ret;

	port = kvzalloc(struct_size(port, receivers, owner->rx_contexts),
			GFP_KERNEL);
	if (!port)
		return -ENOMEM;
	init_port(port, owner);
	port->stopping = true;
	ret = mempool_init_kmalloc_pool(&port->vector_pool, RESERVED_VECTORS,
					RDM_IOV_MAX * KFI_SEGMENT_SIZE) ?:
	      mempool_init_kmalloc_pool(&port->in_pool, RESERVED_REQUESTS,
					sizeof(struct rdm_in)) ?:
	      rdm_transport_open(port);
	if (ret) {
		rdm_port_free(port);
		return ret;
	}

	mutex_lock(&domain->mutex);
	list_add_tail(&port->domain_link, &domain->ports);
	mutex_unlock(&domain->mutex);

	ret = rdm_av_join(port);
	if (ret) {
		rdm_port_stop(port);
		rdm_port_free(port);
		return ret;
	}
	owner->port = port;
	return 0;
}

void rdm_port_start(struct rdm_port *port)
{
	port->stopping = false;
	rdm_port_kick(port);
}

static bool has_parted(struct rdm_port *port)
{
	struct rdm_conn *conn, *next;
	bool parted = true;

	spin_lock_irq(&port->lock);
	list_for_each_entry_safe(conn, next, &port->conns, link)
		parted &= rdm_conn_part(conn);
	spin_unlock_irq(&port->lock);
	return parted;
}

/* For a port none of whose endpoints has an operation left. */
void rdm_port_stop(struct rdm_port *port)
{
	struct rdm_domain *domain = to_rdm_domain(port->owner->base.domain);
	unsigned long grace_end = rdm_grace_end();

	spin_lock_irq(&port->lock);
	port->stopping = true;
	spin_unlock_irq(&port->lock);
	cancel_delayed_work_sync(&port->work);

	/* A message that arrived should not fail at its sender. */
	while (!has_parted(port) && rdm_grace_step(grace_end))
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
