// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A lane's buffer pools, which are opened as its peers come.
 *
 * A pool's shared receive queue is allocated whole, and devices limit its size. One pool for
 * max_peers would thus waste megabytes on a client, and be too large for a server.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include "port.h"

/* Buffers that a pool's connections share, beyond the minimum of each. */
#define SHARED_BUFFERS		1024
#define MIN_BUFFERS		16
#define FIRST_POOL_CONNS	64U
#define MAX_POOL_CONNS		1024U

struct rdm_pool {
	struct list_head link;
	struct kfi_pool *pool;
	u32 capacity;
	u32 conns;
};

static struct rdm_pool *open_pool(struct rdm_lane *lane, u32 capacity)
{
	struct rdm_pool *pool = kzalloc(sizeof(*pool), GFP_KERNEL);
	int cpu = READ_ONCE(lane->cpu);
	const struct kfi_pool_attr attr = {
		.msg_size = RDM_MSG_SIZE,
		.min_buffers = MIN_BUFFERS,
		.max_buffers = capacity * (RDM_MIN_CREDITS + KFI_CHANNEL_EXTRA_BUFFERS) +
			       SHARED_BUFFERS,
		.flags = cpu < 0 ? 0 : KFI_AFFINITY,
		.cpu = max(cpu, 0),
	};
	int ret;

	if (!pool)
		return ERR_PTR(-ENOMEM);
	ret = kfi_pool_open(lane->port->transport.domain, &attr, &pool->pool);
	if (ret) {
		kfree(pool);
		return ERR_PTR(ret);
	}
	pool->capacity = capacity;
	list_add_tail(&pool->link, &lane->pools);
	return pool;
}

static struct rdm_pool *pool_with_room(struct rdm_lane *lane)
{
	u32 conns = 0, max_peers = lane->port->owner->max_peers;
	struct rdm_pool *pool;

	list_for_each_entry(pool, &lane->pools, link) {
		if (pool->conns < pool->capacity)
			return pool;
		conns += pool->conns;
	}
	/* max_peers does not count failed connections, which stay until they are reaped. */
	if (conns > 2 * max_peers)
		return ERR_PTR(-ENOBUFS);
	/* A port that talks to itself has two connections for that. */
	return open_pool(lane, min(clamp(3 * conns, FIRST_POOL_CONNS, MAX_POOL_CONNS),
				   max_peers + 1));
}

/* Returns the pool for @conn's channel, or an ERR_PTR(). May sleep. */
struct kfi_pool *rdm_pool_join(struct rdm_conn *conn)
{
	struct mutex *mutex = &conn->port->transport.pools_mutex;
	unsigned int noio = memalloc_noio_save();
	struct rdm_pool *pool;

	mutex_lock(mutex);
	pool = pool_with_room(conn->lane);
	if (!IS_ERR(pool)) {
		pool->conns++;
		conn->pool = pool;
	}
	mutex_unlock(mutex);
	memalloc_noio_restore(noio);
	return IS_ERR(pool) ? ERR_CAST(pool) : pool->pool;
}

/* For a connection whose channel is closed. May sleep. */
void rdm_pool_leave(struct rdm_conn *conn)
{
	mutex_lock(&conn->port->transport.pools_mutex);
	if (conn->pool)
		conn->pool->conns--;
	mutex_unlock(&conn->port->transport.pools_mutex);
}

/* For a port that has no connections, and makes none. */
void rdm_pools_close(struct rdm_port *port)
{
	struct rdm_pool *pool, *next;
	struct rdm_lane *lane;

	for (lane = port->lanes; lane < port->lanes_end; lane++) {
		list_for_each_entry_safe(pool, next, &lane->pools, link) {
			WARN_ON_ONCE(kfi_pool_close(pool->pool));
			kfree(pool);
		}
		INIT_LIST_HEAD(&lane->pools);
	}
}
