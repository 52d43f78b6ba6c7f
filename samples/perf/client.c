// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The client, which posts the operations, on a bare endpoint. */
#include <linux/slab.h>
#include "perf.h"

#define ADVERT_TIMEOUT_MS 30000

struct client {
	struct perf_conn conn;
	struct perf_run run;
	struct kfi_rma_iov target;
	bool have_target;
	struct completion ready;
};

static int post_round(struct perf_run *run)
{
	struct client *client = container_of(run, struct client, run);
	struct perf_conn *conn = &client->conn;
	const struct kvec iov = { conn->buf, run->work.size };
	const struct kfi_msg msg = {
		.type = KFI_KVEC,
		.msg_iov = &iov,
		.desc = &conn->desc,
		.iov_count = 1,
	};
	const struct kfi_msg_rma rma = {
		.type = KFI_KVEC,
		.msg_iov = &iov,
		.desc = &conn->desc,
		.iov_count = 1,
		.rma_iov = &client->target,
		.rma_iov_count = 1,
	};
	u32 left = run->work.batch;
	int ret = 0;

	if (run->work.op == PERF_SEND)
		ret = perf_post_receive(conn, 0, 0);
	while (!ret && left--) {
		u64 flags = left ? KFI_MORE : KFI_COMPLETION;

		if (run->work.op == PERF_SEND)
			ret = kfi_sendmsg(conn->ep, &msg, flags);
		else if (run->work.op == PERF_WRITE)
			ret = kfi_writemsg(conn->ep, &rma, flags);
		else
			ret = kfi_readmsg(conn->ep, &rma, flags);
	}
	return ret;
}

static void save_remote_buffer(struct client *client)
{
	const struct perf_advert *advert = client->conn.buf;

	client->target = (struct kfi_rma_iov){
		.addr = le64_to_cpu(advert->addr),
		.len = client->conn.work.size,
		.key = le64_to_cpu(advert->key),
	};
	client->have_target = true;
	complete(&client->ready);
}

static void perf_client_cq_handler(struct kfid_cq *cq, void *context)
{
	struct client *client = container_of(context, struct client, conn);
	struct kfi_cq_msg_entry entries[PERF_CQ_BATCH];
	u32 completed = 0, answered = 0;
	ssize_t count;

	while ((count = kfi_cq_read(cq, entries, PERF_CQ_BATCH)) != -EAGAIN) {
		if (count < 0) {
			perf_fail(&client->run, perf_cq_error(cq));
			complete(&client->ready);
		}
		while (count-- > 0) {
			if (!(entries[count].flags & KFI_RECV))
				completed++;
			else if (client->have_target)
				answered++;
			else
				save_remote_buffer(client);
		}
	}
	if (completed || answered)
		perf_progress(&client->run, completed, answered);
}

static int wait_connected(struct kfid_eq *eq)
{
	struct kfi_eq_err_entry error;
	struct kfi_eq_cm_entry entry;
	ssize_t ret;
	u32 event;

	ret = kfi_eq_sread(eq, &event, &entry, sizeof(entry), -1, 0);
	if (ret == -KFI_EAVAIL && kfi_eq_readerr(eq, &error, 0) > 0)
		return -error.err;
	if (ret < 0)
		return ret;
	return event == KFI_CONNECTED ? 0 : -ECONNRESET;
}

static int perf_client_connect(struct client *client, struct perf_port *port, struct kfid_eq *eq)
{
	const struct perf_request request = perf_make_request(&client->conn.work);
	struct perf_conn *conn = &client->conn;
	int ret;

	init_completion(&client->ready);
	ret = perf_conn_open(conn, port, port->info, eq,
			     KFI_SEND | KFI_RECV | KFI_READ | KFI_WRITE, perf_client_cq_handler);
	if (ret)
		return ret;
	ret = perf_post_receive(conn, sizeof(struct perf_advert), 0);
	if (ret)
		return ret;
	ret = kfi_connect(conn->ep, NULL, &request, sizeof(request));
	if (ret)
		return ret;
	ret = wait_connected(eq);
	if (ret)
		return ret;
	ret = perf_send(conn, 0, 0);
	if (ret)
		return ret;
	if (!wait_for_completion_timeout(&client->ready, msecs_to_jiffies(ADVERT_TIMEOUT_MS)))
		return -ETIMEDOUT;
	return client->have_target ? 0 : -ECONNRESET;
}

/* The last client does the work; those before it stay idle. */
int perf_endpoint_run(struct perf_port *port, unsigned int idle)
{
	static const struct perf_workload none = { PERF_SEND, 1, 1, 1 };
	struct client *clients, *client;
	struct kfid_eq *eq = NULL;
	int ret;

	clients = kvcalloc(idle + 1, sizeof(*clients), GFP_KERNEL);
	if (!clients)
		return -ENOMEM;
	ret = kfi_eq_open(port->fabric, NULL, &eq, NULL, NULL);
	for (client = clients; !ret && client <= clients + idle; client++) {
		ret = perf_run_init(&client->run, post_round);
		client->conn.work = client < clients + idle ? none :
							      client->run.work;
		if (!ret)
			ret = perf_client_connect(client, port, eq);
	}
	if (!ret)
		ret = perf_measure(&clients[idle].run);

	while (client-- > clients)
		perf_conn_close(&client->conn);
	perf_close(eq);
	kvfree(clients);
	return ret;
}
