// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The client: advertises two buffers to the server, and compares them after each ping. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/sched/signal.h>
#include <linux/slab.h>
#include "ping.h"

struct buffer {
	char *data;
	struct kfid_mr *mr;
};

struct client {
	struct ping_link link;
	struct buffer source;
	struct buffer sink;
	size_t size;
	unsigned int verified;
};

static int open_buffer(struct client *client, struct buffer *buffer, u64 access)
{
	int ret;

	buffer->data = kvzalloc(client->size, GFP_KERNEL);
	if (!buffer->data)
		return -ENOMEM;
	ret = kfi_mr_reg(client->link.domain, buffer->data, client->size, access, 0, 0, 0,
			 &buffer->mr, NULL);
	if (ret)
		return ret;
	ret = kfi_mr_bind(buffer->mr, &client->link.ep->fid, 0);
	if (ret)
		return ret;
	return kfi_mr_enable(buffer->mr);
}

static void close_buffer(struct buffer *buffer)
{
	ping_close(buffer->mr);
	kvfree(buffer->data);
}

/* Returns when the server has done with @buffer. */
static int advertise_buffer(struct client *client, const struct buffer *buffer)
{
	const struct ping_msg msg = {
		.addr = cpu_to_be64(buffer->mr->iova),
		.key = cpu_to_be32(kfi_mr_key(buffer->mr)),
		.len = cpu_to_be32(client->size),
	};
	int ret;

	ret = ping_send(&client->link, &msg);
	if (ret)
		return ret;
	return ping_wait_recv(&client->link);
}

/* rping echoes a string, so the only zero is the last byte. */
static void fill_pattern(char *text, size_t size, unsigned int number)
{
	size_t i = scnprintf(text, size, "kfi-ping-%u: ", number);

	for (; i < size - 1; i++)
		text[i] = 'a' + (i + number) % 26;
	text[i] = '\0';
}

static int ping_once(struct client *client)
{
	int ret;

	if (signal_pending(current))
		return -EINTR;
	fill_pattern(client->source.data, client->size, client->verified);
	memset(client->sink.data, '?', client->size);

	ret = advertise_buffer(client, &client->source);
	if (ret)
		return ret;
	ret = advertise_buffer(client, &client->sink);
	if (ret)
		return ret;
	if (memcmp(client->source.data, client->sink.data, client->size)) {
		pr_err("the echo differs from the ping\n");
		return -EBADMSG;
	}
	client->verified++;
	return 0;
}

int ping_client_run(const struct kfi_info *info, unsigned int count, size_t size)
{
	struct client client = { .size = size };
	struct kfid_fabric *fabric = NULL;
	int ret;

	ret = kfi_fabric(info->fabric_attr, &fabric, NULL);
	if (!ret)
		ret = ping_link_open(&client.link, fabric, info);
	if (!ret)
		ret = kfi_connect(client.link.ep, NULL, NULL, 0);
	if (!ret)
		ret = ping_wait_connected(&client.link);
	if (!ret)
		ret = open_buffer(&client, &client.source, KFI_REMOTE_READ);
	if (!ret)
		ret = open_buffer(&client, &client.sink, KFI_REMOTE_WRITE);
	while (!ret && client.verified < count)
		ret = ping_once(&client);

	if (ret)
		pr_err("%pISpc: failed after %u pings: %s\n", info->dest_addr,
		       client.verified, kfi_strerror(ret));
	else
		pr_info("%pISpc: %u pings of %zu bytes verified on %s\n",
			info->dest_addr, count, size, info->domain_attr->name);

	close_buffer(&client.sink);
	close_buffer(&client.source);
	ping_link_close(&client.link);
	ping_close(fabric);
	return ret;
}
