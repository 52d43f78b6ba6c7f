// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Connecting and accepting. The active side sends a request hello once TCP has connected,
 * and its worker reads the reply. The passive side takes the socket over from the listener
 * and replies at once. With TLS its worker replies, once tlshd is ready to take the socket, and
 * both sides then wait for the handshake. The core's connect timeout bounds it all.
 */
#include "endpoint.h"

static __le32 ktcp_features(const struct ktcp_ep *ep)
{
	return cpu_to_le32(ep->base.psk ? KTCP_FEATURE_TLS : 0);
}

static void ktcp_prepare_hello(const struct ktcp_ep *ep, struct ktcp_hello *hello,
			       enum ktcp_hello_type type, const void *data,
			       size_t len)
{
	ktcp_hello_init(hello, type, data, len);
	hello->features = ktcp_features(ep);
	hello->read_depth_in = ep->base.options.read_depth_in;
	hello->read_depth_out = ep->base.options.read_depth_out;
}

static void ktcp_establish(struct ktcp_ep *ep, const void *data, size_t len)
{
	ktcp_socket_prepare(ep->sock, &ep->base.options);
	mutex_lock(&ep->mutex);
	ep->established = true;
	mutex_unlock(&ep->mutex);
	kfi_ep_connected(&ep->base, data, len);
}

static void ktcp_start_worker(struct ktcp_ep *ep)
{
	ktcp_watch(&ep->watch, ep->sock, &ep->worker);
	ktcp_worker_kick(&ep->worker);
}

static int ktcp_bind_and_connect(struct kfi_ep *base)
{
	struct sockaddr_storage peer = base->peer;
	struct socket *sock;
	int ret;

	sock = ktcp_socket_open(base->domain->net, &base->local, &peer, base->tos);
	if (IS_ERR(sock))
		return PTR_ERR(sock);
	ktcp_socket_set_memalloc(sock);
	ret = kernel_connect(sock, (void *)&peer, sizeof(peer), O_NONBLOCK);
	if (ret && ret != -EINPROGRESS) {
		sock_release(sock);
		/* TCP gives -EADDRNOTAVAIL if this port is already connected to the peer. */
		return ret == -EADDRNOTAVAIL ? -EADDRINUSE : ret;
	}
	to_ktcp_ep(base)->sock = sock;
	return 0;
}

int ktcp_connect(struct kfi_ep *base, const void *data, size_t len)
{
	struct ktcp_ep *ep = to_ktcp_ep(base);
	int ret = kfi_ep_check_source(base);

	if (ret)
		return ret;
	ret = kfi_ep_bind_source(base, ktcp_bind_and_connect);
	if (!ret && KTCP_HAS_TLS && base->psk)
		ret = ktcp_tls_open(ep);
	if (ret)
		return ret;

	/* The reply is later read into the same buffer. */
	ktcp_prepare_hello(ep, &ep->handshake.buf.hello, KTCP_REQUEST, data, len);
	ktcp_start_worker(ep);
	return 0;
}

static int ktcp_send_connreq(struct ktcp_ep *ep)
{
	int ret;

	if (READ_ONCE(ep->sock->sk->sk_state) == TCP_SYN_SENT)
		return -EAGAIN;
	/* If TCP did not connect, this gives the cause. */
	ret = ktcp_hello_send(ep->sock, &ep->handshake.buf.hello);
	if (ret)
		return ret;
	ep->handshake.sent = true;
	kfi_ep_progress(&ep->base, KFI_ADDR_RESOLVED);
	kfi_ep_progress(&ep->base, KFI_ROUTE_RESOLVED);
	return 0;
}

static int ktcp_handle_reply(struct ktcp_ep *ep, const struct ktcp_hello *reply)
{
	size_t len = le16_to_cpu(reply->len);
	int ret;

	if (reply->type == KTCP_REJECT) {
		kfi_ep_fail(&ep->base, &(struct kfi_failure){
			.err = ktcp_uses_tls(ep) && reply->reason == KTCP_NO_TLS ? ENOPKG :
										   ECONNREFUSED,
			.prov_errno = reply->reason,
			.data = reply->data,
			.len = len,
		});
		return 0;
	}
	/* The listener chooses one version, and must agree to TLS. */
	if (reply->type != KTCP_ACCEPT || reply->features != ktcp_features(ep) ||
	    reply->min_version != KTCP_VERSION ||
	    reply->max_version != KTCP_VERSION)
		return -EPROTO;
	if (ktcp_uses_tls(ep)) {
		ret = ktcp_tls_start(ep);
		if (!ret)
			ret = ktcp_tls_result(ep);
		if (ret)
			return ret;
	}
	kfi_ep_agree_read_depths(&ep->base, reply->read_depth_out, reply->read_depth_in);
	ktcp_establish(ep, reply->data, len);
	return 0;
}

static int ktcp_continue_connect(struct ktcp_ep *ep)
{
	struct ktcp_hello_buf *buf = &ep->handshake.buf;
	int ret = ep->handshake.sent ? 0 : ktcp_send_connreq(ep);

	if (!ret)
		ret = ktcp_hello_receive(ep->sock, buf);
	if (!ret)
		ret = ktcp_handle_reply(ep, &buf->hello);
	return ret;
}

/* The peer learns from the reply whether there is a tlshd here. */
static int ktcp_send_tls_reply(struct ktcp_ep *ep)
{
	struct ktcp_hello *hello = &ep->handshake.buf.hello;
	int ret = ktcp_tls_start(ep);

	if (!ret)
		return ktcp_hello_send(ep->sock, hello);
	if (ret != -EAGAIN) {
		ktcp_hello_init(hello, KTCP_REJECT, NULL, 0);
		hello->reason = KTCP_NO_TLS;
		ktcp_hello_send(ep->sock, hello);
	}
	return ret;
}

static int ktcp_continue_accept(struct ktcp_ep *ep)
{
	int ret = ep->handshake.sent ? 0 : ktcp_send_tls_reply(ep);

	if (ret)
		return ret;
	ep->handshake.sent = true;
	ret = ktcp_tls_result(ep);
	if (!ret)
		ktcp_establish(ep, NULL, 0);
	return ret;
}

/* Takes an endpoint that is not yet established as far as its socket allows. */
void ktcp_handshake(struct ktcp_ep *ep)
{
	int ret;

	if (ktcp_uses_tls(ep) && ep->base.passive)
		ret = ktcp_continue_accept(ep);
	else
		ret = ktcp_continue_connect(ep);
	if (ret == -EPROTO) {
		ktcp_count(ep->base.domain->device, KTCP_BAD_HELLOS);
		ktcp_ep_fail(ep, EPROTO, KTCP_MALFORMED);
	} else if (ret && ret != -EAGAIN) {
		ktcp_ep_fail(ep, -ret, KTCP_NO_REASON);
	}
}

int ktcp_accept(struct kfi_ep *base, void *handle, const void *data, size_t len)
{
	struct ktcp_request *request = handle;
	const struct ktcp_hello *asked = &request->buf.hello;
	struct ktcp_ep *ep = to_ktcp_ep(base);
	struct ktcp_hello *reply = &ep->handshake.buf.hello;
	int ret = -ECONNRESET;

	ep->sock = request->sock;
	ktcp_socket_set_memalloc(ep->sock);
	kfi_ep_agree_read_depths(base, asked->read_depth_out, asked->read_depth_in);
	ktcp_prepare_hello(ep, reply, KTCP_ACCEPT, data, len);
	if (reply->features & ~asked->features)
		ret = -EPROTO;
	else if (READ_ONCE(ep->sock->sk->sk_state) == TCP_ESTABLISHED)
		ret = ktcp_socket_set_tos(ep->sock, base->tos);
	kfree(request);
	if (ret)
		return ret;

	if (KTCP_HAS_TLS && base->psk) {
		ret = ktcp_tls_open(ep);
	} else {
		ret = ktcp_hello_send(ep->sock, reply);
		if (!ret)
			ktcp_establish(ep, NULL, 0);
	}
	if (!ret)
		ktcp_start_worker(ep);
	return ret;
}
