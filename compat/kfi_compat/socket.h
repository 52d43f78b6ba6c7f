/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What differs between kernels in sockets and their buffers. */
#ifndef _KFI_COMPAT_SOCKET_H
#define _KFI_COMPAT_SOCKET_H

#include <net/sock.h>
#include <kfi_probes.h>

#ifndef KFI_HAVE_SK_NET_REFCNT_UPGRADE
static inline void sk_net_refcnt_upgrade(struct sock *sk)
{
#ifdef KFI_HAVE_PASSIVE_NETNS_TRACKER
	__netns_tracker_free(sock_net(sk), &sk->ns_tracker, false);
#endif
	sk->sk_net_refcnt = 1;
	get_net_track(sock_net(sk), &sk->ns_tracker, GFP_KERNEL);
	sock_inuse_add(sock_net(sk), 1);
}
#endif

/* Kernels without the flag go by sk_allocation. */
static inline void kfi_sk_avoid_task_frag(struct sock *sk)
{
#ifdef KFI_HAVE_SK_USE_TASK_FRAG
	sk->sk_use_task_frag = false;
#endif
}

/* Defines @name(), which makes @function the completion of a struct ubuf_info. */
#ifdef KFI_HAVE_UBUF_INFO_OPS
#define KFI_DEFINE_UBUF_INIT(name, function)					\
	static void name(struct ubuf_info *ubuf)				\
	{									\
		static const struct ubuf_info_ops ops = { .complete = function }; \
										\
		ubuf->ops = &ops;						\
	}
#else
#define KFI_DEFINE_UBUF_INIT(name, function)					\
	static void name(struct ubuf_info *ubuf)				\
	{									\
		ubuf->callback = function;					\
	}
#endif

#endif /* _KFI_COMPAT_SOCKET_H */
