// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Connection setup, which leaves one connection between two ports.
 *
 * In a simultaneous connect, the attempt of the lower address wins. Otherwise a connect
 * request means that the peer has dropped the existing connection or has restarted, so it
 * replaces that connection, unless its serial shows it to be stale.
 *
 * A peer is identified by its address and the port that its hello names, which any user of its
 * machine could claim. So access.c has to admit a request before anything else is done.
 */
#define pr_fmt(fmt) "kfi_rdm: " fmt

#include <linux/slab.h>
#include "port.h"

#define FIRST_BACKOFF		(HZ / 50)
#define LONGEST_BACKOFF		HZ
#define LONGEST_CONNECT_MS	8000U

static_assert(sizeof(struct rdm_hello) <= KFI_CHANNEL_DATA_MAX);

static struct rdm_hello make_hello(const struct rdm_conn *conn, u8 context)
{
	const struct rdm_port *port = conn->port;

	return (struct rdm_hello){
		.magic = cpu_to_le32(RDM_MAGIC),
		.version = RDM_VERSION,
		.oldest_version = RDM_VERSION,
		.port = cpu_to_le16(ntohs(port->addr.in.sin_port)),
		.instance = cpu_to_le64(port->instance),
		.auth = cpu_to_le64(port->owner->auth),
		.serial = cpu_to_le32(conn->serial),
		.window = cpu_to_le16(RDM_WINDOW),
		.features = RDM_FEATURE_CLOSE | RDM_FEATURE_SPLIT,
		.context = context,
	};
}

static int check_hello(const struct rdm_port *port, const struct rdm_hello *hello, size_t len)
{
	if (le32_to_cpu(hello->magic) != RDM_MAGIC)
		return -EPROTO;
	if (hello->oldest_version > RDM_VERSION || hello->version < RDM_VERSION)
		return -EPROTONOSUPPORT;
	if (len < sizeof(*hello) || !hello->port || !hello->window)
		return -EPROTO;
	return le64_to_cpu(hello->auth) == port->owner->auth ? 0 : -EACCES;
}

static void take_hello(struct rdm_conn *conn, const struct rdm_hello *hello)
{
	conn->peer_instance = le64_to_cpu(hello->instance);
	conn->peer_serial = le32_to_cpu(hello->serial);
	conn->window = min_t(u32, le16_to_cpu(hello->window), RDM_WINDOW);
	conn->can_close = hello->features & RDM_FEATURE_CLOSE;
	conn->can_split = hello->features & RDM_FEATURE_SPLIT;
}

/* Checks what a newly connected channel negotiated. Returns 0 or a negative errno. */
int rdm_connect_agree(struct rdm_conn *conn)
{
	struct kfi_channel_status status;
	const struct rdm_hello *hello;
	size_t len;
	int ret;

	hello = kfi_channel_peer_data(conn->chan, &len);
	ret = check_hello(conn->port, hello, len);
	if (ret)
		return ret;
	take_hello(conn, hello);
	kfi_channel_query(conn->chan, &status);
	return status.msg_size == RDM_MSG_SIZE && status.read_depth ? 0 : -EPROTO;
}

static struct kfi_channel_attr channel_attr(struct rdm_conn *conn, struct kfi_pool *pool,
					    const struct rdm_hello *hello)
{
	const struct rdm_transport *transport = &conn->port->transport;
	bool iwarp = transport->device->protocol == KFI_PROTO_IWARP;
	u32 half_timeout_ms = conn->port->owner->timeout_ms / 2;
	bool bounces = transport->device->limits.bounces;

	return (struct kfi_channel_attr){
		.ops = &rdm_channel_ops,
		.context = conn,
		.pool = pool,
		.min_window = RDM_MIN_CREDITS,
		/* Messages are posted first, so they must leave slots for RDMA. */
		.tx_depth = 30,
		.send_buffers = 20,
		.iov_limit = transport->iov_limit,
		.read_depth = RDM_RDMA_DEPTH,
		.serve_depth = RDM_RDMA_DEPTH,
		/*
		 * On iWARP a read may need an internal MR for each of its segments. Where DMA
		 * bounces, a long segment is cut into more SGEs than there are. Elsewhere none
		 * is used, so it is the smallest.
		 */
		.local_regions = iwarp ? transport->iov_limit : 1,
		.local_region_pages = iwarp || bounces ? transport->chunk_pages : 1,
		.connect_timeout_ms = min(half_timeout_ms, LONGEST_CONNECT_MS),
		.keepalive_ms = half_timeout_ms,
		.data = hello,
		.data_len = sizeof(*hello),
	};
}

static bool is_self(const struct rdm_port *port, const struct rdm_peer *peer)
{
	return !memcmp(&port->addr, &peer->name.addr, sizeof(port->addr));
}

/* Returns 0 if @conn is to replace @old, or else -EBUSY. */
static int resolve_duplicate(struct rdm_conn *old, const struct rdm_conn *conn)
{
	struct rdm_port *port = conn->port;

	if (old->outgoing && !old->open) {
		rdm_count(port, RDM_CROSSED_CONNECTS);
		if (memcmp(&port->addr, &old->peer->name.addr, sizeof(port->addr)) < 0)
			return -EBUSY;
		return 0;
	}
	return conn->peer_instance == old->peer_instance &&
	       (s32)(conn->peer_serial - old->peer_serial) <= 0 ? -EBUSY : 0;
}

static int admit_conn(struct rdm_conn *conn, struct rdm_peer *peer)
{
	struct rdm_port *port = conn->port;
	struct rdm_conn *old = peer->conn;
	int ret;

	if (!port->transport.up || port->stopping)
		return -ECONNREFUSED;
	if (is_self(port, peer)) {
		/* Loopback: the passive side of the port's own connect, which is only a target. */
		if (conn->peer_instance != port->instance)
			return -EPROTO;
		rdm_conn_attach(conn, peer);
		return 0;
	}
	if (old)
		ret = resolve_duplicate(old, conn);
	else
		ret = rdm_room_take(peer, true) ? 0 : -EUSERS;
	if (ret)
		return ret;

	rdm_conn_attach(conn, peer);
	peer->conn = conn;
	if (old)
		rdm_conn_fail(old, ECONNRESET);
	return 0;
}

static int accept_channel(struct kfi_channel_request *request, struct rdm_conn *conn)
{
	const struct rdm_hello hello = make_hello(conn, 0);
	struct kfi_pool *pool = rdm_pool_join(conn);
	struct kfi_channel_attr attr;

	if (IS_ERR(pool)) {
		kfi_channel_reject(request, PTR_ERR(pool), NULL, 0);
		return PTR_ERR(pool);
	}
	attr = channel_attr(conn, pool, &hello);
	return kfi_channel_accept(request, conn->port->transport.domain, &attr, &conn->chan);
}

static int accept_peer(struct kfi_channel_request *request, struct rdm_conn *conn,
		       struct rdm_peer *peer)
{
	const struct rdm_hello *hello = request->data;
	struct rdm_port *port = conn->port;
	struct rdm_lane *lane = rdm_lane_assign(port, peer, hello->context);
	bool is_new;
	int ret;

	take_hello(conn, hello);
	conn->unprivileged = !request->reserved_port && !request->key;
	conn->authenticated = request->key;
	conn->encrypted = request->tls;
	conn->accepting = true;
	spin_lock_irq(&lane->lock);
	is_new = !peer->conn;
	ret = admit_conn(conn, peer);
	rdm_lane_unlock(lane);
	if (is_new)
		rdm_room_make(peer, true);
	if (ret)
		return ret;

	ret = accept_channel(request, conn);

	spin_lock_irq(&lane->lock);
	conn->accepting = false;
	if (ret)
		rdm_conn_fail(conn, -ret);
	if (conn->err)
		rdm_port_kick(port);
	rdm_lane_unlock(lane);
	return 0;
}

/* On an error, the caller must reject the request. */
static int handle_conn_request(struct kfi_channel_request *request, struct rdm_port *port)
{
	const struct rdm_hello *hello = request->data;
	struct rdm_conn *conn;
	struct rdm_peer *peer;
	union rdm_addr addr;
	int ret;

	ret = rdm_access_admit(port, request);
	if (ret)
		return ret;
	ret = check_hello(port, hello, request->data_len);
	if (ret)
		return ret;
	rdm_addr_set(&addr, request->peer);
	addr.in.sin_port = htons(le16_to_cpu(hello->port));
	conn = rdm_conn_alloc(port);
	if (!conn)
		return -ENOMEM;
	peer = rdm_peer_get(port, &addr);
	if (!peer) {
		kvfree(conn);
		return -ENOMEM;
	}
	ret = accept_peer(request, conn, peer);
	rdm_peer_put(port, peer);
	if (ret)
		kvfree(conn);
	return ret;
}

void rdm_accept(struct kfi_channel_request *request, void *context)
{
	int ret = handle_conn_request(request, context);

	if (!ret)
		return;
	if (ret != -EBUSY) {
		rdm_count(context, RDM_REFUSED_PEERS);
		pr_debug_ratelimited("refused %pISc: %pe\n", request->peer, ERR_PTR(ret));
	}
	kfi_channel_reject(request, ret, NULL, 0);
}

static bool is_lasting(int err)
{
	/* A challenge may be lost, and a handshake cut short, in a busy moment. */
	if (err == EKEYEXPIRED || err == ECOMM)
		return false;
	return err == EACCES || err == EPROTO || err == EPROTONOSUPPORT || kfi_auth_strerror(-err);
}

/* Backs off. An error that a retry cannot cure fails the queued transmits at once. */
void rdm_connect_failed(struct rdm_port *port, struct rdm_peer *peer, int err)
{
	lockdep_assert_held(&peer->lane->lock);
	if (err != EBUSY)
		rdm_count(port, RDM_CONNECT_FAILURES);
	peer->attempt_err = err;
	peer->backoff = clamp_t(unsigned long, 2 * peer->backoff, FIRST_BACKOFF,
				err == EUSERS ? RDM_TURN_TIME : LONGEST_BACKOFF);
	peer->retry_at = jiffies + peer->backoff;
	if (is_lasting(err))
		rdm_queue_fail(peer, err);
}

static int connect_channel(struct rdm_conn *conn, u8 context)
{
	struct rdm_port *port = conn->port;
	const union rdm_addr *own = (void *)&port->owner->base.local;
	const struct rdm_hello hello = make_hello(conn, context);
	struct kfi_pool *pool = rdm_pool_join(conn);
	struct kfi_channel_attr attr = channel_attr(conn, pool, &hello);
	char key[KFI_KEY_NAME_MAX];
	union rdm_addr src = port->addr, dest = conn->peer->name.addr;
	const struct kfi_info info = {
		.src_addr = &src,
		.src_addrlen = sizeof(src),
		.dest_addr = &dest,
		.dest_addrlen = sizeof(dest),
	};
	int ret = PTR_ERR_OR_ZERO(pool) ?: rdm_access_connect(conn, &attr, key);

	if (ret)
		return ret;
	src.in.sin_port = 0;
	if (src.in.sin_family == AF_INET6) {
		src.in6.sin6_scope_id = own->in6.sin6_scope_id;
		dest.in6.sin6_scope_id = own->in6.sin6_scope_id;
	}
	return kfi_channel_connect(port->transport.domain, &info, &attr, &conn->chan);
}

static bool wants_connection(const struct rdm_peer *peer)
{
	return !peer->conn && !list_empty(&peer->queue);
}

/* Returns 0 if @conn is now @peer's; -EALREADY if it needs none any more; or -EUSERS. */
static int attach_outgoing(struct rdm_conn *conn, struct rdm_peer *peer, u8 *context)
{
	if (!wants_connection(peer))
		return -EALREADY;
	if (!rdm_room_take(peer, false))
		return -EUSERS;
	conn->outgoing = true;
	rdm_conn_attach(conn, peer);
	peer->conn = conn;
	*context = list_first_entry(&peer->queue, struct rdm_out, link)->context;
	return 0;
}

/* Call with the lane unlocked. */
static void connect_to(struct rdm_port *port, struct rdm_peer *peer)
{
	struct rdm_conn *conn = rdm_conn_alloc(port);
	struct rdm_lane *lane = peer->lane;
	u8 context;
	int ret;

	spin_lock_irq(&lane->lock);
	ret = conn ? attach_outgoing(conn, peer, &context) : -ENOMEM;
	if (ret && wants_connection(peer)) {
		rdm_connect_failed(port, peer, -ret);
		rdm_peer_kick(peer);
	}
	rdm_lane_unlock(lane);
	if (!ret || ret == -EUSERS)
		rdm_room_make(peer, false);
	if (ret) {
		kvfree(conn);
		return;
	}

	ret = connect_channel(conn, context);
	spin_lock_irq(&lane->lock);
	if (ret)
		rdm_conn_fail(conn, -ret);
	rdm_lane_unlock(lane);
}

/* A range, as a time long past would seem to be ahead once jiffies wrap. */
static bool is_backing_off(const struct rdm_peer *peer)
{
	return time_in_range(peer->retry_at, jiffies + 1, jiffies + LONGEST_BACKOFF);
}

/* Connects to peers whose backoff is over. Returns @next, or an earlier retry time. */
unsigned long rdm_connect_pending(struct rdm_lane *lane, unsigned long next)
{
	struct rdm_port *port = lane->port;
	struct rdm_peer *peer;
	LIST_HEAD(round);
	bool wanted;

	spin_lock_irq(&lane->lock);
	list_splice_init(&lane->to_connect, &round);
	while ((peer = list_first_entry_or_null(&round, struct rdm_peer, connect_link))) {
		wanted = wants_connection(peer) && port->transport.up;
		if (wanted && is_backing_off(peer)) {
			list_move_tail(&peer->connect_link, &lane->to_connect);
			if (time_before(peer->retry_at, next))
				next = peer->retry_at;
			continue;
		}
		list_del_init(&peer->connect_link);
		spin_unlock_irq(&lane->lock);
		if (wanted)
			connect_to(port, peer);
		rdm_peer_put(port, peer);
		spin_lock_irq(&lane->lock);
	}
	spin_unlock_irq(&lane->lock);
	return next;
}
