/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A connected endpoint. Posts only fill its queues. One work item does all the
 * rest, and owns every member that no lock is named for; the stop operation
 * takes over from it.
 */
#ifndef _KTCP_ENDPOINT_H
#define _KTCP_ENDPOINT_H

#include <linux/kfifo.h>
#include <kfi_prov_ring.h>
#include "hello.h"
#include "loan.h"

/* Bytes that one direction moves before the other, and other work, get a turn. */
#define KTCP_TURN SZ_256K

/* An operation in the transmit queue. */
struct ktcp_op {
	struct kfi_pending op;
	struct kfi_buf buf;
	u64 key;
	u64 addr;
	u64 data;
	/* Its pages, and those of later operations that joined them. */
	struct ktcp_loan loan;
	/* Its number; one on a region has that of the next request. */
	u32 seq;
	/* A read has its bytes, or a region was opened or revoked. */
	bool done;
	u64 room[];
};

struct ktcp_sq {
	spinlock_t lock;		/* guards the ring's head, and @next_seq to @held */
	struct kfi_ring ring;
	u32 next_seq;
	bool closed;
	/* The worker needs no kick. It sets this unlocked, and clears it locked. */
	bool awake;
	/* KFI_MORE has put off a kick. */
	bool held;

	/* The peer is done with those before this position, if not yet the stack. */
	u32 unfinished;
	/* The position of the next operation to start. */
	u32 cursor;
	/* Requests before these are begun, in the socket, and acknowledged. */
	u32 started;
	u32 sent;
	u32 acked;
	/* The peer was asked to acknowledge those before this. */
	u32 asked;
	/* Operations started since then, and whether one of them is awaited. */
	u32 unasked;
	bool wants_ack;
	/* The most requests that may be unacknowledged. */
	u32 window;
	u32 reads;
	/* The peer has dropped all that it has not acknowledged. */
	bool rewind;
	/* How the request @failed_seq ends, if with an error of its own. */
	struct kfi_result failure;
	u32 failed_seq;
};

/* The frame on its way into the socket. */
struct ktcp_tx {
	struct ktcp_frame frame;
	u32 header_left;
	u32 payload_left;
	/* The request that it is, or NULL. */
	struct ktcp_op *op;
	/* Its payload is lent, or else copied from @payload. */
	bool lend;
	struct iov_iter payload;
	struct ktcp_lender lender;
	/* The payload of a KTCP_DATA frame. */
	struct kfi_soft_access source;
	/* Bytes of frames that the socket has taken. */
	u64 written;
	/* What @written was after the latest byte of a request. */
	u64 requests_end;
	/* The acknowledgment in the latest frame. */
	u32 ack;
	/* The socket's error. Nothing more is sent, but the rest is read. */
	int err;
};

/* A read that the peer has asked for. */
struct ktcp_answer {
	struct kfi_soft_access source;
	u32 seq;
};

enum ktcp_rx_state {
	KTCP_RX_FLOWING,
	/* Requests are dropped until a receive is posted... */
	KTCP_RX_STARVED,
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
	/* Where the payload of a send or of a read's answer goes. */
	struct iov_iter payload;
	/* Where that of a write goes. */
	struct kfi_soft_access sink;
	struct kfi_soft_recv *receive;
	/* The number of the next request to carry out. */
	u32 expected;
	bool ack_due;
	enum ktcp_rx_state state;
	/* When a starved connection gives up, if it ever does. */
	unsigned long patience;

	DECLARE_KFIFO(answers, struct ktcp_answer, KTCP_MAX_READ_DEPTH);
};

/* The hellos of an endpoint that connects. */
struct ktcp_handshake {
	struct ktcp_greeting greeting;
	bool sent;
};

struct ktcp_ep {
	struct kfi_ep base;
	struct socket *sock;
	struct ktcp_worker worker;
	struct ktcp_watch watch;
	/* The hellos are through, and frames follow. */
	bool established;
	/* An operation has ended since the consumer was last told. */
	bool completed;
	/* What to tell the peer before closing, and of which request. */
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

/* endpoint.c */
void ktcp_ep_fail(struct ktcp_ep *ep, int err, enum ktcp_reason reason);
void ktcp_ep_refuse(struct ktcp_ep *ep, u32 seq, enum ktcp_reason reason);

/* connect.c */
int ktcp_connect(struct kfi_ep *base, const void *data, size_t len);
int ktcp_accept(struct kfi_ep *base, void *handle, const void *data, size_t len);
void ktcp_handshake(struct ktcp_ep *ep);

/* sq.c */
int ktcp_sq_enable(struct ktcp_ep *ep);
int ktcp_transmit(struct kfi_ep *base, const struct kfi_xfer *xfer);
void ktcp_submit(struct kfi_ep *base);
struct ktcp_op *ktcp_sq_start_next(struct ktcp_ep *ep);
bool ktcp_sq_asks_for_ack(struct ktcp_sq *sq);
bool ktcp_sq_acknowledge(struct ktcp_ep *ep, u32 ack);
struct ktcp_op *ktcp_sq_answered_read(struct ktcp_sq *sq, u32 seq);
void ktcp_sq_end_read(struct ktcp_ep *ep);
u32 ktcp_sq_oldest_seq(const struct ktcp_sq *sq);
void ktcp_sq_fail(struct ktcp_ep *ep, u32 seq, int err, enum ktcp_reason reason);
void ktcp_sq_retire(struct ktcp_ep *ep);
bool ktcp_sq_has_loans(const struct ktcp_sq *sq);
void ktcp_sq_flush(struct ktcp_ep *ep);

/* tx.c */
void ktcp_tx_turn(struct ktcp_ep *ep);
bool ktcp_tx_holds_requests(const struct ktcp_ep *ep);

/* rx.c */
void ktcp_rx_turn(struct ktcp_ep *ep);

#endif /* _KTCP_ENDPOINT_H */
