/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What strict mode's checks of requests need of its record of mappings. */
#ifndef _KVERBS_STRICT_DMA_H
#define _KVERBS_STRICT_DMA_H

#include <linux/ratelimit.h>
#include "strict.h"

/* The unit test supplies its own. */
#ifndef complain
#define complain(fmt, ...) WARN_RATELIMIT(1, "kfi_kverbs: strict: " fmt "\n", ##__VA_ARGS__)
#endif

#define refuse(...) ({ complain(__VA_ARGS__); -EINVAL; })

/* Turns a CPU address into a DMA address, and back. */
static inline u64 flip(u64 addr)
{
	return addr ^ BIT_ULL(BITS_PER_LONG - 1);
}

/* Returns 0, or -EINVAL after a complaint that names @what. */
int kverbs_check_mapped(struct ib_pd *pd, const char *what, u64 addr, u32 len,
			enum dma_data_direction dir);

#endif /* _KVERBS_STRICT_DMA_H */
