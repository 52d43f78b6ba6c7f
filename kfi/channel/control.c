// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Headers, control messages and keep-alive.
 *
 * Credit updates ride on data messages where they can. Otherwise a no-op carries them,
 * which the peer must echo; keep-alive and pings use that echo too. One no-op or echo is
 * in the send queue at a time, in a slot of its own.
 */
#include "channel/channel.h"
#include "channel/trace.h"

/* The keep-alive time is counted in this many periods. */
#define KEEPALIVE_PERIODS 4

/* Posts the buffers that @header will grant, and fills it in. */
int kfi_header_make(struct kfi_channel *chan, struct kfi_wire_header *header,
		    enum kfi_wire_type type)
{
	struct kfi_credit *credit = &chan->credit;
	int ret = kfi_rx_post(chan);
	u32 restored, grant, ask = 0;

	if (unlikely(ret)) {
		if (kfi_channel_usable(chan))
			kfi_channel_fail(chan, ret);
		return ret;
	}
	if (type == KFI_WIRE_DATA) {
		kfi_credit_send(credit, NULL);
		if (!kfi_credit_left(&credit->send))
			ask = min(2 * credit->send.grant, KFI_CREDIT_GRANT_MAX);
	} else if (type == KFI_WIRE_NOOP) {
		kfi_credit_send_noop(credit, NULL);
	}
	grant = kfi_credit_update(credit, &restored);
	*header = (struct kfi_wire_header){
		.type = type,
		.flags = kfi_credit_send_echo(credit) ? KFI_WIRE_ECHOED : 0,
		.restored = cpu_to_le16(restored),
		.grant = cpu_to_le16(grant),
		.ask = cpu_to_le16(ask),
		.keep = cpu_to_le16(chan->control.keep),
	};
	return 0;
}

/* Updates statistics and traces for a header that was sent, or received and validated. */
void kfi_header_done(struct kfi_channel *chan,
		     const struct kfi_wire_header *header, bool sent)
{
	struct kfi_flow_stats *stats = &chan->ep->flow;

	if (sent && header->keep)
		chan->control.keep = 0;
	WRITE_ONCE(stats->send_credits, kfi_credit_left(&chan->credit.send));
	WRITE_ONCE(stats->peer_credits, kfi_credit_left(&chan->credit.recv));
	trace_kfi_credit(chan, header, sent);
}

static int kfi_control_post(struct kfi_channel *chan, struct kfi_wire_header *header, u64 flags)
{
	const struct kvec iov = { header, sizeof(*header) };
	const struct kfi_msg msg = {
		.type = KFI_KVEC,
		.msg_iov = &iov,
		.iov_count = 1,
		.context = kfi_tx_cookie(chan),
	};
	/* An inject needs no DMA mapping, which might not be had just now. */
	int ret = kfi_sendmsg(&chan->ep->base.pub, &msg, flags | KFI_INJECT);

	if (ret) {
		if (kfi_channel_usable(chan))
			kfi_channel_fail(chan, ret == -EAGAIN ? -ENOBUFS : ret);
		return ret;
	}
	kfi_tx_posted(chan, flags, NULL);
	kfi_header_done(chan, header, true);
	chan->control.sent++;
	return 0;
}

/*
 * Returns the credits that the peer has asked for, as far as slots are free. Credits that
 * it has granted since do not count, or the two could go on for ever.
 */
static void kfi_yield_credits(struct kfi_channel *chan)
{
	struct kfi_channel_control *control = &chan->control;
	u32 excess = min_t(u32, control->yields,
			   kfi_credits_beyond(chan, control->yield_to));
	u32 count = min(excess, kfi_tx_free_slots(chan));

	control->yields = excess - count;
	while (count--) {
		kfi_credit_send(&chan->credit, NULL);
		if (kfi_control_post(chan, &control->yield_header,
				     count ? KFI_MORE : KFI_COMPLETION))
			return;
	}
}

void kfi_control_probe(struct kfi_channel *chan)
{
	chan->control.probe = true;
	kfi_channel_kick(chan);
}

/*
 * Sends what is due. Whatever has to wait does so for a completion or an echo,
 * and either leads here again.
 */
void kfi_control_send(struct kfi_channel *chan)
{
	struct kfi_channel_control *control = &chan->control;
	struct kfi_credit *credit = &chan->credit;
	bool noop = kfi_credit_update_due(credit) || (control->probe && !credit->noop_sent);

	lockdep_assert_held(&chan->pool->lock);
	if (unlikely(control->yields) && kfi_channel_usable(chan))
		kfi_yield_credits(chan);
	if (likely(!noop && !credit->echo_owed) || control->busy ||
	    !kfi_channel_usable(chan))
		return;

	control->seq = chan->tx.head;
	if (kfi_header_make(chan, &control->header,
			    noop ? KFI_WIRE_NOOP : KFI_WIRE_ECHO) ||
	    kfi_control_post(chan, &control->header, KFI_COMPLETION))
		return;
	control->busy = true;
	if (noop)
		control->probe = false;
}

int kfi_channel_ping(struct kfi_channel *chan, struct kfi_channel_op *op)
{
	unsigned long irq_flags;
	bool usable;

	spin_lock_irqsave(&chan->pool->lock, irq_flags);
	usable = kfi_channel_usable(chan);
	if (usable) {
		/* The echo of a no-op that is already on the wire proves nothing. */
		op->seq = chan->control.echoes + chan->credit.noop_sent + 1;
		list_add_tail(&op->link, &chan->control.pings);
		kfi_control_probe(chan);
	}
	spin_unlock_irqrestore(&chan->pool->lock, irq_flags);
	return usable ? 0 : -ENOTCONN;
}
EXPORT_SYMBOL(kfi_channel_ping);

/* Completes the answered pings, or with @err all. Drops the lock around each. */
void kfi_pings_complete(struct kfi_channel *chan, int err)
	__must_hold(&chan->pool->lock)
{
	struct kfi_channel_control *control = &chan->control;
	struct kfi_channel_op *op;

	while (!list_empty(&control->pings)) {
		op = list_first_entry(&control->pings, struct kfi_channel_op, link);
		if (!err && (s32)(control->echoes - op->seq) < 0)
			return;
		list_del(&op->link);
		chan->called = true;
		spin_unlock_irq(&chan->pool->lock);
		op->done(op, err);
		spin_lock_irq(&chan->pool->lock);
	}
}

void kfi_keepalive_start(struct kfi_channel *chan)
{
	u32 period_ms = DIV_ROUND_UP(chan->attr.keepalive_ms, KEEPALIVE_PERIODS);

	queue_delayed_work(kfi_flow_wq, &chan->control.keepalive,
			   msecs_to_jiffies(period_ms));
}

int kfi_channel_set_keepalive(struct kfi_channel *chan, u32 keepalive_ms)
{
	unsigned long irq_flags;

	if (!keepalive_ms || keepalive_ms > INT_MAX)
		return -EINVAL;
	spin_lock_irqsave(&chan->pool->lock, irq_flags);
	chan->attr.keepalive_ms = keepalive_ms;
	chan->control.silence = 0;
	/* A work that is not pending has yet to be started, or will start itself again. */
	if (cancel_delayed_work(&chan->control.keepalive))
		kfi_keepalive_start(chan);
	spin_unlock_irqrestore(&chan->pool->lock, irq_flags);
	return 0;
}
EXPORT_SYMBOL(kfi_channel_set_keepalive);

void kfi_keepalive_work(struct work_struct *work)
{
	struct kfi_channel *chan = container_of(work, struct kfi_channel,
						control.keepalive.work);
	struct kfi_channel_control *control = &chan->control;

	spin_lock_irq(&chan->pool->lock);
	if (READ_ONCE(chan->ep->base.state) != KFI_EP_CONNECTED)
		goto unlock;
	if (control->silence == KEEPALIVE_PERIODS) {
		__kfi_channel_cut_off(chan, -ETIMEDOUT, "silent");
		goto unlock;
	}
	/* The peer may have been heard late in the first period, so probe from the second. */
	if (control->silence++ && !chan->credit.noop_sent)
		kfi_control_probe(chan);
	kfi_keepalive_start(chan);
unlock:
	spin_unlock_irq(&chan->pool->lock);
}
