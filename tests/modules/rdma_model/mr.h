/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Keys, and access to memory through them. */
#ifndef _MODEL_MR_H
#define _MODEL_MR_H

#include "model.h"

/* Makes a segment's address a DMA address. No region has this key's index. */
#define MODEL_DMA_LKEY 0x100

/* What a driver copies to the send queue when a registration is posted. */
struct model_registration {
	/* With the index of its region; the byte is the consumer's. */
	u32 key;
	int access;
	u32 page_size;
	u32 page_count;
	u64 iova;
	u64 local_iova;
	u64 length;
};

/* Bytes that a key is to open, with the IB_ACCESS_* flags that they need. */
struct model_range {
	struct ib_pd *pd;
	u32 key;
	u64 addr;
	u32 len;
	int access;
};

extern const struct ib_device_ops model_mr_ops;

bool model_describe_registration(const struct ib_reg_wr *wr, struct model_registration *reg);

/* The rest need the device's lock. */
bool model_register(struct ib_pd *pd, const struct model_registration *reg);
bool model_invalidate(struct ib_pd *pd, u32 key);
bool model_range_allowed(const struct model_range *range);
bool model_range_copy(const struct model_range *range, void *buf, u32 len);
bool model_sges_copy(struct ib_pd *pd, const struct ib_sge *sge, u32 offset, void *buf, u32 len,
		     int access);

#endif /* _MODEL_MR_H */
