// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opens and closes a path's link. Closing resubmits the outstanding requests. */
#include <kfi_domain.h>
#include "host.h"

#define ADMIN_TIMEOUT	(8 * HZ)
/* A request that is this old when its link is lost was held up by the link. */
#define STALL_AGE	(4 * HZ)
/* A request may see every path fail once before it is suspected of causing that. */
#define MAX_RETRIES	KBLK_MAX_PATHS
/* Reserved ports are few, and NFS needs them too. Further links release theirs. */
#define MAX_KEPT_PORTS	16

static atomic_t kept_ports;

static int explain_refusal(struct kblk_path *path, int err, char *why)
{
	const char *name = path->disk->settings->name;
	const char *key = path->link ? path->link->key : "";
	const void *addr = &path->route.address.addr;

	switch (err) {
	case -ENOKEY:
		if (*key)
			return kblk_explain(why, err, "key '%s' is no longer loaded", key);
		return kblk_explain(why, err, "%pISpc wants a key to attach '%s'; add --key FILE",
				    addr, name);
	case -EKEYREJECTED:
		return kblk_explain(why, err, "%pISpc does not accept key '%s' for export '%s'",
				    addr, key, name);
	case -EREMCHG:
		return kblk_explain(why, err,
				    "%pISpc leads to a target at another address; if that is meant, add --forwarded",
				    addr);
	case -EPROTOTYPE:
		return kblk_explain(why, err, "export '%s' at %pISpc wants encryption; add --tls",
				    name, addr);
	case -ENOENT:
		return kblk_explain(why, err, "%pISpc has no export '%s'", addr, name);
	case -EACCES:
		return kblk_explain(why, err,
				    "%pISpc does not allow this machine to attach '%s'; see the export's --allow",
				    addr, name);
	case -EPERM:
		return kblk_explain(why, err,
				    "%pISpc did not see a reserved source port; behind NAT, export '%s' needs --insecure",
				    addr, name);
	case -KBLK_EEVICTED:
		return kblk_explain(why, err, "export '%s' at %pISpc has evicted this machine",
				    name, addr);
	case -KBLK_EFAULTY:
		return kblk_explain(why, err,
				    "%pISpc connects, but large messages are lost; check the MTU along the way",
				    addr);
	case -EADDRINUSE:
		return kblk_explain(why, err, "no source port is free to connect to %pISpc", addr);
	case -ENOMEDIUM:
		return kblk_explain(why, err,
				    "the medium of export '%s' at %pISpc was changed or removed",
				    name, addr);
	case -EUSERS:
		return kblk_explain(why, err,
				    "export '%s' at %pISpc is busy: it has reached its --max-connections",
				    name, addr);
	case -ENOBUFS:
		return kblk_explain(why, err,
				    "export '%s' at %pISpc is busy: it has reached its --max-memory",
				    name, addr);
	case -ECONNREFUSED:
		return kblk_explain(why, err,
				    "%pISpc refused the connection; is anything exported there with provider %s?",
				    addr, path->disk->settings->provider);
	case -EPROTONOSUPPORT:
		return kblk_explain(why, err,
				    "%pISpc does not speak version %d of the block protocol",
				    addr, KBLK_VERSION);
	default:
		return kblk_explain(why, err, "cannot connect to %pISpc: %s", addr,
				    kfi_auth_strerror(err) ?: kfi_strerror(err));
	}
}

/* Replies are handled where the queue's requests come from. For a poll queue that is -1. */
static int queue_cpu(struct kblk_link *link, unsigned int index)
{
	const unsigned int *map = link->disk->tags.map[HCTX_TYPE_DEFAULT].mq_map;
	int cpu;

	if (index >= link->disk->tags.map[HCTX_TYPE_DEFAULT].nr_queues)
		return -1;
	for_each_online_cpu(cpu)
		if (map[cpu] == index)
			return cpu;
	return kfi_domain_cpu(link->domain, index);
}

static int refine_refusal(struct kblk_queue *queue, int err)
{
	const struct kblk_accept *refusal;
	size_t len;

	if (err != -EACCES && err != -ENODEV)
		return err;
	refusal = kfi_channel_peer_data(queue->chan, &len);
	switch (refusal->refusal) {
	case KBLK_REFUSED_PORT:
		return -EPERM;
	case KBLK_REFUSED_MEDIUM:
		return -ENOMEDIUM;
	case KBLK_REFUSED_EVICTED:
		return -KBLK_EEVICTED;
	default:
		return err;
	}
}

static int connect_queue(struct kblk_queue *queue, int cpu, bool reserved_port)
{
	struct kblk_link *link = queue->link;
	const struct kblk_host_settings *settings = link->disk->settings;
	const struct kblk_connect request = {
		.magic = cpu_to_le32(KBLK_MAGIC),
		.min_version = KBLK_VERSION,
		.max_version = KBLK_VERSION,
		.path = link->path - link->disk->paths,
		.flags = READ_ONCE(link->disk->limits_fixed) ? 0 : KBLK_FIRST_CONNECT,
		.name_hash = kblk_name_hash(settings->name),
		.session = cpu_to_le64(link->disk->session),
		.generation = cpu_to_le64(link->generation),
	};
	const struct kfi_channel_attr attr = {
		.ops = &kblk_queue_ops,
		.context = queue,
		.msg_size = KBLK_MSG_SIZE,
		.window = settings->window,
		.min_window = min(settings->window, KBLK_MIN_WINDOW),
		.send_buffers = KBLK_SEND_BUFFERS,
		.tx_depth = KBLK_TX_DEPTH,
		.iov_limit = 1 + link->gather_limit,
		.keepalive_ms = link->keepalive_ms,
		.reserved_port = reserved_port,
		.flags = cpu < 0 ? 0 : KFI_AFFINITY,
		.cpu = cpu,
		.data = &request,
		.data_len = sizeof(request),
		.key = *link->key ? link->key : NULL,
		.keyring = settings->keyring,
		.tls = settings->tls,
		.forwarded = settings->forwarded,
	};
	const struct kblk_accept *accept;
	struct kfi_channel_status status;
	size_t len;
	int ret;

	ret = kfi_channel_connect(link->domain, link->info, &attr, &queue->chan);
	if (ret)
		return ret;
	ret = kblk_queue_wait_connected(queue);
	if (ret)
		return refine_refusal(queue, ret);
	accept = kfi_channel_peer_data(queue->chan, &len);
	kfi_channel_query(queue->chan, &status);
	if (le32_to_cpu(accept->magic) != KBLK_MAGIC ||
	    accept->max_version != KBLK_VERSION || status.msg_size < KBLK_MSG_SIZE)
		return -EPROTONOSUPPORT;
	return 0;
}

/*
 * Without a key, the target admits a session once one of its connections has come from a
 * reserved port. That is the first queue or, to leave the port free, a temporary connection
 * that lasts until the first queue is connected.
 */
static int connect_first_queue(struct kblk_link *link)
{
	int cpu = queue_cpu(link, 0);
	int ret;

	if (*link->key)
		return connect_queue(link->queues, cpu, false);
	link->keeps_port = atomic_add_unless(&kept_ports, 1, MAX_KEPT_PORTS);
	if (link->keeps_port)
		return connect_queue(link->queues, cpu, true);

	kblk_queue_init(&link->auth_queue, link);
	ret = connect_queue(&link->auth_queue, cpu, true);
	if (!ret)
		ret = connect_queue(link->queues, cpu, false);
	WRITE_ONCE(link->auth_queue.closing, true);
	kfi_channel_close(link->auth_queue.chan);
	return ret;
}

static int send_hello(struct kblk_queue *queue, u64 *features, char *why)
{
	struct kblk_hello hello = { .features = cpu_to_le64(KBLK_FEATURES) };
	struct kblk_link *link = queue->link;
	struct kblk_description target = {};
	struct kblk_admin_cmd admin = {
		.op = KBLK_OP_HELLO,
		.payload = &hello,
		.payload_len = sizeof(hello),
		.answer = &target,
		.answer_len = sizeof(target),
		.optional_len = sizeof(target.props),
	};
	const char *fault;
	int ret;

	memcpy(hello.name, link->disk->settings->name, sizeof(hello.name));
	ret = kblk_queue_exec_admin(queue, &admin, ADMIN_TIMEOUT);
	if (ret)
		return ret;
	*features = le64_to_cpu(target.info.features);
	fault = kblk_link_describe(link, &target);
	if (fault)
		return kblk_explain(why, -ESTALE, "%pISpc %s", &link->path->route.address.addr,
				    fault);
	return 0;
}

/* Connecting takes only small frames. A link that loses large ones would stall its first I/O. */
static int send_probe(struct kblk_queue *queue)
{
	struct kblk_admin_cmd admin = {
		.op = KBLK_OP_PROBE,
		.payload_len = KBLK_PROBE_SIZE,
		.answer_len = KBLK_PROBE_SIZE,
	};
	int ret = kblk_queue_exec_admin(queue, &admin, ADMIN_TIMEOUT);

	return ret == -ETIMEDOUT ? -KBLK_EFAULTY : ret;
}

/*
 * On RDMA, copying up to KBLK_MAX_INLINE costs less than a registration, or than the completion
 * of a send from the request's pages. On TCP those two are cheap, and every copy adds to TCP's.
 */
static void choose_data_paths(struct kblk_link *link, const struct kfi_limits *limits)
{
	bool tcp = link->disk->over_tcp;
	int given = link->disk->inline_size;

	link->inline_size[READ] = given >= 0 ? given : tcp ? SZ_4K : KBLK_MAX_INLINE;
	link->inline_size[WRITE] = given >= 0 ? given : KBLK_MAX_INLINE;
	if (tcp)
		link->gather_limit = min_t(size_t, limits->tx_iov_limit - 1, KBLK_MAX_GATHER);
}

static int connect_link(struct kblk_link *link, char *why)
{
	struct kblk_disk *disk = link->disk;
	const struct kfi_limits *limits;
	struct kblk_queue *queue;
	u64 features = 0;
	unsigned int i;
	int ret;

	link->info->tx_attr->tclass = kblk_tclass(link->tos);
	ret = kfi_domain(link->path->route.fabric, link->info, &link->domain, NULL);
	if (ret)
		return ret;
	limits = kfi_domain_limits(link->domain);
	link->mr_pages = min_t(size_t, limits->mr_pages, KBLK_MAX_IO / PAGE_SIZE + 1);
	if (link->mr_pages < 2)
		return -E2BIG;
	choose_data_paths(link, limits);

	for (i = 0; i < disk->tags.nr_hw_queues; i++) {
		queue = &link->queues[i];
		if (i)
			ret = connect_queue(queue, queue_cpu(link, i), false);
		else
			ret = connect_first_queue(link);
		if (!ret)
			ret = send_hello(queue, &features, why);
		if (!ret)
			ret = kblk_queue_alloc(queue);
		if (ret)
			return ret;
	}
	return features & KBLK_FEATURE_PROBE ? send_probe(link->queues) : 0;
}

/* Without this, a request that breaks each link would be retried for ever. */
static void fail_exhausted_requests(struct kblk_path *path, struct list_head *requests)
{
	struct kblk_disk *disk = path->disk;
	unsigned long timeout = (unsigned long)READ_ONCE(disk->settings->give_up) * HZ;
	struct kblk_request *req, *next;
	LIST_HEAD(exhausted);

	list_for_each_entry_safe(req, next, requests, link) {
		req->failed_paths |= BIT(path - disk->paths);
		if (!req->retries++)
			req->first_failure = jiffies;
		if (req->retries > MAX_RETRIES && time_after(jiffies, req->first_failure + timeout))
			list_move_tail(&req->link, &exhausted);
	}
	kblk_fail_requests(&exhausted);
}

static bool has_stalled(struct list_head *requests)
{
	struct kblk_request *req;

	list_for_each_entry(req, requests, link)
		if (time_is_before_jiffies(req->queued_at + STALL_AGE))
			return true;
	return false;
}

/* Returns whether the link had held up a request. */
bool kblk_link_close(struct kblk_path *path)
{
	struct kblk_link *link = path->link;
	struct kblk_disk *disk = path->disk;
	LIST_HEAD(unfinished);
	unsigned int i;
	bool stalled;

	kblk_link_fail(link, -ESHUTDOWN);
	/* Afterwards nobody adds to its queues. */
	if (path->admitted)
		synchronize_srcu(&disk->srcu);
	for (i = 0; i < disk->tags.nr_hw_queues; i++)
		kblk_queue_close(&link->queues[i], &unfinished);
	if (link->domain)
		kfi_close(&link->domain->fid);
	if (link->keeps_port)
		atomic_dec(&kept_ports);
	kvfree(link);
	path->link = NULL;

	spin_lock_irq(&disk->lock);
	path->admitted = false;
	spin_unlock_irq(&disk->lock);
	stalled = has_stalled(&unfinished);
	fail_exhausted_requests(path, &unfinished);
	kblk_resubmit(disk, &unfinished);
	return stalled;
}

/* Connects through the NIC of @info, and makes the link live. */
int kblk_link_open(struct kblk_path *path, struct kfi_info *info, char *why)
{
	unsigned int i, queues = path->disk->tags.nr_hw_queues;
	struct kblk_link *link;
	int ret;

	link = kvzalloc(struct_size(link, queues, queues), GFP_KERNEL);
	if (!link)
		return explain_refusal(path, -ENOMEM, why);
	link->disk = path->disk;
	link->path = path;
	link->info = info;
	link->generation = ++path->generation;
	link->keepalive_ms = READ_ONCE(path->disk->settings->keepalive_ms);
	link->tos = READ_ONCE(path->disk->settings->tos);
	kblk_copy_key_name(path->disk->settings, link->key);
	for (i = 0; i < queues; i++)
		kblk_queue_init(&link->queues[i], link);
	path->link = link;

	ret = connect_link(link, why);
	if (!ret)
		ret = kblk_link_admit(link, why);
	else if (ret != -ESTALE)
		explain_refusal(path, ret, why);
	if (ret)
		kblk_link_close(path);
	return ret;
}
