// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/inet.h>
#include "endpoint.h"
#include "peer_check.h"

/* Requests that rdma_cm holds on their way to us; the core has the real limit. */
#define CM_BACKLOG 256
/*
 * A failover makes the RDMA core delete a RoCE port's GIDs and add them again, in the
 * background. Until it is done, the address cannot be bound.
 */
#define REBIND_TRIES 100
#define REBIND_DELAY (HZ / 20)

struct kverbs_pep {
	struct kfi_pep base;
	struct mutex lock;		/* guards the next two */
	struct rdma_cm_id *id;
	/* Not 0 while it has lost its id, and may yet get another. */
	unsigned int tries_left;
	/* An id cannot be destroyed in its own handler. */
	struct delayed_work rebind_work;
	bool device_removed;
};

static struct kverbs_pep *to_kverbs_pep(struct kfi_pep *pep)
{
	return container_of(pep, struct kverbs_pep, base);
}

static int offer_request(struct kverbs_pep *pep, struct rdma_cm_id *id,
			 const struct rdma_conn_param *param)
{
	struct kverbs_device *device = kverbs_get_device(id->device);
	struct kfi_request_attr attr = {
		.local = &id->route.addr.src_addr,
		.peer = &id->route.addr.dst_addr,
		.data = param->private_data,
		.len = param->private_data_len,
	};
	struct kverbs_request *request;
	int ret = -ENOMEM;

	if (!device)
		return -ENODEV;
	request = kmalloc(sizeof(*request), GFP_KERNEL);
	if (request) {
		/* rdma_cm gives the depths from our point of view. */
		*request = (struct kverbs_request){
			id, param->initiator_depth, param->responder_resources,
		};
		attr.device = &device->base;
		attr.request = request;
		ret = kfi_pep_request(&pep->base, &attr);
	}
	if (ret)
		kfree(request);
	kfi_device_put(&device->base);
	return ret;
}

static int listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct kverbs_pep *pep = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		/* The new id may outlast the listener that it was copied from. */
		id->context = NULL;
		id->event_handler = kverbs_cm_event;
		/* On an error rdma_cm refuses the request, and frees that id. */
		return kverbs_check_peer_address(&id->route) ?:
		       offer_request(pep, id, &event->param.conn);
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		WRITE_ONCE(pep->device_removed, true);
		fallthrough;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		mod_delayed_work(kverbs_wq, &pep->rebind_work, 0);
		return 0;
	default:
		return 0;
	}
}

static int bind_and_listen(struct kverbs_pep *pep)
{
	struct sockaddr_storage local = pep->base.local;
	struct rdma_cm_id *id;
	int ret;

	lockdep_assert_held(&pep->lock);
	id = kverbs_try_ptr(rdma_create_id(pep->base.fabric->net, listener_event,
					   pep, RDMA_PS_TCP, IB_QPT_RC));
	if (IS_ERR(id))
		return PTR_ERR(id);
	if (pep->base.tos >= 0)
		rdma_set_service_type(id, pep->base.tos);
	ret = rdma_set_afonly(id, 1) ?:
	      kverbs_try(rdma_bind_addr(id, (struct sockaddr *)&local));
	/* rdma_cm would take a loopback address for the wildcard. */
	if (ret == -ENODEV ||
	    (!ret && !id->device && !inet_addr_is_any((void *)&local)))
		ret = -EADDRNOTAVAIL;
	ret = ret ?: kverbs_try(rdma_listen(id, CM_BACKLOG));
	if (ret) {
		rdma_destroy_id(id);
		return ret;
	}
	pep->id = id;
	pep->base.local = id->route.addr.src_addr;
	return 0;
}

static bool unbind(struct kverbs_pep *pep)
{
	struct rdma_cm_id *id = pep->id;

	lockdep_assert_held(&pep->lock);
	pep->id = NULL;
	if (id)
		rdma_destroy_id(id);
	return id;
}

static void report_change(struct kverbs_pep *pep, int err, enum rdma_cm_event_type type)
{
	const struct rdma_cm_event cause = { .event = type };

	pep->tries_left = 0;
	kfi_pep_error(&pep->base, err, kverbs_cm_prov_errno(&cause));
}

static void try_rebind(struct kverbs_pep *pep)
{
	if (READ_ONCE(pep->device_removed))
		report_change(pep, ENODEV, RDMA_CM_EVENT_DEVICE_REMOVAL);
	else if (!bind_and_listen(pep))
		report_change(pep, EADDRNOTAVAIL, RDMA_CM_EVENT_ADDR_CHANGE);
	else if (--pep->tries_left)
		queue_delayed_work(kverbs_wq, &pep->rebind_work, REBIND_DELAY);
	else
		report_change(pep, ENODEV, RDMA_CM_EVENT_ADDR_CHANGE);
}

static void rebind_work(struct work_struct *work)
{
	struct kverbs_pep *pep = container_of(work, struct kverbs_pep, rebind_work.work);

	mutex_lock(&pep->lock);
	if (unbind(pep))
		pep->tries_left = REBIND_TRIES;
	if (pep->tries_left)
		try_rebind(pep);
	mutex_unlock(&pep->lock);
}

static int listen(struct kfi_pep *base)
{
	struct kverbs_pep *pep = to_kverbs_pep(base);
	int ret;

	mutex_lock(&pep->lock);
	ret = bind_and_listen(pep);
	mutex_unlock(&pep->lock);
	return ret;
}

static void stop(struct kfi_pep *base)
{
	struct kverbs_pep *pep = to_kverbs_pep(base);

	mutex_lock(&pep->lock);
	unbind(pep);
	pep->tries_left = 0;
	mutex_unlock(&pep->lock);
	cancel_delayed_work_sync(&pep->rebind_work);
}

static struct kfi_pep *alloc_pep(void)
{
	struct kverbs_pep *pep = kzalloc(sizeof(*pep), GFP_KERNEL);

	if (!pep)
		return NULL;
	mutex_init(&pep->lock);
	INIT_DELAYED_WORK(&pep->rebind_work, rebind_work);
	return &pep->base;
}

static void free_pep(struct kfi_pep *pep)
{
	kfree(to_kverbs_pep(pep));
}

const struct kfi_pep_ops kverbs_pep_ops = {
	.alloc = alloc_pep,
	.listen = listen,
	.reject = kverbs_reject,
	.stop = stop,
	.free = free_pep,
};
