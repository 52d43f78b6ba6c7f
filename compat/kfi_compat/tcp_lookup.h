/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What differs between kernels in finding a TCP connection's socket. */
#ifndef _KFI_COMPAT_TCP_LOOKUP_H
#define _KFI_COMPAT_TCP_LOOKUP_H

#include <net/inet6_hashtables.h>
#include <net/inet_hashtables.h>
#include <kfi_probes.h>

/* Calls inet_lookup_established() or __inet6_lookup_established(). */
#ifdef KFI_HAVE_LOOKUP_HASHINFO
#define kfi_tcp_lookup(lookup, ns, ...)				\
({									\
	struct net *__net = (ns);					\
									\
	lookup(__net, __net->ipv4.tcp_death_row.hashinfo, __VA_ARGS__);	\
})
#else
#define kfi_tcp_lookup(lookup, ns, ...) lookup(ns, __VA_ARGS__)
#endif

#endif /* _KFI_COMPAT_TCP_LOOKUP_H */
