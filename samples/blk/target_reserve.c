// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The reserve: memory for a few commands of any size, which all exports share. It lets
 * writeback go on when no memory is free. Connections get it in the order of asking.
 *
 * A mempool would make the connection's work sleep, and could not keep one export's slow
 * device from holding all of it.
 */
#include "target.h"

#define RESERVE_COMMANDS	4
#define EXPORT_SHARE		(RESERVE_COMMANDS / 2)

/* Guards the count of exports, and the filling and emptying of the reserve. */
static DEFINE_MUTEX(users_lock);
static unsigned int users;

static DEFINE_SPINLOCK(reserve_lock);
static LIST_HEAD(reserve);
static LIST_HEAD(waiters);

static void empty_reserve(void)
{
	struct kblk_io *io, *next;

	list_for_each_entry_safe(io, next, &reserve, link)
		kblk_io_free(io);
	INIT_LIST_HEAD(&reserve);
}

static int fill_reserve(void)
{
	struct kblk_io *io;

	for (int i = 0; i < RESERVE_COMMANDS; i++) {
		io = kblk_io_alloc(KBLK_MAX_IO / PAGE_SIZE, GFP_KERNEL);
		if (!io) {
			empty_reserve();
			return -ENOMEM;
		}
		io->from_reserve = true;
		list_add(&io->link, &reserve);
	}
	return 0;
}

/* For each export. A machine that has none keeps no reserve. */
int kblk_reserve_open(void)
{
	int ret;

	mutex_lock(&users_lock);
	ret = users ? 0 : fill_reserve();
	users += !ret;
	mutex_unlock(&users_lock);
	return ret;
}

void kblk_reserve_close(void)
{
	mutex_lock(&users_lock);
	if (!--users)
		empty_reserve();
	mutex_unlock(&users_lock);
}

static void serve_waiters(void)
{
	struct kblk_conn *conn, *next;

	lockdep_assert_held(&reserve_lock);
	list_for_each_entry_safe(conn, next, &waiters, buffers.wait_link) {
		if (list_empty(&reserve))
			return;
		if (conn->export->reserved == EXPORT_SHARE)
			continue;
		conn->export->reserved++;
		conn->buffers.granted = list_first_entry(&reserve, struct kblk_io, link);
		list_del(&conn->buffers.granted->link);
		list_del_init(&conn->buffers.wait_link);
		kblk_conn_wake(conn);
	}
}

/* Returns NULL if @conn has to wait its turn, and wakes it then. */
struct kblk_io *kblk_reserve_take(struct kblk_conn *conn)
{
	struct kblk_buffers *buffers = &conn->buffers;
	struct kblk_io *io;

	spin_lock(&reserve_lock);
	if (!buffers->waiting) {
		list_add_tail(&buffers->wait_link, &waiters);
		serve_waiters();
	}
	io = buffers->granted;
	buffers->granted = NULL;
	spin_unlock(&reserve_lock);
	buffers->waiting = !io;
	return io;
}

void kblk_reserve_return(struct kblk_export *export, struct kblk_io *io)
{
	spin_lock(&reserve_lock);
	export->reserved--;
	list_add(&io->link, &reserve);
	serve_waiters();
	spin_unlock(&reserve_lock);
}

void kblk_reserve_stop_waiting(struct kblk_conn *conn)
{
	struct kblk_buffers *buffers = &conn->buffers;
	struct kblk_io *io;

	if (likely(!buffers->waiting))
		return;
	buffers->waiting = false;
	spin_lock(&reserve_lock);
	list_del_init(&buffers->wait_link);
	io = buffers->granted;
	buffers->granted = NULL;
	spin_unlock(&reserve_lock);
	if (io)
		kblk_reserve_return(conn->export, io);
}
