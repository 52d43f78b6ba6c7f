// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each peer is one channel that speaks the wire format, since an endpoint would cost 1 MiB. */
#include <linux/completion.h>
#include <kfi_channel.h>
#include "crowd.h"
#include "wire.h"

#define MAX_PEERS	10000
#define WAIT		(60 * HZ)

static struct kfi_info *info;
static struct kfid_fabric *fabric;
static struct kfid_domain *domain;
static struct kfi_pool *pool;
static struct kfi_channel *peers[MAX_PEERS];
static unsigned int peer_count, turn;
static DECLARE_COMPLETION(answered);

static bool take_answer(struct kfi_channel *chan, struct kfi_channel_msg *msg, void *context)
{
	complete(&answered);
	return false;
}

static const struct kfi_channel_ops ops = { .message = take_answer };

static int open_pool(const char *hub, const char *port)
{
	const struct kfi_pool_attr attr = {
		.msg_size = RDM_MSG_SIZE,
		.max_buffers = MAX_PEERS * (1 + KFI_CHANNEL_EXTRA_BUFFERS),
	};

	return kfi_getinfo(0, hub, port, 0, NULL, &info) ?:
	       kfi_fabric(info->fabric_attr, &fabric, NULL) ?:
	       kfi_domain(fabric, info, &domain, NULL) ?:
	       kfi_pool_open(domain, &attr, &pool);
}

static int add_peer(void)
{
	const struct rdm_hello hello = {
		.magic = cpu_to_le32(RDM_MAGIC),
		.version = RDM_VERSION,
		.oldest_version = RDM_VERSION,
		.port = cpu_to_le16(peer_count + 1),
		.window = cpu_to_le16(RDM_WINDOW),
		.features = RDM_FEATURE_CLOSE,
	};
	const struct kfi_channel_attr attr = {
		.ops = &ops,
		.pool = pool,
		.min_window = 1,
		.window = 1,
		.tx_depth = 2,
		.reserved_port = true,
		.data = &hello,
		.data_len = sizeof(hello),
	};
	int ret = kfi_channel_connect(domain, info, &attr, &peers[peer_count]);

	return ret ?: kfi_channel_wait_connected(peers[peer_count++]);
}

int crowd_grow(const char *hub, const char *port, unsigned int count)
{
	int ret = count > MAX_PEERS ? -E2BIG : info ? 0 : open_pool(hub, port);

	while (!ret && peer_count < count)
		ret = add_peer();
	return ret;
}

unsigned int crowd_size(void)
{
	return peer_count;
}

int crowd_send(void)
{
	const struct {
		struct rdm_frame frame;
		struct rdm_request request;
		u64 bytes;
	} message = { { RDM_SEND, RDM_TAGGED | RDM_INLINE, 0, cpu_to_le32(sizeof(u64)) } };
	struct kfi_channel *chan = peers[turn++ % peer_count];
	int ret;

	while ((ret = kfi_channel_send(chan, &message, sizeof(message), 0)) == -EAGAIN)
		schedule_timeout_uninterruptible(1);
	return ret ?: wait_for_completion_timeout(&answered, WAIT) ? 0 : -ETIMEDOUT;
}

void crowd_close(void)
{
	while (peer_count)
		kfi_channel_close(peers[--peer_count]);
	kfi_pool_close(pool);
	kfi_close((kfid_t)domain);
	kfi_close((kfid_t)fabric);
	kfi_freeinfo(info);
}
