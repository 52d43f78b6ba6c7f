/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Event queues, as the core fills them. */
#ifndef _KFI_QUEUE_EQ_H
#define _KFI_QUEUE_EQ_H

#include "queue/wakeup.h"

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
	u8 data[] __aligned(8);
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

struct kfi_event *kfi_event_alloc(struct kfid *fid, size_t capacity, gfp_t gfp);
void kfi_event_set_data(struct kfi_event *event, const void *data, size_t len);
void kfi_event_free(struct kfi_event *event);
void kfi_eq_push(struct kfi_eq *eq, struct kfi_event *event);
int kfi_eq_offer(struct kfi_eq *eq, struct kfi_event *event);
void kfi_eq_offer_error(struct kfi_eq *eq, struct kfid *fid, int err,
			int prov_errno);
void kfi_eq_forget(struct kfi_eq *eq, struct kfid *fid);
struct kfi_event *kfi_event_completion(struct kfid *fid, u32 type, void *context, gfp_t gfp);
int kfi_eq_close(struct kfi_eq *eq);

#endif /* _KFI_QUEUE_EQ_H */
