// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Pools of fast-registration MRs. One for each tag would be most of an idle queue's memory,
 * so a pool keeps a few, doubles them while callers have to wait for one, and closes those
 * that lie unused. The few are enough for progress when memory is short, so the wake-up
 * for a region that comes back is a work of its own, which never waits behind an allocation.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include "ep/mr.h"
#include "ep/mr_pool.h"
#include "lib/workqueue.h"

#define MIN_COUNT	2
#define IDLE_TIME	(2 * HZ)

struct kfi_mr_pool {
	spinlock_t lock;		/* guards what follows, but for @attr and @domain */
	/* They go out in turn, so that a key takes long to come round again. */
	struct list_head free;
	struct list_head taken;
	size_t count;
	size_t free_count;
	/* The least that @free_count has been since the last resize. */
	size_t unused;
	/* A caller found none free, and has not been told to try again. */
	bool waited_for;
	/* One has done so since the last resize. */
	bool wanted;
	/* A resize has failed to add more, and tries again only after a while. */
	bool exhausted;
	bool closing;
	struct delayed_work resize;
	struct work_struct wake;
	struct kfi_mr_pool_attr attr;
	struct kfid_domain *domain;
};

static struct kfi_mr *pool_mr(struct list_head *link)
{
	return list_entry(link, struct kfi_mr, pool_link);
}

struct kfid_mr *kfi_mr_pool_get(struct kfi_mr_pool *pool)
{
	struct kfid_mr *mr = NULL;
	unsigned long irq_flags;

	spin_lock_irqsave(&pool->lock, irq_flags);
	if (likely(pool->free_count)) {
		mr = &pool_mr(pool->free.next)->pub;
		list_move(pool->free.next, &pool->taken);
		pool->free_count--;
		pool->unused = min(pool->unused, pool->free_count);
	} else if (!pool->waited_for) {
		pool->waited_for = true;
		pool->wanted = true;
		if (!pool->exhausted && pool->count < pool->attr.max_count)
			mod_delayed_work(kfi_grow_wq, &pool->resize, 0);
	}
	spin_unlock_irqrestore(&pool->lock, irq_flags);
	return mr;
}
EXPORT_SYMBOL(kfi_mr_pool_get);

static void count_free(struct kfi_mr_pool *pool)
{
	lockdep_assert_held(&pool->lock);
	pool->free_count++;
	if (unlikely(pool->waited_for) && pool->attr.ready && !pool->closing)
		queue_work(kfi_wq, &pool->wake);
	pool->waited_for = false;
}

void kfi_mr_pool_put(struct kfid_mr *mr_fid)
{
	struct kfi_mr *mr = to_kfi_mr(mr_fid);
	struct kfi_mr_pool *pool = mr->pool;
	unsigned long irq_flags;

	if (READ_ONCE(mr->state) != KFI_MR_FREE && WARN_ON_ONCE(kfi_mr_unmap(mr_fid)))
		return;
	spin_lock_irqsave(&pool->lock, irq_flags);
	list_move_tail(&mr->pool_link, &pool->free);
	count_free(pool);
	spin_unlock_irqrestore(&pool->lock, irq_flags);
}
EXPORT_SYMBOL(kfi_mr_pool_put);

/* Closes a taken region that is of no more use. May sleep. */
void kfi_mr_pool_discard(struct kfi_mr *mr)
{
	struct kfi_mr_pool *pool = mr->pool;

	spin_lock_irq(&pool->lock);
	list_del(&mr->pool_link);
	pool->count--;
	mod_delayed_work(kfi_grow_wq, &pool->resize, 0);
	spin_unlock_irq(&pool->lock);
	kfi_mr_free(mr);
}

static int grow(struct kfi_mr_pool *pool, size_t count)
{
	struct kfid_mr *mr;
	int ret;

	for (count = min(count, pool->attr.max_count); READ_ONCE(pool->count) < count;) {
		ret = kfi_mr_alloc_attr(pool->domain, &pool->attr.mr, &mr, NULL);
		if (ret)
			return ret;
		to_kfi_mr(mr)->pool = pool;
		spin_lock_irq(&pool->lock);
		list_add(&to_kfi_mr(mr)->pool_link, &pool->free);
		pool->count++;
		count_free(pool);
		spin_unlock_irq(&pool->lock);
	}
	return 0;
}

/* Takes the one that has been free for longest, unless its registration is still queued. */
static bool close_unused_mr(struct kfi_mr_pool *pool)
{
	struct kfi_mr *mr = NULL;

	spin_lock_irq(&pool->lock);
	if (pool->unused && pool->count > MIN_COUNT &&
	    !atomic_read_acquire(&pool_mr(pool->free.next)->queued)) {
		mr = pool_mr(pool->free.next);
		list_del(&mr->pool_link);
		pool->unused--;
		pool->free_count--;
		pool->count--;
	}
	spin_unlock_irq(&pool->lock);
	if (mr)
		kfi_mr_free(mr);
	return mr;
}

static void mr_pool_resize(struct work_struct *work)
{
	struct kfi_mr_pool *pool = container_of(work, struct kfi_mr_pool, resize.work);
	unsigned int noio = memalloc_noio_save();
	bool wanted, failed;
	size_t count;

	spin_lock_irq(&pool->lock);
	wanted = pool->wanted || pool->waited_for;
	pool->wanted = false;
	count = max_t(size_t, wanted ? 2 * pool->count : 0, MIN_COUNT);
	spin_unlock_irq(&pool->lock);
	failed = grow(pool, count);
	while (!wanted && close_unused_mr(pool))
		;
	memalloc_noio_restore(noio);

	spin_lock_irq(&pool->lock);
	pool->exhausted = failed;
	pool->unused = wanted ? 0 : pool->free_count;
	if (failed || pool->count > MIN_COUNT)
		queue_delayed_work(kfi_grow_wq, &pool->resize, IDLE_TIME);
	spin_unlock_irq(&pool->lock);
}

static void mr_pool_wake(struct work_struct *work)
{
	struct kfi_mr_pool *pool = container_of(work, struct kfi_mr_pool, wake);
	unsigned int noio = memalloc_noio_save();

	pool->attr.ready(pool->attr.context);
	memalloc_noio_restore(noio);
}

int kfi_mr_pool_open(struct kfid_domain *domain, const struct kfi_mr_pool_attr *attr,
		     struct kfi_mr_pool **poolp)
{
	struct kfi_mr_pool *pool;
	int ret;

	if (!domain || !attr || !attr->max_count || !poolp)
		return -EINVAL;
	pool = kzalloc(sizeof(*pool), GFP_KERNEL);
	if (!pool)
		return -ENOMEM;
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->free);
	INIT_LIST_HEAD(&pool->taken);
	INIT_DELAYED_WORK(&pool->resize, mr_pool_resize);
	INIT_WORK(&pool->wake, mr_pool_wake);
	pool->attr = *attr;
	pool->domain = domain;
	kfi_domain_use(to_kfi_domain(domain));
	ret = grow(pool, MIN_COUNT);
	if (ret)
		kfi_mr_pool_close(pool);
	else
		*poolp = pool;
	return ret;
}
EXPORT_SYMBOL(kfi_mr_pool_open);

void kfi_mr_pool_close(struct kfi_mr_pool *pool)
{
	struct kfi_mr *mr, *next;

	if (!pool)
		return;
	/* Each of the two works may queue the other. */
	spin_lock_irq(&pool->lock);
	pool->closing = true;
	spin_unlock_irq(&pool->lock);
	cancel_work_sync(&pool->wake);
	cancel_delayed_work_sync(&pool->resize);
	list_splice(&pool->taken, &pool->free);
	list_for_each_entry_safe(mr, next, &pool->free, pool_link)
		kfi_mr_free(mr);
	kfi_domain_unuse(to_kfi_domain(pool->domain));
	kfree(pool);
}
EXPORT_SYMBOL(kfi_mr_pool_close);
