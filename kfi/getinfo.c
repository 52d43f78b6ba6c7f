// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* kfi_getinfo(): which providers, devices and addresses meet a request. */
#define pr_fmt(fmt) "kfi: " fmt

#include <linux/netdevice.h>
#include <linux/nsproxy.h>
#include <linux/slab.h>
#include "address.h"
#include "datagram.h"
#include "observe/observe.h"

struct search {
	u32 version;
	struct net *net;
	const struct kfi_info *hints;
	const struct kfi_fabric_attr *fabric;
	const struct kfi_domain_attr *domain;
	/* The provider to ask, or NULL for all that offer connections. */
	const char *provider;
	/* A consumer of datagrams may name an interface as its source. */
	int ifindex;
	bool compact;
	sa_family_t family;
	struct sockaddr_storage src;
	u16 src_port;
	struct sockaddr_storage dest;
	/* Wants the wildcard address, and so one result for each device. */
	bool wildcard;
	/* A service without a node: the peer is this machine, at that port. */
	u16 local_peer_port;
	unsigned int providers_asked;
	/* The local address of the first result. */
	struct sockaddr_storage first_addr;
	struct kfi_attrs attrs;
	struct kfi_info *results;
	struct kfi_info **tail;
};

static int take_family(struct search *search, sa_family_t family)
{
	if (family && search->family && family != search->family) {
		pr_debug("getinfo: the address families differ\n");
		return -ENODATA;
	}
	search->family = search->family ?: family;
	return 0;
}

static int take_compact_hints(struct search *search)
{
	const struct kfi_info *hints = search->hints;

	if (!kfi_is_layered(search->provider)) {
		pr_debug("getinfo: only rdm meets the hint addr_format\n");
		return -ENODATA;
	}
	search->compact = true;
	search->family = AF_INET;
	return hints->src_addr ? kfi_compact_hint(&search->src, hints->src_addr,
						  hints->src_addrlen) : 0;
}

static int take_hinted_addresses(struct search *search)
{
	const struct kfi_info *hints = search->hints;

	switch (hints->addr_format) {
	case KFI_FORMAT_UNSPEC:
	case KFI_SOCKADDR:
		break;
	case KFI_ADDR_CXI:
		return take_compact_hints(search);
	case KFI_SOCKADDR_IN:
		search->family = AF_INET;
		break;
	case KFI_SOCKADDR_IN6:
		search->family = AF_INET6;
		break;
	default:
		pr_debug("getinfo: no provider meets the hint addr_format\n");
		return -ENODATA;
	}
	if (hints->src_addr &&
	    kfi_addr_import(&search->src, hints->src_addr, hints->src_addrlen))
		return -EINVAL;
	if (hints->dest_addr && kfi_addr_import(&search->dest, hints->dest_addr,
						hints->dest_addrlen))
		return -EINVAL;
	return 0;
}

/* Takes an alternative name of the interface, too. */
static int take_interface(struct search *search, const char *node)
{
	char name[ALTIFNAMSIZ];
	struct net_device *netdev;

	if (!kfi_trimmed(node, name, sizeof(name)))
		return -EINVAL;
	netdev = dev_get_by_name(search->net, name);
	if (!netdev) {
		pr_debug("getinfo: the node is neither an address nor an interface\n");
		return -ENODATA;
	}
	search->ifindex = netdev->ifindex;
	dev_put(netdev);
	memset(&search->src, 0, sizeof(search->src));
	search->compact |= !search->hints->addr_format;
	return search->compact ? take_family(search, AF_INET) : 0;
}

static int take_addresses(struct search *search, const char *node,
			  const char *service, bool source)
{
	struct sockaddr_storage *named = source ? &search->src : &search->dest;
	bool datagrams = kfi_is_layered(search->provider);
	u16 port;
	int ret;

	ret = take_hinted_addresses(search);
	if (ret)
		return ret;
	if (node && kfi_parse_addr(node, 0, named)) {
		ret = source && datagrams ? take_interface(search, node) : -EINVAL;
		if (ret)
			return ret;
	}
	if (service) {
		if (kfi_parse_port(service, &port))
			return -EINVAL;
		kfi_addr_set_port(named, port);
	}

	search->src_port = kfi_addr_port(&search->src);
	if (!search->dest.ss_family)
		search->local_peer_port = kfi_addr_port(&search->dest);
	/* Peers know a datagram endpoint by its one address. */
	search->wildcard = !datagrams && (source || search->src.ss_family) &&
			   kfi_addr_is_any(&search->src) &&
			   !search->dest.ss_family;
	return take_family(search, search->src.ss_family) ?:
	       take_family(search, search->dest.ss_family);
}

static bool address_suits(const struct search *search,
			  const struct sockaddr_storage *addr)
{
	if (search->family && addr->ss_family != search->family)
		return false;
	if (!kfi_addr_is_any(&search->src))
		return kfi_addr_same_host(addr, &search->src);
	return search->dest.ss_family || !kfi_addr_is_link_local(addr);
}

static int list_sources(struct search *search, struct kfi_provider *provider,
			struct list_head *sources)
{
	struct kfi_source *source, *next;
	int ret = kfi_list_addresses(search->net, sources);

	if (!ret && search->dest.ss_family && kfi_addr_is_any(&search->src))
		ret = kfi_keep_reaching(search->net, &search->dest, sources);
	if (ret)
		return ret;
	list_for_each_entry_safe(source, next, sources, link)
		if (!address_suits(search, &source->addr) ||
		    (search->ifindex && source->netdev->ifindex != search->ifindex))
			kfi_drop_source(source);
	kfi_keep_usable(sources);
	kfi_find_devices(search->net, provider, sources);
	if (list_empty(sources))
		pr_debug("getinfo: %s has no usable device for that address\n",
			 provider->name);
	kfi_rank_sources(sources, &search->domain->affinity);
	return 0;
}

static const char *fit_names(const struct search *search,
			     const struct kfi_device *device)
{
	const struct kfi_provider *provider = device->provider;
	const struct kfi_fabric_attr *fabric = search->fabric;

	if (fabric->name && strcasecmp(fabric->name, provider->fabric_name))
		return "fabric_attr->name";
	if (fabric->prov_version > provider->version)
		return "fabric_attr->prov_version";
	if (search->domain->name && strcmp(search->domain->name, device->name))
		return "domain_attr->name";
	return NULL;
}

/* Sets the open fabric and domain that fit, if there are any. */
static const char *fit_open_objects(const struct search *search,
				    const struct kfi_device *device,
				    struct kfid_fabric **fabric,
				    struct kfid_domain **domain)
{
	struct kfi_domain *found;

	spin_lock(&kfi_open_lock);
	found = kfi_find_domain(device, search->net, search->fabric->fabric,
				search->domain->domain);
	*domain = found ? &found->pub : NULL;
	*fabric = found ? &found->fabric->pub :
			  kfi_find_fabric(device->provider, search->net,
					  search->fabric->fabric);
	spin_unlock(&kfi_open_lock);

	if (search->fabric->fabric && !*fabric)
		return "fabric_attr->fabric";
	if (search->domain->domain && !*domain)
		return "domain_attr->domain";
	return NULL;
}

static bool is_listed(const struct search *search,
		      const struct kfi_device *device)
{
	const struct kfi_info *info;

	for (info = search->results; info; info = info->next)
		if (!strcmp(info->domain_attr->name, device->name) &&
		    !strcmp(info->fabric_attr->prov_name,
			    device->provider->name))
			return true;
	return false;
}

static int add_result(struct search *search, struct kfi_source *source)
{
	struct sockaddr_storage src = source->addr, dest = search->dest;
	struct kfi_device *device = source->device;
	struct kfid_fabric *fabric;
	struct kfid_domain *domain;
	struct kfi_info *info;
	const char *unmet;

	if (search->wildcard && is_listed(search, device))
		return 0;
	unmet = fit_names(search, device) ?:
		kfi_fit(device, search->hints, &search->attrs) ?:
		fit_open_objects(search, device, &fabric, &domain);
	if (unmet) {
		pr_debug("getinfo: %s cannot meet the hint %s\n", device->name,
			 unmet);
		return 0;
	}

	if (search->wildcard)
		src = (struct sockaddr_storage){ .ss_family = src.ss_family };
	if (search->local_peer_port) {
		dest = source->addr;
		kfi_addr_set_port(&dest, search->local_peer_port);
	}
	kfi_addr_set_port(&src, search->src_port);

	info = kfi_make_info(device, &search->attrs, &src, &dest);
	if (!info)
		return -ENOMEM;
	if (search->hints->addr_format)
		info->addr_format = search->hints->addr_format;
	info->fabric_attr->api_version = search->version;
	info->fabric_attr->fabric = fabric;
	info->domain_attr->domain = domain;
	if (!search->results)
		search->first_addr = source->addr;
	*search->tail = info;
	search->tail = &info->next;
	return search->compact ? kfi_compact_info(device->provider, info) : 0;
}

static int add_devices(struct search *search, struct kfi_provider *provider)
{
	struct kfi_source *source;
	LIST_HEAD(sources);
	int ret;

	ret = list_sources(search, provider, &sources);
	list_for_each_entry(source, &sources, link)
		ret = ret ?: add_result(search, source);
	kfi_free_sources(&sources);
	return ret;
}

static int add_provider_only(struct search *search,
			     struct kfi_provider *provider)
{
	struct kfi_info *info = kfi_allocinfo();

	if (!info)
		return -ENOMEM;
	*search->tail = info;
	search->tail = &info->next;
	info->fabric_attr->prov_version = provider->version;
	info->fabric_attr->api_version = search->version;
	info->fabric_attr->prov_name = kstrdup(provider->name, GFP_KERNEL);
	return info->fabric_attr->prov_name ? 0 : -ENOMEM;
}

static int search_providers(struct search *search, bool names_only)
{
	const char *name = search->provider;
	struct kfi_provider *provider = NULL;
	int ret = 0;

	kfi_load_providers(name);
	while ((provider = kfi_next_provider(provider, name))) {
		search->providers_asked++;
		if (!ret)
			ret = names_only ? add_provider_only(search, provider) :
					   add_devices(search, provider);
	}
	if (!search->providers_asked)
		pr_debug("getinfo: no provider meets the hint fabric_attr->prov_name\n");
	return ret ?: search->results ? 0 : -ENODATA;
}

/* Whether the hints, and the operator, left the choice of a provider open. */
static bool provider_is_open(const struct search *search)
{
	const struct kfi_ep_attr *ep = search->hints->ep_attr;

	if (search->provider && search->providers_asked == 1)
		return false;
	return !search->fabric->name && !search->fabric->fabric &&
	       !search->domain->name && !search->domain->domain &&
	       !(ep && ep->protocol);
}

/* Consumers take the first result, and peers that took RDMA will not reach it. */
static void log_fallback(const struct search *search)
{
	const struct kfi_info *first = search->results;

	if (first->ep_attr->protocol == KFI_PROTO_SOCK_TCP && provider_is_open(search))
		pr_notice_ratelimited("no RDMA device suits %pISc, and no provider was named: choosing TCP on %s\n",
				      &search->first_addr, first->domain_attr->name);
}

static bool needs_datagrams(const struct kfi_info *hints)
{
	if (hints->ep_attr && hints->ep_attr->type)
		return hints->ep_attr->type == KFI_EP_RDM;
	return (hints->caps & KFI_RDM_CAPS) || hints->addr_format == KFI_ADDR_CXI;
}

int kfi_getinfo(u32 version, const char *node, const char *service, u64 flags,
		const struct kfi_info *hints, struct kfi_info **info)
{
	static const struct kfi_fabric_attr any_fabric;
	static const struct kfi_domain_attr any_domain;
	static const struct kfi_info no_hints;
	struct search *search;
	int ret;

	if (!info)
		return -EINVAL;
	*info = NULL;
	if (version > kfi_version())
		return -KFI_ENOSYS;
	if (flags & ~(KFI_SOURCE | KFI_NUMERICHOST | KFI_PROV_ATTR_ONLY))
		return -KFI_EBADFLAGS;

	search = kzalloc(sizeof(*search), GFP_KERNEL);
	if (!search)
		return -ENOMEM;
	search->version = version ?: kfi_version();
	search->net = current->nsproxy->net_ns;
	search->hints = hints ?: &no_hints;
	search->fabric = search->hints->fabric_attr ?: &any_fabric;
	search->domain = search->hints->domain_attr ?: &any_domain;
	search->tail = &search->results;
	search->provider = search->fabric->prov_name;
	if (!search->provider && needs_datagrams(search->hints))
		search->provider = KFI_RDM_LAYER;

	ret = take_addresses(search, node, service, flags & KFI_SOURCE) ?:
	      search_providers(search, flags & KFI_PROV_ATTR_ONLY);
	if (ret) {
		kfi_freeinfo(search->results);
	} else {
		log_fallback(search);
		*info = search->results;
	}
	kfree(search);
	return ret;
}
EXPORT_SYMBOL(kfi_getinfo);
