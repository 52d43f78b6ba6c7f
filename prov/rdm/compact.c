// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What Lustre's kfilnd expects beyond the API: kfi_cxi_ext.h, and nodes in hexadecimal. */
#include <linux/string.h>
#include <kfi_cxi_ext.h>
#include "provider.h"

static int compact_port_of(u32 service)
{
	return service > U16_MAX - rdm_base_port ? -EINVAL : rdm_base_port + service;
}

static void set_ipv4(struct sockaddr_storage *addr, u32 host)
{
	*addr = (struct sockaddr_storage){ .ss_family = AF_INET };
	((struct sockaddr_in *)addr)->sin_addr.s_addr = htonl(host);
}

static int compact_decode(struct sockaddr_storage *addr, const void *from)
{
	const struct kcxi_addr *given = from;
	int port = given->pid == KCXI_PID_ANY ? 0 : compact_port_of(given->pid);

	if (port < 0)
		return port;
	set_ipv4(addr, given->nic);
	kfi_addr_set_port(addr, port);
	return 0;
}

static bool compact_encode(const struct sockaddr_storage *addr, void *to)
{
	u16 port = kfi_addr_port(addr);

	if (addr->ss_family != AF_INET || (port && port < rdm_base_port))
		return false;
	*(struct kcxi_addr *)to = (struct kcxi_addr){
		.nic = ntohl(((const struct sockaddr_in *)addr)->sin_addr.s_addr),
		.pid = port ? port - rdm_base_port : KCXI_PID_ANY,
	};
	return true;
}

const struct kfi_addr_format rdm_compact_format = {
	.format = KFI_ADDR_CXI,
	.family = AF_INET,
	.size = sizeof(struct kcxi_addr),
	.decode = compact_decode,
	.encode = compact_encode,
	.port_of = compact_port_of,
};

int rdm_parse_node(const char *node, struct sockaddr_storage *addr)
{
	char text[16];
	size_t len;
	u32 host;

	node = skip_spaces(node);
	if (strncasecmp(node, "0x", 2))
		return kfi_parse_addr(node, 0, addr);
	len = strcspn(node, " \t\r\n");
	if (len >= sizeof(text) || *skip_spaces(node + len))
		return -EINVAL;
	strscpy(text, node, len + 1);
	if (kstrtou32(text, 16, &host))
		return -EINVAL;
	set_ipv4(addr, host);
	return 0;
}

static int compact_get_device(struct kfid *fid, struct device **dev)
{
	if (!fid || fid->fclass != KFI_CLASS_DOMAIN || !dev)
		return -EINVAL;
	*dev = kfi_domain_dma_device(container_of(fid, struct kfid_domain, fid));
	return 0;
}

const void *rdm_open_ops(struct kfi_domain *domain, const char *name)
{
	static const struct kfi_cxi_domain_ops ops = { .get_device = compact_get_device };

	return strcmp(name, KFI_CXI_DOM_OPS_1) ? NULL : &ops;
}
