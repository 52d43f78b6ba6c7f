/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A listener of kfi_tcp on this machine, and memory for its peers to aim at. */
#ifndef _TCP_RIG_H
#define _TCP_RIG_H

#include "peer.h"

#define RIG_QUEUE_SIZE	16
#define PLOT_SIZE	128
#define UNTOUCHED	0xa5

/* Pieces of one allocation, with as much again before and after each. */
enum plot {
	PLOT_WRITABLE,
	PLOT_READABLE,
	PLOT_PER_IO,
	PLOT_READ_SINK,
	PLOT_RECEIVES,
	PLOTS = PLOT_RECEIVES + 4
};

/* An endpoint with one completion queue, and the socket that is its peer. */
struct link {
	struct fx_end end;
	struct socket *sock;
};

struct rig {
	struct kunit *test;
	struct fx *fx;
	/* Where a peer reaches the listener. */
	struct sockaddr_in addr;
	u8 *land;
	/* Long-lived, over the plots of those names. */
	struct kfid_mr *writable, *readable;
	/* A connection that nothing on another one may disturb. */
	struct link bystander;
	u32 bystander_messages;
};

/* The listener is on the loopback interface, or else on the address of @row. */
struct rig *rig_open(struct kunit *test);
struct rig *rig_open_on(struct kunit *test, const struct fx_row *row, const char *public_addr);

/* Connects a socket to the listener. @window is as for peer_connect(). */
static inline struct socket *rig_connect(struct rig *rig, int window)
{
	return peer_connect(rig->test, &rig->addr, window);
}

static inline u8 *rig_plot(const struct rig *rig, enum plot plot)
{
	return rig->land + (2 * plot + 1) * PLOT_SIZE;
}

/* Only the plots in the mask @open may have changed. Wipes them for the next try. */
void rig_expect_untouched(struct rig *rig, unsigned long open);
void rig_expect_bystander_works(struct rig *rig);

/* One of the provider's own counters, on the listener's interface. */
u64 rig_counter(struct rig *rig, const char *name);

/* Maps a plot into a fast-registration MR. */
void rig_map(struct rig *rig, struct kfid_mr *mr, enum plot plot, u64 access);

/* Accepts the listener's next request. */
void link_accept(struct rig *rig, struct link *link);
/* Connects a socket, up to the end of both hellos. */
void link_dial(struct rig *rig, struct link *link, int window);
void link_close(struct rig *rig, struct link *link);
/* Waits for KFI_SHUTDOWN, and returns the cause as a positive errno. */
int link_await_shutdown(struct rig *rig, struct link *link);
/* The peer gets REFUSE as its last frame, and the endpoint the matching cause. */
void link_expect_refusal(struct rig *rig, struct link *link, enum ktcp_reason reason);

#define link_next(rig, link) fx_next((rig)->fx, (link)->end.rx_cq)

#endif /* _TCP_RIG_H */
