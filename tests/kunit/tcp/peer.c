// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <linux/tcp.h>
#include <kfi_compat/socket.h>
#include "peer.h"

KUNIT_DEFINE_ACTION_WRAPPER(release_socket, sock_release, struct socket *);

struct ktcp_frame frame_of(struct header header)
{
	return (struct ktcp_frame){
		.type = header.type,
		.flags = header.flags,
		.reason = cpu_to_le16(header.reason),
		.len = cpu_to_le32(header.len),
		.seq = cpu_to_le32(header.seq),
		.ack = cpu_to_le32(header.ack),
		.key = cpu_to_le64(header.key),
		.addr = cpu_to_le64(header.addr),
		.data = cpu_to_le64(header.data),
	};
}

struct ktcp_hello hello_of(enum ktcp_hello_type type)
{
	return (struct ktcp_hello){
		.magic = cpu_to_le32(KTCP_MAGIC),
		.type = type,
		.min_version = KTCP_VERSION,
		.max_version = KTCP_VERSION,
		.read_depth_in = 2,
		.read_depth_out = 2,
	};
}

static struct socket *adopt(struct kunit *test, struct socket *sock)
{
	FX_OK(test, kunit_add_action_or_reset(test, release_socket, sock));
	sock->sk->sk_rcvtimeo = msecs_to_jiffies(FX_TIMEOUT_MS);
	sock->sk->sk_sndtimeo = msecs_to_jiffies(FX_TIMEOUT_MS);
	tcp_sock_set_nodelay(sock->sk);
	return sock;
}

static struct socket *open_socket(struct kunit *test)
{
	struct socket *sock;

	FX_OK(test, sock_create_kern(&init_net, AF_INET, SOCK_STREAM, 0, &sock));
	sk_net_refcnt_upgrade(sock->sk);
	return adopt(test, sock);
}

struct socket *peer_connect(struct kunit *test, const struct sockaddr_in *addr, int window)
{
	struct socket *sock = open_socket(test);

	if (window)
		sock_set_rcvbuf(sock->sk, window);
	FX_OK(test, kernel_connect(sock, (void *)addr, sizeof(*addr), 0));
	return sock;
}

struct socket *peer_listen(struct kunit *test, struct sockaddr_in *addr)
{
	struct socket *sock = open_socket(test);

	*addr = (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	FX_OK(test, kernel_bind(sock, (void *)addr, sizeof(*addr)));
	KUNIT_ASSERT_GT(test, kernel_getsockname(sock, (void *)addr), 0);
	FX_OK(test, kernel_listen(sock, 1));
	return sock;
}

struct socket *peer_accept(struct kunit *test, struct socket *listener)
{
	struct socket *sock;

	FX_OK(test, kernel_accept(listener, &sock, 0));
	return adopt(test, sock);
}

void peer_close(struct kunit *test, struct socket *sock)
{
	kunit_release_action(test, release_socket, sock);
}

bool peer_try_write(struct socket *sock, const void *bytes, size_t len)
{
	struct msghdr msg = { .msg_flags = MSG_NOSIGNAL };
	struct kvec iov = { (void *)bytes, len };

	return kernel_sendmsg(sock, &msg, &iov, 1, len) == len;
}

static int receive(struct socket *sock, void *bytes, size_t len)
{
	struct kvec iov = { bytes, len };
	struct msghdr msg = {};

	return kernel_recvmsg(sock, &msg, &iov, 1, len, MSG_WAITALL);
}

bool peer_try_read(struct socket *sock, void *bytes, size_t len)
{
	return receive(sock, bytes, len) == len;
}

void peer_send(struct kunit *test, struct socket *sock, struct ktcp_frame frame,
	       const void *payload)
{
	KUNIT_ASSERT_TRUE(test, peer_try_write(sock, &frame, sizeof(frame)));
	if (payload)
		KUNIT_ASSERT_TRUE(test, peer_try_write(sock, payload, le32_to_cpu(frame.len)));
}

struct ktcp_frame peer_expect(struct kunit *test, struct socket *sock, enum ktcp_frame_type type)
{
	struct ktcp_frame frame;

	do {
		KUNIT_ASSERT_TRUE_MSG(test, peer_try_read(sock, &frame, sizeof(frame)),
				      "no frame of type %d", type);
	} while (frame.type == KTCP_ACK && type != KTCP_ACK);
	KUNIT_ASSERT_EQ(test, frame.type, type);
	return frame;
}

void peer_expect_disconnect(struct kunit *test, struct socket *sock)
{
	char byte;
	int ret = receive(sock, &byte, 1);

	KUNIT_EXPECT_TRUE_MSG(test, !ret || ret == -ECONNRESET, "reading gave %d", ret);
}
