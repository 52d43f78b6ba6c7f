// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <nvme/host/nvme.h>

const struct nvme_ctrl_ops probe = { .get_virt_boundary = nvme_get_virt_boundary };
