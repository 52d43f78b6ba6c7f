// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The choice of a reserved source port, for every provider. */
#include <linux/cred.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/sched/task.h>
#include "ep/endpoint.h"

/* sunrpc's range, which stays clear of the well-known services. */
#define MIN_PORT	665
#define MAX_PORT	1023
#define NR_PORTS	(MAX_PORT - MIN_PORT + 1)

/*
 * Searches begin where the last one left off, so that a port rests for as long
 * as possible: the peer may still have a socket of its previous connection. For
 * the same reason the first search after a restart begins at random.
 */
static unsigned int advance_cursor(void)
{
	static atomic_t cursor;

	get_random_once(&cursor, sizeof(cursor));
	return (unsigned int)atomic_inc_return(&cursor) % NR_PORTS;
}

static u16 next_port(struct kfi_ep_priv *ep)
{
	unsigned int index = advance_cursor();

	/* Other searches move the cursor too, and this one must miss no port. */
	if (!ep->ports_tried)
		ep->first_port = index;
	return MIN_PORT + (ep->first_port + ep->ports_tried++) % NR_PORTS;
}

int kfi_ep_bind_source(struct kfi_ep *ep, int (*bind)(struct kfi_ep *ep))
{
	const struct cred *caller;
	int ret = -EADDRINUSE;

	if (!ep->options.reserved_port)
		return bind(ep);

	/* The port vouches for the kernel, whichever task it happens to run in. */
	caller = override_creds(rcu_access_pointer(init_task.cred));
	while (ret == -EADDRINUSE && kfi_ep_priv(ep)->ports_tried < NR_PORTS) {
		kfi_addr_set_port(&ep->local, next_port(kfi_ep_priv(ep)));
		ret = bind(ep);
	}
	revert_creds(caller);
	return ret;
}
EXPORT_SYMBOL_GPL(kfi_ep_bind_source);
