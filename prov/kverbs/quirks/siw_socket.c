// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Workarounds for what siw does with its TCP sockets. */
#include <rdma/iw_cm.h>
#include <kfi_compat/tcp_lookup.h>
#include "quirks.h"

/* The part of each second of a TCP connect that is well clear of its SYNs. */
#define SAFE_ABORT_FROM (HZ / 2)
#define SAFE_ABORT_UNTIL (HZ * 9 / 10)

/*
 * A close just after the TCP handshake frees a siw peer's listener. SYNs are retransmitted at
 * whole seconds, which is also when timeouts tend to expire. Returns the jiffies until the
 * connect can be aborted safely.
 */
unsigned long kverbs_siw_abort_delay(unsigned long connecting_since)
{
	unsigned long phase = (jiffies - connecting_since) % HZ;

	if (phase >= SAFE_ABORT_FROM && phase < SAFE_ABORT_UNTIL)
		return 0;
	return (HZ + SAFE_ABORT_FROM - phase) % HZ;
}

/* The mapped addresses are the socket's own, whatever iwpmd makes of them. */
static struct sock *find_socket(const struct iw_cm_id *id, const struct rdma_dev_addr *link)
{
	if (id->m_local_addr.ss_family == AF_INET) {
		const struct sockaddr_in *local = (void *)&id->m_local_addr;
		const struct sockaddr_in *peer = (void *)&id->m_remote_addr;

		return kfi_tcp_lookup(inet_lookup_established, link->net,
				      peer->sin_addr.s_addr, peer->sin_port,
				      local->sin_addr.s_addr, local->sin_port, link->bound_dev_if);
	}
#if IS_ENABLED(CONFIG_IPV6)
	if (id->m_local_addr.ss_family == AF_INET6) {
		const struct sockaddr_in6 *local = (void *)&id->m_local_addr;
		const struct sockaddr_in6 *peer = (void *)&id->m_remote_addr;

		return kfi_tcp_lookup(__inet6_lookup_established, link->net,
				      &peer->sin6_addr, peer->sin6_port,
				      &local->sin6_addr, ntohs(local->sin6_port),
				      local->sin6_scope_id ?: link->bound_dev_if, 0);
	}
#endif
	return NULL;
}

/*
 * siw sends its MPA reply before it watches the connection's socket. A message
 * that comes in between would lie there until more bytes follow, which for most
 * protocols is never. No verb makes siw look, so this goes through TCP.
 *
 * Call just after rdma_accept().
 */
void kverbs_siw_read_socket(struct rdma_cm_id *id)
{
	struct sock *sk;

	rcu_read_lock();
	sk = find_socket(rdma_iw_cm_id(id), &id->route.addr.dev_addr);
	rcu_read_unlock();
	if (!sk)
		return;
	if (sk_fullsock(sk)) {
		lock_sock(sk);
		/* In MPA's peer-to-peer mode, siw takes any call for the peer's RTR message. */
		if (!skb_queue_empty(&sk->sk_receive_queue))
			sk->sk_data_ready(sk);
		release_sock(sk);
	}
	sock_gen_put(sk);
}

/* iw_cm exports no flush of its events, but does one for an id that is destroyed in use. */
static void flush_iw_cm_events(struct ib_device *ib)
{
	struct iw_cm_id *id = iw_create_cm_id(ib, NULL, NULL);

	if (IS_ERR(id))
		return;
	id->add_ref(id);
	iw_destroy_cm_id(id);
	id->rem_ref(id);
}

/*
 * iw_cm drops the connect requests that are queued when their listener is destroyed. Nobody
 * rejects them, so their private data and siw's sockets leak. This closes the listening
 * socket first, and lets those requests reach the listener's handler.
 *
 * Call just before rdma_destroy_id().
 */
void kverbs_siw_drain_listener(struct rdma_cm_id *id)
{
	id->device->ops.iw_destroy_listen(rdma_iw_cm_id(id));
	flush_iw_cm_events(id->device);
}
