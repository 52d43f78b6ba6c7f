/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Event queues, completion queues and counters, as the core fills them. */
#ifndef _KFI_QUEUE_H
#define _KFI_QUEUE_H

#include "wakeup.h"

/* The most entries that a consumer may ask a queue to hold. */
#define KFI_QUEUE_SIZE_MAX	BIT(22)
#define KFI_QUEUE_SIZE_DEFAULT	1024

enum kfi_event_form {
	KFI_EVENT_UNUSED,
	KFI_EVENT_CM,		/* data follows a kfi_eq_cm_entry */
	KFI_EVENT_ERROR,	/* data is err_data */
	KFI_EVENT_RAW,		/* data is the whole entry */
};

struct kfi_event {
	struct list_head link;
	enum kfi_event_form form;
	u32 type;
	/* What it is about; closing that removes the event. */
	struct kfid *fid;
	struct kfi_info *info;
	int err;
	int prov_errno;
	size_t len;
	u8 data[];
};

struct kfi_eq {
	struct kfid_eq pub;
	struct kfi_fabric *fabric;
	kfi_event_handler handler;
	struct kfi_wakeup wakeup;
	spinlock_t lock;		/* guards the members below */
	struct list_head events;
	size_t count;
	size_t size;
	u8 err_data[KFI_CM_DATA_MAX];
};

struct kfi_event *kfi_event_alloc(struct kfid *fid, size_t room, gfp_t gfp);
void kfi_event_set_data(struct kfi_event *event, const void *data, size_t len);
void kfi_event_free(struct kfi_event *event);
void kfi_eq_push(struct kfi_eq *eq, struct kfi_event *event);
int kfi_eq_offer(struct kfi_eq *eq, struct kfi_event *event);
void kfi_eq_offer_error(struct kfi_eq *eq, struct kfid *fid, int err,
			int prov_errno);
void kfi_eq_forget(struct kfi_eq *eq, struct kfid *fid);
int kfi_eq_close(struct kfi_eq *eq);
const char *kfi_provider_strerror(const struct kfi_provider *provider,
				  int prov_errno, bool event, char *buf,
				  size_t len);

struct kfi_completion {
	void *context;
	u64 flags;
	/* Remote CQ data, or the key that the peer revoked. */
	u64 data;
	struct kfi_ep *ep;
	/* The budget that reading the entry gives back to, if any. */
	atomic_t *room;
	u32 len;
	u16 err;
	s16 prov_errno;
	struct kfi_arrival arrival;
};

/*
 * The ring never overflows, because it has a place for everything that may end:
 * @size for operations that took from @room, and @extra for those that have a
 * bound of their own. These are shared receives, and operations that report
 * only a failure: that ends their endpoint, so it happens once to each place
 * in a queue.
 */
struct kfi_cq {
	struct kfid_cq pub;
	struct kfi_domain *domain;
	enum kfi_cq_format format;
	bool threshold;
	kfi_comp_handler handler;
	atomic_t room;
	spinlock_t lock;		/* guards the ring, and signalled */
	struct kfi_completion *ring;
	u32 capacity;
	u32 head;
	u32 count;
	u32 errors;
	bool signalled;
	struct kfi_wakeup wakeup;
	struct mutex resize_lock;	/* guards extra, and a change of ring */
	size_t size;
	size_t extra;
};

void kfi_cq_push(struct kfi_cq *cq, const struct kfi_completion *entry);
int kfi_cq_grow(struct kfi_cq *cq, size_t extra);
void kfi_cq_shrink(struct kfi_cq *cq, size_t extra);
void kfi_cq_forget(struct kfi_cq *cq, const struct kfi_ep *ep,
		   const atomic_t *room);
int kfi_cq_close(struct kfi_cq *cq);

struct kfi_cntr {
	struct kfid_cntr pub;
	struct kfi_domain *domain;
	atomic64_t value;
	atomic64_t errors;
	/* It changed since it was last read, waited for or polled. */
	atomic_t changed;
	struct kfi_wakeup wakeup;
};

int kfi_cntr_close(struct kfi_cntr *cntr);

#endif /* _KFI_QUEUE_H */
