// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The buffers that a channel leaves behind in the shared queue.
 *
 * A software device may have lost one of them, if the connection died in the
 * middle of a message. Its provider finds that one again once every other
 * connection has received something. Until then it is doubtful, and stands for
 * no credit.
 */
#include "channel/channel.h"

void kfi_surplus_add(struct kfi_pool *pool, u32 count)
{
	lockdep_assert_held(&pool->lock);
	if (count && pool->domain->device->limits.software) {
		pool->doubtful++;
		count--;
	}
	pool->surplus += count;
}

void kfi_surplus_trust(struct kfi_pool *pool)
{
	lockdep_assert_held(&pool->lock);
	pool->surplus += pool->doubtful;
	pool->doubtful = 0;
	pool->on_trial = 0;
}

/* At each tick. A trial has every member probed, and ends when all were heard. */
void kfi_surplus_review(struct kfi_pool *pool)
{
	struct kfi_channel *chan;

	lockdep_assert_held(&pool->lock);
	if (!pool->doubtful)
		return;
	list_for_each_entry(chan, &pool->members, member_link)
		if (chan->rx.unheard)
			return;
	pool->surplus += pool->on_trial;
	pool->doubtful -= pool->on_trial;
	pool->on_trial = pool->doubtful;
	if (!pool->on_trial)
		return;
	list_for_each_entry(chan, &pool->members, member_link) {
		chan->rx.unheard = true;
		kfi_control_probe(chan);
	}
}
