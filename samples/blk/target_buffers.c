// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The pages of data buffers. A host reconnects when its writeback is stuck, which over
 * loopback is just when memory is scarcest. So a pool that closes leaves its buffer set
 * with the export, for the next pool to reuse.
 */
#include <linux/slab.h>
#include "target.h"

/* As long as a host tries to reconnect, by default. */
#define IDLE_TIME	(KBLK_GIVE_UP * HZ)

static void free_idle_sets(struct kblk_export *export)
{
	struct kblk_buffer_set *set, *next;
	unsigned int i;

	mutex_lock(&export->setup_lock);
	list_for_each_entry_safe(set, next, &export->idle_sets, link) {
		for (i = 0; i < KBLK_POOL_BUFFERS; i++)
			free_pages((unsigned long)set->ios[i].buffer.data,
				   get_order(KBLK_BUFFER_SIZE));
		kvfree(set->ios);
		kfree(set);
	}
	INIT_LIST_HEAD(&export->idle_sets);
	mutex_unlock(&export->setup_lock);
}

static void kblk_trim_work(struct work_struct *work)
{
	free_idle_sets(container_of(to_delayed_work(work), struct kblk_export, trim_work));
}

void kblk_buffer_sets_init(struct kblk_export *export)
{
	INIT_LIST_HEAD(&export->idle_sets);
	INIT_DELAYED_WORK(&export->trim_work, kblk_trim_work);
}

void kblk_buffer_sets_free(struct kblk_export *export)
{
	cancel_delayed_work_sync(&export->trim_work);
	free_idle_sets(export);
}

/* One on another node is better than none: the export's total must not grow. */
static struct kblk_buffer_set *take_idle_set(struct kblk_export *export, int node)
{
	struct kblk_buffer_set *set, *best = NULL;

	list_for_each_entry(set, &export->idle_sets, link)
		if (!best || set->node == node)
			best = set;
	if (best)
		list_del(&best->link);
	return best;
}

static struct kblk_buffer_set *alloc_set(int node)
{
	struct kblk_buffer_set *set = kmalloc(sizeof(*set), GFP_KERNEL);

	if (!set)
		return NULL;
	set->node = node;
	set->ios = kvzalloc_node(KBLK_POOL_BUFFERS * sizeof(*set->ios), GFP_KERNEL, node);
	if (set->ios)
		return set;
	kfree(set);
	return NULL;
}

static bool fill_set(struct kblk_buffer_set *set)
{
	struct page *page;
	unsigned int i;

	for (i = 0; i < KBLK_POOL_BUFFERS; i++) {
		if (set->ios[i].buffer.data)
			continue;
		page = alloc_pages_node(set->node, GFP_KERNEL | __GFP_ZERO | __GFP_COMP |
					__GFP_NOWARN | __GFP_RETRY_MAYFAIL,
					get_order(KBLK_BUFFER_SIZE));
		if (!page)
			return false;
		set->ios[i].buffer.data = page_address(page);
	}
	return true;
}

/* Returns NULL if memory is short. The next attempt goes on from what this one got. */
struct kblk_buffer_set *kblk_buffer_set_get(struct kblk_export *export, int node)
{
	struct kblk_buffer_set *set;

	lockdep_assert_held(&export->setup_lock);
	set = take_idle_set(export, node);
	if (!set)
		set = alloc_set(node);
	if (!set || fill_set(set))
		return set;
	kblk_buffer_set_put(export, set);
	return NULL;
}

void kblk_buffer_set_put(struct kblk_export *export, struct kblk_buffer_set *set)
{
	lockdep_assert_held(&export->setup_lock);
	list_add(&set->link, &export->idle_sets);
	mod_delayed_work(kblk_target_wq, &export->trim_work, IDLE_TIME);
}
