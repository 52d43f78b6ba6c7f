/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Kernel sockets that never block, and the work that their events start. */
#ifndef _KTCP_SOCKET_H
#define _KTCP_SOCKET_H

#include <net/tcp.h>
#include "provider.h"

#define KTCP_SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)

/*
 * It runs at high priority, or a message would wait for whatever else the CPU is computing.
 * But as a softirq does, it falls back to normal priority under sustained load: it would
 * otherwise preempt the application for each message, and never find a batch.
 */
struct ktcp_worker {
	struct work_struct work;
	struct work_struct busy_work;
	/* How often it has run in the jiffy @period. */
	unsigned long period;
	unsigned int runs;
	/* Queues @work at a deadline. */
	struct delayed_work timer;
	/* Negative for the CPU that kicks it. */
	int cpu;
};

struct ktcp_watch {
	struct wait_queue_entry entry;
	struct ktcp_worker *worker;
};

void ktcp_worker_init(struct ktcp_worker *worker, work_func_t func);
void ktcp_worker_count_run(struct ktcp_worker *worker);
void ktcp_worker_kick(struct ktcp_worker *worker);
void ktcp_worker_kick_at(struct ktcp_worker *worker, unsigned long when);
void ktcp_worker_cancel(struct ktcp_worker *worker);

void ktcp_watch(struct ktcp_watch *watch, struct socket *sock,
		struct ktcp_worker *worker);
void ktcp_unwatch(struct ktcp_watch *watch, struct socket *sock);

struct socket *ktcp_socket_open(struct net *net, struct sockaddr_storage *local,
				const struct sockaddr_storage *peer, int tos);
int ktcp_socket_set_tos(struct socket *sock, int tos);
void ktcp_socket_set_memalloc(struct socket *sock);
void ktcp_socket_prepare(struct socket *sock, const struct kfi_ep_options *options);
void ktcp_socket_unprepare(struct socket *sock);
void ktcp_socket_reset(struct socket *sock);

/* Without the socket's lock: whatever this misses wakes the watch. */
static inline bool ktcp_socket_readable(const struct socket *sock)
{
	return !skb_queue_empty_lockless(&sock->sk->sk_receive_queue) ||
	       READ_ONCE(sock->sk->sk_state) != TCP_ESTABLISHED;
}

#endif /* _KTCP_SOCKET_H */
