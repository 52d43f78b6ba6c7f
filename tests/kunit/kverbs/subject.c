// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A copy of the parts of kfi_kverbs that only an adapter would otherwise reach. */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

/* The tests' device does DMA and nothing else, so its keys are only memory. */
static struct ib_mr *alloc_plain_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages)
{
	struct ib_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->device = pd->device;
	return mr;
}

static int map_plain_mr(struct ib_mr *mr, struct scatterlist *sgl, int nents,
			unsigned int *offset, unsigned int page_size)
{
	return nents;
}

#define ib_alloc_mr alloc_plain_mr
#define ib_map_mr_sg map_plain_mr
#define ib_dereg_mr kfree

#include "domain.c"
#include "mr.c"
#include "payload.c"
#include "peer_check.c"
#include "region.c"
#include "strict.c"
#include "strict_dma.c"
#ifdef CONFIG_FAULT_INJECTION_DEBUG_FS
#include "fault.c"
#endif

MODULE_DESCRIPTION("Tests of kfi_kverbs's DMA and of its check of peers");
MODULE_LICENSE("Dual BSD/GPL");
