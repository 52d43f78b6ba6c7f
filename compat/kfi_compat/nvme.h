/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The NVMe host's private headers, from KERNEL_SOURCE, and what differs between kernels there. */
#ifndef _KFI_COMPAT_NVME_H
#define _KFI_COMPAT_NVME_H

#include <nvme/host/nvme.h>
#include <nvme/host/fabrics.h>
#include <linux/nvme-rdma.h>
#include <kfi_probes.h>

#ifndef KFI_HAVE_RQ_LIST
#define rq_list_add_head rq_list_add
#endif

/* The last argument of blk_mq_ops.init_request. */
#ifdef KFI_HAVE_SIGNED_REQUEST_NODE
#define kfi_request_node_t int
#else
#define kfi_request_node_t unsigned int
#endif

/* For an nvme_ctrl_ops: requests have gaps only at 4 KiB boundaries. That used to be a given. */
#ifdef KFI_HAVE_NVME_VIRT_BOUNDARY
#define KFI_NVME_VIRT_BOUNDARY_OP .get_virt_boundary = nvme_get_virt_boundary,
#else
#define KFI_NVME_VIRT_BOUNDARY_OP
#endif

#ifndef KFI_HAVE_NVME_UNQUIESCE
#define nvme_unquiesce_io_queues nvme_start_queues
#endif

#ifndef KFI_HAVE_NVME_ADD_CTRL
static inline int nvme_add_ctrl(struct nvme_ctrl *ctrl)
{
	return 0;
}
#endif

static inline int kfi_nvme_init_ctrl_finish(struct nvme_ctrl *ctrl)
{
#ifdef KFI_HAVE_NVME_WAS_SUSPENDED
	return nvme_init_ctrl_finish(ctrl, false);
#else
	return nvme_init_ctrl_finish(ctrl);
#endif
}

static inline int kfi_nvme_disable_ctrl(struct nvme_ctrl *ctrl, bool shutdown)
{
#ifdef KFI_HAVE_NVME_SHUTDOWN_CTRL
	return shutdown ? nvme_shutdown_ctrl(ctrl) : nvme_disable_ctrl(ctrl);
#else
	return nvme_disable_ctrl(ctrl, shutdown);
#endif
}

static inline bool kfi_nvmf_should_reconnect(struct nvme_ctrl *ctrl, int status)
{
#ifdef KFI_HAVE_NVME_RECONNECT_STATUS
	return nvmf_should_reconnect(ctrl, status);
#else
	return nvmf_should_reconnect(ctrl);
#endif
}

/* The field is optional, and older headers have it among the reserved bytes. */
static inline void kfi_nvme_set_cntlid(struct nvme_rdma_cm_req *request, u16 cntlid)
{
#ifdef KFI_HAVE_NVME_CM_CNTLID
	request->cntlid = cpu_to_le16(cntlid);
#endif
}

#endif /* _KFI_COMPAT_NVME_H */
