// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* nvme_init_ctrl() no longer adds the device. */
#include <nvme/host/nvme.h>

void *probe = nvme_add_ctrl;
