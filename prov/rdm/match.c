// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tag matching: the queues of posted receives and of unexpected messages. The oldest match
 * always wins.
 *
 * A receive with an exact tag is hashed by tag and source, so a request looks in two buckets,
 * and then only at older receives with an ignore mask. Untagged receives are hashed likewise,
 * with tag 0, and match only untagged messages.
 */
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/slab.h>
#include "port.h"

#define MIN_BUCKETS 64U

int rdm_match_init(struct rdm_rx *rx, u32 size)
{
	u32 i;

	rx->bucket_bits = order_base_2(max(size, MIN_BUCKETS));
	rx->buckets = kvmalloc_array(BIT(rx->bucket_bits), sizeof(*rx->buckets),
				     GFP_KERNEL | __GFP_NOWARN);
	if (!rx->buckets)
		return -ENOMEM;
	for (i = 0; i < BIT(rx->bucket_bits); i++) {
		INIT_LIST_HEAD(&rx->buckets[i].posted);
		INIT_LIST_HEAD(&rx->buckets[i].unexpected);
	}
	INIT_LIST_HEAD(&rx->posted);
	INIT_LIST_HEAD(&rx->masked);
	INIT_LIST_HEAD(&rx->unexpected[false].list);
	INIT_LIST_HEAD(&rx->unexpected[true].list);
	return 0;
}

static struct rdm_bucket *bucket_of(struct rdm_rx *rx, bool tagged, u64 tag,
				    const struct rdm_peer *from)
{
	u32 hash = hash_64(tag, rx->bucket_bits) ^
		   hash_ptr(from, rx->bucket_bits) ^ tagged;

	return &rx->buckets[hash];
}

/* A tagged read or write uses up its receive, so it takes no multi-receive buffer. */
static bool recv_matches(const struct rdm_recv *recv, const struct rdm_in *in)
{
	return !((recv->tag ^ in->key) & ~recv->ignore) &&
	       rdm_recv_tagged(recv) == rdm_in_tagged(in) &&
	       (!recv->from || recv->from == in->peer) &&
	       (in->type == RDM_SEND || !rdm_recv_is_multi(recv));
}

void rdm_posted_add(struct rdm_rx *rx, struct rdm_recv *recv)
{
	struct rdm_bucket *bucket = bucket_of(rx, rdm_recv_tagged(recv), recv->tag, recv->from);

	recv->seq = rx->seq++;
	list_add_tail(&recv->link, &rx->posted);
	list_add_tail(&recv->match_link, recv->ignore ? &rx->masked : &bucket->posted);
}

void rdm_posted_remove(struct rdm_recv *recv)
{
	list_del_init(&recv->link);
	list_del_init(&recv->match_link);
}

/* Returns the first match in @list that is older than @best, or else @best. */
static struct rdm_recv *older_match(struct list_head *list, const struct rdm_in *in,
				    struct rdm_recv *best)
{
	struct rdm_recv *recv;

	list_for_each_entry(recv, list, match_link) {
		if (best && recv->seq >= best->seq)
			break;
		if (recv_matches(recv, in))
			return recv;
	}
	return best;
}

struct rdm_recv *rdm_posted_find(struct rdm_rx *rx, const struct rdm_in *in)
{
	bool tagged = rdm_in_tagged(in);
	struct rdm_recv *best;

	best = older_match(&bucket_of(rx, tagged, in->key, NULL)->posted, in, NULL);
	best = older_match(&bucket_of(rx, tagged, in->key, in->peer)->posted, in, best);
	return tagged ? older_match(&rx->masked, in, best) : best;
}

static size_t unexpected_size(const struct rdm_in *in)
{
	return sizeof(*in) + (in->buffered ? in->len : 0);
}

/* A read or write waits here only for a CQ reservation, so it is not hashed. */
void rdm_unexpected_add(struct rdm_in *in)
{
	struct kfi_rdm_status *status = &in->peer->lane->status;
	struct rdm_rx *rx = &in->ep->rx;
	bool tagged = rdm_in_tagged(in);

	in->state = RDM_IN_UNEXPECTED;
	list_add_tail(&in->link, &rx->unexpected[tagged].list);
	if (in->type == RDM_SEND)
		list_add_tail(&in->order_link, &bucket_of(rx, tagged, in->key, NULL)->unexpected);
	if (in->buffered)
		rx->buffered += unexpected_size(in);
	status->early_messages++;
	status->early_bytes += unexpected_size(in);
}

/* Does nothing unless @in is unexpected. */
void rdm_unexpected_remove(struct rdm_in *in)
{
	struct kfi_rdm_status *status = &in->peer->lane->status;

	if (in->state != RDM_IN_UNEXPECTED)
		return;
	in->state = RDM_IN_NEW;
	list_del_init(&in->link);
	list_del_init(&in->order_link);
	if (in->buffered)
		in->ep->rx.buffered -= unexpected_size(in);
	status->early_messages--;
	status->early_bytes -= unexpected_size(in);
}

struct rdm_in *rdm_unexpected_find(struct rdm_rx *rx, const struct rdm_recv *recv)
{
	struct rdm_bucket *bucket = bucket_of(rx, rdm_recv_tagged(recv), recv->tag, NULL);
	struct rdm_in *in;

	if (recv->ignore) {
		list_for_each_entry(in, &rx->unexpected[true].list, link)
			if (recv_matches(recv, in))
				return in;
		return NULL;
	}
	list_for_each_entry(in, &bucket->unexpected, order_link)
		if (recv_matches(recv, in))
			return in;
	return NULL;
}
