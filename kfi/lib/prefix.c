// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/ctype.h>
#include <net/ipv6.h>
#include "lib/address.h"
#include "lib/prefix.h"

#define V4_MAPPED_BITS 96
#define SEPARATORS ", \t\r\n"

int kfi_prefix_parse(const char *text, struct kfi_prefix *prefix)
{
	char word[KFI_PREFIX_TEXT_MAX], *length, *host;
	unsigned int base = 0;
	struct in6_addr addr;
	const char *end;
	size_t len;
	__be32 v4;
	u8 bits;

	length = kfi_trimmed(text, word, sizeof(word));
	if (!length)
		return -EINVAL;
	host = strsep(&length, "/");
	len = strlen(host);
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
EXPORT_SYMBOL(kfi_prefix_parse);

char *kfi_prefix_format(const struct kfi_prefix *prefix, char *text)
{
	bool v4 = ipv6_addr_v4mapped(&prefix->addr);
	int len;

	if (v4)
		len = scnprintf(text, KFI_PREFIX_TEXT_MAX, "%pI4", &prefix->addr.s6_addr32[3]);
	else
		len = scnprintf(text, KFI_PREFIX_TEXT_MAX, "%pI6c", &prefix->addr);
	if (prefix->bits < 128)
		scnprintf(text + len, KFI_PREFIX_TEXT_MAX - len, "/%u",
			  prefix->bits - (v4 ? V4_MAPPED_BITS : 0));
	return text;
}

bool kfi_prefixes_contain(const struct kfi_prefix *prefixes, size_t count,
			  const struct sockaddr_storage *addr)
{
	struct in6_addr host;

	if (addr->ss_family == AF_INET)
		ipv6_addr_set_v4mapped(((const struct sockaddr_in *)addr)->sin_addr.s_addr, &host);
	else if (addr->ss_family == AF_INET6)
		host = ((const struct sockaddr_in6 *)addr)->sin6_addr;
	else
		return false;
	for (size_t i = 0; i < count; i++)
		if (ipv6_addr_v4mapped(&prefixes[i].addr) == ipv6_addr_v4mapped(&host) &&
		    ipv6_prefix_equal(&prefixes[i].addr, &host, prefixes[i].bits))
			return true;
	return false;
}
EXPORT_SYMBOL(kfi_prefixes_contain);

int kfi_prefix_list_add(struct kfi_prefix_list *list, const char *text, size_t len)
{
	char word[KFI_PREFIX_TEXT_MAX];
	struct kfi_prefix prefix;
	unsigned int i;

	if (len >= sizeof(word))
		return -EINVAL;
	strscpy(word, text, len + 1);
	if (kfi_prefix_parse(word, &prefix))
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

int kfi_prefix_list_parse(struct kfi_prefix_list *list, const char *text)
{
	size_t len;
	int err;

	list->count = 0;
	for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS)) {
		len = strcspn(text, SEPARATORS);
		err = kfi_prefix_list_add(list, text, len);
		if (err)
			return err;
		text += len;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(kfi_prefix_list_parse);

int kfi_prefix_list_show(const struct kfi_prefix_list *list, char *page)
{
	char text[KFI_PREFIX_TEXT_MAX];
	int len = 0;

	for (unsigned int i = 0; i < list->count; i++)
		len += scnprintf(page + len, PAGE_SIZE - len, "%s%s", i ? "," : "",
				 kfi_prefix_format(&list->entries[i], text));
	return len + scnprintf(page + len, PAGE_SIZE - len, "\n");
}
EXPORT_SYMBOL_GPL(kfi_prefix_list_show);
