/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef _BLK_ROGUE_H
#define _BLK_ROGUE_H

#define pr_fmt(fmt) "blk_rogue: " fmt

#include <linux/module.h>
#include <kfi_cm_ext.h>
#include <kfi_domain.h>
#include "../../../samples/blk/blk.h"

extern struct kblk_route rogue_route;
extern struct kfid_domain *rogue_domain;

u32 rogue_random(u32 bound);
size_t rogue_mutate(void *header, size_t header_len, size_t len);

int rogue_host_run(void);
int rogue_target_start(void);
void rogue_target_stop(void);

#endif /* _BLK_ROGUE_H */
