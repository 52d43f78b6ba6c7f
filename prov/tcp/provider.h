/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The tcp provider.
 *
 * Lock order:
 *
 *   ktcp_pep.lock
 *     a socket's lock
 *       a region, from kfi_soft_mr_begin()
 *
 * With TLS a region comes before the socket's lock, which is of a class of its own.
 *
 * ktcp_zc.lock, ktcp_sq.lock and the receive queue's lock are innermost.
 */
#ifndef _KTCP_PROVIDER_H
#define _KTCP_PROVIDER_H

#include <kfi_prov_soft.h>

/* Each endpoint embeds this many read responses, and should fit a page. */
#define KTCP_MAX_READ_DEPTH 32

enum ktcp_counter {
	KTCP_BAD_HELLOS,
	KTCP_HELLO_TIMEOUTS,
	KTCP_HELLO_EVICTIONS,
	KTCP_BAD_FRAMES,
	KTCP_REFUSED_ACCESSES,
	KTCP_RECEIVE_WAITS,
};

extern struct kfi_provider ktcp_provider;
extern struct workqueue_struct *ktcp_wq, *ktcp_busy_wq;
extern const struct kfi_ep_ops ktcp_ep_ops;
extern const struct kfi_pep_ops ktcp_pep_ops;

static inline void ktcp_count(struct kfi_device *device, enum ktcp_counter counter)
{
	kfi_device_count(device, counter, 1);
}

#endif /* _KTCP_PROVIDER_H */
