// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A pool's buffers: each is mapped once, and serves to send or to receive. */
#include <linux/log2.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include "channel/channel.h"

#define BUFFER_GFP (GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN)

/* kmalloc() aligns a power of two to its size. */
static size_t kfi_buffer_alloc_size(const struct kfi_pool *pool)
{
	size_t size = kfi_buffer_size(pool);

	return size < PAGE_SIZE ? roundup_pow_of_two(size) : PAGE_ALIGN(size);
}

size_t kfi_buffer_footprint(const struct kfi_pool *pool)
{
	return sizeof(struct kfi_buffer) + kfi_buffer_alloc_size(pool);
}

static void kfi_buffer_free(struct kfi_pool *pool, struct kfi_buffer *buffer)
{
	size_t size = kfi_buffer_alloc_size(pool);

	if (buffer->mr)
		kfi_close(&buffer->mr->fid);
	if (size < PAGE_SIZE)
		kfree(buffer->header);
	else if (buffer->header)
		free_pages_exact(buffer->header, size);
	kfree(buffer);
}

static struct kfi_buffer *kfi_buffer_alloc(struct kfi_pool *pool, gfp_t gfp)
{
	struct kfi_buffer *buffer = kzalloc(sizeof(*buffer), gfp);
	size_t size = kfi_buffer_alloc_size(pool);
	int ret = -ENOMEM;

	if (!buffer)
		return ERR_PTR(ret);
	buffer->header = size < PAGE_SIZE ? kmalloc(size, gfp) : alloc_pages_exact(size, gfp);
	if (buffer->header)
		ret = kfi_mr_reg(&pool->domain->pub, buffer->header, size,
				 KFI_SEND | KFI_RECV, 0, 0, 0, &buffer->mr, NULL);
	if (!ret)
		return buffer;
	kfi_buffer_free(pool, buffer);
	return ERR_PTR(ret);
}

static bool kfi_buffer_count(struct kfi_pool *pool)
{
	lockdep_assert_held(&pool->lock);
	if (pool->buffers == pool->attr.max_buffers ||
	    (pool->buffers >= pool->attr.min_buffers &&
	     !kfi_budget_charge(pool->budget, kfi_buffer_footprint(pool))))
		return false;
	pool->buffers++;
	return true;
}

static void kfi_buffer_uncount(struct kfi_pool *pool)
{
	lockdep_assert_held(&pool->lock);
	if (--pool->buffers >= pool->attr.min_buffers)
		kfi_budget_uncharge(pool->budget, kfi_buffer_footprint(pool));
}

/* The buffer is counted first, so that two callers cannot pass the limit together. */
static int kfi_buffer_add(struct kfi_pool *pool)
{
	struct kfi_buffer *buffer;
	bool counted, needed;

	spin_lock_irq(&pool->lock);
	needed = pool->buffers < pool->attr.min_buffers || pool->claimed;
	counted = kfi_buffer_count(pool);
	spin_unlock_irq(&pool->lock);
	if (!counted)
		return -ENOBUFS;
	/* One that only adds speed is not worth waiting for reclaim. */
	buffer = kfi_buffer_alloc(pool, needed ? BUFFER_GFP : BUFFER_GFP | __GFP_NORETRY);

	spin_lock_irq(&pool->lock);
	if (IS_ERR(buffer)) {
		kfi_buffer_uncount(pool);
	} else {
		list_add(&buffer->all_link, &pool->all);
		kfi_buffer_give(pool, buffer);
	}
	spin_unlock_irq(&pool->lock);
	return PTR_ERR_OR_ZERO(buffer);
}

/* Adds @count free buffers. Gives -ENOBUFS on reaching the pool's limit, or its budget's. */
int kfi_buffers_add(struct kfi_pool *pool, u32 count)
{
	unsigned int noio = memalloc_noio_save();
	int ret = 0;

	while (count-- && !ret) {
		ret = kfi_buffer_add(pool);
		cond_resched();
	}
	memalloc_noio_restore(noio);
	return ret;
}

/* Frees up to @count free buffers, unless a joining channel is waiting for some. */
void kfi_buffers_remove(struct kfi_pool *pool, u32 count)
{
	struct kfi_buffer *buffer;

	while (count--) {
		spin_lock_irq(&pool->lock);
		buffer = pool->claimed ? NULL : kfi_buffer_take(pool);
		if (buffer) {
			list_del(&buffer->all_link);
			kfi_buffer_uncount(pool);
		}
		spin_unlock_irq(&pool->lock);
		if (!buffer)
			return;
		kfi_buffer_free(pool, buffer);
		cond_resched();
	}
}

struct kfi_buffer *kfi_buffer_take(struct kfi_pool *pool)
{
	struct kfi_buffer *buffer;

	lockdep_assert_held(&pool->lock);
	buffer = list_first_entry_or_null(&pool->free, struct kfi_buffer, link);
	if (buffer) {
		list_del(&buffer->link);
		pool->free_count--;
		pool->unused = min(pool->unused, pool->free_count);
	}
	return buffer;
}

void kfi_buffer_give(struct kfi_pool *pool, struct kfi_buffer *buffer)
{
	lockdep_assert_held(&pool->lock);
	list_add(&buffer->link, &pool->free);
	pool->free_count++;
	if (unlikely(pool->claimed))
		wake_up_all(&pool->waiters);
}

void kfi_buffers_give(struct kfi_pool *pool, struct list_head *buffers)
{
	struct kfi_buffer *buffer, *next;

	list_for_each_entry_safe(buffer, next, buffers, link)
		kfi_buffer_give(pool, buffer);
	INIT_LIST_HEAD(buffers);
}
