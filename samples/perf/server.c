// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The server, the target of the operations, on bare endpoints. */
#include <linux/kthread.h>
#include <linux/slab.h>
#include "perf.h"

/* The buffers of all clients together. */
#define BYTES_MAX SZ_64M

struct peer {
	struct perf_conn conn;
	struct list_head link;
	atomic_t steps_to_advert;
	/* The rest is the handler's. */
	bool asked;
	/* Messages of this round, and rounds not yet answered. */
	u32 received;
	u32 unanswered;
};

/* Only the thread touches these while it runs. */
static struct {
	struct perf_port *port;
	struct kfid_eq *eq;
	struct kfid_pep *pep;
	struct task_struct *thread;
	struct list_head peers;
	unsigned int peer_count;
	size_t bytes;
} server = { .peers = LIST_HEAD_INIT(server.peers) };

/* Called when the region is enabled, and when the client has asked, in either order. */
static void advertise_when_ready(struct peer *peer)
{
	if (atomic_dec_and_test(&peer->steps_to_advert) &&
	    perf_send(&peer->conn, sizeof(struct perf_advert), KFI_COMPLETION))
		kfi_shutdown(peer->conn.ep, 0);
}

static void handle_recv(struct peer *peer)
{
	struct perf_conn *conn = &peer->conn;
	bool last;

	if (!peer->asked) {
		peer->asked = true;
		advertise_when_ready(peer);
		return;
	}
	last = ++peer->received == conn->work.batch;
	if (perf_post_receive(conn, conn->work.size, last ? 0 : KFI_MORE))
		kfi_shutdown(conn->ep, 0);
	if (last) {
		peer->received = 0;
		peer->unanswered++;
	}
}

static void perf_server_cq_handler(struct kfid_cq *cq, void *context)
{
	struct peer *peer = container_of(context, struct peer, conn);
	struct kfi_cq_msg_entry entries[PERF_CQ_BATCH];
	ssize_t count;

	while ((count = kfi_cq_read(cq, entries, PERF_CQ_BATCH)) != -EAGAIN) {
		/* A failure disconnects, and the thread gets the event. */
		if (count < 0)
			perf_cq_error(cq);
		while (count-- > 0)
			if (entries[count].flags & KFI_RECV)
				handle_recv(peer);
	}
	/* If the queue is full, a completion brings us back. */
	while (peer->unanswered && !perf_send(&peer->conn, 0, KFI_COMPLETION))
		peer->unanswered--;
}

static void perf_free_peer(struct peer *peer)
{
	server.peer_count--;
	server.bytes -= peer->conn.work.size;
	list_del(&peer->link);
	perf_conn_close(&peer->conn);
	kfree(peer);
}

static int perf_accept(struct kfi_info *info, const void *data, size_t len)
{
	struct perf_workload work;
	struct peer *peer;
	u32 i;
	int ret = perf_parse_request(data, len, &work);

	if (ret)
		return ret;
	if (server.peer_count == PERF_PEERS_MAX ||
	    server.bytes + work.size > BYTES_MAX)
		return -EUSERS;
	peer = kzalloc(sizeof(*peer), GFP_KERNEL);
	if (!peer)
		return -ENOMEM;
	peer->conn.work = work;
	atomic_set(&peer->steps_to_advert, 2);
	list_add(&peer->link, &server.peers);
	server.peer_count++;
	server.bytes += work.size;

	ret = perf_conn_open(&peer->conn, server.port, info, server.eq,
			     KFI_SEND | KFI_RECV | KFI_REMOTE_READ |
			     KFI_REMOTE_WRITE, perf_server_cq_handler);
	if (!ret)
		ret = perf_post_receive(&peer->conn, 0, 0);
	for (i = 0; !ret && work.op == PERF_SEND && i < work.depth; i++)
		ret = perf_post_receive(&peer->conn, work.size, 0);
	if (!ret)
		ret = kfi_accept(peer->conn.ep, NULL, 0);
	if (ret)
		perf_free_peer(peer);
	return ret;
}

static void prepare_advert(struct perf_conn *conn)
{
	struct perf_advert *advert = conn->buf;

	if (kfi_mr_bind(conn->mr, &conn->ep->fid, 0) || kfi_mr_enable(conn->mr)) {
		kfi_shutdown(conn->ep, 0);
		return;
	}
	advert->addr = cpu_to_le64(conn->mr->iova);
	advert->key = cpu_to_le64(kfi_mr_key(conn->mr));
	advertise_when_ready(container_of(conn, struct peer, conn));
}

static void handle_cm_event(void)
{
	u8 bytes[sizeof(struct kfi_eq_cm_entry) + sizeof(struct perf_request)]
		__aligned(8);
	struct kfi_eq_cm_entry *entry = (void *)bytes;
	struct kfi_eq_err_entry error;
	ssize_t len;
	u32 event;

	len = kfi_eq_sread(server.eq, &event, bytes, sizeof(bytes), -1, 0);
	if (len == -KFI_EAVAIL && kfi_eq_readerr(server.eq, &error, 0) > 0 &&
	    error.context)
		perf_free_peer(container_of(error.context, struct peer, conn));
	if (len < 0)
		return;

	if (event == KFI_CONNREQ) {
		if (perf_accept(entry->info, entry->data, len - sizeof(*entry)))
			kfi_reject(server.pep, entry->info->handle, NULL, 0);
		kfi_freeinfo(entry->info);
	} else if (event == KFI_CONNECTED) {
		prepare_advert(entry->fid->context);
	} else if (event == KFI_SHUTDOWN) {
		perf_free_peer(container_of(entry->fid->context, struct peer, conn));
	}
}

/* kthread_stop() interrupts the wait for an event. */
static int perf_server_thread(void *unused)
{
	while (!kthread_should_stop())
		handle_cm_event();
	return 0;
}

int perf_endpoint_listen(struct perf_port *port)
{
	struct task_struct *thread;
	int ret;

	server.port = port;
	ret = kfi_eq_open(port->fabric, NULL, &server.eq, NULL, NULL);
	if (ret)
		return ret;
	ret = kfi_passive_ep(port->fabric, port->info, &server.pep, NULL);
	if (ret)
		return ret;
	ret = kfi_pep_bind(server.pep, &server.eq->fid, 0);
	if (ret)
		return ret;
	ret = kfi_listen(server.pep);
	if (ret)
		return ret;
	thread = kthread_run(perf_server_thread, NULL, KBUILD_MODNAME);
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	server.thread = thread;
	return 0;
}

void perf_endpoint_unlisten(void)
{
	struct peer *peer, *next;

	if (server.thread)
		kthread_stop(server.thread);
	perf_close(server.pep);
	list_for_each_entry_safe(peer, next, &server.peers, link)
		perf_free_peer(peer);
	perf_close(server.eq);
}
