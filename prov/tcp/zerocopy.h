/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tracking of the pages that are sent with MSG_ZEROCOPY. */
#ifndef _KTCP_ZEROCOPY_H
#define _KTCP_ZEROCOPY_H

#include "socket.h"

/* One connection's zero-copy state. */
struct ktcp_zc {
	/* The ubuf of the open batch, which further sends may join, and its bytes so far. */
	struct ktcp_ubuf *open;
	u32 open_bytes;
	/* The zero_copy parameter when the endpoint was opened. */
	unsigned int policy;
	/* In jiffies_64: pages are copied until then, as the stack did so anyway. */
	atomic64_t paused_until;

	spinlock_t lock;		/* guards @waiting_for, and a ubuf's last put */
	/* The ubuf whose last put kicks @worker. */
	const struct ktcp_ubuf *waiting_for;
	struct ktcp_worker *worker;
};

struct ktcp_ubuf {
	/* Counts the skbs that refer to the pages, and 1 while its batch is open. */
	struct ubuf_info info;
	struct ktcp_zc *zc;
};

void ktcp_zc_init(struct ktcp_zc *zc, struct ktcp_worker *worker);
void ktcp_zc_destroy(struct ktcp_zc *zc);
bool ktcp_zc_allowed(const struct ktcp_zc *zc, const struct sock *sk, const struct kfi_buf *buf);
int ktcp_zc_send(struct ktcp_zc *zc, struct ktcp_ubuf *ubuf,
		 struct sock *sk, const struct kfi_buf *buf, size_t offset);
void ktcp_zc_close_batch(struct ktcp_zc *zc);

bool ktcp_ubuf_poll(struct ktcp_ubuf *ubuf);
void ktcp_ubuf_wait(struct ktcp_ubuf *ubuf);

static inline void ktcp_ubuf_init(struct ktcp_ubuf *ubuf)
{
	refcount_set(&ubuf->info.refcnt, 0);
}

static inline bool ktcp_ubuf_busy(const struct ktcp_ubuf *ubuf)
{
	return refcount_read(&ubuf->info.refcnt);
}

#endif /* _KTCP_ZEROCOPY_H */
