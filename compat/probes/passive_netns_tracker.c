// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/net_namespace.h>

static inline void probe(struct net *net)
{
	__netns_tracker_free(net, NULL, false);
}
