/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What is counted for each NIC. */
#ifndef _KFI_DEVICE_COUNTERS_H
#define _KFI_DEVICE_COUNTERS_H

#include <linux/percpu.h>

/**
 * enum kfi_traffic - kinds of operation, as counted
 * @KFI_TRAFFIC_SEND: sends, when posted
 * @KFI_TRAFFIC_RECV: receives, when they complete
 * @KFI_TRAFFIC_READ: RDMA reads, when posted
 * @KFI_TRAFFIC_WRITE: RDMA writes, when posted
 * @KFI_TRAFFIC_ATOMIC: atomics, when posted
 * @KFI_TRAFFIC_REMOTE_READ: fast registrations for the peer to read. An adapter does
 *	not tell what the peer then does with them. For datagrams, the reads that were served.
 * @KFI_TRAFFIC_REMOTE_WRITE: the same for the peer's writes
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
 * @KFI_FAULT_FLUSHED: an operation was flushed when its connection stopped
 * @KFI_FAULT_TIMEOUT: the peer did not acknowledge an operation
 * @KFI_FAULT_NO_RECEIVE: the peer had no receive posted
 * @KFI_FAULT_LENGTH: a message was longer than its buffer
 * @KFI_FAULT_REMOTE: the peer refused an access or a request
 * @KFI_FAULT_LOCAL: any other failed operation
 * @KFI_FAULT_CONNECT: a connection attempt failed
 * @KFI_FAULT_CREDITS: a peer was cut off for sending beyond its credits
 * @KFI_FAULT_PROTOCOL: a peer was cut off for a malformed message
 * @KFI_FAULT_KEEPALIVE: a peer was cut off for its silence
 * @KFI_FAULT_AUTH: authentication or a TLS handshake failed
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
	KFI_FAULT_AUTH,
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

#endif /* _KFI_DEVICE_COUNTERS_H */
