/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The tcp provider.
 *
 * Lock order:
 *
 *   bound_lock
 *     ktcp_pep.lock
 *       a socket's lock
 *         ktcp_mr.gate
 *
 * devices_lock, ktcp_keys.lock, ktcp_lender.lock, ktcp_sq.lock and ktcp_rq.lock
 * are innermost.
 */
#ifndef _KTCP_PROVIDER_H
#define _KTCP_PROVIDER_H

#include <kfi_prov.h>

/* Each endpoint has room for this many answers, and should fit a page. */
#define KTCP_MAX_READ_DEPTH 32

enum ktcp_counter {
	KTCP_BAD_HELLOS,
	KTCP_HELLO_TIMEOUTS,
	KTCP_HELLO_EVICTIONS,
	KTCP_BAD_FRAMES,
	KTCP_REFUSED_ACCESSES,
	KTCP_RECEIVE_WAITS,
	KTCP_COUNTERS
};

extern struct kfi_provider ktcp_provider;
extern struct workqueue_struct *ktcp_wq;

/* device.c */
int ktcp_devices_init(void);
void ktcp_devices_exit(void);
struct kfi_device *ktcp_device_of(struct net *net,
				  const struct sockaddr_storage *addr);
bool ktcp_link_up(struct kfi_device *device);
void ktcp_count(struct kfi_device *device, enum ktcp_counter counter);
int ktcp_hw_counters(struct kfi_device *device,
		     int (*emit)(void *arg, u32 port, const char *name,
				 u64 value),
		     void *arg);

/* listener.c */
extern const struct kfi_pep_ops ktcp_pep_ops;
void ktcp_end_listeners(struct kfi_device *device);

#endif /* _KTCP_PROVIDER_H */
