// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Domains, pools and data buffers: made for the first user, freed with the last. */
#include <linux/slab.h>
#include <kfi_domain.h>
#include "target.h"

#define LANE_MEMORY	((u64)KBLK_LANE_BUFFERS * KBLK_BUFFER_SIZE)

/* The most message buffers that one connection can have. */
static u32 conn_messages(const struct kblk_export *export)
{
	return export->settings->window + KBLK_SEND_BUFFERS + KFI_CHANNEL_EXTRA_BUFFERS;
}

/* What one more connection on @lane may cost. */
static u64 charge(const struct kblk_export *export, const struct kblk_lane *lane)
{
	return (u64)conn_messages(export) * SZ_32K + (lane->users ? 0 : LANE_MEMORY);
}

static void close_lane(struct kblk_export *export, struct kblk_lane *lane)
{
	struct kblk_buffer *buffer;

	kfi_pool_close(lane->pool);
	list_for_each_entry(buffer, &lane->free, link)
		if (buffer->mr)
			kfi_close(&buffer->mr->fid);
	if (lane->stock)
		kblk_stock_put(export, lane->stock);
	memset(lane, 0, sizeof(*lane));
}

static int add_buffer(struct kblk_lane *lane, struct kblk_buffer *buffer)
{
	struct kfid_domain *domain = lane->realm->domain;
	int ret = 0;

	/* A few lanes would pin all the machine's bounce buffers. */
	buffer->mr = NULL;
	if (!kfi_domain_limits(domain)->bounces)
		ret = kfi_mr_reg(domain, buffer->data, KBLK_BUFFER_SIZE, KFI_READ | KFI_WRITE, 0,
				 0, 0, &buffer->mr, NULL);
	if (ret)
		return ret;
	list_add_tail(&buffer->link, &lane->free);
	lane->free_count++;
	return 0;
}

static int open_lane(struct kblk_export *export, struct kblk_realm *realm,
		     struct kblk_lane *lane)
{
	const struct kblk_target_settings *settings = export->settings;
	u32 conns = settings->isolate ? 4 * KBLK_MAX_PATHS : settings->max_connections;
	size_t device_max = kfi_domain_limits(realm->domain)->srx_size;
	struct kfi_pool_attr attr = {
		.msg_size = KBLK_MSG_SIZE,
		.flags = KFI_AFFINITY,
		.cpu = kfi_domain_cpu(realm->domain, lane - realm->lanes),
	};
	unsigned int i;
	int ret;

	/* Every connection's minimum, and enough for a few to run at full speed. */
	attr.max_buffers = DIV_ROUND_UP(conns, settings->isolate ? 1 : realm->lane_count) *
			   (KBLK_MIN_WINDOW + KFI_CHANNEL_EXTRA_BUFFERS) +
			   4 * conn_messages(export);
	attr.max_buffers = min_not_zero((size_t)attr.max_buffers, device_max);
	/* Without send buffers to borrow, each reply would have to ask for a completion. */
	attr.min_buffers = min(conn_messages(export), attr.max_buffers);

	lane->realm = realm;
	lane->cpu = attr.cpu;
	spin_lock_init(&lane->lock);
	INIT_LIST_HEAD(&lane->free);
	INIT_LIST_HEAD(&lane->starved);
	lane->stock = kblk_stock_get(export, cpu_to_node(lane->cpu));
	ret = lane->stock ? kfi_pool_open(realm->domain, &attr, &lane->pool) : -ENOMEM;
	for (i = 0; !ret && i < KBLK_LANE_BUFFERS; i++)
		ret = add_buffer(lane, &lane->stock->ios[i].buffer);
	if (ret)
		close_lane(export, lane);
	return ret;
}

static struct kblk_realm *find_realm(struct kblk_export *export,
				     struct kfid_fabric *fabric,
				     struct kfi_info *info, __le64 session)
{
	unsigned int lanes = num_online_cpus();
	struct kblk_realm *realm;
	int ret;

	list_for_each_entry(realm, &export->realms, link)
		if (realm->fabric == fabric && realm->session == session &&
		    !strcmp(realm->nic, info->domain_attr->name))
			return realm;

	realm = kvzalloc(struct_size(realm, lanes, lanes), GFP_KERNEL);
	if (!realm)
		return ERR_PTR(-ENOMEM);
	info->domain_attr->affinity = export->near;
	ret = kfi_domain(fabric, info, &realm->domain, NULL);
	if (ret) {
		kvfree(realm);
		return ERR_PTR(ret);
	}
	realm->fabric = fabric;
	realm->session = session;
	realm->lane_count = lanes;
	strscpy(realm->nic, info->domain_attr->name, sizeof(realm->nic));
	list_add(&realm->link, &export->realms);
	return realm;
}

static void close_realm_if_unused(struct kblk_realm *realm)
{
	if (realm->users)
		return;
	list_del(&realm->link);
	kfi_close(&realm->domain->fid);
	kvfree(realm);
}

/* Returns the least used lane for a new connection, or an ERR_PTR(). */
struct kblk_lane *kblk_lane_get(struct kblk_export *export, struct kfid_fabric *fabric,
				struct kfi_info *info, __le64 session)
{
	struct kblk_realm *realm;
	struct kblk_lane *lane;
	unsigned int i;
	int ret = 0;

	lockdep_assert_held(&export->setup_lock);
	realm = find_realm(export, fabric, info, export->settings->isolate ? session : 0);
	if (IS_ERR(realm))
		return ERR_CAST(realm);
	lane = realm->lanes;
	for (i = 1; i < realm->lane_count; i++)
		if (realm->lanes[i].users < lane->users)
			lane = &realm->lanes[i];

	if (export->memory + charge(export, lane) > (u64)export->settings->max_memory * SZ_1M)
		ret = -ENOBUFS;
	else if (!lane->users)
		ret = open_lane(export, realm, lane);
	if (ret) {
		close_realm_if_unused(realm);
		return ERR_PTR(ret);
	}
	export->memory += charge(export, lane);
	lane->users++;
	realm->users++;
	return lane;
}

void kblk_lane_put(struct kblk_export *export, struct kblk_lane *lane)
{
	struct kblk_realm *realm = lane->realm;

	lockdep_assert_held(&export->setup_lock);
	lane->users--;
	realm->users--;
	export->memory -= charge(export, lane);
	if (!lane->users)
		close_lane(export, lane);
	close_realm_if_unused(realm);
}

static struct kblk_conn *first_starved(struct kblk_lane *lane)
{
	return list_first_entry_or_null(&lane->starved, struct kblk_conn, starved_link);
}

static void wake_starved(struct kblk_lane *lane)
{
	lockdep_assert_held(&lane->lock);
	if (unlikely(first_starved(lane)) && lane->free_count)
		kblk_conn_wake(first_starved(lane));
}

/* Returns NULL if the buffers are not there, and wakes @conn when they may be. */
struct kblk_io *kblk_io_get(struct kblk_conn *conn, unsigned int count)
{
	struct kblk_lane *lane = conn->lane;
	struct kblk_io *io = NULL;
	unsigned int i;

	if (conn->buffers + count > KBLK_CONN_BUFFERS)
		return NULL;

	spin_lock(&lane->lock);
	if (count <= lane->free_count && (first_starved(lane) ?: conn) == conn) {
		io = list_first_entry(&lane->free, struct kblk_io, buffer.link);
		for (i = 0; i < count; i++) {
			io->buffers[i] = list_first_entry(&lane->free, struct kblk_buffer, link);
			list_del(&io->buffers[i]->link);
		}
		lane->free_count -= count;
		list_del_init(&conn->starved_link);
		wake_starved(lane);
	} else if (list_empty(&conn->starved_link)) {
		list_add_tail(&conn->starved_link, &lane->starved);
	}
	spin_unlock(&lane->lock);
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
	struct kblk_lane *lane = conn->lane;
	unsigned int i = io->count;

	WRITE_ONCE(conn->buffers, conn->buffers - i);
	WRITE_ONCE(conn->finished, conn->finished + 1);
	/* Its next command may have been waiting for its share. */
	if (!list_empty(&conn->messages))
		kblk_conn_wake(conn);

	spin_lock(&lane->lock);
	lane->free_count += i;
	while (i--)
		list_add(&io->buffers[i]->link, &lane->free);
	wake_starved(lane);
	spin_unlock(&lane->lock);
}

void kblk_lane_stop_waiting(struct kblk_conn *conn)
{
	struct kblk_lane *lane = conn->lane;

	spin_lock(&lane->lock);
	list_del_init(&conn->starved_link);
	wake_starved(lane);
	spin_unlock(&lane->lock);
}
