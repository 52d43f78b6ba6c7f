/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An NVMe over Fabrics host transport for RDMA: what its files share. */
#ifndef _KNVME_TRANSPORT_H
#define _KNVME_TRANSPORT_H

#include <kfi_chain.h>
#include <kfi_cm_ext.h>
#include <kfi_compat/nvme.h>
#include <kfi_mr_pool.h>

/* Completion queue entries that are handled together. */
#define KNVME_BATCH 32

/* Bits of knvme_slot.pending: what must happen before a command's pages are released. */
#define KNVME_POSTING	BIT(0)	/* its submitter lets go of it */
#define KNVME_RESPONSE	BIT(1)	/* its response arrives */
#define KNVME_SEND	BIT(2)	/* the send of its in-capsule data completes */

/* The driver's part of a request. It outlives connections, as the request may. */
struct knvme_request {
	struct nvme_request base;
	struct nvme_command command;
};

/* A command on one connection. Its index is the request's tag. */
struct knvme_slot {
	atomic_t pending;
	u16 command_id;
	/* NULL for an Asynchronous Event Request. */
	struct request *rq;
	struct kfid_mr *mr;
	/* Of @mr, or KFI_KEY_NOTAVAIL. */
	u64 key;

	/* From the response. */
	bool invalidated;
	__le16 status;
	union nvme_result result;
	struct list_head link;
};

/* What a queue has while it is connected. Each member may be NULL. */
struct knvme_conn {
	struct kfid_fabric *fabric;
	struct kfid_domain *domain;
	struct kfid_eq *eq;
	struct kfid_cq *cq;
	struct kfid_ep *ep;
	struct kfi_mr_pool *mrs;
	struct knvme_slot *slots;
	/* A command capsule for each slot, and behind them as many response buffers. */
	struct nvme_command *capsules;
	struct kfid_mr *capsules_mr;
};

/* A submission queue and its completion queue. */
struct knvme_queue {
	struct knvme_ctrl *ctrl;
	/* @conn may be used, in an RCU read-side section. */
	bool open;
	/* The controller takes any command, and not only those of Fabrics. */
	bool live;
	bool polled;
	/* The target has broken the protocol, so its responses are ignored. */
	bool broken;
	u16 id;
	u32 depth;
	u32 in_capsule_bytes;
	u32 in_capsule_segments;
	struct knvme_conn conn;

	struct completion connect_done;
	int connect_err;

	spinlock_t invalidate_lock;	/* protects @to_invalidate */
	struct list_head to_invalidate;

	/* The rest is the handler's, or on a poll queue that of the lock's holder. */
	spinlock_t poll_lock;
	struct kfi_cq_ep_entry entries[KNVME_BATCH];
	struct nvme_completion responses[KNVME_BATCH];
};

struct knvme_ctrl {
	struct nvme_ctrl base;
	struct blk_mq_tag_set admin_tags;
	struct blk_mq_tag_set io_tags;
	u32 io_queues[HCTX_MAX_TYPES];
	struct list_head link;

	struct net *net;
	struct sockaddr_storage source;
	/* Fixed by the first connection, because waiting requests depend on them. */
	struct kfi_fast_mr_attr mr_attr;
	u32 io_depth;

	/* What ended the present association, or 0. */
	int error;
	/* The number of I/O queues is changing, so no request may wait for one. */
	bool remapping;
	struct delayed_work connect_work;
	struct work_struct abort_work;

	struct mutex lock;		/* serialises the opening and closing of queues */
	unsigned int nr_queues;
	struct knvme_queue queues[];
};

static inline struct knvme_ctrl *to_knvme_ctrl(struct nvme_ctrl *base)
{
	return container_of(base, struct knvme_ctrl, base);
}

static inline struct blk_mq_tag_set *knvme_queue_tags(struct knvme_queue *queue)
{
	return queue->id ? &queue->ctrl->io_tags : &queue->ctrl->admin_tags;
}

/* main.c */
extern struct workqueue_struct *knvme_abort_wq;

/* ctrl.c */
void knvme_ctrl_init(struct knvme_ctrl *ctrl);
int knvme_ctrl_start(struct knvme_ctrl *ctrl);
void knvme_ctrl_fail(struct knvme_queue *queue, int err, const char *why);
int knvme_subsystem_reset(struct nvme_ctrl *base);
void knvme_ctrl_stop(struct nvme_ctrl *base);
void knvme_ctrl_delete(struct nvme_ctrl *base);

/* queue.c */
void knvme_queue_init(struct knvme_ctrl *ctrl, u16 id);
int knvme_queue_open(struct knvme_queue *queue, int cpu);
void knvme_queues_close(struct knvme_ctrl *ctrl, unsigned int first);

/* submit.c */
extern const struct blk_mq_ops knvme_admin_mq_ops, knvme_io_mq_ops;
void knvme_submit_async_event(struct nvme_ctrl *base);
void knvme_mrs_ready(void *context);

/* complete.c */
int knvme_post_receive(struct knvme_queue *queue, struct nvme_completion *buffer, u64 flags);
void knvme_release(struct knvme_queue *queue, struct knvme_slot *slot, struct io_comp_batch *batch);
void knvme_cq_handler(struct kfid_cq *cq, void *context);
int knvme_poll(struct blk_mq_hw_ctx *hctx, struct io_comp_batch *batch);

/* Notes one of the events that a command waits for. Whoever notes the last goes on with it. */
static inline void knvme_settle(struct knvme_queue *queue, struct knvme_slot *slot, int event,
				struct io_comp_batch *batch)
{
	if (atomic_fetch_andnot(event, &slot->pending) == event)
		knvme_release(queue, slot, batch);
}

#endif /* _KNVME_TRANSPORT_H */
