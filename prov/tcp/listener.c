// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Listeners. One worker accepts sockets and reads their hellos. Until its hello is
 * complete a connection is half open: the listener owns it, and resets it if it is late or
 * the oldest of too many. Then it goes to the core as a connection request, and comes back
 * in the accept or reject operation.
 */
#include <linux/sched/mm.h>
#include <kfi_prov_param.h>
#include "hello.h"

#define TCP_BACKLOG	1024
#define ACCEPT_BUDGET	32
#define ACCEPT_RETRY	(HZ / 10)

static unsigned int max_half_open = 256;
kfi_ranged_param(max_half_open, max_half_open, 1, 65536, 0644);
MODULE_PARM_DESC(max_half_open,
		 "Keep at most this many connections without a hello for each listener");

static unsigned int hello_timeout_ms = 5000;
kfi_ranged_param(hello_timeout_ms, hello_timeout_ms, 100, 3600000, 0644);
MODULE_PARM_DESC(hello_timeout_ms, "Close a connection without a hello after this long");

struct ktcp_pep {
	struct kfi_pep base;
	struct ktcp_worker worker;

	struct mutex lock;		/* guards what follows */
	struct socket *sock;
	struct ktcp_watch watch;
	/* The oldest first. */
	struct list_head half_open;
	unsigned int half_open_count;
};

static struct ktcp_pep *to_ktcp_pep(struct kfi_pep *pep)
{
	return container_of(pep, struct ktcp_pep, base);
}

static void ktcp_request_reject(struct ktcp_request *request, enum ktcp_reason reason,
				const void *data, size_t len)
{
	struct ktcp_hello *hello = &request->buf.hello;

	ktcp_hello_init(hello, KTCP_REJECT, data, len);
	hello->reason = reason;
	ktcp_hello_send(request->sock, hello);
	sock_release(request->sock);
	kfree(request);
}

static void ktcp_reject(void *request, const void *data, size_t len)
{
	ktcp_request_reject(request, KTCP_BY_CONSUMER, data, len);
}

static void ktcp_request_unlink(struct ktcp_pep *pep, struct ktcp_request *request)
{
	ktcp_unwatch(&request->watch, request->sock);
	list_del(&request->link);
	pep->half_open_count--;
}

static void ktcp_request_drop(struct ktcp_pep *pep, struct ktcp_request *request)
{
	ktcp_request_unlink(pep, request);
	kfi_device_put(request->device);
	ktcp_socket_reset(request->sock);
	kfree(request);
}

static void ktcp_request_drop_counted(struct ktcp_pep *pep, struct ktcp_request *request,
				      enum ktcp_counter cause)
{
	ktcp_count(request->device, cause);
	ktcp_request_drop(pep, request);
}

static void ktcp_request_deliver(struct ktcp_pep *pep, struct ktcp_request *request)
{
	const struct ktcp_hello *hello = &request->buf.hello;
	const struct kfi_request_attr attr = {
		.device = request->device,
		.local = &request->local,
		.peer = &request->peer,
		.data = hello->data,
		.len = le16_to_cpu(hello->len),
		.request = request,
	};

	ktcp_request_unlink(pep, request);
	if (!ktcp_hello_has_our_version(hello))
		ktcp_request_reject(request, KTCP_BAD_VERSION, NULL, 0);
	else if (kfi_pep_request(&pep->base, &attr))
		ktcp_request_reject(request, KTCP_NOT_ADMITTED, NULL, 0);
	kfi_device_put(attr.device);
}

static void ktcp_request_poll(struct ktcp_pep *pep, struct ktcp_request *request)
{
	int ret = -EAGAIN;

	if (ktcp_socket_readable(request->sock))
		ret = ktcp_hello_receive(request->sock, &request->buf);
	if (!ret && request->buf.hello.type == KTCP_REQUEST)
		ktcp_request_deliver(pep, request);
	else if (!ret || ret == -EPROTO)
		ktcp_request_drop_counted(pep, request, KTCP_BAD_HELLOS);
	else if (ret != -EAGAIN)
		ktcp_request_drop(pep, request);
	else if (time_after_eq(jiffies, request->deadline))
		ktcp_request_drop_counted(pep, request, KTCP_HELLO_TIMEOUTS);
}

static struct ktcp_request *ktcp_oldest_request(struct ktcp_pep *pep)
{
	return list_first_entry(&pep->half_open, struct ktcp_request, link);
}

static void ktcp_request_add(struct ktcp_pep *pep, struct socket *sock)
{
	struct ktcp_request *request = kzalloc(sizeof(*request), GFP_KERNEL);

	if (request && kernel_getsockname(sock, (void *)&request->local) > 0 &&
	    kernel_getpeername(sock, (void *)&request->peer) > 0)
		request->device = kfi_netdev_device_of(&ktcp_provider, pep->base.net,
						       &request->local);
	if (!request || !request->device) {
		ktcp_socket_reset(sock);
		kfree(request);
		return;
	}
	request->sock = sock;
	request->deadline = jiffies +
			    msecs_to_jiffies(READ_ONCE(hello_timeout_ms));
	list_add_tail(&request->link, &pep->half_open);
	pep->half_open_count++;
	ktcp_watch(&request->watch, sock, &pep->worker);
	ktcp_request_poll(pep, request);

	/* An honest peer sends its hello at once, so evict the oldest. */
	while (pep->half_open_count > READ_ONCE(max_half_open))
		ktcp_request_drop_counted(pep, ktcp_oldest_request(pep), KTCP_HELLO_EVICTIONS);
}

static void ktcp_pep_poll(struct ktcp_pep *pep)
{
	struct ktcp_request *request, *next;
	struct socket *sock;
	int i, ret = 0;

	list_for_each_entry_safe(request, next, &pep->half_open, link)
		ktcp_request_poll(pep, request);
	for (i = 0; i < ACCEPT_BUDGET && !ret; i++) {
		ret = kernel_accept(pep->sock, &sock, O_NONBLOCK);
		if (!ret)
			ktcp_request_add(pep, sock);
	}

	if (!ret)
		ktcp_worker_kick(&pep->worker);
	else if (ret != -EAGAIN)
		ktcp_worker_kick_at(&pep->worker, jiffies + ACCEPT_RETRY);
	else if (pep->half_open_count)
		ktcp_worker_kick_at(&pep->worker, ktcp_oldest_request(pep)->deadline);
}

static void ktcp_pep_work(struct work_struct *work)
{
	struct ktcp_pep *pep = container_of(work, struct ktcp_pep, worker.work);
	unsigned int noio = memalloc_noio_save();

	mutex_lock(&pep->lock);
	if (pep->sock)
		ktcp_pep_poll(pep);
	mutex_unlock(&pep->lock);
	memalloc_noio_restore(noio);
}

static int ktcp_listen(struct kfi_pep *base)
{
	struct sockaddr_storage local = base->local;
	struct ktcp_pep *pep = to_ktcp_pep(base);
	struct socket *sock;
	int ret;

	if (!kfi_addr_is_any(&local)) {
		base->device = kfi_netdev_device_of(&ktcp_provider, base->net, &local);
		if (!base->device)
			return -EADDRNOTAVAIL;
	}
	sock = ktcp_socket_open(base->net, &local, NULL, base->tos);
	if (IS_ERR(sock))
		return PTR_ERR(sock);
	ret = kernel_listen(sock, TCP_BACKLOG);
	if (ret) {
		sock_release(sock);
		return ret;
	}
	base->local = local;

	INIT_LIST_HEAD(&pep->half_open);
	mutex_init(&pep->lock);
	ktcp_worker_init(&pep->worker, ktcp_pep_work);
	mutex_lock(&pep->lock);
	pep->sock = sock;
	ktcp_watch(&pep->watch, sock, &pep->worker);
	ktcp_worker_kick(&pep->worker);
	mutex_unlock(&pep->lock);
	return 0;
}

static void ktcp_pep_stop(struct kfi_pep *base)
{
	struct ktcp_pep *pep = to_ktcp_pep(base);

	mutex_lock(&pep->lock);
	while (pep->half_open_count)
		ktcp_request_drop(pep, ktcp_oldest_request(pep));
	ktcp_unwatch(&pep->watch, pep->sock);
	sock_release(pep->sock);
	pep->sock = NULL;
	mutex_unlock(&pep->lock);
	ktcp_worker_cancel(&pep->worker);
}

const struct kfi_pep_ops ktcp_pep_ops = {
	.size = sizeof(struct ktcp_pep),
	.listen = ktcp_listen,
	.stop = ktcp_pep_stop,
	.reject = ktcp_reject,
};
