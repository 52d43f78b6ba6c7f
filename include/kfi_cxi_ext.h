/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The compact address and the named operations that Lustre's kfilnd asks for. */
#ifndef _KFI_CXI_EXT_H
#define _KFI_CXI_EXT_H

#include <kfabric.h>

struct device;

/* As a pid: any free port, which is picked when the endpoint is enabled. */
#define KCXI_PID_ANY U32_MAX

/**
 * struct kcxi_addr - an address of the format %KFI_ADDR_CXI
 * @nic: an IPv4 address, in host order
 * @pid: the port, counted from the base_port parameter of kfi_rdm
 *
 * A consumer of reliable datagrams gets this form from kfi_getinfo() by naming
 * no format, and an interface as its node.
 */
struct kcxi_addr {
	u32 nic;
	u32 pid;
};

/* Declared for source compatibility. kfi_open_ops() refuses the name. */
#define KFI_CXI_FAB_OPS_1 "cxi_fab_ops_v1"

struct kfi_cxi_fabric_ops {
	int (*enable_dynamic_rsrc_alloc)(struct kfid *fid, bool enable);
};

#define KFI_CXI_DOM_OPS_1 "cxi_dom_ops_v1"

/**
 * struct kfi_cxi_domain_ops - named operations of a reliable datagram domain
 * @get_device: Sets @dev as kfi_domain_dma_device() gives it, and returns 0.
 *	Any context.
 */
struct kfi_cxi_domain_ops {
	int (*get_device)(struct kfid *fid, struct device **dev);
};

#endif /* _KFI_CXI_EXT_H */
