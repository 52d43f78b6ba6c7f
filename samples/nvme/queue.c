// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A queue's connection.
 *
 * Each queue finds its own way to the target whenever it connects, through the NIC nearest to
 * its CPU. It has a domain to itself, so its keys are of no use on any other connection, and
 * closing it ends all access to its requests' pages. A NIC that is removed needs no code of
 * its own: the connection fails, and the next looks for a NIC again.
 */
#include <kfi_affinity.h>
#include "transport.h"

#define MAX_IO_BYTES		SZ_1M
#define MAX_IN_CAPSULE_SEGMENTS	4
/* Registration, send and invalidation. */
#define TRANSMITS_PER_COMMAND	3

void knvme_queue_init(struct knvme_ctrl *ctrl, u16 id)
{
	struct knvme_queue *queue = &ctrl->queues[id];

	queue->ctrl = ctrl;
	queue->id = id;
	init_completion(&queue->connect_done);
	spin_lock_init(&queue->invalidate_lock);
	spin_lock_init(&queue->poll_lock);
}

static int find_route(struct knvme_queue *queue, int cpu, struct kfi_info **info)
{
	struct knvme_ctrl *ctrl = queue->ctrl;
	const struct nvmf_ctrl_options *opts = ctrl->base.opts;
	struct kfi_fabric_attr fabric = { .prov_name = "kverbs" };
	struct kfi_ep_attr ep = { .type = KFI_EP_MSG };
	struct kfi_domain_attr domain = {
		.mr_mode = KFI_MR_VIRT_ADDR | KFI_MR_PROV_KEY | KFI_MR_ENDPOINT,
	};
	struct kfi_tx_attr tx = {
		.tclass = opts->tos < 0 ? KFI_TC_UNSPEC : kfi_tc_tos_set(opts->tos),
	};
	struct kfi_info hints = {
		.caps = KFI_MSG | KFI_RMA | KFI_REMOTE_READ | KFI_REMOTE_WRITE,
		.tx_attr = &tx,
		.ep_attr = &ep,
		.domain_attr = &domain,
		.fabric_attr = &fabric,
	};
	char why[KFI_WHY_MAX];
	int ret;

	if (ctrl->source.ss_family) {
		hints.src_addr = &ctrl->source;
		hints.src_addrlen = ctrl->source.ss_family == AF_INET ?
				    sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
	}
	if (cpu >= 0)
		kfi_affinity_from_node(&domain.affinity, cpu_to_node(cpu));
	ret = kfi_getinfo_net(ctrl->net, KFI_VERSION(1, 7), opts->traddr, opts->trsvcid, 0, &hints,
			      info, why);
	if (ret)
		dev_err(ctrl->base.device, "queue %u: no way to %s, port %s: %s\n", queue->id,
			opts->traddr, opts->trsvcid, why);
	return ret;
}

/* Limits requests to what one MR can hold. The core leaves gaps only at 4 KiB boundaries. */
static void set_limits(struct knvme_ctrl *ctrl, struct kfid_domain *domain)
{
	const struct kfi_limits *limits = kfi_domain_limits(domain);
	size_t page_size = max_t(size_t, limits->mr_page_size, NVME_CTRL_PAGE_SIZE);
	/* One page more, for data that starts inside a page. */
	size_t pages = min(limits->mr_pages, MAX_IO_BYTES / page_size + 1);

	ctrl->mr_attr = (struct kfi_fast_mr_attr){ .max_pages = pages, .page_size = page_size };
	ctrl->base.max_hw_sectors = (pages - 1) * page_size >> SECTOR_SHIFT;
	ctrl->base.max_segments = page_size == NVME_CTRL_PAGE_SIZE ? pages : 1;
	ctrl->base.numa_node = cpu_to_node(kfi_domain_cpu(domain, 0));
	ctrl->io_depth = min(ctrl->base.opts->queue_size, limits->rx_size);
}

static int check_accept(struct knvme_queue *queue, const void *data, size_t len)
{
	const struct nvme_rdma_cm_rep *reply = data;

	if (len >= offsetofend(struct nvme_rdma_cm_rep, crqsize) &&
	    le16_to_cpu(reply->recfmt) == NVME_RDMA_CM_FMT_1_0 &&
	    le16_to_cpu(reply->crqsize) >= queue->depth - 1)
		return 0;
	dev_err(queue->ctrl->base.device, "queue %u: the target accepts with bad data\n",
		queue->id);
	return -EPROTO;
}

static void explain_reject(struct knvme_queue *queue, const struct kfi_eq_err_entry *error)
{
	const struct nvme_rdma_cm_rej *reject = error->err_data;

	if (error->err_data_size >= sizeof(*reject))
		dev_err(queue->ctrl->base.device, "queue %u: the target rejects: %s\n", queue->id,
			nvme_rdma_cm_msg(le16_to_cpu(reject->sts)));
}

static void note_connect_event(struct knvme_queue *queue, int err)
{
	if (queue->connect_err != -EINPROGRESS)
		return;
	queue->connect_err = err;
	complete(&queue->connect_done);
}

/* Errors after the connect event need no action: KFI_SHUTDOWN follows those that are fatal. */
static void knvme_eq_handler(struct kfid_eq *eq, void *context)
{
	u8 buf[sizeof(struct kfi_eq_cm_entry) + sizeof(struct nvme_rdma_cm_rep)] __aligned(8);
	const struct kfi_eq_cm_entry *entry = (void *)buf;
	struct knvme_queue *queue = context;
	struct kfi_eq_err_entry error;
	ssize_t len;
	u32 event;

	while ((len = kfi_eq_read(eq, &event, buf, sizeof(buf), 0)) != -EAGAIN) {
		if (len < 0) {
			if (kfi_eq_readerr(eq, &error, 0) < 0)
				return;
			explain_reject(queue, &error);
			note_connect_event(queue, -error.err);
		} else if (event == KFI_CONNECTED) {
			note_connect_event(queue,
					   check_accept(queue, entry->data, len - sizeof(*entry)));
		} else if (event == KFI_SHUTDOWN && READ_ONCE(queue->open)) {
			knvme_ctrl_fail(queue, kfi_shutdown_cause(queue->conn.ep), "disconnected");
		}
	}
}

static int set_option(struct kfid_ep *ep, int name, size_t value)
{
	return kfi_setopt(&ep->fid, KFI_OPT_ENDPOINT, name, &value, sizeof(value));
}

static int open_endpoint(struct knvme_queue *queue, struct kfi_info *info, int cpu)
{
	struct knvme_conn *conn = &queue->conn;
	const struct kfi_limits *limits = kfi_domain_limits(conn->domain);
	const struct kfi_cq_attr cq_attr = {
		/* For each command a receive, and a send or an invalidation. */
		.size = 2 * queue->depth,
		.flags = cpu < 0 ? 0 : KFI_AFFINITY,
		.format = KFI_CQ_FORMAT_EP,
		.signaling_vector = max(cpu, 0),
	};
	int ret;

	info->tx_attr->size = min_t(size_t, TRANSMITS_PER_COMMAND * queue->depth, limits->tx_size);
	info->tx_attr->iov_limit = min_t(size_t, 1 + MAX_IN_CAPSULE_SEGMENTS, limits->tx_iov_limit);
	info->rx_attr->size = queue->depth;
	info->rx_attr->iov_limit = 1;
	queue->in_capsule_segments = info->tx_attr->iov_limit - 1;

	ret = kfi_eq_open(conn->fabric, NULL, &conn->eq, knvme_eq_handler, queue);
	if (!ret)
		ret = kfi_cq_open(conn->domain, &cq_attr, &conn->cq,
				  queue->polled ? NULL : knvme_cq_handler, queue);
	if (!ret)
		ret = kfi_endpoint(conn->domain, info, &conn->ep, queue);
	if (!ret)
		ret = kfi_ep_bind(conn->ep, &conn->eq->fid, 0);
	if (!ret)
		ret = kfi_ep_bind(conn->ep, &conn->cq->fid,
				  KFI_TRANSMIT | KFI_SELECTIVE_COMPLETION);
	if (!ret)
		ret = kfi_ep_bind(conn->ep, &conn->cq->fid, KFI_RECV);
	/* Only the target reads, and no buffer here is one that kfi would have to register. */
	if (!ret)
		ret = set_option(conn->ep, KFI_OPT_READ_DEPTH_OUT, 0);
	if (!ret)
		ret = set_option(conn->ep, KFI_OPT_READ_DEPTH_IN, limits->read_depth_in);
	if (!ret)
		ret = set_option(conn->ep, KFI_OPT_LOCAL_REGIONS, 0);
	return ret ?: kfi_enable(conn->ep);
}

static int alloc_buffers(struct knvme_queue *queue)
{
	/* What the CPU writes shares no cache line with what the device writes. */
	size_t offset = ALIGN(queue->depth * sizeof(struct nvme_command),
			      dma_get_cache_alignment());
	size_t size = offset + queue->depth * sizeof(struct nvme_completion);
	const struct kfi_mr_pool_attr pool = {
		.mr = queue->ctrl->mr_attr,
		.max_count = queue->depth,
		.ready = knvme_mrs_ready,
		.context = queue,
	};
	struct knvme_conn *conn = &queue->conn;
	struct nvme_completion *responses;
	int ret;

	conn->slots = kvcalloc(queue->depth, sizeof(*conn->slots), GFP_KERNEL);
	conn->capsules = kzalloc(size, GFP_KERNEL);
	if (!conn->slots || !conn->capsules)
		return -ENOMEM;
	responses = (void *)conn->capsules + offset;
	ret = kfi_mr_reg(conn->domain, conn->capsules, size, KFI_SEND | KFI_RECV, 0, 0, 0,
			 &conn->capsules_mr, NULL);
	for (u32 i = 0; !ret && i < queue->depth; i++)
		ret = knvme_post_receive(queue, &responses[i], 0);
	return ret ?: kfi_mr_pool_open(conn->domain, &pool, &conn->mrs);
}

static int connect_endpoint(struct knvme_queue *queue)
{
	struct nvme_rdma_cm_req request = {
		.recfmt = cpu_to_le16(NVME_RDMA_CM_FMT_1_0),
		.qid = cpu_to_le16(queue->id),
		.hrqsize = cpu_to_le16(queue->depth),
		.hsqsize = cpu_to_le16(queue->depth - 1),
	};
	int ret;

	if (queue->id)
		kfi_nvme_set_cntlid(&request, queue->ctrl->base.cntlid);
	ret = kfi_connect(queue->conn.ep, NULL, &request, sizeof(request));
	if (ret)
		return ret;
	/* kfi gives a connect event within its time-out. */
	wait_for_completion(&queue->connect_done);
	return queue->connect_err;
}

static void close_conn(struct knvme_conn *conn)
{
	if (conn->ep) {
		kfi_drain(conn->ep);
		kfi_close(&conn->ep->fid);
	}
	if (conn->cq)
		kfi_close(&conn->cq->fid);
	if (conn->eq)
		kfi_close(&conn->eq->fid);
	kfi_mr_pool_close(conn->mrs);
	if (conn->capsules_mr)
		kfi_close(&conn->capsules_mr->fid);
	if (conn->domain)
		kfi_close(&conn->domain->fid);
	if (conn->fabric)
		kfi_close(&conn->fabric->fid);
	kfree(conn->capsules);
	kvfree(conn->slots);
	*conn = (struct knvme_conn){};
}

/* Connects a queue whose depth and kind are set. Its completions go to @cpu, unless that is -1. */
int knvme_queue_open(struct knvme_queue *queue, int cpu)
{
	struct knvme_conn *conn = &queue->conn;
	struct knvme_ctrl *ctrl = queue->ctrl;
	struct kfi_info *info;
	int ret;

	guard(mutex)(&ctrl->lock);
	ret = READ_ONCE(ctrl->error) ?: find_route(queue, cpu, &info);
	if (ret)
		return ret;
	WRITE_ONCE(queue->live, false);
	queue->broken = false;
	queue->connect_err = -EINPROGRESS;
	reinit_completion(&queue->connect_done);
	INIT_LIST_HEAD(&queue->to_invalidate);

	ret = kfi_fabric_net(ctrl->net, info->fabric_attr, &conn->fabric, NULL);
	if (!ret)
		ret = kfi_domain(conn->fabric, info, &conn->domain, NULL);
	if (!ret && !ctrl->mr_attr.max_pages)
		set_limits(ctrl, conn->domain);
	if (!ret)
		ret = open_endpoint(queue, info, cpu);
	if (!ret)
		ret = alloc_buffers(queue);
	if (!ret)
		ret = connect_endpoint(queue);
	if (ret) {
		dev_err(ctrl->base.device, "queue %u: cannot connect to %pISpc on %s: %s\n",
			queue->id, info->dest_addr, info->domain_attr->name, kfi_strerror(ret));
		close_conn(conn);
	} else {
		/* Publishes the connection. If it has stopped already, the first send says so. */
		smp_store_release(&queue->open, true);
	}
	kfi_freeinfo(info);
	return ret;
}

/* Closes the queues from @first on, and hands the requests that were in flight to the core. */
void knvme_queues_close(struct knvme_ctrl *ctrl, unsigned int first)
{
	unsigned int id;

	guard(mutex)(&ctrl->lock);
	for (id = first; id < ctrl->nr_queues; id++)
		WRITE_ONCE(ctrl->queues[id].open, false);
	synchronize_rcu();
	/* They stop side by side, and the admin queue last. */
	for (id = ctrl->nr_queues; id-- > first;)
		if (ctrl->queues[id].conn.ep)
			kfi_shutdown(ctrl->queues[id].conn.ep, 0);
	for (id = first; id < ctrl->nr_queues; id++)
		close_conn(&ctrl->queues[id].conn);
	nvme_cancel_tagset(&ctrl->base);
	if (!first)
		nvme_cancel_admin_tagset(&ctrl->base);
}
