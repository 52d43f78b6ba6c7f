// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completion queues: a ring that the core fills and the consumer reads.
 *
 * Every entry was reserved before its operation was posted, so filling cannot fail. An
 * error entry stops kfi_cq_read() until kfi_cq_readerr() has taken it, which keeps all
 * entries in order. wakeup.c has the sleepers and the handler.
 */
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include "queue/cq.h"

/* Each format begins with the one before it. */
static const u8 entry_sizes[] = {
	[KFI_CQ_FORMAT_CONTEXT] = sizeof(struct kfi_cq_entry),
	[KFI_CQ_FORMAT_MSG] = sizeof(struct kfi_cq_msg_entry),
	[KFI_CQ_FORMAT_DATA] = sizeof(struct kfi_cq_data_entry),
	[KFI_CQ_FORMAT_TAGGED] = sizeof(struct kfi_cq_tagged_entry),
	[KFI_CQ_FORMAT_EP] = sizeof(struct kfi_cq_ep_entry),
};

static struct kfi_cq *to_cq(struct kfid_cq *cq)
{
	return container_of(cq, struct kfi_cq, pub);
}

static struct kfi_completion *nth_entry(struct kfi_cq *cq, u32 n)
{
	u32 index = cq->head + n;

	return &cq->ring[index < cq->capacity ? index : index - cq->capacity];
}

void kfi_cq_push(struct kfi_cq *cq, const struct kfi_completion *entry)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&cq->lock, irq_flags);
	if (!WARN_ON_ONCE(cq->count == cq->capacity)) {
		*nth_entry(cq, cq->count) = *entry;
		WRITE_ONCE(cq->count, cq->count + 1);
		if (unlikely(entry->err))
			WRITE_ONCE(cq->errors, cq->errors + 1);
		kfi_wakeup_filled(&cq->wakeup);
	}
	spin_unlock_irqrestore(&cq->lock, irq_flags);
}

static int replace_ring(struct kfi_cq *cq, size_t capacity)
{
	size_t bytes = array_size(capacity, sizeof(*cq->ring));
	struct kfi_completion *ring;
	u32 i;

	/* kvmalloc() would round a large ring up to a power of two. */
	ring = bytes > SZ_64K ? __vmalloc(bytes, GFP_KERNEL | __GFP_NOWARN) :
				kvmalloc(bytes, GFP_KERNEL | __GFP_NOWARN);
	if (!ring)
		return -ENOMEM;
	spin_lock_irq(&cq->lock);
	for (i = 0; i < cq->count; i++)
		ring[i] = *nth_entry(cq, i);
	swap(cq->ring, ring);
	cq->capacity = capacity;
	cq->head = 0;
	spin_unlock_irq(&cq->lock);
	kvfree(ring);
	return 0;
}

/* Grows the ring by the size of @reservation, which several queues may share. */
int kfi_cq_add_reservation(struct kfi_cq *cq, const struct kfi_cq_reservation *reservation)
{
	size_t added, needed;
	int ret = 0;

	mutex_lock(&cq->mutex);
	added = cq->added + reservation->size;
	/* Unread entries may be those of reservations that were removed. */
	needed = cq->own.size + added + READ_ONCE(cq->count);
	/* Leave slack for the next of many endpoints on a shared queue. */
	if (needed > cq->capacity)
		ret = replace_ring(cq, needed + added / 16);
	if (!ret)
		cq->added = added;
	mutex_unlock(&cq->mutex);
	return ret;
}

/* Its unread entries stay in the ring, and go back to it now. */
void kfi_cq_remove_reservation(struct kfi_cq *cq, struct kfi_cq_reservation *reservation)
{
	mutex_lock(&cq->mutex);
	spin_lock_irq(&cq->lock);
	for (u32 i = 0; i < cq->count; i++) {
		if (nth_entry(cq, i)->reservation != reservation)
			continue;
		kfi_reservation_return(reservation);
		nth_entry(cq, i)->reservation = NULL;
	}
	spin_unlock_irq(&cq->lock);
	cq->added -= reservation->size;
	mutex_unlock(&cq->mutex);
}

/* Does nothing unless the queue is polled, and @ep can be. */
void kfi_cq_add_source(struct kfi_cq *cq, struct kfi_cq_source *source, struct kfi_ep *ep)
{
	if (!cq->polled || !kfi_domain_ops(cq->domain)->ep->poll)
		return;
	source->ep = ep;
	mutex_lock(&cq->mutex);
	list_add_tail(&source->link, &cq->sources);
	mutex_unlock(&cq->mutex);
}

void kfi_cq_remove_source(struct kfi_cq *cq, struct kfi_cq_source *source)
{
	if (!source->ep)
		return;
	mutex_lock(&cq->mutex);
	list_del(&source->link);
	mutex_unlock(&cq->mutex);
}

static noinline void poll_sources(struct kfi_cq *cq)
{
	struct kfi_cq_source *source;

	might_sleep();
	if (READ_ONCE(cq->count))
		return;
	if (mutex_trylock(&cq->mutex)) {
		list_for_each_entry(source, &cq->sources, link)
			/* Pairs with set_state(). */
			if (smp_load_acquire(&source->ep->state) != KFI_EP_NEW)
				kfi_domain_ops(cq->domain)->ep->poll(source->ep);
		mutex_unlock(&cq->mutex);
	}
	/* A software device may be waiting for this CPU. */
	if (!READ_ONCE(cq->count))
		cond_resched();
}

/* After this no unread entry names @ep, and no handler is running or due for it. */
void kfi_cq_forget(struct kfi_cq *cq, const struct kfi_ep *ep)
{
	spin_lock_irq(&cq->lock);
	for (u32 i = 0; i < cq->count; i++)
		if (nth_entry(cq, i)->ep == ep)
			nth_entry(cq, i)->ep = NULL;
	spin_unlock_irq(&cq->lock);
	kfi_wakeup_flush(&cq->wakeup);
}

static bool cq_ready(struct kfi_wakeup *wakeup, bool take)
{
	return READ_ONCE(container_of(wakeup, struct kfi_cq, wakeup)->count);
}

static void cq_call_handler(struct kfi_wakeup *wakeup)
{
	struct kfi_cq *cq = container_of(wakeup, struct kfi_cq, wakeup);

	cq->handler(&cq->pub, cq->pub.fid.context);
}

static const struct kfi_wakeup_ops cq_wakeup_ops = {
	.ready = cq_ready,
	.call_handler = cq_call_handler,
};

int kfi_cq_open(struct kfid_domain *domain, const struct kfi_cq_attr *attr,
		struct kfid_cq **cqp, kfi_comp_handler handler, void *context)
{
	const struct kfi_cq_attr given = attr ? *attr : (struct kfi_cq_attr){};
	const struct kfi_wakeup_attr wakeup = {
		given.flags, given.wait_obj, given.wait_set,
		given.signaling_vector, handler,
	};
	struct kfi_cq *cq;
	int ret;

	if (!domain || !cqp || given.size > KFI_QUEUE_SIZE_MAX ||
	    given.format >= ARRAY_SIZE(entry_sizes) ||
	    given.wait_cond > KFI_CQ_COND_THRESHOLD)
		return -EINVAL;
	if (given.flags & ~(handler ? KFI_AFFINITY : KFI_AFFINITY | KFI_POLLED))
		return -KFI_EBADFLAGS;
	if (READ_ONCE(to_kfi_domain(domain)->device->gone))
		return -ENODEV;
	cq = kzalloc(sizeof(*cq), GFP_KERNEL);
	if (!cq)
		return -ENOMEM;

	kfi_fid_init(&cq->pub.fid, KFI_CLASS_CQ, context);
	cq->domain = to_kfi_domain(domain);
	cq->format = given.format ?: KFI_CQ_FORMAT_CONTEXT;
	cq->threshold = given.wait_cond == KFI_CQ_COND_THRESHOLD;
	cq->polled = given.flags & KFI_POLLED;
	cq->handler = handler;
	INIT_LIST_HEAD(&cq->sources);
	kfi_reservation_init(&cq->own, given.size ?: KFI_QUEUE_SIZE_DEFAULT);
	spin_lock_init(&cq->lock);
	mutex_init(&cq->mutex);
	ret = replace_ring(cq, cq->own.size);
	if (!ret)
		ret = kfi_wakeup_init(&cq->wakeup, &cq_wakeup_ops, &cq->pub.fid, &wakeup);
	if (ret) {
		kvfree(cq->ring);
		kfree(cq);
		return ret;
	}
	kfi_domain_use(cq->domain);
	*cqp = &cq->pub;
	return 0;
}
EXPORT_SYMBOL(kfi_cq_open);

int kfi_cq_close(struct kfi_cq *cq)
{
	int ret = kfi_wakeup_close(&cq->wakeup);

	if (ret)
		return ret;
	kfi_domain_unuse(cq->domain);
	kvfree(cq->ring);
	kfree(cq);
	return 0;
}

static u64 remote_data(const struct kfi_completion *entry)
{
	return entry->flags & KFI_REMOTE_CQ_DATA ? entry->data : 0;
}

static void copy_entry(enum kfi_cq_format format, void *buf,
		       const struct kfi_completion *entry)
{
	u64 flags = entry->flags & ~KFI_REMOTE_INVALIDATE;
	struct kfi_cq_tagged_entry *tagged = buf;
	struct kfi_cq_data_entry *data = buf;
	struct kfi_cq_msg_entry *msg = buf;
	struct kfi_cq_ep_entry *full = buf;
	struct kfi_cq_entry *bare = buf;

	switch (format) {
	case KFI_CQ_FORMAT_EP:
		full->ep = entry->ep ? &entry->ep->pub : NULL;
		full->key = flags != entry->flags ? entry->data : 0;
		flags = entry->flags;
		fallthrough;
	case KFI_CQ_FORMAT_TAGGED:
		tagged->tag = entry->datagram.tag;
		fallthrough;
	case KFI_CQ_FORMAT_DATA:
		data->buf = entry->datagram.buf;
		data->data = remote_data(entry);
		fallthrough;
	case KFI_CQ_FORMAT_MSG:
		msg->flags = flags;
		msg->len = entry->len;
		fallthrough;
	default:
		bare->op_context = entry->context;
	}
}

static void pop_entry(struct kfi_cq *cq)
{
	struct kfi_completion *entry = &cq->ring[cq->head];

	lockdep_assert_held(&cq->lock);
	kfi_reservation_return(entry->reservation);
	if (++cq->head == cq->capacity)
		cq->head = 0;
	WRITE_ONCE(cq->count, cq->count - 1);
}

static __always_inline ssize_t read_entries(struct kfid_cq *cq_fid, void *buf,
					    size_t count, kfi_addr_t *sources)
{
	struct kfi_cq *cq = to_cq(cq_fid);
	size_t stride = entry_sizes[cq->format];
	unsigned long irq_flags;
	ssize_t ret = 0;

	if (unlikely(cq->polled))
		poll_sources(cq);
	spin_lock_irqsave(&cq->lock, irq_flags);
	for (; ret < count && cq->count && !cq->ring[cq->head].err; ret++) {
		copy_entry(cq->format, buf + ret * stride, &cq->ring[cq->head]);
		/* No source thus gives KFI_ADDR_NOTAVAIL. */
		if (sources)
			sources[ret] = cq->ring[cq->head].datagram.source - 1ULL;
		pop_entry(cq);
	}
	if (!cq->count)
		kfi_wakeup_emptied(&cq->wakeup);
	if (!ret && !cq->count)
		ret = -EAGAIN;
	else if (!ret && cq->ring[cq->head].err)
		ret = -KFI_EAVAIL;
	spin_unlock_irqrestore(&cq->lock, irq_flags);
	return ret;
}

ssize_t kfi_cq_read(struct kfid_cq *cq, void *buf, size_t count)
{
	return read_entries(cq, buf, count, NULL);
}
EXPORT_SYMBOL(kfi_cq_read);

ssize_t kfi_cq_readfrom(struct kfid_cq *cq, void *buf, size_t count,
			kfi_addr_t *sources)
{
	return read_entries(cq, buf, count, sources);
}
EXPORT_SYMBOL(kfi_cq_readfrom);

ssize_t kfi_cq_readerr_ep(struct kfid_cq *cq_fid, struct kfi_cq_err_entry *error,
			  struct kfid_ep **ep, u64 flags)
{
	struct kfi_cq *cq = to_cq(cq_fid);
	struct kfi_completion *entry;
	unsigned long irq_flags;
	ssize_t ret = -EAGAIN;

	if (flags)
		return -KFI_EBADFLAGS;
	spin_lock_irqsave(&cq->lock, irq_flags);
	entry = &cq->ring[cq->head];
	if (cq->count && entry->err) {
		*error = (struct kfi_cq_err_entry){
			.op_context = entry->context,
			.flags = entry->flags,
			.len = entry->len,
			.buf = entry->datagram.buf,
			.data = remote_data(entry),
			.tag = entry->datagram.tag,
			.olen = entry->datagram.olen,
			.err = entry->err,
			.prov_errno = entry->prov_errno,
		};
		*ep = entry->ep ? &entry->ep->pub : NULL;
		WRITE_ONCE(cq->errors, cq->errors - 1);
		if (entry->ep && !(entry->flags & (KFI_RECV | KFI_REMOTE_WRITE)))
			WRITE_ONCE(entry->ep->tx.errors_read,
				   entry->ep->tx.errors_read + 1);
		pop_entry(cq);
		ret = 1;
	}
	if (!cq->count)
		kfi_wakeup_emptied(&cq->wakeup);
	spin_unlock_irqrestore(&cq->lock, irq_flags);
	return ret;
}
EXPORT_SYMBOL(kfi_cq_readerr_ep);

ssize_t kfi_cq_readerr(struct kfid_cq *cq, struct kfi_cq_err_entry *error,
		       u64 flags)
{
	struct kfid_ep *ep;

	return kfi_cq_readerr_ep(cq, error, &ep, flags);
}
EXPORT_SYMBOL(kfi_cq_readerr);

static bool wait_is_over(struct kfi_cq *cq, size_t threshold)
{
	return READ_ONCE(cq->count) >= threshold || READ_ONCE(cq->errors) ||
	       READ_ONCE(cq->signalled);
}

static bool take_signal(struct kfi_cq *cq)
{
	bool signalled;

	spin_lock_irq(&cq->lock);
	signalled = cq->signalled;
	WRITE_ONCE(cq->signalled, false);
	spin_unlock_irq(&cq->lock);
	return signalled;
}

ssize_t kfi_cq_sreadfrom(struct kfid_cq *cq_fid, void *buf, size_t count,
			 kfi_addr_t *sources, const void *cond, int timeout)
{
	struct kfi_cq *cq = to_cq(cq_fid);
	size_t wanted = cq->threshold ? min_t(size_t, (uintptr_t)cond, count) ?: 1 : 1;
	long left = kfi_timeout_jiffies(timeout);
	ssize_t ret;

	do {
		left = wait_event_interruptible_timeout(cq->wakeup.sleepers,
							wait_is_over(cq, wanted),
							left);
		if (left < 0)
			return -EINTR;
		ret = kfi_cq_readfrom(cq_fid, buf, count, sources);
	} while (ret == -EAGAIN && !take_signal(cq) && left);
	return ret;
}
EXPORT_SYMBOL(kfi_cq_sreadfrom);

ssize_t kfi_cq_sread(struct kfid_cq *cq, void *buf, size_t count,
		     const void *cond, int timeout)
{
	return kfi_cq_sreadfrom(cq, buf, count, NULL, cond, timeout);
}
EXPORT_SYMBOL(kfi_cq_sread);

int kfi_cq_signal(struct kfid_cq *cq_fid)
{
	struct kfi_cq *cq = to_cq(cq_fid);
	unsigned long irq_flags;

	spin_lock_irqsave(&cq->lock, irq_flags);
	WRITE_ONCE(cq->signalled, true);
	spin_unlock_irqrestore(&cq->lock, irq_flags);
	wake_up_all(&cq->wakeup.sleepers);
	return 0;
}
EXPORT_SYMBOL(kfi_cq_signal);

const char *kfi_cq_strerror(struct kfid_cq *cq, int prov_errno,
			    const void *err_data, char *buf, size_t len)
{
	return kfi_provider_strerror(to_cq(cq)->domain->device->provider,
				     prov_errno, false, buf, len);
}
EXPORT_SYMBOL(kfi_cq_strerror);
