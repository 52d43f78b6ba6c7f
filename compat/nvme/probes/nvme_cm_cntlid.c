// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/types.h>
#include <linux/nvme-rdma.h>

struct nvme_rdma_cm_req probe = { .cntlid = 0 };
