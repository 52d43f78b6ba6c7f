// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reliable datagram endpoints for the benchmarks. Loading opens one, the hub.
 * Writing a number to a parameter then does a step, so that a script can measure
 * each step alone.
 */
#include <linux/in.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <kfi_cm.h>
#include <kfi_rdm.h>
#include <kfi_tagged.h>
#include "crowd.h"

#define MAX_SITES	257
#define HUB_RECEIVES	16384
#define WAIT_MS		60000
#define PORT		"19000"

static char *local = "192.0.2.1";
module_param(local, charp, 0444);
static char *hub = "192.0.2.1";
module_param(hub, charp, 0444);
MODULE_PARM_DESC(hub, "The address of the hub that peers talk to");
static unsigned int size = 8;
module_param(size, uint, 0444);
static unsigned int depth = 1;
module_param(depth, uint, 0444);
static unsigned int batch = 1;
module_param(batch, uint, 0444);
static unsigned long ns_per_op;
module_param(ns_per_op, ulong, 0444);

struct site {
	struct kfid_cq *cq;
	struct kfid_ep *ep;
};

static struct kfi_info *info;
static struct kfid_fabric *fabric;
static struct kfid_domain *domain;
static struct kfid_av *av;
static kfi_addr_t hub_handle;
/* The hub, and then the peers. */
static struct site sites[MAX_SITES];
static unsigned int site_count;
static unsigned int posted, known;
static void *buffer;

/* The progress of send_messages(); @count is 0 while other steps read the queues. */
static struct run {
	unsigned int count;
	unsigned int sent;
	unsigned int completed;
	unsigned int received;
	int err;
} run;
static DEFINE_SPINLOCK(run_lock);	/* guards run */
static DECLARE_COMPLETION(run_done);

static void drive(struct kfid_cq *cq, void *context);

static int open_site(void)
{
	const struct kfi_cq_attr attr = { .size = info->rx_attr->size };
	struct site *site = &sites[site_count++];
	size_t one = 1;

	return kfi_cq_open(domain, &attr, &site->cq, drive, NULL) ?:
	       kfi_endpoint(domain, info, &site->ep, NULL) ?:
	       (site == sites ? 0 : kfi_setopt(&site->ep->fid, KFI_OPT_ENDPOINT,
					       KFI_OPT_RDM_MAX_PEERS, &one, sizeof(one))) ?:
	       kfi_ep_bind(site->ep, &av->fid, 0) ?:
	       kfi_ep_bind(site->ep, &site->cq->fid, KFI_TRANSMIT | KFI_RECV) ?:
	       kfi_enable(site->ep);
}

static int await(struct site *site, unsigned int count)
{
	struct kfi_cq_entry entries[16];
	ssize_t ret;

	for (; count; count -= ret) {
		ret = kfi_cq_sread(site->cq, entries, min(count, 16U), NULL, WAIT_MS);
		if (ret < 0)
			return -EIO;
	}
	return 0;
}

/* Each new peer sends the hub one message, and stays connected. */
static int grow_peers(unsigned int count)
{
	struct site *site;
	int ret = count < MAX_SITES ? 0 : -E2BIG;

	((struct sockaddr_in *)info->src_addr)->sin_port = 0;
	info->rx_attr->size = 64;
	info->tx_attr->size = 64;
	while (!ret && site_count <= count) {
		site = &sites[site_count];
		ret = open_site() ?:
		      kfi_tsend(site->ep, NULL, 0, NULL, hub_handle, 0, NULL) ?:
		      await(site, 1);
	}
	return ret;
}

/* Receives that no message will match, each with a tag of its own. */
static int grow_posted(unsigned int count)
{
	int ret = 0;

	for (; !ret && posted < count; posted++)
		ret = kfi_trecv(sites->ep, NULL, 0, NULL, KFI_ADDR_UNSPEC,
				BIT_ULL(32) + posted, 0, NULL);
	return ret;
}

static int post_batch(unsigned int first)
{
	const struct kvec iov = { buffer, size };
	struct kfi_msg_tagged msg = {
		.type = KFI_KVEC, .msg_iov = &iov, .iov_count = 1, .addr = hub_handle,
	};
	unsigned int i;
	int ret = 0;

	for (i = 1; !ret && i <= batch; i++) {
		msg.tag = first + i;
		ret = kfi_trecv(sites->ep, buffer + size, size, NULL, KFI_ADDR_UNSPEC,
				msg.tag, 0, NULL) ?:
		      kfi_tsendmsg(sites[1].ep, &msg, i < batch ? KFI_MORE : 0);
	}
	return ret;
}

/* Reads @cq empty, which re-arms its handler. */
static void reap(struct kfid_cq *cq)
{
	struct kfi_cq_entry entries[16];
	ssize_t ret;

	while ((ret = kfi_cq_read(cq, entries, ARRAY_SIZE(entries))) > 0)
		*(cq == sites->cq ? &run.received : &run.completed) += ret;
	if (ret != -EAGAIN)
		run.err = -EIO;
}

static void drive(struct kfid_cq *cq, void *context)
{
	spin_lock_bh(&run_lock);
	if (run.count) {
		reap(cq);
		while (!run.err && run.sent + batch <= min(run.count, run.completed + depth)) {
			run.err = post_batch(run.sent);
			run.sent += batch;
		}
		if (run.err || min(run.completed, run.received) >= run.count) {
			run.count = 0;
			complete(&run_done);
		}
	}
	spin_unlock_bh(&run_lock);
}

/*
 * The first peer sends to the hub, each message to the newest receive. Like kfi_perf, this
 * runs in the handlers, so neither side of the comparison pays for waking a thread.
 */
static int send_messages(unsigned int count)
{
	u64 start = ktime_get_ns();

	if (!count || count % batch || site_count < 2)
		return -EINVAL;
	spin_lock_bh(&run_lock);
	run = (struct run){ .count = count };
	spin_unlock_bh(&run_lock);
	drive(sites[0].cq, NULL);
	drive(sites[1].cq, NULL);
	wait_for_completion(&run_done);
	ns_per_op = div_u64(ktime_get_ns() - start, count);
	return run.err;
}

/* Addresses that the hub knows, each of another host, and never talks to. */
static int grow_known(unsigned int count)
{
	struct sockaddr_in addr = { AF_INET, htons(1) };
	kfi_addr_t handle;

	for (; known < count; known++) {
		addr.sin_addr.s_addr = htonl(0xc6120000 + known);
		if (kfi_av_insert(av, &addr, 1, &handle, 0, NULL) != 1)
			return -ENOMEM;
	}
	return 0;
}

static int grow_crowd(unsigned int count)
{
	return crowd_grow(hub, PORT, count);
}

/* The crowd's peers send to the hub in turn, one message at a time. */
static int send_from_crowd(unsigned int count)
{
	int ret = count && crowd_size() ? 0 : -EINVAL;
	u64 start = ktime_get_ns();

	for (unsigned int i = 0; !ret && i < count; i++)
		ret = kfi_trecv(sites->ep, buffer, size, NULL, KFI_ADDR_UNSPEC, 0, 0, NULL) ?:
		      crowd_send() ?: await(sites, 1);
	if (!ret)
		ns_per_op = div_u64(ktime_get_ns() - start, count);
	return ret;
}

static int do_step(const char *text, const struct kernel_param *param)
{
	int (*step)(unsigned int count) = param->arg;
	unsigned int count;

	return !site_count ? -EBUSY : kstrtouint(text, 0, &count) ?: step(count);
}

static int get_connections(char *text, const struct kernel_param *param)
{
	struct kfi_rdm_status status;

	return !site_count ? -EBUSY : kfi_rdm_query(sites->ep, &status) ?:
	       sysfs_emit(text, "%u\n", status.connections);
}

static const struct kernel_param_ops step_ops = { .set = do_step };
static const struct kernel_param_ops connections_ops = { .get = get_connections };

module_param_cb(peers, &step_ops, grow_peers, 0200);
module_param_cb(posted, &step_ops, grow_posted, 0200);
module_param_cb(messages, &step_ops, send_messages, 0200);
module_param_cb(known, &step_ops, grow_known, 0200);
module_param_cb(crowd, &step_ops, grow_crowd, 0200);
module_param_cb(crowd_messages, &step_ops, send_from_crowd, 0200);
module_param_cb(connections, &connections_ops, NULL, 0444);

/* A fid is its object's first member, and closing NULL does nothing. */
static void close_all(void)
{
	crowd_close();
	while (site_count--) {
		kfi_close((kfid_t)sites[site_count].ep);
		kfi_close((kfid_t)sites[site_count].cq);
	}
	kfi_close((kfid_t)av);
	kfi_close((kfid_t)domain);
	kfi_close((kfid_t)fabric);
	kfi_freeinfo(info);
	kvfree(buffer);
}
module_exit(close_all);

static int __init open_hub(void)
{
	struct kfi_rx_attr rx = { .size = HUB_RECEIVES };
	const struct kfi_info hints = { .caps = KFI_TAGGED, .rx_attr = &rx };
	int ret;

	buffer = kvzalloc(2 * (size_t)size, GFP_KERNEL);
	ret = !buffer || !batch || depth < batch ? -EINVAL :
	      kfi_getinfo(0, local, PORT, KFI_SOURCE, &hints, &info) ?:
	      kfi_fabric(info->fabric_attr, &fabric, NULL) ?:
	      kfi_domain(fabric, info, &domain, NULL) ?:
	      kfi_av_open(domain, NULL, &av, NULL) ?:
	      min(kfi_av_insertsvc(av, hub, PORT, &hub_handle, 0, NULL), 0) ?:
	      open_site();
	if (ret)
		close_all();
	return ret;
}
module_init(open_hub);

MODULE_DESCRIPTION("Benchmark of kfi's reliable datagram endpoints");
MODULE_LICENSE("Dual BSD/GPL");
