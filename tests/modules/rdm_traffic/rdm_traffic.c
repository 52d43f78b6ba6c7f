// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Datagrams both ways between two machines, for as long as it is loaded. It warns
 * of one that is damaged, repeated, out of order, or lost though its send succeeded.
 *
 * Writing "PROVIDER LOCAL PEER" to the parameter "flows" starts a flow. Reading it
 * gives a line for each: messages sent, received, and failed.
 */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <kfi_cm.h>
#include <kfi_rdm.h>

#define MAX_FLOWS	3
#define PORT		"19000"
#define TIMEOUT_MS	4000
/* Leaves an emulated CPU to the disks that share it. */
#define PACE_MS		100

struct message {
	u64 instance;
	u64 number;
	/* The last of this instance whose send succeeded. */
	u64 delivered;
	u64 words[(SZ_64K - 24) / 8];
};

struct flow {
	struct kfi_info *info;
	struct kfid_fabric *fabric;
	struct kfid_domain *domain;
	struct kfid_av *av;
	struct kfid_cq *cq;
	struct kfid_ep *ep;
	kfi_addr_t peer;
	struct task_struct *thread;
	struct message *out, *in;
	bool sending, receiving;
	u64 last_instance, last_number;
	unsigned int sent, received, failed;
};

static struct flow flows[MAX_FLOWS];
static unsigned int flow_count;

/* Two that go eagerly, and two by RDMA. */
static size_t words_of(const struct message *message)
{
	static const size_t counts[] = { 0, 512, 2048, ARRAY_SIZE(message->words) };

	return counts[message->number % ARRAY_SIZE(counts)];
}

static size_t length_of(const struct message *message)
{
	return offsetof(struct message, words) + words_of(message) * sizeof(u64);
}

static u64 word_at(const struct message *message, size_t index)
{
	return message->instance ^ message->number << 32 ^ index;
}

static void send_next(struct flow *flow)
{
	struct message *out = flow->out;
	struct kvec iov = { out };
	const struct kfi_msg msg = {
		.type = KFI_KVEC, .msg_iov = &iov, .iov_count = 1,
		.addr = flow->peer, .context = out,
	};
	size_t i;

	out->number++;
	for (i = 0; i < words_of(out); i++)
		out->words[i] = word_at(out, i);
	iov.iov_len = length_of(out);
	flow->sending = !kfi_sendmsg(flow->ep, &msg, KFI_DELIVERY_COMPLETE);
}

static void check(struct flow *flow, size_t len)
{
	const struct message *in = flow->in;
	size_t i = 0;

	while (i < words_of(in) && in->words[i] == word_at(in, i))
		i++;
	WARN(len != length_of(in) || i < words_of(in), "message %llu is damaged\n", in->number);
	WARN(in->instance == flow->last_instance &&
	     (in->number <= flow->last_number || in->delivered > flow->last_number),
	     "message %llu came after %llu, and %llu was delivered\n", in->number,
	     flow->last_number, in->delivered);
	flow->last_instance = in->instance;
	flow->last_number = in->number;
}

static void end(struct flow *flow, void *context, size_t len, int err)
{
	if (context == flow->out)
		flow->sending = false;
	else
		flow->receiving = false;

	if (err) {
		WRITE_ONCE(flow->failed, flow->failed + 1);
	} else if (context == flow->out) {
		flow->out->delivered = flow->out->number;
		WRITE_ONCE(flow->sent, flow->sent + 1);
	} else {
		check(flow, len);
		WRITE_ONCE(flow->received, flow->received + 1);
	}
}

static int run_flow(void *data)
{
	struct kfi_cq_err_entry error;
	struct kfi_cq_msg_entry entry;
	struct flow *flow = data;

	while (!kthread_should_stop()) {
		if (!flow->receiving)
			flow->receiving = !kfi_recv(flow->ep, flow->in, sizeof(*flow->in), NULL,
						    KFI_ADDR_UNSPEC, flow->in);
		if (!flow->sending)
			send_next(flow);
		msleep(PACE_MS);
		while (kfi_cq_read(flow->cq, &entry, 1) == 1)
			end(flow, entry.op_context, entry.len, 0);
		if (kfi_cq_readerr(flow->cq, &error, 0) == 1)
			end(flow, error.op_context, 0, error.err);
	}
	return 0;
}

static int open_endpoint(struct flow *flow, char *provider, const char *local, const char *peer)
{
	struct kfi_fabric_attr fabric = { .prov_name = provider };
	const struct kfi_info hints = { .caps = KFI_MSG, .fabric_attr = &fabric };
	const struct kfi_cq_attr attr = { .format = KFI_CQ_FORMAT_MSG };
	size_t timeout = TIMEOUT_MS;

	return kfi_getinfo(0, local, PORT, KFI_SOURCE, &hints, &flow->info) ?:
	       kfi_fabric(flow->info->fabric_attr, &flow->fabric, NULL) ?:
	       kfi_domain(flow->fabric, flow->info, &flow->domain, NULL) ?:
	       kfi_av_open(flow->domain, NULL, &flow->av, NULL) ?:
	       min(kfi_av_insertsvc(flow->av, peer, PORT, &flow->peer, 0, NULL), 0) ?:
	       kfi_cq_open(flow->domain, &attr, &flow->cq, NULL, NULL) ?:
	       kfi_endpoint(flow->domain, flow->info, &flow->ep, NULL) ?:
	       kfi_setopt(&flow->ep->fid, KFI_OPT_ENDPOINT, KFI_OPT_RDM_TIMEOUT, &timeout,
			  sizeof(timeout)) ?:
	       kfi_ep_bind(flow->ep, &flow->av->fid, 0) ?:
	       kfi_ep_bind(flow->ep, &flow->cq->fid, KFI_TRANSMIT | KFI_RECV) ?:
	       kfi_enable(flow->ep);
}

/* A flow that does not start is closed with the others. */
static int start_flow(const char *text, const struct kernel_param *param)
{
	char provider[16], local[48], peer[48];
	struct flow *flow = &flows[flow_count];
	int ret;

	if (flow_count == MAX_FLOWS || sscanf(text, "%15s %47s %47s", provider, local, peer) != 3)
		return -EINVAL;
	flow_count++;
	flow->out = kzalloc(sizeof(*flow->out), GFP_KERNEL);
	flow->in = kzalloc(sizeof(*flow->in), GFP_KERNEL);
	ret = flow->out && flow->in ? open_endpoint(flow, provider, local, peer) : -ENOMEM;
	if (ret)
		return ret;
	flow->out->instance = get_random_u64();
	flow->thread = kthread_run(run_flow, flow, KBUILD_MODNAME);
	return PTR_ERR_OR_ZERO(flow->thread);
}

static int show_flows(char *text, const struct kernel_param *param)
{
	struct flow *flow;
	int len = 0;

	for (flow = flows; flow < flows + flow_count; flow++)
		len += sysfs_emit_at(text, len, "%u %u %u\n", READ_ONCE(flow->sent),
				     READ_ONCE(flow->received), READ_ONCE(flow->failed));
	return len;
}

static const struct kernel_param_ops flows_ops = { .set = start_flow, .get = show_flows };
module_param_cb(flows, &flows_ops, NULL, 0644);

/* A fid is its object's first member, and closing NULL does nothing. */
static void __exit close_flows(void)
{
	struct flow *flow;

	for (flow = flows; flow < flows + flow_count; flow++) {
		if (!IS_ERR_OR_NULL(flow->thread))
			kthread_stop(flow->thread);
		kfi_close((kfid_t)flow->ep);
		kfi_close((kfid_t)flow->cq);
		kfi_close((kfid_t)flow->av);
		kfi_close((kfid_t)flow->domain);
		kfi_close((kfid_t)flow->fabric);
		kfi_freeinfo(flow->info);
		kfree(flow->out);
		kfree(flow->in);
	}
}
module_exit(close_flows);

MODULE_DESCRIPTION("Verified traffic on kfi's reliable datagram endpoints");
MODULE_LICENSE("Dual BSD/GPL");
