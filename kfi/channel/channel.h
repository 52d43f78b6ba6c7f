/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the files that make up a channel share. */
#ifndef _KFI_CHANNEL_CHANNEL_H
#define _KFI_CHANNEL_CHANNEL_H

#include <kfi_credit.h>
#include "channel/auth.h"
#include "channel/pool.h"
#include "ep/flat.h"

/* Send queue slots beside tx_depth: for a control message, and for kfi_mr_enable(). */
#define KFI_TX_EXTRA 2

#define KFI_HELLO_EVENT_SIZE \
	(sizeof(struct kfi_eq_cm_entry) + sizeof(struct kfi_wire_acceptance))

/* Runs listeners' callbacks, which wait for work on kfi_flow_wq. */
extern struct workqueue_struct *kfi_accept_wq;

enum kfi_channel_state {
	KFI_CHANNEL_CONNECTING,
	/* On iWARP the active side must send first, so wait for its message. */
	KFI_CHANNEL_ACCEPTED,
	KFI_CHANNEL_OPEN,
	KFI_CHANNEL_ENDED,
};

/*
 * Operations in the send queue are numbered. Few are signalled, and the completion of one
 * implies that of all before it.
 */
struct kfi_channel_tx {
	/* The next to be posted, the oldest in progress. */
	u32 head;
	u32 tail;
	/* Operations since the last signalled one. */
	u32 unsignaled;
	/* Those before this have a completion coming that is not delayed. */
	u32 prompt;
	/* KFI_MORE has deferred the doorbell. */
	bool deferred;
	struct list_head ops;

	/* Send buffers: idle, being filled by the consumer, and being sent. */
	struct list_head free;
	struct list_head filling;
	struct list_head sending;
	/* Each buffer in @filling has a credit and a send queue slot reserved. */
	u32 filling_count;
	u32 buffers;
	/* How many never go back to the pool. */
	u32 min_buffers;
	/* The pool had only surplus, so the next used receive buffer becomes a send buffer. */
	bool owed_buffer;

	/* A message, or another operation, got -EAGAIN. */
	bool message_waits;
	bool op_waits;
	/* Slots have come free since. */
	bool progress;
	/* An operation found no DMA mapping, and is not tried again until the work has run. */
	bool backing_off;
	struct delayed_work back_off;
};

struct kfi_channel_rx {
	/* Buffers to post before the next header goes out. */
	struct list_head ready;
	/* Its buffers in the receive queue or SRQ; negative while a peer overruns them. */
	int posted;
	u32 kept;
	/* Buffers for the peer's messages: ready, posted or kept. */
	u32 window;
	/* What the window would be if the pool had no limit. */
	u32 wanted;
	/* Messages since the pool's last tick, and whether one asked for more. */
	u32 used;
	bool asked;
	/* No message has come since kfi_surplus_review() probed the peer. */
	bool probe_pending;
	struct list_head grow_link;
};

struct kfi_channel_control {
	/* A no-op is wanted, whether or not an update is due. */
	bool probe;
	/* @header is being sent, as operation @seq. */
	bool busy;
	u32 seq;
	struct kfi_wire_header header;
	struct kfi_wire_header yield_header;
	/* For the next header's keep field, and the last since a tick or growth. */
	u16 keep;
	u16 keep_sent;
	/* The peer's keep field, and the most credits still to spend for it. */
	u16 yield_to;
	u16 yields;
	/* Keep-alive periods that have begun since the peer was heard. */
	u8 silence;
	u64 sent;
	/* No-ops that the peer has echoed. A ping's seq is the count that answers it. */
	u32 echoes;
	struct list_head pings;
	struct delayed_work keepalive;
};

/* Under the pool's lock, except for what is fixed before the channel opens. */
struct kfi_channel {
	struct kfi_pool *pool;
	struct kfi_ep_priv *ep;
	/* With the defaults filled in; once open, with the agreed terms. */
	struct kfi_channel_attr attr;
	/* Changes under the pool's run_lock as well. */
	enum kfi_channel_state state;
	bool was_open;
	/* Under run_lock alone: a callback was made in this batch. */
	bool called;
	/* Once set, nothing more is delivered. */
	int cause;
	struct kfi_credit credit;
	struct kfi_channel_tx tx;
	struct kfi_channel_rx rx;
	struct kfi_channel_control control;
	struct list_head member_link;
	struct list_head active_link;
	struct kfi_wire_hello peer;
	/* NULL without a key; the second also on the passive side. */
	struct kfi_auth *auth;
	struct kfi_prover *prover;
};

static inline bool kfi_channel_usable(const struct kfi_channel *chan)
{
	return chan->state == KFI_CHANNEL_OPEN &&
	       READ_ONCE(chan->ep->base.state) == KFI_EP_CONNECTED;
}

static inline u32 kfi_min_buffers(const struct kfi_channel *chan)
{
	return chan->attr.min_window + KFI_CREDIT_CONTROL_BUFFERS + chan->tx.min_buffers;
}

static inline u32 kfi_channel_credits(const struct kfi_channel *chan)
{
	return kfi_credit_left(&chan->credit.send) - chan->tx.filling_count;
}

static inline u32 kfi_credits_beyond(const struct kfi_channel *chan, u32 keep)
{
	return max(kfi_channel_credits(chan), keep) - keep;
}

static inline u32 kfi_tx_free_slots(const struct kfi_channel *chan)
{
	const struct kfi_channel_tx *tx = &chan->tx;

	return chan->attr.tx_depth + chan->control.busy - (tx->head - tx->tail) -
	       tx->filling_count;
}

static inline bool kfi_tx_is_awaited(const struct kfi_channel *chan)
{
	return chan->tx.message_waits || chan->tx.op_waits || kfi_tx_free_slots(chan) <= 1;
}

/* Signals at least twice in each round of the send buffers. */
static inline u64 kfi_tx_flags(const struct kfi_channel *chan, bool completion_wanted)
{
	return completion_wanted || kfi_tx_is_awaited(chan) ||
	       2 * (chan->tx.unsignaled + 1) >= chan->attr.send_buffers ? KFI_COMPLETION : 0;
}

static inline void kfi_tx_posted(struct kfi_channel *chan, u64 flags, struct kfi_channel_op *op)
{
	struct kfi_channel_tx *tx = &chan->tx;

	lockdep_assert_held(&chan->pool->lock);
	if (op) {
		op->seq = tx->head;
		list_add_tail(&op->link, &tx->ops);
	}
	tx->head++;
	tx->unsignaled = flags & KFI_COMPLETION ? 0 : tx->unsignaled + 1;
	if ((flags & (KFI_COMPLETION | KFI_OP_LAZY)) == KFI_COMPLETION)
		tx->prompt = tx->head;
	tx->deferred = flags & KFI_MORE;
}

bool __kfi_tx_resumable(const struct kfi_channel *chan);

static inline bool kfi_tx_resumable(const struct kfi_channel *chan)
{
	return unlikely(chan->tx.message_waits || chan->tx.op_waits) && __kfi_tx_resumable(chan);
}

/* The context of the next transmit. Odd, unlike that of a receive. */
static inline void *kfi_tx_cookie(const struct kfi_channel *chan)
{
	return (void *)((uintptr_t)chan->tx.head << 1 | 1);
}

static inline bool kfi_is_tx_cookie(const void *context)
{
	return (uintptr_t)context & 1;
}

/* settings.c */
int kfi_channel_init_attr(struct kfi_domain *domain, const struct kfi_channel_attr *given,
			  struct kfi_channel_attr *attr);
int kfi_channel_open_ep(struct kfi_channel *chan, const struct kfi_info *info);

/* hello.c */
size_t kfi_hello_offer(const struct kfi_channel *chan,
		       struct kfi_wire_hello *hello);
size_t kfi_hello_rejection(struct kfi_wire_hello *hello, int reason, const void *data, size_t len);
bool kfi_hello_is(enum kfi_wire_status status, const void *data, size_t len);
int kfi_hello_parse(struct kfi_wire_hello *hello, const void *data, size_t len);
int kfi_hello_parse_accept(struct kfi_channel *chan, const void *data, size_t len);
int kfi_hello_reason(struct kfi_wire_hello *hello, const void *data, size_t len);
void kfi_hello_agree(struct kfi_channel *chan);

/* channel.c */
struct kfi_channel *kfi_channel_alloc(struct kfid_domain *domain,
				      const struct kfi_channel_attr *attr);
int kfi_channel_prepare(struct kfi_channel *chan, const struct kfi_info *info);
int kfi_channel_abandon(struct kfi_channel *chan, int err,
			struct kfi_channel **chanp);
void kfi_channel_fail(struct kfi_channel *chan, int cause);
void __kfi_channel_cut_off(struct kfi_channel *chan, int cause, const char *why);

/* dispatch.c */
void kfi_channel_kick(struct kfi_channel *chan);
void kfi_channel_opened(struct kfi_channel *chan);
bool kfi_channel_finish(struct kfi_channel *chan, bool no_callback);

/* receive.c */
int kfi_rx_post(struct kfi_channel *chan);
void kfi_rx_complete(struct kfi_channel *chan,
		     const struct kfi_cq_ep_entry *entry, int err);

/* send.c */
bool kfi_send_possible(const struct kfi_channel *chan);
void kfi_send_unblock(struct kfi_channel *chan);
void kfi_send_recycle(struct kfi_channel *chan, struct kfi_buffer *buffer);

/* transmit.c */
void kfi_tx_flush(struct kfi_channel *chan);
void kfi_tx_force_completion(struct kfi_channel *chan);
void kfi_back_off_work(struct work_struct *work);
void kfi_tx_complete(struct kfi_channel *chan, void *context, int err);

/* control.c */
int kfi_header_make(struct kfi_channel *chan, struct kfi_wire_header *header,
		    enum kfi_wire_type type);
void kfi_header_done(struct kfi_channel *chan,
		     const struct kfi_wire_header *header, bool sent);
void kfi_control_probe(struct kfi_channel *chan);
void kfi_control_send(struct kfi_channel *chan);
void kfi_pings_complete(struct kfi_channel *chan, int err);
void kfi_keepalive_start(struct kfi_channel *chan);
void kfi_keepalive_work(struct work_struct *work);

#endif /* _KFI_CHANNEL_CHANNEL_H */
