/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Pools. Every channel has one: one that it shares, or one of its own.
 *
 * Lock order:
 *
 *   kfi_pool.mutex
 *     kfi_wakeup.running of the pool's queues
 *       kfi_pool.run_lock
 *         the locks of consumers
 *           kfi_pool.lock
 *             a provider's posting locks
 */
#ifndef _KFI_CHANNEL_POOL_H
#define _KFI_CHANNEL_POOL_H

#include <kfi_channel.h>
#include "domain/domain.h"

#define KFI_DEFAULT_MSG_SIZE (4096 - KFI_CHANNEL_HEADER_SIZE)

/* Its work never waits for other work on it. */
extern struct workqueue_struct *kfi_flow_wq;

struct kfi_buffer {
	union {
		struct kfi_channel_msg msg;
		struct kfi_channel_buf buf;
	};
	/* In one list of the pool or of a channel, unless posted or kept. */
	struct list_head link;
	struct list_head all_link;
	struct kfi_wire_header *header;
	struct kfid_mr *mr;
	/* The channel of a message that the consumer keeps. */
	struct kfi_channel *chan;
	/* The operation number of a send in progress. */
	u32 seq;
};

/* The vector of a send that has pages behind its buffer, while it is being posted. */
struct kfi_channel_gather {
	struct bio_vec bvec[KFI_CHANNEL_IOV_MAX];
	void *desc[KFI_CHANNEL_IOV_MAX];
};

struct kfi_pool {
	struct kfi_domain *domain;
	struct kfi_pool_attr attr;
	/* Charged for the buffers beyond attr.min_buffers; may be NULL. */
	struct kfi_budget *budget;
	bool shared;
	bool uses_srx;
	struct kfid_cq *cq;
	struct kfid_eq *eq;

	/* Guards srx, which is cleared under run_lock too, and a rise of channels. */
	struct mutex mutex;
	struct kfid_ep *srx;
	atomic_t channels;

	spinlock_t run_lock;		/* held while callbacks are made; guards @entries */
	struct kfi_cq_ep_entry entries[8];
	struct work_struct run_work;

	/* Guards all that follows, and all that changes in the channels. */
	spinlock_t lock;
	/* The channels that have not ended. */
	struct list_head members;
	/* Those that need attention at the end of a batch. */
	struct list_head active;
	bool running;
	struct kfi_channel_gather gather;

	struct list_head all;
	struct list_head free;
	u32 buffers;
	u32 free_count;
	/* The least that free_count has been since the last tick. */
	u32 unused;
	/*
	 * Buffers in the SRQ that back no channel's credit. They cannot be taken out, but
	 * each saves reposting one that a message has used.
	 */
	u32 surplus;
	/* How many of those to drain, by having peers echo no-ops into them. */
	u32 to_drain;
	/* Surplus that the device may have lost, and how much of it is being probed for. */
	u32 suspect;
	u32 probing;

	/* The sum of the minimums of members and of joining channels. */
	u32 reserved;
	/* Buffers that joining channels are waiting for. */
	u32 claimed;
	/* Buffers in windows, beyond the minimums. */
	u32 borrowed;
	/* Members that want more than their minimum. */
	u32 borrowers;
	/* Members whose window is below both what they want and their fair share. */
	struct list_head grow_queue;
	/* A send, or a window beyond its share, found no buffer to borrow. */
	bool starved;
	/* No buffer could be added, so sends ask for none until the next tick. */
	bool exhausted;
	u64 refused;

	/* For joining channels, kfi_channel_wait_connected() and kfi_channel_close(). */
	wait_queue_head_t waiters;
	struct work_struct refill_work;
	struct delayed_work tick;
};

/* A receive must never wait for a DMA mapping, so its buffer has to stay mapped. */
static inline size_t kfi_max_msg_size(const struct kfi_limits *limits)
{
	return limits->bounces ? KFI_MAX_LASTING_BOUNCE - KFI_CHANNEL_HEADER_SIZE :
				 KFI_CHANNEL_MSG_MAX;
}

static inline size_t kfi_buffer_size(const struct kfi_pool *pool)
{
	return KFI_CHANNEL_HEADER_SIZE + pool->attr.msg_size;
}

/* Whether its channels' windows follow demand. */
static inline bool kfi_pool_is_elastic(const struct kfi_pool *pool)
{
	return pool->shared || pool->attr.min_buffers < pool->attr.max_buffers;
}

static inline u32 kfi_pool_available(const struct kfi_pool *pool)
{
	return pool->free_count + pool->surplus;
}

/* buffer.c */
int kfi_buffers_add(struct kfi_pool *pool, u32 count);
void kfi_buffers_remove(struct kfi_pool *pool, u32 count);
size_t kfi_buffer_footprint(const struct kfi_pool *pool);
struct kfi_buffer *kfi_buffer_take(struct kfi_pool *pool);
void kfi_buffer_give(struct kfi_pool *pool, struct kfi_buffer *buffer);
void kfi_buffers_give(struct kfi_pool *pool, struct list_head *buffers);

/* pool.c */
int kfi_pool_create(struct kfi_domain *domain, const struct kfi_pool_attr *attr,
		    bool shared, struct kfi_budget *budget, struct kfi_pool **pool);
int kfi_pool_hold(struct kfi_pool *pool);
void kfi_pool_put(struct kfi_pool *pool);
void kfi_pool_starve(struct kfi_pool *pool);

/* window.c */
int kfi_window_open(struct kfi_channel *chan);
void kfi_window_close(struct kfi_channel *chan);
void kfi_window_asked(struct kfi_channel *chan, u32 ask);
bool kfi_window_shrink(struct kfi_channel *chan, bool yielded);
void kfi_windows_grow_queued(struct kfi_pool *pool);
u32 kfi_windows_shortfall(struct kfi_pool *pool);
void kfi_windows_reclaim(struct kfi_pool *pool, bool tick);

/* surplus.c */
void kfi_surplus_add(struct kfi_pool *pool, u32 count);
void kfi_surplus_trust(struct kfi_pool *pool);
void kfi_surplus_review(struct kfi_pool *pool);

/* dispatch.c */
void kfi_pool_completions(struct kfid_cq *cq, void *context);
void kfi_pool_events(struct kfid_eq *eq, void *context);
void kfi_pool_run_work(struct work_struct *work);

#endif /* _KFI_CHANNEL_POOL_H */
