// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Resolves an address to a provider and a NIC. */
#include <linux/in6.h>
#include <linux/nsproxy.h>
#include <linux/slab.h>
#include <net/net_namespace.h>
#include <kfi_cm_ext.h>
#include "blk.h"

#define API_VERSION KFI_VERSION(1, 7)

static int add_address(const char *word, struct sockaddr_storage *addrs,
		       int count, char *why)
{
	struct sockaddr_storage *addr = &addrs[count];
	int i;

	if (count == KBLK_MAX_PATHS)
		return kblk_explain(why, -E2BIG, "there are more than %d addresses",
				    KBLK_MAX_PATHS);
	if (kfi_parse_addr(word, KBLK_PORT, addr) ||
	    !((struct sockaddr_in *)addr)->sin_port)
		return kblk_explain(why, -EINVAL,
				    "'%.80s' is not an address; write 192.0.2.1, 192.0.2.1:%d or [2001:db8::1]:%d",
				    word, KBLK_PORT, KBLK_PORT);
	for (i = 0; i < count; i++)
		if (!memcmp(&addrs[i], addr, sizeof(*addr)))
			return kblk_explain(why, -EINVAL, "%pISpc is given twice",
					    addr);
	return count + 1;
}

/* Fills in up to KBLK_MAX_PATHS addresses, and returns how many or an errno. */
int kblk_parse_addresses(const char *list, struct sockaddr_storage *addrs,
			 char *why)
{
	char *copy = kstrdup(list, GFP_KERNEL), *rest = copy, *word;
	int count = 0;

	if (!copy)
		return -ENOMEM;
	while (count >= 0 && (word = kblk_next_word(&rest)))
		count = add_address(word, addrs, count, why);
	kfree(copy);
	return count ?: kblk_explain(why, -EINVAL, "no address is given");
}

/* Chooses the NIC, anew each time. */
int kblk_route_resolve(struct kblk_route *route, char *why)
{
	const struct kfi_info *hints = route->hints;
	const char *provider = hints->fabric_attr->prov_name;
	char cause[KFI_WHY_MAX];
	struct kfi_info *info;
	int ret;

	ret = kfi_getinfo_net(route->net, API_VERSION, NULL, NULL,
			      hints->src_addr ? KFI_SOURCE : 0, hints, &info, cause);
	if (ret == -EPROTONOSUPPORT)
		return kblk_explain(why, ret, "there is no provider '%s'; see 'kfi info'",
				    provider);
	if (ret == -ENOMEM)
		return ret;
	if (ret)
		return kblk_explain(why, -ENODEV,
				    "no usable %s device %s %pISc (%s); see 'kfi info'",
				    provider, hints->src_addr ? "has the address" :
				    "has a route to", &route->addr, cause);
	kfi_freeinfo(route->info);
	route->info = info;
	return 0;
}

/* @route is zero but for its address. Close it whatever the result. */
int kblk_route_open(struct kblk_route *route, const char *provider,
		    const struct kfi_affinity *near, bool listen, char *why)
{
	size_t len = route->addr.ss_family == AF_INET ?
		     sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
	struct kfi_info *hints = kfi_allocinfo();
	void *addr;
	int ret;

	if (!hints)
		return -ENOMEM;
	route->hints = hints;
	route->net = current->nsproxy->net_ns;
	addr = kmemdup(&route->addr, len, GFP_KERNEL);
	if (listen) {
		hints->src_addr = addr;
		hints->src_addrlen = len;
	} else {
		hints->dest_addr = addr;
		hints->dest_addrlen = len;
	}
	hints->caps = KFI_MSG | KFI_RMA;
	hints->ep_attr->type = KFI_EP_MSG;
	hints->domain_attr->mr_mode = KFI_MR_VIRT_ADDR | KFI_MR_PROV_KEY |
				      KFI_MR_ENDPOINT;
	hints->domain_attr->affinity = *near;
	hints->fabric_attr->prov_name = kstrdup(provider, GFP_KERNEL);
	if (!addr || !hints->fabric_attr->prov_name)
		return -ENOMEM;

	ret = kblk_route_resolve(route, why);
	if (ret)
		return ret;
	return kfi_fabric(route->info->fabric_attr, &route->fabric, NULL);
}

void kblk_route_close(struct kblk_route *route)
{
	if (route->fabric)
		kfi_close(&route->fabric->fid);
	kfi_freeinfo(route->info);
	kfi_freeinfo(route->hints);
}
