// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/ip.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>
#include "responder.h"

struct model_ah {
	struct ib_ah ib;
	struct model_path path;
};

const struct model_path *model_ah_path(struct ib_ah *ah)
{
	return &container_of(ah, struct model_ah, ib)->path;
}

static int model_create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *init,
			   struct ib_udata *udata)
{
	const struct ib_global_route *route = rdma_ah_read_grh(init->ah_attr);
	struct model_path *path = &container_of(ib, struct model_ah, ib)->path;

	memcpy(&path->source, &route->sgid_attr->gid, sizeof(path->source));
	memcpy(&path->destination, &route->dgid, sizeof(path->destination));
	return 0;
}

static int model_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

const struct ib_device_ops model_ah_ops = {
	.create_ah = model_create_ah,
	.destroy_ah = model_destroy_ah,
	INIT_RDMA_OBJ_SIZE(ib_ah, model_ah, ib),
};

static bool is_own_address(struct model_dev *dev, const struct in6_addr *addr)
{
	const struct ib_gid_attr *entry;

	entry = rdma_find_gid_by_port(&dev->ib, (const union ib_gid *)addr,
				      IB_GID_TYPE_ROCE_UDP_ENCAP, MODEL_PORT, NULL);
	if (IS_ERR(entry))
		return false;
	rdma_put_gid_attr(entry);
	return true;
}

/* A datagram's receive starts with the IP header that it came in. */
static enum rdma_network_type write_header(union rdma_network_hdr *header,
					   const struct model_path *path)
{
	struct iphdr *ipv4 = &header->roce4grh;

	memset(header, 0, sizeof(*header));
	if (ipv6_addr_v4mapped(&path->destination)) {
		ipv4->version = 4;
		ipv4->ihl = sizeof(*ipv4) / 4;
		ipv4->protocol = IPPROTO_UDP;
		ipv4->saddr = path->source.s6_addr32[3];
		ipv4->daddr = path->destination.s6_addr32[3];
		ip_send_check(ipv4);
		return RDMA_NETWORK_IPV4;
	}
	header->ibgrh.version_tclass_flow = cpu_to_be32(6 << 28);
	header->ibgrh.next_hdr = IPPROTO_UDP;
	memcpy(&header->ibgrh.sgid, &path->source, sizeof(path->source));
	memcpy(&header->ibgrh.dgid, &path->destination, sizeof(path->destination));
	return RDMA_NETWORK_IPV6;
}

/* A datagram that nobody takes is lost, and its send succeeds. */
enum ib_wc_status model_gsi_send(struct model_qp *qp, const struct model_wqe *wqe)
{
	union rdma_network_hdr *header = (void *)qp->dev->packet;
	struct ib_wc wc = {
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(*header) + wqe->length,
		.src_qp = MODEL_GSI_QPN,
		.wc_flags = IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE,
		.network_hdr_type = write_header(header, &wqe->path),
	};

	if (wqe->length > sizeof(struct ib_mad))
		return IB_WC_LOC_LEN_ERR;
	if (!model_sges_copy(qp->ib.pd, wqe->sge, 0, header + 1, wqe->length, 0))
		return IB_WC_LOC_PROT_ERR;
	if (!model_link_up(qp->dev) || !is_own_address(qp->dev, &wqe->path.destination) ||
	    !model_take_receive(qp))
		return IB_WC_SUCCESS;

	if (wc.byte_len > qp->rqe->length)
		wc.status = IB_WC_LOC_LEN_ERR;
	else if (!model_sges_copy(qp->ib.pd, qp->rqe->sge, 0, header, wc.byte_len,
				  IB_ACCESS_LOCAL_WRITE))
		wc.status = IB_WC_LOC_PROT_ERR;
	model_complete_receive(qp, &wc);
	return IB_WC_SUCCESS;
}
