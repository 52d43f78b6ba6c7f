// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The operator's list of local addresses, as a module parameter and over netlink. */
#include <linux/ctype.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/slab.h>
#include <net/genetlink.h>
#include <net/ipv6.h>
#include <uapi/kfi_netlink.h>

#include "allowed.h"
#include "observe.h"

#define SEPARATORS	", \t\r\n"
#define PREFIX_TEXT_MAX	(INET6_ADDRSTRLEN + sizeof("[]/128"))
#define V4_MAPPED_BITS	96

/* IPv4 is kept in its IPv6-mapped form, so that both spellings of an address agree. */
struct prefix {
	struct in6_addr addr;
	u8 bits;
};

struct prefix_list {
	unsigned int count;
	struct prefix entries[KFI_NL_ALLOWED_MAX];
};

/* Guards the list. No other lock is taken under it. */
static DEFINE_MUTEX(allowed_lock);
static struct prefix_list allowed;

static bool prefix_holds(const struct prefix *prefix, const struct in6_addr *addr)
{
	return ipv6_addr_v4mapped(&prefix->addr) == ipv6_addr_v4mapped(addr) &&
	       ipv6_prefix_equal(&prefix->addr, addr, prefix->bits);
}

bool kfi_address_allowed(const struct sockaddr_storage *local)
{
	struct in6_addr addr = {};
	bool wildcard = false;
	unsigned int i;
	bool admitted;

	if (local->ss_family == AF_INET) {
		ipv6_addr_set_v4mapped(((const struct sockaddr_in *)local)->sin_addr.s_addr, &addr);
		wildcard = !addr.s6_addr32[3];
	} else if (local->ss_family == AF_INET6) {
		addr = ((const struct sockaddr_in6 *)local)->sin6_addr;
		wildcard = ipv6_addr_any(&addr);
	}
	/* The address that each request comes to is checked instead. */
	if (wildcard)
		return true;

	mutex_lock(&allowed_lock);
	admitted = !allowed.count;
	for (i = 0; i < allowed.count && !admitted; i++)
		admitted = prefix_holds(&allowed.entries[i], &addr);
	mutex_unlock(&allowed_lock);
	return admitted;
}

static int parse_prefix(struct prefix *prefix, char *length)
{
	char *host = strsep(&length, "/");
	size_t len = strlen(host);
	unsigned int base = 0;
	struct in6_addr addr;
	const char *end;
	__be32 v4;
	u8 bits;

	if (len > 2 && host[0] == '[' && host[len - 1] == ']') {
		host[len - 1] = '\0';
		host++;
	}
	if (in4_pton(host, -1, (u8 *)&v4, -1, &end) && !*end) {
		ipv6_addr_set_v4mapped(v4, &addr);
		base = V4_MAPPED_BITS;
	} else if (!in6_pton(host, -1, addr.s6_addr, -1, &end) || *end) {
		return -EINVAL;
	}

	bits = 128 - base;
	if (length && (!isdigit(*length) || kstrtou8(length, 10, &bits) || base + bits > 128))
		return -EINVAL;
	prefix->bits = base + bits;
	ipv6_addr_prefix(&prefix->addr, &addr, prefix->bits);
	return 0;
}

static char *format_prefix(const struct prefix *prefix, char *text)
{
	bool v4 = ipv6_addr_v4mapped(&prefix->addr);
	int len;

	if (v4)
		len = scnprintf(text, PREFIX_TEXT_MAX, "%pI4", &prefix->addr.s6_addr32[3]);
	else
		len = scnprintf(text, PREFIX_TEXT_MAX, "%pI6c", &prefix->addr);
	if (prefix->bits < 128)
		scnprintf(text + len, PREFIX_TEXT_MAX - len, "/%u",
			  prefix->bits - (v4 ? V4_MAPPED_BITS : 0));
	return text;
}

/* Returns 0, -EINVAL or -E2BIG. */
static int add_entry(struct prefix_list *list, const char *text, size_t len)
{
	char word[PREFIX_TEXT_MAX];
	struct prefix prefix;
	unsigned int i;

	if (len >= sizeof(word))
		return -EINVAL;
	strscpy(word, text, len + 1);
	if (parse_prefix(&prefix, strim(word)))
		return -EINVAL;
	for (i = 0; i < list->count; i++)
		if (list->entries[i].bits == prefix.bits &&
		    ipv6_addr_equal(&list->entries[i].addr, &prefix.addr))
			return 0;
	if (list->count == ARRAY_SIZE(list->entries))
		return -E2BIG;
	list->entries[list->count++] = prefix;
	return 0;
}

static void install(const struct prefix_list *list)
{
	mutex_lock(&allowed_lock);
	allowed = *list;
	mutex_unlock(&allowed_lock);
}

int kfi_allowed_put(struct sk_buff *skb)
{
	char text[PREFIX_TEXT_MAX];
	unsigned int i;
	int err = 0;

	mutex_lock(&allowed_lock);
	for (i = 0; i < allowed.count && !err; i++)
		err = nla_put_string(skb, KFI_A_ALLOWED, format_prefix(&allowed.entries[i], text));
	mutex_unlock(&allowed_lock);
	return err;
}

int kfi_allowed_set(struct sk_buff *skb, struct genl_info *info)
{
	struct prefix_list *list;
	struct nlattr *attr;
	int rest, err = 0;

	if (!net_eq(genl_info_net(info), &init_net)) {
		GENL_SET_ERR_MSG(info, "only the initial network namespace may change the list");
		return -EPERM;
	}
	list = kzalloc(sizeof(*list), GFP_KERNEL);
	if (!list)
		return -ENOMEM;

	/* The policy admits nothing but terminated KFI_A_ALLOWED strings. */
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, rest) {
		err = add_entry(list, nla_data(attr), strlen(nla_data(attr)));
		if (err)
			break;
	}
	if (err == -E2BIG)
		GENL_SET_ERR_MSG(info, "the list holds at most "
				 __stringify(KFI_NL_ALLOWED_MAX) " entries; use prefixes");
	else if (err)
		NL_SET_ERR_MSG_ATTR(info->extack, attr, "not a numeric ADDRESS or ADDRESS/LENGTH");
	else
		install(list);
	kfree(list);
	return err;
}

/* At boot and while the module loads, the value is trusted like the code itself. */
static bool may_write_parameter(const struct kernel_param *param)
{
	if (param->mod ? param->mod->state != MODULE_STATE_LIVE : system_state < SYSTEM_RUNNING)
		return true;
	return capable(CAP_NET_ADMIN) && net_eq(current->nsproxy->net_ns, &init_net);
}

static int set_parameter(const char *text, const struct kernel_param *param)
{
	/* Built in, this runs before there is an allocator. Parameter calls never overlap. */
	static struct prefix_list list;
	size_t len;
	int err;

	if (!may_write_parameter(param))
		return -EPERM;
	list.count = 0;
	for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS)) {
		len = strcspn(text, SEPARATORS);
		err = add_entry(&list, text, len);
		if (err)
			return err;
		text += len;
	}
	install(&list);
	return 0;
}

static int get_parameter(char *buffer, const struct kernel_param *param)
{
	char text[PREFIX_TEXT_MAX];
	unsigned int i;
	int len = 0;

	mutex_lock(&allowed_lock);
	for (i = 0; i < allowed.count; i++)
		len += scnprintf(buffer + len, PAGE_SIZE - len, "%s%s", i ? "," : "",
				 format_prefix(&allowed.entries[i], text));
	mutex_unlock(&allowed_lock);
	return len + scnprintf(buffer + len, PAGE_SIZE - len, "\n");
}

static const struct kernel_param_ops parameter_ops = {
	.set = set_parameter,
	.get = get_parameter,
};

module_param_cb(addresses, &parameter_ops, NULL, 0644);
MODULE_PARM_DESC(addresses, "Local addresses to use, as ADDRESS[/LENGTH],... (default: all)");
