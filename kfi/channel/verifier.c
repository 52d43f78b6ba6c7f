// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The listening side of authentication: challenges that await their proof. They are all that
 * a peer without a key can make a listener keep, and are bounded in number and in time.
 */
#include <linux/module.h>
#include <linux/slab.h>
#include <kfi_prov_param.h>
#include "channel/channel.h"

/* While the list is full, a host that has this part of it can displace only its own. */
#define HOST_SHARE 8

static unsigned int max_challenges = 1024;
kfi_ranged_param(max_challenges, max_challenges, 1, 16384, 0644);
MODULE_PARM_DESC(max_challenges, "Unanswered challenges that each listener keeps (1 to 16384)");

static unsigned int challenge_timeout_ms = 10000;
kfi_ranged_param(challenge_timeout_ms, challenge_timeout_ms, 100, 3600000, 0644);
MODULE_PARM_DESC(challenge_timeout_ms, "The time to answer a challenge (100 to 3600000)");

struct kfi_pending_auth {
	struct list_head link;
	u64 deadline;
	struct sockaddr_storage peer;
	struct kfi_wire_hello request;
	struct kfi_wire_challenge challenge;
};

bool kfi_fabric_has_tls(struct kfid_fabric *fabric)
{
	return to_kfi_fabric(fabric)->provider->tls;
}
EXPORT_SYMBOL(kfi_fabric_has_tls);

/* @verifier is zeroed, and @policy may be NULL. Destroy it whatever the result. */
int kfi_verifier_init(struct kfi_verifier *verifier, struct kfid_fabric *fabric,
		      const struct kfi_listener_auth *policy)
{
	INIT_LIST_HEAD(&verifier->pending);
	verifier->policy.optional = true;
	if (!policy)
		return 0;
	verifier->enabled = true;
	verifier->policy = *policy;
	verifier->has_tls = kfi_fabric_has_tls(fabric);
	key_get(policy->keyring);
	return policy->tls && !verifier->has_tls ? -ENOPROTOOPT : 0;
}

static void kfi_pending_free(struct kfi_verifier *verifier, struct kfi_pending_auth *pending)
{
	list_del(&pending->link);
	verifier->pending_count--;
	kfree(pending);
}

static struct kfi_pending_auth *kfi_pending_oldest(struct kfi_verifier *verifier)
{
	return list_first_entry(&verifier->pending, struct kfi_pending_auth, link);
}

void kfi_verifier_destroy(struct kfi_verifier *verifier)
{
	while (verifier->pending_count)
		kfi_pending_free(verifier, kfi_pending_oldest(verifier));
	key_put(verifier->policy.keyring);
}

static void kfi_verifier_expire(struct kfi_verifier *verifier)
{
	struct kfi_pending_auth *pending, *next;

	list_for_each_entry_safe(pending, next, &verifier->pending, link)
		if (time_is_before_jiffies64(pending->deadline))
			kfi_pending_free(verifier, pending);
}

/* An honest peer answers at once, so the oldest challenge is the one to give up. */
static void kfi_verifier_evict(struct kfi_verifier *verifier, const struct sockaddr_storage *peer)
{
	struct kfi_pending_auth *pending, *own = NULL;
	unsigned int count = 0;

	list_for_each_entry(pending, &verifier->pending, link)
		if (kfi_addr_same_host(&pending->peer, peer) && !count++)
			own = pending;
	if (count <= verifier->pending_count / HOST_SHARE)
		own = kfi_pending_oldest(verifier);
	kfi_pending_free(verifier, own);
}

static int kfi_verifier_check_request(const struct kfi_verifier *verifier,
				      const struct kfi_wire_hello *request)
{
	bool tls = le32_to_cpu(request->features) & KFI_WIRE_TLS;

	if (!verifier->enabled)
		return -EKEYREJECTED;
	if (tls && !verifier->has_tls)
		return -ENOPKG;
	return verifier->policy.tls && !tls ? -EPROTOTYPE : 0;
}

/* Returns the challenge for a hello that offers a key, or an ERR_PTR() to reject it with. */
const struct kfi_wire_challenge *kfi_verifier_challenge(struct kfi_verifier *verifier,
							const struct kfi_wire_hello *request,
							const struct sockaddr_storage *local,
							const struct sockaddr_storage *peer)
{
	int ret = kfi_verifier_check_request(verifier, request);
	struct kfi_pending_auth *pending;

	if (ret)
		return ERR_PTR(ret);
	kfi_verifier_expire(verifier);
	while (verifier->pending_count >= READ_ONCE(max_challenges))
		kfi_verifier_evict(verifier, peer);
	pending = kmalloc(sizeof(*pending), GFP_NOIO);
	if (!pending)
		return ERR_PTR(-ENOMEM);
	pending->deadline = get_jiffies_64() + msecs_to_jiffies(READ_ONCE(challenge_timeout_ms));
	pending->peer = *peer;
	pending->request = *request;
	kfi_challenge_init(&pending->challenge, local);
	list_add_tail(&pending->link, &verifier->pending);
	verifier->pending_count++;
	return &pending->challenge;
}

static struct kfi_pending_auth *kfi_pending_find(struct kfi_verifier *verifier,
						 const struct kfi_wire_proof *proof,
						 const struct sockaddr_storage *local,
						 const struct sockaddr_storage *peer)
{
	struct kfi_pending_auth *pending;

	kfi_verifier_expire(verifier);
	list_for_each_entry(pending, &verifier->pending, link)
		if (!memcmp(pending->challenge.ticket, proof->ticket, sizeof(proof->ticket)) &&
		    kfi_addr_same_host(&pending->peer, peer) &&
		    kfi_challenge_names(&pending->challenge, local))
			return pending;
	return NULL;
}

/* Returns the exchange that @proof completes, or an ERR_PTR(). A challenge serves once. */
struct kfi_auth *kfi_verifier_verify(struct kfi_verifier *verifier,
				     const struct kfi_wire_proof *proof,
				     const struct sockaddr_storage *local,
				     const struct sockaddr_storage *peer)
{
	struct kfi_pending_auth *pending = kfi_pending_find(verifier, proof, local, peer);
	struct kfi_auth *auth;
	int ret;

	if (!pending)
		return ERR_PTR(-EKEYEXPIRED);
	auth = kzalloc(sizeof(*auth), GFP_NOIO);
	if (!auth)
		return ERR_PTR(-ENOMEM);
	auth->transcript.request = pending->request;
	auth->transcript.challenge = pending->challenge;
	auth->transcript.proof = *proof;
	kfi_pending_free(verifier, pending);

	auth->key = kfi_key_by_fingerprint(verifier->policy.keyring, proof->key_id,
					   sizeof(proof->key_id));
	ret = auth->key ? kfi_auth_check_proof(auth) : -EKEYREJECTED;
	if (!ret)
		return auth;
	kfi_auth_free(auth);
	return ERR_PTR(ret);
}
