// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Provokes the faults of siw that other tests step around; see Documentation/kverbs.rst. */
#include <kfi_compat/tcp_lookup.h>
#include "mpa.h"

/* Where a fault takes a race, which a busy machine can lose now and then. */
#define PROVOCATIONS 20

struct reply_watch {
	struct sock *server;
	/* The server's callback at the time that its MPA reply arrived. */
	void (*data_ready)(struct sock *sk);
};

static void reply_arrived(struct sock *sk)
{
	struct reply_watch *watch = sk->sk_user_data;

	WRITE_ONCE(watch->data_ready, READ_ONCE(watch->server->sk_data_ready));
}

static void set_data_ready(struct sock *sk, void (*data_ready)(struct sock *sk), void *user_data)
{
	lock_sock(sk);
	sk->sk_user_data = user_data;
	sk->sk_data_ready = data_ready;
	release_sock(sk);
}

static struct sock *other_end(struct fx *fx, struct socket *client)
{
	const struct inet_sock *inet = inet_sk(client->sk);
	struct sock *sk;

	rcu_read_lock();
	sk = kfi_tcp_lookup(inet_lookup_established, &init_net, inet->inet_saddr, inet->inet_sport,
			    inet->inet_daddr, inet->inet_dport, 0);
	rcu_read_unlock();
	KUNIT_ASSERT_NOT_NULL(fx->test, sk);
	return sk;
}

static bool replies_before_it_watches(struct fx *fx)
{
	struct socket *client = mpa_socket(fx->test, AF_INET);
	void (*usual)(struct sock *sk) = client->sk->sk_data_ready;
	struct fx_end server = { .domain = fx->server.domain };
	struct reply_watch watch = {};
	bool replied, changed;

	fx_endpoint(fx, &server, mpa_request(fx, client)->info);
	watch.server = other_end(fx, client);
	set_data_ready(client->sk, reply_arrived, &watch);
	replied = !kfi_accept(server.ep, NULL, 0) && fx_eventually(READ_ONCE(watch.data_ready));
	set_data_ready(client->sk, usual, NULL);
	changed = watch.data_ready != READ_ONCE(watch.server->sk_data_ready);
	sock_gen_put(watch.server);
	KUNIT_ASSERT_TRUE(fx->test, replied);
	return changed;
}

static void provoke(struct fx *fx, const char *name, bool (*shows)(struct fx *fx))
{
	bool shown = false;

	for (int i = 0; i < PROVOCATIONS && !shown; i++)
		shown = shows(fx);
	fx_known_failure(fx->test, name, shown);
}

static void socket_is_watched_before_the_reply(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	fx_listen(fx);
	provoke(fx, "siw-overlooked-message", replies_before_it_watches);
}

static struct socket *listen_plainly(struct fx *fx, struct sockaddr_storage *addr)
{
	struct socket *listener = mpa_socket(fx->test, AF_INET);

	FX_OK(fx->test, kfi_parse_addr(fx->row->addr, 0, addr));
	FX_OK(fx->test, kernel_bind(listener, (void *)addr, sizeof(*addr)));
	FX_OK(fx->test, kernel_listen(listener, 1));
	KUNIT_ASSERT_GT(fx->test, kernel_getsockname(listener, (void *)addr), 0);
	return listener;
}

static void rejection_keeps_its_data_beside_a_fin(struct kunit *test)
{
	/* Revision 1, rejected, with four bytes of data. */
	static const char reply[24] = "MPA ID Rep Frame\x20\1\0\4why";
	struct kvec out = { (void *)reply, sizeof(reply) };
	struct msghdr request = {}, held = { .msg_flags = MSG_MORE };
	struct fx *fx = fx_open(test);
	struct kvec in = { fx_zeroed(fx, SZ_1K), SZ_1K };
	struct sockaddr_storage addr;
	struct socket *listener = listen_plainly(fx, &addr), *server;
	struct fx_event *refusal;

	FX_OK(test, kfi_connect(fx_endpoint(fx, &fx->client, fx->info), &addr, NULL, 0));
	FX_OK(test, kernel_accept(listener, &server, 0));
	KUNIT_EXPECT_GT(test, kernel_recvmsg(server, &request, &in, 1, in.iov_len, 0), 0);
	KUNIT_EXPECT_EQ(test, kernel_sendmsg(server, &held, &out, 1, out.iov_len), out.iov_len);
	sock_release(server);

	refusal = fx_expect_error_event(fx, fx->client.eq, &fx->client.ep->fid, ECONNREFUSED);
	fx_known_failure(test, "siw-lost-rejection", !refusal->len);
	if (refusal->len)
		KUNIT_EXPECT_STREQ(test, (char *)refusal->data, "why");
}

static bool fails_an_empty_read(struct fx *fx)
{
	const size_t len = SZ_512K;
	struct kfid_mr *mr;
	void *buf;

	buf = fx_random_vmalloc(fx, len);
	mr = fx_region(fx, &fx->server, fx_random_vmalloc(fx, len), len, KFI_REMOTE_READ);
	FX_OK(fx->test, kfi_readmsg(fx->client.ep, fx_rma_msg(fx, buf, len, mr, buf),
				    KFI_COMPLETION | KFI_MORE));
	FX_OK(fx->test, kfi_read(fx->client.ep, NULL, 0, NULL, 0, mr->iova, mr->key, NULL));
	fx_expect(fx, fx->client.tx_cq, buf, FX_READ, 0);
	return fx_next(fx, fx->client.tx_cq).err;
}

static void empty_read_behind_a_long_one_succeeds(struct kunit *test)
{
	provoke(fx_pair(test), "siw-empty-read", fails_an_empty_read);
}

static struct kunit_case cases[] = {
	FX_CASE_WITH(socket_is_watched_before_the_reply, siw),
	FX_CASE_WITH(rejection_keeps_its_data_beside_a_fin, siw),
	FX_CASE_WITH(empty_read_behind_a_long_one_succeeds, siw),
	{}
};

FX_SUITE(kfi_siw_faults, cases);
