// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Creating, failing and closing channels.
 *
 * A channel owns a connected endpoint, and takes its buffers, CQ and EQ from a pool. Every
 * error stops the endpoint. When that is flushed, kfi_channel_finish() returns the buffers
 * and makes the ended callback. Nothing reconnects: the consumer closes the channel and
 * opens another.
 */
#define pr_fmt(fmt) "kfi: " fmt

#include <linux/slab.h>
#include "channel/channel.h"
#include "channel/trace.h"
#include "ep/connection.h"

static int kfi_channel_attach_pool(struct kfi_channel *chan, struct kfi_domain *domain,
				   bool elastic)
{
	const struct kfi_channel_attr *attr = &chan->attr;
	struct kfi_pool_attr own = {
		.msg_size = attr->msg_size,
		.max_buffers = attr->window + KFI_CREDIT_CONTROL_BUFFERS + attr->send_buffers,
		.flags = attr->flags,
		.cpu = attr->cpu,
	};

	chan->pool = attr->pool;
	chan->tx.min_buffers = elastic ? 1 : attr->send_buffers;
	if (attr->pool)
		return kfi_pool_hold(attr->pool);
	own.min_buffers = kfi_min_buffers(chan);
	return kfi_pool_create(domain, &own, false, attr->budget, &chan->pool);
}

/* From here on, kfi_channel_abandon() undoes whatever was done. */
struct kfi_channel *kfi_channel_alloc(struct kfid_domain *domain,
				      const struct kfi_channel_attr *attr)
{
	struct kfi_channel *chan = kzalloc(sizeof(*chan), GFP_KERNEL);
	int ret;

	if (!chan)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&chan->member_link);
	INIT_LIST_HEAD(&chan->active_link);
	INIT_LIST_HEAD(&chan->tx.ops);
	INIT_LIST_HEAD(&chan->tx.free);
	INIT_LIST_HEAD(&chan->tx.filling);
	INIT_LIST_HEAD(&chan->tx.sending);
	INIT_LIST_HEAD(&chan->rx.ready);
	INIT_LIST_HEAD(&chan->rx.grow_link);
	INIT_LIST_HEAD(&chan->control.pings);
	INIT_DELAYED_WORK(&chan->tx.back_off, kfi_back_off_work);
	INIT_DELAYED_WORK(&chan->control.keepalive, kfi_keepalive_work);
	chan->control.yield_header.type = KFI_WIRE_YIELD;

	ret = kfi_channel_init_attr(to_kfi_domain(domain), attr, &chan->attr);
	if (!ret)
		ret = kfi_channel_attach_pool(chan, to_kfi_domain(domain),
					      attr->pool || attr->min_window);
	if (ret) {
		kfree(chan);
		return ERR_PTR(ret);
	}
	return chan;
}

/* Gets @chan its buffers and its endpoint, and posts the first receives. */
int kfi_channel_prepare(struct kfi_channel *chan, const struct kfi_info *info)
{
	int ret = kfi_window_open(chan);

	if (ret)
		return ret;
	ret = kfi_channel_open_ep(chan, info);
	if (ret)
		return ret;
	spin_lock_irq(&chan->pool->lock);
	ret = kfi_rx_post(chan);
	spin_unlock_irq(&chan->pool->lock);
	return ret;
}

/* Stops the endpoint, and records the first cause, which may be the provider's. */
void kfi_channel_fail(struct kfi_channel *chan, int cause)
{
	lockdep_assert_held(&chan->pool->lock);
	if (chan->ep) {
		kfi_ep_fail(&chan->ep->base, &(struct kfi_failure){ .err = -cause });
		cause = READ_ONCE(chan->ep->cause);
	}
	if (!chan->cause)
		WRITE_ONCE(chan->cause, cause);
}

/* Disconnects a faulty peer, and counts the fault even if the peer has disconnected since. */
void __kfi_channel_cut_off(struct kfi_channel *chan, int cause, const char *why)
{
	enum kfi_fault fault = cause == -EOVERFLOW ? KFI_FAULT_CREDITS :
			       cause == -ETIMEDOUT ? KFI_FAULT_KEEPALIVE :
						     KFI_FAULT_PROTOCOL;

	if (chan->cause)
		return;
	WRITE_ONCE(chan->cause, cause);
	kfi_channel_fail(chan, cause);
	this_cpu_inc(chan->ep->counters->faults[fault]);
	trace_kfi_cut_off(chan, why);
	pr_debug_ratelimited("channel %u: cut off %pISpc: %s\n", chan->ep->id,
			     &chan->ep->base.peer, why);
}

void kfi_channel_shutdown(struct kfi_channel *chan)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&chan->pool->lock, irq_flags);
	kfi_channel_fail(chan, -ESHUTDOWN);
	spin_unlock_irqrestore(&chan->pool->lock, irq_flags);
}
EXPORT_SYMBOL(kfi_channel_shutdown);

void kfi_channel_cut_off(struct kfi_channel *chan, const char *why)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&chan->pool->lock, irq_flags);
	__kfi_channel_cut_off(chan, -EPROTO, why);
	spin_unlock_irqrestore(&chan->pool->lock, irq_flags);
}
EXPORT_SYMBOL(kfi_channel_cut_off);

/* Returns false if the channel had ended before. */
static bool kfi_channel_stop(struct kfi_channel *chan, bool no_callback)
{
	struct kfi_ep_priv *ep = chan->ep;
	bool first;

	kfi_channel_shutdown(chan);
	if (ep)
		kfi_ep_wait_stopped(ep);
	local_bh_disable();
	first = kfi_channel_finish(chan, no_callback);
	local_bh_enable();
	return first;
}

static void kfi_channel_destroy(struct kfi_channel *chan)
{
	struct kfi_pool *pool = chan->pool;

	kfi_prover_free(chan);
	cancel_delayed_work_sync(&chan->control.keepalive);
	cancel_delayed_work_sync(&chan->tx.back_off);
	spin_lock_irq(&pool->lock);
	wait_event_lock_irq(pool->waiters, !chan->rx.kept, pool->lock);
	kfi_buffers_give(pool, &chan->tx.filling);
	spin_unlock_irq(&pool->lock);
	if (chan->ep)
		WARN_ON_ONCE(kfi_close(&chan->ep->base.pub.fid));
	kfi_pool_put(pool);
	kfi_auth_free(chan->auth);
	kfree(chan);
}

void kfi_channel_close(struct kfi_channel *chan)
{
	if (!chan)
		return;
	kfi_channel_stop(chan, false);
	kfi_channel_destroy(chan);
}
EXPORT_SYMBOL(kfi_channel_close);

/*
 * Frees a channel whose setup failed with @err, and returns @err. If a device removal has
 * made the ended callback meanwhile, returns 0 and leaves the consumer to close it.
 */
int kfi_channel_abandon(struct kfi_channel *chan, int err,
			struct kfi_channel **chanp)
{
	if (!kfi_channel_stop(chan, true))
		return 0;
	*chanp = NULL;
	kfi_channel_destroy(chan);
	return err;
}

static int kfi_channel_find_key(struct kfi_channel *chan)
{
	const struct kfi_channel_attr *attr = &chan->attr;

	if (!attr->key)
		return attr->tls ? -EINVAL : 0;
	if (attr->tls && !chan->pool->domain->device->provider->tls)
		return -ENOPROTOOPT;
	chan->auth = kzalloc(sizeof(*chan->auth), GFP_KERNEL);
	if (!chan->auth)
		return -ENOMEM;
	chan->auth->key = kfi_key_by_name(attr->keyring, attr->key);
	return chan->auth->key ? 0 : -ENOKEY;
}

static int kfi_channel_send_request(struct kfi_channel *chan)
{
	struct kfi_wire_hello hello;
	size_t len = kfi_hello_offer(chan, &hello);

	if (chan->auth)
		return kfi_prover_start(chan, &hello);
	return kfi_connect(&chan->ep->base.pub, NULL, &hello, len);
}

static int __kfi_channel_connect(struct kfid_domain *domain,
				 const struct kfi_info *info,
				 const struct kfi_channel_attr *attr,
				 struct kfi_channel **chanp)
{
	struct kfi_channel *chan = kfi_channel_alloc(domain, attr);
	int ret;

	if (IS_ERR(chan))
		return PTR_ERR(chan);
	*chanp = chan;
	ret = kfi_channel_find_key(chan);
	if (!ret)
		ret = kfi_channel_prepare(chan, info);
	if (!ret)
		ret = kfi_channel_send_request(chan);
	return ret ? kfi_channel_abandon(chan, ret, chanp) : 0;
}

int kfi_channel_connect(struct kfid_domain *domain, const struct kfi_info *info,
			const struct kfi_channel_attr *attr,
			struct kfi_channel **chan)
{
	unsigned int noio;
	int ret;

	if (!domain || !info || !attr || !chan)
		return -EINVAL;
	noio = memalloc_noio_save();
	ret = __kfi_channel_connect(domain, info, attr, chan);
	memalloc_noio_restore(noio);
	return ret;
}
EXPORT_SYMBOL(kfi_channel_connect);

int kfi_channel_wait_connected(struct kfi_channel *chan)
{
	struct kfi_pool *pool = chan->pool;
	int ret;

	spin_lock_irq(&pool->lock);
	wait_event_lock_irq(pool->waiters,
			    chan->was_open || chan->state == KFI_CHANNEL_ENDED,
			    pool->lock);
	ret = chan->was_open ? 0 : chan->cause;
	spin_unlock_irq(&pool->lock);
	return ret;
}
EXPORT_SYMBOL(kfi_channel_wait_connected);

const void *kfi_channel_peer_data(struct kfi_channel *chan, size_t *len)
{
	*len = chan->peer.data_len;
	return chan->peer.data;
}
EXPORT_SYMBOL(kfi_channel_peer_data);

int kfi_channel_cause(struct kfi_channel *chan)
{
	int cause = READ_ONCE(chan->cause);

	/* The reason of a rejection comes only with its event. */
	if (cause || READ_ONCE(chan->state) == KFI_CHANNEL_CONNECTING)
		return cause;
	return READ_ONCE(chan->ep->cause);
}
EXPORT_SYMBOL(kfi_channel_cause);

struct kfid_ep *kfi_channel_ep(struct kfi_channel *chan)
{
	return &chan->ep->base.pub;
}
EXPORT_SYMBOL(kfi_channel_ep);

void kfi_channel_query(struct kfi_channel *chan,
		       struct kfi_channel_status *status)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&chan->pool->lock, irq_flags);
	*status = (struct kfi_channel_status){
		.msg_size = chan->attr.msg_size,
		.read_depth = chan->attr.read_depth,
		.send_window = chan->credit.send.grant,
		.send_credits = kfi_channel_credits(chan),
		.window = chan->rx.window,
		.peer_credits = kfi_credit_left(&chan->credit.recv),
		.kept = chan->rx.kept,
		.control_sent = chan->control.sent,
		.key = chan->auth ? chan->auth->key->description : NULL,
		.encrypted = chan->attr.tls,
	};
	spin_unlock_irqrestore(&chan->pool->lock, irq_flags);
}
EXPORT_SYMBOL(kfi_channel_query);
