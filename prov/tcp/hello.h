/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The exchange that opens a connection. */
#ifndef _KTCP_HELLO_H
#define _KTCP_HELLO_H

#include "socket.h"
#include "wire.h"

/* A hello, as far as it has arrived. */
struct ktcp_hello_buf {
	struct ktcp_hello hello;
	size_t received;
};

/* A connection from its arrival at a listener to its accept or reject. */
struct ktcp_request {
	struct socket *sock;
	struct ktcp_hello_buf buf;
	/* The other members are used only while it is half open. */
	struct list_head link;
	struct ktcp_watch watch;
	unsigned long deadline;
	struct kfi_device *device;
	struct sockaddr_storage local;
	struct sockaddr_storage peer;
};

void ktcp_hello_init(struct ktcp_hello *hello, enum ktcp_hello_type type,
		     const void *data, size_t len);
int ktcp_hello_send(struct socket *sock, struct ktcp_hello *hello);
int ktcp_hello_receive(struct socket *sock, struct ktcp_hello_buf *buf);

static inline bool ktcp_hello_has_our_version(const struct ktcp_hello *hello)
{
	return hello->min_version <= KTCP_VERSION &&
	       hello->max_version >= KTCP_VERSION;
}

#endif /* _KTCP_HELLO_H */
