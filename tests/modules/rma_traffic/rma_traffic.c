// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * RDMA reads or atomics into poisoned sinks, each checked when it succeeds.
 *
 * Without "peer" it serves a region of known contents until it is unloaded. With
 * "peer" it fetches from there, reconnecting, until "breaks" connections have
 * broken under it or the time is up. The load fails with -EBADMSG at the first
 * success whose bytes are wrong, and with -ETIME if there were too few successes.
 */
#include <linux/hash.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <kfi_atomic.h>
#include <kfi_cm_ext.h>
#include <kfi_rma.h>

#define PORT		19001
#define WORDS		(SZ_32K / sizeof(u64))
#define SINKS		4
#define POISON		0xa5
#define TIMEOUT_MS	60000

static char *local;
module_param(local, charp, 0);
MODULE_PARM_DESC(local, "This machine's address");

static char *peer;
module_param(peer, charp, 0);
MODULE_PARM_DESC(peer, "The server's address");

static bool atomics;
module_param(atomics, bool, 0);
MODULE_PARM_DESC(atomics, "Fetch with atomics, and not with reads");

static unsigned int breaks = 1;
module_param(breaks, uint, 0444);
MODULE_PARM_DESC(breaks, "Go on until so many connections have broken; counts down");

static unsigned int successes = 1;
module_param(successes, uint, 0);
MODULE_PARM_DESC(successes, "Go on until so many fetches have succeeded, too");

static unsigned int seconds = 120;
module_param(seconds, uint, 0);
MODULE_PARM_DESC(seconds, "Give up after so long");

static unsigned int verified;
module_param(verified, uint, 0444);
MODULE_PARM_DESC(verified, "Successes whose bytes were right");

/* The server's one message, which it sends once the region is open. */
struct offer {
	u64 iova;
	u64 key;
};

struct cm_event {
	struct kfi_eq_cm_entry entry;
	u8 data[256];
};

struct sink {
	u64 *words;
	size_t count;
};

static struct kfi_info *info;
static struct kfid_fabric *fabric;
static struct kfid_domain *domain;
static struct kfid_eq *eq;
static struct kfid_cq *cq;
static struct kfid_pep *pep;
static struct kfid_ep *ep;
static struct kfid_mr *mr;
static struct task_struct *server;
static struct offer *offer;
/* The server's region, or the client's sinks. */
static u64 *memory;

static u64 word_at(size_t index)
{
	return (index + 1) * GOLDEN_RATIO_64;
}

/* Closes the endpoint before it, and drops the completions that it left. */
static int replace_endpoint(const struct kfi_info *from)
{
	struct kfi_cq_err_entry error;
	struct kfi_cq_entry entry;

	kfi_close((kfid_t)ep);
	ep = NULL;
	while (kfi_cq_read(cq, &entry, 1) > 0 || kfi_cq_readerr(cq, &error, 0) > 0)
		;
	return kfi_endpoint(domain, from, &ep, NULL) ?:
	       kfi_ep_bind(ep, &eq->fid, 0) ?:
	       kfi_ep_bind(ep, &cq->fid, KFI_TRANSMIT | KFI_RECV);
}

/* Returns the event's type, or an errno. */
static int next_event(struct cm_event *event, int timeout_ms)
{
	struct kfi_eq_err_entry error = {};
	u32 type;
	int ret;

	ret = kfi_eq_sread(eq, &type, event, sizeof(*event), timeout_ms, 0);
	if (ret == -KFI_EAVAIL)
		kfi_eq_readerr(eq, &error, 0);
	return ret < 0 ? ret : type;
}

static int serve(void *unused)
{
	struct cm_event event;
	bool enabled = false;
	int type;

	while (!kthread_should_stop()) {
		type = next_event(&event, 100);
		if (type == KFI_CONNECTED) {
			enabled = enabled || !(kfi_mr_bind(mr, &ep->fid, 0) ?: kfi_mr_enable(mr));
			kfi_inject(ep, offer, sizeof(*offer), 0);
		}
		if (type != KFI_CONNREQ)
			continue;
		/* A client that has given up makes these fail, and comes again. */
		if (!replace_endpoint(event.entry.info))
			kfi_accept(ep, NULL, 0);
		kfi_freeinfo(event.entry.info);
	}
	return 0;
}

static int start_server(void)
{
	struct task_struct *thread;
	size_t i;
	int ret;

	for (i = 0; i < WORDS; i++)
		memory[i] = word_at(i);
	/* The extra word takes the client's writes. */
	ret = kfi_mr_reg(domain, memory, (WORDS + 1) * sizeof(u64),
			 KFI_REMOTE_READ | KFI_REMOTE_WRITE, 0, 0, 0, &mr, NULL) ?:
	      kfi_passive_ep(fabric, info, &pep, NULL) ?:
	      kfi_pep_bind(pep, &eq->fid, 0) ?: kfi_listen(pep);
	if (ret)
		return ret;
	*offer = (struct offer){ mr->iova, kfi_mr_key(mr) };
	thread = kthread_run(serve, NULL, KBUILD_MODNAME);
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	server = thread;
	return 0;
}

static int next_completion(struct kfi_cq_entry *entry)
{
	ssize_t ret = kfi_cq_sread(cq, entry, 1, NULL, TIMEOUT_MS);

	if (ret == 1)
		return 0;
	return ret == -KFI_EAVAIL ? -ENOTCONN : -ETIMEDOUT;
}

static int connect_to(const struct sockaddr_storage *addr)
{
	struct kfi_cq_entry entry;
	struct cm_event event;
	int ret;

	ret = replace_endpoint(info) ?: kfi_enable(ep) ?:
	      kfi_recv(ep, offer, sizeof(*offer), NULL, 0, NULL) ?:
	      kfi_connect(ep, addr, NULL, 0);
	if (ret)
		return ret;
	if (next_event(&event, TIMEOUT_MS) != KFI_CONNECTED)
		return -ENOTCONN;
	return next_completion(&entry);
}

/* The write goes first, because rxe's faults begin with a write's acknowledgment. */
static int post_write_and_fetch(struct sink *sink, u64 flags)
{
	const struct kvec iov = { sink->words, sink->count * sizeof(u64) };
	const struct kfi_rma_iov range = { offer->iova, iov.iov_len, offer->key };
	const struct kfi_msg_rma msg = {
		.type = KFI_KVEC, .msg_iov = &iov, .iov_count = 1,
		.rma_iov = &range, .rma_iov_count = 1, .context = sink,
	};
	int ret;

	memset(iov.iov_base, POISON, iov.iov_len);
	ret = kfi_inject_write(ep, "", 1, 0, offer->iova + WORDS * sizeof(u64), offer->key);
	if (ret)
		return ret;
	if (!atomics)
		return kfi_readmsg(ep, &msg, flags);
	return kfi_fetch_atomic(ep, NULL, 1, NULL, sink->words, NULL, 0, offer->iova, offer->key,
				KFI_UINT64, KFI_ATOMIC_READ, sink);
}

static int check_next_completion(void)
{
	struct kfi_cq_entry entry;
	const struct sink *sink;
	size_t i;
	int ret;

	ret = next_completion(&entry);
	if (ret)
		return ret;
	sink = entry.op_context;
	for (i = 0; i < sink->count; i++)
		if (sink->words[i] != word_at(i)) {
			pr_err(KBUILD_MODNAME ": a success left %#llx in word %zu of %zu\n",
			       sink->words[i], i, sink->count);
			return -EBADMSG;
		}
	verified++;
	return 0;
}

/* Fetches of random lengths, in chains of random lengths. */
static int run_round(void)
{
	static struct sink sinks[SINKS];
	int count = 1 + get_random_u8() % SINKS;
	int i, ret = 0;

	for (i = 0; i < count && !ret; i++) {
		sinks[i].words = memory + i * WORDS;
		sinks[i].count = atomics ? 1 : 1 + get_random_u16() % WORDS;
		ret = post_write_and_fetch(&sinks[i],
					   i + 1 < count && get_random_u8() % 2 ? KFI_MORE : 0);
	}
	for (i = 0; i < count && !ret; i++)
		ret = check_next_completion();
	return ret;
}

static int run_client(void)
{
	unsigned long deadline = jiffies + seconds * HZ;
	struct sockaddr_storage addr;
	bool connected = false;
	int ret;

	ret = kfi_parse_addr(peer, PORT, &addr);
	if (ret)
		return ret;
	while ((breaks || verified < successes) && time_before(jiffies, deadline)) {
		ret = connected ? run_round() : connect_to(&addr);
		if (ret && ret != -ENOTCONN)
			return ret;
		if (ret && connected && breaks)
			breaks--;
		connected = !ret;
	}
	if (verified < successes) {
		pr_err(KBUILD_MODNAME ": only %u successes\n", verified);
		return -ETIME;
	}
	return 0;
}

/* A fid is its object's first member, and closing NULL does nothing. */
static void close_all(void)
{
	if (server)
		kthread_stop(server);
	kfi_close((kfid_t)ep);
	kfi_close((kfid_t)pep);
	kfi_close((kfid_t)mr);
	kfi_close((kfid_t)cq);
	kfi_close((kfid_t)domain);
	kfi_close((kfid_t)eq);
	kfi_close((kfid_t)fabric);
	kfi_freeinfo(info);
	kfree(memory);
	kfree(offer);
}
module_exit(close_all);

static int __init rma_traffic_init(void)
{
	struct kfi_fabric_attr provider = { .prov_name = "kverbs" };
	const struct kfi_info hints = {
		.caps = KFI_MSG | KFI_RMA | KFI_ATOMIC,
		.fabric_attr = &provider,
	};
	const struct kfi_cq_attr attr = { .format = KFI_CQ_FORMAT_CONTEXT };
	int ret;

	memory = kcalloc(SINKS * WORDS, sizeof(u64), GFP_KERNEL);
	offer = kzalloc(sizeof(*offer), GFP_KERNEL);
	ret = (memory && offer ? 0 : -ENOMEM) ?:
	      kfi_getinfo(0, local, peer ? "0" : __stringify(PORT), KFI_SOURCE, &hints, &info) ?:
	      kfi_fabric(info->fabric_attr, &fabric, NULL) ?:
	      kfi_eq_open(fabric, NULL, &eq, NULL, NULL) ?:
	      kfi_domain(fabric, info, &domain, NULL) ?:
	      kfi_cq_open(domain, &attr, &cq, NULL, NULL);
	if (!ret)
		ret = peer ? run_client() : start_server();
	if (ret)
		close_all();
	return ret;
}
module_init(rma_traffic_init);

MODULE_DESCRIPTION("Verified RDMA reads and atomics between two machines");
MODULE_LICENSE("Dual BSD/GPL");
