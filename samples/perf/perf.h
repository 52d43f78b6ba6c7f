/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef _PERF_H
#define _PERF_H

#include <kfi_cm_ext.h>
#include <kfi_domain.h>
#include <kfi_rma.h>
#include <kfi_storage.h>
#include "workload.h"

#define PERF_MAGIC	0x3250464b	/* "KFP2" */
/* Clients of one server, idle ones included. */
#define PERF_PEERS_MAX	2048
/* Entries that a handler reads at once. */
#define PERF_CQ_BATCH	16

/* A client's connection data. */
struct perf_request {
	__le32 magic;
	__le32 op;
	__le32 size;
	__le32 depth;
	__le32 batch;
};

/*
 * The server's first message: its buffer, as a target for writes and reads. It
 * answers an empty message, since on iWARP the side that connected must send first.
 */
struct perf_advert {
	__le64 addr;
	__le64 key;
};

/* A NIC and an address on it. */
struct perf_port {
	struct kfi_info *info;
	struct kfid_fabric *fabric;
	struct kfid_domain *domain;
};

/* One side of a connection. All its operations share the one buffer. */
struct perf_conn {
	struct perf_workload work;
	struct kfid_cq *cq;
	struct kfid_ep *ep;
	void *buf;
	size_t buf_size;
	struct kfid_mr *mr;
	void *desc;
};

/* What differs between a bare endpoint and a channel. */
struct perf_layer {
	const char *name;
	int (*listen)(struct perf_port *port);
	void (*unlisten)(void);
	int (*run)(struct perf_port *port, unsigned int idle);
};

extern const struct perf_layer perf_channel_layer;

/* Every object begins with its fid, and closing NULL does nothing. */
#define perf_close(object) kfi_close((struct kfid *)(object))

/* conn.c */
struct perf_request perf_make_request(const struct perf_workload *work);
int perf_parse_request(const void *data, size_t len, struct perf_workload *work);
int perf_conn_open(struct perf_conn *conn, struct perf_port *port,
		   struct kfi_info *info, struct kfid_eq *eq, u64 access,
		   kfi_comp_handler handler);
void perf_conn_close(struct perf_conn *conn);
int perf_post_receive(struct perf_conn *conn, size_t len, u64 flags);
int perf_send(struct perf_conn *conn, size_t len, u64 flags);
int perf_cq_error(struct kfid_cq *cq);

/* client.c and server.c */
int perf_endpoint_run(struct perf_port *port, unsigned int idle);
int perf_endpoint_listen(struct perf_port *port);
void perf_endpoint_unlisten(void);

#endif /* _PERF_H */
