// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A listener is one rdma_cm id. Each connection request brings an id of its own, which the
 * core holds until the consumer accepts or rejects it. After an address change or a device
 * removal, it is the core that stops the listener and listens again.
 */
#include "endpoint.h"
#include "peer_check.h"
#include "quirks/quirks.h"

/* Only for requests not yet delivered to us; the core enforces the consumer's backlog. */
#define CM_BACKLOG 256

struct kverbs_pep {
	struct kfi_pep base;
	struct rdma_cm_id *id;
};

static struct kverbs_pep *to_kverbs_pep(struct kfi_pep *pep)
{
	return container_of(pep, struct kverbs_pep, base);
}

static int kverbs_connect_request(struct kverbs_pep *pep, struct rdma_cm_id *id,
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

static int kverbs_listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct kverbs_pep *pep = id->context;
	int ret;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		/* The new id may outlast the listener that it was copied from. */
		id->context = NULL;
		id->event_handler = kverbs_cm_event;
		/* On an error rdma_cm refuses the request, and frees that id. */
		ret = kverbs_check_peer_address(&id->route);
		if (ret)
			return ret;
		return kverbs_connect_request(pep, id, &event->param.conn);
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		kfi_pep_lost(&pep->base, ENODEV, kverbs_cm_prov_errno(event));
		return 0;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		kfi_pep_lost(&pep->base, EADDRNOTAVAIL, kverbs_cm_prov_errno(event));
		return 0;
	default:
		return 0;
	}
}

static int kverbs_listen(struct kfi_pep *base)
{
	struct kverbs_pep *pep = to_kverbs_pep(base);
	struct sockaddr_storage local = pep->base.local;
	struct rdma_cm_id *id;
	int ret;

	id = kverbs_try_ptr(rdma_create_id(pep->base.net, kverbs_listener_event, pep, RDMA_PS_TCP,
					   IB_QPT_RC));
	if (IS_ERR(id))
		return PTR_ERR(id);
	if (pep->base.tos >= 0)
		rdma_set_service_type(id, pep->base.tos);
	ret = rdma_set_afonly(id, 1);
	if (!ret)
		ret = kverbs_try(rdma_bind_addr(id, (struct sockaddr *)&local));
	/* rdma_cm would take a loopback address for the wildcard. */
	if (ret == -ENODEV ||
	    (!ret && !id->device && !kfi_addr_is_any(&local)))
		ret = -EADDRNOTAVAIL;
	if (!ret)
		ret = kverbs_try(rdma_listen(id, CM_BACKLOG));
	if (ret) {
		rdma_destroy_id(id);
		return ret;
	}
	pep->id = id;
	pep->base.local = id->route.addr.src_addr;
	return 0;
}

static void kverbs_pep_stop(struct kfi_pep *pep)
{
	struct rdma_cm_id *id = to_kverbs_pep(pep)->id;

	/* On the wildcard address, the ids that listen on each device are rdma_cm's own. */
	if (id->device && kverbs_can_stop_listening_early(id->device))
		kverbs_siw_drain_listener(id);
	rdma_destroy_id(id);
}

const struct kfi_pep_ops kverbs_pep_ops = {
	.size = sizeof(struct kverbs_pep),
	.listen = kverbs_listen,
	.stop = kverbs_pep_stop,
	.reject = kverbs_reject,
};
