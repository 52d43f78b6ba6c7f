/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Strict mode: makes software devices as unforgiving as an adapter. */
#ifndef _KVERBS_STRICT_H
#define _KVERBS_STRICT_H

#include <linux/jump_label.h>
#include <rdma/ib_verbs.h>

/* Counts the use of one send queue, apart from the provider's own count. */
struct kverbs_ledger;

DECLARE_STATIC_KEY_FALSE(kverbs_strict);

static inline bool kverbs_is_strict(struct ib_device *device)
{
	return static_branch_unlikely(&kverbs_strict) &&
	       ib_uses_virt_dma(device);
}

/* Turns the key on if the module parameter says so. */
void kverbs_strict_init(void);

/* Returns NULL outside strict mode, or an ERR_PTR(). Free takes NULL too. */
struct kverbs_ledger *kverbs_ledger_alloc(struct ib_device *device,
					  u32 max_send_wr);
void kverbs_ledger_free(struct kverbs_ledger *ledger);

/* Complains of mappings that outlive @pd. Does nothing outside strict mode. */
void kverbs_strict_pd_done(struct ib_pd *pd);

/* The twins of the calls in hw.h. Any context; requests are left as they were. */
int kverbs_strict_map(struct ib_pd *pd, struct page *page, u32 offset, u32 len,
		      enum dma_data_direction dir, u64 *addr);
void kverbs_strict_unmap(struct ib_pd *pd, u64 addr, u32 len,
			 enum dma_data_direction dir);
void kverbs_strict_sync(struct ib_pd *pd, u64 addr, u32 len,
			enum dma_data_direction dir);
int kverbs_strict_map_mr_sg(struct ib_mr *mr, struct scatterlist *sgl,
			    int nents, enum dma_data_direction dir);
int kverbs_strict_post_send(struct ib_qp *qp, struct kverbs_ledger *ledger,
			    struct ib_send_wr *wr);
void kverbs_strict_reaped(struct kverbs_ledger *ledger, const struct ib_wc *wc);
int kverbs_strict_post_recv(struct ib_qp *qp, struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad_wr);
int kverbs_strict_post_srq_recv(struct ib_srq *srq, struct ib_recv_wr *wr,
				const struct ib_recv_wr **bad_wr);

#endif /* _KVERBS_STRICT_H */
