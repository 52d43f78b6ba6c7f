/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A connected endpoint. Posts only fill its queues. One work item does the rest, unless
 * kfi_push() does the sending. Once the connection is established, the mutex guards every
 * member that no other lock is named for, until the stop operation takes over.
 */
#ifndef _KTCP_ENDPOINT_H
#define _KTCP_ENDPOINT_H

#include <linux/kfifo.h>
#include <kfi_prov_ring.h>
#include "hello.h"
#include "tls.h"
#include "zerocopy.h"

/* Bytes that one direction moves before the other, and other work, get a turn. */
#define KTCP_BUDGET SZ_256K

/* An operation in the send queue. */
struct ktcp_op {
	struct kfi_pending op;
	struct kfi_buf buf;
	u64 key;
	u64 addr;
	u64 data;
	/* Tracks its zero-copy pages, and those of later operations in its batch. */
	struct ktcp_ubuf ubuf;
	/* Its sequence number. An MR operation has that of the next request. */
	u32 seq;
	/* A read has its data, or an MR was registered or invalidated. */
	bool done;
	/* The segments of @buf, or the bytes of an inject. */
	u64 vector[];
};

struct ktcp_sq {
	spinlock_t lock;		/* guards the ring's head, and @next_seq to @deferred */
	struct kfi_ring ring;
	u32 next_seq;
	bool closed;
	/* The worker needs no kick. It sets this unlocked, and clears it locked. */
	bool awake;
	/* KFI_MORE has put off a kick. */
	bool deferred;

	/* The peer has finished those before this position; the stack may have their pages. */
	u32 unfinished;
	/* The position of the next operation to start. */
	u32 cursor;
	/* Requests before these are begun, in the socket, and acknowledged. */
	u32 started;
	u32 sent;
	u32 acked;
	/* The peer was asked to acknowledge those before this. */
	u32 asked;
	/* Operations started since then, and whether the next frame is to ask again. */
	u32 unsignaled;
	bool wants_ack;
	/* Lazy operations before this number get acknowledged when @lazy_timer has run. */
	u32 lazy;
	bool lazy_due;
	struct delayed_work lazy_timer;
	/* The most requests that may be unacknowledged. */
	u32 window;
	u32 reads;
	/* The peer has dropped all unacknowledged requests, so they must be sent again. */
	bool rewind;
	/* If @failure.err is set, the status of request @failed_seq. Others are flushed. */
	struct kfi_result failure;
	u32 failed_seq;
};

/* The frame on its way into the socket. */
struct ktcp_tx {
	struct ktcp_frame frame;
	u32 header_left;
	u32 payload_left;
	/* The operation, if the frame is a request. */
	struct ktcp_op *op;
	/* The payload goes with MSG_ZEROCOPY, or else is copied from @payload. */
	bool zerocopy;
	struct iov_iter payload;
	struct ktcp_zc zc;
	/* The payload of a KTCP_DATA frame. */
	struct kfi_soft_access source;
	/* The latest write had MSG_MORE, so TCP may be holding bytes back. */
	bool corked;
	/* Bytes of frames that the socket has taken. */
	u64 written;
	/* What @written was after the latest byte of a request. */
	u64 requests_end;
	/* The acknowledgment in the latest frame. */
	u32 ack;
	/* The socket's error. Nothing more is sent, but the rest is read. */
	int err;
};

/* A read of the peer's that awaits its KTCP_DATA response. */
struct ktcp_read_response {
	struct kfi_soft_access source;
	u32 seq;
};

enum ktcp_rx_state {
	KTCP_RX_READY,
	/* Receiver not ready: requests are dropped until a receive is posted... */
	KTCP_RX_RNR,
	/* ... and then until the first of them comes again. */
	KTCP_RX_RESUMING,
};

/* The frame on its way out of the socket. */
struct ktcp_rx {
	struct ktcp_frame frame;
	u32 header_received;
	u32 payload_left;
	/* It is a request, and is being dropped. */
	bool dropped;
	/* Where the payload of a send or of a read response goes. */
	struct iov_iter payload;
	/* Where that of a write goes. */
	struct kfi_soft_access sink;
	struct kfi_soft_recv *receive;
	/* The number of the next request to carry out. */
	u32 expected;
	bool ack_due;
	enum ktcp_rx_state state;
	/* When KTCP_RX_RNR times out, unless KFI_OPT_RNR_RETRY sets no limit. */
	unsigned long rnr_deadline;

	DECLARE_KFIFO(responses, struct ktcp_read_response, KTCP_MAX_READ_DEPTH);
};

/* The hellos of an endpoint that connects, or that accepts with TLS. */
struct ktcp_handshake {
	struct ktcp_hello_buf buf;
	bool sent;
};

struct ktcp_ep {
	struct kfi_ep base;
	struct socket *sock;
	/* If the socket is, or is to be, encrypted. Valid as long as @sock. */
	struct ktcp_tls *tls;
	struct mutex mutex;		/* comes before the socket's lock */
	struct ktcp_worker worker;
	struct ktcp_watch watch;
	/* The hellos are through, and frames follow. */
	bool established;
	/* There are completions since the last kfi_ep_notify(). */
	bool completed;
	/* The KTCP_REFUSE to send before closing, if any. */
	enum ktcp_reason refusal;
	u32 refused_seq;
	struct ktcp_sq sq;
	struct ktcp_tx tx;
	struct ktcp_rx rx;
	struct kfi_soft_rx rq;
	struct ktcp_handshake handshake;
};

static inline struct ktcp_ep *to_ktcp_ep(struct kfi_ep *ep)
{
	return container_of(ep, struct ktcp_ep, base);
}

static inline bool ktcp_uses_tls(const struct ktcp_ep *ep)
{
	return KTCP_HAS_TLS && unlikely(ep->tls);
}

/* endpoint.c */
void ktcp_ep_fail(struct ktcp_ep *ep, int err, enum ktcp_reason reason);
void ktcp_ep_refuse(struct ktcp_ep *ep, u32 seq, enum ktcp_reason reason);

/* connect.c */
int ktcp_connect(struct kfi_ep *base, const void *data, size_t len);
int ktcp_accept(struct kfi_ep *base, void *handle, const void *data, size_t len);
void ktcp_handshake(struct ktcp_ep *ep);

/* sq.c */
void ktcp_sq_init(struct ktcp_sq *sq);
int ktcp_sq_enable(struct ktcp_ep *ep);
int ktcp_transmit(struct kfi_ep *base, const struct kfi_xfer *xfer);
void ktcp_submit(struct kfi_ep *base);
struct ktcp_op *ktcp_sq_start_next(struct ktcp_ep *ep);
bool ktcp_sq_asks_for_ack(struct ktcp_sq *sq);
bool ktcp_sq_acknowledge(struct ktcp_ep *ep, u32 ack);
struct ktcp_op *ktcp_sq_find_read(struct ktcp_sq *sq, u32 seq);
void ktcp_sq_finish_read(struct ktcp_ep *ep);
u32 ktcp_sq_oldest_seq(const struct ktcp_sq *sq);
void ktcp_sq_fail(struct ktcp_ep *ep, u32 seq, int err, enum ktcp_reason reason);
void ktcp_sq_retire(struct ktcp_ep *ep);
bool ktcp_sq_has_busy_ubufs(const struct ktcp_sq *sq);
void ktcp_sq_flush(struct ktcp_ep *ep);

/* tx.c */
void ktcp_tx_push(struct ktcp_ep *ep);
bool ktcp_tx_holds_requests(const struct ktcp_ep *ep);

/* rx.c */
void ktcp_rx_poll(struct ktcp_ep *ep);

#endif /* _KTCP_ENDPOINT_H */
