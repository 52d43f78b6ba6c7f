// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A copy of the parts of kfi_kverbs that only an adapter would otherwise reach. */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

/* The tests' device does DMA and nothing else, so its keys are only memory. */
#define ib_alloc_mr(domain, type, pages) \
({ \
	struct ib_mr *__mr = kzalloc(sizeof(*__mr), GFP_KERNEL); \
	if (__mr) \
		__mr->device = (domain)->device; \
	__mr ?: ERR_PTR(-ENOMEM); \
})
#define ib_map_mr_sg(mr, sgl, nents, offset, page_size) (nents)
#define ib_dereg_mr(mr) kfree(mr)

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
