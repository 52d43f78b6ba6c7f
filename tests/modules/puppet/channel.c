// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A channel that can be made to wait for credits, queue space or pool buffers. */
#include <linux/spinlock.h>
#include <kfi_channel.h>
#include "puppet.h"

static struct kfi_channel_listener *listener;
static struct kfi_channel *sender, *receiver;
static struct kfi_pool *pool;
static u32 window;

static struct kfi_channel_buf *taken[64];
static unsigned int taken_count;

static DEFINE_SPINLOCK(kept_lock);	/* guards keeping and kept */
static bool keeping;
static LIST_HEAD(kept);

static bool keep(struct kfi_channel *chan, struct kfi_channel_msg *msg, void *context)
{
	bool keeps;

	spin_lock(&kept_lock);
	keeps = keeping;
	if (keeps)
		list_add_tail(&msg->link, &kept);
	spin_unlock(&kept_lock);
	return keeps;
}

static const struct kfi_channel_ops ops = { .message = keep };

static void accept(struct kfi_channel_request *request, void *context)
{
	const struct kfi_channel_attr attr = {
		.ops = &ops,
		.window = window,
		.keepalive_ms = 10 * PATIENCE_MS,
	};

	kfi_channel_accept(request, site.domain, &attr, &receiver);
}

static int connect(u32 depth)
{
	const struct kfi_channel_attr attr = {
		.ops = &ops,
		.pool = pool,
		.window = 2,
		.tx_depth = depth,
		.keepalive_ms = 10 * PATIENCE_MS,
	};
	struct kfi_info info = *site.info;
	struct sockaddr_storage address;

	info.dest_addr = &address;
	info.dest_addrlen = sizeof(address);
	return kfi_channel_listener_addr(listener, &address) ?:
	       kfi_channel_connect(site.domain, &info, &attr, &sender) ?:
	       kfi_channel_wait_connected(sender);
}

int puppet_channel(const u32 *args)
{
	const struct kfi_pool_attr pool_attr = { .min_buffers = args[2], .max_buffers = args[2] };

	puppet_close_channel();
	window = args[0];
	keeping = true;
	return (args[2] ? kfi_pool_open(site.domain, &pool_attr, &pool) : 0) ?:
	       kfi_channel_listen(site.fabric, site.info, accept, NULL, &listener) ?:
	       connect(args[1]);
}

int puppet_take(const u32 *args)
{
	struct kfi_channel_buf *buf;

	if (!sender)
		return -ENOTCONN;
	for (; taken_count < ARRAY_SIZE(taken); taken_count++) {
		buf = kfi_channel_get_buffer(sender);
		if (IS_ERR(buf)) {
			puppet_answer("%u", taken_count);
			return PTR_ERR(buf) == -EAGAIN ? 0 : PTR_ERR(buf);
		}
		taken[taken_count] = buf;
	}
	return -E2BIG;
}

int puppet_post(const u32 *args)
{
	static const struct kfi_channel_send_attr empty;
	int ret = 0;

	while (taken_count && !ret)
		ret = kfi_channel_post(sender, taken[--taken_count], &empty);
	return ret;
}

int puppet_release(const u32 *args)
{
	struct kfi_channel_msg *msg, *next;
	LIST_HEAD(messages);

	spin_lock_bh(&kept_lock);
	keeping = false;
	list_splice_init(&kept, &messages);
	spin_unlock_bh(&kept_lock);
	list_for_each_entry_safe(msg, next, &messages, link)
		kfi_channel_release(msg);
	return 0;
}

void puppet_close_channel(void)
{
	kfi_channel_unlisten(listener);
	puppet_release(NULL);
	kfi_channel_close(sender);
	kfi_channel_close(receiver);
	WARN_ON(kfi_pool_close(pool));
	listener = NULL;
	sender = NULL;
	receiver = NULL;
	pool = NULL;
	taken_count = 0;
}
