// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Peers, which are known by their address, and the handles that name them. */
#include <linux/slab.h>
#include "port.h"

struct rdm_handle {
	struct list_head link;
	struct rdm_peer *peer;
	u32 number;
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

static int peer_cmp(struct rb_node *a, const struct rb_node *b)
{
	return memcmp(&rb_entry(a, struct rdm_peer, node)->addr,
		      &rb_entry(b, struct rdm_peer, node)->addr,
		      sizeof(union rdm_addr));
}

/* Returns the peer, new if need be, with a reference; or NULL. May sleep. */
struct rdm_peer *rdm_peer_get(struct rdm_port *port, const union rdm_addr *addr)
{
	struct rdm_peer *peer, *fresh = kzalloc(sizeof(*fresh), GFP_NOIO);
	struct rb_node *known;

	if (!fresh)
		return NULL;
	memcpy(&fresh->addr, addr, sizeof(*addr));
	fresh->retry_at = jiffies;
	INIT_LIST_HEAD(&fresh->handles);
	INIT_LIST_HEAD(&fresh->queue);
	INIT_LIST_HEAD(&fresh->in_order);
	INIT_LIST_HEAD(&fresh->connect_link);

	spin_lock_irq(&port->lock);
	known = rb_find_add(&fresh->node, &port->peers, peer_cmp);
	peer = known ? rb_entry(known, struct rdm_peer, node) : fresh;
	peer->refs++;
	spin_unlock_irq(&port->lock);
	if (known)
		kfree(fresh);
	return peer;
}

void rdm_peer_put(struct rdm_port *port, struct rdm_peer *peer)
{
	lockdep_assert_held(&port->lock);
	if (--peer->refs)
		return;
	rb_erase(&peer->node, &port->peers);
	list_del(&peer->connect_link);
	kfree(peer);
}

/* Takes no reference. Returns NULL for a handle that names nobody. */
struct rdm_peer *rdm_peer_of(struct rdm_port *port, kfi_addr_t handle)
{
	u64 number = handle & (U64_MAX >> port->rx_ctx_bits);
	struct rdm_handle *found;

	lockdep_assert_held(&port->lock);
	found = number <= INT_MAX ? xa_load(&port->handles, number) : NULL;
	return found ? found->peer : NULL;
}

/* As &kfi_datagram_result.source: of several handles, the oldest. */
u32 rdm_peer_source(const struct rdm_peer *peer)
{
	if (list_empty(&peer->handles))
		return 0;
	return list_first_entry(&peer->handles, struct rdm_handle, link)->number + 1;
}

/* Schedules the peer's connection for its queued transmits, or a connect if it has none. */
void rdm_peer_kick(struct rdm_port *port, struct rdm_peer *peer)
{
	lockdep_assert_held(&port->lock);
	if (list_empty(&peer->queue))
		return;
	if (peer->conn) {
		rdm_conn_schedule(peer->conn);
	} else if (list_empty(&peer->connect_link)) {
		list_add_tail(&peer->connect_link, &port->to_connect);
		rdm_port_kick(port);
	}
}

static void free_handle(struct rdm_port *port, struct rdm_handle *handle)
{
	spin_lock_irq(&port->lock);
	list_del(&handle->link);
	rdm_peer_put(port, handle->peer);
	spin_unlock_irq(&port->lock);
	kfree(handle);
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
	spin_lock_irq(&port->lock);
	list_add_tail(&handle->link, &handle->peer->handles);
	spin_unlock_irq(&port->lock);

	ret = xa_insert(&port->handles, number, handle, GFP_KERNEL);
	if (ret)
		free_handle(port, handle);
	return ret;
}

/* The peer's connection and operations go on without it. */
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
