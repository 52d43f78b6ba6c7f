// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/inet.h>
#include "endpoint.h"
#include "peer_check.h"

/* Requests that rdma_cm holds on their way to us; the core has the real limit. */
#define CM_BACKLOG 256

struct kverbs_pep {
	struct kfi_pep base;
	struct mutex lock;		/* guards id */
	struct rdma_cm_id *id;
	/* An id cannot be destroyed in its own handler. */
	struct work_struct unbind_work;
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
		queue_work(kverbs_wq, &pep->unbind_work);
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

static void unbind_work(struct work_struct *work)
{
	struct kverbs_pep *pep = container_of(work, struct kverbs_pep,
					      unbind_work);
	struct rdma_cm_event cause = { .event = RDMA_CM_EVENT_ADDR_CHANGE };
	int err = EADDRNOTAVAIL;

	mutex_lock(&pep->lock);
	if (unbind(pep)) {
		if (READ_ONCE(pep->device_removed)) {
			cause.event = RDMA_CM_EVENT_DEVICE_REMOVAL;
			err = ENODEV;
		} else if (bind_and_listen(pep)) {
			err = ENODEV;
		}
		kfi_pep_error(&pep->base, err, kverbs_cm_prov_errno(&cause));
	}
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
	mutex_unlock(&pep->lock);
	cancel_work_sync(&pep->unbind_work);
}

static struct kfi_pep *alloc_pep(void)
{
	struct kverbs_pep *pep = kzalloc(sizeof(*pep), GFP_KERNEL);

	if (!pep)
		return NULL;
	mutex_init(&pep->lock);
	INIT_WORK(&pep->unbind_work, unbind_work);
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
