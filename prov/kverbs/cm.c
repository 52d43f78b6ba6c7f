// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Connection management, on rdma_cm.
 *
 * The active side resolves its address and route in rdma_cm's handler, then creates the QP and
 * connects on a worker. The passive side takes over the request's id at the accept. The
 * endpoint owns its id: an error event only calls kfi_ep_fail(), and the stop operation
 * destroys the id later.
 */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/wait_bit.h>
#include <rdma/ib_cm.h>
#include "endpoint.h"

/* About a second for each try, so that a busy peer is not taken for dead. */
#define SOFTWARE_ACK_TIMEOUT 18
/* The default of 655 ms would turn one late receive into a long stall. */
#define RNR_TIMER IB_RNR_TIMER_010_24

static struct rdma_conn_param conn_param(struct kverbs_ep *ep, const void *data,
					 size_t len)
{
	const struct kfi_ep_options *options = &ep->base.options;

	return (struct rdma_conn_param){
		.private_data = len ? data : NULL,
		.private_data_len = len,
		.responder_resources = options->read_depth_in,
		.initiator_depth = options->read_depth_out,
		.flow_control = 1,
		.retry_count = options->retry_count,
		.rnr_retry_count = options->rnr_retry,
		/* For an id that has replaced the one that the QP was made on. */
		.qp_num = ep->qp->qp_num,
	};
}

static void configure_id(struct kverbs_ep *ep)
{
	if (ep->base.tos >= 0)
		rdma_set_service_type(ep->id, ep->base.tos);
	if (ep->base.options.ack_timeout)
		rdma_set_ack_timeout(ep->id, ep->base.options.ack_timeout);
	else if (kverbs_acknowledges_in_software(ep->pd->device))
		rdma_set_ack_timeout(ep->id, SOFTWARE_ACK_TIMEOUT);
	rdma_set_min_rnr_timer(ep->id, RNR_TIMER);
}

/*
 * rdma_cm returns -EADDRNOTAVAIL for a port that a wildcard listener holds, and TCP for one
 * that is already connected to this peer.
 */
static bool reserved_port_taken(const struct kverbs_ep *ep, int err)
{
	return ep->base.options.reserved_port &&
	       (err == -EADDRINUSE || err == -EADDRNOTAVAIL);
}

/* Gives the endpoint a new id, since an id cannot change its port. */
static int kverbs_bind_and_resolve(struct kfi_ep *base)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);
	int timeout = DIV_ROUND_UP(base->options.connect_timeout, 2);
	struct sockaddr_storage local = base->local;
	struct rdma_cm_id *id;
	int ret;

	id = kverbs_try_ptr(rdma_create_id(base->domain->net, kverbs_cm_event,
					   ep, RDMA_PS_TCP, IB_QPT_RC));
	if (IS_ERR(id))
		return PTR_ERR(id);
	if (ep->id)
		rdma_destroy_id(ep->id);
	ep->id = id;
	configure_id(ep);
	/* Otherwise rdma_cm would give each of the few ports to one connection. */
	if (base->options.reserved_port && kverbs_can_share_ports(ep->pd->device))
		rdma_set_reuseaddr(id, 1);
	/*
	 * The RDMA core can miss a fast ARP reply, and then looks again only at this timeout.
	 * That must leave time to connect.
	 */
	ret = kverbs_try(rdma_resolve_addr(id, (struct sockaddr *)&local,
					   (struct sockaddr *)&base->peer, timeout));
	/* An address that no interface has gives -EADDRNOTAVAIL too. */
	if (reserved_port_taken(ep, ret) && id->route.addr.dev_addr.dev_type)
		return -EADDRINUSE;
	return ret;
}

/* Returns false if the endpoint is stopping. */
static bool set_connector(struct kverbs_ep *ep, struct task_struct *task)
{
	bool stopping;

	spin_lock_irq(&ep->cm_lock);
	stopping = ep->stopping;
	WRITE_ONCE(ep->connector, stopping ? NULL : task);
	ep->connector_since = jiffies;
	spin_unlock_irq(&ep->cm_lock);
	return !stopping;
}

/*
 * siw connects its TCP socket inside rdma_connect(), which for a silent peer
 * takes minutes. Only a signal cuts that short, so the worker takes one.
 */
static int kverbs_cm_send_request(struct kverbs_ep *ep)
{
	struct rdma_conn_param param = conn_param(ep, ep->connect_data,
						  ep->connect_data_len);
	int ret = -ECONNABORTED;

	WRITE_ONCE(ep->iw_cm_pending, ep->domain->device->iwarp);
	allow_kernel_signal(SIGINT);
	if (set_connector(ep, current))
		ret = kverbs_try(rdma_connect(ep->id, &param));
	set_connector(ep, NULL);
	/* Pairs with the wait in kverbs_cm_cancel(). */
	smp_mb();
	wake_up_var(&ep->connector);
	disallow_signal(SIGINT);
	if (ret)
		WRITE_ONCE(ep->iw_cm_pending, false);
	return ret;
}

static void kverbs_connect_work(struct work_struct *work)
{
	struct kverbs_ep *ep = container_of(work, struct kverbs_ep, connect_work);
	unsigned int noio = memalloc_noio_save();
	int ret = ep->qp ? 0 : kverbs_ep_create_qp(ep);

	if (!ret)
		ret = kverbs_cm_send_request(ep);
	/* On iWARP the port is also TCP's, which is first asked for it here. */
	if (ep->domain->device->iwarp && reserved_port_taken(ep, ret))
		ret = kfi_ep_bind_source(&ep->base, kverbs_bind_and_resolve);
	if (ret)
		kverbs_ep_fail(ep, -ret, 0);
	memalloc_noio_restore(noio);
}

void kverbs_cm_init(struct kverbs_ep *ep)
{
	spin_lock_init(&ep->cm_lock);
	INIT_WORK(&ep->connect_work, kverbs_connect_work);
}

/* After this, nothing more is created for the endpoint. */
void kverbs_cm_cancel(struct kverbs_ep *ep)
{
	unsigned long grace;

	spin_lock_irq(&ep->cm_lock);
	ep->stopping = true;
	grace = ep->connector ? kverbs_siw_abort_delay(ep->connector_since) : 0;
	spin_unlock_irq(&ep->cm_lock);
	if (grace)
		wait_var_event_timeout(&ep->connector, !READ_ONCE(ep->connector), grace);

	spin_lock_irq(&ep->cm_lock);
	if (ep->connector)
		send_sig(SIGINT, ep->connector, 1);
	spin_unlock_irq(&ep->cm_lock);
	cancel_work_sync(&ep->connect_work);
}

int kverbs_connect(struct kfi_ep *base, const void *data, size_t len)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);

	if (len) {
		ep->connect_data = kmemdup(data, len, GFP_KERNEL);
		if (!ep->connect_data)
			return -ENOMEM;
		ep->connect_data_len = len;
	}
	return kfi_ep_bind_source(base, kverbs_bind_and_resolve);
}

/* Some iWARP drivers leave a depth out of the request, so there 0 is no limit. */
static void lower_depth(const struct kverbs_ep *ep, size_t *depth, u8 offered)
{
	if (offered < *depth && (offered || !ep->domain->device->iwarp))
		WRITE_ONCE(*depth, offered);
}

static int kverbs_cm_send_accept(struct kverbs_ep *ep, const void *data, size_t len)
{
	struct rdma_conn_param param = conn_param(ep, data, len);
	int ret;

	rdma_lock_handler(ep->id);
	ep->id->context = ep;
	WRITE_ONCE(ep->iw_cm_pending, ep->domain->device->iwarp);
	ret = kverbs_try(rdma_accept(ep->id, &param));
	if (ret)
		WRITE_ONCE(ep->iw_cm_pending, false);
	else if (kverbs_misses_first_message(ep->pd->device))
		kverbs_siw_read_socket(ep->id);
	rdma_unlock_handler(ep->id);
	return ret;
}

int kverbs_accept(struct kfi_ep *base, void *handle, const void *data,
		  size_t len)
{
	struct kverbs_ep *ep = to_kverbs_ep(base);
	struct kverbs_request *request = handle;
	int ret;

	ep->id = request->id;
	lower_depth(ep, &base->options.read_depth_out, request->read_depth_out);
	lower_depth(ep, &base->options.read_depth_in, request->read_depth_in);
	kfree(request);
	configure_id(ep);

	ret = kverbs_ep_create_qp(ep);
	if (!ret)
		ret = kverbs_cm_send_accept(ep, data, len);
	/* The CM returns -EINVAL if the peer has given up. */
	return ret == -EINVAL ? -ECONNRESET : ret;
}

void kverbs_reject(void *handle, const void *data, size_t len)
{
	struct kverbs_request *request = handle;

	rdma_reject(request->id, len ? data : NULL, len,
		    IB_CM_REJ_CONSUMER_DEFINED);
	rdma_destroy_id(request->id);
	kfree(request);
}

/* With a QP, the endpoint is resolving again, for another source port. */
static void report_progress(struct kverbs_ep *ep, u32 event)
{
	if (!ep->qp)
		kfi_ep_progress(&ep->base, event);
}

static int kverbs_cm_addr_resolved(struct kverbs_ep *ep, struct rdma_cm_id *id)
{
	if (id->device != ep->domain->device->ib)
		return -ENETUNREACH;
	ep->base.local = id->route.addr.src_addr;
	report_progress(ep, KFI_ADDR_RESOLVED);
	return kverbs_try(rdma_resolve_route(id, ep->base.options.connect_timeout));
}

static void kverbs_cm_route_resolved(struct kverbs_ep *ep)
{
	report_progress(ep, KFI_ROUTE_RESOLVED);
	spin_lock_irq(&ep->cm_lock);
	if (!ep->stopping)
		queue_work(kverbs_wq, &ep->connect_work);
	spin_unlock_irq(&ep->cm_lock);
}

static void kverbs_cm_established(struct kverbs_ep *ep, struct rdma_cm_id *id,
				  const struct rdma_conn_param *param)
{
	WRITE_ONCE(ep->iw_cm_pending, false);
	if (ep->base.passive) {
		kverbs_ep_established(ep, NULL, 0);
		return;
	}
	ep->base.local = id->route.addr.src_addr;
	if (!ep->domain->device->iwarp)
		lower_depth(ep, &ep->base.options.read_depth_out,
			    param->initiator_depth);
	kverbs_ep_established(ep, param->private_data, param->private_data_len);
}

static void describe_rejection(struct kverbs_ep *ep,
			       const struct rdma_cm_event *event,
			       struct kfi_failure *failure)
{
	failure->err = ep->base.passive ? ECONNRESET : ECONNREFUSED;
	/* iWARP has no reasons, and any data there is the consumer's. */
	if (ep->domain->device->iwarp ||
	    event->status == IB_CM_REJ_CONSUMER_DEFINED) {
		failure->data = event->param.conn.private_data;
		failure->len = event->param.conn.private_data_len;
	}
}

/* Never returns an error, which would destroy the id under its owner. */
int kverbs_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct kfi_failure failure = { .prov_errno = kverbs_cm_prov_errno(event) };
	struct kverbs_ep *ep = id->context;

	/* A request that has no endpoint yet learns of trouble at the accept. */
	if (!ep)
		return 0;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		failure.err = -kverbs_cm_addr_resolved(ep, id);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		kverbs_cm_route_resolved(ep);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		kverbs_cm_established(ep, id, &event->param.conn);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
		/* An attempt times out at its deadline, and not before. */
		if (event->status != -ETIMEDOUT)
			failure.err = EHOSTUNREACH;
		break;
	case RDMA_CM_EVENT_ROUTE_ERROR:
		failure.err = event->status == -ETIMEDOUT ? ETIMEDOUT :
							    EHOSTUNREACH;
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		failure.err = ETIMEDOUT;
		break;
	case RDMA_CM_EVENT_REJECTED:
		describe_rejection(ep, event, &failure);
		break;
	case RDMA_CM_EVENT_CONNECT_ERROR:
		failure.err = ECONNABORTED;
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		failure.err = ECONNRESET;
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		failure.err = EADDRNOTAVAIL;
		failure.error_event = true;
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		failure.err = ENODEV;
		failure.error_event = true;
		break;
	default:
		break;
	}
	if (failure.err)
		kfi_ep_fail(&ep->base, &failure);
	return 0;
}

/* A message has overtaken the CM's RTU, the last step of the handshake. */
static void kverbs_cm_notify_comm_est(struct kverbs_ep *ep)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&ep->cm_lock, irq_flags);
	if (!ep->stopping && !ep->domain->device->iwarp)
		rdma_notify(ep->id, IB_EVENT_COMM_EST);
	spin_unlock_irqrestore(&ep->cm_lock, irq_flags);
}

/* Called in any context, until the QP is destroyed. */
void kverbs_qp_event(struct ib_event *event, void *context)
{
	struct kfi_failure failure = {
		.prov_errno = kverbs_async_prov_errno(event->event),
		.error_event = true,
	};
	struct kverbs_ep *ep = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		kverbs_cm_notify_comm_est(ep);
		return;
	case IB_EVENT_QP_LAST_WQE_REACHED:
		complete(&ep->last_wqe);
		/* rdma_cm stops a rejected QP first, and gives the reason later. */
		if (!READ_ONCE(ep->established))
			return;
		failure = (struct kfi_failure){ .err = ECONNRESET };
		break;
	case IB_EVENT_QP_ACCESS_ERR:
		failure.err = EACCES;
		break;
	case IB_EVENT_QP_REQ_ERR:
		failure.err = EPROTO;
		break;
	case IB_EVENT_QP_FATAL:
		failure.err = EIO;
		break;
	default:
		return;
	}
	kfi_ep_fail(&ep->base, &failure);
}
