/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the files of the iSER initiator share.
 *
 * Lock order: the session's eh_mutex, frwd_lock, back_lock. The last guards the tasks and
 * both queues of a bound connection, so a reply never meets a command that is half posted.
 */
#ifndef _KISER_INITIATOR_H
#define _KISER_INITIATOR_H

#include <linux/kfifo.h>
#include <linux/sizes.h>
#include <scsi/libiscsi.h>
#include <scsi/iser.h>
#include <kfi_chain.h>
#include <kfi_cm_ext.h>
#include <kfi_mr_pool.h>

/* The queues are made before iscsid tells a session's cmds_max, so that has a limit. */
#define KISER_MAX_TASKS		512
#define KISER_MAX_IO		SZ_1M
#define KISER_SEND_QUEUE	320

/* The pings and asynchronous messages that a target may have unacknowledged. */
#define KISER_MAX_UNEXPECTED	16
/* Receives for one doorbell. */
#define KISER_REPOST_BATCH	16
/* For those, for a Login or Text Response, and for the PDU that is being handled. */
#define KISER_LOGIN_RECEIVES	(KISER_MAX_UNEXPECTED + 2)
#define KISER_RECEIVE_QUEUE	(KISER_LOGIN_RECEIVES + KISER_MAX_TASKS + KISER_REPOST_BATCH)

/* Buffers come in areas of this size, which can be had without I/O. */
#define KISER_AREA_SIZE		SZ_32K

/* Every message starts so. Neither side sends an additional header segment. */
struct kiser_pdu {
	struct iser_ctrl iser;
	struct iscsi_hdr bhs;
};

/* What the answer to a target's NOP-In repeats. */
struct kiser_ping {
	struct scsi_lun lun;
	__be32 ttt;
	__be32 statsn;
};

/* One RDMA connection, from ep_connect to ep_disconnect. A session outlives many. */
struct kiser_conn {
	struct iscsi_endpoint *cls_ep;
	struct list_head link;
	struct sockaddr_storage target;
	/* NULL until it is bound. */
	struct iscsi_conn *iscsi;

	struct kfid_fabric *fabric;
	struct kfid_domain *domain;
	struct kfid_eq *eq;
	struct kfid_cq *cq;
	struct kfid_ep *ep;
	struct kfi_mr_pool *mrs;
	/* The most bytes of a command, and of its data in one PDU. */
	u32 max_io;
	u32 max_pdu_data;

	/* -EINPROGRESS, 0 once connected, and then why it stopped. */
	int status;
	/* The target broke the protocol, or a post failed: no further PDU is believed. */
	bool failed;
	bool closing;
	bool target_invalidates;
	/* Woken for @status, and for a task that an error handler waits for. */
	wait_queue_head_t wait;

	struct kiser_send_area *send_area;
	struct kfid_mr *send_mr;
	u32 next_header;
	/* Tasks that have something to post, and pings to answer. */
	struct list_head backlog;
	DECLARE_KFIFO(pings, struct kiser_ping, KISER_MAX_UNEXPECTED);
	struct delayed_work retry;

	struct list_head receive_areas;
	u32 repost_batch;
	u32 deferred_receives;
};

/* It follows each struct iscsi_task. */
struct kiser_task {
	struct iscsi_hdr bhs;
	/* In the connection's backlog, or empty. */
	struct list_head link;
	struct kfid_mr *mr;
	/* Sends of its pages, and the invalidation of @mr, that have not completed. */
	u32 posted;
	/* Part of a command's ITT, so that a stale reply does not match the task's next use. */
	u16 generation;
	/* The opcode of the reply that is due, or 0. */
	u8 reply;
	/* A command that is not posted yet. */
	bool unsent;
	/* It has a reference on the iscsi_task; see task.c. */
	bool held;
	/* An error handler sleeps until @posted is 0. */
	bool watched;
};

static inline struct kiser_task *to_kiser_task(struct iscsi_task *task)
{
	return task->dd_data;
}

static inline struct iscsi_task *to_iscsi_task(struct kiser_task *ktask)
{
	return (struct iscsi_task *)ktask - 1;
}

static inline bool kiser_has_backlog(struct kiser_conn *conn)
{
	return !list_empty(&conn->backlog) || !kfifo_is_empty(&conn->pings);
}

#define kiser_close(object)				\
	do {						\
		typeof(object) __open = (object);	\
							\
		if (__open)				\
			kfi_close(&__open->fid);	\
	} while (0)

/* main.c */
extern struct workqueue_struct *kiser_wq;

/* conn.c */
struct iscsi_endpoint *kiser_ep_connect(struct Scsi_Host *shost, struct sockaddr *addr,
					int non_blocking);
int kiser_ep_poll(struct iscsi_endpoint *cls_ep, int timeout_ms);
void kiser_ep_disconnect(struct iscsi_endpoint *cls_ep);
void kiser_disconnect_all(void);
__printf(2, 3) __cold void kiser_fail(struct kiser_conn *conn, const char *format, ...);

/* task.c */
void kiser_task_release_if_idle(struct kiser_task *ktask);
void kiser_task_replied(struct kiser_conn *conn, struct kiser_task *ktask, bool invalidated);
void kiser_task_completion(struct kiser_conn *conn, struct kiser_task *ktask, bool invalidated);
void kiser_cleanup_task(struct iscsi_task *task);
void kiser_reclaim_aborted(struct iscsi_session *session);
void kiser_release_tasks(struct iscsi_session *session);

/* send.c */
int kiser_send_init(struct kiser_conn *conn);
void kiser_send_free(struct kiser_conn *conn);
int kiser_xmit_task(struct iscsi_task *task);
void kiser_post_backlog(struct kiser_conn *conn);
void kiser_retry_work(struct work_struct *work);
void kiser_mr_ready(void *context);

/* receive.c */
int kiser_post_login_receives(struct kiser_conn *conn);
int kiser_post_task_receives(struct kiser_conn *conn);
void kiser_receive_free(struct kiser_conn *conn);
void kiser_handle_completions(struct kfid_cq *cq, void *context);

#endif /* _KISER_INITIATOR_H */
