/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How often, and for how long, an endpoint or its channel had to refuse posts. */
#ifndef _KFI_EP_STALL_H
#define _KFI_EP_STALL_H

#include <linux/atomic.h>
#include <linux/timekeeping.h>

/**
 * struct kfi_stall - how often and how long something had to wait
 * @since: when the present wait began, in nanoseconds; 0 if there is none
 * @count: waits begun
 * @total_ns: the length of those that have ended
 * @reported_ns: the most that a report has given, with the present wait; under the registry's lock
 */
struct kfi_stall {
	atomic64_t since;
	atomic64_t count;
	atomic64_t total_ns;
	u64 reported_ns;
};

/**
 * kfi_stall_begin() - note that a wait begins, unless one is going on
 * @stall: its record
 *
 * Context: Any context.
 */
static inline void kfi_stall_begin(struct kfi_stall *stall)
{
	if (!atomic64_read(&stall->since) &&
	    !atomic64_cmpxchg(&stall->since, 0, ktime_get_ns()))
		atomic64_inc(&stall->count);
}

/**
 * kfi_stall_end() - note that a wait is over, if one is going on
 * @stall: its record
 *
 * Context: Any context.
 */
static inline void kfi_stall_end(struct kfi_stall *stall)
{
	s64 since;

	if (likely(!atomic64_read(&stall->since)))
		return;
	since = atomic64_xchg(&stall->since, 0);
	if (since)
		atomic64_add(ktime_get_ns() - since, &stall->total_ns);
}

/**
 * struct kfi_flow_stats - what a channel publishes about its endpoint
 * @active: the endpoint belongs to a channel
 * @encrypted: the channel uses TLS
 * @key: the name of the key that both sides have proved, or NULL
 * @send_credits: messages that this side may send now
 * @peer_credits: messages that the peer may send now
 * @credit_stall: sends refused for want of credits
 * @queue_stall: operations refused for want of a slot in the send queue
 * @buffer_stall: sends refused for want of a pool buffer
 * @pool_stall: grants put off for want of pool buffers
 */
struct kfi_flow_stats {
	bool active;
	bool encrypted;
	const char *key;
	u32 send_credits;
	u32 peer_credits;
	struct kfi_stall credit_stall;
	struct kfi_stall queue_stall;
	struct kfi_stall buffer_stall;
	struct kfi_stall pool_stall;
};

#endif /* _KFI_EP_STALL_H */
