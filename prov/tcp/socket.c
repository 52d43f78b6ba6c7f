// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/ipv6.h>
#include <kfi_compat/socket.h>
#include <kfi_prov_param.h>
#include <kfi_prov_soft.h>
#include "socket.h"

static unsigned int peer_timeout_ms = 15000;
kfi_ranged_param(peer_timeout_ms, peer_timeout_ms, 1000, 3600000, 0644);
MODULE_PARM_DESC(peer_timeout_ms,
		 "Disconnect a peer that is silent for this long (1000 to 3600000)");

/* Runs in one jiffy that have high priority. */
#define URGENT_RUNS 8

/* Only for a worker that counts its runs do the two work items run side by side. */
void ktcp_worker_count_run(struct ktcp_worker *worker)
{
	unsigned long now = jiffies;

	WRITE_ONCE(worker->runs, worker->period == now ? worker->runs + 1 : 1);
	WRITE_ONCE(worker->period, now);
}

void ktcp_worker_kick(struct ktcp_worker *worker)
{
	int cpu = worker->cpu >= 0 && cpu_online(worker->cpu) ? worker->cpu : WORK_CPU_UNBOUND;

	if (READ_ONCE(worker->runs) >= URGENT_RUNS &&
	    !time_is_before_jiffies(READ_ONCE(worker->period)))
		queue_work_on(cpu, ktcp_busy_wq, &worker->busy_work);
	else
		queue_work_on(cpu, ktcp_wq, &worker->work);
}

static void ktcp_busy_work(struct work_struct *work)
{
	struct ktcp_worker *worker = container_of(work, struct ktcp_worker, busy_work);

	worker->work.func(&worker->work);
}

static void ktcp_timer_work(struct work_struct *work)
{
	ktcp_worker_kick(container_of(work, struct ktcp_worker, timer.work));
}

void ktcp_worker_kick_at(struct ktcp_worker *worker, unsigned long when)
{
	long delay = when - jiffies;

	mod_delayed_work(ktcp_wq, &worker->timer, max(delay, 0L));
}

void ktcp_worker_init(struct ktcp_worker *worker, work_func_t func)
{
	INIT_WORK(&worker->work, func);
	INIT_WORK(&worker->busy_work, ktcp_busy_work);
	INIT_DELAYED_WORK(&worker->timer, ktcp_timer_work);
	worker->cpu = -1;
}

/* The work function must be a no-op by now, and nobody else may kick it. */
void ktcp_worker_cancel(struct ktcp_worker *worker)
{
	cancel_delayed_work_sync(&worker->timer);
	cancel_work_sync(&worker->work);
	cancel_work_sync(&worker->busy_work);
}

static int ktcp_socket_wake(struct wait_queue_entry *entry, unsigned int mode, int flags, void *key)
{
	ktcp_worker_kick(container_of(entry, struct ktcp_watch, entry)->worker);
	return 0;
}

/*
 * The socket's own callbacks wake its wait queue. Hooking in there leaves
 * nothing for accepted sockets to inherit, and nothing to restore.
 */
void ktcp_watch(struct ktcp_watch *watch, struct socket *sock,
		struct ktcp_worker *worker)
{
	watch->worker = worker;
	init_waitqueue_func_entry(&watch->entry, ktcp_socket_wake);
	add_wait_queue(sk_sleep(sock->sk), &watch->entry);
	/* Pairs with skwq_has_sleeper(), before the caller looks at @sock. */
	smp_mb();
}

void ktcp_unwatch(struct ktcp_watch *watch, struct socket *sock)
{
	if (watch->worker)
		remove_wait_queue(sk_sleep(sock->sk), &watch->entry);
	watch->worker = NULL;
}

int ktcp_socket_set_tos(struct socket *sock, int tos)
{
	bool ipv6 = sock->sk->sk_family == AF_INET6;

	if (tos < 0)
		return 0;
	return sock->ops->setsockopt(sock, ipv6 ? SOL_IPV6 : SOL_IP,
				     ipv6 ? IPV6_TCLASS : IP_TOS,
				     KERNEL_SOCKPTR(&tos), sizeof(tos));
}

/*
 * Returns a socket bound to @local, whose port is filled in, or an ERR_PTR().
 * @peer is NULL for a listener.
 */
struct socket *ktcp_socket_open(struct net *net, struct sockaddr_storage *local,
				const struct sockaddr_storage *peer, int tos)
{
	struct socket *sock;
	int ret;

	ret = sock_create_kern(net, local->ss_family, SOCK_STREAM, IPPROTO_TCP,
			       &sock);
	if (ret)
		return ERR_PTR(ret);
	/*
	 * Closing a socket that does not hold its namespace stops TCP's timers: a
	 * lost last frame is not repeated, and a silent peer keeps it for ever.
	 */
	sk_net_refcnt_upgrade(sock->sk);
	sock_set_reuseaddr(sock->sk);
	if (local->ss_family == AF_INET6)
		ret = ip6_sock_set_v6only(sock->sk);
	if (!ret)
		ret = ktcp_socket_set_tos(sock, tos);
	if (!ret)
		ret = sock_bindtoindex(sock->sk, kfi_netdev_binding(net, local, peer), true);
	if (!ret)
		ret = kernel_bind(sock, (void *)local, sizeof(*local));
	if (!ret)
		ret = kernel_getsockname(sock, (void *)local);
	if (ret >= 0)
		return sock;
	sock_release(sock);
	return ERR_PTR(ret);
}

/*
 * Writeback may wait for this socket, so it may draw on the memory reserves.
 *
 * This is sk_set_memalloc() without its static key, which the module holds
 * instead. Every increment of a static key takes the CPU hotplug lock, and a CPU
 * that goes offline holds that lock until its block I/O has completed, which may
 * need this very connection.
 */
void ktcp_socket_set_memalloc(struct socket *sock)
{
	struct sock *sk = sock->sk;

	sk->sk_allocation = GFP_NOIO | __GFP_MEMALLOC;
	kfi_sk_avoid_task_frag(sk);
	sock_set_flag(sk, SOCK_MEMALLOC);
}

#ifdef CONFIG_DEBUG_LOCK_ALLOC
/*
 * Reclaim and file systems may push to an established socket, whose lock is never held
 * around a wait for them. Other sockets' locks are, so it needs a class of its own, and with
 * TLS another. TCP keeps a closed socket beyond the module's life, so it gets its old class back.
 */
static void ktcp_socket_set_lock_class(struct sock *sk, bool established)
{
	static struct lockdep_map usual[2];
	static struct lock_class_key key, tls_key;
	struct lockdep_map *map = &sk->sk_lock.dep_map;
	struct lockdep_map *old = &usual[sk->sk_family == AF_INET6];

	if (established) {
		old->name = map->name;
		old->key = map->key;
		if (inet_csk(sk)->icsk_ulp_ops)
			lockdep_init_map(map, "sk_lock-kfi_tls", &tls_key, 0);
		else
			lockdep_init_map(map, "sk_lock-kfi_tcp", &key, 0);
	} else {
		lockdep_init_map(map, old->name, old->key, 0);
	}
}
#else
static void ktcp_socket_set_lock_class(struct sock *sk, bool established)
{
}
#endif

/* The time of all tries. By default there are seven, which share peer_timeout_ms. */
static unsigned int ktcp_peer_timeout_ms(const struct kfi_ep_options *options)
{
	u64 tries = options->retry_count + 1;

	if (!options->ack_timeout)
		return div_u64(tries * READ_ONCE(peer_timeout_ms), 7);
	return DIV_ROUND_UP_ULL(tries * 4096 << options->ack_timeout, NSEC_PER_MSEC);
}

/* Readies an established socket to send at once, and to notice a dead peer. */
void ktcp_socket_prepare(struct socket *sock, const struct kfi_ep_options *options)
{
	unsigned int timeout = ktcp_peer_timeout_ms(options);
	struct sock *sk = sock->sk;

	tcp_sock_set_nodelay(sk);
	tcp_sock_set_user_timeout(sk, timeout);
	tcp_sock_set_keepidle(sk, DIV_ROUND_UP(timeout, 3 * MSEC_PER_SEC));
	tcp_sock_set_keepintvl(sk, DIV_ROUND_UP(timeout, 8 * MSEC_PER_SEC));
	sock_set_keepalive(sk);
	ktcp_socket_set_lock_class(sk, true);
}

/* Before a prepared socket is released. */
void ktcp_socket_unprepare(struct socket *sock)
{
	ktcp_socket_set_lock_class(sock->sk, false);
}

/* Releases @sock with a reset, so that TCP keeps nothing of it. */
void ktcp_socket_reset(struct socket *sock)
{
	sock_no_linger(sock->sk);
	sock_release(sock);
}
