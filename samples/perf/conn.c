// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connection setup and posting, for both sides. */
#include <linux/gfp.h>
#include "perf.h"

struct perf_request perf_make_request(const struct perf_workload *work)
{
	return (struct perf_request){
		.magic = cpu_to_le32(PERF_MAGIC),
		.op = cpu_to_le32(work->op),
		.size = cpu_to_le32(work->size),
		.depth = cpu_to_le32(work->depth),
		.batch = cpu_to_le32(work->batch),
	};
}

int perf_parse_request(const void *data, size_t len, struct perf_workload *work)
{
	const struct perf_request *request = data;

	if (len < sizeof(*request) || le32_to_cpu(request->magic) != PERF_MAGIC)
		return -EPROTO;
	*work = (struct perf_workload){
		.op = le32_to_cpu(request->op),
		.size = le32_to_cpu(request->size),
		.depth = le32_to_cpu(request->depth),
		.batch = le32_to_cpu(request->batch),
	};
	return perf_workload_fault(work) ? -EINVAL : 0;
}

/* For a zeroed @conn with its work set. Close it whatever the result. */
int perf_conn_open(struct perf_conn *conn, struct perf_port *port,
		   struct kfi_info *info, struct kfid_eq *eq, u64 access,
		   kfi_comp_handler handler)
{
	/* The first message each way takes a slot beside the workload's operations. */
	const size_t queue_size = conn->work.depth + 1;
	const struct kfi_cq_attr cq_attr = {
		.size = 2 * queue_size,
		.format = KFI_CQ_FORMAT_MSG,
	};
	int ret;

	conn->buf_size = PAGE_ALIGN(conn->work.size);
	conn->buf = alloc_pages_exact(conn->buf_size,
				      GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN);
	if (!conn->buf)
		return -ENOMEM;
	info->tx_attr->size = queue_size;
	info->rx_attr->size = queue_size;
	info->tx_attr->iov_limit = 1;
	info->rx_attr->iov_limit = 1;

	ret = kfi_cq_open(port->domain, &cq_attr, &conn->cq, handler, conn);
	if (ret)
		return ret;
	ret = kfi_endpoint(port->domain, info, &conn->ep, conn);
	if (ret)
		return ret;
	ret = kfi_ep_bind(conn->ep, &eq->fid, 0);
	if (ret)
		return ret;
	ret = kfi_ep_bind(conn->ep, &conn->cq->fid, KFI_RECV);
	if (ret)
		return ret;
	ret = kfi_ep_bind(conn->ep, &conn->cq->fid, KFI_TRANSMIT | KFI_SELECTIVE_COMPLETION);
	if (ret)
		return ret;
	ret = kfi_enable(conn->ep);
	if (ret)
		return ret;
	ret = kfi_mr_reg(port->domain, conn->buf, conn->buf_size, access, 0, 0, 0, &conn->mr, NULL);
	if (ret)
		return ret;
	conn->desc = kfi_mr_desc(conn->mr);
	return 0;
}

void perf_conn_close(struct perf_conn *conn)
{
	perf_close(conn->ep);
	perf_close(conn->mr);
	perf_close(conn->cq);
	if (conn->buf)
		free_pages_exact(conn->buf, conn->buf_size);
}

static int post_buffer(struct perf_conn *conn, bool send, size_t len, u64 flags)
{
	const struct kvec iov = { conn->buf, len };
	const struct kfi_msg msg = {
		.type = KFI_KVEC,
		.msg_iov = &iov,
		.desc = &conn->desc,
		.iov_count = 1,
	};

	return send ? kfi_sendmsg(conn->ep, &msg, flags) : kfi_recvmsg(conn->ep, &msg, flags);
}

int perf_post_receive(struct perf_conn *conn, size_t len, u64 flags)
{
	return post_buffer(conn, false, len, flags);
}

int perf_send(struct perf_conn *conn, size_t len, u64 flags)
{
	return post_buffer(conn, true, len, flags);
}

/* Takes the error entry that a read has announced. */
int perf_cq_error(struct kfid_cq *cq)
{
	struct kfi_cq_err_entry error;

	return kfi_cq_readerr(cq, &error, 0) == 1 ? -error.err : -EIO;
}
