// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Later an argument of nvme_disable_ctrl(). */
#include <nvme/host/nvme.h>

void *probe = nvme_shutdown_ctrl;
