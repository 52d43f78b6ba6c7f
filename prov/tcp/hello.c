// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "hello.h"

void ktcp_hello_init(struct ktcp_hello *hello, enum ktcp_hello_type type,
		     const void *data, size_t len)
{
	*hello = (struct ktcp_hello){
		.magic = cpu_to_le32(KTCP_MAGIC),
		.type = type,
		.min_version = KTCP_VERSION,
		.max_version = KTCP_VERSION,
		.len = cpu_to_le16(len),
	};
	if (len)
		memcpy(hello->data, data, len);
}

/* The send buffer is empty, so a short write can only mean a lack of memory. */
int ktcp_hello_send(struct socket *sock, struct ktcp_hello *hello)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	struct kvec iov = { hello, sizeof(*hello) };
	int ret = kernel_sendmsg(sock, &msg, &iov, 1, sizeof(*hello));

	if (ret == sizeof(*hello))
		return 0;
	if (ret >= 0 || ret == -EAGAIN)
		return -ENOMEM;
	return ret == -EPIPE ? -ECONNRESET : ret;
}

/* Returns 0 once it is whole, -EAGAIN, -EPROTO, or the socket's error. */
int ktcp_hello_receive(struct socket *sock, struct ktcp_hello_buf *buf)
{
	struct ktcp_hello *hello = &buf->hello;

	while (buf->received < sizeof(*hello)) {
		struct kvec iov = {
			.iov_base = (void *)hello + buf->received,
			.iov_len = sizeof(*hello) - buf->received,
		};
		struct msghdr msg = {};
		int ret;

		ret = kernel_recvmsg(sock, &msg, &iov, 1, iov.iov_len,
				     MSG_DONTWAIT);
		if (ret <= 0)
			return ret ?: -ECONNRESET;
		buf->received += ret;
		/* Another protocol may never send as much as a hello. */
		if (buf->received >= sizeof(hello->magic) &&
		    le32_to_cpu(hello->magic) != KTCP_MAGIC)
			return -EPROTO;
	}
	return le16_to_cpu(hello->len) <= sizeof(hello->data) ? 0 : -EPROTO;
}
