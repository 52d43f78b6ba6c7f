// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Parses addresses, and resolves each to a provider and its NICs. */
#include <linux/in6.h>
#include <linux/slab.h>
#include "blk.h"

#define API_VERSION KFI_VERSION(1, 7)

bool kblk_has_address(const struct kblk_addresses *list, const struct kblk_address *address)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (!memcmp(&list->at[i], address, sizeof(*address)))
			return true;
	return false;
}

static u16 port_of(const struct sockaddr_storage *addr)
{
	return ntohs(((const struct sockaddr_in *)addr)->sin_port);
}

static int add_address(struct kblk_addresses *list, char *word, bool sources, char *why)
{
	char *source = sources && strchr(word, '@') ? strsep(&word, "@") : NULL;
	struct kblk_address *new;

	if (list->count == KBLK_MAX_PATHS)
		return kblk_explain(why, -E2BIG, "there are more than %d addresses",
				    KBLK_MAX_PATHS);
	new = &list->at[list->count];
	if (kfi_parse_addr(word, KBLK_PORT, &new->addr) || !port_of(&new->addr))
		return kblk_explain(why, -EINVAL,
				    "'%.80s' is not an address; write 192.0.2.1, 192.0.2.1:%d or [2001:db8::1]:%d",
				    word, KBLK_PORT, KBLK_PORT);
	if (source && (kfi_parse_addr(source, 0, &new->source) || port_of(&new->source) ||
		       new->source.ss_family != new->addr.ss_family))
		return kblk_explain(why, -EINVAL,
				    "'%.80s' is no source for %pISc; give an address of its family, without a port",
				    source, &new->addr);
	if (kblk_has_address(list, new))
		return kblk_explain(why, -EINVAL, "%pISpc is given twice", &new->addr);
	list->count++;
	return 0;
}

/* Returns a list for kfree(), or an ERR_PTR(). With @sources, a word may be SOURCE@ADDRESS. */
struct kblk_addresses *kblk_parse_addresses(const char *text, bool sources, char *why)
{
	struct kblk_addresses *list = kzalloc(sizeof(*list), GFP_KERNEL);
	char *copy = kstrdup(text, GFP_KERNEL), *rest = copy, *word;
	int ret = list && copy ? 0 : -ENOMEM;

	while (!ret && (word = kblk_next_word(&rest)))
		ret = add_address(list, word, sources, why);
	kfree(copy);
	if (!ret && list->count)
		return list;
	kfree(list);
	return ERR_PTR(ret ?: kblk_explain(why, -EINVAL, "no address is given"));
}

int kblk_open_fabric(struct net *net, const char *provider, struct kfid_fabric **fabric, char *why)
{
	const struct kfi_fabric_attr attr = {
		.prov_name = (char *)provider,
		.api_version = API_VERSION,
	};
	int ret = kfi_fabric_net(net, &attr, fabric, NULL);

	if (ret == -ENODATA)
		return kblk_explain(why, -EPROTONOSUPPORT,
				    "there is no provider '%s'; see 'kfi info'", provider);
	return ret;
}

/* Finds the candidates, anew each time. Gives -ENETDOWN if only a carrier is missing. */
int kblk_route_resolve(struct kblk_route *route, char *why)
{
	const struct kfi_info *hints = route->hints;
	char cause[KFI_WHY_MAX];
	struct kfi_info *info;
	int ret;

	ret = kfi_getinfo_net(route->net, API_VERSION, NULL, NULL,
			      hints->dest_addr ? 0 : KFI_SOURCE, hints, &info, cause);
	if (ret == -ENOMEM)
		return kblk_explain(why, ret, "out of memory");
	if (ret)
		return kblk_explain(why, ret == -ENETDOWN ? ret : -ENODEV,
				    "no usable %s device %s %pISc (%s); see 'kfi info'",
				    hints->fabric_attr->prov_name,
				    hints->src_addr ? "has the address" : "has a route to",
				    hints->src_addr ?: hints->dest_addr, cause);
	kfi_freeinfo(route->candidates);
	route->candidates = info;
	return 0;
}

static int set_hint(void **hint, size_t *len, const struct sockaddr_storage *addr)
{
	if (!addr->ss_family)
		return 0;
	*len = addr->ss_family == AF_INET ? sizeof(struct sockaddr_in) :
					    sizeof(struct sockaddr_in6);
	*hint = kmemdup(addr, *len, GFP_KERNEL);
	return *hint ? 0 : -ENOMEM;
}

/* @route is zero but for its address and namespace. Close it whatever the result. */
int kblk_route_open(struct kblk_route *route, const char *provider,
		    const struct kfi_affinity *near, bool listen, char *why)
{
	const struct kblk_address *address = &route->address;
	struct kfi_info *hints = kfi_allocinfo();

	if (!hints)
		return -ENOMEM;
	route->hints = hints;
	hints->caps = KFI_MSG | KFI_RMA;
	hints->ep_attr->type = KFI_EP_MSG;
	hints->domain_attr->mr_mode = KFI_MR_VIRT_ADDR | KFI_MR_PROV_KEY |
				      KFI_MR_ENDPOINT;
	hints->domain_attr->affinity = *near;
	hints->fabric_attr->prov_name = kstrdup(provider, GFP_KERNEL);
	if (!hints->fabric_attr->prov_name)
		return -ENOMEM;
	if (set_hint(&hints->src_addr, &hints->src_addrlen,
		     listen ? &address->addr : &address->source))
		return -ENOMEM;
	if (!listen && set_hint(&hints->dest_addr, &hints->dest_addrlen, &address->addr))
		return -ENOMEM;
	return kblk_open_fabric(route->net, provider, &route->fabric, why);
}

void kblk_route_close(struct kblk_route *route)
{
	if (route->fabric)
		kfi_close(&route->fabric->fid);
	kfi_freeinfo(route->candidates);
	kfi_freeinfo(route->hints);
}
