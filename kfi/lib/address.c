// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/ctype.h>
#include <linux/inet.h>
#include <linux/inetdevice.h>
#include <linux/nsproxy.h>
#include <net/ipv6.h>
#include <kfi_cm_ext.h>
#include "lib/address.h"

/* The longest address with a scope, brackets and a port. */
#define ADDRESS_TEXT_MAX (INET6_ADDRSTRLEN + IFNAMSIZ + sizeof("[%]:65535"))

static const struct sockaddr_in *v4(const struct sockaddr_storage *addr)
{
	return (const struct sockaddr_in *)addr;
}

static const struct sockaddr_in6 *v6(const struct sockaddr_storage *addr)
{
	return (const struct sockaddr_in6 *)addr;
}

static size_t family_size(sa_family_t family)
{
	switch (family) {
	case AF_INET:
		return sizeof(struct sockaddr_in);
	case AF_INET6:
		return sizeof(struct sockaddr_in6);
	default:
		return 0;
	}
}

/* Returns 0 for an address that is not set. */
size_t kfi_addr_size(const struct sockaddr_storage *addr)
{
	return family_size(addr->ss_family);
}

/* Copies a consumer's address, of which @len bytes may be read. */
int kfi_addr_import(struct sockaddr_storage *addr, const void *from, size_t len)
{
	size_t size;

	if (!from || len < sizeof(sa_family_t))
		return -EINVAL;
	size = family_size(*(const sa_family_t *)from);
	if (!size)
		return -EAFNOSUPPORT;
	if (len < size)
		return -EINVAL;
	memset(addr, 0, sizeof(*addr));
	memcpy(addr, from, size);
	return 0;
}

/* Copies as much as fits in the consumer's @len bytes, and sets @len to @size. */
int kfi_copy_out(void *to, size_t *len, const void *from, size_t size)
{
	size_t copied = min(*len, size);

	if (copied)
		memcpy(to, from, copied);
	*len = size;
	return copied < size ? -KFI_ETOOSMALL : 0;
}

int kfi_addr_export(const struct sockaddr_storage *addr, void *to, size_t *len)
{
	int ret = kfi_copy_out(to, len, addr, kfi_addr_size(addr));

	return *len ? ret : -EADDRNOTAVAIL;
}

bool kfi_addr_has_reserved_port(const struct sockaddr_storage *addr)
{
	u16 port = kfi_addr_port(addr);

	return port && port < PROT_SOCK;
}

bool kfi_addr_is_any(const struct sockaddr_storage *addr)
{
	if (addr->ss_family == AF_INET6)
		return ipv6_addr_any(&v6(addr)->sin6_addr);
	return addr->ss_family != AF_INET || !v4(addr)->sin_addr.s_addr;
}
EXPORT_SYMBOL_GPL(kfi_addr_is_any);

bool kfi_addr_is_link_local(const struct sockaddr_storage *addr)
{
	return addr->ss_family == AF_INET6 &&
	       (ipv6_addr_type(&v6(addr)->sin6_addr) & IPV6_ADDR_LINKLOCAL);
}

bool kfi_addr_same_net(const struct sockaddr_storage *a,
		       const struct sockaddr_storage *b, u8 prefix_len)
{
	if (a->ss_family != b->ss_family)
		return false;
	if (a->ss_family == AF_INET)
		return !((v4(a)->sin_addr.s_addr ^ v4(b)->sin_addr.s_addr) &
			 inet_make_mask(min_t(u8, prefix_len, 32)));
	if (kfi_addr_is_link_local(a) &&
	    v6(a)->sin6_scope_id != v6(b)->sin6_scope_id)
		return false;
	return ipv6_prefix_equal(&v6(a)->sin6_addr, &v6(b)->sin6_addr,
				 prefix_len);
}

bool kfi_addr_same_host(const struct sockaddr_storage *a,
			const struct sockaddr_storage *b)
{
	return kfi_addr_same_net(a, b, 128);
}
EXPORT_SYMBOL_GPL(kfi_addr_same_host);

/* Returns @text without the white space around it, in @buf; NULL if missing or too long. */
char *kfi_trimmed(const char *text, char *buf, size_t size)
{
	size_t len;

	if (!text)
		return NULL;
	text = skip_spaces(text);
	len = strlen(text);
	while (len && isspace(text[len - 1]))
		len--;
	if (len >= size)
		return NULL;
	memcpy(buf, text, len);
	buf[len] = '\0';
	return buf;
}

int kfi_parse_port(const char *text, u16 *port)
{
	char buf[16];

	if (!kfi_trimmed(text, buf, sizeof(buf)) || kstrtou16(buf, 10, port))
		return -EINVAL;
	return 0;
}

/* Cuts @text in two. Returns the host, or NULL for stray brackets. */
static char *split_port(char *text, char **port)
{
	char *end;

	*port = NULL;
	if (*text != '[') {
		end = strchr(text, ':');
		/* A second colon makes it a bare IPv6 address. */
		if (end && !strchr(end + 1, ':')) {
			*end = '\0';
			*port = end + 1;
		}
		return text;
	}
	end = strchr(text, ']');
	if (!end || (end[1] && end[1] != ':'))
		return NULL;
	if (end[1])
		*port = end + 2;
	*end = '\0';
	return text + 1;
}

/* @net has the interface that a scope names. */
int kfi_parse_addr_net(struct net *net, const char *text, u16 default_port,
		       struct sockaddr_storage *addr)
{
	char buf[ADDRESS_TEXT_MAX], *host, *port_text;
	u16 port = default_port;

	if (!kfi_trimmed(text, buf, sizeof(buf)))
		return -EINVAL;
	host = split_port(buf, &port_text);
	/* inet_pton_with_scope() would stop at a newline, and be content. */
	if (!host || strchr(host, '\n') ||
	    (port_text && kfi_parse_port(port_text, &port)))
		return -EINVAL;

	memset(addr, 0, sizeof(*addr));
	if (inet_pton_with_scope(net, AF_UNSPEC, host, NULL, addr))
		return -EINVAL;
	kfi_addr_set_port(addr, port);
	return 0;
}

int kfi_parse_addr(const char *text, u16 default_port, struct sockaddr_storage *addr)
{
	return kfi_parse_addr_net(current->nsproxy->net_ns, text, default_port, addr);
}
EXPORT_SYMBOL(kfi_parse_addr);
