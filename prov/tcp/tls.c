// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * TLS. After the hellos the socket is lent to tlshd, which does the handshake with the
 * endpoint's pre-shared key and turns kTLS on. Frames then travel in TLS records.
 *
 * tlshd takes keys only from its own keyrings, and NVMe's is the one that it has without being
 * configured. The key is there for as long as the handshake lasts.
 */
#include <linux/file.h>
#include <linux/key.h>
#include <linux/nvme-keyring.h>
#include <net/tls.h>
#include <net/handshake.h>
#include "endpoint.h"

/* The handshake service queues only a few requests, and tells nobody when it has room. */
#define SUBMIT_RETRY (HZ / 50)

struct ktcp_tls {
	struct key *key;
	bool submitted;
	/* The result, valid once @finished is set. @done follows the callback's last access. */
	int status;
	key_serial_t peer_key;
	bool finished;
	struct completion done;
};

/* Gives the socket the file that tlshd needs. After an error the socket may be gone. */
int ktcp_tls_open(struct ktcp_ep *ep)
{
	struct ktcp_tls *tls = kzalloc(sizeof(*tls), GFP_KERNEL);
	struct file *file;

	if (!tls)
		return -ENOMEM;
	file = sock_alloc_file(ep->sock, O_CLOEXEC, NULL);
	if (IS_ERR(file)) {
		ep->sock = NULL;
		kfree(tls);
		return PTR_ERR(file);
	}
	init_completion(&tls->done);
	ep->tls = tls;
	return 0;
}

/*
 * tlshd's server side searches for a key of the type "psk". The client's is given by its
 * number, and has another type so that on one machine neither displaces the other.
 */
static int ktcp_tls_lend_key(struct ktcp_ep *ep)
{
	struct key *keyring = key_lookup(nvme_keyring_id());
	const struct kfi_psk *psk = ep->base.psk;
	key_ref_t key;

	if (IS_ERR(keyring))
		return PTR_ERR(keyring);
	key = key_create_or_update(make_key_ref(keyring, true), ep->base.passive ? "psk" : "user",
				   psk->identity, psk->key, sizeof(psk->key),
				   KEY_POS_VIEW | KEY_POS_READ | KEY_POS_SEARCH,
				   KEY_ALLOC_NOT_IN_QUOTA);
	key_put(keyring);
	if (IS_ERR(key))
		return PTR_ERR(key);
	ep->tls->key = key_ref_to_ptr(key);
	return 0;
}

static void ktcp_tls_withdraw_key(struct ktcp_tls *tls)
{
	if (tls->key)
		key_invalidate(tls->key);
	key_put(tls->key);
	tls->key = NULL;
}

static void ktcp_tls_done(void *context, int status, key_serial_t peer_key)
{
	struct ktcp_ep *ep = context;
	struct ktcp_tls *tls = ep->tls;

	tls->status = status;
	tls->peer_key = peer_key;
	/* Pairs with ktcp_tls_result(). */
	smp_store_release(&tls->finished, true);
	ktcp_worker_kick(&ep->worker);
	complete(&tls->done);
}

/* Returns 0 once tlshd has been asked, -EAGAIN until the next kick, or -ESRCH without it. */
int ktcp_tls_start(struct ktcp_ep *ep)
{
	struct ktcp_tls *tls = ep->tls;
	struct tls_handshake_args args = {
		.ta_sock = ep->sock,
		.ta_done = ktcp_tls_done,
		.ta_data = ep,
		/* Only logged, but read even after a cancel. With none, tlshd would need DNS. */
		.ta_peername = ep->sock->sk->sk_prot->name,
		.ta_timeout_ms = ep->base.options.connect_timeout,
		.ta_keyring = nvme_keyring_id(),
		.ta_num_peerids = 1,
	};
	int ret;

	if (tls->submitted)
		return 0;
	ret = tls->key ? 0 : ktcp_tls_lend_key(ep);
	if (ret)
		return ret;
	args.ta_my_peerids[0] = key_serial(tls->key);
	if (ep->base.passive)
		ret = tls_server_hello_psk(&args, GFP_KERNEL);
	else
		ret = tls_client_hello_psk(&args, GFP_KERNEL);
	if (ret == -EAGAIN)
		ktcp_worker_kick_at(&ep->worker, jiffies + SUBMIT_RETRY);
	tls->submitted = !ret;
	return ret;
}

static bool ktcp_socket_is_encrypted(const struct sock *sk)
{
	const struct tcp_ulp_ops *ulp = inet_csk(sk)->icsk_ulp_ops;
	const struct tls_context *context = tls_get_ctx(sk);

	return ulp && !strcmp(ulp->name, "tls") && context->prot_info.version == TLS_1_3_VERSION &&
	       context->tx_conf != TLS_BASE && context->rx_conf != TLS_BASE;
}

/* Returns 0, -EAGAIN until the next kick, or -ECOMM. */
int ktcp_tls_result(struct ktcp_ep *ep)
{
	struct ktcp_tls *tls = ep->tls;
	bool same_key;

	/* Pairs with ktcp_tls_done(). */
	if (!smp_load_acquire(&tls->finished))
		return -EAGAIN;
	/* tlshd would let a client use any key in its keyrings. */
	same_key = tls->peer_key == key_serial(tls->key);
	ktcp_tls_withdraw_key(tls);
	return !tls->status && same_key && ktcp_socket_is_encrypted(ep->sock->sk) ? 0 : -ECOMM;
}

/* The file's last reference goes later, and may be tlshd's. So the connection ends here. */
void ktcp_tls_close(struct ktcp_ep *ep, bool reset)
{
	struct ktcp_tls *tls = ep->tls;
	struct sock *sk = ep->sock->sk;

	if (tls->submitted && !tls_handshake_cancel(sk))
		wait_for_completion(&tls->done);
	ktcp_tls_withdraw_key(tls);
	if (reset)
		sk->sk_prot->diag_destroy(sk, ECONNABORTED);
	else
		kernel_sock_shutdown(ep->sock, SHUT_WR);
	if (ep->established)
		ktcp_socket_unprepare(ep->sock);
	fput(ep->sock->file);
	kfree(tls);
}

/* For a socket that is not locked. */
int ktcp_tls_send(struct ktcp_ep *ep, struct msghdr *msg)
{
	int ret = sock_sendmsg(ep->sock, msg);

	if (ret != -EAGAIN && ret != -EINTR && ret != -ENOMEM)
		return ret;
	/* After a signal, or without memory for a record, the socket may never wake the worker. */
	if (ret != -EAGAIN || !READ_ONCE(ep->sock->sk->sk_wmem_queued))
		ktcp_worker_kick_at(&ep->worker, jiffies + 1);
	return -EAGAIN;
}

struct ktcp_record {
	struct sk_buff *skb;
	unsigned int offset;
};

static int ktcp_tls_take_record(read_descriptor_t *desc, struct sk_buff *skb, unsigned int offset,
				size_t len)
{
	*(struct ktcp_record *)desc->arg.data = (struct ktcp_record){ skb_get(skb), offset };
	desc->count = 0;
	return len;
}

/* kTLS may have taken a record off the receive queue, or have failed by itself. */
static bool ktcp_tls_readable(const struct socket *sock)
{
	return ktcp_socket_readable(sock) || sk_is_readable(sock->sk) ||
	       READ_ONCE(sock->sk->sk_err);
}

/*
 * As tcp_read_sock(), for a socket that is not locked. Returns 0, or why nothing more can come.
 *
 * @actor runs without the lock: it takes a region, and sending takes the two the other way round.
 */
int ktcp_tls_read(struct socket *sock, read_descriptor_t *desc, sk_read_actor_t actor)
{
	struct ktcp_record record;
	int len = 0, used = 0;

	while (used == len && desc->count && ktcp_tls_readable(sock)) {
		read_descriptor_t one = { .arg.data = &record, .count = 1 };

		lock_sock(sock->sk);
		len = sock->ops->read_sock(sock->sk, &one, ktcp_tls_take_record);
		release_sock(sock->sk);
		if (len <= 0)
			return len == -EAGAIN ? 0 : len ?: -ECONNRESET;
		used = actor(desc, record.skb, record.offset, len);
		consume_skb(record.skb);
	}
	return 0;
}
