// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* All that kfi_cxi_ext.h declares: the compact address, and named operations. */
#include <linux/in.h>
#include <linux/in6.h>
#include <kfi_cxi_ext.h>
#include "address.h"
#include "datagram.h"

int kfi_compact_port(const struct kfi_provider *provider, u32 offset, u16 *port)
{
	if (offset > U16_MAX - provider->base_port)
		return -EINVAL;
	*port = provider->base_port + offset;
	return 0;
}

/* Returns false for an address that has no compact form. */
static bool compact(const struct kfi_provider *provider, const void *addr,
		    struct kcxi_addr *to)
{
	const struct sockaddr_in *in = addr;

	if (in->sin_family != AF_INET || ntohs(in->sin_port) < provider->base_port)
		return false;
	*to = (struct kcxi_addr){
		.nic = ntohl(in->sin_addr.s_addr),
		.pid = ntohs(in->sin_port) - provider->base_port,
	};
	return true;
}

/* Makes a socket address that has the service as its port. */
int kfi_compact_hint(struct sockaddr_storage *addr, const void *from, size_t len)
{
	const struct kcxi_addr *given = from;
	struct sockaddr_in *in = (void *)addr;

	if (!from || len != sizeof(*given) || given->pid > U16_MAX)
		return -EINVAL;
	*addr = (struct sockaddr_storage){ .ss_family = AF_INET };
	in->sin_addr.s_addr = htonl(given->nic);
	in->sin_port = htons(given->pid);
	return 0;
}

/* Makes the port that stands for a service of @addr a real one. */
static int add_base_port(const struct kfi_provider *provider, void *addr)
{
	u16 port;

	if (kfi_compact_port(provider, kfi_addr_port(addr), &port))
		return -EINVAL;
	kfi_addr_set_port(addr, port);
	return 0;
}

/* For a result whose IPv4 addresses have services as their ports. */
int kfi_compact_info(const struct kfi_provider *provider, struct kfi_info *info)
{
	if (add_base_port(provider, info->src_addr) ||
	    (info->dest_addr && add_base_port(provider, info->dest_addr)))
		return -EINVAL;
	compact(provider, info->src_addr, info->src_addr);
	info->src_addrlen = sizeof(struct kcxi_addr);
	if (info->dest_addr && compact(provider, info->dest_addr, info->dest_addr))
		info->dest_addrlen = sizeof(struct kcxi_addr);
	info->addr_format = KFI_ADDR_CXI;
	return 0;
}

/* The room that an address takes in a consumer's array; 0 if nothing tells. */
size_t kfi_domain_addr_size(const struct kfi_domain *domain, const void *addr)
{
	switch (domain->addr_format) {
	case KFI_ADDR_CXI:
		return sizeof(struct kcxi_addr);
	case KFI_SOCKADDR_IN:
		return sizeof(struct sockaddr_in);
	case KFI_SOCKADDR_IN6:
		return sizeof(struct sockaddr_in6);
	default:
		return kfi_addr_size(addr);
	}
}

/* As kfi_addr_import(), for an address in the format of @domain. */
int kfi_domain_addr_import(const struct kfi_domain *domain,
			   struct sockaddr_storage *addr, const void *from,
			   size_t len)
{
	if (domain->addr_format != KFI_ADDR_CXI)
		return kfi_addr_import(addr, from, len);
	return kfi_compact_hint(addr, from, len) ?:
	       add_base_port(domain->fabric->provider, addr);
}

int kfi_domain_addr_export(const struct kfi_domain *domain,
			   const struct sockaddr_storage *addr, void *to,
			   size_t *len)
{
	struct kcxi_addr found;
	size_t room = *len;

	if (domain->addr_format != KFI_ADDR_CXI ||
	    !compact(domain->fabric->provider, addr, &found))
		return kfi_addr_export(addr, to, len);
	*len = sizeof(found);
	if (room)
		memcpy(to, &found, min(room, *len));
	return room < *len ? -KFI_ETOOSMALL : 0;
}

static int get_device_of(struct kfid *fid, struct device **dev)
{
	if (!fid || fid->fclass != KFI_CLASS_DOMAIN || !dev)
		return -EINVAL;
	*dev = kfi_domain_dma_device(container_of(fid, struct kfid_domain, fid));
	return 0;
}

int kfi_compact_ops(struct kfid *fid, const char *name, void **ops)
{
	static const struct kfi_cxi_domain_ops domain_ops = {
		.get_device = get_device_of,
	};

	if (!fid || !name || !ops || fid->fclass != KFI_CLASS_DOMAIN ||
	    !kfi_domain_rdm(container_of(fid, struct kfi_domain, pub.fid)) ||
	    strcmp(name, KFI_CXI_DOM_OPS_1))
		return -KFI_ENOSYS;
	*ops = (void *)&domain_ops;
	return 0;
}
