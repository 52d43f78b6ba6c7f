// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Fast-registration MRs (FRWRs) for the initiator of a rendezvous.
 *
 * Each chunk of the buffer is registered for the target's RDMA, and invalidated locally when
 * the target answers. The transmit completes only after its last invalidation.
 *
 * Each lane has a pool of FRWRs, which the port's work grows on demand. A connection holds one
 * from registration until the invalidation completes. If the connection fails, its FRWRs are
 * reset after the channel has closed, and destroyed if that fails.
 */
#include <linux/slab.h>
#include "port.h"

#define MIN_FRWRS		4
#define MAX_LANE_FRWRS		256
/* So that one stalled peer cannot hold the whole pool. */
#define MAX_CONN_FRWRS		16

static void frwr_put(struct rdm_lane *lane, struct rdm_frwr *frwr)
{
	struct rdm_conn *conn, *next;

	/* To the tail, to delay the reuse of a key. */
	list_move_tail(&frwr->link, &lane->free_frwrs);
	list_for_each_entry_safe(conn, next, &lane->frwr_waiters, frwr_wait_link) {
		list_del_init(&conn->frwr_wait_link);
		rdm_conn_schedule(conn);
	}
}

/* The peer must no longer be able to reach @frwr. */
static void frwr_detach(struct rdm_frwr *frwr)
{
	struct rdm_conn *conn = frwr->conn;
	struct rdm_out *out = frwr->out;

	list_del_init(&frwr->link);
	if (conn->frwr_count-- == MAX_CONN_FRWRS)
		rdm_conn_schedule(conn);
	if (out->frwr == frwr)
		out->frwr = NULL;
	out->frwr_count--;
	rdm_out_try_complete(out);
}

/* After an error the FRWR stays with its connection, for rdm_frwrs_reset(). */
static void frwr_inv_done(struct kfi_channel_op *op, int err)
{
	struct rdm_frwr *frwr = container_of(op, struct rdm_frwr, inv_op);
	struct rdm_lane *lane = frwr->conn->lane;

	if (err || WARN_ON_ONCE(kfi_mr_unmap(frwr->mr)))
		return;
	spin_lock_irq(&lane->lock);
	frwr_detach(frwr);
	frwr_put(lane, frwr);
	spin_unlock_irq(&lane->lock);
}

static struct rdm_frwr *frwr_find_free(struct rdm_conn *conn)
{
	struct rdm_lane *lane = conn->lane;

	if (conn->frwr_count == MAX_CONN_FRWRS)
		return NULL;
	if (!list_empty(&lane->free_frwrs))
		return list_first_entry(&lane->free_frwrs, struct rdm_frwr, link);
	if (list_empty(&conn->frwr_wait_link)) {
		list_add_tail(&conn->frwr_wait_link, &lane->frwr_waiters);
		if (lane->frwr_count < MAX_LANE_FRWRS)
			rdm_port_kick(conn->port);
	}
	return NULL;
}

static int frwr_map(struct rdm_frwr *frwr, const struct rdm_out *out)
{
	const struct kfi_buf *buf = &out->local.buf;
	const struct kfi_slice rest = {
		.type = buf->type,
		.vector = buf->vector,
		.count = buf->count,
		.offset = out->base + out->offset,
		.len = out->end - out->offset,
	};
	ssize_t taken = kfi_mr_map_slice(frwr->mr, &rest, out->op.flags & KFI_READ ?
					 KFI_REMOTE_WRITE : KFI_REMOTE_READ);

	if (taken < 0)
		return taken;
	frwr->len = taken;
	return 0;
}

/* Registers as much from @out's offset as one FRWR holds. Returns 0 or an errno. */
int rdm_frwr_register(struct rdm_conn *conn, struct rdm_out *out)
{
	struct rdm_frwr *frwr = frwr_find_free(conn);
	int ret;

	if (!frwr)
		return -EAGAIN;
	ret = frwr_map(frwr, out);
	if (ret == -ENOMEM)
		return kfi_channel_back_off(conn->chan);
	if (ret) {
		rdm_conn_fail(conn, -ret);
		return ret;
	}
	/* An error other than -EAGAIN fails the connection, which resets the MR. */
	ret = kfi_channel_post_reg(conn->chan, &frwr->mr, 1);
	if (ret == -EAGAIN) {
		kfi_mr_unmap(frwr->mr);
		return ret;
	}
	list_move_tail(&frwr->link, &conn->frwrs);
	conn->frwr_count++;
	frwr->conn = conn;
	frwr->out = out;
	out->frwr = frwr;
	out->frwr_count++;
	if (ret)
		rdm_conn_post_failed(conn, ret);
	return ret;
}

/* Queues the invalidation of @out's registered chunk, if it has one. */
void rdm_frwr_invalidate(struct rdm_out *out)
{
	if (!out->frwr)
		return;
	list_add_tail(&out->frwr->inv_link, &out->conn->to_invalidate);
	out->frwr = NULL;
	rdm_conn_schedule(out->conn);
}

/* Posts queued invalidations, then registers the chunks that the target has asked for. */
void rdm_frwrs_post(struct rdm_conn *conn)
{
	struct rdm_frwr *frwr, *next_frwr;
	struct rdm_out *out, *next;
	int ret;

	list_for_each_entry_safe(frwr, next_frwr, &conn->to_invalidate, inv_link) {
		ret = kfi_channel_post_inv(conn->chan, frwr->mr, KFI_MORE, &frwr->inv_op);
		if (ret) {
			rdm_conn_post_failed(conn, ret);
			return;
		}
		list_del(&frwr->inv_link);
	}
	list_for_each_entry_safe(out, next, &conn->to_register, link) {
		if (rdm_frwr_register(conn, out))
			return;
		out->state = RDM_OUT_OFFERING;
		list_move_tail(&out->link, &conn->control);
	}
}

static void frwr_destroy(struct rdm_frwr *frwr)
{
	WARN_ON_ONCE(kfi_close(&frwr->mr->fid));
	kfree(frwr);
}

/* For a connection whose channel is closed. May sleep. */
void rdm_frwrs_reset(struct rdm_conn *conn)
{
	struct rdm_lane *lane = conn->lane;
	struct rdm_frwr *frwr, *next;
	int ret;

	list_for_each_entry_safe(frwr, next, &conn->frwrs, link) {
		ret = kfi_mr_reset(frwr->mr);
		spin_lock_irq(&lane->lock);
		frwr_detach(frwr);
		if (ret)
			lane->frwr_count--;
		else
			frwr_put(lane, frwr);
		spin_unlock_irq(&lane->lock);
		if (ret)
			frwr_destroy(frwr);
	}
}

static int frwr_create(struct rdm_lane *lane)
{
	struct rdm_frwr *frwr = kzalloc(sizeof(*frwr), GFP_KERNEL);
	struct rdm_transport *transport = &lane->port->transport;
	int ret;

	if (!frwr)
		return -ENOMEM;
	ret = kfi_mr_alloc(transport->domain, transport->chunk_pages, &frwr->mr, NULL);
	if (ret) {
		kfree(frwr);
		return ret;
	}
	frwr->inv_op.done = frwr_inv_done;
	INIT_LIST_HEAD(&frwr->link);

	spin_lock_irq(&lane->lock);
	lane->frwr_count++;
	frwr_put(lane, frwr);
	rdm_lane_unlock(lane);
	return 0;
}

static bool frwr_pool_is_short(struct rdm_lane *lane)
{
	bool wanted;

	spin_lock_irq(&lane->lock);
	wanted = lane->frwr_count < (list_empty(&lane->frwr_waiters) ? MIN_FRWRS : MAX_LANE_FRWRS);
	spin_unlock_irq(&lane->lock);
	return wanted;
}

/* Allocates the minimum, and later one more whenever connections wait for one. */
int rdm_frwrs_grow(struct rdm_port *port)
{
	struct rdm_lane *lane;
	int ret = 0;

	for (lane = port->lanes; lane < port->lanes_end; lane++)
		while (!ret && frwr_pool_is_short(lane))
			ret = frwr_create(lane);
	return ret;
}

/* For a port without connections. */
void rdm_frwrs_free(struct rdm_port *port)
{
	struct rdm_frwr *frwr, *next;
	struct rdm_lane *lane;

	for (lane = port->lanes; lane < port->lanes_end; lane++) {
		list_for_each_entry_safe(frwr, next, &lane->free_frwrs, link)
			frwr_destroy(frwr);
		INIT_LIST_HEAD(&lane->free_frwrs);
		lane->frwr_count = 0;
	}
}
