/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A rig whose peers reach it over a veth pair with NAT. Each side knows the other
 * by an address that no interface has, as if it were another machine.
 */
#ifndef _TCP_NAT_H
#define _TCP_NAT_H

#include "rig.h"

struct rig *nat_open(struct kunit *test);

/* Sends what goes to the peers through netem, or drops its queue and ends that. */
void nat_impair(struct kunit *test, const char *netem_options);
void nat_mend(struct kunit *test);

/* Whether netem has a message of @len bytes. TCP's own small packets come at any time. */
bool nat_holds(size_t len);
unsigned int nat_drops(void);

/* Nobody answers ARP for the peers any more. It gives up after @timeout_ms. */
void nat_lose_neighbour(struct kunit *test, unsigned int timeout_ms);

#endif /* _TCP_NAT_H */
