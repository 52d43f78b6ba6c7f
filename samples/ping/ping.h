/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The protocol of rdma-core's rping, on a bare connected endpoint.
 *
 * There is no connection data. One ping is:
 *
 *   client                          server
 *     | ---- send: its source ------> |
 *     | <=== RDMA read of that ====== |
 *     | <--- send: go on ------------ |
 *     | ---- send: its sink --------> |
 *     | <=== RDMA write to that ===== |
 *     | <--- send: go on ------------ |
 *
 * The two sides take turns, so neither needs credits or a second receive.
 */
#ifndef _KFI_PING_H
#define _KFI_PING_H

#include <kfi_cm_ext.h>
#include <kfi_rma.h>

#define PING_PORT	7174
/* rping's own limit. */
#define PING_SIZE_MAX	65535

/* Every message has this form. The contents of the server's mean nothing. */
struct ping_msg {
	__be64 addr;
	__be32 key;
	__be32 len;
};

/* One connection, with a domain of its own: no other peer can use its keys. */
struct ping_link {
	struct kfid_domain *domain;
	struct kfid_eq *eq;
	struct kfid_cq *cq;
	struct kfid_ep *ep;
	/* Allocated apart, since the device writes to it. */
	struct ping_msg *recv_buf;
};

/* Large enough for a connection event with any transport's private data. */
union ping_event {
	struct kfi_eq_cm_entry cm;
	u8 bytes[sizeof(struct kfi_eq_cm_entry) + 256];
};

#define ping_close(object)				\
	do {						\
		typeof(object) __open = (object);	\
							\
		if (__open)				\
			kfi_close(&__open->fid);	\
	} while (0)

/* main.c */
extern unsigned int ping_timeout_ms;

/* link.c */
int ping_link_open(struct ping_link *link, struct kfid_fabric *fabric,
		   const struct kfi_info *info);
void ping_link_close(struct ping_link *link);
int ping_wait_connected(struct ping_link *link);
int ping_wait_rdma(struct ping_link *link, ssize_t posted);
int ping_post_recv(struct ping_link *link);
int ping_send(struct ping_link *link, const struct ping_msg *msg);
int ping_wait_recv(struct ping_link *link);

/* client.c */
int ping_client_run(const struct kfi_info *info, unsigned int count, size_t size);

/* server.c */
int ping_server_start(const struct kfi_info *info);
void ping_server_stop(void);

#endif /* _KFI_PING_H */
