// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Transmitting.
 *
 * A command is posted from queuecommand, with its immediate data and the registration of the
 * rest, as one chain. All else goes through the backlog, which is posted at once: unsolicited
 * data, invalidations, iscsid's and the error handlers' PDUs, and answers to pings. So does a
 * command that finds no MR, DMA mapping or send queue slot, and every later one, in order.
 * Refusing it instead would block the SCSI target until another command had completed.
 *
 * Headers are built in a ring that is longer than the send queue, so the next is always free,
 * and only a send that carries a command's pages needs a completion.
 */
#include <linux/slab.h>
#include "initiator.h"

/* A reply's opcode is that of its request, with this bit. */
#define KISER_REPLY		0x20
/* The bits of an ITT that lie between libiscsi's index and its age. */
#define KISER_ITT_GENERATION	GENMASK(ISCSI_AGE_SHIFT - 1, 13)
/* Nothing tells when DMA mappings can be had again. */
#define KISER_RETRY_MS		10

struct kiser_send_area {
	struct kiser_pdu ring[KISER_SEND_QUEUE + 1];
	/* libiscsi has one Login or Text Request at a time, and the response frees this. */
	struct kiser_pdu login;
	char login_data[ISCSI_DEF_MAX_RECV_SEG_LEN];
};

int kiser_send_init(struct kiser_conn *conn)
{
	BUILD_BUG_ON(sizeof(*conn->send_area) > KISER_AREA_SIZE);
	conn->send_area = kzalloc(sizeof(*conn->send_area), GFP_KERNEL);
	if (!conn->send_area)
		return -ENOMEM;
	return kfi_mr_reg(conn->domain, conn->send_area, sizeof(*conn->send_area), KFI_SEND,
			  0, 0, 0, &conn->send_mr, NULL);
}

void kiser_send_free(struct kiser_conn *conn)
{
	kiser_close(conn->send_mr);
	/* It has held CHAP responses. */
	kfree_sensitive(conn->send_area);
}

static struct kiser_pdu *kiser_next_header(struct kiser_conn *conn)
{
	struct kiser_pdu *pdu = &conn->send_area->ring[conn->next_header];

	pdu->iser = (struct iser_ctrl){ .flags = ISCSI_CTRL };
	return pdu;
}

static struct kfi_slice kiser_data_slice(struct scsi_cmnd *sc, u32 offset, u32 len)
{
	return (struct kfi_slice){
		.type = KFI_SGL,
		.sgl = scsi_sglist(sc),
		.offset = offset,
		.len = len,
	};
}

/* Sends the next header, @len bytes of @task's data from @offset, and any registration. */
static __always_inline int kiser_post_pdu(struct kiser_conn *conn, struct iscsi_task *task,
					  u32 offset, u32 len, struct kfid_mr *mr, u64 flags)
{
	struct kfi_chain chain = {
		.header = &conn->send_area->ring[conn->next_header],
		.header_len = sizeof(struct kiser_pdu),
		.desc = kfi_mr_desc(conn->send_mr),
		.mrs = &mr,
		.mr_count = !!mr,
	};
	struct kfi_slice payload;
	int ret;

	if (len) {
		payload = kiser_data_slice(task->sc, offset, len);
		chain.payload = &payload;
		chain.context = to_kiser_task(task);
		flags |= KFI_COMPLETION;
	}
	ret = kfi_send_chain(conn->ep, &chain, flags);
	if (unlikely(ret))
		return ret;
	if (len)
		to_kiser_task(task)->posted++;
	if (++conn->next_header == ARRAY_SIZE(conn->send_area->ring))
		conn->next_header = 0;
	return 0;
}

static int kiser_post_ping_answer(struct kiser_conn *conn, const struct kiser_ping *ping)
{
	struct iscsi_nopout *nop = (void *)&kiser_next_header(conn)->bhs;

	*nop = (struct iscsi_nopout){
		.opcode = ISCSI_OP_NOOP_OUT | ISCSI_OP_IMMEDIATE,
		.flags = ISCSI_FLAG_CMD_FINAL,
		.lun = ping->lun,
		.itt = RESERVED_ITT,
		.ttt = ping->ttt,
		/* It uses up no number, so a command that is being numbered does not matter. */
		.cmdsn = cpu_to_be32(data_race(conn->iscsi->session->cmdsn)),
		.exp_statsn = ping->statsn,
	};
	return kiser_post_pdu(conn, NULL, 0, 0, NULL, KFI_MORE);
}

static int kiser_post_login(struct kiser_conn *conn, struct iscsi_task *task)
{
	struct kiser_send_area *area = conn->send_area;

	area->login = (struct kiser_pdu){ .iser.flags = ISCSI_CTRL, .bhs = *task->hdr };
	memcpy(area->login_data, task->data, task->data_count);
	return kfi_send(conn->ep, &area->login, sizeof(area->login) + task->data_count,
			kfi_mr_desc(conn->send_mr), KFI_ADDR_UNSPEC, NULL);
}

static int kiser_post_control(struct kiser_conn *conn, struct iscsi_task *task)
{
	int ret;

	if (task->data_count) {
		ret = kiser_post_login(conn, task);
	} else {
		kiser_next_header(conn)->bhs = *task->hdr;
		ret = kiser_post_pdu(conn, NULL, 0, 0, NULL, KFI_MORE);
	}
	if (!ret)
		to_kiser_task(task)->reply = (task->hdr->opcode & ISCSI_OPCODE_MASK) | KISER_REPLY;
	return ret;
}

static int kiser_post_data_out(struct kiser_conn *conn, struct iscsi_task *task)
{
	struct iscsi_r2t_info burst = task->unsol_r2t;
	int ret;

	iscsi_prep_data_out_pdu(task, &burst, (void *)&kiser_next_header(conn)->bhs);
	ret = kiser_post_pdu(conn, task, burst.data_offset + burst.sent, burst.data_count, NULL,
			     KFI_MORE);
	if (ret)
		return ret;
	burst.sent += burst.data_count;
	task->unsol_r2t = burst;
	return 0;
}

/* Only for a write does libiscsi set the counts. */
static u32 kiser_unsolicited_len(const struct iscsi_task *task)
{
	return task->sc->sc_data_direction == DMA_TO_DEVICE ? task->unsol_r2t.data_length : 0;
}

/* Maps what the target is to move by RDMA, if that is anything. */
static int kiser_map(struct kiser_conn *conn, struct iscsi_task *task, bool write)
{
	u32 sent = task->imm_count + kiser_unsolicited_len(task), len = scsi_bufflen(task->sc);
	const struct kfi_slice rest = kiser_data_slice(task->sc, sent, len - sent);
	struct kiser_task *ktask = to_kiser_task(task);
	struct kfid_mr *mr;
	ssize_t mapped;

	if (!rest.len || ktask->mr)
		return 0;
	mr = kfi_mr_pool_get(conn->mrs);
	if (unlikely(!mr))
		return -EAGAIN;
	mapped = kfi_mr_map_slice(mr, &rest, write ? KFI_REMOTE_READ : KFI_REMOTE_WRITE);
	if (unlikely(mapped != rest.len)) {
		kfi_mr_pool_put(mr);
		return mapped < 0 ? mapped : -EMSGSIZE;
	}
	ktask->mr = mr;
	return 0;
}

/* A write's address is that of its first solicited byte, which is how Linux's target takes it. */
static void kiser_advertise(struct iser_ctrl *iser, struct kfid_mr *mr, bool write)
{
	if (write) {
		iser->flags |= ISER_WSV;
		iser->write_stag = cpu_to_be32(kfi_mr_key(mr));
		iser->write_va = cpu_to_be64(mr->iova);
	} else {
		iser->flags |= ISER_RSV;
		iser->read_stag = cpu_to_be32(kfi_mr_key(mr));
		iser->read_va = cpu_to_be64(mr->iova);
	}
}

static int kiser_post_command(struct kiser_conn *conn, struct iscsi_task *task, u64 flags)
{
	bool write = task->sc->sc_data_direction == DMA_TO_DEVICE;
	struct kiser_task *ktask = to_kiser_task(task);
	struct kiser_pdu *pdu = kiser_next_header(conn);
	int ret = kiser_map(conn, task, write);

	if (unlikely(ret))
		return ret;
	pdu->bhs = ktask->bhs;
	if (ktask->mr)
		kiser_advertise(&pdu->iser, ktask->mr, write);
	ret = kiser_post_pdu(conn, task, 0, task->imm_count, ktask->mr, flags);
	if (unlikely(ret))
		return ret;
	ktask->unsent = false;
	ktask->reply = ISCSI_OP_SCSI_CMD_RSP;
	return 0;
}

/* Posts all that is due of a task, and can be called again after a refusal. */
static int kiser_post_task(struct kiser_conn *conn, struct iscsi_task *task)
{
	struct kiser_task *ktask = to_kiser_task(task);
	int ret = 0;

	if (!task->sc)
		return kiser_post_control(conn, task);
	if (ktask->unsent)
		ret = kiser_post_command(conn, task, KFI_MORE);
	while (!ret && kiser_unsolicited_len(task) && iscsi_task_has_unsol_data(task))
		ret = kiser_post_data_out(conn, task);
	if (ret || ktask->reply || !ktask->mr)
		return ret;

	ret = kfi_mr_post_inv(conn->ep, ktask->mr, KFI_MORE, ktask);
	if (!ret)
		ktask->posted++;
	return ret;
}

void kiser_post_backlog(struct kiser_conn *conn)
{
	struct kiser_task *ktask;
	struct kiser_ping ping;
	int ret = 0;

	lockdep_assert_held(&conn->iscsi->session->back_lock);
	if (unlikely(READ_ONCE(conn->closing)))
		return;
	while (!ret && kfifo_peek(&conn->pings, &ping)) {
		ret = kiser_post_ping_answer(conn, &ping);
		if (!ret)
			kfifo_skip(&conn->pings);
	}
	/* A task that leaves has a completion or a reply to come, which releases it. */
	while (!ret && !list_empty(&conn->backlog)) {
		ktask = list_first_entry(&conn->backlog, struct kiser_task, link);
		ret = kiser_post_task(conn, to_iscsi_task(ktask));
		if (!ret)
			list_del_init(&ktask->link);
	}
	kfi_submit(conn->ep);

	/* After -EAGAIN, kfi runs the completion handler or kiser_mr_ready() in time. */
	if (ret == -ENOMEM)
		queue_delayed_work(kiser_wq, &conn->retry, msecs_to_jiffies(KISER_RETRY_MS));
	else if (ret && ret != -EAGAIN)
		kiser_fail(conn, "cannot send: %s", kfi_strerror(ret));
}

void kiser_retry_work(struct work_struct *work)
{
	struct kiser_conn *conn = container_of(work, struct kiser_conn, retry.work);

	spin_lock_bh(&conn->iscsi->session->back_lock);
	kiser_post_backlog(conn);
	spin_unlock_bh(&conn->iscsi->session->back_lock);
}

void kiser_mr_ready(void *context)
{
	struct kiser_conn *conn = context;

	kiser_retry_work(&conn->retry.work);
}

/* Returns whether all of the command is posted. */
static bool kiser_start_command(struct kiser_conn *conn, struct iscsi_task *task)
{
	struct kiser_task *ktask = to_kiser_task(task);
	struct scsi_cmnd *sc = task->sc;

	task->hdr_itt |= (__force itt_t)(++ktask->generation << 13 & KISER_ITT_GENERATION);
	ktask->bhs.itt = task->hdr_itt;
	ktask->held = iscsi_get_task(task);
	ktask->unsent = true;
	if (sc->sc_data_direction == DMA_TO_DEVICE)
		task->conn->txdata_octets += scsi_bufflen(sc);
	else
		task->conn->rxdata_octets += scsi_bufflen(sc);

	if (kiser_unsolicited_len(task) || unlikely(!list_empty(&conn->backlog)))
		return false;
	return !kiser_post_command(conn, task, sc->flags & SCMD_LAST ? 0 : KFI_MORE);
}

/* libiscsi holds frwd_lock. */
int kiser_xmit_task(struct iscsi_task *task)
{
	struct iscsi_session *session = task->conn->session;
	struct kiser_conn *conn = task->conn->dd_data;

	if (unlikely(!conn))
		return -ENOTCONN;
	/* Only a reply frees a task. The answers to pings have none, and are not tasks here. */
	if (unlikely(task->hdr->itt == RESERVED_ITT))
		return -EINVAL;

	spin_lock(&session->back_lock);
	if (!task->sc || !kiser_start_command(conn, task)) {
		list_add_tail(&to_kiser_task(task)->link, &conn->backlog);
		kiser_post_backlog(conn);
	}
	spin_unlock(&session->back_lock);
	return 0;
}
