// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * kfi_getinfo(): which providers, devices and addresses meet a request.
 *
 * Each provider is asked in turn. Its devices are found from the local addresses that suit
 * the request, ranked by their distance from the peer device, and matched against the hints.
 */
#define pr_fmt(fmt) "kfi: " fmt

#include <linux/netdevice.h>
#include <linux/nsproxy.h>
#include <linux/slab.h>
#include <kfi_cm_ext.h>
#include "device/allowed.h"
#include "device/rank.h"
#include "device/source.h"
#include "domain/domain.h"
#include "domain/match.h"
#include "lib/address.h"

/* The request's addresses, as one provider reads them. */
struct addresses {
	/* NULL for socket addresses. */
	const struct kfi_addr_format *format;
	sa_family_t family;
	struct sockaddr_storage src;
	struct sockaddr_storage dest;
	/* A consumer of datagrams may name an interface as its source. */
	int ifindex;
	/* Wants the wildcard address, and so one result for each device. */
	bool wildcard;
	/* A service without a node: the peer is this machine, at that port. */
	u16 local_peer_port;
};

/* Why nothing matches, in the order of the steps that a search takes. */
enum miss {
	MISS_PROVIDER,
	MISS_FAMILY,
	MISS_ROUTE,
	MISS_SOURCE,
	MISS_LINK,
	MISS_DEVICE,
	MISS_HINT,
};

static const int miss_errors[] = {
	[MISS_PROVIDER] = -EPROTONOSUPPORT,
	[MISS_FAMILY] = -EAFNOSUPPORT,
	[MISS_ROUTE] = -ENETUNREACH,
	[MISS_SOURCE] = -EADDRNOTAVAIL,
	[MISS_LINK] = -ENETDOWN,
	[MISS_DEVICE] = -ENODEV,
	[MISS_HINT] = -EOPNOTSUPP,
};

struct search {
	u32 version;
	const char *node;
	const char *service;
	u64 flags;
	struct net *net;
	const struct kfi_info *hints;
	const struct kfi_fabric_attr *fabric;
	const struct kfi_domain_attr *domain;
	/* KFI_EP_UNSPEC leaves the choice to the provider, which is named then. */
	enum kfi_ep_type type;
	struct addresses wanted;
	unsigned int providers_asked;
	/* The local address of the first result. */
	struct sockaddr_storage first_addr;
	struct kfi_attrs attrs;
	struct kfi_info *results;
	struct kfi_info **tail;
	/* The first miss of those that came furthest. */
	enum miss miss;
	char why[KFI_WHY_MAX];
};

/* Returns -ENODATA. */
static __printf(3, 4) int note_miss(struct search *search, enum miss miss, const char *format, ...)
{
	struct va_format text = { format };
	va_list args;

	va_start(args, format);
	text.va = &args;
	pr_debug("getinfo: %pV\n", &text);
	if (miss > search->miss || !search->why[0]) {
		search->miss = miss;
		snprintf(search->why, sizeof(search->why), "%pV", &text);
	}
	va_end(args);
	return -ENODATA;
}

static int take_family(struct search *search, sa_family_t family)
{
	struct addresses *wanted = &search->wanted;

	if (family && wanted->family && family != wanted->family)
		return note_miss(search, MISS_FAMILY, "the address families differ");
	wanted->family = wanted->family ?: family;
	return 0;
}

static int take_hinted_addresses(struct search *search, const struct kfi_provider *provider)
{
	const struct kfi_info *hints = search->hints;
	struct addresses *wanted = &search->wanted;
	const struct kfi_addr_format *format = provider->addr_format;

	if (format && hints->addr_format == format->format) {
		wanted->format = format;
		if (hints->src_addr && hints->src_addrlen != format->size)
			return -EINVAL;
		return hints->src_addr ? format->decode(&wanted->src, hints->src_addr) : 0;
	}
	switch (hints->addr_format) {
	case KFI_FORMAT_UNSPEC:
	case KFI_SOCKADDR:
		break;
	case KFI_SOCKADDR_IN:
		wanted->family = AF_INET;
		break;
	case KFI_SOCKADDR_IN6:
		wanted->family = AF_INET6;
		break;
	default:
		return note_miss(search, MISS_FAMILY, "%s cannot meet the hint addr_format",
				 provider->name);
	}
	if (hints->src_addr && kfi_addr_import(&wanted->src, hints->src_addr, hints->src_addrlen))
		return -EINVAL;
	if (hints->dest_addr &&
	    kfi_addr_import(&wanted->dest, hints->dest_addr, hints->dest_addrlen))
		return -EINVAL;
	return 0;
}

/* Takes an alternative name of the interface, too. */
static int take_interface(struct search *search, const struct kfi_provider *provider)
{
	struct addresses *wanted = &search->wanted;
	char name[ALTIFNAMSIZ];
	struct net_device *netdev;

	if (!kfi_trimmed(search->node, name, sizeof(name)))
		return -EINVAL;
	netdev = dev_get_by_name(search->net, name);
	if (!netdev)
		return note_miss(search, MISS_SOURCE,
				 "the node is neither an address nor an interface");
	wanted->ifindex = netdev->ifindex;
	dev_put(netdev);
	memset(&wanted->src, 0, sizeof(wanted->src));
	if (!search->hints->addr_format)
		wanted->format = provider->addr_format;
	return 0;
}

static int service_to_port(const struct kfi_addr_format *format, struct sockaddr_storage *addr)
{
	int port = format->port_of(kfi_addr_port(addr));

	if (port < 0)
		return port;
	kfi_addr_set_port(addr, port);
	return 0;
}

/* In a provider's own format, what was typed as a port is a service number. */
static int take_services(struct search *search)
{
	struct addresses *wanted = &search->wanted;
	int ret = take_family(search, wanted->format->family);

	if (!ret && (search->flags & KFI_SOURCE) && search->service)
		ret = service_to_port(wanted->format, &wanted->src);
	if (!ret && (wanted->dest.ss_family || kfi_addr_port(&wanted->dest)))
		ret = service_to_port(wanted->format, &wanted->dest);
	return ret;
}

static int take_addresses(struct search *search, const struct kfi_provider *provider)
{
	bool datagrams = kfi_provider_offers(provider, KFI_EP_RDM) &&
			 (search->type == KFI_EP_RDM || !kfi_provider_offers(provider, KFI_EP_MSG));
	struct addresses *wanted = &search->wanted;
	bool source = search->flags & KFI_SOURCE;
	struct sockaddr_storage *named = source ? &wanted->src : &wanted->dest;
	u16 port;
	int ret;

	memset(wanted, 0, sizeof(*wanted));
	ret = take_hinted_addresses(search, provider);
	if (!ret && search->node && kfi_parse_addr_net(search->net, search->node, 0, named))
		ret = source && datagrams ? take_interface(search, provider) : -EINVAL;
	if (ret)
		return ret;
	if (search->service) {
		if (kfi_parse_port(search->service, &port))
			return -EINVAL;
		kfi_addr_set_port(named, port);
	}
	ret = wanted->format ? take_services(search) : 0;
	if (ret)
		return ret;

	if (!wanted->dest.ss_family)
		wanted->local_peer_port = kfi_addr_port(&wanted->dest);
	/* Peers know a datagram endpoint by its one address. */
	wanted->wildcard = !datagrams && (source || wanted->src.ss_family) &&
			   kfi_addr_is_any(&wanted->src) && !wanted->dest.ss_family;
	ret = take_family(search, wanted->src.ss_family);
	if (ret)
		return ret;
	return take_family(search, wanted->dest.ss_family);
}

static bool address_suits(const struct search *search,
			  const struct sockaddr_storage *addr)
{
	if (search->wanted.family && addr->ss_family != search->wanted.family)
		return false;
	if (!kfi_addr_is_any(&search->wanted.src))
		return kfi_addr_same_host(addr, &search->wanted.src);
	return search->wanted.dest.ss_family || !kfi_addr_is_link_local(addr);
}

/* Leaves in @sources those that lead to the peer, or notes that none does. */
static int keep_reaching(struct search *search, struct list_head *sources)
{
	const struct addresses *wanted = &search->wanted;
	int ret;

	if (!wanted->dest.ss_family || !kfi_addr_is_any(&wanted->src))
		return 0;
	ret = kfi_keep_reaching(search->net, &wanted->dest, sources);
	if (!ret && list_empty(sources))
		return note_miss(search, MISS_ROUTE, "there is no route to %pISc", &wanted->dest);
	return ret;
}

/* Drops the sources that are not asked for or cannot be used, and notes if that is all. */
static int keep_usable(struct search *search, struct kfi_provider *provider,
		       struct list_head *sources)
{
	const struct addresses *wanted = &search->wanted;
	struct sockaddr_storage first;
	struct kfi_source *source, *next;

	list_for_each_entry_safe(source, next, sources, link)
		if (!address_suits(search, &source->addr) ||
		    (wanted->ifindex && source->netdev->ifindex != wanted->ifindex))
			kfi_drop_source(source);
	if (list_empty(sources) && kfi_addr_is_any(&wanted->src))
		return note_miss(search, MISS_SOURCE, "no interface has a suitable address");
	if (list_empty(sources))
		return note_miss(search, MISS_SOURCE, "no interface has the address %pISc",
				 &wanted->src);

	first = list_first_entry(sources, struct kfi_source, link)->addr;
	kfi_keep_usable(sources);
	if (list_empty(sources) && !kfi_address_allowed(&first))
		return note_miss(search, MISS_SOURCE, "kfi.addresses does not allow %pISc", &first);
	if (list_empty(sources))
		return note_miss(search, MISS_LINK, "the link of %pISc is down", &first);

	first = list_first_entry(sources, struct kfi_source, link)->addr;
	kfi_find_devices(search->net, provider, sources);
	if (list_empty(sources))
		return note_miss(search, MISS_DEVICE, "%s has no usable device for %pISc",
				 provider->name, &first);
	return 0;
}

static int list_sources(struct search *search, struct kfi_provider *provider,
			struct list_head *sources)
{
	int ret = kfi_list_addresses(search->net, sources);

	if (!ret)
		ret = keep_reaching(search, sources);
	if (!ret)
		ret = keep_usable(search, provider, sources);
	if (!ret)
		kfi_rank_sources(sources, &search->domain->affinity);
	return ret == -ENODATA ? 0 : ret;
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
	*fabric = found ? &kfi_domain_priv(found)->fabric->pub :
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

static void encode_addresses(struct kfi_info *info, const struct kfi_addr_format *format,
			     const struct sockaddr_storage *src,
			     const struct sockaddr_storage *dest)
{
	info->addr_format = format->format;
	if (format->encode(src, info->src_addr))
		info->src_addrlen = format->size;
	if (info->dest_addr && format->encode(dest, info->dest_addr))
		info->dest_addrlen = format->size;
}

static int add_result(struct search *search, struct kfi_source *source)
{
	struct sockaddr_storage src = source->addr, dest = search->wanted.dest;
	struct kfi_device *device = source->device;
	struct kfid_fabric *fabric;
	struct kfid_domain *domain;
	struct kfi_info *info;
	const char *unmet;

	if ((!search->fabric->prov_name && device->ep_type != search->type) ||
	    (search->wanted.wildcard && is_listed(search, device)))
		return 0;
	unmet = fit_names(search, device);
	if (!unmet)
		unmet = kfi_match_hints(device, search->hints, &search->attrs);
	if (!unmet)
		unmet = fit_open_objects(search, device, &fabric, &domain);
	if (unmet) {
		note_miss(search, MISS_HINT, "%s cannot meet the hint %s", device->name, unmet);
		return 0;
	}

	if (search->wanted.wildcard)
		src = (struct sockaddr_storage){ .ss_family = src.ss_family };
	if (search->wanted.local_peer_port) {
		dest = source->addr;
		kfi_addr_set_port(&dest, search->wanted.local_peer_port);
	}
	kfi_addr_set_port(&src, kfi_addr_port(&search->wanted.src));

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
	if (search->wanted.format)
		encode_addresses(info, search->wanted.format, &src, &dest);
	return 0;
}

static int add_devices(struct search *search, struct kfi_provider *provider)
{
	struct kfi_source *source;
	LIST_HEAD(sources);
	int ret;

	ret = list_sources(search, provider, &sources);
	list_for_each_entry(source, &sources, link)
		if (!ret)
			ret = add_result(search, source);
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

static int ask_provider(struct search *search, struct kfi_provider *provider)
{
	int ret;

	if (!search->fabric->prov_name && !kfi_provider_offers(provider, search->type))
		return 0;
	search->providers_asked++;
	ret = take_addresses(search, provider);
	if (ret)
		return ret == -ENODATA ? 0 : ret;
	if (search->flags & KFI_PROV_ATTR_ONLY)
		return add_provider_only(search, provider);
	return add_devices(search, provider);
}

static int search_providers(struct search *search)
{
	const char *name = search->fabric->prov_name;
	struct kfi_provider *provider = NULL;
	int ret = 0;

	kfi_load_providers(name, search->type);
	while ((provider = kfi_next_provider(provider, name)))
		if (!ret)
			ret = ask_provider(search, provider);
	if (ret || search->results)
		return ret;
	if (!search->providers_asked)
		note_miss(search, MISS_PROVIDER,
			  "no provider meets the hint fabric_attr->prov_name");
	else if (!search->why[0])
		note_miss(search, MISS_DEVICE, "no device has that type of endpoint");
	return -ENODATA;
}

/* Whether the hints, and the operator, left the choice of a provider open. */
static bool provider_is_open(const struct search *search)
{
	const struct kfi_ep_attr *ep = search->hints->ep_attr;

	if (search->type != KFI_EP_MSG && search->providers_asked == 1)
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

/* Unless @miss is NULL, it gets the cause of -ENODATA and @why its text. */
static int getinfo(struct net *net, u32 version, const char *node, const char *service, u64 flags,
		   const struct kfi_info *hints, struct kfi_info **info, enum miss *miss, char *why)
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
	search->net = net;
	search->hints = hints ?: &no_hints;
	search->fabric = search->hints->fabric_attr ?: &any_fabric;
	search->domain = search->hints->domain_attr ?: &any_domain;
	search->tail = &search->results;
	search->node = node;
	search->service = service;
	search->flags = flags;
	if (needs_datagrams(search->hints))
		search->type = KFI_EP_RDM;
	else if (!search->fabric->prov_name)
		search->type = KFI_EP_MSG;

	ret = search_providers(search);
	if (ret) {
		kfi_freeinfo(search->results);
	} else {
		log_fallback(search);
		*info = search->results;
	}
	if (ret == -ENODATA && miss) {
		*miss = search->miss;
		strscpy(why, search->why, KFI_WHY_MAX);
	}
	kfree(search);
	return ret;
}

int kfi_getinfo(u32 version, const char *node, const char *service, u64 flags,
		const struct kfi_info *hints, struct kfi_info **info)
{
	return getinfo(current->nsproxy->net_ns, version, node, service, flags, hints, info, NULL,
		       NULL);
}
EXPORT_SYMBOL(kfi_getinfo);

int kfi_getinfo_net(struct net *net, u32 version, const char *node, const char *service, u64 flags,
		    const struct kfi_info *hints, struct kfi_info **info, char *why)
{
	char unwanted[KFI_WHY_MAX];
	enum miss miss;
	int ret;

	why = why ?: unwanted;
	ret = net ? getinfo(net, version, node, service, flags, hints, info, &miss, why) : -EINVAL;
	if (ret == -ENODATA)
		return miss_errors[miss];
	if (ret)
		strscpy(why, ret == -EINVAL ? "an address, a port or an argument is not valid" :
					      kfi_strerror(-ret), KFI_WHY_MAX);
	return ret;
}
EXPORT_SYMBOL(kfi_getinfo_net);
