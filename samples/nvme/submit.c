// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Turns requests into command capsules.
 *
 * A small write travels inside its capsule. Any other data is registered in one
 * fast-registration MR, which the target reads or writes. Either way a command is one
 * kfi_send_chain(), which is taken whole or not at all, so a refused request goes back to
 * blk-mq untouched. Only a send that carries a request's own pages asks for a completion:
 * the response shows that the capsule has arrived, and can be used again.
 *
 * No lock is taken. blk-mq calls in under RCU, which keeps an open queue's connection, and
 * the tag makes a slot the submitter's own.
 */
#include <kfi_compat/block.h>
#include "transport.h"

static void describe_in_capsule(struct nvme_command *capsule, u32 len)
{
	capsule->common.dptr.sgl = (struct nvme_sgl_desc){
		.length = cpu_to_le32(len),
		.type = NVME_SGL_FMT_DATA_DESC << 4 | NVME_SGL_FMT_OFFSET,
	};
}

/* Also asks the target to invalidate the key with its response. */
static void describe_mr(struct nvme_command *capsule, struct kfid_mr *mr, u32 len)
{
	struct nvme_keyed_sgl_desc *sgl = &capsule->common.dptr.ksgl;
	__le32 length = cpu_to_le32(len), key = cpu_to_le32(kfi_mr_key(mr));

	sgl->addr = cpu_to_le64(mr->iova);
	memcpy(sgl->length, &length, sizeof(sgl->length));
	memcpy(sgl->key, &key, sizeof(sgl->key));
	sgl->type = NVME_KEY_SGL_FMT_DATA_DESC << 4 | NVME_SGL_FMT_INVALIDATE;
}

static void describe_no_data(struct nvme_command *capsule)
{
	capsule->common.dptr.ksgl = (struct nvme_keyed_sgl_desc){
		.type = NVME_KEY_SGL_FMT_DATA_DESC << 4,
	};
}

/* After success, the caller must settle KNVME_POSTING. */
static __always_inline int send_capsule(struct knvme_queue *queue, unsigned int tag,
					struct kfid_mr *mr, const struct kfi_slice *payload,
					u64 flags)
{
	struct knvme_conn *conn = &queue->conn;
	struct nvme_command *capsule = &conn->capsules[tag];
	struct knvme_slot *slot = &conn->slots[tag];
	const struct kfi_chain chain = {
		.header = capsule,
		.header_len = sizeof(*capsule),
		.desc = kfi_mr_desc(conn->capsules_mr),
		.payload = payload,
		.mrs = &slot->mr,
		.mr_count = mr ? 1 : 0,
		.context = slot,
	};
	int ret;

	capsule->common.flags |= NVME_CMD_SGL_METABUF;
	slot->command_id = capsule->common.command_id;
	slot->mr = mr;
	slot->key = mr ? kfi_mr_key(mr) : KFI_KEY_NOTAVAIL;
	/* Pairs with find_slot(). */
	atomic_set_release(&slot->pending,
			   KNVME_POSTING | KNVME_RESPONSE | (payload ? KNVME_SEND : 0));
	ret = kfi_send_chain(conn->ep, &chain, payload ? flags | KFI_COMPLETION : flags);
	if (unlikely(ret))
		atomic_set(&slot->pending, 0);
	return ret;
}

static int send_with_mr(struct knvme_queue *queue, struct request *rq,
			const struct kfi_slice *data, u64 flags)
{
	struct kfid_mr *mr = kfi_mr_pool_get(queue->conn.mrs);
	ssize_t ret;

	if (unlikely(!mr))
		return -EAGAIN;
	ret = kfi_mr_map_slice(mr, data,
			       rq_data_dir(rq) == WRITE ? KFI_REMOTE_READ : KFI_REMOTE_WRITE);
	if (likely(ret == data->len)) {
		describe_mr(&queue->conn.capsules[rq->tag], mr, data->len);
		ret = send_capsule(queue, rq->tag, mr, NULL, flags);
	} else if (ret >= 0) {
		/* The queue's limits should have ruled out a gap, or so many pages. */
		ret = -EINVAL;
	}
	if (unlikely(ret))
		kfi_mr_pool_put(mr);
	return ret;
}

static int send_request(struct knvme_queue *queue, struct request *rq, u64 flags)
{
	struct kfi_slice data = { .type = KFI_BIO, .bio = rq->bio, .len = blk_rq_bytes(rq) };
	struct nvme_command *capsule = &queue->conn.capsules[rq->tag];
	unsigned int segments = blk_rq_nr_phys_segments(rq);
	int ret;

	*capsule = *nvme_req(rq)->cmd;
	queue->conn.slots[rq->tag].rq = rq;
	if (!segments) {
		describe_no_data(capsule);
		return send_capsule(queue, rq->tag, NULL, NULL, flags);
	}
	if (unlikely(rq->rq_flags & RQF_SPECIAL_PAYLOAD))
		data = (struct kfi_slice){
			.type = KFI_BVEC,
			.bvec = &rq->special_vec,
			.count = 1,
			.len = rq->special_vec.bv_len,
		};
	if (rq_data_dir(rq) == WRITE && data.len <= queue->in_capsule_bytes &&
	    segments <= queue->in_capsule_segments) {
		describe_in_capsule(capsule, data.len);
		ret = send_capsule(queue, rq->tag, NULL, &data, flags);
		/* blk-mq counts adjacent bio_vecs as one segment, and kfi need not. */
		if (likely(ret != -EINVAL && ret != -EMSGSIZE))
			return ret;
	}
	return send_with_mr(queue, rq, &data, flags);
}

static void knvme_commit_rqs(struct blk_mq_hw_ctx *hctx)
{
	struct knvme_queue *queue = hctx->driver_data;

	guard(rcu)();
	/* Pairs with knvme_queue_open(). */
	if (smp_load_acquire(&queue->open))
		kfi_submit(queue->conn.ep);
}

/* The core decides whether the request waits, fails over to another path, or fails. */
static blk_status_t not_connected(struct knvme_ctrl *ctrl, struct request *rq)
{
	struct nvme_ctrl *base = &ctrl->base;

	/* No reset can start during a firmware activation, so one may still be due. */
	if (READ_ONCE(ctrl->error) && nvme_ctrl_state(base) == NVME_CTRL_LIVE)
		nvme_reset_ctrl(base);
	/* These cannot wait for a reconnect, which waits for them. Authentication would. */
	if (rq->q == base->fabrics_q || rq->q == base->connect_q ||
	    (READ_ONCE(ctrl->remapping) && !(rq->cmd_flags & REQ_NVME_MPATH)))
		rq->cmd_flags |= REQ_FAILFAST_DRIVER;
	return nvme_fail_nonready_command(base, rq);
}

static noinline blk_status_t refuse_request(struct knvme_queue *queue, struct request *rq, int err)
{
	nvme_cleanup_cmd(rq);
	switch (err) {
	case -EAGAIN:
	case -ENOMEM:
		/* blk-mq tries again after a completion, or a few milliseconds. */
		return BLK_STS_RESOURCE;
	case -ENOTCONN:
	case -ENODEV:
		knvme_ctrl_fail(queue, kfi_shutdown_cause(queue->conn.ep) ?: err, "disconnected");
		return not_connected(queue->ctrl, rq);
	default:
		dev_err_ratelimited(queue->ctrl->base.device, "queue %u: cannot send a request: %s\n",
				    queue->id, kfi_strerror(err));
		return BLK_STS_IOERR;
	}
}

static blk_status_t submit_request(struct request *rq, bool last)
{
	struct blk_mq_hw_ctx *hctx = rq->mq_hctx;
	struct knvme_queue *queue = hctx->driver_data;
	struct nvme_ctrl *base = &queue->ctrl->base;
	blk_status_t status;
	int ret;

	/* Pairs with knvme_queue_open(). */
	if (unlikely(!smp_load_acquire(&queue->open) ||
		     !nvme_check_ready(base, rq, READ_ONCE(queue->live) ||
						 rq->q == base->fabrics_q))) {
		status = not_connected(queue->ctrl, rq);
		goto ring_doorbell;
	}
	status = nvme_setup_cmd(rq->q->queuedata, rq);
	if (unlikely(status))
		goto ring_doorbell;
	ret = send_request(queue, rq, last ? 0 : KFI_MORE);
	if (unlikely(ret)) {
		status = refuse_request(queue, rq, ret);
		goto ring_doorbell;
	}
	nvme_start_request(rq);
	knvme_settle(queue, &queue->conn.slots[rq->tag], KNVME_POSTING, NULL);
	return BLK_STS_OK;

ring_doorbell:
	/* Earlier requests may have left it to this one. */
	knvme_commit_rqs(hctx);
	return status;
}

static blk_status_t knvme_queue_rq(struct blk_mq_hw_ctx *hctx, const struct blk_mq_queue_data *bd)
{
	return submit_request(bd->rq, bd->last);
}

/* blk-mq offers what is left in the list again, one by one. */
static void knvme_queue_rqs(kfi_rq_list_t *list)
{
	struct request *rq, *next;

	while ((rq = rq_list_pop(list))) {
		next = rq_list_peek(list);
		kfi_blk_mq_publish(rq);
		if (unlikely(submit_request(rq, !next || next->mq_hctx != rq->mq_hctx))) {
			rq_list_add_head(list, rq);
			return;
		}
	}
}

/* The pool has an MR again. If the list is busy, blk-mq's own retry has to do. */
void knvme_mrs_ready(void *context)
{
	struct blk_mq_tag_set *tags = knvme_queue_tags(context);
	struct request_queue *q;

	if (!mutex_trylock(&tags->tag_list_lock))
		return;
	list_for_each_entry(q, &tags->tag_list, tag_set_list)
		blk_mq_run_hw_queues(q, true);
	mutex_unlock(&tags->tag_list_lock);
}

/* This command has no request. It takes the slot behind the admin queue's tags. */
void knvme_submit_async_event(struct nvme_ctrl *base)
{
	struct knvme_queue *queue = to_knvme_ctrl(base)->queues;
	const unsigned int tag = NVME_AQ_BLK_MQ_DEPTH;
	struct knvme_conn *conn = &queue->conn;
	int ret;

	guard(rcu)();
	/* Pairs with knvme_queue_open(). */
	if (!smp_load_acquire(&queue->open) || atomic_read(&conn->slots[tag].pending))
		return;
	conn->capsules[tag] = (struct nvme_command){
		.common = { .opcode = nvme_admin_async_event, .command_id = tag },
	};
	describe_no_data(&conn->capsules[tag]);
	ret = send_capsule(queue, tag, NULL, NULL, 0);
	if (ret)
		knvme_ctrl_fail(queue, ret, "cannot ask for events");
	else
		knvme_settle(queue, &conn->slots[tag], KNVME_POSTING, NULL);
}

/* The target may still use the request's key, so only closing its queue can abort it. */
static enum blk_eh_timer_return knvme_timeout(struct request *rq)
{
	struct knvme_queue *queue = rq->mq_hctx->driver_data;

	/* The response may be there, with nobody polling. */
	knvme_poll(rq->mq_hctx, NULL);
	if (blk_mq_rq_state(rq) != MQ_RQ_IN_FLIGHT)
		return BLK_EH_DONE;
	knvme_ctrl_fail(queue, -ETIMEDOUT, "no response to a command");
	return BLK_EH_RESET_TIMER;
}

static int knvme_init_request(struct blk_mq_tag_set *tags, struct request *rq,
			      unsigned int hctx_index, kfi_request_node_t node)
{
	struct knvme_request *req = blk_mq_rq_to_pdu(rq);

	req->base.ctrl = tags->driver_data;
	req->base.cmd = &req->command;
	return 0;
}

static int knvme_init_admin_hctx(struct blk_mq_hw_ctx *hctx, void *base, unsigned int index)
{
	hctx->driver_data = &to_knvme_ctrl(base)->queues[0];
	return 0;
}

static int knvme_init_io_hctx(struct blk_mq_hw_ctx *hctx, void *base, unsigned int index)
{
	hctx->driver_data = &to_knvme_ctrl(base)->queues[index + 1];
	return 0;
}

static void knvme_map_queues(struct blk_mq_tag_set *tags)
{
	struct knvme_ctrl *ctrl = to_knvme_ctrl(tags->driver_data);

	/* Not every kernel clears it when no poll queue is left. */
	tags->map[HCTX_TYPE_POLL].nr_queues = 0;
	nvmf_map_queues(tags, &ctrl->base, ctrl->io_queues);
}

const struct blk_mq_ops knvme_admin_mq_ops = {
	.queue_rq = knvme_queue_rq,
	.commit_rqs = knvme_commit_rqs,
	.complete = nvme_complete_rq,
	.timeout = knvme_timeout,
	.init_request = knvme_init_request,
	.init_hctx = knvme_init_admin_hctx,
};

const struct blk_mq_ops knvme_io_mq_ops = {
	.queue_rq = knvme_queue_rq,
	.queue_rqs = knvme_queue_rqs,
	.commit_rqs = knvme_commit_rqs,
	.complete = nvme_complete_rq,
	.poll = knvme_poll,
	.timeout = knvme_timeout,
	.init_request = knvme_init_request,
	.init_hctx = knvme_init_io_hctx,
	.map_queues = knvme_map_queues,
};
