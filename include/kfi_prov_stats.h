/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What providers and channels count, and kfi reports. Part of the provider API. */
#ifndef _KFI_PROV_STATS_H
#define _KFI_PROV_STATS_H

#include <linux/atomic.h>
#include <linux/percpu.h>
#include <linux/timekeeping.h>

/**
 * enum kfi_traffic - kinds of operation, as counted
 * @KFI_TRAFFIC_SEND: sends, when posted
 * @KFI_TRAFFIC_RECV: receives, when they complete
 * @KFI_TRAFFIC_READ: RDMA reads, when posted
 * @KFI_TRAFFIC_WRITE: RDMA writes, when posted
 * @KFI_TRAFFIC_ATOMIC: atomics, when posted
 * @KFI_TRAFFIC_REMOTE_READ: per-I/O regions opened for the peer to read. An
 *	adapter does not tell what the peer then does with them.
 * @KFI_TRAFFIC_REMOTE_WRITE: per-I/O regions opened for the peer to write
 * @KFI_TRAFFIC_KINDS: the number of kinds
 */
enum kfi_traffic {
	KFI_TRAFFIC_SEND,
	KFI_TRAFFIC_RECV,
	KFI_TRAFFIC_READ,
	KFI_TRAFFIC_WRITE,
	KFI_TRAFFIC_ATOMIC,
	KFI_TRAFFIC_REMOTE_READ,
	KFI_TRAFFIC_REMOTE_WRITE,
	KFI_TRAFFIC_KINDS
};

/**
 * enum kfi_fault - causes of errors, as counted
 * @KFI_FAULT_FLUSHED: an operation was cancelled when its connection ended
 * @KFI_FAULT_TIMEOUT: the peer did not acknowledge an operation
 * @KFI_FAULT_NO_RECEIVE: the peer had no receive posted
 * @KFI_FAULT_LENGTH: a message was longer than its buffer
 * @KFI_FAULT_REMOTE: the peer refused an access or a request
 * @KFI_FAULT_LOCAL: any other failed operation
 * @KFI_FAULT_CONNECT: a connection attempt failed
 * @KFI_FAULT_CREDITS: a peer was cut off for sending beyond its credits
 * @KFI_FAULT_PROTOCOL: a peer was cut off for a malformed message
 * @KFI_FAULT_KEEPALIVE: a peer was cut off for its silence
 * @KFI_FAULT_KINDS: the number of causes
 */
enum kfi_fault {
	KFI_FAULT_FLUSHED,
	KFI_FAULT_TIMEOUT,
	KFI_FAULT_NO_RECEIVE,
	KFI_FAULT_LENGTH,
	KFI_FAULT_REMOTE,
	KFI_FAULT_LOCAL,
	KFI_FAULT_CONNECT,
	KFI_FAULT_CREDITS,
	KFI_FAULT_PROTOCOL,
	KFI_FAULT_KEEPALIVE,
	KFI_FAULT_KINDS
};

/**
 * struct kfi_counters - one CPU's counts for one NIC and one peer device
 * @ops: operations, by &enum kfi_traffic
 * @bytes: their bytes
 * @faults: errors, by &enum kfi_fault
 */
struct kfi_counters {
	u64 ops[KFI_TRAFFIC_KINDS];
	u64 bytes[KFI_TRAFFIC_KINDS];
	u64 faults[KFI_FAULT_KINDS];
};

/**
 * struct kfi_stall - how often and how long something had to wait
 * @since: when the present wait began, in nanoseconds; 0 if there is none
 * @count: waits begun
 * @total_ns: the length of those that have ended
 */
struct kfi_stall {
	atomic64_t since;
	atomic64_t count;
	atomic64_t total_ns;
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
 * @send_credits: messages that this end may send now
 * @peer_credits: messages that the peer may send now
 * @credit_stall: sends refused for want of credits
 * @queue_stall: operations refused for want of a place in the transmit queue
 * @buffer_stall: sends refused for want of a pool buffer
 * @pool_stall: grants put off for want of pool buffers
 */
struct kfi_flow_stats {
	bool active;
	u32 send_credits;
	u32 peer_credits;
	struct kfi_stall credit_stall;
	struct kfi_stall queue_stall;
	struct kfi_stall buffer_stall;
	struct kfi_stall pool_stall;
};

#endif /* _KFI_PROV_STATS_H */
