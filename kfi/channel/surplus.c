// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Surplus: the posted buffers that a closed channel leaves behind in the SRQ.
 *
 * A software device may have lost one of them, if the connection died in the middle of a
 * message. Its provider finds that one again once every other connection has received
 * something. Until then it is suspect, and backs no credit.
 */
#include "channel/channel.h"

void kfi_surplus_add(struct kfi_pool *pool, u32 count)
{
	lockdep_assert_held(&pool->lock);
	if (count && pool->domain->device->limits.software) {
		pool->suspect++;
		count--;
	}
	pool->surplus += count;
}

void kfi_surplus_trust(struct kfi_pool *pool)
{
	lockdep_assert_held(&pool->lock);
	pool->surplus += pool->suspect;
	pool->suspect = 0;
	pool->probing = 0;
}

/* At each tick. Probes every member, and clears the suspects once all have been heard. */
void kfi_surplus_review(struct kfi_pool *pool)
{
	struct kfi_channel *chan;

	lockdep_assert_held(&pool->lock);
	if (!pool->suspect)
		return;
	list_for_each_entry(chan, &pool->members, member_link)
		if (chan->rx.probe_pending)
			return;
	pool->surplus += pool->probing;
	pool->suspect -= pool->probing;
	pool->probing = pool->suspect;
	if (!pool->probing)
		return;
	list_for_each_entry(chan, &pool->members, member_link) {
		chan->rx.probe_pending = true;
		kfi_control_probe(chan);
	}
}
