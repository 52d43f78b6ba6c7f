// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The connecting side of authentication.
 *
 * An endpoint makes one attempt to connect, so a probe endpoint fetches the challenge. The
 * channel's own endpoint is in the connecting state all the while. Its timeout thus spans
 * both attempts, and whatever fails is reported through it, as for any other channel.
 */
#include <linux/slab.h>
#include "channel/channel.h"
#include "ep/connection.h"

struct kfi_prover {
	struct kfi_channel *chan;
	struct work_struct work;
	struct mutex mutex;		/* guards the rest */
	struct kfid_eq *eq;
	struct kfid_ep *probe;
};

static void kfi_prover_close_probe(struct kfi_prover *prover)
{
	lockdep_assert_held(&prover->mutex);
	if (prover->probe)
		kfi_close(&prover->probe->fid);
	if (prover->eq)
		kfi_close(&prover->eq->fid);
	prover->probe = NULL;
	prover->eq = NULL;
}

/*
 * Whoever was connected to could pass the exchange on to a listener elsewhere, or to this
 * machine's own, and so have the channel talk to the wrong holder of the key. TLS does not
 * prevent that.
 */
static bool kfi_challenge_is_from_peer(const struct kfi_channel *chan)
{
	const struct kfi_wire_challenge *challenge = &chan->auth->transcript.challenge;

	return kfi_challenge_names(challenge, &chan->ep->base.peer) ||
	       (chan->attr.forwarded && !kfi_challenge_is_ours(challenge));
}

static int kfi_prover_answer(struct kfi_channel *chan, const void *challenge)
{
	struct kfi_transcript *transcript = &chan->auth->transcript;
	int ret;

	memcpy(&transcript->challenge, challenge, sizeof(transcript->challenge));
	if (!kfi_challenge_is_from_peer(chan))
		return -EREMCHG;
	ret = kfi_auth_make_proof(chan->auth);
	if (!ret)
		ret = kfi_auth_set_psk(chan->auth, &chan->ep->base);
	if (!ret)
		ret = kfi_ep_finish_connect(chan->ep, &transcript->proof,
					    sizeof(transcript->proof));
	return ret;
}

/* Only a listener that ignored the feature bit has let its consumer judge the probe. */
static bool kfi_consumer_refused(const struct kfi_eq_err_entry *error)
{
	struct kfi_wire_hello hello;
	int reason = kfi_hello_reason(&hello, error->err_data, error->err_data_size);

	return reason == -EACCES || reason == -ENOENT;
}

static void kfi_prover_fail(struct kfi_channel *chan, int err)
{
	kfi_ep_fail(&chan->ep->base, &(struct kfi_failure){ .err = -err });
}

static void kfi_prover_handle_error(struct kfi_channel *chan, const struct kfi_eq_err_entry *error)
{
	int ret;

	if (kfi_hello_is(KFI_WIRE_CHALLENGE, error->err_data, error->err_data_size)) {
		ret = kfi_prover_answer(chan, error->err_data);
		if (ret)
			kfi_prover_fail(chan, ret);
	} else if (kfi_consumer_refused(error)) {
		kfi_prover_fail(chan, -EBADR);
	} else {
		kfi_ep_fail(&chan->ep->base, &(struct kfi_failure){
			.err = error->err,
			.prov_errno = error->prov_errno,
			.data = error->err_data,
			.len = error->err_data_size,
		});
	}
}

/* The probe's first event is the end of its attempt. Returns whether that has come. */
static bool kfi_prover_poll(struct kfi_prover *prover)
{
	struct kfi_eq_err_entry error;
	struct kfi_eq_cm_entry entry;
	ssize_t ret;
	u32 type;

	ret = kfi_eq_read(prover->eq, &type, &entry, sizeof(entry), 0);
	if (ret == -EAGAIN)
		return false;
	if (ret == -KFI_EAVAIL && kfi_eq_readerr(prover->eq, &error, 0) > 0)
		kfi_prover_handle_error(prover->chan, &error);
	else
		kfi_prover_fail(prover->chan, -EBADR);
	return true;
}

static void kfi_prover_work(struct work_struct *work)
{
	struct kfi_prover *prover = container_of(work, struct kfi_prover, work);
	unsigned int noio = kfi_lock_noio(&prover->mutex);

	if (prover->probe && kfi_prover_poll(prover))
		kfi_prover_close_probe(prover);
	kfi_unlock_noio(&prover->mutex, noio);
}

static void kfi_prover_events(struct kfid_eq *eq, void *context)
{
	struct kfi_prover *prover = context;

	queue_work(kfi_flow_wq, &prover->work);
}

/* The least endpoint that the device makes, on the channel's path. Nothing is posted on it. */
static int kfi_prover_open_probe(struct kfi_prover *prover)
{
	struct kfi_ep *own = &prover->chan->ep->base;
	struct kfi_pool *pool = prover->chan->pool;
	struct sockaddr_storage local = own->local;
	struct kfi_tx_attr tx = {
		.size = 1,
		.iov_limit = 1,
		.tclass = own->tos < 0 ? 0 : kfi_tc_tos_set(own->tos),
	};
	struct kfi_rx_attr rx = { .size = 1, .iov_limit = 1 };
	const struct kfi_info info = {
		.caps = KFI_MSG,
		.src_addr = &local,
		.src_addrlen = sizeof(local),
		.tx_attr = &tx,
		.rx_attr = &rx,
	};
	struct kfi_ep_priv *probe;
	int ret;

	kfi_addr_set_port(&local, 0);
	ret = kfi_eq_open(&kfi_domain_priv(pool->domain)->fabric->pub, NULL, &prover->eq,
			  kfi_prover_events, prover);
	if (!ret)
		ret = kfi_endpoint(&pool->domain->pub, &info, &prover->probe, NULL);
	if (ret)
		return ret;
	probe = to_kfi_ep(prover->probe);
	probe->expects_rejection = true;
	probe->base.options.connect_timeout = own->options.connect_timeout;
	probe->base.options.internal_mrs = 0;
	ret = kfi_ep_bind(prover->probe, &prover->eq->fid, 0);
	if (ret)
		return ret;
	return kfi_ep_bind(prover->probe, &pool->cq->fid, KFI_TRANSMIT | KFI_RECV);
}

/* As kfi_connect() with @hello, for a channel that has a key. */
int kfi_prover_start(struct kfi_channel *chan, const struct kfi_wire_hello *hello)
{
	struct kfi_prover *prover = kzalloc(sizeof(*prover), GFP_KERNEL);
	int ret;

	if (!prover)
		return -ENOMEM;
	prover->chan = chan;
	INIT_WORK(&prover->work, kfi_prover_work);
	mutex_init(&prover->mutex);
	chan->prover = prover;
	chan->auth->transcript.request = *hello;
	ret = kfi_ep_begin_connect(chan->ep);
	if (ret)
		return ret;

	mutex_lock(&prover->mutex);
	ret = kfi_prover_open_probe(prover);
	if (!ret)
		ret = kfi_connect(prover->probe, &chan->ep->base.peer, hello,
				  KFI_WIRE_HELLO_MIN + hello->data_len);
	mutex_unlock(&prover->mutex);
	if (ret)
		kfi_ep_abort_connect(chan->ep, ret);
	return ret;
}

void kfi_prover_free(struct kfi_channel *chan)
{
	struct kfi_prover *prover = chan->prover;
	unsigned int noio;

	if (!prover)
		return;
	noio = kfi_lock_noio(&prover->mutex);
	kfi_prover_close_probe(prover);
	kfi_unlock_noio(&prover->mutex, noio);
	cancel_work_sync(&prover->work);
	kfree(prover);
}
