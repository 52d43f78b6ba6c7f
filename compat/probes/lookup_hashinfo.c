// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/inet_hashtables.h>

struct sock *probe(struct net *net, struct inet_hashinfo *table);

struct sock *probe(struct net *net, struct inet_hashinfo *table)
{
	return inet_lookup_established(net, table, 0, 0, 0, 0, 0);
}
