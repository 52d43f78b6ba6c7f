// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Who may reach a command's pages, and when the SCSI layer gets them back.
 *
 * libiscsi calls scsi_done() when a task's last reference goes. So a command is held, by one
 * reference, until it has no MR, no send of its pages in flight, and nothing left to send.
 * Replies and aborts go to libiscsi at once, and take effect when the task is released:
 *
 * - after a reply, once the target's invalidation or a local one has closed the MR;
 * - after an abort or reset, before the error handler returns;
 * - after a failure, once the endpoint and all its MRs are closed.
 */
#include <linux/sched/mm.h>
#include "initiator.h"

/* How long an error handler waits for the device before it gives up the connection. */
#define KISER_RECLAIM_TIMEOUT_MS 10000

void kiser_task_release_if_idle(struct kiser_task *ktask)
{
	if (!ktask->held || ktask->mr || ktask->posted || !list_empty(&ktask->link))
		return;
	ktask->held = false;
	__iscsi_put_task(to_iscsi_task(ktask));
}

static void kiser_task_put_mr(struct kiser_task *ktask)
{
	kfi_mr_pool_put(ktask->mr);
	ktask->mr = NULL;
}

/* @invalidated: the reply has closed the task's MR, and kfi vouches for that. */
void kiser_task_replied(struct kiser_conn *conn, struct kiser_task *ktask, bool invalidated)
{
	ktask->reply = 0;
	if (invalidated)
		kiser_task_put_mr(ktask);
	/* In front, since what waits in the backlog may need the DMA mappings that this frees. */
	else if (ktask->mr && list_empty(&ktask->link))
		list_add(&ktask->link, &conn->backlog);
	kiser_task_release_if_idle(ktask);
}

/* A send or an invalidation has completed. If the latter failed, the task keeps its MR. */
void kiser_task_completion(struct kiser_conn *conn, struct kiser_task *ktask, bool invalidated)
{
	if (invalidated)
		kiser_task_put_mr(ktask);
	WRITE_ONCE(ktask->posted, ktask->posted - 1);
	if (unlikely(ktask->watched))
		wake_up(&conn->wait);
	kiser_task_release_if_idle(ktask);
}

/* The task is not held, so it has no MR and nothing in flight. */
void kiser_cleanup_task(struct iscsi_task *task)
{
	to_kiser_task(task)->reply = 0;
}

/* Its MR was closed in a way that may lose what the target wrote, so no reply stands. */
static void kiser_task_lose_mr(struct iscsi_task *task)
{
	to_kiser_task(task)->mr = NULL;
	if (task->state == ISCSI_TASK_COMPLETED) {
		task->sc->result = DID_TRANSPORT_DISRUPTED << 16;
		scsi_set_resid(task->sc, scsi_bufflen(task->sc));
	}
}

/* If libiscsi has finished with a held task, takes a reference and stops further posts. */
static bool kiser_task_watch(struct iscsi_session *session, struct iscsi_task *task)
{
	struct kiser_task *ktask = to_kiser_task(task);

	spin_lock_bh(&session->back_lock);
	ktask->watched = ktask->held && iscsi_task_is_completed(task) && iscsi_get_task(task);
	if (ktask->watched)
		list_del_init(&ktask->link);
	spin_unlock_bh(&session->back_lock);
	return ktask->watched;
}

static void kiser_abandon_mr(struct kiser_conn *conn, struct kfid_mr *mr)
{
	if (!kfi_mr_abandon(conn->ep, mr)) {
		kfi_mr_wait_abandoned(conn->ep, KISER_RECLAIM_TIMEOUT_MS);
		return;
	}
	/* Its invalidation has failed with the connection. The pool will be closed with it out. */
	kfi_drain(conn->ep);
	kfi_mr_reset(mr);
}

static void kiser_task_reclaim(struct kiser_conn *conn, struct iscsi_task *task)
{
	struct iscsi_session *session = conn->iscsi->session;
	struct kiser_task *ktask = to_kiser_task(task);
	struct kfid_mr *mr;

	kfi_submit(conn->ep);
	if (!wait_event_timeout(conn->wait, !READ_ONCE(ktask->posted),
				msecs_to_jiffies(KISER_RECLAIM_TIMEOUT_MS)))
		kfi_drain(conn->ep);

	spin_lock_bh(&session->back_lock);
	mr = ktask->mr;
	spin_unlock_bh(&session->back_lock);
	if (mr)
		kiser_abandon_mr(conn, mr);

	spin_lock_bh(&session->back_lock);
	if (mr)
		kiser_task_lose_mr(task);
	ktask->watched = false;
	kiser_task_release_if_idle(ktask);
	__iscsi_put_task(task);
	spin_unlock_bh(&session->back_lock);
}

/* Releases the tasks that were aborted, and those whose reply an abort has raced with. */
void kiser_reclaim_aborted(struct iscsi_session *session)
{
	unsigned int noio = memalloc_noio_save();
	struct kiser_conn *conn;

	mutex_lock(&session->eh_mutex);
	spin_lock_bh(&session->frwd_lock);
	conn = session->leadconn ? session->leadconn->dd_data : NULL;
	spin_unlock_bh(&session->frwd_lock);
	for (int i = 0; conn && i < session->cmds_max; i++)
		if (kiser_task_watch(session, session->cmds[i]))
			kiser_task_reclaim(conn, session->cmds[i]);
	mutex_unlock(&session->eh_mutex);
	memalloc_noio_restore(noio);
}

/* The endpoint and its MRs are closed. libiscsi goes on to fail what has had no reply. */
void kiser_release_tasks(struct iscsi_session *session)
{
	spin_lock_bh(&session->back_lock);
	for (int i = 0; i < session->cmds_max; i++) {
		struct kiser_task *ktask = to_kiser_task(session->cmds[i]);

		if (ktask->mr)
			kiser_task_lose_mr(session->cmds[i]);
		list_del_init(&ktask->link);
		ktask->posted = 0;
		ktask->reply = 0;
		kiser_task_release_if_idle(ktask);
	}
	spin_unlock_bh(&session->back_lock);
}
