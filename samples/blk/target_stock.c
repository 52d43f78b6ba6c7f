// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The memory of data buffers. A host reconnects when its writeback is stuck, which
 * on one machine is just when memory is scarcest. So a lane that closes leaves its
 * stock with the export, for the next lane to take.
 */
#include <linux/slab.h>
#include "target.h"

/* As long as a host tries to reconnect, by default. */
#define IDLE_TIME	(KBLK_GIVE_UP * HZ)

static void free_idle_stocks(struct kblk_export *export)
{
	struct kblk_stock *stock, *next;
	unsigned int i;

	mutex_lock(&export->setup_lock);
	list_for_each_entry_safe(stock, next, &export->idle_stocks, link) {
		for (i = 0; i < KBLK_LANE_BUFFERS; i++)
			free_pages((unsigned long)stock->ios[i].buffer.data,
				   get_order(KBLK_BUFFER_SIZE));
		kvfree(stock->ios);
		kfree(stock);
	}
	INIT_LIST_HEAD(&export->idle_stocks);
	mutex_unlock(&export->setup_lock);
}

static void trim_stocks(struct work_struct *work)
{
	free_idle_stocks(container_of(to_delayed_work(work), struct kblk_export, trim_work));
}

void kblk_stocks_init(struct kblk_export *export)
{
	INIT_LIST_HEAD(&export->idle_stocks);
	INIT_DELAYED_WORK(&export->trim_work, trim_stocks);
}

void kblk_stocks_free(struct kblk_export *export)
{
	cancel_delayed_work_sync(&export->trim_work);
	free_idle_stocks(export);
}

/* One on another node is better than none: the export's total must not grow. */
static struct kblk_stock *take_idle_stock(struct kblk_export *export, int node)
{
	struct kblk_stock *stock, *best = NULL;

	list_for_each_entry(stock, &export->idle_stocks, link)
		if (!best || stock->node == node)
			best = stock;
	if (best)
		list_del(&best->link);
	return best;
}

static struct kblk_stock *new_stock(int node)
{
	struct kblk_stock *stock = kmalloc(sizeof(*stock), GFP_KERNEL);

	if (!stock)
		return NULL;
	stock->node = node;
	stock->ios = kvzalloc_node(KBLK_LANE_BUFFERS * sizeof(*stock->ios), GFP_KERNEL, node);
	if (stock->ios)
		return stock;
	kfree(stock);
	return NULL;
}

static bool fill_stock(struct kblk_stock *stock)
{
	struct page *page;
	unsigned int i;

	for (i = 0; i < KBLK_LANE_BUFFERS; i++) {
		if (stock->ios[i].buffer.data)
			continue;
		page = alloc_pages_node(stock->node, GFP_KERNEL | __GFP_ZERO | __GFP_COMP |
					__GFP_NOWARN | __GFP_RETRY_MAYFAIL,
					get_order(KBLK_BUFFER_SIZE));
		if (!page)
			return false;
		stock->ios[i].buffer.data = page_address(page);
	}
	return true;
}

/* Returns NULL if memory is short. The next attempt goes on from what this one got. */
struct kblk_stock *kblk_stock_get(struct kblk_export *export, int node)
{
	struct kblk_stock *stock;

	lockdep_assert_held(&export->setup_lock);
	stock = take_idle_stock(export, node);
	if (!stock)
		stock = new_stock(node);
	if (!stock || fill_stock(stock))
		return stock;
	kblk_stock_put(export, stock);
	return NULL;
}

void kblk_stock_put(struct kblk_export *export, struct kblk_stock *stock)
{
	lockdep_assert_held(&export->setup_lock);
	list_add(&stock->link, &export->idle_stocks);
	mod_delayed_work(kblk_target_wq, &export->trim_work, IDLE_TIME);
}
