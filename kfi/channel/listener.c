// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Channel listeners. One work item validates each connection request and passes it to the
 * consumer, who may sleep; a request left unanswered is rejected. A request that offers a key
 * gets a challenge instead, and reaches the consumer only with its proof. The passive endpoint
 * is persistent: after an address change or a device removal, the core (ep/listener.c)
 * listens again by itself.
 */
#define pr_fmt(fmt) "kfi: " fmt

#include <linux/sched/mm.h>
#include <linux/slab.h>
#include "channel/channel.h"
#include "ep/listener.h"
#include "lib/address.h"

struct kfi_channel_listener {
	struct kfid_fabric *fabric;
	struct sockaddr_storage addr;
	struct kfid_pep *pep;
	struct kfid_eq *eq;
	kfi_channel_request_fn request;
	void *context;
	struct work_struct work;
	bool serving;
	struct kfi_verifier verifier;
};

struct kfi_channel_connreq {
	struct kfi_channel_request pub;
	struct kfid_pep *pep;
	struct kfi_wire_hello hello;
	struct sockaddr_storage local;
	struct sockaddr_storage peer;
	/* If the peer has proved a key. An accepted channel gets a copy. */
	struct kfi_auth *auth;
	bool answered;
	int reason;
};

int kfi_channel_reject(struct kfi_channel_request *pub, int reason,
		       const void *data, size_t len)
{
	struct kfi_channel_connreq *req = container_of(pub, struct kfi_channel_connreq, pub);
	struct kfi_wire_hello hello;

	if (req->answered || len > KFI_CHANNEL_DATA_MAX || (len && !data))
		return -EINVAL;
	req->answered = true;
	req->reason = reason;
	len = kfi_hello_rejection(&hello, reason, data, len);
	/* This fails only if the request is gone, which is as good. */
	kfi_reject(req->pep, pub->info->handle, &hello, len);
	return 0;
}
EXPORT_SYMBOL(kfi_channel_reject);

int kfi_channel_check_key(const struct kfi_channel_request *pub, struct key *keyring, bool tls)
{
	const struct kfi_auth *auth = container_of(pub, struct kfi_channel_connreq, pub)->auth;
	struct key *key;

	if (!auth)
		return -ENOKEY;
	key = kfi_key_by_fingerprint(keyring, kfi_key_fingerprint(auth->key), KFI_MAC_SIZE);
	if (!key)
		return -EKEYREJECTED;
	key_put(key);
	return tls && !pub->tls ? -EPROTOTYPE : 0;
}
EXPORT_SYMBOL(kfi_channel_check_key);

static int kfi_channel_send_acceptance(struct kfi_channel *chan)
{
	struct kfi_auth *auth = chan->auth;
	struct kfi_wire_hello hello;
	size_t len = kfi_hello_offer(chan, &hello);
	int ret;

	if (!auth)
		return kfi_accept(&chan->ep->base.pub, &hello, len);
	ret = kfi_auth_sign_acceptance(auth, &hello);
	if (!ret)
		ret = kfi_auth_set_psk(auth, &chan->ep->base);
	if (ret)
		return ret;
	return kfi_accept(&chan->ep->base.pub, &auth->transcript.acceptance,
			  sizeof(auth->transcript.acceptance));
}

static int kfi_channel_copy_auth(struct kfi_channel *chan, const struct kfi_channel_connreq *req)
{
	chan->attr.tls = req->pub.tls;
	if (!req->auth)
		return 0;
	chan->auth = kmemdup(req->auth, sizeof(*req->auth), GFP_KERNEL);
	if (!chan->auth)
		return -ENOMEM;
	key_get(chan->auth->key);
	return 0;
}

static int __kfi_channel_accept(struct kfi_channel_connreq *req, struct kfid_domain *domain,
				const struct kfi_channel_attr *attr,
				struct kfi_channel **chanp)
{
	struct kfi_channel *chan = kfi_channel_alloc(domain, attr);
	int ret;

	if (IS_ERR(chan))
		return PTR_ERR(chan);
	*chanp = chan;
	chan->state = KFI_CHANNEL_ACCEPTED;
	chan->peer = req->hello;
	kfi_hello_agree(chan);
	ret = kfi_channel_copy_auth(chan, req);
	if (!ret)
		ret = kfi_channel_prepare(chan, req->pub.info);
	if (!ret)
		ret = kfi_channel_send_acceptance(chan);
	if (!ret)
		return 0;
	/* Reject first: closing the endpoint would do so without a reason. */
	kfi_channel_reject(&req->pub, ret, NULL, 0);
	return kfi_channel_abandon(chan, ret, chanp);
}

int kfi_channel_accept(struct kfi_channel_request *pub,
		       struct kfid_domain *domain,
		       const struct kfi_channel_attr *attr,
		       struct kfi_channel **chan)
{
	struct kfi_channel_connreq *req = container_of(pub, struct kfi_channel_connreq, pub);
	unsigned int noio;
	int ret = -EINVAL;

	if (req->answered)
		return ret;
	noio = memalloc_noio_save();
	if (domain && attr && chan)
		ret = __kfi_channel_accept(req, domain, attr, chan);
	if (ret)
		kfi_channel_reject(pub, ret, NULL, 0);
	memalloc_noio_restore(noio);
	req->answered = true;
	return ret;
}
EXPORT_SYMBOL(kfi_channel_accept);

/* Counters belong to a NIC, but only a domain leads to them. */
static void kfi_count_refusal(struct kfi_channel_listener *listener, const struct kfi_info *info,
			      enum kfi_fault fault)
{
	unsigned int noio = memalloc_noio_save();
	struct kfi_counters __percpu *counters;
	struct kfid_domain *domain;

	if (!kfi_domain(listener->fabric, info, &domain, NULL)) {
		counters = kfi_domain_priv(to_kfi_domain(domain))->counters;
		this_cpu_inc(counters->faults[fault]);
		kfi_close(&domain->fid);
	}
	memalloc_noio_restore(noio);
}

static int kfi_request_challenge(struct kfi_verifier *verifier, struct kfi_channel_connreq *req)
{
	const struct kfi_wire_challenge *challenge;

	challenge = kfi_verifier_challenge(verifier, &req->hello, &req->local, &req->peer);
	if (IS_ERR(challenge))
		return PTR_ERR(challenge);
	req->answered = true;
	kfi_reject(req->pep, req->pub.info->handle, challenge, sizeof(*challenge));
	return 0;
}

/* The consumer sees the hello that the proof vouches for. */
static int kfi_request_verify(struct kfi_verifier *verifier, struct kfi_channel_connreq *req,
			      const struct kfi_wire_proof *proof)
{
	struct kfi_auth *auth = kfi_verifier_verify(verifier, proof, &req->local, &req->peer);

	if (IS_ERR(auth))
		return PTR_ERR(auth);
	req->auth = auth;
	req->hello = auth->transcript.request;
	req->pub.key = auth->key->description;
	req->pub.tls = kfi_auth_uses_tls(auth);
	return 0;
}

/* Returns the reason to reject @req with, or 0: it is the consumer's, unless it is answered. */
static int kfi_request_screen(struct kfi_channel_listener *listener,
			      struct kfi_channel_connreq *req, const void *data, size_t len)
{
	struct kfi_verifier *verifier = &listener->verifier;
	int ret;

	if (kfi_hello_is(KFI_WIRE_PROOF, data, len))
		return kfi_request_verify(verifier, req, data);
	ret = kfi_hello_parse(&req->hello, data, len);
	if (ret) {
		pr_debug_ratelimited("refused a channel to %pISpc: %pe\n",
				     &req->peer, ERR_PTR(ret));
		kfi_count_refusal(listener, req->pub.info, KFI_FAULT_PROTOCOL);
		return ret;
	}
	if (le32_to_cpu(req->hello.features) & KFI_WIRE_AUTH)
		return kfi_request_challenge(verifier, req);
	return verifier->policy.optional ? 0 : -ENOKEY;
}

static void kfi_channel_handle_connreq(struct kfi_channel_listener *listener,
				       const struct kfi_eq_cm_entry *entry, size_t len)
{
	struct kfi_info *info = entry->info;
	struct kfi_channel_connreq req = { .pub.info = info, .pep = listener->pep };
	int ret;

	memcpy(&req.local, info->src_addr, min(info->src_addrlen, sizeof(req.local)));
	memcpy(&req.peer, info->dest_addr, min(info->dest_addrlen, sizeof(req.peer)));
	ret = kfi_request_screen(listener, &req, entry->data, len);
	req.pub.peer = &req.peer;
	req.pub.reserved_port = kfi_addr_has_reserved_port(&req.peer);
	req.pub.data = req.hello.data;
	req.pub.data_len = req.hello.data_len;
	if (!ret && !req.answered)
		listener->request(&req.pub, listener->context);
	/* Before the rejection, so that whoever sees that finds it counted. */
	if (kfi_auth_strerror(req.reason ?: ret)) {
		kfi_auth_log(&req.peer, req.reason ?: ret);
		kfi_count_refusal(listener, info, KFI_FAULT_AUTH);
	}
	if (!req.answered)
		kfi_channel_reject(&req.pub, ret, NULL, 0);
	kfi_auth_free(req.auth);
	kfi_freeinfo(info);
}

static int kfi_channel_open_pep(struct kfi_channel_listener *listener, const struct kfi_info *info)
{
	size_t len = sizeof(listener->addr);
	int ret;

	ret = kfi_passive_ep(listener->fabric, info, &listener->pep, listener);
	if (ret)
		return ret;
	fid_to_pep(&listener->pep->fid)->persistent = true;
	ret = kfi_pep_bind(listener->pep, &listener->eq->fid, 0);
	if (!ret)
		ret = kfi_listen(listener->pep);
	if (!ret)
		ret = kfi_getname(&listener->pep->fid, &listener->addr, &len);
	return ret;
}

static void kfi_channel_listener_work(struct work_struct *work)
{
	struct kfi_channel_listener *listener =
		container_of(work, struct kfi_channel_listener, work);
	u8 space[KFI_HELLO_EVENT_SIZE] __aligned(8);
	struct kfi_eq_cm_entry *entry = (void *)space;
	ssize_t len;
	u32 type;

	/* Pairs with __kfi_channel_listen(). */
	while (smp_load_acquire(&listener->serving)) {
		/* A persistent listener has no events but requests. */
		len = kfi_eq_read(listener->eq, &type, entry, sizeof(space), 0);
		if (len < 0)
			break;
		kfi_channel_handle_connreq(listener, entry, len - sizeof(*entry));
		cond_resched();
	}
}

static void kfi_channel_listener_events(struct kfid_eq *eq, void *context)
{
	struct kfi_channel_listener *listener = context;

	queue_work(kfi_accept_wq, &listener->work);
}

static int __kfi_channel_listen(struct kfid_fabric *fabric, const struct kfi_info *info,
				const struct kfi_listener_auth *auth,
				kfi_channel_request_fn request, void *context,
				struct kfi_channel_listener **listenerp)
{
	struct kfi_channel_listener *listener;
	int ret;

	if (!fabric || !info || !request || !listenerp)
		return -EINVAL;
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return -ENOMEM;
	listener->request = request;
	listener->context = context;
	listener->fabric = fabric;
	INIT_WORK(&listener->work, kfi_channel_listener_work);

	ret = kfi_verifier_init(&listener->verifier, fabric, auth);
	if (!ret)
		ret = kfi_eq_open(fabric, NULL, &listener->eq, kfi_channel_listener_events,
				  listener);
	if (!ret)
		ret = kfi_channel_open_pep(listener, info);
	if (ret) {
		kfi_channel_unlisten(listener);
		return ret;
	}
	/* Pairs with kfi_channel_listener_work(). */
	smp_store_release(&listener->serving, true);
	kfi_channel_listener_events(listener->eq, listener);
	*listenerp = listener;
	return 0;
}

int kfi_channel_listen(struct kfid_fabric *fabric, const struct kfi_info *info,
		       kfi_channel_request_fn request, void *context,
		       struct kfi_channel_listener **listener)
{
	return __kfi_channel_listen(fabric, info, NULL, request, context, listener);
}
EXPORT_SYMBOL(kfi_channel_listen);

int kfi_channel_listen_auth(struct kfid_fabric *fabric, const struct kfi_info *info,
			    const struct kfi_listener_auth *auth,
			    kfi_channel_request_fn request, void *context,
			    struct kfi_channel_listener **listener)
{
	if (!auth)
		return -EINVAL;
	return __kfi_channel_listen(fabric, info, auth, request, context, listener);
}
EXPORT_SYMBOL(kfi_channel_listen_auth);

int kfi_channel_listener_addr(struct kfi_channel_listener *listener,
			      struct sockaddr_storage *addr)
{
	*addr = listener->addr;
	return 0;
}
EXPORT_SYMBOL(kfi_channel_listener_addr);

void kfi_channel_unlisten(struct kfi_channel_listener *listener)
{
	if (!listener)
		return;
	WRITE_ONCE(listener->serving, false);
	cancel_work_sync(&listener->work);
	if (listener->pep)
		kfi_close(&listener->pep->fid);
	if (listener->eq)
		kfi_close(&listener->eq->fid);
	/* The queue's handler may have queued it again, to do nothing. */
	cancel_work_sync(&listener->work);
	kfi_verifier_destroy(&listener->verifier);
	kfree(listener);
}
EXPORT_SYMBOL(kfi_channel_unlisten);
