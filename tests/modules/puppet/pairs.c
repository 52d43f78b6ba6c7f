// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Pairs of bare endpoints, and regions. Every transfer is compared with its source. */
#include <linux/delay.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/socket.h>
#include <kfi_cm.h>
#include <kfi_rma.h>
#include <kfi_storage.h>
#include "puppet.h"

#define QUEUE_SIZE	4
#define BUFFER_SIZE	SZ_32K
#define MAX_REGIONS	8

struct pair {
	struct list_head link;
	struct kfid_cq *cq;
	struct kfid_ep *client;
	struct kfid_ep *server;
};

union event {
	struct kfi_eq_cm_entry cm;
	u8 with_data[sizeof(struct kfi_eq_cm_entry) + 256];
};

static LIST_HEAD(pairs);
static struct kfid_eq *eq;
static struct kfid_pep *listener;
static struct sockaddr_storage address;
static u8 *client_data, *server_data;

static struct {
	struct kfid_mr *mr;
	void *data;
} regions[MAX_REGIONS];
static unsigned int region_count;

static struct pair *newest_pair(void)
{
	return list_empty(&pairs) ? NULL : list_last_entry(&pairs, struct pair, link);
}

static int start_listening(void)
{
	size_t len = sizeof(address);

	client_data = kmalloc(BUFFER_SIZE, GFP_KERNEL);
	server_data = kmalloc(BUFFER_SIZE, GFP_KERNEL);
	if (!client_data || !server_data)
		return -ENOMEM;
	return kfi_eq_open(site.fabric, NULL, &eq, NULL, NULL) ?:
	       kfi_passive_ep(site.fabric, site.info, &listener, NULL) ?:
	       kfi_pep_bind(listener, &eq->fid, 0) ?: kfi_listen(listener) ?:
	       kfi_getname(&listener->fid, &address, &len);
}

static int open_end(struct pair *pair, struct kfi_info *info, struct kfid_ep **ep)
{
	info->tx_attr->size = QUEUE_SIZE;
	info->rx_attr->size = QUEUE_SIZE;
	return kfi_endpoint(site.domain, info, ep, NULL) ?: kfi_ep_bind(*ep, &eq->fid, 0) ?:
	       kfi_ep_bind(*ep, &pair->cq->fid, KFI_TRANSMIT | KFI_RECV) ?: kfi_enable(*ep);
}

static int await_event(u32 wanted, union event *event)
{
	struct kfi_eq_err_entry error;
	ssize_t ret;
	u32 type;

	ret = kfi_eq_sread(eq, &type, event, sizeof(*event), PATIENCE_MS, 0);
	if (ret == -KFI_EAVAIL && kfi_eq_readerr(eq, &error, 0) > 0)
		return -error.err;
	if (ret < 0)
		return ret;
	return type == wanted ? 0 : -EPROTO;
}

static int connect_pair(struct pair *pair)
{
	const struct kfi_cq_attr cq_attr = { .size = 4 * QUEUE_SIZE, .format = KFI_CQ_FORMAT_MSG };
	union event event;
	int ret;

	ret = kfi_cq_open(site.domain, &cq_attr, &pair->cq, NULL, NULL) ?:
	      open_end(pair, site.info, &pair->client) ?:
	      kfi_connect(pair->client, &address, NULL, 0) ?: await_event(KFI_CONNREQ, &event);
	if (ret)
		return ret;
	ret = open_end(pair, event.cm.info, &pair->server) ?: kfi_accept(pair->server, NULL, 0);
	kfi_freeinfo(event.cm.info);
	return ret ?: await_event(KFI_CONNECTED, &event) ?: await_event(KFI_CONNECTED, &event);
}

static void close_pair(struct pair *pair)
{
	puppet_close(pair->client);
	puppet_close(pair->server);
	puppet_close(pair->cq);
	list_del(&pair->link);
	kfree(pair);
}

int puppet_connect(const u32 *args)
{
	int ret = client_data ? 0 : start_listening();
	struct pair *pair;
	u32 i;

	for (i = 0; i < args[0] && !ret; i++) {
		pair = kzalloc(sizeof(*pair), GFP_KERNEL);
		if (!pair)
			return -ENOMEM;
		list_add_tail(&pair->link, &pairs);
		ret = connect_pair(pair);
		if (ret)
			close_pair(pair);
	}
	return ret;
}

int puppet_disconnect(const u32 *args)
{
	u32 i;

	for (i = 0; i < args[0]; i++) {
		if (list_empty(&pairs))
			return -ENOTCONN;
		close_pair(list_first_entry(&pairs, struct pair, link));
	}
	return 0;
}

/* Returns the memory of a new entry in regions, or NULL. */
static void *add_region(size_t size)
{
	if (region_count == MAX_REGIONS)
		return NULL;
	regions[region_count].data = kzalloc(size, GFP_KERNEL);
	return regions[region_count++].data;
}

int puppet_register(const u32 *args)
{
	struct pair *pair = newest_pair();
	void *data = add_region(args[0]);
	struct kfid_mr **mr;
	int ret;

	if (!data)
		return -ENOMEM;
	mr = &regions[region_count - 1].mr;
	ret = kfi_mr_reg(site.domain, data, args[0], KFI_REMOTE_READ | KFI_REMOTE_WRITE, 0, 0, 0,
			 mr, NULL);
	if (!ret && pair)
		ret = kfi_mr_bind(*mr, &pair->server->fid, 0) ?: kfi_mr_enable(*mr);
	if (!ret)
		puppet_answer("%llu", kfi_mr_key(*mr));
	return ret;
}

int puppet_lend(const u32 *args)
{
	const struct kvec iov = { add_region(args[0]), args[0] };
	const struct kfi_mr_attr attr = {
		.type = KFI_KVEC,
		.mr_iov = &iov,
		.iov_count = 1,
		.access = args[1] ? KFI_REMOTE_WRITE : KFI_REMOTE_READ,
	};
	struct pair *pair = newest_pair();
	struct kfid_mr **mr;
	int ret;

	if (!pair || !iov.iov_base)
		return -EINVAL;
	mr = &regions[region_count - 1].mr;
	ret = kfi_mr_alloc(site.domain, args[0] / PAGE_SIZE + 2, mr, NULL) ?:
	      kfi_mr_map(*mr, &attr);
	return ret < 0 ? ret : kfi_mr_post_reg(pair->client, *mr, 0, NULL);
}

int puppet_deregister(const u32 *args)
{
	if (!region_count)
		return -ENOENT;
	region_count--;
	puppet_close(regions[region_count].mr);
	kfree(regions[region_count].data);
	return 0;
}

static int await_completion(struct pair *pair)
{
	struct kfi_cq_err_entry error;
	struct kfi_cq_msg_entry entry;
	ssize_t ret = kfi_cq_sread(pair->cq, &entry, 1, NULL, PATIENCE_MS);

	if (ret == -KFI_EAVAIL && kfi_cq_readerr(pair->cq, &error, 0) > 0)
		return -error.err;
	return ret < 0 ? ret : 0;
}

static int send_one(struct pair *pair, size_t size, size_t room)
{
	get_random_bytes(client_data, size);
	return kfi_recv(pair->server, server_data, room ?: BUFFER_SIZE, NULL, KFI_ADDR_UNSPEC,
			NULL) ?:
	       kfi_send(pair->client, client_data, size, NULL, KFI_ADDR_UNSPEC, NULL) ?:
	       await_completion(pair) ?: await_completion(pair) ?:
	       (memcmp(client_data, server_data, size) ? -EBADMSG : 0);
}

/* A write may complete before its bytes are in place. */
static int await_copy(const void *copy, size_t size)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(PATIENCE_MS);

	while (memcmp(client_data, copy, size)) {
		if (time_after(jiffies, deadline))
			return -EBADMSG;
		msleep(20);
	}
	return 0;
}

static int access_one(struct pair *pair, size_t size, size_t writes)
{
	struct kfid_mr *mr = regions[region_count - 1].mr;
	void *data = regions[region_count - 1].data;

	get_random_bytes(writes ? client_data : data, size);
	return (writes ? kfi_write(pair->client, client_data, size, NULL, KFI_ADDR_UNSPEC,
				   mr->iova, kfi_mr_key(mr), NULL) :
			 kfi_read(pair->client, client_data, size, NULL, KFI_ADDR_UNSPEC,
				  mr->iova, kfi_mr_key(mr), NULL)) ?:
	       await_completion(pair) ?: await_copy(data, size);
}

static int repeat(int (*transfer)(struct pair *pair, size_t size, size_t detail), const u32 *args,
		  size_t detail)
{
	struct pair *pair = newest_pair();
	int ret = pair && args[1] <= BUFFER_SIZE ? 0 : -EINVAL;
	u32 i;

	for (i = 0; i < args[0] && !ret; i++)
		ret = transfer(pair, args[1], detail);
	return ret;
}

int puppet_send(const u32 *args)
{
	return repeat(send_one, args, args[2]);
}

int puppet_write(const u32 *args)
{
	return region_count ? repeat(access_one, args, true) : -ENOENT;
}

int puppet_read(const u32 *args)
{
	return region_count ? repeat(access_one, args, false) : -ENOENT;
}

int puppet_fill(const u32 *args)
{
	struct pair *pair = newest_pair();
	unsigned int posted = 0;
	int ret;

	if (!pair)
		return -ENOTCONN;
	while (!(ret = kfi_recv(pair->server, server_data + posted * SZ_1K, SZ_1K, NULL,
				KFI_ADDR_UNSPEC, NULL)) && posted < 2 * QUEUE_SIZE)
		posted++;
	puppet_answer("%u", posted);
	return ret == -EAGAIN ? 0 : ret;
}

void puppet_close_pairs(void)
{
	while (region_count)
		puppet_deregister(NULL);
	while (!list_empty(&pairs))
		close_pair(newest_pair());
	puppet_close(listener);
	puppet_close(eq);
	kfree(client_data);
	kfree(server_data);
	client_data = NULL;
	server_data = NULL;
}
