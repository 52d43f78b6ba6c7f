// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Per-NIC domains and their per-CPU pools: opened for the first connection and closed
 * with the last, under the export's setup_lock. Connections that find too few data
 * buffers wait for them in FIFO order.
 */
#include <linux/slab.h>
#include <kfi_domain.h>
#include "target.h"

#define POOL_MEMORY	((u64)KBLK_POOL_BUFFERS * KBLK_BUFFER_SIZE)

/* The most message buffers that one connection can have. */
static u32 conn_messages(const struct kblk_export *export)
{
	return export->settings->window + KBLK_SEND_BUFFERS + KFI_CHANNEL_EXTRA_BUFFERS;
}

/* What one more connection on @pool may cost. */
static u64 conn_memory(const struct kblk_export *export, const struct kblk_pool *pool)
{
	return (u64)conn_messages(export) * SZ_32K + (pool->users ? 0 : POOL_MEMORY);
}

static void kblk_pool_close(struct kblk_export *export, struct kblk_pool *pool)
{
	struct kblk_buffer *buffer;

	kfi_pool_close(pool->msg_pool);
	list_for_each_entry(buffer, &pool->free, link)
		if (buffer->mr)
			kfi_close(&buffer->mr->fid);
	if (pool->buffer_set)
		kblk_buffer_set_put(export, pool->buffer_set);
	memset(pool, 0, sizeof(*pool));
}

static int add_buffer(struct kblk_pool *pool, struct kblk_buffer *buffer)
{
	struct kfid_domain *domain = pool->dom->domain;
	int ret = 0;

	/* A few pools would pin all the machine's bounce buffers. */
	buffer->mr = NULL;
	if (!kfi_domain_limits(domain)->bounces)
		ret = kfi_mr_reg(domain, buffer->data, KBLK_BUFFER_SIZE, KFI_READ | KFI_WRITE, 0,
				 0, 0, &buffer->mr, NULL);
	if (ret)
		return ret;
	list_add_tail(&buffer->link, &pool->free);
	pool->free_count++;
	return 0;
}

static int kblk_pool_open(struct kblk_export *export, struct kblk_domain *dom,
			  struct kblk_pool *pool)
{
	const struct kblk_target_settings *settings = export->settings;
	u32 conns = settings->isolate ? 4 * KBLK_MAX_PATHS : settings->max_connections;
	size_t device_max = kfi_domain_limits(dom->domain)->srx_size;
	struct kfi_pool_attr attr = {
		.msg_size = KBLK_MSG_SIZE,
		.flags = KFI_AFFINITY,
		.cpu = kfi_domain_cpu(dom->domain, pool - dom->pools),
	};
	unsigned int i;
	int ret;

	/* Every connection's minimum, and enough for a few to run at full speed. */
	attr.max_buffers = DIV_ROUND_UP(conns, settings->isolate ? 1 : dom->pool_count) *
			   (KBLK_MIN_WINDOW + KFI_CHANNEL_EXTRA_BUFFERS) +
			   4 * conn_messages(export);
	attr.max_buffers = min_not_zero((size_t)attr.max_buffers, device_max);
	/* Without shared send buffers, every reply would have to be signalled. */
	attr.min_buffers = min(conn_messages(export), attr.max_buffers);

	pool->dom = dom;
	pool->cpu = attr.cpu;
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->free);
	INIT_LIST_HEAD(&pool->waiters);
	pool->buffer_set = kblk_buffer_set_get(export, cpu_to_node(pool->cpu));
	ret = -ENOMEM;
	if (pool->buffer_set)
		ret = kfi_pool_open(dom->domain, &attr, &pool->msg_pool);
	for (i = 0; !ret && i < KBLK_POOL_BUFFERS; i++)
		ret = add_buffer(pool, &pool->buffer_set->ios[i].buffer);
	if (ret)
		kblk_pool_close(export, pool);
	return ret;
}

static struct kblk_domain *find_or_open_domain(struct kblk_export *export,
					       struct kfid_fabric *fabric,
					       struct kfi_info *info, __le64 session)
{
	unsigned int pools = num_online_cpus();
	struct kblk_domain *dom;
	int ret;

	list_for_each_entry(dom, &export->domains, link)
		if (dom->fabric == fabric && dom->session == session &&
		    !strcmp(dom->nic, info->domain_attr->name))
			return dom;

	dom = kvzalloc(struct_size(dom, pools, pools), GFP_KERNEL);
	if (!dom)
		return ERR_PTR(-ENOMEM);
	info->domain_attr->affinity = export->near;
	ret = kfi_domain(fabric, info, &dom->domain, NULL);
	if (ret) {
		kvfree(dom);
		return ERR_PTR(ret);
	}
	dom->fabric = fabric;
	dom->session = session;
	dom->pool_count = pools;
	strscpy(dom->nic, info->domain_attr->name, sizeof(dom->nic));
	list_add(&dom->link, &export->domains);
	return dom;
}

static void close_domain_if_unused(struct kblk_domain *dom)
{
	if (dom->users)
		return;
	list_del(&dom->link);
	kfi_close(&dom->domain->fid);
	kvfree(dom);
}

/* Returns the least used pool for a new connection, or an ERR_PTR(). */
struct kblk_pool *kblk_pool_get(struct kblk_export *export, struct kfid_fabric *fabric,
				struct kfi_info *info, __le64 session)
{
	struct kblk_domain *dom;
	struct kblk_pool *pool;
	unsigned int i;
	int ret = 0;

	lockdep_assert_held(&export->setup_lock);
	dom = find_or_open_domain(export, fabric, info, export->settings->isolate ? session : 0);
	if (IS_ERR(dom))
		return ERR_CAST(dom);
	pool = dom->pools;
	for (i = 1; i < dom->pool_count; i++)
		if (dom->pools[i].users < pool->users)
			pool = &dom->pools[i];

	if (export->memory + conn_memory(export, pool) > (u64)export->settings->max_memory * SZ_1M)
		ret = -ENOBUFS;
	else if (!pool->users)
		ret = kblk_pool_open(export, dom, pool);
	if (ret) {
		close_domain_if_unused(dom);
		return ERR_PTR(ret);
	}
	export->memory += conn_memory(export, pool);
	pool->users++;
	dom->users++;
	return pool;
}

void kblk_pool_put(struct kblk_export *export, struct kblk_pool *pool)
{
	struct kblk_domain *dom = pool->dom;

	lockdep_assert_held(&export->setup_lock);
	pool->users--;
	dom->users--;
	export->memory -= conn_memory(export, pool);
	if (!pool->users)
		kblk_pool_close(export, pool);
	close_domain_if_unused(dom);
}

static struct kblk_conn *first_waiter(struct kblk_pool *pool)
{
	return list_first_entry_or_null(&pool->waiters, struct kblk_conn, wait_link);
}

static void wake_waiter(struct kblk_pool *pool)
{
	lockdep_assert_held(&pool->lock);
	if (unlikely(first_waiter(pool)) && pool->free_count)
		kblk_conn_wake(first_waiter(pool));
}

/* Returns NULL if the buffers are not there, and wakes @conn when they may be. */
struct kblk_io *kblk_io_get(struct kblk_conn *conn, unsigned int count)
{
	struct kblk_pool *pool = conn->pool;
	struct kblk_io *io = NULL;
	unsigned int i;

	if (conn->buffers + count > KBLK_CONN_BUFFERS)
		return NULL;

	spin_lock(&pool->lock);
	if (count <= pool->free_count && (first_waiter(pool) ?: conn) == conn) {
		io = list_first_entry(&pool->free, struct kblk_io, buffer.link);
		for (i = 0; i < count; i++) {
			io->buffers[i] = list_first_entry(&pool->free, struct kblk_buffer, link);
			list_del(&io->buffers[i]->link);
		}
		pool->free_count -= count;
		list_del_init(&conn->wait_link);
		wake_waiter(pool);
	} else if (list_empty(&conn->wait_link)) {
		list_add_tail(&conn->wait_link, &pool->waiters);
	}
	spin_unlock(&pool->lock);
	if (!io)
		return NULL;

	WRITE_ONCE(conn->buffers, conn->buffers + count);
	io->conn = conn;
	io->count = count;
	io->moved = 0;
	io->status = KBLK_OK;
	io->reply_payload = 0;
	return io;
}

void kblk_io_put(struct kblk_io *io)
{
	struct kblk_conn *conn = io->conn;
	struct kblk_pool *pool = conn->pool;
	unsigned int i = io->count;

	WRITE_ONCE(conn->buffers, conn->buffers - i);
	WRITE_ONCE(conn->finished, conn->finished + 1);
	/* Its next command may have been held back by KBLK_CONN_BUFFERS. */
	if (!list_empty(&conn->messages))
		kblk_conn_wake(conn);

	spin_lock(&pool->lock);
	pool->free_count += i;
	while (i--)
		list_add(&io->buffers[i]->link, &pool->free);
	wake_waiter(pool);
	spin_unlock(&pool->lock);
}

void kblk_pool_stop_waiting(struct kblk_conn *conn)
{
	struct kblk_pool *pool = conn->pool;

	spin_lock(&pool->lock);
	list_del_init(&conn->wait_link);
	wake_waiter(pool);
	spin_unlock(&pool->lock);
}
