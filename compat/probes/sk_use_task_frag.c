// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/sock.h>

bool probe(struct sock *sk);

bool probe(struct sock *sk)
{
	return sk->sk_use_task_frag;
}
