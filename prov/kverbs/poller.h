/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A device CQ, and its polling in softirq by irq_poll.
 *
 * ib_alloc_cq() is not used, for two things that it cannot do. It does not say
 * where a batch ends, and consumers' handlers run once for each batch. And it
 * cannot be drained on demand: stopping would need ib_drain_qp(), which waits
 * without a limit for completions that some drivers never give.
 *
 * While a consumer polls, the softirq leaves the CQ unarmed, and looks again later. So a
 * consumer that stops polling still gets its completions, and still answers its peer.
 */
#ifndef _KVERBS_POLLER_H
#define _KVERBS_POLLER_H

#include <linux/dim.h>
#include <linux/irq_poll.h>
#include "kverbs.h"

/* Completions for each ib_poll_cq(). */
#define KVERBS_POLL_BATCH 8

struct kverbs_poller;

/* Both are called under the poller's lock, with bottom halves off. */
struct kverbs_poller_ops {
	void (*handle_wcs)(struct kverbs_poller *poller, const struct ib_wc *wc, int count);
	void (*end_batch)(struct kverbs_poller *poller);
};

struct kverbs_poller {
	const struct kverbs_poller_ops *ops;
	struct ib_cq *cq;
	/* Its vector's entry in kverbs_device.vector_cpu. */
	int *vector_cpu;
	struct irq_poll iop;
	struct delayed_work rearm;
	spinlock_t lock;		/* held while polling; guards the rest */
	bool started;
	bool stopped;
	/* A consumer is polling, and is taken to have stopped at this time. */
	bool polled;
	unsigned long polled_until;
	/* The device adapts its interrupt moderation to the load. */
	bool moderated;
	struct dim dim;
	/* On the stack it would be zeroed for each poll. */
	struct ib_wc wc[KVERBS_POLL_BATCH];
};

void kverbs_poller_init(struct kverbs_poller *poller,
			const struct kverbs_poller_ops *ops);
int kverbs_poller_open(struct kverbs_poller *poller,
		       struct kverbs_device *device, u32 entries, int cpu);
void kverbs_poller_start(struct kverbs_poller *poller);
void kverbs_poller_poll(struct kverbs_poller *poller);
void kverbs_poller_drain(struct kverbs_poller *poller);
void kverbs_poller_stop(struct kverbs_poller *poller);
void kverbs_poller_close(struct kverbs_poller *poller);

#endif /* _KVERBS_POLLER_H */
