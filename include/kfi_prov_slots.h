/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A queue whose operations complete in any order. Part of the provider API. */
#ifndef _KFI_PROV_SLOTS_H
#define _KFI_PROV_SLOTS_H

#include <linux/list.h>
#include <linux/slab.h>
#include <kfi_prov_ep.h>

/**
 * struct kfi_slots - a slot for each operation, from its post to its completion
 * @memory: the slots, for kvfree(); NULL before kfi_slots_init()
 * @stride: the size of one
 * @used: how many are taken; use READ_ONCE() without the lock
 * @free: the others
 *
 * A slot begins with a ``struct list_head``, which is the provider's to use while the
 * slot is taken. One lock of the provider's guards all calls but the first.
 */
struct kfi_slots {
	void *memory;
	u32 stride;
	u32 used;
	struct list_head free;
};

/**
 * kfi_slots_at() - find a slot by its index
 * @slots: the slots
 * @index: less than the size of their queue
 *
 * Context: Any context.
 * Return: the slot.
 */
static inline void *kfi_slots_at(const struct kfi_slots *slots, u32 index)
{
	return slots->memory + (size_t)index * slots->stride;
}

/**
 * kfi_slots_init() - allocate zeroed slots for a queue
 * @slots: zeroed, or from an enable operation that failed, whose slots are kept
 * @queue: the queue
 * @stride: the size of a slot
 *
 * Context: Process context. May sleep.
 * Return: 0 or -ENOMEM.
 */
static inline int kfi_slots_init(struct kfi_slots *slots, const struct kfi_ep_queue *queue,
				 size_t stride)
{
	if (slots->memory)
		return 0;
	slots->stride = ALIGN(stride, sizeof(u64));
	slots->memory = kvcalloc(queue->size, slots->stride, GFP_KERNEL | __GFP_NOWARN);
	if (!slots->memory)
		return -ENOMEM;
	INIT_LIST_HEAD(&slots->free);
	for (u32 i = 0; i < queue->size; i++)
		list_add_tail(kfi_slots_at(slots, i), &slots->free);
	return 0;
}

/**
 * kfi_slots_next() - find the slot for the next post, without taking it
 * @slots: the slots
 *
 * Context: Any context.
 * Return: the slot, or NULL if the queue is full.
 */
static inline void *kfi_slots_next(const struct kfi_slots *slots)
{
	return list_empty(&slots->free) ? NULL : slots->free.next;
}

/**
 * kfi_slots_take() - take the slot from kfi_slots_next(), which is then on no list
 * @slots: the slots
 * @queue: the queue whose high-water mark it raises
 *
 * Context: Any context.
 */
static inline void kfi_slots_take(struct kfi_slots *slots, struct kfi_ep_queue *queue)
{
	u32 used = slots->used + 1;

	__list_del_entry(slots->free.next);
	WRITE_ONCE(slots->used, used);
	if (used > queue->high_water)
		WRITE_ONCE(queue->high_water, used);
}

/**
 * kfi_slots_put() - free a slot
 * @slots: the slots
 * @slot: the start of a taken slot that is on no list
 *
 * Context: Any context.
 */
static inline void kfi_slots_put(struct kfi_slots *slots, struct list_head *slot)
{
	list_add(slot, &slots->free);
	WRITE_ONCE(slots->used, slots->used - 1);
}

#endif /* _KFI_PROV_SLOTS_H */
