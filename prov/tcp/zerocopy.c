// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Zero-copy transmission.
 *
 * No acknowledgment proves that the stack is done with a page: a retransmission may still
 * wait in a qdisc, a neighbour's queue or a NIC. So pages are sent with MSG_ZEROCOPY, and
 * every skb that refers to them holds a reference on a ubuf_info. The stack copies such an
 * skb before it gives it to anything on this machine that could keep it for long, such as
 * a socket or a tap.
 *
 * An skb can refer to one ubuf only. So that small operations still share packets, a batch
 * of them uses the ubuf of its first. Operations complete in order, so only that first one
 * has to wait for the pages.
 */
#include <linux/wait_bit.h>
#include <kfi_compat/socket.h>
#include <kfi_prov_param.h>
#include "zerocopy.h"

/* Fills a GSO packet. A larger batch would only delay its completions. */
#define ZC_BATCH_BYTES	SZ_64K
/* Below this a copy costs less than taking and dropping the pages. */
#define ZC_MIN_BYTES	SZ_4K
#define PIECES_AT_ONCE	16
#define ZC_PAUSE	(10 * HZ)

enum { ZC_NEVER, ZC_UNLESS_COPIED, ZC_ALWAYS };

static unsigned int zero_copy = ZC_UNLESS_COPIED;
kfi_ranged_param(zero_copy, zero_copy, ZC_NEVER, ZC_ALWAYS, 0644);
MODULE_PARM_DESC(zero_copy,
		 "Send with MSG_ZEROCOPY: 0 never, 1 unless the stack copies anyway (default), 2 always");

void ktcp_zc_init(struct ktcp_zc *zc, struct ktcp_worker *worker)
{
	spin_lock_init(&zc->lock);
	zc->policy = READ_ONCE(zero_copy);
	zc->worker = worker;
}

/* The stack's copy costs more than ours, and cannot use the memory reserves. */
static bool ktcp_stack_would_copy(const struct ktcp_zc *zc, const struct sock *sk)
{
	return (sk->sk_route_caps & NETIF_F_LOOPBACK) ||
	       time_is_after_jiffies64((u64)atomic64_read(&zc->paused_until));
}

/* The stack takes a reference on each page, which slab memory does not allow. */
static bool ktcp_sendpages_ok(const struct kfi_buf *buf)
{
	struct kfi_buf_iter iter = kfi_buf_start(buf, 0);
	struct kfi_piece piece;

	while (kfi_buf_next(&iter, &piece) > 0)
		for (unsigned long i = 0; i < PFN_UP(piece.offset + piece.len); i++)
			if (!sendpage_ok(pfn_to_page(page_to_pfn(piece.page) + i)))
				return false;
	return true;
}

bool ktcp_zc_allowed(const struct ktcp_zc *zc, const struct sock *sk, const struct kfi_buf *buf)
{
	if (buf->len < ZC_MIN_BYTES || zc->policy == ZC_NEVER)
		return false;
	if (zc->policy == ZC_UNLESS_COPIED && ktcp_stack_would_copy(zc, sk))
		return false;
	/* tcp_mtu_probe() moves pages to an skb that does not hold their ubuf. */
	if (READ_ONCE(sock_net(sk)->ipv4.sysctl_tcp_mtu_probing) ||
	    inet_csk(sk)->icsk_mtup.enabled)
		return false;
	return ktcp_sendpages_ok(buf);
}

/* The stack drops a reference through this, in any context. */
static void ktcp_ubuf_put(struct sk_buff *skb, struct ubuf_info *info, bool uncopied)
{
	struct ktcp_ubuf *ubuf = container_of(info, struct ktcp_ubuf, info);
	struct ktcp_zc *zc = ubuf->zc;
	unsigned long irq_flags;

	/* An skb that was linearized for its NIC costs that copy, zero-copy or not. */
	if (!uncopied && skb_is_nonlinear(skb))
		atomic64_set(&zc->paused_until, get_jiffies_64() + ZC_PAUSE);
	if (refcount_dec_not_one(&info->refcnt))
		return;
	spin_lock_irqsave(&zc->lock, irq_flags);
	/* Once the count is 0, another operation may be using the slot that holds @ubuf. */
	if (refcount_dec_and_test(&info->refcnt) && zc->waiting_for == ubuf) {
		zc->waiting_for = NULL;
		ktcp_worker_kick(zc->worker);
		wake_up_var(&zc->waiting_for);
	}
	spin_unlock_irqrestore(&zc->lock, irq_flags);
}

KFI_DEFINE_UBUF_INIT(ktcp_init_ubuf_info, ktcp_ubuf_put)

static void ktcp_zc_open_batch(struct ktcp_zc *zc, struct ktcp_ubuf *ubuf)
{
	/* It is still busy if its operation takes several pushes, or is retransmitted. */
	if (!refcount_inc_not_zero(&ubuf->info.refcnt)) {
		ubuf->zc = zc;
		ktcp_init_ubuf_info(&ubuf->info);
		/* Without the second flag, TCP's own clones would be copies. */
		ubuf->info.flags = SKBFL_ZEROCOPY_FRAG | SKBFL_DONT_ORPHAN;
		refcount_set(&ubuf->info.refcnt, 1);
	}
	zc->open = ubuf;
	zc->open_bytes = 0;
}

/* Drops the open batch's own reference, without which its operations cannot complete. */
void ktcp_zc_close_batch(struct ktcp_zc *zc)
{
	if (zc->open)
		ktcp_ubuf_put(NULL, &zc->open->info, true);
	zc->open = NULL;
}

/*
 * Writes some of @buf from @offset to the locked socket, and returns as sendmsg(). @ubuf
 * tracks the pages, unless they join the open batch, which must be an older operation's.
 */
int ktcp_zc_send(struct ktcp_zc *zc, struct ktcp_ubuf *ubuf,
		 struct sock *sk, const struct kfi_buf *buf, size_t offset)
{
	struct msghdr msg = { .msg_flags = KTCP_SEND_FLAGS | MSG_MORE | MSG_ZEROCOPY };
	struct bio_vec pieces[PIECES_AT_ONCE];
	size_t len, count = ARRAY_SIZE(pieces);
	int ret;

	if (zc->open != ubuf && zc->open_bytes >= ZC_BATCH_BYTES)
		ktcp_zc_close_batch(zc);
	if (!zc->open)
		ktcp_zc_open_batch(zc, ubuf);
	msg.msg_ubuf = &zc->open->info;
	len = kfi_buf_slice(buf, offset, SIZE_MAX, U32_MAX, pieces, &count);
	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, pieces, count, len);
	ret = tcp_sendmsg_locked(sk, &msg, msg_data_left(&msg));
	if (ret > 0)
		zc->open_bytes += ret;
	return ret;
}

static bool ktcp_ubuf_released(struct ktcp_ubuf *ubuf)
{
	struct ktcp_zc *zc = ubuf->zc;
	bool busy;

	spin_lock_irq(&zc->lock);
	busy = ktcp_ubuf_busy(ubuf);
	if (busy)
		zc->waiting_for = ubuf;
	spin_unlock_irq(&zc->lock);
	return !busy;
}

/* Returns whether the stack has released the pages. If not, the release kicks the worker. */
bool ktcp_ubuf_poll(struct ktcp_ubuf *ubuf)
{
	return likely(!ktcp_ubuf_busy(ubuf)) || ktcp_ubuf_released(ubuf);
}

/*
 * For a connection that was reset, so that only this machine's transmit queues
 * can still have the pages. Nothing can take a packet back from those, and no
 * peer decides when they send or drop it.
 */
void ktcp_ubuf_wait(struct ktcp_ubuf *ubuf)
{
	if (ktcp_ubuf_busy(ubuf))
		wait_var_event(&ubuf->zc->waiting_for, ktcp_ubuf_released(ubuf));
}

/* Once no ubuf is busy: waits for the last put to unlock @zc. */
void ktcp_zc_destroy(struct ktcp_zc *zc)
{
	spin_lock_irq(&zc->lock);
	spin_unlock_irq(&zc->lock);
}
