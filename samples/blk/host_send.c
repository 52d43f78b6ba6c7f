// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Turns requests into commands. The submitter sends them itself, so a message holds only
 * what was submitted together, or has backed up behind a lack of credits or MRs.
 */
#include <linux/highmem.h>
#include <kfi_domain.h>
#include "host.h"

/* A shorter write is copied: that costs less than a vector, and a completion. */
#define MIN_GATHER SZ_8K
/* For a shorter write, the target's copy costs less than padding. */
#define MIN_PADDED SZ_4K
#define PADDING (SECTOR_SIZE - KFI_CHANNEL_HEADER_SIZE - sizeof(struct kblk_command))

/* A message that is being filled. */
struct outgoing {
	struct kfi_channel_buf *buf;
	struct kfi_channel_send_attr send;
	struct list_head failed;
};

static bool moves_data(struct request *rq)
{
	return req_op(rq) == REQ_OP_READ || req_op(rq) == REQ_OP_WRITE;
}

/* Returns NULL if the message is too full. */
static struct kblk_command *next_command(struct outgoing *out, u32 payload)
{
	struct kblk_command *command = out->buf->data + out->send.len;

	if (sizeof(*command) + payload > out->buf->size - out->send.len || out->send.bvec_count)
		return NULL;
	*command = (struct kblk_command){ .payload = cpu_to_le32(payload) };
	return command;
}

/*
 * The target's device may have lost a feature since the request was made. As other
 * drivers do, this lowers the limit, and leaves the submitter to fall back.
 */
static int refuse_unsupported(struct request *rq, unsigned int *limit, u32 max_bytes)
{
	struct kblk_request *req = blk_mq_rq_to_pdu(rq);

	WRITE_ONCE(*limit, max_bytes >> SECTOR_SHIFT);
	req->refusal = BLK_STS_NOTSUPP;
	return -EINVAL;
}

static u8 choose_fua(struct kblk_disk *disk, struct request *rq)
{
	struct kblk_request *req = blk_mq_rq_to_pdu(rq);

	req->fua = (rq->cmd_flags & REQ_FUA) || READ_ONCE(disk->write_through);
	return req->fua ? KBLK_FUA : 0;
}

static int setup_command(struct kblk_link *link, struct kblk_command *command, struct request *rq)
{
	struct kblk_request *req = blk_mq_rq_to_pdu(rq);
	struct queue_limits *limits = &rq->q->limits;
	struct kblk_disk *disk = link->disk;
	u32 most;

	switch (req_op(rq)) {
	case REQ_OP_READ:
		command->op = KBLK_OP_READ;
		break;
	case REQ_OP_WRITE:
		command->op = KBLK_OP_WRITE;
		command->flags = choose_fua(disk, rq);
		break;
	case REQ_OP_DISCARD:
		most = READ_ONCE(disk->max_discard);
		if (blk_rq_bytes(rq) > most)
			return refuse_unsupported(rq, &limits->max_discard_sectors, most);
		command->op = KBLK_OP_DISCARD;
		req->fua = false;
		break;
	case REQ_OP_WRITE_ZEROES:
		most = READ_ONCE(disk->max_write_zeroes);
		if (blk_rq_bytes(rq) > most)
			return refuse_unsupported(rq, &limits->max_write_zeroes_sectors, most);
		command->op = KBLK_OP_WRITE_ZEROES;
		command->flags = (rq->cmd_flags & REQ_NOUNMAP ? KBLK_NO_UNMAP : 0) |
				 choose_fua(disk, rq);
		break;
	case REQ_OP_FLUSH:
		command->op = KBLK_OP_FLUSH;
		return 0;
	default:
		return -EINVAL;
	}
	command->sector = cpu_to_le64(blk_rq_pos(rq));
	command->length = cpu_to_le32(blk_rq_bytes(rq));
	return 0;
}

/* Lists the segments of a request in @queue->bvecs. Returns 0 if they are more than @limit. */
static size_t list_segments(struct kblk_queue *queue, struct request *rq, size_t limit)
{
	struct req_iterator iter;
	struct bio_vec bvec;
	size_t count = 0;

	rq_for_each_bvec(bvec, rq, iter) {
		if (count == limit)
			return 0;
		queue->bvecs[count++] = bvec;
	}
	return count;
}

/* Returns -EINVAL for pages that no MR can map. */
static int register_data(struct kblk_queue *queue, struct kfid_mr *mr,
			 struct request *rq, struct kblk_command *command)
{
	const struct kfi_slice data = { .type = KFI_BIO, .bio = rq->bio, .len = blk_rq_bytes(rq) };
	ssize_t ret = kfi_mr_map_slice(mr, &data, rq_data_dir(rq) == READ ? KFI_REMOTE_WRITE :
									    KFI_REMOTE_READ);

	if (unlikely(ret == -ENOMEM))
		return kfi_channel_back_off(queue->chan);
	if (ret != data.len)
		return ret < 0 ? ret : -EINVAL;
	command->flags |= KBLK_KEYED;
	command->addr = cpu_to_le64(mr->iova);
	command->key = cpu_to_le64(mr->key);
	return kfi_channel_post_reg(queue->chan, &mr, 1);
}

static noinline int setup_keyed(struct kblk_queue *queue, struct kblk_slot *slot,
				struct request *rq, struct kblk_command *command)
{
	struct kfid_mr *mr = kfi_mr_pool_get(queue->mrs);
	int ret;

	if (unlikely(!mr))
		return -EAGAIN;
	ret = register_data(queue, mr, rq, command);
	if (likely(!ret))
		slot->mr = mr;
	else
		kfi_mr_pool_put(mr);
	return ret;
}

/* Copies in the direction of the request. */
void kblk_copy_data(struct request *rq, void *data)
{
	struct req_iterator iter;
	struct bio_vec bvec;

	rq_for_each_segment(bvec, rq, iter) {
		if (rq_data_dir(rq) == READ)
			memcpy_to_bvec(&bvec, data);
		else
			memcpy_from_bvec(data, &bvec);
		data += bvec.bv_len;
	}
}

static bool gather_data(struct kblk_queue *queue, struct outgoing *out, struct kblk_slot *slot,
			struct request *rq)
{
	out->send.bvec_count = list_segments(queue, rq, queue->link->gather_limit);
	if (!out->send.bvec_count)
		return false;
	out->send.bvec = queue->bvecs;
	out->send.op = &slot->op;
	return true;
}

/*
 * A write that has its message to itself is padded to a sector, so that the target need not
 * copy it. Where the link gathers, it is sent from the request's own pages.
 */
static void pack_data(struct kblk_queue *queue, struct outgoing *out, struct kblk_slot *slot,
		      struct request *rq)
{
	struct kblk_command *command = out->buf->data;
	u32 len = blk_rq_bytes(rq);
	bool last = list_is_singular(&queue->unsent) || out->send.len + 2 * len >= out->buf->size;
	bool alone = last && out->send.len == sizeof(*command);

	if (alone && len >= MIN_PADDED && queue->link->pads) {
		command->padding = cpu_to_le16(PADDING);
		memset(command + 1, 0, PADDING);
		out->send.len += PADDING;
	}
	slot->sending = alone && len >= MIN_GATHER && gather_data(queue, out, slot, rq);
	if (slot->sending)
		return;
	kblk_copy_data(rq, out->buf->data + out->send.len);
	out->send.len += len;
}

/* Returns -ENOSPC if the request has to go in the next message. */
static int pack_request(struct kblk_queue *queue, struct outgoing *out,
			struct kblk_request *req)
{
	struct request *rq = blk_mq_rq_from_pdu(req);
	struct kblk_slot *slot = &queue->slots[rq->tag];
	bool keyed = moves_data(rq) && blk_rq_bytes(rq) > queue->link->inline_size[rq_data_dir(rq)];
	u32 payload = req_op(rq) == REQ_OP_WRITE && !keyed ? blk_rq_bytes(rq) : 0;
	struct kblk_command *command = next_command(out, payload);
	int ret;

	if (!command)
		return -ENOSPC;
	ret = setup_command(queue->link, command, rq);
	if (!ret && keyed)
		ret = setup_keyed(queue, slot, rq, command);
	if (unlikely(ret == -EINVAL)) {
		list_move_tail(&req->link, &out->failed);
		WRITE_ONCE(queue->load, queue->load - 1);
		return 0;
	}
	if (ret)
		return ret;
	out->send.len += sizeof(*command);
	slot->sending = false;
	if (payload)
		pack_data(queue, out, slot, rq);

	list_del(&req->link);
	slot->req = req;
	slot->answered = false;
	slot->id += KBLK_TAG_MASK + 1;
	command->id = cpu_to_le32(slot->id);
	WRITE_ONCE(queue->in_flight, queue->in_flight + 1);
	WRITE_ONCE(queue->commands, queue->commands + 1);
	return 0;
}

static void pack_admin(struct outgoing *out, struct kblk_admin_cmd *admin)
{
	struct kblk_command *command = next_command(out, admin->payload_len);

	command->op = admin->op;
	command->id = cpu_to_le32(KBLK_ADMIN_ID);
	if (admin->payload)
		memcpy(command + 1, admin->payload, admin->payload_len);
	else
		memset(command + 1, 0, admin->payload_len);
	out->send.len += sizeof(*command) + admin->payload_len;
	admin->sent = true;
}

/* Returns -ENOSPC if there is more to send, and 0 if not. */
static int kblk_send_message(struct kblk_queue *queue, struct outgoing *out)
{
	bool has_admin = queue->admin && !queue->admin->sent;
	int ret = 0;

	lockdep_assert_held(&queue->lock);
	if ((!has_admin && list_empty(&queue->unsent)) || READ_ONCE(queue->link->error))
		return 0;
	out->buf = kfi_channel_get_buffer(queue->chan);
	if (IS_ERR(out->buf))
		return PTR_ERR(out->buf);
	out->send = (struct kfi_channel_send_attr){ .flags = out->send.flags };

	if (has_admin)
		pack_admin(out, queue->admin);
	while (!ret && !list_empty(&queue->unsent))
		ret = pack_request(queue, out, list_first_entry(&queue->unsent,
								struct kblk_request, link));
	if (!out->send.len) {
		kfi_channel_put_buffer(queue->chan, out->buf);
		return ret;
	}
	return kfi_channel_post(queue->chan, out->buf, &out->send) ?: ret;
}

void kblk_queue_send(struct kblk_queue *queue, bool may_sleep)
{
	struct outgoing out = {
		.send.flags = KFI_DELAYED_ACK | (may_sleep ? KFI_MORE : 0),
		.failed = LIST_HEAD_INIT(out.failed),
	};
	unsigned long irq_flags;
	int ret;

	do {
		spin_lock_irqsave(&queue->lock, irq_flags);
		ret = kblk_send_message(queue, &out);
		spin_unlock_irqrestore(&queue->lock, irq_flags);
	} while (ret == -ENOSPC);
	if (may_sleep && out.buf)
		kfi_channel_push(queue->chan);

	/* After -EAGAIN or -ENOTCONN the channel calls back, or an MR comes free. */
	if (unlikely(ret && ret != -EAGAIN && ret != -ENOTCONN))
		kblk_link_fail(queue->link, ret);
	if (unlikely(!list_empty(&out.failed)))
		kblk_fail_requests(&out.failed);
}

void kblk_queue_add(struct kblk_queue *queue, struct kblk_request *req)
{
	unsigned long irq_flags;

	req->queued_at = jiffies;
	spin_lock_irqsave(&queue->lock, irq_flags);
	list_add_tail(&req->link, &queue->unsent);
	WRITE_ONCE(queue->load, queue->load + 1);
	spin_unlock_irqrestore(&queue->lock, irq_flags);
}
