// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/addrconf.h>
#include <rdma/ib_mad.h>
#include "cq.h"
#include "device.h"
#include "iwarp.h"

#define GID_TABLE_SIZE 32

struct model_pd {
	struct ib_pd ib;
};

static int model_query_device(struct ib_device *ib, struct ib_device_attr *attr,
			      struct ib_udata *udata)
{
	const struct model_profile *profile = to_model(ib)->profile;

	*attr = (struct ib_device_attr){
		.sys_image_guid = ib->node_guid,
		.device_cap_flags = profile->max_mr_pages ? IB_DEVICE_MEM_MGT_EXTENSIONS : 0,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY |
				    (profile->habits & MODEL_SG_GAPS ? IBK_SG_GAPS_REG : 0),
		.atomic_cap = profile->habits & MODEL_CLAIMS_ATOMICS ? IB_ATOMIC_HCA :
								       IB_ATOMIC_NONE,
		.max_qp = SZ_64K,
		.max_cq = SZ_64K,
		.max_pd = SZ_64K,
		.max_mr = SZ_1M,
		.max_srq = profile->max_srq_wr ? SZ_64K : 0,
		.max_pkeys = 1,
		.max_mr_size = U64_MAX,
		.max_qp_wr = profile->max_qp_wr,
		.max_send_sge = profile->max_send_sge,
		.max_recv_sge = profile->max_recv_sge,
		.max_sge_rd = profile->max_read_sge,
		.max_cqe = profile->max_cqe,
		.max_qp_rd_atom = profile->max_read_depth,
		.max_qp_init_rd_atom = profile->max_read_depth,
		.max_srq_wr = profile->max_srq_wr,
		.max_srq_sge = profile->habits & MODEL_NO_SRQ_SGE_LIMIT ? 0 : profile->max_srq_sge,
		.max_fast_reg_page_list_len = profile->max_mr_pages,
		.page_size_cap = profile->page_sizes,
	};
	return 0;
}

static int model_query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	struct model_dev *dev = to_model(ib);
	bool up = model_link_up(dev), iwarp = dev->profile->habits & MODEL_IWARP;

	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	attr->active_speed = IB_SPEED_EDR;
	attr->active_width = IB_WIDTH_4X;
	attr->max_msg_sz = SZ_1G;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->ip_gids = !iwarp;
	attr->gid_tbl_len = iwarp ? 1 : GID_TABLE_SIZE;
	attr->pkey_tbl_len = iwarp ? 0 : 1;
	return 0;
}

static int model_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *fixed)
{
	bool iwarp = to_model(ib)->profile->habits & MODEL_IWARP;
	struct ib_port_attr attr = {};

	model_query_port(ib, port, &attr);
	fixed->core_cap_flags = iwarp ? RDMA_CORE_PORT_IWARP : RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	fixed->max_mad_size = iwarp ? 0 : IB_MGMT_MAD_SIZE;
	fixed->gid_tbl_len = attr.gid_tbl_len;
	fixed->pkey_tbl_len = attr.pkey_tbl_len;
	return 0;
}

/* Asked only of iWARP, whose one GID is the MAC address. */
static int model_query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	memset(gid, 0, sizeof(*gid));
	memcpy(gid->raw, to_model(ib)->netdev->dev_addr, ETH_ALEN);
	return 0;
}

static int model_query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return index ? -EINVAL : 0;
}

static enum rdma_link_layer model_link_layer(struct ib_device *ib, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

/* A PD is only compared, so making and freeing it take nothing. */
static int model_change_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

/* The DMA API's count follows the device's own. */
static const struct rdma_stat_desc counter_names[MODEL_COUNTERS + 1] = {
	[MODEL_REQUESTS].name = "requests",
	[MODEL_CPU0_INTERRUPTS].name = "cpu0_interrupts",
	[MODEL_CPU1_INTERRUPTS].name = "cpu1_interrupts",
	[MODEL_RNR_NAKS].name = "rnr_naks",
	[MODEL_MR_PAGES].name = "mr_pages",
	[MODEL_MODERATIONS].name = "moderation_changes",
	[MODEL_COUNTERS].name = "dma_map_calls",
};

static struct rdma_hw_stats *model_alloc_stats(struct ib_device *ib, u32 port)
{
	return rdma_alloc_hw_stats_struct(counter_names, ARRAY_SIZE(counter_names), 0);
}

static int model_get_stats(struct ib_device *ib, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct model_dev *dev = to_model(ib);

	guard(spinlock_irq)(&dev->lock);
	memcpy(stats->value, dev->counters, sizeof(dev->counters));
	stats->value[MODEL_COUNTERS] = READ_ONCE(dev->dma.map_calls);
	return ARRAY_SIZE(counter_names);
}

static const struct ib_device_ops model_device_ops = {
	.owner = THIS_MODULE,
	.query_device = model_query_device,
	.query_port = model_query_port,
	.query_gid = model_query_gid,
	.query_pkey = model_query_pkey,
	.get_port_immutable = model_port_immutable,
	.get_link_layer = model_link_layer,
	.alloc_pd = model_change_pd,
	.dealloc_pd = model_change_pd,
	.alloc_hw_port_stats = model_alloc_stats,
	.get_hw_stats = model_get_stats,
	INIT_RDMA_OBJ_SIZE(ib_pd, model_pd, ib),
};

int model_device_register(struct model_dev *dev, struct device *parent)
{
	bool iwarp = dev->profile->habits & MODEL_IWARP;
	struct ib_device *ib = &dev->ib;
	int ret;

	ib->dev.parent = parent;
	ib->node_type = iwarp ? RDMA_NODE_RNIC : RDMA_NODE_IB_CA;
	ib->phys_port_cnt = 1;
	ib->num_comp_vectors = MODEL_VECTORS;
	ib->local_dma_lkey = MODEL_DMA_LKEY;
	addrconf_addr_eui48((u8 *)&ib->node_guid, dev->netdev->dev_addr);
	strscpy(ib->node_desc, dev->profile->name);
	strscpy(ib->iw_ifname, dev->netdev->name);

	ib_set_device_ops(ib, &model_device_ops);
	ib_set_device_ops(ib, &model_cq_ops);
	ib_set_device_ops(ib, &model_mr_ops);
	ib_set_device_ops(ib, &model_qp_ops);
	ib_set_device_ops(ib, iwarp ? &model_iwarp_ops : &model_ah_ops);
	if (dev->profile->max_srq_wr)
		ib_set_device_ops(ib, &model_srq_ops);
	/* Consumers tell drivers apart by this. */
	ib->ops.driver_id = dev->profile->driver_id;

	ret = ib_device_set_netdev(ib, dev->netdev, MODEL_PORT);
	if (ret)
		return ret;
	return ib_register_device(ib, "model%d", dev->dma.device);
}

void model_device_report(struct model_dev *dev, enum ib_event_type type)
{
	struct ib_event event = { .device = &dev->ib, .event = type };

	if (!ib_device_try_get(&dev->ib))
		return;
	event.element.port_num = MODEL_PORT;
	ib_dispatch_event(&event);
	ib_device_put(&dev->ib);
}
