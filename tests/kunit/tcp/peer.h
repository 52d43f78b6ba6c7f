/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The other side of a connection: a plain socket on the loopback interface. */
#ifndef _TCP_PEER_H
#define _TCP_PEER_H

#include <linux/in.h>
#include <net/sock.h>
#include "fixture.h"
#include "wire.h"

/* A frame's header from its members, in the CPU's byte order. */
struct header {
	u8 type, flags;
	u16 reason;
	u32 len, seq, ack;
	u64 key, addr, data;
};

struct ktcp_frame frame_of(struct header header);
#define FRAME(...) frame_of((struct header){ __VA_ARGS__ })

struct ktcp_hello hello_of(enum ktcp_hello_type type);

/* Sockets are closed when the case ends, if not before. @window 0 is TCP's choice. */
struct socket *peer_connect(struct kunit *test, const struct sockaddr_in *addr, int window);
struct socket *peer_listen(struct kunit *test, struct sockaddr_in *addr);
struct socket *peer_accept(struct kunit *test, struct socket *listener);
void peer_close(struct kunit *test, struct socket *sock);

/* These return whether all the bytes went or came. */
bool peer_try_write(struct socket *sock, const void *bytes, size_t len);
bool peer_try_read(struct socket *sock, void *bytes, size_t len);

/* Sends the header, and as many bytes of @payload, if given, as that says. */
void peer_send(struct kunit *test, struct socket *sock, struct ktcp_frame frame,
	       const void *payload);
/* Returns the next header that is not a bare acknowledgment. */
struct ktcp_frame peer_expect(struct kunit *test, struct socket *sock, enum ktcp_frame_type type);
void peer_expect_disconnect(struct kunit *test, struct socket *sock);

#endif /* _TCP_PEER_H */
