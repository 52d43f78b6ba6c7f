// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <nvme/host/nvme.h>
#include <nvme/host/fabrics.h>

typeof(nvmf_should_reconnect(NULL, 0)) probe;
