// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <nvme/host/nvme.h>

typeof(nvme_init_ctrl_finish(NULL, false)) probe;
