// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "mpa.h"

KUNIT_DEFINE_ACTION_WRAPPER(release_socket, sock_release, struct socket *);

struct socket *mpa_socket(struct kunit *test, int family)
{
	struct socket *sock;

	FX_OK(test, sock_create_kern(&init_net, family, SOCK_STREAM, 0, &sock));
	FX_OK(test, kunit_add_action_or_reset(test, release_socket, sock));
	return sock;
}

void mpa_deliver(struct kunit *test, struct socket *sock, const void *bytes, size_t len)
{
	struct kvec vec = { (void *)bytes, len };
	struct tcp_sock *tcp = tcp_sk(sock->sk);
	struct msghdr msg = {};

	KUNIT_ASSERT_EQ(test, kernel_sendmsg(sock, &msg, &vec, 1, len), len);
	KUNIT_ASSERT_TRUE(test, fx_eventually(READ_ONCE(tcp->snd_una) == tcp->write_seq));
}

struct fx_event *mpa_request(struct fx *fx, struct socket *sock)
{
	/* Revision 1, without markers, CRC or data (RFC 5044). */
	static const char request[20] = "MPA ID Req Frame\0\1\0";

	FX_OK(fx->test, kernel_connect(sock, (void *)&fx->pep_addr, sizeof(fx->pep_addr), 0));
	mpa_deliver(fx->test, sock, request, sizeof(request));
	return fx_expect_event(fx, fx->pep_eq, &fx->pep->fid, KFI_CONNREQ);
}
