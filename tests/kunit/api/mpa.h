/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A plain socket as an iWARP peer, to set the order of events that would race. */
#ifndef _TEST_MPA_H
#define _TEST_MPA_H

#include <net/tcp.h>
#include "fixture.h"

/* The socket is released when the case ends. */
struct socket *mpa_socket(struct kunit *test, int family);
/* Returns once the bytes are in the peer's socket. */
void mpa_deliver(struct kunit *test, struct socket *sock, const void *bytes, size_t len);
/* Connects @sock to the case's listener, and returns the request that this makes. */
struct fx_event *mpa_request(struct fx *fx, struct socket *sock);

#endif /* _TEST_MPA_H */
