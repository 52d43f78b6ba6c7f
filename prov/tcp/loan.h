/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Pages that the network stack borrows instead of copying them. */
#ifndef _KTCP_LOAN_H
#define _KTCP_LOAN_H

#include "socket.h"

/* What the loans of one connection share. */
struct ktcp_lender {
	/* The loan that further pages may join, and its bytes so far. */
	struct ktcp_loan *open;
	u32 open_bytes;
	/* The zero_copy parameter when the endpoint was opened. */
	unsigned int policy;
	/* In jiffies_64: pages are copied until then, as the stack did so anyway. */
	atomic64_t paused_until;

	spinlock_t lock;		/* guards @awaited, and a loan's last put */
	/* The loan whose return kicks @worker. */
	const struct ktcp_loan *awaited;
	struct ktcp_worker *worker;
};

struct ktcp_loan {
	/* Counts the packets that refer to the pages, and 1 while it is open. */
	struct ubuf_info ubuf;
	struct ktcp_lender *lender;
};

void ktcp_lender_init(struct ktcp_lender *lender, struct ktcp_worker *worker);
void ktcp_lender_destroy(struct ktcp_lender *lender);
bool ktcp_may_lend(const struct ktcp_lender *lender, const struct sock *sk,
		   const struct kfi_buf *buf);
int ktcp_lend(struct ktcp_lender *lender, struct ktcp_loan *loan,
	      struct sock *sk, const struct kfi_buf *buf, size_t offset);
void ktcp_lender_close_loan(struct ktcp_lender *lender);

bool ktcp_loan_poll(struct ktcp_loan *loan);
void ktcp_loan_wait(struct ktcp_loan *loan);

static inline void ktcp_loan_init(struct ktcp_loan *loan)
{
	refcount_set(&loan->ubuf.refcnt, 0);
}

static inline bool ktcp_loan_is_out(const struct ktcp_loan *loan)
{
	return refcount_read(&loan->ubuf.refcnt);
}

#endif /* _KTCP_LOAN_H */
