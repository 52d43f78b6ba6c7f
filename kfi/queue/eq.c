// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Event queues: a list of allocated events.
 *
 * Events that must not be lost are allocated beforehand by their object, and are queued
 * whatever the queue's size. Closing an object removes its unread events.
 */
#include <linux/slab.h>
#include "queue/eq.h"

/* The longest entry that a consumer may write. */
#define WRITE_MAX 4096

static struct kfi_eq *to_eq(struct kfid_eq *eq)
{
	return container_of(eq, struct kfi_eq, pub);
}

struct kfi_event *kfi_event_alloc(struct kfid *fid, size_t capacity, gfp_t gfp)
{
	struct kfi_event *event = kzalloc(struct_size(event, data, capacity), gfp);

	if (event)
		event->fid = fid;
	return event;
}

/* For an event whose capacity is @len bytes, or the most connection data. */
void kfi_event_set_data(struct kfi_event *event, const void *data, size_t len)
{
	event->len = data ? min_t(size_t, len, KFI_CM_DATA_MAX) : 0;
	if (event->len)
		memcpy(event->data, data, event->len);
}

/* Makes an event that holds a struct kfi_eq_entry, with a data member of 0. */
struct kfi_event *kfi_event_completion(struct kfid *fid, u32 type, void *context, gfp_t gfp)
{
	const struct kfi_eq_entry entry = { .fid = fid, .context = context };
	struct kfi_event *event = kfi_event_alloc(fid, sizeof(entry), gfp);

	if (event) {
		event->form = KFI_EVENT_RAW;
		event->type = type;
		kfi_event_set_data(event, &entry, sizeof(entry));
	}
	return event;
}

void kfi_event_free(struct kfi_event *event)
{
	if (event)
		kfi_freeinfo(event->info);
	kfree(event);
}

static int eq_enqueue(struct kfi_eq *eq, struct kfi_event *event, size_t limit)
{
	unsigned long irq_flags;
	bool full;

	spin_lock_irqsave(&eq->lock, irq_flags);
	full = eq->count >= limit;
	if (!full) {
		list_add_tail(&event->link, &eq->events);
		WRITE_ONCE(eq->count, eq->count + 1);
		kfi_wakeup_filled(&eq->wakeup);
	}
	spin_unlock_irqrestore(&eq->lock, irq_flags);
	if (full) {
		kfi_event_free(event);
		return -EAGAIN;
	}
	kfi_wakeup_later(&eq->wakeup);
	return 0;
}

/* For events that must not be lost, of which each object has only a few. */
void kfi_eq_push(struct kfi_eq *eq, struct kfi_event *event)
{
	eq_enqueue(eq, event, SIZE_MAX);
}

/* For events without such a bound. Frees @event if the queue is full. */
int kfi_eq_offer(struct kfi_eq *eq, struct kfi_event *event)
{
	return eq_enqueue(eq, event, eq->size);
}

void kfi_eq_offer_error(struct kfi_eq *eq, struct kfid *fid, int err,
			int prov_errno)
{
	struct kfi_event *event = kfi_event_alloc(fid, 0, GFP_ATOMIC);

	if (!event)
		return;
	event->form = KFI_EVENT_ERROR;
	event->err = err;
	event->prov_errno = prov_errno;
	kfi_eq_offer(eq, event);
}

static void eq_dequeue(struct kfi_eq *eq, struct kfi_event *event)
{
	lockdep_assert_held(&eq->lock);
	list_del(&event->link);
	WRITE_ONCE(eq->count, eq->count - 1);
	if (!eq->count)
		kfi_wakeup_emptied(&eq->wakeup);
	kfi_event_free(event);
}

/* After this, neither a reader nor a running handler knows of @fid. */
void kfi_eq_forget(struct kfi_eq *eq, struct kfid *fid)
{
	struct kfi_event *event, *next;

	spin_lock_irq(&eq->lock);
	list_for_each_entry_safe(event, next, &eq->events, link)
		if (event->fid == fid)
			eq_dequeue(eq, event);
	spin_unlock_irq(&eq->lock);
	kfi_wakeup_flush(&eq->wakeup);
}

static bool eq_ready(struct kfi_wakeup *wakeup, bool take)
{
	return READ_ONCE(container_of(wakeup, struct kfi_eq, wakeup)->count);
}

static void eq_call_handler(struct kfi_wakeup *wakeup)
{
	struct kfi_eq *eq = container_of(wakeup, struct kfi_eq, wakeup);

	eq->handler(&eq->pub, eq->pub.fid.context);
}

static const struct kfi_wakeup_ops eq_wakeup_ops = {
	.ready = eq_ready,
	.call_handler = eq_call_handler,
};

int kfi_eq_open(struct kfid_fabric *fabric, const struct kfi_eq_attr *attr,
		struct kfid_eq **eqp, kfi_event_handler handler, void *context)
{
	const struct kfi_eq_attr given = attr ? *attr : (struct kfi_eq_attr){};
	const struct kfi_wakeup_attr wakeup = {
		given.flags, given.wait_obj, given.wait_set,
		given.signaling_vector, handler,
	};
	struct kfi_eq *eq;
	int ret;

	if (!fabric || !eqp || given.size > KFI_QUEUE_SIZE_MAX)
		return -EINVAL;
	if (given.flags & ~(KFI_AFFINITY | KFI_WRITE))
		return -KFI_EBADFLAGS;
	eq = kzalloc(sizeof(*eq), GFP_KERNEL);
	if (!eq)
		return -ENOMEM;

	kfi_fid_init(&eq->pub.fid, KFI_CLASS_EQ, context);
	eq->fabric = to_kfi_fabric(fabric);
	eq->handler = handler;
	eq->size = given.size ?: KFI_QUEUE_SIZE_DEFAULT;
	spin_lock_init(&eq->lock);
	INIT_LIST_HEAD(&eq->events);
	ret = kfi_wakeup_init(&eq->wakeup, &eq_wakeup_ops, &eq->pub.fid,
			      &wakeup);
	if (ret) {
		kfree(eq);
		return ret;
	}
	refcount_inc(&eq->fabric->users);
	*eqp = &eq->pub;
	return 0;
}
EXPORT_SYMBOL(kfi_eq_open);

int kfi_eq_close(struct kfi_eq *eq)
{
	int ret = kfi_wakeup_close(&eq->wakeup);
	struct kfi_event *event, *next;

	if (ret)
		return ret;
	list_for_each_entry_safe(event, next, &eq->events, link)
		kfi_event_free(event);
	refcount_dec(&eq->fabric->users);
	kfree(eq);
	return 0;
}

static struct kfi_event *first_event(struct kfi_eq *eq)
{
	lockdep_assert_held(&eq->lock);
	if (!eq->count)
		kfi_wakeup_emptied(&eq->wakeup);
	return list_first_entry_or_null(&eq->events, struct kfi_event, link);
}

static ssize_t copy_event(const struct kfi_event *event, void *buf, size_t len)
{
	struct kfi_eq_cm_entry *entry = buf;

	if (event->form == KFI_EVENT_ERROR)
		return -KFI_EAVAIL;
	if (len < (event->form == KFI_EVENT_RAW ? event->len : sizeof(*entry)))
		return -KFI_ETOOSMALL;
	if (event->form == KFI_EVENT_RAW) {
		memcpy(buf, event->data, event->len);
		return event->len;
	}
	/* Data arrives padded, so a reader takes as much as it expects. */
	len = min(len - sizeof(*entry), event->len);
	entry->fid = event->fid;
	entry->info = event->info;
	memcpy(entry->data, event->data, len);
	return sizeof(*entry) + len;
}

ssize_t kfi_eq_read(struct kfid_eq *eq_fid, u32 *type, void *buf, size_t len,
		    u64 flags)
{
	struct kfi_eq *eq = to_eq(eq_fid);
	struct kfi_event *event;
	unsigned long irq_flags;
	ssize_t ret;

	if (flags & ~KFI_PEEK)
		return -KFI_EBADFLAGS;
	spin_lock_irqsave(&eq->lock, irq_flags);
	event = first_event(eq);
	ret = event ? copy_event(event, buf, len) : -EAGAIN;
	if (ret > 0) {
		*type = event->type;
		if (!(flags & KFI_PEEK)) {
			event->info = NULL;
			eq_dequeue(eq, event);
		}
	}
	spin_unlock_irqrestore(&eq->lock, irq_flags);
	return ret;
}
EXPORT_SYMBOL(kfi_eq_read);

ssize_t kfi_eq_sread(struct kfid_eq *eq_fid, u32 *type, void *buf, size_t len,
		     int timeout, u64 flags)
{
	struct kfi_eq *eq = to_eq(eq_fid);
	long left = kfi_timeout_jiffies(timeout);
	ssize_t ret;

	for (;;) {
		ret = kfi_eq_read(eq_fid, type, buf, len, flags);
		if (ret != -EAGAIN || !left)
			return ret;
		left = wait_event_interruptible_timeout(eq->wakeup.sleepers,
							READ_ONCE(eq->count),
							left);
		if (left < 0)
			return -EINTR;
	}
}
EXPORT_SYMBOL(kfi_eq_sread);

ssize_t kfi_eq_readerr(struct kfid_eq *eq_fid, struct kfi_eq_err_entry *entry,
		       u64 flags)
{
	struct kfi_eq *eq = to_eq(eq_fid);
	struct kfi_event *event;
	unsigned long irq_flags;
	ssize_t ret = -EAGAIN;

	if (flags & ~KFI_PEEK)
		return -KFI_EBADFLAGS;
	spin_lock_irqsave(&eq->lock, irq_flags);
	event = first_event(eq);
	if (event && event->form == KFI_EVENT_ERROR) {
		memcpy(eq->err_data, event->data, event->len);
		*entry = (struct kfi_eq_err_entry){
			.fid = event->fid,
			.context = event->fid->context,
			.err = event->err,
			.prov_errno = event->prov_errno,
			.err_data = event->len ? eq->err_data : NULL,
			.err_data_size = event->len,
		};
		if (!(flags & KFI_PEEK))
			eq_dequeue(eq, event);
		ret = sizeof(*entry);
	}
	spin_unlock_irqrestore(&eq->lock, irq_flags);
	return ret;
}
EXPORT_SYMBOL(kfi_eq_readerr);

ssize_t kfi_eq_write(struct kfid_eq *eq, u32 type, const void *buf, size_t len,
		     u64 flags)
{
	struct kfi_event *event;

	if (flags)
		return -KFI_EBADFLAGS;
	if (!buf || !len)
		return -EINVAL;
	if (len > WRITE_MAX)
		return -EMSGSIZE;
	event = kfi_event_alloc(NULL, len, GFP_ATOMIC);
	if (!event)
		return -ENOMEM;
	event->form = KFI_EVENT_RAW;
	event->type = type;
	event->len = len;
	memcpy(event->data, buf, len);
	return kfi_eq_offer(to_eq(eq), event) ?: (ssize_t)len;
}
EXPORT_SYMBOL(kfi_eq_write);

const char *kfi_eq_strerror(struct kfid_eq *eq, int prov_errno,
			    const void *err_data, char *buf, size_t len)
{
	return kfi_provider_strerror(to_eq(eq)->fabric->provider, prov_errno,
				     true, buf, len);
}
EXPORT_SYMBOL(kfi_eq_strerror);
