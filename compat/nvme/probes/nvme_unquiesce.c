// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* It was nvme_start_queues(). */
#include <nvme/host/nvme.h>

void *probe = nvme_unquiesce_io_queues;
