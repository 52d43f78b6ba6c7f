// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Who may attach an export: a privileged peer in one of its subnets. */
#include <linux/slab.h>
#include <net/ipv6.h>
#include <kfi_cm_ext.h>
#include "target.h"

static bool subnet_holds(const struct kblk_subnet *subnet,
			 const struct sockaddr_storage *peer)
{
	const struct in6_addr *peer6 = &((struct sockaddr_in6 *)peer)->sin6_addr;
	__be32 peer4 = ((struct sockaddr_in *)peer)->sin_addr.s_addr;
	const struct sockaddr_in6 *net6 = (void *)&subnet->addr;
	const struct sockaddr_in *net4 = (void *)&subnet->addr;

	if (peer->ss_family == AF_INET6 && !ipv6_addr_v4mapped(peer6))
		return subnet->addr.ss_family == AF_INET6 &&
		       ipv6_prefix_equal(&net6->sin6_addr, peer6, subnet->bits);
	if (peer->ss_family == AF_INET6)
		peer4 = peer6->s6_addr32[3];
	else if (peer->ss_family != AF_INET)
		return false;
	return subnet->addr.ss_family == AF_INET &&
	       !((u64)ntohl(peer4 ^ net4->sin_addr.s_addr) >> (32 - subnet->bits));
}

static bool is_same_host(const struct sockaddr_storage *a, const struct sockaddr_storage *b)
{
	if (a->ss_family != b->ss_family)
		return false;
	if (a->ss_family == AF_INET6)
		return ipv6_addr_equal(&((struct sockaddr_in6 *)a)->sin6_addr,
				       &((struct sockaddr_in6 *)b)->sin6_addr);
	return ((struct sockaddr_in *)a)->sin_addr.s_addr ==
	       ((struct sockaddr_in *)b)->sin_addr.s_addr;
}

bool kblk_export_allows(const struct kblk_export *export,
			const struct sockaddr_storage *peer)
{
	unsigned int i;

	for (i = 0; i < export->allowed_count; i++)
		if (subnet_holds(&export->allowed[i], peer))
			return true;
	return false;
}

/*
 * A reserved source port shows privilege. There are too few for every queue, so a
 * connection also vouches for others of its session, whose number only the two
 * kernels know.
 */
bool kblk_is_privileged(struct kblk_export *export, const struct kfi_channel_request *req)
{
	const struct kblk_connect *peer = req->data;
	struct kblk_conn *conn;
	bool vouched = false;

	if (req->reserved_port)
		return true;
	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link)
		vouched |= conn->peer.session == peer->session &&
			   is_same_host(&conn->source, req->peer);
	spin_unlock(&export->lock);
	return vouched;
}

static int add_subnet(struct kblk_export *export, char *word, char *why)
{
	struct kblk_subnet *subnet = export->allowed + export->allowed_count;
	char *length = word, *host = strsep(&length, "/");
	u8 most;

	if (export->allowed_count == KBLK_MAX_ALLOWED)
		return kblk_explain(why, -E2BIG, "there are more than %d subnets",
				    KBLK_MAX_ALLOWED);
	if (!kfi_parse_addr(host, 0, &subnet->addr) &&
	    !((struct sockaddr_in *)&subnet->addr)->sin_port) {
		most = subnet->addr.ss_family == AF_INET ? 32 : 128;
		subnet->bits = most;
		if (!length || (!kstrtou8(length, 10, &subnet->bits) &&
				subnet->bits <= most)) {
			export->allowed_count++;
			return 0;
		}
	}
	return kblk_explain(why, -EINVAL,
			    "'%.60s%s%.20s' is not a subnet; write 192.0.2.0/24 or 2001:db8::/64",
			    host, length ? "/" : "", length ?: "");
}

int kblk_parse_allowed(struct kblk_export *export, char *why)
{
	char *copy = kstrdup(export->settings->allow, GFP_KERNEL), *rest = copy, *word;
	int ret = copy ? 0 : -ENOMEM;

	while (!ret && (word = kblk_next_word(&rest)))
		ret = add_subnet(export, word, why);
	kfree(copy);
	if (!ret && !export->allowed_count)
		return kblk_explain(why, -EINVAL, "no subnet is allowed to attach");
	return ret;
}
