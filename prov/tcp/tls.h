/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* TLS 1.3, by the kernel's handshake service and kTLS. */
#ifndef _KTCP_TLS_H
#define _KTCP_TLS_H

#include "socket.h"

/* Without these, tls.c is not built and the core sets no key. */
#define KTCP_HAS_TLS (IS_ENABLED(CONFIG_TLS) && IS_ENABLED(CONFIG_NET_HANDSHAKE) && \
		      IS_ENABLED(CONFIG_NVME_KEYRING))

struct ktcp_ep;
struct ktcp_tls;

int ktcp_tls_open(struct ktcp_ep *ep);
int ktcp_tls_start(struct ktcp_ep *ep);
int ktcp_tls_result(struct ktcp_ep *ep);
void ktcp_tls_close(struct ktcp_ep *ep, bool reset);

int ktcp_tls_send(struct ktcp_ep *ep, struct msghdr *msg);
int ktcp_tls_read(struct socket *sock, read_descriptor_t *desc, sk_read_actor_t actor);

#endif /* _KTCP_TLS_H */
