// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Zero-copy transmission.
 *
 * No acknowledgment proves that the stack is done with a page: a retransmission
 * may still wait in a qdisc, a neighbour's queue or a NIC. So pages are lent with
 * MSG_ZEROCOPY, which has every packet that refers to them hold a reference on
 * the loan. The stack copies such a packet before it gives it to anything on this
 * machine that could keep it for long, such as a socket or a tap.
 *
 * A packet can refer to one loan only. So that small operations still share
 * packets, the first of a batch opens a loan and the next ones join it.
 * Operations complete in order, so only that first one has to wait for it.
 */
#include <linux/wait_bit.h>
#include <kfi_compat/socket.h>
#include <kfi_prov_param.h>
#include "loan.h"

/* What fills a packet, beyond which joining a loan would only delay its return. */
#define LOAN_BYTES	SZ_64K
/* Below this a copy costs less than taking and dropping the pages. */
#define LEND_MIN	SZ_4K
#define PIECES_AT_ONCE	16
#define PAUSE		(10 * HZ)

enum { LEND_NEVER, LEND_UNLESS_COPIED, LEND_ALWAYS };

static unsigned int zero_copy = LEND_UNLESS_COPIED;
kfi_ranged_param(zero_copy, zero_copy, LEND_NEVER, LEND_ALWAYS, 0644);
MODULE_PARM_DESC(zero_copy,
		 "Lend pages to TCP: 0 never, 1 unless the stack copies them anyway (default), 2 always");

void ktcp_lender_init(struct ktcp_lender *lender, struct ktcp_worker *worker)
{
	spin_lock_init(&lender->lock);
	lender->policy = READ_ONCE(zero_copy);
	lender->worker = worker;
}

/* The stack's copy costs more than ours, and cannot use the memory reserves. */
static bool stack_would_copy(const struct ktcp_lender *lender,
			     const struct sock *sk)
{
	return (sk->sk_route_caps & NETIF_F_LOOPBACK) ||
	       time_is_after_jiffies64((u64)atomic64_read(&lender->paused_until));
}

/* The stack takes a reference on each page, which slab memory does not allow. */
static bool pages_can_be_lent(const struct kfi_buf *buf)
{
	struct kfi_buf_iter iter = kfi_buf_start(buf, 0);
	struct kfi_piece piece;

	while (kfi_buf_next(&iter, &piece) > 0)
		for (unsigned long i = 0; i < PFN_UP(piece.offset + piece.len); i++)
			if (!sendpage_ok(pfn_to_page(page_to_pfn(piece.page) + i)))
				return false;
	return true;
}

bool ktcp_may_lend(const struct ktcp_lender *lender, const struct sock *sk,
		   const struct kfi_buf *buf)
{
	if (buf->len < LEND_MIN || lender->policy == LEND_NEVER)
		return false;
	if (lender->policy == LEND_UNLESS_COPIED && stack_would_copy(lender, sk))
		return false;
	/* tcp_mtu_probe() moves pages to a packet that does not hold their loan. */
	if (READ_ONCE(sock_net(sk)->ipv4.sysctl_tcp_mtu_probing) ||
	    inet_csk(sk)->icsk_mtup.enabled)
		return false;
	return pages_can_be_lent(buf);
}

/* The stack drops a reference through this, in any context. */
static void loan_put(struct sk_buff *skb, struct ubuf_info *ubuf, bool uncopied)
{
	struct ktcp_loan *loan = container_of(ubuf, struct ktcp_loan, ubuf);
	struct ktcp_lender *lender = loan->lender;
	unsigned long irq_flags;

	/* A packet that was linearized for its NIC costs that copy, lent or not. */
	if (!uncopied && skb_is_nonlinear(skb))
		atomic64_set(&lender->paused_until, get_jiffies_64() + PAUSE);
	if (refcount_dec_not_one(&ubuf->refcnt))
		return;
	spin_lock_irqsave(&lender->lock, irq_flags);
	/* Once the count is 0, another operation may be using the loan's memory. */
	if (refcount_dec_and_test(&ubuf->refcnt) && lender->awaited == loan) {
		lender->awaited = NULL;
		ktcp_worker_kick(lender->worker);
		wake_up_var(&lender->awaited);
	}
	spin_unlock_irqrestore(&lender->lock, irq_flags);
}

KFI_DEFINE_UBUF_INIT(init_ubuf, loan_put)

static void open_loan(struct ktcp_lender *lender, struct ktcp_loan *loan)
{
	/* It may be out still, if its operation takes several turns or is repeated. */
	if (!refcount_inc_not_zero(&loan->ubuf.refcnt)) {
		loan->lender = lender;
		init_ubuf(&loan->ubuf);
		/* Without the second flag, TCP's own clones would be copies. */
		loan->ubuf.flags = SKBFL_ZEROCOPY_FRAG | SKBFL_DONT_ORPHAN;
		refcount_set(&loan->ubuf.refcnt, 1);
	}
	lender->open = loan;
	lender->open_bytes = 0;
}

/* Lets no more pages join the open loan, which cannot return before this. */
void ktcp_lender_close_loan(struct ktcp_lender *lender)
{
	if (lender->open)
		loan_put(NULL, &lender->open->ubuf, true);
	lender->open = NULL;
}

/*
 * Writes some of @buf from @offset to the locked socket, and returns as sendmsg().
 * The pages go on @loan, or on the open one, which must be an older operation's.
 */
int ktcp_lend(struct ktcp_lender *lender, struct ktcp_loan *loan,
	      struct sock *sk, const struct kfi_buf *buf, size_t offset)
{
	struct msghdr msg = { .msg_flags = KTCP_SEND_FLAGS | MSG_ZEROCOPY };
	struct bio_vec pieces[PIECES_AT_ONCE];
	size_t len, count = ARRAY_SIZE(pieces);
	int ret;

	if (lender->open != loan && lender->open_bytes >= LOAN_BYTES)
		ktcp_lender_close_loan(lender);
	if (!lender->open)
		open_loan(lender, loan);
	msg.msg_ubuf = &lender->open->ubuf;
	len = kfi_buf_slice(buf, offset, SIZE_MAX, U32_MAX, pieces, &count);
	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, pieces, count, len);
	ret = tcp_sendmsg_locked(sk, &msg, msg_data_left(&msg));
	if (ret > 0)
		lender->open_bytes += ret;
	return ret;
}

static bool has_returned(struct ktcp_loan *loan)
{
	struct ktcp_lender *lender = loan->lender;
	bool out;

	spin_lock_irq(&lender->lock);
	out = ktcp_loan_is_out(loan);
	if (out)
		lender->awaited = loan;
	spin_unlock_irq(&lender->lock);
	return !out;
}

/* Returns whether the pages are back. If not, their return kicks the worker. */
bool ktcp_loan_poll(struct ktcp_loan *loan)
{
	return likely(!ktcp_loan_is_out(loan)) || has_returned(loan);
}

/*
 * For a connection that was reset, so that only this machine's transmit queues
 * can still have the pages. Nothing can take a packet back from those, and no
 * peer decides when they send or drop it.
 */
void ktcp_loan_wait(struct ktcp_loan *loan)
{
	if (ktcp_loan_is_out(loan))
		wait_var_event(&loan->lender->awaited, has_returned(loan));
}

/* Once all loans are back: waits for the last put to let go of @lender. */
void ktcp_lender_destroy(struct ktcp_lender *lender)
{
	spin_lock_irq(&lender->lock);
	spin_unlock_irq(&lender->lock);
}
