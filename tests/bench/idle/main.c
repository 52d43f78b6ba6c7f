// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Holds idle channels open to itself, with default settings, so that their memory
 * can be measured. Loading it fills a pool for each side. A write to the parameter
 * "connections" then brings them to that number.
 */
#include <linux/module.h>
#include <kfi_channel.h>
#include <kfi_domain.h>

#define MOST_CONNECTIONS	1000
#define POOL_BUFFERS		8192
#define PORT			"7480"

static char *addr;
module_param(addr, charp, 0444);
MODULE_PARM_DESC(addr, "A local address");

static char *provider = "kverbs";
module_param(provider, charp, 0444);
MODULE_PARM_DESC(provider, "The kfi provider");

static unsigned long pool_bytes;
module_param(pool_bytes, ulong, 0444);
MODULE_PARM_DESC(pool_bytes, "The result: the memory of one pool's buffers");

struct side {
	struct kfi_info *info;
	struct kfi_channel_attr attr;
	struct kfi_channel *channels[MOST_CONNECTIONS];
	unsigned int count;
};

static struct kfid_fabric *fabric;
static struct kfid_domain *domain;
static struct kfi_channel_listener *listener;
static struct side client, server;

static bool ignore(struct kfi_channel *chan, struct kfi_channel_msg *msg, void *context)
{
	return false;
}

static const struct kfi_channel_ops ops = { .message = ignore };

static void accept(struct kfi_channel_request *req, void *context)
{
	if (server.count < MOST_CONNECTIONS &&
	    !kfi_channel_accept(req, domain, &server.attr, &server.channels[server.count]))
		server.count++;
}

static int set_connections(const char *text, const struct kernel_param *param)
{
	struct kfi_channel **chan;
	unsigned int wanted;
	int ret = 0;

	if (!listener || kstrtouint(text, 0, &wanted) || wanted > MOST_CONNECTIONS)
		return -EINVAL;
	while (!ret && client.count < wanted) {
		chan = &client.channels[client.count++];
		ret = kfi_channel_connect(domain, client.info, &client.attr, chan) ?:
		      kfi_channel_wait_connected(*chan);
	}
	return ret;
}

module_param_call(connections, set_connections, NULL, NULL, 0200);
MODULE_PARM_DESC(connections, "Connect until there are this many, at most 1000");

static int find(struct side *side, u64 flags)
{
	struct kfi_fabric_attr fabric_attr = { .prov_name = provider };
	struct kfi_ep_attr ep_attr = { .type = KFI_EP_MSG };
	const struct kfi_info hints = { .ep_attr = &ep_attr, .fabric_attr = &fabric_attr };

	return kfi_getinfo(0, addr, PORT, flags, &hints, &side->info);
}

static int open_pool(struct side *side)
{
	const struct kfi_pool_attr attr = {
		.min_buffers = POOL_BUFFERS,
		.max_buffers = POOL_BUFFERS,
	};

	side->attr.ops = &ops;
	return kfi_pool_open(domain, &attr, &side->attr.pool);
}

static void close_side(struct side *side)
{
	while (side->count)
		kfi_channel_close(side->channels[--side->count]);
	kfi_pool_close(side->attr.pool);
	kfi_freeinfo(side->info);
}

static void close_all(void)
{
	kfi_channel_unlisten(listener);
	close_side(&client);
	close_side(&server);
	if (domain)
		kfi_close(&domain->fid);
	if (fabric)
		kfi_close(&fabric->fid);
}
module_exit(close_all);

static int __init open_all(void)
{
	struct kfi_pool_status status;
	int ret = find(&server, KFI_SOURCE) ?: find(&client, 0) ?:
		  kfi_fabric(server.info->fabric_attr, &fabric, NULL) ?:
		  kfi_domain(fabric, server.info, &domain, NULL) ?:
		  open_pool(&server) ?: open_pool(&client) ?:
		  kfi_channel_listen(fabric, server.info, accept, NULL, &listener);

	if (ret) {
		close_all();
		return ret;
	}
	kfi_pool_query(server.attr.pool, &status);
	pool_bytes = status.bytes;
	return 0;
}
module_init(open_all);

MODULE_DESCRIPTION("Idle kfi channels, for measuring their memory");
MODULE_LICENSE("Dual BSD/GPL");
