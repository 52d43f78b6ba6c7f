// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Receive buffers, completions, and the checks on what the target sends.
 *
 * iSER has no credits, and on iWARP a message without a buffer ends the connection. So there
 * is a buffer for the reply to each of the session's tasks, and for KISER_MAX_UNEXPECTED PDUs
 * that the target sends unasked. The target may send the next as soon as one is handled,
 * which is before its buffer is back on the device; one batch of further buffers covers that.
 *
 * libiscsi sees only a PDU that is well formed and due. Anything else ends the connection.
 */
#include <linux/dma-mapping.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include "initiator.h"

/* After the login a data segment holds sense data, of which SCSI allows 252 bytes. */
#define KISER_MAX_REPLY_DATA	SZ_1K
#define KISER_CQ_BATCH		16

struct kiser_buffer {
	struct kvec iov;
	void *desc;
};

struct kiser_receive_area {
	struct list_head link;
	void *memory;
	struct kfid_mr *mr;
	struct kiser_buffer buffers[];
};

static int kiser_post_receive(struct kiser_conn *conn, struct kiser_buffer *buffer, u64 flags)
{
	const struct kfi_msg msg = {
		.type = KFI_KVEC,
		.msg_iov = &buffer->iov,
		.desc = &buffer->desc,
		.iov_count = 1,
		.context = buffer,
	};

	return kfi_recvmsg(conn->ep, &msg, flags);
}

static int kiser_post_area(struct kiser_conn *conn, u32 count, u32 size, u32 stride)
{
	struct kiser_receive_area *area = kzalloc(struct_size(area, buffers, count), GFP_KERNEL);
	int ret;

	if (!area)
		return -ENOMEM;
	list_add(&area->link, &conn->receive_areas);
	area->memory = kcalloc(count, stride, GFP_KERNEL);
	if (!area->memory)
		return -ENOMEM;
	ret = kfi_mr_reg(conn->domain, area->memory, count * stride, KFI_RECV, 0, 0, 0, &area->mr,
			 NULL);

	for (u32 i = 0; !ret && i < count; i++) {
		area->buffers[i].iov = (struct kvec){ area->memory + i * stride, size };
		area->buffers[i].desc = kfi_mr_desc(area->mr);
		ret = kiser_post_receive(conn, &area->buffers[i], i + 1 < count ? KFI_MORE : 0);
	}
	return ret;
}

static int kiser_post_receives(struct kiser_conn *conn, u32 count, u32 data_size)
{
	u32 size = sizeof(struct kiser_pdu) + data_size;
	/* The device fills one buffer while the CPU reads its neighbour. */
	u32 stride = ALIGN(size, max_t(u32, dma_get_cache_alignment(), SMP_CACHE_BYTES));
	unsigned int noio = memalloc_noio_save();
	int ret = 0;

	while (count && !ret) {
		u32 part = min(count, KISER_AREA_SIZE / stride);

		ret = kiser_post_area(conn, part, size, stride);
		count -= part;
	}
	memalloc_noio_restore(noio);
	return ret;
}

/*
 * Buffers are filled in turn, and nobody knows which Login Response will be the last. So
 * those for the PDUs that may follow it at once are all large enough for another.
 */
int kiser_post_login_receives(struct kiser_conn *conn)
{
	return kiser_post_receives(conn, KISER_LOGIN_RECEIVES, ISCSI_DEF_MAX_RECV_SEG_LEN);
}

int kiser_post_task_receives(struct kiser_conn *conn)
{
	struct iscsi_conn *iscsi = conn->iscsi;
	u32 data_size = clamp_t(u32, iscsi->max_recv_dlength, ISCSI_MIN_MAX_RECV_SEG_LEN,
				KISER_MAX_REPLY_DATA);
	int ret = kiser_post_receives(conn, iscsi->session->cmds_max + KISER_REPOST_BATCH,
				      data_size);

	if (!ret)
		WRITE_ONCE(conn->repost_batch, KISER_REPOST_BATCH);
	return ret;
}

void kiser_receive_free(struct kiser_conn *conn)
{
	struct kiser_receive_area *area, *next;

	list_for_each_entry_safe(area, next, &conn->receive_areas, link) {
		kiser_close(area->mr);
		kfree(area->memory);
		kfree(area);
	}
}

static void kiser_repost(struct kiser_conn *conn, struct kiser_buffer *buffer)
{
	u64 flags = KFI_MORE;
	int ret;

	if (++conn->deferred_receives >= READ_ONCE(conn->repost_batch)) {
		conn->deferred_receives = 0;
		flags = 0;
	}
	ret = kiser_post_receive(conn, buffer, flags);
	/* What arrived before the connection stopped is still good. */
	if (unlikely(ret) && !kfi_shutdown_cause(conn->ep))
		kiser_fail(conn, "cannot post a receive: %s", kfi_strerror(ret));
}

/* Like the next two, this returns NULL, or what is wrong with the PDU. */
static const char *kiser_accept_unexpected(struct kiser_conn *conn, struct iscsi_hdr *bhs,
					   const struct kfi_cq_ep_entry *entry)
{
	struct iscsi_nopin *nop = (struct iscsi_nopin *)bhs;
	u8 opcode = bhs->opcode & ISCSI_OPCODE_MASK;
	struct kiser_ping ping;

	if (entry->flags & KFI_REMOTE_INVALIDATE)
		return "unexpected invalidation";
	/* At error recovery level 0, only a new session repeats what was rejected. */
	if (opcode == ISCSI_OP_REJECT)
		return "the target rejects a PDU";
	if (opcode == ISCSI_OP_ASYNC_EVENT)
		return NULL;
	if (opcode != ISCSI_OP_NOOP_IN)
		return "wrong opcode";
	if (nop->ttt == cpu_to_be32(ISCSI_RESERVED_TAG))
		return NULL;

	/* libiscsi would drop the answer if it had no task free, or before the session starts. */
	ping = (struct kiser_ping){ nop->lun, nop->ttt, nop->statsn };
	nop->ttt = cpu_to_be32(ISCSI_RESERVED_TAG);
	return kfifo_put(&conn->pings, ping) ? NULL : "too many pings";
}

static const char *kiser_accept_reply(struct kiser_conn *conn, const struct iscsi_hdr *bhs,
				      const struct kfi_cq_ep_entry *entry)
{
	struct iscsi_session *session = conn->iscsi->session;
	u32 index = get_itt(bhs->itt);
	bool invalidated = false;
	struct kiser_task *ktask;

	if (index >= session->cmds_max)
		return "no such task";
	ktask = to_kiser_task(session->cmds[index]);
	if (!ktask->reply || ktask->bhs.itt != bhs->itt ||
	    session->cmds[index]->state != ISCSI_TASK_RUNNING)
		return "no such task";
	if ((bhs->opcode & ISCSI_OPCODE_MASK) != ktask->reply)
		return "wrong opcode";

	if (entry->flags & KFI_REMOTE_INVALIDATE) {
		if (!conn->target_invalidates || !ktask->mr)
			return "unexpected invalidation";
		if (entry->key != kfi_mr_key(ktask->mr))
			return "wrong key invalidated";
		invalidated = kfi_mr_invalidated(ktask->mr, entry->key);
	}
	kiser_task_replied(conn, ktask, invalidated);
	return NULL;
}

static const char *kiser_deliver(struct kiser_conn *conn, struct kiser_pdu *pdu,
				 const struct kfi_cq_ep_entry *entry)
{
	struct iscsi_hdr *bhs = &pdu->bhs;
	u32 data_len = ntoh24(bhs->dlength);
	const char *fault;

	if ((entry->flags & KFI_REMOTE_CQ_DATA) || (pdu->iser.flags & 0xf0) != ISCSI_CTRL)
		return "not a control-type PDU";
	if (bhs->hlength || entry->len < sizeof(*pdu) + data_len)
		return "wrong length";
	if (bhs->itt == RESERVED_ITT)
		fault = kiser_accept_unexpected(conn, bhs, entry);
	else
		fault = kiser_accept_reply(conn, bhs, entry);
	if (!fault && __iscsi_complete_pdu(conn->iscsi, bhs, (char *)(pdu + 1), data_len))
		fault = "libiscsi cannot take it";
	return fault;
}

static void kiser_received(struct kiser_conn *conn, const struct kfi_cq_ep_entry *entry)
{
	struct kiser_buffer *buffer = entry->op_context;
	struct kiser_pdu *pdu = buffer->iov.iov_base;
	const char *fault;

	if (unlikely(READ_ONCE(conn->failed)))
		return;
	fault = kiser_deliver(conn, pdu, entry);
	if (unlikely(fault))
		kiser_fail(conn, "%s (opcode %#x, ITT %#x, %zu bytes)", fault, pdu->bhs.opcode,
			   (__force u32)pdu->bhs.itt, entry->len);
	else
		kiser_repost(conn, buffer);
}

/* The connection has stopped, and its event tells why. */
static void kiser_take_error(struct kiser_conn *conn)
{
	struct kfi_cq_err_entry error;

	if (kfi_cq_readerr(conn->cq, &error, 0) == 1 && error.op_context &&
	    (error.flags & (KFI_SEND | KFI_INVALIDATE)))
		kiser_task_completion(conn, error.op_context, false);
}

/* The event handler calls this too. Reading under the lock keeps the PDUs in order. */
void kiser_handle_completions(struct kfid_cq *cq, void *context)
{
	struct kfi_cq_ep_entry entries[KISER_CQ_BATCH], *entry;
	struct kiser_conn *conn = context;
	struct iscsi_conn *iscsi = READ_ONCE(conn->iscsi);
	ssize_t count;

	/* Nothing is posted before it is bound. */
	if (unlikely(!iscsi))
		return;
	do {
		spin_lock(&iscsi->session->back_lock);
		count = kfi_cq_read(cq, entries, ARRAY_SIZE(entries));
		for (entry = entries; entry - entries < count; entry++) {
			/* A write with immediate data uses up a receive too, without KFI_RECV. */
			if (!(entry->flags & (KFI_SEND | KFI_INVALIDATE)))
				kiser_received(conn, entry);
			else
				kiser_task_completion(conn, entry->op_context,
						      entry->flags & KFI_INVALIDATE);
		}
		if (unlikely(count == -KFI_EAVAIL))
			kiser_take_error(conn);
		if (kiser_has_backlog(conn))
			kiser_post_backlog(conn);
		spin_unlock(&iscsi->session->back_lock);
	} while (count != -EAGAIN);
}
