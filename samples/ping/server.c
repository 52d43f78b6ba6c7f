// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The server: one thread takes requests, and a worker for each client echoes. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kthread.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include "ping.h"

#define MAX_SESSIONS 16

struct session {
	struct work_struct work;
	struct list_head entry;
	struct ping_link link;
	struct sockaddr_storage peer;
	char *data;
	unsigned long echoed;
};

static struct kfid_fabric *fabric;
static struct kfid_eq *requests;
static struct kfid_pep *listener;
static struct task_struct *acceptor;
static struct workqueue_struct *workers;

static DEFINE_MUTEX(sessions_lock);	/* guards sessions and session_count */
static LIST_HEAD(sessions);
static unsigned int session_count;

static const struct ping_msg go_on;

static int read_source(struct session *session, u32 len)
{
	struct ping_link *link = &session->link;

	if (len > PING_SIZE_MAX)
		return -EMSGSIZE;
	return ping_wait_rdma(link, kfi_read(link->ep, session->data, len, NULL,
					     KFI_ADDR_UNSPEC,
					     be64_to_cpu(link->recv_buf->addr),
					     be32_to_cpu(link->recv_buf->key), NULL));
}

static int write_sink(struct session *session, u32 len)
{
	struct ping_link *link = &session->link;

	if (len > be32_to_cpu(link->recv_buf->len))
		return -EMSGSIZE;
	return ping_wait_rdma(link, kfi_write(link->ep, session->data, len, NULL,
					      KFI_ADDR_UNSPEC,
					      be64_to_cpu(link->recv_buf->addr),
					      be32_to_cpu(link->recv_buf->key), NULL));
}

/* Returns 0 if the client disconnected between two pings, as it normally does. */
static int echo_pings(struct session *session)
{
	struct ping_link *link = &session->link;
	int ret;

	while (!(ret = ping_wait_recv(link))) {
		u32 len = be32_to_cpu(link->recv_buf->len);

		ret = read_source(session, len);
		if (!ret)
			ret = ping_send(link, &go_on);
		if (!ret)
			ret = ping_wait_recv(link);
		if (!ret)
			ret = write_sink(session, len);
		if (!ret)
			ret = ping_send(link, &go_on);
		if (ret)
			return ret;
		session->echoed++;
	}
	return ret == -ECONNRESET ? 0 : ret;
}

static void free_session(struct session *session)
{
	ping_link_close(&session->link);
	kvfree(session->data);
	kfree(session);
}

static void ping_session_work(struct work_struct *work)
{
	struct session *session = container_of(work, struct session, work);
	int ret = ping_wait_connected(&session->link);

	if (!ret)
		ret = echo_pings(session);

	mutex_lock(&sessions_lock);
	list_del(&session->entry);
	session_count--;
	mutex_unlock(&sessions_lock);

	pr_info_ratelimited("%pISpc: %lu pings echoed%s%s\n", &session->peer,
			    session->echoed, ret ? ", then: " : "",
			    ret ? kfi_strerror(ret) : "");
	free_session(session);
}

static int start_session(const struct kfi_info *request)
{
	struct session *session;
	int ret = -ENOMEM;

	lockdep_assert_held(&sessions_lock);
	if (session_count == MAX_SESSIONS)
		return -EBUSY;
	session = kzalloc(sizeof(*session), GFP_KERNEL);
	if (!session)
		return -ENOMEM;
	session->data = kvzalloc(PING_SIZE_MAX, GFP_KERNEL);
	if (session->data)
		ret = ping_link_open(&session->link, fabric, request);
	if (!ret)
		ret = ping_post_recv(&session->link);
	if (!ret)
		ret = kfi_accept(session->link.ep, NULL, 0);
	if (ret) {
		free_session(session);
		return ret;
	}

	memcpy(&session->peer, request->dest_addr, request->dest_addrlen);
	list_add(&session->entry, &sessions);
	session_count++;
	INIT_WORK(&session->work, ping_session_work);
	queue_work(workers, &session->work);
	return 0;
}

static void ping_handle_connreq(struct kfi_info *request)
{
	int ret;

	mutex_lock(&sessions_lock);
	ret = start_session(request);
	mutex_unlock(&sessions_lock);
	if (ret) {
		/* Harmless if closing the endpoint has refused it already. */
		kfi_reject(listener, request->handle, NULL, 0);
		pr_info_ratelimited("%pISpc: refused: %s\n", request->dest_addr,
				    kfi_strerror(ret));
	}
	kfi_freeinfo(request);
}

/* kthread_stop() interrupts the wait, as a signal would. */
static int ping_listener_thread(void *unused)
{
	struct kfi_eq_err_entry error;
	union ping_event event;
	ssize_t ret;
	u32 type;

	while (!kthread_should_stop()) {
		ret = kfi_eq_sread(requests, &type, &event, sizeof(event), -1, 0);
		if (ret > 0 && type == KFI_CONNREQ)
			ping_handle_connreq(event.cm.info);
		else if (ret == -KFI_EAVAIL && kfi_eq_readerr(requests, &error, 0) > 0)
			pr_warn("listener: %s\n", kfi_strerror(error.err));
	}
	return 0;
}

static int start_threads(void)
{
	struct task_struct *task;

	workers = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!workers)
		return -ENOMEM;
	task = kthread_run(ping_listener_thread, NULL, KBUILD_MODNAME);
	if (IS_ERR(task))
		return PTR_ERR(task);
	acceptor = task;
	return 0;
}

/* Needs ping_server_stop() whatever the result. */
int ping_server_start(const struct kfi_info *info)
{
	struct sockaddr_storage local;
	size_t len = sizeof(local);
	int ret;

	ret = kfi_fabric(info->fabric_attr, &fabric, NULL);
	if (!ret)
		ret = kfi_eq_open(fabric, NULL, &requests, NULL, NULL);
	if (!ret)
		ret = kfi_passive_ep(fabric, info, &listener, NULL);
	if (!ret)
		ret = kfi_pep_bind(listener, &requests->fid, 0);
	if (!ret)
		ret = kfi_listen(listener);
	if (!ret)
		ret = kfi_getname(&listener->fid, &local, &len);
	if (!ret)
		ret = start_threads();
	if (ret)
		pr_err("cannot listen on %pISpc: %s\n", info->src_addr,
		       kfi_strerror(ret));
	else
		pr_info("listening on %pISpc\n", &local);
	return ret;
}

void ping_server_stop(void)
{
	struct session *session;

	if (acceptor)
		kthread_stop(acceptor);
	ping_close(listener);

	mutex_lock(&sessions_lock);
	list_for_each_entry(session, &sessions, entry)
		kfi_shutdown(session->link.ep, 0);
	mutex_unlock(&sessions_lock);
	if (workers)
		destroy_workqueue(workers);

	ping_close(requests);
	ping_close(fabric);
}
