// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Opening and closing a connection.
 *
 * Each has its own domain, so no other target can use its keys, and its own choice of NIC.
 * Every failure, also a protocol error or the removal of the NIC, becomes KFI_SHUTDOWN, which
 * is passed on to libiscsi. That calls kiser_ep_disconnect(), the only teardown, before it
 * fails any command. The disk may hold dirty pages, so nothing here starts I/O to get memory.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/sched/mm.h>
#include <kfi_affinity.h>
#include "initiator.h"

/* Guards both. Only a session pins the module, and a killed iscsid may leave a connection. */
static DEFINE_MUTEX(kiser_mutex);
static LIST_HEAD(kiser_conns);
static struct kfi_affinity kiser_near;

static int kiser_set_near(const char *text, const struct kernel_param *param)
{
	struct kfi_affinity near;
	int ret = kfi_affinity_parse(&near, text);

	if (ret)
		return ret;
	mutex_lock(&kiser_mutex);
	kiser_near = near;
	mutex_unlock(&kiser_mutex);
	return 0;
}

/* The kernel's lock on parameters keeps kiser_set_near() out. */
static int kiser_get_near(char *buf, const struct kernel_param *param)
{
	char text[KFI_AFFINITY_TEXT_MAX];

	return sysfs_emit(buf, "%s\n", kfi_affinity_format(&kiser_near, text));
}

static const struct kernel_param_ops kiser_near_ops = {
	.set = kiser_set_near,
	.get = kiser_get_near,
};
module_param_cb(near, &kiser_near_ops, NULL, 0644);
MODULE_PARM_DESC(near, "Connect through the NIC nearest to this PCI address or NUMA node");

/* For any context, also under libiscsi's locks, which iscsi_conn_failure() would take. */
void kiser_fail(struct kiser_conn *conn, const char *format, ...)
{
	va_list args;

	if (READ_ONCE(conn->failed))
		return;
	WRITE_ONCE(conn->failed, true);
	/* Posts fail on a connection that has stopped for a cause of its own. */
	if (kfi_shutdown_cause(conn->ep))
		return;

	va_start(args, format);
	pr_err("%pISpc: disconnecting: %pV\n", &conn->target, &(struct va_format){ format, &args });
	va_end(args);
	kfi_shutdown(conn->ep, 0);
}

/* An old target sends no data, which RoCE and InfiniBand pad with zeroes. */
static int kiser_check_accept_data(struct kiser_conn *conn, const u8 *data, size_t len)
{
	u8 flags = len ? data[0] : 0;

	if (len && len < sizeof(struct iser_cm_hdr))
		return -EPROTO;
	if (flags && !(flags & ISERT_ZBVA_NOT_USED))
		return -EPROTO;
	conn->target_invalidates = !(flags & ISERT_SEND_W_INV_NOT_USED);
	return 0;
}

static void kiser_connect_done(struct kiser_conn *conn, int status)
{
	if (status && status != -ECONNABORTED)
		pr_err_ratelimited("%pISpc: cannot connect: %s\n", &conn->target,
				   kfi_strerror(status));
	WRITE_ONCE(conn->status, status);
	wake_up(&conn->wait);
}

static void kiser_disconnected(struct kiser_conn *conn)
{
	struct iscsi_conn *iscsi = READ_ONCE(conn->iscsi);
	int cause = kfi_shutdown_cause(conn->ep);

	WRITE_ONCE(conn->status, -ENOTCONN);
	if (!iscsi || READ_ONCE(conn->closing))
		return;
	/* A target that refuses a login says why, and disconnects. iscsid needs that order. */
	kiser_handle_completions(conn->cq, conn);
	if (READ_ONCE(iscsi->session->state) == ISCSI_STATE_LOGGING_OUT)
		return;
	if (cause != -ESHUTDOWN)
		pr_info("%pISpc: disconnected: %s\n", &conn->target, kfi_strerror(cause));
	iscsi_conn_failure(iscsi, ISCSI_ERR_CONN_FAILED);
}

static void kiser_handle_events(struct kfid_eq *eq, void *context)
{
	union {
		struct kfi_eq_cm_entry cm;
		u8 bytes[sizeof(struct kfi_eq_cm_entry) + sizeof(struct iser_cm_hdr)];
	} event;
	struct kiser_conn *conn = context;
	struct kfi_eq_err_entry error;
	ssize_t len;
	u32 type;

	while ((len = kfi_eq_read(eq, &type, &event, sizeof(event), 0)) != -EAGAIN) {
		if (len < 0) {
			/* If an error ends an established connection, KFI_SHUTDOWN follows. */
			if (kfi_eq_readerr(eq, &error, 0) > 0 && conn->status == -EINPROGRESS)
				kiser_connect_done(conn, -error.err);
		} else if (type == KFI_CONNECTED) {
			len -= sizeof(event.cm);
			kiser_connect_done(conn, kiser_check_accept_data(conn, event.cm.data, len));
		} else if (type == KFI_SHUTDOWN) {
			kiser_disconnected(conn);
		}
	}
}

/* The first result is the nearest NIC that leads to the target. */
static int kiser_resolve(struct kiser_conn *conn, struct net *net, size_t addr_len,
			 struct kfi_info **info)
{
	struct kfi_fabric_attr fabric = { .prov_name = "kverbs" };
	struct kfi_domain_attr domain = {
		.mr_mode = KFI_MR_VIRT_ADDR | KFI_MR_PROV_KEY | KFI_MR_ENDPOINT,
	};
	struct kfi_ep_attr ep = { .type = KFI_EP_MSG };
	struct kfi_tx_attr tx = { .size = KISER_SEND_QUEUE };
	struct kfi_rx_attr rx = { .size = KISER_RECEIVE_QUEUE, .iov_limit = 1 };
	const struct kfi_info hints = {
		.caps = KFI_MSG | KFI_RMA,
		.dest_addr = &conn->target,
		.dest_addrlen = addr_len,
		.fabric_attr = &fabric,
		.domain_attr = &domain,
		.ep_attr = &ep,
		.tx_attr = &tx,
		.rx_attr = &rx,
	};
	char why[KFI_WHY_MAX];
	int ret;

	mutex_lock(&kiser_mutex);
	domain.affinity = kiser_near;
	mutex_unlock(&kiser_mutex);
	ret = kfi_getinfo_net(net, KFI_VERSION(1, 7), NULL, NULL, 0, &hints, info, why);
	if (ret)
		pr_err_ratelimited("%pISpc: %s\n", &conn->target, why);
	return ret;
}

static int kiser_open_mrs(struct kiser_conn *conn, const struct kfi_info *info)
{
	size_t pages = kfi_domain_limits(conn->domain)->mr_pages;
	size_t segments = info->tx_attr->iov_limit;
	struct kfi_mr_pool_attr attr = {
		.max_count = KISER_MAX_TASKS,
		.ready = kiser_mr_ready,
		.context = conn,
	};

	/* A buffer that starts inside a page touches one more, and a header is a segment too. */
	if (pages < 2 || segments < 3)
		return -EOPNOTSUPP;
	attr.mr.max_pages = min_t(size_t, pages, KISER_MAX_IO / PAGE_SIZE + 1);
	conn->max_io = (attr.mr.max_pages - 1) * PAGE_SIZE;
	conn->max_pdu_data = (segments - 2) * PAGE_SIZE;
	return kfi_mr_pool_open(conn->domain, &attr, &conn->mrs);
}

static int kiser_set_option(struct kiser_conn *conn, int option, size_t value)
{
	return kfi_setopt(&conn->ep->fid, KFI_OPT_ENDPOINT, option, &value, sizeof(value));
}

static int kiser_open_endpoint(struct kiser_conn *conn, const struct kfi_info *info)
{
	const struct kfi_cq_attr attr = {
		.size = KISER_SEND_QUEUE + KISER_RECEIVE_QUEUE,
		.format = KFI_CQ_FORMAT_EP,
	};
	int ret;

	ret = kfi_eq_open(conn->fabric, NULL, &conn->eq, kiser_handle_events, conn);
	if (!ret)
		ret = kfi_cq_open(conn->domain, &attr, &conn->cq, kiser_handle_completions, conn);
	if (!ret)
		ret = kfi_endpoint(conn->domain, info, &conn->ep, NULL);
	if (!ret)
		ret = kfi_ep_bind(conn->ep, &conn->eq->fid, 0);
	if (!ret)
		ret = kfi_ep_bind(conn->ep, &conn->cq->fid, KFI_RECV);
	if (!ret)
		ret = kfi_ep_bind(conn->ep, &conn->cq->fid,
				  KFI_TRANSMIT | KFI_SELECTIVE_COMPLETION);
	/* Only the target reads. An iWARP adapter may still open the connection with a read. */
	if (!ret)
		ret = kiser_set_option(conn, KFI_OPT_READ_DEPTH_OUT, 1);
	if (!ret)
		ret = kiser_set_option(conn, KFI_OPT_LOCAL_REGIONS, 0);
	return ret;
}

static int kiser_connect(struct kiser_conn *conn, size_t addr_len)
{
	/* Addresses are not zero-based, and the target may invalidate keys. */
	const struct iser_cm_hdr request = { .flags = ISER_ZBVA_NOT_SUP };
	struct net *net = current->nsproxy->net_ns;
	struct kfi_info *info;
	int ret;

	ret = kiser_resolve(conn, net, addr_len, &info);
	if (ret)
		return ret;
	ret = kfi_fabric_net(net, info->fabric_attr, &conn->fabric, NULL);
	if (!ret)
		ret = kfi_domain(conn->fabric, info, &conn->domain, NULL);
	if (!ret)
		ret = kiser_open_mrs(conn, info);
	if (!ret)
		ret = kiser_send_init(conn);
	if (!ret)
		ret = kiser_open_endpoint(conn, info);
	if (!ret)
		ret = kfi_connect(conn->ep, NULL, &request, sizeof(request));
	if (ret)
		kiser_connect_done(conn, ret);
	kfi_freeinfo(info);
	return ret;
}

static struct kiser_conn *kiser_conn_alloc(void)
{
	struct iscsi_endpoint *cls_ep = iscsi_create_endpoint(sizeof(struct kiser_conn));
	struct kiser_conn *conn;

	if (!cls_ep)
		return NULL;
	conn = cls_ep->dd_data;
	conn->cls_ep = cls_ep;
	conn->status = -EINPROGRESS;
	init_waitqueue_head(&conn->wait);
	INIT_LIST_HEAD(&conn->backlog);
	INIT_KFIFO(conn->pings);
	INIT_DELAYED_WORK(&conn->retry, kiser_retry_work);
	INIT_LIST_HEAD(&conn->receive_areas);

	mutex_lock(&kiser_mutex);
	list_add(&conn->link, &kiser_conns);
	mutex_unlock(&kiser_mutex);
	return conn;
}

struct iscsi_endpoint *kiser_ep_connect(struct Scsi_Host *shost, struct sockaddr *addr,
					int non_blocking)
{
	size_t addr_len = sizeof(struct sockaddr_in);
	struct kiser_conn *conn;
	unsigned int noio;
	int ret = -ENOMEM;

	if (addr->sa_family == AF_INET6)
		addr_len = sizeof(struct sockaddr_in6);
	else if (addr->sa_family != AF_INET)
		return ERR_PTR(-EAFNOSUPPORT);

	noio = memalloc_noio_save();
	conn = kiser_conn_alloc();
	if (conn) {
		memcpy(&conn->target, addr, addr_len);
		ret = kiser_connect(conn, addr_len);
	}
	memalloc_noio_restore(noio);

	if (!ret && !non_blocking) {
		/* kfi's connect time-out bounds this. */
		wait_event(conn->wait, READ_ONCE(conn->status) != -EINPROGRESS);
		ret = READ_ONCE(conn->status);
	}
	if (ret && conn)
		kiser_ep_disconnect(conn->cls_ep);
	return ret ? ERR_PTR(ret) : conn->cls_ep;
}

/* Returns 1 if it is connected, 0 if not yet, or an errno. */
int kiser_ep_poll(struct iscsi_endpoint *cls_ep, int timeout_ms)
{
	struct kiser_conn *conn = cls_ep->dd_data;
	int status;

	wait_event_interruptible_timeout(conn->wait, READ_ONCE(conn->status) != -EINPROGRESS,
					 msecs_to_jiffies(timeout_ms));
	status = READ_ONCE(conn->status);
	if (status == -EINPROGRESS)
		return 0;
	return status ?: 1;
}

/* After this neither the target nor the device reaches any memory, and no handler runs. */
static void kiser_close_endpoint(struct kiser_conn *conn)
{
	if (conn->ep)
		kfi_drain(conn->ep);
	cancel_delayed_work_sync(&conn->retry);
	kiser_close(conn->ep);
	kiser_close(conn->eq);
	kiser_close(conn->cq);
	kfi_mr_pool_close(conn->mrs);
	WRITE_ONCE(conn->status, -ENOTCONN);
}

/* Under the mutex an error handler finds the connection whole, or its tasks released. */
static void kiser_close_bound_endpoint(struct kiser_conn *conn)
{
	struct iscsi_session *session = conn->iscsi->session;

	mutex_lock(&session->eh_mutex);
	spin_lock_bh(&session->frwd_lock);
	conn->iscsi->dd_data = NULL;
	/* From here on nothing is posted, and no retry is queued. */
	spin_lock(&session->back_lock);
	WRITE_ONCE(conn->closing, true);
	spin_unlock(&session->back_lock);
	spin_unlock_bh(&session->frwd_lock);
	kiser_close_endpoint(conn);
	kiser_release_tasks(session);
	mutex_unlock(&session->eh_mutex);
}

void kiser_ep_disconnect(struct iscsi_endpoint *cls_ep)
{
	struct kiser_conn *conn = cls_ep->dd_data;
	unsigned int noio = memalloc_noio_save();

	if (conn->iscsi)
		kiser_close_bound_endpoint(conn);
	else
		kiser_close_endpoint(conn);
	kiser_receive_free(conn);
	kiser_send_free(conn);
	kiser_close(conn->domain);
	kiser_close(conn->fabric);

	mutex_lock(&kiser_mutex);
	list_del(&conn->link);
	mutex_unlock(&kiser_mutex);
	iscsi_destroy_endpoint(cls_ep);
	memalloc_noio_restore(noio);
}

/* The transport is unregistered, so nothing else changes the list. */
void kiser_disconnect_all(void)
{
	struct kiser_conn *conn, *next;

	list_for_each_entry_safe(conn, next, &kiser_conns, link)
		kiser_ep_disconnect(conn->cls_ep);
}
