// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An iSER initiator (RFC 7145): the transport and the SCSI host that libiscsi sees.
 *
 * iscsid drives everything. It opens a connection (conn.c), binds it to a session, logs in
 * through it, and starts it. Each session is a SCSI host of its own, and belongs to no NIC.
 * After any failure the connection is closed and iscsid binds a new one, which may be on
 * another NIC; the SCSI layer then repeats the commands that were under way.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <scsi/scsi_device.h>
#include <scsi/scsi_host.h>
#include "initiator.h"

struct workqueue_struct *kiser_wq;

static struct iscsi_transport kiser_transport;
static struct scsi_transport_template *kiser_scsi_transport;

static struct iscsi_session **kiser_host_session(struct Scsi_Host *shost)
{
	return iscsi_host_priv(shost);
}

/* A batch of commands ended without one that had SCMD_LAST. */
static void kiser_commit_rqs(struct Scsi_Host *shost, u16 queue)
{
	struct iscsi_session *session = *kiser_host_session(shost);
	struct kiser_conn *conn;

	spin_lock_bh(&session->frwd_lock);
	conn = session->leadconn ? session->leadconn->dd_data : NULL;
	if (conn)
		kfi_submit(conn->ep);
	spin_unlock_bh(&session->frwd_lock);
}

/* When an error handler returns, the SCSI layer takes the aborted commands' pages back. */
static int kiser_run_eh(struct scsi_cmnd *sc, int (*handler)(struct scsi_cmnd *sc))
{
	struct iscsi_session *session = *kiser_host_session(sc->device->host);
	int ret = handler(sc);

	kiser_reclaim_aborted(session);
	return ret;
}

static int kiser_eh_abort(struct scsi_cmnd *sc)
{
	return kiser_run_eh(sc, iscsi_eh_abort);
}

static int kiser_eh_device_reset(struct scsi_cmnd *sc)
{
	return kiser_run_eh(sc, iscsi_eh_device_reset);
}

static int kiser_eh_target_reset(struct scsi_cmnd *sc)
{
	return kiser_run_eh(sc, iscsi_eh_recover_target);
}

static struct scsi_host_template kiser_host_template = {
	.module = THIS_MODULE,
	.name = "iSER initiator on kfi",
	/* open-iscsi finds a host's transport by this name. */
	.proc_name = "iscsi_iser",
	.queuecommand = iscsi_queuecommand,
	.commit_rqs = kiser_commit_rqs,
	.target_alloc = iscsi_target_alloc,
	.change_queue_depth = scsi_change_queue_depth,
	.eh_timed_out = iscsi_eh_cmd_timed_out,
	.eh_abort_handler = kiser_eh_abort,
	.eh_device_reset_handler = kiser_eh_device_reset,
	.eh_target_reset_handler = kiser_eh_target_reset,
	.cmd_size = sizeof(struct iscsi_cmd),
	.this_id = -1,
	.track_queue_depth = 1,
	/* A command's buffer has no gaps, so that one MR covers it. */
	.virt_boundary_mask = PAGE_SIZE - 1,
	.max_segment_size = UINT_MAX,
};

static struct Scsi_Host *kiser_add_host(const struct kiser_conn *conn, u16 cmds_max, u16 qdepth)
{
	struct Scsi_Host *shost;
	int commands;

	shost = iscsi_host_alloc(&kiser_host_template, sizeof(struct iscsi_session *), false);
	if (!shost)
		return NULL;
	shost->transportt = kiser_scsi_transport;
	shost->max_id = 0;
	shost->max_lun = ~0ULL;
	shost->max_cmd_len = ISCSI_CDB_SIZE;
	shost->max_sectors = conn->max_io >> SECTOR_SHIFT;
	shost->sg_tablesize = conn->max_io / PAGE_SIZE + 1;
	shost->cmd_per_lun = qdepth;

	commands = iscsi_host_get_max_scsi_cmds(shost, cmds_max);
	shost->can_queue = commands;
	if (commands < 0 || iscsi_host_add(shost, NULL)) {
		iscsi_host_free(shost);
		return NULL;
	}
	return shost;
}

static void kiser_remove_host(struct Scsi_Host *shost)
{
	iscsi_host_remove(shost, false);
	iscsi_host_free(shost);
}

static struct iscsi_cls_session *kiser_create_session(struct iscsi_endpoint *cls_ep, u16 cmds_max,
						      u16 qdepth, u32 initial_cmdsn)
{
	struct iscsi_cls_session *cls_session;
	struct iscsi_session *session;
	struct Scsi_Host *shost;

	/* The host's limits come from the first connection's NIC. */
	if (!cls_ep)
		return NULL;
	cmds_max = min_t(u16, cmds_max, KISER_MAX_TASKS);
	shost = kiser_add_host(cls_ep->dd_data, cmds_max, qdepth);
	if (!shost)
		return NULL;
	cls_session = iscsi_session_setup(&kiser_transport, shost, cmds_max, 0,
					  sizeof(struct kiser_task), initial_cmdsn, 0);
	if (!cls_session) {
		kiser_remove_host(shost);
		return NULL;
	}

	session = cls_session->dd_data;
	for (int i = 0; i < session->cmds_max; i++) {
		struct iscsi_task *task = session->cmds[i];
		struct kiser_task *ktask = to_kiser_task(task);

		task->hdr = &ktask->bhs;
		task->hdr_max = sizeof(ktask->bhs);
		INIT_LIST_HEAD(&ktask->link);
	}
	*kiser_host_session(shost) = session;
	return cls_session;
}

static void kiser_destroy_session(struct iscsi_cls_session *cls_session)
{
	struct Scsi_Host *shost = iscsi_session_to_shost(cls_session);

	iscsi_session_teardown(cls_session);
	kiser_remove_host(shost);
}

/* Its dd_data is the kiser_conn that is bound, or NULL. */
static struct iscsi_cls_conn *kiser_create_conn(struct iscsi_cls_session *cls_session, u32 cid)
{
	return iscsi_conn_setup(cls_session, 0, cid);
}

static int kiser_bind(struct kiser_conn *conn, struct iscsi_conn *iscsi)
{
	struct iscsi_session *session = iscsi->session;

	if (READ_ONCE(conn->status))
		return -ENOTCONN;
	if (conn->iscsi || iscsi->dd_data)
		return -EBUSY;
	if (conn->max_io >> SECTOR_SHIFT < session->host->max_sectors) {
		pr_err_ratelimited("%pISpc: this NIC's MRs are too small for the session; log in anew\n",
				   &conn->target);
		return -E2BIG;
	}

	spin_lock_bh(&session->frwd_lock);
	iscsi->dd_data = conn;
	WRITE_ONCE(conn->iscsi, iscsi);
	spin_unlock_bh(&session->frwd_lock);
	/* If this fails, the connection does, and with it the login. */
	if (kiser_post_login_receives(conn))
		kiser_fail(conn, "cannot post receives");
	return iscsi_conn_bind(session->cls_session, iscsi->cls_conn, true);
}

static int kiser_bind_conn(struct iscsi_cls_session *cls_session, struct iscsi_cls_conn *cls_conn,
			   u64 handle, int is_leading)
{
	struct iscsi_endpoint *cls_ep;
	int ret;

	/* A session has one connection. */
	if (!is_leading)
		return -EINVAL;
	cls_ep = iscsi_lookup_endpoint(handle);
	if (!cls_ep)
		return -EINVAL;
	ret = kiser_bind(cls_ep->dd_data, cls_conn->dd_data);
	iscsi_put_endpoint(cls_ep);
	return ret;
}

/* The login is over, and iscsid has set what it negotiated. */
static int kiser_start_conn(struct iscsi_cls_conn *cls_conn)
{
	struct iscsi_conn *iscsi = cls_conn->dd_data;
	struct kiser_conn *conn = iscsi->dd_data;
	int ret;

	if (!conn)
		return -ENOTCONN;
	if (iscsi->max_xmit_dlength < ISCSI_MIN_MAX_RECV_SEG_LEN)
		return -EINVAL;
	iscsi->max_xmit_dlength = min(iscsi->max_xmit_dlength, conn->max_pdu_data);

	/* A Text Response, which only discovery asks for, needs one of the login's buffers. */
	if (!iscsi->session->discovery_sess) {
		ret = kiser_post_task_receives(conn);
		if (ret)
			return ret;
	}
	return iscsi_conn_start(cls_conn);
}

static int kiser_send_pdu(struct iscsi_cls_conn *cls_conn, struct iscsi_hdr *bhs, char *data,
			  u32 len)
{
	struct iscsi_conn *iscsi = cls_conn->dd_data;

	/* libiscsi wakes iscsid before it frees the one login task, under this lock. */
	spin_lock_bh(&iscsi->session->back_lock);
	spin_unlock_bh(&iscsi->session->back_lock);
	return iscsi_conn_send_pdu(cls_conn, bhs, data, len);
}

static int kiser_get_ep_param(struct iscsi_endpoint *cls_ep, enum iscsi_param param, char *buf)
{
	struct kiser_conn *conn = cls_ep->dd_data;

	return iscsi_conn_get_addr_param(&conn->target, param, buf);
}

static void kiser_get_stats(struct iscsi_cls_conn *cls_conn, struct iscsi_stats *stats)
{
	const struct iscsi_conn *iscsi = cls_conn->dd_data;

	stats->txdata_octets = iscsi->txdata_octets;
	stats->rxdata_octets = iscsi->rxdata_octets;
	stats->scsicmd_pdus = iscsi->scsicmd_pdus_cnt;
	stats->scsirsp_pdus = iscsi->scsirsp_pdus_cnt;
	stats->dataout_pdus = iscsi->dataout_pdus_cnt;
	stats->tmfcmd_pdus = iscsi->tmfcmd_pdus_cnt;
	stats->tmfrsp_pdus = iscsi->tmfrsp_pdus_cnt;
	stats->custom_length = 0;
}

static umode_t kiser_attr_is_visible(int type, int param)
{
	if (type == ISCSI_HOST_PARAM)
		return param == ISCSI_HOST_PARAM_NETDEV_NAME ||
		       param == ISCSI_HOST_PARAM_HWADDRESS ||
		       param == ISCSI_HOST_PARAM_INITIATOR_NAME ? 0444 : 0;
	if (type != ISCSI_PARAM)
		return 0;

	switch (param) {
	/* The keys of a login, the portal, the secrets, the time-outs and the names. */
	case ISCSI_PARAM_MAX_RECV_DLENGTH ... ISCSI_PARAM_INITIATOR_NAME:
	case ISCSI_PARAM_TGT_RESET_TMO:
	case ISCSI_PARAM_DISCOVERY_SESS:
		return 0444;
	default:
		return 0;
	}
}

static struct iscsi_transport kiser_transport = {
	.owner = THIS_MODULE,
	/* open-iscsi negotiates RDMAExtensions only for a transport of this name. */
	.name = "iser",
	.caps = CAP_RECOVERY_L0 | CAP_MULTI_R2T | CAP_TEXT_NEGO,

	.ep_connect = kiser_ep_connect,
	.ep_poll = kiser_ep_poll,
	.ep_disconnect = kiser_ep_disconnect,
	.get_ep_param = kiser_get_ep_param,

	.create_session = kiser_create_session,
	.destroy_session = kiser_destroy_session,
	.session_recovery_timedout = iscsi_session_recovery_timedout,
	.create_conn = kiser_create_conn,
	.bind_conn = kiser_bind_conn,
	.start_conn = kiser_start_conn,
	.unbind_conn = iscsi_conn_unbind,
	.stop_conn = iscsi_conn_stop,
	.destroy_conn = iscsi_conn_teardown,

	.send_pdu = kiser_send_pdu,
	.xmit_task = kiser_xmit_task,
	.cleanup_task = kiser_cleanup_task,

	.attr_is_visible = kiser_attr_is_visible,
	.set_param = iscsi_set_param,
	.get_conn_param = iscsi_conn_get_param,
	.get_session_param = iscsi_session_get_param,
	.set_host_param = iscsi_host_set_param,
	.get_host_param = iscsi_host_get_param,
	.get_stats = kiser_get_stats,
};

/* The transport class would refuse a second "iser" too, but with a stack dump. */
static bool kiser_ib_iser_is_loaded(void)
{
	struct kset *modules = THIS_MODULE->mkobj.kobj.kset;
	struct kobject *found = modules ? kset_find_obj(modules, "ib_iser") : NULL;

	kobject_put(found);
	return found;
}

static int __init kiser_init(void)
{
	if (kiser_ib_iser_is_loaded()) {
		pr_err("ib_iser is loaded, and has the transport 'iser'; log out of its sessions and unload it first\n");
		return -EBUSY;
	}
	kiser_wq = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!kiser_wq)
		return -ENOMEM;
	kiser_scsi_transport = iscsi_register_transport(&kiser_transport);
	if (!kiser_scsi_transport) {
		destroy_workqueue(kiser_wq);
		return -ENODEV;
	}
	return 0;
}
module_init(kiser_init);

static void __exit kiser_exit(void)
{
	iscsi_unregister_transport(&kiser_transport);
	kiser_disconnect_all();
	destroy_workqueue(kiser_wq);
}
module_exit(kiser_exit);

MODULE_DESCRIPTION("iSER initiator on kfi");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_SOFTDEP("pre: kfi_kverbs");
