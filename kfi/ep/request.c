// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Connection requests, from their arrival to their one answer.
 *
 * An accept, a reject, the close of the endpoint or of the listener, and the
 * removal of the device may all try to answer. Whoever takes the request off
 * the list does; a consumer's handle is looked up there, never followed.
 */
#include <linux/slab.h>
#include "device/allowed.h"
#include "ep/request.h"
#include "queue/eq.h"

/* Answered requests kept, so that a late handle does not name a new one. */
#define ANSWERED_KEPT 64

struct kfi_connreq {
	struct kfid fid;
	struct list_head link;
	/* NULL once the listener has closed, leaving the request to @ep. */
	struct kfi_pep_priv *pep;
	struct kfi_ep_priv *ep;
	struct kfi_device *device;
	void *request;
	struct sockaddr_storage local;
	struct sockaddr_storage peer;
};

/* What is left to do for a request that was taken off the list. */
struct answer {
	struct kfi_device *device;
	void *request;
};

/* Guards the list, each request, kfi_ep_priv.request and a listener's counts. */
static DEFINE_SPINLOCK(requests_lock);
static LIST_HEAD(requests);

static struct kfi_connreq *find_request(const struct kfid *handle)
{
	struct kfi_connreq *req;

	lockdep_assert_held(&requests_lock);
	list_for_each_entry(req, &requests, link)
		if (&req->fid == handle)
			return req;
	return NULL;
}

static struct answer take_request(struct kfi_connreq *req)
{
	struct answer answer = {};
	struct kfi_pep_priv *pep;

	lockdep_assert_held(&requests_lock);
	if (!req)
		return answer;
	answer.device = req->device;
	answer.request = req->request;
	if (req->ep)
		req->ep->request = NULL;

	pep = req->pep;
	if (pep) {
		pep->waiting--;
		list_move_tail(&req->link, &pep->answered);
		if (pep->answered_count < ANSWERED_KEPT) {
			pep->answered_count++;
			return answer;
		}
		req = list_first_entry(&pep->answered, struct kfi_connreq, link);
	}
	list_del(&req->link);
	kfree(req);
	return answer;
}

static bool reject_request(struct answer answer, const void *data, size_t len)
{
	if (!answer.request)
		return false;
	answer.device->provider->ops->pep->reject(answer.request, data, len);
	kfi_device_put(answer.device);
	return true;
}

static struct kfi_info *request_info(struct kfi_pep_priv *pep, const struct kfi_request_attr *attr)
{
	struct kfi_domain *domain;
	struct kfi_attrs attrs;
	struct kfi_info *info;

	/* A wildcard listener also hears devices unlike the one it asked for. */
	if (kfi_match_hints(attr->device, pep->info, &attrs))
		kfi_match_hints(attr->device, NULL, &attrs);
	info = kfi_make_info(attr->device, &attrs, attr->local, attr->peer);
	if (!info)
		return NULL;

	info->fabric_attr->api_version = pep->fabric->pub.api_version;
	info->fabric_attr->fabric = &pep->fabric->pub;
	spin_lock(&kfi_open_lock);
	domain = kfi_find_domain(attr->device, pep->fabric->net,
				 &pep->fabric->pub, NULL);
	info->domain_attr->domain = domain ? &domain->pub : NULL;
	spin_unlock(&kfi_open_lock);
	return info;
}

static int admit_request(struct kfi_pep_priv *pep, struct kfi_connreq *req)
{
	int ret = 0;

	spin_lock(&requests_lock);
	if (READ_ONCE(req->device->gone)) {
		ret = -ENODEV;
	} else if (pep->waiting >= READ_ONCE(pep->backlog)) {
		ret = -EBUSY;
	} else {
		pep->waiting++;
		kfi_device_get(req->device);
		list_add_tail(&req->link, &requests);
	}
	spin_unlock(&requests_lock);
	return ret;
}

int kfi_pep_request(struct kfi_pep *base, const struct kfi_request_attr *attr)
{
	struct kfi_pep_priv *pep = kfi_pep_priv(base);
	struct kfi_event *event;
	struct kfi_connreq *req;
	int ret = -ENOMEM;

	if (!kfi_address_allowed(attr->local))
		return -EADDRNOTAVAIL;
	req = kzalloc(sizeof(*req), GFP_KERNEL);
	event = kfi_event_alloc(&pep->pub.fid, attr->len, GFP_KERNEL);
	if (event)
		event->info = request_info(pep, attr);
	if (!req || !event || !event->info)
		goto free;

	kfi_fid_init(&req->fid, KFI_CLASS_CONNREQ, NULL);
	req->pep = pep;
	req->device = attr->device;
	req->request = attr->request;
	req->local = *attr->local;
	req->peer = *attr->peer;
	event->form = KFI_EVENT_CM;
	event->type = KFI_CONNREQ;
	event->info->handle = &req->fid;
	kfi_event_set_data(event, attr->data, attr->len);

	ret = admit_request(pep, req);
	if (ret)
		goto free;
	kfi_eq_push(pep->eq, event);
	return 0;

free:
	kfi_event_free(event);
	kfree(req);
	return ret;
}
EXPORT_SYMBOL_GPL(kfi_pep_request);

/* Ties a request to the endpoint that is to accept it. */
int kfi_request_claim(struct kfi_ep_priv *ep, struct kfid *handle)
{
	struct kfi_connreq *req;
	int ret = 0;

	spin_lock(&requests_lock);
	req = find_request(handle);
	if (!req || req->ep) {
		ret = -EINVAL;
	} else if (req->device != ep->base.domain->device) {
		ret = -KFI_EDOMAIN;
	} else {
		req->ep = ep;
		ep->request = req;
		ep->base.passive = true;
		ep->base.local = req->local;
		ep->base.peer = req->peer;
	}
	spin_unlock(&requests_lock);
	return ret;
}

static struct answer take_from_endpoint(struct kfi_ep_priv *ep)
{
	struct answer answer;

	spin_lock(&requests_lock);
	answer = take_request(ep->request);
	spin_unlock(&requests_lock);
	return answer;
}

/* Returns the provider's handle to accept with, or NULL if none is left. */
void *kfi_request_take(struct kfi_ep_priv *ep)
{
	struct answer answer = take_from_endpoint(ep);

	if (answer.device)
		kfi_device_put(answer.device);
	return answer.request;
}

void kfi_request_abandon(struct kfi_ep_priv *ep)
{
	reject_request(take_from_endpoint(ep), NULL, 0);
}

int kfi_reject(struct kfid_pep *pep, kfid_t handle, const void *data,
	       size_t len)
{
	struct answer answer = {};
	struct kfi_connreq *req;
	int ret = -EINVAL;

	if (!pep || (len && !data))
		return -EINVAL;
	spin_lock(&requests_lock);
	req = find_request(handle);
	if (req && req->pep == fid_to_pep(&pep->fid))
		ret = len > req->device->limits.reject_data_size ? -EMSGSIZE : 0;
	if (!ret)
		answer = take_request(req);
	spin_unlock(&requests_lock);
	reject_request(answer, data, len);
	return ret;
}
EXPORT_SYMBOL(kfi_reject);

static struct answer take_next(struct kfi_pep_priv *pep, struct kfi_device *device)
{
	struct answer answer = {};
	struct kfi_connreq *req;

	spin_lock(&requests_lock);
	list_for_each_entry(req, &requests, link) {
		/* A request that has an endpoint can still be accepted. */
		if (pep && req->pep == pep && req->ep)
			req->pep = NULL;
		if (pep ? req->pep == pep : req->device == device) {
			answer = take_request(req);
			break;
		}
	}
	spin_unlock(&requests_lock);
	return answer;
}

/* Refuses the requests of a listener that closes, or of a device that goes. */
void kfi_refuse_requests(struct kfi_pep_priv *pep, struct kfi_device *device)
{
	while (reject_request(take_next(pep, device), NULL, 0))
		cond_resched();
}

/* For a listener that no waiting request refers to any more. */
void kfi_forget_requests(struct kfi_pep_priv *pep)
{
	struct kfi_connreq *req, *next;

	list_for_each_entry_safe(req, next, &pep->answered, link)
		kfree(req);
}
