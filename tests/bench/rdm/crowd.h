/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Thousands of mock peers of one reliable datagram endpoint. */
#ifndef _RDM_BENCH_CROWD_H
#define _RDM_BENCH_CROWD_H

#include <linux/types.h>

int crowd_grow(const char *hub, const char *port, unsigned int count);
unsigned int crowd_size(void);
/* From the next peer in turn: 8 bytes with tag 0. Returns once the hub has answered. */
int crowd_send(void);
void crowd_close(void);

#endif /* _RDM_BENCH_CROWD_H */
