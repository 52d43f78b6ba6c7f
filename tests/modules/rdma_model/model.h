/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A model of an RDMA adapter: a verbs driver and the silicon behind it.
 *
 * It is bound to a PCI function, and reaches memory only by the addresses that the DMA
 * API gave for that function. Its one port is joined to itself. Posts only queue; the
 * engine (engine.c) carries requests out later, a packet at a time, and interrupts
 * (irq.c) tell of completions and events.
 *
 * model_dev.lock stands for the silicon, and guards all that the engine touches. So once
 * a verb has stopped a QP or revoked a key, no DMA is still under way for it.
 *
 * Lock order: model_vector.running, model_dev.lock, model_dma.lock.
 */
#ifndef _MODEL_H
#define _MODEL_H

#include <linux/netdevice.h>
#include <linux/sizes.h>
#include <rdma/ib_verbs.h>
#include "dma.h"
#include "irq.h"
#include "profile.h"
#include "rules.h"

#define MODEL_PORT	1
#define MODEL_VECTORS	4
/* The most that the engine moves while it holds the lock. */
#define MODEL_PACKET	SZ_16K

enum model_counter {
	MODEL_REQUESTS,
	/* Any further CPU counts with the second. */
	MODEL_CPU0_INTERRUPTS,
	MODEL_CPU1_INTERRUPTS,
	MODEL_RNR_NAKS,
	MODEL_MR_PAGES,
	MODEL_MODERATIONS,
	MODEL_COUNTERS
};

struct model_dev {
	struct ib_device ib;
	const struct model_profile *profile;
	struct net_device *netdev;
	struct dentry *debugfs;
	struct model_dma dma;
	/* Makes up for a consumer that fills a write's buffer after mapping it. */
	bool sync_writes;
	/* Mappings that keep the bounce buffers full, as struct hog. */
	struct llist_head hogs;
	struct model_vector vectors[MODEL_VECTORS];
	struct model_vector event_vector;
	struct work_struct engine;
	/* By QP number, by a key's upper bytes, and by an iWARP request's number. */
	struct xarray qps;
	struct xarray mrs;
	struct xarray requests;
	u32 next_qp;
	u32 next_mr;
	u32 next_request;

	spinlock_t lock;		/* guards what follows */
	/* QPs that the engine may have work for. */
	struct list_head ready;
	struct list_head listeners;
	/* Counts the requesters' steps down to 1, where they stop; 0 lets them run. */
	u32 stall;
	/* Counts requests down; the one that takes it to 0 fails. */
	u32 fail_request;
	/* Time spent on what an adapter does without the CPU. */
	u64 engine_ns;
	u64 counters[MODEL_COUNTERS];
	u8 packet[MODEL_PACKET];
};

/* Runs the engine and time-outs, on which writeback may depend. */
extern struct workqueue_struct *model_wq;

static inline struct model_dev *to_model(struct ib_device *ib)
{
	return container_of(ib, struct model_dev, ib);
}

static inline bool model_link_up(const struct model_dev *dev)
{
	return netif_running(dev->netdev);
}

#endif /* _MODEL_H */
