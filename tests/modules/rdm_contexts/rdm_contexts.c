// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A scalable endpoint with a pair of contexts for each of two CPUs, and a peer for each pair.
 * Writing a size to the parameter "echo" has the current CPU's peer and contexts pass a
 * message of that size back and forth.
 */
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/socket.h>
#include <kfi_cm.h>

#define CPUS	2
#define WAIT_MS	60000

static char *provider, *addr;
module_param(provider, charp, 0444);
module_param(addr, charp, 0444);

struct side {
	struct kfid_cq *cq;
	struct kfid_ep *tx, *rx;
	kfi_addr_t to;
};

static struct kfi_info *info;
static struct kfid_fabric *fabric;
static struct kfid_domain *domain;
static struct kfid_av *av;
static struct kfid_ep *sep;
static struct side contexts[CPUS], peers[CPUS];
static void *buffer;

static int await(struct side *side)
{
	struct kfi_cq_entry entry;

	return kfi_cq_sread(side->cq, &entry, 1, NULL, WAIT_MS) == 1 ? 0 : -EIO;
}

static int pass(struct side *from, struct side *to, size_t len)
{
	return kfi_recv(to->rx, buffer + len, len, NULL, KFI_ADDR_UNSPEC, NULL) ?:
	       kfi_send(from->tx, buffer, len, NULL, from->to, NULL) ?:
	       await(from) ?: await(to);
}

static int echo(const char *text, const struct kernel_param *param)
{
	unsigned int cpu = raw_smp_processor_id(), len;

	if (!sep || cpu >= CPUS || kstrtouint(text, 0, &len) || len > SZ_32K)
		return -EINVAL;
	return pass(&peers[cpu], &contexts[cpu], len) ?: pass(&contexts[cpu], &peers[cpu], len);
}

module_param_call(echo, echo, NULL, NULL, 0200);

static int insert(struct kfid_ep *ep, kfi_addr_t *handle)
{
	struct sockaddr_storage name;
	size_t len = sizeof(name);

	return kfi_getname(&ep->fid, &name, &len) ?:
	       min(kfi_av_insert(av, &name, 1, handle, 0, NULL), 0);
}

static int start(struct kfid_ep *ep, struct kfid_cq *cq, u64 flags)
{
	return kfi_ep_bind(ep, &cq->fid, flags) ?: kfi_enable(ep);
}

static int open_pair(int cpu)
{
	const struct kfi_cq_attr attr = { .flags = KFI_AFFINITY, .signaling_vector = cpu };
	struct side *own = &contexts[cpu], *peer = &peers[cpu];
	int ret;

	ret = kfi_cq_open(domain, &attr, &own->cq, NULL, NULL) ?:
	      kfi_tx_context(sep, cpu, NULL, &own->tx, NULL) ?: start(own->tx, own->cq, 0) ?:
	      kfi_rx_context(sep, cpu, NULL, &own->rx, NULL) ?: start(own->rx, own->cq, 0) ?:
	      kfi_cq_open(domain, &attr, &peer->cq, NULL, NULL) ?:
	      kfi_endpoint(domain, info, &peer->tx, NULL) ?:
	      kfi_ep_bind(peer->tx, &av->fid, 0) ?:
	      start(peer->tx, peer->cq, KFI_TRANSMIT | KFI_RECV) ?:
	      insert(peer->tx, &own->to) ?: insert(sep, &peer->to);
	peer->rx = peer->tx;
	peer->to = kfi_rx_addr(peer->to, cpu, 1);
	return ret;
}

/* A fid is its object's first member, and closing NULL does nothing. */
static void close_all(void)
{
	for (int cpu = 0; cpu < CPUS; cpu++) {
		kfi_close((kfid_t)peers[cpu].tx);
		kfi_close((kfid_t)peers[cpu].cq);
		kfi_close((kfid_t)contexts[cpu].tx);
		kfi_close((kfid_t)contexts[cpu].rx);
		kfi_close((kfid_t)contexts[cpu].cq);
	}
	kfi_close((kfid_t)sep);
	kfi_close((kfid_t)av);
	kfi_close((kfid_t)domain);
	kfi_close((kfid_t)fabric);
	kfi_freeinfo(info);
	kfree(buffer);
}
module_exit(close_all);

static int __init open_all(void)
{
	struct kfi_fabric_attr wanted = { .prov_name = provider };
	const struct kfi_info hints = { .caps = KFI_MSG, .fabric_attr = &wanted };
	const struct kfi_av_attr attr = { .rx_ctx_bits = 1 };
	int ret;

	buffer = kzalloc(2 * SZ_32K, GFP_KERNEL);
	ret = !buffer ? -ENOMEM :
	      kfi_getinfo(0, addr, NULL, KFI_SOURCE, &hints, &info) ?:
	      kfi_fabric(info->fabric_attr, &fabric, NULL) ?:
	      kfi_domain(fabric, info, &domain, NULL) ?:
	      kfi_av_open(domain, &attr, &av, NULL) ?:
	      kfi_scalable_ep(domain, info, &sep, NULL) ?:
	      kfi_scalable_ep_bind(sep, &av->fid, 0) ?:
	      kfi_enable(sep) ?: open_pair(0) ?: open_pair(1);
	if (ret)
		close_all();
	return ret;
}
module_init(open_all);

MODULE_DESCRIPTION("Traffic on the contexts of a scalable kfi endpoint");
MODULE_LICENSE("Dual BSD/GPL");
