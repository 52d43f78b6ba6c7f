/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Completion queues, as the core fills them. */
#ifndef _KFI_QUEUE_CQ_H
#define _KFI_QUEUE_CQ_H

#include "queue/wakeup.h"

/*
 * Entries of a completion queue that are set aside for one purpose. A post takes one, and
 * reading the entry gives it back. The ring is as large as all its reservations together,
 * so it never overflows.
 */
struct kfi_cq_reservation {
	atomic_t free;
	u32 size;
};

struct kfi_completion {
	void *context;
	u64 flags;
	/* Remote CQ data, or the key that the peer invalidated. */
	u64 data;
	/* NULL once it has closed. */
	struct kfi_ep *ep;
	/* What reading the entry gives back to, if anything. */
	struct kfi_cq_reservation *reservation;
	u32 len;
	u16 err;
	s16 prov_errno;
	struct kfi_datagram_result datagram;
};

/* An endpoint that a KFI_POLLED queue polls. */
struct kfi_cq_source {
	struct list_head link;
	struct kfi_ep *ep;
};

struct kfi_cq {
	struct kfid_cq pub;
	struct kfi_domain *domain;
	enum kfi_cq_format format;
	bool threshold;
	bool polled;
	kfi_comp_handler handler;
	/* The size that the consumer asked for, for operations that want a completion. */
	struct kfi_cq_reservation own;
	spinlock_t lock;		/* guards the ring, and signalled */
	struct kfi_completion *ring;
	u32 capacity;
	u32 head;
	u32 count;
	u32 errors;
	bool signalled;
	struct kfi_wakeup wakeup;
	struct mutex mutex;		/* guards what follows, and a change of ring */
	/* The sum of the reservations beside @own. */
	size_t added;
	struct list_head sources;
};

static inline void kfi_reservation_init(struct kfi_cq_reservation *reservation, u32 size)
{
	reservation->size = size;
	atomic_set(&reservation->free, size);
}

static inline bool kfi_reservation_take(struct kfi_cq_reservation *reservation)
{
	return atomic_dec_if_positive(&reservation->free) >= 0;
}

/* @reservation may be NULL. */
static inline void kfi_reservation_return(struct kfi_cq_reservation *reservation)
{
	if (reservation)
		atomic_inc(&reservation->free);
}

int kfi_cq_add_reservation(struct kfi_cq *cq, const struct kfi_cq_reservation *reservation);
void kfi_cq_remove_reservation(struct kfi_cq *cq, struct kfi_cq_reservation *reservation);
void kfi_cq_add_source(struct kfi_cq *cq, struct kfi_cq_source *source, struct kfi_ep *ep);
void kfi_cq_remove_source(struct kfi_cq *cq, struct kfi_cq_source *source);
void kfi_cq_push(struct kfi_cq *cq, const struct kfi_completion *entry);
void kfi_cq_forget(struct kfi_cq *cq, const struct kfi_ep *ep);
int kfi_cq_close(struct kfi_cq *cq);

#endif /* _KFI_QUEUE_CQ_H */
