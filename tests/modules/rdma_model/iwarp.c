// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * There is no TCP connection. A connect goes straight to the listener's id as an event,
 * and waits as a request until it is accepted, rejected or timed out. iw_cm may drop an
 * event unseen, so the listener's side is given the request's number, and no pointer.
 *
 * iw_cm only queues an event, so it is told of them under the device's lock.
 */
#include <linux/inet.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <rdma/ib_addr.h>
#include <rdma/iw_cm.h>
#include "iwarp.h"

#define REPLY_TIMEOUT (10 * HZ)

struct listener {
	struct list_head link;
	struct iw_cm_id *id;
};

struct mpa_request {
	struct model_dev *dev;
	u32 number;
	/* iw_cm keeps both until it has had the reply. */
	struct iw_cm_id *id;
	struct model_qp *qp;
	u8 read_depth_out;
	u8 read_depth_in;
	struct delayed_work timeout;
};

static __be16 port_of(const struct sockaddr_storage *addr)
{
	return addr->ss_family == AF_INET ? ((struct sockaddr_in *)addr)->sin_port :
					    ((struct sockaddr_in6 *)addr)->sin6_port;
}

static bool listens_on(const struct iw_cm_id *id, const struct sockaddr_storage *addr)
{
	struct sockaddr *local = (struct sockaddr *)&id->m_local_addr;
	union ib_gid ours, wanted;

	if (local->sa_family != addr->ss_family || port_of(&id->m_local_addr) != port_of(addr))
		return false;
	rdma_ip2gid(local, &ours);
	rdma_ip2gid((struct sockaddr *)addr, &wanted);
	return inet_addr_is_any(local) || !memcmp(&ours, &wanted, sizeof(ours));
}

static bool is_own_address(struct model_dev *dev, const struct sockaddr_storage *addr)
{
	struct net *net = dev_net(dev->netdev);

	if (addr->ss_family == AF_INET6)
		return ipv6_chk_addr(net, &((struct sockaddr_in6 *)addr)->sin6_addr, dev->netdev,
				     true);
	guard(rcu)();
	return __ip_dev_find(net, ((struct sockaddr_in *)addr)->sin_addr.s_addr, false) ==
	       dev->netdev;
}

static int model_create_listen(struct iw_cm_id *id, int backlog)
{
	struct listener *listener = kmalloc(sizeof(*listener), GFP_KERNEL);
	struct model_dev *dev = to_model(id->device);

	if (!listener)
		return -ENOMEM;
	listener->id = id;
	id->provider_data = listener;
	guard(spinlock_irq)(&dev->lock);
	list_add(&listener->link, &dev->listeners);
	return 0;
}

static int model_destroy_listen(struct iw_cm_id *id)
{
	struct listener *listener = id->provider_data;

	scoped_guard(spinlock_irq, &to_model(id->device)->lock)
		list_del(&listener->link);
	kfree(listener);
	return 0;
}

/*
 * Ends a request that has been taken from the table. Data that iw_cm has no memory to
 * copy is left out, since without a reply it would wait for ever.
 */
static int reply(struct mpa_request *request, int status, const void *data, u8 len)
{
	struct iw_cm_id *id = request->id;
	struct iw_cm_event event = {
		.event = IW_CM_EVENT_CONNECT_REPLY,
		.status = status,
		.local_addr = id->m_local_addr,
		.remote_addr = id->m_remote_addr,
		.private_data = (void *)data,
		.private_data_len = len,
		.ord = request->read_depth_out,
		.ird = request->read_depth_in,
	};

	lockdep_assert_held(&request->dev->lock);
	if (!id->event_handler(id, &event))
		return status;
	return reply(request, -ECONNRESET, NULL, 0);
}

/* Whoever takes a request from the table must reply to it, and free it. */
static struct mpa_request *take_request(struct model_dev *dev, unsigned long number)
{
	struct mpa_request *request = xa_erase_irq(&dev->requests, number);

	if (request)
		cancel_delayed_work_sync(&request->timeout);
	return request;
}

static void refuse(struct mpa_request *request, int status, const void *data, u8 len)
{
	scoped_guard(spinlock_irq, &request->dev->lock)
		reply(request, status, data, len);
	kfree(request);
}

static void time_out(struct work_struct *work)
{
	struct mpa_request *request = container_of(work, struct mpa_request, timeout.work);

	if (xa_erase_irq(&request->dev->requests, request->number))
		refuse(request, -ETIMEDOUT, NULL, 0);
}

/* Returns whether a listener has been told. */
static bool offer(struct model_dev *dev, struct iw_cm_event *event)
{
	struct listener *listener;

	guard(spinlock_irq)(&dev->lock);
	list_for_each_entry(listener, &dev->listeners, link)
		if (listens_on(listener->id, &event->local_addr))
			return !listener->id->event_handler(listener->id, event);
	return false;
}

static bool may_connect(struct model_dev *dev, const struct iw_cm_conn_param *param)
{
	return param->ord <= dev->profile->max_read_depth &&
	       param->ird <= dev->profile->max_read_depth;
}

static int model_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct model_dev *dev = to_model(id->device);
	struct iw_cm_event event = {
		.event = IW_CM_EVENT_CONNECT_REQUEST,
		.local_addr = id->m_remote_addr,
		.remote_addr = id->m_local_addr,
		.private_data = (void *)param->private_data,
		.private_data_len = param->private_data_len,
		/* rdma_cm takes ird for the depth of the listener's own reads. */
		.ird = param->ird,
		.ord = dev->profile->habits & MODEL_NO_REQUEST_ORD ? 0 : param->ord,
	};
	struct mpa_request *request;
	u32 number;
	int ret;

	if (!may_connect(dev, param))
		return -EINVAL;
	request = kmalloc(sizeof(*request), GFP_KERNEL);
	if (!request)
		return -ENOMEM;
	*request = (struct mpa_request){
		.dev = dev,
		.id = id,
		.qp = xa_load(&dev->qps, param->qpn),
		.read_depth_out = param->ord,
		.read_depth_in = param->ird,
	};
	INIT_DELAYED_WORK(&request->timeout, time_out);
	ret = xa_alloc_cyclic_irq(&dev->requests, &number, request, xa_limit_31b,
				  &dev->next_request, GFP_KERNEL);
	if (ret < 0) {
		kfree(request);
		return ret;
	}
	request->number = number;
	event.provider_data = xa_mk_value(number);
	queue_delayed_work(model_wq, &request->timeout, REPLY_TIMEOUT);

	if (!model_link_up(dev) || !is_own_address(dev, &event.local_addr) || offer(dev, &event))
		return 0;
	request = take_request(dev, number);
	if (request)
		refuse(request, -ECONNREFUSED, NULL, 0);
	return 0;
}

static void attach(struct model_qp *qp, struct iw_cm_id *id, struct model_qp *peer, u8 depth_out,
		   u8 depth_in)
{
	id->add_ref(id);
	qp->cm_id = id;
	qp->state = IB_QPS_RTS;
	qp->access = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE;
	qp->peer_qpn = peer->ib.qp_num;
	qp->read_depth_out = depth_out;
	qp->read_depth_in = depth_in;
}

static void notify(struct iw_cm_id *id, enum iw_cm_event_type type)
{
	struct iw_cm_event event = { .event = type };

	/* iw_cm sets aside what it takes to queue the events that carry no data. */
	WARN_ON(id->event_handler(id, &event));
}

static int join(struct mpa_request *request, struct iw_cm_id *id,
		const struct iw_cm_conn_param *param)
{
	struct model_qp *active = request->qp, *passive = xa_load(&request->dev->qps, param->qpn);

	guard(spinlock_irq)(&request->dev->lock);
	if (active->state >= IB_QPS_RTS || passive->state >= IB_QPS_RTS)
		return reply(request, -ECONNRESET, NULL, 0);
	/* MPA's second revision settles each read depth on the lower of the two offers. */
	request->read_depth_out = min_t(u32, request->read_depth_out, param->ird);
	if (reply(request, 0, param->private_data, param->private_data_len))
		return -ECONNRESET;
	attach(active, request->id, passive, request->read_depth_out, request->read_depth_in);
	attach(passive, id, active, min_t(u32, param->ord, request->read_depth_in), param->ird);
	passive->awaits_first_message = !(request->dev->profile->habits & MODEL_PEER_TO_PEER);
	notify(id, IW_CM_EVENT_ESTABLISHED);
	return 0;
}

static int model_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct model_dev *dev = to_model(id->device);
	struct mpa_request *request = take_request(dev, xa_to_value(id->provider_data));
	int ret;

	if (!request)
		return -ECONNRESET;
	if (!may_connect(dev, param)) {
		refuse(request, -ECONNRESET, NULL, 0);
		return -EINVAL;
	}
	ret = join(request, id, param);
	kfree(request);
	return ret;
}

static int model_reject(struct iw_cm_id *id, const void *data, u8 len)
{
	struct mpa_request *request = take_request(to_model(id->device),
					       xa_to_value(id->provider_data));

	if (request)
		refuse(request, -ECONNREFUSED, data, len);
	return 0;
}

void model_iwarp_close(struct model_qp *qp)
{
	struct model_qp *peer = model_qp_peer(qp);
	struct iw_cm_id *id = qp->cm_id;

	qp->cm_id = NULL;
	notify(id, IW_CM_EVENT_DISCONNECT);
	notify(id, IW_CM_EVENT_CLOSE);
	id->rem_ref(id);
	if (peer && model_link_up(qp->dev))
		model_qp_fail(peer);
}

/* iw_cm calls these under a lock that its event handler takes, so they take none. */
static struct ib_qp *model_get_qp(struct ib_device *ib, int qpn)
{
	struct model_qp *qp = xa_load(&to_model(ib)->qps, qpn);

	return qp ? &qp->ib : NULL;
}

static void model_add_ref(struct ib_qp *qp)
{
	refcount_inc(&to_model_qp(qp)->holds);
}

static void model_rem_ref(struct ib_qp *qp)
{
	model_qp_put(to_model_qp(qp));
}

const struct ib_device_ops model_iwarp_ops = {
	.iw_create_listen = model_create_listen,
	.iw_destroy_listen = model_destroy_listen,
	.iw_connect = model_connect,
	.iw_accept = model_accept,
	.iw_reject = model_reject,
	.iw_get_qp = model_get_qp,
	.iw_add_ref = model_add_ref,
	.iw_rem_ref = model_rem_ref,
};
