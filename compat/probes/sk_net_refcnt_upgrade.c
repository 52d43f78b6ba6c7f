// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A kernel socket can be made to pin its network namespace. */
#include <net/sock.h>

void (*probe)(struct sock *sk) = sk_net_refcnt_upgrade;
