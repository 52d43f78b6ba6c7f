// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The memory of commands. A command gets as many pages as its data needs, which are charged to
 * its export's budget and to the module's. Its connection then keeps them for a moment, for
 * the next command. If no memory is to be had, the reserve keeps each connection moving.
 */
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include "target.h"

/* How long spare commands are kept at most. */
#define TRIM_DELAY HZ
/* Over loopback, reclaim may be waiting for this very command. */
#define COMMAND_GFP (GFP_NOIO | __GFP_NORETRY | __GFP_NOMEMALLOC | __GFP_NOWARN)

struct kfi_budget kblk_budget = { .limit = -1 };
static unsigned int buffer_memory;

static int set_buffer_memory(const char *text, const struct kernel_param *kp)
{
	int ret = param_set_uint_minmax(text, kp, 0, min_t(long, LONG_MAX / SZ_1M, SZ_16M));

	if (!ret)
		WRITE_ONCE(kblk_budget.limit, (long)buffer_memory * SZ_1M);
	return ret;
}

module_param_call(buffer_memory, set_buffer_memory, param_get_uint, &buffer_memory, 0644);
MODULE_PARM_DESC(buffer_memory,
		 "MiB of buffers that all exports may borrow together (default: a quarter of RAM)");

void __init kblk_budget_init(void)
{
	if (kblk_budget.limit >= 0)
		return;
	buffer_memory = totalram_pages() / 4 / (SZ_1M / PAGE_SIZE);
	kblk_budget.limit = (long)buffer_memory * SZ_1M;
}

void kblk_io_free(struct kblk_io *io)
{
	while (io->blocks--)
		put_page(io->bvecs[io->blocks].bv_page);
	kfree(io);
}

/* Takes the pages in blocks as large as are at hand, since each block is a segment. */
struct kblk_io *kblk_io_alloc(unsigned int pages, gfp_t gfp)
{
	unsigned int order = get_order(KBLK_SEGMENT_SIZE);
	struct kblk_io *io = kzalloc(struct_size(io, bvecs, pages), gfp);
	struct page *page;

	while (io && io->pages < pages) {
		order = min_t(unsigned int, order, ilog2(pages - io->pages));
		page = alloc_pages((order ? gfp & ~__GFP_DIRECT_RECLAIM : gfp) | __GFP_ZERO |
				   __GFP_COMP | __GFP_NOWARN, order);
		if (page) {
			io->bvecs[io->blocks++].bv_page = page;
			io->pages += 1 << order;
		} else if (!order--) {
			kblk_io_free(io);
			return NULL;
		}
	}
	return io;
}

static long footprint(unsigned int pages)
{
	return sizeof(struct kblk_io) + pages * (PAGE_SIZE + sizeof(struct bio_vec));
}

static void drop_spare(struct kblk_conn *conn, struct kblk_io *io)
{
	list_del(&io->link);
	conn->buffers.pages -= io->pages;
	kfi_budget_uncharge(&conn->export->budget, footprint(io->pages));
	kblk_io_free(io);
}

static void drop_spares(struct kblk_conn *conn)
{
	struct kblk_io *io, *next;

	for (int class = 0; class < KBLK_SIZE_CLASSES; class++)
		list_for_each_entry_safe(io, next, &conn->buffers.spare[class], link)
			drop_spare(conn, io);
}

void kblk_buffers_trim(struct kblk_conn *conn)
{
	WRITE_ONCE(conn->buffers.trim_due, false);
	conn->buffers.trim_armed = false;
	drop_spares(conn);
	/* A command that is spent does not wake the connection. */
	if (conn->commands)
		kblk_buffers_trim_later(&conn->buffers);
}

static void kblk_trim_work(struct work_struct *work)
{
	struct kblk_conn *conn = container_of(work, struct kblk_conn, buffers.trim_work.work);

	WRITE_ONCE(conn->buffers.trim_due, true);
	kblk_conn_wake(conn);
}

void kblk_buffers_trim_later(struct kblk_buffers *buffers)
{
	if (likely(buffers->trim_armed))
		return;
	buffers->trim_armed = true;
	queue_delayed_work(kblk_target_wq, &buffers->trim_work, TRIM_DELAY);
}

void kblk_buffers_init(struct kblk_conn *conn)
{
	for (int class = 0; class < KBLK_SIZE_CLASSES; class++)
		INIT_LIST_HEAD(&conn->buffers.spare[class]);
	INIT_LIST_HEAD(&conn->buffers.wait_link);
	INIT_DELAYED_WORK(&conn->buffers.trim_work, kblk_trim_work);
}

/* The pages that the system could have without I/O. */
static long spare_pages(void)
{
	return si_mem_available() - global_node_page_state(NR_FILE_DIRTY) -
	       global_node_page_state(NR_WRITEBACK);
}

/*
 * No connection holds more than it leaves, so one that stalls does not starve the others. That
 * goes for the system too: a NIC's driver cannot reclaim, and would drop the packets.
 */
static bool may_grow(const struct kblk_conn *conn, unsigned int pages)
{
	const struct kfi_budget *budget;
	long held = conn->buffers.pages * PAGE_SIZE;

	for (budget = &conn->export->budget; budget; budget = budget->parent)
		if (held + footprint(pages) >
		    READ_ONCE(budget->limit) - atomic_long_read(&budget->used))
			return false;
	return conn->buffers.pages + pages <= min_t(long, KBLK_CONN_PAGES, max(spare_pages(), 0L));
}

static struct kblk_io *borrow(struct kblk_conn *conn, unsigned int pages)
{
	struct kblk_io *io;

	if (!may_grow(conn, pages))
		drop_spares(conn);
	if (!may_grow(conn, pages) || !kfi_budget_charge(&conn->export->budget, footprint(pages)))
		return NULL;
	io = kblk_io_alloc(pages, COMMAND_GFP);
	if (io)
		conn->buffers.pages += pages;
	else
		kfi_budget_uncharge(&conn->export->budget, footprint(pages));
	return io;
}

/* A connection with a command in progress can wait for that one's memory. */
static noinline struct kblk_io *borrow_or_reserve(struct kblk_conn *conn, unsigned int pages)
{
	struct kblk_io *io = borrow(conn, pages);

	if (io) {
		kblk_reserve_stop_waiting(conn);
		return io;
	}
	/* The trim's wake-up is also the next attempt to borrow. */
	kblk_buffers_trim_later(&conn->buffers);
	if (conn->commands)
		return NULL;
	io = kblk_reserve_take(conn);
	/* It holds another export's data. */
	for (unsigned int i = 0, cleared = 0; io && cleared < pages; i++) {
		memset(page_address(io->bvecs[i].bv_page), 0, page_size(io->bvecs[i].bv_page));
		cleared += compound_nr(io->bvecs[i].bv_page);
	}
	return io;
}

static struct kblk_io *take_spare(struct kblk_conn *conn, unsigned int pages)
{
	struct list_head *spare = &conn->buffers.spare[order_base_2(pages)];
	struct kblk_io *io = list_first_entry_or_null(spare, struct kblk_io, link);

	if (unlikely(!io))
		return NULL;
	if (unlikely(io->pages < pages)) {
		drop_spare(conn, io);
		return NULL;
	}
	list_del(&io->link);
	return io;
}

/* Returns NULL if there is no memory, and wakes @conn when there may be. */
struct kblk_io *kblk_io_get(struct kblk_conn *conn, u32 bytes)
{
	unsigned int pages = DIV_ROUND_UP(bytes, PAGE_SIZE) ?: 1;
	struct kblk_io *io = take_spare(conn, pages) ?: borrow_or_reserve(conn, pages);
	struct bio_vec *bvec;

	if (unlikely(!io))
		return NULL;
	for (bvec = io->bvecs; bytes; bytes -= bvec++->bv_len)
		bvec->bv_len = min_t(u32, bytes, page_size(bvec->bv_page));
	io->segments = bvec - io->bvecs;
	io->conn = conn;
	io->posted = 0;
	io->posted_bytes = 0;
	io->status = KBLK_OK;
	io->reply_payload = 0;
	WRITE_ONCE(conn->commands, conn->commands + 1);
	return io;
}

void kblk_io_put(struct kblk_io *io)
{
	struct kblk_conn *conn = io->conn;

	WRITE_ONCE(conn->commands, conn->commands - 1);
	WRITE_ONCE(conn->finished, conn->finished + 1);
	/* Its next command is waiting for memory. */
	if (unlikely(!list_empty(&conn->messages)))
		kblk_conn_wake(conn);
	if (unlikely(io->from_reserve)) {
		kblk_reserve_return(conn->export, io);
		return;
	}
	list_add(&io->link, &conn->buffers.spare[order_base_2(io->pages)]);
	kblk_buffers_trim_later(&conn->buffers);
}
