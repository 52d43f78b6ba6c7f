/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A queue whose operations complete in order. Part of the provider API. */
#ifndef _KFI_PROV_RING_H
#define _KFI_PROV_RING_H

#include <linux/log2.h>
#include <linux/slab.h>
#include <kfi_prov_ep.h>

/**
 * struct kfi_ring - a slot for each operation, from its post to its completion
 * @slots: the memory, for kvfree()
 * @stride: the size of a slot
 * @mask: turns a position into an index
 * @size: the most slots in use
 * @head: the position of the next post
 * @tail: the position of the oldest operation
 *
 * Posts move @head under one lock, and completions move @tail under another, so
 * the two never wait for each other. Positions wrap at 32 bits.
 */
struct kfi_ring {
	void *slots;
	u32 stride;
	u32 mask;
	u32 size;
	u32 head;
	u32 tail;
};

/**
 * kfi_ring_init() - allocate the slots of a ring
 * @ring: a zeroed ring
 * @size: the most slots in use
 * @stride: the size of a slot
 *
 * A second call, after a failed enable, keeps the first one's slots.
 *
 * Context: Process context. May sleep.
 * Return: 0 or -ENOMEM.
 */
static inline int kfi_ring_init(struct kfi_ring *ring, u32 size, size_t stride)
{
	ring->size = size;
	ring->mask = roundup_pow_of_two(size) - 1;
	ring->stride = ALIGN(stride, sizeof(u64));
	if (!ring->slots)
		ring->slots = kvcalloc(ring->mask + 1, ring->stride,
				       GFP_KERNEL | __GFP_NOWARN);
	return ring->slots ? 0 : -ENOMEM;
}

/**
 * kfi_ring_slot() - find the slot of a position
 * @ring: the ring
 * @position: any position
 *
 * Context: Any context.
 * Return: the slot.
 */
static inline void *kfi_ring_slot(const struct kfi_ring *ring, u32 position)
{
	return ring->slots + (size_t)(position & ring->mask) * ring->stride;
}

/**
 * kfi_ring_next() - find the slot for the next post, without taking it
 * @ring: the ring
 *
 * Context: Any context, under the lock of posts.
 * Return: the slot at the head, or NULL if the ring is full.
 */
static inline void *kfi_ring_next(const struct kfi_ring *ring)
{
	/* Pairs with kfi_ring_pop_until(). */
	if (ring->head - smp_load_acquire(&ring->tail) == ring->size)
		return NULL;
	return kfi_ring_slot(ring, ring->head);
}

/**
 * kfi_ring_has_room() - ask whether several posts would fit
 * @ring: the ring
 * @count: how many
 *
 * Context: Any context, under the lock of posts.
 * Return: whether kfi_ring_next() will give that many slots.
 */
static inline bool kfi_ring_has_room(const struct kfi_ring *ring, u32 count)
{
	/* Pairs with kfi_ring_pop_until(). */
	return ring->head - smp_load_acquire(&ring->tail) + count <= ring->size;
}

/**
 * kfi_ring_push() - take the slot from kfi_ring_next(), once it is filled
 * @ring: the ring
 * @queue: the queue whose high-water mark it raises
 *
 * Context: Any context, under the lock of posts.
 */
static inline void kfi_ring_push(struct kfi_ring *ring,
				 struct kfi_ep_queue *queue)
{
	u32 used = ring->head + 1 - READ_ONCE(ring->tail);

	/* Pairs with kfi_ring_head(): the slot is filled. */
	smp_store_release(&ring->head, ring->head + 1);
	if (used > queue->high_water)
		WRITE_ONCE(queue->high_water, used);
}

/**
 * kfi_ring_may_defer() - ask whether the doorbell may wait for the next post
 * @ring: the ring
 * @op_flags: the flags of the operation just pushed
 *
 * Context: Any context, under the lock of posts.
 * Return: true if %KFI_MORE lets it wait, and another post would fit.
 */
static inline bool kfi_ring_may_defer(const struct kfi_ring *ring, u64 op_flags)
{
	return (op_flags & (KFI_MORE | KFI_INJECT)) == KFI_MORE &&
	       kfi_ring_next(ring);
}

/**
 * kfi_ring_max_unsignaled() - bound a run of unsignalled operations
 * @ring: the ring
 *
 * Context: Any context.
 * Return: how many may gather before one must be signalled, to free their slots.
 */
static inline u32 kfi_ring_max_unsignaled(const struct kfi_ring *ring)
{
	return min(ring->size / 2, 64U);
}

/**
 * kfi_ring_head() - read the head without the lock of posts
 * @ring: the ring
 *
 * Context: Any context.
 * Return: the position before which every slot is filled.
 */
static inline u32 kfi_ring_head(const struct kfi_ring *ring)
{
	/* Pairs with kfi_ring_push(). */
	return smp_load_acquire(&ring->head);
}

/**
 * kfi_ring_pop_until() - free the slots of the oldest operations
 * @ring: the ring
 * @position: the first that stays, or the head
 *
 * Context: Any context, under the lock of completions.
 */
static inline void kfi_ring_pop_until(struct kfi_ring *ring, u32 position)
{
	/* Pairs with kfi_ring_next(): the slots may be filled again. */
	smp_store_release(&ring->tail, position);
}

/**
 * kfi_ring_pop() - free the oldest operation's slot, for a post to fill at once
 * @ring: a ring that is not empty
 *
 * Context: Any context, under the lock of completions.
 */
static inline void kfi_ring_pop(struct kfi_ring *ring)
{
	kfi_ring_pop_until(ring, ring->tail + 1);
}

/**
 * kfi_ring_holds() - check a position
 * @ring: the ring
 * @position: any position
 *
 * Context: Any context, under the lock of completions.
 * Return: whether it names an operation that has not completed.
 */
static inline bool kfi_ring_holds(const struct kfi_ring *ring, u32 position)
{
	return position - ring->tail < kfi_ring_head(ring) - ring->tail;
}

/**
 * kfi_ring_used() - count the slots in use, for statistics
 * @ring: the ring
 *
 * Context: Any context, with no lock.
 * Return: their number, which may be out of date at once.
 */
static inline u32 kfi_ring_used(const struct kfi_ring *ring)
{
	/* The tail first, so that it cannot seem to have passed the head. */
	u32 tail = smp_load_acquire(&ring->tail);

	return min(kfi_ring_head(ring) - tail, ring->size);
}

#endif /* _KFI_PROV_RING_H */
