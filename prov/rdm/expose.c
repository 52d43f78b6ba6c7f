// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opening parts of transmits' buffers to the peer, and revoking them. */
#include <linux/slab.h>
#include "port.h"

#define FIRST_EXPOSURES		4
#define PORT_EXPOSURES		256
/* So that one silent peer cannot hold them all. */
#define CONN_EXPOSURES		16

static void make_idle(struct rdm_port *port, struct rdm_exposure *exposure)
{
	struct rdm_transport *transport = &port->transport;
	struct rdm_conn *conn, *next;

	/* To the tail, so that a key is long in coming back. */
	list_move_tail(&exposure->link, &transport->idle_exposures);
	list_for_each_entry_safe(conn, next, &transport->hungry, hungry_link) {
		list_del_init(&conn->hungry_link);
		rdm_conn_due(conn);
	}
}

/* For one that the peer can no longer reach. */
static void release(struct rdm_exposure *exposure)
{
	struct rdm_conn *conn = exposure->conn;
	struct rdm_out *out = exposure->out;

	list_del_init(&exposure->link);
	if (conn->exposure_count-- == CONN_EXPOSURES)
		rdm_conn_due(conn);
	if (out->exposure == exposure)
		out->exposure = NULL;
	out->unrevoked--;
	rdm_out_settle(out);
}

/* After a failure it stays with its connection, to be reset. */
static void revoked(struct kfi_channel_op *op, int err)
{
	struct rdm_exposure *exposure = container_of(op, struct rdm_exposure, revoked);
	struct rdm_port *port = exposure->conn->port;

	if (err || WARN_ON_ONCE(kfi_mr_unmap(exposure->mr)))
		return;
	spin_lock_irq(&port->lock);
	release(exposure);
	make_idle(port, exposure);
	spin_unlock_irq(&port->lock);
}

static struct rdm_exposure *find_idle(struct rdm_conn *conn)
{
	struct rdm_transport *transport = &conn->port->transport;

	if (conn->exposure_count == CONN_EXPOSURES)
		return NULL;
	if (!list_empty(&transport->idle_exposures))
		return list_first_entry(&transport->idle_exposures,
					struct rdm_exposure, link);
	if (list_empty(&conn->hungry_link)) {
		list_add_tail(&conn->hungry_link, &transport->hungry);
		if (transport->exposure_count < PORT_EXPOSURES)
			rdm_port_kick(conn->port);
	}
	return NULL;
}

static int map(struct rdm_port *port, struct rdm_exposure *exposure,
	       const struct rdm_out *out)
{
	struct kfi_mr_attr attr = {
		.type = KFI_BVEC,
		.mr_biov = port->scratch,
		.iov_count = ARRAY_SIZE(port->scratch),
		.access = out->op.flags & KFI_READ ? KFI_REMOTE_WRITE :
						     KFI_REMOTE_READ,
	};
	ssize_t taken;

	kfi_buf_slice(&out->local.buf, out->base + out->offset,
		      out->end - out->offset, port->transport.part_pages,
		      port->scratch, &attr.iov_count);
	taken = kfi_mr_map(exposure->mr, &attr);
	if (taken < 0)
		return taken;
	for (exposure->len = 0; taken--;)
		exposure->len += port->scratch[taken].bv_len;
	return 0;
}

/* Opens as much from @out's offset as one region holds. Returns 0 or an errno. */
int rdm_expose(struct rdm_conn *conn, struct rdm_out *out)
{
	struct rdm_exposure *exposure = find_idle(conn);
	int ret;

	if (!exposure)
		return -EAGAIN;
	ret = map(conn->port, exposure, out);
	if (ret == -ENOMEM)
		return kfi_channel_back_off(conn->chan);
	if (ret) {
		rdm_conn_fail(conn, -ret);
		return ret;
	}
	/* Any other failure ends the connection, which resets the region. */
	ret = kfi_channel_post_reg(conn->chan, &exposure->mr, 1);
	if (ret == -EAGAIN) {
		kfi_mr_unmap(exposure->mr);
		return ret;
	}
	list_move_tail(&exposure->link, &conn->exposures);
	conn->exposure_count++;
	exposure->conn = conn;
	exposure->out = out;
	out->exposure = exposure;
	out->unrevoked++;
	if (ret)
		rdm_conn_refused_post(conn, ret);
	return ret;
}

/* Begins to revoke the part of @out that is open, if one is. */
void rdm_conceal(struct rdm_out *out)
{
	if (!out->exposure)
		return;
	list_add_tail(&out->exposure->revoke_link, &out->conn->to_revoke);
	out->exposure = NULL;
	rdm_conn_due(out->conn);
}

/* Revokes what is spent, and opens the parts that the peer has asked for. */
void rdm_exposures_pump(struct rdm_conn *conn)
{
	struct rdm_exposure *exposure, *next_exposure;
	struct rdm_out *out, *next;
	int ret;

	list_for_each_entry_safe(exposure, next_exposure, &conn->to_revoke,
				 revoke_link) {
		ret = kfi_channel_post_inv(conn->chan, exposure->mr, KFI_MORE,
					   &exposure->revoked);
		if (ret) {
			rdm_conn_refused_post(conn, ret);
			return;
		}
		list_del(&exposure->revoke_link);
	}
	list_for_each_entry_safe(out, next, &conn->unexposed, link) {
		if (rdm_expose(conn, out))
			return;
		out->state = RDM_OUT_OFFERING;
		list_move_tail(&out->link, &conn->notices);
	}
}

static void destroy(struct rdm_exposure *exposure)
{
	WARN_ON_ONCE(kfi_close(&exposure->mr->fid));
	kfree(exposure);
}

/* For a connection whose channel is closed. May sleep. */
void rdm_exposures_reset(struct rdm_conn *conn)
{
	struct rdm_port *port = conn->port;
	struct rdm_exposure *exposure, *next;
	int ret;

	list_for_each_entry_safe(exposure, next, &conn->exposures, link) {
		ret = kfi_mr_reset(exposure->mr);
		spin_lock_irq(&port->lock);
		release(exposure);
		if (ret)
			port->transport.exposure_count--;
		else
			make_idle(port, exposure);
		spin_unlock_irq(&port->lock);
		if (ret)
			destroy(exposure);
	}
}

static int add_exposure(struct rdm_port *port)
{
	struct rdm_exposure *exposure = kzalloc(sizeof(*exposure), GFP_KERNEL);
	struct rdm_transport *transport = &port->transport;
	int ret;

	if (!exposure)
		return -ENOMEM;
	ret = kfi_mr_alloc(transport->domain, transport->part_pages, &exposure->mr,
			   NULL);
	if (ret) {
		kfree(exposure);
		return ret;
	}
	exposure->revoked.done = revoked;
	INIT_LIST_HEAD(&exposure->link);

	spin_lock_irq(&port->lock);
	transport->exposure_count++;
	make_idle(port, exposure);
	rdm_port_flush(port);
	spin_unlock_irq(&port->lock);
	return 0;
}

static bool more_wanted(struct rdm_port *port)
{
	struct rdm_transport *transport = &port->transport;
	bool wanted;

	spin_lock_irq(&port->lock);
	wanted = transport->exposure_count < (list_empty(&transport->hungry) ?
					      FIRST_EXPOSURES : PORT_EXPOSURES);
	spin_unlock_irq(&port->lock);
	return wanted;
}

/* Makes the first few, and later one for each time that there was none. */
int rdm_exposures_supply(struct rdm_port *port)
{
	int ret = 0;

	while (!ret && more_wanted(port))
		ret = add_exposure(port);
	return ret;
}

/* For a port without connections. */
void rdm_exposures_free(struct rdm_port *port)
{
	struct rdm_transport *transport = &port->transport;
	struct rdm_exposure *exposure, *next;

	list_for_each_entry_safe(exposure, next, &transport->idle_exposures, link)
		destroy(exposure);
	INIT_LIST_HEAD(&transport->idle_exposures);
	transport->exposure_count = 0;
}
