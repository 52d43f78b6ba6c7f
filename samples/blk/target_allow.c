// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Who may attach an export: a peer in one of its subnets, with a key or else with privilege. */
#include <linux/slab.h>
#include <net/ipv6.h>
#include <kfi_cm_ext.h>
#include "target.h"

bool kblk_is_same_host(const struct sockaddr_storage *a, const struct sockaddr_storage *b)
{
	if (a->ss_family != b->ss_family)
		return false;
	if (a->ss_family == AF_INET6)
		return ipv6_addr_equal(&((struct sockaddr_in6 *)a)->sin6_addr,
				       &((struct sockaddr_in6 *)b)->sin6_addr);
	return ((struct sockaddr_in *)a)->sin_addr.s_addr ==
	       ((struct sockaddr_in *)b)->sin_addr.s_addr;
}

static bool is_allowed(const struct kblk_export *export, const struct sockaddr_storage *addr)
{
	lockdep_assert_held(&export->setup_lock);
	return !export->allowed.count || kblk_subnets_contain(&export->allowed, addr);
}

/* Returns 0, -EACCES for the peer's address, or why its key does not serve. */
int kblk_check_access(struct kblk_export *export, const struct kfi_channel_request *req)
{
	if (!is_allowed(export, req->peer))
		return -EACCES;
	/* The key that a peer has proved may be that of another export on the port. */
	if (export->settings->authenticate || req->key)
		return kfi_channel_check_key(req, export->settings->keyring, false);
	return 0;
}

/*
 * A reserved source port shows privilege. There are too few for every queue, so one
 * connection also authorizes the others of its session, whose id only the two kernels
 * know.
 */
bool kblk_is_privileged(struct kblk_export *export, const struct kfi_channel_request *req)
{
	const struct kblk_connect *peer = req->data;
	struct kblk_conn *conn;
	bool authorized = false;

	if (req->reserved_port)
		return true;
	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link)
		authorized |= conn->peer.session == peer->session &&
			   kblk_is_same_host(&conn->source, req->peer);
	spin_unlock(&export->lock);
	return authorized;
}

/*
 * The host is written as in any other setting, so it may name an interface, which the check
 * does not use. A mapped address is refused: ::ffff:0:0/96 hides that it admits all of IPv4.
 */
static bool parse_subnet(const char *host, const char *length, struct kfi_prefix *subnet)
{
	struct sockaddr_storage addr;
	struct sockaddr_in6 *addr6 = (struct sockaddr_in6 *)&addr;
	char text[KFI_PREFIX_TEXT_MAX];

	if (kfi_parse_addr(host, 0, &addr) || addr6->sin6_port)
		return false;
	if (addr.ss_family == AF_INET6 && ipv6_addr_v4mapped(&addr6->sin6_addr))
		return false;
	if (snprintf(text, sizeof(text), "%pISc%s%s", &addr, length ? "/" : "", length ?: "") >=
	    sizeof(text))
		return false;
	return !kfi_prefix_parse(text, subnet);
}

int kblk_add_subnet(struct kblk_subnets *subnets, char *word, char *why)
{
	char *length = word, *host = strsep(&length, "/");

	if (subnets->count == KBLK_MAX_SUBNETS)
		return kblk_explain(why, -E2BIG, "there are more than %d subnets",
				    KBLK_MAX_SUBNETS);
	if (!parse_subnet(host, length, &subnets->at[subnets->count]))
		return kblk_explain(why, -EINVAL,
				    "'%.60s%s%.20s' is not a subnet; write 192.0.2.0/24 or 2001:db8::/64",
				    host, length ? "/" : "", length ?: "");
	subnets->count++;
	return 0;
}

/* Returns a list for kfree(), or an ERR_PTR(). */
struct kblk_subnets *kblk_parse_subnets(const char *text, char *why)
{
	struct kblk_subnets *subnets = kzalloc(sizeof(*subnets), GFP_KERNEL);
	char *copy = kstrdup(text, GFP_KERNEL), *rest = copy, *word;
	int ret = subnets && copy ? 0 : -ENOMEM;

	while (!ret && (word = kblk_next_word(&rest)))
		ret = kblk_add_subnet(subnets, word, why);
	kfree(copy);
	if (!ret)
		return subnets;
	kfree(subnets);
	return ERR_PTR(ret);
}

/* Hosts that are no longer allowed are disconnected. */
int kblk_set_allowed(void *running, const char *list, char *why)
{
	struct kblk_subnets *subnets = kblk_parse_subnets(list, why);
	struct kblk_export *export = running;
	struct kblk_conn *conn;

	if (IS_ERR(subnets))
		return PTR_ERR(subnets);
	if (!subnets->count && !export->settings->authenticate) {
		kfree(subnets);
		return kblk_explain(why, -EINVAL, "no subnet is allowed to attach");
	}
	mutex_lock(&export->setup_lock);
	export->allowed = *subnets;
	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link)
		if (!is_allowed(export, &conn->source))
			kfi_channel_shutdown(conn->chan);
	spin_unlock(&export->lock);
	mutex_unlock(&export->setup_lock);
	kfree(subnets);
	return 0;
}

static int check_keys(const struct kblk_target_settings *settings, char *why)
{
	bool has_keys = kfi_keyring_has(settings->keyring, NULL);

	if (settings->authenticate && !has_keys)
		return kblk_explain(why, -ENOKEY, "authenticate is 1, but the keyring has no key");
	if (!settings->authenticate && (has_keys || settings->tls))
		return kblk_explain(why, -EINVAL, "keys and tls need authenticate to be 1");
	return 0;
}

int kblk_parse_access(struct kblk_export *export, char *why)
{
	struct kblk_subnets *evicted = kblk_parse_subnets(export->settings->evicted, why);
	int ret;

	if (IS_ERR(evicted))
		return PTR_ERR(evicted);
	export->evicted = *evicted;
	kfree(evicted);
	ret = kblk_set_allowed(export, export->settings->allow, why);
	return ret ?: check_keys(export->settings, why);
}
