// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The same sends and answers, on a channel. A new client replaces the last. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <kfi_channel.h>
#include "perf.h"

static struct {
	struct kfi_channel *chan;
	struct perf_run run;
	/* Under the run's lock: messages that wait for credits. */
	u32 unsent;
	u32 answered;
} client;

static struct {
	struct perf_port *port;
	struct kfi_channel_listener *listener;
	struct kfi_channel *chan;
	u32 batch;
	u32 received;
	u32 unanswered;
} server;

static int send_unsent(void)
{
	struct kfi_channel_send_attr send = { .len = client.run.work.size };
	struct kfi_channel_buf *buf;
	int ret = 0;

	for (; !ret && client.unsent; client.unsent--) {
		buf = kfi_channel_get_buffer(client.chan);
		if (IS_ERR(buf))
			return PTR_ERR(buf) == -EAGAIN ? 0 : PTR_ERR(buf);
		send.flags = client.unsent > 1 ? KFI_MORE : 0;
		ret = kfi_channel_post(client.chan, buf, &send);
	}
	return ret;
}

static int post_round(struct perf_run *run)
{
	client.unsent += run->work.batch;
	return send_unsent();
}

static bool perf_client_message(struct kfi_channel *chan, struct kfi_channel_msg *msg,
				void *context)
{
	client.answered++;
	return false;
}

static void resume_sending(struct kfi_channel *chan, void *context)
{
	spin_lock(&client.run.lock);
	/* An error disconnects the channel, and perf_client_disconnected() reports it. */
	send_unsent();
	spin_unlock(&client.run.lock);
}

/* The channel looks after its buffers, so the answer is all that a round needs. */
static void start_rounds(struct kfi_channel *chan, void *context)
{
	if (client.answered)
		perf_progress(&client.run, client.answered, client.answered);
	client.answered = 0;
}

static void perf_client_disconnected(struct kfi_channel *chan, int cause, void *context)
{
	perf_fail(&client.run, cause);
}

static const struct kfi_channel_ops client_ops = {
	.message = perf_client_message,
	.resume = resume_sending,
	.batch_end = start_rounds,
	.ended = perf_client_disconnected,
};

/* Twice the depth, so that neither credits nor buffers hold a round up. */
static struct kfi_channel_attr attr_for(const struct perf_workload *work,
					const struct kfi_channel_ops *ops)
{
	return (struct kfi_channel_attr){
		.ops = ops,
		.msg_size = work->size,
		.window = 2 * work->depth + 2,
		.send_buffers = 2 * work->depth + 2,
		.tx_depth = 2 * work->depth + 2,
	};
}

static int perf_channel_run(struct perf_port *port, unsigned int idle)
{
	struct kfi_channel_attr attr;
	struct perf_request request;
	int ret = perf_run_init(&client.run, post_round);

	if (ret)
		return ret;
	if (client.run.work.op != PERF_SEND || idle) {
		pr_err("layer=channel takes only op=send, and no idle connections\n");
		return -EINVAL;
	}
	request = perf_make_request(&client.run.work);
	attr = attr_for(&client.run.work, &client_ops);
	attr.data = &request;
	attr.data_len = sizeof(request);

	ret = kfi_channel_connect(port->domain, port->info, &attr, &client.chan);
	if (ret)
		return ret;
	ret = kfi_channel_wait_connected(client.chan);
	if (!ret)
		ret = perf_measure(&client.run);
	kfi_channel_close(client.chan);
	return ret;
}

static bool perf_server_message(struct kfi_channel *chan, struct kfi_channel_msg *msg,
				void *context)
{
	if (++server.received == server.batch) {
		server.received = 0;
		server.unanswered++;
	}
	return false;
}

static void perf_server_reply(struct kfi_channel *chan, void *context)
{
	while (server.unanswered && !kfi_channel_send(chan, NULL, 0, 0))
		server.unanswered--;
}

static const struct kfi_channel_ops server_ops = {
	.message = perf_server_message,
	.resume = perf_server_reply,
	.batch_end = perf_server_reply,
};

static void perf_channel_connreq(struct kfi_channel_request *req, void *context)
{
	struct kfi_channel_attr attr;
	struct perf_workload work;
	int ret = perf_parse_request(req->data, req->data_len, &work);

	if (!ret && (u64)work.size * work.depth > SZ_32M)
		ret = -ENOBUFS;
	if (ret) {
		kfi_channel_reject(req, ret, NULL, 0);
		return;
	}
	kfi_channel_close(server.chan);
	server.chan = NULL;
	server.batch = work.batch;
	server.received = 0;
	server.unanswered = 0;
	attr = attr_for(&work, &server_ops);
	kfi_channel_accept(req, server.port->domain, &attr, &server.chan);
}

static int perf_channel_listen(struct perf_port *port)
{
	server.port = port;
	return kfi_channel_listen(port->fabric, port->info, perf_channel_connreq, NULL,
				  &server.listener);
}

static void perf_channel_unlisten(void)
{
	kfi_channel_unlisten(server.listener);
	kfi_channel_close(server.chan);
}

const struct perf_layer perf_channel_layer = {
	.name = "channel",
	.listen = perf_channel_listen,
	.unlisten = perf_channel_unlisten,
	.run = perf_channel_run,
};
