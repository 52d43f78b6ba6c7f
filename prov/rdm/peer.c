// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Peers, which are known by their address; their hosts; and the handles that name them. */
#include <linux/slab.h>
#include "port.h"

struct rdm_handle {
	struct list_head link;
	struct rdm_peer *peer;
	u32 number;
	struct rcu_head rcu;
};

/* A link-local peer is on the port's own link, so no scope is kept. */
void rdm_addr_set(union rdm_addr *addr, const struct sockaddr_storage *from)
{
	const union rdm_addr *given = (const void *)from;

	memset(addr, 0, sizeof(*addr));
	addr->in.sin_family = from->ss_family;
	addr->in.sin_port = given->in.sin_port;
	if (from->ss_family == AF_INET)
		addr->in.sin_addr = given->in.sin_addr;
	else
		addr->in6.sin6_addr = given->in6.sin6_addr;
}

static int name_cmp(struct rb_node *a, const struct rb_node *b)
{
	return memcmp(&rb_entry(a, struct rdm_name, node)->addr,
		      &rb_entry(b, struct rdm_name, node)->addr,
		      sizeof(union rdm_addr));
}

/* Returns the name in @tree that equals @name, which is added if there is none. */
static struct rdm_name *find_or_add(struct rb_root *tree, struct rdm_name *name)
{
	struct rb_node *known = rb_find_add(&name->node, tree, name_cmp);

	return known ? rb_entry(known, struct rdm_name, node) : name;
}

static void init_peer(struct rdm_peer *peer, struct rdm_host *host, const union rdm_addr *addr)
{
	memcpy(&peer->name.addr, addr, sizeof(*addr));
	memcpy(&host->name.addr, addr, sizeof(*addr));
	host->name.addr.in.sin_port = 0;
	refcount_set(&peer->refs, 1);
	peer->retry_at = jiffies;
	INIT_LIST_HEAD(&peer->handles);
	INIT_LIST_HEAD(&peer->queue);
	INIT_LIST_HEAD(&peer->in_order);
	INIT_LIST_HEAD(&peer->connect_link);
}

/* Returns the peer, new if need be, with a reference; or NULL. May sleep. */
struct rdm_peer *rdm_peer_get(struct rdm_port *port, const union rdm_addr *addr)
{
	struct rdm_peer *peer = NULL, *fresh = kzalloc(sizeof(*fresh), GFP_NOIO);
	struct rdm_host *host = kzalloc(sizeof(*host), GFP_NOIO);

	if (!fresh || !host)
		goto free_unused;
	init_peer(fresh, host, addr);

	spin_lock_irq(&port->peers_lock);
	peer = container_of(find_or_add(&port->peers, &fresh->name), struct rdm_peer, name);
	if (peer == fresh) {
		fresh = NULL;
		peer->host = container_of(find_or_add(&port->hosts, &host->name), struct rdm_host,
					  name);
		if (!peer->host->peers++)
			host = NULL;
	} else {
		rdm_peer_hold(peer);
	}
	spin_unlock_irq(&port->peers_lock);
free_unused:
	kfree(fresh);
	kfree(host);
	return peer;
}

static void free_peer(struct rdm_port *port, struct rdm_peer *peer)
{
	lockdep_assert_held(&port->peers_lock);
	rb_erase(&peer->name.node, &port->peers);
	if (peer->lane)
		peer->lane->peer_count--;
	if (!--peer->host->peers) {
		rb_erase(&peer->host->name.node, &port->hosts);
		kfree(peer->host);
	}
	kfree_rcu(peer, rcu);
}

/* Only the last reference needs the lock, which keeps rdm_peer_get() from finding the peer. */
void rdm_peer_put(struct rdm_port *port, struct rdm_peer *peer)
{
	unsigned long irq_flags;

	if (refcount_dec_not_one(&peer->refs))
		return;
	spin_lock_irqsave(&port->peers_lock, irq_flags);
	if (refcount_dec_and_test(&peer->refs))
		free_peer(port, peer);
	spin_unlock_irqrestore(&port->peers_lock, irq_flags);
}

/* Returns the peer with a reference, or NULL for a handle that names nobody. */
struct rdm_peer *rdm_peer_of(struct rdm_port *port, kfi_addr_t handle)
{
	u64 number = handle & (U64_MAX >> port->rx_ctx_bits);
	struct rdm_peer *peer = NULL;
	struct rdm_handle *found;

	rcu_read_lock();
	found = number <= INT_MAX ? xa_load(&port->handles, number) : NULL;
	if (found && refcount_inc_not_zero(&found->peer->refs))
		peer = found->peer;
	rcu_read_unlock();
	return peer;
}

/* Schedules the peer's connection for its queued transmits, or a connect if it has none. */
void rdm_peer_kick(struct rdm_peer *peer)
{
	lockdep_assert_held(&peer->lane->lock);
	if (list_empty(&peer->queue))
		return;
	if (peer->conn) {
		rdm_conn_schedule(peer->conn);
	} else if (list_empty(&peer->connect_link)) {
		list_add_tail(&rdm_peer_hold(peer)->connect_link, &peer->lane->to_connect);
		rdm_port_kick(peer->lane->port);
	}
}

static void update_source(struct rdm_peer *peer)
{
	struct rdm_handle *oldest = list_first_entry_or_null(&peer->handles, struct rdm_handle,
							     link);

	WRITE_ONCE(peer->source, oldest ? oldest->number + 1 : 0);
}

static void release_connection(struct rdm_peer *peer)
{
	struct rdm_lane *lane = READ_ONCE(peer->lane);

	if (!lane)
		return;
	spin_lock_irq(&lane->lock);
	if (peer->conn) {
		peer->conn->released = true;
		rdm_idle_check(peer->conn);
	}
	rdm_lane_unlock(lane);
}

static void free_handle(struct rdm_port *port, struct rdm_handle *handle)
{
	struct rdm_peer *peer = handle->peer;

	spin_lock_irq(&port->peers_lock);
	list_del(&handle->link);
	update_source(peer);
	spin_unlock_irq(&port->peers_lock);
	if (!READ_ONCE(peer->source))
		release_connection(peer);
	rdm_peer_put(port, peer);
	kfree_rcu(handle, rcu);
}

int rdm_handle_add(struct rdm_port *port, u32 number, const struct sockaddr_storage *addr)
{
	struct rdm_handle *handle = kmalloc(sizeof(*handle), GFP_KERNEL);
	union rdm_addr name;
	int ret;

	if (!handle)
		return -ENOMEM;
	rdm_addr_set(&name, addr);
	handle->number = number;
	handle->peer = rdm_peer_get(port, &name);
	if (!handle->peer) {
		kfree(handle);
		return -ENOMEM;
	}
	spin_lock_irq(&port->peers_lock);
	list_add_tail(&handle->link, &handle->peer->handles);
	update_source(handle->peer);
	spin_unlock_irq(&port->peers_lock);

	ret = xa_insert(&port->handles, number, handle, GFP_KERNEL);
	if (ret)
		free_handle(port, handle);
	return ret;
}

/* The peer's operations go on without it. After its last handle, its connection closes. */
void rdm_handle_remove(struct rdm_port *port, u32 number)
{
	struct rdm_handle *handle = xa_erase(&port->handles, number);

	if (handle)
		free_handle(port, handle);
}

void rdm_handles_free(struct rdm_port *port)
{
	struct rdm_handle *handle;
	unsigned long number;

	xa_for_each(&port->handles, number, handle)
		rdm_handle_remove(port, number);
	xa_destroy(&port->handles);
}
